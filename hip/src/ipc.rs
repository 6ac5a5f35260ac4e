//! Sharing buffers and events with other processes of the same user.

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use crate::future::Origin;
use crate::graph::{Keep, Owner};
use crate::memory::{Locate, Place, Shape, Storage, element_size};
use crate::raw::sys::EventFlags;
use crate::trace::traced;
use crate::{Buffer, Device, Event, Result, Stream, raw};

/// What another process opens a buffer or an event by. The bytes are those of C's handles, and may
/// be sent in any way. Wrong or stale ones give an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IpcHandle(pub [u8; 64]);

/// Elements in another process's device memory, which kernels and copies use as they do a
/// [`Buffer`].
///
/// ```no_run
/// # fn receive() -> hip::IpcHandle { hip::IpcHandle([0; 64]) }
/// let device = hip::Device::open(0)?;
/// let stream = device.stream()?;
/// // SAFETY: the exporter keeps its buffer until this process has ended.
/// let (samples, filled) = unsafe { (device.import::<f32>(receive())?, device.import_event(receive())?) };
/// stream.wait(&filled)?;
/// println!("{:?}", stream.download(&samples)?);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Imported<T: Pod> {
    pub(crate) memory: Arc<raw::Import>,
    device: Device,
    element: PhantomData<fn() -> T>,
}

/// An [`Event`] that other processes can open, and that any of them can record again.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let (stream, filled) = (device.stream()?, device.shared_event()?);
/// let samples = stream.upload(&[0.5f32; 8])?;
/// filled.record(&stream)?;
/// let for_another_process = [samples.export()?, filled.export()?];
/// filled.synchronize()?;
/// assert!(filled.is_done()?);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SharedEvent(Event);

impl<T: Pod> Buffer<T> {
    /// Its handle for [`Device::import`], which is stale once it is freed. It must not be empty.
    pub fn export(&self) -> Result<IpcHandle> {
        traced("Buffer::export", &[], || raw::export_memory(self.memory.as_ptr()).map(IpcHandle))
    }
}

impl Device {
    /// Opens the memory that another process has exported, as elements of `T`.
    ///
    /// # Safety
    /// The exporter keeps the memory until the result is dropped and the work on it has finished.
    /// Otherwise that work reaches whatever takes its place there.
    pub unsafe fn import<T: Pod>(self, handle: IpcHandle) -> Result<Imported<T>> {
        traced("Device::import", &[("device", &self)], || {
            // SAFETY: the caller vouches for its life, and a race on it gives stale values at worst.
            let memory = unsafe { raw::Import::open(self.0, &handle.0) }?;
            if !memory.size().is_multiple_of(element_size::<T>())
                || !memory.as_ptr().cast::<T>().is_aligned()
            {
                fail!(
                    InvalidValue,
                    "{memory:?} are not whole, aligned elements of `{}`",
                    type_name::<T>()
                );
            }
            Ok(Imported { memory: Arc::new(memory), device: self, element: PhantomData })
        })
    }

    /// Makes an event for its streams that can be exported. It counts as reached until it is recorded.
    pub fn shared_event(self) -> Result<SharedEvent> {
        let flags = EventFlags::INTERPROCESS | EventFlags::DISABLE_TIMING;
        raw::Event::new(self.0, flags).map(|event| SharedEvent(Event(event, Origin::Shared(self))))
    }

    /// Opens an event that another process has exported, for its own streams.
    ///
    /// # Safety
    /// Every process that has the event changes it only through HIP.
    pub unsafe fn import_event(self, handle: IpcHandle) -> Result<SharedEvent> {
        traced("Device::import_event", &[("device", &self)], || {
            raw::Event::import(self.0, &handle.0)
                .map(|event| SharedEvent(Event(event, Origin::Shared(self))))
        })
    }
}

impl<T: Pod> Imported<T> {
    /// The device that it was opened for.
    pub fn device(&self) -> Device {
        self.device
    }

    /// How many elements it holds, which is never none.
    #[allow(clippy::len_without_is_empty, reason = "it cannot be empty")]
    pub fn len(&self) -> usize {
        self.memory.size() / element_size::<T>()
    }

    /// Its device address in this process.
    pub fn address(&self) -> u64 {
        self.memory.as_ptr().addr() as u64
    }
}

impl<T: Pod> Keep for Imported<T> {
    fn keep(&self) -> Owner {
        Box::new(self.memory.clone())
    }
}

impl<T: Pod> Locate<T> for Imported<T> {
    fn place(&self) -> Place<'_> {
        let storage = Storage::Linear(self.device, self.memory.as_ptr());
        Place { storage, shape: Shape::Linear(self.len()) }
    }
}

impl SharedEvent {
    /// Its handle for [`Device::import_event`], which is stale once its maker has dropped it.
    pub fn export(&self) -> Result<IpcHandle> {
        self.0.0.export().map(IpcHandle)
    }

    /// Moves it to the end of `stream`'s work so far, in every process. Earlier waits keep to the
    /// place that it had.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        traced("SharedEvent::record", &[("stream", &stream.raw)], || self.0.0.record(&stream.raw))
    }
}

impl std::ops::Deref for SharedEvent {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.0
    }
}
