//! The registers with which the hardware starts a wave.

use super::Lifter;
use super::registers::{MODE, SCC};
use crate::build::Expr;
use crate::decode::operand;
use crate::ir::{Float, Input, LANES, Number};
use crate::{Descriptor, Shape, WaveSize};

/// The quotient and the remainder of two numbers of up to 11 bits.
fn divide<'a>(dividend: Expr<'a>, divisor: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    // Half a step keeps the product clear of whole numbers by far more than its error.
    let [top, bottom] = [dividend << 1 | 1, divisor << 1];
    let [top, bottom] = [top, bottom].map(|word| word.convert(Number::U32, Number::F32));
    let quotient = top.times(bottom.float(Float::Reciprocal)).convert(Number::F32, Number::U32);
    (quotient, dividend - quotient * divisor)
}

impl<'a> Lifter<'a> {
    pub(super) fn start(&mut self, descriptor: &Descriptor, shape: Shape) {
        let builder = self.builder;
        let address = |input| vec![builder.input(input).low(), builder.input(input).high()];
        let user = [
            vec![builder.word(0); 4],
            address(Input::PacketAddress),
            address(Input::QueueAddress),
            address(Input::KernargAddress),
            address(Input::DispatchId),
            vec![builder.word(0); 2],
            vec![builder.input(Input::SCRATCH_BYTES)],
        ];
        let enabled = |bits: u32, index: usize| bits >> index & 1 != 0;
        let user = user.into_iter().enumerate().filter(|(i, _)| enabled(descriptor.properties, *i));
        for (code, value) in (0..).zip(user.flat_map(|(_, words)| words)) {
            self.write(code, value);
        }
        let axes = (0..3).filter(|&axis| enabled(descriptor.rsrc2 >> 7, axis.into()));
        for (code, axis) in (descriptor.rsrc2 >> 1 & 31..).zip(axes) {
            self.write(code, builder.input(Input::GroupId(axis)));
        }
        self.stage(operand::EXEC + 1, builder.word(0));
        for half in 0..self.wave.halves() {
            self.in_half(half, || {
                let (ids, live) = match self.wave {
                    WaveSize::Of32 => (
                        [0, 1, 2].map(|axis| builder.input(Input::LocalId(axis))),
                        builder.boolean(shape.whole_waves) | builder.input(Input::Live),
                    ),
                    WaveSize::Of64 => self.carried_item(shape),
                };
                let id = |axis: u32| match axis <= descriptor.rsrc2 >> 11 & 3 {
                    true => ids[axis as usize] << (10 * u64::from(axis)),
                    false => builder.word(0),
                };
                self.stage(operand::VGPR, id(0) | (id(1) | id(2)));
                self.stage(operand::EXEC + half, live);
            });
        }
        self.stage(SCC, builder.boolean(false));
        self.stage(MODE, builder.word(descriptor.mode()));
        self.commit();
    }

    /// In a wave of 64: the ids of the present half's work-item, and whether there is one.
    fn carried_item(&self, shape: Shape) -> ([Expr<'a>; 3], Expr<'a>) {
        let input = |input| self.builder.input(input);
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            let whole = input(Input::Packet(4 + axis / 2 * 4)).field(axis % 2 * 16, 16, false);
            let before = input(Input::GroupId(axis as u8)) * whole;
            whole.min(input(Input::Packet(12 + 4 * axis)) - before, false)
        });
        let lane = input(Input::LaneId);
        let first = ((input(Input::LocalId(0)) - lane) << 1) + u64::from(self.first_lane());
        let item = if shape.rows_are_waves { first } else { first + lane };
        let (row, x) = divide(item, width);
        let (z, y) = divide(row, height);
        let x = if shape.rows_are_waves { x & (1024 - LANES as u64) | lane } else { x & 1023 };
        let is_whole = self.builder.boolean(shape.whole_waves && self.first_lane() == 0);
        ([x, y & 1023, z & 1023], is_whole | z.less(depth, false))
    }
}
