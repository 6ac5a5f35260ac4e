//! The functions that AMD's HIP 6 imports, and that neither its HIP 7 nor this runtime calls.

use std::ffi::c_void;

use hip_sys::hsa::*;

use super::entry::{Callback, Out, UserData, check, entry};
use super::system::extensions;
use crate::runtime::Agent;

type SymbolVisitor =
    unsafe extern "C" fn(hsa_executable_t, hsa_executable_symbol_t, *mut c_void) -> hsa_status_t;

/// ROCr's functions of the same names.
#[allow(missing_docs, reason = "HSA defines them")]
pub struct Hip6Api {
    pub hsa_system_extension_supported:
        unsafe extern "C" fn(u16, u16, u16, *mut bool) -> hsa_status_t,
    pub hsa_agent_extension_supported:
        unsafe extern "C" fn(u16, hsa_agent_t, u16, u16, *mut bool) -> hsa_status_t,
    pub hsa_executable_iterate_symbols:
        unsafe extern "C" fn(hsa_executable_t, Option<SymbolVisitor>, *mut c_void) -> hsa_status_t,
}

/// What AMD's HIP 6 needs besides [`API`](crate::API).
pub const HIP_6_API: Hip6Api = Hip6Api {
    hsa_system_extension_supported,
    hsa_agent_extension_supported,
    hsa_executable_iterate_symbols,
};

fn has(extension: u16, version: (u16, u16)) -> bool {
    let byte = extensions().get(usize::from(extension / 8)).copied().unwrap_or(0);
    byte >> (extension % 8) & 1 != 0 && version <= (1, 0)
}

entry! {
    fn hsa_system_extension_supported(_, extension: u16, major: u16, minor: u16, out: Out<bool>) {
        out.set(has(extension, (major, minor)))
    }

    fn hsa_agent_extension_supported(
        _, extension: u16, agent: Agent, major: u16, minor: u16, out: Out<bool>,
    ) {
        out.set(agent.device().is_some() && has(extension, (major, minor)))
    }

    fn hsa_executable_iterate_symbols(
        runtime, executable: hsa_executable_t, visitor: Callback<Option<SymbolVisitor>>, data: UserData,
    ) {
        let visit = visitor.0.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        runtime.loader.symbols_of(executable)?.into_iter().try_for_each(|handle| {
            // SAFETY: the program gave this callback and its data for this purpose.
            check(unsafe { visit(executable, hsa_executable_symbol_t { handle }, data.get()) })
        })
    }
}
