//! Devices and versions.

use std::ffi::{c_char, c_int, c_uint, c_void};

use hip::raw::capture::check_device_wait;
use hip::raw::sys::{
    hipChannelFormatDesc, hipDevice_t, hipDeviceAttribute_t, hipDeviceProp_tR0000,
    hipDeviceProp_tR0600, hipUUID,
};
use hip::raw::{self, BackendKind, Device, NativeDevice};

use crate::entry::{given, invalid, null, optional, text};
use crate::release;

entry! {
    /// Starts the runtime, which every other call also does when it needs to.
    fn hipInit(flags: c_uint) {
        raw::init(flags)
    }

    /// Gives the version of HIP that the library implements.
    fn hipRuntimeGetVersion(version: *mut c_int) {
        out!(version).set(release::version())
    }

    /// Gives the same version as [`hipRuntimeGetVersion`].
    fn hipDriverGetVersion(version: *mut c_int) {
        out!(version).set(release::version())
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
        check_device_wait()?;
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

    /// Gives one of a device's attributes. A register's address, if it has one, takes a pointer's room.
    fn hipDeviceGetAttribute(value: *mut c_int, attribute: hipDeviceAttribute_t, device: c_int) {
        let (address, value) = (value.cast::<*mut u32>(), out!(value));
        let device = Device::get(device)?;
        match device.address_attribute(attribute) {
            Some(register) => optional(address, register),
            None => value.set(device.attribute(attribute)?),
        }
    }

    /// Gives as much of a device's name as fits in `len` bytes with a NUL.
    fn hipDeviceGetName(name: *mut c_char, len: c_int, device: hipDevice_t) {
        store_text(name, len, Device::get(device)?.name())
    }

    /// Gives a device's PCI address. One that is cut short is an error too.
    fn hipDeviceGetPCIBusId(address: *mut c_char, len: c_int, device: c_int) {
        let text = Device::get(device)?.pci_bus_id();
        store_text(address, len, &text)?;
        if text.len() >= len as usize {
            return Err(invalid(format!("{len} bytes cannot hold {text} and a NUL")));
        }
        Ok(())
    }

    /// Finds a device by its PCI address.
    fn hipDeviceGetByPCIBusId(device: *mut c_int, address: *const c_char) {
        let address = text(address, "address")?.to_string_lossy();
        out!(device).set(Device::from_pci_bus_id(&address)?.ordinal() as c_int)
    }

    /// Finds a device that has at least the wanted properties. HIP's headers call this `hipChooseDevice`.
    fn hipChooseDeviceR0600(device: *mut c_int, wanted: *const hipDeviceProp_tR0600) {
        out!(device).set(Device::choose(&given(wanted, "wanted")?)?.ordinal() as c_int)
    }

    /// [`hipChooseDeviceR0600`], for the layout before HIP 6.
    fn hipChooseDeviceR0000(device: *mut c_int, wanted: *const hipDeviceProp_tR0000) {
        out!(device).set(Device::choose_r0000(&given(wanted, "wanted")?)?.ordinal() as c_int)
    }

    /// What programs built before HIP 6 call for [`hipChooseDeviceR0000`].
    fn hipChooseDevice(device: *mut c_int, wanted: *const hipDeviceProp_tR0000) {
        out!(device).set(Device::choose_r0000(&given(wanted, "wanted")?)?.ordinal() as c_int)
    }

    /// Makes the first of a list this thread's device, unless the thread has set one.
    fn hipSetValidDevices(devices: *mut c_int, len: c_int) {
        let count = Device::count()?;
        match usize::try_from(len) {
            Ok(0) => Ok(()),
            _ if devices.is_null() => Err(null("devices")),
            Ok(len) if len <= count => Device::prefer(std::slice::from_raw_parts(devices, len)),
            _ => Err(invalid(format!("a list cannot have {len} of {count} devices"))),
        }
    }

    /// Gives the most texels of a format that a texture over linear memory can have.
    fn hipDeviceGetTexture1DLinearMaxWidth(width: *mut usize, format: *const hipChannelFormatDesc,
                                           device: c_int) {
        let (width, format) = (out!(width), given(format, "format")?);
        width.set(Device::get(device)?.max_linear_texture(&format)?)
    }

    /// Gives a device's back end, and the driver's handles for it. `hip_ext_rust.h` declares it.
    fn hipExtDeviceGetNativeHandle(device: c_int, backend: *mut c_uint, handle: *mut u64,
                                   context: *mut *mut c_void) {
        let (backend, handle, device) = (out!(backend), out!(handle), Device::get(device)?);
        let (kind, native, primary) = match (device.backend(), device.native()?) {
            (BackendKind::Rocr, NativeDevice::Hsa { agent }) => (0, agent, std::ptr::null_mut()),
            (_, NativeDevice::Cuda { device, context }) => (1, device as u64, context),
            (_, NativeDevice::Hsa { agent }) => (2, agent, std::ptr::null_mut()),
            (_, other) => return Err(invalid(format!("C has no form of {other:?}"))),
        };
        backend.set(kind)?;
        handle.set(native)?;
        optional(context, primary)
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

/// Stores as much of `text` as fits in `len` bytes with a NUL.
///
/// # Safety
/// `buffer` is null or valid for writing `len` bytes.
unsafe fn store_text(buffer: *mut c_char, len: c_int, text: &str) -> raw::Result<()> {
    if buffer.is_null() || len < 1 {
        return Err(invalid(format!("{len} bytes at {buffer:p} cannot hold any text")));
    }
    for (index, byte) in text.bytes().take(len as usize - 1).chain([0]).enumerate() {
        // SAFETY: the index is less than `len`.
        unsafe { buffer.add(index).write(byte as c_char) };
    }
    Ok(())
}
