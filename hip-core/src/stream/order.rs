//! Which streams have work, and the null stream's order against the blocking ones.
//!
//! A stream that has nothing new costs the others nothing: a marker passes between two streams only
//! when one has work that the other is not yet ordered after.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::submit::Turn;
use super::watcher::Watcher;
use super::{Mark, Role, Stream};
use crate::backend::Priority;
use crate::trace::debug;
use crate::{Device, Result};

/// The streams of one device.
#[derive(Default)]
pub(crate) struct Streams {
    null: OnceLock<Stream>,
    /// Every stream that may have work. It keeps a dropped stream alive until that work retires.
    busy: Mutex<Vec<Stream>>,
    /// Whether a blocking stream has been given work since the null stream last looked.
    blocking_work: AtomicBool,
    /// The streams' failures that may not have been reported, oldest first.
    pub(super) failures: Mutex<Vec<super::failure::Failure>>,
    /// Polls the words of this device's memory that streams wait for.
    pub(super) watcher: Watcher,
}

impl Streams {
    /// Notes that `stream` has just counted a command. A stream that stays listed takes no lock.
    pub(super) fn note_work(&self, stream: &Stream) {
        if !stream.0.listed.load(SeqCst) {
            let mut busy = self.busy.lock();
            if !stream.0.listed.swap(true, SeqCst) {
                busy.push(stream.clone());
            }
        }
        if stream.0.role == Role::Blocking && !self.blocking_work.load(SeqCst) {
            self.blocking_work.store(true, SeqCst);
        }
    }

    /// The streams that are not known to be idle.
    pub(crate) fn busy(&self) -> SmallVec<[Stream; 16]> {
        let mut busy = self.busy.lock();
        busy.retain(|Stream(state)| {
            // A submission counts and then reads `listed`, so one of the two sees the other.
            state.listed.store(false, SeqCst);
            let has_work = state.submitted.load(SeqCst) > state.retired.load(Acquire);
            state.listed.store(has_work, SeqCst);
            has_work
        });
        busy.iter().cloned().collect()
    }

    /// Lets go of dropped streams whose work has retired, though nobody waited for it.
    pub(super) fn forget_abandoned(&self) {
        for stream in self.busy() {
            // One count is the list's and one is this loop's.
            if Arc::strong_count(&stream.0) == 2 {
                // The answer is kept in the stream, where the next listing finds it.
                let _ = stream.progress().is_done();
            }
        }
    }
}

impl Device {
    /// The stream that HIP uses when a call names none.
    pub fn null_stream(self) -> Result<&'static Stream> {
        let null = &self.0.streams.null;
        if let Some(stream) = null.get() {
            return Ok(stream);
        }
        let stream = Stream::create(self, Role::Null, Priority::Normal)?;
        Ok(null.get_or_init(|| stream))
    }
}

impl Stream {
    /// The other streams whose present work this stream's next command must follow.
    pub(super) fn predecessors(&self) -> impl Iterator<Item = Stream> {
        let streams = &self.device().0.streams;
        let (candidates, role) = match self.0.role {
            Role::Null => (streams.busy(), Role::Blocking),
            Role::Blocking => (streams.null.get().into_iter().cloned().collect(), Role::Null),
            Role::NonBlocking => (SmallVec::new(), Role::Null),
        };
        candidates.into_iter().filter(move |stream| stream.0.role == role)
    }

    /// Whether its next command would stay on the host, behind something that may be waiting for
    /// the caller.
    pub(crate) fn is_parked(&self) -> bool {
        let parked = |stream: &Self| stream.0.parked.load(Acquire);
        parked(self) || self.predecessors().any(|stream| parked(&stream))
    }

    /// Takes the right to submit, having made the stream wait for its predecessors.
    #[inline]
    pub(super) fn take_turn(&self) -> Result<Turn<'_>> {
        let streams = &self.device().0.streams;
        match (self.0.role, streams.null.get()) {
            (Role::Blocking, Some(null)) if null.has_work_after(&self.0.follows_null) => {
                // The null stream's lock comes before any other's.
                let fence = null.fence()?;
                let mut turn = Turn::new(self);
                debug!(Sync, "{self:?} follows {null:?}");
                follow(&mut turn, fence, &self.0.follows_null)?;
                Ok(turn)
            }
            (Role::Null, _) => {
                let mut turn = Turn::new(self);
                if streams.blocking_work.load(SeqCst) {
                    streams.blocking_work.store(false, SeqCst);
                    self.predecessors()
                        .filter(|other| other.has_work_after(&other.0.precedes_null))
                        .try_for_each(|other| {
                            debug!(Sync, "{self:?} follows {other:?}");
                            follow(&mut turn, other.fence()?, &other.0.precedes_null)
                        })
                        .inspect_err(|_| streams.blocking_work.store(true, SeqCst))?;
                }
                Ok(turn)
            }
            _ => Ok(Turn::new(self)),
        }
    }

    /// Whether it has commands beyond the first `ordered` that may not have retired.
    fn has_work_after(&self, ordered: &AtomicU64) -> bool {
        let state = &*self.0;
        state.submitted.load(Acquire) > ordered.load(Relaxed).max(state.retired.load(Acquire))
    }

    /// A mark after all its commands so far, and how many they are. It has at least one.
    fn fence(&self) -> Result<(Arc<Mark>, u64)> {
        let mut turn = Turn::new(self);
        let count = self.0.submitted.load(Acquire);
        if turn.lane.fenced < count {
            let mut fence = turn.lane.fence.take();
            let recorded = turn.record(&mut fence, false);
            turn.lane.fence = fence;
            recorded?;
            turn.lane.fenced = count;
        }
        Ok((turn.lane.fence.clone().expect("a stream with work has a fence by now"), count))
    }
}

fn follow(turn: &mut Turn, (mark, count): (Arc<Mark>, u64), ordered: &AtomicU64) -> Result<()> {
    turn.wait(mark)?;
    ordered.fetch_max(count, Relaxed);
    Ok(())
}
