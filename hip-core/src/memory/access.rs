//! Who may read and write mapped memory.

use std::ffi::c_void;

use hip_sys::{MemAccessFlags, hipMemLocation};

use super::physical::no_such_device_is_invalid;
use super::space::{Mapped, SPACE};
use crate::backend::Site;
use crate::error::{Result, fail};
use crate::trace::debug;
use crate::{Device, Location, runtime};

/// A set of devices.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Devices(u64);

impl Devices {
    /// Its bit, or none for a device that no set can hold.
    fn bit(device: Device) -> u64 {
        1_u64.unbounded_shl(device.ordinal() as u32)
    }

    pub(crate) fn contains(self, device: Device) -> bool {
        self.0 & Self::bit(device) != 0
    }

    fn set(&mut self, device: Device, member: bool) {
        self.0 = self.0 & !Self::bit(device) | if member { Self::bit(device) } else { 0 };
    }
}

/// The access that has been given to one mapping.
#[derive(Clone, Copy, Default)]
pub(super) struct Rights {
    readers: Devices,
    writers: Devices,
}

impl Rights {
    fn of(self, device: Device) -> MemAccessFlags {
        match (self.readers.contains(device), self.writers.contains(device)) {
            (_, true) => MemAccessFlags::ReadWrite,
            (true, _) => MemAccessFlags::Read,
            _ => MemAccessFlags::None,
        }
    }
}

impl Location {
    /// Reads the location of `hipMemSetAccess` and `hipMemGetAccess`, which takes an ordinal even
    /// for the host.
    pub fn for_access(location: hipMemLocation) -> Result<Self> {
        let checked = Self::try_from(location).and_then(|at| Device::get(location.id).and(Ok(at)));
        checked.map_err(no_such_device_is_invalid)
    }
}

/// Waits for each device that would lose a right to these whole mappings, if it were given the
/// access that `wanted` returns for it.
pub(super) fn wait_for_losers(
    address: usize,
    size: usize,
    wanted: impl Fn(Device) -> Option<MemAccessFlags>,
) -> Result<()> {
    runtime::get()?;
    let rights = Vec::from_iter(SPACE.read().exactly(address, size)?.iter().map(|m| m.rights));
    let loses = |&device: &Device| {
        wanted(device)
            .is_some_and(|new| rights.iter().any(|old| old.of(device) as u32 > new as u32))
    };
    runtime::devices().filter(loses).try_for_each(Device::wait_until_idle)
}

/// `hipMemSetAccess`: sets the access that devices, or the host, have to whole, adjacent mappings.
/// It first waits for a device that loses a right.
///
/// # Safety
/// The mappings are the caller's, and nothing later needs a right that is taken away.
pub unsafe fn set_access(
    pointer: *mut c_void,
    size: usize,
    grants: &[(Location, MemAccessFlags)],
) -> Result<()> {
    let address = pointer.addr();
    let wanted = |device| {
        grants
            .iter()
            .filter(|(at, _)| *at == Location::Device(device))
            .map(|&(_, access)| access)
            .min_by_key(|&access| access as u32)
    };
    wait_for_losers(address, size, wanted)?;
    let mut space = SPACE.write();
    for mapping in space.exactly(address, size)? {
        let memory = &mapping.mapped.memory;
        memory.device().check()?;
        grants.iter().try_for_each(|&(location, _)| check_reach(location, &mapping.mapped))?;
    }
    for (_, mapping) in space.mappings.range_mut(address..address + size) {
        let Mapped { address, size, ref memory } = mapping.mapped;
        for &(location, access) in grants {
            let site = match location {
                Location::Device(device) if mapping.rights.of(device) == access => continue,
                Location::Device(device) => Site::Device(&*device.0.driver),
                _ => Site::Host(None),
            };
            // SAFETY: the range is one whole mapping, and a device that loses a right is idle.
            unsafe { memory.device().0.driver.set_access(address, size, site, access) }?;
            if let Location::Device(device) = location {
                mapping.rights.readers.set(device, access != MemAccessFlags::None);
                mapping.rights.writers.set(device, access == MemAccessFlags::ReadWrite);
            }
        }
    }
    debug!(Mem, "access to {size} bytes at {address:#x} is now {grants:?}");
    Ok(())
}

fn check_reach(location: Location, Mapped { address, memory, .. }: &Mapped) -> Result<()> {
    let owner = memory.device();
    match location {
        Location::Host => Ok(()),
        Location::Device(device) if Devices::bit(device) == 0 => {
            fail!(NotSupported, "only the first 64 devices can be given access, not {device:?}")
        }
        Location::Device(device) if device == owner || memory.desc().on_host => Ok(()),
        Location::Device(device) if device.can_access(owner)? => Ok(()),
        Location::Device(device) => {
            fail!(
                InvalidValue,
                "{device:?} is no peer of {owner:?}, whose memory is at {address:#x}"
            )
        }
        other => fail!(InvalidValue, "access is given to a device or the host, not to {other:?}"),
    }
}

/// `hipMemGetAccess`: the access that `device` has to the mapping that holds `pointer`.
pub fn access(pointer: *const c_void, device: Device) -> Result<MemAccessFlags> {
    Ok(SPACE.read().mapping(pointer.addr())?.rights.of(device))
}

/// The devices that may read, or write, all `span` mapped bytes at `address`. The first result is
/// one of them: the memory's owner, if it can be.
pub(crate) fn users(
    what: &str,
    address: usize,
    span: usize,
    write: bool,
) -> Result<(Device, Devices)> {
    let (mut all, mut owner) = (Devices(u64::MAX), None);
    SPACE.read().walk(what, address, span, |mapping| {
        all.0 &= if write { mapping.rights.writers.0 } else { mapping.rights.readers.0 };
        owner.get_or_insert(mapping.mapped.memory.device());
    })?;
    let Some(user) = owner.into_iter().chain(runtime::devices()).find(|&one| all.contains(one))
    else {
        let verb = if write { "write" } else { "read" };
        fail!(InvalidValue, "no device may {verb} all of the {what}, {span} bytes at {address:#x}");
    };
    Ok((user, all))
}
