//! Puts a step before each access of a kernel that is checked.

use rdna::ir::{Access, Binary, Fence, Function, Input, Op, Space, Value};
use rustc_hash::FxHashSet;

use super::address::Index;
use super::code::{Instruction, Word};
use super::lower::Lowering;
use crate::check::{Action, Site, Subject, waits};
use crate::exec::step::access::{Linear, Narrow, Wide};
use crate::exec::step::{check, portable};

/// A kernel that is getting its checks.
pub(crate) struct Checks<'a> {
    pub(super) subject: Subject,
    /// The code object, in which origins are offsets.
    image: &'a [u8],
    waits: FxHashSet<Value>,
}

impl<'a> Checks<'a> {
    pub(crate) fn new(subject: Subject, image: &'a [u8], function: &Function) -> Self {
        Self { subject, image, waits: waits(function) }
    }
}

/// If `address` is the image's own plus a constant and perhaps more: that constant.
fn anchor(function: &Function, address: Value) -> Option<u64> {
    let (mut terms, mut constant, mut is_in_image) = (vec![address], 0u64, false);
    // An address is a short sum, and the limit keeps a deep graph from taking long.
    for _ in 0..16 {
        let Some(term) = terms.pop() else { return is_in_image.then_some(constant) };
        match function[term].op {
            Op::Binary(Binary::Add) => terms.extend(&function[term].args),
            Op::Const(bits) => constant = constant.wrapping_add(bits),
            Op::Input(Input::ImageBase) => is_in_image = true,
            // It may choose between variables.
            Op::Select | Op::Binary(Binary::Pair) => return None,
            _ => {}
        }
    }
    None
}

impl Lowering<'_> {
    /// Adds the check of a node, if it needs one. `after` is the rest of its block.
    pub(super) fn check(&mut self, value: Value, after: &[Value]) {
        let Some(checks) = &self.checks else { return };
        let (function, node) = (self.function, &self.function[value]);
        let (action, access) = match node.op {
            Op::Load(access) => (Action::Read, access),
            Op::Store(access) => (Action::Write, access),
            Op::Atomic(_, access) => (Action::Atomic, access),
            Op::Fence(fence) if fence != Fence::Release => {
                return self.effect(Instruction::new(portable::<check::Acquire>));
            }
            _ => return,
        };
        let mut site = Site::new(node.origin, action, 0..access.width.bytes());
        if action == Action::Read {
            let used = after.iter().map_while(|&part| match function[part].op {
                Op::Part(word) => Some(4 * u32::from(word)),
                _ => None,
            });
            if let (Some(first), Some(last)) = (used.clone().min(), used.max()) {
                site.bytes = first..site.bytes.end.min(last + 4);
            }
            let instruction = rdna::identify(checks.image, node.origin & !1);
            site.is_scalar = instruction.is_ok_and(|(name, _)| name.starts_with("s_"));
        }
        site.waits = checks.waits.contains(&value);
        site.observes = match action {
            Action::Read => access.coherent || access.space == Space::Lds,
            Action::Write => false,
            Action::Atomic => !self.is_unused(value),
        };
        let anchor = anchor(function, node.args[1]);
        let Some(number) = self.checks.as_mut().map(|it| it.subject.add(site, anchor)) else {
            return;
        };
        let step = self.check_step(value, access).immediates([number]);
        let data = if action == Action::Write { &node.args[2..] } else { &[] };
        let step = match access.space {
            Space::Lds => step.with([Word::List]).read(data.iter().map(|&word| self.vector(word))),
            _ => step,
        };
        // It changes no memory, so loads from LDS may still be merged across it.
        self.code.blocks[self.block].body.push(step);
    }

    fn check_step(&mut self, value: Value, access: Access) -> Instruction {
        let host = self.host;
        if access.space == Space::Scratch {
            return self.scratch(host.handler::<check::Scratch>(), value, access);
        }
        let address = self.address(self.function[value].args[1], access, true);
        let handler = match (access.space, address.index) {
            (Space::Lds, Index::Linear(..)) => host.handler::<check::Lds<Linear>>(),
            (Space::Lds, _) => host.handler::<check::Lds<Narrow>>(),
            (_, Index::Linear(..)) => portable::<check::Global<Linear>>,
            (_, Index::Narrow(_)) => host.handler::<check::Global<Narrow>>(),
            (_, Index::Wide(_)) => host.handler::<check::Global<Wide>>(),
        };
        self.access(handler, value, access, address)
    }
}
