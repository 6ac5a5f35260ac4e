//! Streams.

use std::borrow::Cow;
use std::ffi::{c_int, c_uint, c_ulonglong, c_void};

use hip::raw::sys::{
    EventWaitFlags, StreamFlags, hipDevice_t, hipEvent_t, hipLaunchAttributeID,
    hipLaunchAttributeValue, hipStream_t,
};
use hip::raw::{Code, Device, Error, Event, Result, Stream};

use crate::entry::{known_flags, null, optional, ready};

fn create(flags: c_uint, priority: c_int) -> Result<hipStream_t> {
    let flags = StreamFlags::from_bits_retain(flags);
    Stream::new(Device::current()?, flags, priority).map(Stream::into_handle)
}

/// The newer calls have a code of their own for a stale handle.
pub(crate) fn live(stream: hipStream_t) -> Result<Cow<'static, Stream>> {
    Stream::from_handle_or(stream, Code::InvalidHandle)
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
        let stream = streams.get(stream)?;
        stream.check_host_access()?;
        stream.synchronize()
    }

    /// Returns `hipErrorNotReady` while a stream has work.
    fn hipStreamQuery(stream: hipStream_t) and hipStreamQuery_spt, streams {
        let stream = streams.get(stream)?;
        stream.check_host_access()?;
        ready(stream.is_done()?)
    }

    /// Makes a stream's later work wait for an event.
    fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint)
    and hipStreamWaitEvent_spt, streams {
        known_flags(flags, EventWaitFlags::all().bits())?;
        let (event, stream) = (Event::from_handle(event)?, streams.get(stream)?);
        if flags == 0 { stream.wait_event(&event) } else { stream.wait_external(&event) }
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

    /// Returns a stream's device, or -1.
    fn hipGetStreamDeviceId(stream: hipStream_t) -> c_int {
        Ok(Stream::from_handle(stream).map_or(-1, |stream| stream.device().ordinal() as c_int))
    }

    /// Gives a number that no other stream of the process has.
    fn hipStreamGetId(stream: hipStream_t, id: *mut c_ulonglong) {
        out!(id).set(live(stream)?.id())
    }

    /// Gives a stream's synchronization policy or priority.
    fn hipStreamGetAttribute(stream: hipStream_t, attr: hipLaunchAttributeID,
                             value: *mut hipLaunchAttributeValue) {
        out!(value).set(live(stream)?.attribute(attr.try_into()?)?)
    }

    /// Sets a stream's synchronization policy.
    fn hipStreamSetAttribute(stream: hipStream_t, attr: hipLaunchAttributeID,
                             value: *const hipLaunchAttributeValue) {
        let value = value.as_ref().ok_or_else(|| null("value"))?;
        let stream = live(stream)?;
        stream.check_host_access()?;
        stream.set_attribute(attr.try_into()?, value)
    }

    /// Gives one stream the synchronization policy of another.
    fn hipStreamCopyAttributes(dst: hipStream_t, src: hipStream_t) {
        live(dst)?.set_policy(live(src)?.policy());
        Ok(())
    }

    /// Makes a stream for some compute units, which must be all of them.
    fn hipExtStreamCreateWithCUMask(stream: *mut hipStream_t, words: u32, mask: *const u32) {
        if stream.is_null() {
            return Err(Error::new(Code::InvalidHandle, "`stream` is a null pointer"));
        }
        if mask.is_null() {
            return Err(null("mask"));
        }
        let mask = std::slice::from_raw_parts(mask, words as usize);
        out!(stream).set(Stream::with_unit_mask(Device::current()?, mask)?.into_handle())
    }

    /// Gives the compute units that a stream may use.
    fn hipExtStreamGetCUMask(stream: hipStream_t, words: u32, mask: *mut u32) {
        out!(mask);
        let units = Stream::from_handle(stream)?.unit_mask(words as usize)?;
        mask.copy_from_nonoverlapping(units.as_ptr(), units.len());
        Ok(())
    }

    /// Gives the `hsa_queue_t*` or the `CUstream` behind a stream.
    fn hipExtStreamGetNativeHandle(queue: *mut *mut c_void, stream: hipStream_t) {
        out!(queue).set(Stream::from_handle(stream)?.native().as_ptr())
    }
}
