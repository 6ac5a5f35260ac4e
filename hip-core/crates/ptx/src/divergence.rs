//! Decides which branches each thread takes alone.
//!
//! A branch on a lane mask only skips code in which no lane is active, so a thread whose lane is
//! off may skip that code even though the others run it. That spares the vote, and tells each side
//! what the mask is. It is wrong only where the warp must act as one: where lanes exchange values,
//! meet at a barrier, rely on lockstep, or later need a uniform value that the skipped code makes.

use rdna::Facts;
use rdna::ir::{BlockId, Function, Input, Op, Relation, Terminator, Value};

use crate::graph;
use crate::lockstep::Footprints;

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
    /// The block where the sides meet, if threads bring different "uniform" values to it.
    leaks_into: Option<BlockId>,
}

impl Plan {
    pub(crate) fn new(function: &Function, facts: &Facts) -> Self {
        let has = |id: BlockId, test: &dyn Fn(Op) -> bool| {
            function[id].body.iter().any(|&value| test(function[value].op))
        };
        let exchanges = exchanging_blocks(function);
        let exchange_ahead = graph::leading_to(function, |id| exchanges[id.index()]);
        let effect_ahead = graph::leading_to(function, |id| {
            has(id, &Op::is_effect) || matches!(function[id].terminator, Terminator::Trap { .. })
        });
        let needs_warp: Vec<_> = function
            .block_ids()
            .map(|id| exchanges[id.index()] || has(id, &|op| op == Op::Barrier))
            .collect();
        let joins = graph::joins(function);
        let footprints = Footprints::of(function);
        let shared = SharedValues::of(function, facts);

        let mut votes = vec![false; function.blocks.len()];
        let mut regions = Vec::new();
        for head in function.block_ids() {
            let Terminator::Branch { condition, any, none } = function[head].terminator else {
                continue;
            };
            // Threads that have ended count as present at votes, syncs and barriers.
            let ends_thread = !effect_ahead[none.index()] && !exchange_ahead[any.index()];
            if facts.is_uniform(condition) || ends_thread {
                continue;
            }
            let join = joins[head.index()];
            let blocks = graph::following(function, head, |id| Some(id) != join);
            if blocks.iter().any(|id| needs_warp[id.index()]) || footprints.clash(function, &blocks)
            {
                votes[head.index()] = true;
            } else {
                let leaks_into = join.filter(|&join| shared.leak(&blocks, join));
                regions.push(Region { head, blocks, leaks_into });
            }
        }
        spread_votes(function, &exchanges, &mut votes, &mut regions);

        let mut diverged = vec![false; function.blocks.len()];
        for id in regions.iter().flat_map(|region| &region.blocks) {
            diverged[id.index()] = true;
        }
        Self { votes, diverged, joins, drops_idle_lanes: !exchange_ahead[BlockId::ENTRY.index()] }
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

/// Gives up each region that holds a vote, or leaks into code that the warp runs as one.
fn spread_votes(
    function: &Function,
    exchanges: &[bool],
    votes: &mut [bool],
    regions: &mut Vec<Region>,
) {
    loop {
        let warp_ahead =
            graph::leading_to(function, |id| votes[id.index()] || exchanges[id.index()]);
        let before = regions.len();
        regions.retain(|region| {
            let vote = region.blocks.iter().any(|id| votes[id.index()])
                || region.leaks_into.is_some_and(|join| warp_ahead[join.index()]);
            votes[region.head.index()] = vote;
            !vote
        });
        if regions.len() == before {
            return;
        }
    }
}

/// The blocks in which a lane, active or not, may hand a value to another.
fn exchanging_blocks(function: &Function) -> Vec<bool> {
    let shuffles = function.nodes.iter().any(|node| node.op == Op::Shuffle);
    let picks_one_lane = |condition: Value| {
        let node = &function[condition];
        matches!(node.op, Op::Compare(Relation::Equal, _))
            && node.args.iter().any(|&arg| function[arg].op == Op::Input(Input::LaneId))
    };
    let exchanges = |&value: &Value| match function[value].op {
        // One lane reads the clock for all.
        Op::Clock(_) => true,
        // `v_writelane` leaves a value in a lane that may be off, for a later shuffle to fetch.
        Op::Select => shuffles && picks_one_lane(function[value].args[0]),
        op => op.is_cross_lane(),
    };
    function.blocks.iter().map(|block| block.body.iter().any(exchanges)).collect()
}

/// The uniform values that inactive lanes must have right too, because they steer the warp, feed
/// an exchange, or address memory under no lane mask.
struct SharedValues {
    /// For each block, the blocks that read such a value of its own.
    readers: Vec<Vec<BlockId>>,
    /// For each block, whether one of its phis is such a value.
    in_phi: Vec<bool>,
}

impl SharedValues {
    fn of(function: &Function, facts: &Facts) -> Self {
        let homes = graph::homes(function);
        let mut uses = Vec::new();
        for id in function.block_ids() {
            uses.extend(function[id].terminator.operand().map(|value| (value, id)));
            for node in function[id].body.iter().map(|&value| &function[value]) {
                if node.op.is_cross_lane() || node.op.is_masked() && facts.is_uniform(node.args[0])
                {
                    uses.extend(node.args.iter().map(|&arg| (arg, id)));
                }
            }
        }
        let count = function.blocks.len();
        let mut shared = Self { readers: vec![Vec::new(); count], in_phi: vec![false; count] };
        let mut seen = vec![false; function.nodes.len()];
        while let Some((value, reader)) = uses.pop() {
            if !facts.is_uniform(value) {
                continue;
            }
            let home = homes[value.index()];
            shared.readers[home.index()].push(reader);
            shared.in_phi[home.index()] |= function[value].op == Op::Phi;
            if !std::mem::replace(&mut seen[value.index()], true) {
                uses.extend(function[value].args.iter().map(|&arg| (arg, home)));
            }
        }
        shared
    }

    /// Whether one of them depends on a thread's path through `blocks`, and outlives that path.
    fn leak(&self, blocks: &[BlockId], join: BlockId) -> bool {
        let mut readers = blocks.iter().flat_map(|id| &self.readers[id.index()]);
        self.in_phi[join.index()] || readers.any(|reader| blocks.binary_search(reader).is_err())
    }
}
