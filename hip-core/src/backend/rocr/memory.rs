//! Memory pools, and allocations from them.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;

use hip_sys::MemoryAdvise;
use hip_sys::hsa::*;
use parking_lot::Mutex;

use super::Gpu;
use super::agent::Agent;
use super::system::{System, attribute, call, collect};
use crate::backend::{Allocator, Backing, MemoryKind, Owner, PinMode, Site, downcast};
use crate::error::{Error, Result, fail};

const FINE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
const COARSE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
const KERNARG: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
/// The pool whose memory no cache holds.
const EXTENDED: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED;

/// Where each locked range starts. The driver cannot unlock either of two that start together.
static LOCKED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// The pools that one GPU uses.
#[derive(Clone, Copy)]
pub(super) struct Pools {
    pub(super) device: hsa_amd_memory_pool_t,
    pinned: hsa_amd_memory_pool_t,
    kernarg: hsa_amd_memory_pool_t,
    pub(super) device_size: usize,
    /// Bytes of LDS that a workgroup may use.
    pub(super) shared_size: u32,
}

#[derive(Clone, Copy)]
struct Pool {
    handle: hsa_amd_memory_pool_t,
    segment: u32,
    /// Zero if nothing can be allocated from it.
    flags: u32,
    size: usize,
}

fn pools(system: &System, agent: hsa_agent_t) -> Result<Vec<Pool>> {
    let describe = |handle| {
        // SAFETY: the pool is ROCr's, and none of its attributes is larger than the buffer.
        let get = |name| unsafe {
            attribute::<usize>(|out| call!(system, hsa_amd_memory_pool_get_info(handle, name, out)))
        };
        let segment = get(HSA_AMD_MEMORY_POOL_INFO_SEGMENT)? as u32;
        let usable = segment == HSA_AMD_SEGMENT_GLOBAL
            && get(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED)? != 0;
        let flags = if usable { get(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)? as u32 } else { 0 };
        Ok(Pool { handle, segment, flags, size: get(HSA_AMD_MEMORY_POOL_INFO_SIZE)? })
    };
    // SAFETY: the agent is ROCr's, and the callback goes with its data.
    let handles = collect(|visit, list| unsafe {
        call!(system, hsa_amd_agent_iterate_memory_pools(agent, visit, list))
    })?;
    handles.into_iter().map(describe).collect()
}

impl Pools {
    /// `None` if the two agents lack a kind of memory that the runtime needs.
    pub(super) fn find(
        system: &System,
        gpu: hsa_agent_t,
        cpu: hsa_agent_t,
    ) -> Result<Option<Self>> {
        let (local, host) = (pools(system, gpu)?, pools(system, cpu)?);
        let choose = || {
            let device = local.iter().find(|pool| pool.flags & COARSE != 0)?;
            let shared = local.iter().find(|pool| pool.segment == HSA_AMD_SEGMENT_GROUP)?;
            let kernarg = host.iter().find(|pool| pool.flags & KERNARG != 0)?;
            let pinned = host.iter().find(|pool| pool.flags & (FINE | KERNARG) == FINE);
            Some(Self {
                device: device.handle,
                pinned: pinned.unwrap_or(kernarg).handle,
                kernarg: kernarg.handle,
                device_size: device.size,
                shared_size: shared.size as u32,
            })
        };
        Ok(choose())
    }
}

/// Memory from a pool, freed when it is dropped.
pub(super) struct Allocation {
    system: &'static System,
    address: usize,
}

impl Allocation {
    /// # Safety
    /// `address` is from [`Allocation::into_address`], and is taken back only once.
    pub(super) unsafe fn from_address(system: &'static System, address: usize) -> Self {
        Self { system, address }
    }

    pub(super) fn into_address(self) -> usize {
        ManuallyDrop::new(self).address
    }

    pub(super) fn address(&self) -> usize {
        self.address
    }

    pub(super) fn as_ptr<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory is a pool's, and this was its owner.
        unsafe { (self.system.api.hsa_amd_memory_pool_free)(self.as_ptr()) };
    }
}

impl System {
    /// Whether ROCr knows this feature of the system, and has it.
    pub(super) fn supports(&self, feature: hsa_system_info_t) -> bool {
        // SAFETY: a feature's attribute is one byte.
        let has = attribute::<u8>(|out| unsafe { call!(self, hsa_system_get_info(feature, out)) });
        has.is_ok_and(|has| has != 0)
    }

