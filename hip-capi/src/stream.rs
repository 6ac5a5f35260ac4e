//! Streams.

use std::ffi::{c_int, c_uint};

use hip::raw::sys::{EventWaitFlags, StreamFlags, hipDevice_t, hipEvent_t, hipStream_t};
use hip::raw::{Device, Event, Result, Stream};

use crate::entry::{known_flags, null, optional, ready};

fn create(flags: c_uint, priority: c_int) -> Result<hipStream_t> {
    let flags = StreamFlags::from_bits_retain(flags);
    Stream::new(Device::current()?, flags, priority).map(Stream::into_handle)
}

entry! {
    /// Makes a stream that is ordered against the null stream.
    fn hipStreamCreate(stream: *mut hipStream_t) {
        out!(stream).set(create(0, 0)?)
    }

    /// Makes a blocking or a non-blocking stream.
    fn hipStreamCreateWithFlags(stream: *mut hipStream_t, flags: c_uint) {
        out!(stream).set(create(flags, 0)?)
    }

    /// Makes a stream with a priority, which is clamped to the device's range.
    fn hipStreamCreateWithPriority(stream: *mut hipStream_t, flags: c_uint, priority: c_int) {
        out!(stream).set(create(flags, priority)?)
    }

    /// Gives the range of priorities.
    fn hipDeviceGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) {
        optional(least, Stream::PRIORITY_RANGE.0)?;
        optional(greatest, Stream::PRIORITY_RANGE.1)
    }

    /// Ends a stream's handle. Its work goes on.
    fn hipStreamDestroy(stream: hipStream_t) {
        Stream::destroy(stream)
    }

    /// Waits for a stream's work.
    fn hipStreamSynchronize(stream: hipStream_t) and hipStreamSynchronize_spt, streams {
        streams.get(stream)?.synchronize()
    }

    /// Returns `hipErrorNotReady` while a stream has work.
    fn hipStreamQuery(stream: hipStream_t) and hipStreamQuery_spt, streams {
        ready(streams.get(stream)?.is_done()?)
    }

    /// Makes a stream's later work wait for an event.
    fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint)
    and hipStreamWaitEvent_spt, streams {
        known_flags(flags, EventWaitFlags::all().bits())?;
        let event = Event::from_handle(event)?;
        streams.get(stream)?.wait_event(&event)
    }

    /// Gives the flags of a stream other than the null one.
    fn hipStreamGetFlags(stream: hipStream_t, flags: *mut c_uint) and hipStreamGetFlags_spt, streams {
        if streams.handle(stream).is_null() {
            return Err(null("stream"));
        }
        out!(flags).set(streams.get(stream)?.flags().bits())
    }

    /// Gives a stream's priority.
    fn hipStreamGetPriority(stream: hipStream_t, priority: *mut c_int)
    and hipStreamGetPriority_spt, streams {
        out!(priority).set(streams.get(stream)?.priority())
    }

    /// Gives a stream's device.
    fn hipStreamGetDevice(stream: hipStream_t, device: *mut hipDevice_t) {
        out!(device).set(Stream::from_handle(stream)?.device().ordinal() as hipDevice_t)
    }
}
