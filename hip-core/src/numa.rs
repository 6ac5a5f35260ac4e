//! The host's NUMA nodes.
//!
//! A container may forbid these system calls, and a kernel may lack them. Placement is only a hint,
//! so the pages then stay where they are.

use std::ffi::{c_int, c_ulong};
use std::path::Path;
use std::ptr::null_mut;

use crate::memory::PAGE;
use crate::trace::debug;

/// A set of nodes, with room for as many as Linux allows.
type Mask = [c_ulong; 16];
/// Linux takes one more than the number of bits in the mask.
const MASK_LIMIT: usize = 8 * size_of::<Mask>() + 1;
const MPOL_MF_MOVE: c_int = 2;

/// A host that shows no nodes has one.
pub(crate) fn exists(node: u32) -> bool {
    node == 0 || Path::new(&format!("/sys/devices/system/node/node{node}")).exists()
}

/// The node that this thread is running on.
pub(crate) fn current() -> u32 {
    let mut node = 0_u32;
    // SAFETY: it writes one integer, or fails.
    unsafe { libc::syscall(libc::SYS_getcpu, null_mut::<u32>(), &raw mut node, null_mut::<u8>()) };
    node
}

/// The first node that this thread's memory policy names, or else the one that it is running on.
pub(crate) fn chosen() -> u32 {
    let (mut mask, no_mode) = (Mask::default(), null_mut::<c_int>());
    // SAFETY: it writes no more than the mask, or fails.
    unsafe {
        libc::syscall(libc::SYS_get_mempolicy, no_mode, &raw mut mask, MASK_LIMIT, 0_usize, 0_usize)
    };
    let first = (0..).zip(mask).find(|&(_, word)| word != 0);
    first.map_or_else(current, |(index, word)| index * c_ulong::BITS + word.trailing_zeros())
}

/// Makes whole pages prefer `node` from now on, or no node. `node` exists.
pub(crate) fn prefer(address: usize, size: usize, node: Option<u32>) {
    let mut mask = Mask::default();
    if let Some(node) = node {
        mask[(node / c_ulong::BITS) as usize] = 1 << (node % c_ulong::BITS);
    }
    let mode = if node.is_some() { libc::MPOL_PREFERRED } else { libc::MPOL_DEFAULT } as usize;
    // SAFETY: it reads the mask, and changes no contents.
    let status = unsafe {
        libc::syscall(libc::SYS_mbind, address, size, mode, &raw const mask, MASK_LIMIT, 0_usize)
    };
    report("mbind", status);
}

/// Moves to `node` those of these whole pages that are in host memory.
pub(crate) fn migrate(address: usize, size: usize, node: u32) {
    const BATCH: usize = 512;
    let (nodes, mut results) = ([node; BATCH], [0 as c_int; BATCH]);
    for start in (address..address + size).step_by(BATCH * PAGE) {
        let pages: [usize; BATCH] = std::array::from_fn(|index| start + index * PAGE);
        let count = BATCH.min((address + size - start) / PAGE);
        let (pages, nodes, out) = (pages.as_ptr(), nodes.as_ptr(), results.as_mut_ptr());
        // SAFETY: each array holds `count` entries, and a move changes no contents.
        let status = unsafe {
            libc::syscall(libc::SYS_move_pages, 0, count, pages, nodes, out, MPOL_MF_MOVE)
        };
        if status < 0 {
            return report("move_pages", status);
        }
    }
}

fn report(call: &str, status: libc::c_long) {
    if status < 0 {
        let error = std::io::Error::last_os_error();
        debug!(Mem, "{call} failed, so the pages stay where they are: {error}");
    }
}