    /// Leaves `agents`, which are not none, and the owner as the only ones with access.
    ///
    /// # Safety
    /// `address` is the start of a live allocation.
    unsafe fn allow(
        &self,
        address: usize,
        agents: impl Iterator<Item = hsa_agent_t>,
    ) -> Result<()> {
        let (agents, start) = (Vec::from_iter(agents), ptr::with_exposed_provenance(address));
        let (count, list) = (agents.len() as u32, agents.as_ptr());
        // SAFETY: the caller vouches for the memory, and the list holds `count` agents.
        unsafe { call!(self, hsa_amd_agents_allow_access(count, list, ptr::null(), start)) }
    }
}

impl Agent {
    /// Managed memory is pinned here, for a system without SVM.
    pub(super) fn allocate(&self, backing: impl Into<Backing>, size: usize) -> Result<Allocation> {
        let backing = backing.into();
        let guests = if backing.kind() == MemoryKind::Pinned { &self.system.gpus[..] } else { &[] };
        let flags = match backing {
            Backing::Contiguous => HSA_AMD_MEMORY_POOL_CONTIGUOUS_FLAG,
            _ => HSA_AMD_MEMORY_POOL_STANDARD_FLAG,
        };
        self.allocate_from(self.pool(backing)?, size, flags, guests)
    }

    pub(super) fn pool(&self, backing: Backing) -> Result<hsa_amd_memory_pool_t> {
        let Pools { device, pinned, .. } = self.pools;
        let (owner, wanted, otherwise): (_, &[u32], _) = match backing {
            Backing::Device => return Ok(device),
            Backing::Pinned | Backing::Managed => return Ok(pinned),
            Backing::FineGrained => (self.handle, &[FINE, EXTENDED], device),
            Backing::Uncached | Backing::Contiguous => (self.handle, &[EXTENDED, FINE], device),
            Backing::PinnedUncached => (self.cpu, &[EXTENDED], pinned),
            Backing::PinnedOn(node) => (self.at(Site::Host(Some(node))), &[FINE], pinned),
        };
        let offered = pools(self.system, owner)?;
        let find = |&flag| offered.iter().find(|pool| pool.flags & (flag | KERNARG) == flag);
        Ok(wanted.iter().find_map(find).map_or(otherwise, |pool| pool.handle))
    }

    /// Allocates host memory that kernel arguments may be read from.
    pub(super) fn allocate_kernarg(&self, size: usize) -> Result<Allocation> {
        self.allocate_from(self.pools.kernarg, size, 0, &[self.handle])
    }

    /// Only a pool's owner can reach its memory until `guests` are granted access.
    fn allocate_from(
        &self,
        pool: hsa_amd_memory_pool_t,
        size: usize,
        flags: u32,
        guests: &[hsa_agent_t],
    ) -> Result<Allocation> {
        let system = self.system;
        let mut start: *mut c_void = ptr::null_mut();
        // SAFETY: the pool is ROCr's, and `start` is writable.
        unsafe { call!(system, hsa_amd_memory_pool_allocate(pool, size, flags, &mut start)) }
            .map_err(|error| {
                Error::new(error.code(), format!("no room for {size} bytes ({})", error.message()))
            })?;
        let allocation = Allocation { system, address: start.expose_provenance() };
        if !guests.is_empty() {
            // SAFETY: the memory was just allocated.
            unsafe { system.allow(allocation.address, guests.iter().copied()) }?;
        }
        Ok(allocation)
    }

    /// Whether every link on the way to pinned memory carries atomics.
    pub(super) fn shares_atomics_with_host(&self) -> bool {
        self.link(self.pools.pinned).is_ok_and(|link| link.atomics)
    }

    /// Whether it has memory of its own that stays coherent while a kernel runs.
    pub(super) fn has_fine_grained_memory(&self) -> Result<bool> {
        Ok(pools(self.system, self.handle)?.iter().any(|pool| pool.flags & FINE != 0))
    }
}

