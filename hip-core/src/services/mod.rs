//! What the host does for running kernels: `printf`, the message of `assert`, and `malloc`.
//!
//! A kernel's hidden arguments say which services it may use. Each starts at the first launch that
//! has its argument. Their memory comes straight from the driver, because the core's allocator may
//! wait for kernels, and those may be waiting for a service.

mod buffered;
mod format;
mod heap;
mod listener;
mod messages;
mod packets;

use std::ptr;

use listener::Listener;
use parking_lot::Mutex;

use crate::backend::{
    Addresses, Backing, Command, Dispatch, Doorbell, Place, Priority, Queue, Rows, TimelinePoint,
    Transfer,
};
use crate::once::OnceOk;
use crate::{Device, Result};

/// The services of one device.
#[derive(Default)]
pub(crate) struct Services {
    listener: OnceOk<Listener>,
    heap: heap::Heap,
    spare_buffers: Mutex<Vec<buffered::Buffer>>,
}

impl Services {
    fn listener(&self, device: Device) -> Result<&Listener> {
        self.listener.get_or_try(|| Listener::start(device))
    }

    /// Takes back what kernels held when a fault ended them. None is running.
    pub(crate) fn rewind(&self) {
        self.listener.get().into_iter().for_each(Listener::rewind);
    }

    /// Ends every block that kernels have allocated. The device is idle.
    pub(crate) fn reset(&self) {
        self.heap.reset();
        drop(std::mem::take(&mut *self.spare_buffers.lock()));
    }
}

/// The services that some launches have been given.
#[derive(Default)]
pub(crate) struct Attendance {
    doorbell: Option<&'static dyn Doorbell>,
    heap: Option<usize>,
}

impl Attendance {
    /// Fills in the services of `dispatch` that outlast it: all but a buffered `printf`.
    pub(crate) fn provide(&mut self, device: Device, dispatch: &mut Dispatch) -> Result<()> {
        let Some(signature) = dispatch.signature else { return Ok(()) };
        if signature.needs().hostcalls {
            let &Listener { doorbell, address, .. } = device.0.services.listener(device)?;
            (self.doorbell, dispatch.services.hostcalls) = (Some(doorbell), address);
        }
        if signature.needs().heap {
            dispatch.services.heap = *self.heap.insert(device.0.services.heap.address(device)?);
            dispatch.stack = dispatch.stack.max(heap::STACK);
        }
        Ok(())
    }

    /// Whether those launches could still use them. A reset ends the heap.
    pub(crate) fn is_current(&self, device: Device) -> bool {
        self.heap.is_none_or(|heap| device.0.services.heap.address(device) == Ok(heap))
    }

    /// Has `submit` submit those launches.
    pub(crate) fn attend(
        &self,
        submit: &dyn Fn() -> Result<TimelinePoint>,
    ) -> Result<TimelinePoint> {
        self.doorbell.map_or_else(submit, |doorbell| doorbell.attend(submit))
    }
}

/// Submits a launch whose kernel has the hidden argument of a service.
///
/// # Safety
/// As for [`Queue::submit`].
#[inline(never)]
pub(crate) unsafe fn launch(
    device: Device,
    queue: &dyn Queue,
    dispatch: &Dispatch,
) -> Result<TimelinePoint> {
    let services = &device.0.services;
    let needs = dispatch.signature.expect("only a signature asks for services").needs();
    let (mut dispatch, mut attendance) = (*dispatch, Attendance::default());
    attendance.provide(device, &mut dispatch)?;
    let submit = |printf| {
        let services = Addresses { printf, ..dispatch.services };
        // SAFETY: the caller vouches for the launch, and the services outlive it.
        attendance.attend(&|| unsafe {
            queue.submit(&Command::Launch(Dispatch { services, ..dispatch }))
        })
    };
    let Some(formats) = &needs.printf else { return submit(0) };
    let spare = services.spare_buffers.lock().pop();
    let mut buffer = spare.map_or_else(|| buffered::Buffer::new(device), Ok)?;
    // SAFETY: the caller has the queue to itself.
    let point = unsafe { buffer.run(queue, formats, submit) };
    // During a fault the device may still write to it, but then nothing is launched or reset.
    services.spare_buffers.lock().push(buffer);
    point
}

/// One of the driver's allocations. Its owner drops it only when the device is done with it.
struct Allocation {
    device: Device,
    backing: Backing,
    address: usize,
    size: usize,
}

impl Allocation {
    fn new(device: Device, backing: Backing, size: usize) -> Result<Self> {
        let address = device.0.driver.allocate(backing, size)?;
        Ok(Self { device, backing, address, size })
    }

    /// New device memory that holds `words`.
    fn upload(device: Device, words: &[u64]) -> Result<Self> {
        let size = size_of_val(words);
        let pinned = Self::new(device, Backing::Pinned, size)?;
        let memory = Self::new(device, Backing::Device, size)?;
        let queue = device.0.driver.create_queue(Priority::High)?;
        // SAFETY: both allocations and the queue are new, and the sizes agree.
        unsafe {
            pinned.at::<u64>(0).copy_from_nonoverlapping(words.as_ptr(), words.len());
            queue.wait(memory.copy_from(&pinned, size, &*queue)?)?;
        }
        Ok(memory)
    }

    fn at<T>(&self, offset: usize) -> *mut T {
        ptr::with_exposed_provenance_mut(self.address + offset)
    }

    /// Starts a copy of the first `size` bytes.
    ///
    /// # Safety
    /// Both have that many, just one is pinned, and no other thread is submitting to `queue`.
    unsafe fn copy_from(
        &self,
        source: &Self,
        size: usize,
        queue: &dyn Queue,
    ) -> Result<TimelinePoint> {
        let [to, from] = [self, source].map(|&Self { backing, address, .. }| {
            Place::Memory(Rows { kind: backing.kind(), address, pitch: size, slice: size })
        });
        let copy = Transfer { to, from, extent: [size, 1, 1], on_engine: false, from_peer: false };
        // SAFETY: the caller vouches for the ranges and the queue.
        unsafe { queue.submit(&Command::Copy(copy)) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: these are the arguments that it was allocated with.
        unsafe { self.device.0.driver.free(self.backing, self.address, self.size) };
    }
}
