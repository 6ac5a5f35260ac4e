//! Fits products of matrices to the tensor cores, or expands them where a GPU has none that serve.
//!
//! Afterwards, the arguments and the result of an [`Op::Matrix`] are the fragments of two
//! `mma.m16n8k16`s. Sums stay in that layout from one product to the next, through phis and uniform
//! selects, and go back to AMD's only where something else reads them.

mod layout;
mod plain;
#[cfg(test)]
mod tests;

use std::array::from_fn;

use layout::Lanes;
use rdna::ir::matrix::{SUMS, operands};
use rdna::ir::{BlockId, Function, Op, Type, Value};
use rdna::{Dominators, Facts};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::build::Builder;
use crate::graph;

/// The words of an addend or of a result.
type Sums = [Value; SUMS];

/// Returns whether anything changed.
pub(crate) fn lower(function: &mut Function, facts: &Facts, has_tensor_cores: bool) -> bool {
    let values = function.block_ids().flat_map(|id| graph::values(function, id));
    let products = Vec::from_iter(values.filter(|&it| matches!(function[it].op, Op::Matrix(_))));
    if products.is_empty() {
        return false;
    } else if !has_tensor_cores {
        plain::expand(function);
        return true;
    }
    let mut fitter = Fitter {
        homes: graph::homes(function),
        dominators: Dominators::of(function),
        lanes: insert(function, Place::start(function), Lanes::new),
        function,
        facts,
        twins: Vec::new(),
        twinned: FxHashSet::default(),
        fragments: FxHashMap::default(),
    };
    // All results come first, because a loop's addend is the result of a later product.
    products.iter().for_each(|&product| fitter.twin_result(product));
    products.iter().for_each(|&product| fitter.fit_arguments(product));
    fitter.restore();
    let useful = useful(function);
    for block in &mut function.blocks {
        block.phis.retain(|phi| useful[phi.index()]);
        block.body.retain(|value| useful[value.index()]);
    }
    true
}

/// A point in a block's body: before a value, or else at the end.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    before: Option<Value>,
}

impl Place {
    fn start(function: &Function) -> Self {
        Self { block: BlockId::ENTRY, before: function[BlockId::ENTRY].body.first().copied() }
    }
}

/// Puts at `place` the code that `write` makes.
fn insert<T>(function: &mut Function, place: Place, write: impl FnOnce(&mut Builder) -> T) -> T {
    let mut builder = Builder { function, body: Vec::new() };
    let result = write(&mut builder);
    let body = &mut builder.function[place.block].body;
    let at = body.iter().position(|&value| Some(value) == place.before).unwrap_or(body.len());
    body.splice(at..at, builder.body);
    result
}

struct Fitter<'a> {
    function: &'a mut Function,
    facts: &'a Facts,
    /// Of the values that the function came with.
    homes: Vec<BlockId>,
    dominators: Dominators,
    lanes: Lanes,
    /// Sums in AMD's layout, each with those in NVIDIA's that are computed in their place.
    twins: Vec<(Sums, Sums)>,
    /// The words of the former.
    twinned: FxHashSet<Value>,
    /// The factors that have been converted, and where. Tiled code uses each several times.
    fragments: FxHashMap<Vec<Value>, (BlockId, Vec<Value>)>,
}

