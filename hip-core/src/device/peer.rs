//! One device's access to another's memory.

use hip_sys::{DeviceP2pAttr, hipDeviceP2PAttr};

use crate::Device;
use crate::backend::Link;
use crate::error::{Result, fail};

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
