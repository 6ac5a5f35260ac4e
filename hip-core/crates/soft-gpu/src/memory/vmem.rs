//! Virtual memory: addresses and device memory that are had apart, and joined by mappings.
//!
//! All reservations are cut from one window, which has an alias as the arena has. A mapping makes
//! the arena's pages appear in that alias, so adjacent mappings are adjacent for the agent too, and
//! a kernel, a texture or a copy crosses them at no cost. A handle takes no file descriptor
//! until it is exported. The rules and the statuses are ROCr's.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use hip_sys::hsa::*;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::arena::FreeList;
use super::{Allocation, Pool, Span};
use crate::Result;
use crate::os::{self, Mapping, PAGE};
use crate::runtime::{Agent, Device, fresh_handle};

/// The most address space that reservations can have between them.
const WINDOW: u64 = 4 << 40;

type Grant = (Agent, hsa_access_permission_t);

struct Window {
    addresses: Mapping,
    /// A page that has once been mapped stays readable and writable, whatever becomes of it.
    alias: Mapping,
}

impl Window {
    /// Takes less if the address space is limited.
    fn new() -> Option<Self> {
        let largest = WINDOW.min(os::limit(libc::RLIMIT_AS) / 8);
        (0..16).map(|halvings| (largest >> halvings) / PAGE * PAGE).find_map(|len| {
            let addresses = Mapping::inaccessible(len).ok()?;
            Some(Self { addresses, alias: Mapping::inaccessible(len).ok()? })
        })
    }

    fn host(&self, address: u64) -> u64 {
        self.alias.start + (address - self.addresses.start)
    }
}

/// Device memory with no address. It lasts while it is referred to or mapped.
struct Physical {
    handle: u64,
    memory: Arc<Allocation>,
    kind: hsa_amd_memory_type_t,
    /// How often the program has yet to release it. This changes under the state's lock.
    references: AtomicU64,
}

struct Mapped {
    len: u64,
    physical: Arc<Physical>,
    /// By node. An agent that is not here has no access.
    permissions: BTreeMap<u32, hsa_access_permission_t>,
}

impl Mapped {
    fn permission(&self, agent: Agent) -> hsa_access_permission_t {
        self.permissions.get(&agent.node()).copied().unwrap_or(HSA_ACCESS_PERMISSION_NONE)
    }

    /// Its first page in the arena's alias.
    fn pages(&self) -> u64 {
        self.physical.memory.span.host as u64
    }

    /// Lets the host use it at `start`.
    ///
    /// # Safety
    /// That is its address.
    unsafe fn show_host(&self, start: u64, permission: hsa_access_permission_t) -> Result<()> {
        let write = if permission & HSA_ACCESS_PERMISSION_WO != 0 { libc::PROT_WRITE } else { 0 };
        // SAFETY: the range is this mapping's own.
        unsafe {
            os::mirror(self.pages(), start, self.len)?;
            os::protect(start, self.len, libc::PROT_READ | write)
        }
    }
}

#[derive(Default)]
struct State {
    free: FreeList,
    /// Lengths, by address.
    reservations: BTreeMap<u64, u64>,
    mappings: BTreeMap<u64, Mapped>,
    handles: FxHashMap<u64, Arc<Physical>>,
}

impl State {
    fn reservation(&self, address: u64, len: u64) -> Result<(u64, u64)> {
        let below = self.reservations.range(..=address).next_back();
        let holds = |&(start, size): &(u64, u64)| len <= (start + size).saturating_sub(address);
        let found = below.map(|(&start, &size)| (start, size)).filter(holds);
        found.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)
    }

    fn mapping(&self, address: u64) -> Result<(u64, &Mapped)> {
        let below = self.mappings.range(..=address).next_back();
        let found = below.filter(|&(start, mapped)| address - start < mapped.len);
        found.map(|(&start, mapped)| (start, mapped)).ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)
    }

    /// Whether a mapping shares a byte with the range.
    fn is_in_use(&self, address: u64, len: u64) -> bool {
        let last = self.mappings.range(..address + len).next_back();
        last.is_some_and(|(start, mapped)| start + mapped.len > address)
    }

    /// The starts of the whole mappings that make up the range.
    fn exactly(&self, address: u64, len: u64) -> Result<Vec<u64>> {
        let (mut starts, mut covered) = (Vec::new(), 0);
        while let Some(mapped) = self.mappings.get(&(address + covered)).filter(|_| covered < len) {
            starts.push(address + covered);
            covered += mapped.len;
        }
        if covered == len { Ok(starts) } else { Err(HSA_STATUS_ERROR_INVALID_ALLOCATION) }
    }

    /// Ends a handle that nothing but the table and `physical` holds.
    fn forget_if_unused(&mut self, physical: Arc<Physical>) {
        if physical.references.load(Relaxed) == 0 && Arc::strong_count(&physical) == 2 {
            self.handles.remove(&physical.handle);
        }
    }
}

