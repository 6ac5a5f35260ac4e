//! Virtual memory.

use std::ptr::null_mut;

use hip_sys::MemAccessFlags;
use hip_sys::cuda::*;

use super::CudaDevice;
use super::driver::Gpu;
use crate::backend::{Mapper, Physical, PhysicalDesc, Site, downcast};
use crate::error::Result;

/// One of the driver's handles to memory.
pub(super) struct CudaPhysical {
    pub(super) gpu: &'static Gpu,
    pub(super) handle: CUmemGenericAllocationHandle,
}

impl Physical for CudaPhysical {}

impl Drop for CudaPhysical {
    fn drop(&mut self) {
        // SAFETY: this was the handle's owner.
        let _ = unsafe { call!(self.gpu, cuMemRelease(self.handle)) };
    }
}

impl CudaDevice {
    fn location(&self, on_host: bool) -> CUmemLocation {
        let (type_, id) = match on_host {
            true => (CU_MEM_LOCATION_TYPE_HOST_NUMA, self.info.numa_node.max(0)),
            false => (CU_MEM_LOCATION_TYPE_DEVICE, self.gpu.device),
        };
        CUmemLocation { type_, id }
    }

    fn properties(&self, desc: PhysicalDesc) -> CUmemAllocationProp {
        let shared_as = if desc.shareable { CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR } else { 0 };
        CUmemAllocationProp {
            type_: CU_MEM_ALLOCATION_TYPE_PINNED,
            requestedHandleTypes: shared_as,
            location: self.location(desc.on_host),
            win32HandleMetaData: null_mut(),
            compressionType: 0,
            gpuDirectRDMACapable: (desc.rdma && self.info.rdma && !desc.on_host).into(),
            usage: if desc.tile_pool { CU_MEM_CREATE_USAGE_TILE_POOL } else { 0 },
            reserved: [0; 4],
        }
    }
}

impl Mapper for CudaDevice {
    fn granularity(&self, desc: PhysicalDesc) -> Result<usize> {
        let (mut size, wanted) = (0, self.properties(desc));
        let least = CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: it reads the properties and writes one size.
        unsafe { call!(self.gpu, cuMemGetAllocationGranularity(&mut size, &wanted, least)) }?;
        Ok(size)
    }

    fn reserve(&self, size: usize, alignment: usize, hint: usize) -> Result<usize> {
        let mut address = 0;
        // SAFETY: it writes one address.
        let mut reserve = |hint| unsafe {
            call!(self.gpu, cuMemAddressReserve(&mut address, size, alignment, hint, 0))
        };
        // The driver refuses a hint that is no address at all.
        reserve(hint as u64).or_else(|_| reserve(0))?;
        Ok(address as usize)
    }

    unsafe fn unreserve(&self, address: usize, size: usize) {
        // SAFETY: the caller vouches for the range.
        let _ = unsafe { call!(self.gpu, cuMemAddressFree(address as u64, size)) };
    }

    fn create_physical(&self, desc: PhysicalDesc, size: usize) -> Result<Box<dyn Physical>> {
        let (gpu, mut handle, wanted) = (self.gpu, 0, self.properties(desc));
        // SAFETY: it reads the properties and writes one handle.
        gpu.reclaiming(|| unsafe { call!(gpu, cuMemCreate(&mut handle, size, &wanted, 0)) })?;
        Ok(Box::new(CudaPhysical { gpu, handle }))
    }

    unsafe fn map(&self, address: usize, size: usize, memory: &dyn Physical) -> Result<()> {
        let handle = downcast::<CudaPhysical>(memory).handle;
        // SAFETY: the caller vouches for the range, and the handle is live.
        unsafe { call!(self.gpu, cuMemMap(address as u64, size, 0, handle, 0)) }
    }

    unsafe fn unmap(&self, address: usize, size: usize) {
        // SAFETY: the caller vouches for the range.
        let _ = unsafe { call!(self.gpu, cuMemUnmap(address as u64, size)) };
    }

    unsafe fn set_access(
        &self,
        address: usize,
        size: usize,
        site: Site,
        access: MemAccessFlags,
    ) -> Result<()> {
        let location = match site {
            Site::Device(device) => downcast::<Self>(device).location(false),
            Site::Host(_) => self.location(true),
        };
        let flags = match access {
            MemAccessFlags::ReadWrite => CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            MemAccessFlags::Read => CU_MEM_ACCESS_FLAGS_PROT_READ,
            _ => CU_MEM_ACCESS_FLAGS_PROT_NONE,
        };
        let grant = CUmemAccessDesc { location, flags };
        // SAFETY: the caller vouches for the range, and the list has one entry.
        unsafe { call!(self.gpu, cuMemSetAccess(address as u64, size, &grant, 1)) }
    }
}
