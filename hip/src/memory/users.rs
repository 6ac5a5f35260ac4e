//! The record of what work may be using some pinned or managed memory.

use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{Result, Stream, raw};

/// The work that may still be using some memory, and the id of its stream if that is known.
#[derive(Debug, Default)]
pub(crate) struct Users(Arc<Uses>);

type Uses = Mutex<Vec<(Option<u64>, raw::Progress)>>;

/// Tells whether some [`Users`] still exist, and keeps their id from being reused.
pub(crate) struct WeakUsers(Weak<Uses>);

impl WeakUsers {
    /// Whether the memory's owner was dropped, and so the host has finished with it.
    pub(crate) fn is_gone(&self) -> bool {
        let is_gone = self.0.strong_count() == 0;
        // The count is read with no ordering.
        fence(Ordering::Acquire);
        is_gone
    }
}

impl Users {
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn downgrade(&self) -> WeakUsers {
        WeakUsers(Arc::downgrade(&self.0))
    }

    /// After an error the work may still be running, so it stays listed and the next wait fails too.
    pub(crate) fn wait(&self) -> Result<()> {
        let users = self.0.lock().clone();
        users.iter().try_for_each(|(_, work)| work.wait())?;
        self.0.lock().retain(|(_, work)| work.is_done() != Ok(true));
        Ok(())
    }
}

impl Stream {
    /// Counts the work that `submit` gives it among each of `users`, however `submit` ends.
    #[inline]
    pub(crate) fn lending(
        &self,
        users: &[Option<&Users>],
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut loan = Loan { users, stream: self, is_in_order: false };
        submit()?;
        loan.is_in_order = true;
        drop(loan);
        Ok(())
    }
}

/// A use of memory that is being queued. It never leaves this file, so it is never forgotten.
struct Loan<'a> {
    users: &'a [Option<&'a Users>],
    stream: &'a Stream,
    /// Whether the stream follows all of the work. A graph's branches and a copy on another device
    /// run in streams of the runtime's own, which a call that fails may not have joined.
    is_in_order: bool,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let id = Some(self.stream.id);
        for users in self.users.iter().flatten() {
            let strays = (!self.is_in_order).then(raw::Progress::of_every_stream);
            let mut users = users.0.lock();
            users.retain(|(user, work)| *user != id && work.is_done() != Ok(true));
            users.push((id, self.stream.raw.progress()));
            users.extend(strays.into_iter().flatten().map(|work| (None, work)));
        }
    }
}

#[test]
fn the_host_waits_for_what_a_failed_call_has_started_in_another_stream() -> Result<()> {
    let device = crate::Device::open(0)?;
    let (stream, branch, users) = (device.stream()?, device.stream()?, Users::default());
    let (release, held) = std::sync::mpsc::channel::<()>();
    let failed = stream.lending(&[Some(&users)], || {
        branch.on_host(move || _ = held.recv())?;
        fail!(OutOfMemory, "no signal is left to join the branch")
    });
    assert!(failed.is_err());
    stream.lending(&[Some(&users)], || Ok(()))?;
    assert!(users.0.lock().iter().any(|(_, work)| work.is_done() == Ok(false)));
    drop(release);
    users.wait()?;
    assert!(branch.is_idle()?);
    Ok(())
}
