//! Passes over phis.

use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use crate::ir::{Binary, Early, Function, Op, Type, Unary, Value};

/// Removes the phis that only one value reaches, however many loops it goes round, and those that
/// repeat another.
pub(super) fn remove_redundant(function: &mut Function, view: &View) -> bool {
    let phis =
        || view.blocks.iter().flat_map(|&id| function[id].phis.iter().map(move |&phi| (id, phi)));
    // What each value is a copy of. A phi starts as nothing, and ends as itself if sources differ.
    let mut source: Vec<_> =
        (0..function.nodes.len() as u32).map(|index| Some(Value(index))).collect();
    phis().for_each(|(_, phi)| source[phi.index()] = None);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (_, phi) in phis() {
            if source[phi.index()] != Some(phi) {
                let sources = function[phi]
                    .args
                    .iter()
                    .filter(|&&arg| arg != phi)
                    .filter_map(|arg| source[arg.index()]);
                let new = sources.reduce(|a, b| if a == b { a } else { phi });
                changed |= std::mem::replace(&mut source[phi.index()], new) != new;
            }
        }
    }
    let mut first_like = FxHashMap::default();
    let pairs = phis().filter_map(|(block, phi)| {
        let args = &function[phi].args;
        // An undefined argument may be taken for the other, if that needs no computing.
        let mut defined = args
            .iter()
            .filter(|&&arg| arg != phi && function[arg].op != Op::Early(Early::Undefined));
        let only = defined
            .next()
            .filter(|&&first| defined.all(|&arg| arg == first) && view.precedes(first, block));
        let free = only.copied().filter(|&only| {
            function[only].args.is_empty() || matches!(function[only].op, Op::Phi | Op::Part(_))
        });
        let new = source[phi.index()].filter(|&source| source != phi).or(free);
        Some((phi, new.unwrap_or_else(|| *first_like.entry((block, args)).or_insert(phi))))
            .filter(|pair| pair.1 != phi)
    });
    function.replace_uses(&pairs.collect::<Vec<_>>())
}

/// Makes one 64-bit phi of two that are used as a pair.
pub(super) fn join_halves(function: &mut Function, view: &View) -> bool {
    let (mut joined, mut pairs) = (FxHashSet::default(), Vec::new());
    let mut pending: Vec<_> = view
        .values
        .iter()
        .copied()
        .filter(|&value| function[value].op == Op::Binary(Binary::Pair))
        .collect();
    while let Some(pair) = pending.pop() {
        let (low, high) = (function[pair].args[0], function[pair].args[1]);
        let is_free_phi = |half: Value| function[half].op == Op::Phi && !joined.contains(&half);
        if low == high
            || !is_free_phi(low)
            || !is_free_phi(high)
            || view.anchor(low) != view.anchor(high)
        {
            continue;
        }
        joined.extend([low, high]);
        let halves: Vec<_> =
            function[low].args.iter().zip(&function[high].args).map(|(&a, &b)| [a, b]).collect();
        let args: Vec<_> = halves
            .iter()
            .map(|halves| function.derive(halves[1], Op::Binary(Binary::Pair), Type::B64, halves))
            .collect();
        let whole = function.derive(low, Op::Phi, Type::B64, &args);
        function[view.anchor(low)].phis.push(whole);
        pending.extend(args);
        for (half, op) in [(low, Unary::Low), (high, Unary::High)] {
            pairs.push((half, function.derive(half, Op::Unary(op), Type::B32, &[whole])));
        }
    }
    function.replace_uses(&pairs)
}
