//! Memory that the host and the devices share, and hints about where to keep it.

use std::ffi::c_void;
use std::ops::{Range, RangeBounds};

use bytemuck::Pod;

use super::{Locate, Pinned, Place, bytes, within};
use crate::graph::{Keep, Owner};
use crate::raw::sys::MemoryAdvise;
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// Memory that the host and every device use, and that the driver moves to whoever needs it.
///
/// As with [`Pinned`], the host reaches it through [`read`](Self::read) and
/// [`write`](Self::write), which first wait for the work that uses it.
///
/// ```
/// use hip::{Advice, Location};
///
/// let device = hip::Device::open(0)?;
/// let stream = device.stream()?;
/// let mut table = device.managed::<u32>(3)?;
///
/// table.write()?.copy_from_slice(&[1, 2, 3]);
/// table.advise(.., Advice::ReadMostly)?;
/// stream.prefetch(&table, .., Location::Device(device))?;
/// assert_eq!(stream.download(&table)?, [1, 2, 3]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Managed<T: Pod>(Pinned<T>);

/// A place for [`Managed`] memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// A device's own memory.
    Device(Device),
    /// Anywhere in the host's memory.
    Host,
    /// One of the host's NUMA nodes.
    Node(u32),
    /// The NUMA node that the calling thread is running on.
    CurrentNode,
}

/// How [`Managed`] memory will be used. Advice changes speed, and never contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// It is seldom written, so each reader may keep a copy.
    ReadMostly,
    /// It should stay here when it can.
    PreferredLocation(Location),
    /// It should stay mapped here, wherever it lies.
    AccessedBy(Location),
}

impl Location {
    fn raw(self) -> raw::Location {
        match self {
            Self::Device(device) => raw::Location::Device(device.0),
            Self::Host => raw::Location::Host,
            Self::Node(node) => raw::Location::Node(node),
            Self::CurrentNode => raw::Location::CurrentNode,
        }
    }
}

impl Device {
    /// Allocates `len` zeros in managed memory, which every device can use.
    pub fn managed<T: Pod>(self, len: usize) -> Result<Managed<T>> {
        traced("Device::managed", &[("device", &self.0), ("len", &len)], || {
            let memory = raw::Memory::managed(self.0, bytes::<T>(len)?)?;
            // SAFETY: the memory is new, is the host's to use, and holds `len` elements.
            unsafe { Pinned::zeroed(memory, len) }.map(Managed)
        })
    }
}

impl Stream {
    /// Moves the pages that hold a range of elements, after this stream's earlier work.
    pub fn prefetch<T: Pod>(
        &self,
        memory: &Managed<T>,
        range: impl RangeBounds<usize>,
        to: Location,
    ) -> Result<()> {
        traced("Stream::prefetch", &[("stream", &self.raw), ("to", &to)], || {
            memory.with_bytes(range, |start, size| self.raw.prefetch(start, size, to.raw()))
        })
    }
}

impl<T: Pod> Managed<T> {
    /// Waits for the work that uses it, then lends its elements.
    pub fn read(&self) -> Result<&[T]> {
        self.0.read()
    }

    /// Waits for the work that uses it, then lends its elements to be changed.
    pub fn write(&mut self) -> Result<&mut [T]> {
        self.0.write()
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives advice about the pages that hold a range of elements.
    pub fn advise(&self, range: impl RangeBounds<usize>, advice: Advice) -> Result<()> {
        let ([set, _], location) = advice.raw();
        self.with_bytes(range, |start, size| raw::advise(start, size, set, location.raw()))
    }

    /// Takes back such advice.
    pub fn unadvise(&self, range: impl RangeBounds<usize>, advice: Advice) -> Result<()> {
        let ([_, unset], location) = advice.raw();
        self.with_bytes(range, |start, size| raw::advise(start, size, unset, location.raw()))
    }

    /// Calls `act` with the start and the size of a range, unless that is empty.
    fn with_bytes(
        &self,
        range: impl RangeBounds<usize>,
        act: impl FnOnce(*const c_void, usize) -> Result<()>,
    ) -> Result<()> {
        let Range { start, end } = within(range, self.len())?;
        let first = self.0.mapped().wrapping_byte_add(start * size_of::<T>());
        if start == end { Ok(()) } else { act(first, (end - start) * size_of::<T>()) }
    }
}

impl Advice {
    /// What sets it, what unsets it, and whom it names.
    fn raw(self) -> ([MemoryAdvise; 2], Location) {
        use MemoryAdvise::*;
        match self {
            Self::ReadMostly => ([SetReadMostly, UnsetReadMostly], Location::Host),
            Self::PreferredLocation(at) => ([SetPreferredLocation, UnsetPreferredLocation], at),
            Self::AccessedBy(user) => ([SetAccessedBy, UnsetAccessedBy], user),
        }
    }
}

impl<T: Pod> Keep for Managed<T> {
    fn keep(&self) -> Owner {
        self.0.keep()
    }
}

impl<T: Pod> Locate<T> for Managed<T> {
    fn place(&self) -> Place<'_> {
        self.0.place()
    }
}
