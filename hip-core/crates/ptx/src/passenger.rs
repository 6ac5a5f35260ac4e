//! Proves that a lane loses nothing by skipping the code that a branch on a mask guards.
//!
//! A wave that takes the branch carries along the lanes in which the mask is off. Such a passenger
//! still computes, and scalar results reach it. Compilers never let it use them, but the machine
//! code doesn't say so, and hand-written code may.
//!
//! So two copies of one such lane run here, on symbols. The rider follows the wave to the join, and
//! must store nothing on the way. The skipper goes straight there. Then they go on side by side
//! until they agree on every live value, and what they disagree on must never have an effect.
//!
//! Both take later branches as the plan says. That is enough: a wave's run becomes a thread's by
//! removing its last ride, again and again.

use std::collections::{BTreeMap, BTreeSet};

use rdna::bdd::{Diagrams, FALSE, Formula, TRUE};
use rdna::ir::{BlockId, Function, Op, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph;

/// The most nodes that one proof may evaluate.
const BUDGET: usize = 20_000;

/// What the two copies hold for one value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Symbol {
    /// A `Bool`: the rider's, and the skipper's.
    Flag([Formula; 2]),
    /// What this value was at the branch, or would have been.
    Same(Value),
    /// Something that they agree on unless this holds.
    Differs(Formula),
}

#[derive(Clone)]
struct State {
    /// What is known to hold.
    path: Formula,
    /// The live values that have changed since the branch.
    symbols: BTreeMap<Value, Symbol>,
}

/// All the states in which a block is entered.
struct Entry {
    state: State,
    visited: bool,
    /// The flags that stand for anything at all.
    free: FxHashSet<Value>,
}

