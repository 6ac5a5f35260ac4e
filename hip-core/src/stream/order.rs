//! Which streams have work, and the null stream's order against the blocking ones.
//!
//! A stream that has nothing new costs the others nothing: a marker passes between two streams only
//! when one has work that the other is not yet ordered after.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::{Role, Stream};
use crate::backend::{Command, Marker, Priority};
use crate::{Device, Result};

/// The streams of one device.
#[derive(Default)]
pub(crate) struct Streams {
    null: OnceLock<Stream>,
    /// Every stream that may have work. It keeps a dropped stream alive until that work retires.
    busy: Mutex<Vec<Stream>>,
    /// Whether a blocking stream has been given work since the null stream last looked.
    blocking_work: AtomicBool,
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

    /// Takes the right to submit, having made the queue wait for the stream's predecessors.
    pub(super) fn take_turn(&self) -> Result<MutexGuard<'_, u64>> {
        let streams = &self.device().0.streams;
        match (self.0.role, streams.null.get()) {
            (Role::Blocking, Some(null)) if null.0.has_work_after(&self.0.follows_null) => {
                // The null stream's lock comes before any other's.
                let fence = null.fence()?;
                let turn = self.0.submitting.lock();
                self.follow(&turn, fence, &self.0.follows_null)?;
                Ok(turn)
            }
            (Role::Null, _) => {
                let turn = self.0.submitting.lock();
                if streams.blocking_work.load(SeqCst) {
                    streams.blocking_work.store(false, SeqCst);
                    self.predecessors()
                        .filter(|other| other.0.has_work_after(&other.0.precedes_null))
                        .try_for_each(|other| {
                            self.follow(&turn, other.fence()?, &other.0.precedes_null)
                        })
                        .inspect_err(|_| streams.blocking_work.store(true, SeqCst))?;
                }
                Ok(turn)
            }
            _ => Ok(self.0.submitting.lock()),
        }
    }

    /// A marker after all its commands so far, and how many they are.
    fn fence(&self) -> Result<(&dyn Marker, u64)> {
        let state = &*self.0;
        let mut fenced = state.submitting.lock();
        let marker = match state.fence.get() {
            Some(marker) => &**marker,
            None => {
                let marker = state.device.0.driver.create_marker(false)?;
                &**state.fence.get_or_init(|| marker)
            }
        };
        let count = state.submitted.load(Acquire);
        if *fenced < count {
            // SAFETY: the marker is this device's, and the stream's lock is held.
            unsafe { state.queue.submit(&Command::Record(marker)) }?;
            *fenced = count;
        }
        Ok((marker, count))
    }

    fn follow(
        &self,
        _turn: &MutexGuard<u64>,
        (marker, count): (&dyn Marker, u64),
        ordered: &AtomicU64,
    ) -> Result<()> {
        // SAFETY: a stream with work has recorded its fence, and the caller holds this one's lock.
        unsafe { self.0.queue.submit(&Command::Wait(marker)) }?;
        ordered.fetch_max(count, Relaxed);
        Ok(())
    }
}
