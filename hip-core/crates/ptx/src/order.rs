//! Turns the steps of AMD's memory order into as few and as narrow PTX fences as will do.
//!
//! Afterwards an `AcquireWorkgroup` stands for a fence of the block, any other fence for one of the
//! system, and each access that must be a relaxed atomic one is `coherent`, stores included.

use rdna::ir::{Fence, Function, Op, Space, Value};

use crate::graph;

pub(crate) fn weaken(function: &mut Function) {
    mark_lds_polls(function);
    let polls = |function: &Function, space| {
        let mut ops = function.nodes.iter().map(|node| node.op);
        ops.any(|op| matches!(op, Op::Load(access) if access.coherent && access.space == space))
    };
    let has = |function: &Function, fence| function.nodes.iter().any(|n| n.op == Op::Fence(fence));
    let listens = polls(function, Space::Global) || has(function, Fence::AcquireDevice);
    for id in function.block_ids() {
        let dropped = merge_fences(function, &function[id].body.clone(), listens);
        function[id].body.retain(|value| !dropped.contains(value));
        dropped.into_iter().for_each(|value| function[value].op = Op::Const(0));
    }
    let global = listens || has(function, Fence::Release);
    let lds = polls(function, Space::Lds);
    for node in &mut function.nodes {
        if let Op::Store(access) = &mut node.op {
            access.coherent = match access.space {
                Space::Global => global,
                Space::Lds => lds,
                Space::Scratch => false,
            };
        }
    }
}

/// Makes each run of fences one, and returns those that are left over.
///
/// A release names no scope. It is taken to be part of a workgroup's barrier or fence if it looks
/// like one, and the kernel never `listens` to what happens outside the workgroup.
fn merge_fences(function: &mut Function, body: &[Value], listens: bool) -> Vec<Value> {
    let ops = body.iter().map(|&value| (value, function[value].op));
    let effects: Vec<_> = ops.filter(|(_, op)| op.is_effect()).collect();
    let is_fence = |op| matches!(op, Op::Fence(_));
    let runs: Vec<_> = effects.chunk_by(|a, b| is_fence(a.1) && is_fence(b.1)).collect();
    let is_barrier = |index: usize| runs.get(index).is_some_and(|run| run[0].1 == Op::Barrier);
    let mut dropped = Vec::new();
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| is_fence(run[0].1)) {
        let has = |fence| run.iter().any(|effect| effect.1 == Op::Fence(fence));
        let local_release = !listens && (is_barrier(index + 1) || has(Fence::AcquireWorkgroup));
        let wide = has(Fence::AcquireDevice) || has(Fence::Release) && !local_release;
        let kept = wide || !(is_barrier(index + 1) || is_barrier(index.wrapping_sub(1)));
        function[run[0].0].op =
            Op::Fence(if wide { Fence::Release } else { Fence::AcquireWorkgroup });
        dropped.extend(run[kept.into()..].iter().map(|effect| effect.0));
    }
    dropped
}

/// Marks the LDS loads that repeat at one address in a loop with no barrier. A volatile or atomic
/// load from LDS looks like any other, and NVIDIA's compiler would take it out of the loop.
fn mark_lds_polls(function: &mut Function) {
    let is_lds_load = |op| matches!(op, Op::Load(access) if access.space == Space::Lds);
    if !function.nodes.iter().any(|node| is_lds_load(node.op)) {
        return;
    }
    let homes = graph::homes(function);
    for latch in function.block_ids() {
        for header in function[latch].terminator.successors().into_iter().filter(|&to| to <= latch)
        {
            let blocks = &function.blocks[header.index()..=latch.index()];
            let body: Vec<_> = blocks.iter().flat_map(|block| &block.body).copied().collect();
            if body.iter().any(|&value| function[value].op == Op::Barrier) {
                continue;
            }
            let mut varies = vec![false; function.nodes.len()];
            for value in body {
                let moving = |function: &Function, arg: Value| {
                    varies[arg.index()]
                        || function[arg].op == Op::Phi && homes[arg.index()] >= header
                };
                let args = function[value].args.clone();
                let moves = args.iter().any(|&arg| moving(function, arg));
                let fixed_address = args.get(1).is_some_and(|&arg| !moving(function, arg));
                if let Op::Load(access) = &mut function[value].op {
                    access.coherent |= access.space == Space::Lds && fixed_address;
                }
                varies[value.index()] = moves;
            }
        }
    }
}
