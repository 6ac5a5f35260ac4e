//! Kernels, and the one call to the driver that launches them.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use hip_sys::cuda::*;

use super::cooperative::Record;
use super::driver::{Gpu, Handle};
use super::info::LDS_BYTES;
use super::queue::CudaQueue;
use super::translated::Translated;
use crate::backend::{Dispatch, Kernel, Usage};
use crate::error::{Result, fail};
use crate::launch::{Arguments, LaunchMode};

/// Room for the parameter of nearly any kernel, so that launches don't allocate.
const PARAM_CAPACITY: usize = 4608;

/// What a queue keeps for its launches.
pub(super) struct Room {
    pub(super) param: Vec<u8>,
    pub(super) record: Option<Record>,
}

impl Room {
    pub(super) fn new() -> Self {
        Self { param: Vec::with_capacity(PARAM_CAPACITY), record: None }
    }
}

pub(super) enum CudaKernel {
    Native(&'static Gpu, Handle<CUfunc_st>),
    Translated(Translated),
}

impl Kernel for CudaKernel {
    fn parameters(&self) -> Option<Vec<crate::Parameter>> {
        let Self::Native(gpu, function) = self else { return None };
        let describe = gpu.api.cuFuncGetParamInfo?;
        let parameter = |index| {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is loaded. It writes two sizes, or refuses an index past the end.
            let ask = |_: &Api| unsafe { describe(function.0, index, &mut offset, &mut size) };
            gpu.call("cuFuncGetParamInfo", ask).ok()?;
            Some(crate::Parameter { offset, size, is_pointer: false })
        };
        Some((0..).map_while(parameter).collect())
    }

    fn preload(&self, stack: u32) -> Result<()> {
        let Self::Translated(kernel) = self else { return Ok(()) };
        kernel.preload(stack)
    }

    fn usage(&self) -> Result<Usage> {
        match self {
            Self::Native(gpu, function) => usage(gpu, function.0),
            Self::Translated(kernel) => {
                let (max_threads, shared) = (kernel.max_threads, kernel.static_lds);
                let (function, _) = kernel.typical(max_threads)?;
                Ok(Usage { max_threads, shared, ..usage(kernel.gpu(), function)? })
            }
        }
    }

    fn resident_blocks(&self, threads: u32, dynamic_shared: u32) -> Result<u32> {
        let (gpu, (function, threads), shared) = match self {
            Self::Native(gpu, function) => (*gpu, (function.0, threads), dynamic_shared),
            Self::Translated(kernel) => {
                (kernel.gpu(), kernel.typical(threads)?, kernel.static_lds + dynamic_shared)
            }
        };
        let (mut blocks, threads, shared) = (0, threads as i32, shared as usize);
        // SAFETY: the function's module is loaded, and it writes one integer.
        unsafe {
            call!(
                gpu,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, threads, shared)
            )
        }?;
        Ok(blocks as u32)
    }
}

/// `function` belongs to a loaded module.
pub(super) fn usage(gpu: &Gpu, function: CUfunction) -> Result<Usage> {
    let get = |name| {
        let mut value = 0;
        // SAFETY: the function's module is loaded, and it writes one integer.
        unsafe { call!(gpu, cuFuncGetAttribute(&mut value, name, function)) }.map(|()| value as u32)
    };
    Ok(Usage {
        max_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
        local: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        shared: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        constant: get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?,
        units_per_multiprocessor: 1,
    })
}

/// CUDA makes a kernel ask for more than 48 KiB of shared memory, and HIP does not.
pub(super) fn allow_all_shared_memory(gpu: &Gpu, function: CUfunction) -> Result<()> {
    let bytes = LDS_BYTES.saturating_sub(usage(gpu, function)?.shared) as i32;
    let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    // SAFETY: the function's module is loaded.
    unsafe { call!(gpu, cuFuncSetAttribute(function, attribute, bytes)) }
}

impl CudaKernel {
    pub(super) fn native(gpu: &'static Gpu, function: Handle<CUfunc_st>) -> Result<Self> {
        allow_all_shared_memory(gpu, function.0).map(|()| Self::Native(gpu, function))
    }

