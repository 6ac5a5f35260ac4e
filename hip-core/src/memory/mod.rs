//! Memory of every kind: who owns it, and what is known about it.

mod access;
mod guarded;
mod heap;
mod managed;
mod map;
mod peers;
mod physical;
mod pointer;
mod pool;
mod register;
mod space;
mod variable;

use std::ffi::c_void;
use std::fmt;
use std::ptr;

pub(crate) use access::{Devices, users};
pub use access::{access, set_access};
use bytemuck::Pod;
use guarded::Guarded;
pub(crate) use guarded::quarantined;
pub(crate) use heap::{Block, Heap, reclaiming};
use hip_sys::{
    HostMallocFlags, hipDeviceMallocContiguous, hipDeviceMallocDefault, hipDeviceMallocFinegrained,
    hipDeviceMallocUncached, hipMallocSignalMemory,
};
pub use managed::{Location, advise, range_attribute};
pub(crate) use map::{Listing, Origin, Region};
use parking_lot::Mutex;
pub use physical::PhysicalMemory;
pub use pointer::{
    PointerValue, address_range, allocation_size, device_pointer, pinned_flags, pointer_attribute,
    pointer_attributes, set_pointer_attribute,
};
pub use pool::Pool;
pub(crate) use pool::{Pools, Slot, granted};
pub(crate) use register::Pin;
pub use register::{register_host, unregister_host};
use rustc_hash::{FxBuildHasher, FxHashMap};
pub(crate) use space::check_unreserved;
pub use space::{Reservation, unmap};
pub(crate) use variable::ManagedVariable;

use crate::backend::{Backing, ImageLimits};
use crate::check::Bounds;
use crate::error::{Result, fail};
use crate::retire::Deferred;
use crate::trace::debug;
use crate::{Device, numa};

/// The unit of advice and migration.
pub(crate) const PAGE: usize = 4096;

/// The allocations that C owns, by address.
static RAW: Mutex<FxHashMap<usize, Memory>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Frees and unregisters all that C owns on `device`.
pub(crate) fn release_all(device: Device) {
    let is_own = |memory: &Memory| memory.region().is_some_and(|region| region.device == device);
    let owned = Vec::from_iter(RAW.lock().extract_if(|_, memory| is_own(memory)));
    drop(owned);
    register::release_all(device);
    pool::release_all(device);
    crate::Import::release_all(device);
}

/// Reports all that C still owns, oldest first.
pub(crate) fn report_leaks() {
    // The process may be exiting from a signal handler that interrupted the lock's holder.
    let Some(owned) = RAW.try_lock_for(std::time::Duration::from_secs(1)) else { return };
    let mut held = Vec::from_iter(owned.values().filter_map(|memory| memory.held.as_ref()));
    held.sort_by_key(|(listing, _)| listing.0.id);
    held.iter().filter_map(|(_, storage)| storage.bounds()).for_each(Bounds::report_leak);
}

/// An allocation, whose bytes start out unspecified. One of zero bytes has a null pointer.
pub struct Memory {
    /// The listing goes first, so that the address is unknown before it can be reused.
    held: Option<(Listing, Deferred<Storage>)>,
}

/// What keeps a [`Memory`]'s bytes usable. The fields are dropped in order.
enum Storage {
    Allocated { _hints: Option<managed::Record>, block: Guarded },
    Pooled { apart: Option<Guarded>, lease: pool::Lease },
    Adopted { _pin: Pin },
}

impl Storage {
    /// What `HIP_CHECK` knows of it.
    fn bounds(&self) -> Option<&Bounds> {
        match self {
            Self::Allocated { block, .. } | Self::Pooled { apart: Some(block), .. } => {
                block.bounds.as_ref()
            }
            _ => None,
        }
    }
}

impl Memory {
    /// Allocates device memory, aligned to 256 bytes.
    pub fn device(device: Device, size: usize) -> Result<Self> {
        Self::new(device, Origin::Device, Backing::Device, size, hipDeviceMallocDefault)
    }

    /// `hipExtMallocWithFlags`: `flags` is one of the `hipDeviceMalloc` constants, or
    /// `hipMallocSignalMemory` for a zeroed word of 8 bytes that the host can reach too.
    pub fn device_with_flags(device: Device, size: usize, flags: u32) -> Result<Self> {
        if flags == hipMallocSignalMemory {
            if size != size_of::<u64>() {
                fail!(InvalidValue, "signal memory has 8 bytes, not {size}");
            }
            let signal = Self::new(device, Origin::Signal, Backing::Pinned, size, flags)?;
            // SAFETY: the memory is new, pinned and aligned.
            unsafe { signal.as_ptr().cast::<u64>().write(0) };
            return Ok(signal);
        }
        let varieties = [
            (hipDeviceMallocDefault, Backing::Device),
            (hipDeviceMallocFinegrained, Backing::FineGrained),
            (hipDeviceMallocUncached, Backing::Uncached),
            (hipDeviceMallocContiguous, Backing::Contiguous),
        ];
        match varieties.into_iter().find(|&(known, _)| known == flags) {
            Some((_, backing)) => Self::new(device, Origin::Device, backing, size, flags),
            None => fail!(InvalidValue, "{flags:#x} is not a variety of device memory"),
        }
    }

