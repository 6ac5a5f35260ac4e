//! The seam's virtual memory.

use std::any::Any;

use hip_sys::MemAccessFlags;

use super::Site;
use crate::Result;

/// The part of a device that keeps addresses and memory apart. The core calls it only if
/// [`super::DeviceInfo::virtual_memory`] is set. All devices share one address space.
pub(crate) trait Mapper {
    /// What the sizes of such memory, and the addresses of its mappings, are multiples of.
    fn granularity(&self, desc: PhysicalDesc) -> Result<usize>;

    /// Reserves addresses, at `hint` if it can. `alignment` is a power of two that divides `hint`,
    /// and it and `size` are multiples of the granularity. The range at `hint` is in user space.
    fn reserve(&self, size: usize, alignment: usize, hint: usize) -> Result<usize>;

    /// # Safety
    /// The range is one whole reservation, and nothing is mapped in it.
    unsafe fn unreserve(&self, address: usize, size: usize);

    /// `size` is a multiple of the granularity.
    fn create_physical(&self, desc: PhysicalDesc, size: usize) -> Result<Box<dyn Physical>>;

    /// Maps the start of `memory`, which is this device's. Nobody has access yet.
    ///
    /// # Safety
    /// The range is reserved, not mapped, and no larger than the memory.
    unsafe fn map(&self, address: usize, size: usize, memory: &dyn Physical) -> Result<()>;

    /// # Safety
    /// The range is one whole mapping, which no work uses.
    unsafe fn unmap(&self, address: usize, size: usize);

    /// # Safety
    /// The range is one whole mapping of this device's memory. No work needs a right that is lost.
    unsafe fn set_access(
        &self,
        address: usize,
        size: usize,
        site: Site,
        access: MemAccessFlags,
    ) -> Result<()>;
}

/// Memory that has no address. It is dropped after its last mapping has ended.
pub(crate) trait Physical: Any + Send + Sync {}

/// What variety of [`Physical`] memory to make. A driver that lacks one gives the plain one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PhysicalDesc {
    pub(crate) on_host: bool,
    pub(crate) uncached: bool,
    /// Whether it may be exported as a file descriptor.
    pub(crate) shareable: bool,
    /// Whether other hardware may be given it.
    pub(crate) rdma: bool,
    /// Whether it holds the tiles of sparse arrays.
    pub(crate) tile_pool: bool,
}
