//! The seam's memory.

use crate::Result;

/// The part of a device that hands out memory.
pub(crate) trait Allocator {
    /// Bytes of device memory that the driver could still hand out.
    fn available_memory(&self) -> Result<usize>;

    /// Returns the address of `size` new bytes, aligned to 256. The core caches and sub-allocates.
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<usize>;

    /// Gives memory back to the driver.
    ///
    /// # Safety
    /// `address` came from [`Allocator::allocate`] with this `kind`, and nothing uses it any more.
    unsafe fn free(&self, kind: MemoryKind, address: usize);
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MemoryKind {
    /// The device's own memory. The host must not dereference it.
    Device,
    /// Coherent page-locked host memory, at one address for the host and every device.
    Pinned,
}
