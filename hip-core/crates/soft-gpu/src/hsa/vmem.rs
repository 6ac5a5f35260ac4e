//! Virtual memory.

use std::ffi::c_void;

use hip_sys::hsa::*;

use super::entry::{Array, Out, entry, require};
use crate::Result;
use crate::memory::Pool;
use crate::os::PAGE;
use crate::runtime::{Agent, Device, Runtime};

type Handle = hsa_amd_vmem_alloc_handle_t;

fn reserve(runtime: &Runtime, size: usize, hint: u64, alignment: u64, flags: u64) -> Result<u64> {
    let size = size as u64;
    require(size != 0 && alignment.count_ones() <= 1)?;
    // This asks for plain host memory, and not for addresses to map at.
    if flags & u64::from(HSA_AMD_VMEM_ADDRESS_NO_REGISTER) != 0 {
        return runtime.memory.reserve_plain(size, alignment);
    }
    require(size.is_multiple_of(PAGE))?;
    runtime.memory.vmem.reserve(size, alignment, hint)
}

/// A range that is not empty, and does not start at null.
fn range(start: *mut c_void, size: usize) -> Result<(u64, u64)> {
    require(!start.is_null() && size != 0).map(|()| (start as u64, size as u64))
}

entry! {
    fn hsa_amd_vmem_address_reserve(runtime, out: Out<*mut c_void>, size: usize, hint: u64, flags: u64) {
        out.set(reserve(runtime, size, hint, 0, flags)? as _)
    }

    fn hsa_amd_vmem_address_reserve_align(
        runtime, out: Out<*mut c_void>, size: usize, hint: u64, alignment: u64, flags: u64,
    ) {
        out.set(reserve(runtime, size, hint, alignment, flags)? as _)
    }

    fn hsa_amd_vmem_address_free(runtime, start: *mut c_void, size: usize) {
        let (start, len) = range(start, size)?;
        if runtime.memory.is_device_address(start) {
            runtime.memory.vmem.unreserve(start, len)
        } else {
            runtime.memory.release_plain(start, len)
        }
    }

    fn hsa_amd_vmem_handle_create(runtime, pool: Pool, size: usize, kind: u32, _flags: u64, out: Out<Handle>) {
        require(size != 0 && (size as u64).is_multiple_of(PAGE))?;
        require([MEMORY_TYPE_NONE, MEMORY_TYPE_PINNED].contains(&kind))?;
        let memory = runtime.memory.allocate_unlisted(pool, size as u64)?;
        out.set(Handle { handle: runtime.memory.vmem.adopt(memory, kind) })
    }

    fn hsa_amd_vmem_handle_release(runtime, memory: Handle) {
        runtime.memory.vmem.release(memory.handle)
    }

    fn hsa_amd_vmem_retain_alloc_handle(runtime, out: Out<Handle>, address: *mut c_void) {
        require(!address.is_null())?;
        out.set(Handle { handle: runtime.memory.vmem.retain(address as u64)? })
    }

    fn hsa_amd_vmem_get_alloc_properties_from_handle(
        runtime, memory: Handle, pool: Out<hsa_amd_memory_pool_t>, kind: Out<u32>,
    ) {
        let (allocation, created_as) = runtime.memory.vmem.get(memory.handle)?;
        pool.set(allocation.pool.handle())?;
        kind.set(created_as)
    }

    fn hsa_amd_vmem_map(runtime, start: *mut c_void, size: usize, offset: usize, memory: Handle, _flags: u64) {
        let (start, len) = range(start, size)?;
        // ROCr has no offsets: it would map the start of the memory, and say nothing.
        require(offset == 0)?;
        runtime.memory.vmem.map(start, len, memory.handle)
    }

    fn hsa_amd_vmem_unmap(runtime, start: *mut c_void, size: usize) {
        let (start, len) = range(start, size)?;
        runtime.memory.vmem.unmap(start, len)
    }

    fn hsa_amd_vmem_set_access(
        runtime, start: *mut c_void, size: usize, list: Array<hsa_amd_memory_access_desc_t>, count: usize,
    ) {
        let (start, len) = range(start, size)?;
        require(count != 0)?;
        let grants = list.get(count)?.iter().map(|grant| {
            require(grant.permissions <= HSA_ACCESS_PERMISSION_RW)?;
            Ok((runtime.agent(grant.agent_handle)?, grant.permissions))
        });
        runtime.memory.vmem.set_access(start, len, &grants.collect::<Result<Vec<_>>>()?)
    }

    fn hsa_amd_vmem_get_access(runtime, address: *mut c_void, out: Out<u32>, device: &'static Device) {
        require(!address.is_null())?;
        out.set(runtime.memory.vmem.access(address as u64, Agent::Gpu(device))?)
    }
}
