//! Copies and fills.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Release;

use hip_sys::hsa::*;

use super::entry::{Array, In, Out, entry, require};
use crate::Result;
use crate::runtime::{Agent, Device, Runtime};
use crate::signal::Signal;
use crate::transfer::{Engine, Extent, Mover, Place, Transfer};

/// Checks a copy between places that the program named.
pub(super) fn copy(
    runtime: &Runtime,
    mover: Mover,
    to: Place,
    from: Place,
    extent: Extent,
) -> Result<Transfer> {
    // SAFETY: HSA requires host memory that is named in a copy to be valid until the copy ends.
    unsafe { Transfer::copy(&runtime.memory, mover, to, from, extent) }
}

pub(super) fn signals(runtime: &Runtime, handles: &[hsa_signal_t]) -> Result<Vec<&'static Signal>> {
    handles.iter().map(|&handle| runtime.signals.get(handle)).collect()
}

/// Starts a copy of `size` bytes. Each side is an address and the agent that owns it.
fn start(
    runtime: &'static Runtime,
    (to, to_agent): (u64, Agent),
    (from, from_agent): (u64, Agent),
    size: usize,
    after: Vec<&'static Signal>,
    completion: &'static Signal,
) -> Result<()> {
    if size == 0 {
        // As in ROCr, an empty copy is dropped and never signals.
        return require(to != 0 && from != 0);
    }
    let mover = Mover::Agent(if from_agent == Agent::Cpu { to_agent } else { from_agent });
    let transfer = copy(runtime, mover, Place::at(to), Place::at(from), [size as u64, 1, 1])?;
    Engine::submit(runtime, transfer, after, completion)
}

/// A copy engine is a GPU's.
fn has_engines(to: Agent, from: Agent) -> Result<()> {
    to.device().or(from.device()).map(drop).ok_or(HSA_STATUS_ERROR)
}

/// Applies the rules of a DMA engine to one side of a rectangular copy.
fn corner(
    side: hsa_pitched_ptr_t,
    offset: hsa_dim3_t,
    [width, rows, slices]: Extent,
) -> Result<Place> {
    let [base, row_pitch, slice_pitch] = [side.base as u64, side.pitch as u64, side.slice as u64];
    let [x, y, z] = [offset.x, offset.y, offset.z].map(u64::from);
    require(base != 0 && (base | row_pitch | slice_pitch).is_multiple_of(4))?;
    require(x + width <= row_pitch)?;
    require(if slice_pitch == 0 {
        slices <= 1
    } else {
        y + rows <= slice_pitch / row_pitch.max(1)
    })?;
    let address = [(1, base), (1, x), (y, row_pitch), (z, slice_pitch)]
        .into_iter()
        .try_fold(0u64, |sum, (count, pitch)| sum.checked_add(count.checked_mul(pitch)?));
    Ok(Place { address: address.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?, row_pitch, slice_pitch })
}

entry! {
    fn hsa_memory_copy(runtime, to: *mut c_void, from: *const c_void, size: usize) {
        let (to, from) = (Place::at(to as u64), Place::at(from as u64));
        Engine::run(runtime, copy(runtime, Mover::Runtime, to, from, [size as u64, 1, 1])?)
    }

    fn hsa_amd_memory_fill(runtime, pointer: *mut c_void, value: u32, count: usize) {
        Engine::run(runtime, Transfer::fill(&runtime.memory, pointer as u64, value, count as u64)?)
    }

    fn hsa_amd_memory_async_copy(
        runtime, to: *mut c_void, to_agent: Agent, from: *const c_void, from_agent: Agent,
        size: usize, count: u32, after: Array<hsa_signal_t>, completion: &'static Signal,
    ) {
        let after = signals(runtime, after.get(count as usize)?)?;
        start(runtime, (to as u64, to_agent), (from as u64, from_agent), size, after, completion)
    }

    fn hsa_amd_memory_async_copy_on_engine(
        runtime, to: *mut c_void, to_agent: Agent, from: *const c_void, from_agent: Agent,
        size: usize, count: u32, after: Array<hsa_signal_t>, completion: &'static Signal,
        engine: u32, _force: bool,
    ) {
        require([HSA_AMD_SDMA_ENGINE_0, HSA_AMD_SDMA_ENGINE_1].contains(&engine))?;
        let after = signals(runtime, after.get(count as usize)?)?;
        start(runtime, (to as u64, to_agent), (from as u64, from_agent), size, after, completion)
    }

    fn hsa_amd_memory_copy_engine_status(_, to: Agent, from: Agent, free: Out<u32>) {
        // Only signals order copies, so no engine is ever busy.
        has_engines(to, from).and_then(|()| free.set(HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1))
    }

    fn hsa_amd_memory_get_preferred_copy_engine(_, to: Agent, from: Agent, preferred: Out<u32>) {
        has_engines(to, from).and_then(|()| preferred.set(0))
    }

    fn hsa_amd_memory_async_copy_rect(
        runtime, to: In<hsa_pitched_ptr_t>, to_offset: In<hsa_dim3_t>, from: In<hsa_pitched_ptr_t>,
        from_offset: In<hsa_dim3_t>, range: In<hsa_dim3_t>, device: &'static Device,
        direction: u32, count: u32, after: Array<hsa_signal_t>, completion: &'static Signal,
    ) {
        require((hsaHostToDevice..=hsaDeviceToDevice).contains(&direction))?;
        let after = signals(runtime, after.get(count as usize)?)?;
        let extent = [range.0.x, range.0.y, range.0.z].map(u64::from);
        if extent.contains(&0) {
            return Ok(());
        }
        let (to, from) = (corner(to.0, to_offset.0, extent)?, corner(from.0, from_offset.0, extent)?);
        let transfer = copy(runtime, Mover::Agent(Agent::Gpu(device)), to, from, extent)?;
        Engine::submit(runtime, transfer, after, completion)
    }

    fn hsa_amd_profiling_async_copy_enable(runtime, on: bool) {
        runtime.transfers.profiling.store(on, Release);
        Ok(())
    }

    fn hsa_amd_profiling_get_async_copy_time(
        _, signal: &'static Signal, out: Out<hsa_amd_profiling_async_copy_time_t>,
    ) {
        let (start, end) = signal.times();
        out.set(hsa_amd_profiling_async_copy_time_t { start, end })
    }
}
