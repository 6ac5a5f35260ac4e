//! Finds the target of a jump through a register, by following the register back to where it was set.
//!
//! The compiler calls even a known function through a register. On the way it may park the address
//! in a lane of a VGPR, and that VGPR on the stack, where the optimiser can't see it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::decode::operand::{LITERAL, VGPR};
use crate::decode::{Fields, Flat, Instruction, Scalar, Segment, Vector};

/// The stack pointer and the frame pointer.
pub(super) const STACK_REGISTERS: [u32; 2] = [32, 33];

/// The instructions found so far.
#[derive(Default)]
pub(super) struct Code {
    pub(super) decoded: FxHashMap<u32, Result<Instruction, Error>>,
    /// For each offset, those of the instructions that may run just before it in its function.
    pub(super) predecessors: FxHashMap<u32, Vec<u32>>,
}

/// A place on the stack: a register, if any, and an offset from it.
pub(super) type Slot = (Option<u32>, i32);

/// Something that holds the low word of an address. A lane is named by its operand code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Sgpr(u32),
    /// An SGPR to which a constant is added later.
    Base(u32, u32),
    Lane {
        vgpr: u32,
        lane: u32,
    },
    Stack {
        slot: Slot,
        lane: u32,
    },
}

impl Code {
    /// The offsets that `register` is known to get on some path to the instruction at `jump`, and
    /// whether it gets anything else on another.
    pub(super) fn targets(&self, jump: u32, register: u32) -> (Vec<u32>, bool) {
        let mut pending = vec![(jump, Holder::Sgpr(register))];
        let (mut seen, mut found, mut is_open) = (FxHashSet::default(), Vec::new(), false);
        while let Some((offset, holder)) = pending.pop() {
            let predecessors = self.predecessors.get(&offset).map_or(&[][..], Vec::as_slice);
            is_open |= predecessors.is_empty();
            for instruction in predecessors.iter().flat_map(|earlier| &self.decoded[earlier]) {
                if let Some(target) = address(instruction, holder) {
                    found.push(target);
                } else if let Some(holder) = self.before(instruction, holder) {
                    pending.extend(
                        Some((instruction.offset, holder)).filter(|&state| seen.insert(state)),
                    );
                } else {
                    is_open = true;
                }
            }
        }
        (found, is_open)
    }

    /// Where the value that `holder` has after `instruction` was before it, unless it is computed
    /// there.
    fn before(&self, instruction: &Instruction, holder: Holder) -> Option<Holder> {
        let previous = |later: &&Instruction| match self.predecessors.get(&later.offset)?[..] {
            [only] => self.decoded[&only].as_ref().ok(),
            _ => None,
        };
        let earlier = || std::iter::successors(previous(&instruction), previous);
        before(instruction, holder, |fields| spill_slot(fields, earlier()))
    }
}

/// The place on the stack that an access is to, if it is a fixed one. `earlier` is the instructions
/// that lead to it, last first: an offset too large for the access is added by one of those.
pub(super) fn spill_slot<'a>(
    fields: &Flat,
    earlier: impl Iterator<Item = &'a Instruction>,
) -> Option<Slot> {
    let is_base = |register: u32| STACK_REGISTERS.contains(&register);
    let sum = match (fields.segment, fields.vaddr, fields.saddr) {
        (Segment::Scratch, None, base) if base.is_none_or(is_base) => {
            return Some((base, fields.offset));
        }
        // The sum is made in a VGPR where SCC must be kept, or no SGPR is free.
        (Segment::Scratch, None, Some(sum)) | (Segment::Scratch, Some(sum), None) => sum,
        _ => return None,
    };
    let setter = earlier.take(4).find(|instruction| may_write(instruction, sum))?;
    let (src, literal) = match setter.fields {
        Fields::Scalar(Scalar { immediate, .. }) if setter.opcode.name == "s_movk_i32" => {
            return Some((None, fields.offset.wrapping_add((immediate as i16).into())));
        }
        Fields::Scalar(Scalar { src, literal, .. }) => (src, literal),
        Fields::Vector(Vector { src, literal, .. }) => ([src[0], src[1]], literal),
        _ => return None,
    };
    let base = match (setter.opcode.name, src) {
        ("s_add_i32" | "v_add_nc_u32", [base, LITERAL]) if is_base(base) => Some(base),
        ("s_mov_b32" | "v_mov_b32", [LITERAL, _]) => None,
        _ => return None,
    };
    Some((base, (literal as i32).wrapping_add(fields.offset)))
}

