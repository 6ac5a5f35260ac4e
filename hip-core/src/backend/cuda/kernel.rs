//! Launches, and the translations that they call for.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use hip_sys::cuda::*;
use ptx::{Program, Variant};

use super::driver::{Gpu, Handle};
use super::info::LDS_BYTES;
use super::module::{LoadedImage, NativeModule};
use crate::backend::{Dispatch, Implicit, Kernel, Usage};
use crate::error::{Code, Error, Result};
use crate::launch::Arguments;

/// CUDA's limit on a grid's y and z.
const MAX_GRID_SIDE: u32 = 65535;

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

    fn usage(&self) -> Result<Usage> {
        match self {
            Self::Native(gpu, function) => usage(gpu, function.0),
            Self::Translated(kernel) => {
                let (max_threads, shared) = (kernel.max_threads, kernel.static_lds);
                let (function, _) = kernel.typical(max_threads)?;
                Ok(Usage { max_threads, shared, ..usage(kernel.image.gpu, function)? })
            }
        }
    }

    fn resident_blocks(&self, threads: u32, dynamic_shared: u32) -> Result<u32> {
        let (gpu, (function, threads), shared) = match self {
            Self::Native(gpu, function) => (*gpu, (function.0, threads), dynamic_shared),
            Self::Translated(kernel) => {
                (kernel.image.gpu, kernel.typical(threads)?, kernel.static_lds + dynamic_shared)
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
fn usage(gpu: &Gpu, function: CUfunction) -> Result<Usage> {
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
fn allow_all_shared_memory(gpu: &Gpu, function: CUfunction) -> Result<()> {
    let bytes = LDS_BYTES.saturating_sub(usage(gpu, function)?.shared) as i32;
    let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    // SAFETY: the function's module is loaded.
    unsafe { call!(gpu, cuFuncSetAttribute(function, attribute, bytes)) }
}

impl CudaKernel {
    pub(super) fn native(gpu: &'static Gpu, function: Handle<CUfunc_st>) -> Result<Self> {
        allow_all_shared_memory(gpu, function.0).map(|()| Self::Native(gpu, function))
    }

    /// `id` is the launch's index in its queue, and `param` is room to build its parameter in.
    ///
    /// # Safety
    /// The dispatch obeys the seam's contract, and the stream is alive.
    pub(super) unsafe fn launch(
        &self,
        dispatch: &Dispatch,
        stream: CUstream,
        id: u64,
        param: &mut Vec<u8>,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self {
                Self::Native(gpu, function) => launch(gpu, function.0, dispatch, stream),
                Self::Translated(kernel) => kernel.launch(dispatch, stream, id, param),
            }
        }
    }
}

/// # Safety
/// The function and the stream are alive, and the arguments are those that the function takes.
unsafe fn launch(
    gpu: &Gpu,
    function: CUfunction,
    dispatch: &Dispatch,
    stream: CUstream,
) -> Result<()> {
    let (size, mut packed);
    let (pointers, extra) = match dispatch.arguments {
        Arguments::Pointers([]) | Arguments::Packed([]) => (null(), null_mut()),
        Arguments::Pointers(pointers) => (pointers.as_ptr(), null_mut()),
        Arguments::Raw(pointers) => (pointers, null_mut()),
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
    let Dispatch { blocks: [gx, gy, gz], block: [x, y, z], dynamic_shared: shared, .. } = *dispatch;
    let pointers = pointers as *mut *mut c_void;
    // SAFETY: the caller vouches for all of these, and the driver only reads the arguments.
    unsafe {
        call!(gpu, cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, pointers, extra))
    }
}

/// A gfx1100 kernel. It is translated for each shape of block, and compiled for each variant of
/// that, when a launch first needs it.
pub(super) struct Translated {
    name: String,
    descriptor: u64,
    static_lds: u32,
    max_threads: u32,
    shapes: [OnceLock<Result<Box<Shaped>>>; 3],
    image: Arc<LoadedImage>,
}

struct Shaped {
    program: Program,
    variants: [OnceLock<(Handle<CUfunc_st>, NativeModule)>; Variant::COUNT],
}

impl Translated {
    pub(super) fn new(image: Arc<LoadedImage>, metadata: &code_object::Kernel) -> Self {
        Self {
            name: metadata.name.clone(),
            descriptor: metadata.descriptor,
            static_lds: metadata.group_segment_size,
            max_threads: metadata.max_workgroup_size.clamp(1, 1024),
            shapes: Default::default(),
            image,
        }
    }

    fn shaped(&self, block: [u32; 3]) -> Result<&Shaped> {
        let shape = Program::shape(block);
        let translate = || match rdna::translate(self.image.source(self.descriptor), shape) {
            Ok(kernel) => {
                let generation =
                    self.image.gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
                let program = Program::new(kernel, shape, generation);
                Ok(Box::new(Shaped {
                    program,
                    variants: [const { OnceLock::new() }; Variant::COUNT],
                }))
            }
            Err(error) => {
                Err(Error::new(Code::NotSupported, format!("`{}` can't run: {error}", self.name)))
            }
        };
        let index = usize::from(shape.whole_waves) + usize::from(shape.rows_are_waves);
        self.shapes[index].get_or_init(translate).as_deref().map_err(Clone::clone)
    }

    /// A failure is not kept, because it may be a lack of memory that passes.
    fn function(&self, shaped: &Shaped, variant: Variant) -> Result<CUfunction> {
        let slot = &shaped.variants[variant.index()];
        if let Some((function, _)) = slot.get() {
            return Ok(function.0);
        }
        let (gpu, text) = (self.image.gpu, shaped.program.print(variant) + "\0");
        let module = NativeModule::load(gpu, text.as_bytes()).map_err(|error| {
            Error::new(error.code(), format!("`{}` can't run: {}", self.name, error.message()))
        })?;
        let function = module.function(ptx::ENTRY)?;
        allow_all_shared_memory(gpu, function.0)?;
        Ok(slot.get_or_init(|| (function, module)).0.0)
    }

    /// What runs a row of `threads` with well-aligned arguments, and the threads that it takes.
    fn typical(&self, threads: u32) -> Result<(CUfunction, u32)> {
        let block = [threads, 1, 1];
        let shaped @ Shaped { program, .. } = self.shaped(block)?;
        let (blocks, first_block) = ([1; 3], [0; 2]);
        let launch = ptx::Launch { blocks, block, first_block, lds_bytes: 0, image: 0, id: 0 };
        let variant = program.prepare(&launch, &mut vec![0; program.param_bytes()]);
        Ok((self.function(shaped, variant)?, program.block(&launch)[0]))
    }

    /// # Safety
    /// As for [`CudaKernel::launch`].
    unsafe fn launch(
        &self,
        dispatch: &Dispatch,
        stream: CUstream,
        id: u64,
        param: &mut Vec<u8>,
    ) -> Result<()> {
        let Dispatch { blocks, block, .. } = *dispatch;
        let shaped @ Shaped { program, .. } = self.shaped(block)?;
        let signature = dispatch.signature.expect("a code object describes its kernels");
        param.resize(signature.size().max(program.param_bytes()), 0);
        // SAFETY: the core has validated the dispatch against this signature.
        unsafe { signature.write(dispatch, &Implicit::default(), &mut param[..signature.size()]) };

        let (lds_bytes, image) = (self.static_lds + dispatch.dynamic_shared, self.image.address);
        let starts = |axis: usize| (0..blocks[axis]).step_by(MAX_GRID_SIDE as usize);
        for (y, z) in starts(2).flat_map(|z| starts(1).map(move |y| (y, z))) {
            let part = ptx::Launch { blocks, block, first_block: [y, z], lds_bytes, image, id };
            let variant = program.with_stack(program.prepare(&part, param), dispatch.stack);
            let variant = program.with_detours(variant, self.image.gpu.textures.need_detours());
            let function = self.function(shaped, variant)?;
            let [height, depth] = [blocks[1] - y, blocks[2] - z].map(|n| n.min(MAX_GRID_SIDE));
            let native = Dispatch {
                blocks: [blocks[0], height, depth],
                block: program.block(&part),
                dynamic_shared: lds_bytes,
                arguments: Arguments::Pointers(&[param.as_ptr().cast()]),
                ..*dispatch
            };
            // SAFETY: the function takes this one parameter, and lives as long as `self`.
            unsafe { launch(self.image.gpu, function, &native, stream) }?;
        }
        Ok(())
    }
}
