//! Nodes that allocate and free.
//!
//! Addresses are fixed when a node is made, so neither node is a command. A launch allocates all
//! its memory before it starts and frees after its end, as its [`MemoryPlan`] says.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::{null, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use hip_sys::{
    MemAccessFlags, MemAllocationType, MemLocationType, hipMemAccessDesc, hipMemAllocNodeParams,
    hipMemLocation, hipMemPoolProps,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::work::Given;
use super::{Graph, Node, Work};
use crate::capture::Capturing;
use crate::error::{Code, Result, fail};
use crate::memory::{Origin, Region, Slot};
use crate::{Device, Memory, Pool, Stream, check, runtime};

/// How many earlier nodes a captured allocation looks through for addresses to use again.
const HORIZON: usize = 1024;

/// Allocates device memory, at the same address in every launch.
#[derive(Clone)]
pub struct AllocWork(Arc<Allocation>);

struct Allocation {
    slot: Arc<Slot>,
    size: usize,
    properties: Given<hipMemPoolProps>,
    access: Vec<hipMemAccessDesc>,
    /// Where C's own list of them was, if C described it.
    listed: Option<Given<*const hipMemAccessDesc>>,
}

/// Frees an allocation.
#[derive(Clone)]
pub struct FreeWork {
    region: Region,
    /// For a graph's allocation: where it is, and what says that a node frees it.
    slot: Option<(Arc<Slot>, Arc<()>)>,
}

fn location(device: Device) -> hipMemLocation {
    hipMemLocation { type_: MemLocationType::Device.into(), id: device.ordinal() as i32 }
}

impl AllocWork {
    fn new(
        slot: Arc<Slot>,
        size: usize,
        properties: hipMemPoolProps,
        grants: &[(Device, MemAccessFlags)],
        listed: Option<*const hipMemAccessDesc>,
    ) -> Self {
        let describe = |&(device, flags): &(_, MemAccessFlags)| hipMemAccessDesc {
            location: location(device),
            flags: flags.into(),
        };
        let access = grants.iter().map(describe).collect();
        let (properties, listed) = (Given(properties), listed.map(Given));
        Self(Arc::new(Allocation { slot, size, properties, access, listed }))
    }

    /// Reads what `hipGraphAddMemAllocNode` takes.
    ///
    /// # Safety
    /// The access descriptors are as for [`Pool::grants_from_c`].
    pub unsafe fn from_c(params: &hipMemAllocNodeParams) -> Result<Self> {
        let (device, size) = (Pool::device_for(&params.poolProps)?, params.bytesize);
        if size == 0 {
            fail!(InvalidValue, "a node cannot allocate 0 bytes");
        }
        let grants = match params.accessDescCount {
            0 => Vec::new(),
            // SAFETY: the caller's promise is the same.
            count => unsafe { Pool::grants_from_c(params.accessDescs, count) }
                .map_err(|error| error.recode(Code::InvalidValue))?,
        };
        let slot = Slot::new(device, size, guests(device, &grants), None)?;
        Ok(Self::new(slot, size, params.poolProps, &grants, Some(params.accessDescs)))
    }

    /// Where the memory will be.
    pub fn as_ptr(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.0.slot.region().address)
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// `hipGraphMemAllocNodeGetParams`. As in AMD's runtime, the list of descriptors is the one that
    /// the node was added with. A captured node has its own.
    pub fn params(&self) -> hipMemAllocNodeParams {
        let access = &self.0.access;
        let own = if access.is_empty() { null() } else { access.as_ptr() };
        hipMemAllocNodeParams {
            poolProps: self.0.properties.0,
            accessDescs: self.0.listed.map_or(own, |listed| listed.0),
            accessDescCount: access.len(),
            bytesize: self.0.size,
            dptr: self.as_ptr(),
        }
    }

    pub(super) fn tell_checks(&self, stream: &Stream) -> Result<()> {
        self.0.slot.tell_checks(stream, Some(self.0.size))
    }
}

/// The grants that give another device something.
fn guests(owner: Device, grants: &[(Device, MemAccessFlags)]) -> Vec<(Device, MemAccessFlags)> {
    let gives = |&(device, access): &_| device != owner && access != MemAccessFlags::None;
    grants.iter().copied().filter(gives).collect()
}

