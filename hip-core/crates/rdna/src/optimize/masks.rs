//! Lane masks: turning them from words into `Bool`s, and reasoning about them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::View;
use super::bdd::{Diagrams, FALSE, Formula, Rewrite, TRUE};
use crate::ir::{Args, Binary, BlockId, Function, Op, Type, Unary, Value};

/// Where a lane reads its bit of a word that logic or a phi made, does that logic on the bits
/// instead. Only true lane masks thus become `Bool`s; their words go unless something else reads them.
pub(super) fn make_predicates(function: &mut Function, view: &View) -> bool {
    let mut pending: Vec<_> =
        view.values.iter().copied().filter(|&value| function[value].op == Op::LaneBit).collect();
    let mut bit_of: FxHashMap<_, _> =
        pending.iter().map(|&bit| (function[bit].args[0], bit)).collect();
    let mut changed = false;
    while let Some(bit) = pending.pop() {
        let word = function[bit].args[0];
        let (op, args) = (function[word].op, function[word].args.clone());
        let mut bit_of = |function: &mut Function, word: Value| {
            *bit_of.entry(word).or_insert_with(|| {
                pending.push(function.derive(word, Op::LaneBit, Type::Bool, &[word]));
                pending[pending.len() - 1]
            })
        };
        let (op, args): (_, Args) = match op {
            Op::Phi
            | Op::Unary(Unary::Not)
            | Op::Binary(Binary::And | Binary::Or | Binary::Xor) => {
                (op, args.iter().map(|&arg| bit_of(function, arg)).collect())
            }
            Op::Select => {
                let opposite = function.derive(word, Op::Unary(Unary::Not), Type::Bool, &args[..1]);
                let sides = [(args[0], args[1]), (opposite, args[2])].map(|(when, side)| {
                    let side = bit_of(function, side);
                    function.derive(word, Op::Binary(Binary::And), Type::Bool, &[when, side])
                });
                (Op::Binary(Binary::Or), sides[..].into())
            }
            _ => continue,
        };
        if op == Op::Phi {
            function[view.anchor(word)].phis.push(bit);
        }
        (function[bit].op, function[bit].args) = (op, args);
        changed = true;
    }
    changed
}

/// Each `Bool` of a function as a formula, for one lane, over the comparisons and phis under it.
pub(super) struct Logic {
    pub(super) diagrams: Diagrams,
    formulas: Vec<Formula>,
    /// The value that each variable stands for.
    atoms: Vec<Value>,
}

impl Logic {
    pub(super) fn of(function: &Function, view: &View) -> Self {
        // What is learned about an inner loop can show that the loop around it shrinks too.
        let mut shrinking = FxHashSet::default();
        for _ in 0..4 {
            let mut logic = Self::assuming(function, view, &shrinking);
            let known = shrinking.len();
            for &block in &view.blocks {
                for phi in LoopMask::all(function, view, block) {
                    if phi.back.iter().all(|&arg| logic.implies(arg, phi.value)) {
                        shrinking.insert(phi.value);
                    }
                }
            }
            if shrinking.len() == known {
                return logic;
            }
        }
        Self::assuming(function, view, &shrinking)
    }

    /// The loop phis in `shrinking` never gain a lane.
    fn assuming(function: &Function, view: &View, shrinking: &FxHashSet<Value>) -> Self {
        let mut logic = Self {
            diagrams: Diagrams::default(),
            formulas: vec![FALSE; function.nodes.len()],
            atoms: vec![Value(0)],
        };
        for &value in view.values.iter().filter(|&&value| function[value].ty == Type::Bool) {
            let node = &function[value];
            let composed = if node.op == Op::Phi {
                logic.phi(function, view, value, shrinking.contains(&value))
            } else {
                let args: SmallVec<[_; 4]> =
                    node.args.iter().map(|&arg| logic.formula(arg)).collect();
                logic.diagrams.logic(node.op, &args)
            };
            logic.formulas[value.index()] = composed.unwrap_or_else(|| logic.atom(value));
        }
        logic
    }

    fn atom(&mut self, value: Value) -> Formula {
        self.atoms.push(value);
        self.diagrams.variable(self.atoms.len() as u32 - 1)
    }

    /// A phi is a new variable, but it holds only where one of its arguments may.
    fn phi(
        &mut self,
        function: &Function,
        view: &View,
        phi: Value,
        shrinks: bool,
    ) -> Option<Formula> {
        let block = view.anchor(phi);
        let mut incoming = Vec::new();
        for (&from, &arg) in function[block].predecessors.iter().zip(&function[phi].args) {
            match view.tree.is_back_edge(from, block) {
                true if shrinks => {}
                true => return None,
                false => incoming.push(self.formula(arg)),
            }
        }
        let any = incoming.iter().try_fold(FALSE, |any, &arg| self.diagrams.or(any, arg))?;
        let rule = |variable: u32| match view.precedes(self.atoms[variable as usize], block) {
            true => Rewrite::Keep,
            false => Rewrite::Forget,
        };
        let bound = self.diagrams.rewrite(any, &rule)?;
        let atom = self.atom(phi);
        self.diagrams.and(bound, atom)
    }

