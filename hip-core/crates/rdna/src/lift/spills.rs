//! Keeps in registers what the compiler saves on the stack for a whole wave.
//!
//! Spilled SGPRs, such as EXEC and the frame pointer, live in lanes of a VGPR. That VGPR is saved in
//! turn, with inactive lanes switched on. No program can do that, so no pointer reaches such a slot.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Lifter;
use super::flow::Flow;
use super::trace::{STACK_REGISTERS, may_write, spill_slot};
use crate::decode::operand::EXEC;
use crate::decode::{Fields, Flat, Instruction, Opcode, Scalar};
use crate::ir::BlockId;

/// The operand code of -1.
const ALL_LANES: u32 = 193;

/// Each slot costs a phi in every loop until the optimiser has run.
const MOST_SLOTS: u32 = 1024;

/// The slots that become registers.
#[derive(Default)]
pub(super) struct Spills {
    pub(super) count: u32,
    /// The slot of the access at an offset in a block.
    pub(super) slots: FxHashMap<(BlockId, u32), u32>,
}

/// How one function uses one word of its frame.
#[derive(Default)]
struct Uses {
    stores: Vec<(BlockId, u32)>,
    loads: Vec<(BlockId, u32)>,
    has_others: bool,
}

impl Spills {
    pub(super) fn find(flow: &Flow) -> Self {
        let mut words: BTreeMap<_, Uses> = BTreeMap::new();
        // The functions with a whole-wave access that might be to any slot.
        let mut obscure = FxHashSet::default();
        for (id, (code, &function)) in (0..).map(BlockId).zip(flow.code.iter().zip(&flow.owners)) {
            let mut lanes = Lanes::Own;
            for (index, instruction) in code.iter().enumerate() {
                lanes = lanes.after(instruction, code[..index].last());
                let is_whole = lanes == Lanes::Whole;
                if is_whole && STACK_REGISTERS.iter().any(|&base| may_write(instruction, base)) {
                    obscure.insert(function);
                }
                let Fields::Flat(fields) = &instruction.fields else { continue };
                let Some((base, offset)) = spill_slot(fields, code[..index].iter().rev()) else {
                    obscure.extend((lanes != Lanes::Own).then_some(function));
                    continue;
                };
                for word in 0..instruction.opcode.source.bits.div_ceil(32) as i32 {
                    let uses = words.entry((function, base, (offset >> 2) + word)).or_default();
                    match (instruction.opcode.name, is_whole && offset % 4 == 0) {
                        ("scratch_store_b32", true) => uses.stores.push((id, instruction.offset)),
                        ("scratch_load_b32", true) => uses.loads.push((id, instruction.offset)),
                        _ => uses.has_others = true,
                    }
                }
            }
        }
        let (mut spills, mut recurses) = (Self::default(), FxHashMap::default());
        for ((function, ..), Uses { stores, loads, has_others }) in words {
            let is_spill = !has_others && !stores.is_empty() && !loads.is_empty();
            // A function that can call itself has many frames at once.
            if is_spill
                && !obscure.contains(&function)
                && spills.count < MOST_SLOTS
                && !*recurses.entry(function).or_insert_with(|| is_recursive(flow, function))
            {
                spills.slots.extend(stores.into_iter().chain(loads).map(|at| (at, spills.count)));
                spills.count += 1;
            }
        }
        spills
    }
}

/// The lanes that are switched on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lanes {
    /// Those that the program's own branches leave.
    Own,
    /// Inactive ones too, in a sequence that is known to save or restore registers.
    Whole,
    /// Inactive ones too, for some other end. An access there may be to any slot.
    Unexplained,
}

impl Lanes {
    /// Those after `instruction`, if these were on before it.
    fn after(self, instruction: &Instruction, previous: Option<&Instruction>) -> Self {
        let saved_exec = previous.is_some_and(|previous| {
            previous.opcode.stem == "mov"
                && matches!(previous.fields, Fields::Scalar(Scalar { src: [EXEC, _], .. }))
        });
        match (&instruction.fields, instruction.opcode.stem.as_str()) {
            (
                Fields::Scalar(Scalar { src: [ALL_LANES, _], .. }),
                "or_saveexec" | "xor_saveexec",
            ) => Self::Whole,
            (Fields::Scalar(Scalar { dst: EXEC, src: [ALL_LANES, _], .. }), "mov") => {
                if self == Self::Whole || saved_exec { Self::Whole } else { Self::Unexplained }
            }
            (Fields::Scalar(Scalar { dst: EXEC, .. }), "mov") => Self::Own,
            (_, "mov" | "movk" | "add" | "add_nc" | "waitcnt" | "clause" | "delay_alu" | "nop") => {
                self
            }
            (Fields::Flat(_), _) => self,
            _ if self == Self::Own => self,
            _ => Self::Unexplained,
        }
    }
}

fn is_recursive(flow: &Flow, function: u32) -> bool {
    let (mut pending, mut seen) = (vec![function], FxHashSet::default());
    while let Some(caller) = pending.pop() {
        let callees = flow.callees.get(&caller).into_iter().flatten();
        pending.extend(callees.filter(|&&callee| seen.insert(callee)));
    }
    seen.contains(&function)
}

impl Lifter<'_> {
    /// A load or store of a slot. The slots are the last of [`Lifter::registers`].
    pub(super) fn spill(&self, opcode: &Opcode, fields: &Flat, slot: u32) {
        let index = self.registers.len() as u32 - 1 - (slot * self.wave.halves() + self.half.get());
        let kept = self.builder.expr(self.registers[index as usize]);
        if opcode.stem == "load" {
            self.write(fields.dst, kept);
        } else {
            let merged = self.exec().merge(self.read(fields.data), kept);
            self.writes.borrow_mut().push((index, merged.value));
        }
    }
}
