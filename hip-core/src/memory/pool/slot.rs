//! The fixed addresses at which graphs allocate.
//!
//! A slot has addresses from the moment its node is made. It gets memory at its first launch, and
//! keeps that between launches until the device is trimmed or runs short.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use hip_sys::{GraphMemAttributeType, MemAccessFlags, MemPoolAttr};
use parking_lot::Mutex;

use super::usage::Usage;
use crate::backend::{Backing, Physical, PhysicalDesc, Site};
use crate::check::{self, Bounds};
use crate::error::{Result, fail};
use crate::memory::{Block, Listing, Origin, Region, reclaiming};
use crate::retire::{self, Deferred};
use crate::stream::Ticket;
use crate::trace::debug;
use crate::{Device, Stream};

/// By address.
static SLOTS: Mutex<BTreeMap<usize, Weak<Slot>>> = Mutex::new(BTreeMap::new());

/// The place of one allocation at a time.
pub(crate) struct Slot {
    listing: Listing,
    /// The other devices that may use it.
    pub(crate) guests: Vec<(Device, MemAccessFlags)>,
    /// The id of the graph that captured it, which may allocate here again.
    pub(crate) maker: Option<u64>,
    /// Lives as long as a node that frees the latest allocation here.
    pub(crate) freer: Mutex<Weak<()>>,
    body: Deferred<Mutex<Body>>,
}

/// The fields are dropped in order.
struct Body {
    bounds: Option<Bounds>,
    device: Device,
    address: usize,
    /// After rounding.
    size: usize,
    store: Store,
    /// The slot itself while it is allocated, since an allocation outlives its graph.
    allocated: Option<Arc<Slot>>,
    /// The place from which it was last free.
    ticket: Option<Ticket>,
}

enum Store {
    /// So many reserved addresses, and the memory at their start.
    Reserved(usize, Option<Box<dyn Physical>>),
    /// Memory that it has for life: a mapping would be far too large, or the driver has none.
    Fixed { _block: Block },
}

impl Slot {
    /// Makes room for `size` bytes, which is not zero.
    pub(crate) fn new(
        device: Device,
        size: usize,
        guests: Vec<(Device, MemAccessFlags)>,
        maker: Option<u64>,
    ) -> Result<Arc<Self>> {
        device.check()?;
        let limit = device.info().memory;
        if size > limit {
            fail!(OutOfMemory, "{size} bytes are more than the {limit} that can be allocated");
        }
        guests.iter().try_for_each(|(guest, _)| guest.reach_pools_of(device))?;
        let suits = |&granule: &usize| size > granule / 8 || check::is_on();
        let (address, rounded, store) = match device.granularity().ok().filter(suits) {
            Some(granule) => {
                let rounded = size.next_multiple_of(granule);
                // An overrun then faults, and reaches no neighbour.
                let span = rounded + granule;
                (device.0.driver.reserve(span, granule, 0)?, rounded, Store::Reserved(span, None))
            }
            None => {
                let block = Block::new(device, Backing::Device, size)?;
                device.0.pools.graphs.lock().reserved.now += size;
                (block.address, size, Store::Fixed { _block: block })
            }
        };
        let (bounds, allocated, ticket) = (None, None, None);
        let body = Body { bounds, device, address, size: rounded, store, allocated, ticket };
        let slot = Arc::new(Self {
            listing: Listing::new(Region::new(Origin::Graph, device, address, size)),
            guests,
            maker,
            freer: Mutex::default(),
            body: Deferred::new(Mutex::new(body)),
        });
        SLOTS.lock().insert(address, Arc::downgrade(&slot));
        Ok(slot)
    }

    /// The one that starts at `address`.
    pub(crate) fn at(address: usize) -> Option<Arc<Self>> {
        SLOTS.lock().get(&address)?.upgrade()
    }

