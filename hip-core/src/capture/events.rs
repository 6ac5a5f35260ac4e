//! Events in a capture, which fork it to other streams and join them again.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{ANY_OPEN, Capture, Member, OPEN, check_unsafe_call, locate};
use crate::error::{Code, Error, Result, fail};
use crate::{Event, Stream, Work};

/// Where an event was last recorded.
#[derive(Default)]
pub(crate) struct LastRecord {
    /// The stream's id, or zero for a null stream.
    stream: AtomicU64,
    /// The capture's id, or zero. It means nothing once that capture has ended.
    capture: AtomicU64,
}

impl LastRecord {
    /// Notes a recording that really happens.
    pub(crate) fn note(&self, stream: &Stream) {
        self.stream.store(if stream.is_null() { 0 } else { stream.id() }, Relaxed);
        self.capture.store(0, Relaxed);
    }

    /// Its place in a capture's table. A later event at this address writes there before it reads.
    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn capture_in(&self, open: &[Capture]) -> Option<usize> {
        open.iter().position(|capture| capture.id == self.capture.load(Relaxed))
    }

    fn stream_is_in(&self, capture: &Capture) -> bool {
        capture.members.iter().any(|member| member.stream.id() == self.stream.load(Relaxed))
    }
}

impl Event {
    /// Makes it stand for the dependencies of a capturing stream.
    #[cold]
    pub(crate) fn record_captured(&self, stream: &Stream) -> Result<()> {
        let (mut capture, member) = stream.valid_membership()?;
        let (last, nodes) = (self.last_record(), capture.members[member].dependencies.clone());
        capture.events.insert(last.key(), nodes);
        last.stream.store(0, Relaxed);
        last.capture.store(capture.id, Relaxed);
        Ok(())
    }

    /// [`Event::record`]. In a capture it also adds a node, which records the event at each replay.
    pub fn record_external(&self, stream: &Stream) -> Result<()> {
        if !stream.is_capturing() {
            return self.record(stream);
        }
        self.check_device(stream)?;
        self.record_captured(stream)?;
        let (mut capture, member) = stream.valid_membership()?;
        capture.add(member, &Work::Record(self.clone())).map(drop)
    }

    /// Fails if it stands for nodes of an open capture, and invalidates that.
    pub(crate) fn forbid_if_captured(&self) -> Result<()> {
        let last = self.last_record();
        if last.capture.load(Relaxed) == 0 {
            return Ok(());
        }
        let mut open = OPEN.lock();
        let Some(index) = last.capture_in(&open) else { return Ok(()) };
        let cause = "the event was last recorded in a capture, so the host cannot reach it";
        Err(open[index].invalidate(Error::new(Code::CapturedEvent, cause)))
    }

    /// For a call from C that waits for it or asks about it.
    pub fn check_host_access(&self) -> Result<()> {
        let last = self.last_record();
        if last.stream.load(Relaxed) == 0 {
            return Ok(());
        }
        check_unsafe_call().map_err(|error| {
            match OPEN.lock().iter().any(|capture| last.stream_is_in(capture)) {
                true => error.recode(Code::CapturedEvent),
                false => error,
            }
        })
    }
}

impl Stream {
    /// Does what a wait for `event` means to a capture. It is false if the wait must really happen.
    pub(crate) fn wait_captured(&self, event: &Event) -> Result<bool> {
        let last = event.last_record();
        if !(ANY_OPEN.load(Relaxed) && (self.is_capturing() || last.capture.load(Relaxed) != 0)) {
            return Ok(false);
        }
        let mut open = OPEN.lock();
        let own = locate(&open, self);
        own.map_or(Ok(()), |(index, _)| open[index].check())?;
        let Some(index) = last.capture_in(&open) else {
            if own.is_some() && open.iter().any(|capture| last.stream_is_in(capture)) {
                fail!(StreamCaptureIsolation, "the event was recorded before its stream's capture");
            }
            return Ok(false);
        };
        if let Some((other, _)) = own.filter(|&(other, _)| other != index) {
            let cause = format!("{self:?} is in one capture, and the event is in another");
            let error = open[other].invalidate(Error::new(Code::StreamCaptureMerge, cause));
            return Err(open[index].invalidate(error));
        }
        let capture = &mut open[index];
        capture.check()?;
        if self.is_null() {
            let cause = "the null stream cannot join a capture";
            return Err(capture.invalidate(Error::new(Code::StreamCaptureImplicit, cause)));
        }
        let member = own.map_or(capture.members.len(), |(_, member)| member);
        if own.is_none() {
            capture.members.push(Member::join(self));
        }
        capture.members[member].depend_on(&capture.events[&last.key()]);
        Ok(true)
    }

    /// Adds a node to its capture that waits, at each replay, for the place that `event` has then.
    pub fn wait_external(&self, event: &Event) -> Result<()> {
        self.capture(Work::Wait(event.clone()))
    }
}
