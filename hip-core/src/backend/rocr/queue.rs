//! A stream's commands as AQL packets, and markers as signals.

use std::ptr;
use std::sync::Arc;

use hip_sys::hsa::hsa_amd_profiling_dispatch_time_t;
use parking_lot::Mutex;

use super::agent::Agent;
use super::batch::Packets;
use super::packet::Sink;
use super::ring::Writer;
use super::rings::Seat;
use super::signal::Signal;
use super::system::call;
use super::{Gpu, blit, cooperative, managed, sparse};
use crate::backend::{Command, Marker, Priority, Queue, Queues, TimelinePoint, downcast};
use crate::config::CONFIG;
use crate::{LaunchMode, NativeQueue, Result};

impl Queues for &'static Gpu {
    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(StreamQueue::new(self, priority)?))
    }

    fn create_confined_queue(&self, mask: &[u32]) -> Result<Box<dyn Queue>> {
        Ok(Box::new(StreamQueue { gpu: self, seat: Seat::confined(self, mask)? }))
    }

    fn create_marker(&self, timed: bool) -> Result<Box<dyn Marker>> {
        Ok(Box::new(SignalMarker::new(self.agent, timed)))
    }
}

/// A stream's share of the rings.
pub(super) struct StreamQueue {
    gpu: &'static Gpu,
    seat: Seat,
}

impl StreamQueue {
    pub(super) fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        Signal::reserve(gpu.agent.system, CONFIG.stream_signals)?;
        Ok(Self { gpu, seat: Seat::new(gpu, priority)? })
    }

    fn record(&self, writer: &mut Writer, marker: &SignalMarker) -> Result<()> {
        // Only a new barrier has the present time. Otherwise any signal at the end will do.
        let signal = match marker.timed {
            true => Some(writer.barrier(Signal::pending(self.gpu.agent.system)?, [None, None])?),
            false => writer.tail()?,
        };
        marker.replace(signal.map(|signal| (writer.ring_id(), signal)));
        Ok(())
    }

    fn await_marker(&self, writer: &mut Writer, marker: &SignalMarker) -> Result<()> {
        writer.acquire_system();
        let place = marker.place.lock().clone();
        let (own, other) = (self.gpu.agent.system, marker.agent.system);
        other.check()?;
        if let Some((ring, signal)) = place
            && ring != writer.ring_id()
            && !signal.has_fired()
        {
            let passed = Signal::pending(own)?;
            if !signal.belongs_to(own) {
                other.add_follower(&signal, own)?;
            }
            writer.barrier(passed, [Some(signal), None])?;
        }
        Ok(())
    }
}

impl Queue for StreamQueue {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint> {
        let writer = &mut self.seat.writer()?;
        // SAFETY: the caller vouches for the command.
        let written = unsafe {
            match *command {
                Command::Launch(ref dispatch)
                    if dispatch.manner.mode == LaunchMode::Cooperative =>
                {
                    cooperative::launch(self.gpu, writer, dispatch)
                }
                Command::Launch(ref dispatch) => writer.dispatch(dispatch),
                Command::Copy(ref transfer) => blit::copy(self.gpu, writer, transfer),
                Command::Fill(ref fill) => blit::fill(self.gpu, writer, fill),
                Command::Prefetch(ref prefetch) => managed::prefetch(self.gpu, writer, prefetch),
                Command::MapTiles(list) => sparse::map_tiles(self.gpu.agent, writer, list),
                Command::Replay(prepared) => downcast::<Packets>(prepared.batch()).replay(writer),
                Command::Upload(_) => Ok(()),
                Command::Record(marker) => self.record(writer, downcast(marker)),
                Command::Wait(marker) => self.await_marker(writer, downcast(marker)),
            }
        };
        // A command that failed may have written some of its packets.
        let point = self.seat.advance(writer);
        written.map(|()| point)
    }

    fn reached(&self, point: TimelinePoint) -> Result<bool> {
        let (ring, point) = self.seat.locate(point);
        ring.reached(point)
    }

    fn query(&self, point: TimelinePoint) -> Result<bool> {
        let (ring, point) = self.seat.locate(point);
        ring.query(point)
    }

    fn native(&self) -> NativeQueue {
        NativeQueue::Hsa(self.seat.pin().native().cast())
    }

    fn wait(&self, point: TimelinePoint) -> Result<()> {
        let (ring, point) = self.seat.locate(point);
        ring.wait(point)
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
        if crate::runtime::forked() {
            return;
        }
        self.replace(None);
    }
}