/// What lies at a reserved address.
pub(crate) struct Found {
    /// The mapping's start and length, or else the reservation's.
    pub(crate) start: u64,
    pub(crate) len: u64,
    /// Where the memory is from, if any is mapped.
    pub(crate) pool: Option<Pool>,
}

pub(crate) struct VirtualMemory {
    devices: &'static [Device],
    /// Made by the first reservation, and never given back.
    window: OnceLock<Option<Window>>,
    state: RwLock<State>,
}

impl VirtualMemory {
    pub(super) fn new(devices: &'static [Device]) -> Self {
        Self { devices, window: OnceLock::new(), state: RwLock::default() }
    }

    /// The window, if `address` is in it.
    fn window(&self, address: u64) -> Result<&Window> {
        let window = self.window.get().and_then(Option::as_ref);
        let window = window.filter(|window| window.addresses.contains(address));
        window.ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        self.window(address).is_ok()
    }

    /// Reserves whole pages, at `hint` if they are free. `alignment` is a power of two.
    pub(crate) fn reserve(&self, len: u64, alignment: u64, hint: u64) -> Result<u64> {
        let mut state = self.state.write();
        self.window.get_or_init(|| {
            let window = Window::new()?;
            let Mapping { start, len } = window.addresses;
            state.free.give(start, len);
            self.devices.iter().for_each(|device| device.table.set_window(start..start + len));
            Some(window)
        });
        let alignment = alignment.max(PAGE);
        if len > WINDOW || alignment > WINDOW {
            return Err(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
        }
        let start = if hint.is_multiple_of(alignment) && state.free.take_at(hint, len) {
            Some(hint)
        } else {
            state.free.take_aligned(len, alignment)
        };
        let start = start.ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        state.reservations.insert(start, len);
        Ok(start)
    }

    pub(crate) fn unreserve(&self, start: u64, len: u64) -> Result<()> {
        let mut state = self.state.write();
        match state.reservations.get(&start) {
            None => return Err(HSA_STATUS_ERROR_INVALID_ALLOCATION),
            Some(&size) if size != len => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
            Some(_) if state.is_in_use(start, len) => return Err(HSA_STATUS_ERROR_RESOURCE_FREE),
            Some(_) => {}
        }
        state.reservations.remove(&start);
        state.free.give(start, len);
        Ok(())
    }

    /// Gives a handle to memory that is in no page table.
    pub(crate) fn adopt(&self, memory: Arc<Allocation>, kind: hsa_amd_memory_type_t) -> u64 {
        let handle = fresh_handle();
        let physical = Physical { handle, memory, kind, references: AtomicU64::new(1) };
        self.state.write().handles.insert(handle, Arc::new(physical));
        handle
    }

    pub(crate) fn get(&self, handle: u64) -> Result<(Arc<Allocation>, hsa_amd_memory_type_t)> {
        let state = self.state.read();
        let physical = state.handles.get(&handle).ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)?;
        Ok((physical.memory.clone(), physical.kind))
    }

    /// Adds a reference to the memory that is mapped at `address`, and returns its handle.
    pub(crate) fn retain(&self, address: u64) -> Result<u64> {
        let state = self.state.write();
        let physical = &state.mapping(address)?.1.physical;
        physical.references.fetch_add(1, Relaxed);
        Ok(physical.handle)
    }

