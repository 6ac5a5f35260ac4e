//! The driver's linker, for PTX and cubins.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut, without_provenance_mut};

use hip_sys::JitInputType;
use hip_sys::cuda::*;

use super::driver::Gpu;
use crate::error::{Error, Result};

/// Makes a cubin.
pub(super) fn link(gpu: &Gpu, inputs: &[(JitInputType, Vec<u8>)]) -> Result<Vec<u8>> {
    let (mut state, mut log) = (null_mut(), [0u8; 4096]);
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast::<c_void>(), without_provenance_mut(log.len() - 1)];
    // SAFETY: the log and both arrays outlive the state, which ends after its last use.
    let linked = unsafe {
        call!(gpu, cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut state))?;
        let linked = complete(gpu, state, inputs);
        call!(gpu, cuLinkDestroy(state)).and(linked)
    };
    linked.map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        Error::new(error.code(), format!("{}: {}", error.message(), log.trim_end()))
    })
}

/// # Safety
/// `state` is a live link.
unsafe fn complete(
    gpu: &Gpu,
    state: *mut c_void,
    inputs: &[(JitInputType, Vec<u8>)],
) -> Result<Vec<u8>> {
    for (kind, bytes) in inputs {
        let mut bytes = bytes.clone();
        if *kind == JitInputType::Ptx && bytes.last() != Some(&0) {
            bytes.push(0);
        }
        // HIP numbers these formats as CUDA does.
        let (kind, data, size) = (*kind as u32, bytes.as_mut_ptr().cast(), bytes.len());
        // SAFETY: the data has that size, and the driver keeps no pointer to it.
        unsafe {
            call!(gpu, cuLinkAddData_v2(state, kind, data, size, null(), 0, null_mut(), null_mut()))
        }?;
    }
    let (mut cubin, mut size) = (null_mut(), 0);
    // SAFETY: the driver gives an image of that size, which lasts as long as the state.
    unsafe {
        call!(gpu, cuLinkComplete(state, &mut cubin, &mut size))?;
        Ok(std::slice::from_raw_parts(cubin.cast::<u8>(), size).to_vec())
    }
}
