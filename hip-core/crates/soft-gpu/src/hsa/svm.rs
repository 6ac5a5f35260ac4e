//! Shared virtual memory's attributes, and prefetches.

use std::ffi::c_void;

use hip_sys::hsa::*;

use super::copy::{copy, signals};
use super::entry::{Array, entry, require};
use crate::Result;
use crate::memory::svm::Advice;
use crate::runtime::{Agent, Runtime};
use crate::signal::Signal;
use crate::transfer::{Engine, Mover, Place};

type Pair = hsa_amd_svm_attribute_pair_t;

/// What one call sets. Agents are sets of devices.
#[derive(Default)]
struct Change {
    is_coarse: Option<bool>,
    is_read_mostly: Option<bool>,
    preferred: Option<Option<Agent>>,
    grant: u64,
    in_place: u64,
    revoke: u64,
}

impl Change {
    fn new(runtime: &Runtime, pairs: &[Pair]) -> Result<Self> {
        let mut change = Self::default();
        for pair in pairs {
            let agent = || runtime.agent(hsa_agent_t { handle: pair.value });
            let is_repeated = match name(pair) {
                HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG => {
                    require(pair.value <= HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED.into())?;
                    change.is_coarse.replace(pair.value != 0).is_some()
                }
                HSA_AMD_SVM_ATTRIB_READ_MOSTLY => {
                    change.is_read_mostly.replace(pair.value != 0).is_some()
                }
                HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION => {
                    change.preferred.replace((pair.value != 0).then(agent).transpose()?).is_some()
                }
                access @ HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE
                    ..=HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS => {
                    let (bit, named) = (agent()?.bit(), change.grant | change.revoke);
                    match access {
                        HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS => change.revoke |= bit,
                        _ => change.grant |= bit,
                    }
                    if access == HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE {
                        change.in_place |= bit;
                    }
                    named & bit != 0
                }
                _ => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
            };
            if is_repeated {
                return Err(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
            }
        }
        Ok(change)
    }

    fn apply(&self, advice: &mut Advice) {
        advice.is_coarse = self.is_coarse.unwrap_or(advice.is_coarse);
        advice.is_read_mostly = self.is_read_mostly.unwrap_or(advice.is_read_mostly);
        advice.preferred = self.preferred.unwrap_or(advice.preferred);
        advice.accessible = advice.accessible & !self.revoke | self.grant;
        advice.in_place = advice.in_place & !(self.grant | self.revoke) | self.in_place;
    }
}

fn name(pair: &Pair) -> u32 {
    u32::try_from(pair.attribute).unwrap_or(u32::MAX)
}

/// Answers the question in `pair` with what holds for all of `runs`.
fn answer(runtime: &Runtime, runs: &[Advice], pair: Pair) -> Result<Pair> {
    let all = |test: &dyn Fn(&Advice) -> bool| runs.iter().all(test);
    let place = |of: fn(&Advice) -> Option<Agent>| {
        let common = runs.first().and_then(of).filter(|&one| all(&|run| of(run) == Some(one)));
        common.map_or(0, |agent| agent.handle().handle)
    };
    let value = match name(&pair) {
        HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG => u64::from(if all(&|run| run.is_coarse) {
            HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED
        } else if all(&|run| !run.is_coarse) {
            HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED
        } else {
            HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE
        }),
        HSA_AMD_SVM_ATTRIB_READ_MOSTLY => all(&|run| run.is_read_mostly).into(),
        HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION => place(|run| run.preferred),
        HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION => place(|run| run.prefetched),
        HSA_AMD_SVM_ATTRIB_ACCESS_QUERY => {
            let bit = runtime.agent(hsa_agent_t { handle: pair.value })?.bit();
            // The CPU has no bit, and always has access.
            let access = if all(&|run| run.in_place & bit != 0) {
                HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE
            } else if all(&|run| run.accessible & bit == bit) {
                HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE
            } else {
                HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS
            };
            return Ok(Pair { attribute: access.into(), ..pair });
        }
        _ => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
    };
    Ok(Pair { value, ..pair })
}

entry! {
    fn hsa_amd_svm_attributes_set(runtime, pointer: *mut c_void, size: usize, list: *mut Pair, count: usize) {
        let change = Change::new(runtime, Array::from(list).get(count)?)?;
        let pages = runtime.memory.shareable(pointer as u64, size as u64)?;
        // SAFETY: HSA does not let a device use memory that the program has unmapped.
        unsafe { runtime.memory.share(&pages, change.grant, change.revoke) }?;
        runtime.memory.svm.advise(&pages, |advice| change.apply(advice));
        Ok(())
    }

    fn hsa_amd_svm_attributes_get(runtime, pointer: *mut c_void, size: usize, list: *mut Pair, count: usize) {
        let pairs = Array::from(list).get(count)?.to_vec();
        if pairs.is_empty() {
            return Ok(());
        }
        let pages = runtime.memory.shareable(pointer as u64, size as u64)?;
        let runs = Vec::from_iter(runtime.memory.svm.advice(&pages).into_iter().map(|run| run.1));
        for (index, pair) in pairs.into_iter().enumerate() {
            let pair = answer(runtime, &runs, pair)?;
            // SAFETY: the list has `count` pairs, and is there to be written.
            unsafe { list.add(index).write(pair) };
        }
        Ok(())
    }

    fn hsa_amd_svm_prefetch_async(
        runtime, pointer: *mut c_void, size: usize, agent: Agent,
        count: u32, after: Array<hsa_signal_t>, completion: &'static Signal,
    ) {
        let after = signals(runtime, after.get(count as usize)?)?;
        let pages = runtime.memory.shareable(pointer as u64, size as u64);
        let pages = pages.map_err(|_| HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        // As in ROCr, a prefetch shows from when it is asked for.
        runtime.memory.svm.advise(&pages, |advice| advice.prefetched = Some(agent));
        let place = Place::at(pointer as u64);
        let nothing = copy(runtime, Mover::Runtime, place, place, [0, 1, 1])?;
        Engine::submit(runtime, nothing, after, completion)
    }
}
