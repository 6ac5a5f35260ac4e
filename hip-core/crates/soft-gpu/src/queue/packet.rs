//! AQL packets: what each kind asks for, and what HSA forbids in them.

use std::sync::Arc;

use hip_sys::hsa::*;
use rdna::WaveSize;

use super::Failure;
use super::ring::Words;
use crate::exec::{Dispatch, Program};
use crate::loader::Kernel;
use crate::runtime::{Device, LDS_SIZE, MAX_WORKGROUP_SIZE, Runtime};
use crate::signal::{Condition, Watcher};
use crate::strict::Fences;

/// The most scratch memory that ROCr gives a wave.
const MAX_WAVE_SCRATCH: u32 = (8 << 20) - 1024;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) union Packet {
    words: Words,
    halves: [u32; 16],
    dispatch: hsa_kernel_dispatch_packet_t,
    barrier: hsa_barrier_and_packet_t,
    value: hsa_amd_barrier_value_packet_t,
}

pub(super) enum Action {
    /// A barrier that may be passed.
    Pass,
    /// A barrier that may not be passed yet. A change to its signals wakes a worker.
    Wait,
    /// The dispatch's `packet`, `queue` and `id` are left for the queue to fill in.
    Launch(Arc<Kernel>, Arc<Program>, Dispatch),
}

impl Packet {
    pub(super) fn new(words: Words) -> Self {
        Self { words }
    }

    fn common(&self) -> &hsa_barrier_and_packet_t {
        // SAFETY: any 64 bytes are valid for each of the union's fields.
        unsafe { &self.barrier }
    }

    /// Whether all earlier packets must complete before this one is launched.
    pub(super) fn has_barrier_bit(&self) -> bool {
        self.common().header >> HSA_PACKET_HEADER_BARRIER & 1 != 0
    }

    pub(super) fn completion(&self) -> hsa_signal_t {
        self.common().completion_signal
    }

    pub(super) fn fences(&self) -> Fences {
        let scope = |shift: u32| u32::from(self.common().header) >> shift & 3;
        Fences {
            acquire: scope(HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE),
            release: scope(HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE),
        }
    }

    /// The signals that a barrier is sure to have waited for.
    pub(super) fn awaited(&self) -> &[hsa_signal_t] {
        let count = match u32::from(self.common().header) & 0xff {
            HSA_PACKET_TYPE_BARRIER_AND => 5,
            HSA_PACKET_TYPE_VENDOR_SPECIFIC => 1,
            _ => 0,
        };
        &self.common().dep_signal[..count]
    }

    pub(super) fn action(&self, runtime: &Runtime, device: &Device) -> Result<Action, Failure> {
        // SAFETY: any 64 bytes are valid for each of the union's fields.
        let (halves, dispatch, value) = unsafe { (&self.halves, &self.dispatch, &self.value) };
        let header = u32::from(self.common().header);
        let Fences { acquire, release } = self.fences();
        if acquire.max(release) > HSA_FENCE_SCOPE_SYSTEM || header >> 13 != 0 {
            return Err(malformed(format!(
                "the packet header {header:#06x} has reserved bits set"
            )));
        }
        let watch = |handle| {
            let signal = runtime.signals.optional(handle).map_err(Failure::bad_signal)?;
            Ok(signal.map(|signal| signal.watch(Watcher::Workers)))
        };
        let dependencies = || {
            let mut values = [None; 5];
            for (value, handle) in values.iter_mut().zip(self.common().dep_signal) {
                *value = watch(handle)?;
            }
            Ok(values.into_iter().flatten())
        };
        let passes = match header & 0xff {
            HSA_PACKET_TYPE_KERNEL_DISPATCH => return launch(runtime, device, dispatch, halves),
            HSA_PACKET_TYPE_BARRIER_AND => dependencies()?.all(|value| value == 0),
            HSA_PACKET_TYPE_BARRIER_OR => dependencies()?.any(|value| value == 0),
            HSA_PACKET_TYPE_VENDOR_SPECIFIC
                if u32::from(value.header.AmdFormat) == HSA_AMD_PACKET_TYPE_BARRIER_VALUE =>
            {
                let condition = Condition::new(value.cond, value.value)
                    .ok_or_else(|| malformed(format!("a barrier has condition {}", value.cond)))?;
                watch(value.signal)?.is_none_or(|seen| condition.holds(seen & value.mask))
            }
            other => return Err(malformed(format!("packet type {other} is not supported"))),
        };
        Ok(if passes { Action::Pass } else { Action::Wait })
    }
}

