//! Signals: `amd_signal_t` values in memory that every device can reach.
//!
//! Their memory is never unmapped. So a thread may finish waking a signal's waiters after one of
//! them has destroyed it, and at worst wakes its next user for nothing.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};
use std::time::Duration;

use hip_sys::hsa::*;
use parking_lot::Mutex;

use crate::memory::Span;
use crate::os::{self, Mapping};
use crate::runtime::Device;
use crate::{Result, clock, events, scheduler};

/// How long a waiter polls before it sleeps, in nanoseconds.
const SPIN: u64 = 100_000;

/// An `amd_signal_t`, with the agent's bookkeeping in its reserved fields.
#[repr(C, align(64))]
pub(crate) struct Signal {
    kind: AtomicI64,
    value: AtomicI64,
    event_mailbox_ptr: AtomicU64,
    event_id: AtomicU32,
    /// The [`Watcher`]s to tell of the next change.
    watchers: AtomicU32,
    start: AtomicU64,
    end: AtomicU64,
    queue: AtomicU64,
    /// The futex that waiters sleep on.
    changes: AtomicU32,
    /// The threads that sleep on it. For a doorbell, the workers that are serving its queue.
    waiters: AtomicU32,
}

const _: () = assert!(
    size_of::<Signal>() == size_of::<amd_signal_t>()
        && offset_of!(Signal, value) == offset_of!(amd_signal_t, value)
        && offset_of!(Signal, watchers) == offset_of!(amd_signal_t, reserved1)
        && offset_of!(Signal, start) == offset_of!(amd_signal_t, start_ts)
        && offset_of!(Signal, changes) == offset_of!(amd_signal_t, reserved3)
);

/// A part of the agent that waits for many signals at once.
#[derive(Clone, Copy)]
pub(crate) enum Watcher {
    Workers = 1,
    EventThread = 2,
}

/// A test of a signal's value.
#[derive(Clone, Copy)]
pub(crate) struct Condition {
    kind: hsa_signal_condition_t,
    operand: i64,
}

impl Condition {
    pub(crate) const ZERO: Self = Self { kind: HSA_SIGNAL_CONDITION_EQ, operand: 0 };

    pub(crate) fn new(kind: hsa_signal_condition_t, operand: i64) -> Option<Self> {
        (kind <= HSA_SIGNAL_CONDITION_GTE).then_some(Self { kind, operand })
    }

    pub(crate) fn holds(self, value: i64) -> bool {
        match self.kind {
            HSA_SIGNAL_CONDITION_EQ => value == self.operand,
            HSA_SIGNAL_CONDITION_NE => value != self.operand,
            HSA_SIGNAL_CONDITION_LT => value < self.operand,
            _ => value >= self.operand,
        }
    }
}

impl Signal {
    pub(crate) fn handle(&self) -> hsa_signal_t {
        hsa_signal_t { handle: std::ptr::from_ref(self) as u64 }
    }

    pub(crate) fn is_doorbell(&self) -> bool {
        self.kind.load(Relaxed) == i64::from(AMD_SIGNAL_KIND_DOORBELL)
    }

    /// Whether it is live, and has a count left for some work to complete.
    pub(crate) fn is_pending(&self) -> bool {
        self.kind.load(Relaxed) != i64::from(AMD_SIGNAL_KIND_INVALID) && self.load() > 0
    }

    pub(crate) fn load(&self) -> i64 {
        self.value.load(SeqCst)
    }

    /// A store through this wakes nobody. A barrier packet sees it all the same, by polling.
    pub(crate) fn value_pointer(&self) -> *mut i64 {
        self.value.as_ptr()
    }

    /// Reads the value, and arranges for `watcher` to be woken when it next changes.
    pub(crate) fn watch(&self, watcher: Watcher) -> i64 {
        self.watchers.fetch_or(watcher as u32, SeqCst);
        self.load()
    }

    pub(crate) fn store(&self, value: i64) {
        if self.is_doorbell() {
            // Producers may ring out of order.
            self.value.fetch_max(value, SeqCst);
            if self.waiters.load(SeqCst) == 0 {
                scheduler::wake();
            }
        } else {
            self.value.store(value, SeqCst);
            self.notify();
        }
    }

    pub(crate) fn store_silently(&self, value: i64) {
        self.value.store(value, Relaxed);
    }

    pub(crate) fn add(&self, amount: i64) {
        self.value.fetch_add(amount, SeqCst);
        self.notify();
    }

    /// Marks a packet or a copy as done. `start` is when it began, if it is being profiled.
    pub(crate) fn complete(&self, start: Option<u64>) {
        if let Some(start) = start {
            self.start.store(start, Relaxed);
            self.end.store(clock::now(), Relaxed);
        }
        self.add(-1);
    }

    /// When the last profiled work that completed it began and ended.
    pub(crate) fn times(&self) -> (u64, u64) {
        (self.start.load(Relaxed), self.end.load(Relaxed))
    }

    fn notify(&self) {
        if self.waiters.load(SeqCst) != 0 {
            self.changes.fetch_add(1, SeqCst);
            os::futex_wake_all(&self.changes);
        }
        if self.watchers.load(SeqCst) != 0 {
            let watchers = self.watchers.swap(0, SeqCst);
            if watchers & Watcher::Workers as u32 != 0 {
                scheduler::wake();
            }
            if watchers & Watcher::EventThread as u32 != 0 {
                events::wake();
            }
        }
    }