    /// `id` is the launch's index in its queue.
    ///
    /// # Safety
    /// The dispatch obeys the seam's contract.
    pub(super) unsafe fn launch(
        &self,
        dispatch: &Dispatch,
        queue: &CudaQueue,
        id: u64,
        room: &mut Room,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self {
                Self::Native(_, function) => launch(function.0, dispatch, queue),
                Self::Translated(kernel) => kernel.launch(dispatch, queue, id, room),
            }
        }
    }
}

/// # Safety
/// The function is alive, and the arguments are those that it takes.
unsafe fn launch(function: CUfunction, dispatch: &Dispatch, queue: &CudaQueue) -> Result<()> {
    let is_cooperative = dispatch.manner.mode == LaunchMode::Cooperative;
    let (size, mut packed, unpacked);
    let (pointers, extra) = match dispatch.arguments {
        Arguments::Pointers([]) | Arguments::Packed([]) => (null(), null_mut()),
        Arguments::Pointers(pointers) => (pointers.as_ptr(), null_mut()),
        Arguments::Raw(pointers) => (pointers, null_mut()),
        Arguments::Packed(bytes) if is_cooperative => {
            unpacked = unpack(dispatch, bytes)?;
            (unpacked.as_ptr(), null_mut())
        }
        Arguments::Packed(bytes) => {
            size = bytes.len();
            packed = [
                CU_LAUNCH_PARAM_BUFFER_POINTER,
                bytes.as_ptr() as *mut c_void,
                CU_LAUNCH_PARAM_BUFFER_SIZE,
                &raw const size as *mut c_void,
                CU_LAUNCH_PARAM_END,
            ];
            (null(), packed.as_mut_ptr())
        }
    };
    let Dispatch { blocks, block, dynamic_shared: shared, .. } = *dispatch;
    let call = LaunchCall { blocks, block, shared, is_cooperative, pointers, extra };
    // SAFETY: the caller vouches for the function and the arguments.
    unsafe { call.make(function, queue) }
}

/// What the driver takes for a launch.
pub(super) struct LaunchCall {
    pub(super) blocks: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) shared: u32,
    pub(super) is_cooperative: bool,
    /// The arguments are in one of these, and the other is null. A cooperative launch has no `extra`.
    pub(super) pointers: *const *const c_void,
    pub(super) extra: *mut *mut c_void,
}

impl LaunchCall {
    /// # Safety
    /// The function is alive, and the arguments are those that it takes.
    #[inline(always)]
    pub(super) unsafe fn make(&self, function: CUfunction, queue: &CudaQueue) -> Result<()> {
        let Self { blocks: [gx, gy, gz], block: [x, y, z], shared, extra, .. } = *self;
        let (gpu, stream, list) = (queue.gpu, queue.stream.0, self.pointers as *mut *mut c_void);
        // SAFETY: the caller vouches for all of these, and the driver only reads the arguments.
        gpu.start_kernel(&queue.counts, || unsafe {
            if self.is_cooperative {
                return call!(
                    gpu,
                    cuLaunchCooperativeKernel(function, gx, gy, gz, x, y, z, shared, stream, list)
                );
            }
            call!(gpu, cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, list, extra))
        })
    }
}

/// A pointer to each argument in `bytes`, which is the only form that a cooperative launch takes.
fn unpack(dispatch: &Dispatch, bytes: &[u8]) -> Result<Vec<*const c_void>> {
    let (name, given) = (dispatch.name, bytes.len());
    let Some(parameters) = dispatch.kernel.parameters() else {
        fail!(
            NotSupported,
            "a cooperative launch of `{name}` with packed arguments needs CUDA 12.4"
        );
    };
    let find = |crate::Parameter { offset, size, .. }| match bytes.get(offset..offset + size) {
        Some(value) => Ok(value.as_ptr().cast()),
        None => fail!(InvalidValue, "`{name}` takes more than {given} bytes of arguments"),
    };
    parameters.into_iter().map(find).collect()
}
