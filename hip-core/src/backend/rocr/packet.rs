//! Dispatch packets, whether they go straight to a ring or into a batch.

use hip_sys::hsa::*;

use super::executable::LoadedKernel;
use crate::backend::{Dispatch, downcast};
use crate::{LaunchMode, Result};

/// A cache line, so that the host never writes one that the device has fetched for another kernel.
pub(super) const KERNARG_ALIGNMENT: usize = 128;

/// What takes dispatches in turn.
pub(super) trait Sink {
    /// Makes the next dispatch see what the host and other devices have written.
    fn acquire_system(&mut self);

    /// Adds a kernel's dispatch.
    ///
    /// # Safety
    /// The dispatch obeys the back ends' contract.
    unsafe fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()>;
}

pub(super) const fn header(kind: u32, acquire: u32, release: u32) -> u32 {
    kind << HSA_PACKET_HEADER_TYPE
        | 1 << HSA_PACKET_HEADER_BARRIER
        | acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
        | release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE
}

/// What the address of a dispatch's arguments must be a multiple of.
#[inline]
pub(super) fn kernarg_alignment(dispatch: &Dispatch) -> usize {
    downcast::<LoadedKernel>(dispatch.kernel).kernarg_alignment.max(KERNARG_ALIGNMENT)
}

/// A dispatch's packet, and the first four bytes that make it valid.
#[inline]
pub(super) fn dispatch_packet(
    dispatch: &Dispatch,
    kernarg: *mut u8,
    acquire_system: bool,
) -> (u32, hsa_kernel_dispatch_packet_t) {
    let kernel: &LoadedKernel = downcast(dispatch.kernel);
    let (threads, block) = (dispatch.threads(), dispatch.block);
    let packet = hsa_kernel_dispatch_packet_t {
        workgroup_size_x: block[0] as u16,
        workgroup_size_y: block[1] as u16,
        workgroup_size_z: block[2] as u16,
        grid_size_x: threads[0],
        grid_size_y: threads[1],
        grid_size_z: threads[2],
        private_segment_size: kernel.private_size(dispatch.stack),
        group_segment_size: kernel.shared_size + dispatch.dynamic_shared,
        kernel_object: kernel.object,
        kernarg_address: kernarg.cast(),
        ..Default::default()
    };
    let acquire = if acquire_system { HSA_FENCE_SCOPE_SYSTEM } else { HSA_FENCE_SCOPE_AGENT };
    let overtakes = u32::from(dispatch.manner.mode == LaunchMode::AnyOrder);
    let header = header(HSA_PACKET_TYPE_KERNEL_DISPATCH, acquire, HSA_FENCE_SCOPE_AGENT)
        & !(overtakes << HSA_PACKET_HEADER_BARRIER);
    let three_dimensions = 3 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS << 16;
    (header | three_dimensions, packet)
}
