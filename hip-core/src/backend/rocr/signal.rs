//! Completion signals: 1 while their work is pending, then 0.

use std::ptr;
use std::sync::Arc;

use hip_sys::hsa::*;

use super::system::{System, call};
use crate::Result;
use crate::trace::debug;

/// How long a wait spins before it sleeps.
const SPIN_MICROSECONDS: u64 = 50;
/// How often a sleeping wait looks for a fault, after which its signal may never change.
const NAP_MICROSECONDS: u64 = 50_000;

/// Whatever may still read or write a signal holds a reference to it, on the device's behalf too.
pub(super) struct Signal {
    system: &'static System,
    pub(super) handle: hsa_signal_t,
}

impl Signal {
    fn create(system: &'static System) -> Result<Arc<Self>> {
        let mut handle = hsa_signal_t::default();
        // SAFETY: naming no consumers lets every agent wait on it, and `handle` is writable.
        unsafe { call!(system, hsa_signal_create(1, 0, ptr::null(), &mut handle)) }?;
        Ok(Arc::new(Self { system, handle }))
    }

    /// Makes `count` signals for later use.
    pub(super) fn add_spares(system: &'static System, count: usize) -> Result<()> {
        let signals = (0..count).map(|_| Self::create(system)).collect::<Result<Vec<_>>>()?;
        let mut spare = system.spare_signals.lock();
        spare.extend(signals);
        debug!(Signal, "made {count} in advance, so {} are spare", spare.len());
        Ok(())
    }

    /// Makes sure that `count` signals are spare.
    pub(super) fn reserve(system: &'static System, count: usize) -> Result<()> {
        let missing = count.saturating_sub(system.spare_signals.lock().len());
        if missing == 0 { Ok(()) } else { Self::add_spares(system, missing) }
    }

    /// A pending signal, reused if one is spare.
    pub(super) fn pending(system: &'static System) -> Result<Arc<Self>> {
        let Some(signal) = system.spare_signals.lock().pop() else {
            debug!(Signal, "none is spare, so the pool grows");
            return Self::create(system);
        };
        // SAFETY: nothing refers to a spare signal, so there is no waiter to wake.
        unsafe { (system.api.hsa_signal_silent_store_relaxed)(signal.handle, 1) };
        Ok(signal)
    }

    /// Drops a reference, and keeps the signal for reuse if it was the last.
    pub(super) fn release(mut self: Arc<Self>) {
        if Arc::get_mut(&mut self).is_some() {
            let system = self.system;
            system.spare_signals.lock().push(self);
        }
    }

    /// Whether its work has ended. After a fault, that work may have been dropped and not done.
    pub(super) fn has_fired(&self) -> bool {
        // SAFETY: the signal is live.
        unsafe { (self.system.api.hsa_signal_load_scacquire)(self.handle) < 1 }
    }

    fn wait_for(&self, microseconds: u64, state: hsa_wait_state_t) -> bool {
        let timeout = self.system.frequency * microseconds / 1_000_000;
        let (signal, below) = (self.handle, HSA_SIGNAL_CONDITION_LT);
        // SAFETY: the signal is live.
        unsafe { (self.system.api.hsa_signal_wait_scacquire)(signal, below, 1, timeout, state) < 1 }
    }

    /// Spins, then sleeps for at most about `microseconds`. Returns whether it has fired.
    pub(super) fn wait_briefly(&self, microseconds: u64) -> bool {
        self.wait_for(SPIN_MICROSECONDS, HSA_WAIT_STATE_ACTIVE)
            || self.wait_for(microseconds, HSA_WAIT_STATE_BLOCKED)
    }

    pub(super) fn wait(&self) -> Result<()> {
        let era = self.system.era();
        self.system.check()?;
        let mut fired = self.wait_briefly(NAP_MICROSECONDS);
        while !fired {
            self.system.check_since(era)?;
            fired = self.wait_for(NAP_MICROSECONDS, HSA_WAIT_STATE_BLOCKED);
        }
        self.system.check_since(era)
    }

    /// Fires it in place of a queue that has been destroyed.
    pub(super) fn fire(&self) {
        // SAFETY: the signal is live.
        unsafe { (self.system.api.hsa_signal_store_screlease)(self.handle, 0) };
    }

    pub(super) fn belongs_to(&self, system: &System) -> bool {
        ptr::eq(self.system, system)
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        // SAFETY: this was the last reference.
        unsafe { (self.system.api.hsa_signal_destroy)(self.handle) };
    }
}
