//! The seam's sharing of device memory between processes.

use std::os::fd::{BorrowedFd, OwnedFd};

use super::Physical;
use crate::Result;

/// The driver's name for an allocation, which means the same in every process.
pub(crate) type SharingKey = [u8; 64];

/// The part of a device that gives memory to other processes, and takes theirs.
pub(crate) trait Sharer {
    /// The start and the size of what [`super::Allocator::allocate`] gave around `address`, which is
    /// this device's memory, and its key. The key lasts until that is freed.
    fn export(&self, address: usize) -> Result<(usize, usize, SharingKey)>;

    /// Maps all `size` bytes of another process's allocation for this device, and returns their
    /// address. Calls with one key may give one address, and each needs its [`Sharer::detach`].
    ///
    /// # Safety
    /// This back end gave the key and the size in another process.
    unsafe fn attach(&self, key: &SharingKey, size: usize) -> Result<usize>;

    /// # Safety
    /// [`Sharer::attach`] gave `address`, and no work uses the memory through that call any more.
    unsafe fn detach(&self, address: usize);

    /// A new descriptor for `memory`, which is this device's and was made shareable.
    fn export_physical(&self, memory: &dyn Physical) -> Result<OwnedFd>;

    /// The memory behind a descriptor, which may be any file, and its size if the driver tells.
    fn import_physical(&self, file: BorrowedFd) -> Result<(Box<dyn Physical>, Option<usize>)>;

    /// A dma-buf that holds a range of this device's memory. If the range is at reserved addresses,
    /// `mapped` is what lies at its start.
    fn export_range(
        &self,
        address: usize,
        size: usize,
        mapped: Option<&dyn Physical>,
    ) -> Result<OwnedFd>;
}
