//! Pools, whose memory is allocated and freed in the order of a stream.
//!
//! A pool takes chunks from its device and cuts them up on the host, so neither call waits or runs
//! anything. A freed range keeps a [`Ticket`](crate::stream::Ticket) for the place in its stream
//! from which it is free. A pool's lock calls nothing above a back end.

mod allocate;
mod gaps;
mod handles;
mod sharing;
mod slot;
mod usage;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

pub(super) use allocate::Lease;
use gaps::Gaps;
pub(super) use handles::release_all;
use hip_sys::{MemAccessFlags, MemPoolAttr};
use parking_lot::{Mutex, RwLock};
pub(super) use sharing::close_import;
pub(crate) use slot::Slot;
use usage::Usage;

use super::{Block, Region};
use crate::Device;
use crate::error::{Result, fail};
use crate::retire::Deferred;
use crate::trace::debug;

/// The pools of one device.
#[derive(Default)]
pub(crate) struct Pools {
    all: Mutex<Vec<Weak<Inner>>>,
    default: OnceLock<Pool>,
    /// What `hipMallocAsync` uses in place of the default.
    chosen: RwLock<Option<Pool>>,
    /// Whether a synchronisation may find memory to settle or to release.
    unsettled: AtomicBool,
    graphs: Mutex<Usage>,
}

/// Device memory that streams allocate and free in their own order. Clones are the same pool, and
/// its allocations outlive them all.
#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    device: Device,
    /// The most that can be allocated at once.
    limit: Option<usize>,
    shareable: bool,
    /// Zero until it has one.
    handle: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    settings: Settings,
    usage: Usage,
    /// The driver's allocations, by address.
    chunks: BTreeMap<usize, Block>,
    gaps: Gaps,
}

struct Settings {
    follows_events: bool,
    opportunistic: bool,
    inserts_waits: bool,
    threshold: u64,
    guests: Vec<(Device, MemAccessFlags)>,
}

impl Default for Settings {
    fn default() -> Self {
        let guests = Vec::new();
        Self {
            follows_events: true,
            opportunistic: true,
            inserts_waits: true,
            threshold: 0,
            guests,
        }
    }
}

impl Pool {
    /// Makes an empty pool, of which no more than `limit` bytes can be allocated at once.
    pub fn new(device: Device, limit: Option<usize>) -> Result<Self> {
        device.check()?;
        Ok(Self::create(device, limit, false))
    }

    fn create(device: Device, limit: Option<usize>, shareable: bool) -> Self {
        let limit = limit.filter(|&limit| limit < device.info().memory);
        let (handle, state) = Default::default();
        let pool = Arc::new(Inner { device, limit, shareable, handle, state });
        let mut all = device.0.pools.all.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&pool));
        Self(pool)
    }

    /// The device that its memory is on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// A setting or a counter. A policy is 0 or 1, and all else is in bytes.
    pub fn attribute(&self, attribute: MemPoolAttr) -> Result<u64> {
        let State { settings, usage, .. } = &*self.0.state.lock();
        Ok(match attribute {
            MemPoolAttr::ReuseFollowEventDependencies => settings.follows_events.into(),
            MemPoolAttr::ReuseAllowOpportunistic => settings.opportunistic.into(),
            MemPoolAttr::ReuseAllowInternalDependencies => settings.inserts_waits.into(),
            MemPoolAttr::ReleaseThreshold => settings.threshold,
            counter => usage.get(counter)?,
        })
    }

    /// Changes a setting, or resets a high mark to zero.
    pub fn set_attribute(&self, attribute: MemPoolAttr, value: u64) -> Result<()> {
        let State { settings, usage, .. } = &mut *self.0.state.lock();
        match attribute {
            MemPoolAttr::ReuseFollowEventDependencies => settings.follows_events = value != 0,
            MemPoolAttr::ReuseAllowOpportunistic => settings.opportunistic = value != 0,
            MemPoolAttr::ReuseAllowInternalDependencies => settings.inserts_waits = value != 0,
            MemPoolAttr::ReleaseThreshold => {
                settings.threshold = value;
                self.0.unsettle();
            }
            counter => usage.set(counter, value)?,
        }
        Ok(())
    }

    /// Lets peers use all that it has allocated and will allocate. Access cannot be taken away.
    pub fn set_access(&self, grants: &[(Device, MemAccessFlags)]) -> Result<()> {
        let owner = self.device();
        if let Some((guest, _)) = grants.iter().find(|grant| grant.1 == MemAccessFlags::None) {
            fail!(InvalidDevice, "the access of {guest:?} to a pool cannot be taken away");
        }
        let grants = || grants.iter().filter(|(guest, _)| *guest != owner);
        grants().try_for_each(|(guest, _)| guest.reach_pools_of(owner))?;
        let guests = &mut self.0.state.lock().settings.guests;
        for &(guest, access) in grants() {
            guests.retain(|(other, _)| *other != guest);
            guests.push((guest, access));
        }
        Ok(())
    }

    /// The access that `device` has to its memory.
    pub fn access(&self, device: Device) -> MemAccessFlags {
        if device == self.device() {
            return MemAccessFlags::ReadWrite;
        }
        access_of(device, &self.0.state.lock().settings.guests)
    }

    /// Gives back the chunks that nothing uses, but keeps at least `keep` bytes. It does not wait.
    pub fn trim(&self, keep: usize) {
        crate::retire::sweep();
        self.0.release(|_, reserved, chunk| reserved - chunk >= keep);
    }
}

