//! The seam's queues, and the markers that order them.

use std::any::Any;

use super::Command;
use crate::{NativeQueue, Result};

/// The part of a device that runs work.
pub(crate) trait Queues {
    /// Makes the queue of one stream. Queues may share the hardware's.
    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>>;

    /// Makes a queue whose kernels run only on the multiprocessors in `mask`, which names some.
    fn create_confined_queue(&self, _mask: &[u32]) -> Result<Box<dyn Queue>> {
        crate::error::fail!(NotSupported, "this driver cannot confine a stream to chosen units")
    }

    /// Makes a marker, which keeps the device's time if `timed`.
    fn create_marker(&self, timed: bool) -> Result<Box<dyn Marker>>;
}

/// How a queue ranks against others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    High,
    Normal,
    Low,
}

/// A place in one queue's work. Only that queue can read it, and zero is its start.
///
/// A point costs nothing until someone asks about it: a count of submissions will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimelinePoint(pub(crate) u64);

/// An in-order stream of commands.
pub(crate) trait Queue: Send + Sync {
    /// Starts `command` after those before it, and returns the point at which it has retired.
    ///
    /// # Safety
    /// The command obeys the module's contract, and no other thread is submitting to this queue.
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint>;

    /// Whether the queue has passed `point`. It may say no until later commands have retired too.
    fn reached(&self, point: TimelinePoint) -> Result<bool>;

    /// [`Queue::reached`], for a program that asks. It may take a moment to find out for sure.
    fn query(&self, point: TimelinePoint) -> Result<bool> {
        self.reached(point)
    }

    /// The driver's own queue, which takes all its work from now on.
    fn native(&self) -> NativeQueue;

    /// Spins briefly, then sleeps, until the queue has passed `point`. It may also wait for later
    /// commands that are already submitted. Where that matters, the core uses a [`Marker`].
    fn wait(&self, point: TimelinePoint) -> Result<()>;
}

/// An exact place in a queue, set by [`Command::Record`].
///
/// Recording it again moves it, and leaves alone the [`Command::Wait`]s already submitted. The core
/// never asks about, or awaits, a marker that it has not recorded.
pub(crate) trait Marker: Any + Send + Sync {
    /// Whether the work before the marker has retired.
    fn reached(&self) -> Result<bool>;

    /// Spins briefly, then sleeps, until the work before the marker has retired.
    fn wait(&self) -> Result<()>;

    /// Milliseconds on the device's clock since `start`. Both are timed, reached, and of one device.
    fn since(&self, start: &dyn Marker) -> Result<f32>;
}
