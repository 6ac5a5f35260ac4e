//! Folds the lane masks that a thread's own path decides.
//!
//! A thread that took a branch alone knows the condition, and so usually that its lane is active.
//! Guards, selects and the algebra that keeps inactive lanes' bits then go. Control flow stays.

use rdna::Dominators;
use rdna::bdd::{Diagrams, FALSE, Formula, TRUE};
use rdna::ir::{Binary, BlockId, Function, Input, Op, Terminator, Type, Value};

use crate::divergence::Plan;
use crate::graph;

/// What is learnt at a loop's end reaches its start in the next round, so deep nests take several.
const MAX_ROUNDS: usize = 12;

pub(crate) fn masks(function: &mut Function, plan: &Plan) {
    let constants = [0, 1].map(|bit| graph::append(function, Op::Const(bit), &[], Type::Bool));
    function[BlockId::ENTRY].body.splice(..0, constants);
    let dominators = Dominators::of(function);
    let count = function.nodes.len();
    let mut folder = Folder {
        function,
        plan,
        constants,
        aliases: vec![None; count],
        formulas: Diagrams::default(),
        meanings: Vec::new(),
        changed: true,
    };
    for _ in 0..MAX_ROUNDS {
        if !std::mem::take(&mut folder.changed) {
            break;
        }
        folder.formulas = Diagrams::default();
        folder.meanings = vec![None; count];
        let mut paths = vec![TRUE; folder.function.blocks.len()];
        for id in folder.function.block_ids() {
            paths[id.index()] = folder.enter(id, paths[dominators.parent(id).index()]);
            folder.block(id, paths[id.index()]);
        }
    }
}

struct Folder<'a> {
    function: &'a mut Function,
    plan: &'a Plan,
    /// False and true.
    constants: [Value; 2],
    /// What each value has turned out to equal. Its node stays, for any reader not yet revisited.
    aliases: Vec<Option<Value>>,
    formulas: Diagrams,
    meanings: Vec<Option<Formula>>,
    changed: bool,
}

impl Folder<'_> {
    /// What holds in a block, given what holds in its dominator.
    fn enter(&mut self, id: BlockId, path: Formula) -> Formula {
        let [from] = self.function[id].predecessors[..] else { return path };
        let Terminator::Branch { condition, any, none } = self.function[from].terminator else {
            return path;
        };
        let condition = self.meaning(condition);
        let narrowed = if id != any {
            self.formulas.and_not(path, condition)
        } else if id != none && !self.plan.votes(from) {
            self.formulas.and(condition, path)
        } else {
            None
        };
        narrowed.unwrap_or(path)
    }

    fn block(&mut self, id: BlockId, path: Formula) {
        for value in graph::values(self.function, id).collect::<Vec<_>>() {
            if self.aliases[value.index()].is_some() {
                continue;
            }
            if self.function[value].op != Op::Phi {
                (0..self.function[value].args.len()).for_each(|i| self.refine_arg(value, i, path));
            }
            self.aliases[value.index()] = self.simplify(value);
            self.changed |= self.aliases[value.index()].is_some();
            if self.function[value].ty == Type::Bool {
                self.meanings[value.index()] = self.formula(value);
            }
        }
        match self.function[id].terminator {
            Terminator::Branch { condition, any, none } => {
                let condition = self.refine(condition, path);
                self.function[id].terminator = Terminator::Branch { condition, any, none };
            }
            Terminator::Jump(to) => {
                let edge = self.function[to].predecessors.iter().position(|&from| from == id);
                for phi in self.function[to].phis.clone() {
                    self.refine_arg(phi, edge.expect("a jump's target lists it"), path);
                }
            }
            _ => {}
        }
    }

    fn refine_arg(&mut self, value: Value, index: usize, path: Formula) {
        self.function[value].args[index] = self.refine(self.function[value].args[index], path);
    }

    /// The simplest value that equals `original` wherever `path` holds.
    fn refine(&mut self, original: Value, path: Formula) -> Value {
        let mut value = original;
        while let Some(alias) = self.aliases[value.index()] {
            value = alias;
        }
        if self.function[value].ty == Type::Bool {
            let meaning = self.meaning(value);
            if let Some(bit) = self.function.constant(value) {
                value = self.constants[bit as usize];
            } else if self.formulas.choose(path, meaning, TRUE) == Some(TRUE) {
                value = self.constants[1];
            } else if self.formulas.and(path, meaning) == Some(FALSE) {
                value = self.constants[0];
            }
        }
        self.changed |= value != original;
        value
    }

    fn meaning(&mut self, value: Value) -> Formula {
        *self.meanings[value.index()].get_or_insert_with(|| self.formulas.fresh())
    }

    /// A `Bool` in terms of those that it is made from.
    fn formula(&mut self, value: Value) -> Option<Formula> {
        let node = self.function[value].clone();
        if matches!(node.op, Op::Phi | Op::Compare(..)) {
            return None;
        }
        let args: Vec<_> = node.args.iter().map(|&arg| self.meaning(arg)).collect();
        self.formulas.logic(node.op, &args)
    }

    /// An older value that this one equals.
    fn simplify(&self, value: Value) -> Option<Value> {
        let [no, yes] = self.constants;
        let node = &self.function[value];
        match (node.op, &node.args[..]) {
            (Op::Input(Input::Live), _) if self.plan.drops_idle_lanes => Some(yes),
            (Op::Select, &[test, a, b]) if test == yes || a == b => Some(a),
            (Op::Select, &[test, _, b]) if test == no => Some(b),
            (Op::Binary(op), &[a, b]) => {
                let neutral = if op == Binary::And { yes } else { no };
                (a == neutral).then_some(b).or((b == neutral).then_some(a))
            }
            (Op::Phi, args) => {
                let mut others = args.iter().filter(|&&arg| arg != value);
                let first = others.next()?;
                others.all(|arg| arg == first).then_some(*first)
            }
            _ => None,
        }
    }
}
