//! Lowers a product of matrices.

use rdna::ir::matrix::{Factors, SUMS, operands};
use rdna::ir::{Op, Value};

use super::code::{Size, Word};
use super::lower::{Held, Lowering};
use crate::exec::step::matrix::{Multiply, WORDS};

impl Lowering<'_> {
    /// `after` is the rest of the node's block, which starts with its parts.
    pub(super) fn matrix(&mut self, value: Value, factors: Factors, after: &[Value]) {
        let [a, b, addend] = operands(&self.function[value].args);
        let words = a.iter().cycle().take(WORDS).chain(b.iter().cycle().take(WORDS)).chain(addend);
        let words = Vec::from_iter(words.map(|&word| self.vector(word)));
        let sums = [(); SUMS].map(|()| self.register(Size::Words));
        for &value in after {
            let Op::Part(part) = self.function[value].op else { break };
            self.hold(value, Held::vector(sums[usize::from(part)]));
        }
        let kind = Factors::ALL.iter().position(|&known| known == factors);
        let step = self.step::<Multiply>().immediates([kind.expect("the list has all") as u32]);
        self.effect(step.read(words).with(sums.map(Word::Write)));
    }
}
