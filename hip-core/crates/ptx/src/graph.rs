//! Questions about a function's blocks and values that several passes ask.

use rdna::dominator_tree;
use rdna::ir::{Args, BlockId, Function, Node, Op, Terminator, Type, Value};
use rustc_hash::FxHashSet;

/// Adds a node that is in no block yet.
pub(crate) fn append(function: &mut Function, op: Op, args: &[Value], ty: Type) -> Value {
    function.push(Node { op, args: Args::from_slice(args), ty, origin: 0 })
}

/// A block's phis, and then its body.
pub(crate) fn values(function: &Function, id: BlockId) -> impl Iterator<Item = Value> {
    function[id].phis.iter().chain(&function[id].body).copied()
}

/// The block of each value.
pub(crate) fn homes(function: &Function) -> Vec<BlockId> {
    let mut homes = vec![BlockId::ENTRY; function.nodes.len()];
    for id in function.block_ids() {
        values(function, id).for_each(|value| homes[value.index()] = id);
    }
    homes
}

/// Which values an effect or a terminator reads, directly or through others.
pub(crate) fn needed(function: &Function) -> Vec<bool> {
    let effects = function.nodes.iter().filter(|node| node.op.is_effect());
    let mut pending: Vec<Value> = effects.flat_map(|node| node.args.iter().copied()).collect();
    pending.extend(function.blocks.iter().filter_map(|block| block.terminator.operand()));
    let mut needed = vec![false; function.nodes.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut needed[value.index()], true) {
            pending.extend(&function[value].args);
        }
    }
    needed
}

/// Each block with each value that may yet be read after its phis. The first block's are left out.
pub(crate) fn live(function: &Function) -> FxHashSet<(BlockId, Value)> {
    let mut reads = Vec::new();
    for id in function.block_ids() {
        let block = &function[id];
        let body = block.body.iter().flat_map(|&value| function[value].args.iter().copied());
        reads.extend(body.chain(block.terminator.operand()).map(|value| (id, value)));
        for &phi in &block.phis {
            reads.extend(block.predecessors.iter().copied().zip(function[phi].args.clone()));
        }
    }
    let (homes, mut live) = (homes(function), FxHashSet::default());
    while let Some((id, value)) = reads.pop() {
        let home = homes[value.index()];
        if home == id && function[value].op == Op::Phi {
            live.insert((id, value));
        } else if home != id && home != BlockId::ENTRY && live.insert((id, value)) {
            reads.extend(function[id].predecessors.iter().map(|&from| (from, value)));
        }
    }
    live
}

/// Which blocks are, or can lead to, one that is `wanted`.
pub(crate) fn leading_to(function: &Function, wanted: impl Fn(BlockId) -> bool) -> Vec<bool> {
    let mut pending: Vec<_> = function.block_ids().filter(|&id| wanted(id)).collect();
    let mut leads = vec![false; function.blocks.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut leads[id.index()], true) {
            pending.extend(&function[id].predecessors);
        }
    }
    leads
}

/// The blocks that can follow `start` on paths through nothing but blocks that are `open`.
pub(crate) fn following(
    function: &Function,
    start: BlockId,
    open: impl Fn(BlockId) -> bool,
) -> Vec<BlockId> {
    let mut pending = function[start].terminator.successors();
    let mut seen = vec![false; function.blocks.len()];
    let mut found = Vec::new();
    while let Some(id) = pending.pop() {
        if open(id) && !std::mem::replace(&mut seen[id.index()], true) {
            found.push(id);
            pending.extend(function[id].terminator.successors());
        }
    }
    found.sort_unstable();
    found
}

/// The first block that every path from each block to a `Return` passes, if there is one.
pub(crate) fn joins(function: &Function) -> Vec<Option<BlockId>> {
    let returns = |id: BlockId| function[id].terminator == Terminator::Return;
    let mut stack: Vec<_> =
        function.block_ids().filter(|&id| returns(id)).map(|id| (id, 0)).collect();
    let mut seen = vec![false; function.blocks.len()];
    let mut order = Vec::new();
    while let Some((id, next)) = stack.pop() {
        let Some(&from) = function[id].predecessors.get(next) else {
            order.push(Some(id));
            continue;
        };
        stack.push((id, next + 1));
        if !std::mem::replace(&mut seen[from.index()], true) {
            stack.push((from, 0));
        }
    }
    // `None` is the root, where all returns meet.
    order.push(None);
    order.reverse();
    let mut ranks = vec![None; function.blocks.len()];
    for (rank, id) in order.iter().flatten().enumerate() {
        ranks[id.index()] = Some(rank + 1);
    }
    let parents = dominator_tree(order.len(), |rank| {
        let next = order[rank].into_iter().flat_map(|id| function[id].terminator.successors());
        next.filter_map(|id| ranks[id.index()])
    });
    ranks.into_iter().map(|rank| order[parents[rank?]]).collect()
}
