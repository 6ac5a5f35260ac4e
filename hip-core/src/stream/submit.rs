//! The way into a stream: straight to its queue, or to its backlog while it is parked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use parking_lot::{Mutex, MutexGuard};

use super::owned::OwnedCommand;
use super::park::Step;
use super::ticket::Trail;
use super::{Mark, State, Stream};
use crate::backend::Command;
use crate::config::CONFIG;
use crate::trace::debug;
use crate::{Result, services};

/// What submissions to one stream share.
#[derive(Default)]
pub(super) struct Lane {
    /// What a worker has yet to issue, and how many commands will have been issued with each step.
    pub(super) backlog: VecDeque<(Step, u64)>,
    /// What other streams wait on to keep the null stream's order, and how many commands precede it.
    pub(super) fence: Option<Arc<Mark>>,
    pub(super) fenced: u64,
    pub(super) trail: Trail,
}

/// The right to add to a stream.
pub(super) struct Turn<'a> {
    pub(super) stream: &'a Stream,
    pub(super) lane: MutexGuard<'a, Lane>,
}

impl<'a> Turn<'a> {
    /// A turn that is not ordered against other streams.
    pub(super) fn new(stream: &'a Stream) -> Self {
        Self { stream, lane: stream.0.lane.lock() }
    }

    pub(super) fn is_parked(&self) -> bool {
        self.stream.0.parked.load(Relaxed)
    }

    /// Puts a mark at the end of the stream, and in `slot`.
    pub(super) fn record(&mut self, slot: &mut Option<Arc<Mark>>, timed: bool) -> Result<()> {
        let mark = Mark::renew(slot, self.stream.device(), timed)?;
        *mark.position.lock() = self.stream.position();
        if self.is_parked() {
            mark.set_outcome(None);
            self.park(Step::Record(mark.clone()))?;
        } else {
            // SAFETY: the marker is this device's, and the turn excludes other submissions.
            unsafe { self.stream.0.issue(&Command::Record(&*mark.marker)) }?;
            mark.set_outcome(Some(Ok(())));
        }
        *slot = Some(mark);
        Ok(())
    }

    /// Holds later commands until `mark` is reached.
    pub(super) fn wait(&mut self, mark: Arc<Mark>) -> Result<()> {
        if mark.has_lapsed() {
            return Ok(());
        }
        let position = *mark.position.lock();
        if !mark.is_issued()? || self.is_parked() {
            self.park(Step::Wait(mark))?;
        } else {
            // SAFETY: the marker has been recorded, and the turn excludes other submissions.
            unsafe { self.stream.0.issue(&Command::Wait(&*mark.marker)) }?;
        }
        self.lane.trail.note_wait(position);
        Ok(())
    }

    /// Counts what was last added as a command. Order between streams adds steps that are none.
    #[inline]
    pub(super) fn count(mut self) {
        let state = &*self.stream.0;
        let count = state.submitted.load(Relaxed) + 1;
        match self.lane.backlog.back_mut() {
            Some((_, issued)) => *issued = count,
            None => state.issued.store(count, Release),
        }
        state.submitted.store(count, SeqCst);
        state.device.0.streams.busy.note_work(self.stream);
    }
}

impl Stream {
    /// Lets `add` add one command, after the work that the null stream's order puts first.
    #[inline]
    pub(super) fn append(&self, add: impl FnOnce(&mut Turn) -> Result<()>) -> Result<()> {
        self.device().check()?;
        let mut turn = self.take_turn()?;
        add(&mut turn)?;
        turn.count();
        Ok(())
    }

    /// Obeys `HIP_LAUNCH_BLOCKING`, unless the stream may be waiting for the caller's next call.
    #[inline]
    pub(crate) fn finish_if_blocking(&self) -> Result<()> {
        if !CONFIG.launch_blocking || self.progress().may_wait_for_caller() {
            return Ok(());
        }
        self.finish()
    }

    /// The one way in which work reaches a device. Markers go through an [`Event`](crate::Event).
    ///
    /// # Safety
    /// The command obeys the contract in [`crate::backend`].
    pub(crate) unsafe fn submit(&self, command: &Command) -> Result<()> {
        self.refuse_in_capture("this command")?;
        // SAFETY: the caller's promise is the same.
        unsafe { self.enqueue(command) }?;
        self.finish_if_blocking()
    }

    /// [`Stream::submit`] without its wait, for a caller that knows the stream is not capturing.
    ///
    /// # Safety
    /// As for [`Stream::submit`].
    #[inline]
    pub(crate) unsafe fn enqueue(&self, command: &Command) -> Result<()> {
        // SAFETY: the caller vouches for the command, and the turn excludes other submissions.
        self.append(|turn| unsafe {
            match turn.is_parked() {
                true => turn.park(Step::Command(OwnedCommand::new(command)?)),
                false => self.0.issue(command),
            }
        })
    }

    /// Puts a mark after its work so far, and in `slot`.
    pub(crate) fn record(&self, slot: &Mutex<Option<Arc<Mark>>>, timed: bool) -> Result<()> {
        let mut slot = slot.lock();
        self.append(|turn| turn.record(&mut slot, timed))?;
        drop(slot);
        self.finish_if_blocking()
    }

    /// Makes its later work wait for `mark`.
    pub(crate) fn follow(&self, mark: Arc<Mark>) -> Result<()> {
        self.append(|turn| turn.wait(mark))?;
        self.finish_if_blocking()
    }
}

impl State {
    /// Gives the queue a command.
    ///
    /// # Safety
    /// The command obeys the back ends' contract. The caller has the turn of a stream that is not
    /// parked, or is the worker of one that is.
    #[inline(always)]
    pub(super) unsafe fn issue(&self, command: &Command) -> Result<()> {
        if CONFIG.host_kernel_dependency || CONFIG.host_copy_dependency {
            self.wait_on_host_before(command)?;
        }
        // SAFETY: the caller's promise is the same.
        let point = unsafe {
            match command {
                Command::Launch(launch) if launch.signature.is_some_and(|it| it.needs().any()) => {
                    services::launch(self.device, &*self.queue, launch)
                }
                Command::Replay(batch) => batch.services.attend(&|| self.queue.submit(command)),
                _ => self.queue.submit(command),
            }
        }?;
        self.point.store(point.0, Release);
        Ok(())
    }

    /// Obeys `HIP_DISABLE_HW_KERNEL_DEP` and `HIP_DISABLE_HW_COPY_DEP`.
    #[cold]
    fn wait_on_host_before(&self, command: &Command) -> Result<()> {
        let (what, waits) = match command {
            Command::Launch(_) => {
                let follows_copy = self.follows_copy.swap(false, Relaxed);
                ("kernel", follows_copy && CONFIG.host_kernel_dependency)
            }
            Command::Copy(_) => {
                self.follows_copy.store(true, Relaxed);
                ("copy", CONFIG.host_copy_dependency)
            }
            _ => return Ok(()),
        };
        let issued = self.issued.load(Acquire);
        if waits && !self.queue.reached(self.point())? {
            debug!(Sync, "a {what} waits on the host for command {issued} of {self:?}");
            self.queue.wait(self.point())?;
        }
        Ok(())
    }
}
