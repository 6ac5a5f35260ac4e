//! Errors.

use std::ffi::{CStr, c_char};

use hip::raw::sys::hipError_t;
use hip::raw::{Code, error_description, error_name};

use crate::entry::Out;
use crate::last_error;

entry! {
    /// Returns this thread's last error, and clears it.
    fn hipGetLastError() -> hipError_t {
        Ok(last_error::take().into())
    }

    /// Returns this thread's last error.
    fn hipPeekAtLastError() -> hipError_t {
        Ok(last_error::peek().into())
    }

    /// Returns the result of this thread's latest call, and clears it.
    fn hipExtGetLastError() -> hipError_t {
        Ok(last_error::take_latest().into())
    }

    /// Explains this thread's most recent error. `hip_ext_rust.h` declares it.
    fn hipExtGetLastErrorMessage() -> *const c_char {
        Ok(last_error::message())
    }

    /// Returns a code's name.
    fn hipGetErrorName(error: hipError_t) -> *const c_char {
        Ok(error_name(error).as_ptr())
    }

    /// Returns a code's meaning.
    fn hipGetErrorString(error: hipError_t) -> *const c_char {
        Ok(error_description(error).as_ptr())
    }

    /// Gives a code's name, and refuses an unknown code.
    fn hipDrvGetErrorName(error: hipError_t, text: *mut *const c_char) -> hipError_t {
        describe(Out::new(text), error, error_name)
    }

    /// Gives a code's meaning, and refuses an unknown code.
    fn hipDrvGetErrorString(error: hipError_t, text: *mut *const c_char) -> hipError_t {
        describe(Out::new(text), error, error_description)
    }
}

/// A refusal is a value here, so that asking about an error never replaces the last one.
fn describe(
    text: Option<Out<*const c_char>>,
    error: hipError_t,
    words: fn(hipError_t) -> &'static CStr,
) -> hip::Result<hipError_t> {
    let stored = text.map(|text| text.set(words(error).as_ptr())).transpose()?;
    Ok(stored.and(Code::try_from(error).ok()).map_or(Code::InvalidValue, |_| Code::Success).into())
}
