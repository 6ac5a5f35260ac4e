use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::hsa::*;

use crate::client::*;

pub(crate) fn pointer_info(pointer: *const c_void) -> hsa_amd_pointer_info_t {
    let size = size_of::<hsa_amd_pointer_info_t>() as u32;
    let mut info = hsa_amd_pointer_info_t { size, ..Default::default() };
    ok!(hsa_amd_pointer_info(pointer, &mut info, None, null_mut(), null_mut()));
    info
}

/// Copies with the first GPU, and waits if that is allowed.
pub(crate) fn gpu_copy(to: *mut c_void, from: *const c_void, size: usize) -> hsa_status_t {
    let done = signal(1);
    let status = call!(hsa_amd_memory_async_copy(to, gpu(), from, gpu(), size, 0, null(), done));
    if status == HSA_STATUS_SUCCESS {
        finish(done);
    }
    status
}

#[test]
fn the_agents_are_a_cpu_and_gpus_that_say_what_they_are() {
    let kinds = agents().map(|agent| get!(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE) -> u32));
    assert_eq!(kinds, [HSA_DEVICE_TYPE_CPU, HSA_DEVICE_TYPE_GPU, HSA_DEVICE_TYPE_GPU]);
    let text = |attribute| get!(hsa_agent_get_info(gpu(), attribute) -> [[u8; 32]; 2])[0];
    assert!(text(HSA_AGENT_INFO_NAME).starts_with(b"gfx1100\0"));
    assert!(text(HSA_AMD_AGENT_INFO_PRODUCT_NAME).starts_with(b"Software GPU"));
}

#[test]
fn the_host_cannot_read_device_memory() {
    let (_reader, writer) = std::io::pipe().unwrap();
    let written =
        unsafe { libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), allocate(gpu(), 4), 4) };
    assert_eq!((written, std::io::Error::last_os_error().raw_os_error()), (-1, Some(libc::EFAULT)));
}

