//! What may not be done during a capture.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::{StreamCaptureMode, StreamFlags};

use super::{ANY_OPEN, Capture, Member, OPEN};
use crate::error::{Code, Error, Result, fail};
use crate::{Device, Stream};

thread_local! {
    // Neither has a destructor, so exit handlers can still use them.
    static MODE: Cell<StreamCaptureMode> = const { Cell::new(StreamCaptureMode::Global) };
    static THREAD: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    if THREAD.get() == 0 {
        THREAD.set(NEXT.fetch_add(1, Relaxed));
    }
    THREAD.get()
}

/// Sets which captures restrict this thread's calls, and gives the old mode. It starts as global.
pub fn exchange_mode(mode: StreamCaptureMode) -> StreamCaptureMode {
    MODE.replace(mode)
}

impl Capture {
    /// Whether this thread began it, and not in relaxed mode.
    fn is_own(&self) -> bool {
        self.mode != StreamCaptureMode::Relaxed && self.thread == this_thread()
    }

    fn is_global(&self) -> bool {
        self.mode == StreamCaptureMode::Global
    }
}

/// Fails if `picks` picks any captures, and invalidates them.
#[inline]
fn forbid(code: Code, what: &str, picks: fn(&Capture) -> bool) -> Result<()> {
    if !ANY_OPEN.load(Relaxed) {
        return Ok(());
    }
    let mut outcome = Ok(());
    for capture in OPEN.lock().iter_mut().filter(|capture| picks(capture)) {
        let (stream, mode) = (&capture.members[0].stream, capture.mode);
        let cause = format!("{what} is not allowed while {stream:?} captures in {mode:?} mode");
        outcome = Err(capture.invalidate(Error::new(code, cause)));
    }
    outcome
}

/// For a call that allocates, frees or waits. Unless this thread is in relaxed mode, its own strict
/// captures forbid that. In global mode, so do the global captures of other threads.
pub fn check_unsafe_call() -> Result<()> {
    let (code, what) = (Code::StreamCaptureUnsupported, "a call that may allocate, free or wait");
    match MODE.get() {
        StreamCaptureMode::Relaxed => Ok(()),
        StreamCaptureMode::ThreadLocal => forbid(code, what, Capture::is_own),
        _ => forbid(code, what, Capture::is_own)
            .and_then(|()| forbid(code, what, Capture::is_global)),
    }
}

/// For a synchronous copy or fill, which every capture forbids.
pub fn check_synchronous() -> Result<()> {
    forbid(Code::StreamCaptureImplicit, "a synchronous call on the null stream", |_| true)
}

/// For a wait for a whole device, which every capture forbids.
pub fn check_device_wait() -> Result<()> {
    forbid(Code::StreamCaptureUnsupported, "waiting for a device", |_| true)
}

/// For a change of settings, which this thread's strict captures and all global ones forbid, whatever
/// the thread's mode. They stay valid.
pub fn check_none_strict() -> Result<()> {
    if ANY_OPEN.load(Relaxed)
        && let Some(capture) = OPEN.lock().iter().find(|it| it.is_own() || it.is_global())
    {
        let (stream, mode) = (&capture.members[0].stream, capture.mode);
        fail!(StreamCaptureUnsupported, "{stream:?} is capturing in {mode:?} mode");
    }
    Ok(())
}

/// Whether a valid capture has a blocking stream, of `device` if one is given.
pub(super) fn any_blocking(device: Option<Device>) -> bool {
    let blocks = |Member { stream, .. }: &Member| {
        stream.flags() != StreamFlags::NON_BLOCKING && device.is_none_or(|it| it == stream.device())
    };
    ANY_OPEN.load(Relaxed)
        && OPEN.lock().iter().any(|it| it.broken.is_none() && it.members.iter().any(blocks))
}

impl Device {
    /// Whether one of its blocking streams is in a valid capture.
    pub fn has_blocking_capture(self) -> bool {
        any_blocking(Some(self))
    }
}

impl Stream {
    /// Fails if it is capturing, and invalidates the capture.
    #[inline]
    pub(crate) fn forbid_in_capture(&self, what: &str) -> Result<()> {
        if self.is_capturing() { self.break_capture(what) } else { Ok(()) }
    }

    #[cold]
    fn break_capture(&self, what: &str) -> Result<()> {
        let Some((mut capture, _)) = self.membership() else { return Ok(()) };
        let cause = format!("{what} cannot be captured, and {self:?} is capturing");
        Err(capture.invalidate(Error::new(Code::StreamCaptureUnsupported, cause)))
    }

    /// [`Stream::forbid_in_capture`] for work, which reports an earlier invalidation instead.
    #[inline]
    pub(crate) fn refuse_in_capture(&self, what: &str) -> Result<()> {
        if !self.is_capturing() {
            return Ok(());
        }
        self.membership().map_or(Ok(()), |(capture, _)| capture.check())?;
        self.break_capture(what)
    }

    /// For a call from C that waits for it, asks about it or sets its attributes.
    pub fn check_host_access(&self) -> Result<()> {
        self.forbid_in_capture("a call that waits for, queries or changes a stream")?;
        if self.is_null() { Ok(()) } else { check_unsafe_call() }
    }

    /// For `hipStreamAddCallback`, whose function no graph can hold.
    pub fn check_callback(&self) -> Result<()> {
        self.forbid_in_capture("a stream callback")?;
        if self.is_null() && any_blocking(None) { check_synchronous() } else { Ok(()) }
    }
}