impl Inner {
    fn unsettle(&self) {
        self.device.0.pools.unsettled.store(true, Relaxed);
    }

    /// Gives back each idle chunk that `may_go` agrees to, given the reserved bytes and its size.
    fn release(&self, may_go: impl Fn(&Settings, usize, usize) -> bool) {
        let mut state = self.state.lock();
        let State { settings, usage, chunks, gaps } = &mut *state;
        gaps.settle();
        if gaps.tickets().next().is_some() {
            self.unsettle();
        }
        let reserved = &mut usage.reserved.now;
        if !may_go(settings, *reserved, 0) {
            return;
        }
        let idle = Vec::from_iter(chunks.extract_if(.., |&address, block| {
            let goes =
                may_go(settings, *reserved, block.size) && gaps.take_chunk(address, block.size);
            if goes {
                debug!(Mem, "a pool gives back {} bytes at {address:#x}", block.size);
                *reserved -= block.size;
            }
            goes
        }));
        drop(state);
        drop(idle);
    }

    /// Waits for the frees that are in a queue, and gives back every chunk that it then can.
    fn drain(&self) -> Result<()> {
        let tickets = Vec::from_iter(self.state.lock().gaps.tickets().cloned());
        tickets.iter().try_for_each(|ticket| ticket.wait_if_issued())?;
        self.release(|_, _, _| true);
        Ok(())
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        drop(Deferred::new(std::mem::take(self.state.get_mut())));
    }
}

impl Device {
    /// The pool that it starts with, which cannot be destroyed.
    pub fn default_pool(self) -> Pool {
        self.0.pools.default.get_or_init(|| Pool::create(self, None, false)).clone()
    }

    /// The pool that `hipMallocAsync` uses for its streams.
    pub fn pool(self) -> Pool {
        self.0.pools.chosen.read().clone().unwrap_or_else(|| self.default_pool())
    }

    /// Chooses [`Device::pool`].
    pub fn set_pool(self, pool: &Pool) -> Result<()> {
        if pool.device() != self {
            fail!(InvalidDevice, "a pool of {:?} cannot be that of {self:?}", pool.device());
        }
        let _earlier = self.0.pools.chosen.write().replace(pool.clone());
        Ok(())
    }

    fn pools(self) -> Vec<Arc<Inner>> {
        self.0.pools.all.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Brings its pools down to their release thresholds, as every synchronisation does.
    #[inline]
    pub(crate) fn settle_pools(self) {
        let unsettled = &self.0.pools.unsettled;
        if unsettled.load(Relaxed) && unsettled.swap(false, Relaxed) {
            for pool in self.pools() {
                pool.release(|settings, reserved, _| reserved as u64 > settings.threshold);
            }
        }
    }
}

/// Gives back all that the pools and graphs of `device` can spare, before an allocation fails.
pub(super) fn reclaim(device: Device) -> Result<()> {
    device.pools().iter().try_for_each(|pool| pool.drain())?;
    slot::reclaim(device)
}

/// The access that the pool or the graph that allocated `region` has given to another device.
pub(crate) fn granted(region: &Region, guest: Device) -> MemAccessFlags {
    match (Pool::of(region.address), Slot::at(region.address)) {
        (Some(pool), _) => pool.access(guest),
        (_, Some(slot)) => access_of(guest, &slot.guests),
        _ => MemAccessFlags::None,
    }
}

fn access_of(device: Device, guests: &[(Device, MemAccessFlags)]) -> MemAccessFlags {
    guests.iter().find(|(guest, _)| *guest == device).map_or(MemAccessFlags::None, |it| it.1)
}

impl PartialEq for Pool {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Pool {}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a pool of {:?}", self.device())
    }
}
