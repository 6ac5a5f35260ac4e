//! `hip-core`'s `sync`, made of `loom`'s parts.

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{self, Relaxed};

use loom::cell::UnsafeCell;
pub(crate) use loom::thread::yield_now;

use crate::{Flaw, gpu, has};

/// `loom`'s locks cannot be made in a `const fn`, so this makes its own at the first use.
pub(crate) struct Mutex<T> {
    lock: OnceCell<loom::sync::Mutex<()>>,
    value: std::cell::RefCell<T>,
}

/// The fields are dropped in order.
pub(crate) struct MutexGuard<'a, T> {
    value: std::cell::RefMut<'a, T>,
    _lock: loom::sync::MutexGuard<'a, ()>,
}

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self { lock: OnceCell::new(), value: std::cell::RefCell::new(value) }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let _lock = self.lock.get_or_init(Default::default).lock().unwrap();
        MutexGuard { value: self.value.borrow_mut(), _lock }
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let _lock = self.lock.get_or_init(Default::default).try_lock().ok()?;
        Some(MutexGuard { value: self.value.borrow_mut(), _lock })
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Its cell is made at the first use too, because `loom` cannot see the `OnceLock` that orders the
/// making of a segment before its use.
pub(crate) struct RwLock<T> {
    lock: loom::sync::RwLock<()>,
    accesses: OnceCell<UnsafeCell<()>>,
    value: std::cell::RefCell<T>,
}

/// A borrow, and then the lock that allows it.
pub(crate) struct Guard<B, L>(B, L);

impl<T> RwLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { lock: Default::default(), accesses: OnceCell::new(), value: value.into() }
    }

    pub(crate) fn read(&self) -> impl Deref<Target = T> {
        let lock = self.lock.read().unwrap();
        self.accesses.get().inspect(|accesses| accesses.with(drop));
        Guard(self.value.borrow(), lock)
    }

    pub(crate) fn write(&self) -> impl DerefMut<Target = T> {
        let lock = (!has(Flaw::SharedWrite)).then(|| self.lock.write().unwrap());
        self.accesses.get_or_init(Default::default).with_mut(drop);
        Guard(self.value.borrow_mut(), lock)
    }
}

impl<B: Deref, L> Deref for Guard<B, L> {
    type Target = B::Target;

    fn deref(&self) -> &B::Target {
        &self.0
    }
}

impl<B: DerefMut, L> DerefMut for Guard<B, L> {
    fn deref_mut(&mut self) -> &mut B::Target {
        &mut self.0
    }
}

pub(crate) struct AtomicU64(loom::sync::atomic::AtomicU64);

impl AtomicU64 {
    pub(crate) fn new(value: u64) -> Self {
        Self(value.into())
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        self.0.store(value, if has(Flaw::RelaxedCount) { Relaxed } else { order });
    }
}

/// The header of a packet in the queue.
pub(crate) struct AtomicU32(*mut u32);

impl AtomicU32 {
    /// # Safety
    /// `slot` is one of the queue's.
    pub(crate) unsafe fn from_ptr(slot: *mut u32) -> Self {
        Self(slot)
    }

    pub(crate) fn store(&self, header: u32, order: Ordering) {
        let order = if has(Flaw::RelaxedHeader) { Relaxed } else { order };
        gpu::get().store_header(self.0.addr(), header, order);
    }
}
