//! Releases that wait for the device, so that drops need not.
//!
//! A kernel can reach memory through a pointer that the runtime never sees, so a dropped resource
//! outlives all the work that any stream had when it was dropped. Commands pay nothing for this.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::{Progress, runtime};

/// A value that is dropped only once the work that may use it has retired.
pub(crate) struct Deferred<T: Send + 'static>(ManuallyDrop<T>);

impl<T: Send> Deferred<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }

    /// The value, for a caller who knows better when it may go.
    pub(crate) fn into_inner(self) -> T {
        // SAFETY: `self` is forgotten, so the value is taken once.
        unsafe { ManuallyDrop::take(&mut ManuallyDrop::new(self).0) }
    }
}

impl<T: Send> Deref for Deferred<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Send> DerefMut for Deferred<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Send> Drop for Deferred<T> {
    fn drop(&mut self) {
        if runtime::exiting() {
            return;
        }
        sweep();
        let mut work = Progress::of_every_stream();
        // SAFETY: `self.0` is not used again.
        let value = unsafe { ManuallyDrop::take(&mut self.0) };
        if !retired(&mut work) {
            let mut waiting = WAITING.lock();
            waiting.push_back((work, Box::new(value)));
            ANY_WAITING.store(true, Ordering::Relaxed);
        }
    }
}

/// A dropped value, and the work that it must outlive.
type Waiting = (Vec<Progress>, Box<dyn Send>);

/// Oldest first. An entry's work includes what was left of every earlier entry's.
static WAITING: Mutex<VecDeque<Waiting>> = Mutex::new(VecDeque::new());
static ANY_WAITING: AtomicBool = AtomicBool::new(false);

fn retired(work: &mut Vec<Progress>) -> bool {
    work.retain(|progress| !progress.is_over());
    work.is_empty()
}

/// Releases whatever no longer has to wait.
pub(crate) fn sweep() {
    while ANY_WAITING.load(Ordering::Relaxed) && !runtime::forked() {
        let mut waiting = WAITING.lock();
        let Some(entry) = waiting.pop_front_if(|(work, _)| retired(work)) else { return };
        ANY_WAITING.store(!waiting.is_empty(), Ordering::Relaxed);
        // A release may defer another.
        drop(waiting);
        drop(entry);
    }
}

/// Waits until everything that was dropped so far has been released, short of a deadlock.
pub(crate) fn drain() {
    let can_end = |work: &&Vec<Progress>| !work.iter().any(Progress::may_wait_for_caller);
    let work = WAITING.lock().iter().map(|(work, _)| work).rfind(can_end).cloned();
    // Another device's fault is no reason for the caller to fail.
    work.iter().flatten().for_each(|progress| _ = progress.wait());
    sweep();
}
