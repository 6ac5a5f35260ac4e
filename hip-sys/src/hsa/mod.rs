//! ROCr, AMD's implementation of the HSA runtime: its C types and its function table.
//!
//! C enums are plain integer aliases with constants, because ROCr's extensions add values to them
//! from other headers. Every struct's `Default` is all zeroes.

mod api;
#[allow(missing_docs, reason = "the names are ROCr's, and its manual defines them")]
mod generated;

pub use api::Api;
pub use generated::*;

/// The file name that the dynamic linker knows ROCr by.
pub const LIBRARY: &str = "libhsa-runtime64.so.1";
