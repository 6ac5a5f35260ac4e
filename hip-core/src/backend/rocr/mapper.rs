//! Virtual memory, which ROCr has from version 6.

use std::ptr::{null_mut, with_exposed_provenance_mut as pointer};

use hip_sys::MemAccessFlags;
use hip_sys::hsa::*;

use super::Gpu;
use super::system::{System, attribute, call};
use crate::backend::{Backing, Mapper, Physical, PhysicalDesc, Site, downcast};
use crate::error::{Result, fail};

/// As `call!`, for a function that an older ROCr lacks.
macro_rules! call_optional {
    ($system:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $system.api.$function {
            Some(function) => $system.result(stringify!($function), function($($argument),*)),
            None => missing(stringify!($function)),
        }
    };
}
pub(super) use call_optional;

pub(super) fn missing(function: &str) -> Result<()> {
    fail!(NotSupported, "this ROCr is too old to have {function}")
}

/// One of ROCr's handles to memory.
pub(super) struct Handle {
    pub(super) system: &'static System,
    pub(super) handle: hsa_amd_vmem_alloc_handle_t,
}

impl Physical for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this was the handle's owner.
        let _ = unsafe { call_optional!(self.system, hsa_amd_vmem_handle_release(self.handle)) };
    }
}

impl Mapper for &'static Gpu {
    fn granularity(&self, _: PhysicalDesc) -> Result<usize> {
        let (system, pool) = (self.agent.system, self.agent.pools.device);
        let name = HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE;
        // SAFETY: the pool is ROCr's, and the attribute is a size.
        attribute(|out| unsafe { call!(system, hsa_amd_memory_pool_get_info(pool, name, out)) })
    }

    fn reserve(&self, size: usize, alignment: usize, hint: usize) -> Result<usize> {
        let (system, mut start) = (self.agent.system, null_mut());
        let by_default = alignment == self.granularity(PhysicalDesc::default())?;
        let (hint, alignment, out) = (hint as u64, alignment as u64, &raw mut start);
        // SAFETY: each writes one pointer. The first is the older.
        unsafe {
            match by_default {
                true => call_optional!(system, hsa_amd_vmem_address_reserve(out, size, hint, 0)),
                false => call_optional!(
                    system,
                    hsa_amd_vmem_address_reserve_align(out, size, hint, alignment, 0)
                ),
            }
        }?;
        Ok(start.expose_provenance())
    }

    unsafe fn unreserve(&self, address: usize, size: usize) {
        let (system, start) = (self.agent.system, pointer(address));
        // SAFETY: the caller vouches for the range.
        let _ = unsafe { call_optional!(system, hsa_amd_vmem_address_free(start, size)) };
    }

    /// ROCr maps only a GPU's memory, so that serves for the host too, as in AMD's runtime.
    fn create_physical(&self, desc: PhysicalDesc, size: usize) -> Result<Box<dyn Physical>> {
        let backing = if desc.uncached { Backing::Uncached } else { Backing::Device };
        let (system, pool) = (self.agent.system, self.agent.pool(backing)?);
        let (mut handle, kind) = (hsa_amd_vmem_alloc_handle_t { handle: 0 }, MEMORY_TYPE_PINNED);
        // SAFETY: the pool is ROCr's, and it writes one handle.
        unsafe {
            call_optional!(system, hsa_amd_vmem_handle_create(pool, size, kind, 0, &mut handle))
        }?;
        Ok(Box::new(Handle { system, handle }))
    }

    unsafe fn map(&self, address: usize, size: usize, memory: &dyn Physical) -> Result<()> {
        let &Handle { system, handle } = downcast(memory);
        // SAFETY: the caller vouches for the range, and the handle is live.
        unsafe { call_optional!(system, hsa_amd_vmem_map(pointer(address), size, 0, handle, 0)) }
    }

    unsafe fn unmap(&self, address: usize, size: usize) {
        let (system, start) = (self.agent.system, pointer(address));
        // SAFETY: the caller vouches for the range.
        let _ = unsafe { call_optional!(system, hsa_amd_vmem_unmap(start, size)) };
    }

    unsafe fn set_access(
        &self,
        address: usize,
        size: usize,
        site: Site,
        access: MemAccessFlags,
    ) -> Result<()> {
        let permissions = match access {
            MemAccessFlags::ReadWrite => HSA_ACCESS_PERMISSION_RW,
            MemAccessFlags::Read => HSA_ACCESS_PERMISSION_RO,
            _ => HSA_ACCESS_PERMISSION_NONE,
        };
        let grant = hsa_amd_memory_access_desc_t { permissions, agent_handle: self.agent.at(site) };
        let (system, start) = (self.agent.system, pointer(address));
        // SAFETY: the caller vouches for the range, and the list has one entry.
        unsafe { call_optional!(system, hsa_amd_vmem_set_access(start, size, &grant, 1)) }
    }
}
