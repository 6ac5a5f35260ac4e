//! Commands that are prepared once and run many times.

use std::any::Any;

use super::Command;
use crate::Result;

/// The part of a device that prepares batches.
pub(crate) trait Batches {
    /// Whether its batches are graphs that the driver schedules. Then entries that do not depend on
    /// each other run side by side, and each replay follows the batch's earlier ones in any queue.
    /// Otherwise a batch runs its entries in turn.
    fn schedules_batches(&self) -> bool;

    /// Whether a batch can hold this copy, fill or in-order launch.
    fn can_batch(&self, command: &Command<'_>) -> bool;

    /// Prepares entries, of which at least one has a command.
    ///
    /// # Safety
    /// Each command obeys the module's contract, and [`Batches::can_batch`] accepts it.
    unsafe fn prepare(&self, entries: &[Entry<'_>]) -> Result<Box<dyn Batch>>;
}

/// One place in a batch.
pub(crate) struct Entry<'a> {
    /// `None` only passes on the order.
    pub(crate) command: Option<Command<'a>>,
    /// The earlier entries that it must follow.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "ROCr runs entries in turn"))]
    pub(crate) after: &'a [usize],
}

/// What [`Command::Replay`] runs. It has copied its commands' arguments. The core keeps it, and the
/// kernels and arrays that it names, until its replays have retired.
pub(crate) trait Batch: Any + Send + Sync {
    /// Whether it still does what its commands would if they were submitted now.
    fn is_current(&self) -> bool {
        true
    }

    /// Takes other entries, unless preparing them anew is the only way. Replays that are already
    /// submitted keep the old ones.
    ///
    /// # Safety
    /// As for [`Batches::prepare`].
    unsafe fn update(&mut self, _entries: &[Entry<'_>]) -> Result<bool> {
        Ok(false)
    }
}
