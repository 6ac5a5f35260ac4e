//! Which allocation an address lies in.

use std::collections::BTreeMap;
use std::ffi::c_void;

use hip_sys::{HostMallocFlags, MemoryType, hipInvalidDeviceId, hipPointerAttribute_t};
use parking_lot::RwLock;

use crate::Device;
use crate::backend::MemoryKind;
use crate::error::{Result, fail};

/// An allocation or a module's variable, with the size that the program sees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) device: Device,
    pub(crate) kind: MemoryKind,
    pub(crate) flags: HostMallocFlags,
}

static REGIONS: RwLock<BTreeMap<usize, Region>> = RwLock::new(BTreeMap::new());

/// Keeps a region in the map until it is dropped.
pub(crate) struct Listing(pub(crate) Region);

impl Listing {
    pub(crate) fn new(region: Region) -> Self {
        REGIONS.write().insert(region.address, region);
        Self(region)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        REGIONS.write().remove(&self.0.address);
    }
}

impl Region {
    /// The region that holds `address`. `None` means pageable memory, or no memory at all.
    pub(crate) fn find(address: usize) -> Option<Self> {
        let (_, &region) = REGIONS.read().range(..=address).next_back()?;
        (address - region.address < region.size).then_some(region)
    }

    /// Checks that `span` bytes from `address`, which is inside, do not run past the end.
    pub(crate) fn check_span(&self, what: &str, address: usize, span: usize) -> Result<()> {
        let (offset, size) = (address - self.address, self.size);
        if span > size - offset {
            fail!(
                InvalidValue,
                "the {what} needs {span} bytes from offset {offset} of an allocation of {size}"
            );
        }
        Ok(())
    }
}

/// What `hipPointerGetAttributes` reports. A pointer that HIP does not know is unregistered.
pub fn pointer_attributes(pointer: *const c_void) -> Result<hipPointerAttribute_t> {
    crate::runtime::get()?;
    let mut attributes = hipPointerAttribute_t { device: hipInvalidDeviceId, ..Default::default() };
    if let Some(region) = Region::find(pointer.addr()) {
        attributes.device = region.device.ordinal() as i32;
        attributes.devicePointer = pointer.cast_mut();
        attributes.allocationFlags = region.flags.bits();
        attributes.type_ = MemoryType::Device.into();
        if region.kind == MemoryKind::Pinned {
            attributes.type_ = MemoryType::Host.into();
            attributes.hostPointer = pointer.cast_mut();
        }
    }
    Ok(attributes)
}

/// The start and the size of the allocation that holds `pointer`.
pub fn address_range(pointer: *const c_void) -> Result<(*mut c_void, usize)> {
    match Region::find(pointer.addr()) {
        Some(region) => Ok((pointer.cast_mut().with_addr(region.address), region.size)),
        None => fail!(NotFound, "{pointer:p} is not in any allocation"),
    }
}

/// The flags of the pinned allocation that holds `pointer`, which devices reach at the same address.
pub fn pinned_flags(pointer: *const c_void) -> Result<HostMallocFlags> {
    match Region::find(pointer.addr()) {
        Some(region) if region.kind == MemoryKind::Pinned => Ok(region.flags),
        _ => fail!(InvalidValue, "{pointer:p} is not in pinned memory"),
    }
}
