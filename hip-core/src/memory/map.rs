//! Which allocation an address lies in.
//!
//! Every copy asks, so each thread remembers its last few answers. Those cost the same however many
//! allocations there are, and take no lock.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Device;
use crate::backend::MemoryKind;
use crate::error::{Result, fail};

/// Where a region came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is a module's variable.
    Variable,
    Device,
    /// It is physical memory at reserved addresses.
    Mapped,
    /// It is where a graph allocates, and has memory only while that is allocated.
    Graph,
    Pinned,
    /// It is a word for streams to wait on.
    Signal,
    /// It is the program's own memory.
    Registered,
    Managed,
}

/// An allocation, a registered range or a module's variable, with the size that the program sees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    /// Its start, as whichever of `host` and `mapped` it was found by.
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) device: Device,
    pub(crate) kind: MemoryKind,
    pub(crate) origin: Origin,
    /// The flags of the call that made it.
    pub(crate) flags: u32,
    /// Whether a blocking copy or fill that touches it always finishes before it returns.
    pub(crate) synchronous: bool,
    /// Whether it is managed memory that the driver has only pinned, and so never moves.
    pub(crate) stationary: bool,
    /// No other region has had or will have it.
    pub(super) id: u64,
    /// Its start for the host and for devices. They can differ only if it is registered.
    host: usize,
    mapped: usize,
}

/// By address. A region with two addresses is here twice.
struct Regions {
    /// Most pointers are a start, and are found here with no search.
    by_start: FxHashMap<usize, Region>,
    starts: BTreeSet<usize>,
}

impl Regions {
    /// The last region that starts at or before `address`.
    fn up_to(&self, address: usize) -> Option<Region> {
        let earlier = || self.by_start.get(self.starts.range(..address).next_back()?);
        self.by_start.get(&address).or_else(earlier).copied()
    }
}

static REGIONS: RwLock<Regions> = RwLock::new(Regions {
    by_start: FxHashMap::with_hasher(FxBuildHasher),
    starts: BTreeSet::new(),
});
/// Counts the changes that make remembered regions stale. It changes under the map's lock.
static GENERATION: AtomicU64 = AtomicU64::new(0);

const REMEMBERED: usize = 4;

struct Recent {
    generation: Cell<u64>,
    regions: [Cell<Option<Region>>; REMEMBERED],
    oldest: Cell<usize>,
}

thread_local! {
    /// It has no destructor, so it still works while the thread ends.
    static RECENT: Recent = const {
        let regions = [const { Cell::new(None) }; REMEMBERED];
        Recent { generation: Cell::new(0), regions, oldest: Cell::new(0) }
    };
}

/// Keeps a region in the map until it is dropped.
pub(crate) struct Listing(pub(crate) Region);

impl Listing {
    pub(crate) fn new(region: Region) -> Self {
        let mut regions = REGIONS.write();
        for address in region.starts() {
            regions.by_start.insert(address, Region { address, ..region });
            regions.starts.insert(address);
        }
        Self(region)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        crate::ipc::revoke(self.0.address);
        let mut regions = REGIONS.write();
        for start in self.0.starts() {
            regions.by_start.remove(&start);
            regions.starts.remove(&start);
        }
        GENERATION.fetch_add(1, Ordering::Release);
    }
}

impl Region {
    pub(crate) fn new(origin: Origin, device: Device, address: usize, size: usize) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(1);
        let kind = match origin {
            Origin::Variable | Origin::Device | Origin::Mapped | Origin::Graph => {
                MemoryKind::Device
            }
            _ => MemoryKind::Pinned,
        };
        let (id, host, mapped) = (IDS.fetch_add(1, Ordering::Relaxed), address, address);
        Self {
            address,
            size,
            device,
            kind,
            origin,
            flags: 0,
            synchronous: false,
            stationary: false,
            id,
            host,
            mapped,
        }
    }

    pub(super) fn with_flags(self, flags: u32) -> Self {
        Self { flags, ..self }
    }

    /// The same region, which devices reach at `mapped`.
    pub(super) fn mapped_at(self, mapped: usize) -> Self {
        Self { mapped, ..self }
    }

    /// The region that holds `address`. `None` means pageable memory, or no memory at all.
    pub(crate) fn find(address: usize) -> Option<Self> {
        let holds = |region: &Self| address.wrapping_sub(region.address) < region.size;
        RECENT.with(|recent| {
            // Read before the map, so that a change in between discards what is remembered now.
            let generation = GENERATION.load(Ordering::Acquire);
            if recent.generation.replace(generation) != generation {
                recent.regions.iter().for_each(|slot| slot.set(None));
            }
            recent.regions.iter().filter_map(Cell::get).find(holds).or_else(|| {
                let region = REGIONS.read().up_to(address).filter(holds)?;
                let slot = recent.oldest.replace((recent.oldest.get() + 1) % REMEMBERED);
                recent.regions[slot].set(Some(region));
                Some(region)
            })
        })
    }

    /// A region that shares a byte with the range from `start` up to `end`.
    pub(crate) fn overlapping(start: usize, end: usize) -> Option<Self> {
        let region = REGIONS.read().up_to(end.checked_sub(1)?)?;
        (region.address + region.size > start).then_some(region)
    }

    pub(super) fn set_synchronous(&self, synchronous: bool) {
        let mut regions = REGIONS.write();
        for start in self.starts() {
            if let Some(region) = regions.by_start.get_mut(&start).filter(|it| it.id == self.id) {
                region.synchronous = synchronous;
            }
        }
        GENERATION.fetch_add(1, Ordering::Release);
    }

    /// Whether they are one allocation, and not merely at one address.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.id == other.id
    }

    fn starts(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.host).chain((self.mapped != self.host).then_some(self.mapped))
    }

    /// Where devices reach `address`, which is inside.
    pub(crate) fn on_device(&self, address: usize) -> usize {
        self.mapped + (address - self.address)
    }

    /// Where the host reaches `address`, which is inside, if it can at all.
    pub(crate) fn on_host(&self, address: usize) -> usize {
        self.host + (address - self.address)
    }

    /// Checks that `span` bytes from `address`, which is inside, do not run past the end. From a
    /// mapping they may run on into the next.
    pub(crate) fn check_span(&self, what: &str, address: usize, span: usize) -> Result<()> {
        let (offset, size) = (address - self.address, self.size);
        if span > size - offset {
            if self.origin == Origin::Mapped {
                return super::space::check_span(what, address, span);
            }
            fail!(
                InvalidValue,
                "the {what} needs {span} bytes from offset {offset} of an allocation of {size}"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_devices_reach_elsewhere_is_found_by_both_addresses_until_it_ends() {
        let region = Region::new(Origin::Registered, Device::get(0).unwrap(), 0x1010, 0x100);
        let listing = Listing::new(region.mapped_at(0x5010));
        let both = |at| Region::find(at).map(|found| (found.on_host(at), found.on_device(at)));
        assert_eq!([0x1017, 0x5017].map(both), [Some((0x1017, 0x5017)); 2]);
        assert_eq!([0x100f, 0x1110, 0x5110].map(both), [None; 3]);
        region.mapped_at(0x5010).set_synchronous(true);
        assert!(Region::find(0x5017).unwrap().synchronous);
        drop(listing);
        assert_eq!([0x1017, 0x5017].map(both), [None; 2]);
    }
}
