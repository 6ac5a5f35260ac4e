//! Code objects, loaded by ROCr.

use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::sync::Arc;

use code_object::CodeObject;
use hip_sys::hsa::*;

use super::agent::{Agent, text};
use super::occupancy::waves_per_simd;
use super::ring::MAX_ARGUMENTS;
use super::system::{attribute, call};
use crate::backend::{Kernel, Module, Usage};
use crate::error::{Result, fail};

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
    /// ROCr tells debuggers where these bytes are for as long as the executable lives.
    object: Arc<CodeObject<'static>>,
}

/// What a dispatch packet says about its kernel.
pub(super) struct LoadedKernel {
    pub(super) object: u64,
    pub(super) shared_size: u32,
    pub(super) kernarg_alignment: usize,
    has_dynamic_stack: bool,
    usage: Usage,
    wave_size: u32,
    /// The waves that the registers of a compute unit, or of a workgroup processor, have room for.
    resident_waves: u32,
    /// The shared memory that those waves divide.
    shared_capacity: u32,
}

impl LoadedKernel {
    /// Bytes of scratch for each thread, when dynamic stacks have `stack` bytes. The device's limit
    /// on that is for its own wave size, and a kernel with wider waves gets only what fits.
    pub(super) fn private_size(&self, stack: u32) -> u32 {
        match self.has_dynamic_stack {
            true => self.usage.local.max(stack.min(scratch_limit(self.wave_size))),
            false => self.usage.local,
        }
    }
}

impl Kernel for LoadedKernel {
    fn usage(&self) -> Result<Usage> {
        Ok(self.usage)
    }

    fn resident_blocks(&self, threads: u32, dynamic_shared: u32) -> Result<u32> {
        let shared = self.shared_size.saturating_add(dynamic_shared);
        let by_memory = self.shared_capacity.checked_div(shared).unwrap_or(u32::MAX);
        Ok(by_memory.min(self.resident_waves / threads.div_ceil(self.wave_size)))
    }
}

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
        if size as usize > MAX_ARGUMENTS || alignment > PAGE {
            fail!(
                LaunchOutOfResources,
                "`{name}` takes {size} bytes of arguments aligned to {alignment}; the limits are \
                 {MAX_ARGUMENTS} and {PAGE}"
            );
        }
        let private_size = kernel.private_segment_size;
        let limit = scratch_limit(kernel.wavefront_size);
        if private_size > limit {
            fail!(LaunchOutOfResources, "`{name}` needs {private_size} bytes of stack, of {limit}");
        }
        let processor = text(&self.agent.get::<[u8; 64]>(HSA_AGENT_INFO_NAME)?);
        let (wave_size, paired) = (kernel.wavefront_size.max(1), kernel.workgroup_processor_mode);
        let simds =
            self.agent.get::<u32>(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU)? << u32::from(paired);
        let waves = waves_per_simd(&processor, wave_size, kernel.vgpr_count, kernel.sgpr_count);
        Ok(LoadedKernel {
            object: get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)? as u64,
            shared_size: kernel.group_segment_size,
            has_dynamic_stack: kernel.uses_dynamic_stack,
            usage: Usage {
                max_threads: kernel.max_workgroup_size,
                registers: kernel.vgpr_count,
                local: private_size,
                shared: kernel.group_segment_size,
                constant: 0,
                units_per_multiprocessor: 1 + u32::from(processor.starts_with("gfx1") && !paired),
            },
            wave_size,
            resident_waves: simds * waves,
            shared_capacity: self.agent.pools.shared_size,
            kernarg_alignment: alignment.next_power_of_two() as usize,
        })
    }
}

/// The most scratch for one thread in a wave of `lanes`: what gfx11's field for a wave's size holds,
/// less a reserve. gfx12's is wider, but ROCr gives no more there and stops a queue that asks.
pub(super) fn scratch_limit(lanes: u32) -> u32 {
    ((1 << 15) - 1) * 256 / lanes.max(32) - 64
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
