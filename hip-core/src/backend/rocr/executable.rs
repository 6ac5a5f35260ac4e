//! Code objects, loaded by ROCr.

use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::sync::Arc;

use code_object::CodeObject;
use hip_sys::hsa::*;

use super::agent::Agent;
use super::ring::LAP_BYTES;
use super::system::{attribute, call};
use crate::backend::{Kernel, Module};
use crate::error::{Result, fail};

/// The stack of a thread whose needs the compiler could not bound: HIP's default limit.
const DYNAMIC_STACK: u32 = 1024;
/// The alignment of a pool's allocations, and so the most that an argument block can have.
const PAGE: u32 = 4096;

/// An attribute of a kernel's symbol: null, or a C string that says why the agent cannot run it.
/// ROCr refuses it as it does any that it does not know, which means that the kernel runs.
const SYMBOL_INFO_UNRUNNABLE: u32 = 0x5F00_0000;

pub(super) struct Executable {
    agent: Agent,
    /// Each is zero until it has been made.
    handle: hsa_executable_t,
    reader: hsa_code_object_reader_t,
    /// ROCr and debuggers read these bytes for as long as the executable lives.
    object: Arc<CodeObject<'static>>,
}

/// What a dispatch packet says about its kernel.
pub(super) struct LoadedKernel {
    pub(super) object: u64,
    pub(super) shared_size: u32,
    pub(super) private_size: u32,
    pub(super) kernarg_alignment: usize,
}

impl Kernel for LoadedKernel {}

impl Executable {
    pub(super) fn load(agent: Agent, object: &Arc<CodeObject<'static>>) -> Result<Self> {
        let (handle, reader) = Default::default();
        let mut this = Self { agent, handle, reader, object: object.clone() };
        let (system, bytes, no_options) = (agent.system, object.bytes(), ptr::null());
        // SAFETY: `this` keeps the bytes, and releases the handles if a step fails.
        unsafe {
            let (start, size) = (bytes.as_ptr().cast(), bytes.len());
            call!(
                system,
                hsa_code_object_reader_create_from_memory(start, size, &mut this.reader)
            )?;
            let (profile, rounding) = (HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT);
            call!(
                system,
                hsa_executable_create_alt(profile, rounding, no_options, &mut this.handle)
            )?;
            let (code, gpu, reader, out) =
                (this.handle, agent.handle, this.reader, ptr::null_mut());
            call!(
                system,
                hsa_executable_load_agent_code_object(code, gpu, reader, no_options, out)
            )?;
            call!(system, hsa_executable_freeze(code, no_options))?;
        }
        Ok(this)
    }

    /// Looks up a symbol, and returns a reader of its attributes.
    fn symbol(&self, name: &str) -> Result<impl Fn(u32) -> Result<usize>> {
        let Ok(name) = CString::new(name) else { fail!(InvalidImage, "{name:?} holds a NUL") };
        let (system, mut symbol) = (self.agent.system, hsa_executable_symbol_t::default());
        // SAFETY: the executable is frozen, and the pointers are valid for the call.
        unsafe {
            let (code, name, agent) = (self.handle, name.as_ptr(), &self.agent.handle);
            call!(system, hsa_executable_get_symbol_by_name(code, name, agent, &mut symbol))?;
        }
        // SAFETY: the symbol lives as long as `self`, and the attributes asked for are integers.
        Ok(move |name| unsafe {
            attribute(|out| call!(system, hsa_executable_symbol_get_info(symbol, name, out)))
        })
    }

    pub(super) fn prepare(&self, kernel: &code_object::Kernel) -> Result<LoadedKernel> {
        let (name, get) = (&kernel.name, self.symbol(&kernel.symbol)?);
        if let Ok(reason @ 1..) = get(SYMBOL_INFO_UNRUNNABLE) {
            // SAFETY: an agent that answers gives a C string that lives as long as the executable.
            let reason = unsafe { CStr::from_ptr(ptr::with_exposed_provenance::<c_char>(reason)) };
            fail!(NotSupported, "the device cannot run `{name}`: {}", reason.to_string_lossy());
        }
        let (size, alignment) = (kernel.kernarg_size, kernel.kernarg_align);
        if size as usize > LAP_BYTES || alignment > PAGE {
            fail!(
                LaunchOutOfResources,
                "`{name}` takes {size} bytes of arguments aligned to {alignment}; the limits are \
                 {LAP_BYTES} and {PAGE}"
            );
        }
        let stack = if kernel.uses_dynamic_stack { DYNAMIC_STACK } else { 0 };
        let private_size = kernel.private_segment_size.max(stack);
        let limit = scratch_limit(&self.object.target().processor);
        if private_size > limit {
            fail!(LaunchOutOfResources, "`{name}` needs {private_size} bytes of stack, of {limit}");
        }
        Ok(LoadedKernel {
            object: get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)? as u64,
            shared_size: kernel.group_segment_size,
            private_size,
            kernarg_alignment: alignment.next_power_of_two() as usize,
        })
    }
}

/// The most scratch for one thread: what the field that sizes a wave's can hold, less a reserve.
fn scratch_limit(processor: &str) -> u32 {
    let (bits, lanes) = match processor {
        _ if processor.starts_with("gfx12") => (18, 32),
        _ if processor.starts_with("gfx1") => (15, 32),
        _ => (15, 64),
    };
    ((1 << bits) - 1) * 256 / lanes - 64
}

impl Module for Executable {
    fn kernel(&self, _: &str, metadata: Option<&code_object::Kernel>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(self.prepare(metadata.expect("AMD code has metadata"))?))
    }

    fn global(&self, name: &str) -> Result<Option<(usize, usize)>> {
        let Some(variable) = self.object.variables().iter().find(|known| known.name == name) else {
            return Ok(None);
        };
        let address = self.symbol(name)?(HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)?;
        Ok(Some((address, variable.size as usize)))
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let api = &self.agent.system.api;
        // SAFETY: the handles are ours, and no kernel of theirs is running.
        unsafe {
            if self.handle.handle != 0 {
                (api.hsa_executable_destroy)(self.handle);
            }
            if self.reader.handle != 0 {
                (api.hsa_code_object_reader_destroy)(self.reader);
            }
        }
    }
}
