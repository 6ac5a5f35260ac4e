//! A queue's memory: its `amd_queue_t`, its ring of packets, and copies of the running ones.
//!
//! A producer fills a slot and then stores its header with release order. The consumer loads the
//! header with acquire order, copies the packet, marks the slot invalid and moves the read index.
//! So the read index says that a packet has been launched, not that it has finished.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use hip_sys::hsa::*;

use crate::Result;
use crate::memory::{Owned, Pool};
use crate::os::PAGE;
use crate::runtime::{COMPUTE_UNITS_PER_CORE, Device, Runtime, WAVES_PER_COMPUTE_UNIT};
use crate::signal::Signal;

/// How many dispatches of one queue may run at once.
pub(super) const MAX_RUNNING: usize = 8;

/// A packet's 64 bytes.
pub(super) type Words = [u64; 8];

const COPIES: u64 = PAGE - size_of::<[Words; MAX_RUNNING]>() as u64;
const _: () = assert!(size_of::<amd_queue_v2_t>() as u64 <= COPIES);

pub(super) struct Ring {
    memory: Owned,
    size: u32,
    pub(super) doorbell: &'static Signal,
    runtime: &'static Runtime,
}

impl Ring {
    pub(super) fn new(
        runtime: &'static Runtime,
        device: &'static Device,
        size: u32,
        kind: hsa_queue_type32_t,
    ) -> Result<Self> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let len = PAGE + u64::from(size) * size_of::<Words>() as u64;
        let memory = Owned::new(&runtime.memory, Pool::KERNARG, len, device)?;
        let doorbell = runtime.signals.create_doorbell(memory.start)?;
        let ring = Self { memory, size, doorbell, runtime };
        let descriptor = amd_queue_t {
            hsa_queue: hsa_queue_t {
                type_: kind,
                features: HSA_QUEUE_FEATURE_KERNEL_DISPATCH,
                base_address: ring.slot(0).cast(),
                doorbell_signal: doorbell.handle(),
                size,
                reserved1: 0,
                id: IDS.fetch_add(1, Relaxed),
            },
            group_segment_aperture_base_hi: rdna::LDS_APERTURE,
            private_segment_aperture_base_hi: rdna::SCRATCH_APERTURE,
            max_cu_id: runtime.cores * COMPUTE_UNITS_PER_CORE - 1,
            max_wave_id: WAVES_PER_COMPUTE_UNIT - 1,
            read_dispatch_id_field_base_byte_offset: std::mem::offset_of!(
                amd_queue_t,
                read_dispatch_id
            ) as u32,
            queue_properties: AMD_QUEUE_PROPERTIES_IS_PTR64 as u32,
            ..Default::default()
        };
        // SAFETY: the first page holds a descriptor, and nobody else knows of it yet.
        unsafe { ring.descriptor().write(descriptor) };
        (0..size).for_each(|index| ring.header(index.into()).store(INVALID, Relaxed));
        Ok(ring)
    }

    pub(super) fn address(&self) -> u64 {
        self.memory.start
    }

    fn descriptor(&self) -> *mut amd_queue_t {
        self.address() as _
    }

    fn slot(&self, index: u64) -> *mut Words {
        ((self.address() + PAGE) as *mut Words)
            .wrapping_add((index & u64::from(self.size - 1)) as usize)
    }

    fn header(&self, index: u64) -> &AtomicU16 {
        // SAFETY: every slot lies in the ring's memory, and starts with a header.
        unsafe { AtomicU16::from_ptr(self.slot(index).cast()) }
    }

    fn properties(&self) -> &AtomicU32 {
        // SAFETY: the field lies in the ring's memory, and is aligned.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.descriptor()).queue_properties) }
    }

    /// The packet at `index`, if it has been published and rung for.
    pub(super) fn peek(&self, index: u64) -> Option<Words> {
        let ready = index as i64 <= self.doorbell.load()
            && self.header(index).load(Acquire) & 0xff != INVALID;
        // SAFETY: the slot lies in the ring's memory, and its producer has finished with it.
        ready.then(|| unsafe { self.slot(index).read_volatile() })
    }

    pub(super) fn write_index(&self) -> u64 {
        // SAFETY: the descriptor lasts as long as the ring.
        unsafe { write_index(self.descriptor().cast()) }.load(Acquire)
    }

    /// Gives the slot of the packet at `index` back to the producers.
    pub(super) fn consume(&self, index: u64) {
        self.header(index).store(INVALID, Relaxed);
        // SAFETY: the descriptor lasts as long as the ring.
        unsafe { read_index(self.descriptor().cast()) }.store(index + 1, Release);
    }

    /// Keeps a running packet where its kernel can read it, and returns that address.
    pub(super) fn keep(&self, seat: usize, words: Words) -> u64 {
        assert!(seat < MAX_RUNNING);
        let copy = ((self.address() + COPIES) as *mut Words).wrapping_add(seat);
        // SAFETY: the first page ends with room for each seat's packet.
        unsafe { copy.write_volatile(words) };
        copy as u64
    }

    pub(super) fn is_profiling(&self) -> bool {
        self.properties().load(Relaxed) & PROFILING != 0
    }

    pub(super) fn set_profiling(&self, on: bool) {
        let others = self.properties().load(Relaxed) & !PROFILING;
        self.properties().store(others | if on { PROFILING } else { 0 }, Relaxed);
    }
}

const INVALID: u16 = HSA_PACKET_TYPE_INVALID as u16;
const PROFILING: u32 = AMD_QUEUE_PROPERTIES_ENABLE_PROFILING as u32;

impl Drop for Ring {
    fn drop(&mut self) {
        self.runtime.signals.destroy(self.doorbell);
    }
}

/// # Safety
/// `queue` came from `hsa_queue_create`, and is not destroyed during `'a`.
pub(crate) unsafe fn read_index<'a>(queue: *const hsa_queue_t) -> &'a AtomicU64 {
    // SAFETY: every queue is the start of an `amd_queue_t`, whose indices are used atomically.
    unsafe { AtomicU64::from_ptr(&raw mut (*(queue as *mut amd_queue_t)).read_dispatch_id) }
}

/// # Safety
/// As for [`read_index`].
pub(crate) unsafe fn write_index<'a>(queue: *const hsa_queue_t) -> &'a AtomicU64 {
    // SAFETY: as in `read_index`.
    unsafe { AtomicU64::from_ptr(&raw mut (*(queue as *mut amd_queue_t)).write_dispatch_id) }
}
