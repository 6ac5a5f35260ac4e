//! Finds the reads of LDS with which a wave waits for another.
//!
//! An acquiring load of LDS needs no instruction but the load, so the loop around it is the only
//! sign. If the first try succeeds, not even that shows when the kernel runs.

use rdna::ir::{Access, Block, BlockId, Function, Op, Space, Value};
use rustc_hash::FxHashSet;

/// The loads and atomics that decide when a loop with no barrier ends, each reading one place over
/// and over, and the first tries that the compiler has moved out of such a loop.
pub(crate) fn waits(function: &Function) -> FxHashSet<Value> {
    let mut waits = FxHashSet::default();
    for header in function.block_ids() {
        let latch = function[header].predecessors.iter().max().filter(|&&latch| latch >= header);
        if let Some(&latch) = latch {
            waits.extend(in_loop(function, header, latch));
        }
    }
    let places = FxHashSet::from_iter(waits.iter().filter_map(|&wait| place(function, wait)));
    let is_first_try = |&value: &Value| {
        matches!(function[value].op, Op::Load(_))
            && place(function, value).is_some_and(|at| places.contains(&at))
    };
    waits.extend(function.blocks.iter().flat_map(values).filter(is_first_try));
    waits
}

fn values(block: &Block) -> impl Iterator<Item = Value> {
    block.phis.iter().chain(&block.body).copied()
}

/// Two accesses with the same place reach the same bytes.
fn place(function: &Function, value: Value) -> Option<(Space, Value, i32)> {
    let node = &function[value];
    let (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) = node.op else {
        return None;
    };
    Some((access.space, node.args[1], access.offset))
}

fn in_loop(function: &Function, header: BlockId, latch: BlockId) -> Vec<Value> {
    let blocks = &function.blocks[header.index()..=latch.index()];
    let inside = FxHashSet::from_iter(blocks.iter().flat_map(values));
    let uses_lds = |&value: &Value| matches!(place(function, value), Some((Space::Lds, ..)));
    if inside.iter().any(|&value| function[value].op == Op::Barrier) || !inside.iter().any(uses_lds)
    {
        return Vec::new();
    }
    let leaves = |block: &&Block| {
        block.terminator.successors().iter().any(|to| !(header..=latch).contains(to))
    };
    let mut work =
        Vec::from_iter(blocks.iter().filter(leaves).filter_map(|block| block.terminator.operand()));
    let (mut seen, mut waits) = (FxHashSet::default(), Vec::new());
    // Unoptimised code keeps all its values, addresses included, on the stack.
    let mut is_through_stack = false;
    while let Some(value) = work.pop() {
        if !inside.contains(&value) || !seen.insert(value) {
            continue;
        }
        match function[value].op {
            Op::Load(Access { space: Space::Lds, .. })
            | Op::Atomic(_, Access { space: Space::Lds, .. }) => waits.push(value),
            Op::Load(Access { space: Space::Scratch, .. }) => {
                is_through_stack = true;
                let fills_it = |&&other: &&Value| {
                    matches!(function[other].op, Op::Store(_))
                        && place(function, other) == place(function, value)
                };
                work.extend(
                    inside.iter().filter(fills_it).flat_map(|&store| &function[store].args[2..]),
                );
            }
            op if op.is_effect() => {}
            _ => work.extend(&function[value].args),
        }
    }
    waits.retain(|&wait| is_through_stack || !inside.contains(&function[wait].args[1]));
    waits
}
