//! Errors: HIP's code, and a sentence with the values at fault.

use std::ffi::CStr;
use std::fmt;
use std::sync::Arc;

/// One of HIP's error codes.
pub use hip_sys::ErrorCode as Code;
use hip_sys::hipError_t;

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Arc<(Code, String)>);

impl Error {
    /// An error with `code`, and a `message` that names the cause and the values.
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Arc::new((code, message.into())))
    }

    /// What a C caller would get.
    pub fn code(&self) -> Code {
        self.0.0
    }

    /// The cause, without the code.
    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// The same cause under another code, for a call that HIP gives its own.
    pub(crate) fn recode(&self, code: Code) -> Self {
        Self::new(code, self.message())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code().name().to_string_lossy(), self.message())
    }
}

/// The same as `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<hip_sys::UnknownValue> for Error {
    fn from(unknown: hip_sys::UnknownValue) -> Self {
        let code = match unknown.type_name {
            "hipMemcpyKind" => Code::InvalidMemcpyDirection,
            _ => Code::InvalidValue,
        };
        Self::new(code, unknown.to_string())
    }
}

/// Returns an error with one of [`Code`]'s variants and a formatted message.
macro_rules! fail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Code::$code, format!($($message)+)))
    };
}
pub(crate) use fail;

/// What `hipGetErrorName` returns.
pub fn error_name(error: hipError_t) -> &'static CStr {
    Code::try_from(error).unwrap_or(Code::Unknown).name()
}

/// What `hipGetErrorString` returns.
pub fn error_description(error: hipError_t) -> &'static CStr {
    match Code::try_from(error).unwrap_or(Code::Unknown) {
        Code::Success => c"no error",
        Code::InvalidValue => c"invalid argument",
        Code::OutOfMemory => c"out of memory",
        Code::NotInitialized => c"initialization error",
        Code::Deinitialized => c"driver shutting down",
        Code::InvalidConfiguration => c"invalid configuration argument",
        Code::InvalidPitchValue => c"invalid pitch argument",
        Code::InvalidSymbol => c"invalid device symbol",
        Code::InvalidDevicePointer => c"invalid device pointer",
        Code::InvalidMemcpyDirection => c"invalid copy direction for memcpy",
        Code::MissingConfiguration => c"the launch has no configuration",
        Code::InvalidDeviceFunction => c"invalid device function",
        Code::NoDevice => c"no device is available",
        Code::InvalidDevice => c"invalid device ordinal",
        Code::InvalidImage => c"device kernel image is invalid",
        Code::InvalidContext => c"invalid device context",
        Code::NoBinaryForGpu => c"no kernel image suits the device",
        Code::InvalidKernelFile => c"invalid kernel file",
        Code::FileNotFound => c"file not found",
        Code::SharedObjectInitFailed => c"shared object initialization failed",
        Code::InvalidHandle => c"invalid resource handle",
        Code::NotFound => c"named symbol not found",
        Code::NotReady => c"device not ready",
        Code::IllegalAddress => c"a kernel accessed an illegal address",
        Code::LaunchOutOfResources => c"the launch needs too many resources",
        Code::ContextIsDestroyed => c"context is destroyed",
        Code::Assert => c"device-side assert triggered",
        Code::LaunchFailure => c"unspecified launch failure",
        Code::NotSupported => c"operation not supported",
        Code::InvalidChannelDescriptor => c"invalid channel descriptor",
        Code::Unknown => c"unknown error",
        // The runtime never returns the others.
        other => other.name(),
    }
}
