//! A GPU's fault: how ROCr reports one, and whom it spreads to.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use hip_sys::hsa::*;
use parking_lot::Mutex;

use super::signal::Signal;
use super::system::System;
use crate::error::{Code, Error, Result};

/// Whether one GPU is in action.
#[derive(Default)]
pub(super) struct Health {
    /// Counts its faults and its recoveries, so it is odd during a fault. It changes under `fault`.
    era: AtomicU64,
    /// The latest fault, and whether ROCr can go on after it.
    fault: Mutex<Option<(Error, bool)>>,
    /// The GPUs that rely on its work, each until a signal fires.
    followers: Mutex<Vec<(Arc<Signal>, &'static System)>>,
}

impl System {
    /// A number that each fault and each recovery changes.
    #[inline]
    pub(super) fn era(&self) -> u64 {
        self.health.era.load(Acquire)
    }

    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        if self.era().is_multiple_of(2) { Ok(()) } else { self.latest_fault() }
    }

    /// Fails if there has been a fault since `era`, even one that another thread has cleared.
    pub(super) fn check_since(&self, era: u64) -> Result<()> {
        if self.era() == era { self.check() } else { self.latest_fault() }
    }

    #[cold]
    fn latest_fault(&self) -> Result<()> {
        self.health.fault.lock().as_ref().map_or(Ok(()), |(error, _)| Err(error.clone()))
    }

    /// Puts the GPU out of action, and with it those that wait for work that it will now never do.
    pub(super) fn stop(&self, error: Error, is_curable: bool) {
        match &mut *self.health.fault.lock() {
            Some((_, curable)) if !self.era().is_multiple_of(2) => return *curable &= is_curable,
            fault => {
                *fault = Some((error.clone(), is_curable));
                self.health.era.fetch_add(1, SeqCst);
            }
        }
        let followers = std::mem::take(&mut *self.health.followers.lock());
        for (_, follower) in followers.iter().filter(|(signal, _)| !signal.has_fired()) {
            follower.stop(error.for_follower(), true);
        }
    }

    /// Notes that `follower` is about to rely on this GPU's work, until `signal` fires.
    pub(super) fn add_follower(&self, signal: &Arc<Signal>, follower: &'static Self) -> Result<()> {
        let mut followers = self.health.followers.lock();
        self.check()?;
        if followers.len() == followers.capacity() {
            let ended = followers.extract_if(.., |(signal, _)| signal.has_fired());
            ended.for_each(|(signal, _)| signal.release());
        }
        followers.push((signal.clone(), follower));
        Ok(())
    }

    /// Fails if ROCr cannot go on after the present fault.
    pub(super) fn check_curable(&self) -> Result<()> {
        match &*self.health.fault.lock() {
            Some((error, false)) => Err(error.for_good("ROCr")),
            _ => Ok(()),
        }
    }

    /// Ends the present fault. The queues that it stopped are gone.
    pub(super) fn cure(&self) -> Result<()> {
        let fault = self.health.fault.lock();
        if let Some((_, true)) = *fault {
            self.health.era.fetch_add(self.era() % 2, SeqCst);
        }
        drop(fault);
        self.check_curable()
    }
}

/// Notes a fault. Answering with success is what stops ROCr from aborting the process.
///
/// # Safety
/// `event` is ROCr's, and `system` is from [`System::as_data`].
pub(super) unsafe extern "C" fn on_event(
    event: *const hsa_amd_event_t,
    system: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the caller vouches for both.
    let (event, system) = unsafe { (&*event, &*system.cast::<System>()) };
    let lost = |agent, message| (agent, Error::new(Code::LaunchFailure, message), false);
    // SAFETY: the type says which member is in use.
    let (agent, error, is_curable) = unsafe {
        match event.event_type {
            HSA_AMD_GPU_MEMORY_FAULT_EVENT => {
                let fault = event.info.memory_fault;
                let why = match fault.fault_reason_mask & HSA_AMD_MEMORY_FAULT_READ_ONLY {
                    0 => "which the device cannot reach",
                    _ => "which is read-only",
                };
                let message = format!("a kernel accessed {:#x}, {why}", fault.virtual_address);
                // ROCr itself stops listening for faults after this one. The software GPU, which
                // alone has that extension, does not.
                let is_curable = system.image_extension().is_some();
                (fault.agent, Error::new(Code::IllegalAddress, message), is_curable)
            }
            HSA_AMD_GPU_HW_EXCEPTION_EVENT => {
                lost(event.info.hw_exception.agent, "the driver has reset the GPU")
            }
            HSA_AMD_GPU_MEMORY_ERROR_EVENT => {
                lost(event.info.memory_error.agent, "the GPU was using memory as it was freed")
            }
            _ => return HSA_STATUS_SUCCESS,
        }
    };
    // An event that names the host may be any GPU's.
    let names = |gpu: &hsa_agent_t| gpu.handle == agent.handle;
    if names(&system.gpu) || !system.gpus.iter().any(names) {
        system.stop(error, is_curable);
    }
    HSA_STATUS_SUCCESS
}

/// Notes that ROCr has suspended a queue. Without this callback, it would abort the process.
///
/// # Safety
/// `system` is from [`System::as_data`].
pub(super) unsafe extern "C" fn on_queue_error(
    status: hsa_status_t,
    _: *mut hsa_queue_t,
    system: *mut c_void,
) {
    // SAFETY: the caller vouches for the data.
    let system = unsafe { &*system.cast::<System>() };
    let code = match status {
        HSA_STATUS_ERROR_MEMORY_FAULT | HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION => {
            Code::IllegalAddress
        }
        HSA_STATUS_ERROR_OUT_OF_RESOURCES | HSA_STATUS_ERROR_OUT_OF_REGISTERS => {
            Code::LaunchOutOfResources
        }
        _ => Code::LaunchFailure,
    };
    let message = format!("a kernel stopped its queue: {}", system.describe(status));
    system.stop(Error::new(code, message), true);
}
