//! HIP's C types, and the function tables of ROCr and CUDA.
#![allow(
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    reason = "every item keeps its C name"
)]

#[macro_use]
mod macros;
#[macro_use]
mod table;

pub mod hsa;

pub use table::LoadError;
