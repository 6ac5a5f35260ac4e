//! Which devices may use which others' memory.

use std::collections::BTreeSet;

use parking_lot::{Mutex, RwLock};

use crate::Device;
use crate::error::{Result, fail};
use crate::trace::debug;

/// The ordinals of a device, and of one whose memory it may use.
static ACCESS: RwLock<BTreeSet<(usize, usize)>> = RwLock::new(BTreeSet::new());
/// The pairs that the driver joins for the sake of a pool, whatever becomes of their peer access.
/// It is locked after [`ACCESS`].
static FOR_POOLS: Mutex<BTreeSet<(usize, usize)>> = Mutex::new(BTreeSet::new());

impl Device {
    /// Whether it may use the memory of `owner` now, as it always may its own.
    pub(crate) fn has_peer_access(self, owner: Self) -> bool {
        self == owner || ACCESS.read().contains(&(self.ordinal(), owner.ordinal()))
    }

    /// Starts or stops its access to what `owner` has allocated and will allocate, but for arrays and
    /// modules' variables. Returns whether that changed anything. Stopping waits for its work.
    pub(crate) fn set_peer_access(self, owner: Self, on: bool) -> Result<bool> {
        if !self.can_access(owner)? {
            if !on {
                return Ok(false);
            }
            fail!(InvalidDevice, "{self:?} cannot be a peer of {owner:?}");
        }
        if !on && self.has_peer_access(owner) {
            self.wait_until_idle()?;
        }
        let (mut access, pair) = (ACCESS.write(), (self.ordinal(), owner.ordinal()));
        if access.contains(&pair) == on {
            return Ok(false);
        }
        if !FOR_POOLS.lock().contains(&pair) {
            self.0.driver.set_peer_access(&*owner.0.driver, on)?;
        }
        debug!(Mem, "{self:?} {} access to {owner:?}", if on { "gains" } else { "loses" });
        Ok(if on { access.insert(pair) } else { access.remove(&pair) })
    }

    /// Has the driver let its kernels reach the memory of `owner`'s pools, for good.
    pub(super) fn reach_pools_of(self, owner: Self) -> Result<()> {
        if !self.can_access(owner)? {
            fail!(InvalidDevice, "{self:?} cannot be a peer of {owner:?}");
        }
        let (access, pair) = (ACCESS.write(), (self.ordinal(), owner.ordinal()));
        let mut for_pools = FOR_POOLS.lock();
        if !access.contains(&pair) && !for_pools.contains(&pair) {
            self.0.driver.set_peer_access(&*owner.0.driver, true)?;
        }
        for_pools.insert(pair);
        Ok(())
    }
}
