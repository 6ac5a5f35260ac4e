//! Readers, executables, symbols, and AMD's loader extension.

use std::ffi::{CStr, CString, c_char, c_void};

use hip_sys::hsa::*;

use super::entry::{Callback, Info, Out, UserData, check, entry, require};
use crate::loader::{Executable, Kernel, SymbolKind};
use crate::runtime::{Agent, Device, fresh_handle};
use crate::{Result, SYMBOL_INFO_UNRUNNABLE};

entry! {
    fn hsa_code_object_reader_create_from_memory(
        runtime, bytes: *const c_void, size: usize, out: Out<hsa_code_object_reader_t>,
    ) {
        require(!bytes.is_null() && size != 0)?;
        let handle = runtime.loader.readers.insert(fresh_handle(), (bytes.expose_provenance(), size));
        out.set(hsa_code_object_reader_t { handle })
    }

    fn hsa_code_object_reader_destroy(runtime, reader: hsa_code_object_reader_t) {
        let reader = runtime.loader.readers.remove(reader.handle);
        reader.map(drop).ok_or(HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER)
    }

    fn hsa_executable_create_alt(
        runtime, profile: u32, rounding: u32, _options: *const c_char, out: Out<hsa_executable_t>,
    ) {
        require(profile <= HSA_PROFILE_FULL && rounding <= HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR)?;
        let handle = runtime.loader.executables.insert(fresh_handle(), Executable::default());
        out.set(hsa_executable_t { handle })
    }

    fn hsa_executable_load_agent_code_object(
        runtime, executable: hsa_executable_t, device: &'static Device,
        reader: hsa_code_object_reader_t, _options: *const c_char,
        out: Option<Out<hsa_loaded_code_object_t>>,
    ) {
        let file = runtime.loader.readers.get(reader.handle);
        let (address, size) = *file.ok_or(HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER)?;
        // SAFETY: HSA requires a reader's bytes to stay readable until it is destroyed.
        let bytes = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), size) };
        let handle = runtime.loader.load(&runtime.memory, executable, device, bytes)?;
        out.map_or(Ok(()), |out| out.set(hsa_loaded_code_object_t { handle }))
    }

    fn hsa_executable_freeze(runtime, executable: hsa_executable_t, _options: *const c_char) {
        runtime.loader.freeze(executable)
    }

    fn hsa_executable_destroy(runtime, executable: hsa_executable_t) {
        runtime.loader.destroy(executable)
    }

    fn hsa_executable_get_symbol_by_name(
        runtime, executable: hsa_executable_t, name: CString, agent: *const hsa_agent_t,
        out: Out<hsa_executable_symbol_t>,
    ) {
        // SAFETY: HSA requires the pointer to be null or valid.
        let agent = unsafe { agent.as_ref() }.map(|&agent| runtime.agent(agent)).transpose()?;
        let handle = runtime.loader.symbol(executable, &name, agent.and_then(Agent::device))?;
        out.set(hsa_executable_symbol_t { handle })
    }

    fn hsa_executable_symbol_get_info(runtime, symbol: hsa_executable_symbol_t, attribute: u32, value: Info) {
        let symbol = runtime.loader.symbols.get(symbol.handle);
        let symbol = symbol.ok_or(HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL)?;
        match (attribute, &symbol.kind) {
            (HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, _) => value.put(symbol.name.len() as u32),
            (HSA_EXECUTABLE_SYMBOL_INFO_NAME, _) => value.put_bytes(symbol.name.as_bytes()),
            (HSA_EXECUTABLE_SYMBOL_INFO_AGENT, _) => value.put(Agent::Gpu(symbol.device).handle()),
            (HSA_EXECUTABLE_SYMBOL_INFO_LINKAGE, _) => value.put(HSA_SYMBOL_LINKAGE_PROGRAM),
            (HSA_EXECUTABLE_SYMBOL_INFO_IS_DEFINITION, _) => value.put(true),
            (HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT | HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, _) => {
                value.put(symbol.address)
            }
            (_, SymbolKind::Kernel(kernel)) => kernel_info(kernel, attribute, value),
            (_, &SymbolKind::Variable { size }) => variable_info(size, attribute, value),
        }
    }
}

