//! What HIP reports about a pointer.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use hip_sys::{
    HostMallocFlags, MemAccessFlags, MemAllocationHandleType, MemoryType, PointerAttribute,
    hipInvalidDeviceId, hipPointerAttribute_t,
};

use super::{Origin, PhysicalMemory, Pool, Region, access, granted};
use crate::backend::MemoryKind;
use crate::error::{Result, fail};
use crate::{Array, Device, runtime};

pub(super) fn region_of(pointer: *const c_void) -> Result<Region> {
    match Region::find(pointer.addr()) {
        Some(region) => Ok(region),
        None => fail!(InvalidValue, "{pointer:p} is not in any allocation"),
    }
}

/// What `hipPointerGetAttributes` reports. A pointer that HIP does not know is unregistered.
pub fn pointer_attributes(pointer: *const c_void) -> Result<hipPointerAttribute_t> {
    runtime::get()?;
    let Some(region) = Region::find(pointer.addr()) else {
        return Ok(hipPointerAttribute_t { device: hipInvalidDeviceId, ..Default::default() });
    };
    let host = with_exposed_provenance_mut(region.on_host(pointer.addr()));
    let (type_, host) = match region.origin {
        Origin::Variable | Origin::Device | Origin::Mapped | Origin::Graph => {
            (MemoryType::Device, null_mut())
        }
        Origin::Pinned | Origin::Signal | Origin::Registered => (MemoryType::Host, host),
        Origin::Managed => (MemoryType::Managed, host),
    };
    Ok(hipPointerAttribute_t {
        type_: type_.into(),
        device: region.device.ordinal() as i32,
        devicePointer: with_exposed_provenance_mut(region.on_device(pointer.addr())),
        hostPointer: host,
        isManaged: (region.origin == Origin::Managed).into(),
        allocationFlags: region.flags,
    })
}

/// The start and the size of the allocation that holds `pointer`.
pub fn address_range(pointer: *const c_void) -> Result<(*mut c_void, usize)> {
    match Region::find(pointer.addr()) {
        Some(region) => Ok((pointer.cast_mut().with_addr(region.address), region.size)),
        None => fail!(NotFound, "{pointer:p} is not in any allocation"),
    }
}

/// The size of the allocation that holds `pointer`, or zero for a null pointer.
pub fn allocation_size(pointer: *const c_void) -> Result<usize> {
    if pointer.is_null() { Ok(0) } else { Ok(region_of(pointer)?.size) }
}

/// Where kernels reach the memory at `pointer`.
pub fn device_pointer(pointer: *const c_void) -> Result<*mut c_void> {
    Ok(with_exposed_provenance_mut(region_of(pointer)?.on_device(pointer.addr())))
}

/// The flags that the host memory at `pointer` was allocated with.
pub fn pinned_flags(pointer: *const c_void) -> Result<HostMallocFlags> {
    match Region::find(pointer.addr()) {
        Some(Region {
            origin: Origin::Pinned | Origin::Signal | Origin::Managed, flags, ..
        }) => Ok(HostMallocFlags::from_bits_retain(flags)),
        _ => fail!(InvalidValue, "{pointer:p} is not in memory that HIP allocated on the host"),
    }
}

/// The value of one attribute of a pointer, as wide as AMD's runtime writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PointerValue {
    /// One byte.
    Bool(bool),
    /// Four bytes. A negative number is in two's complement.
    Word(u32),
    /// Eight bytes: a pointer, a handle, or a size that four cannot hold.
    Wide(usize),
}

impl PointerValue {
    /// What `attribute` reads as when it has no answer, or `None` if it never has one.
    pub fn absent(attribute: PointerAttribute) -> Option<Self> {
        use PointerAttribute as A;
        Some(match attribute {
            A::P2PTokens => return None,
            A::SyncMemops | A::IsManaged | A::Mapped => Self::Bool(false),
            A::Context | A::DevicePointer | A::HostPointer => Self::Wide(0),
            A::RangeStartAddr | A::MempoolHandle => Self::Wide(0),
            A::DeviceOrdinal => Self::Word(hipInvalidDeviceId as u32),
            _ => Self::Word(0),
        })
    }
}

