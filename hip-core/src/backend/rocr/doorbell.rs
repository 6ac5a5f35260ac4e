//! The doorbell of calls to the host: a signal, for which the device library raises an interrupt.

use hip_sys::hsa::*;

use super::Gpu;
use super::system::{System, call};
use crate::backend::Doorbell;
use crate::error::{Result, fail};

pub(super) struct SignalDoorbell {
    system: &'static System,
    signal: hsa_signal_t,
}

impl SignalDoorbell {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        if !gpu.info.host_atomics {
            fail!(
                NotSupported,
                "the kernel may call the host, which needs PCIe atomics that this device's link \
                 lacks; `printf` works without them under -mprintf-kind=buffered"
            );
        }
        let (system, mut signal) = (gpu.agent.system, hsa_signal_t::default());
        // SAFETY: naming no consumers makes a signal with an interrupt, and `signal` is writable.
        unsafe { call!(system, hsa_signal_create(0, 0, std::ptr::null(), &mut signal)) }?;
        Ok(Self { system, signal })
    }
}

impl Doorbell for SignalDoorbell {
    fn signal(&self) -> u64 {
        self.signal.handle
    }

    fn shares_stacks(&self) -> bool {
        true
    }

    fn wait(&self, seen: u64) -> u64 {
        let (wait, seen) = (self.system.api.hsa_signal_wait_scacquire, seen.cast_signed());
        let (differs, asleep) = (HSA_SIGNAL_CONDITION_NE, HSA_WAIT_STATE_BLOCKED);
        loop {
            // SAFETY: the signal is never destroyed.
            let count = unsafe { wait(self.signal, differs, seen, u64::MAX, asleep) };
            if count != seen {
                return count.cast_unsigned();
            }
        }
    }
}
