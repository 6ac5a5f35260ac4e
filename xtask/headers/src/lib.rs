//! The tasks that hold our interfaces to AMD's headers, and to what earlier releases offered.

pub mod abi;
pub mod bindings;
mod c_header;
mod enums;
mod facts;
mod headers;
mod model;
mod parse;
pub mod rust_api;
