//! Passes that decide branches, and that act on which values are uniform.

use rustc_hash::FxHashSet;

use super::View;
use crate::ir::{Binary, BlockId, Function, Input, Op, Terminator, Unary, Value};

/// Turns a branch or switch whose outcome is known, or doesn't matter, into a jump.
pub(super) fn fold(function: &mut Function, view: &View) -> bool {
    let mut changed = false;
    for &id in view.blocks.iter().rev() {
        let target = match function[id].terminator {
            Terminator::Branch { condition, any, none } => match function.constant(condition) {
                Some(holds) => Some(if holds != 0 { any } else { none }),
                None if any == none || falls_to(function, any, none) => Some(any),
                None => falls_to(function, none, any).then_some(none),
            },
            Terminator::Switch { key, ref cases, default } => function.constant(key).map(|key| {
                cases.iter().find(|case| u64::from(case.0) == key).map_or(default, |case| case.1)
            }),
            _ => None,
        };
        if let Some(target) = target {
            function[id].terminator = Terminator::Jump(target);
            changed = true;
        }
    }
    changed
}

/// Whether going through `from` is the same as going straight to `to`.
fn falls_to(function: &Function, mut from: BlockId, to: BlockId) -> bool {
    for _ in 0..8 {
        match function[from].terminator {
            Terminator::Jump(next)
                if function[from].body.is_empty() && function[next].phis.is_empty() =>
            {
                from = next
            }
            _ => return false,
        }
        if from == to {
            return true;
        }
    }
    false
}

/// Whether every path to `block` has shown that `mask` holds in some lane.
fn has_a_lane(function: &Function, view: &View, mask: Value, block: BlockId) -> bool {
    let (mut pending, mut seen) = (vec![(mask, block)], FxHashSet::default());
    while let Some((mask, block)) = pending.pop() {
        let node = &function[mask];
        if matches!(node.op, Op::Const(1) | Op::Input(Input::Live)) || !seen.insert((mask, block)) {
            continue;
        }
        let is_made_here = view.anchor(mask) == block;
        if is_made_here && node.op != Op::Phi {
            return false;
        }
        for (edge, &from) in function[block].predecessors.iter().enumerate() {
            let mask = if is_made_here { node.args[edge] } else { mask };
            match function[from].terminator {
                Terminator::Branch { condition, none, .. }
                    if condition == mask && none != block => {}
                _ => pending.push((mask, from)),
            }
        }
    }
    true
}

/// Drops cross-lane operations on uniform values, and brings uniform branches to their plain form.
/// A branch on anything that isn't uniform is thus one on EXEC.
pub(super) fn use_uniformity(function: &mut Function, view: &View) -> bool {
    let facts = view.facts(function);
    let mut changed = false;
    for &id in &view.blocks {
        let Terminator::Branch { mut condition, mut any, mut none } = function[id].terminator
        else {
            continue;
        };
        // Code for a uniform condition tests `exec & condition`, and is skipped when EXEC is empty.
        // A program's own vote may have the same form, with a guard that holds in no lane.
        let unguarded = |vote: Value| match &function[function[vote].args[0]] {
            guarded if guarded.op == Op::Binary(Binary::And) => {
                let (guard, test) = (guarded.args[0], guarded.args[1]);
                (facts.is_uniform(test) && has_a_lane(function, view, guard, id)).then_some(test)
            }
            _ => None,
        };
        loop {
            condition = match function[condition].op {
                Op::Unary(Unary::Not) if facts.is_uniform(condition) => {
                    (any, none) = (none, any);
                    function[condition].args[0]
                }
                Op::Any if let Some(test) = unguarded(condition) => test,
                _ => break,
            };
            changed = true;
        }
        function[id].terminator = Terminator::Branch { condition, any, none };
    }
    let copies = view.values.iter().filter_map(|&value| {
        let source = match function[value].op {
            Op::Any | Op::Shuffle => function[value].args[0],
            Op::ReadFirst => function[value].args[1],
            _ => return None,
        };
        facts.is_uniform(source).then_some((value, source))
    });
    function.replace_uses(&copies.collect::<Vec<_>>()) | changed
}
