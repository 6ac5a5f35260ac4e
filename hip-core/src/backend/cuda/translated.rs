//! gfx1100 kernels, and the translations that their launches call for.

use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use hip_sys::JitInputType;
use hip_sys::cuda::*;
use parking_lot::Mutex;
use ptx::{Interface, Program, Variant};
use rdna::Shape;

use super::cache::{CACHE, Key};
use super::cooperative::Record;
use super::driver::{Gpu, Handle};
use super::kernel::{LaunchCall, Room, allow_all_shared_memory, usage};
use super::link::link;
use super::module::{LoadedImage, NativeModule};
use super::queue::CudaQueue;
use crate::backend::{Dispatch, Implicit};
use crate::error::{Code, Error, Result};
use crate::launch::LaunchMode;
use crate::once::OnceOk;
use crate::trace::debug;

/// CUDA's limits on a grid.
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];

/// A block whose shape promises nothing, so that its translation runs every other.
const ANY_BLOCK: [u32; 3] = [1; 3];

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
    let most = MAX_GRID[axis];
    let last = Run { first: whole, blocks: 1, threads: dispatch.manner.remainder[axis] };
    let run = move |first| Run { first, blocks: most.min(whole - first), threads };
    (0..whole).step_by(most as usize).map(run).chain((last.threads != 0).then_some(last))
}

/// A gfx1100 kernel. It is translated for each shape of block, and compiled for each variant of
/// that, when a launch first needs it and the cache lacks it.
pub(super) struct Translated {
    name: String,
    descriptor: u64,
    pub(super) static_lds: u32,
    pub(super) max_threads: u32,
    shapes: [OnceOk<Box<Shaped>>; 3],
    image: Arc<LoadedImage>,
}

struct Shaped {
    shape: Shape,
    /// The cache's key for `interface`, from which those of the variants follow.
    key: Key,
    interface: Interface,
    /// Made only if something is missing from the cache.
    program: OnceOk<Program>,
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

