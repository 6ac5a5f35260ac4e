//! Memory pools: those that ROCr shows for a discrete GPU whose memory the host cannot map.

use hip_sys::hsa::*;

use crate::runtime::Agent;

const KERNARG: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT | FINE;
const FINE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
const COARSE: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
const EXTENDED: u32 = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED;
/// The pool that describes LDS. Nothing can be allocated from it.
const GROUP: u32 = 0;

#[derive(Clone, Copy)]
pub(crate) struct Pool {
    pub(crate) owner: Agent,
    /// Its `HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_*` bits, which tell an agent's pools apart.
    pub(crate) flags: u32,
}

impl Pool {
    pub(crate) const KERNARG: Self = Self { owner: Agent::Cpu, flags: KERNARG };
    pub(crate) const FINE: Self = Self { owner: Agent::Cpu, flags: FINE };

    pub(crate) fn coarse(owner: Agent) -> Self {
        Self { owner, flags: COARSE }
    }

    pub(crate) fn all(owner: Agent) -> impl Iterator<Item = Self> {
        let flags: &[u32] = match owner {
            Agent::Cpu => &[FINE, EXTENDED, KERNARG, COARSE],
            Agent::Gpu(_) => &[COARSE, EXTENDED, GROUP],
        };
        flags.iter().map(move |&flags| Self { owner, flags })
    }

    pub(crate) fn handle(self) -> hsa_amd_memory_pool_t {
        hsa_amd_memory_pool_t { handle: self.owner.handle().handle + 0x80 + u64::from(self.flags) }
    }

    pub(crate) fn is_global(self) -> bool {
        self.flags != GROUP
    }

    /// Whether `agent` may be given access to this pool's memory.
    pub(crate) fn access(self, agent: Agent) -> hsa_amd_memory_pool_access_t {
        if agent == self.owner {
            HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
        } else if agent == Agent::Cpu || !self.is_global() {
            HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
        } else {
            HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT
        }
    }
}
