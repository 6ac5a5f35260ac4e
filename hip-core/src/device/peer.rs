//! One device's access to another's memory.

use hip_sys::{DeviceP2pAttr, MemAccessFlags, hipDeviceP2PAttr};

use crate::Device;
use crate::backend::Link;
use crate::error::{Result, fail};
use crate::memory::{Origin, Region, granted, users};

impl Device {
    fn link(self, owner: Self) -> Result<Link> {
        if self == owner {
            fail!(InvalidDevice, "{self:?} is not its own peer");
        }
        self.0.driver.link(&*owner.0.driver)
    }

    /// Whether its kernels can be given access to `owner`'s memory. No device is its own peer.
    pub fn can_access(self, owner: Self) -> Result<bool> {
        Ok(self != owner && self.link(owner)?.accessible)
    }

    /// Lets its kernels use what `owner` has allocated and will allocate.
    pub fn enable_peer_access(self, owner: Self) -> Result<()> {
        if !self.set_peer_access(self.peer(owner)?, true)? {
            fail!(PeerAccessAlreadyEnabled, "{self:?} already has access to {owner:?}");
        }
        Ok(())
    }

    /// Waits for its work, and ends its access to `owner`'s memory.
    pub fn disable_peer_access(self, owner: Self) -> Result<()> {
        if !self.set_peer_access(self.peer(owner)?, false)? {
            fail!(PeerAccessNotEnabled, "{self:?} has no access to {owner:?}");
        }
        Ok(())
    }

    fn peer(self, owner: Self) -> Result<Self> {
        if !self.can_access(owner)? {
            fail!(InvalidDevice, "{self:?} cannot be a peer of {owner:?}");
        }
        Ok(owner)
    }

    /// Whether `address` is in device memory, its own or a peer's, that its kernels may use.
    pub fn may_use(self, address: usize) -> bool {
        Region::find(address).is_some_and(|region @ Region { device, origin, .. }| {
            if origin == Origin::Mapped {
                return users("memory", address, 1, false).is_ok_and(|(_, all)| all.contains(self));
            }
            device == self
                || origin == Origin::Device && self.has_peer_access(device)
                || granted(&region, self) != MemAccessFlags::None
        })
    }

    /// The kind of link to `owner`, as an `hsa_amd_link_info_type_t`, and how many hops it has.
    pub fn link_type_and_hops(self, owner: Self) -> Result<(u32, u32)> {
        self.link(owner).map(|link| (link.kind, link.hops))
    }

    /// One attribute of the link to `owner`.
    pub fn peer_attribute(self, owner: Self, attribute: hipDeviceP2PAttr) -> Result<i32> {
        let link = self.link(owner)?;
        Ok(match attribute.try_into()? {
            DeviceP2pAttr::PerformanceRank => link.rank as i32,
            DeviceP2pAttr::AccessSupported => link.accessible.into(),
            DeviceP2pAttr::NativeAtomicSupported => link.atomics.into(),
            // Peer access does not extend to arrays.
            _ => 0,
        })
    }
}
