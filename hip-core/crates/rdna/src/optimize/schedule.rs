//! Gives each floating node a place.
//!
//! AMD's compiler has already ordered the code to keep few values alive, so a node stays as near its
//! instruction as its arguments and uses allow, unless it can leave a loop.

use super::view::outgoing;
use super::{Site, View};
use crate::ir::{BlockId, Function, Op, Value};

pub(super) fn place(function: &mut Function, view: &View, sites: &[Site]) {
    let mut parts = vec![Vec::new(); function.nodes.len()];
    for &value in view.values.iter().filter(|&&value| matches!(function[value].op, Op::Part(_))) {
        parts[function[value].args[0].index()].push(value);
    }
    let mut placed = vec![false; function.nodes.len()];
    let mut floating = choose_blocks(function, view, sites);
    for &id in &view.blocks {
        let (effects, floating) =
            (std::mem::take(&mut function[id].body), &mut floating[id.index()]);
        function[id].phis.iter().for_each(|phi| placed[phi.index()] = true);
        // How many of the block's effects come before each node: its instruction's share, or more.
        let mut turn = rustc_hash::FxHashMap::default();
        turn.extend(effects.iter().zip(1..).flat_map(|(&effect, count)| {
            parts[effect.index()]
                .iter()
                .chain([&effect])
                .map(move |&value| (value, count))
                .collect::<Vec<_>>()
        }));
        for &value in floating.iter() {
            let earlier =
                effects.partition_point(|&effect| function[effect].origin < function[value].origin);
            let needed = function[value].args.iter().filter_map(|arg| turn.get(arg).copied());
            turn.insert(value, needed.fold(earlier, usize::max));
        }
        floating.sort_by_key(|value| (turn[value], function[*value].origin));

        let (mut body, mut floating) = (Vec::new(), floating.iter().copied().peekable());
        for count in 0..=effects.len() {
            let due = std::iter::from_fn(|| floating.next_if(|value| turn[value] <= count));
            let mut stack: Vec<_> = due.chain(effects.get(count).copied()).collect();
            stack.reverse();
            while let Some(&value) = stack.last() {
                if let Some(&arg) = function[value].args.iter().find(|arg| !placed[arg.index()]) {
                    stack.push(arg);
                } else if !placed[stack.remove(stack.len() - 1).index()] {
                    for &value in [value].iter().chain(&parts[value.index()]) {
                        placed[value.index()] = true;
                        body.push(value);
                    }
                }
            }
        }
        function[id].body = body;
    }
}

/// The floating nodes of each block, with arguments before their users. Parts are left out.
fn choose_blocks(function: &Function, view: &View, sites: &[Site]) -> Vec<Vec<Value>> {
    let (tree, depths) = (&view.tree, view.tree.loop_depths(function, &view.blocks));
    // The lowest block that comes before all of a value's uses.
    let mut latest: Vec<Option<BlockId>> = vec![None; function.nodes.len()];
    let note_use = |latest: &mut [Option<BlockId>], value: Value, block| {
        latest[value.index()] =
            Some(latest[value.index()].map_or(block, |other| tree.common(other, block)));
    };
    for &id in &view.blocks {
        outgoing(function, id).for_each(|value| note_use(&mut latest, value, id));
    }
    let mut floating = vec![Vec::new(); function.blocks.len()];
    for &value in view.values.iter().rev() {
        let (node, earliest) = (&function[value], view.anchor(value));
        let mut block = earliest;
        if matches!(node.op, Op::Phi | Op::Part(_)) {
            continue;
        }
        if !node.op.is_effect() {
            if !node.args.is_empty() {
                let up = |&block: &BlockId| (block != earliest).then(|| tree.parent(block));
                let home = sites[node.origin as usize].block;
                let choices = std::iter::successors(latest[value.index()], up);
                block = choices
                    .min_by_key(|&block| (depths[block.index()], block != home))
                    .unwrap_or(earliest);
            }
            floating[block.index()].push(value);
        }
        node.args
            .iter()
            .filter(|&&arg| !function[arg].args.is_empty())
            .for_each(|&arg| note_use(&mut latest, arg, block));
    }
    floating.iter_mut().for_each(|values| values.reverse());
    floating
}
