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

    /// For [`fail!`]. Formatting out of line keeps its callers small enough to inline.
    #[cold]
    #[inline(never)]
    pub(crate) fn formatted(code: Code, message: fmt::Arguments) -> Self {
        Self::new(code, fmt::format(message))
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

    /// The same fault, with the code `to` if it has the code `from`.
    pub(crate) fn recode_if(self, from: Code, to: Code) -> Self {
        if self.code() == from { self.recode(to) } else { self }
    }

    /// The same fault, as the reason why a device that was waiting for the faulted one stops.
    pub(crate) fn for_follower(&self) -> Self {
        let message = format!("a stream was waiting for a device on which {}", self.message());
        Self::new(self.code(), message)
    }

    /// The same fault, as one that no reset clears because of `obstacle`.
    pub(crate) fn for_good(&self, obstacle: &str) -> Self {
        let advice = "keeps a reset from clearing that, so the process must be restarted";
        Self::new(self.code(), format!("{}; {obstacle} {advice}", self.message()))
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
        return Err($crate::Error::formatted($crate::Code::$code, format_args!($($message)+)))
    };
}
pub(crate) use fail;

/// What `hipGetErrorName` returns.
pub fn error_name(error: hipError_t) -> &'static CStr {
    Code::try_from(error).unwrap_or(Code::Unknown).name()
}

/// What `hipGetErrorString` returns. Programs compare these, so they are part of the interface.
pub fn error_description(error: hipError_t) -> &'static CStr {
    match Code::try_from(error).unwrap_or(Code::Unknown) {
        Code::Success => c"no error",
        Code::InvalidValue => c"invalid argument",
        Code::OutOfMemory => c"out of memory",
        Code::NotInitialized => c"initialization error",
        Code::Deinitialized => c"driver shutting down",
        Code::ProfilerDisabled => c"profiler disabled while using external profiling tool",
        Code::ProfilerNotInitialized => c"profiler is not initialized",
        Code::ProfilerAlreadyStarted => c"profiler already started",
        Code::ProfilerAlreadyStopped => c"profiler already stopped",
        Code::InvalidConfiguration => c"invalid configuration argument",
        Code::InvalidPitchValue => c"invalid pitch argument",
        Code::InvalidSymbol => c"invalid device symbol",
        Code::InvalidDevicePointer => c"invalid device pointer",
        Code::InvalidMemcpyDirection => c"invalid copy direction for memcpy",
        Code::InsufficientDriver => c"driver version is insufficient for runtime version",
        Code::MissingConfiguration => c"__global__ function call is not configured",
        Code::PriorLaunchFailure => c"unspecified launch failure in prior launch",
        Code::InvalidDeviceFunction => c"invalid device function",
        Code::NoDevice => c"no ROCm-capable device is detected",
        Code::InvalidDevice => c"invalid device ordinal",
        Code::InvalidImage => c"device kernel image is invalid",
        Code::InvalidContext => c"invalid device context",
        Code::ContextAlreadyCurrent => c"context is already current context",
        Code::MapFailed => c"mapping of buffer object failed",
        Code::UnmapFailed => c"unmapping of buffer object failed",
        Code::ArrayIsMapped => c"array is mapped",
        Code::AlreadyMapped => c"resource already mapped",
        Code::NoBinaryForGpu => c"no kernel image is available for execution on the device",
        Code::AlreadyAcquired => c"resource already acquired",
        Code::NotMapped => c"resource not mapped",
        Code::NotMappedAsArray => c"resource not mapped as array",
        Code::NotMappedAsPointer => c"resource not mapped as pointer",
        Code::ECCNotCorrectable => c"uncorrectable ECC error encountered",
        Code::UnsupportedLimit => c"limit is not supported on this architecture",
        Code::ContextAlreadyInUse => {
            c"exclusive-thread device already in use by a different thread"
        }
        Code::PeerAccessUnsupported => c"peer access is not supported between these two devices",
        Code::InvalidKernelFile => c"invalid kernel file",
        Code::InvalidGraphicsContext => c"invalid OpenGL or DirectX context",
        Code::InvalidSource => c"device kernel image is invalid",
        Code::FileNotFound => c"file not found",
        Code::SharedObjectSymbolNotFound => c"shared object symbol not found",
        Code::SharedObjectInitFailed => c"shared object initialization failed",
        Code::OperatingSystem => c"OS call failed or operation not supported on this OS",
        Code::InvalidHandle => c"invalid resource handle",
        Code::IllegalState => c"the operation cannot be performed in the present state",
        Code::NotFound => c"named symbol not found",
        Code::NotReady => c"device not ready",
        Code::IllegalAddress => c"an illegal memory access was encountered",
        Code::LaunchOutOfResources => c"too many resources requested for launch",
        Code::LaunchTimeOut => c"the launch timed out and was terminated",
        Code::PeerAccessAlreadyEnabled => c"peer access is already enabled",
        Code::PeerAccessNotEnabled => c"peer access has not been enabled",
        Code::SetOnActiveProcess => c"cannot set while device is active in this process",
        Code::ContextIsDestroyed => c"context is destroyed",
        Code::Assert => c"device-side assert triggered",
        Code::HostMemoryAlreadyRegistered => {
            c"part or all of the requested memory range is already mapped"
        }
        Code::HostMemoryNotRegistered => {
            c"pointer does not correspond to a registered memory region"
        }
        Code::LaunchFailure => c"unspecified launch failure",
        Code::CooperativeLaunchTooLarge => c"too many blocks in cooperative launch",
        Code::NotSupported => c"operation not supported",
        Code::StreamCaptureUnsupported => c"operation not permitted when stream is capturing",
        Code::StreamCaptureInvalidated => {
            c"operation failed due to a previous error during capture"
        }
        Code::StreamCaptureMerge => {
            c"operation would result in a merge of separate capture sequences"
        }
        Code::StreamCaptureUnmatched => c"capture was not ended in the same stream as it began",
        Code::StreamCaptureUnjoined => c"capturing stream has unjoined work",
        Code::StreamCaptureIsolation => c"dependency created on uncaptured work in another stream",
        Code::StreamCaptureImplicit => {
            c"operation would make the legacy stream depend on a capturing blocking stream"
        }
        Code::CapturedEvent => {
            c"operation not permitted on an event last recorded in a capturing stream"
        }
        Code::StreamCaptureWrongThread => {
            c"attempt to terminate a thread-local capture sequence from another thread"
        }
        Code::GraphExecUpdateFailure => {
            c"the graph update was not performed because it included changes which violated \
             constraints specific to instantiated graph update"
        }
        Code::InvalidChannelDescriptor => {
            c"invalid resource description of texture passed to the api"
        }
        Code::InvalidTexture => c"invalid texture object passed to the api",
        Code::RuntimeMemory => c"runtime memory call returned error",
        Code::RuntimeOther => c"runtime call other than memory returned error",
        _ => c"unknown error",
    }
}
