//! Pools, allocations, locks and access.

use std::ffi::c_void;

use hip_sys::hsa::*;

use super::entry::{Array, Callback, Info, Out, UserData, Visitor, entry, require};
use crate::Result;
use crate::check::{self, Kind};
use crate::memory::Pool;
use crate::os::PAGE;
use crate::runtime::{Agent, LDS_SIZE, Runtime};

/// The set of devices among `agents`, each of which must be able to use `pool`.
fn device_set(runtime: &Runtime, agents: &[hsa_agent_t], pool: Pool) -> Result<u64> {
    agents.iter().try_fold(0, |set, &agent| {
        let agent = runtime.agent(agent)?;
        require(pool.access(agent) != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED)?;
        Ok(set | agent.bit())
    })
}

entry! {
    fn hsa_amd_agent_iterate_memory_pools(
        _, agent: Agent, visitor: Visitor<hsa_amd_memory_pool_t>, data: UserData,
    ) {
        visitor.visit(Pool::all(agent).map(Pool::handle), data)
    }

    fn hsa_amd_memory_pool_get_info(runtime, pool: Pool, attribute: u32, value: Info) {
        let (global, host) = (pool.is_global(), pool.owner == Agent::Cpu);
        let bytes = |figure: u64| if global { figure } else { 0 };
        let capacity = runtime.memory.capacity(pool.owner);
        match attribute {
            HSA_AMD_MEMORY_POOL_INFO_SEGMENT if global => value.put(HSA_AMD_SEGMENT_GLOBAL),
            HSA_AMD_MEMORY_POOL_INFO_SEGMENT => value.put(HSA_AMD_SEGMENT_GROUP),
            HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS => value.put(pool.flags),
            HSA_AMD_MEMORY_POOL_INFO_SIZE => value.put(if global { capacity } else { LDS_SIZE.into() }),
            HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE => value.put(bytes(capacity)),
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED => value.put(global),
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE if !host => value.put(bytes(2 << 20)),
            HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE
            | HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE
            | HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT => value.put(bytes(PAGE)),
            HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL => value.put(host),
            HSA_AMD_MEMORY_POOL_INFO_LOCATION if host => value.put(HSA_AMD_MEMORY_POOL_LOCATION_CPU),
            HSA_AMD_MEMORY_POOL_INFO_LOCATION if global => value.put(HSA_AMD_MEMORY_POOL_LOCATION_GPU),
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }

    fn hsa_amd_agent_memory_pool_get_info(_, agent: Agent, pool: Pool, attribute: u32, value: Info) {
        let access = pool.access(agent);
        let linked = access == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT;
        match attribute {
            HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS => value.put(access),
            HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS => value.put(u32::from(linked)),
            // The caller leaves room for one of these for each hop.
            HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO if !linked => Ok(()),
            HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO => value.put(hsa_amd_memory_pool_link_info_t {
                atomic_support_32bit: true,
                atomic_support_64bit: true,
                coherent_support: true,
                link_type: HSA_AMD_LINK_INFO_TYPE_PCIE,
                numa_distance: 20,
                ..Default::default()
            }),
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }

    fn hsa_amd_memory_pool_allocate(runtime, pool: Pool, size: usize, _flags: u32, out: Out<*mut c_void>) {
        require(size != 0)?;
        let start = runtime.memory.allocate(pool, size as u64)?.start;
        let kind = if pool.owner == Agent::Cpu { Kind::Pinned } else { Kind::Device };
        check::allocated(kind, start, size as u64);
        out.set(start as _)
    }

    fn hsa_amd_memory_pool_free(runtime, pointer: *mut c_void) {
        check::released(pointer as u64);
        if pointer.is_null() { Ok(()) } else { runtime.memory.free(pointer as u64) }
    }

    fn hsa_amd_agents_allow_access(
        runtime, count: u32, agents: Array<hsa_agent_t>, flags: *const u32, pointer: *const c_void,
    ) {
        require(count != 0 && flags.is_null() && !pointer.is_null())?;
        let allocation = runtime.memory.find(pointer as u64, 1);
        let allocation = allocation.filter(|allocation| allocation.start == pointer as u64);
        let agents = agents.get(count as usize)?;
        let Some(allocation) = allocation else {
            let grant = |&agent| Ok((runtime.agent(agent)?, HSA_ACCESS_PERMISSION_RW));
            let grants = agents.iter().map(grant).collect::<Result<Vec<_>>>()?;
            return runtime.memory.vmem.set_access_onward(pointer as u64, &grants);
        };
        allocation.allow(device_set(runtime, agents, allocation.pool)?);
        Ok(())
    }

    fn hsa_amd_memory_lock_to_pool(
        runtime, pointer: *mut c_void, size: usize, agents: *mut hsa_agent_t, count: i32,
        pool: Pool, _flags: u32, out: Out<*mut c_void>,
    ) {
        // The flags choose how devices cache the memory, and these have no caches.
        require(size != 0 && !pointer.is_null())?;
        require(count >= 0 && (count == 0) == agents.is_null())?;
        if pool.owner != Agent::Cpu {
            return Err(HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
        }
        let devices = match Array::from(agents).get(count as usize)? {
            [] => u64::MAX,
            agents => device_set(runtime, agents, pool)?,
        };
        // SAFETY: HSA requires locked memory to stay mapped until it is unlocked.
        unsafe { runtime.memory.lock(pointer as u64, size as u64, pool, devices) }?;
        out.set(pointer)
    }

    fn hsa_amd_memory_unlock(runtime, pointer: *mut c_void) {
        runtime.memory.unlock(pointer as u64)
    }

    fn hsa_amd_pointer_info(
        runtime, pointer: *const c_void, out: *mut hsa_amd_pointer_info_t,
        allocate: Callback<Option<unsafe extern "C" fn(usize) -> *mut c_void>>,
        count: Option<Out<u32>>, list: Option<Out<*mut hsa_agent_t>>,
    ) {
        require(!pointer.is_null() && !out.is_null())?;
        // SAFETY: every version of the struct starts with its size.
        let size = unsafe { (*out).size }.min(size_of::<hsa_amd_pointer_info_t>() as u32);
        require(size != 0)?;
        let mut info = hsa_amd_pointer_info_t { size, ..Default::default() };
        let allocation = runtime.memory.find(pointer as u64, 1);
        let allocation = allocation.filter(|found| !found.is_shared() && pointer as u64 - found.start < found.len);
        if let Some(found) = &allocation {
            let Pool { owner, flags } = found.pool;
            let locked = found.is_locked();
            info.type_ = if locked { HSA_EXT_POINTER_TYPE_LOCKED } else { HSA_EXT_POINTER_TYPE_HSA };
            if found.is_imported() {
                info.type_ = HSA_EXT_POINTER_TYPE_IPC;
            }
            info.agentBaseAddress = found.start as _;
            if owner == Agent::Cpu {
                info.hostBaseAddress = found.start as _;
            }
            (info.sizeInBytes, info.registered) = (found.len as usize, true);
            (info.agentOwner, info.global_flags) = (owner.handle(), flags);
        } else if let Some(found) = runtime.memory.vmem.find(pointer as u64) {
            info.type_ = HSA_EXT_POINTER_TYPE_RESERVED_ADDR;
            info.hostBaseAddress = found.start as _;
            (info.sizeInBytes, info.registered) = (found.len as usize, true);
            if let Some(pool) = found.pool {
                (info.type_, info.agentOwner) = (HSA_EXT_POINTER_TYPE_HSA_VMEM, pool.owner.handle());
                info.agentBaseAddress = found.start as _;
            }
        } else if let Some(signal) = runtime.signals.holding(pointer as u64) {
            let start = signal.handle().handle as *mut c_void;
            (info.type_, info.registered) = (HSA_EXT_POINTER_TYPE_HSA, true);
            (info.agentBaseAddress, info.hostBaseAddress) = (start, start);
            info.sizeInBytes = size_of_val(signal);
            (info.agentOwner, info.global_flags) = (Agent::Cpu.handle(), Pool::KERNARG.flags);
        } else if let Some((start, len)) = runtime.memory.svm.plain(pointer as u64) {
            info.type_ = HSA_EXT_POINTER_TYPE_RESERVED_ADDR;
            (info.hostBaseAddress, info.sizeInBytes) = (start as _, len as usize);
        }
        // SAFETY: the caller's struct has at least `size` bytes.
        unsafe { out.cast::<u8>().copy_from((&raw const info).cast(), size as usize) };

        let known = info.type_ != HSA_EXT_POINTER_TYPE_UNKNOWN;
        let (true, Some(allocate), Some(count), Some(list)) = (known, allocate.0, count, list) else {
            return Ok(());
        };
        let agents = runtime.agents().filter(|&agent| match &allocation {
            Some(found) => found.is_accessible_to(agent),
            None => runtime.memory.vmem.pointer(Some(agent), pointer as u64, 1, false).is_some(),
        });
        let agents = Vec::from_iter(agents.map(Agent::handle));
        // SAFETY: the program's allocator returns null or the bytes that it is asked for.
        let copy = unsafe {
            let copy = allocate(size_of_val(&*agents)).cast::<hsa_agent_t>();
            if copy.is_null() {
                return Err(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
            }
            copy.copy_from(agents.as_ptr(), agents.len());
            copy
        };
        count.set(agents.len() as u32)?;
        list.set(copy)
    }
}