/// Each method that returns an `Option` gives `None` if the proof fails or grows too large.
pub(crate) struct Prover<'a> {
    function: &'a Function,
    live: FxHashSet<(BlockId, Value)>,
    formulas: Diagrams,
    /// Each `Bool` at the branch, in terms of those that it is made from.
    initial: Vec<Formula>,
    /// Whether the rider is running alone.
    riding: bool,
    budget: usize,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(function: &'a Function) -> Self {
        let mut formulas = Diagrams::default();
        let mut initial = vec![FALSE; function.nodes.len()];
        for value in function.block_ids().flat_map(|id| graph::values(function, id)) {
            let node = &function[value];
            if node.ty == Type::Bool {
                let args: Vec<_> = node.args.iter().map(|arg| initial[arg.index()]).collect();
                let formula = formulas.logic(node.op, &args);
                initial[value.index()] = formula.unwrap_or_else(|| formulas.fresh());
            }
        }
        Self { function, live: graph::live(function), formulas, initial, riding: true, budget: 0 }
    }

    /// Whether a thread may take the branch that ends `head` alone, if the warp takes those in
    /// `votes` together. With no `join`, the skipper has nothing left to do.
    pub(crate) fn may_skip(
        &mut self,
        head: BlockId,
        join: Option<BlockId>,
        votes: &[bool],
    ) -> bool {
        self.prove(head, join, votes).is_some()
    }

    /// Whether a thread in which `live`, a value of the first block, is false may end at once.
    pub(crate) fn may_drop(&mut self, live: Value, votes: &[bool]) -> bool {
        let start = self.start(live);
        start.and_then(|start| self.explore(BlockId::ENTRY, start, None, votes)).is_some()
    }

    /// Begins a proof about a lane in which `mask` is off.
    fn start(&mut self, mask: Value) -> Option<State> {
        (self.riding, self.budget) = (true, BUDGET);
        Some(State {
            path: self.formulas.not(self.initial[mask.index()])?,
            symbols: BTreeMap::new(),
        })
    }

    fn prove(&mut self, head: BlockId, join: Option<BlockId>, votes: &[bool]) -> Option<()> {
        let Terminator::Branch { condition, any, none } = self.function[head].terminator else {
            return None;
        };
        let start = self.start(condition)?;
        let mut entries = self.explore(any, start.clone(), join, votes)?;
        let Some((join, rider)) = join.and_then(|join| entries.remove_entry(&join)) else {
            return Some(());
        };

        let (mut skipper, mut at) = (start, none);
        while at != join {
            let block = &self.function[at];
            let Terminator::Jump(to) = block.terminator else { return None };
            self.budget = self.budget.checked_sub(1)?;
            self.run(at, &mut skipper)?;
            (skipper, at) = (self.cross(at, to, &skipper), to);
        }

        let mut both = State { path: rider.state.path, symbols: BTreeMap::new() };
        for &value in rider.state.symbols.keys().chain(skipper.symbols.keys()) {
            let symbol = match (self.symbol(&rider.state, value), self.symbol(&skipper, value)) {
                (Symbol::Flag([rider, _]), Symbol::Flag([skipper, _])) => {
                    Symbol::Flag([rider, skipper])
                }
                (same @ Symbol::Same(_), other) if same == other => same,
                _ => Symbol::Differs(TRUE),
            };
            both.symbols.insert(value, symbol);
        }
        self.riding = false;
        self.explore(join, both, None, votes).map(drop)
    }

    /// Follows every path from `first`, and none beyond `last`.
    fn explore(
        &mut self,
        first: BlockId,
        state: State,
        last: Option<BlockId>,
        votes: &[bool],
    ) -> Option<FxHashMap<BlockId, Entry>> {
        let (base, mut entries) = (state.path, FxHashMap::default());
        let mut arrivals = vec![(first, state)];
        let mut pending = BTreeSet::new();
        loop {
            for (id, state) in arrivals.drain(..) {
                if state.path == FALSE || !self.riding && self.agree(&state)? {
                    continue;
                }
                let changed = match entries.get_mut(&id) {
                    Some(entry) => self.merge(entry, &state, base)?,
                    None => {
                        let entry = Entry { state, visited: false, free: FxHashSet::default() };
                        entries.insert(id, entry).is_none()
                    }
                };
                pending.extend((changed && Some(id) != last).then_some(id));
            }
            let Some(id) = pending.pop_first() else { return Some(entries) };
            let entry = entries.get_mut(&id)?;
            entry.visited = true;
            let mut state = entry.state.clone();
            self.run(id, &mut state)?;
            for (to, path) in self.exits(id, &state, votes[id.index()])? {
                arrivals.push((to, State { path, ..self.cross(id, to, &state) }));
            }
        }
    }

    fn symbol(&self, state: &State, value: Value) -> Symbol {
        state.symbols.get(&value).copied().unwrap_or(match self.function[value].ty {
            Type::Bool => Symbol::Flag([self.initial[value.index()]; 2]),
            _ => Symbol::Same(value),
        })
    }

    fn flags(&self, state: &State, value: Value) -> [Formula; 2] {
        match self.symbol(state, value) {
            Symbol::Flag(flags) => flags,
            _ => unreachable!("only a Bool is read as one"),
        }
    }

    /// Where, within `path`, the copies may disagree.
    fn difference(&mut self, path: Formula, symbol: Symbol) -> Option<Formula> {
        let anywhere = match symbol {
            Symbol::Flag([a, b]) => self.formulas.xor(a, b)?,
            Symbol::Same(_) => FALSE,
            Symbol::Differs(formula) => formula,
        };
        self.formulas.and(path, anywhere)
    }

    fn differences(&mut self, state: &State, values: &[Value]) -> Option<Formula> {
        values.iter().try_fold(FALSE, |all, &value| {
            let one = self.difference(state.path, self.symbol(state, value))?;
            self.formulas.or(all, one)
        })
    }

    fn agree(&mut self, state: &State) -> Option<bool> {
        let values: Vec<_> = state.symbols.keys().copied().collect();
        Some(self.differences(state, &values)? == FALSE)
    }

    fn never(&mut self, a: Formula, b: Formula) -> Option<()> {
        (self.formulas.and(a, b)? == FALSE).then_some(())
    }

    fn run(&mut self, id: BlockId, state: &mut State) -> Option<()> {
        let body = &self.function[id].body;
        self.budget = self.budget.checked_sub(1 + body.len() + state.symbols.len())?;
        for &value in body {
            let symbol = self.evaluate(state, value)?;
            state.symbols.insert(value, symbol);
        }
        Some(())
    }

    fn evaluate(&mut self, state: &State, value: Value) -> Option<Symbol> {
        let node = &self.function[value];
        let (op, args) = (node.op, &node.args[..]);
        let differs = if op.is_effect() || op.is_cross_lane() {
            self.check_effect(state, op, args)?;
            FALSE
        } else if op == Op::Select {
            let [test, _] = self.flags(state, args[0]);
            let unsure = self.differences(state, &args[..1])?;
            let taken = self.formulas.and(state.path, test)?;
            if unsure == FALSE && (taken == state.path || taken == FALSE) {
                return Some(self.symbol(state, args[if taken == state.path { 1 } else { 2 }]));
            }
            let (yes, no) =
                (self.differences(state, &args[1..2])?, self.differences(state, &args[2..])?);
            let chosen = self.formulas.choose(test, yes, no)?;
            self.formulas.or(unsure, chosen)?
        } else if node.ty == Type::Bool && matches!(op, Op::Unary(_) | Op::Binary(_)) {
            let flags: Vec<_> = args.iter().map(|&arg| self.flags(state, arg)).collect();
            let mut side = |side: usize| {
                self.formulas.logic(op, &flags.iter().map(|flag| flag[side]).collect::<Vec<_>>())
            };
            return Some(Symbol::Flag([side(0)?, side(1)?]));
        } else if args.iter().all(|&arg| self.symbol(state, arg) == Symbol::Same(arg)) {
            return Some(self.symbol(&State { symbols: BTreeMap::new(), ..*state }, value));
        } else {
            self.differences(state, args)?
        };
        Some(if node.ty == Type::Bool {
            let (own, other) = (self.formulas.fresh(), self.formulas.fresh());
            let other =
                if self.riding { own } else { self.formulas.choose(differs, other, own)? };
            Symbol::Flag([own, other])
        } else {
            Symbol::Differs(if self.riding { TRUE } else { differs })
        })
    }

    /// The rider alone may store nothing. Side by side, the copies must do the same.
    fn check_effect(&mut self, state: &State, op: Op, args: &[Value]) -> Option<()> {
        let masked = op.is_masked() || op == Op::ReadFirst;
        let mask = if masked { self.flags(state, args[0])[0] } else { TRUE };
        match op {
            Op::Store(_) | Op::Atomic(..) if self.riding => self.never(state.path, mask),
            Op::Image(image) if image.is_store() && self.riding => self.never(state.path, mask),
            _ if self.riding => Some(()),
            _ => {
                let (guard, operands) = args.split_at(masked.into());
                let guard = self.differences(state, guard)?;
                let operands = self.differences(state, operands)?;
                self.never(guard, TRUE).and(self.never(operands, mask))
            }
        }
    }

    /// The blocks that can come next, and what holds on the way to each.
    fn exits(
        &mut self,
        id: BlockId,
        state: &State,
        votes: bool,
    ) -> Option<Vec<(BlockId, Formula)>> {
        let terminator = &self.function[id].terminator;
        if !self.riding {
            let unsure = self.differences(state, terminator.operand().as_slice())?;
            self.never(unsure, TRUE)?;
        }
        let Terminator::Branch { condition, any, none } = *terminator else {
            return Some(terminator.successors().into_iter().map(|to| (to, state.path)).collect());
        };
        let [test, _] = self.flags(state, condition);
        let off = self.formulas.and_not(state.path, test)?;
        let on = self.formulas.and(test, state.path)?;
        // A thread that has skipped to its end casts no vote.
        if votes && self.riding && on != FALSE {
            return None;
        }
        Some(vec![(any, if votes { state.path } else { on }), (none, off)])
    }

    /// The state on entering `to`.
    fn cross(&self, from: BlockId, to: BlockId, state: &State) -> State {
        let (mut next, block) = (state.clone(), &self.function[to]);
        if let Some(edge) = block.predecessors.iter().position(|&other| other == from) {
            let incoming = |&phi: &Value| (phi, self.symbol(state, self.function[phi].args[edge]));
            next.symbols.extend(block.phis.iter().map(incoming));
        }
        next.symbols.retain(|&value, _| self.live.contains(&(to, value)));
        next
    }

    /// Makes `entry` cover `new` too, and returns whether it had to change. Once its block has been
    /// visited it only forgets, which ends loops. `base` holds on every path.
    fn merge(&mut self, entry: &mut Entry, new: &State, base: Formula) -> Option<bool> {
        let old = entry.state.clone();
        let disjoint = self.formulas.and(old.path, new.path)? == FALSE;
        let either = self.formulas.or(old.path, new.path)?;
        entry.state.path = if entry.visited && either != old.path { base } else { either };
        let mut changed = entry.state.path != old.path;
        for value in old.symbols.keys().chain(new.symbols.keys()).copied().collect::<BTreeSet<_>>()
        {
            let (was, is) = (self.symbol(&old, value), self.symbol(new, value));
            let before = self.difference(TRUE, was)?;
            let after = self.difference(new.path, is)?;
            let merged = match (was, is) {
                _ if was == is => was,
                (Symbol::Flag(a), Symbol::Flag(b)) if disjoint && !entry.visited => {
                    entry.free.remove(&value);
                    let mut side = |i: usize| self.formulas.choose(new.path, b[i], a[i]);
                    Symbol::Flag([side(0)?, side(1)?])
                }
                (Symbol::Flag(a), Symbol::Flag(b)) => {
                    let moved = self.difference(new.path, Symbol::Flag([a[0], b[0]]))?;
                    let other = self.difference(new.path, Symbol::Flag([a[1], b[1]]))?;
                    let covered = before != FALSE || after == FALSE;
                    if [moved, other] == [FALSE; 2] || covered && entry.free.contains(&value) {
                        continue;
                    }
                    entry.free.insert(value);
                    let (own, other) = (self.formulas.fresh(), self.formulas.fresh());
                    let equal = [before, after] == [FALSE; 2];
                    Symbol::Flag([own, if equal { own } else { other }])
                }
                _ if self.riding => Symbol::Differs(TRUE),
                _ => {
                    let either = self.formulas.or(before, after)?;
                    let grows = entry.visited && either != before;
                    Symbol::Differs(if grows { TRUE } else { either })
                }
            };
            changed |= merged != was;
            entry.state.symbols.insert(value, merged);
        }
        Some(changed)
    }
}