impl Fitter<'_> {
    fn before(&self, value: Value) -> Place {
        Place { block: self.homes[value.index()], before: Some(value) }
    }

    fn add_twin(&mut self, sums: Sums, twin: Sums) {
        self.twinned.extend(sums);
        self.twins.push((sums, twin));
    }

    fn twin_result(&mut self, product: Value) {
        let (function, block) = (&mut *self.function, self.homes[product.index()]);
        let mut parts =
            || from_fn(|at| graph::append(function, Op::Part(at as u8), &[product], Type::B32));
        // A word that nothing reads has no part yet.
        let (mut sums, twin): (Sums, Sums) = (parts(), parts());
        let body = &function[block].body;
        let next = 1 + body.iter().position(|&it| it == product).expect("that is its home");
        for &value in &body[next..] {
            let Op::Part(at) = function[value].op else { break };
            sums[usize::from(at)] = value;
        }
        function[block].body.splice(next..next, twin);
        self.add_twin(sums, twin);
    }

    fn fit_arguments(&mut self, product: Value) {
        let (args, place) = (self.function[product].args.clone(), self.before(product));
        let [a, b, addend] = operands(&args);
        let factors = [self.fragment(a, place), self.fragment(b, place)].concat();
        let addend = self.fit_sums(from_fn(|at| addend[at]), place);
        self.function[product].args = factors.into_iter().chain(addend).collect();
    }

    fn fragment(&mut self, words: &[Value], place: Place) -> Vec<Value> {
        if let Some((block, fragment)) = self.fragments.get(words)
            && self.dominators.dominates(*block, place.block)
        {
            return fragment.clone();
        }
        let fragment = insert(self.function, place, |b| self.lanes.fit_factor(b, words));
        self.fragments.insert(words.to_vec(), (place.block, fragment.clone()));
        fragment
    }

    /// `sums` in NVIDIA's layout, by `place` at the latest.
    fn fit_sums(&mut self, sums: Sums, place: Place) -> Sums {
        if let Some(&(_, twin)) = self.twins.iter().rfind(|pair| pair.0 == sums) {
            return twin;
        } else if sums == [sums[0]; SUMS] && self.facts.is_uniform(sums[0]) {
            return sums;
        }
        let (op, block) = (self.function[sums[0]].op, self.homes[sums[0].index()]);
        let may_twin = sums.iter().enumerate().all(|(at, sum)| {
            (self.function[*sum].op, self.homes[sum.index()]) == (op, block)
                && !self.twinned.contains(sum)
                && !sums[..at].contains(sum)
        });
        match op {
            Op::Phi if may_twin => self.twin_phis(sums, block),
            Op::Select if may_twin && let Some(twin) = self.twin_selects(sums, block) => twin,
            _ => insert(self.function, place, |b| self.lanes.fit_sums(b, sums)),
        }
    }

    /// Argument `index` of each of `sums`, in NVIDIA's layout.
    fn fit_sources(&mut self, sums: Sums, index: usize, place: Place) -> Sums {
        self.fit_sums(sums.map(|sum| self.function[sum].args[index]), place)
    }

    fn twin_phis(&mut self, phis: Sums, block: BlockId) -> Sums {
        let twin = from_fn(|_| graph::append(self.function, Op::Phi, &[], Type::B32));
        self.function[block].phis.extend(twin);
        self.add_twin(phis, twin);
        for (edge, block) in self.function[block].predecessors.clone().into_iter().enumerate() {
            let incoming = self.fit_sources(phis, edge, Place { block, before: None });
            twin.iter().zip(incoming).for_each(|(&phi, arg)| self.function[phi].args.push(arg));
        }
        twin
    }

    /// The selects must share a uniform condition, and nothing may read one before the last.
    fn twin_selects(&mut self, selects: Sums, block: BlockId) -> Option<Sums> {
        let (function, body) = (&*self.function, &self.function[block].body);
        let condition = function[selects[0]].args[0];
        let last = body.iter().rposition(|value| selects.contains(value))?;
        let mut read = body[..=last].iter().flat_map(|&value| &function[value].args);
        if !self.facts.is_uniform(condition)
            || selects.iter().any(|&select| function[select].args[0] != condition)
            || read.any(|arg| selects.contains(arg))
        {
            return None;
        }
        let place = self.before(body[last]);
        let twin: Sums = insert(self.function, place, |b| from_fn(|_| b.node(Op::Select, &[])));
        self.add_twin(selects, twin);
        let place = Place { block, before: Some(twin[0]) };
        let [yes, no] = [1, 2].map(|side| self.fit_sources(selects, side, place));
        for (at, &select) in twin.iter().enumerate() {
            self.function[select].args.extend([condition, yes[at], no[at]]);
        }
        Some(twin)
    }

    /// Defines the sums that have twins anew: from those, as late as their readers allow.
    fn restore(&mut self) {
        let mut owners = FxHashMap::default();
        for (index, &(sums, twin)) in self.twins.iter().enumerate() {
            for sum in sums {
                self.function[sum].args = twin[..].into();
                owners.insert(sum, index);
            }
        }
        for block in &mut self.function.blocks {
            block.phis.retain(|phi| !owners.contains_key(phi));
            block.body.retain(|value| !owners.contains_key(value));
        }
        let mut places: Vec<Option<Place>> = vec![None; self.twins.len()];
        for (value, reader) in reads(self.function) {
            let Some(place) = owners.get(&value).map(|&index| &mut places[index]) else { continue };
            let first = *place.get_or_insert(reader);
            let block = self.dominators.common(first.block, reader.block);
            *place = Some(Place { block, before: first.before.filter(|_| block == first.block) });
        }
        for (&(sums, twin), place) in self.twins.iter().zip(places) {
            let Some(place) = place else { continue };
            insert(self.function, place, |b| {
                for (sum, restored) in sums.into_iter().zip(self.lanes.restore_sums(b, twin)) {
                    b.function[sum] = b.function[restored].clone();
                    b.body.push(sum);
                }
            });
        }
    }
}

/// Whether each value is needed, or is an effect.
fn useful(function: &Function) -> Vec<bool> {
    let nodes = function.nodes.iter().zip(graph::needed(function));
    nodes.map(|(node, needed)| needed || node.op.is_effect()).collect()
}

/// Each read of a value that matters, in order.
fn reads(function: &Function) -> Vec<(Value, Place)> {
    let useful = useful(function);
    let matters = |value: &&Value| useful[value.index()];
    let mut reads = Vec::new();
    for block in function.block_ids() {
        for &reader in function[block].body.iter().filter(matters) {
            let place = Place { block, before: Some(reader) };
            reads.extend(function[reader].args.iter().map(|&arg| (arg, place)));
        }
        let (terminator, end) = (&function[block].terminator, Place { block, before: None });
        reads.extend(terminator.operand().map(|value| (value, end)));
        for next in terminator.successors() {
            let edge = function[next].predecessors.iter().position(|&from| from == block);
            let passed = function[next]
                .phis
                .iter()
                .filter(matters)
                .filter_map(|&phi| function[phi].args.get(edge?));
            reads.extend(passed.map(|&value| (value, end)));
        }
    }
    reads
}
