//! Finds the lanes in which each value matters, and drops the merges and masks that act elsewhere.
//!
//! A register's old contents survive a write in the inactive lanes, but most are never read there.

use super::View;
use super::bdd::{FALSE, Formula, TRUE};
use super::masks::Logic;
use crate::ir::{Binary, Early, Function, Op, Terminator, Type, Value};

/// After this many sweeps, a value whose demand still grows is demanded everywhere.
const PATIENCE: usize = 8;

struct Demand<'a> {
    view: &'a View,
    logic: Logic,
    /// The lanes, as a formula, in which something observable depends on each value.
    lanes: Vec<Formula>,
}

/// Values may change in the lanes where they don't matter; nothing that a kernel does changes.
pub(super) fn narrow(function: &mut Function, view: &View) -> bool {
    let mut demand =
        Demand { view, logic: Logic::of(function, view), lanes: vec![FALSE; function.nodes.len()] };
    demand.solve(function);
    let mut edits = Vec::new();
    for &value in &view.values {
        for (index, &arg) in function[value].args.iter().enumerate() {
            if function[arg].args.is_empty() || matches!(function[value].op, Op::Part(_)) {
                continue;
            }
            let lanes = demand.of_argument(function, value, index);
            edits.extend(demand.simpler(function, arg, lanes).map(|new| (value, index, new)));
        }
    }
    for &(value, index, new) in &edits {
        let old = function[value].args[index];
        function[value].args[index] = match new {
            Simpler::Value(new) => new,
            Simpler::Leaf(op) => function.derive(old, op, function[old].ty, &[]),
        };
    }
    !edits.is_empty()
}

#[derive(Clone, Copy)]
enum Simpler {
    Value(Value),
    Leaf(Op),
}

impl Demand<'_> {
    fn solve(&mut self, function: &Function) {
        for tested in function.blocks.iter().filter_map(|block| block.terminator.operand()) {
            self.lanes[tested.index()] = TRUE;
        }
        let mut stale = vec![true; function.nodes.len()];
        for sweep in 0.. {
            let mut changed = false;
            for &value in self.view.values.iter().rev() {
                if !std::mem::take(&mut stale[value.index()]) {
                    continue;
                }
                for (index, &arg) in function[value].args.iter().enumerate() {
                    let old = self.lanes[arg.index()];
                    if old == TRUE || function[arg].args.is_empty() || function[arg].op.is_effect()
                    {
                        continue;
                    }
                    let more = self.of_argument(function, value, index);
                    let new = self.logic.diagrams.or(old, more).unwrap_or(TRUE);
                    if new != old {
                        self.lanes[arg.index()] = if sweep < PATIENCE { new } else { TRUE };
                        (stale[arg.index()], changed) = (true, true);
                    }
                }
            }
            if !changed {
                break;
            }
        }
    }

    /// The lanes in which `user` needs its argument number `index`.
    fn of_argument(&mut self, function: &Function, user: Value, index: usize) -> Formula {
        let (node, own) = (&function[user], self.lanes[user.index()]);
        let guard = self.logic.formula(node.args[0]);
        let lanes = match (node.op, index) {
            (op, 1..) if op.is_masked() || op == Op::ReadFirst => Some(guard),
            (op, 0) if op.is_effect() || op.is_cross_lane() => None,
            (Op::LaneBit | Op::Matrix(_), _) => None,
            (Op::Early(Early::Merge), 1) => self.logic.diagrams.and(own, guard),
            (Op::Early(Early::Merge), 2) => self.logic.diagrams.and_not(own, guard),
            (Op::Binary(Binary::And), 1) if node.ty == Type::Bool => {
                self.logic.diagrams.and(own, guard)
            }
            (Op::Phi, edge) => {
                let block = self.view.anchor(user);
                let lanes = self.logic.before(function, self.view, own, block, edge);
                match function[function[block].predecessors[edge]].terminator {
                    Terminator::Branch { condition, any, .. } if any != block => {
                        self.logic.diagrams.and_not(lanes, self.logic.formula(condition))
                    }
                    _ => Some(lanes),
                }
            }
            _ => Some(own),
        };
        lanes.unwrap_or(TRUE)
    }

    /// Something simpler than `value` that equals it in `lanes`.
    fn simpler(&mut self, function: &Function, value: Value, lanes: Formula) -> Option<Simpler> {
        if lanes == FALSE {
            return Some(Simpler::Leaf(Op::Early(Early::Undefined)));
        }
        if lanes == TRUE {
            return None;
        }
        let mut current = value;
        loop {
            let node = &function[current];
            let mut known = |value: Value| {
                let formula = self.logic.formula(value);
                let diagrams = &mut self.logic.diagrams;
                if diagrams.implies(lanes, formula) {
                    Some(true)
                } else {
                    diagrams.excludes(lanes, formula).then_some(false)
                }
            };
            let is_mask = node.ty == Type::Bool;
            current = match node.op {
                _ if is_mask && let Some(holds) = known(current) => {
                    return Some(Simpler::Leaf(Op::Const(holds.into())));
                }
                Op::Early(Early::Merge) if let Some(active) = known(node.args[0]) => {
                    node.args[if active { 1 } else { 2 }]
                }
                Op::Binary(op @ (Binary::And | Binary::Or)) if is_mask => {
                    let Some(neutral) =
                        (0..2).find(|&side| known(node.args[side]) == Some(op == Binary::And))
                    else {
                        break;
                    };
                    node.args[1 - neutral]
                }
                _ => break,
            };
        }
        (current != value).then_some(Simpler::Value(current))
    }
}