#[test]
fn freed_device_memory_is_given_back_and_comes_back_zeroed() {
    let _alone = crate::client::SECOND_GPU.lock();
    let (device, size) = (agents()[2], 3 << 20);
    let available = || get!(hsa_agent_get_info(device, HSA_AMD_AGENT_INFO_MEMORY_AVAIL) -> usize);
    let before = available();
    for _ in 0..2 {
        let memory = allocate(device, size);
        assert_eq!((available(), download(memory, size)), (before - size, vec![0; size]));
        ok!(hsa_amd_memory_fill(memory, 0x0403_0201, size / 4));
        assert!(download(memory, size) == [1, 2, 3, 4].repeat(size / 4));
        ok!(hsa_amd_memory_pool_free(memory));
        assert_eq!(available(), before);
    }
    let all = allocate(device, before);
    let status = call!(hsa_amd_memory_pool_allocate(pool(device), 1, 0, &mut null_mut()));
    assert_eq!(status, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    ok!(hsa_amd_memory_pool_free(all));
}

#[test]
fn pointer_info_finds_an_allocation_from_inside_but_not_from_its_gap() {
    let memory = allocate(gpu(), 8192);
    let info = pointer_info(memory.wrapping_byte_add(8191));
    assert_eq!((info.type_, info.sizeInBytes), (HSA_EXT_POINTER_TYPE_HSA, 8192));
    assert_eq!((info.agentBaseAddress, info.hostBaseAddress), (memory, null_mut()));
    assert_eq!(info.agentOwner.handle, gpu().handle);
    assert_eq!(pointer_info(memory.wrapping_byte_add(8192)).type_, HSA_EXT_POINTER_TYPE_UNKNOWN);
}

#[test]
fn pointer_info_ends_an_allocation_at_the_size_that_was_asked_for() {
    let memory = allocate(gpu(), 100);
    assert_eq!(pointer_info(memory.wrapping_byte_add(99)).sizeInBytes, 100);
    assert_eq!(pointer_info(memory.wrapping_byte_add(100)).type_, HSA_EXT_POINTER_TYPE_UNKNOWN);
}

#[test]
fn device_memory_of_a_huge_page_or_more_is_aligned_to_one() {
    const HUGE: usize = 2 << 20;
    for size in [HUGE, HUGE, HUGE + 1] {
        assert!(allocate(gpu(), size).addr().is_multiple_of(HUGE));
    }
}

#[test]
fn memory_may_be_locked_uncached() {
    let (mut bytes, flags) = ([3u8; 64], HSA_AMD_MEMORY_POOL_UNCACHED_FLAG);
    let (host, pool) = (bytes.as_mut_ptr().cast(), pool(agents()[0]));
    let locked =
        get!(hsa_amd_memory_lock_to_pool(host, 64, null_mut(), 0, pool, flags) -> *mut c_void);
    assert_eq!(gpu_copy(allocate(gpu(), 64), locked, 64), 0);
    ok!(hsa_amd_memory_unlock(host));
}

#[test]
fn a_free_copy_engine_takes_a_copy() {
    let (mut free, done) = (0, signal(1));
    assert_eq!(optional!(hsa_amd_memory_copy_engine_status(gpu(), gpu(), &mut free)), 0);
    let (engine, to, from) = (1 << free.ilog2(), allocate(gpu(), 4), shared(1));
    from[0].store(0x0102_0304, std::sync::atomic::Ordering::Relaxed);
    let from = from.as_ptr().cast();
    let status = optional!(hsa_amd_memory_async_copy_on_engine(
        to,
        gpu(),
        from,
        gpu(),
        4,
        0,
        null(),
        done,
        engine,
        false
    ));
    assert_eq!(status, 0);
    finish(done);
    assert_eq!(download(to, 4), [4, 3, 2, 1]);
}

#[test]
fn a_gpu_copies_only_what_it_was_last_given_access_to() {
    let [cpu, first, second] = agents();
    let (host, device) = (allocate(cpu, 64), allocate(first, 64));
    assert_eq!(gpu_copy(device, host, 64), HSA_STATUS_ERROR_INVALID_ARGUMENT);
    ok!(hsa_amd_agents_allow_access(1, &first, null(), host));
    assert_eq!(gpu_copy(device, host, 64), HSA_STATUS_SUCCESS);
    assert_eq!(gpu_copy(device, host, 4097), HSA_STATUS_ERROR_INVALID_ARGUMENT);
    ok!(hsa_amd_agents_allow_access(1, &second, null(), host));
    assert_eq!(gpu_copy(device, host, 64), HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

#[test]
fn locks_may_overlap_and_end_one_by_one() {
    let mut bytes = Vec::from_iter((0..20_000).map(|index| index as u8));
    let (outer, device) = (bytes.as_mut_ptr().cast::<c_void>(), allocate(gpu(), 100));
    let inner = outer.wrapping_byte_add(5000);
    for (start, size) in [(outer, 20_000), (inner, 100)] {
        let pool = pool(agents()[0]);
        assert_eq!(
            get!(hsa_amd_memory_lock_to_pool(start, size, null_mut(), 0, pool, 0) -> *mut c_void),
            start
        );
    }
    assert_eq!(pointer_info(inner.wrapping_byte_add(200)).hostBaseAddress, outer);
    ok!(hsa_amd_memory_unlock(outer));
    assert_eq!(gpu_copy(device, inner, 100), HSA_STATUS_SUCCESS);
    assert_eq!(download(device, 100), bytes[5000..5100]);
    ok!(hsa_amd_memory_unlock(inner));
    assert_eq!(gpu_copy(device, inner, 100), HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

#[test]
fn memory_that_is_not_mapped_cannot_be_locked() {
    let pool = pool(agents()[0]);
    let status =
        call!(hsa_amd_memory_lock_to_pool(4096 as _, 64, null_mut(), 0, pool, 0, &mut null_mut()));
    assert_eq!(status, HSA_STATUS_ERROR);
}

#[test]
fn a_copy_waits_for_its_dependencies() {
    let (host, device, gate, done) = (shared(1), allocate(gpu(), 4), signal(1), signal(1));
    ok!(hsa_amd_memory_async_copy(
        device,
        gpu(),
        host.as_ptr().cast(),
        agents()[0],
        4,
        1,
        &gate,
        done
    ));
    assert_pending(done);
    host[0].store(7, Relaxed);
    call!(hsa_signal_store_screlease(gate, 0));
    finish(done);
    assert_eq!(download(device, 4), [7, 0, 0, 0]);
}

#[test]
fn a_rectangular_copy_uses_each_sides_own_pitches() {
    // Large enough to be cut into chunks, and not at the ends of rows.
    let (width, rows, slices) = (1001, 200, 3);
    let side = |pitch, rows| hsa_pitched_ptr_t {
        base: allocate(gpu(), pitch * rows * 4),
        pitch,
        slice: pitch * rows,
    };
    let (from, to, done) = (side(1024, 210), side(1100, 205), signal(1));
    let source = Vec::from_iter((0..from.slice * 4).map(|index| (index % 251 + 1) as u8));
    ok!(hsa_memory_copy(from.base, source.as_ptr().cast(), source.len()));
    let dim = |x, y, z| hsa_dim3_t { x, y, z };
    let range = dim(width as u32, rows as u32, slices as u32);
    ok!(hsa_amd_memory_async_copy_rect(
        &to,
        &dim(3, 2, 1),
        &from,
        &dim(5, 7, 0),
        &range,
        gpu(),
        hsaDeviceToDevice,
        0,
        null(),
        done
    ));
    finish(done);
    let mut expected = vec![0; to.slice * 4];
    for (z, y) in (0..slices).flat_map(|z| (0..rows).map(move |y| (z, y))) {
        let row = &source[z * from.slice + (y + 7) * from.pitch + 5..][..width];
        expected[(z + 1) * to.slice + (y + 2) * to.pitch + 3..][..width].copy_from_slice(row);
    }
    assert!(download(to.base, expected.len()) == expected);
}
