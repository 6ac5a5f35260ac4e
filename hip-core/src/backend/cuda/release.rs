//! Releases that wait for an idle GPU, so that their callers need not.
//!
//! Before it frees memory, an array or a module, the driver waits for every running kernel, and
//! holds up all other threads' launches meanwhile. Its answer is ignored: a release fails only
//! after a fault or during exit, when it has taken everything back itself.
//!
//! It does the same before it loads code. A kernel may be waiting for one of the launches that are
//! held up, so finding the GPU idle is not enough: no kernel may start until the driver is done.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hip_sys::cuda::*;
use parking_lot::{Mutex, RwLock, RwLockWriteGuard};

use super::driver::{Gpu, Handle, wait_until};
use super::queue::Counts;
use crate::backend::Owner;
use crate::error::{Code, Result};

/// How long [`Gpu::alone_if_soon`] waits, and for how long it does not after waiting in vain.
const PATIENCE: Duration = Duration::from_millis(50);
const RESPITE: Duration = Duration::from_secs(1);
/// How long [`Gpu::alone`] keeps trying, and how long it lets kernels start between its attempts.
const LONGEST_DELAY: Duration = Duration::from_secs(10);
const INTERLUDE: Duration = Duration::from_millis(5);

thread_local! {
    /// Whether this thread is keeping kernels from starting, and has found the GPU idle.
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Sets [`IS_ALONE`] until it is dropped.
struct Alone;

impl Alone {
    fn new() -> Self {
        IS_ALONE.set(true);
        Self
    }
}

impl Drop for Alone {
    fn drop(&mut self) {
        IS_ALONE.set(false);
    }
}

pub(super) enum Resource {
    Memory(CUdeviceptr),
    /// Another process's memory.
    Attached(CUdeviceptr),
    Pinned(usize),
    Registered {
        address: usize,
        _owner: Owner,
    },
    Array(Handle<CUarray_st>),
    Mipmap(Handle<CUmipmappedArray_st>),
    Module(Handle<CUmod_st>),
}

type Listed = (Handle<CUstream_st>, Arc<Counts>);

#[derive(Default)]
pub(super) struct Releases {
    /// Exclusive while the driver may wait for kernels. Only a launch that meets that takes it.
    starts: RwLock<()>,
    is_halted: AtomicBool,
    /// The streams of all queues, by address. None is destroyed while it is listed.
    pub(super) streams: Mutex<BTreeMap<usize, Listed>>,
    waiting: Mutex<Vec<Resource>>,
    any_waiting: AtomicBool,
    /// When [`Gpu::alone_if_soon`] last ran out of patience.
    gave_up: Mutex<Option<Instant>>,
}

/// While it lives, no kernel starts but those that [`Gpu::is_idle`] can see.
struct Halt<'a> {
    releases: &'a Releases,
    _starts: RwLockWriteGuard<'a, ()>,
}

impl<'a> Halt<'a> {
    fn new(releases: &'a Releases, _starts: RwLockWriteGuard<'a, ()>) -> Self {
        releases.is_halted.store(true, Ordering::SeqCst);
        Self { releases, _starts }
    }
}

impl Drop for Halt<'_> {
    fn drop(&mut self) {
        self.releases.is_halted.store(false, Ordering::Release);
    }
}

impl Gpu {
    /// # Safety
    /// The resource is this GPU's, and nothing will use it again.
    pub(super) unsafe fn release(&self, resource: Resource) {
        self.releases.waiting.lock().push(resource);
        self.releases.any_waiting.store(true, Ordering::Release);
        self.release_if_idle();
    }

    /// Whether no queue has work, which is so after a fault too.
    pub(super) fn is_idle(&self) -> bool {
        // SAFETY: a listed stream is alive.
        let query = |stream| self.is_done(|api| unsafe { (api.cuStreamQuery)(stream) });
        let is_done = |(stream, counts): &Listed| counts.is_idle(|| query(stream.0)) != Ok(false);
        self.releases.streams.lock().values().all(is_done)
    }

