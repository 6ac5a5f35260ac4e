//! The C ABI of `libhsa-runtime64.so.1`: the software GPU in ROCr's place.
//!
//! It has every function that AMD's HIP 6 and 7 import, and every one that ours looks for.

mod settings;

use std::mem::transmute;

use hip_sys::hsa::{Api, HSA_STATUS_ERROR_NOT_SUPPORTED, hsa_status_t};
use soft_gpu::{API, HIP_6_API, IMAGE_API};

/// Defines `$name` as a jump to the function pointer `$target`, which may be in an `Option`. The
/// arguments pass untouched, so each signature is written only in its table.
macro_rules! export {
    ($name:ident = $target:expr) => {
        // SAFETY: `TARGET` holds a C function that has the signature which ROCr gives this name.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            // SAFETY: it is only jumped to, and the assertion below shows that it is not null.
            static TARGET: Option<extern "C" fn()> = unsafe { transmute($target) };
            const _: () = assert!(TARGET.is_some());
            std::arch::naked_asm!("jmp [rip + {}]", sym TARGET)
        }
    };
}

/// Exports the agent's table. A row that is left out is a compile error.
macro_rules! rows {
    ($($name:ident)*) => {
        const _: () = { let Api { __grows: (), hsa_init: _, $($name: _),* } = API; };
        $(export!($name = API.$name);)*
    };
}

/// Exports functions that ROCr also offers through the table of the image extension.
macro_rules! images {
    ($($name:ident)*) => { $(export!($name = IMAGE_API.$name);)* };
}

/// Exports functions that say they are not supported. They read no argument.
macro_rules! unsupported {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> hsa_status_t {
            HSA_STATUS_ERROR_NOT_SUPPORTED
        }
    )*};
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> hsa_status_t {
    // SAFETY: it has no preconditions.
    unsafe { (settings::configured().hsa_init)() }
}

rows! {
    hsa_shut_down hsa_status_string hsa_system_get_info hsa_system_get_major_extension_table
    hsa_amd_register_system_event_handler hsa_iterate_agents hsa_agent_get_info
    hsa_agent_iterate_isas hsa_isa_get_info_alt hsa_amd_agent_iterate_memory_pools
    hsa_amd_memory_pool_get_info hsa_amd_agent_memory_pool_get_info hsa_amd_memory_pool_allocate
    hsa_amd_memory_pool_free hsa_amd_agents_allow_access hsa_amd_memory_lock_to_pool
    hsa_amd_memory_unlock hsa_amd_pointer_info hsa_amd_svm_attributes_set hsa_amd_svm_attributes_get
    hsa_amd_svm_prefetch_async hsa_amd_ipc_memory_create hsa_amd_ipc_memory_attach
    hsa_amd_ipc_memory_detach hsa_memory_copy hsa_amd_memory_async_copy
    hsa_amd_memory_async_copy_rect hsa_amd_memory_fill hsa_signal_create hsa_amd_signal_create
    hsa_signal_destroy hsa_signal_load_relaxed hsa_signal_load_scacquire hsa_signal_store_relaxed
    hsa_signal_store_screlease hsa_signal_silent_store_relaxed hsa_signal_add_screlease
    hsa_signal_subtract_screlease hsa_signal_wait_scacquire hsa_amd_signal_value_pointer
    hsa_amd_signal_async_handler hsa_queue_create hsa_queue_destroy
    hsa_queue_load_read_index_relaxed hsa_queue_load_read_index_scacquire
    hsa_queue_load_write_index_relaxed hsa_queue_store_write_index_screlease
    hsa_queue_add_write_index_screlease hsa_amd_queue_set_priority hsa_amd_queue_cu_set_mask
    hsa_amd_profiling_set_profiler_enabled hsa_amd_profiling_async_copy_enable
    hsa_amd_profiling_get_dispatch_time hsa_amd_profiling_get_async_copy_time
    hsa_code_object_reader_create_from_memory hsa_code_object_reader_destroy
    hsa_executable_create_alt hsa_executable_load_agent_code_object hsa_executable_freeze
    hsa_executable_destroy hsa_executable_get_symbol_by_name hsa_executable_symbol_get_info
    hsa_ext_image_data_get_info hsa_ext_image_data_get_info_with_layout hsa_ext_image_create
    hsa_ext_image_create_with_layout hsa_ext_image_destroy hsa_ext_image_import hsa_ext_image_export
    hsa_ext_sampler_create hsa_ext_sampler_destroy hsa_amd_agent_set_async_scratch_limit
    hsa_amd_vmem_address_reserve hsa_amd_vmem_address_reserve_align hsa_amd_vmem_address_free
    hsa_amd_vmem_handle_create hsa_amd_vmem_handle_release hsa_amd_vmem_retain_alloc_handle
    hsa_amd_vmem_get_alloc_properties_from_handle hsa_amd_vmem_map hsa_amd_vmem_unmap
    hsa_amd_vmem_set_access hsa_amd_vmem_get_access hsa_amd_vmem_export_shareable_handle
    hsa_amd_vmem_import_shareable_handle hsa_amd_portable_export_dmabuf
    hsa_amd_memory_async_copy_on_engine hsa_amd_memory_copy_engine_status
    hsa_amd_memory_get_preferred_copy_engine hsa_ext_sampler_create_v2
}

images! {
    hsa_ext_image_get_capability hsa_ext_image_get_capability_with_layout hsa_ext_image_copy
    hsa_ext_image_clear
}

export!(hsa_system_extension_supported = HIP_6_API.hsa_system_extension_supported);
export!(hsa_agent_extension_supported = HIP_6_API.hsa_agent_extension_supported);
export!(hsa_executable_iterate_symbols = HIP_6_API.hsa_executable_iterate_symbols);

// A stronger memory order serves for a weaker one.
export!(hsa_signal_add_relaxed = API.hsa_signal_add_screlease);
export!(hsa_signal_subtract_relaxed = API.hsa_signal_subtract_screlease);

unsupported! {
    hsa_amd_ais_file_read hsa_amd_ais_file_write hsa_amd_coherency_set_type hsa_amd_enable_logging
    hsa_amd_image_create hsa_amd_interop_map_buffer hsa_amd_interop_unmap_buffer
    hsa_executable_agent_global_variable_define hsa_memory_deregister hsa_memory_register
}
