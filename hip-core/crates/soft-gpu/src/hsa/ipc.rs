//! Sharing memory between processes. Where ROCr gives a dma-buf, this gives a memory file.

use std::ffi::c_void;
use std::os::fd::{BorrowedFd, IntoRawFd};

use hip_sys::hsa::*;

use super::entry::{Array, In, Out, entry, require};
use crate::memory::Pool;
use crate::runtime::Agent;

type Handle = hsa_amd_vmem_alloc_handle_t;

entry! {
    fn hsa_amd_ipc_memory_create(runtime, pointer: *mut c_void, len: usize, out: Out<hsa_amd_ipc_memory_t>) {
        let found = runtime.memory.find(pointer as u64, 1);
        let whole = found.filter(|found| (found.start, found.len) == (pointer as u64, len as u64));
        let allocation = whole.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        let [place, token]: [u64; 2] = runtime.memory.export(&allocation)?.into();
        out.set(hsa_amd_ipc_memory_t { handle: bytemuck::cast([place, token, 0, 0]) })
    }

    fn hsa_amd_ipc_memory_attach(
        runtime, shared: In<hsa_amd_ipc_memory_t>, len: usize, count: u32, agents: Array<hsa_agent_t>,
        out: Out<*mut c_void>,
    ) {
        let [place, token, ..]: [u64; 4] = bytemuck::cast(shared.0.handle);
        let agents: Vec<Agent> = match agents.get(count as usize)? {
            [] => runtime.devices.iter().map(Agent::Gpu).collect(),
            named => named.iter().map(|&agent| runtime.agent(agent)).collect::<Result<_, _>>()?,
        };
        require(!agents.is_empty() && !agents.contains(&Agent::Cpu))?;
        let allocation = runtime.memory.attach([place, token].into(), len as u64, Pool::coarse(agents[0]))?;
        allocation.allow(agents.iter().fold(0, |set, agent| set | agent.bit()));
        out.set(allocation.start as _)
    }

    fn hsa_amd_ipc_memory_detach(runtime, pointer: *mut c_void) {
        runtime.memory.detach(pointer as u64)
    }

    fn hsa_amd_portable_export_dmabuf(
        runtime, pointer: *const c_void, size: usize, descriptor: Out<i32>, offset: Out<u64>,
    ) {
        require(!pointer.is_null() && size != 0)?;
        let allocation = runtime.memory.find(pointer as u64, size as u64);
        let allocation = allocation.ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)?;
        descriptor.set(runtime.memory.export_descriptor(&allocation)?.into_raw_fd())?;
        offset.set(pointer as u64 - allocation.start)
    }

    fn hsa_amd_vmem_export_shareable_handle(runtime, descriptor: Out<i32>, memory: Handle, _flags: u64) {
        let (allocation, _) = runtime.memory.vmem.get(memory.handle)?;
        descriptor.set(runtime.memory.export_descriptor(&allocation)?.into_raw_fd())
    }

    fn hsa_amd_vmem_import_shareable_handle(runtime, descriptor: i32, out: Out<Handle>) {
        require(descriptor >= 0)?;
        // All devices are one host's cores, so it does not matter which of them owns the memory.
        let owner = runtime.devices.first().ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)?;
        // SAFETY: it is only duplicated, which fails if it is not open.
        let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
        let memory = runtime.memory.import(descriptor, Pool::coarse(Agent::Gpu(owner)))?;
        out.set(Handle { handle: runtime.memory.vmem.adopt(memory, MEMORY_TYPE_PINNED) })
    }
}