    fn all(device: Device) -> Vec<Arc<Self>> {
        let mut all = Vec::from_iter(SLOTS.lock().values().filter_map(Weak::upgrade));
        all.retain(|slot| slot.region().device == device);
        all
    }

    pub(crate) fn region(&self) -> &Region {
        &self.listing.0
    }

    pub(crate) fn is_allocated(&self) -> bool {
        self.body.lock().allocated.is_some()
    }

    /// Allocates it for `stream`'s later work, unless it is allocated. Returns whether it was free.
    pub(crate) fn allocate(self: &Arc<Self>, stream: &Stream) -> Result<bool> {
        let mut body = self.body.lock();
        if body.allocated.is_some() {
            return Ok(false);
        }
        body.map(&self.guests)?;
        body.ticket.iter().try_for_each(|ticket| stream.follow_ticket(ticket))?;
        body.allocated = Some(self.clone());
        body.count(|usage, size| {
            usage.used.now += size;
            usage.note_peak();
        });
        Ok(true)
    }

    /// Frees it from `ticket` on, or from where it was last free. Returns whether it was allocated.
    pub(crate) fn release(self: &Arc<Self>, ticket: Option<Ticket>) -> bool {
        let mut body = self.body.lock();
        let was_allocated = body.allocated.take().is_some();
        if was_allocated {
            body.ticket = ticket.or(body.ticket.take());
            body.count(|usage, size| usage.used.now -= size);
        }
        was_allocated
    }

    /// Frees it from outside any graph: after `stream`'s work so far, or now if the device is idle.
    pub(crate) fn free(self: &Arc<Self>, stream: Option<&Stream>) -> Result<()> {
        if !self.is_allocated() {
            let address = self.region().address;
            fail!(InvalidValue, "no launch of a graph has left {address:#x} allocated");
        }
        match stream {
            Some(stream) => self.tell_checks(stream, None)?,
            None => self.body.lock().bounds.iter().for_each(Bounds::free),
        }
        self.release(stream.map(Stream::ticket).transpose()?);
        Ok(())
    }

