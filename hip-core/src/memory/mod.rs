//! Device memory and pinned host memory.

mod heap;
mod map;

use std::ffi::c_void;
use std::fmt;
use std::ptr;

pub(crate) use heap::{Block, Heap, reclaiming};
use hip_sys::HostMallocFlags;
pub(crate) use map::{Listing, Region};
pub use map::{address_range, pinned_flags, pointer_attributes};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Device;
use crate::backend::{ImageLimits, MemoryKind};
use crate::error::{Result, fail};
use crate::retire::Deferred;

/// The allocations that C owns, by address.
static RAW: Mutex<FxHashMap<usize, Memory>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// An allocation, whose bytes start out unspecified. One of zero bytes has a null pointer.
pub struct Memory {
    /// The listing goes first, so that the address is unknown before it can be reused.
    held: Option<(Listing, Deferred<Block>)>,
}

impl Memory {
    /// Allocates device memory, aligned to 256 bytes.
    pub fn device(device: Device, size: usize) -> Result<Self> {
        Self::new(device, MemoryKind::Device, size, HostMallocFlags::empty())
    }

    /// Allocates `rows` rows of `width` bytes that a texture can sample, and returns their pitch.
    pub fn pitched(device: Device, width: usize, rows: usize) -> Result<(Self, usize)> {
        let Some(pitch) = width.checked_next_multiple_of(ImageLimits::ALIGNMENT) else {
            fail!(InvalidValue, "the pitch of a row of {width} bytes overflows");
        };
        let Some(size) = pitch.checked_mul(rows) else {
            fail!(OutOfMemory, "the size of {rows} rows of {pitch} bytes overflows");
        };
        Ok((Self::device(device, size)?, pitch))
    }

    /// Allocates page-locked host memory that every device can reach at the same address.
    ///
    /// It is always coherent, which satisfies every flag.
    pub fn pinned(device: Device, size: usize, flags: HostMallocFlags) -> Result<Self> {
        let caching =
            HostMallocFlags::COHERENT | HostMallocFlags::NON_COHERENT | HostMallocFlags::UNCACHED;
        if size != 0 && (flags & caching).bits().count_ones() > 1 {
            fail!(InvalidValue, "the flags {:#x} ask for two kinds of caching", flags.bits());
        }
        Self::new(device, MemoryKind::Pinned, size, flags)
    }

    fn new(device: Device, kind: MemoryKind, size: usize, flags: HostMallocFlags) -> Result<Self> {
        if size == 0 {
            return Ok(Self { held: None });
        }
        let block = Block::new(device, kind, size)?;
        let listing = Listing::new(Region { address: block.address, size, device, kind, flags });
        Ok(Self { held: Some((listing, Deferred::new(block))) })
    }

    fn region(&self) -> Option<&Region> {
        self.held.as_ref().map(|(listing, _)| &listing.0)
    }

    /// Its address. The host may dereference it only if the memory is pinned.
    pub fn as_ptr(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.region().map_or(0, |region| region.address))
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.region().map_or(0, |region| region.size)
    }

    /// Hands it to C, until [`Memory::free`].
    pub fn into_raw(self) -> *mut c_void {
        let pointer = self.as_ptr();
        if !pointer.is_null() {
            RAW.lock().insert(pointer.addr(), self);
        }
        pointer
    }

    /// `hipFree` and `hipHostFree`: waits for the device, then frees what [`Memory::into_raw`] gave.
    pub fn free(pointer: *mut c_void) -> Result<()> {
        if pointer.is_null() {
            return Device::current()?.check();
        }
        let Some(region) = Region::find(pointer.addr()) else {
            fail!(InvalidValue, "{pointer:p} is not in any allocation");
        };
        region.device.synchronize()?;
        let Some(_memory) = RAW.lock().remove(&pointer.addr()) else {
            fail!(InvalidValue, "{pointer:p} is not a pointer that an allocation call returned");
        };
        Ok(())
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:p}", self.size(), self.as_ptr())
    }
}
