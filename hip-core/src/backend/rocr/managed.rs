//! Managed memory, as ROCr's shared virtual memory (SVM).
//!
//! Where the kernel has no SVM, managed memory is pinned memory and hints have no effect.

use std::ptr::{self, with_exposed_provenance_mut};

use hip_sys::MemoryAdvise;
use hip_sys::hsa::*;

use super::Gpu;
use super::agent::Agent;
use super::packet::Sink;
use super::ring::Writer;
use super::signal::Signal;
use super::system::{System, call};
use crate::backend::{Prefetch, Site, downcast};
use crate::error::{Code, Result, fail};
use crate::numa;

impl System {
    pub(super) fn has_svm(&self) -> bool {
        self.has_svm
    }

    pub(super) fn map_managed(&self, size: usize) -> Result<usize> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel picks an unused address, so nothing is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            fail!(OutOfMemory, "no room for {size} bytes ({})", std::io::Error::last_os_error());
        }
        let address = start.expose_provenance();
        // Without XNACK a GPU cannot fault pages in, so each is given access beforehand.
        if let Err(error) = self.set_for_gpus(address, size, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE) {
            // SAFETY: nobody has been given the address.
            unsafe { self.unmap_managed(address, size) };
            return Err(error.recode(Code::OutOfMemory));
        }
        Ok(address)
    }

    /// # Safety
    /// The range is from [`System::map_managed`], and nothing uses it any more.
    pub(super) unsafe fn unmap_managed(&self, address: usize, size: usize) {
        // Unmapping pages that a GPU has mapped would make the kernel pause its queues.
        let _ = self.set_for_gpus(address, size, HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS);
        // SAFETY: the caller vouches for the range.
        unsafe { libc::munmap(with_exposed_provenance_mut(address), size) };
    }

    pub(super) fn set_for_gpus(&self, address: usize, size: usize, access: u32) -> Result<()> {
        self.set(address, size, self.gpus.iter().map(|gpu| (access, gpu.handle)))
    }

    fn set(
        &self,
        address: usize,
        size: usize,
        attributes: impl IntoIterator<Item = (u32, u64)>,
    ) -> Result<()> {
        let pair =
            |(name, value)| hsa_amd_svm_attribute_pair_t { attribute: u64::from(name), value };
        let mut list = Vec::from_iter(attributes.into_iter().map(pair));
        let (start, count) = (with_exposed_provenance_mut(address), list.len());
        // SAFETY: the list holds `count` pairs, and attributes change no contents.
        unsafe { call!(self, hsa_amd_svm_attributes_set(start, size, list.as_mut_ptr(), count)) }
    }
}

impl Agent {
    /// ROCr lists one CPU agent for each NUMA node, in order.
    pub(super) fn at(&self, site: Site) -> hsa_agent_t {
        match site {
            Site::Device(device) => downcast::<&Gpu>(device).agent.handle,
            Site::Host(node) => {
                *node.and_then(|node| self.system.cpus.get(node as usize)).unwrap_or(&self.cpu)
            }
        }
    }

    pub(super) fn advise(
        &self,
        address: usize,
        size: usize,
        advice: MemoryAdvise,
        site: Site,
    ) -> Result<()> {
        use MemoryAdvise as A;
        if !self.system.has_svm() {
            return Ok(());
        }
        let agent = self.at(site).handle;
        let grain = |model| (HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG, u64::from(model));
        let attribute = match advice {
            A::SetReadMostly => (HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 1),
            A::UnsetReadMostly => (HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 0),
            A::SetPreferredLocation => (HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, agent),
            A::UnsetPreferredLocation => (HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, 0),
            A::SetAccessedBy => (HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE, agent),
            A::UnsetAccessedBy => (HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, agent),
            A::SetCoarseGrain => grain(HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED),
            _ => grain(HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED),
        };
        self.system.set(address, size, [attribute])?;
        // The GPU's driver leaves the choice between the host's nodes to the memory policy.
        match (advice, site) {
            (A::SetPreferredLocation, Site::Host(node)) => numa::prefer(address, size, node),
            (A::SetPreferredLocation | A::UnsetPreferredLocation, _) => {
                numa::prefer(address, size, None);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The migration waits for the ring's earlier packets, and the ring's later packets for it.
pub(super) fn prefetch(gpu: &Gpu, writer: &mut Writer, prefetch: &Prefetch) -> Result<()> {
    let (system, Prefetch { address, size, to }) = (gpu.agent.system, *prefetch);
    if !system.has_svm() {
        return Ok(());
    }
    // No device can tell that a page has moved within the host, so that need not wait its turn.
    if let Site::Host(Some(node)) = to {
        numa::migrate(address, size, node);
    }
    let (start, agent) = (with_exposed_provenance_mut(address), gpu.agent.at(to));
    let before = writer.tail()?;
    let (moved, after) = (Signal::pending(system)?, Signal::pending(system)?);
    let (count, list) = before.as_ref().map_or((0, ptr::null()), |s| (1, &raw const s.handle));
    // SAFETY: a migration changes no contents, and the barrier below holds both signals.
    unsafe {
        call!(system, hsa_amd_svm_prefetch_async(start, size, agent, count, list, moved.handle))
    }?;
    writer.acquire_system();
    writer.barrier(after, [Some(moved), before]).map(drop)
}
