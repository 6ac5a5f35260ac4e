//! Executes the IR.
//!
//! [`compile`] turns a kernel into threaded code: a list of [steps](step), each of which does one
//! operation for a whole wave, on slots of that wave's frame. A [`Workgroup`] owns the frames, the
//! LDS and the scratch memory, and runs its waves in turn on one host thread.

mod compile;
mod context;
mod dispatch;
mod fault;
mod step;
#[cfg(test)]
mod tests;
mod workgroup;

pub(crate) use compile::{Checks, Program};
pub(crate) use dispatch::Dispatch;
pub(crate) use fault::{Fault, FaultKind};
pub(crate) use step::{lanes_in, racy};
pub(crate) use workgroup::{Progress, Workgroup, reset_float_mode};
