//! Brings blocks and values to the form that consumers are promised.

use super::Site;
use super::cfg::{self, Dominators};
use crate::ir::{Block, BlockId, Function, Node, Terminator, Value};

/// Gives each edge that carries values to phis a block of its own, if its source has other edges.
pub(super) fn split_edges(function: &mut Function) {
    for to in function.block_ids() {
        for edge in 0..function[to].predecessors.len() {
            let from = function[to].predecessors[edge];
            if !function[to].phis.is_empty()
                && !matches!(function[from].terminator, Terminator::Jump(_))
            {
                let between = BlockId(function.blocks.len() as u32);
                function
                    .blocks
                    .push(Block { predecessors: vec![from], ..Block::new(Terminator::Jump(to)) });
                function[from]
                    .terminator
                    .retarget(|target| if target == to { between } else { target });
                function[to].predecessors[edge] = between;
            }
        }
    }
}

/// Appends each block to the one before it, where neither has another edge between them.
fn merge_chains(function: &mut Function) {
    for id in cfg::link(function) {
        while let Terminator::Jump(next) = function[id].terminator
            && function[next].predecessors == [id]
            && function[next].phis.is_empty()
        {
            let tail = std::mem::replace(&mut function[next], Block::new(Terminator::Return));
            for after in tail.terminator.successors() {
                function[after]
                    .predecessors
                    .iter_mut()
                    .filter(|from| **from == next)
                    .for_each(|from| *from = id);
            }
            function[id].body.extend(tail.body);
            function[id].terminator = tail.terminator;
        }
    }
}

/// Numbers blocks and values in order, with each loop in one piece, and turns origins into offsets.
pub(super) fn compact(mut old: Function, sites: &[Site]) -> Function {
    merge_chains(&mut old);
    let order = cfg::link(&mut old);
    let depths = Dominators::new(&old, &order).loop_depths(&old, &order);
    let order = cfg::reverse_postorder(&old, |block| depths[block.index()]);
    let values: Vec<_> =
        order.iter().flat_map(|&id| old[id].phis.iter().chain(&old[id].body)).copied().collect();

    let mut new_block = vec![BlockId::ENTRY; old.blocks.len()];
    (0..).zip(&order).for_each(|(index, id)| new_block[id.index()] = BlockId(index));
    let mut new_value = vec![Value(u32::MAX); old.nodes.len()];
    (0..).zip(&values).for_each(|(index, value)| new_value[value.index()] = Value(index));
    let renamed = |value: &Value| new_value[value.index()];

    let node = |&value: &Value| {
        let Node { op, ref args, ty, origin } = old[value];
        Node {
            op,
            args: args.iter().map(renamed).collect(),
            ty,
            origin: sites[origin as usize].offset,
        }
    };
    let block = |&id: &BlockId| {
        let mut terminator = old[id].terminator.clone();
        terminator.retarget(|target| new_block[target.index()]);
        terminator.operand_mut().into_iter().for_each(|operand| *operand = renamed(operand));
        Block {
            predecessors: old[id].predecessors.iter().map(|from| new_block[from.index()]).collect(),
            phis: old[id].phis.iter().map(renamed).collect(),
            body: old[id].body.iter().map(renamed).collect(),
            terminator,
        }
    };
    Function { nodes: values.iter().map(node).collect(), blocks: order.iter().map(block).collect() }
}
