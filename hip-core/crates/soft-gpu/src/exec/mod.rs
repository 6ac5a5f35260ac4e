//! Executes the IR.

mod dispatch;
mod fault;

use std::sync::Arc;

pub(crate) use dispatch::Dispatch;
pub(crate) use fault::{Fault, FaultKind};

use crate::memory::View;

/// A kernel in the form that waves run.
pub(crate) struct Program;

impl Program {
    pub(crate) fn compile(_kernel: &rdna::Kernel) -> Self {
        Self
    }
}

/// Why [`Workgroup::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Finished,
    Yielded,
    Sleeping,
    Interrupt(u32),
}

/// The state of one workgroup.
#[derive(Default)]
pub(crate) struct Workgroup;

impl Workgroup {
    pub(crate) fn bind(&mut self, _program: &Arc<Program>, _dispatch: &Dispatch) {}

    pub(crate) fn start(&mut self, _group: [u32; 3]) {}

    pub(crate) fn run(&mut self, _view: &View) -> Result<Progress, Fault> {
        let kind = FaultKind::Trap(rdna::ir::Trap::Abort);
        Err(Fault { kind, origin: 0, group: [0; 3], thread: [0; 3] })
    }
}
