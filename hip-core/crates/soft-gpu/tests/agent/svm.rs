use std::ffi::c_void;
use std::ptr::{null, null_mut};

use hip_sys::hsa::*;

use crate::client::*;
use crate::memory::{gpu_copy, pointer_info};

const PAGE: usize = 4096;

fn reserve(size: usize, alignment: u64) -> *mut c_void {
    let (mut start, flags) = (null_mut(), HSA_AMD_VMEM_ADDRESS_NO_REGISTER.into());
    let status =
        optional!(hsa_amd_vmem_address_reserve_align(&mut start, size, 0, alignment, flags));
    assert_eq!(status, 0);
    start
}

fn pair(attribute: u32, value: u64) -> hsa_amd_svm_attribute_pair_t {
    hsa_amd_svm_attribute_pair_t { attribute: attribute.into(), value }
}

fn set(start: *mut c_void, size: usize, attribute: u32, value: u64) {
    ok!(hsa_amd_svm_attributes_set(start, size, &mut pair(attribute, value), 1));
}

fn ask(start: *mut c_void, size: usize, attribute: u32) -> u64 {
    let mut pair = pair(attribute, 0);
    ok!(hsa_amd_svm_attributes_get(start, size, &mut pair, 1));
    pair.value
}

fn access(start: *mut c_void, size: usize) -> u32 {
    let mut pair = pair(HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, gpu().handle);
    ok!(hsa_amd_svm_attributes_get(start, size, &mut pair, 1));
    pair.attribute as u32
}

#[test]
fn an_unregistered_reservation_is_host_memory_that_a_gpu_reaches_once_it_is_granted() {
    let (start, device) = (reserve(100, 1 << 24), allocate(gpu(), 100));
    assert!(start.addr().is_multiple_of(1 << 24));
    let info = pointer_info(start);
    assert_eq!((info.type_, info.registered), (HSA_EXT_POINTER_TYPE_RESERVED_ADDR, false));
    unsafe { start.write_bytes(7, 100) };
    assert_ne!(gpu_copy(device, start, 100), 0);
    set(start, 100, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu().handle);
    assert_eq!(gpu_copy(device, start, 100), 0);
    assert_eq!(download(device, 100), [7; 100]);

    let frees = [PAGE, 100].map(|size| optional!(hsa_amd_vmem_address_free(start, size)));
    assert_eq!(frees, [HSA_STATUS_ERROR_INVALID_ARGUMENT, 0]);
}

#[test]
fn an_attribute_holds_for_a_range_only_if_it_holds_for_each_page() {
    let (first, size, agent) = (reserve(2 * PAGE, 0), 2 * PAGE, gpu().handle);
    let second = first.wrapping_byte_add(PAGE);
    assert_eq!(access(first, size), HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS);
    set(first, size, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, agent);
    set(second, 1, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE, agent);
    assert_eq!(access(first, PAGE), HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE);
    assert_eq!(access(second, PAGE), HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE);

    for (attribute, value, mixed) in [
        (HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 1, 0),
        (HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, agent, 0),
        (HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG, 1, HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE.into()),
    ] {
        set(second, 1, attribute, value);
        let answers = [(first, PAGE), (second, PAGE), (first, size)];
        assert_eq!(answers.map(|(start, size)| ask(start, size, attribute)), [0, value, mixed]);
    }

    let done = signal(1);
    ok!(hsa_amd_svm_prefetch_async(first, PAGE, gpu(), 0, null(), done));
    finish(done);
    let places = [PAGE, size].map(|size| ask(first, size, HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION));
    assert_eq!(places, [agent, 0]);
}

#[test]
fn a_grant_may_overlap_an_earlier_one() {
    let (start, device) = (reserve(3 * PAGE, 0), allocate(gpu(), 3 * PAGE));
    for from in [start, start.wrapping_byte_add(PAGE)] {
        set(from, 2 * PAGE, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu().handle);
    }
    assert_eq!(gpu_copy(device, start, 3 * PAGE), 0);
}

#[test]
fn attributes_are_refused_twice_over_and_for_allocations() {
    let mut twice = [pair(HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 1); 2];
    let status = call!(hsa_amd_svm_attributes_set(reserve(1, 0), 1, twice.as_mut_ptr(), 2));
    assert_eq!(status, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
    for owner in [agents()[0], gpu()] {
        let status = call!(hsa_amd_svm_attributes_set(allocate(owner, 1), 1, &mut twice[0], 1));
        assert_eq!(status, HSA_STATUS_ERROR);
    }
}
