//! Devices and versions.

use std::ffi::{c_char, c_int, c_uint};

use hip::raw::sys::{
    hipDevice_t, hipDeviceAttribute_t, hipDeviceProp_tR0000, hipDeviceProp_tR0600, hipUUID,
};
use hip::raw::{self, Device};

use crate::entry::invalid;

entry! {
    /// Starts the runtime, which every other call also does when it needs to.
    fn hipInit(flags: c_uint) {
        raw::init(flags)
    }

    /// Gives the version of HIP that the library implements.
    fn hipRuntimeGetVersion(version: *mut c_int) {
        out!(version).set(raw::VERSION)
    }

    /// Gives the same version as [`hipRuntimeGetVersion`].
    fn hipDriverGetVersion(version: *mut c_int) {
        out!(version).set(raw::VERSION)
    }

    /// Counts the devices. With none, the count is 0 and the call fails.
    fn hipGetDeviceCount(count: *mut c_int) {
        let count = out!(count);
        count.set(0)?;
        count.set(Device::count()? as c_int)
    }

    /// Chooses this thread's current device.
    fn hipSetDevice(device: c_int) {
        Device::get(device).map(Device::make_current)
    }

    /// Gives this thread's current device.
    fn hipGetDevice(device: *mut c_int) {
        out!(device).set(Device::current()?.ordinal() as c_int)
    }

    /// Gives the device that has an ordinal.
    fn hipDeviceGet(device: *mut hipDevice_t, ordinal: c_int) {
        out!(device).set(Device::get(ordinal)?.ordinal() as hipDevice_t)
    }

    /// Waits for all the work on the current device.
    fn hipDeviceSynchronize() {
        Device::current()?.synchronize()
    }

    /// Gives a device's properties. HIP's headers call this `hipGetDeviceProperties`.
    fn hipGetDevicePropertiesR0600(properties: *mut hipDeviceProp_tR0600, device: c_int) {
        out!(properties).set(Device::get(device)?.properties())
    }

    /// Gives a device's properties in the layout before HIP 6.
    fn hipGetDevicePropertiesR0000(properties: *mut hipDeviceProp_tR0000, device: c_int) {
        out!(properties).set(Device::get(device)?.properties_r0000())
    }

    /// What programs built before HIP 6 call for [`hipGetDevicePropertiesR0000`].
    fn hipGetDeviceProperties(properties: *mut hipDeviceProp_tR0000, device: c_int) {
        out!(properties).set(Device::get(device)?.properties_r0000())
    }

    /// Gives one of a device's attributes.
    fn hipDeviceGetAttribute(value: *mut c_int, attribute: hipDeviceAttribute_t, device: c_int) {
        out!(value).set(Device::get(device)?.attribute(attribute)?)
    }

    /// Gives as much of a device's name as fits in `len` bytes with a NUL.
    fn hipDeviceGetName(name: *mut c_char, len: c_int, device: hipDevice_t) {
        let text = Device::get(device)?.name().as_bytes();
        if len < 1 {
            return Err(invalid(format!("{len} bytes cannot hold a name")));
        }
        for (index, &byte) in text.iter().take(len as usize - 1).chain(&[0]).enumerate() {
            let name = name.wrapping_add(index);
            out!(name).set(byte as c_char)?;
        }
        Ok(())
    }

    /// Gives a device's UUID.
    fn hipDeviceGetUuid(uuid: *mut hipUUID, device: hipDevice_t) {
        let device = Device::get(device)?;
        out!(uuid).set(device.properties().uuid)
    }

    /// Gives the size of a device's memory.
    fn hipDeviceTotalMem(bytes: *mut usize, device: hipDevice_t) {
        let device = Device::get(device)?;
        out!(bytes).set(device.properties().totalGlobalMem)
    }

    /// Gives the first two numbers of a device's architecture.
    fn hipDeviceComputeCapability(major: *mut c_int, minor: *mut c_int, device: hipDevice_t) {
        let properties = Device::get(device)?.properties();
        let (major, minor) = (out!(major), out!(minor));
        major.set(properties.major)?;
        minor.set(properties.minor)
    }
}