/// What `hipPointerGetAttribute` reports.
pub fn pointer_attribute(
    pointer: *const c_void,
    attribute: PointerAttribute,
) -> Result<PointerValue> {
    use PointerAttribute as A;
    use PointerValue::{Bool, Wide, Word};
    let current = Device::current()?;
    let region = match (attribute, region_of(pointer)) {
        _ if pointer.is_null() => fail!(InvalidValue, "the memory is a null pointer"),
        (A::AccessFlags, Err(_)) => return Ok(Word(MemAccessFlags::None as u32)),
        (A::MemoryType, Err(_)) if Array::from_handle(pointer.cast()).is_ok() => {
            return Ok(Word(MemoryType::Array as u32));
        }
        (_, region) => region?,
    };
    let (address, on_host) = (pointer.addr(), region.kind == MemoryKind::Pinned);
    let allocated = region.origin == Origin::Device;
    let mapped = (region.origin == Origin::Mapped).then(|| PhysicalMemory::at(pointer));
    let mapped = mapped.transpose()?.map(|memory| memory.desc());
    Ok(match attribute {
        A::Context => Wide(region.device.context().addr()),
        // Unlike `hipPointerGetAttributes`, this call counts managed memory as the host's.
        A::MemoryType => Word(if on_host { MemoryType::Host } else { MemoryType::Device } as u32),
        A::DevicePointer => Wide(region.on_device(address)),
        A::HostPointer if on_host => Wide(region.on_host(address)),
        A::HostPointer => fail!(InvalidValue, "{pointer:p} is device memory, with no host address"),
        A::SyncMemops => Bool(region.synchronous),
        A::BufferId => Word(region.id as u32),
        A::IsManaged => Bool(region.origin == Origin::Managed),
        A::DeviceOrdinal => Word(region.device.ordinal() as u32),
        A::IsLegacyHipIpcCapable => Word(allocated.into()),
        A::RangeStartAddr => Wide(region.address),
        A::RangeSize => region.size.try_into().map_or(Wide(region.size), Word),
        A::Mapped => Bool(true),
        A::AllowedHandleTypes if mapped.is_some_and(|desc| desc.shareable) => {
            Word(MemAllocationHandleType::PosixFileDescriptor as u32)
        }
        A::AllowedHandleTypes => Word(MemAllocationHandleType::None as u32),
        A::IsGpuDirectRdmaCapable => {
            let asked = allocated || mapped.is_some_and(|desc| desc.rdma);
            Word((asked && region.device.info().rdma).into())
        }
        A::AccessFlags if mapped.is_some() => Word(access(pointer, current)? as u32),
        A::AccessFlags => {
            let shared = on_host || allocated && current.has_peer_access(region.device);
            let usable = shared || current == region.device;
            Word(if usable { MemAccessFlags::ReadWrite } else { granted(&region, current) } as u32)
        }
        A::MempoolHandle => Wide(Pool::of(region.address).map_or(0, |pool| pool.handle().addr())),
        _ => fail!(NotSupported, "no driver gives a meaning to the attribute {attribute:?}"),
    })
}

/// `hipPointerSetAttribute`. Only [`PointerAttribute::SyncMemops`] can be set, to 0 or 1.
pub fn set_pointer_attribute(
    pointer: *const c_void,
    attribute: PointerAttribute,
    value: u32,
) -> Result<()> {
    if attribute != PointerAttribute::SyncMemops || value > 1 || pointer.is_null() {
        fail!(InvalidValue, "the attribute {attribute:?} of {pointer:p} cannot be set to {value}");
    }
    let region = region_of(pointer).map_err(|e| e.recode(crate::Code::InvalidDevicePointer))?;
    region.set_synchronous(value == 1);
    Ok(())
}
