//! Copies and fills: a copy engine for long runs of bytes, and built-in kernels for the rest.

use std::ptr;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use code_object::CodeObject;
use hip_sys::hsa::{HSA_AMD_SDMA_ENGINE_0, HSA_AMD_SDMA_ENGINE_1};

use super::Gpu;
use super::array::LinearArray;
use super::executable::{Executable, LoadedKernel};
use super::packet::Sink;
use super::ring::Writer;
use super::signal::Signal;
use super::sparse;
use super::system::call;
use crate::backend::{
    Dispatch, Fill, Manner, MemoryKind, Place, Rows, Signature, Transfer, downcast,
};
use crate::error::fail;
use crate::module::refusal;
use crate::once::OnceOk;
use crate::trace::debug;
use crate::{Arguments, Error, Result};

static KERNELS: &[u8] = include_bytes!("../../../kernels/blit.hipfb");

/// Below this, handing over to an engine and back costs more than the copy.
const ENGINE_THRESHOLD: usize = 64 << 10;
/// A row this short is not worth splitting into an aligned part and its ends.
const SPLIT_THRESHOLD: usize = 1024;
/// The most blocks along each axis. The kernels loop over the rest.
const MAX_BLOCKS: [usize; 3] = [1 << 22, 65_535, 65_535];

/// The argument of the copies and fills. Each side is an address, a pitch and a slice.
#[derive(Clone, Copy)]
#[repr(C)]
struct Job {
    to: [usize; 3],
    from: [usize; 3],
    extent: [usize; 3],
    grid: [u32; 3],
    block: [u32; 2],
    unit: u32,
    pattern: u32,
    padding: u32,
}

// SAFETY: it is integers alone.
unsafe impl Zeroable for Job {}
// SAFETY: it is integers alone, and its last field leaves no padding.
unsafe impl Pod for Job {}

type BuiltIn = (LoadedKernel, Signature);

/// The kernels of `blit.hip`, in its order.
#[derive(Clone, Copy)]
enum Blit {
    Copy,
    Fill,
    CopyRow,
    FillRow,
    /// Only for processors whose grids wait for each other in hardware.
    ResetGridBarrier,
}

const NAMES: [&str; 5] = ["copy", "fill", "copy_row", "fill_row", "reset_grid_barrier"];

/// The built-in kernels of one device. Each is made ready at its first use, which on the software
/// GPU translates it.
pub(super) struct Blitter {
    kernels: [OnceOk<Option<BuiltIn>>; NAMES.len()],
    object: Arc<CodeObject<'static>>,
    code: Executable,
}

impl Blitter {
    fn load(gpu: &'static Gpu) -> Result<Self> {
        let object =
            code_object::select(KERNELS, &gpu.info.target).map_err(refusal).map_err(|error| {
                Error::new(error.code(), format!("the built-in kernels have {}", error.message()))
            })?;
        let object = Arc::new(object);
        Ok(Self {
            kernels: Default::default(),
            code: Executable::load(gpu.agent, &object)?,
            object,
        })
    }

    fn prepare(&self, name: &str) -> Result<Option<BuiltIn>> {
        let Some(kernel) = self.object.kernels().iter().find(|kernel| kernel.name == name) else {
            return Ok(None);
        };
        let loaded = self.code.prepare(kernel)?;
        crate::check::trust(loaded.object);
        Ok(Some((loaded, Signature::new(kernel))))
    }
}

