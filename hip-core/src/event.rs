//! Events: places in a stream that can be waited for and timed.

use std::sync::{Arc, OnceLock};

use hip_sys::{EventFlags, hipEvent_t};
use parking_lot::Mutex;

use crate::capture::LastRecord;
use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::ipc::{IpcHandle, SharedEvent};
use crate::stream::Mark;
use crate::trace::debug;
use crate::{Device, Stream};

static HANDLES: HandleTable<Event> = HandleTable::new(Tag::Event);

/// A place in a stream. Until it is first recorded it counts as reached. Clones are the same event.
#[derive(Clone)]
pub struct Event(Arc<State>);

struct State {
    device: Device,
    timed: bool,
    handle: OnceLock<usize>,
    /// Its last recording. Whoever waits for it keeps that one, whatever is recorded later.
    mark: Mutex<Option<Arc<Mark>>>,
    /// What an interprocess event has in place of that.
    shared: Option<SharedEvent>,
    last_record: LastRecord,
}

impl Event {
    /// Makes an event for the streams of `device`.
    ///
    /// Every event sleeps in a long wait and releases to the whole system, which satisfies the flags
    /// that ask for either or for less.
    pub fn new(device: Device, flags: EventFlags) -> Result<Self> {
        let scopes = EventFlags::RELEASE_TO_DEVICE
            | EventFlags::RELEASE_TO_SYSTEM
            | EventFlags::DISABLE_SYSTEM_FENCE;
        let timed = !flags.contains(EventFlags::DISABLE_TIMING);
        if !EventFlags::all().contains(flags) || (flags & scopes).bits().count_ones() > 1 {
            fail!(InvalidValue, "{:#x} is not an event's flags", flags.bits());
        }
        if flags.contains(EventFlags::INTERPROCESS) && timed {
            fail!(InvalidValue, "an interprocess event must have timing disabled");
        }
        device.check()?;
        let shared = flags.contains(EventFlags::INTERPROCESS).then(SharedEvent::new).transpose()?;
        Ok(Self::with(device, timed, shared))
    }

    fn with(device: Device, timed: bool, shared: Option<SharedEvent>) -> Self {
        let (handle, mark, last_record) = Default::default();
        Self(Arc::new(State { device, timed, handle, mark, shared, last_record }))
    }

    /// `hipIpcGetEventHandle`. The handle is stale once the event has ended where it was made.
    pub fn export(&self) -> Result<IpcHandle> {
        match &self.0.shared {
            Some(shared) => self.0.device.check().map(|()| shared.handle()),
            None => fail!(InvalidConfiguration, "the event was not made to be interprocess"),
        }
    }

    /// `hipIpcOpenEventHandle`: another process's event, for the streams of `device`.
    pub fn import(device: Device, handle: &IpcHandle) -> Result<Self> {
        device.check()?;
        Ok(Self::with(device, false, Some(SharedEvent::open(handle)?)))
    }

    /// Moves it to the end of `stream`'s work so far. In a capture, it only stands for that work.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        if stream.is_capturing() {
            return self.record_captured(stream);
        }
        self.check_device(stream)?;
        self.0.last_record.note(stream);
        if let Some(shared) = &self.0.shared {
            return shared.record(stream);
        }
        stream.record(&self.0.mark, self.0.timed)
    }

    pub(crate) fn last_record(&self) -> &LastRecord {
        &self.0.last_record
    }

    /// Checks that `stream` can record it.
    pub(crate) fn check_device(&self, stream: &Stream) -> Result<()> {
        let (own, other) = (self.0.device, stream.device());
        if own != other {
            fail!(InvalidHandle, "an event of {own:?} cannot be recorded on {other:?}");
        }
        Ok(())
    }

    /// Whether the work before it has retired.
    pub fn is_done(&self) -> Result<bool> {
        self.forbid_if_captured()?;
        self.0.device.check()?;
        if let Some(shared) = &self.0.shared {
            return shared.is_done();
        }
        self.recorded().map_or(Ok(true), |mark| mark.reached())
    }

    /// Waits for the work before it.
    pub fn synchronize(&self) -> Result<()> {
        self.forbid_if_captured()?;
        self.0.device.check()?;
        if let Some(shared) = &self.0.shared {
            shared.synchronize()?;
        } else if let Some(mark) = self.recorded() {
            debug!(Sync, "the host waits for an event of {:?}", self.0.device);
            mark.wait()?;
            self.0.device.settle_pools();
        }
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
        self.0.device.check()?;
        if !(first.reached()? && last.reached()?) {
            fail!(NotReady, "the work before an event has not finished");
        }
        last.since(&first)
    }

    fn recorded(&self) -> Option<Arc<Mark>> {
        self.0.mark.lock().clone()
    }

    /// Gives it a handle, which keeps it alive until [`Event::destroy`].
    pub fn into_handle(self) -> hipEvent_t {
        let handle: hipEvent_t = HANDLES.insert(self.clone());
        self.0.handle.get_or_init(|| handle.addr());
        handle
    }

    /// The first handle that it was given, which may have ended, or else null.
    pub fn handle(&self) -> hipEvent_t {
        std::ptr::without_provenance_mut(self.0.handle.get().copied().unwrap_or(0))
    }

    pub(crate) fn device(&self) -> Device {
        self.0.device
    }

    /// The event that a handle names.
    pub fn from_handle(handle: hipEvent_t) -> Result<Self> {
        HANDLES.get(handle).ok_or_else(|| unknown(handle))
    }

    /// Ends a handle. Streams that wait for the event still do.
    pub fn destroy(handle: hipEvent_t) -> Result<()> {
        match HANDLES.remove(handle) {
            Some(_) => Ok(()),
            None if handle.is_null() => Err(unknown(handle)),
            None => Err(unknown(handle).recode(Code::ContextIsDestroyed)),
        }
    }

    pub(crate) fn release_all(device: Device) {
        HANDLES.remove_where(|event| event.0.device == device);
    }
}

fn unknown(handle: hipEvent_t) -> Error {
    Error::new(Code::InvalidHandle, format!("{handle:p} is not a live event"))
}

impl Stream {
    /// Makes its later work wait for the place that `event` has now, on any device. If that is in
    /// a capture, the stream joins it.
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        if self.wait_captured(event)? { Ok(()) } else { self.follow_event(event) }
    }

    /// Waits for the last recording of `event` that really happened, whatever has been captured.
    pub(crate) fn follow_event(&self, event: &Event) -> Result<()> {
        if let Some(shared) = &event.0.shared {
            return shared.hold(self);
        }
        match event.recorded() {
            Some(mark) => {
                debug!(Sync, "{self:?} follows an event of {:?}", event.0.device);
                self.follow(mark)
            }
            None => self.device().check(),
        }
    }
}
