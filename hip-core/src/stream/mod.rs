//! Streams: in-order work on one device.

mod handles;
mod order;

use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use hip_sys::StreamFlags;
pub(crate) use order::Streams;
use parking_lot::Mutex;

use crate::backend::{Command, Marker, Priority, Queue, TimelinePoint};
use crate::error::{Result, fail};
use crate::{Device, retire};

/// Whether a copy or a fill is one of HIP's synchronous calls or one of its `Async` ones.
///
/// Either way, the call has finished with any pageable memory when it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// It has also finished with pinned memory. Work within device memory may still be running.
    Blocking,
    /// It returns as early as it can.
    Async,
}

/// How a stream is ordered against the others of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// Follows the earlier work of every blocking stream.
    Null,
    /// Follows the earlier work of the null stream.
    Blocking,
    NonBlocking,
}

/// A queue of work that runs in order. Clones are the same stream, and its work outlives them all.
#[derive(Clone)]
pub struct Stream(Arc<State>);

struct State {
    device: Device,
    role: Role,
    priority: Priority,
    queue: Box<dyn Queue>,
    /// Held around every submission. It guards how many commands precede `fence`.
    submitting: Mutex<u64>,
    /// How many commands were submitted, and the point of the last of them or a later one.
    submitted: AtomicU64,
    point: AtomicU64,
    /// How many commands are known to have retired.
    retired: AtomicU64,
    /// Whether the device's list of busy streams holds this one.
    listed: AtomicBool,
    /// What other streams wait on to keep the null stream's order.
    fence: OnceLock<Box<dyn Marker>>,
    /// How many of the null stream's commands this stream has been ordered after.
    follows_null: AtomicU64,
    /// How many of this stream's commands the null stream has been ordered after.
    precedes_null: AtomicU64,
}

impl Stream {
    /// The least and the greatest priority. A lower number runs first.
    pub const PRIORITY_RANGE: (i32, i32) = (1, -1);

    /// Makes a stream. The priority is clamped to [`Stream::PRIORITY_RANGE`].
    pub fn new(device: Device, flags: StreamFlags, priority: i32) -> Result<Self> {
        let role = match flags {
            StreamFlags::NON_BLOCKING => Role::NonBlocking,
            _ if flags.is_empty() => Role::Blocking,
            _ => fail!(InvalidValue, "{:#x} is not a stream's flags", flags.bits()),
        };
        let priority = match priority {
            ..0 => Priority::High,
            0 => Priority::Normal,
            1.. => Priority::Low,
        };
        device.0.streams.forget_abandoned();
        Self::create(device, role, priority)
    }

    fn create(device: Device, role: Role, priority: Priority) -> Result<Self> {
        device.check()?;
        Ok(Self(Arc::new(State {
            device,
            role,
            priority,
            queue: crate::trace::traced(device, device.0.driver.create_queue(priority)?)?,
            submitting: Mutex::new(0),
            submitted: AtomicU64::new(0),
            point: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            listed: AtomicBool::new(false),
            fence: OnceLock::new(),
            follows_null: AtomicU64::new(0),
            precedes_null: AtomicU64::new(0),
        })))
    }

    /// A stream for the runtime's own work, which is ordered against no other.
    pub(crate) fn private(device: Device) -> Result<Self> {
        Self::new(device, StreamFlags::NON_BLOCKING, 0)
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The flags that it was made with.
    pub fn flags(&self) -> StreamFlags {
        match self.0.role {
            Role::NonBlocking => StreamFlags::NON_BLOCKING,
            Role::Null | Role::Blocking => StreamFlags::empty(),
        }
    }

    /// Its priority, after clamping.
    pub fn priority(&self) -> i32 {
        match self.0.priority {
            Priority::High => -1,
            Priority::Normal => 0,
            Priority::Low => 1,
        }
    }

    /// Waits for its work. The null stream also waits for the blocking streams.
    pub fn synchronize(&self) -> Result<()> {
        if self.0.role == Role::Null {
            self.predecessors().try_for_each(|stream| stream.finish())?;
        }
        self.finish()?;
        retire::sweep();
        self.device().check()
    }

    /// Whether [`Stream::synchronize`] would return at once.
    pub fn is_done(&self) -> Result<bool> {
        self.device().check()?;
        if self.0.role == Role::Null {
            for stream in self.predecessors() {
                if !stream.progress().is_done()? {
                    return Ok(false);
                }
            }
        }
        self.progress().is_done()
    }

    /// The work that has been submitted to it so far.
    pub fn progress(&self) -> Progress {
        Progress { stream: self.clone(), place: self.0.place() }
    }

    /// Waits for its own work.
    pub(crate) fn finish(&self) -> Result<()> {
        self.0.wait(self.0.place())
    }

    /// Waits for everything that its next command would, so that the host can act in its place.
    pub(crate) fn settle(&self) -> Result<()> {
        self.predecessors().try_for_each(|stream| stream.finish())?;
        self.finish()?;
        self.device().check()
    }

    /// The one way in which work reaches a device.
    ///
    /// # Safety
    /// The command obeys the contract in [`crate::backend`].
    pub(crate) unsafe fn submit(&self, command: &Command) -> Result<()> {
        let state = &*self.0;
        state.device.check()?;
        let _turn = self.take_turn()?;
        // SAFETY: the caller vouches for the command, and the turn excludes other submissions.
        let point = unsafe { state.queue.submit(command) }?;
        state.point.store(point.0, Release);
        state.submitted.fetch_add(1, SeqCst);
        state.device.0.streams.note_work(self);
        Ok(())
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} stream of {:?}", self.0.role, self.device())
    }
}

/// A number of a stream's commands, and a point by which they have retired.
type Place = (u64, TimelinePoint);

impl State {
    fn place(&self) -> Place {
        // In this order, the point is never older than the count.
        let count = self.submitted.load(Acquire);
        (count, TimelinePoint(self.point.load(Acquire)))
    }

    fn wait(&self, (count, point): Place) -> Result<()> {
        if self.retired.load(Acquire) < count {
            self.queue.wait(point)?;
            self.retired.fetch_max(count, Release);
        }
        Ok(())
    }

    /// Whether it has commands beyond the first `ordered` that may not have retired.
    fn has_work_after(&self, ordered: &AtomicU64) -> bool {
        self.submitted.load(Acquire) > ordered.load(Relaxed).max(self.retired.load(Acquire))
    }
}

/// The work that a stream had been given at some moment.
#[derive(Clone, Debug)]
pub struct Progress {
    stream: Stream,
    place: Place,
}

impl Progress {
    /// Whether the work has retired.
    pub fn is_done(&self) -> Result<bool> {
        let (state, (count, point)) = (&self.stream.0, self.place);
        if state.retired.load(Acquire) < count {
            if !state.queue.reached(point)? {
                return Ok(false);
            }
            state.retired.fetch_max(count, Release);
        }
        Ok(true)
    }

    /// Waits until the work has retired. After an error, some of it may still be running.
    pub fn wait(&self) -> Result<()> {
        self.stream.0.wait(self.place)
    }
}
