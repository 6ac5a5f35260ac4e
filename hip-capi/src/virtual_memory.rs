//! Reserved addresses, physical memory, and the mappings between them.

use std::ffi::{c_ulonglong, c_void};

use hip::raw::sys::{
    MemAllocationGranularityFlags, hipMemAccessDesc, hipMemAllocationGranularity_flags,
    hipMemAllocationProp, hipMemGenericAllocationHandle_t, hipMemLocation,
};
use hip::raw::{self, Device, Location, PhysicalMemory, Reservation, Result};

use crate::entry::{given, invalid};

/// Refuses a value in a parameter that is kept for the future.
pub(crate) fn zero(parameter: &str, value: c_ulonglong) -> Result<()> {
    if value == 0 { Ok(()) } else { Err(invalid(format!("`{parameter}` must be 0, not {value}"))) }
}

entry! {
    /// Reserves a range of addresses, with no memory behind them.
    fn hipMemAddressReserve(
        pointer: *mut *mut c_void, size: usize, alignment: usize, hint: *mut c_void,
        flags: c_ulonglong,
    ) {
        let pointer = out!(pointer);
        zero("flags", flags)?;
        pointer.set(Reservation::new(Device::current()?, size, alignment, hint)?.into_raw())
    }

    /// Frees a whole reservation. As in AMD's runtime, any size but zero will do.
    fn hipMemAddressFree(pointer: *mut c_void, size: usize) {
        if size == 0 {
            return Err(invalid("`size` is zero".into()));
        }
        Reservation::free(pointer)
    }

    /// Gives what the sizes and the mappings of some memory are multiples of.
    fn hipMemGetAllocationGranularity(
        granularity: *mut usize, properties: *const hipMemAllocationProp,
        option: hipMemAllocationGranularity_flags,
    ) {
        MemAllocationGranularityFlags::try_from(option)?;
        out!(granularity).set(PhysicalMemory::granularity(&given(properties, "properties")?)?)
    }

    /// Allocates memory that has no address.
    fn hipMemCreate(
        handle: *mut hipMemGenericAllocationHandle_t, size: usize,
        properties: *const hipMemAllocationProp, flags: c_ulonglong,
    ) {
        zero("flags", flags)?;
        let properties = given(properties, "properties")?;
        out!(handle).set(PhysicalMemory::with_properties(size, &properties)?.into_handle())
    }

    /// Gives up a handle. Its memory stays for as long as it is mapped.
    fn hipMemRelease(handle: hipMemGenericAllocationHandle_t) {
        PhysicalMemory::release(handle)
    }

    /// Gives the handle of the memory at an address, which is then to be released once more.
    fn hipMemRetainAllocationHandle(handle: *mut hipMemGenericAllocationHandle_t, pointer: *mut c_void) {
        out!(handle).set(PhysicalMemory::at(pointer)?.into_handle())
    }

    /// Gives the properties that memory was created with.
    fn hipMemGetAllocationPropertiesFromHandle(
        properties: *mut hipMemAllocationProp, handle: hipMemGenericAllocationHandle_t,
    ) {
        out!(properties).set(PhysicalMemory::from_handle(handle)?.properties())
    }

    /// Makes memory appear at reserved addresses.
    fn hipMemMap(
        pointer: *mut c_void, size: usize, offset: usize, handle: hipMemGenericAllocationHandle_t,
        flags: c_ulonglong,
    ) {
        zero("offset", offset as c_ulonglong)?;
        zero("flags", flags)?;
        PhysicalMemory::from_handle(handle)?.map(pointer, size)
    }

    /// Ends whole mappings, and leaves their addresses reserved.
    fn hipMemUnmap(pointer: *mut c_void, size: usize) {
        raw::unmap(pointer, size)
    }

    /// Says who may read and write whole mappings.
    fn hipMemSetAccess(pointer: *mut c_void, size: usize, grants: *const hipMemAccessDesc, count: usize) {
        if grants.is_null() || count == 0 {
            return Err(invalid(format!("cannot read {count} descriptors at {grants:p}")));
        }
        let grants = (0..count).map(|index| {
            let hipMemAccessDesc { location, flags } = grants.add(index).read_unaligned();
            Ok((Location::for_access(location)?, flags.try_into()?))
        });
        raw::set_access(pointer, size, &grants.collect::<Result<Vec<_>>>()?)
    }

    /// Gives a device's access to a mapping.
    fn hipMemGetAccess(flags: *mut c_ulonglong, location: *const hipMemLocation, pointer: *mut c_void) {
        match Location::for_access(given(location, "location")?)? {
            Location::Device(device) => out!(flags).set(raw::access(pointer, device)? as c_ulonglong),
            other => Err(invalid(format!("`location` must be a device, not {other:?}"))),
        }
    }
}
