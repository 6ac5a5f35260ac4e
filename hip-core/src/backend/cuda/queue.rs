//! Streams and events.

use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use hip_sys::cuda::*;

use super::CudaDevice;
use super::batch::CudaBatch;
use super::driver::{Gpu, Handle, wait_until};
use super::kernel::{CudaKernel, Room};
use crate::backend::{Command, Marker, Priority, Queue, Queues, TimelinePoint, downcast};
use crate::{NativeQueue, Result};

pub(super) struct CudaQueue {
    pub(super) gpu: &'static Gpu,
    pub(super) stream: Handle<CUstream_st>,
    pub(super) counts: Arc<Counts>,
    room: UnsafeCell<Room>,
}

// SAFETY: only `submit` uses `room`, and it never runs in two threads at once.
unsafe impl Sync for CudaQueue {}

/// What spares the driver the question whether a stream is idle.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Counts {
    /// How many commands the driver has been given or is being given.
    begun: AtomicU64,
    /// How many of them it has taken.
    submitted: AtomicU64,
    /// How many of them are known to have retired.
    retired: AtomicU64,
    /// Whether the program has the stream, and so may give it work that is not counted.
    is_lent: AtomicBool,
    /// Whether a kernel may be on its way to the driver. See [`Gpu::start_kernel`].
    pub(super) is_starting: AtomicBool,
}

impl Counts {
    /// Asks the driver by `query`, and keeps the answer.
    fn ask(&self, query: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let submitted = self.submitted.load(Acquire);
        let idle = query()?;
        if idle {
            self.retired.fetch_max(submitted, Release);
        }
        Ok(idle)
    }

    pub(super) fn is_idle(&self, query: impl FnOnce() -> Result<bool>) -> Result<bool> {
        if self.is_starting.load(SeqCst) {
            return Ok(false);
        }
        let has_retired = self.retired.load(Acquire) >= self.begun.load(Acquire);
        if has_retired && !self.is_lent.load(Relaxed) { Ok(true) } else { self.ask(query) }
    }
}

impl CudaQueue {
    pub(super) fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        // CUDA's default is its lowest priority, and it clamps to the highest.
        let priority = match priority {
            Priority::High => -2,
            Priority::Normal => -1,
            Priority::Low => 0,
        };
        let queue = Self::unlisted(gpu, priority)?;
        let listed = (Handle(queue.stream.0), queue.counts.clone());
        gpu.releases.streams.lock().insert(queue.stream.0.addr(), listed);
        Ok(queue)
    }

    /// A queue that nobody asks whether it is idle, as that would spoil a capture.
    pub(super) fn unlisted(gpu: &'static Gpu, priority: i32) -> Result<Self> {
        let (stream, room) = (gpu.create_stream(priority)?, UnsafeCell::new(Room::new()));
        Ok(Self { gpu, stream, counts: Arc::default(), room })
    }
}

impl Queues for CudaDevice {
    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CudaQueue::new(self.gpu, priority)?))
    }

    fn create_marker(&self, timed: bool) -> Result<Box<dyn Marker>> {
        Ok(Box::new(Event::new(self.gpu, timed)?))
    }
}

impl Queue for CudaQueue {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint> {
        let (index, stream) = (self.counts.submitted.load(Relaxed), self.stream.0);
        self.counts.begun.store(index + 1, Release);
        let event = |marker: &dyn Marker| downcast::<Event>(marker).event.0;
        // SAFETY: the caller vouches for the command, and that no other thread is using the room. The
        // stream lives as long as `self`.
        unsafe {
            match *command {
                Command::Launch(ref dispatch) => {
                    let kernel = downcast::<CudaKernel>(dispatch.kernel);
                    kernel.launch(dispatch, self, index, &mut *self.room.get())
                }
                Command::Copy(ref transfer) => self.copy(transfer),
                Command::Fill(ref fill) => self.fill(fill),
                Command::Prefetch(ref prefetch) => self.prefetch(prefetch),
                Command::MapTiles(list) => self.map_tiles(list),
                Command::Replay(it) => downcast::<CudaBatch>(it.batch()).replay(self),
                Command::Upload(it) => downcast::<CudaBatch>(it.batch()).upload(stream),
                Command::Record(marker) => call!(self.gpu, cuEventRecord(event(marker), stream)),
                Command::Wait(marker) => {
                    call!(self.gpu, cuStreamWaitEvent(stream, event(marker), 0))
                }
            }
        }?;
        self.counts.submitted.store(index + 1, Release);
        Ok(TimelinePoint(index + 1))
    }