    pub(super) fn formula(&self, value: Value) -> Formula {
        self.formulas[value.index()]
    }

    fn implies(&mut self, a: Value, b: Value) -> bool {
        self.diagrams.implies(self.formula(a), self.formula(b))
    }

    /// What must hold on edge number `edge` into `block` for `formula` to hold at some later time.
    pub(super) fn before(
        &mut self,
        function: &Function,
        view: &View,
        formula: Formula,
        block: BlockId,
        edge: usize,
    ) -> Formula {
        let rule = |variable: u32| match self.atoms[variable as usize] {
            atom if view.precedes(atom, block) => Rewrite::Keep,
            atom if function[atom].op == Op::Phi && view.anchor(atom) == block => {
                Rewrite::Replace(self.formulas[function[atom].args[edge].index()])
            }
            _ => Rewrite::Forget,
        };
        self.diagrams.rewrite(formula, &rule).unwrap_or(TRUE)
    }
}

/// A `Bool` phi at the head of a loop with one way in.
struct LoopMask {
    value: Value,
    entry: Value,
    back: Args,
}

impl LoopMask {
    fn all(function: &Function, view: &View, block: BlockId) -> Vec<Self> {
        let masks = function[block].phis.iter().filter(|&&phi| function[phi].ty == Type::Bool);
        let split = |&value: &Value| {
            let edges = || function[block].predecessors.iter().zip(&function[value].args);
            let side = |back| {
                edges()
                    .filter(move |edge| view.tree.is_back_edge(*edge.0, block) == back)
                    .map(|edge| *edge.1)
            };
            let (entries, back): (Args, Args) = (side(false).collect(), side(true).collect());
            let is_single =
                entries.iter().all(|&entry| entry == entries[0] && view.precedes(entry, block));
            (is_single && !back.is_empty()).then(|| Self { value, entry: entries[0], back })
        };
        masks.filter_map(split).collect()
    }
}

/// Replaces each mask by an earlier one that is provably equal. This is what shows that EXEC after
/// an `if` or a loop is what it was before.
pub(super) fn unify(function: &mut Function, view: &View) -> bool {
    let (mut logic, facts) = (Logic::of(function, view), view.facts(function));
    let mut pairs = Vec::new();
    let mut first_with: FxHashMap<Formula, Value> = FxHashMap::default();
    for &value in &view.values {
        let formula = logic.formula(value);
        if function[value].ty != Type::Bool || function.constant(value).is_some() {
            continue;
        }
        let first = *first_with.entry(formula).or_insert(value);
        let is_available = view.tree.dominates(view.anchor(first), view.anchor(value));
        if formula == TRUE || formula == FALSE {
            pairs.push((
                value,
                function.derive(value, Op::Const((formula == TRUE).into()), Type::Bool, &[]),
            ));
        } else if first != value
            && is_available
            && (facts.is_uniform(first) || !facts.is_uniform(value))
        {
            pairs.push((value, first));
        }
    }
    if function.replace_uses(&pairs) {
        return true;
    }
    for &block in &view.blocks {
        let masks = LoopMask::all(function, view, block);
        let empty_at_first: Vec<_> =
            masks.iter().filter(|mask| function.constant(mask.entry) == Some(0)).collect();
        for done in empty_at_first {
            let others = masks.iter().filter(|mask| function.constant(mask.entry) != Some(0));
            if let Some(running) = others
                .into_iter()
                .find(|running| partitions(&mut logic, running, done) == Some(true))
            {
                let stopped = function.derive(
                    done.value,
                    Op::Unary(Unary::Not),
                    Type::Bool,
                    &[running.value],
                );
                pairs.push((
                    done.value,
                    function.derive(
                        done.value,
                        Op::Binary(Binary::And),
                        Type::Bool,
                        &[running.entry, stopped],
                    ),
                ));
            }
        }
    }
    function.replace_uses(&pairs)
}

/// Whether each trip round a loop only moves lanes between the two masks. A divergent loop gathers
/// its finished lanes so, and they are then those that entered and no longer run.
fn partitions(logic: &mut Logic, running: &LoopMask, done: &LoopMask) -> Option<bool> {
    let (now, over) = (logic.formula(running.value), logic.formula(done.value));
    let (all, both) = (logic.diagrams.or(now, over)?, logic.diagrams.and(now, over)?);
    for (&next_now, &next_over) in running.back.iter().zip(&done.back) {
        let (now, over) = (logic.formula(next_now), logic.formula(next_over));
        let overlap = logic.diagrams.and(now, over)?;
        if logic.diagrams.or(now, over)? != all || !logic.diagrams.implies(overlap, both) {
            return Some(false);
        }
    }
    Some(true)
}