    /// Tells `HIP_CHECK`, in `stream`'s order, that `size` bytes are allocated, or that none are.
    pub(crate) fn tell_checks(
        self: &Arc<Self>,
        stream: &Stream,
        size: Option<usize>,
    ) -> Result<()> {
        if !check::is_on() {
            return Ok(());
        }
        let slot = self.clone();
        stream.on_host(move |_| {
            let mut body = slot.body.lock();
            match size {
                Some(size) => body.bounds = Bounds::new(Origin::Graph, body.address, size, 0),
                None => body.bounds.iter().for_each(Bounds::free),
            }
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if !crate::runtime::forked() {
            SLOTS.lock().remove(&self.region().address);
        }
    }
}

impl Body {
    fn count(&self, change: impl FnOnce(&mut Usage, usize)) {
        change(&mut self.device.0.pools.graphs.lock(), self.size);
    }

    fn map(&mut self, guests: &[(Device, MemAccessFlags)]) -> Result<()> {
        let Self { device, address, size, store: Store::Reserved(span, None), .. } = *self else {
            return Ok(());
        };
        let driver = &device.0.driver;
        let memory = reclaiming(device, || driver.create_physical(PhysicalDesc::default(), size))?;
        // SAFETY: the range is the start of its own reservation, where nothing is mapped.
        unsafe { driver.map(address, size, &*memory) }?;
        debug!(Mem, "a graph maps {size} bytes at {address:#x}");
        self.store = Store::Reserved(span, Some(memory));
        self.count(|usage, size| usage.reserved.now += size);
        let mut users =
            [(device, MemAccessFlags::ReadWrite)].into_iter().chain(guests.iter().copied());
        let granted = users.try_for_each(|(user, access)| {
            // SAFETY: the range is one whole mapping, and nobody loses a right.
            unsafe { driver.set_access(address, size, Site::Device(&*user.0.driver), access) }
        });
        // SAFETY: no work has been given the mapping.
        granted.inspect_err(|_| unsafe { self.unmap() })
    }

    /// # Safety
    /// No work uses the memory.
    unsafe fn unmap(&mut self) {
        if let Store::Reserved(_, memory) = &mut self.store
            && let Some(_memory) = memory.take()
        {
            debug!(Mem, "a graph gives back {} bytes at {:#x}", self.size, self.address);
            // SAFETY: the range is one whole mapping, and the caller vouches that it is unused.
            unsafe { self.device.0.driver.unmap(self.address, self.size) };
            self.count(|usage, size| usage.reserved.now -= size);
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        self.bounds = None;
        match self.store {
            // SAFETY: the drop was deferred past all work, and the reservation is its own.
            Store::Reserved(span, _) => unsafe {
                self.unmap();
                self.device.0.driver.unreserve(self.address, span);
            },
            Store::Fixed { .. } => self.count(|usage, size| usage.reserved.now -= size),
        }
    }
}

fn counter(attribute: GraphMemAttributeType) -> MemPoolAttr {
    match attribute {
        GraphMemAttributeType::UsedMemCurrent => MemPoolAttr::UsedMemCurrent,
        GraphMemAttributeType::UsedMemHigh => MemPoolAttr::UsedMemHigh,
        GraphMemAttributeType::ReservedMemCurrent => MemPoolAttr::ReservedMemCurrent,
        _ => MemPoolAttr::ReservedMemHigh,
    }
}

impl Device {
    /// A counter of the bytes that graphs hold on it.
    ///
    /// AMD's runtime gives back what graphs have freed at each synchronization. This one keeps it for
    /// the next launch until a program asks how much is reserved.
    pub fn graph_memory(self, attribute: GraphMemAttributeType) -> Result<u64> {
        match attribute {
            GraphMemAttributeType::ReservedMemCurrent => self.trim_graph_memory(),
            _ => retire::sweep(),
        }
        self.0.pools.graphs.lock().get(counter(attribute))
    }

    /// Resets a high mark of [`Device::graph_memory`] to zero, which `value` must give. That is not
    /// called for a counter that can only be read.
    pub fn set_graph_memory(
        self,
        attribute: GraphMemAttributeType,
        value: impl FnOnce() -> Result<u64>,
    ) -> Result<()> {
        use GraphMemAttributeType::{ReservedMemHigh, UsedMemHigh};
        if !matches!(attribute, UsedMemHigh | ReservedMemHigh) {
            fail!(InvalidValue, "{attribute:?} can only be read");
        }
        let value = value()?;
        self.0.pools.graphs.lock().set(counter(attribute), value)
    }

    /// Gives back the memory that graphs keep between launches. It does not wait.
    pub fn trim_graph_memory(self) {
        retire::sweep();
        for slot in Slot::all(self) {
            // A slot that is locked is being allocated, perhaps by this thread.
            if let Some(mut body) = slot.body.try_lock()
                && body.allocated.is_none()
                && body.ticket.as_ref().is_none_or(Ticket::is_reached)
            {
                // SAFETY: it is free, and the work before its free has retired.
                unsafe { body.unmap() };
            }
        }
    }
}

/// [`Device::trim_graph_memory`], after waiting for the frees that are in a queue.
pub(super) fn reclaim(device: Device) -> Result<()> {
    let slots = Slot::all(device);
    let mut tickets = slots.iter().filter_map(|slot| slot.body.try_lock()?.ticket.clone());
    tickets.try_for_each(|ticket| ticket.wait_if_issued())?;
    device.trim_graph_memory();
    Ok(())
}

/// Frees all that graphs have allocated on `device`, which has just been waited for.
pub(super) fn release_all(device: Device) {
    if device.check().is_ok() {
        Slot::all(device).iter().for_each(|slot| _ = slot.release(None));
        device.trim_graph_memory();
        device.0.pools.graphs.lock().forget_peak();
    }
}
