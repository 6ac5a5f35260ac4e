//! Recovers the scalars that the compiler keeps in lanes of a vector register.

use rustc_hash::FxHashMap;

use super::View;
use crate::ir::{Early, Function, Input, LANES, Number, Op, Relation, Type, Value};

/// The lane that `value` writes, if it is a `v_writelane`.
fn written_lane(function: &Function, value: Value) -> Option<u64> {
    let node = Some(&function[value]).filter(|node| node.op == Op::Select)?;
    let test = &function[node.args[0]];
    let is_of_lane = test.op == Op::Compare(Relation::Equal, Number::U32)
        && function[test.args[0]].op == Op::Input(Input::LaneId);
    is_of_lane.then(|| function.constant(test.args[1]))?
}

/// Which values are such writes, or phis that one reaches.
fn carriers(function: &Function, view: &View) -> Vec<bool> {
    let mut carries = vec![false; function.nodes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in &view.values {
            let node = &function[value];
            let holds = match node.op {
                Op::Phi => node.args.iter().any(|arg| carries[arg.index()]),
                _ => written_lane(function, value).is_some(),
            };
            changed |= std::mem::replace(&mut carries[value.index()], holds) != holds;
        }
    }
    carries
}

/// Turns a read of one lane of a phi into a phi of what was written to that lane. Within a block,
/// the builder sees through the writes by itself.
pub(super) fn read_through_phis(function: &mut Function, view: &View) -> bool {
    let is_read = |&value: &Value| {
        let node = &function[value];
        node.op == Op::Shuffle
            && function[node.args[0]].op == Op::Phi
            && function.constant(node.args[1]).is_some()
    };
    let mut pending: Vec<_> = view.values.iter().copied().filter(is_read).collect();
    if pending.is_empty() {
        return false;
    }
    let carries = carriers(function, view);
    pending.retain(|&read| carries[function[read].args[0].index()]);
    let key = |read: Value| (function[read].args[0], function[read].args[1]);
    let mut reads: FxHashMap<_, _> = pending.iter().map(|&read| (key(read), read)).collect();
    while let Some(read) = pending.pop() {
        let (phi, lane) = (function[read].args[0], function[read].args[1]);
        let wanted = function.constant(lane).map(|lane| lane % LANES as u64);
        let mut args = function[phi].args.clone();
        for arg in &mut args {
            let mut source = *arg;
            while let Some(written) = written_lane(function, source) {
                source = function[source].args[if Some(written) == wanted { 1 } else { 2 }];
            }
            if function[source].op == Op::Early(Early::Undefined) {
                *arg = source;
                continue;
            }
            *arg = *reads.entry((source, lane)).or_insert_with(|| {
                let new = function.derive(source, Op::Shuffle, Type::B32, &[source, lane]);
                pending.extend(carries[source.index()].then_some(new));
                new
            });
        }
        (function[read].op, function[read].args) = (Op::Phi, args);
        function[view.anchor(phi)].phis.push(read);
    }
    !reads.is_empty()
}
