//! Awaiting events.
//!
//! A stream reaches its events in order, so one thread serves all of a stream's futures. It always
//! waits for the earliest event that is still alive, awaited or not: a driver's wait cannot be
//! interrupted, and an event that is awaited later must not find the thread asleep beyond it.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{fmt, mem, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Device, Event, Result, SharedEvent, raw};

/// How long a stream's thread sleeps for want of a future before it ends.
const PATIENCE: Duration = Duration::from_secs(1);

/// What awaiting an [`Event`] polls. It gives what [`Event::synchronize`] would, a fault included.
///
/// It works under any executor. While a stream has pending futures, one thread waits in the driver
/// for all of them. Dropping one is allowed at any time, and does not stop the work.
///
/// ```
/// async fn sevens(stream: &hip::Stream) -> hip::Result<Vec<u32>> {
///     let mut buffer = stream.zeros(3)?;
///     let mut result = stream.device().pinned(3)?;
///     stream.fill(&mut buffer, 7)?;
///     stream.copy(&mut result, &buffer)?;
///     stream.record()?.await?;
///     // The copy is over, so this does not block the executor.
///     Ok(result.read()?.to_vec())
/// }
///
/// let stream = hip::Device::open(0)?.stream()?;
/// assert_eq!(pollster::block_on(sevens(&stream))?, [7; 3]);
/// # Ok::<(), hip::Error>(())
/// ```
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture {
    /// `None` if there was nothing to wait for.
    stop: Result<Option<Arc<Stop>>>,
    id: u64,
}

/// Where an event was recorded.
#[derive(Clone)]
pub(crate) enum Origin {
    Stream(Arc<Stop>),
    /// Any process may record it again, on any stream.
    Shared(Device),
}

/// An event on a [`Timeline`].
pub(crate) struct Stop {
    event: raw::Event,
    timeline: Arc<Timeline>,
    number: u64,
    /// How the thread's wait for it ended.
    outcome: OnceLock<Result<()>>,
}

/// The events of one stream, and the futures that wait for them.
#[derive(Default)]
pub(crate) struct Timeline {
    /// How many events there have been. It is held while one is recorded, so that numbers follow
    /// the stream's order, and is taken before `state`.
    recorded: Mutex<u64>,
    /// A waker runs foreign code, so none is cloned, woken or dropped under this lock.
    state: Mutex<State>,
    awaited: Condvar,
}

#[derive(Default)]
struct State {
    /// The events that the thread has not come to, in order.
    ahead: VecDeque<Weak<Stop>>,
    /// By their event's number and their future's id.
    wakers: BTreeMap<(u64, u64), Waker>,
    has_thread: bool,
}

impl Timeline {
    /// Records `event` on `stream`, whose timeline this is.
    pub(crate) fn record(
        self: &Arc<Self>,
        event: raw::Event,
        stream: &raw::Stream,
    ) -> Result<Event> {
        let mut recorded = self.recorded.lock();
        event.record(stream)?;
        *recorded += 1;
        let (timeline, outcome) = (self.clone(), OnceLock::new());
        let stop = Arc::new(Stop { event: event.clone(), timeline, number: *recorded, outcome });

        let ahead = &mut self.state.lock().ahead;
        if ahead.len() == ahead.capacity() {
            // Room for as many again keeps the sweeps rare.
            ahead.retain(|stop| stop.strong_count() != 0);
            ahead.reserve(ahead.len());
        }
        ahead.push_back(Arc::downgrade(&stop));
        Ok(Event(event, Origin::Stream(stop)))
    }

    /// The body of its thread.
    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            self.awaited.wait_while_for(&mut state, |state| state.wakers.is_empty(), PATIENCE);
            if state.wakers.is_empty() {
                state.has_thread = false;
                return;
            }
            let next = state.ahead.pop_front().expect("an event with a waker is still ahead");
            if let Some(stop) = next.upgrade() {
                MutexGuard::unlocked(&mut state, move || stop.wait_and_wake());
            }
        }
    }
}

impl Stop {
    fn wait_and_wake(&self) {
        self.outcome.get_or_init(|| self.event.synchronize());
        let mut state = self.timeline.state.lock();
        let later = state.wakers.split_off(&(self.number + 1, 0));
        let due = mem::replace(&mut state.wakers, later);
        drop(state);
        for waker in due.into_values() {
            // One executor's panic must not strand the other futures. The payload's destructor
            // may panic in turn.
            _ = catch_unwind(AssertUnwindSafe(|| waker.wake())).map_err(mem::forget);
        }
    }

    fn poll(&self, id: u64, waker: &Waker) -> Poll<Result<()>> {
        if self.outcome.get().is_none() && self.event.is_done()? {
            return Poll::Ready(self.event.synchronize());
        }
        let waker = waker.clone();
        let mut state = self.timeline.state.lock();
        // The thread sets this before it takes the lock to wake, so no waker comes too late.
        if let Some(outcome) = self.outcome.get() {
            return Poll::Ready(outcome.clone());
        }
        if !state.has_thread {
            let timeline = self.timeline.clone();
            let thread = thread::Builder::new().name("hip-await".into());
            if let Err(cause) = thread.spawn(move || timeline.serve()) {
                let message = format!("cannot start a thread to await an event: {cause}");
                return Poll::Ready(Err(crate::Error::new(crate::ErrorCode::OutOfMemory, message)));
            }
            state.has_thread = true;
        }
        let replaced = state.wakers.insert((self.number, id), waker);
        drop(state);
        drop(replaced);
        self.timeline.awaited.notify_one();
        Poll::Pending
    }
}

impl Event {
    /// The place that it has now.
    fn stop(&self) -> Result<Option<Arc<Stop>>> {
        match &self.1 {
            Origin::Stream(stop) => Ok(Some(stop.clone())),
            Origin::Shared(_) if self.is_done()? => Ok(None),
            Origin::Shared(device) => {
                // A stream's wait keeps to that place, whatever is recorded later.
                let stream = device.stream()?;
                stream.wait(self)?;
                stream.record()?.stop()
            }
        }
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        static FUTURES: AtomicU64 = AtomicU64::new(0);
        EventFuture { stop: self.stop(), id: FUTURES.fetch_add(1, Ordering::Relaxed) }
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        (&self).into_future()
    }
}

/// It waits for the place that the event has now. No stream orders such places, so each pending
/// future takes a stream of its own.
impl IntoFuture for &SharedEvent {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        (&**self).into_future()
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        match self.stop.as_ref().map_err(Clone::clone)? {
            Some(stop) => stop.poll(self.id, context.waker()),
            None => Poll::Ready(Ok(())),
        }
    }
}

impl Drop for EventFuture {
    fn drop(&mut self) {
        if let Ok(Some(stop)) = &self.stop {
            let waker = stop.timeline.state.lock().wakers.remove(&(stop.number, self.id));
            drop(waker);
        }
    }
}

impl fmt::Debug for EventFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventFuture").finish_non_exhaustive()
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline").finish_non_exhaustive()
    }
}
