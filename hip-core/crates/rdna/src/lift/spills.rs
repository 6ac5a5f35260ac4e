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
use crate::decode::{Fields, Flat, Instruction, Opcode};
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
            let mut is_whole = false;
            for (index, instruction) in code.iter().enumerate() {
                is_whole = serves_whole_wave(instruction, is_whole);
                if is_whole && STACK_REGISTERS.iter().any(|&base| may_write(instruction, base)) {
                    obscure.insert(function);
                }
                let Fields::Flat(fields) = &instruction.fields else { continue };
                let Some((base, offset)) = spill_slot(fields, code[..index].iter().rev()) else {
                    obscure.extend(is_whole.then_some(function));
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

/// Whether inactive lanes are switched on after `instruction`, given whether they were `before`.
fn serves_whole_wave(instruction: &Instruction, before: bool) -> bool {
    match (&instruction.fields, instruction.opcode.stem.as_str()) {
        (Fields::Scalar(fields), "or_saveexec" | "xor_saveexec") => fields.src[0] == ALL_LANES,
        (Fields::Scalar(fields), "mov" | "movk" | "add") => {
            let fills = instruction.opcode.stem == "mov" && fields.src[0] == ALL_LANES;
            before && (fills || fields.dst < EXEC)
        }
        (Fields::Flat(_), _) | (_, "waitcnt" | "clause" | "delay_alu" | "nop") => before,
        _ => false,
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