fn kernel_info(kernel: &Kernel, attribute: u32, value: Info) -> Result<()> {
    let descriptor = &kernel.descriptor;
    match attribute {
        HSA_EXECUTABLE_SYMBOL_INFO_TYPE => value.put(HSA_SYMBOL_KIND_KERNEL),
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE => {
            value.put(descriptor.kernarg_bytes)
        }
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT => {
            value.put(kernel.kernarg_align)
        }
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE => value.put(descriptor.lds_bytes),
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE => {
            value.put(descriptor.scratch_bytes)
        }
        HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK => {
            value.put(descriptor.has_dynamic_stack())
        }
        SYMBOL_INFO_UNRUNNABLE => {
            // Any shape tells, and the first launch most likely wants this one.
            let reason = kernel.program(rdna::Shape::of_block([256, 1, 1])).err();
            value.put(reason.map_or(std::ptr::null(), CStr::as_ptr))
        }
        _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
    }
}

fn variable_info(size: u64, attribute: u32, value: Info) -> Result<()> {
    match attribute {
        HSA_EXECUTABLE_SYMBOL_INFO_TYPE => value.put(HSA_SYMBOL_KIND_VARIABLE),
        HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE => value.put(size as u32),
        HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ALLOCATION => value.put(HSA_VARIABLE_ALLOCATION_AGENT),
        HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SEGMENT => value.put(HSA_VARIABLE_SEGMENT_GLOBAL),
        _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
    }
}

/// The functions that serve only debuggers and profilers are left out.
pub(super) const EXTENSION: hsa_ven_amd_loader_1_03_pfn_t = hsa_ven_amd_loader_1_03_pfn_t {
    hsa_ven_amd_loader_query_host_address: Some(query_host_address),
    hsa_ven_amd_loader_query_segment_descriptors: None,
    hsa_ven_amd_loader_query_executable: Some(query_executable),
    hsa_ven_amd_loader_executable_iterate_loaded_code_objects: Some(iterate_loaded_code_objects),
    hsa_ven_amd_loader_loaded_code_object_get_info: Some(loaded_code_object_get_info),
    hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size: None,
    hsa_ven_amd_loader_iterate_executables: None,
};

type ObjectVisitor =
    unsafe extern "C" fn(hsa_executable_t, hsa_loaded_code_object_t, *mut c_void) -> hsa_status_t;

entry! {
    fn query_host_address(runtime, address: *const c_void, out: Out<*const c_void>) {
        let object = runtime.loader.object_at(address as u64)?;
        let byte = object.image.get((address as u64 - object.memory.start) as usize);
        out.set(std::ptr::from_ref(byte.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?).cast())
    }

    fn query_executable(runtime, address: *const c_void, out: Out<hsa_executable_t>) {
        out.set(hsa_executable_t { handle: runtime.loader.object_at(address as u64)?.executable })
    }

    fn iterate_loaded_code_objects(
        runtime, executable: hsa_executable_t, visitor: Callback<Option<ObjectVisitor>>, data: UserData,
    ) {
        let visit = visitor.0.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        runtime.loader.objects_of(executable)?.iter().try_for_each(|object| {
            let object = hsa_loaded_code_object_t { handle: object.handle };
            // SAFETY: the program gave this callback and its data for this purpose.
            check(unsafe { visit(executable, object, data.get()) })
        })
    }

    fn loaded_code_object_get_info(runtime, object: hsa_loaded_code_object_t, attribute: u32, value: Info) {
        let object = runtime.loader.objects.get(object.handle);
        let object = object.ok_or(HSA_STATUS_ERROR_INVALID_CODE_OBJECT)?;
        match attribute {
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_EXECUTABLE => value.put(object.executable),
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND => {
                value.put(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT)
            }
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT => {
                value.put(Agent::Gpu(object.device).handle())
            }
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA
            | HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE => value.put(object.memory.start),
            HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE => value.put(object.memory.len),
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }
}
