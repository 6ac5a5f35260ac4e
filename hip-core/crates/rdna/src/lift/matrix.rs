//! WMMA: products of matrices. The IR has only those that sum in 32 bits, with no modifiers.

use super::packed::to_brain;
use super::vector::{Output, Valu};
use crate::build::Expr;
use crate::decode::Kind;
use crate::decode::operand::VGPR;
use crate::ir::matrix::{Factors, SIDE, SUMS};
use crate::ir::{Number, Op};

impl<'a> Valu<'_, 'a> {
    /// WMMA ignores EXEC: it reads and writes the lanes that are off too.
    pub(super) fn matrix(&self) -> Option<Output<'a>> {
        if self.stem != "wmma_16x16x16" {
            return None;
        }
        let (lifter, fields) = (self.lifter, self.fields);
        if fields.src[0] < VGPR || fields.src[1] < VGPR || fields.dpp.is_some() {
            lifter.refuse("its factors must be plain vector registers");
            return Some(Output::Written);
        }
        if lifter.first_lane() > 0 {
            return Some(Output::Written);
        }
        // The halves of a wave of 64 take turns at the words that a wave of 32 has. All the work is
        // done for the lower half, with its copies of the factors.
        let place = |word: u32| (word % lifter.wave.halves(), word / lifter.wave.halves());
        let factors = match self.source.kind {
            Kind::Float => Factors::F16,
            Kind::Brain => Factors::Bf16,
            _ => Factors::Bytes { signed: [0, 1].map(|index| fields.neg >> index & 1 != 0) },
        };
        let saturates = fields.clamp && self.result.is_signed();
        let addend = |(half, register)| lifter.in_half(half, || self.addend(register));
        let addends = Vec::from_iter((0..SUMS as u32).map(place).map(addend));
        let starts = if saturates { vec![lifter.builder.word(0); SUMS] } else { addends.clone() };
        let args = [self.factor(0), self.factor(1), starts].concat();
        let product = lifter.effect(Op::Matrix(factors), Factors::RESULT, &args);

        // The compiler leaves out the branch around a short stretch of code, WMMA or not, and
        // counts on its doing nothing when no lane is active.
        let runs = lifter.in_either_half(|| lifter.exec()).any();
        for (word, addend) in (0..).zip(addends) {
            let (sum, (half, register)) = (product.part(word), place(word.into()));
            let sum = if saturates { saturating_sum(addend, sum) } else { sum };
            lifter.in_half(half, || {
                let old = lifter.register(fields.dst + register);
                lifter.stage(fields.dst + register, runs.select(self.rounded(sum, old), old));
            });
        }
        Some(Output::Written)
    }

    /// The words of source `index`, with its signs applied and nibbles widened to bytes.
    fn factor(&self, index: usize) -> Vec<Expr<'a>> {
        let fields = self.fields;
        let [low, high] = [fields.neg, fields.abs].map(|bits| u64::from(bits >> index & 1));
        let count = SIDE as u32 * self.source.bits / 32;
        let words = (0..count).map(|word| self.lifter.register(fields.src[index] + word));
        match self.source.bits {
            16 => words.map(|word| word ^ (low << 15 | high << 31)).collect(),
            8 => words.collect(),
            // This reorders the terms of each sum, in both factors alike.
            _ => (words.flat_map(|word| [word & 0x0f0f_0f0f, word >> 4 & 0x0f0f_0f0f]))
                .map(|bytes| bytes | ((bytes & 0x0808_0808) * (low * (0xf0 / 8))))
                .collect(),
        }
    }

    /// Whether 16-bit sums are in the high halves of their registers.
    fn sums_are_high(&self) -> bool {
        self.fields.op_sel & 4 != 0
    }

    /// A word of the third source, as an `f32` or an integer.
    fn addend(&self, word: u32) -> Expr<'a> {
        let (fields, format) = (self.fields, self.result);
        let bits = match fields.src[2] {
            code @ VGPR.. if format.bits == 16 && self.sums_are_high() => {
                self.lifter.register(code + word) >> 16
            }
            code @ VGPR.. => self.lifter.register(code + word),
            // A constant fills both halves.
            code => self.lifter.operand(code, format, fields.literal),
        };
        let sign = |modifier: u32| u64::from(modifier >> 2 & 1) << (format.bits - 1);
        let signed = || bits & !sign(fields.abs) ^ sign(fields.neg);
        match (format.kind, format.bits) {
            (Kind::Brain, _) => signed() << 16,
            (Kind::Float, 16) => signed().convert(Number::F16, Number::F32),
            (Kind::Float, _) => signed(),
            _ => bits,
        }
    }

    /// What a register that held `old` holds once it has taken `sum`.
    fn rounded(&self, sum: Expr<'a>, old: Expr<'a>) -> Expr<'a> {
        let half = match (self.result.kind, self.result.bits) {
            (Kind::Brain, _) => to_brain(sum),
            (_, 16) => sum.convert(Number::F32, Number::F16),
            _ => return sum,
        };
        if self.sums_are_high() { old & 0xffff | half << 16 } else { old.insert(0xffff, half) }
    }
}

/// `a + b`, or the nearest signed word.
fn saturating_sum<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let sum = a + b;
    let overflows = ((sum ^ a) & (sum ^ b)).less(0, true);
    overflows.select(a.shift_right(31, true) ^ 0x7fff_ffff, sum)
}
