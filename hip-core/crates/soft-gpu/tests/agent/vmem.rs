use std::ffi::c_void;
use std::ptr::null_mut;

use hip_sys::hsa::*;

use crate::client::*;
use crate::memory::{gpu_copy, pointer_info};

type Handle = hsa_amd_vmem_alloc_handle_t;

const PAGE: usize = 4096;

fn reserve(size: usize, alignment: usize) -> *mut c_void {
    let (mut start, alignment) = (null_mut(), alignment as u64);
    assert_eq!(optional!(hsa_amd_vmem_address_reserve_align(&mut start, size, 0, alignment, 0)), 0);
    start
}

pub(crate) fn create(owner: hsa_agent_t, size: usize) -> Handle {
    let (mut handle, pool) = (Handle::default(), pool(owner));
    assert_eq!(
        optional!(hsa_amd_vmem_handle_create(pool, size, MEMORY_TYPE_PINNED, 0, &mut handle)),
        0
    );
    handle
}

fn allow(start: *mut c_void, size: usize, agent_handle: hsa_agent_t, permissions: u32) -> u32 {
    let grant = hsa_amd_memory_access_desc_t { permissions, agent_handle };
    optional!(hsa_amd_vmem_set_access(start, size, &grant, 1))
}

#[test]
fn a_released_handle_lasts_until_its_last_mapping_ends() {
    let (start, handle) = (reserve(PAGE, 1 << 30), create(gpu(), PAGE));
    assert!(start.addr().is_multiple_of(1 << 30));
    assert_eq!(pointer_info(start).type_, HSA_EXT_POINTER_TYPE_RESERVED_ADDR);
    assert_eq!(optional!(hsa_amd_vmem_map(start, PAGE, 0, handle, 0)), 0);
    assert_eq!(pointer_info(start).type_, HSA_EXT_POINTER_TYPE_HSA_VMEM);
    let mut again = Handle::default();
    assert_eq!(
        (optional!(hsa_amd_vmem_retain_alloc_handle(&mut again, start)), again),
        (0, handle)
    );
    let releases = [(); 3].map(|()| optional!(hsa_amd_vmem_handle_release(handle)));
    assert_eq!(releases, [0, 0, HSA_STATUS_ERROR_INVALID_ALLOCATION]);

    let (mut from, mut kind) = Default::default();
    let mut ask =
        || optional!(hsa_amd_vmem_get_alloc_properties_from_handle(handle, &mut from, &mut kind));
    assert_eq!(ask(), 0);
    assert_eq!(optional!(hsa_amd_vmem_address_free(start, PAGE)), HSA_STATUS_ERROR_RESOURCE_FREE);
    assert_eq!(optional!(hsa_amd_vmem_unmap(start, PAGE)), 0);
    assert_eq!(ask(), HSA_STATUS_ERROR_INVALID_ALLOCATION);
    assert_eq!((from, kind), (pool(gpu()), MEMORY_TYPE_PINNED));
    assert_eq!(
        optional!(hsa_amd_vmem_address_free(start, 2 * PAGE)),
        HSA_STATUS_ERROR_INVALID_ARGUMENT
    );
    assert_eq!(optional!(hsa_amd_vmem_address_free(start, PAGE)), 0);
}

#[test]
fn a_mapping_must_fit_and_changes_only_as_a_whole() {
    let (start, handle) = (reserve(4 * PAGE, 0), create(gpu(), 2 * PAGE));
    let page = |index: usize| start.wrapping_byte_add(index * PAGE);
    let map =
        |at, pages: usize, offset| optional!(hsa_amd_vmem_map(at, pages * PAGE, offset, handle, 0));
    let refused = [map(page(3), 2, 0), map(page(0), 3, 0), map(page(0), 1, PAGE)];
    assert_eq!(refused, [HSA_STATUS_ERROR_INVALID_ARGUMENT; 3]);
    assert_eq!(map(page(1), 2, 0), 0);
    assert_eq!([map(page(0), 2, 0), map(page(2), 1, 0)], [HSA_STATUS_ERROR_INVALID_ARGUMENT; 2]);
    for (first, pages) in [(1, 1), (2, 1), (0, 3), (1, 3)] {
        let (at, size) = (page(first), pages * PAGE);
        let changes = [allow(at, size, gpu(), 3), optional!(hsa_amd_vmem_unmap(at, size))];
        assert_eq!(changes, [HSA_STATUS_ERROR_INVALID_ALLOCATION; 2]);
    }
    let on_host = create(agents()[0], PAGE);
    assert_eq!(
        optional!(hsa_amd_vmem_map(start, PAGE, 0, on_host, 0)),
        HSA_STATUS_ERROR_INVALID_AGENT
    );
}

#[test]
fn a_copy_engine_needs_its_own_agents_permission_on_every_mapping() {
    let (start, handle) = (reserve(2 * PAGE, 0), create(gpu(), PAGE));
    let (second, plain) = (start.wrapping_byte_add(PAGE), allocate(gpu(), 2 * PAGE));
    for at in [start, second] {
        assert_eq!(optional!(hsa_amd_vmem_map(at, PAGE, 0, handle, 0)), 0);
    }
    let works = || [gpu_copy(plain, start, 2 * PAGE) == 0, gpu_copy(start, plain, 2 * PAGE) == 0];
    assert_eq!(allow(start, PAGE, gpu(), HSA_ACCESS_PERMISSION_RW), 0);
    assert_eq!(allow(second, PAGE, agents()[2], HSA_ACCESS_PERMISSION_RW), 0);
    assert_eq!(works(), [false, false]);
    for (given, expected) in [(1, [true, false]), (3, [true, true]), (0, [false, false])] {
        let mut reported = u32::MAX;
        assert_eq!(allow(second, PAGE, gpu(), given), 0);
        assert_eq!(optional!(hsa_amd_vmem_get_access(second, &mut reported, gpu())), 0);
        assert_eq!((reported, works()), (given, expected));
    }
}

#[test]
fn allowing_access_to_a_mapping_opens_it_and_those_that_adjoin_after_it() {
    let (start, handle) = (reserve(5 * PAGE, 0), create(gpu(), PAGE));
    let pages = [0, 1, 2, 4].map(|page| start.wrapping_byte_add(page * PAGE));
    for page in pages {
        assert_eq!(optional!(hsa_amd_vmem_map(page, PAGE, 0, handle, 0)), 0);
    }
    ok!(hsa_amd_agents_allow_access(1, &gpu(), std::ptr::null(), pages[1].wrapping_byte_add(9)));
    let rights = pages.map(|page| {
        let mut rights = u32::MAX;
        assert_eq!(optional!(hsa_amd_vmem_get_access(page, &mut rights, gpu())), 0);
        rights
    });
    assert_eq!(rights, [0, HSA_ACCESS_PERMISSION_RW, HSA_ACCESS_PERMISSION_RW, 0]);
}
