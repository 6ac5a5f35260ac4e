//! NUMA advice on the software GPU, where it becomes the kernel's memory policy.

use std::ffi::c_void;

use hip_core::sys::MemoryAdvise;
use hip_core::{Device, Location, Memory, advise};
use libtest_mimic::{Arguments, Failed, Trial};

const PAGE: usize = 4096;

/// The mode of the policy of the page at `address`, unless the kernel refuses to say.
fn policy(address: *const c_void) -> Option<i32> {
    let (mut mode, none, by_address) = (0, 0_usize, 2_usize);
    // SAFETY: it writes one integer, or fails.
    let status = unsafe {
        libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, none, none, address, by_address)
    };
    (status == 0).then_some(mode)
}

fn preferred_node() -> Result<(), Failed> {
    let memory = Memory::managed(Device::get(0)?, 2 * PAGE)?;
    let pages = [memory.as_ptr(), memory.as_ptr().wrapping_byte_add(PAGE)];
    let policies = || pages.map(|page| policy(page));
    advise(pages[1], 1, MemoryAdvise::SetPreferredLocation, Location::Node(0))?;
    assert_eq!(policies(), [Some(libc::MPOL_DEFAULT), Some(libc::MPOL_PREFERRED)]);
    advise(pages[1], 1, MemoryAdvise::UnsetPreferredLocation, Location::Host)?;
    assert_eq!(policies(), [Some(libc::MPOL_DEFAULT); 2]);
    Ok(())
}

fn main() {
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("HIP_BACKEND", "soft") };
    let is_forbidden = policy(std::ptr::from_ref(&PAGE).cast()).is_none();
    let test =
        Trial::test("a_preferred_node_becomes_the_policy_of_those_pages_alone", preferred_node);
    libtest_mimic::run(&Arguments::from_args(), vec![test.with_ignored_flag(is_forbidden)]).exit();
}