fn built_in(gpu: &'static Gpu, blit: Blit) -> Result<Option<&'static BuiltIn>> {
    let (blitter, index) = (gpu.blitter.get_or_try(|| Blitter::load(gpu))?, blit as usize);
    blitter.kernels[index].get_or_try(|| blitter.prepare(NAMES[index])).map(Option::as_ref)
}

/// A side's rows, from `at` bytes, rows and slices into the box.
fn rows(place: Place, at: [usize; 3]) -> Rows {
    match place {
        Place::Memory(rows) => {
            Rows { address: rows.address + at[0] + at[1] * rows.pitch + at[2] * rows.slice, ..rows }
        }
        Place::Array(array, origin) => {
            let origin = [0, 1, 2].map(|axis| origin[axis] + at[axis]);
            downcast::<LinearArray>(array.driver()).rows(array.level(), origin)
        }
    }
}

/// Whether it goes to a copy engine, which takes signals of its own each time.
pub(super) fn needs_engine(copy: &Transfer) -> bool {
    matches!(copy.extent, [size, 1, 1] if size >= ENGINE_THRESHOLD || copy.on_engine)
        && sparse::pieces(copy).is_none()
}

/// # Safety
/// The transfer obeys the back ends' contract.
pub(super) unsafe fn copy(gpu: &'static Gpu, writer: &mut Writer, copy: &Transfer) -> Result<()> {
    if !needs_engine(copy) {
        // SAFETY: the caller's promise is the same.
        return unsafe { copy_with_kernel(gpu, writer, copy) };
    }
    let (sides, size) = ([copy.to, copy.from].map(|side| rows(side, [0; 3])), copy.extent[0]);
    debug!(CopyDetail, "{size} bytes go to a copy engine");
    // SAFETY: the caller vouches for both sides.
    unsafe { copy_with_engine(gpu, writer, sides, size, copy.on_engine) }
}

/// # Safety
/// The transfer obeys the back ends' contract.
pub(super) unsafe fn copy_with_kernel(
    gpu: &'static Gpu,
    writer: &mut impl Sink,
    copy: &Transfer,
) -> Result<()> {
    let (to, from) = (rows(copy.to, [0; 3]), rows(copy.from, [0; 3]));
    let pieces = sparse::pieces(copy);
    if from.kind == MemoryKind::Pinned || copy.from_peer {
        writer.acquire_system();
    }
    debug!(CopyDetail, "{:?} goes to the copy kernel", copy.extent);
    let kernel = [Blit::CopyRow, Blit::Copy];
    // SAFETY: the caller vouches for both sides, and each piece is plain rows of both.
    unsafe {
        let Some(mut pieces) = pieces else {
            return run(gpu, writer, kernel, to, from, copy.extent, 0);
        };
        pieces.try_for_each(|[at, extent]| {
            run(gpu, writer, kernel, rows(copy.to, at), rows(copy.from, at), extent, 0)
        })
    }
}

/// # Safety
/// The fill obeys the back ends' contract.
pub(super) unsafe fn fill(gpu: &'static Gpu, writer: &mut impl Sink, fill: &Fill) -> Result<()> {
    // SAFETY: the caller vouches for the destination, and the kernel reads no source.
    unsafe {
        run(gpu, writer, [Blit::FillRow, Blit::Fill], fill.to, fill.to, fill.extent, fill.pattern)
    }
}

/// Tells the hardware's barrier how many `blocks` the next grid has, if kernels use that barrier.
pub(super) fn reset_grid_barrier(
    gpu: &'static Gpu,
    writer: &mut Writer,
    blocks: u32,
) -> Result<()> {
    let Some(kernel) = built_in(gpu, Blit::ResetGridBarrier)? else { return Ok(()) };
    // SAFETY: the kernel takes this one number, and touches no memory.
    unsafe { writer.dispatch(&plain(kernel, [1; 3], [1; 3], &blocks.to_le_bytes())) }
}

fn plain<'a>(
    (kernel, signature): &'a BuiltIn,
    blocks: [u32; 3],
    block: [u32; 3],
    arguments: &'a [u8],
) -> Dispatch<'a> {
    Dispatch {
        kernel,
        function: None,
        name: "blit",
        signature: Some(signature),
        blocks,
        block,
        dynamic_shared: 0,
        stack: 0,
        services: Default::default(),
        manner: Manner::default(),
        arguments: Arguments::Packed(arguments),
    }
}

/// The engine waits for the ring's earlier packets, and the ring's later packets for the engine.
///
/// # Safety
/// Both sides hold `size` bytes.
unsafe fn copy_with_engine(
    gpu: &Gpu,
    writer: &mut Writer,
    sides: [Rows; 2],
    size: usize,
    insist: bool,
) -> Result<()> {
    let system = gpu.agent.system;
    // ROCr would hand a copy between two CPU agents to a host thread.
    let has_device_side = sides.iter().any(|rows| rows.kind == MemoryKind::Device);
    let [(to, to_agent), (from, from_agent)] = sides.map(|rows| {
        let on_host = rows.kind == MemoryKind::Pinned && has_device_side;
        let owner = if on_host { gpu.agent.cpu } else { gpu.agent.handle };
        (ptr::with_exposed_provenance_mut(rows.address), owner)
    });
    let before = writer.tail()?;
    // Both are made first: once the engine has the copy, nothing may keep the ring from waiting.
    let (copied, after) = (Signal::pending(system)?, Signal::pending(system)?);
    let (count, list) = before.as_ref().map_or((0, ptr::null()), |s| (1, &raw const s.handle));
    // SAFETY: the GPU can reach both sides, and the barrier below holds both signals.
    unsafe {
        let done = copied.handle;
        let on = |engine| {
            let Some(copy) = system.api.hsa_amd_memory_async_copy_on_engine else {
                fail!(NotSupported, "this ROCr is too old to be told to use a copy engine");
            };
            let status =
                copy(to, to_agent, from, from_agent, size, count, list, done, engine, true);
            system.result("hsa_amd_memory_async_copy_on_engine", status)
        };
        if insist {
            // Left to itself, ROCr copies within one GPU with a kernel. Some GPUs have one engine.
            on(HSA_AMD_SDMA_ENGINE_1).or_else(|_| on(HSA_AMD_SDMA_ENGINE_0))
        } else {
            call!(
                system,
                hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, count, list, done)
            )
        }?;
    }
    writer.barrier(after, [Some(copied), before]).map(drop)
}

