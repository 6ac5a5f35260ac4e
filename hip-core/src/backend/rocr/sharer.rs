//! Sharing memory between processes. ROCr's file descriptors are dma-bufs.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::{null_mut, with_exposed_provenance_mut as pointer};

use hip_sys::hsa::*;

use super::Gpu;
use super::mapper::{Handle, call_optional, missing};
use super::system::call;
use crate::backend::{Physical, Sharer, SharingKey, downcast};
use crate::error::Result;

impl Sharer for &'static Gpu {
    fn export(&self, address: usize) -> Result<(usize, usize, SharingKey)> {
        let (system, size) = (self.agent.system, size_of::<hsa_amd_pointer_info_t>() as u32);
        let mut info = hsa_amd_pointer_info_t { size, ..Default::default() };
        let mut shared = hsa_amd_ipc_memory_t { handle: [0; 8] };
        // SAFETY: each call writes one struct, and the first is told the size of its own.
        unsafe {
            let (at, info) = (pointer(address), &mut info);
            call!(system, hsa_amd_pointer_info(at, info, None, null_mut(), null_mut()))?;
            let (start, size) = (info.agentBaseAddress, info.sizeInBytes);
            call!(system, hsa_amd_ipc_memory_create(start, size, &mut shared))?;
        }
        let key = bytemuck::cast([shared.handle, [0; 8]]);
        Ok((info.agentBaseAddress.addr(), info.sizeInBytes, key))
    }

    unsafe fn attach(&self, key: &SharingKey, size: usize) -> Result<usize> {
        let (system, own) = (self.agent.system, self.agent.handle);
        let [handle, _]: [[u32; 8]; 2] = bytemuck::cast(*key);
        let attach = |agents: &[hsa_agent_t]| {
            let (shared, mut start) = (hsa_amd_ipc_memory_t { handle }, null_mut());
            let (count, list) = (agents.len() as u32, agents.as_ptr());
            // SAFETY: the caller vouches for the key, and the list holds `count` agents.
            unsafe {
                call!(system, hsa_amd_ipc_memory_attach(&shared, size, count, list, &mut start))
            }
            .map(|()| start.expose_provenance())
        };
        // ROCr admits no peer to such memory later, so all are admitted now if they can be.
        let others = system.gpus.iter().copied().filter(|other| other.handle != own.handle);
        let all = Vec::from_iter(std::iter::once(own).chain(others));
        attach(&all).or_else(|error| if all.len() > 1 { attach(&[own]) } else { Err(error) })
    }

    unsafe fn detach(&self, address: usize) {
        // SAFETY: the caller vouches for the address.
        unsafe { (self.agent.system.api.hsa_amd_ipc_memory_detach)(pointer(address)) };
    }

    fn export_physical(&self, memory: &dyn Physical) -> Result<OwnedFd> {
        let (&Handle { system, handle }, mut file) = (downcast(memory), -1);
        // SAFETY: the handle is live, and success leaves a descriptor that has no other owner.
        unsafe {
            call_optional!(system, hsa_amd_vmem_export_shareable_handle(&mut file, handle, 0))?;
            Ok(OwnedFd::from_raw_fd(file))
        }
    }

    fn import_physical(&self, file: BorrowedFd) -> Result<(Box<dyn Physical>, Option<usize>)> {
        let (system, file) = (self.agent.system, file.as_raw_fd());
        let mut handle = hsa_amd_vmem_alloc_handle_t { handle: 0 };
        // SAFETY: it writes one handle. A dma-buf tells its size only by seeking to its end.
        let size = unsafe {
            call_optional!(system, hsa_amd_vmem_import_shareable_handle(file, &mut handle))?;
            libc::lseek(file, 0, libc::SEEK_END)
        };
        Ok((Box::new(Handle { system, handle }), size.try_into().ok()))
    }

    fn export_range(
        &self,
        address: usize,
        size: usize,
        mapped: Option<&dyn Physical>,
    ) -> Result<OwnedFd> {
        if let Some(memory) = mapped {
            return self.export_physical(memory);
        }
        let (system, at, mut file, mut offset) = (self.agent.system, pointer(address), -1, 0);
        // SAFETY: it writes two integers, and success leaves a descriptor that has no other owner.
        unsafe {
            call_optional!(
                system,
                hsa_amd_portable_export_dmabuf(at, size, &mut file, &mut offset)
            )?;
            Ok(OwnedFd::from_raw_fd(file))
        }
    }
}
