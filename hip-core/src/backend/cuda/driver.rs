//! Calls into the driver: the context that they run in, their errors, and waiting.

use std::ffi::CStr;
use std::fs;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hip_sys::cuda::*;

use super::doorbell::PolledDoorbell;
use super::release::Releases;
use super::texture::Textures;
use crate::error::{Code, Error, Result};
use crate::once::OnceOk;

/// How long a wait spins. A sleep lasts 50 us at the least, which would show in shorter waits.
const SPIN: Duration = Duration::from_millis(2);
/// After that it sleeps for this fraction of the time so far, so it ends about that much late.
const SLEEP_DIVISOR: u32 = 64;
const LONGEST_SLEEP: Duration = Duration::from_millis(2);

/// One of the driver's opaque pointers.
pub(super) struct Handle<T>(pub(super) *mut T);

// SAFETY: only the driver dereferences it, and the driver takes calls from any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

/// A device and its primary context, which it shares with any CUDA code in the program.
pub(super) struct Gpu {
    pub(super) api: &'static Api,
    pub(super) device: CUdevice,
    context: OnceOk<Handle<CUctx_st>>,
    uploads: OnceOk<Handle<CUstream_st>>,
    fault: OnceLock<Error>,
    pub(super) doorbell: OnceLock<&'static PolledDoorbell>,
    pub(super) releases: Releases,
    pub(super) textures: Textures,
}

impl Gpu {
    pub(super) fn new(api: &'static Api, ordinal: i32) -> Result<Self> {
        let mut device = 0;
        // SAFETY: it writes one integer.
        check(api, "cuDeviceGet", unsafe { (api.cuDeviceGet)(&mut device, ordinal) })?;
        let (context, uploads, fault, doorbell, releases, textures) = Default::default();
        Ok(Self { api, device, context, uploads, fault, doorbell, releases, textures })
    }

    pub(super) fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        match unsafe { (self.api.cuDeviceGetAttribute)(&mut value, attribute, self.device) } {
            CUDA_SUCCESS => Ok(value as u32),
            status => Err(self.failure("cuDeviceGetAttribute", status)),
        }
    }

    /// Describes what compiles its kernels: the architecture, and the file that holds the driver.
    pub(super) fn compiler(&self) -> Result<String> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let mut library = MaybeUninit::uninit();
        // SAFETY: `dladdr` fills `library` if it succeeds, with a name that lasts while it is loaded.
        let path = unsafe {
            let is_known = libc::dladdr(self.api.cuInit as *const _, library.as_mut_ptr()) != 0;
            if is_known { CStr::from_ptr(library.assume_init().dli_fname) } else { c"" }
        };
        // The file's own name has the driver's release in it.
        let path = fs::canonicalize(&*path.to_string_lossy()).unwrap_or_default();
        let size = fs::metadata(&path).map_or(0, |facts| facts.len());
        Ok(format!("{major}.{minor} {} {size}", path.display()))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    pub(super) fn context(&self) -> Result<CUcontext> {
        let retain = || {
            let mut context = null_mut();
            // SAFETY: it writes one handle.
            let status = unsafe { (self.api.cuDevicePrimaryCtxRetain)(&mut context, self.device) };
            check(self.api, "cuDevicePrimaryCtxRetain", status).map(|()| Handle(context))
        };
        self.context.get_or_try(retain).map(|context| context.0)
    }

    /// Runs `function` in this device's context, and leaves the thread's own as it was.
    fn status(&self, function: impl FnOnce(&Api) -> CUresult) -> Result<CUresult> {
        let (context, mut current) = (self.context()?, null_mut());
        // SAFETY: the context is never released, and each call writes one handle at most.
        unsafe {
            (self.api.cuCtxGetCurrent)(&mut current);
            if current == context {
                return Ok(function(self.api));
            }
            let pushed = (self.api.cuCtxPushCurrent_v2)(context);
            if pushed != CUDA_SUCCESS {
                return Ok(pushed);
            }
            let status = function(self.api);
            (self.api.cuCtxPopCurrent_v2)(&mut current);
            Ok(status)
        }
    }

    /// What [`call!`] expands to.
    pub(super) fn call(&self, name: &str, function: impl FnOnce(&Api) -> CUresult) -> Result<()> {
        match self.status(function)? {
            CUDA_SUCCESS => Ok(()),
            status => Err(self.failure(name, status)),
        }
    }

    /// Any call may be the one that reports an earlier kernel's fault, which then sticks.
    #[cold]
    fn failure(&self, name: &str, status: CUresult) -> Error {
        let code = match status {
            CUDA_ERROR_ILLEGAL_ADDRESS
            | CUDA_ERROR_MISALIGNED_ADDRESS
            | CUDA_ERROR_INVALID_ADDRESS_SPACE => Code::IllegalAddress,
            CUDA_ERROR_LAUNCH_FAILED
            | CUDA_ERROR_ASSERT
            | CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUDA_ERROR_INVALID_PC
            | CUDA_ERROR_CONTAINED
            | CUDA_ERROR_TENSOR_MEMORY_LEAK
            | CUDA_ERROR_MPS_CLIENT_TERMINATED
            | CUDA_ERROR_EXTERNAL_DEVICE => Code::LaunchFailure,
            CUDA_ERROR_LAUNCH_TIMEOUT => Code::LaunchTimeOut,
            CUDA_ERROR_ECC_UNCORRECTABLE => Code::ECCNotCorrectable,
            _ => return refusal(self.api, name, status),
        };
        let message = || format!("a kernel has stopped the GPU: {}", describe(self.api, status));
        self.fault.get_or_init(|| Error::new(code, message())).clone()
    }

    /// Whether the work that `query` asks about is done. Once the driver has shut down, all is.
    pub(super) fn is_done(&self, query: impl FnOnce(&Api) -> CUresult) -> Result<bool> {
        match self.status(query)? {
            CUDA_SUCCESS | CUDA_ERROR_DEINITIALIZED => Ok(true),
            CUDA_ERROR_NOT_READY => Ok(false),
            status => Err(self.failure("a wait", status)),
        }
    }

    pub(super) fn allocate(&self, size: usize) -> Result<CUdeviceptr> {
        let mut address = 0;
        // SAFETY: it writes one address.
        self.reclaiming(|| unsafe { call!(self, cuMemAlloc_v2(&mut address, size)) })?;
        Ok(address)
    }

    /// A stream that waits for no other. A lower `priority` runs first.
    pub(super) fn create_stream(&self, priority: i32) -> Result<Handle<CUstream_st>> {
        let (mut stream, flags) = (null_mut(), CU_STREAM_NON_BLOCKING);
        // SAFETY: it writes one handle.
        unsafe { call!(self, cuStreamCreateWithPriority(&mut stream, flags, priority)) }?;
        Ok(Handle(stream))
    }

    /// Copies `data` to the device, and waits for that alone.
    ///
    /// # Safety
    /// `to` is device memory of that size which nothing else is using.
    pub(super) unsafe fn upload<T>(&self, to: CUdeviceptr, data: &[T]) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.upload_padded(to, data, size_of_val(data)) }
    }

    /// [`Gpu::upload`], with zeros after `data` up to `total` bytes. The driver's new memory may
    /// hold what this process last left in it.
    ///
    /// # Safety
    /// `to` is device memory of `total` bytes which nothing else is using, and `data` fits in it.
    pub(super) unsafe fn upload_padded<T>(
        &self,
        to: CUdeviceptr,
        data: &[T],
        total: usize,
    ) -> Result<()> {
        let stream = self.uploads.get_or_try(|| self.create_stream(0))?;
        let (stream, size) = (stream.0, size_of_val(data));
        // SAFETY: the caller vouches for `to`, and the stream is never destroyed.
        unsafe {
            if total > size {
                call!(self, cuMemsetD8Async(to + size as u64, 0, total - size, stream))?;
            }
            call!(self, cuMemcpyHtoDAsync_v2(to, data.as_ptr().cast(), size, stream))?;
            wait_until(|| self.is_done(|api| (api.cuStreamQuery)(stream)))
        }
    }
}

