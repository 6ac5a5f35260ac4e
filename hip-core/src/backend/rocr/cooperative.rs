//! Cooperative launches, which take turns in the one queue that ROCr keeps for them.
//!
//! So two grids never each hold a part of the device and wait for the rest. Only that queue can use
//! the hardware's barrier between workgroups (GWS), which code before gfx11 may rely on.

use super::packet::Sink;
use super::ring::{Purpose, Ring, Writer};
use super::signal::Signal;
use super::{Gpu, blit};
use crate::Result;
use crate::backend::{Dispatch, Team, downcast};

/// The grid waits for the stream's earlier packets, and the stream's later packets for the grid.
///
/// # Safety
/// The dispatch obeys the back ends' contract.
pub(super) unsafe fn launch(
    gpu: &'static Gpu,
    stream: &mut Writer,
    dispatch: &Dispatch,
) -> Result<()> {
    let (system, processor) = (gpu.agent.system, &gpu.info.target.processor);
    let (before, started) = (stream.tail()?, Signal::pending(system)?);
    let ended = Signal::pending(system)?;
    let mut slot = gpu.cooperative.lock();
    let ring = match &mut *slot {
        Some(ring) => ring,
        None => slot.insert(Ring::new(gpu.agent, processor, Purpose::Cooperative)?),
    };
    let mut writer = ring.writer()?;
    writer.barrier(started, [before, None])?;
    blit::reset_grid_barrier(gpu, &mut writer, dispatch.blocks.iter().product())?;
    for other in dispatch.manner.team.into_iter().flat_map(Team::others) {
        downcast::<&Gpu>(other).agent.system.add_follower(&ended, system)?;
    }
    // SAFETY: the caller's promise is the same.
    unsafe { writer.dispatch(dispatch) }?;
    stream.barrier(ended, [writer.tail()?, None]).map(drop)
}
