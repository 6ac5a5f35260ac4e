//! Device and pinned memory.

use std::ptr::null_mut;

use hip_sys::cuda::*;

use super::CudaDevice;
use super::release::Resource;
use crate::Result;
use crate::backend::{Allocator, MemoryKind};

impl Allocator for CudaDevice {
    fn available_memory(&self) -> Result<usize> {
        self.gpu.release_if_idle();
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes the two sizes.
        unsafe { call!(self.gpu, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free)
    }

    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<usize> {
        if kind == MemoryKind::Device {
            return Ok(self.gpu.allocate(size)? as usize);
        }
        let (mut address, flags) =
            (null_mut(), CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        // SAFETY: it writes one pointer.
        let allocate = || unsafe { call!(self.gpu, cuMemHostAlloc(&mut address, size, flags)) };
        self.gpu.reclaiming(allocate)?;
        Ok(address.expose_provenance())
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize) {
        let resource = match kind {
            MemoryKind::Device => Resource::Memory(address as u64),
            MemoryKind::Pinned => Resource::Pinned(address),
        };
        // SAFETY: the caller vouches that this is an unused allocation of this kind.
        unsafe { self.gpu.release(resource) };
    }
}
