//! Sharing memory between processes.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::without_provenance_mut;

use hip_sys::cuda::*;

use super::CudaDevice;
use super::mapper::CudaPhysical;
use super::release::Resource;
use crate::backend::{Physical, Sharer, SharingKey, downcast};
use crate::error::{Result, fail};
use crate::memory::PAGE;

const FILE: u32 = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

impl Sharer for CudaDevice {
    fn export(&self, address: usize) -> Result<(usize, usize, SharingKey)> {
        let (mut start, mut size, mut handle) = (0, 0, CUipcMemHandle { reserved: [0; 64] });
        // SAFETY: they write an address, a size and a handle.
        unsafe {
            call!(self.gpu, cuMemGetAddressRange_v2(&mut start, &mut size, address as u64))?;
            call!(self.gpu, cuIpcGetMemHandle(&mut handle, start))?;
        }
        Ok((start as usize, size, handle.reserved))
    }

    unsafe fn attach(&self, &reserved: &SharingKey, _: usize) -> Result<usize> {
        let (mut address, handle) = (0, CUipcMemHandle { reserved });
        let flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
        self.gpu.release_if_idle();
        // SAFETY: the caller vouches for the key, and it writes one address.
        unsafe { call!(self.gpu, cuIpcOpenMemHandle_v2(&mut address, handle, flags)) }?;
        Ok(address as usize)
    }

    unsafe fn detach(&self, address: usize) {
        // SAFETY: the caller vouches for the address.
        unsafe { self.gpu.release(Resource::Attached(address as u64)) };
    }

    fn export_physical(&self, memory: &dyn Physical) -> Result<OwnedFd> {
        let (handle, mut file) = (downcast::<CudaPhysical>(memory).handle, -1);
        let out = (&raw mut file).cast();
        // SAFETY: the handle is live, and success leaves a descriptor that has no other owner.
        unsafe {
            call!(self.gpu, cuMemExportToShareableHandle(out, handle, FILE, 0))?;
            Ok(OwnedFd::from_raw_fd(file))
        }
    }

    fn import_physical(&self, file: BorrowedFd) -> Result<(Box<dyn Physical>, Option<usize>)> {
        let (gpu, mut handle) = (self.gpu, 0);
        let file = without_provenance_mut(file.as_raw_fd() as usize);
        // SAFETY: it takes the descriptor's number in place of a pointer, and writes one handle.
        unsafe { call!(gpu, cuMemImportFromShareableHandle(&mut handle, file, FILE)) }?;
        Ok((Box::new(CudaPhysical { gpu, handle }), None))
    }

    fn export_range(
        &self,
        address: usize,
        size: usize,
        _: Option<&dyn Physical>,
    ) -> Result<OwnedFd> {
        if self.gpu.attribute(CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED).unwrap_or(0) == 0 {
            fail!(NotSupported, "this GPU's driver makes no dma-bufs");
        }
        // The driver takes only whole pages, and every allocation of ours is made of them.
        let start = address / PAGE * PAGE;
        let (size, mut file) = ((address + size).next_multiple_of(PAGE) - start, -1);
        let (out, kind) = ((&raw mut file).cast(), CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD);
        // SAFETY: success leaves a descriptor that has no other owner.
        unsafe {
            call!(self.gpu, cuMemGetHandleForAddressRange(out, start as u64, size, kind, 0))?;
            Ok(OwnedFd::from_raw_fd(file))
        }
    }
}
