//! Streams that wait on the host.
//!
//! Streams share hardware queues, so a wait in one holds up strangers, and deadlocks if its producer
//! comes later in the same queue. A wait whose producer is not in a queue yet therefore parks its
//! stream: that step and all later ones go to a backlog, which a worker issues in order. When the
//! backlog is empty, commands go straight to the queue again.
//!
//! A mark in a backlog is such a producer too, so parking spreads along events and the null stream.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::MutexGuard;

use super::owned::OwnedCommand;
use super::submit::Turn;
use super::{Mark, Role, State, Stream, workers};
use crate::backend::Command;
use crate::config::notify;
use crate::error::{Result, fail};
use crate::trace::debug;

/// One entry of a backlog.
pub(super) enum Step {
    Command(OwnedCommand),
    Record(Arc<Mark>),
    Wait(Arc<Mark>),
    /// Runs once the earlier work has retired, or with the fault that has kept it from retiring.
    Host(Box<dyn FnOnce(Result<()>) -> Result<()> + Send>),
}

thread_local! {
    /// The id of the stream whose worker this thread is, or zero.
    static SERVING: Cell<u64> = const { Cell::new(0) };
}

impl Turn<'_> {
    /// Parks the stream, unless it already is. The worker starts when the turn ends.
    fn start_worker(&mut self) -> Result<()> {
        if !self.is_parked() {
            let stream = self.stream.clone();
            workers::run(move || stream.serve())?;
            self.stream.0.set_parked(true);
            debug!(Sync, "{:?} is parked", self.stream);
        }
        Ok(())
    }

    /// Adds a step to the backlog. That cannot fail on a stream that is already parked.
    #[cold]
    pub(super) fn park(&mut self, step: Step) -> Result<()> {
        self.start_worker()?;
        self.lane.backlog.push_back((step, self.stream.0.submitted.load(Acquire)));
        Ok(())
    }
}

impl Stream {
    /// Runs `function` on one of the runtime's threads, after the stream's earlier work and before
    /// its later work. It gets an error if the device has faulted.
    ///
    /// While it blocks, only what is ordered after it is held up, so it must not wait for that. If it
    /// panics, the stream goes on and its next [`Stream::synchronize`] fails.
    pub fn on_host(&self, function: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.on_host_fallibly(|earlier| {
            function(earlier);
            Ok(())
        })
    }

    /// [`Stream::on_host`], for a function whose error the next [`Stream::synchronize`] reports.
    pub(crate) fn on_host_fallibly(
        &self,
        function: impl FnOnce(Result<()>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.refuse_in_capture("a function that runs only once")?;
        // The closure's destructor may use the stream, so a failure must not drop it under the lock.
        let mut function = Some(function);
        self.append(|turn| {
            turn.start_worker()?;
            function.take().map_or(Ok(()), |function| turn.park(Step::Host(Box::new(function))))
        })?;
        self.finish_if_blocking()
    }

    /// Waits until its backlog has been issued, or dropped for a fault.
    pub(crate) fn wait_for_backlog(&self) -> Result<()> {
        self.0.wait_for_worker(self.0.submitted.load(Acquire))
    }

    /// Issues the backlog until it is empty.
    fn serve(&self) {
        let state = &*self.0;
        SERVING.set(state.id);
        let mut lane = state.lane.lock();
        while let Some((step, count)) = lane.backlog.pop_front() {
            // A step may block, and dropping it may release a module or an array.
            MutexGuard::unlocked(&mut lane, || {
                if let Err(error) = state.take(step, count) {
                    state.fail(error);
                }
            });
            state.issued.store(count, Release);
            state.advanced.notify_all();
        }
        state.set_parked(false);
        debug!(Sync, "{state:?} runs freely again");
        SERVING.set(0);
    }
}

impl State {
    /// The caller has the lock of its lane.
    fn set_parked(&self, parked: bool) {
        self.parked.store(parked, Release);
        if self.role == Role::Blocking {
            let count = &self.device.0.streams.parked;
            _ = if parked { count.fetch_add(1, Release) } else { count.fetch_sub(1, Release) };
        }
    }

    /// Takes a step, as the stream's worker.
    fn take(&self, step: Step, count: u64) -> Result<()> {
        let issue = |command: &Command| {
            self.device.check()?;
            // SAFETY: each step was valid when it was parked, and keeps what it names alive.
            unsafe { self.issue(command) }.inspect_err(|error| {
                notify(&format!("{self:?} skips a command that the device refused: {error}"));
            })
        };
        match step {
            Step::Command(command) => command.lend(issue),
            Step::Record(mark) => {
                let outcome = issue(&Command::Record(&*mark.marker));
                if outcome.is_err() {
                    // Whoever follows a mark that has failed does not wait for it.
                    let _ = self.queue.wait(self.point());
                }
                mark.set_outcome(Some(outcome.clone()));
                outcome
            }
            Step::Wait(mark) => {
                let follow = || {
                    mark.wait_until_issued()?;
                    self.device.check()?;
                    // Later commands must not overtake a wait that the device refuses.
                    // SAFETY: the marker has been recorded, and this is the stream's worker.
                    unsafe { self.issue(&Command::Wait(&*mark.marker)) }.or_else(|_| mark.wait())
                };
                follow().inspect_err(|_| mark.pass_on_fault(self.device))
            }
            Step::Host(function) => {
                let earlier = self.queue.wait(self.point()).and_then(|()| self.device.check());
                let has_retired = earlier.is_ok();
                self.device.make_current();
                let outcome = catch_unwind(AssertUnwindSafe(|| function(earlier)));
                // The payload's destructor may panic in turn.
                let Ok(outcome) = outcome.map_err(std::mem::forget) else {
                    fail!(LaunchFailure, "a host function of {self:?} panicked");
                };
                outcome?;
                if has_retired {
                    self.retired.fetch_max(count, Release);
                }
                Ok(())
            }
        }
    }

    /// Waits until the worker has dealt with the first `count` commands.
    pub(super) fn wait_until_issued(&self, count: u64) -> Result<()> {
        self.device.check()?;
        self.wait_for_worker(count)
    }

    fn wait_for_worker(&self, count: u64) -> Result<()> {
        if SERVING.get() == self.id {
            fail!(IllegalState, "a host function cannot wait for its own {self:?}");
        }
        self.advanced.wait_while(&mut self.lane.lock(), |_| self.issued.load(Acquire) < count);
        Ok(())
    }
}