    pub(super) fn gpu(&self) -> &'static Gpu {
        self.image.gpu
    }

    /// Loads the variant that suits every launch with this `stack`.
    pub(super) fn preload(&self, stack: u32) -> Result<()> {
        self.function(self.shaped(ANY_BLOCK)?, self.general(stack)?).map(drop)
    }

    #[inline]
    fn shaped(&self, block: [u32; 3]) -> Result<&Shaped> {
        let shape = Program::shape(block);
        let index = usize::from(shape.whole_waves) + usize::from(shape.rows_are_waves);
        self.shapes[index].get_or_try(|| self.new_shape(shape)).map(Box::as_ref)
    }

    fn new_shape(&self, shape: Shape) -> Result<Box<Shaped>> {
        let key = self.image.key.and(format!("{} {shape:?}", self.descriptor));
        let program = OnceOk::default();
        let stored = CACHE.as_ref().and_then(|cache| Interface::from_bytes(&cache.get(key)?));
        let interface = match stored {
            Some(interface) => interface,
            None => {
                let interface = program.get_or_try(|| self.translate(shape))?.interface();
                CACHE.iter().for_each(|cache| cache.put(key, &interface.to_bytes()));
                interface
            }
        };
        let (variants, narrowed) = ([const { OnceLock::new() }; Variant::COUNT], Mutex::default());
        Ok(Box::new(Shaped { shape, key, interface, program, variants, narrowed }))
    }

    fn translate(&self, shape: Shape) -> Result<Program> {
        debug!(Api, "`{}` is translated for {shape:?}", self.name);
        let kernel = rdna::translate(self.image.source(self.descriptor), shape)
            .map_err(|error| self.refusal(Code::NotSupported, error))?;
        let generation = self.gpu().attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(Program::new(kernel, shape, generation))
    }

    fn refusal(&self, code: Code, cause: impl Display) -> Error {
        Error::new(code, format!("`{}` can't run: {cause}", self.name))
    }

    /// A failure is not kept, because it may be a lack of memory that passes.
    #[inline]
    fn function(&self, shaped: &Shaped, variant: Variant) -> Result<CUfunction> {
        let slot = &shaped.variants[variant.index()];
        if let Some((function, _)) = slot.get() {
            return Ok(function.0);
        }
        let compiled = self.compile(shaped, variant)?;
        Ok(slot.get_or_init(|| compiled).0.0)
    }

    /// Compiling is apart from loading, because other threads' launches wait while code loads.
    #[cold]
    fn compile(&self, shaped: &Shaped, variant: Variant) -> Result<Compiled> {
        let (gpu, key) = (self.gpu(), shaped.key.and(format!("{variant:?}")));
        let explain = |error: Error| self.refusal(error.code(), error.message());
        let cubin = match CACHE.as_ref().and_then(|cache| cache.get(key)) {
            Some(cubin) => cubin,
            None => {
                let text =
                    shaped.program.get_or_try(|| self.translate(shaped.shape))?.print(variant);
                let cubin = link(gpu, &[(JitInputType::Ptx, text.into())]).map_err(explain)?;
                CACHE.iter().for_each(|cache| cache.put(key, &cubin));
                cubin
            }
        };
        let module = NativeModule::load(gpu, &cubin).map_err(explain)?;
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
        let compiled = self.compile(shaped, variant)?;
        let function = compiled.0.0;
        known.push((variant, compiled));
        Ok(function)
    }

    /// The variant for [`ANY_BLOCK`] that suits every launch with this `stack`.
    fn general(&self, stack: u32) -> Result<Variant> {
        let interface = &self.shaped(ANY_BLOCK)?.interface;
        let launch = ptx::Launch { block: ANY_BLOCK, ..Default::default() };
        let variant = interface.prepare(&launch, &mut vec![0; interface.param_bytes()]);
        let variant = interface.with_stack(variant.for_any_launch(self.max_threads), stack);
        Ok(interface.with_detours(variant, self.image.gpu.textures.need_detours()))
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
    pub(super) fn typical(&self, threads: u32) -> Result<(CUfunction, u32)> {
        let block = [threads, 1, 1];
        let shaped @ Shaped { interface, .. } = self.shaped(block)?;
        let launch = ptx::Launch { block, ..Default::default() };
        let variant = interface.prepare(&launch, &mut vec![0; interface.param_bytes()]);
        Ok((self.function(shaped, variant)?, interface.block(&launch)[0]))
    }

    /// # Safety
    /// As for [`CudaKernel::launch`](super::kernel::CudaKernel::launch).
    pub(super) unsafe fn launch(
        &self,
        dispatch: &Dispatch,
        queue: &CudaQueue,
        id: u64,
        Room { param, record }: &mut Room,
    ) -> Result<()> {
        let (gpu, mut implicit) = (self.image.gpu, Implicit::default());
        let is_cooperative = dispatch.manner.mode == LaunchMode::Cooperative;
        if is_cooperative {
            let record = match record {
                Some(record) => record,
                None => record.insert(Record::new(gpu)?),
            };
            // SAFETY: the record is this stream's.
            unsafe { record.set(dispatch.grid_sync(), queue.stream.0) }?;
            implicit.grid_sync = record.address;
        }
        let signature = dispatch.signature.expect("a code object describes its kernels");
        let lds_bytes = self.static_lds + dispatch.dynamic_shared;
        let (grid, whole_block, image) = (dispatch.threads(), dispatch.block, self.image.address);
        let mut launch_part = |runs: [Run; 3]| {
            let (block, first_block) = (runs.map(|run| run.threads), runs.map(|run| run.first));
            let part = ptx::Launch { grid, whole_block, block, first_block, lds_bytes, image, id };
            let mut prepare = |interface: &Interface| {
                param.resize(signature.size().max(interface.param_bytes()), 0);
                // SAFETY: the core has validated the dispatch against this signature.
                unsafe { signature.write(dispatch, &implicit, &mut param[..signature.size()]) };
                let variant = interface.with_stack(interface.prepare(&part, param), dispatch.stack);
                interface.with_detours(variant, gpu.textures.need_detours())
            };
            let mut shaped = self.shaped(block)?;
            let mut variant = prepare(&shaped.interface);
            if !shaped.has(variant)
                && let Some(general) = self.stand_in(dispatch.stack)
                && gpu.alone_if_soon(|| self.function(shaped, variant)).transpose()?.is_none()
            {
                (shaped, variant) = general;
                prepare(&shaped.interface);
            }
            let pointers = [param.as_ptr().cast()];
            let call = LaunchCall {
                blocks: runs.map(|run| run.blocks),
                block: shaped.interface.block(&part),
                shared: lds_bytes,
                is_cooperative,
                pointers: pointers.as_ptr(),
                extra: null_mut(),
            };
            // SAFETY: each function takes this one parameter, and lives as long as `self`.
            let start = |function| unsafe { call.make(function, queue) };
            match start(self.function(shaped, variant)?) {
                Err(error) if error.code() == Code::CooperativeLaunchTooLarge => {
                    start(self.narrowed(shaped, variant, block.iter().product())?)
                }
                result => result,
            }
        };
        let fits = |axis: usize| dispatch.blocks[axis] <= MAX_GRID[axis];
        if dispatch.manner.remainder == [0; 3] && (0..3).all(fits) {
            let whole =
                |axis| Run { first: 0, blocks: dispatch.blocks[axis], threads: whole_block[axis] };
            return launch_part([whole(0), whole(1), whole(2)]);
        }
        for z in runs(dispatch, 2) {
            for y in runs(dispatch, 1) {
                runs(dispatch, 0).try_for_each(|x| launch_part([x, y, z]))?;
            }
        }
        Ok(())
    }
}
