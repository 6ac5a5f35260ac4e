//! Turns a kernel's IR into threaded code.
//!
//! [`lower`] chooses steps over any number of registers, [`tidy`] drops and reorders them,
//! [`allocate`] packs the registers into a frame, and [`emit`] writes the words.

mod address;
mod allocate;
mod arithmetic;
mod check;
mod code;
mod emit;
mod liveness;
mod logic;
mod lower;
mod matrix;
mod memory;
mod tidy;

use std::sync::Arc;

use rdna::Kernel;
use rdna::ir::{Function, Input};

use super::step::Host;
use crate::check::Subject;
pub(crate) use check::Checks;
use code::Preset;

/// A kernel in the form that waves run. A slot is an offset in a wave's frame.
pub(crate) struct Program {
    words: Vec<u32>,
    /// Where in `words` each wave starts.
    entry: usize,
    /// A multiple of 64.
    pub(super) frame_bytes: usize,
    /// The slots to fill before the prologue runs. An input comes with its origin.
    pub(super) constants: Vec<(u32, u64)>,
    pub(super) inputs: Vec<(u32, Input, u32)>,
    /// The slots to fill before each wave starts, each with the axis of its `GroupId`.
    pub(super) group_ids: Vec<(u32, u8)>,
    /// What its checks refer to, if it has any.
    pub(super) subject: Option<Arc<Subject>>,
}

impl Program {
    pub(crate) fn compile(kernel: &Kernel, checks: Option<Checks>) -> Self {
        Self::for_host(&kernel.function, &kernel.facts, Host::best(), checks)
    }

    pub(super) fn for_host(
        function: &Function,
        facts: &rdna::Facts,
        host: Host,
        checks: Option<Checks>,
    ) -> Self {
        let (mut code, subject) = lower::lower(function, facts, host, checks);
        tidy::tidy(&mut code);
        let frame = allocate::allocate(&code);
        let (words, entry) = emit::emit(&code, &frame, host);
        let (mut constants, mut inputs, mut group_ids) = (Vec::new(), Vec::new(), Vec::new());
        for (register, slot) in code.registers.iter().zip(&frame.slots) {
            match (register.preset, *slot) {
                (Some(Preset::Constant(bits)), Some(slot)) => constants.push((slot, bits)),
                (Some(Preset::Input(Input::GroupId(axis), _)), Some(slot)) => {
                    group_ids.push((slot, axis));
                }
                (Some(Preset::Input(input, origin)), Some(slot)) => {
                    inputs.push((slot, input, origin))
                }
                _ => {}
            }
        }
        let frame_bytes = (frame.bytes as usize).next_multiple_of(64);
        Self {
            words,
            entry,
            frame_bytes,
            constants,
            inputs,
            group_ids,
            subject: subject.map(Arc::new),
        }
    }

    /// Computes the values that a wave has in every workgroup of a dispatch, and never faults.
    pub(super) fn prologue(&self) -> *const u32 {
        self.words.as_ptr()
    }

    pub(super) fn entry(&self) -> *const u32 {
        self.words.as_ptr().wrapping_add(self.entry)
    }
}
