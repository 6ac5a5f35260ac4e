//! ROCr's queue under a ring, which a recovery replaces with one that is set up in the same way.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::hsa::*;
use parking_lot::Mutex;

use super::agent::Agent;
use super::health::on_queue_error;
use super::ring::Purpose;
use super::system::call;
use crate::Result;
use crate::backend::{Implicit, Priority};

/// Its ring's lock orders all changes.
pub(super) struct Hardware {
    agent: Agent,
    size: u32,
    purpose: Purpose,
    /// Null while it is closed.
    queue: AtomicPtr<hsa_queue_t>,
    /// The high halves of the addresses of shared and private memory, which are the device's.
    apertures: [u32; 2],
    /// The compute units that it may use, or nothing for all.
    mask: Mutex<Vec<u32>>,
}

impl Hardware {
    /// Makes a queue for `packets`, or for as many as the agent allows.
    pub(super) fn new(agent: Agent, packets: u32, purpose: Purpose) -> Result<Self> {
        let size = packets.min(agent.get(HSA_AGENT_INFO_QUEUE_MAX_SIZE)?);
        let (queue, apertures, mask) = Default::default();
        let mut this = Self { agent, size, purpose, queue, apertures, mask };
        this.open()?;
        let amd = this.get().cast::<amd_queue_t>();
        // SAFETY: ROCr's queues are `amd_queue_t`s.
        this.apertures = unsafe {
            [(*amd).group_segment_aperture_base_hi, (*amd).private_segment_aperture_base_hi]
        };
        Ok(this)
    }

    #[inline]
    pub(super) fn get(&self) -> *mut hsa_queue_t {
        self.queue.load(Relaxed)
    }

    #[inline]
    pub(super) fn implicit(&self) -> Implicit {
        let [shared_base, private_base] = self.apertures;
        Implicit {
            queue: self.get().addr() as u64,
            shared_base,
            private_base,
            ..Implicit::default()
        }
    }

    /// Makes the queue, which is closed.
    pub(super) fn open(&self) -> Result<()> {
        let Self { agent: Agent { system, handle, .. }, size, purpose, .. } = *self;
        let kind = match purpose {
            Purpose::Streams(_) => HSA_QUEUE_TYPE_MULTI,
            Purpose::Cooperative => HSA_QUEUE_TYPE_COOPERATIVE,
        };
        let (callback, data, any) = (Some(on_queue_error as _), system.as_data(), u32::MAX);
        let mut queue = ptr::null_mut();
        // SAFETY: the callback goes with its data, and nothing else has the new queue.
        unsafe {
            call!(
                system,
                hsa_queue_create(handle, size, kind, callback, data, any, any, &mut queue)
            )?;
            self.queue.store(queue, Relaxed);
            // A priority is a hint, so a driver that refuses it does no harm.
            let set_priority = |level| (system.api.hsa_amd_queue_set_priority)(queue, level);
            match purpose {
                Purpose::Streams(Priority::High) => _ = set_priority(HSA_AMD_QUEUE_PRIORITY_HIGH),
                Purpose::Streams(Priority::Low) => _ = set_priority(HSA_AMD_QUEUE_PRIORITY_LOW),
                _ => {}
            }
            call!(system, hsa_amd_profiling_set_profiler_enabled(queue, 1))
                .and_then(|()| self.apply_mask())
                .inspect_err(|_| self.close())
        }
    }

    /// # Safety
    /// Nothing uses the queue until it is open again.
    pub(super) unsafe fn close(&self) {
        let queue = self.queue.swap(ptr::null_mut(), Relaxed);
        if !queue.is_null() {
            // SAFETY: the queue is ours, and the caller vouches that it is unused.
            unsafe { (self.agent.system.api.hsa_queue_destroy)(queue) };
        }
    }

    /// Keeps the open queue's kernels to the compute units in `mask`.
    pub(super) fn confine(&self, mask: Vec<u32>) -> Result<()> {
        *self.mask.lock() = mask;
        self.apply_mask()
    }

    fn apply_mask(&self) -> Result<()> {
        let (system, mask) = (self.agent.system, self.mask.lock());
        if mask.is_empty() {
            return Ok(());
        }
        let bits = mask.len() as u32 * 32;
        // SAFETY: the queue is open, and the mask has that many bits.
        match unsafe { (system.api.hsa_amd_queue_cu_set_mask)(self.get(), bits, mask.as_ptr()) } {
            // `HSA_CU_MASK` may take some of the units away.
            HSA_STATUS_CU_MASK_REDUCED => Ok(()),
            status => system.result("hsa_amd_queue_cu_set_mask", status),
        }
    }
}
