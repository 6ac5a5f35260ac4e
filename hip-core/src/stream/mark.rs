//! One recording of an event or of a stream's fence.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::ticket::Position;
use crate::backend::Marker;
use crate::{Device, Result};

/// A place in a stream, which may not have reached a queue yet.
///
/// It is recorded again only while nothing else refers to it, so a reference is a fixed place.
pub(crate) struct Mark {
    device: Device,
    pub(super) marker: Box<dyn Marker>,
    pub(super) position: Mutex<Position>,
    /// How recording `marker` went. `None` while its stream keeps that step on the host.
    outcome: Mutex<Option<Result<()>>>,
    decided: Condvar,
}

impl Mark {
    /// The mark in `slot` if it is free to move, and otherwise a new one.
    pub(super) fn renew(
        slot: &mut Option<Arc<Self>>,
        device: Device,
        timed: bool,
    ) -> Result<Arc<Self>> {
        if let Some(mark) = slot
            && Arc::get_mut(mark).is_some()
        {
            return Ok(mark.clone());
        }
        let marker = device.0.driver.create_marker(timed)?;
        let (position, outcome, decided) = Default::default();
        Ok(Arc::new(Self { device, marker, position, outcome, decided }))
    }

    pub(super) fn set_outcome(&self, outcome: Option<Result<()>>) {
        *self.outcome.lock() = outcome;
        self.decided.notify_all();
    }

    /// Whether it could not be recorded, and the work before it has since ended in one way or another.
    pub(super) fn has_lapsed(&self) -> bool {
        self.is_issued().is_err() && self.device.check().is_ok()
    }

    /// Stops `follower`, whose wait for this mark has failed, if the cause is a fault. The work before
    /// the mark may still be running, so what comes after must never count as retired.
    pub(super) fn pass_on_fault(&self, follower: Device) {
        if let Err(fault) = self.device.check() {
            follower.0.driver.stop(fault.for_follower());
        }
    }

    /// Whether it is in a queue, so that another queue may wait for it.
    pub(super) fn is_issued(&self) -> Result<bool> {
        self.outcome.lock().clone().transpose().map(|issued| issued.is_some())
    }

    pub(super) fn wait_until_issued(&self) -> Result<()> {
        let mut outcome = self.outcome.lock();
        loop {
            match &*outcome {
                Some(outcome) => return outcome.clone(),
                None => self.decided.wait(&mut outcome),
            }
        }
    }

    /// Whether the work before it has retired.
    pub(crate) fn reached(&self) -> Result<bool> {
        Ok(self.is_issued()? && self.marker.reached()?)
    }

    /// Waits for the work before it.
    pub(crate) fn wait(&self) -> Result<()> {
        self.wait_until_issued()?;
        self.marker.wait()
    }

    /// Milliseconds since `start`. Both are timed, reached, and of one device.
    pub(crate) fn since(&self, start: &Self) -> Result<f32> {
        self.marker.since(&*start.marker)
    }
}
