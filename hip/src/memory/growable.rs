//! Device memory that grows where it is.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Locate, Place, Shape, Storage, Writable, bytes, element_size};
use crate::graph::{Keep, Owner};
use crate::raw::sys::MemAccessFlags;
use crate::trace::traced;
use crate::{Device, ErrorCode, Result, Stream, raw};

/// Elements in a device's memory that keep their address as more are added.
///
/// It reserves addresses for its limit at once, and takes memory only as it grows. So growing
/// copies nothing, waits for nothing, and leaves every pointer into it valid.
///
/// ```
/// let stream = hip::Device::open(0)?.stream()?;
/// let mut log = hip::Growable::<u32>::new(stream.device(), 1 << 30)?;
/// let address = log.address();
/// log.extend(&stream, &[1, 2])?;
/// log.resize(&stream, 3)?;
/// log.extend(&stream, &[4])?;
/// assert_eq!((stream.download(&log)?, log.address()), (vec![1, 2, 0, 4], address));
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Growable<T: Pod> {
    reservation: Arc<raw::Reservation>,
    /// The offset at which each mapping ends.
    ends: Vec<usize>,
    granularity: usize,
    device: Device,
    len: usize,
    limit: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Growable<T> {
    /// Makes an empty one that can grow to `limit` elements, which need not fit the device.
    pub fn new(device: Device, limit: usize) -> Result<Self> {
        traced("Growable::new", &[("device", &device), ("limit", &limit)], || {
            let granularity = device.0.granularity()?;
            let Some(size) = bytes::<T>(limit.max(1))?.checked_next_multiple_of(granularity) else {
                fail!(OutOfMemory, "no address space has room for {limit} elements");
            };
            let reservation = raw::Reservation::new(device.0, size, 0, std::ptr::null_mut())?;
            let reservation = Arc::new(reservation);
            let (ends, element) = Default::default();
            Ok(Self { reservation, ends, granularity, device, len: 0, limit, element })
        })
    }

    /// Sets how many elements it holds. The stream's later work sees new ones as zeros. Shrinking
    /// keeps the memory.
    pub fn resize(&mut self, stream: &Stream, len: usize) -> Result<()> {
        traced("Growable::resize", &[("stream", &stream.raw), ("len", &len)], || {
            if len > self.len {
                stream.fill(&mut self.spare(len - self.len)?, T::zeroed())?;
            }
            self.len = len;
            Ok(())
        })
    }

    /// Adds a copy of `elements` at the end, as [`Stream::copy`] would make it.
    pub fn extend(
        &mut self,
        stream: &Stream,
        elements: &(impl super::Memory<T> + ?Sized),
    ) -> Result<()> {
        let count = elements.place().shape.len();
        traced("Growable::extend", &[("stream", &stream.raw), ("count", &count)], || {
            stream.copy(&mut self.spare(count)?, elements)?;
            self.len += count;
            Ok(())
        })
    }

    /// Gives back the pieces of memory that hold no element. If there are any, it first waits for
    /// the device.
    ///
    /// It fails while a [`Graph`](crate::Graph) that captured it, or an executable of that, lives.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        let len = self.len;
        traced("Growable::shrink_to_fit", &[("len", &len)], || {
            let used = len * element_size::<T>();
            let mut starts = [0].into_iter().chain(self.ends.iter().copied()).enumerate();
            let Some((kept, start)) = starts.find(|&(_, start)| start >= used) else {
                unreachable!("every element is mapped");
            };
            if kept < self.ends.len() {
                if Arc::get_mut(&mut self.reservation).is_none() {
                    fail!(IllegalState, "a graph that captured it may still use its spare memory");
                }
                // SAFETY: the mappings are this value's, and no element lies in them.
                unsafe { raw::unmap(self.at(start), self.mapped() - start) }?;
                self.ends.truncate(kept);
            }
            Ok(())
        })
    }

    /// Makes room for `count` more elements, and returns it.
    fn spare(&mut self, count: usize) -> Result<Spare<'_, T>> {
        let (len, limit) = (self.len, self.limit);
        if count > limit - len {
            fail!(OutOfMemory, "{count} elements after {len} would pass the limit of {limit}");
        }
        let needed = (len + count) * element_size::<T>();
        if needed > self.mapped() {
            // Taking an eighth more keeps the mappings few when it grows in small steps.
            let ample = needed.max(self.mapped() + self.mapped() / 8).min(self.reservation.size());
            match self.map_up_to(ample) {
                Err(error) if error.code() == ErrorCode::OutOfMemory => self.map_up_to(needed),
                result => result,
            }?;
        }
        Ok(Spare { owner: self, count })
    }

    fn map_up_to(&mut self, end: usize) -> Result<()> {
        let end = end.next_multiple_of(self.granularity);
        let (start, size) = (self.at(self.mapped()), end - self.mapped());
        let memory = raw::PhysicalMemory::new(self.device.0, size)?;
        let grant = (raw::Location::Device(self.device.0), MemAccessFlags::ReadWrite);
        // SAFETY: the range is this value's and unused, and the memory is mapped nowhere else.
        unsafe {
            memory.map(start, size)?;
            raw::set_access(start, size, &[grant]).inspect_err(|_| _ = raw::unmap(start, size))?;
        }
        self.ends.push(end);
        Ok(())
    }

    fn mapped(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn at(&self, offset: usize) -> *mut c_void {
        self.reservation.as_ptr().wrapping_byte_add(offset)
    }

    fn part(&self, first: usize, count: usize) -> Place<'_> {
        let storage = Storage::Linear(self.device, self.at(first * element_size::<T>()));
        Place { storage, shape: Shape::Linear(count) }
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many it can hold without taking more memory.
    pub fn capacity(&self) -> usize {
        (self.mapped() / element_size::<T>()).min(self.limit)
    }

    /// The most that it can ever hold.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Its device address, which never changes.
    pub fn address(&self) -> u64 {
        self.at(0).addr() as u64
    }
}

impl<T: Pod> Keep for Growable<T> {
    fn keep(&self) -> Owner {
        Box::new(self.reservation.clone())
    }
}

impl<T: Pod> Locate<T> for Growable<T> {
    fn place(&self) -> Place<'_> {
        self.part(0, self.len)
    }
}

/// Mapped room after the last element.
struct Spare<'a, T: Pod> {
    owner: &'a Growable<T>,
    count: usize,
}

impl<T: Pod> Locate<T> for Spare<'_, T> {
    fn place(&self) -> Place<'_> {
        self.owner.part(self.owner.len, self.count)
    }
}

impl<T: Pod> Writable for Spare<'_, T> {}