impl FreeWork {
    /// Frees what a node of any graph allocates. Only one node may.
    pub fn new(pointer: *const c_void) -> Result<Self> {
        runtime::get()?;
        let Some(slot) = Slot::at(pointer.addr()) else {
            fail!(InvalidValue, "{pointer:p} is not the address of a graph's allocation");
        };
        let (claim, mut freer) = (Arc::new(()), slot.freer.lock());
        if freer.strong_count() > 0 {
            fail!(InvalidValue, "another node already frees {pointer:p}");
        }
        *freer = Arc::downgrade(&claim);
        Ok(Self { region: *slot.region(), slot: Some((slot.clone(), claim)) })
    }

    /// Also takes what an allocation call returned, which only one launch can then free.
    pub fn of_any(pointer: *const c_void) -> Result<Self> {
        match Memory::raw_region(pointer.addr()) {
            Some(region) => Ok(Self { region, slot: None }),
            None => Self::new(pointer),
        }
    }

    /// What it frees.
    pub fn as_ptr(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.region.address)
    }

    pub(super) fn tell_checks(&self, stream: &Stream) -> Result<()> {
        self.slot.iter().try_for_each(|(slot, _)| slot.tell_checks(stream, None))
    }
}

/// Whether `work` copies or fills what a graph allocates, which may have no memory between launches.
pub(super) fn names_graph_memory(work: &Work) -> bool {
    let is_graphs =
        |at: *mut c_void| Region::find(at.addr()).is_some_and(|it| it.origin == Origin::Graph);
    match work {
        Work::Copy(copy) => {
            is_graphs(copy.parms().dstPtr.ptr) || is_graphs(copy.parms().srcPtr.ptr)
        }
        Work::Fill(fill) => is_graphs(fill.params().dst),
        _ => false,
    }
}

impl Graph {
    /// What its executable must hold. One that allocates or frees has only one at a time.
    pub(super) fn claim_executable(&self) -> Result<Option<Arc<()>>> {
        if !self.has_memory_nodes() {
            return Ok(None);
        }
        let (claim, mut holder) = (Arc::new(()), self.0.executable.lock());
        if holder.strong_count() > 0 {
            fail!(
                NotSupported,
                "{self:?} allocates or frees memory, and has an executable already"
            );
        }
        *holder = Arc::downgrade(&claim);
        Ok(Some(claim))
    }

    /// Takes over the smallest slot that `suits`, of those that it allocates and then frees in an
    /// ancestor of `last`.
    fn vacancy(&self, last: &[Node], suits: impl Fn(&Slot) -> bool) -> Result<Option<Arc<Slot>>> {
        let (mut pending, mut seen) = (VecDeque::from(last.to_vec()), FxHashSet::default());
        let mut freed = Vec::new();
        while let Some(node) = pending.pop_front().filter(|_| seen.len() < HORIZON) {
            if seen.insert(node.id) {
                if let Work::Free(FreeWork { slot: Some(found), .. }) = node.work()? {
                    freed.push(found);
                }
                pending.extend(node.dependencies()?);
            }
        }
        freed.retain(|(slot, _)| slot.maker == Some(self.0.id) && suits(slot));
        freed.sort_by_key(|(slot, _)| slot.region().size);
        Ok(freed.into_iter().find_map(|(slot, claim)| {
            let mut freer = slot.freer.lock();
            // Otherwise a later allocation has it.
            freer.ptr_eq(&Arc::downgrade(&claim)).then(|| {
                *freer = Weak::new();
                self.0.shares_addresses.store(true, Relaxed);
                slot.clone()
            })
        }))
    }
}

impl Pool {
    /// `hipMallocAsync`, where a stream that is capturing gets a node in place of an allocation.
    ///
    /// # Safety
    /// As for [`Pool::allocate`].
    pub unsafe fn allocate_raw(&self, stream: &Stream, size: usize) -> Result<*mut c_void> {
        if size == 0 || !stream.is_capturing() {
            // SAFETY: the caller's promise is the same.
            return Ok(unsafe { self.allocate(stream, size) }?.into_raw());
        }
        let Capturing::Active { graph, dependencies, .. } = stream.capture_info()? else {
            fail!(StreamCaptureInvalidated, "the capture of {stream:?} has ended early");
        };
        let device = self.device();
        let grants = Vec::from_iter(runtime::devices().map(|other| (other, self.access(other))));
        let guests = guests(device, &grants);
        let suits = |slot: &Slot| {
            let region = slot.region();
            // The checks tell allocations apart by their addresses.
            region.device == device
                && region.size >= size
                && slot.guests == guests
                && !check::is_on()
        };
        let slot = match graph.vacancy(&dependencies, suits)? {
            Some(slot) => slot,
            None => Slot::new(device, size, guests, Some(graph.0.id))?,
        };
        let properties = hipMemPoolProps {
            allocType: MemAllocationType::Pinned.into(),
            location: location(device),
            // SAFETY: the struct is integers and a pointer.
            ..unsafe { std::mem::zeroed() }
        };
        let work = AllocWork::new(slot, size, properties, &grants, None);
        stream.capture(work.clone()).map(|()| work.as_ptr())
    }
}