    /// Makes the one `call` to the driver that starts a kernel in the queue with these `counts`.
    #[inline]
    pub(super) fn start_kernel<T>(&self, counts: &Counts, call: impl FnOnce() -> T) -> T {
        // A halt sets its flag and then reads this one, so one of the two sees the other.
        counts.is_starting.store(true, Ordering::SeqCst);
        let _permit = self.releases.is_halted.load(Ordering::SeqCst).then(|| {
            counts.is_starting.store(false, Ordering::Release);
            self.releases.starts.read()
        });
        let outcome = call();
        counts.is_starting.store(false, Ordering::Release);
        outcome
    }

    /// Keeps kernels from starting, and makes `call` if the running ones end within `patience`.
    fn try_alone<T>(&self, patience: Duration, call: impl FnOnce() -> T) -> Option<T> {
        let deadline = Instant::now() + patience;
        let _halt = Halt::new(&self.releases, self.releases.starts.try_write_until(deadline)?);
        let _ = wait_until(|| Ok(self.is_idle() || Instant::now() > deadline));
        self.is_idle().then(|| {
            let _mark = Alone::new();
            call()
        })
    }

    /// Makes a call in which the driver waits for every kernel, at a moment when none runs or can
    /// start. If no such moment comes, it leaves the waiting to the driver.
    pub(super) fn alone<T>(&self, mut call: impl FnMut() -> T) -> T {
        let (start, mut patience) = (Instant::now(), PATIENCE);
        while !IS_ALONE.get() && start.elapsed() < LONGEST_DELAY {
            if let Some(outcome) = self.try_alone(patience, &mut call) {
                return outcome;
            }
            // What is running may need a kernel that another thread is about to start.
            std::thread::sleep(INTERLUDE);
            patience *= 2;
        }
        call()
    }

    /// [`Gpu::alone`] for a call that can be done without, so running work gets only a moment to end.
    pub(super) fn alone_if_soon<T>(&self, call: impl FnOnce() -> T) -> Option<T> {
        let rests = self.releases.gave_up.lock().is_some_and(|at| at.elapsed() < RESPITE);
        if rests && !self.is_idle() {
            return None;
        }
        let outcome = self.try_alone(PATIENCE, call);
        if outcome.is_none() {
            *self.releases.gave_up.lock() = Some(Instant::now());
        }
        outcome
    }

    pub(super) fn release_if_idle(&self) {
        if self.releases.any_waiting.load(Ordering::Acquire)
            && let Some(_halt) =
                self.releases.starts.try_write().map(|it| Halt::new(&self.releases, it))
            && self.is_idle()
        {
            self.release_now();
        }
    }

    /// Runs `allocate`, and again if memory ran out while releases were waiting.
    pub(super) fn reclaiming(&self, mut allocate: impl FnMut() -> Result<()>) -> Result<()> {
        let release = || {
            self.releases.any_waiting.load(Ordering::Acquire) && self.alone(|| self.release_now())
        };
        match allocate() {
            Err(error) if error.code() == Code::OutOfMemory && release() => allocate(),
            result => result,
        }
    }

    /// Returns whether there was anything to release.
    fn release_now(&self) -> bool {
        self.releases.any_waiting.swap(false, Ordering::Acquire);
        let resources = std::mem::take(&mut *self.releases.waiting.lock());
        for resource in &resources {
            // SAFETY: whoever released it vouched for it, and it was listed once.
            let _ = unsafe {
                match *resource {
                    Resource::Memory(address) => call!(self, cuMemFree_v2(address)),
                    Resource::Attached(address) => call!(self, cuIpcCloseMemHandle(address)),
                    Resource::Pinned(address) => call!(self, cuMemFreeHost(address as *mut _)),
                    Resource::Registered { address, .. } => {
                        call!(self, cuMemHostUnregister(address as *mut _))
                    }
                    Resource::Array(Handle(array)) => call!(self, cuArrayDestroy(array)),
                    Resource::Mipmap(Handle(array)) => call!(self, cuMipmappedArrayDestroy(array)),
                    Resource::Module(Handle(module)) => call!(self, cuModuleUnload(module)),
                }
            };
        }
        !resources.is_empty()
    }
}
