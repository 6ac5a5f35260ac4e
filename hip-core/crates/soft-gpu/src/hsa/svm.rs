//! Shared virtual memory: the program's own pages, which devices use in place.
//!
//! A software GPU is as near to host memory as to its own, so no page ever migrates.

use std::ffi::c_void;

use hip_sys::hsa::*;

use super::copy::{copy, signals};
use super::entry::{Array, entry, require};
use crate::os::PAGE;
use crate::runtime::Agent;
use crate::signal::Signal;
use crate::transfer::{Engine, Mover, Place};

entry! {
    fn hsa_amd_svm_attributes_set(
        runtime, pointer: *mut c_void, size: usize, list: *mut hsa_amd_svm_attribute_pair_t, count: usize,
    ) {
        let (mut grant, mut revoke) = (0, 0);
        for pair in Array::from(list).get(count)? {
            let agent = || runtime.agent(hsa_agent_t { handle: pair.value });
            match u32::try_from(pair.attribute).unwrap_or(u32::MAX) {
                HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE
                | HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE => grant |= agent()?.bit(),
                HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS => revoke |= agent()?.bit(),
                HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION if pair.value != 0 => agent().map(drop)?,
                HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION | HSA_AMD_SVM_ATTRIB_READ_MOSTLY => {}
                HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG => {
                    require(pair.value <= HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED.into())?;
                }
                _ => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
            }
        }
        if grant & revoke != 0 {
            return Err(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
        }
        let start = pointer as u64 / PAGE * PAGE;
        let end = (pointer as u64).checked_add(size as u64).filter(|_| size != 0);
        let end = end.and_then(|end| end.checked_next_multiple_of(PAGE)).ok_or(HSA_STATUS_ERROR)?;
        // SAFETY: this agent cannot see an `munmap`, so its callers revoke access before one.
        unsafe { runtime.memory.share(start, end - start, grant, revoke) }
    }

    fn hsa_amd_svm_prefetch_async(
        runtime, pointer: *mut c_void, size: usize, agent: Agent,
        count: u32, after: Array<hsa_signal_t>, completion: &'static Signal,
    ) {
        let after = signals(runtime, after.get(count as usize)?)?;
        require(runtime.memory.find(pointer as u64, size as u64).is_some_and(|all| all.is_shared()))?;
        let place = Place::at(pointer as u64);
        let nothing = copy(runtime, Mover::Agent(agent), place, place, [0, 1, 1])?;
        Engine::submit(runtime, nothing, after, completion)
    }
}
