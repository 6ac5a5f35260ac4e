//! Packs registers into a small frame, so that a wave's state stays in the nearest cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::code::{Code, End, Reg, Size};
use super::liveness::{self, Stretch};

/// Where registers are in a wave's frame, in bytes.
pub(super) struct Frame {
    /// For each register that the code mentions.
    pub(super) slots: Vec<Option<u32>>,
    /// A slot of the largest size that belongs to no register.
    pub(super) spare: u32,
    pub(super) bytes: u32,
}

impl Frame {
    pub(super) fn slot(&self, reg: Reg) -> u32 {
        self.slots[reg.index()].expect("a register that the code mentions has a life")
    }
}

pub(super) fn allocate(code: &Code) -> Frame {
    let mut lives = liveness::lives(code);
    let mut leaders = coalesce(code, &mut lives);
    let mut slots = vec![None; lives.len()];
    let mut bytes = Size::Doubles.bytes();
    for size in Size::ALL {
        let mut hulls: Vec<_> = (lives.iter().enumerate())
            .filter(|&(reg, _)| code.registers[reg].size == size)
            .filter_map(|(reg, life)| Some((life.first()?.0, life.last()?.1, reg)))
            .collect();
        hulls.sort_unstable();
        let (mut taken, mut free) = (BinaryHeap::new(), Vec::new());
        for (first, last, reg) in hulls {
            while let Some(&Reverse((until, slot))) = taken.peek()
                && until < first
            {
                taken.pop();
                free.push(slot);
            }
            let slot = free.pop().unwrap_or_else(|| {
                bytes += size.bytes();
                bytes - size.bytes()
            });
            taken.push(Reverse((last, slot)));
            slots[reg] = Some(slot);
        }
    }
    let slots = (0..slots.len()).map(|reg| slots[leader(&mut leaders, reg)]).collect();
    Frame { slots, spare: 0, bytes }
}

/// Joins each phi with those of its arguments that can share its slot, back edges first. Returns a
/// forest whose roots hold the lives of their trees.
fn coalesce(code: &Code, lives: &mut [Vec<Stretch>]) -> Vec<usize> {
    let mut leaders: Vec<_> = (0..lives.len()).collect();
    let mut blocks: Vec<_> = code.blocks.iter().enumerate().rev().collect();
    blocks
        .sort_by_key(|&(id, block)| !matches!(block.end, End::Jump { target, .. } if target <= id));
    for copy in blocks.into_iter().flat_map(|(_, block)| block.end.moves()) {
        let (a, b) =
            (leader(&mut leaders, copy.to.index()), leader(&mut leaders, copy.from.index()));
        let alike = code.registers[a].size == code.registers[b].size;
        if a != b && alike && !liveness::overlap(&lives[a], &lives[b]) {
            leaders[b] = a;
            let joined = std::mem::take(&mut lives[b]);
            lives[a].extend(joined);
            liveness::normalize(&mut lives[a]);
        }
    }
    leaders
}

fn leader(leaders: &mut [usize], mut reg: usize) -> usize {
    while leaders[reg] != reg {
        leaders[reg] = leaders[leaders[reg]];
        reg = leaders[reg];
    }
    reg
}