/// Polls, at first without a pause. The driver's own waits either spin for ever or need a flag on
/// the context, which is not ours alone.
pub(super) fn wait_until(is_done: impl Fn() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !is_done()? {
        let waited = start.elapsed();
        if waited > SPIN {
            std::thread::sleep((waited / SLEEP_DIVISOR).min(LONGEST_SLEEP));
        }
    }
    Ok(())
}

/// The result of a call that needs no context.
pub(super) fn check(api: &Api, name: &str, status: CUresult) -> Result<()> {
    if status == CUDA_SUCCESS { Ok(()) } else { Err(refusal(api, name, status)) }
}

fn refusal(api: &Api, name: &str, status: CUresult) -> Error {
    let code = match status {
        CUDA_ERROR_INVALID_VALUE => Code::InvalidValue,
        CUDA_ERROR_OUT_OF_MEMORY => Code::OutOfMemory,
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED => Code::HostMemoryAlreadyRegistered,
        CUDA_ERROR_DEINITIALIZED => Code::Deinitialized,
        CUDA_ERROR_NO_DEVICE => Code::NoDevice,
        CUDA_ERROR_INVALID_IMAGE
        | CUDA_ERROR_INVALID_PTX
        | CUDA_ERROR_INVALID_SOURCE
        | CUDA_ERROR_UNSUPPORTED_PTX_VERSION => Code::InvalidImage,
        CUDA_ERROR_NO_BINARY_FOR_GPU => Code::NoBinaryForGpu,
        CUDA_ERROR_NOT_FOUND => Code::NotFound,
        CUDA_ERROR_NOT_READY => Code::NotReady,
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => Code::LaunchOutOfResources,
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => Code::CooperativeLaunchTooLarge,
        CUDA_ERROR_NOT_SUPPORTED => Code::NotSupported,
        _ => Code::Unknown,
    };
    Error::new(code, format!("{name} failed: {}", describe(api, status)))
}

fn describe(api: &Api, status: CUresult) -> String {
    let mut text = null();
    // SAFETY: the driver leaves null, or a string that lives as long as it is loaded.
    let text = unsafe {
        (api.cuGetErrorString)(status, &mut text);
        match (text.is_null(), status) {
            (false, _) => CStr::from_ptr(text),
            (true, CUDA_ERROR_DEINITIALIZED) => c"the driver has shut down, as the process exits",
            (true, _) => c"unknown error",
        }
    };
    format!("{} (CUDA error {status})", text.to_string_lossy())
}
