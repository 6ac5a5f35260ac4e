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

/// How many sums one trace follows. A loop that adds to an address would give no end of them.
const MOST_SUMS: usize = 256;

/// How many instructions before its use a constant may be computed.
const CONSTANT_REACH: usize = 16;

/// How the stems start of scalar instructions that have a destination field, and write no SGPR.
const NO_RESULT: [&str; 5] = ["cmpk", "setpc", "setreg", "version", "waitcnt"];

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

impl Holder {
    /// Its SGPR, if it is one, and what is added to that later.
    fn sum(self) -> Option<(u32, u32)> {
        match self {
            Self::Sgpr(code) => Some((code, 0)),
            Self::Base(code, distance) => Some((code, distance)),
            _ => None,
        }
    }
}

impl Code {
    /// The offsets that `register` is known to get on some path to the instruction at `jump`, and
    /// whether it gets anything else on another.
    pub(super) fn targets(&self, jump: u32, register: u32) -> (Vec<u32>, bool) {
        let mut pending = vec![(jump, Holder::Sgpr(register))];
        let (mut seen, mut found, mut is_open) = (FxHashSet::default(), Vec::new(), false);
        let mut sums = 0;
        while let Some((offset, holder)) = pending.pop() {
            sums += usize::from(matches!(holder, Holder::Base(..)));
            if sums > MOST_SUMS {
                return (found, true);
            }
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
        match (holder.sum(), &instruction.fields) {
            (Some((code, distance)), Fields::Scalar(fields)) if may_write(instruction, code) => {
                let (source, step) = self.step(instruction, fields, code)?;
                Some(match distance.wrapping_add(step) {
                    0 => Holder::Sgpr(source),
                    distance => Holder::Base(source, distance),
                })
            }
            _ => before(instruction, holder, |it| spill_slot(it, self.leading_to(instruction))),
        }
    }

    /// The register from which a scalar instruction makes `code`, and the constant that it adds.
    fn step(&self, instruction: &Instruction, fields: &Scalar, code: u32) -> Option<(u32, u32)> {
        let constant = |index| self.constant(instruction, index, CONSTANT_REACH);
        let [first, second] = fields.src;
        match instruction.opcode.name {
            "s_mov_b32" | "s_mov_b64" => Some((first + code - fields.dst, 0)),
            "s_add_u32" | "s_add_i32" => {
                constant(1).map(|step| (first, step)).or_else(|| Some((second, constant(0)?)))
            }
            "s_sub_u32" | "s_sub_i32" => Some((first, constant(1)?.wrapping_neg())),
            "s_addk_i32" => Some((code, i32::from(fields.immediate as i16) as u32)),
            _ => None,
        }
    }

    /// The value of a scalar instruction's source, if the `reach` instructions before it fix that.
    /// Assembly generators such as Tensile compute a long branch's distance in a register.
    fn constant(&self, user: &Instruction, index: usize, reach: usize) -> Option<u32> {
        let Fields::Scalar(Scalar { src, literal, .. }) = user.fields else { return None };
        let code = match src[index] {
            LITERAL => return Some(literal),
            code @ 128..=192 => return Some(code - 128),
            code @ 193..=208 => return Some((code - 192).wrapping_neg()),
            code => code,
        };
        let mut earlier = self.leading_to(user).zip((0..reach).rev());
        let (setter, reach) = earlier.find(|(instruction, _)| may_write(instruction, code))?;
        let source = |index| self.constant(setter, index, reach);
        Some(match (setter.opcode.name, &setter.fields) {
            ("s_movk_i32", Fields::Scalar(fields)) => i32::from(fields.immediate as i16) as u32,
            ("s_mov_b32", _) => source(0)?,
            ("s_abs_i32", _) => source(0)?.cast_signed().unsigned_abs(),
            ("s_add_u32" | "s_add_i32", _) => source(0)?.wrapping_add(source(1)?),
            ("s_sub_u32" | "s_sub_i32", _) => source(0)?.wrapping_sub(source(1)?),
            _ => return None,
        })
    }

    /// The instructions that must have run just before `instruction`, last first.
    fn leading_to(&self, instruction: &Instruction) -> impl Iterator<Item = &Instruction> {
        let previous = |later: u32| match self.predecessors.get(&later)?[..] {
            [only] => self.decoded[&only].as_ref().ok(),
            _ => None,
        };
        std::iter::successors(previous(instruction.offset), move |later| previous(later.offset))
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
    match (&instruction.fields, holder.sum()) {
        (Fields::Scalar(fields), Some((register, distance)))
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
        _ if code == fields.mask_dst => fields.opcode.has_carry(),
        _ => covers(fields.dst, fields.opcode.result.bits),
    };
    match &instruction.fields {
        // Their destination field is unused, or names a source.
        Fields::Scalar(_) if NO_RESULT.iter().any(|start| stem.starts_with(start)) => false,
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
