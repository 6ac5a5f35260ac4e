//! Linear device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Locate, Place, Shape, Storage, bytes};
use crate::graph::{Keep, Owner};
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// Elements in a device's memory. The host reaches them only by copying.
///
/// ```
/// let stream = hip::Device::open(0)?.stream()?;
/// let primes = stream.upload(&[2u32, 3, 5])?;
/// let mut copy = stream.zeros(primes.len())?;
/// stream.copy(&mut copy, &primes)?;
/// assert_eq!(stream.download(&copy)?, [2, 3, 5]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// A kernel can write any bits, so the elements cannot be a type for which some are invalid:
///
/// ```compile_fail,E0277
/// # let stream = hip::Device::open(0)?.stream()?;
/// let flags = stream.zeros::<bool>(8)?;
/// # Ok::<(), hip::Error>(())
/// ```
///
/// Nor can they have padding, which is uninitialised:
///
/// ```compile_fail,E0277
/// # let stream = hip::Device::open(0)?.stream()?;
/// let pairs = stream.upload(&[(1u8, 2u32)])?;
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Buffer<T: Pod> {
    /// Shared with the textures over it.
    pub(crate) memory: Arc<raw::Memory>,
    device: Device,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl Stream {
    /// Allocates `len` elements, which this stream's later work sees as zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        traced("Stream::zeros", &[("stream", &self.raw), ("len", &len)], || {
            let mut buffer = Buffer::allocate(self.device(), len)?;
            self.fill(&mut buffer, T::zeroed())?;
            Ok(buffer)
        })
    }

    /// Allocates a buffer, which this stream's later work sees as a copy of `elements`.
    pub fn upload<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        traced("Stream::upload", &[("stream", &self.raw), ("len", &elements.len())], || {
            let mut buffer = Buffer::allocate(self.device(), elements.len())?;
            self.copy(&mut buffer, elements)?;
            Ok(buffer)
        })
    }
}

impl<T: Pod> Buffer<T> {
    fn allocate(device: Device, len: usize) -> Result<Self> {
        let memory = Arc::new(raw::Memory::device(device.0, bytes::<T>(len)?)?);
        Ok(Self { memory, device, len, element: PhantomData })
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

    /// Its device address, for a [`Pointer`](crate::Pointer) or a field of a kernel's argument.
    pub fn address(&self) -> u64 {
        self.memory.as_ptr().addr() as u64
    }
}

impl<T: Pod> Keep for Buffer<T> {
    fn keep(&self) -> Owner {
        Box::new(self.memory.clone())
    }
}

impl<T: Pod> Locate<T> for Buffer<T> {
    fn place(&self) -> Place<'_> {
        let storage = Storage::Linear(self.device, self.memory.as_ptr());
        Place { storage, shape: Shape::Linear(self.len) }
    }
}
