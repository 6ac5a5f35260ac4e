//! Pools, and buffers that are allocated and freed in the order of a stream.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Locate, Memory, Place, Shape, Storage, bytes};
use crate::raw::sys::{EventFlags, MemPoolAttr};
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// Device memory that is kept for reuse, for buffers that come and go in a loop.
///
/// Neither allocating nor dropping a [`Pooled`] waits for the device. A stream gets back what it has
/// dropped at once, even while its kernels still use that memory, since its later work comes later.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let (stream, pool) = (device.stream()?, device.pool()?);
/// for step in 0..100 {
///     let mut scratch = pool.zeros::<u32>(&stream, 1 << 10)?;
///     stream.fill(&mut scratch, step)?;
/// }
/// assert_eq!(pool.usage()?.most_used, 4 << 10);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// Clones are the same pool, and its buffers outlive them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool(raw::Pool);

/// What a [`Pool`] holds, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// The size of its live buffers.
    pub used: u64,
    /// The most that `used` has been.
    pub most_used: u64,
    /// What it has taken from the device.
    pub reserved: u64,
    /// The most that `reserved` has been.
    pub most_reserved: u64,
}

/// Elements in a [`Pool`]'s memory, which belong to one stream at a time.
///
/// Earlier and later work of that stream may use the same bytes for other buffers. So a copy, a fill
/// or a launch on any other stream refuses it, until [`Pooled::move_to`] has ordered the two.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let (first, second) = (device.stream()?, device.stream()?);
/// let mut primes = device.pool()?.upload(&first, &[2, 3, 5])?;
/// assert!(second.download(&primes).is_err());
/// primes.move_to(&second)?;
/// assert_eq!(second.download(&primes)?, [2, 3, 5]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Pooled<T: Pod> {
    /// Taken only by the drop.
    memory: Option<raw::Memory>,
    stream: Stream,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl Device {
    /// Makes an empty pool, which keeps all that it takes until it is trimmed or the device runs short.
    pub fn pool(self) -> Result<Pool> {
        self.new_pool(None)
    }

    /// [`Device::pool`], of which no more than `bytes` can be in use at once.
    pub fn limited_pool(self, bytes: usize) -> Result<Pool> {
        self.new_pool(Some(bytes))
    }

    fn new_pool(self, limit: Option<usize>) -> Result<Pool> {
        traced("Device::pool", &[("device", &self.0), ("limit", &limit)], || {
            let pool = Pool(raw::Pool::new(self.0, limit)?);
            pool.set_release_threshold(u64::MAX).map(|()| pool)
        })
    }
}

impl Pool {
    /// The device that its memory is on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// Allocates `len` zeros for `stream`.
    pub fn zeros<T: Pod>(&self, stream: &Stream, len: usize) -> Result<Pooled<T>> {
        traced("Pool::zeros", &[("stream", &stream.raw), ("len", &len)], || {
            let mut buffer = self.allocate(stream, len)?;
            stream.fill(&mut buffer, T::zeroed()).map(|()| buffer)
        })
    }

    /// Allocates a copy of `elements` for `stream`.
    pub fn upload<T: Pod>(
        &self,
        stream: &Stream,
        elements: &(impl Memory<T> + ?Sized),
    ) -> Result<Pooled<T>> {
        let len = elements.place().shape.len();
        traced("Pool::upload", &[("stream", &stream.raw), ("len", &len)], || {
            let mut buffer = self.allocate(stream, len)?;
            stream.copy(&mut buffer, elements).map(|()| buffer)
        })
    }

    /// Allocates `len` elements for `stream`, with whatever values the memory last held.
    pub fn allocate<T: Pod>(&self, stream: &Stream, len: usize) -> Result<Pooled<T>> {
        traced("Pool::allocate", &[("stream", &stream.raw), ("len", &len)], || {
            check_device(self.device(), stream)?;
            // SAFETY: only `stream`, or one that has been ordered after it, accepts the buffer.
            let memory = Some(unsafe { self.0.allocate(&stream.raw, bytes::<T>(len)?) }?);
            Ok(Pooled { memory, stream: stream.clone(), len, element: PhantomData })
        })
    }

    /// Makes each synchronisation give back what is idle, while the pool holds more than `bytes`.
    pub fn set_release_threshold(&self, bytes: u64) -> Result<()> {
        self.0.set_attribute(MemPoolAttr::ReleaseThreshold, bytes)
    }

    /// Gives back what is idle now, but keeps at least `bytes`.
    pub fn trim(&self, bytes: usize) {
        self.0.trim(bytes);
    }

    /// What it holds.
    pub fn usage(&self) -> Result<PoolUsage> {
        Ok(PoolUsage {
            used: self.0.attribute(MemPoolAttr::UsedMemCurrent)?,
            most_used: self.0.attribute(MemPoolAttr::UsedMemHigh)?,
            reserved: self.0.attribute(MemPoolAttr::ReservedMemCurrent)?,
            most_reserved: self.0.attribute(MemPoolAttr::ReservedMemHigh)?,
        })
    }
}

fn check_device(device: Device, stream: &Stream) -> Result<()> {
    if stream.device() != device {
        fail!(InvalidValue, "the pool is on {device:?}, but the stream on {:?}", stream.device());
    }
    Ok(())
}

impl<T: Pod> Pooled<T> {
    /// The stream that it belongs to.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Hands it to another stream of its device, whose later work waits for this one's work so far.
    pub fn move_to(&mut self, stream: &Stream) -> Result<()> {
        traced(
            "Pooled::move_to",
            &[("from", &self.stream.raw.clone()), ("to", &stream.raw)],
            || {
                check_device(self.stream.device(), stream)?;
                if stream.id != self.stream.id {
                    let event = raw::Event::new(stream.raw.device(), EventFlags::DISABLE_TIMING)?;
                    event.record(&self.stream.raw)?;
                    stream.raw.wait_event(&event)?;
                    self.stream = stream.clone();
                }
                Ok(())
            },
        )
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its device address, for a [`Pointer`](crate::Pointer) or a field of a kernel's argument. Only
    /// kernels on its own stream may use that.
    pub fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.as_ptr().addr() as u64)
    }
}

impl<T: Pod> Locate<T> for Pooled<T> {
    fn place(&self) -> Place<'_> {
        let start = std::ptr::with_exposed_provenance(self.address() as usize);
        Place { storage: Storage::Pooled(&self.stream, start), shape: Shape::Linear(self.len) }
    }
}

impl<T: Pod> Drop for Pooled<T> {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            // SAFETY: its stream follows every other that it has belonged to. After an error, the
            // memory has been dropped as any other is.
            let _ = unsafe { memory.free_after(&self.stream.raw) };
        }
    }
}

impl Stream {
    /// Checks that it may use memory that belongs to `owner`, or to no stream.
    pub(crate) fn check_owns(&self, owner: Option<&Self>) -> Result<()> {
        if let Some(owner) = owner.filter(|owner| owner.id != self.id) {
            let (owner, user) = (&owner.raw, &self.raw);
            fail!(InvalidValue, "a pooled buffer belongs to {owner:?}; move it to {user:?} first");
        }
        Ok(())
    }
}