/// The widest unit that divides every number that went into `bits`.
fn widest_unit(bits: usize) -> usize {
    [16, 4].into_iter().find(|&unit| bits.is_multiple_of(unit)).unwrap_or(1)
}

/// Runs a kernel over a box: as it is, or as aligned columns in wide units with bytes either side.
///
/// # Safety
/// Both sides are valid for `extent`.
unsafe fn run(
    gpu: &'static Gpu,
    writer: &mut impl Sink,
    [for_row, for_box]: [Blit; 2],
    to: Rows,
    from: Rows,
    [width, height, depth]: [usize; 3],
    pattern: u32,
) -> Result<()> {
    // A slice is a multiple of its pitch.
    let pitches = if height * depth > 1 { to.pitch | from.pitch } else { 0 };
    let (start, end) = if width < SPLIT_THRESHOLD {
        (0, width)
    } else {
        let unit = widest_unit(pitches | (to.address ^ from.address));
        let start = to.address.next_multiple_of(unit) - to.address;
        (start, width - (width - start) % unit)
    };
    for (x, bytes) in [(0, start), (start, end - start), (end, width - end)] {
        if bytes == 0 {
            continue;
        }
        let [to, from] = [to, from].map(|rows| [rows.address + x, rows.pitch, rows.slice]);
        let unit = widest_unit(pitches | to[0] | from[0] | bytes);
        let extent = [bytes / unit, height, depth];
        let block = match extent {
            [..=32, 1, _] => [32, 1, 1],
            [..=128, (2..), _] => [32, 8, 1],
            _ => [256, 1, 1],
        };
        let blocks =
            [0, 1, 2].map(|i| extent[i].div_ceil(block[i] as usize).min(MAX_BLOCKS[i]) as u32);
        let job = Job {
            to,
            from,
            extent,
            grid: [0, 1, 2].map(|axis| blocks[axis] * block[axis]),
            block: [block[0], block[1]],
            unit: unit as u32,
            pattern,
            padding: 0,
        };
        let is_row = extent[0] <= job.grid[0] as usize && height * depth == 1;
        let kernel = built_in(gpu, if is_row { for_row } else { for_box })?;
        let kernel = kernel.expect("the bundle is built from blit.hip");
        let dispatch = plain(kernel, blocks, block, bytemuck::bytes_of(&job));
        // SAFETY: the kernel stays inside these columns of the box.
        unsafe { writer.dispatch(&dispatch) }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The processors are those of ROCr 7.2's table from gfx9 on. The device library's
    /// `__ockl_grid_sync` uses the hardware's barrier on those of the first list.
    #[test]
    fn every_processor_has_the_built_in_kernels_that_it_needs() {
        let with_barrier = "900 902 904 906 908 909 90a 90c 1010 1011 1012 1013 \
                            1030 1031 1032 1033 1034 1035 1036";
        let without = "942 950 1100 1101 1102 1103 1150 1151 1152 1153 1200 1201";
        for (numbers, wanted) in [(with_barrier, &NAMES[..]), (without, &NAMES[..4])] {
            for number in numbers.split(' ') {
                let device = format!("gfx{number}:sramecc+:xnack-").parse().unwrap();
                let object = code_object::select(KERNELS, &device).unwrap();
                let names = Vec::from_iter(object.kernels().iter().map(|kernel| &kernel.name));
                assert_eq!(names, wanted, "{device}");
                for kernel in &object.kernels()[..4] {
                    assert_eq!(kernel.kernarg_size as usize, size_of::<Job>(), "{device}");
                }
            }
        }
    }
}
