//! The tasks that read AMD's headers, through `bindgen` and a C compiler.

pub mod abi;
pub mod bindings;
mod enums;
mod facts;
mod headers;
mod model;
mod parse;
