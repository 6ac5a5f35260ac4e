//! The seam's memory.

use std::any::Any;

use hip_sys::MemoryAdvise;

use crate::Result;

/// The part of a device that hands out memory.
pub(crate) trait Allocator: Any + Send + Sync {
    /// Bytes of device memory that the driver could still hand out.
    fn available_memory(&self) -> Result<usize>;

    /// Returns the address of `size` new bytes, aligned to 256. The core caches and sub-allocates.
    fn allocate(&self, backing: Backing, size: usize) -> Result<usize>;

    /// Gives memory back to the driver.
    ///
    /// # Safety
    /// [`Allocator::allocate`] gave `address` for these arguments, and nothing uses it any more.
    unsafe fn free(&self, backing: Backing, address: usize, size: usize);

    /// Page-locks the program's own memory, and returns the address at which every device reaches
    /// it. Ranges may share a page. A driver may refuse one that shares a byte with another.
    ///
    /// # Safety
    /// The memory stays mapped until it is unpinned.
    unsafe fn pin(&self, address: usize, size: usize, mode: PinMode) -> Result<usize>;

    /// Undoes [`Allocator::pin`] before it returns, which may wait for running kernels. Given the
    /// memory's owner, it does not wait, and drops the owner once it has unpinned.
    ///
    /// # Safety
    /// The host's `address` was pinned, and no device uses that memory any more.
    unsafe fn unpin(&self, address: usize, owner: Option<Owner>);

    /// Makes pages of the program's own into managed memory where they are, if the driver can. They
    /// are then as if [`Allocator::allocate`] had given them for [`Backing::Managed`].
    ///
    /// # Safety
    /// They are whole pages of a private mapping, which the caller owns.
    unsafe fn manage(&self, _address: usize, _size: usize) -> Result<bool> {
        Ok(false)
    }

    /// Passes on a hint about whole pages of one managed allocation. `site` is whom the advice
    /// names, if it names anyone.
    fn advise(&self, address: usize, size: usize, advice: MemoryAdvise, site: Site) -> Result<()>;

    /// Starts or stops this device's access to what `owner`, which is its peer, has allocated and
    /// will allocate. The core makes one such call at a time.
    fn set_peer_access(&self, owner: &dyn Allocator, on: bool) -> Result<()>;
}

/// Whatever keeps some of the program's memory allocated.
pub(crate) type Owner = Box<dyn Any + Send + Sync>;

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MemoryKind {
    /// The device's own memory. The host must not dereference it.
    Device,
    /// Coherent memory that the host and every device reach: pinned, registered or managed.
    Pinned,
}

/// What to allocate. A driver that lacks a variety gives the plain one of its [`MemoryKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backing {
    Device,
    /// Device memory that is coherent with other agents while a kernel runs.
    FineGrained,
    /// Device memory that bypasses the device's caches.
    Uncached,
    /// Uncached device memory in one physical piece.
    Contiguous,
    /// Page-locked host memory, at one address for the host and every device.
    Pinned,
    /// Pinned memory that bypasses the device's caches.
    PinnedUncached,
    /// Pinned memory on this NUMA node, and not on the one nearest to the device.
    PinnedOn(u32),
    /// Whole pages, at one address for the host and every device, which the driver may migrate.
    Managed,
}

impl Backing {
    pub(crate) fn kind(self) -> MemoryKind {
        match self {
            Self::Device | Self::FineGrained | Self::Uncached | Self::Contiguous => {
                MemoryKind::Device
            }
            _ => MemoryKind::Pinned,
        }
    }
}

impl From<MemoryKind> for Backing {
    fn from(kind: MemoryKind) -> Self {
        match kind {
            MemoryKind::Device => Self::Device,
            MemoryKind::Pinned => Self::Pinned,
        }
    }
}

/// How devices map the program's own memory. It is coherent in every mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PinMode {
    Plain,
    Uncached,
    /// It is another device's registers or memory.
    Io,
}

/// A place for managed memory.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    Device(&'static dyn Allocator),
    /// The host, and which of its NUMA nodes if that matters.
    Host(Option<u32>),
}

/// A migration of whole pages of one managed allocation.
#[derive(Clone, Copy)]
pub(crate) struct Prefetch {
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) to: Site,
}