    fn reached(&self, point: TimelinePoint) -> Result<bool> {
        if self.counts.retired.load(Acquire) >= point.0 {
            return Ok(true);
        }
        // SAFETY: the stream lives as long as `self`.
        let query = || self.gpu.is_done(|api| unsafe { (api.cuStreamQuery)(self.stream.0) });
        let idle = self.counts.ask(query)?;
        if idle {
            self.gpu.release_if_idle();
        }
        Ok(idle)
    }

    fn native(&self) -> NativeQueue {
        self.counts.is_lent.store(true, Relaxed);
        NativeQueue::Cuda(self.stream.0.cast())
    }

    fn wait(&self, point: TimelinePoint) -> Result<()> {
        // A stream that another thread keeps feeding may never be idle. An event holds the place.
        let submitted = self.counts.submitted.load(Acquire);
        let is_fed = || self.counts.submitted.load(Relaxed) != submitted;
        wait_until(|| Ok(self.reached(point)? || is_fed()))?;
        if self.counts.retired.load(Acquire) < point.0 {
            let place = Event::new(self.gpu, false).and_then(|place| {
                // SAFETY: both are alive, and the driver takes calls on one stream from many threads.
                unsafe { call!(self.gpu, cuEventRecord(place.event.0, self.stream.0)) }?;
                Ok(place)
            });
            // A wait must not fail while the work may still be running.
            let Ok(place) = place else { return wait_until(|| self.reached(point)) };
            place.wait()?;
            self.counts.retired.fetch_max(submitted, Release);
        }
        Ok(())
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        self.gpu.releases.streams.lock().remove(&self.stream.0.addr());
        // SAFETY: nothing uses the stream any more.
        let _ = unsafe { call!(self.gpu, cuStreamDestroy_v2(self.stream.0)) };
    }
}

pub(super) struct Event {
    gpu: &'static Gpu,
    event: Handle<CUevent_st>,
}

impl Event {
    pub(super) fn new(gpu: &'static Gpu, timed: bool) -> Result<Self> {
        let (mut event, flags) = (null_mut(), if timed { 0 } else { CU_EVENT_DISABLE_TIMING });
        // SAFETY: it writes one handle.
        unsafe { call!(gpu, cuEventCreate(&mut event, flags)) }?;
        Ok(Self { gpu, event: Handle(event) })
    }
}

impl Marker for Event {
    fn reached(&self) -> Result<bool> {
        // SAFETY: the event lives as long as `self`.
        self.gpu.is_done(|api| unsafe { (api.cuEventQuery)(self.event.0) })
    }

    fn wait(&self) -> Result<()> {
        wait_until(|| self.reached())
    }

    fn since(&self, start: &dyn Marker) -> Result<f32> {
        let (mut elapsed, start) = (0.0, downcast::<Self>(start).event.0);
        // SAFETY: both events are alive, and it writes one float.
        unsafe { call!(self.gpu, cuEventElapsedTime(&mut elapsed, start, self.event.0)) }?;
        Ok(elapsed)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        // SAFETY: the driver keeps an event for as long as submitted work names it.
        let _ = unsafe { call!(self.gpu, cuEventDestroy_v2(self.event.0)) };
    }
}
