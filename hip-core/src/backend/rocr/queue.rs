//! A stream's commands as AQL packets, and markers as signals.

use std::ptr;
use std::sync::Arc;

use hip_sys::hsa::hsa_amd_profiling_dispatch_time_t;
use parking_lot::Mutex;

use super::agent::Agent;
use super::ring::{Ring, Writer};
use super::signal::Signal;
use super::system::call;
use super::{Gpu, blit, managed};
use crate::Result;
use crate::backend::{Command, Marker, Priority, Queue, Queues, TimelinePoint, downcast};

/// The hardware queues of each priority. A GPU schedules only a few at once, as AMD's runtime knows.
const RINGS_PER_PRIORITY: usize = 4;

impl Queues for &'static Gpu {
    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(StreamQueue::new(self, priority)?))
    }

    fn create_marker(&self, timed: bool) -> Result<Box<dyn Marker>> {
        Ok(Box::new(SignalMarker::new(self.agent, timed)))
    }
}

/// A stream's share of a ring.
pub(super) struct StreamQueue {
    gpu: &'static Gpu,
    ring: Arc<Ring>,
}

impl StreamQueue {
    /// Takes a ring of its own while there are any, and then the least shared.
    pub(super) fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        let mut rings = gpu.rings.lock();
        let peers = rings.iter().filter(|(level, _)| *level == priority).map(|(_, ring)| ring);
        let all_made = peers.clone().count() == RINGS_PER_PRIORITY;
        let ring = match peers.min_by_key(|ring| Arc::strong_count(ring)) {
            Some(ring) if all_made || Arc::strong_count(ring) == 1 => ring.clone(),
            _ => {
                let ring = Arc::new(Ring::new(gpu.agent, &gpu.info.target.processor, priority)?);
                rings.push((priority, ring.clone()));
                ring
            }
        };
        Ok(Self { gpu, ring })
    }

    fn ring_id(&self) -> usize {
        Arc::as_ptr(&self.ring).addr()
    }

    fn record(&self, writer: &mut Writer, marker: &SignalMarker) -> Result<()> {
        // Only a new barrier has the present time. Otherwise any signal at the end will do.
        let signal = match marker.timed {
            true => Some(writer.barrier(Signal::pending(self.gpu.agent.system)?, [None, None])?),
            false => writer.tail()?,
        };
        marker.replace(signal.map(|signal| (self.ring_id(), signal)));
        Ok(())
    }

    fn await_marker(&self, writer: &mut Writer, marker: &SignalMarker) -> Result<()> {
        writer.acquire_system();
        let place = marker.place.lock().clone();
        if let Some((ring, signal)) = place
            && ring != self.ring_id()
            && !signal.has_fired()
        {
            writer.barrier(Signal::pending(self.gpu.agent.system)?, [Some(signal), None])?;
        }
        Ok(())
    }
}

impl Queue for StreamQueue {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint> {
        let writer = &mut self.ring.writer()?;
        // SAFETY: the caller vouches for the command.
        unsafe {
            match *command {
                Command::Launch(ref dispatch) => writer.dispatch(dispatch),
                Command::Copy(ref transfer) => blit::copy(self.gpu, writer, transfer),
                Command::Fill(ref fill) => blit::fill(self.gpu, writer, fill),
                Command::Prefetch(ref prefetch) => managed::prefetch(self.gpu, writer, prefetch),
                Command::Record(marker) => self.record(writer, downcast(marker)),
                Command::Wait(marker) => self.await_marker(writer, downcast(marker)),
            }?;
        }
        Ok(writer.point())
    }

    fn reached(&self, point: TimelinePoint) -> Result<bool> {
        self.ring.reached(point)
    }

    fn wait(&self, point: TimelinePoint) -> Result<()> {
        self.ring.wait(point)
    }
}

/// A marker: the signal of a barrier, and which ring that is in.
pub(super) struct SignalMarker {
    agent: Agent,
    timed: bool,
    /// `None` if nothing was pending when it was recorded.
    place: Mutex<Option<(usize, Arc<Signal>)>>,
}

impl SignalMarker {
    pub(super) fn new(agent: Agent, timed: bool) -> Self {
        Self { agent, timed, place: Mutex::new(None) }
    }

    fn replace(&self, place: Option<(usize, Arc<Signal>)>) {
        let old = std::mem::replace(&mut *self.place.lock(), place);
        if let Some((_, signal)) = old {
            signal.release();
        }
    }

    fn signal(&self) -> Option<Arc<Signal>> {
        self.place.lock().as_ref().map(|(_, signal)| signal.clone())
    }

    /// When the device passed it, in the system's ticks.
    fn time(&self) -> Result<u64> {
        let signal = self.signal().expect("a timed marker keeps its signal");
        let (system, agent) = (self.agent.system, self.agent.handle);
        let mut time = hsa_amd_profiling_dispatch_time_t::default();
        let out = ptr::from_mut(&mut time);
        // SAFETY: the signal completed a packet on one of this agent's queues, which all profile.
        unsafe { call!(system, hsa_amd_profiling_get_dispatch_time(agent, signal.handle, out)) }?;
        Ok(time.end)
    }
}

impl Marker for SignalMarker {
    fn reached(&self) -> Result<bool> {
        let reached = self.signal().is_none_or(|signal| signal.has_fired());
        self.agent.system.check().map(|()| reached)
    }

    fn wait(&self) -> Result<()> {
        self.signal().map_or(Ok(()), |signal| signal.wait())
    }

    fn since(&self, start: &dyn Marker) -> Result<f32> {
        let start: &Self = downcast(start);
        // ROCr refines its mapping of the device's clock, so two readings of one time may differ.
        if ptr::eq(self, start) {
            return Ok(0.0);
        }
        let ticks = self.time()?.wrapping_sub(start.time()?) as i64;
        Ok((ticks as f64 * 1000.0 / self.agent.system.frequency as f64) as f32)
    }
}

impl Drop for SignalMarker {
    fn drop(&mut self) {
        self.replace(None);
    }
}
