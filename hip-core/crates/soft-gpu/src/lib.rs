//! A software HSA agent behind ROCr's function table.
//!
//! It runs gfx1100 code on the host's cores, and knows nothing of HIP. It also stands in for AMD's
//! hardware in tests, so it refuses what HSA forbids and promises no order that HSA does not.
//!
//! Locks are taken in this order: a queue's state, an executable, the memory registries, an
//! allocation's access, a page table, a grid's backlog, then the scheduler's, the event thread's
//! and strict mode's. A worker takes no queue's lock while it holds a view of a page table.

pub mod check;
mod clock;
mod events;
mod exec;
mod hsa;
mod image;
mod loader;
mod memory;
mod os;
mod queue;
mod runtime;
mod scheduler;
mod signal;
mod strict;
mod transfer;

use std::io::Write;

pub use hsa::{API, HIP_6_API, Hip6Api, IMAGE_API, api};
pub use runtime::{Devices, MAX_DEVICES};

/// An attribute of a kernel's symbol that only this agent has; ROCr calls it an invalid argument.
///
/// Its value is a `const char*` that lasts as long as the executable: why the kernel cannot run
/// here, naming the instruction and its offset, or null if it can.
pub const SYMBOL_INFO_UNRUNNABLE: u32 = 0x5f00_0000;

type Result<T, E = hip_sys::hsa::hsa_status_t> = std::result::Result<T, E>;

/// Tells the user what a status cannot. Unlike `eprintln!`, it never panics.
pub fn warn(message: &str) {
    std::io::stderr().write_all(format!("software GPU: {message}\n").as_bytes()).ok();
}
