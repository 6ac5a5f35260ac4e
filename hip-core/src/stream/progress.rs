//! Asking about a stream's work, and waiting for it.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};

use hip_sys::SynchronizationPolicy;

use super::{State, Stream, watcher};
use crate::backend::{Queue, TimelinePoint};
use crate::trace::debug;
use crate::{Device, Result, check_process, runtime};

/// A number of a stream's commands.
#[derive(Clone, Debug)]
pub(super) struct Place {
    count: u64,
    /// A point by which they have retired. There is none until the last of them has been issued.
    point: OnceLock<TimelinePoint>,
}

impl State {
    pub(super) fn place(&self) -> Place {
        let count = self.submitted.load(Acquire);
        let point = self.point_after(count).map_or_else(OnceLock::new, OnceLock::from);
        Place { count, point }
    }

    /// The point after everything in the queue.
    pub(super) fn point(&self) -> TimelinePoint {
        TimelinePoint(self.point.load(Acquire))
    }

    fn point_after(&self, count: u64) -> Option<TimelinePoint> {
        // In this order, the point is never older than the count.
        (self.issued.load(Acquire) >= count).then(|| self.point())
    }

    fn point_of(&self, place: &Place) -> Option<TimelinePoint> {
        self.point_after(place.count).map(|point| *place.point.get_or_init(|| point))
    }

    pub(super) fn wait(&self, place: &Place) -> Result<()> {
        check_process()?;
        if self.retired.load(Acquire) >= place.count {
            return Ok(());
        }
        debug!(Sync, "the host waits for command {} of {self:?}", place.count);
        let point = loop {
            match self.point_of(place) {
                Some(point) => break point,
                None => self.wait_until_issued(place.count)?,
            }
        };
        let policy = *self.policy.lock();
        let pause: Option<fn()> = match policy {
            SynchronizationPolicy::Spin => Some(std::hint::spin_loop),
            SynchronizationPolicy::Yield => Some(std::thread::yield_now),
            _ => None,
        };
        match pause {
            Some(pause) => {
                while !self.queue.reached(point)? {
                    pause();
                }
            }
            None => self.queue.wait(point)?,
        }
        self.retired.fetch_max(place.count, Release);
        Ok(())
    }
}

/// The work that a stream had been given at some moment.
#[derive(Clone, Debug)]
pub struct Progress {
    stream: Stream,
    place: Place,
}

impl Stream {
    /// The work that has been submitted to it so far.
    pub fn progress(&self) -> Progress {
        Progress { stream: self.clone(), place: self.0.place() }
    }
}

impl Progress {
    /// The work so far of every stream that may be busy, on any device, the runtime's own included.
    pub fn of_every_stream() -> Vec<Self> {
        runtime::devices().flat_map(Device::pending).collect()
    }

    /// Whether the work is known to have retired. It never waits, so the first answer may be late.
    pub fn is_done(&self) -> Result<bool> {
        self.ask(|queue, point| queue.reached(point))
    }

    /// Whether the work has retired, or a fault has ended it so that it touches no memory any more.
    pub(crate) fn is_over(&self) -> bool {
        let halt = |_| check_process().is_ok() && self.stream.device().0.driver.halt();
        self.is_done().unwrap_or_else(halt)
    }

    /// Whether the work has retired, even if finding out takes a moment.
    pub(super) fn query(&self) -> Result<bool> {
        self.ask(|queue, point| queue.query(point))
    }

    fn ask(&self, reached: fn(&dyn Queue, TimelinePoint) -> Result<bool>) -> Result<bool> {
        check_process()?;
        let state = &*self.stream.0;
        if state.retired.load(Acquire) < self.place.count {
            match state.point_of(&self.place) {
                Some(point) if reached(&*state.queue, point)? => {}
                _ => return Ok(false),
            }
            state.retired.fetch_max(self.place.count, Release);
        }
        Ok(true)
    }

    /// Whether the work is parked while a wait for a value is open, which only the caller may end.
    pub(crate) fn may_wait_for_caller(&self) -> bool {
        self.stream.0.point_of(&self.place).is_none() && watcher::any_waits()
    }

    /// Waits until the work has retired. After an error, some of it may still be running.
    pub fn wait(&self) -> Result<()> {
        self.stream.0.wait(&self.place)
    }
}
