//! What every exported function shares: the panic guard, handles, and pointer arguments.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hip_sys::{RtcResult, hiprtcResult};
use parking_lot::Mutex;

pub(crate) type Result<T> = std::result::Result<T, RtcResult>;

/// Exports C functions. Each body succeeds by reaching its end, and may rely on the C contract.
macro_rules! entry {
    ($($(#[$doc:meta])* fn $name:ident($($param:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Each pointer is null or valid for what hiprtc does with it.
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "not every body follows a pointer")]
        #[allow(clippy::too_many_arguments, reason = "the signature is C's")]
        pub unsafe extern "C" fn $name($($param: $type),*) -> hip_sys::hiprtcResult {
            $crate::entry::guarded(|| {
                // SAFETY: a body passes on only what its caller has vouched for.
                unsafe { $body };
                Ok(())
            })
        }
    )*};
}

pub(crate) fn guarded(body: impl FnOnce() -> Result<()>) -> hiprtcResult {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(RtcResult::InternalError));
    result.err().unwrap_or(RtcResult::Success).into()
}

pub(crate) fn require(condition: bool) -> Result<()> {
    condition.then_some(()).ok_or(RtcResult::InvalidInput)
}

pub(crate) fn writable<T>(pointer: *mut T) -> Result<NonNull<T>> {
    NonNull::new(pointer).ok_or(RtcResult::InvalidInput)
}

/// # Safety
/// `text` is null or ends with a NUL.
pub(crate) unsafe fn text<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller vouches for the NUL.
    require(!text.is_null()).map(|()| unsafe { CStr::from_ptr(text) })
}

/// Says on standard error what a result code cannot.
pub(crate) fn report(error: &rtc::Error) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "hiprtc: {}", error.to_string().trim_end());
}

/// The live objects of one kind. No number is a handle twice, so a stale or foreign one finds none.
pub(crate) struct Handles<T> {
    live: Mutex<BTreeMap<usize, Arc<Mutex<T>>>>,
    /// The result for a handle that is not here.
    unknown: RtcResult,
}

impl<T> Handles<T> {
    pub(crate) const fn new(unknown: RtcResult) -> Self {
        Self { live: Mutex::new(BTreeMap::new()), unknown }
    }

    pub(crate) fn insert<H>(&self, value: T) -> *mut H {
        /// No process can map these addresses.
        static NEXT: AtomicUsize = AtomicUsize::new(0x40 << 56);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.live.lock().insert(handle, Arc::new(Mutex::new(value)));
        std::ptr::without_provenance_mut(handle)
    }

    pub(crate) fn get<H>(&self, handle: *mut H) -> Result<Arc<Mutex<T>>> {
        self.live.lock().get(&handle.addr()).cloned().ok_or(self.unknown)
    }

    pub(crate) fn remove<H>(&self, handle: *mut H) -> Result<()> {
        self.live.lock().remove(&handle.addr()).map(drop).ok_or(self.unknown)
    }
}
