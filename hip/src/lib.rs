//! A safe Rust API for HIP.

pub use hip_core as raw;
pub use hip_core::{Error, Result};
