//! Events: places in a stream that can be waited for and timed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_sys::{EventFlags, hipEvent_t};

use crate::backend::{Command, Marker};
use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::{Device, Stream};

static HANDLES: HandleTable<Event> = HandleTable::new(Tag::Event);

/// A place in a stream. Until it is first recorded it counts as reached. Clones are the same event.
#[derive(Clone)]
pub struct Event(Arc<State>);

struct State {
    device: Device,
    timed: bool,
    marker: Box<dyn Marker>,
    recorded: AtomicBool,
}

impl Event {
    /// Makes an event for the streams of `device`.
    pub fn new(device: Device, flags: EventFlags) -> Result<Self> {
        let scopes = EventFlags::RELEASE_TO_DEVICE
            | EventFlags::RELEASE_TO_SYSTEM
            | EventFlags::DISABLE_SYSTEM_FENCE;
        let timed = !flags.contains(EventFlags::DISABLE_TIMING);
        if !EventFlags::all().contains(flags) || (flags & scopes).bits().count_ones() > 1 {
            fail!(InvalidValue, "{:#x} is not an event's flags", flags.bits());
        }
        if flags.contains(EventFlags::INTERPROCESS) {
            if timed {
                fail!(InvalidValue, "an interprocess event must have timing disabled");
            }
            fail!(NotSupported, "interprocess events are not supported");
        }
        device.check()?;
        let marker = device.0.driver.create_marker(timed)?;
        Ok(Self(Arc::new(State { device, timed, marker, recorded: AtomicBool::new(false) })))
    }

    /// Moves it to the end of `stream`'s work so far.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        let (own, other) = (self.0.device, stream.device());
        if own != other {
            fail!(InvalidHandle, "an event of {own:?} cannot be recorded on {other:?}");
        }
        // SAFETY: the marker belongs to the stream's device.
        unsafe { stream.submit(&Command::Record(&*self.0.marker)) }?;
        self.0.recorded.store(true, Ordering::Release);
        Ok(())
    }

    /// Whether the work before it has retired.
    pub fn is_done(&self) -> Result<bool> {
        self.0.device.check()?;
        self.recorded().map_or(Ok(true), Marker::reached)
    }

    /// Waits for the work before it.
    pub fn synchronize(&self) -> Result<()> {
        self.recorded().map_or(Ok(()), Marker::wait)?;
        self.0.device.check()
    }

    /// Milliseconds on the device's clock from `start` to this event. Both must have been reached.
    pub fn elapsed_since(&self, start: &Self) -> Result<f32> {
        if self.0.device != start.0.device {
            fail!(InvalidHandle, "the events are of {:?} and {:?}", start.0.device, self.0.device);
        }
        let (Some(first), Some(last)) = (start.recorded(), self.recorded()) else {
            fail!(InvalidHandle, "an event that was never recorded has no time");
        };
        if !(self.0.timed && start.0.timed) {
            fail!(InvalidHandle, "an event with timing disabled has no time");
        }
        if !(start.is_done()? && self.is_done()?) {
            fail!(NotReady, "the work before an event has not finished");
        }
        last.since(first)
    }

    fn recorded(&self) -> Option<&dyn Marker> {
        self.0.recorded.load(Ordering::Acquire).then_some(&*self.0.marker)
    }

    /// Gives it a handle, which keeps it alive until [`Event::destroy`].
    pub fn into_handle(self) -> hipEvent_t {
        HANDLES.insert(self)
    }

    /// The event that a handle names.
    pub fn from_handle(handle: hipEvent_t) -> Result<Self> {
        HANDLES.get(handle).ok_or_else(|| unknown(handle))
    }

    /// Ends a handle. Streams that wait for the event still do.
    pub fn destroy(handle: hipEvent_t) -> Result<()> {
        HANDLES.remove(handle).map(drop).ok_or_else(|| unknown(handle))
    }
}

fn unknown(handle: hipEvent_t) -> Error {
    Error::new(Code::InvalidHandle, format!("{handle:p} is not a live event"))
}

impl Stream {
    /// Makes its later work wait for the place that `event` has now, on any device.
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        match event.recorded() {
            // SAFETY: the marker has been recorded.
            Some(marker) => unsafe { self.submit(&Command::Wait(marker)) },
            None => self.device().check(),
        }
    }
}
