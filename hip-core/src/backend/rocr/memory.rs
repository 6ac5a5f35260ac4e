//! Memory pools, and allocations from them.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;

use hip_sys::hsa::*;

use super::Gpu;
use super::agent::Agent;
use super::system::{System, attribute, call, collect};
use crate::backend::{Allocator, MemoryKind};
use crate::error::{Error, Result};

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
        const FINE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
        const COARSE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
        const KERNARG: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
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

impl Agent {
    pub(super) fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Allocation> {
        match kind {
            MemoryKind::Device => self.allocate_from(self.pools.device, size, &[]),
            MemoryKind::Pinned => self.allocate_from(self.pools.pinned, size, &self.system.gpus),
        }
    }

    /// Allocates host memory that kernel arguments may be read from.
    pub(super) fn allocate_kernarg(&self, size: usize) -> Result<Allocation> {
        self.allocate_from(self.pools.kernarg, size, &[self.handle])
    }

    /// Only a pool's owner can reach its memory until `guests` are granted access.
    fn allocate_from(
        &self,
        pool: hsa_amd_memory_pool_t,
        size: usize,
        guests: &[hsa_agent_t],
    ) -> Result<Allocation> {
        let system = self.system;
        let mut start: *mut c_void = ptr::null_mut();
        // SAFETY: the pool is ROCr's, and `start` is writable.
        unsafe { call!(system, hsa_amd_memory_pool_allocate(pool, size, 0, &mut start)) }.map_err(
            |error| {
                Error::new(error.code(), format!("no room for {size} bytes ({})", error.message()))
            },
        )?;
        let allocation = Allocation { system, address: start.expose_provenance() };
        if !guests.is_empty() {
            let (count, agents) = (guests.len() as u32, guests.as_ptr());
            // SAFETY: the memory was just allocated, and the list holds `count` agents.
            unsafe {
                call!(system, hsa_amd_agents_allow_access(count, agents, ptr::null(), start))
            }?;
        }
        Ok(allocation)
    }

    /// Whether every link on the way to pinned memory carries atomics.
    pub(super) fn shares_atomics_with_host(&self) -> bool {
        let (system, agent, pool) = (self.system, self.handle, self.pools.pinned);
        // SAFETY: the handles are ROCr's, and each use below has room for its attribute.
        let get = |name, out| unsafe {
            call!(system, hsa_amd_agent_memory_pool_get_info(agent, pool, name, out))
        };
        let Ok(hops) = attribute(|out| get(HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, out))
        else {
            return false;
        };
        let mut links = vec![hsa_amd_memory_pool_link_info_t::default(); hops];
        hops == 0
            || get(HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, links.as_mut_ptr().cast()).is_ok()
                && links.iter().all(|link| link.atomic_support_32bit && link.atomic_support_64bit)
    }
}

impl Allocator for &'static Gpu {
    fn available_memory(&self) -> Result<usize> {
        self.agent.get(HSA_AMD_AGENT_INFO_MEMORY_AVAIL)
    }

    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<usize> {
        Ok(self.agent.allocate(kind, size)?.into_address())
    }

    unsafe fn free(&self, _: MemoryKind, address: usize) {
        // SAFETY: the caller gives back an address from `allocate`.
        drop(unsafe { Allocation::from_address(self.agent.system, address) });
    }
}
