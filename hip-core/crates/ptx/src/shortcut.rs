//! Finds where a thread that leaves divergent code is bound to end up.
//!
//! AMD's compiler gives divergent code one way in and out, and steers lanes through a ladder of
//! joins with flags. A thread knows its own flags, so it can do the ladder's little work itself and
//! jump to the end. No flag then stays live, and the warp waits at one join instead of at each.

use rdna::ir::{Binary, BlockId, Op, Terminator, Type, Value, eval};
use rustc_hash::FxHashMap;

use crate::{Program, graph};

/// The most values that one shortcut may repeat. Nearly all are copies and flags, which cost nothing.
const MAX_VALUES: usize = 400;
/// The most of them that may be real instructions.
const MAX_WORK: usize = 4;

/// The blocks that a thread passes after `start`, which ends in a jump. It repeats all but the last,
/// and jumps to that. The last is on every path from `start`, so threads still meet there.
pub(crate) fn route(program: &Program, needed: &[bool], start: BlockId) -> Vec<BlockId> {
    let function = &program.function;
    let mut route = function[start].terminator.successors().to_vec();
    if !program.plan.is_diverged(start) {
        return route;
    }
    let mut walk = Walk { program, needed, flags: FxHashMap::default(), values: 0, work: 0 };
    let (mut from, mut at) = (start, route[0]);
    while from < at
        && let Some(next) = walk.through(from, at).filter(|&next| next > at)
    {
        route.push(next);
        (from, at) = (at, next);
    }
    let joins = std::iter::successors(program.plan.join(start), |&id| program.plan.join(id));
    let last = joins.map_while(|join| route.iter().position(|&id| id == join)).last();
    route.truncate(last.unwrap_or(0) + 1);
    route
}

struct Walk<'a> {
    program: &'a Program,
    needed: &'a [bool],
    flags: FxHashMap<Value, bool>,
    values: usize,
    work: usize,
}

impl Walk<'_> {
    fn flag(&self, value: Value) -> Option<bool> {
        let constant = self.program.function.constant(value);
        constant.map(|bit| bit != 0).or_else(|| self.flags.get(&value).copied())
    }

    /// Where the thread goes after `id`, if that is known and the block is cheap to repeat.
    fn through(&mut self, from: BlockId, id: BlockId) -> Option<BlockId> {
        let Program { function, plan, syncs, gates, .. } = self.program;
        let block = &function[id];
        // To repeat a loop's first block would give the loop a second entry.
        let is_first = gates.before(id).is_some() || block.predecessors.iter().any(|&b| b >= id);
        if is_first || plan.votes(id) || syncs.at_end(id) {
            return None;
        }
        let edge = block.predecessors.iter().position(|&other| other == from)?;
        for value in graph::values(function, id) {
            let node = &function[value];
            if node.op.is_effect() || node.op.is_cross_lane() {
                return None;
            }
            if !self.needed[value.index()] {
                continue;
            }
            let arg =
                |index: usize| node.args.get(index).map_or(Some(false), |&arg| self.flag(arg));
            let flag = match node.op {
                _ if node.ty != Type::Bool => None,
                Op::Phi => arg(edge),
                Op::Compare(..) | Op::LaneBit => None,
                Op::Binary(Binary::And) if [arg(0), arg(1)].contains(&Some(false)) => Some(false),
                Op::Binary(Binary::Or) if [arg(0), arg(1)].contains(&Some(true)) => Some(true),
                op => arg(0).zip(arg(1)).and_then(|(a, b)| {
                    eval::lane(op, Type::Bool, [a.into(), b.into(), 0]).map(|bit| bit != 0)
                }),
            };
            let is_copy = node.op == Op::Phi || node.op == Op::Select && arg(0).is_some();
            self.flags.extend(flag.map(|flag| (value, flag)));
            self.work += usize::from(flag.is_none() && !is_copy);
            self.values += 1;
        }
        match block.terminator {
            _ if self.work > MAX_WORK || self.values > MAX_VALUES => None,
            Terminator::Jump(to) => Some(to),
            Terminator::Branch { condition, any, none } => {
                Some(if self.flag(condition)? { any } else { none })
            }
            _ => None,
        }
    }
}