/// What each launch of an executable does with memory.
pub(super) struct MemoryPlan {
    uses: Vec<Use>,
    /// The frees of memory that no graph allocates.
    others: Vec<FreeWork>,
}

struct Use {
    slot: Arc<Slot>,
    /// Whether the first node to name it allocates, and whether the last one frees.
    allocates: bool,
    frees: bool,
}

/// Frees `slots` after the stream's work so far.
fn release_after(stream: &Stream, slots: &[&Arc<Slot>]) -> Result<()> {
    if slots.is_empty() {
        return Ok(());
    }
    let ticket = match stream.ticket() {
        Ok(ticket) => Some(ticket),
        Err(error) if stream.progress().may_wait_for_caller() => return Err(error),
        // The driver has no marker to spare, and a wait needs none.
        Err(_) => stream.progress().wait().map(|()| None)?,
    };
    slots.iter().for_each(|slot| _ = slot.release(ticket.clone()));
    Ok(())
}

impl MemoryPlan {
    /// For these works, in an order in which they can run.
    pub(super) fn new<'a>(works: impl IntoIterator<Item = &'a Work>) -> Result<Self> {
        let (mut uses, mut others) = (FxHashMap::<usize, Use>::default(), Vec::new());
        for work in works {
            let (slot, frees) = match work {
                Work::Alloc(alloc) => (&alloc.0.slot, false),
                Work::Free(FreeWork { slot: Some((slot, _)), .. }) => (slot, true),
                Work::Free(other) => {
                    others.push(other.clone());
                    continue;
                }
                _ => continue,
            };
            let address = slot.region().address;
            let first = || Use { slot: slot.clone(), allocates: !frees, frees: !frees };
            if std::mem::replace(&mut uses.entry(address).or_insert_with(first).frees, frees)
                == frees
            {
                let verb = if frees { "frees" } else { "allocates" };
                fail!(InvalidValue, "the graph {verb} {address:#x} twice in a row");
            }
        }
        Ok(Self { uses: uses.into_values().collect(), others })
    }

    /// Allocates, lets `launch` submit the work, which `stream` then follows, and frees. If the
    /// memory cannot be had or the work is refused, what is allocated has not changed. With
    /// `auto_free`, it takes over what an earlier launch has left allocated.
    ///
    /// # Safety
    /// All work that uses the memory which it frees is ordered before the end of the launch.
    pub(super) unsafe fn launch(
        &self,
        stream: &Stream,
        auto_free: bool,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut fresh = Vec::new();
        if let Err(error) = self.allocate(stream, auto_free, &mut fresh) {
            fresh.into_iter().for_each(|slot| _ = slot.release(None));
            return Err(error);
        }
        let launched = launch();
        let frees = self.uses.iter().filter(|it| it.frees).map(|it| &it.slot);
        let released = if launched.is_ok() { frees.collect() } else { fresh };
        launched.and(release_after(stream, &released))?;
        // SAFETY: the caller's promise is the same.
        self.others.iter().try_for_each(|it| unsafe { Memory::free_async(it.as_ptr(), stream) })
    }

    fn allocate<'a>(
        &'a self,
        stream: &Stream,
        auto_free: bool,
        fresh: &mut Vec<&'a Arc<Slot>>,
    ) -> Result<()> {
        let is_gone = |it: &&FreeWork| {
            Memory::raw_region(it.region.address).is_none_or(|now| !now.is(&it.region))
        };
        if let Some(free) = self.others.iter().find(is_gone) {
            fail!(InvalidValue, "the graph frees {:p}, which is not allocated", free.as_ptr());
        }
        for Use { slot, allocates, .. } in &self.uses {
            let address = slot.region().address;
            if !allocates {
                if !slot.is_allocated() {
                    fail!(InvalidValue, "the graph frees {address:#x}, which is not allocated");
                }
            } else if slot.allocate(stream)? {
                fresh.push(slot);
            } else if !auto_free {
                fail!(InvalidValue, "{address:#x} has not been freed since the last launch");
            }
        }
        Ok(())
    }
}
