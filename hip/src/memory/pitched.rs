//! Device memory in aligned rows.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Locate, Place, Shape, Storage, bytes, height};
use crate::graph::{Keep, Owner};
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// Rows of elements in a device's memory, each aligned so that kernels and textures read it fast.
///
/// A kernel takes it as a pointer, and finds row `y` at `y * pitch` bytes from there.
///
/// ```
/// let stream = hip::Device::open(0)?.stream()?;
/// let rows = hip::Pitched::from_rows(&stream, &[1u16, 2, 3, 4, 5, 6], 3)?;
/// assert_eq!((rows.width(), rows.height(), rows.pitch()), (3, 2, 256));
/// assert_eq!(stream.download(&rows)?, [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Pitched<T: Pod> {
    /// Shared with the textures over it.
    pub(crate) memory: Arc<raw::Memory>,
    device: Device,
    pitch: usize,
    extent: [usize; 2],
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Pitched<T> {
    /// Allocates `height` rows of `width` elements, which `stream`'s later work sees as zeros.
    pub fn zeros(stream: &Stream, width: usize, height: usize) -> Result<Self> {
        let mut rows = Self::allocate(stream.device(), width, height)?;
        stream.fill(&mut rows, T::zeroed())?;
        Ok(rows)
    }

    /// Allocates rows of `width`, which `stream`'s later work sees as a copy of `elements`.
    pub fn from_rows(stream: &Stream, elements: &[T], width: usize) -> Result<Self> {
        let mut rows = Self::allocate(stream.device(), width, height(elements.len(), width)?)?;
        stream.copy(&mut rows, elements)?;
        Ok(rows)
    }

    fn allocate(device: Device, width: usize, height: usize) -> Result<Self> {
        traced(
            "Pitched::allocate",
            &[("device", &device), ("width", &width), ("height", &height)],
            || {
                let (memory, pitch) = raw::Memory::pitched(device.0, bytes::<T>(width)?, height)?;
                let (memory, extent) = (Arc::new(memory), [width, height]);
                Ok(Self { memory, device, pitch, extent, element: PhantomData })
            },
        )
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Elements in a row.
    pub fn width(&self) -> usize {
        self.extent[0]
    }

    /// Rows.
    pub fn height(&self) -> usize {
        self.extent[1]
    }

    /// Bytes from the start of one row to the start of the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }
}

impl<T: Pod> Keep for Pitched<T> {
    fn keep(&self) -> Owner {
        Box::new(self.memory.clone())
    }
}

impl<T: Pod> Locate<T> for Pitched<T> {
    fn place(&self) -> Place<'_> {
        let storage = Storage::Pitched(self.device, self.memory.as_ptr(), self.pitch);
        Place { storage, shape: Shape::Rows(self.extent) }
    }
}
