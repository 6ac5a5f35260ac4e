//! Streams: in-order work on one device.

mod attributes;
mod busy;
mod failure;
mod handles;
mod mark;
mod order;
mod owned;
mod park;
mod prepared;
mod progress;
mod submit;
mod ticket;
mod value;
mod watcher;
pub(crate) mod workers;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub use attributes::NativeQueue;
pub(crate) use handles::release_all;
use hip_sys::{StreamFlags, SynchronizationPolicy};
pub(crate) use mark::Mark;
pub(crate) use order::Streams;
pub(crate) use owned::pack;
use parking_lot::{Condvar, Mutex};
pub(crate) use prepared::Prepared;
pub use progress::Progress;
use submit::Lane;
pub(crate) use ticket::Ticket;
pub use value::{Comparison, ValueOp, Word};

use crate::backend::{Priority, Queue};
use crate::error::{Result, fail};
use crate::trace::debug;
use crate::{Device, retire};

/// Whether a copy or a fill is one of HIP's synchronous calls or one of its `Async` ones.
///
/// Either way, the call has finished with any pageable memory when it returns, unless
/// [`Copy3d::source_order`](crate::Copy3d::source_order) asks for stream order.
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
    id: u64,
    device: Device,
    role: Role,
    priority: Priority,
    policy: Mutex<SynchronizationPolicy>,
    queue: Box<dyn Queue>,
    /// The mask of compute units, if it may not use them all.
    units: Option<Vec<u32>>,
    /// Held around every submission.
    lane: Mutex<Lane>,
    /// Whether commands stay on the host, for a worker to issue. It changes only under `lane`.
    parked: AtomicBool,
    /// Whether it is in a capture. It changes only under the lock of the open captures.
    capturing: AtomicBool,
    /// Notified when a worker has advanced `issued`.
    advanced: Condvar,
    failure: failure::Failure,
    /// How many commands were submitted.
    submitted: AtomicU64,
    /// How many of them have entered the queue or have run on the host.
    issued: AtomicU64,
    /// The point of what last entered the queue.
    point: AtomicU64,
    /// How many commands are known to have retired.
    retired: AtomicU64,
    /// Whether a copy has been issued since the last launch.
    follows_copy: AtomicBool,
    entry: busy::Entry,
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
        device.0.streams.busy.note_creation();
        Self::create(device, role, priority)
    }

    fn create(device: Device, role: Role, priority: Priority) -> Result<Self> {
        Self::create_on(None, device, role, priority)
    }

    fn create_on(
        units: Option<Vec<u32>>,
        device: Device,
        role: Role,
        priority: Priority,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        device.check()?;
        let queue = match &units {
            Some(mask) => device.0.driver.create_confined_queue(mask),
            None => device.0.driver.create_queue(priority),
        };
        Ok(Self(Arc::new(State {
            id: NEXT_ID.fetch_add(1, Relaxed),
            device,
            role,
            priority,
            policy: Mutex::new(SynchronizationPolicy::Auto),
            queue: crate::trace::traced(device, queue?)?,
            units,
            lane: Mutex::default(),
            parked: AtomicBool::new(false),
            capturing: AtomicBool::new(false),
            advanced: Condvar::new(),
            failure: Default::default(),
            submitted: AtomicU64::new(0),
            issued: AtomicU64::new(0),
            point: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            follows_copy: AtomicBool::new(false),
            entry: busy::Entry::new(),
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

    pub(crate) fn is_null(&self) -> bool {
        self.0.role == Role::Null
    }

    /// Whether it is in a capture, valid or not, so that its work does not run.
    #[inline]
    pub fn is_capturing(&self) -> bool {
        self.0.capturing.load(Relaxed)
    }

    pub(crate) fn set_capturing(&self, capturing: bool) {
        self.0.capturing.store(capturing, Relaxed);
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
    ///
    /// It reports, once, a host function's panic or a parked command that the device refused.
    pub fn synchronize(&self) -> Result<()> {
        crate::check_process()?;
        self.forbid_in_capture("a wait for a stream")?;
        if self.0.role == Role::Null {
            self.predecessors().try_for_each(|stream| stream.progress().wait())?;
        }
        self.finish()?;
        retire::sweep();
        self.device().settle_pools();
        self.device().check()
    }

    /// Whether [`Stream::synchronize`] would return at once.
    pub fn is_done(&self) -> Result<bool> {
        self.device().check()?;
        self.forbid_in_capture("a query of a stream")?;
        if self.0.role == Role::Null {
            for stream in self.predecessors() {
                if !stream.progress().query()? {
                    return Ok(false);
                }
            }
        }
        self.progress().query()
    }

    /// Waits for its own work.
    pub(crate) fn finish(&self) -> Result<()> {
        self.0.wait(&self.0.place())?;
        self.0.failure.take()
    }

    /// Waits for everything that its next command would, so that the host can act in its place.
    pub(crate) fn settle(&self) -> Result<()> {
        debug!(Sync, "the host takes a turn in {self:?}");
        self.predecessors().try_for_each(|stream| stream.progress().wait())?;
        self.finish()?;
        self.device().check()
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
        self.0.fmt(f)
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Null => "null",
            Role::Blocking => "blocking",
            Role::NonBlocking => "non-blocking",
        };
        write!(f, "{role} stream {} of {:?}", self.id, self.device)
    }
}
