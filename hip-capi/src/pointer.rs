//! What is known about a pointer.

use std::ffi::{c_uint, c_void};

use hip::raw::sys::{hipDeviceptr_t, hipPointer_attribute, hipPointerAttribute_t};
use hip::raw::{self, PointerValue, Result};

use crate::entry::{invalid, known_flags, null, optional};
use crate::release::is_hip_6;

/// Stores an attribute, or after an error the value that stands for none.
///
/// # Safety
/// `data` is null or has room for the attribute.
unsafe fn store(
    data: *mut c_void,
    name: hipPointer_attribute,
    pointer: *const c_void,
) -> Result<()> {
    let attribute = name.try_into()?;
    let answer = raw::pointer_attribute(pointer, attribute);
    // SAFETY: the caller vouches for the room.
    unsafe {
        match answer.clone().ok().or(PointerValue::absent(attribute)) {
            Some(PointerValue::Bool(value)) => optional(data.cast(), value),
            Some(PointerValue::Word(value)) => optional(data.cast(), value),
            Some(PointerValue::Wide(value)) => optional(data.cast(), value),
            _ => Ok(()),
        }
    }?;
    answer.map(drop)
}

entry! {
    /// Gives the flags that pinned memory was allocated with.
    fn hipHostGetFlags(flags: *mut c_uint, host: *mut c_void) {
        out!(flags).set(raw::pinned_flags(host)?.bits())
    }

    /// Gives the address at which kernels reach pinned or registered memory.
    fn hipHostGetDevicePointer(pointer: *mut *mut c_void, host: *mut c_void, flags: c_uint) {
        known_flags(flags, 0)?;
        out!(pointer).set(raw::device_pointer(host)?)
    }

    /// Gives the start and the size of the allocation that holds a pointer.
    fn hipMemGetAddressRange(base: *mut hipDeviceptr_t, size: *mut usize, pointer: hipDeviceptr_t) {
        let (start, bytes) = raw::address_range(pointer)?;
        optional(base, start)?;
        optional(size, bytes)
    }

    /// Gives the size of the allocation that holds a pointer.
    fn hipMemPtrGetInfo(pointer: *mut c_void, size: *mut usize) {
        out!(size).set(raw::allocation_size(pointer)?)
    }

    /// Says where a pointer's memory lies.
    fn hipPointerGetAttributes(attributes: *mut hipPointerAttribute_t, pointer: *const c_void) {
        if pointer.is_null() && is_hip_6() {
            return Err(null("pointer"));
        }
        out!(attributes).set(raw::pointer_attributes(pointer)?)
    }

    /// Gives one attribute of a pointer.
    fn hipPointerGetAttribute(data: *mut c_void, attribute: hipPointer_attribute, pointer: hipDeviceptr_t) {
        if data.is_null() || pointer.is_null() {
            return Err(null(if data.is_null() { "data" } else { "pointer" }));
        }
        store(data, attribute, pointer)
    }

    /// Gives several attributes of a pointer. One that has no answer is no error.
    fn hipDrvPointerGetAttributes(
        count: c_uint, attributes: *mut hipPointer_attribute, data: *mut *mut c_void,
        pointer: hipDeviceptr_t,
    ) {
        if count == 0 || attributes.is_null() || data.is_null() || pointer.is_null() {
            let lists = format!("{count} attributes at {attributes:p} into {data:p}");
            return Err(invalid(format!("cannot read {lists} for the pointer {pointer:p}")));
        }
        for index in 0..count as usize {
            let _ = store(data.add(index).read(), attributes.add(index).read(), pointer);
        }
        Ok(())
    }

    /// Says whether copies and fills of an allocation always wait for the device.
    fn hipPointerSetAttribute(value: *const c_void, attribute: hipPointer_attribute, pointer: hipDeviceptr_t) {
        if value.is_null() {
            return Err(null("value"));
        }
        raw::set_pointer_attribute(pointer, attribute.try_into()?, value.cast::<u32>().read_unaligned())
    }
}
