//! What the functions that are not implemented do.
//!
//! One missing symbol stops a program from loading, so `cargo xtask dist` gives each function of
//! graphics interop that is not here a body that calls [`amdhip_not_supported`].

use std::ffi::{CStr, c_char, c_uint};

use hip::raw::sys::{
    hipError_t, hipExternalSemaphore_t, hipExternalSemaphoreSignalParams,
    hipExternalSemaphoreWaitParams, hipStream_t,
};
use hip::raw::trace::Call;
use hip::raw::{Code, Error, Result, Stream};

use crate::entry::{self, null};

/// Fails the call of the function `name` with `hipErrorNotSupported`. It is not exported.
///
/// # Safety
/// `name` is a string that lasts for ever.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdhip_not_supported(name: *const c_char) -> hipError_t {
    // SAFETY: the caller vouches for the string.
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default();
    let call = entry::is_traced(name).then(|| Call::begin(name, &[]));
    entry::status(name, call, || Err(missing(name)))
}

fn missing(what: &str) -> Error {
    Error::new(Code::NotSupported, format!("{what} is not implemented"))
}

/// Programs that import no semaphore make these calls too, and get AMD's codes for bad arguments.
fn use_semaphores<T>(
    semaphores: *const hipExternalSemaphore_t,
    params: *const T,
    stream: hipStream_t,
) -> Result<()> {
    if semaphores.is_null() || params.is_null() {
        return Err(null(if params.is_null() { "params" } else { "semaphores" }));
    }
    Stream::from_handle_or(stream, Code::InvalidValue)?;
    Err(missing("the use of external semaphores"))
}

entry! {
    /// Would signal a graphics API's semaphores.
    fn hipSignalExternalSemaphoresAsync(semaphores: *const hipExternalSemaphore_t,
                                        params: *const hipExternalSemaphoreSignalParams,
                                        _count: c_uint, stream: hipStream_t) {
        use_semaphores(semaphores, params, stream)
    }

    /// Would wait for a graphics API's semaphores.
    fn hipWaitExternalSemaphoresAsync(semaphores: *const hipExternalSemaphore_t,
                                      params: *const hipExternalSemaphoreWaitParams,
                                      _count: c_uint, stream: hipStream_t) {
        use_semaphores(semaphores, params, stream)
    }
}