fn malformed(reason: String) -> Failure {
    Failure::Queue(HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, reason)
}

fn launch(
    runtime: &Runtime,
    device: &Device,
    packet: &hsa_kernel_dispatch_packet_t,
    halves: &[u32; 16],
) -> Result<Action, Failure> {
    let object = packet.kernel_object;
    let kernel = runtime.loader.kernels.get(object).filter(|k| k.object.device == device);
    let kernel = kernel.ok_or_else(|| {
        let reason = format!("{object:#x} is not a kernel of a frozen executable on this agent");
        Failure::Queue(HSA_STATUS_ERROR_INVALID_CODE_OBJECT, reason)
    })?;
    let refuse = |status, why: String| Failure::Queue(status, format!("{}: {why}", kernel.name));
    let dispatch = Dispatch {
        grid: [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z],
        block: [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z]
            .map(u32::from),
        lds_bytes: packet.group_segment_size,
        wave: kernel.descriptor.wave_size(),
        scratch_bytes: packet.private_segment_size,
        kernarg: packet.kernarg_address as u64,
        image: kernel.object.memory.start,
        packet_words: std::array::from_fn(|index| halves[index]),
        packet: 0,
        queue: 0,
        id: 0,
    };
    check(&dispatch, packet.setup.into(), &kernel).map_err(|(status, why)| refuse(status, why))?;
    let program = kernel.program(dispatch.shape()).cloned();
    let program = program.map_err(|why| {
        refuse(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION, why.to_string_lossy().into())
    })?;
    Ok(Action::Launch(kernel, program, dispatch))
}

fn check(
    dispatch: &Dispatch,
    dimensions: usize,
    kernel: &Kernel,
) -> Result<(), (hsa_status_t, String)> {
    let Dispatch { grid, block, lds_bytes, scratch_bytes, kernarg, .. } = *dispatch;
    let needs = &kernel.descriptor;
    let product = |sizes: [u32; 3]| sizes.into_iter().map(u128::from).product::<u128>();
    if !(1..=3).contains(&dimensions)
        || (dimensions..3).any(|axis| grid[axis] != 1 || block[axis] != 1)
        || !(1..=u64::MAX.into()).contains(&product(grid))
    {
        let why =
            format!("a grid of {grid:?} in groups of {block:?} is not {dimensions}-dimensional");
        return Err((HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, why));
    }
    if !(1..=MAX_WORKGROUP_SIZE.into()).contains(&product(block)) {
        return Err((HSA_STATUS_ERROR_INVALID_ARGUMENT, format!("no workgroup can be {block:?}")));
    }
    let lanes = if dispatch.wave == WaveSize::Of32 { 32 } else { 64 };
    for (what, given, least, most) in [
        ("LDS", lds_bytes, needs.lds_bytes, LDS_SIZE),
        ("scratch", scratch_bytes, needs.scratch_bytes, MAX_WAVE_SCRATCH / lanes),
    ] {
        if !(least..=most).contains(&given) {
            let why = format!("it is given {given} bytes of {what}, and needs {least} to {most}");
            return Err((HSA_STATUS_ERROR_INVALID_ALLOCATION, why));
        }
    }
    let alignment = kernel.kernarg_align;
    if !kernarg.is_multiple_of(alignment.into()) {
        let why = format!("its arguments at {kernarg:#x} are not aligned to {alignment} bytes");
        return Err((HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, why));
    }
    Ok(())
}
