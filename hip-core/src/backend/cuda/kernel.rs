//! Launches, and the translations that they call for.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use hip_sys::cuda::*;
use parking_lot::Mutex;
use ptx::{Program, Variant};

use super::cooperative::Record;
use super::driver::{Gpu, Handle};
use super::info::LDS_BYTES;
use super::module::{LoadedImage, NativeModule};
use crate::backend::{Dispatch, Implicit, Kernel, Usage};
use crate::error::{Code, Error, Result, fail};
use crate::launch::{Arguments, LaunchMode};
use crate::once::OnceOk;

/// CUDA's limit on a grid's y and z.
const MAX_GRID_SIDE: u32 = 65535;

/// A block whose shape promises nothing, so that its translation runs every other.
const ANY_BLOCK: [u32; 3] = [1; 3];

/// Room for the parameter of nearly any kernel, so that launches don't allocate.
const PARAM_CAPACITY: usize = 4608;

/// What a queue keeps for its launches.
pub(super) struct Room {
    param: Vec<u8>,
    record: Option<Record>,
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
        kernel.function(kernel.shaped(ANY_BLOCK)?, kernel.general(stack)?).map(drop)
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

    /// `id` is the launch's index in its queue.
    ///
    /// # Safety
    /// The dispatch obeys the seam's contract, and the stream is alive.
    pub(super) unsafe fn launch(
        &self,
        dispatch: &Dispatch,
        stream: CUstream,
        id: u64,
        room: &mut Room,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self {
                Self::Native(gpu, function) => launch(gpu, function.0, dispatch, stream),
                Self::Translated(kernel) => kernel.launch(dispatch, stream, id, room),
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
    let Dispatch { blocks: [gx, gy, gz], block: [x, y, z], dynamic_shared: shared, .. } = *dispatch;
    let (pointers, _permit) = (pointers as *mut *mut c_void, gpu.permit_start());
    // SAFETY: the caller vouches for all of these, and the driver only reads the arguments.
    unsafe {
        if is_cooperative {
            return call!(
                gpu,
                cuLaunchCooperativeKernel(function, gx, gy, gz, x, y, z, shared, stream, pointers)
            );
        }
        call!(gpu, cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, pointers, extra))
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

/// The blocks along an axis that one CUDA grid runs.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    blocks: u32,
    threads: u32,
}

/// A CUDA grid has a limited height and depth, and blocks of one size.
fn runs(dispatch: &Dispatch, axis: usize) -> impl Iterator<Item = Run> + use<> {
    let (whole, threads) = (dispatch.whole_blocks(axis), dispatch.block[axis]);
    let most = if axis == 0 { i32::MAX as u32 } else { MAX_GRID_SIDE };
    let last = Run { first: whole, blocks: 1, threads: dispatch.manner.remainder[axis] };
    let run = move |first| Run { first, blocks: most.min(whole - first), threads };
    (0..whole).step_by(most as usize).map(run).chain((last.threads != 0).then_some(last))
}

/// A gfx1100 kernel. It is translated for each shape of block, and compiled for each variant of
/// that, when a launch first needs it.
pub(super) struct Translated {
    name: String,
    descriptor: u64,
    static_lds: u32,
    max_threads: u32,
    shapes: [OnceOk<Box<Shaped>>; 3],
    image: Arc<LoadedImage>,
}

struct Shaped {
    program: Program,
    variants: [OnceLock<Compiled>; Variant::COUNT],
    /// Variants compiled with a limit on their registers.
    narrowed: Mutex<Vec<(Variant, Compiled)>>,
}

impl Shaped {
    fn has(&self, variant: Variant) -> bool {
        self.variants[variant.index()].get().is_some()
    }
}

type Compiled = (Handle<CUfunc_st>, NativeModule);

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
                    narrowed: Mutex::default(),
                }))
            }
            Err(error) => {
                Err(Error::new(Code::NotSupported, format!("`{}` can't run: {error}", self.name)))
            }
        };
        let index = usize::from(shape.whole_waves) + usize::from(shape.rows_are_waves);
        self.shapes[index].get_or_try(translate).map(Box::as_ref)
    }

    /// A failure is not kept, because it may be a lack of memory that passes.
    fn function(&self, shaped: &Shaped, variant: Variant) -> Result<CUfunction> {
        let slot = &shaped.variants[variant.index()];
        if let Some((function, _)) = slot.get() {
            return Ok(function.0);
        }
        let compiled = self.compile(shaped.program.print(variant))?;
        Ok(slot.get_or_init(|| compiled).0.0)
    }

    fn compile(&self, text: String) -> Result<Compiled> {
        let (gpu, text) = (self.image.gpu, text + "\0");
        let module = NativeModule::load(gpu, text.as_bytes()).map_err(|error| {
            Error::new(error.code(), format!("`{}` can't run: {}", self.name, error.message()))
        })?;
        let function = module.function(ptx::ENTRY)?;
        allow_all_shared_memory(gpu, function.0)?;
        Ok((function, module))
    }

    /// `variant` with no more registers than the typical one for `threads`. A program sizes its
    /// cooperative grid by the occupancy of that one.
    fn narrowed(&self, shaped: &Shaped, variant: Variant, threads: u32) -> Result<CUfunction> {
        let registers = usage(self.image.gpu, self.typical(threads)?.0)?.registers;
        let (variant, mut known) = (variant.with_registers(registers), shaped.narrowed.lock());
        if let Some((_, (function, _))) = known.iter().find(|(other, _)| *other == variant) {
            return Ok(function.0);
        }
        let compiled = self.compile(shaped.program.print(variant))?;
        let function = compiled.0.0;
        known.push((variant, compiled));
        Ok(function)
    }

    /// The variant for [`ANY_BLOCK`] that suits every launch with this `stack`.
    fn general(&self, stack: u32) -> Result<Variant> {
        let program = &self.shaped(ANY_BLOCK)?.program;
        let launch = ptx::Launch { block: ANY_BLOCK, ..Default::default() };
        let variant = program.prepare(&launch, &mut vec![0; program.param_bytes()]);
        let variant = program.with_stack(variant.for_any_launch(self.max_threads), stack);
        Ok(program.with_detours(variant, self.image.gpu.textures.need_detours()))
    }

    /// The general variant, if it is loaded. Loading a better one would wait
    /// for the running kernels, which may be waiting for this one.
    #[cold]
    fn stand_in(&self, stack: u32) -> Option<(&Shaped, Variant)> {
        let shaped = self.shapes[0].get()?;
        let variant = self.general(stack).ok()?;
        shaped.has(variant).then_some((shaped, variant))
    }

    /// What runs a row of `threads` with well-aligned arguments, and the threads that it takes.
    fn typical(&self, threads: u32) -> Result<(CUfunction, u32)> {
        let block = [threads, 1, 1];
        let shaped @ Shaped { program, .. } = self.shaped(block)?;
        let launch = ptx::Launch { block, ..Default::default() };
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
        Room { param, record }: &mut Room,
    ) -> Result<()> {
        let (gpu, mut implicit) = (self.image.gpu, Implicit::default());
        if dispatch.manner.mode == LaunchMode::Cooperative {
            let record = match record {
                Some(record) => record,
                None => record.insert(Record::new(gpu)?),
            };
            // SAFETY: the record is this stream's.
            unsafe { record.set(dispatch.grid_sync(), stream) }?;
            implicit.grid_sync = record.address;
        }
        let signature = dispatch.signature.expect("a code object describes its kernels");
        let lds_bytes = self.static_lds + dispatch.dynamic_shared;
        let (grid, whole_block, image) = (dispatch.threads(), dispatch.block, self.image.address);
        let mut launch_part = |runs: [Run; 3]| {
            let (block, first_block) = (runs.map(|run| run.threads), runs.map(|run| run.first));
            let part = ptx::Launch { grid, whole_block, block, first_block, lds_bytes, image, id };
            let mut prepare = |program: &Program| {
                param.resize(signature.size().max(program.param_bytes()), 0);
                // SAFETY: the core has validated the dispatch against this signature.
                unsafe { signature.write(dispatch, &implicit, &mut param[..signature.size()]) };
                let variant = program.with_stack(program.prepare(&part, param), dispatch.stack);
                program.with_detours(variant, gpu.textures.need_detours())
            };
            let mut shaped = self.shaped(block)?;
            let mut variant = prepare(&shaped.program);
            if !shaped.has(variant)
                && let Some(general) = self.stand_in(dispatch.stack)
                && gpu.alone_if_soon(|| self.function(shaped, variant)).transpose()?.is_none()
            {
                (shaped, variant) = general;
                prepare(&shaped.program);
            }
            let native = Dispatch {
                blocks: runs.map(|run| run.blocks),
                block: shaped.program.block(&part),
                dynamic_shared: lds_bytes,
                arguments: Arguments::Pointers(&[param.as_ptr().cast()]),
                ..*dispatch
            };
            // SAFETY: each function takes this one parameter, and lives as long as `self`.
            let start = |function| unsafe { launch(gpu, function, &native, stream) };
            match start(self.function(shaped, variant)?) {
                Err(error) if error.code() == Code::CooperativeLaunchTooLarge => {
                    start(self.narrowed(shaped, variant, block.iter().product())?)
                }
                result => result,
            }
        };
        for z in runs(dispatch, 2) {
            for y in runs(dispatch, 1) {
                runs(dispatch, 0).try_for_each(|x| launch_part([x, y, z]))?;
            }
        }
        Ok(())
    }
}
