//! Advice about managed memory, and its migration. Both apply to whole pages.
//!
//! The core keeps the record that queries read, so they answer alike on every driver.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ops::Range;

use hip_sys::{
    HostMallocFlags, MemAttachFlags, MemLocationType, MemRangeAttribute, MemRangeCoherencyMode,
    MemoryAdvise, hipCpuDeviceId, hipDeviceMallocDefault, hipInvalidDeviceId, hipMemLocation,
};
use parking_lot::Mutex;
use rangemap::RangeMap;

use super::pointer::region_of;
use super::{Origin, PAGE, Region};
use crate::backend::{Command, Prefetch, Site};
use crate::error::{Result, fail};
use crate::trace::debug;
use crate::{Device, Stream, numa};

/// A place for managed memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// A device's own memory.
    Device(Device),
    /// Anywhere in the host's memory.
    Host,
    /// One of the host's NUMA nodes.
    Node(u32),
    /// The NUMA node that the calling thread is running on.
    CurrentNode,
}

impl TryFrom<hipMemLocation> for Location {
    type Error = crate::Error;

    fn try_from(hipMemLocation { type_, id }: hipMemLocation) -> Result<Self> {
        Ok(match (type_.try_into()?, u32::try_from(id)) {
            (MemLocationType::Device, _) => Self::Device(Device::get(id)?),
            (MemLocationType::Host, _) => Self::Host,
            (MemLocationType::HostNuma, Ok(node)) if numa::exists(node) => Self::Node(node),
            // AMD's runtime takes a node that the host lacks for any.
            (MemLocationType::HostNuma, Ok(_)) => Self::Host,
            (MemLocationType::HostNumaCurrent, _) => Self::CurrentNode,
            (type_, _) => fail!(InvalidValue, "{type_:?} {id} is not a location"),
        })
    }
}

impl Location {
    /// Reads the location of `hipMemAdvise`, which reports a null or empty range first.
    pub fn for_advice(pointer: *const c_void, size: usize, at: hipMemLocation) -> Result<Self> {
        check_range(pointer, size)?;
        at.try_into()
    }

    /// Reads the location of `hipMemPrefetchAsync`, which also reports an overrun first.
    pub fn for_prefetch(pointer: *const c_void, size: usize, to: hipMemLocation) -> Result<Self> {
        if let Some(region) = Region::find(pointer.addr()) {
            region.check_span("range", pointer.addr(), size)?;
        }
        Self::for_advice(pointer, size, to)
    }

    fn site(self) -> Result<Site> {
        Ok(match self {
            Self::Device(device) => Site::Device(&*device.0.driver),
            Self::Host => Site::Host(None),
            Self::Node(node) if numa::exists(node) => Site::Host(Some(node)),
            Self::Node(node) => fail!(InvalidValue, "the host has no NUMA node {node}"),
            Self::CurrentNode => Site::Host(Some(numa::current())),
        })
    }

    /// What queries report it as.
    fn id(self) -> i32 {
        if let Self::Device(device) = self { device.ordinal() as i32 } else { hipCpuDeviceId }
    }
}

/// What has been said about a page.
#[derive(Clone, Default, PartialEq, Eq)]
struct Hints {
    read_mostly: bool,
    preferred: Option<i32>,
    accessed_by: BTreeSet<i32>,
    last_prefetch: Option<i32>,
    coarse: bool,
}

/// It covers every page of every managed allocation.
static HINTS: Mutex<RangeMap<usize, Hints>> = Mutex::new(RangeMap::new());

/// Keeps the record for an allocation's pages until it is dropped.
pub(super) struct Record(Range<usize>);

impl Record {
    pub(super) fn new(address: usize, size: usize) -> Self {
        let pages = address..address + size.next_multiple_of(PAGE);
        HINTS.lock().insert(pages.clone(), Hints::default());
        Self(pages)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        HINTS.lock().remove(self.0.clone());
    }
}

fn amend(pages: &Range<usize>, change: impl Fn(&mut Hints)) {
    let mut record = HINTS.lock();
    let runs = record.overlapping(pages).map(|(run, hints)| (run.clone(), hints.clone()));
    for (run, mut hints) in Vec::from_iter(runs) {
        change(&mut hints);
        record.insert(run.start.max(pages.start)..run.end.min(pages.end), hints);
    }
}

fn check_range(pointer: *const c_void, size: usize) -> Result<()> {
    if pointer.is_null() || size == 0 {
        fail!(InvalidValue, "{size} bytes at {pointer:p} are not a range of memory");
    }
    Ok(())
}

/// The allocation that holds a whole range, and the pages that the range touches.
fn pages(pointer: *const c_void, size: usize) -> Result<(Region, Range<usize>)> {
    check_range(pointer, size)?;
    let region = region_of(pointer)?;
    region.check_span("range", pointer.addr(), size)?;
    let (start, offset) = (region.address, pointer.addr() - region.address);
    Ok((region, start + offset / PAGE * PAGE..start + (offset + size).next_multiple_of(PAGE)))
}

fn require_managed(region: &Region, pointer: *const c_void) -> Result<()> {
    if region.origin != Origin::Managed {
        fail!(InvalidValue, "{pointer:p} is not in managed memory");
    }
    Ok(())
}

