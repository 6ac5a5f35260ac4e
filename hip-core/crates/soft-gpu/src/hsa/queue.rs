//! Queues.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use hip_sys::hsa::*;

use super::entry::{Array, Callback, Out, UserData, entry, require};
use crate::Result;
use crate::queue::{ErrorCallback, Queue, read_index, write_index};
use crate::runtime::{Agent, COMPUTE_UNITS_PER_CORE, Device, Runtime};
use crate::signal::Signal;

type OnError = unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void);

fn find(runtime: &Runtime, queue: *mut hsa_queue_t) -> Result<Arc<Queue>> {
    require(!queue.is_null())?;
    runtime.queues.get(queue as u64).ok_or(HSA_STATUS_ERROR_INVALID_QUEUE)
}

entry! {
    fn hsa_queue_create(
        runtime, agent: Agent, size: u32, kind: u32, callback: Callback<Option<OnError>>,
        data: UserData, _scratch_hint: u32, _lds_hint: u32, out: Out<*mut hsa_queue_t>,
    ) {
        let device = agent.device().ok_or(HSA_STATUS_ERROR_INVALID_QUEUE_CREATION)?;
        let on_error = callback.0.map(|callback| -> ErrorCallback {
            // SAFETY: the program gave this callback and its data for this purpose.
            Box::new(move |status, queue| unsafe { callback(status, queue as _, data.get()) })
        });
        out.set(Queue::create(runtime, device, size, kind, on_error)? as _)
    }

    fn hsa_queue_destroy(runtime, queue: *mut hsa_queue_t) {
        require(!queue.is_null())?;
        runtime.queues.remove(queue as u64).ok_or(HSA_STATUS_ERROR_INVALID_QUEUE)?.destroy();
        Ok(())
    }


    fn hsa_amd_queue_set_priority(runtime, queue: *mut hsa_queue_t, priority: u32) {
        find(runtime, queue)?;
        // A priority is a hint, and every queue gets the same time slices.
        require(priority <= HSA_AMD_QUEUE_PRIORITY_HIGH)
    }

    fn hsa_amd_queue_cu_set_mask(runtime, queue: *const hsa_queue_t, bits: u32, mask: Array<u32>) {
        let queue = find(runtime, queue.cast_mut())?;
        require(bits.is_multiple_of(32))?;
        let words = mask.get(bits as usize / 32)?;
        // No bits mean every unit.
        let has = |n: u32| bits == 0 || n < bits && words[n as usize / 32] & (1 << (n % 32)) != 0;
        let units = 0..runtime.cores * COMPUTE_UNITS_PER_CORE;
        // The two units of a workgroup processor go together.
        require(units.clone().all(|n| has(n) == has(n ^ 1)))?;
        let chosen = units.filter(|&n| has(n)).count() as u32;
        // ROCr takes a mask that names no unit. One processor keeps such a queue from hanging.
        queue.confine(chosen.max(COMPUTE_UNITS_PER_CORE));
        Ok(())
    }

    fn hsa_amd_profiling_set_profiler_enabled(runtime, queue: *mut hsa_queue_t, on: i32) {
        find(runtime, queue)?.set_profiling(on != 0);
        Ok(())
    }

    fn hsa_amd_profiling_get_dispatch_time(
        _, _device: &'static Device, signal: &'static Signal,
        out: Out<hsa_amd_profiling_dispatch_time_t>,
    ) {
        let (start, end) = signal.times();
        out.set(hsa_amd_profiling_dispatch_time_t { start, end })
    }
}

pub(super) unsafe extern "C" fn load_read_index(queue: *const hsa_queue_t) -> u64 {
    // SAFETY: HSA requires a live queue.
    unsafe { read_index(queue) }.load(Acquire)
}

pub(super) unsafe extern "C" fn load_write_index(queue: *const hsa_queue_t) -> u64 {
    // SAFETY: HSA requires a live queue.
    unsafe { write_index(queue) }.load(Acquire)
}

pub(super) unsafe extern "C" fn store_write_index(queue: *const hsa_queue_t, value: u64) {
    // SAFETY: HSA requires a live queue.
    unsafe { write_index(queue) }.store(value, Release);
}

pub(super) unsafe extern "C" fn add_write_index(queue: *const hsa_queue_t, value: u64) -> u64 {
    // SAFETY: HSA requires a live queue.
    unsafe { write_index(queue) }.fetch_add(value, AcqRel)
}
