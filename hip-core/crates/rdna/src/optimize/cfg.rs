//! The control-flow graph: order, dominators and loops.

use crate::ir::{Block, BlockId, Function, Terminator};

/// The reachable blocks in reverse postorder. Of two successors, the one that `depth` ranks higher
/// comes first, and then the one that lanes want.
pub(crate) fn reverse_postorder(
    function: &Function,
    depth: impl Fn(BlockId) -> u32,
) -> Vec<BlockId> {
    let successors = |block: BlockId| {
        let mut next = function[block].terminator.successors();
        next.sort_by_key(|&next| std::cmp::Reverse(depth(next)));
        (block, next)
    };
    let mut seen = vec![false; function.blocks.len()];
    let (mut order, mut stack) = (Vec::new(), vec![successors(BlockId::ENTRY)]);
    while let Some((block, rest)) = stack.last_mut() {
        match rest.pop() {
            Some(next) if std::mem::replace(&mut seen[next.index()], true) => {}
            Some(next) => stack.push(successors(next)),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Brings predecessors and phis in line with terminators that have lost edges, and empties the
/// blocks that nothing reaches. Gives the others in reverse postorder.
pub(crate) fn link(function: &mut Function) -> Vec<BlockId> {
    let order = reverse_postorder(function, |_| 0);
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    for &block in &order {
        for next in function[block].terminator.successors() {
            if incoming[next.index()].last() != Some(&block) {
                incoming[next.index()].push(block);
            }
        }
    }
    for (id, new) in function.block_ids().zip(incoming) {
        if new.is_empty() && id != BlockId::ENTRY {
            function[id] = Block::new(Terminator::Return);
        } else if new != function[id].predecessors {
            let old = std::mem::replace(&mut function[id].predecessors, new.clone());
            let kept: Vec<_> =
                new.iter().filter_map(|from| old.iter().position(|was| was == from)).collect();
            for phi in function[id].phis.clone() {
                function[phi].args = kept.iter().map(|&index| function[phi].args[index]).collect();
            }
        }
    }
    order
}

/// The immediate dominator of each node of a graph, by Cooper, Harvey and Kennedy's iteration. Nodes
/// are numbered in reverse postorder, and `into` lists those that lead to one. The root, 0, is its own.
pub fn dominator_tree<I: Iterator<Item = usize>>(
    nodes: usize,
    into: impl Fn(usize) -> I,
) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; nodes];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for node in 1..nodes {
            let known = into(node).filter(|&from| parents[from] != UNKNOWN);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (a.min(b), parents[a.max(b)]);
                }
                a
            });
            let parent = common.unwrap_or(0);
            changed |= std::mem::replace(&mut parents[node], parent) != parent;
        }
    }
    parents
}

/// The dominator tree of a function whose predecessors are up to date.
pub struct Dominators {
    /// Each block's place in reverse postorder.
    rank: Vec<u32>,
    parent: Vec<BlockId>,
    /// The interval that each block's subtree covers in a preorder of the tree.
    span: Vec<(u32, u32)>,
}

impl Dominators {
    /// For a function from [`translate`](crate::translate), whose blocks are in reverse postorder.
    pub fn of(function: &Function) -> Self {
        Self::new(function, &Vec::from_iter(function.block_ids()))
    }

    /// `order` is the reachable blocks in reverse postorder.
    pub(crate) fn new(function: &Function, order: &[BlockId]) -> Self {
        let count = function.blocks.len();
        let mut tree = Self {
            rank: vec![0; count],
            parent: vec![BlockId::ENTRY; count],
            span: vec![(0, 1); count],
        };
        for (rank, block) in (0..).zip(order) {
            tree.rank[block.index()] = rank;
        }
        let parents = dominator_tree(order.len(), |rank| {
            function[order[rank]].predecessors.iter().map(|&from| tree.rank(from) as usize)
        });
        for (block, parent) in order.iter().zip(parents) {
            tree.parent[block.index()] = order[parent];
        }
        let mut size = vec![1; count];
        for &block in order[1..].iter().rev() {
            size[tree.parent(block).index()] += size[block.index()];
        }
        for &block in &order[1..] {
            let next_free = &mut tree.span[tree.parent[block.index()].index()].1;
            let start = std::mem::replace(next_free, *next_free + size[block.index()]);
            tree.span[block.index()] = (start, start + 1);
        }
        tree
    }

    /// The immediate dominator; the entry is its own.
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.parent[block.index()]
    }

    pub(crate) fn rank(&self, block: BlockId) -> u32 {
        self.rank[block.index()]
    }

    pub(crate) fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank(from) >= self.rank(to)
    }

    /// A block dominates itself.
    pub fn dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        let (start, end) = self.span[upper.index()];
        (start..end).contains(&self.span[lower.index()].0)
    }

    pub(crate) fn strictly_dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        upper != lower && self.dominates(upper, lower)
    }

    /// The lowest block that dominates both.
    pub fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self.rank(a) > self.rank(b) { a = self.parent(a) } else { b = self.parent(b) }
        }
        a
    }

    /// How many natural loops hold each block.
    pub(crate) fn loop_depths(&self, function: &Function, order: &[BlockId]) -> Vec<u32> {
        let mut depths = vec![0; function.blocks.len()];
        let mut visited_for = vec![BlockId::ENTRY; function.blocks.len()];
        for &header in order {
            let latches =
                function[header].predecessors.iter().filter(|&&from| self.dominates(header, from));
            let mut pending: Vec<_> = latches.copied().collect();
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut visited_for[block.index()], header) != header {
                    depths[block.index()] += 1;
                    if block != header {
                        pending.extend(&function[block].predecessors);
                    }
                }
            }
        }
        depths
    }
}