    /// Waits until `condition` holds or `timeout` nanoseconds pass. Returns the last value seen.
    pub(crate) fn wait(&self, condition: Condition, timeout: u64) -> i64 {
        let mut value = 0;
        let mut holds = || {
            value = self.load();
            condition.holds(value)
        };
        if !holds() && !clock::spin(timeout.min(SPIN), &mut holds) && timeout > SPIN {
            let deadline = clock::now().saturating_add(timeout - SPIN);
            self.waiters.fetch_add(1, SeqCst);
            loop {
                let changes = self.changes.load(SeqCst);
                let left = deadline.saturating_sub(clock::now());
                if holds() || left == 0 {
                    break;
                }
                os::futex_wait(&self.changes, changes, Duration::from_nanos(left));
            }
            self.waiters.fetch_sub(1, SeqCst);
        }
        value
    }

    /// Stops this doorbell from waking a worker, until the result is dropped. The caller must
    /// look at the queue again after that.
    pub(crate) fn attend(&self) -> Attendance<'_> {
        self.waiters.fetch_add(1, SeqCst);
        Attendance(self)
    }
}

pub(crate) struct Attendance<'a>(&'a Signal);

impl Drop for Attendance<'_> {
    fn drop(&mut self) {
        self.0.waiters.fetch_sub(1, SeqCst);
    }
}

/// All signals.
pub(crate) struct Slab {
    signals: &'static [Signal],
    /// The destroyed signals, and how many have ever been used. The first is never handed out:
    /// it is the mailbox that a kernel writes to before it raises an interrupt.
    free: Mutex<(Vec<&'static Signal>, usize)>,
}

impl Slab {
    const CAPACITY: usize = 1 << 20;

    pub(crate) fn new(devices: &[Device]) -> Result<Self> {
        let len = (Self::CAPACITY * size_of::<Signal>()) as u64;
        let start = std::mem::ManuallyDrop::new(Mapping::zeroed(len)?).start;
        // SAFETY: the pages are never unmapped. They hold only atomics, which any bytes are valid
        // for and which devices may write.
        let signals = unsafe {
            devices.iter().for_each(|device| device.table.map(Span::identity(start, len, true)));
            std::slice::from_raw_parts(start as *const Signal, Self::CAPACITY)
        };
        Ok(Self { signals, free: Mutex::new((Vec::new(), 1)) })
    }

    pub(crate) fn create(&self, value: i64) -> Result<&'static Signal> {
        self.take(AMD_SIGNAL_KIND_USER, value, 0)
    }

    /// Its value is the index of the last packet that it was rung for.
    pub(crate) fn create_doorbell(&self, queue: u64) -> Result<&'static Signal> {
        self.take(AMD_SIGNAL_KIND_DOORBELL, -1, queue)
    }

    fn take(&self, kind: amd_signal_kind_t, value: i64, queue: u64) -> Result<&'static Signal> {
        let (free, used) = &mut *self.free.lock();
        let signal = free.pop().or_else(|| self.signals.get(*used).inspect(|_| *used += 1));
        let signal = signal.ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        let index = self.signals.element_offset(signal).unwrap_or(0);
        signal.event_id.store(index as u32, Relaxed);
        signal.event_mailbox_ptr.store(self.signals[0].value.as_ptr() as u64, Relaxed);
        signal.value.store(value, Relaxed);
        signal.start.store(0, Relaxed);
        signal.end.store(0, Relaxed);
        signal.queue.store(queue, Relaxed);
        signal.kind.store(kind.into(), SeqCst);
        Ok(signal)
    }

    pub(crate) fn destroy(&self, signal: &'static Signal) {
        if signal.kind.swap(AMD_SIGNAL_KIND_INVALID.into(), SeqCst) != 0 {
            self.free.lock().0.push(signal);
        }
    }

    /// Wakes the waiters of a signal that a kernel has changed. Device libraries send at least
    /// the low byte of its event id.
    pub(crate) fn interrupt(&self, payload: u32) {
        let used = self.free.lock().1;
        self.signals[..used]
            .iter()
            .skip(payload as usize % 256)
            .step_by(256)
            .for_each(Signal::notify);
    }

    /// The live signal that `handle` names.
    pub(crate) fn get(&self, handle: hsa_signal_t) -> Result<&'static Signal> {
        let offset = (handle.handle as usize).wrapping_sub(self.signals.as_ptr() as usize);
        let signal = self.signals.get(offset / size_of::<Signal>());
        let live = |signal: &&Signal| signal.kind.load(Relaxed) != 0;
        let signal = signal.filter(|_| offset.is_multiple_of(size_of::<Signal>())).filter(live);
        signal.ok_or(HSA_STATUS_ERROR_INVALID_SIGNAL)
    }

    /// The live signal that `address` is a byte of.
    pub(crate) fn holding(&self, address: u64) -> Option<&'static Signal> {
        self.get(hsa_signal_t { handle: address - address % align_of::<Signal>() as u64 }).ok()
    }

    /// Like [`Self::get`], for a field in which 0 means no signal.
    pub(crate) fn optional(&self, handle: hsa_signal_t) -> Result<Option<&'static Signal>> {
        (handle.handle != 0).then(|| self.get(handle)).transpose()
    }
}
