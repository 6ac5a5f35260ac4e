//! Memory: what is allocated or locked, and what each device may reach.

mod arena;
mod export;
mod page_table;
mod pool;
pub(crate) mod sparse;
pub(crate) mod svm;
mod vmem;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(crate) use export::STILL;
use hip_sys::hsa::*;
pub(crate) use page_table::{PageTable, Span, View};
use parking_lot::{Mutex, RwLock};
pub(crate) use pool::Pool;

use crate::Result;
use crate::os::{self, Mapping, PAGE};
use crate::runtime::{Agent, Device};

/// Memory that devices can be given access to. Its bytes last as long as it does, unless they are
/// locked or shared, and so the program's own.
pub(crate) struct Allocation {
    /// The address and size that were asked for.
    pub(crate) start: u64,
    pub(crate) len: u64,
    /// The pages that hold them.
    pub(crate) span: Span,
    pub(crate) pool: Pool,
    backing: Backing,
    devices: &'static [Device],
    /// The devices whose page tables hold `span`.
    access: Mutex<u64>,
}

enum Backing {
    Device { block: arena::Block },
    Host { _pages: Mapping },
    Locked,
    Shared,
}

impl Allocation {
    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.backing, Backing::Locked)
    }

    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.backing, Backing::Shared)
    }

    pub(crate) fn is_imported(&self) -> bool {
        matches!(&self.backing, Backing::Device { block } if block.is_imported)
    }

    pub(crate) fn is_accessible_to(&self, agent: Agent) -> bool {
        agent == self.pool.owner || *self.access.lock() & agent.bit() != 0
    }

    /// Gives access to the owner and to this set of devices, and takes it from all others.
    pub(crate) fn allow(&self, devices: u64) {
        self.set_access(devices | self.pool.owner.bit());
    }

    fn set_access(&self, wanted: u64) {
        let mut access = self.access.lock();
        for device in self.devices {
            match (*access >> device.index & 1, wanted >> device.index & 1) {
                // SAFETY: the backing outlives the mapping, which `drop` removes first. Whoever
                // locks memory promises to keep it until it is unlocked.
                (0, 1) => unsafe { device.table.map(self.span) },
                (1, 0) => device.table.unmap(self.span),
                _ => {}
            }
        }
        *access = wanted;
    }

    /// Copies `bytes` to the start.
    pub(crate) fn initialize(&self, bytes: &[u8]) {
        assert!(bytes.len() as u64 <= self.len && !self.is_locked());
        // SAFETY: the allocation owns that many bytes, and no slice spans them.
        unsafe { self.span.host.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.set_access(0);
        if let Agent::Gpu(device) = self.pool.owner
            && !self.is_imported()
        {
            device.used.fetch_sub(self.span.len, Ordering::Relaxed);
        }
    }
}

pub(crate) struct Memory {
    devices: &'static [Device],
    /// Bytes of host memory.
    pub(crate) host_capacity: u64,
    arena: Arc<arena::Arena>,
    pub(crate) vmem: vmem::VirtualMemory,
    pub(crate) svm: svm::SharedMemory,
    /// By address.
    allocations: RwLock<BTreeMap<u64, Arc<Allocation>>>,
    /// By address. They may overlap, and an address may be locked many times.
    locks: RwLock<BTreeMap<u64, Vec<Arc<Allocation>>>>,
}

impl Memory {
    pub(crate) fn new(devices: &'static [Device], host_capacity: u64) -> Result<Self> {
        let on_devices: u64 = devices.iter().map(|device| device.capacity).sum();
        let arena = arena::Arena::new(host_capacity.max(2 * on_devices))?;
        let (svm, allocations, locks) = Default::default();
        let vmem = vmem::VirtualMemory::new(devices);
        Ok(Self { devices, host_capacity, arena, vmem, svm, allocations, locks })
    }

    pub(crate) fn capacity(&self, owner: Agent) -> u64 {
        owner.device().map_or(self.host_capacity, |device| device.capacity)
    }

    /// Allocates zeroed memory that only the pool's owner can reach. It lasts until it is freed.
    pub(crate) fn allocate(&self, pool: Pool, len: u64) -> Result<Arc<Allocation>> {
        let allocation = self.allocate_unlisted(pool, len)?;
        allocation.allow(0);
        self.allocations.write().insert(allocation.start, allocation.clone());
        Ok(allocation)
    }

