//! The C ABI of `libhiprtc.so.7`.
//!
//! It holds no runtime, and asks the process's `libamdhip64` for the current device. So its
//! functions can be linked into a library of their own, or into one with HIP's.
#![allow(non_snake_case, reason = "every function keeps its C name")]

#[macro_use]
mod entry;

mod device;
mod link;
mod program;

use std::ffi::{c_char, c_int};

use entry::writable;
use hip_sys::{RtcResult, hiprtcResult};
pub use link::*;
pub use program::*;

/// The name of a result.
#[unsafe(no_mangle)]
pub extern "C" fn hiprtcGetErrorString(result: hiprtcResult) -> *const c_char {
    RtcResult::try_from(result).map_or(c"Invalid HIPRTC error code", RtcResult::name).as_ptr()
}

entry! {
    /// Gives 9.0, as AMD's library does.
    fn hiprtcVersion(major: *mut c_int, minor: *mut c_int) {
        let (major, minor) = (writable(major)?, writable(minor)?);
        major.write_unaligned(9);
        minor.write_unaligned(0);
    }
}
