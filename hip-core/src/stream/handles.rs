//! `hipStream_t`, and the per-thread streams that it can name.

use std::borrow::Cow;
use std::cell::RefCell;

use hip_sys::{StreamFlags, hipStream_t, hipStreamLegacy, hipStreamPerThread};

use crate::error::{Code, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::{Device, Event, Stream};

static HANDLES: HandleTable<Stream> = HandleTable::new(Tag::Stream);

/// A thread's own streams. Nothing can name them once it ends, so they leave their captures.
struct PerThread(RefCell<Vec<Stream>>);

impl Drop for PerThread {
    fn drop(&mut self) {
        if crate::check_process().is_ok() {
            self.0.get_mut().iter().for_each(Stream::abandon_capture);
        }
    }
}

thread_local! {
    static PER_THREAD: PerThread = const { PerThread(RefCell::new(Vec::new())) };
}

/// Ends the handles of a device's streams and events.
pub(crate) fn release_all(device: Device) {
    crate::capture::release_all(device);
    HANDLES.remove_where(|stream| stream.device() == device);
    Event::release_all(device);
}

impl Device {
    /// This thread's own blocking stream.
    pub fn per_thread_stream(self) -> Result<Stream> {
        let own = PER_THREAD.try_with(|streams| {
            let mut streams = streams.0.borrow_mut();
            if let Some(stream) = streams.iter().find(|stream| stream.device() == self) {
                return Ok(stream.clone());
            }
            let stream = Stream::new(self, StreamFlags::empty(), 0)?;
            streams.push(stream.clone());
            Ok(stream)
        });
        // A destructor may run after the thread's streams are gone. The null stream follows them.
        own.unwrap_or_else(|_| self.null_stream().cloned())
    }
}

impl Stream {
    /// Gives it a handle, which keeps it alive until [`Stream::destroy`].
    pub fn into_handle(self) -> hipStream_t {
        HANDLES.insert(self)
    }

    /// The stream that a handle names. The null, legacy and per-thread ones are the current device's.
    #[inline(always)]
    pub fn from_handle(handle: hipStream_t) -> Result<Cow<'static, Self>> {
        if handle.is_null() || handle == hipStreamLegacy {
            return Device::current()?.null_stream().map(Cow::Borrowed);
        }
        if handle == hipStreamPerThread {
            return Device::current()?.per_thread_stream().map(Cow::Owned);
        }
        match HANDLES.get(handle) {
            Some(stream) => Ok(Cow::Owned(stream)),
            None => fail!(ContextIsDestroyed, "{handle:p} is not a live stream"),
        }
    }

    /// [`Stream::from_handle`], for the calls that report a stale one as `stale`.
    #[inline]
    pub fn from_handle_or(handle: hipStream_t, stale: Code) -> Result<Cow<'static, Self>> {
        Self::from_handle(handle).map_err(|error| match error.code() {
            Code::ContextIsDestroyed => error.recode(stale),
            _ => error,
        })
    }

    /// Checks that it is a stream of the current device, as a launch from C needs outside a capture.
    #[inline(always)]
    pub fn check_current(&self) -> Result<()> {
        let (own, current) = (self.device(), Device::current()?);
        if own != current && !self.is_capturing() {
            fail!(InvalidHandle, "the stream is on {own:?}, but {current:?} is current");
        }
        Ok(())
    }

    /// Follows the beginning of a capture on the stream that `handle` named. If another thread has
    /// ended that handle meanwhile, the capture ends too, as nothing else could end it.
    pub fn confirm_capture(&self, handle: hipStream_t) -> Result<()> {
        Self::from_handle(handle).map(drop).inspect_err(|_| self.abandon_capture())
    }

    /// Ends a handle. The stream's work goes on, and it leaves its capture.
    pub fn destroy(handle: hipStream_t) -> Result<()> {
        if handle.is_null() || handle == hipStreamLegacy || handle == hipStreamPerThread {
            fail!(InvalidHandle, "the null and per-thread streams cannot be destroyed");
        }
        let Some(stream) = HANDLES.remove(handle) else {
            fail!(ContextIsDestroyed, "{handle:p} is not a live stream");
        };
        stream.abandon_capture();
        Ok(())
    }
}