/// The offset that `holder` stands for, if `instruction` is the `s_getpc_b64` that it comes from.
fn address(instruction: &Instruction, holder: Holder) -> Option<u32> {
    match (&instruction.fields, holder) {
        (Fields::Scalar(fields), Holder::Base(register, distance))
            if instruction.opcode.stem == "getpc" && fields.dst == register =>
        {
            Some(instruction.next.wrapping_add(distance))
        }
        _ => None,
    }
}

fn before(
    instruction: &Instruction,
    holder: Holder,
    slot_of: impl Fn(&Flat) -> Option<Slot>,
) -> Option<Holder> {
    let name = instruction.opcode.name;
    Some(match (holder, &instruction.fields) {
        (Holder::Stack { slot, lane }, Fields::Flat(fields))
            if name == "scratch_store_b32" && slot_of(fields) == Some(slot) =>
        {
            Holder::Lane { vgpr: fields.data, lane }
        }
        (Holder::Stack { .. }, _) => holder,
        (Holder::Sgpr(code) | Holder::Base(code, _) | Holder::Lane { vgpr: code, .. }, _)
            if !may_write(instruction, code) =>
        {
            holder
        }
        (Holder::Sgpr(code), &Fields::Scalar(Scalar { dst, src, literal, .. })) => match name {
            "s_mov_b32" | "s_mov_b64" => Holder::Sgpr(src[0] + code - dst),
            "s_add_u32" if src[1] == LITERAL => Holder::Base(src[0], literal),
            _ => return None,
        },
        (Holder::Sgpr(_), &Fields::Vector(Vector { src, .. })) if name == "v_readlane_b32" => {
            Holder::Lane { vgpr: src[0], lane: src[1] }
        }
        (Holder::Lane { lane, .. }, &Fields::Vector(Vector { src, .. })) => match name {
            "v_writelane_b32" if src[1] == lane => Holder::Sgpr(src[0]),
            "v_writelane_b32" => holder,
            "v_mov_b32" => Holder::Lane { vgpr: src[0], lane },
            _ => return None,
        },
        (Holder::Lane { lane, .. }, Fields::Flat(fields)) if name == "scratch_load_b32" => {
            Holder::Stack { slot: slot_of(fields)?, lane }
        }
        _ => return None,
    })
}

/// A callee counts as writing nothing: code that uses a register after a call knows that it is kept.
pub(super) fn may_write(instruction: &Instruction, code: u32) -> bool {
    let (opcode, stem) = (instruction.opcode, instruction.opcode.stem.as_str());
    let covers = |first: u32, bits: u32| (first..first + bits.div_ceil(32)).contains(&code);
    let by_vector = |fields: &Vector| match fields.opcode.stem.as_str() {
        "readlane" | "readfirstlane" => code == fields.dst - VGPR,
        stem if stem.starts_with("cmp") => code == fields.mask_dst,
        _ => code == fields.mask_dst || covers(fields.dst, fields.opcode.result.bits),
    };
    match &instruction.fields {
        Fields::Scalar(fields) => covers(fields.dst, opcode.result.bits),
        Fields::ScalarLoad(fields) => {
            stem.ends_with("load") && covers(fields.dst, opcode.result.bits)
        }
        Fields::Vector(fields) => by_vector(fields),
        Fields::Dual(pair) => pair.iter().any(by_vector),
        _ if stem.starts_with("store") || stem.ends_with("_inv") => false,
        Fields::Lds(fields) => covers(fields.dst, 2 * opcode.result.bits),
        Fields::Flat(fields) => covers(fields.dst, opcode.result.bits),
        Fields::Buffer(fields) => covers(fields.data, opcode.result.bits),
        Fields::Image(fields) => covers(fields.data, 128),
    }
}
