//! How an agent reaches a pool of memory that is not its own.

use hip_sys::hsa::*;

use super::agent::Agent;
use super::system::{attribute, call};
use crate::Result;
use crate::backend::Link;

impl Agent {
    /// Whether `agent` has access to `pool`, or could be given it.
    pub(super) fn may_reach(
        &self,
        agent: hsa_agent_t,
        pool: hsa_amd_memory_pool_t,
    ) -> Result<bool> {
        let name = HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS;
        // SAFETY: the handles are ROCr's, and the attribute is an integer.
        let access: u32 = attribute(|out| unsafe {
            call!(self.system, hsa_amd_agent_memory_pool_get_info(agent, pool, name, out))
        })?;
        Ok(access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED)
    }

    pub(super) fn link(&self, pool: hsa_amd_memory_pool_t) -> Result<Link> {
        // SAFETY: the handles are ROCr's, and each use below has room for its attribute.
        let get = |name, out| unsafe {
            call!(self.system, hsa_amd_agent_memory_pool_get_info(self.handle, pool, name, out))
        };
        let count = attribute(|out| get(HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, out))?;
        let mut steps = vec![hsa_amd_memory_pool_link_info_t::default(); count];
        if count != 0 {
            get(HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, steps.as_mut_ptr().cast())?;
        }
        let kind = steps.first().map_or(u32::MAX, |step| step.link_type);
        // ROCr reports a whole path as one step, so only its distance tells the hops.
        let distance: u32 = steps.iter().map(|step| step.numa_distance).sum();
        let accessible = self.may_reach(self.handle, pool)?;
        Ok(Link {
            accessible,
            atomics: accessible
                && steps.iter().all(|step| step.atomic_support_32bit && step.atomic_support_64bit),
            kind,
            hops: distance / if kind == HSA_AMD_LINK_INFO_TYPE_XGMI { 13 } else { 20 },
            rank: kind,
        })
    }
}
