//! Kernel launches.

use std::ffi::c_void;

use hip_sys::{
    HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE, HIP_LAUNCH_PARAM_END,
};

use crate::backend::{Command, DeviceInfo, Dispatch};
use crate::error::{Code, Result, fail};
use crate::{Function, Stream};

/// The most blocks along each axis of a grid.
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 1 << 16, 1 << 16];

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchConfig {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory for each block.
    pub shared_memory: usize,
}

impl LaunchConfig {
    /// A launch of `grid` blocks of `block` threads, with `shared_memory` dynamic bytes each.
    pub const fn new(grid: [u32; 3], block: [u32; 3], shared_memory: usize) -> Self {
        Self { grid, block, shared_memory }
    }

    /// Checks it against the device, and returns the threads in a block.
    fn check(&self, device: &DeviceInfo) -> Result<u32> {
        let Self { grid, block, shared_memory } = *self;
        if grid.contains(&0) || block.contains(&0) {
            fail!(InvalidConfiguration, "a grid of {grid:?} blocks of {block:?} threads is empty");
        }
        if (0..3).any(|axis| grid[axis].checked_mul(block[axis]).is_none()) {
            fail!(
                InvalidConfiguration,
                "a grid of {grid:?} blocks of {block:?} has 2^32 threads or more along an axis"
            );
        }
        if shared_memory > device.shared_memory_per_block as usize {
            let limit = device.shared_memory_per_block;
            fail!(InvalidValue, "{shared_memory} bytes of shared memory are more than {limit}");
        }
        let threads = block.into_iter().fold(1, u32::saturating_mul);
        let (most, along) = (device.max_threads_per_block, device.max_block);
        if threads > most || (0..3).any(|axis| block[axis] > along[axis]) {
            fail!(
                InvalidConfiguration,
                "a block of {block:?} threads exceeds the device's {along:?}, or {most} in all"
            );
        }
        Ok(threads)
    }
}

/// One of a kernel's explicit arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its offset among packed arguments.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Whether the compiler knows it to be a pointer to global memory.
    pub is_pointer: bool,
}

/// The values of a kernel's explicit arguments.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Arguments<'a> {
    /// A pointer to each value.
    Pointers(&'a [*const c_void]),
    /// C's `kernelParams`: a pointer to each value, as many as the kernel takes.
    Raw(*const *const c_void),
    /// The values at their offsets. One that is not wholly inside is zero.
    Packed(&'a [u8]),
}

impl Arguments<'_> {
    /// Reads the `kernelParams` and `extra` of a C launch.
    ///
    /// # Safety
    /// `extra` is null, or a list that ends with `HIP_LAUNCH_PARAM_END` and whose pointers are valid
    /// while the result is used.
    pub unsafe fn from_c(params: *mut *mut c_void, extra: *mut *mut c_void) -> Result<Self> {
        if extra.is_null() {
            return Ok(Self::Raw(params.cast_const().cast()));
        }
        if !params.is_null() {
            fail!(InvalidValue, "a launch takes `kernelParams` or `extra`, not both");
        }
        // SAFETY: each item is read only after those before it have shown that the list goes on.
        unsafe {
            let item = |index| *extra.add(index);
            if item(0) != HIP_LAUNCH_PARAM_BUFFER_POINTER
                || item(2) != HIP_LAUNCH_PARAM_BUFFER_SIZE
                || item(4) != HIP_LAUNCH_PARAM_END
                || item(3).is_null()
            {
                fail!(
                    InvalidValue,
                    "`extra` must hold a buffer pointer, a buffer size and its end"
                );
            }
            if item(1).is_null() {
                return Ok(Self::Packed(&[]));
            }
            let size = item(3).cast::<usize>().read_unaligned();
            Ok(Self::Packed(std::slice::from_raw_parts(item(1).cast(), size)))
        }
    }

    /// # Safety
    /// A [`Self::Raw`] array is null or has `wanted` items.
    unsafe fn check(self, name: &str, wanted: usize) -> Result<()> {
        let pointers = match self {
            Self::Pointers(pointers) => pointers,
            Self::Raw(pointers) if pointers.is_null() => &[],
            // SAFETY: the caller vouches for the length.
            Self::Raw(pointers) => unsafe { std::slice::from_raw_parts(pointers, wanted) },
            Self::Packed([]) => &[],
            Self::Packed(bytes) if wanted == 0 => {
                let size = bytes.len();
                fail!(LaunchOutOfResources, "`{name}` takes no arguments, but got {size} bytes")
            }
            Self::Packed(_) => return Ok(()),
        };
        if pointers.len() != wanted {
            fail!(InvalidValue, "`{name}` takes {wanted} arguments, but got {}", pointers.len());
        }
        if let Some(index) = pointers.iter().position(|pointer| pointer.is_null()) {
            fail!(InvalidValue, "the pointer to argument {index} of `{name}` is null");
        }
        Ok(())
    }
}

impl Stream {
    /// Launches a kernel, with the error codes of `hipLaunchKernel`. It allocates nothing.
    ///
    /// # Safety
    /// Each argument pointer is valid for its parameter's size, and neither the kernel nor its
    /// module's constructors do anything that the program must not.
    pub unsafe fn launch(
        &self,
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
    ) -> Result<()> {
        let (device, name) = (self.device(), function.name());
        if function.device() != device {
            fail!(InvalidHandle, "`{name}` is loaded on {:?}, not {device:?}", function.device());
        }
        let threads = config.check(device.info())?;
        let signature = function.signature();
        if let Some(signature) = signature {
            // SAFETY: the caller vouches for the pointers.
            unsafe { arguments.check(name, signature.parameters().len()) }?;
        }
        if let Some(kernel) = function.metadata() {
            let bound = kernel.max_workgroup_size;
            if threads > bound {
                fail!(
                    LaunchFailure,
                    "`{name}` is built for {bound} threads a block, not {threads}"
                );
            }
            let shared = config.shared_memory + kernel.group_segment_size as usize;
            let limit = device.info().shared_memory_per_block;
            if shared > limit as usize {
                fail!(InvalidValue, "`{name}` needs {shared} bytes of shared memory, of {limit}");
            }
        }
        let dispatch = Dispatch {
            // SAFETY: the caller vouches for the module's code.
            kernel: unsafe { function.kernel() }?,
            name,
            function: Some(function),
            signature,
            blocks: config.grid,
            block: config.block,
            dynamic_shared: config.shared_memory as u32,
            stack: device.stack_size(),
            services: Default::default(),
            arguments,
        };
        // SAFETY: the shape and the arguments suit the kernel, which is this device's.
        unsafe { self.submit(&Command::Launch(dispatch)) }
    }

    /// [`Stream::launch`], with the limits and error codes of `hipModuleLaunchKernel`.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub unsafe fn launch_from_module(
        &self,
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
    ) -> Result<()> {
        if (0..3).any(|axis| config.grid[axis] > MAX_GRID[axis]) {
            fail!(InvalidValue, "a grid of {:?} blocks exceeds {MAX_GRID:?}", config.grid);
        }
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch(function, config, arguments) }.map_err(|error| match error.code() {
            Code::InvalidConfiguration => error.recode(Code::InvalidValue),
            _ => error,
        })
    }
}
