//! The part of NVIDIA's CUDA driver API that the runtime calls.
//!
//! C enums are plain integer aliases with constants. Every struct's `Default` is all zeroes.

mod api;
#[allow(missing_docs, reason = "the names are CUDA's, and its manual defines them")]
mod sparse;
#[allow(missing_docs, reason = "the names are CUDA's, and its manual defines them")]
mod types;

pub use api::Api;
pub use sparse::*;
pub use types::*;

/// The file name that the dynamic linker knows the driver by.
pub const LIBRARY: &str = "libcuda.so.1";
