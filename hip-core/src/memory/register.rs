//! The program's own memory, page-locked so that devices can reach it.

use std::collections::BTreeMap;
use std::ffi::c_void;

use hip_sys::HostRegisterFlags;
use parking_lot::Mutex;

use super::{Listing, Origin, Region};
use crate::backend::{MemoryKind, Owner, PinMode};
use crate::check::Bounds;
use crate::error::{Code, Error, Result, fail};
use crate::trace::debug;
use crate::{Device, retire, runtime};

/// Pageable memory that every device can reach until this is dropped. The map does not list it.
pub(crate) struct Pin {
    device: Device,
    address: usize,
    /// Where devices reach its first byte.
    pub(crate) device_address: usize,
    /// With the memory's owner here, dropping the pin never waits.
    pub(super) owner: Option<Owner>,
    /// Present if it is checked, which a pin for the runtime's own copy is not.
    bounds: Option<Bounds>,
}

impl Pin {
    /// Pins `size` bytes, which is not zero. A driver may refuse bytes that are pinned already.
    ///
    /// # Safety
    /// The memory stays mapped until the pin is dropped, and by then no device is using it.
    pub(crate) unsafe fn new(device: Device, address: usize, size: usize) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::with_mode(device, address, size, PinMode::Plain) }
    }

    /// # Safety
    /// As for [`Pin::new`].
    unsafe fn with_mode(
        device: Device,
        address: usize,
        size: usize,
        mode: PinMode,
    ) -> Result<Self> {
        device.check()?;
        // SAFETY: the caller keeps the memory mapped until `drop` unpins it.
        let device_address = unsafe { device.0.driver.pin(address, size, mode) }?;
        debug!(Mem, "pinned {size} bytes at {address:#x}, for devices at {device_address:#x}");
        Ok(Self { device, address, device_address, owner: None, bounds: None })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if runtime::forked() {
            // Dropping the bounds takes a lock.
            std::mem::forget(self.bounds.take());
        }
        if !runtime::exiting() {
            // SAFETY: whoever made the pin vouched that no device is using the memory now.
            unsafe { self.device.0.driver.unpin(self.address, self.owner.take()) };
            debug!(Mem, "unpinned {:#x}", self.address);
        }
    }
}

/// The ranges that C has registered, by address. Its lock also keeps new ranges from overlapping.
static REGISTERED: Mutex<BTreeMap<usize, (Listing, Pin)>> = Mutex::new(BTreeMap::new());

/// Pins and lists a range that overlaps no other. The caller holds the lock of [`REGISTERED`].
///
/// # Safety
/// As for [`Pin::new`].
unsafe fn register(
    device: Device,
    pointer: *mut c_void,
    size: usize,
    flags: HostRegisterFlags,
) -> Result<(Listing, Pin)> {
    let address = pointer.expose_provenance();
    let Some(end) = address.checked_add(size).filter(|_| address != 0 && size != 0) else {
        fail!(InvalidValue, "{size} bytes at {pointer:p} are not a range of memory");
    };
    if let Some(Region { kind, origin, address: at, size: len, .. }) =
        Region::overlapping(address, end)
    {
        let code = match kind {
            MemoryKind::Pinned if origin != Origin::Managed => Code::HostMemoryAlreadyRegistered,
            _ => Code::InvalidValue,
        };
        let other = format!("{len} bytes of {origin:?} memory at {at:#x}").to_lowercase();
        return Err(Error::new(code, format!("{size} bytes at {pointer:p} overlap {other}")));
    }
    super::check_unreserved("memory", address)?;
    let mode = match flags {
        _ if flags.contains(HostRegisterFlags::IO_MEMORY) => PinMode::Io,
        _ if flags.contains(HostRegisterFlags::UNCACHED) => PinMode::Uncached,
        _ => PinMode::Plain,
    };
    device.check()?;
    // SAFETY: the caller's promise is the same.
    let mut pin = unsafe { Pin::with_mode(device, address, size, mode) }.map_err(|error| {
        if let Err(fault) = device.check() {
            return fault;
        }
        let taken = error.code() == Code::HostMemoryAlreadyRegistered;
        let message = format!("cannot pin {size} bytes at {pointer:p} ({})", error.message());
        Error::new(if taken { error.code() } else { Code::InvalidValue }, message)
    })?;
    pin.bounds = Bounds::new(Origin::Registered, pin.device_address, size, 0);
    let region = Region::new(Origin::Registered, device, address, size).with_flags(flags.bits());
    Ok((Listing::new(region.mapped_at(pin.device_address)), pin))
}

/// Registers a range whose owner unregisters it by dropping the result.
///
/// # Safety
/// As for [`Pin::new`].
pub(super) unsafe fn owned(
    device: Device,
    pointer: *mut c_void,
    size: usize,
) -> Result<(Listing, Pin)> {
    retire::sweep();
    let _turn = REGISTERED.lock();
    // SAFETY: the caller's promise is the same.
    unsafe { register(device, pointer, size, HostRegisterFlags::empty()) }
}

/// `hipHostRegister`: lets every device reach a range, which may share pages but no byte with
/// another. The range is always coherent, and read-only to devices only if it is to the host.
///
/// # Safety
/// The memory stays mapped until it is unregistered or `device` is reset.
pub unsafe fn register_host(
    device: Device,
    pointer: *mut c_void,
    size: usize,
    flags: HostRegisterFlags,
) -> Result<()> {
    let mut registered = REGISTERED.lock();
    // SAFETY: the caller keeps the memory mapped, and removal waits for the devices.
    registered.insert(pointer.addr(), unsafe { register(device, pointer, size, flags) }?);
    Ok(())
}

/// `hipHostUnregister`: waits for every device, then undoes the [`register_host`] of `pointer`.
pub fn unregister_host(pointer: *mut c_void) -> Result<()> {
    if pointer.is_null() {
        fail!(InvalidValue, "the memory is a null pointer");
    }
    if REGISTERED.lock().contains_key(&pointer.addr()) {
        runtime::devices().try_for_each(Device::wait_until_idle)?;
    }
    if REGISTERED.lock().remove(&pointer.addr()).is_none() {
        fail!(HostMemoryNotRegistered, "{pointer:p} is not the start of a registered range");
    }
    Ok(())
}

/// Unregisters the ranges that C registered on `device`.
pub(super) fn release_all(device: Device) {
    let is_own = |(listing, _): &(Listing, Pin)| listing.0.device == device;
    if REGISTERED.lock().values().any(is_own) {
        // Any device may be using them. One that has faulted no longer is.
        runtime::devices().for_each(|device| drop(device.wait_until_idle()));
        REGISTERED.lock().retain(|_, range| !is_own(range));
    }
}
