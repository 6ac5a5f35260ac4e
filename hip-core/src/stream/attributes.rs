//! What a stream reports about itself, and the little that can be set.

use std::ffi::c_void;

use hip_sys::{LaunchAttributeId, SynchronizationPolicy, hipLaunchAttributeValue};

use super::Role;
use crate::backend::Priority;
use crate::error::{Result, fail};
use crate::{Device, Stream};

/// The driver's own queue behind a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeQueue {
    /// An `hsa_queue_t*` of ROCr or the software GPU. Other streams may share it, and only the
    /// runtime may write packets to it.
    Hsa(*mut c_void),
    /// A `CUstream`, which lives as long as the stream.
    Cuda(*mut c_void),
}

impl NativeQueue {
    /// The handle, whichever driver's it is.
    pub fn as_ptr(self) -> *mut c_void {
        let (Self::Hsa(pointer) | Self::Cuda(pointer)) = self;
        pointer
    }
}

/// A bit for each of a device's compute units.
fn all_units(device: Device) -> Vec<u32> {
    let units = device.info().multiprocessors;
    (0..units).step_by(32).map(|first| u32::MAX >> (32 - (units - first).min(32))).collect()
}

impl Stream {
    /// A number that no other stream of this process has had or will have.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The driver's queue that takes all its later work. Commands behind a host function or a wait
    /// for a value get there only when their turn comes.
    pub fn native(&self) -> NativeQueue {
        // No submission may be choosing another queue meanwhile.
        let _turn = self.0.lane.lock();
        self.0.queue.native()
    }

    /// How the host waits for it.
    pub fn policy(&self) -> SynchronizationPolicy {
        *self.0.policy.lock()
    }

    /// Makes the host's waits for it spin or yield. Under the other policies they soon sleep.
    pub fn set_policy(&self, policy: SynchronizationPolicy) {
        *self.0.policy.lock() = policy;
    }

    /// What `hipStreamGetAttribute` reports.
    pub fn attribute(&self, id: LaunchAttributeId) -> Result<hipLaunchAttributeValue> {
        let mut value = hipLaunchAttributeValue { pad: [0; 64] };
        match id {
            LaunchAttributeId::SynchronizationPolicy => value.syncPolicy = self.policy().into(),
            LaunchAttributeId::Priority => value.priority = self.priority(),
            _ => fail!(InvalidValue, "a stream has no attribute {id:?}"),
        }
        Ok(value)
    }

    /// `hipStreamSetAttribute`.
    ///
    /// # Safety
    /// `value` holds the member that `id` selects.
    pub unsafe fn set_attribute(
        &self,
        id: LaunchAttributeId,
        value: &hipLaunchAttributeValue,
    ) -> Result<()> {
        if id != LaunchAttributeId::SynchronizationPolicy {
            fail!(InvalidValue, "a stream's {id:?} cannot be set");
        }
        // SAFETY: the caller vouches for the member.
        self.set_policy(unsafe { value.syncPolicy }.try_into()?);
        Ok(())
    }

    /// Makes a blocking stream for the compute units in `mask`. As in AMD's runtime, a mask with
    /// none of them means all.
    pub fn with_unit_mask(device: Device, mask: &[u32]) -> Result<Self> {
        if mask.is_empty() {
            fail!(InvalidValue, "the mask of compute units has no words");
        }
        let (all, mask) = (all_units(device), mask.iter().chain(std::iter::repeat(&0)));
        let chosen: Vec<_> = all.iter().zip(mask).map(|(all, mask)| all & mask).collect();
        let is_confined = chosen != all && chosen.iter().any(|&word| word != 0);
        device.0.streams.busy.forget_abandoned();
        Self::create_on(is_confined.then_some(chosen), device, Role::Blocking, Priority::Normal)
    }

    /// The compute units that it may use, in at most `words` words.
    pub fn unit_mask(&self, words: usize) -> Result<Vec<u32>> {
        let mask = self.0.units.clone().unwrap_or_else(|| all_units(self.device()));
        if words < mask.len() {
            fail!(InvalidValue, "the mask of compute units has {} words, not {words}", mask.len());
        }
        Ok(mask)
    }
}
