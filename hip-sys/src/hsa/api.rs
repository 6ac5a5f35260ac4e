//! The ROCr functions that this runtime or AMD's calls.

use core::ffi::{c_char, c_void};

use super::*;

function_table! {
    /// ROCr's entry points, under their C names.
    ///
    /// [`Api::load`] fills it from `libhsa-runtime64`; a software agent fills in its own functions.
    /// The required ones are all in ROCr 5.2 and later.
    pub struct Api;

    required {
        // The runtime.
        fn hsa_init() -> hsa_status_t;
        fn hsa_shut_down() -> hsa_status_t;
        fn hsa_status_string(status: hsa_status_t,
            status_string: *mut *const c_char) -> hsa_status_t;
        fn hsa_system_get_info(attribute: hsa_system_info_t, value: *mut c_void) -> hsa_status_t;
        fn hsa_system_get_major_extension_table(extension: u16, version_major: u16,
            table_length: usize, table: *mut c_void) -> hsa_status_t;
        fn hsa_amd_register_system_event_handler(callback: hsa_amd_system_event_callback_t,
            data: *mut c_void) -> hsa_status_t;

        // Agents.
        fn hsa_iterate_agents(callback: unsafe extern "C" fn(agent: hsa_agent_t,
            data: *mut c_void) -> hsa_status_t, data: *mut c_void) -> hsa_status_t;
        fn hsa_agent_get_info(agent: hsa_agent_t, attribute: hsa_agent_info_t,
            value: *mut c_void) -> hsa_status_t;
        fn hsa_agent_iterate_isas(agent: hsa_agent_t, callback: unsafe extern "C" fn(isa: hsa_isa_t,
            data: *mut c_void) -> hsa_status_t, data: *mut c_void) -> hsa_status_t;
        fn hsa_isa_get_info_alt(isa: hsa_isa_t, attribute: hsa_isa_info_t,
            value: *mut c_void) -> hsa_status_t;

        // Memory.
        fn hsa_amd_agent_iterate_memory_pools(agent: hsa_agent_t,
            callback: unsafe extern "C" fn(memory_pool: hsa_amd_memory_pool_t,
            data: *mut c_void) -> hsa_status_t, data: *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_pool_get_info(memory_pool: hsa_amd_memory_pool_t,
            attribute: hsa_amd_memory_pool_info_t, value: *mut c_void) -> hsa_status_t;
        fn hsa_amd_agent_memory_pool_get_info(agent: hsa_agent_t,
            memory_pool: hsa_amd_memory_pool_t, attribute: hsa_amd_agent_memory_pool_info_t,
            value: *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_pool_allocate(memory_pool: hsa_amd_memory_pool_t, size: usize, flags: u32,
            ptr: *mut *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_pool_free(ptr: *mut c_void) -> hsa_status_t;
        fn hsa_amd_agents_allow_access(num_agents: u32, agents: *const hsa_agent_t,
            flags: *const u32, ptr: *const c_void) -> hsa_status_t;
        fn hsa_amd_memory_lock_to_pool(host_ptr: *mut c_void, size: usize, agents: *mut hsa_agent_t,
            num_agent: i32, pool: hsa_amd_memory_pool_t, flags: u32,
            agent_ptr: *mut *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_unlock(host_ptr: *mut c_void) -> hsa_status_t;
        fn hsa_amd_pointer_info(ptr: *const c_void, info: *mut hsa_amd_pointer_info_t,
            alloc: Option<unsafe extern "C" fn(size: usize) -> *mut c_void>,
            num_agents_accessible: *mut u32, accessible: *mut *mut hsa_agent_t) -> hsa_status_t;
        fn hsa_amd_svm_attributes_set(ptr: *mut c_void, size: usize,
            attribute_list: *mut hsa_amd_svm_attribute_pair_t,
            attribute_count: usize) -> hsa_status_t;
        fn hsa_amd_svm_attributes_get(ptr: *mut c_void, size: usize,
            attribute_list: *mut hsa_amd_svm_attribute_pair_t,
            attribute_count: usize) -> hsa_status_t;
        fn hsa_amd_svm_prefetch_async(ptr: *mut c_void, size: usize, agent: hsa_agent_t,
            num_dep_signals: u32, dep_signals: *const hsa_signal_t,
            completion_signal: hsa_signal_t) -> hsa_status_t;

        // Sharing between processes.
        fn hsa_amd_ipc_memory_create(ptr: *mut c_void, len: usize,
            handle: *mut hsa_amd_ipc_memory_t) -> hsa_status_t;
        fn hsa_amd_ipc_memory_attach(handle: *const hsa_amd_ipc_memory_t, len: usize,
            num_agents: u32, mapping_agents: *const hsa_agent_t,
            mapped_ptr: *mut *mut c_void) -> hsa_status_t;
        fn hsa_amd_ipc_memory_detach(mapped_ptr: *mut c_void) -> hsa_status_t;

        // Copies and fills.
        fn hsa_memory_copy(dst: *mut c_void, src: *const c_void, size: usize) -> hsa_status_t;
        fn hsa_amd_memory_async_copy(dst: *mut c_void, dst_agent: hsa_agent_t, src: *const c_void,
            src_agent: hsa_agent_t, size: usize, num_dep_signals: u32,
            dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t) -> hsa_status_t;
        fn hsa_amd_memory_async_copy_rect(dst: *const hsa_pitched_ptr_t,
            dst_offset: *const hsa_dim3_t, src: *const hsa_pitched_ptr_t,
            src_offset: *const hsa_dim3_t, range: *const hsa_dim3_t, copy_agent: hsa_agent_t,
            dir: hsa_amd_copy_direction_t, num_dep_signals: u32, dep_signals: *const hsa_signal_t,
            completion_signal: hsa_signal_t) -> hsa_status_t;
        fn hsa_amd_memory_fill(ptr: *mut c_void, value: u32, count: usize) -> hsa_status_t;

        // Signals.
        fn hsa_signal_create(initial_value: hsa_signal_value_t, num_consumers: u32,
            consumers: *const hsa_agent_t, signal: *mut hsa_signal_t) -> hsa_status_t;
        fn hsa_amd_signal_create(initial_value: hsa_signal_value_t, num_consumers: u32,
            consumers: *const hsa_agent_t, attributes: u64,
            signal: *mut hsa_signal_t) -> hsa_status_t;
        fn hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t;
        fn hsa_signal_load_relaxed(signal: hsa_signal_t) -> hsa_signal_value_t;
        fn hsa_signal_load_scacquire(signal: hsa_signal_t) -> hsa_signal_value_t;
        fn hsa_signal_store_relaxed(signal: hsa_signal_t, value: hsa_signal_value_t);
        fn hsa_signal_store_screlease(signal: hsa_signal_t, value: hsa_signal_value_t);
        fn hsa_signal_silent_store_relaxed(signal: hsa_signal_t, value: hsa_signal_value_t);
        fn hsa_signal_add_screlease(signal: hsa_signal_t, value: hsa_signal_value_t);
        fn hsa_signal_subtract_screlease(signal: hsa_signal_t, value: hsa_signal_value_t);
        fn hsa_signal_wait_scacquire(signal: hsa_signal_t, condition: hsa_signal_condition_t,
            compare_value: hsa_signal_value_t, timeout_hint: u64,
            wait_state_hint: hsa_wait_state_t) -> hsa_signal_value_t;
        fn hsa_amd_signal_value_pointer(signal: hsa_signal_t,
            value_ptr: *mut *mut hsa_signal_value_t) -> hsa_status_t;
        fn hsa_amd_signal_async_handler(signal: hsa_signal_t, cond: hsa_signal_condition_t,
            value: hsa_signal_value_t, handler: hsa_amd_signal_handler,
            arg: *mut c_void) -> hsa_status_t;

        // Queues.
        fn hsa_queue_create(agent: hsa_agent_t, size: u32, type_: hsa_queue_type32_t,
            callback: Option<unsafe extern "C" fn(status: hsa_status_t, source: *mut hsa_queue_t,
            data: *mut c_void)>, data: *mut c_void, private_segment_size: u32,
            group_segment_size: u32, queue: *mut *mut hsa_queue_t) -> hsa_status_t;
        fn hsa_queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t;
        fn hsa_queue_load_read_index_relaxed(queue: *const hsa_queue_t) -> u64;
        fn hsa_queue_load_read_index_scacquire(queue: *const hsa_queue_t) -> u64;
        fn hsa_queue_load_write_index_relaxed(queue: *const hsa_queue_t) -> u64;
        fn hsa_queue_store_write_index_screlease(queue: *const hsa_queue_t, value: u64);
        fn hsa_queue_add_write_index_screlease(queue: *const hsa_queue_t, value: u64) -> u64;
        fn hsa_amd_queue_set_priority(queue: *mut hsa_queue_t,
            priority: hsa_amd_queue_priority_t) -> hsa_status_t;
        fn hsa_amd_queue_cu_set_mask(queue: *const hsa_queue_t, num_cu_mask_count: u32,
            cu_mask: *const u32) -> hsa_status_t;

        // Profiling.
        fn hsa_amd_profiling_set_profiler_enabled(queue: *mut hsa_queue_t,
            enable: i32) -> hsa_status_t;
        fn hsa_amd_profiling_async_copy_enable(enable: bool) -> hsa_status_t;
        fn hsa_amd_profiling_get_dispatch_time(agent: hsa_agent_t, signal: hsa_signal_t,
            time: *mut hsa_amd_profiling_dispatch_time_t) -> hsa_status_t;
        fn hsa_amd_profiling_get_async_copy_time(signal: hsa_signal_t,
            time: *mut hsa_amd_profiling_async_copy_time_t) -> hsa_status_t;

        // Code objects.
        fn hsa_code_object_reader_create_from_memory(code_object: *const c_void, size: usize,
            code_object_reader: *mut hsa_code_object_reader_t) -> hsa_status_t;
        fn hsa_code_object_reader_destroy(reader: hsa_code_object_reader_t) -> hsa_status_t;
        fn hsa_executable_create_alt(profile: hsa_profile_t,
            default_float_rounding_mode: hsa_default_float_rounding_mode_t, options: *const c_char,
            executable: *mut hsa_executable_t) -> hsa_status_t;
        fn hsa_executable_load_agent_code_object(executable: hsa_executable_t, agent: hsa_agent_t,
            code_object_reader: hsa_code_object_reader_t, options: *const c_char,
            loaded_code_object: *mut hsa_loaded_code_object_t) -> hsa_status_t;
        fn hsa_executable_freeze(executable: hsa_executable_t,
            options: *const c_char) -> hsa_status_t;
        fn hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t;
        fn hsa_executable_get_symbol_by_name(executable: hsa_executable_t,
            symbol_name: *const c_char, agent: *const hsa_agent_t,
            symbol: *mut hsa_executable_symbol_t) -> hsa_status_t;
        fn hsa_executable_symbol_get_info(executable_symbol: hsa_executable_symbol_t,
            attribute: hsa_executable_symbol_info_t, value: *mut c_void) -> hsa_status_t;

        // Images and samplers.
        fn hsa_ext_image_data_get_info(agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            access_permission: hsa_access_permission_t,
            image_data_info: *mut hsa_ext_image_data_info_t) -> hsa_status_t;
        fn hsa_ext_image_data_get_info_with_layout(agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t,
            access_permission: hsa_access_permission_t,
            image_data_layout: hsa_ext_image_data_layout_t, image_data_row_pitch: usize,
            image_data_slice_pitch: usize,
            image_data_info: *mut hsa_ext_image_data_info_t) -> hsa_status_t;
        fn hsa_ext_image_create(agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t, image_data: *const c_void,
            access_permission: hsa_access_permission_t,
            image: *mut hsa_ext_image_t) -> hsa_status_t;
        fn hsa_ext_image_create_with_layout(agent: hsa_agent_t,
            image_descriptor: *const hsa_ext_image_descriptor_t, image_data: *const c_void,
            access_permission: hsa_access_permission_t,
            image_data_layout: hsa_ext_image_data_layout_t, image_data_row_pitch: usize,
            image_data_slice_pitch: usize, image: *mut hsa_ext_image_t) -> hsa_status_t;
        fn hsa_ext_image_destroy(agent: hsa_agent_t, image: hsa_ext_image_t) -> hsa_status_t;
        fn hsa_ext_image_import(agent: hsa_agent_t, src_memory: *const c_void, src_row_pitch: usize,
            src_slice_pitch: usize, dst_image: hsa_ext_image_t,
            image_region: *const hsa_ext_image_region_t) -> hsa_status_t;
        fn hsa_ext_image_export(agent: hsa_agent_t, src_image: hsa_ext_image_t,
            dst_memory: *mut c_void, dst_row_pitch: usize, dst_slice_pitch: usize,
            image_region: *const hsa_ext_image_region_t) -> hsa_status_t;
        fn hsa_ext_sampler_create(agent: hsa_agent_t,
            sampler_descriptor: *const hsa_ext_sampler_descriptor_t,
            sampler: *mut hsa_ext_sampler_t) -> hsa_status_t;
        fn hsa_ext_sampler_destroy(agent: hsa_agent_t, sampler: hsa_ext_sampler_t) -> hsa_status_t;
    }

    optional {
        fn hsa_amd_agent_set_async_scratch_limit(agent: hsa_agent_t,
            threshold: usize) -> hsa_status_t;
        fn hsa_amd_vmem_address_reserve(va: *mut *mut c_void, size: usize, address: u64,
            flags: u64) -> hsa_status_t;
        fn hsa_amd_vmem_address_reserve_align(va: *mut *mut c_void, size: usize, address: u64,
            alignment: u64, flags: u64) -> hsa_status_t;
        fn hsa_amd_vmem_address_free(va: *mut c_void, size: usize) -> hsa_status_t;
        fn hsa_amd_vmem_handle_create(pool: hsa_amd_memory_pool_t, size: usize,
            type_: hsa_amd_memory_type_t, flags: u64,
            memory_handle: *mut hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
        fn hsa_amd_vmem_handle_release(memory_handle: hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
        fn hsa_amd_vmem_retain_alloc_handle(memory_handle: *mut hsa_amd_vmem_alloc_handle_t,
            addr: *mut c_void) -> hsa_status_t;
        fn hsa_amd_vmem_get_alloc_properties_from_handle(memory_handle: hsa_amd_vmem_alloc_handle_t,
            pool: *mut hsa_amd_memory_pool_t, type_: *mut hsa_amd_memory_type_t) -> hsa_status_t;
        fn hsa_amd_vmem_map(va: *mut c_void, size: usize, in_offset: usize,
            memory_handle: hsa_amd_vmem_alloc_handle_t, flags: u64) -> hsa_status_t;
        fn hsa_amd_vmem_unmap(va: *mut c_void, size: usize) -> hsa_status_t;
        fn hsa_amd_vmem_set_access(va: *mut c_void, size: usize,
            desc: *const hsa_amd_memory_access_desc_t, desc_cnt: usize) -> hsa_status_t;
        fn hsa_amd_vmem_get_access(va: *mut c_void, perms: *mut hsa_access_permission_t,
            agent_handle: hsa_agent_t) -> hsa_status_t;
        fn hsa_amd_vmem_export_shareable_handle(dmabuf_fd: *mut i32,
            handle: hsa_amd_vmem_alloc_handle_t, flags: u64) -> hsa_status_t;
        fn hsa_amd_vmem_import_shareable_handle(dmabuf_fd: i32,
            handle: *mut hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
        fn hsa_amd_portable_export_dmabuf(ptr: *const c_void, size: usize, dmabuf: *mut i32,
            offset: *mut u64) -> hsa_status_t;
        fn hsa_amd_memory_async_copy_on_engine(dst: *mut c_void, dst_agent: hsa_agent_t,
            src: *const c_void, src_agent: hsa_agent_t, size: usize, num_dep_signals: u32,
            dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t,
            engine_id: hsa_amd_sdma_engine_id_t, force_copy_on_sdma: bool) -> hsa_status_t;
        fn hsa_amd_memory_copy_engine_status(dst_agent: hsa_agent_t, src_agent: hsa_agent_t,
            engine_ids_mask: *mut u32) -> hsa_status_t;
        fn hsa_amd_memory_get_preferred_copy_engine(dst_agent: hsa_agent_t, src_agent: hsa_agent_t,
            recommended_ids_mask: *mut u32) -> hsa_status_t;
        fn hsa_ext_sampler_create_v2(agent: hsa_agent_t,
            sampler_descriptor: *const hsa_ext_sampler_descriptor_v2_t,
            sampler: *mut hsa_ext_sampler_t) -> hsa_status_t;
    }
}
