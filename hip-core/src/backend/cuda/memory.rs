//! Device, pinned, registered and managed memory, and access between devices.

use std::ptr::{null_mut, with_exposed_provenance_mut};

use hip_sys::MemoryAdvise;
use hip_sys::cuda::*;

use super::CudaDevice;
use super::queue::CudaQueue;
use super::release::Resource;
use crate::backend::{Allocator, Backing, MemoryKind, Owner, PinMode, Prefetch, Site, downcast};
use crate::error::{Code, Result};

/// The site as the older calls name it, and as the newer ones do if only they can.
fn locate(site: Site) -> (CUdevice, Option<CUmemLocation>) {
    let numa = |node| CUmemLocation { type_: CU_MEM_LOCATION_TYPE_HOST_NUMA, id: node as i32 };
    match site {
        Site::Device(device) => (downcast::<CudaDevice>(device).gpu.device, None),
        Site::Host(node) => (CU_DEVICE_CPU, node.map(numa)),
    }
}

impl Allocator for CudaDevice {
    fn available_memory(&self) -> Result<usize> {
        self.gpu.release_if_idle();
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes the two sizes.
        unsafe { call!(self.gpu, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free)
    }

    /// CUDA has one variety of device memory, and one of pinned memory.
    fn allocate(&self, backing: Backing, size: usize) -> Result<usize> {
        if backing.kind() == MemoryKind::Device {
            return Ok(self.gpu.allocate(size)? as usize);
        }
        if backing == Backing::Managed {
            let (mut address, flags) = (0, CU_MEM_ATTACH_GLOBAL);
            // SAFETY: it writes one address.
            let make = || unsafe { call!(self.gpu, cuMemAllocManaged(&mut address, size, flags)) };
            self.gpu.reclaiming(make)?;
            return Ok(address as usize);
        }
        let (mut address, flags) =
            (null_mut(), CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        // SAFETY: it writes one pointer.
        let allocate = || unsafe { call!(self.gpu, cuMemHostAlloc(&mut address, size, flags)) };
        self.gpu.reclaiming(allocate)?;
        Ok(address.expose_provenance())
    }

    unsafe fn free(&self, backing: Backing, address: usize, _: usize) {
        let resource = match backing.kind() {
            MemoryKind::Pinned if backing != Backing::Managed => Resource::Pinned(address),
            _ => Resource::Memory(address as u64),
        };
        // SAFETY: the caller vouches that this is an unused allocation of this kind.
        unsafe { self.gpu.release(resource) };
    }

    unsafe fn pin(&self, address: usize, size: usize, mode: PinMode) -> Result<usize> {
        let host = with_exposed_provenance_mut(address);
        let register = |extra| {
            let flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | extra;
            // SAFETY: the caller keeps the memory mapped.
            unsafe { call!(self.gpu, cuMemHostRegister_v2(host, size, flags)) }
        };
        // Only the driver can tell whether the pages are read-only, or really another device's.
        let other = match mode {
            PinMode::Io => CU_MEMHOSTREGISTER_IOMEMORY,
            _ => CU_MEMHOSTREGISTER_READ_ONLY,
        };
        register(0).or_else(|error| match error.code() {
            // Writable pages must not become read-only because memory ran out for a moment.
            Code::HostMemoryAlreadyRegistered | Code::OutOfMemory => Err(error),
            _ => register(other).map_err(|_| error),
        })?;
        let mut mapped = 0;
        // SAFETY: it writes one address. After a failure, no device has been given the memory.
        unsafe {
            call!(self.gpu, cuMemHostGetDevicePointer_v2(&mut mapped, host, 0))
                .inspect_err(|_| self.unpin(address, None))?;
        }
        Ok(mapped as usize)
    }

    unsafe fn unpin(&self, address: usize, owner: Option<Owner>) {
        // SAFETY: the caller vouches for the range, and an owner keeps it mapped.
        unsafe {
            match owner {
                Some(owner) => self.gpu.release(Resource::Registered { address, _owner: owner }),
                // It fails only after a fault or during exit.
                None => _ = call!(self.gpu, cuMemHostUnregister(address as *mut _)),
            }
        }
    }

    fn advise(&self, address: usize, size: usize, advice: MemoryAdvise, site: Site) -> Result<()> {
        let advice = match advice {
            MemoryAdvise::SetReadMostly => CU_MEM_ADVISE_SET_READ_MOSTLY,
            MemoryAdvise::UnsetReadMostly => CU_MEM_ADVISE_UNSET_READ_MOSTLY,
            MemoryAdvise::SetPreferredLocation => CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
            MemoryAdvise::UnsetPreferredLocation => CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
            MemoryAdvise::SetAccessedBy => CU_MEM_ADVISE_SET_ACCESSED_BY,
            MemoryAdvise::UnsetAccessedBy => CU_MEM_ADVISE_UNSET_ACCESSED_BY,
            // CUDA's managed memory is always coherent.
            _ => return Ok(()),
        };
        let (address, (device, node)) = (address as u64, locate(site));
        // SAFETY: advice changes no contents.
        unsafe {
            match (node, self.gpu.api.cuMemAdvise_v2) {
                (Some(node), Some(advise)) if advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION => {
                    self.gpu.call("cuMemAdvise_v2", |_| advise(address, size, advice, node))
                }
                _ => call!(self.gpu, cuMemAdvise(address, size, advice, device)),
            }
        }
    }

    fn set_peer_access(&self, owner: &dyn Allocator, on: bool) -> Result<()> {
        let peer = downcast::<Self>(owner).gpu.context()?;
        let name = if on { "cuCtxEnablePeerAccess" } else { "cuCtxDisablePeerAccess" };
        self.gpu.call(name, |api| {
            // SAFETY: the context is never released.
            let status = unsafe {
                match on {
                    true => (api.cuCtxEnablePeerAccess)(peer, 0),
                    false => (api.cuCtxDisablePeerAccess)(peer),
                }
            };
            match status {
                // CUDA code in the program shares the context, and may have done it already.
                CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED | CUDA_ERROR_PEER_ACCESS_NOT_ENABLED => {
                    CUDA_SUCCESS
                }
                status => status,
            }
        })
    }
}

impl CudaQueue {
    pub(super) fn prefetch(&self, &Prefetch { address, size, to }: &Prefetch) -> Result<()> {
        let (address, stream, (device, node)) = (address as u64, self.stream.0, locate(to));
        // SAFETY: a migration changes no contents, and the stream lives as long as `self`.
        unsafe {
            match (node, self.gpu.api.cuMemPrefetchAsync_v2) {
                (Some(node), Some(fetch)) => self
                    .gpu
                    .call("cuMemPrefetchAsync_v2", |_| fetch(address, size, node, 0, stream)),
                _ => call!(self.gpu, cuMemPrefetchAsync(address, size, device, stream)),
            }
        }
    }
}