    pub(crate) fn release(&self, handle: u64) -> Result<()> {
        let mut state = self.state.write();
        let held = state.handles.get(&handle).filter(|held| held.references.load(Relaxed) != 0);
        let physical = held.cloned().ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)?;
        physical.references.fetch_sub(1, Relaxed);
        state.forget_if_unused(physical);
        Ok(())
    }

    /// Maps the first `len` bytes of a handle's memory. No agent has access yet.
    pub(crate) fn map(&self, address: u64, len: u64, handle: u64) -> Result<()> {
        let mut state = self.state.write();
        state.reservation(address, len)?;
        let physical = state.handles.get(&handle).cloned().filter(|physical| {
            (address | len).is_multiple_of(PAGE)
                && len <= physical.memory.len
                && !state.is_in_use(address, len)
        });
        let physical = physical.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        if physical.memory.pool.owner == Agent::Cpu {
            return Err(HSA_STATUS_ERROR_INVALID_AGENT);
        }
        let mapped = Mapped { len, physical, permissions: BTreeMap::new() };
        // SAFETY: the pages are the arena's, and this part of the alias is the reservation's own.
        unsafe { os::mirror(mapped.pages(), self.window(address)?.host(address), len) }?;
        state.mappings.insert(address, mapped);
        Ok(())
    }

    /// Unmaps whole, adjacent mappings, after the waves that are running have paused.
    pub(crate) fn unmap(&self, address: u64, len: u64) -> Result<()> {
        let (window, mut state) = (self.window(address)?, self.state.write());
        let starts = state.exactly(address, len)?;
        let mappings = starts.iter().map(|start| &state.mappings[start]);
        let had_access = |agent| mappings.clone().any(|mapped| mapped.permission(agent) != 0);
        for device in self.devices.iter().filter(|&device| had_access(Agent::Gpu(device))) {
            device.table.clear(address..address + len);
        }
        // SAFETY: both ranges are the window's, and nothing may use what was mapped there.
        unsafe {
            if had_access(Agent::Cpu) {
                os::blank(address, len, libc::PROT_NONE)?;
            }
            // If Linux allows no more mappings, the old pages stay, where no page table leads.
            os::blank(window.host(address), len, libc::PROT_READ | libc::PROT_WRITE).ok();
        }
        for start in starts {
            let mapped = state.mappings.remove(&start).expect("it was just found");
            state.forget_if_unused(mapped.physical);
        }
        Ok(())
    }

    /// Sets some agents' access to whole, adjacent mappings of one reservation.
    pub(crate) fn set_access(&self, address: u64, len: u64, grants: &[Grant]) -> Result<()> {
        let mut state = self.state.write();
        state.reservation(address, len)?;
        let starts = state.exactly(address, len)?;
        self.grant(&mut state, starts, grants)
    }

    /// Sets some agents' access to the mapping at `address`, and to all that follow with no gap.
    pub(crate) fn set_access_onward(&self, address: u64, grants: &[Grant]) -> Result<()> {
        let mut state = self.state.write();
        let next = |start: &u64| {
            Some(start + state.mappings[start].len).filter(|end| state.mappings.contains_key(end))
        };
        let starts = std::iter::successors(Some(state.mapping(address)?.0), next).collect();
        self.grant(&mut state, starts, grants)
    }

    fn grant(&self, state: &mut State, starts: Vec<u64>, grants: &[Grant]) -> Result<()> {
        for start in starts {
            let window = self.window(start)?;
            let mapped = state.mappings.get_mut(&start).expect("it was just found");
            for &(agent, permission) in grants {
                if mapped.permission(agent) == permission {
                    continue;
                }
                let (len, writable) = (mapped.len, permission & HSA_ACCESS_PERMISSION_WO != 0);
                let span = Span { start, len, host: window.host(start) as *mut u8, writable };
                // SAFETY: both ranges are this mapping's own, and the alias stays valid for ever.
                unsafe {
                    match (agent, permission == HSA_ACCESS_PERMISSION_NONE) {
                        (Agent::Gpu(device), true) => device.table.clear(start..start + len),
                        (Agent::Gpu(device), false) => device.table.assign(span),
                        (Agent::Cpu, true) => os::blank(start, len, libc::PROT_NONE)?,
                        (Agent::Cpu, false) => mapped.show_host(start, permission)?,
                    }
                }
                mapped.permissions.insert(agent.node(), permission);
            }
        }
        Ok(())
    }

    /// Runs `replace`, which puts other pages under `memory`, and makes its mappings follow before
    /// what `replace` returned is dropped.
    pub(super) fn remapping<T>(
        &self,
        memory: &Allocation,
        replace: impl FnOnce() -> Result<T>,
    ) -> Result<()> {
        let state = self.state.write();
        let _paused = replace()?;
        let is_of_it = |mapped: &Mapped| std::ptr::eq(&*mapped.physical.memory, memory);
        for (&start, mapped) in state.mappings.iter().filter(|(_, mapped)| is_of_it(mapped)) {
            let on_host = mapped.permission(Agent::Cpu);
            // SAFETY: both ranges are this mapping's own, and the new pages hold the same bytes.
            unsafe {
                os::mirror(mapped.pages(), self.window(start)?.host(start), mapped.len)?;
                if on_host != HSA_ACCESS_PERMISSION_NONE {
                    mapped.show_host(start, on_host)?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn access(&self, address: u64, agent: Agent) -> Result<hsa_access_permission_t> {
        Ok(self.state.read().mapping(address)?.1.permission(agent))
    }

    pub(crate) fn find(&self, address: u64) -> Option<Found> {
        let state = self.state.read();
        if let Ok((start, mapped)) = state.mapping(address) {
            return Some(Found { start, len: mapped.len, pool: Some(mapped.physical.memory.pool) });
        }
        let (start, len) = state.reservation(address, 1).ok()?;
        Some(Found { start, len, pool: None })
    }

    /// Where the host finds `len` bytes at `address`, if all are mapped and `agent` may use them so.
    /// With no agent, it is for each mapping's owner. The pointer stays valid for ever.
    pub(crate) fn pointer(
        &self,
        agent: Option<Agent>,
        address: u64,
        len: u64,
        write: bool,
    ) -> Option<*mut u8> {
        let (window, state) = (self.window(address).ok()?, self.state.read());
        let needed = if write { HSA_ACCESS_PERMISSION_WO } else { HSA_ACCESS_PERMISSION_RW };
        let mut next = address;
        while next - address < len {
            let (start, mapped) = state.mapping(next).ok()?;
            if mapped.permission(agent.unwrap_or(mapped.physical.memory.pool.owner)) & needed == 0 {
                return None;
            }
            next = start + mapped.len;
        }
        Some(window.host(address) as *mut u8)
    }
}
