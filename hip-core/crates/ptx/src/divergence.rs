//! Decides which branches each thread takes alone.
//!
//! A branch on a lane mask skips code in which no lane is active, so a thread whose lane is off can
//! usually skip that code even though the others run it. That spares the vote, and tells each side
//! what the mask is. It is wrong where lanes exchange values, meet at a barrier or rely on lockstep,
//! and where the idle lane needs what the skipped code makes.

use rdna::Facts;
use rdna::ir::{BlockId, Function, Input, Op, Terminator};

use crate::graph;
use crate::lockstep::Footprints;
use crate::passenger::Prover;

/// How the warp runs a function's control flow.
#[derive(Debug)]
pub(crate) struct Plan {
    votes: Vec<bool>,
    diverged: Vec<bool>,
    joins: Vec<Option<BlockId>>,
    /// Threads that hold no work-item end at once.
    pub(crate) drops_idle_lanes: bool,
}

/// The code between a branch and the block at which its sides meet again.
struct Region {
    head: BlockId,
    /// Sorted. It has the head only if that is in a loop that the branch can leave.
    blocks: Vec<BlockId>,
    /// `None` if the thread ends instead. Nothing waits for it then, so no block counts as diverged.
    join: Option<BlockId>,
}

impl Plan {
    pub(crate) fn new(function: &Function, facts: &Facts) -> Self {
        let has = |id: BlockId, test: &dyn Fn(Op) -> bool| {
            function[id].body.iter().any(|&value| test(function[value].op))
        };
        // One lane reads the clock for all.
        let exchanges = |id| has(id, &|op| op.is_cross_lane() || matches!(op, Op::Clock(_)));
        let exchange_ahead = graph::leading_to(function, exchanges);
        let effect_ahead = graph::leading_to(function, |id| {
            has(id, &Op::is_effect) || matches!(function[id].terminator, Terminator::Trap { .. })
        });
        let needs_warp: Vec<_> = function
            .block_ids()
            .map(|id| exchanges(id) || has(id, &|op| op == Op::Barrier))
            .collect();
        let joins = graph::joins(function);
        let footprints = Footprints::of(function);

        let mut votes = vec![false; function.blocks.len()];
        let mut regions = Vec::new();
        for head in function.block_ids() {
            let Terminator::Branch { condition, any, none } = function[head].terminator else {
                continue;
            };
            if facts.is_uniform(condition) {
                continue;
            }
            // Threads that have ended count as present at votes, syncs and barriers.
            if !effect_ahead[none.index()] && !exchange_ahead[any.index()] {
                regions.push(Region { head, blocks: Vec::new(), join: None });
                continue;
            }
            let join = joins[head.index()];
            let blocks = graph::following(function, head, |id| Some(id) != join);
            votes[head.index()] = join.is_none()
                || blocks.iter().any(|id| needs_warp[id.index()])
                || footprints.clash(function, &blocks);
            if !votes[head.index()] {
                regions.push(Region { head, blocks, join });
            }
        }
        let mut prover = Prover::new(function);
        keep_proved(&mut prover, &mut votes, &mut regions);

        let mut diverged = vec![false; function.blocks.len()];
        for id in regions.iter().flat_map(|region| &region.blocks) {
            diverged[id.index()] = true;
        }
        let inputs = function[BlockId::ENTRY].body.iter();
        let mut live = inputs.filter(|&&value| function[value].op == Op::Input(Input::Live));
        let drops_idle_lanes = !exchange_ahead[BlockId::ENTRY.index()]
            && live.next().is_some_and(|&live| prover.may_drop(live, &votes));
        Self { votes, diverged, joins, drops_idle_lanes }
    }

    /// Whether the warp votes on the branch that ends this block.
    pub(crate) fn votes(&self, id: BlockId) -> bool {
        self.votes[id.index()]
    }

    /// The first block that every path from this one passes.
    pub(crate) fn join(&self, id: BlockId) -> Option<BlockId> {
        self.joins[id.index()]
    }

    /// Whether some of a warp's threads may be elsewhere while others run this block.
    pub(crate) fn is_diverged(&self, id: BlockId) -> bool {
        self.diverged[id.index()]
    }
}

/// Gives up each region that holds a vote or fails its proof. A proof relies on the others.
fn keep_proved(prover: &mut Prover, votes: &mut [bool], regions: &mut Vec<Region>) {
    // Inner and later branches first, because the others' proofs pass through them.
    regions.reverse();
    loop {
        let before = regions.len();
        regions.retain(|&Region { head, ref blocks, join }| {
            let alone =
                !blocks.iter().any(|id| votes[id.index()]) && prover.may_skip(head, join, votes);
            votes[head.index()] = !alone;
            alone
        });
        if regions.len() == before {
            return;
        }
    }
}