    /// Allocates zeroed memory that no address leads to. It lasts until it is dropped.
    pub(crate) fn allocate_unlisted(&self, pool: Pool, len: u64) -> Result<Arc<Allocation>> {
        if !pool.is_global() || len > self.capacity(pool.owner) {
            return Err(HSA_STATUS_ERROR_INVALID_ALLOCATION);
        }
        let pages = len.max(1).next_multiple_of(PAGE);
        let (span, backing) = match pool.owner {
            Agent::Cpu => {
                // The spare page is in no page table, so an overrun cannot reach a neighbour.
                let mapping = Mapping::zeroed(pages + PAGE)?;
                self.forget_shared(mapping.start..mapping.start + mapping.len);
                (Span::identity(mapping.start, pages, true), Backing::Host { _pages: mapping })
            }
            Agent::Gpu(device) => {
                let block = self.arena.allocate(pages)?;
                let charge = |used| Some(used + pages).filter(|&used| used <= device.capacity);
                let charged =
                    device.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, charge);
                charged.map_err(|_| HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
                (block.span, Backing::Device { block })
            }
        };
        Ok(self.wrap(span.start, len, span, pool, backing))
    }

    /// Takes the memory from every device at once. A copy in flight keeps its pages until it ends.
    pub(crate) fn free(&self, address: u64) -> Result<()> {
        let allocation = self.allocations.write().remove(&address);
        allocation.ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)?.set_access(0);
        Ok(())
    }

    /// Lets a set of devices reach the program's own memory, at the same address.
    ///
    /// # Safety
    /// The memory stays mapped until it is unlocked.
    pub(crate) unsafe fn lock(&self, start: u64, len: u64, pool: Pool, devices: u64) -> Result<()> {
        let end = start.checked_add(len).and_then(|end| end.checked_next_multiple_of(PAGE));
        let first = start / PAGE * PAGE;
        let pages = end.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)? - first;
        let writable = os::populate(first, pages).ok_or(HSA_STATUS_ERROR)?;
        let lock =
            self.wrap(start, len, Span::identity(first, pages, writable), pool, Backing::Locked);
        lock.allow(devices);
        let mut locks = self.locks.write();
        let same_start = locks.entry(start).or_default();
        same_start.iter().for_each(|other| crate::strict::locked_twice(start, [other.len, len]));
        same_start.push(lock);
        Ok(())
    }

    /// Undoes the latest lock that starts at `start`.
    pub(crate) fn unlock(&self, start: u64) -> Result<()> {
        let mut locks = self.locks.write();
        let lock = locks.get_mut(&start).and_then(Vec::pop).ok_or(HSA_STATUS_ERROR)?;
        if locks[&start].is_empty() {
            locks.remove(&start);
        }
        drop(locks);
        lock.set_access(0);
        Ok(())
    }

    /// The allocation, or else a lock, whose pages hold all `len` bytes at `address`.
    pub(crate) fn find(&self, address: u64, len: u64) -> Option<Arc<Allocation>> {
        let holds = |allocation: &&Arc<Allocation>| allocation.span.pointer(address, len).is_some();
        let allocations = self.allocations.read();
        let nearest = allocations.range(..=address).next_back().map(|(_, allocation)| allocation);
        nearest.filter(holds).cloned().or_else(|| {
            let locks = self.locks.read();
            let mut below = locks.range(..=address).rev().flat_map(|(_, locks)| locks);
            below.find(|lock| address - lock.start < lock.len && holds(lock)).cloned()
        })
    }

    /// Whether `address` is one that the host cannot take for its own, allocated or not.
    pub(crate) fn is_device_address(&self, address: u64) -> bool {
        self.arena.addresses.contains(address) || self.vmem.contains(address)
    }

    fn wrap(
        &self,
        start: u64,
        len: u64,
        span: Span,
        pool: Pool,
        backing: Backing,
    ) -> Arc<Allocation> {
        let (devices, access) = (self.devices, Mutex::new(0));
        Arc::new(Allocation { start, len, span, pool, backing, devices, access })
    }
}

/// Memory that the agent allocated for itself, and frees when this is dropped.
pub(crate) struct Owned {
    memory: &'static Memory,
    allocation: Arc<Allocation>,
}

impl Owned {
    /// Allocates zeroed memory that `device` can reach.
    pub(crate) fn new(
        memory: &'static Memory,
        pool: Pool,
        len: u64,
        device: &'static Device,
    ) -> Result<Self> {
        let allocation = memory.allocate(pool, len)?;
        allocation.allow(Agent::Gpu(device).bit());
        Ok(Self { memory, allocation })
    }
}

impl std::ops::Deref for Owned {
    type Target = Allocation;

    fn deref(&self) -> &Allocation {
        &self.allocation
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // This fails only if the program has freed it, against the rules.
        self.memory.free(self.start).ok();
    }
}
