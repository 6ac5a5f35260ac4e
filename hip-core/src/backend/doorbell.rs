//! How running kernels wake the host.

use super::TimelinePoint;
use crate::Result;

/// A counter that a wave adds one to after each call to the host. It lasts until the process ends.
pub(crate) trait Doorbell: Sync {
    /// The address of the `amd_signal_t` that holds it.
    fn signal(&self) -> u64;

    /// Whether the stacks of call packets can lie in pinned memory, and the host take part in their
    /// atomic updates.
    fn shares_stacks(&self) -> bool;

    /// Spins briefly, then sleeps, until the count is not `seen`, and returns it. One thread calls
    /// this, and no other thread's call to the driver may hold it up.
    fn wait(&self, seen: u64) -> u64;

    /// Submits a launch that may ring it.
    fn attend(&self, submit: &dyn Fn() -> Result<TimelinePoint>) -> Result<TimelinePoint> {
        submit()
    }
}
