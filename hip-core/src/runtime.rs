//! The process's one runtime. It starts at the first call that needs a device and never ends, so
//! that static destructors can still use it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::device::{DeviceState, visible};
use crate::error::{Result, fail};
use crate::memory::ManagedVariable;
use crate::{BackendKind, Device, backend, check};

/// What `hipRuntimeGetVersion` and `hipDriverGetVersion` report: HIP 7.2, with the patch number of
/// AMD's headers. A program may refuse a runtime that is older than the headers it was built with.
pub const VERSION: i32 = hip_sys::HIP_VERSION.cast_signed();

pub(crate) struct Runtime {
    pub(crate) backend: BackendKind,
    pub(crate) devices: Vec<DeviceState>,
}

static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
static EXITING: AtomicBool = AtomicBool::new(false);
static FORKED: AtomicBool = AtomicBool::new(false);

/// The runtime, started if need be.
#[inline]
pub(crate) fn get() -> Result<&'static Runtime> {
    check_process()?;
    RUNTIME.get().unwrap_or_else(first_use).as_ref().map_err(Clone::clone)
}

#[cold]
fn first_use() -> &'static Result<Runtime> {
    let runtime = RUNTIME.get_or_init(start);
    ManagedVariable::open_all();
    runtime
}

fn start() -> Result<Runtime> {
    extern "C" fn note_exit() {
        EXITING.store(true, Ordering::Relaxed);
    }
    extern "C" fn note_fork() {
        FORKED.store(true, Ordering::Relaxed);
        note_exit();
    }
    // SAFETY: the handler only stores to statics.
    unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
    let (backend, devices) = backend::open(check::choice())?;
    check::start(backend);
    let devices = visible::select(backend, devices)?;
    // Handlers run in reverse order, so this one runs before the driver's own destructors.
    // SAFETY: the handler only stores to a static.
    unsafe { libc::atexit(note_exit) };
    let devices = devices.into_iter().enumerate().map(|(i, d)| DeviceState::new(i, d)).collect();
    Ok(Runtime { backend, devices })
}

fn started() -> Option<&'static Runtime> {
    RUNTIME.get()?.as_ref().ok()
}

/// The back end, if the runtime has started.
pub(crate) fn backend() -> Option<BackendKind> {
    started().map(|runtime| runtime.backend)
}

/// Every device, or none if the runtime has not started.
pub(crate) fn devices() -> impl Iterator<Item = Device> {
    started().into_iter().flat_map(|runtime| &runtime.devices).map(Device)
}

/// Whether the process is running its exit handlers or is a forked child, when giving things back
/// is only a risk.
pub(crate) fn exiting() -> bool {
    EXITING.load(Ordering::Relaxed)
}

/// Whether [`check_process`] fails. A destructor that takes a lock or calls a driver asks first.
#[inline]
pub(crate) fn forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Fails in a child that was forked after the runtime started. It has none of the driver's threads
/// or queues, and any lock may be held for ever, so every call asks this first.
#[inline]
pub fn check_process() -> Result<()> {
    if forked() {
        fail!(NotInitialized, "this process was forked after its parent's first HIP call");
    }
    Ok(())
}

/// Starts the runtime, as `hipInit` does. Every other call does so when it needs to.
pub fn init(flags: u32) -> Result<()> {
    get()?;
    if flags != 0 {
        fail!(InvalidValue, "the flags must be 0, not {flags:#x}");
    }
    Ok(())
}
