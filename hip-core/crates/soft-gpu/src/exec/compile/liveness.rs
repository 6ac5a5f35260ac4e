//! Finds where each register holds a value that will be read.
//!
//! Instructions are numbered through the blocks in order. Each reads at an even point, and writes
//! at the next one.

use super::code::{Code, PROLOGUE};

/// The first and the last point of a stretch.
pub(super) type Stretch = (u32, u32);

/// The life of a register that keeps its value from one wave to the next.
const FOREVER: Stretch = (0, u32::MAX);

/// For each register, the stretches in which it needs its slot, in order.
pub(super) fn lives(code: &Code) -> Vec<Vec<Stretch>> {
    let count = code.registers.len();
    let mut lives = vec![Vec::new(); count];
    // A phi is defined where its block starts, and keeps the zero here.
    let mut definitions = vec![0; count];
    let mut uses = vec![Vec::new(); count];
    let (mut blocks, mut point) = (Vec::new(), 0);
    for (id, block) in code.blocks.iter().enumerate() {
        let start = point;
        for instruction in &block.body {
            instruction.reads().for_each(|reg| uses[reg.index()].push((id, point)));
            for reg in instruction.writes() {
                definitions[reg.index()] = point + 1;
                lives[reg.index()].push((point + 1, point + 1));
            }
            point += 2;
        }
        for copy in block.end.moves() {
            uses[copy.from.index()].push((id, point));
            lives[copy.to.index()].push((point + 1, point + 1));
        }
        block.end.operand().into_iter().for_each(|reg| uses[reg.index()].push((id, point)));
        blocks.push((start, point + 1));
        point += 2;
    }

    // For each block, the last register that was found to be live at its start.
    let mut entered = vec![usize::MAX; blocks.len()];
    for (reg, (mut work, life)) in uses.into_iter().zip(&mut lives).enumerate() {
        let register = code.registers[reg];
        let hoisted = |&(block, _): &(usize, u32)| register.block == PROLOGUE && block != PROLOGUE;
        if work.iter().any(|at| register.preset.is_some() || hoisted(at)) {
            *life = vec![FOREVER];
            continue;
        }
        while let Some((block, until)) = work.pop() {
            let start = blocks[block].0;
            if block == register.block {
                life.push((start.max(definitions[reg]), until));
                continue;
            }
            life.push((start, until));
            if std::mem::replace(&mut entered[block], reg) != reg {
                work.extend(
                    code.blocks[block].predecessors.iter().map(|&from| (from, blocks[from].1)),
                );
            }
        }
        normalize(life);
    }
    lives
}

/// Sorts stretches, and joins those that touch.
pub(super) fn normalize(life: &mut Vec<Stretch>) {
    life.sort_unstable();
    life.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
}

/// Whether two lives have a point in common.
pub(super) fn overlap(a: &[Stretch], b: &[Stretch]) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    short.iter().any(|&(first, last)| {
        let later = long.partition_point(|other| other.1 < first);
        long.get(later).is_some_and(|other| other.0 <= last)
    })
}
