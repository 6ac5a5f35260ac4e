//! Streams, events, copies and fills.

use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hip_sys::cuda::*;
use parking_lot::Mutex;

use super::driver::{Gpu, Handle, wait_until};
use super::kernel::CudaKernel;
use super::texture::CudaArray;
use crate::Result;
use crate::backend::{
    Command, Fill, Marker, Place, Priority, Queue, TimelinePoint, Transfer, downcast,
};

/// Room for the parameter of nearly any kernel, so that launches don't allocate.
const PARAM_CAPACITY: usize = 4608;

pub(super) struct CudaQueue {
    gpu: &'static Gpu,
    stream: Handle<CUstream_st>,
    /// How many commands the driver has been given.
    submitted: AtomicU64,
    /// How many of them are known to have retired.
    retired: AtomicU64,
    param: Mutex<Vec<u8>>,
}

impl CudaQueue {
    pub(super) fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        // CUDA's default is its lowest priority, and it clamps to the highest.
        let stream = gpu.create_stream(match priority {
            Priority::High => -2,
            Priority::Normal => -1,
            Priority::Low => 0,
        })?;
        gpu.releases.streams.lock().push(Handle(stream.0));
        let param = Mutex::new(Vec::with_capacity(PARAM_CAPACITY));
        Ok(Self { gpu, stream, submitted: 0.into(), retired: 0.into(), param })
    }

    /// # Safety
    /// The transfer obeys the seam's contract.
    unsafe fn copy(&self, transfer: &Transfer) -> Result<()> {
        let [width, height, depth] = transfer.extent;
        if let (Place::Memory(to), Place::Memory(from), 1, 1) =
            (transfer.to, transfer.from, height, depth)
        {
            let (to, from) = (to.address as u64, from.address as u64);
            // SAFETY: both ranges are live, and the device can reach them.
            return unsafe { call!(self.gpu, cuMemcpyAsync(to, from, width, self.stream.0)) };
        }
        let mut copy = CUDA_MEMCPY3D {
            WidthInBytes: width,
            Height: height,
            Depth: depth,
            ..Default::default()
        };
        let (to, from) = (side(transfer.to), side(transfer.from));
        (copy.dstMemoryType, copy.dstDevice, copy.dstArray) = (to.kind, to.address, to.array);
        (copy.srcMemoryType, copy.srcDevice, copy.srcArray) = (from.kind, from.address, from.array);
        ([copy.dstXInBytes, copy.dstY, copy.dstZ], [copy.dstPitch, copy.dstHeight]) =
            (to.origin, to.slice);
        ([copy.srcXInBytes, copy.srcY, copy.srcZ], [copy.srcPitch, copy.srcHeight]) =
            (from.origin, from.slice);
        // SAFETY: both boxes are inside live memory or arrays.
        unsafe { call!(self.gpu, cuMemcpy3DAsync_v2(&copy, self.stream.0)) }
    }

    /// # Safety
    /// The fill obeys the seam's contract.
    unsafe fn fill(&self, fill: &Fill) -> Result<()> {
        let Fill { to, extent: [bytes, height, depth], pattern: value, element } = *fill;
        let (gpu, stream, pitch, count) = (self.gpu, self.stream.0, to.pitch, bytes / element);
        (0..depth).try_for_each(|slice| {
            let to = (to.address + slice * to.slice) as u64;
            // SAFETY: the slice is inside live memory, and aligned for its elements.
            unsafe {
                match (element, height) {
                    (1, 1) => call!(gpu, cuMemsetD8Async(to, value as _, count, stream)),
                    (2, 1) => call!(gpu, cuMemsetD16Async(to, value as _, count, stream)),
                    (_, 1) => call!(gpu, cuMemsetD32Async(to, value, count, stream)),
                    (1, n) => {
                        call!(gpu, cuMemsetD2D8Async(to, pitch, value as _, count, n, stream))
                    }
                    (2, n) => {
                        call!(gpu, cuMemsetD2D16Async(to, pitch, value as _, count, n, stream))
                    }
                    (_, n) => call!(gpu, cuMemsetD2D32Async(to, pitch, value, count, n, stream)),
                }
            }
        })
    }
}

/// One side of a `CUDA_MEMCPY3D`.
struct Side {
    kind: CUmemorytype,
    address: CUdeviceptr,
    array: CUarray,
    origin: [usize; 3],
    /// The pitch and the rows of a slice.
    slice: [usize; 2],
}

fn side(place: Place) -> Side {
    match place {
        Place::Memory(rows) => Side {
            kind: CU_MEMORYTYPE_UNIFIED,
            address: rows.address as u64,
            array: null_mut(),
            origin: [0; 3],
            slice: [rows.pitch, rows.slice / rows.pitch],
        },
        Place::Array(array, origin) => {
            let array = downcast::<CudaArray>(array).handle();
            Side { kind: CU_MEMORYTYPE_ARRAY, address: 0, array, origin, slice: [0; 2] }
        }
    }
}

impl Queue for CudaQueue {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint> {
        let (index, stream) = (self.submitted.load(Relaxed), self.stream.0);
        let event = |marker: &dyn Marker| downcast::<Event>(marker).event.0;
        // SAFETY: the caller vouches for the command, and the stream lives as long as `self`.
        unsafe {
            match *command {
                Command::Launch(ref dispatch) => {
                    let kernel = downcast::<CudaKernel>(dispatch.kernel);
                    kernel.launch(dispatch, stream, index, &mut self.param.lock())
                }
                Command::Copy(ref transfer) => self.copy(transfer),
                Command::Fill(ref fill) => self.fill(fill),
                Command::Record(marker) => call!(self.gpu, cuEventRecord(event(marker), stream)),
                Command::Wait(marker) => {
                    call!(self.gpu, cuStreamWaitEvent(stream, event(marker), 0))
                }
            }
        }?;
        self.submitted.store(index + 1, Release);
        Ok(TimelinePoint(index + 1))
    }

    fn reached(&self, point: TimelinePoint) -> Result<bool> {
        if self.retired.load(Acquire) >= point.0 {
            return Ok(true);
        }
        let submitted = self.submitted.load(Acquire);
        // SAFETY: the stream lives as long as `self`.
        let idle = self.gpu.is_done(|api| unsafe { (api.cuStreamQuery)(self.stream.0) })?;
        if idle {
            self.retired.fetch_max(submitted, Release);
            self.gpu.release_if_idle();
        }
        Ok(idle)
    }

    fn wait(&self, point: TimelinePoint) -> Result<()> {
        // A stream that another thread keeps feeding may never be idle. An event holds the place.
        let submitted = self.submitted.load(Acquire);
        let is_fed = || self.submitted.load(Relaxed) != submitted;
        wait_until(|| Ok(self.reached(point)? || is_fed()))?;
        if self.retired.load(Acquire) < point.0 {
            let place = Event::new(self.gpu, false)?;
            // SAFETY: both are alive, and the driver takes calls on one stream from many threads.
            unsafe { call!(self.gpu, cuEventRecord(place.event.0, self.stream.0)) }?;
            place.wait()?;
            self.retired.fetch_max(submitted, Release);
        }
        Ok(())
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        self.gpu.releases.streams.lock().retain(|stream| stream.0 != self.stream.0);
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
        // SAFETY: the driver keeps an event for as long as submitted work names it.
        let _ = unsafe { call!(self.gpu, cuEventDestroy_v2(self.event.0)) };
    }
}