    /// Allocates `rows` rows of `width` bytes that a texture can sample, and returns their pitch.
    pub fn pitched(device: Device, width: usize, rows: usize) -> Result<(Self, usize)> {
        Self::volume(device, [width, rows, 1])
    }

    /// Allocates slices of such rows, with no gap between slices, and returns the rows' pitch.
    pub fn volume(device: Device, [width, rows, slices]: [usize; 3]) -> Result<(Self, usize)> {
        let pitch = width.checked_next_multiple_of(ImageLimits::ALIGNMENT);
        if rows == 0 || slices == 0 {
            return Ok((Self { held: None }, pitch.unwrap_or(0)));
        }
        let Some(pitch) = pitch else {
            fail!(InvalidValue, "the pitch of a row of {width} bytes overflows");
        };
        let Some(size) = [rows, slices].into_iter().try_fold(pitch, usize::checked_mul) else {
            fail!(OutOfMemory, "the size of {slices} x {rows} rows of {pitch} bytes overflows");
        };
        Ok((Self::device(device, size)?, pitch))
    }

    /// Allocates page-locked host memory that every device can reach at the same address.
    ///
    /// It is always coherent. It lies on the NUMA node nearest to the device, unless the flags ask
    /// for the thread's own policy.
    pub fn pinned(device: Device, size: usize, flags: HostMallocFlags) -> Result<Self> {
        let caching =
            HostMallocFlags::COHERENT | HostMallocFlags::NON_COHERENT | HostMallocFlags::UNCACHED;
        if size != 0 && (flags & caching).bits().count_ones() > 1 {
            fail!(InvalidValue, "the flags {:#x} ask for two kinds of caching", flags.bits());
        }
        let backing = match flags {
            _ if flags.contains(HostMallocFlags::UNCACHED) => Backing::PinnedUncached,
            _ if flags.contains(HostMallocFlags::NUMA_USER) => Backing::PinnedOn(numa::chosen()),
            _ => Backing::Pinned,
        };
        Self::new(device, Origin::Pinned, backing, size, flags.bits())
    }

    /// Allocates memory that the host and every device use at one address, and that may migrate.
    pub fn managed(device: Device, size: usize) -> Result<Self> {
        if !device.info().managed_memory {
            fail!(NotSupported, "{device:?} cannot share managed memory with a running host");
        }
        Self::new(device, Origin::Managed, Backing::Managed, size, 0)
    }

    /// Takes a vector's elements, and pins them where they are. After an error the vector has them
    /// still. Kernels reach them at their [`device_pointer`].
    pub fn adopt<T: Pod + Send + Sync>(device: Device, elements: &mut Vec<T>) -> Result<Self> {
        let size = size_of_val(elements.as_slice());
        if size == 0 {
            return Ok(Self { held: None });
        }
        // SAFETY: the vector is kept unchanged for longer than the pin, and both outlive queued work.
        let (listing, mut pin) =
            unsafe { register::owned(device, elements.as_mut_ptr().cast(), size) }?;
        pin.owner = Some(Box::new(std::mem::take(elements)));
        let storage = Storage::Adopted { _pin: pin };
        Ok(Self { held: Some((listing, Deferred::new(storage))) })
    }

    fn new(
        device: Device,
        origin: Origin,
        backing: Backing,
        size: usize,
        flags: u32,
    ) -> Result<Self> {
        if size == 0 {
            return Ok(Self { held: None });
        }
        let block = Guarded::new(device, origin, backing, size)?;
        let address = block.address;
        debug!(Mem, "allocated {size} bytes of {backing:?} memory at {address:#x} on {device:?}");
        let hints = (origin == Origin::Managed).then(|| managed::Record::new(address, size));
        let listing = Listing::new(Region::new(origin, device, address, size).with_flags(flags));
        let storage = Storage::Allocated { _hints: hints, block };
        Ok(Self { held: Some((listing, Deferred::new(storage))) })
    }

    fn region(&self) -> Option<&Region> {
        self.held.as_ref().map(|(listing, _)| &listing.0)
    }

    /// Its address. The host may dereference it unless it is device memory.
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

    /// The region of what [`Memory::into_raw`] gave as `address`.
    pub(crate) fn raw_region(address: usize) -> Option<Region> {
        RAW.lock().get(&address)?.region().copied()
    }

    /// `hipFree` and `hipHostFree`: waits for the device, then frees what [`Memory::into_raw`] gave.
    pub fn free(pointer: *mut c_void) -> Result<()> {
        if pointer.is_null() {
            return Device::current()?.check();
        }
        pointer::region_of(pointer)?.device.wait_until_idle()?;
        if pool::close_import(pointer.addr()) {
            return Ok(());
        }
        if let Some(slot) = Slot::at(pointer.addr()) {
            return slot.free(None);
        }
        let Some(_memory) = RAW.lock().remove(&pointer.addr()) else {
            fail!(InvalidValue, "{pointer:p} is not a pointer that an allocation call returned");
        };
        Ok(())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.held.is_some() {
            debug!(Mem, "freed {self:?}");
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:p}", self.size(), self.as_ptr())
    }
}
