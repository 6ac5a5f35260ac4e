//! HIP 7.2's C types, and the function tables of ROCr and CUDA, for Linux on x86-64.
//!
//! Every struct, union, enum and constant of HIP's host headers is here under its C name.
//!
//! - A struct's `Default` is all zeroes, and its layout is pinned at compile time. A field that C
//!   calls `type` or `fn` ends in `_`. A nested record with no name is called after the field that
//!   holds it, as [`hipResourceDesc_res`] is.
//! - C may pass any integer as an enum, so an enum is a newtype with constants. `TryFrom` turns it
//!   into a Rust enum, or into a set of flags.
//! - A `#define` is a constant, and related flags also form a set, such as [`EventFlags`].
//!
//! ```
//! use hip_sys::{MemcpyKind, hipMemcpyKind};
//!
//! let kind = hipMemcpyKind::hipMemcpyHostToDevice;
//! assert_eq!(kind.try_into(), Ok(MemcpyKind::HostToDevice));
//! assert_eq!(kind.name(), Some(c"hipMemcpyHostToDevice"));
//!
//! let error = MemcpyKind::try_from(hipMemcpyKind(9)).unwrap_err();
//! assert_eq!(error.to_string(), "9 is not a hipMemcpyKind");
//! ```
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

pub mod comgr;
pub mod cuda;
mod flags;
#[allow(missing_docs, reason = "fields and constants keep the names that HIP's manual defines")]
mod generated;
pub mod hsa;
mod sparse;
mod vector;

pub use flags::*;
pub use generated::*;
pub use sparse::*;
pub use table::LoadError;
pub use vector::*;

/// An integer from C that is no value of its enum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value} is not a {type_name}")]
pub struct UnknownValue {
    /// The enum's name in C.
    pub type_name: &'static str,
    /// The integer.
    pub value: u32,
}