/// `hipMemAdvise`: says how a range of managed memory will be used. No advice changes contents.
pub fn advise(
    pointer: *const c_void,
    size: usize,
    advice: MemoryAdvise,
    location: Location,
) -> Result<()> {
    let (region, pages) = pages(pointer, size)?;
    require_managed(&region, pointer)?;
    region.device.check()?;
    let site = location.site()?;
    if !region.stationary {
        region.device.0.driver.advise(pages.start, pages.len(), advice, site)?;
    }
    debug!(Mem, "advised {advice:?} for {location:?}: {} bytes at {:#x}", pages.len(), pages.start);
    amend(&pages, |hints| match advice {
        MemoryAdvise::SetReadMostly => hints.read_mostly = true,
        MemoryAdvise::UnsetReadMostly => hints.read_mostly = false,
        MemoryAdvise::SetPreferredLocation => hints.preferred = Some(location.id()),
        MemoryAdvise::UnsetPreferredLocation => hints.preferred = None,
        MemoryAdvise::SetAccessedBy => _ = hints.accessed_by.insert(location.id()),
        MemoryAdvise::UnsetAccessedBy => _ = hints.accessed_by.remove(&location.id()),
        _ => hints.coarse = advice == MemoryAdvise::SetCoarseGrain,
    });
    Ok(())
}

impl Stream {
    /// `hipMemPrefetchAsync`: moves a range of managed memory, after this stream's earlier work.
    /// Other memory stays where it is.
    pub fn prefetch(&self, pointer: *const c_void, size: usize, to: Location) -> Result<()> {
        self.refuse_in_capture("a prefetch")?;
        check_range(pointer, size)?;
        let site = to.site()?;
        if Region::find(pointer.addr()).is_none() {
            if let Location::Device(device) = to {
                fail!(NotSupported, "{device:?} cannot reach the pageable memory at {pointer:p}");
            }
            return Ok(());
        }
        let (region, pages) = pages(pointer, size)?;
        if region.origin == Origin::Managed {
            let prefetch = Prefetch { address: pages.start, size: pages.len(), to: site };
            if !region.stationary {
                // SAFETY: these are whole pages of a managed allocation, which outlives queued work.
                unsafe { self.submit(&Command::Prefetch(prefetch)) }?;
            }
            debug!(Mem, "prefetching {} bytes at {:#x} to {to:?}", pages.len(), pages.start);
            amend(&pages, |hints| hints.last_prefetch = Some(to.id()));
        }
        Ok(())
    }

    /// `hipStreamAttachMemAsync`: declares who will use a managed allocation. `size` is its size, or
    /// zero. The host and every stream can use it at any time, so this only checks the declaration.
    pub fn attach(&self, pointer: *const c_void, size: usize, flags: MemAttachFlags) -> Result<()> {
        if flags.bits().count_ones() != 1 || !MemAttachFlags::all().contains(flags) {
            fail!(InvalidValue, "{:#x} is not one way to attach memory", flags.bits());
        }
        if flags == MemAttachFlags::SINGLE && *self == *self.device().null_stream()? {
            fail!(InvalidValue, "memory cannot be attached to the null stream alone");
        }
        let region = region_of(pointer)?;
        if region.origin == Origin::Managed && size != 0 && size != region.size {
            fail!(InvalidValue, "{size} bytes are not the whole allocation of {}", region.size);
        }
        self.device().check()
    }
}

/// `hipMemRangeGetAttribute`: the 32-bit words, `bytes` long in all, of what holds for every page of
/// a range. Memory that is not managed has only a coherency mode.
pub fn range_attribute(
    pointer: *const c_void,
    size: usize,
    attribute: MemRangeAttribute,
    bytes: usize,
) -> Result<impl Iterator<Item = i32> + use<>> {
    use MemRangeCoherencyMode::{CoarseGrain, FineGrain, Indeterminate};
    let (region, pages) = pages(pointer, size)?;
    let is_list = attribute == MemRangeAttribute::AccessedBy;
    if bytes != 4 && !(is_list && bytes != 0 && bytes.is_multiple_of(4)) {
        fail!(InvalidValue, "the attribute {attribute:?} cannot be {bytes} bytes long");
    }
    if attribute != MemRangeAttribute::CoherencyMode {
        require_managed(&region, pointer)?;
    }
    let record = HINTS.lock();
    let runs = || record.overlapping(&pages).map(|(_, hints)| hints);
    let first = runs().next().cloned().unwrap_or_default();
    let common = |get: fn(&Hints) -> Option<i32>| {
        Vec::from_iter(get(&first).filter(|&value| runs().all(|hints| get(hints) == Some(value))))
    };
    let words = match attribute {
        MemRangeAttribute::ReadMostly => vec![runs().all(|hints| hints.read_mostly).into()],
        MemRangeAttribute::PreferredLocation => common(|hints| hints.preferred),
        MemRangeAttribute::LastPrefetchLocation => common(|hints| hints.last_prefetch),
        MemRangeAttribute::AccessedBy => {
            let everywhere = |id: &i32| runs().all(|hints| hints.accessed_by.contains(id));
            let mut ids = Vec::from_iter(first.accessed_by.iter().copied().filter(everywhere));
            ids.sort_by_key(|&id| id == hipCpuDeviceId);
            ids
        }
        _ if runs().any(|hints| hints.coarse != first.coarse) => vec![Indeterminate as i32],
        _ => vec![if first.coarse || is_coarse(&region) { CoarseGrain } else { FineGrain } as i32],
    };
    Ok(words.into_iter().chain(std::iter::repeat(hipInvalidDeviceId)).take(bytes / 4))
}

/// Whether it was allocated with no promise of coherence while a kernel runs.
fn is_coarse(region: &Region) -> bool {
    match region.origin {
        Origin::Variable | Origin::Device | Origin::Graph => region.flags == hipDeviceMallocDefault,
        Origin::Mapped => true,
        Origin::Pinned => region.flags & HostMallocFlags::NON_COHERENT.bits() != 0,
        Origin::Signal | Origin::Registered | Origin::Managed => false,
    }
}
