//! Releases that wait for an idle GPU, so that their callers need not.
//!
//! Before it frees memory, an array or a module, the driver waits for every running kernel, and
//! holds up all other threads' launches meanwhile. Its answer is ignored: a release fails only
//! after a fault or during exit, when it has taken everything back itself.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hip_sys::cuda::*;
use parking_lot::Mutex;

use super::driver::{Gpu, Handle};
use crate::backend::Owner;
use crate::error::{Code, Result};

/// How long [`Gpu::becomes_idle`] waits, and for how long it does not after waiting in vain.
const PATIENCE: Duration = Duration::from_millis(50);
const RESPITE: Duration = Duration::from_secs(1);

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

#[derive(Default)]
pub(super) struct Releases {
    /// The streams of all queues. None is destroyed while it is listed.
    pub(super) streams: Mutex<Vec<Handle<CUstream_st>>>,
    waiting: Mutex<Vec<Resource>>,
    any_waiting: AtomicBool,
    /// When [`Gpu::becomes_idle`] last ran out of patience.
    gave_up: Mutex<Option<Instant>>,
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
        self.releases.streams.lock().iter().all(|stream| query(stream.0) != Ok(false))
    }

    /// Gives running work a moment to end, as loading code would wait for it without limit.
    pub(super) fn becomes_idle(&self) -> bool {
        let (start, mut gave_up) = (Instant::now(), self.releases.gave_up.lock());
        if gave_up.is_some_and(|at| at.elapsed() < RESPITE) {
            return self.is_idle();
        }
        while !self.is_idle() {
            if start.elapsed() > PATIENCE {
                *gave_up = Some(Instant::now());
                return false;
            }
            std::thread::sleep(PATIENCE / 100);
        }
        true
    }

    pub(super) fn release_if_idle(&self) {
        if self.releases.any_waiting.load(Ordering::Acquire) && self.is_idle() {
            self.release_now();
        }
    }

    /// Runs `allocate`, and again if memory ran out while releases were waiting.
    pub(super) fn reclaiming(&self, mut allocate: impl FnMut() -> Result<()>) -> Result<()> {
        match allocate() {
            Err(error) if error.code() == Code::OutOfMemory && self.release_now() => allocate(),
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
