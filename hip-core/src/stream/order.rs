//! The null stream's order against the blocking streams.
//!
//! A stream that has nothing new costs the others nothing: a marker passes between two streams only
//! when one has work that the other is not yet ordered after.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::busy::{Busy, Class, List};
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
    /// The streams' failures that may not have been reported, oldest first.
    pub(super) failures: Mutex<Vec<super::failure::Failure>>,
    pub(super) busy: Busy,
    /// How many blocking streams are parked.
    pub(super) parked: AtomicUsize,
    /// Polls the words of this device's memory that streams wait for.
    pub(super) watcher: Watcher,
}

impl Streams {
    /// The streams that are not known to be idle.
    pub(crate) fn busy(&self) -> List {
        self.busy.all()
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
        match self.0.role {
            Role::Null => streams.busy.of(&[Class::Ahead, Class::Followed]),
            Role::Blocking => streams.null.get().into_iter().cloned().collect(),
            Role::NonBlocking => List::new(),
        }
        .into_iter()
    }

    /// Whether its next command would stay on the host, behind something that may be waiting for
    /// the caller.
    pub(crate) fn is_parked(&self) -> bool {
        let parked = |stream: &Self| stream.0.parked.load(Acquire);
        parked(self)
            || match self.0.role {
                Role::Null => self.device().0.streams.parked.load(Acquire) != 0,
                _ => self.predecessors().any(|stream| parked(&stream)),
            }
    }

    /// Takes the right to submit, having made the stream wait for its predecessors.
    #[inline(always)]
    pub(super) fn take_turn(&self) -> Result<Turn<'_>> {
        if self.0.role == Role::NonBlocking {
            Ok(Turn::new(self))
        } else {
            self.take_ordered_turn()
        }
    }

    fn take_ordered_turn(&self) -> Result<Turn<'_>> {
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
                let ahead = streams.busy.catch_up();
                ahead
                    .iter()
                    .filter(|other| other.has_work_after(&other.0.precedes_null))
                    .try_for_each(|other| {
                        debug!(Sync, "{self:?} follows {other:?}");
                        follow(&mut turn, other.fence()?, &other.0.precedes_null)
                    })
                    .inspect_err(|_| ahead.iter().for_each(|it| streams.busy.note_work(it)))?;
                Ok(turn)
            }
            _ => Ok(Turn::new(self)),
        }
    }

    /// Whether it has commands beyond the first `ordered` that may not have retired.
    fn has_work_after(&self, ordered: &AtomicU64) -> bool {
        let state = &*self.0;
        state.submitted.load(SeqCst) > ordered.load(Relaxed).max(state.retired.load(Acquire))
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
