//! Events.

use std::ffi::c_uint;

use hip::raw::sys::{EventFlags, EventRecordFlags, hipEvent_t, hipStream_t};
use hip::raw::{Device, Event, Result, Stream};

use crate::entry::{known_flags, ready};
use crate::release::since_hip_7;

fn create(flags: c_uint) -> Result<hipEvent_t> {
    Event::new(Device::current()?, EventFlags::from_bits_retain(flags)).map(Event::into_handle)
}

entry! {
    /// Makes an event that keeps time.
    fn hipEventCreate(event: *mut hipEvent_t) {
        out!(event).set(create(0)?)
    }

    /// Makes an event.
    fn hipEventCreateWithFlags(event: *mut hipEvent_t, flags: c_uint) {
        out!(event).set(create(flags)?)
    }

    /// Ends an event's handle. Streams that wait for it still do.
    fn hipEventDestroy(event: hipEvent_t) {
        Event::destroy(event)
    }

    /// Moves an event to the end of a stream's work so far.
    fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) and hipEventRecord_spt, streams {
        Event::from_handle(event)?.record(&*streams.get(stream)?)
    }

    /// [`hipEventRecord`], with flags that matter only while a stream is captured.
    fn hipEventRecordWithFlags(event: hipEvent_t, stream: hipStream_t, flags: c_uint) {
        known_flags(flags, EventRecordFlags::all().bits())?;
        let (event, stream) = (Event::from_handle(event)?, Stream::from_handle(stream)?);
        if flags == 0 { event.record(&stream) } else { event.record_external(&stream) }
    }

    /// Waits for the work before an event.
    fn hipEventSynchronize(event: hipEvent_t) {
        let event = Event::from_handle(event)?;
        event.check_host_access()?;
        event.synchronize()
    }

    /// Returns `hipErrorNotReady` until the work before an event has finished.
    fn hipEventQuery(event: hipEvent_t) {
        let event = Event::from_handle(event)?;
        since_hip_7(|| event.check_host_access())?;
        ready(event.is_done()?)
    }

    /// Gives the milliseconds between two events, on the device's clock.
    fn hipEventElapsedTime(ms: *mut f32, start: hipEvent_t, stop: hipEvent_t) {
        out!(ms).set(Event::from_handle(stop)?.elapsed_since(&Event::from_handle(start)?)?)
    }
}
