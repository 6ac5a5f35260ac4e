//! What the passes need to know about a function whose pure nodes float.

use std::cell::OnceCell;

use super::cfg::{self, Dominators};
use crate::ir::{Args, BlockId, Function, Node, Op, Type, Value};
use crate::{Facts, Shape};

pub(super) struct View {
    /// The reachable blocks, in reverse postorder.
    pub(super) blocks: Vec<BlockId>,
    pub(super) tree: Dominators,
    /// The live values. Each follows its arguments, but for those that reach a phi by a back edge.
    pub(super) values: Vec<Value>,
    /// The block of a phi or an effect; for a pure value, the first in which it can be computed.
    anchors: Vec<Option<BlockId>>,
    shape: Shape,
    facts: OnceCell<Facts>,
}

impl View {
    /// Also drops the phis and loads that nothing needs.
    pub(super) fn new(function: &mut Function, shape: Shape) -> Self {
        let blocks = cfg::link(function);
        drop_unused(function);
        let tree = Dominators::new(function, &blocks);
        let anchors = vec![None; function.nodes.len()];
        let mut view = Self {
            blocks: Vec::new(),
            tree,
            values: Vec::new(),
            anchors,
            shape,
            facts: OnceCell::new(),
        };
        for &id in &blocks {
            let block = &function[id];
            for &value in block.phis.iter().chain(&block.body) {
                if function[value].op != Op::Phi {
                    function[value].args.iter().for_each(|&arg| view.add_pure(function, arg));
                }
                view.anchors[value.index()] = Some(id);
                view.values.push(value);
            }
            for value in outgoing(function, id) {
                view.add_pure(function, value);
            }
        }
        Self { blocks, ..view }
    }

    fn add_pure(&mut self, function: &Function, root: Value) {
        let mut stack: Args = Args::from_slice(&[root]);
        while let Some(&value) = stack.last() {
            let args = &function[value].args;
            if self.anchors[value.index()].is_some() {
                stack.pop();
            } else if let Some(&arg) = args.iter().find(|arg| self.anchors[arg.index()].is_none()) {
                stack.push(arg);
            } else {
                let lowest = args
                    .iter()
                    .map(|&arg| self.anchor(arg))
                    .max_by_key(|&block| self.tree.rank(block));
                self.anchors[value.index()] = Some(lowest.unwrap_or(BlockId::ENTRY));
                self.values.push(value);
            }
        }
    }

    pub(super) fn anchor(&self, value: Value) -> BlockId {
        self.anchors[value.index()].unwrap_or(BlockId::ENTRY)
    }

    /// Whether `value` is known before `block` starts, and stays the same on each edge into it.
    pub(super) fn precedes(&self, value: Value, block: BlockId) -> bool {
        self.tree.strictly_dominates(self.anchor(value), block)
    }

    pub(super) fn facts(&self, function: &Function) -> &Facts {
        self.facts.get_or_init(|| Facts::in_order(function, self.shape, &self.values))
    }
}

/// The values that a block's end uses: what it tests, and what it passes to phis.
pub(super) fn outgoing(function: &Function, id: BlockId) -> impl Iterator<Item = Value> {
    let terminator = &function[id].terminator;
    let passed = terminator.successors().into_iter().flat_map(move |next| {
        let edge = function[next].predecessors.iter().position(|&from| from == id);
        function[next].phis.iter().filter_map(move |&phi| Some(function[phi].args[edge?]))
    });
    terminator.operand().into_iter().chain(passed)
}

fn drop_unused(function: &mut Function) {
    let is_needed = |value: &Value| match function[*value].op {
        Op::Load(access) => access.coherent,
        Op::Image(image) => image.is_store(),
        Op::Matrix(_) => false,
        _ => true,
    };
    let roots = function.blocks.iter().flat_map(|block| {
        block.body.iter().copied().filter(is_needed).chain(block.terminator.operand())
    });
    let mut pending: Vec<_> = roots.collect();
    let mut live = vec![false; function.nodes.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.extend(&function[value].args);
        }
    }
    for block in &mut function.blocks {
        block.phis.retain(|phi| live[phi.index()]);
        block.body.retain(|effect| live[effect.index()]);
    }
}

impl Function {
    /// Adds a node with the origin of `beside`.
    pub(super) fn derive(&mut self, beside: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        self.push(Node { op, args: args.into(), ty, origin: self[beside].origin })
    }

    /// Makes each use of a pair's first value a use of its second. Says whether there was a pair.
    pub(super) fn replace_uses(&mut self, pairs: &[(Value, Value)]) -> bool {
        if pairs.is_empty() {
            return false;
        }
        let mut next = vec![None; self.nodes.len()];
        pairs.iter().for_each(|&(old, new)| next[old.index()] = Some(new));
        let args = self.nodes.iter_mut().flat_map(|node| &mut node.args);
        for value in
            args.chain(self.blocks.iter_mut().filter_map(|block| block.terminator.operand_mut()))
        {
            while let Some(new) = next[value.index()] {
                *value = new;
            }
        }
        true
    }
}
