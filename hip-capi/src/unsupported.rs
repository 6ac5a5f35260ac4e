//! What the functions that are not implemented do.
//!
//! One missing symbol stops a program from loading, so `cargo xtask dist` gives each function of
//! graphics interop a body that calls [`amdhip_not_supported`].

use std::ffi::{CStr, c_char};

use hip::raw::sys::hipError_t;
use hip::raw::trace::Call;
use hip::raw::{Code, Error};

use crate::entry;

/// Fails the call of the function `name` with `hipErrorNotSupported`. It is not exported.
///
/// # Safety
/// `name` is a string that lasts for ever.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdhip_not_supported(name: *const c_char) -> hipError_t {
    // SAFETY: the caller vouches for the string.
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default();
    let call = entry::is_traced(name).then(|| Call::begin(name, &[]));
    entry::status(name, call, || {
        Err(Error::new(Code::NotSupported, format!("{name} is not implemented")))
    })
}