impl Allocator for &'static Gpu {
    fn available_memory(&self) -> Result<usize> {
        self.agent.get(HSA_AMD_AGENT_INFO_MEMORY_AVAIL)
    }

    fn allocate(&self, backing: Backing, size: usize) -> Result<usize> {
        let system = self.agent.system;
        if backing == Backing::Managed && system.has_svm() {
            return system.map_managed(size);
        }
        let allocation = self.agent.allocate(backing, size)?;
        if backing.kind() == MemoryKind::Device {
            let mut sharing = self.sharing.lock();
            if !sharing.guests.is_empty() {
                // SAFETY: the memory was just allocated.
                unsafe { self.admit(allocation.address, &sharing.guests) }?;
            }
            sharing.allocations.insert(allocation.address);
        }
        Ok(allocation.into_address())
    }

    unsafe fn free(&self, backing: Backing, address: usize, size: usize) {
        let system = self.agent.system;
        self.sharing.lock().allocations.remove(&address);
        // SAFETY: the caller gives back what `allocate` made in the same way.
        unsafe {
            match backing {
                Backing::Managed if system.has_svm() => system.unmap_managed(address, size),
                _ => drop(Allocation::from_address(system, address)),
            }
        }
    }

    unsafe fn pin(&self, address: usize, size: usize, mode: PinMode) -> Result<usize> {
        let backing =
            if mode == PinMode::Plain { Backing::Pinned } else { Backing::PinnedUncached };
        let (system, pool) = (self.agent.system, self.agent.pool(backing)?);
        let (host, mut mapped) = (ptr::with_exposed_provenance_mut(address), ptr::null_mut());
        let everyone = ptr::null_mut();
        if !LOCKED.lock().insert(address) {
            fail!(HostMemoryAlreadyRegistered, "another pinned range starts at {address:#x}");
        }
        // SAFETY: the caller keeps the memory mapped, and `mapped` is writable.
        let mut lock = |flags| unsafe {
            call!(
                system,
                hsa_amd_memory_lock_to_pool(host, size, everyone, 0, pool, flags, &mut mapped)
            )
        };
        match mode {
            // No pool alone keeps registers out of every cache, but an older ROCr takes no flags.
            PinMode::Io => lock(HSA_AMD_MEMORY_POOL_UNCACHED_FLAG).or_else(|_| lock(0)),
            _ => lock(0),
        }
        .inspect_err(|_| _ = LOCKED.lock().remove(&address))?;
        Ok(mapped.expose_provenance())
    }

    unsafe fn unpin(&self, address: usize, _owner: Option<Owner>) {
        let host = ptr::with_exposed_provenance_mut(address);
        // SAFETY: the caller vouches for the range.
        unsafe { (self.agent.system.api.hsa_amd_memory_unlock)(host) };
        LOCKED.lock().remove(&address);
    }

    unsafe fn manage(&self, address: usize, size: usize) -> Result<bool> {
        let (system, access) = (self.agent.system, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE);
        if !system.has_svm() {
            return Ok(false);
        }
        system.set_for_gpus(address, size, access).map(|()| true)
    }

    fn advise(&self, address: usize, size: usize, advice: MemoryAdvise, site: Site) -> Result<()> {
        self.agent.advise(address, size, advice, site)
    }

    fn set_peer_access(&self, owner: &dyn Allocator, on: bool) -> Result<()> {
        let (owner, guest) = (downcast::<Self>(owner), self.agent.handle);
        let Sharing { allocations, guests } = &mut *owner.sharing.lock();
        let others = guests.iter().copied().filter(|other| other.handle != guest.handle);
        let wanted = Vec::from_iter(others.chain(on.then_some(guest)));
        // SAFETY: an allocation is unlisted before it is freed.
        let admit =
            |list: &[_]| allocations.iter().try_for_each(|&at| unsafe { owner.admit(at, list) });
        admit(&wanted).inspect_err(|_| _ = admit(guests))?;
        *guests = wanted;
        Ok(())
    }
}

/// A GPU's allocations of its own memory, and the other GPUs that may use them.
#[derive(Default)]
pub(super) struct Sharing {
    allocations: BTreeSet<usize>,
    guests: Vec<hsa_agent_t>,
}

impl Gpu {
    /// # Safety
    /// `address` is the start of one of its live allocations.
    unsafe fn admit(&self, address: usize, guests: &[hsa_agent_t]) -> Result<()> {
        let agents = guests.iter().copied().chain([self.agent.handle]);
        // SAFETY: the caller's promise is the same.
        unsafe { self.agent.system.allow(address, agents) }
    }
}
