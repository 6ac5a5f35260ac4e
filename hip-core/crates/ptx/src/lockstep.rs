//! Keeps the order that lockstep gives the memory accesses of one wave's lanes.
//!
//! A barrier within one wave leaves no instruction in AMD's code, so any two accesses may have had
//! one between them. A warp sync goes wherever that could matter.

use rdna::Facts;
use rdna::ir::image::Dimension;
use rdna::ir::{BlockId, Function, Op, Space, Value};

use crate::divergence::Plan;
use crate::graph;

/// What some code does to global memory (the low four bits) and to LDS (the high four).
type Footprint = u8;
const READ: Footprint = 1;
const WRITE: Footprint = 2;
/// An atomic whose result nothing reads. These are left unordered among themselves.
const UPDATE: Footprint = 4;

fn conflict(a: Footprint, b: Footprint) -> bool {
    [(a & 15, b & 15), (a >> 4, b >> 4)]
        .into_iter()
        .any(|(a, b)| a != 0 && b != 0 && !matches!(a | b, READ | UPDATE))
}

/// The footprint of each value.
pub(crate) struct Footprints(Vec<Footprint>);

impl Footprints {
    pub(crate) fn of(function: &Function) -> Self {
        let within = |space, kind: Footprint| match space {
            Space::Global => kind,
            Space::Lds => kind << 4,
            Space::Scratch => 0,
        };
        let nodes = function.nodes.iter().zip(graph::needed(function));
        let footprints = nodes.map(|(node, needed)| match node.op {
            Op::Load(access) => within(access.space, READ),
            Op::Store(access) => within(access.space, WRITE),
            Op::Atomic(_, access) => within(access.space, if needed { WRITE } else { UPDATE }),
            Op::Image(image) if image.is_store() => WRITE,
            // What a texture reads does not change while a kernel runs.
            Op::Image(image) if !image.is_sampled() && image.dimension != Dimension::Buffer => READ,
            // One lane's fence covers the accesses of all.
            Op::Fence(_) => WRITE | WRITE << 4,
            _ => 0,
        });
        Self(footprints.collect())
    }

    fn within(&self, function: &Function, blocks: &[BlockId]) -> impl Iterator<Item = Footprint> {
        blocks.iter().flat_map(|&id| &function[id].body).map(|value| self.0[value.index()])
    }

    /// Whether accesses within these sorted blocks need a sync between them.
    pub(crate) fn clash(&self, function: &Function, blocks: &[BlockId]) -> bool {
        let loops = blocks.iter().any(|&id| {
            let next = function[id].terminator.successors();
            next.iter().any(|to| *to <= id && blocks.binary_search(to).is_ok())
        });
        let mut earlier = 0;
        self.within(function, blocks).any(|footprint| {
            let clash = conflict(earlier, footprint) || loops && conflict(footprint, footprint);
            earlier |= footprint;
            clash
        })
    }
}

/// Where a warp's threads wait for each other. No such place is in a diverged block.
#[derive(Debug)]
pub(crate) struct Syncs {
    before: Vec<bool>,
    at_end: Vec<bool>,
}

impl Syncs {
    pub(crate) fn place(function: &Function, facts: &Facts, plan: &Plan) -> Self {
        let footprints = Footprints::of(function);
        let count = function.blocks.len();
        // Diverged code can't sync, so whatever it needs is done on the way in.
        let entered = function.block_ids().map(|id| {
            if plan.is_diverged(id) {
                return 0;
            }
            let blocks = graph::following(function, id, |id| plan.is_diverged(id));
            footprints.within(function, &blocks).fold(0, |all, footprint| all | footprint)
        });
        let entered: Vec<_> = entered.collect();

        let mut syncs =
            Self { before: vec![false; function.nodes.len()], at_end: vec![false; count] };
        let mut unsynced = vec![0; count];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for id in function.block_ids() {
                let block = &function[id];
                let together = !plan.is_diverged(id);
                let mut pending = block.predecessors.iter().fold(0, |a, b| a | unsynced[b.index()]);
                for &value in &block.body {
                    let (op, footprint) = (function[value].op, footprints.0[value.index()]);
                    // Memory that may change gives a uniform value only if all read it at once.
                    let polls = matches!(op, Op::Load(access) if access.coherent)
                        && facts.is_uniform(value);
                    syncs.before[value.index()] |=
                        together && (polls || conflict(pending, footprint));
                    if syncs.before[value.index()] || op == Op::Barrier {
                        pending = 0;
                    }
                    pending |= footprint;
                }
                syncs.at_end[id.index()] |= conflict(pending, entered[id.index()]);
                if !syncs.at_end[id.index()] {
                    changed |= pending & !unsynced[id.index()] != 0;
                    unsynced[id.index()] |= pending;
                }
            }
        }
        syncs
    }

    pub(crate) fn before(&self, value: Value) -> bool {
        self.before[value.index()]
    }

    pub(crate) fn at_end(&self, id: BlockId) -> bool {
        self.at_end[id.index()]
    }
}
