//! ROCr's C functions. They check and convert; the rest of the crate does the work.

mod agent;
mod copy;
mod entry;
mod hip6;
mod image;
mod ipc;
mod loader;
mod memory;
mod queue;
mod signal;
mod sparse;
mod svm;
mod system;
mod vmem;

use hip_sys::hsa::Api;
pub use hip6::{HIP_6_API, Hip6Api};
pub use image::IMAGE_API;

use crate::runtime::Devices;

/// ROCr's function table, served by a CPU agent and software GPUs.
///
/// The first call decides what they are. Nothing starts before `hsa_init`.
pub fn api(devices: Devices) -> Api {
    system::DEVICES.get_or_init(|| devices);
    API
}

/// The table that [`api`] returns. If that is never called, there is one software GPU.
pub const API: Api = Api {
    __grows: (),
    hsa_init: system::hsa_init,
    hsa_shut_down: system::hsa_shut_down,
    hsa_status_string: system::hsa_status_string,
    hsa_system_get_info: system::hsa_system_get_info,
    hsa_system_get_major_extension_table: system::hsa_system_get_major_extension_table,
    hsa_amd_register_system_event_handler: system::hsa_amd_register_system_event_handler,
    hsa_iterate_agents: agent::hsa_iterate_agents,
    hsa_agent_get_info: agent::hsa_agent_get_info,
    hsa_agent_iterate_isas: agent::hsa_agent_iterate_isas,
    hsa_isa_get_info_alt: agent::hsa_isa_get_info_alt,
    hsa_amd_agent_iterate_memory_pools: memory::hsa_amd_agent_iterate_memory_pools,
    hsa_amd_memory_pool_get_info: memory::hsa_amd_memory_pool_get_info,
    hsa_amd_agent_memory_pool_get_info: memory::hsa_amd_agent_memory_pool_get_info,
    hsa_amd_memory_pool_allocate: memory::hsa_amd_memory_pool_allocate,
    hsa_amd_memory_pool_free: memory::hsa_amd_memory_pool_free,
    hsa_amd_agents_allow_access: memory::hsa_amd_agents_allow_access,
    hsa_amd_memory_lock_to_pool: memory::hsa_amd_memory_lock_to_pool,
    hsa_amd_memory_unlock: memory::hsa_amd_memory_unlock,
    hsa_amd_pointer_info: memory::hsa_amd_pointer_info,
    hsa_amd_svm_attributes_set: svm::hsa_amd_svm_attributes_set,
    hsa_amd_svm_attributes_get: svm::hsa_amd_svm_attributes_get,
    hsa_amd_svm_prefetch_async: svm::hsa_amd_svm_prefetch_async,
    hsa_amd_ipc_memory_create: ipc::hsa_amd_ipc_memory_create,
    hsa_amd_ipc_memory_attach: ipc::hsa_amd_ipc_memory_attach,
    hsa_amd_ipc_memory_detach: ipc::hsa_amd_ipc_memory_detach,
    hsa_memory_copy: copy::hsa_memory_copy,
    hsa_amd_memory_async_copy: copy::hsa_amd_memory_async_copy,
    hsa_amd_memory_async_copy_rect: copy::hsa_amd_memory_async_copy_rect,
    hsa_amd_memory_fill: copy::hsa_amd_memory_fill,
    hsa_signal_create: signal::hsa_signal_create,
    hsa_amd_signal_create: signal::hsa_amd_signal_create,
    hsa_signal_destroy: signal::hsa_signal_destroy,
    hsa_signal_load_relaxed: signal::load,
    hsa_signal_load_scacquire: signal::load_acquire,
    hsa_signal_store_relaxed: signal::store,
    hsa_signal_store_screlease: signal::store,
    hsa_signal_silent_store_relaxed: signal::store_silently,
    hsa_signal_add_screlease: signal::add,
    hsa_signal_subtract_screlease: signal::subtract,
    hsa_signal_wait_scacquire: signal::wait,
    hsa_amd_signal_value_pointer: signal::hsa_amd_signal_value_pointer,
    hsa_amd_signal_async_handler: signal::hsa_amd_signal_async_handler,
    hsa_queue_create: queue::hsa_queue_create,
    hsa_queue_destroy: queue::hsa_queue_destroy,
    hsa_queue_load_read_index_relaxed: queue::load_read_index,
    hsa_queue_load_read_index_scacquire: queue::load_read_index,
    hsa_queue_load_write_index_relaxed: queue::load_write_index,
    hsa_queue_store_write_index_screlease: queue::store_write_index,
    hsa_queue_add_write_index_screlease: queue::add_write_index,
    hsa_amd_queue_set_priority: queue::hsa_amd_queue_set_priority,
    hsa_amd_queue_cu_set_mask: queue::hsa_amd_queue_cu_set_mask,
    hsa_amd_profiling_set_profiler_enabled: queue::hsa_amd_profiling_set_profiler_enabled,
    hsa_amd_profiling_async_copy_enable: copy::hsa_amd_profiling_async_copy_enable,
    hsa_amd_profiling_get_dispatch_time: queue::hsa_amd_profiling_get_dispatch_time,
    hsa_amd_profiling_get_async_copy_time: copy::hsa_amd_profiling_get_async_copy_time,
    hsa_code_object_reader_create_from_memory: loader::hsa_code_object_reader_create_from_memory,
    hsa_code_object_reader_destroy: loader::hsa_code_object_reader_destroy,
    hsa_executable_create_alt: loader::hsa_executable_create_alt,
    hsa_executable_load_agent_code_object: loader::hsa_executable_load_agent_code_object,
    hsa_executable_freeze: loader::hsa_executable_freeze,
    hsa_executable_destroy: loader::hsa_executable_destroy,
    hsa_executable_get_symbol_by_name: loader::hsa_executable_get_symbol_by_name,
    hsa_executable_symbol_get_info: loader::hsa_executable_symbol_get_info,
    hsa_ext_image_data_get_info: image::hsa_ext_image_data_get_info,
    hsa_ext_image_data_get_info_with_layout: image::hsa_ext_image_data_get_info_with_layout,
    hsa_ext_image_create: image::hsa_ext_image_create,
    hsa_ext_image_create_with_layout: image::hsa_ext_image_create_with_layout,
    hsa_ext_image_destroy: image::hsa_ext_image_destroy,
    hsa_ext_image_import: image::hsa_ext_image_import,
    hsa_ext_image_export: image::hsa_ext_image_export,
    hsa_ext_sampler_create: image::hsa_ext_sampler_create,
    hsa_ext_sampler_destroy: image::hsa_ext_sampler_destroy,
    hsa_amd_agent_set_async_scratch_limit: Some(agent::hsa_amd_agent_set_async_scratch_limit),
    hsa_amd_vmem_address_reserve: Some(vmem::hsa_amd_vmem_address_reserve),
    hsa_amd_vmem_address_reserve_align: Some(vmem::hsa_amd_vmem_address_reserve_align),
    hsa_amd_vmem_address_free: Some(vmem::hsa_amd_vmem_address_free),
    hsa_amd_vmem_handle_create: Some(vmem::hsa_amd_vmem_handle_create),
    hsa_amd_vmem_handle_release: Some(vmem::hsa_amd_vmem_handle_release),
    hsa_amd_vmem_retain_alloc_handle: Some(vmem::hsa_amd_vmem_retain_alloc_handle),
    hsa_amd_vmem_get_alloc_properties_from_handle: Some(
        vmem::hsa_amd_vmem_get_alloc_properties_from_handle,
    ),
    hsa_amd_vmem_map: Some(vmem::hsa_amd_vmem_map),
    hsa_amd_vmem_unmap: Some(vmem::hsa_amd_vmem_unmap),
    hsa_amd_vmem_set_access: Some(vmem::hsa_amd_vmem_set_access),
    hsa_amd_vmem_get_access: Some(vmem::hsa_amd_vmem_get_access),
    hsa_amd_vmem_export_shareable_handle: Some(ipc::hsa_amd_vmem_export_shareable_handle),
    hsa_amd_vmem_import_shareable_handle: Some(ipc::hsa_amd_vmem_import_shareable_handle),
    hsa_amd_portable_export_dmabuf: Some(ipc::hsa_amd_portable_export_dmabuf),
    hsa_amd_memory_async_copy_on_engine: Some(copy::hsa_amd_memory_async_copy_on_engine),
    hsa_amd_memory_copy_engine_status: Some(copy::hsa_amd_memory_copy_engine_status),
    hsa_amd_memory_get_preferred_copy_engine: Some(copy::hsa_amd_memory_get_preferred_copy_engine),
    hsa_ext_sampler_create_v2: Some(image::hsa_ext_sampler_create_v2),
};
