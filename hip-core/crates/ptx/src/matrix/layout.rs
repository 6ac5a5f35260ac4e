//! Moves matrices between AMD's layout and that of NVIDIA's tensor cores.
//!
//! NVIDIA's lane `4 * g + t` holds:
//!
//! | Of | In word | What |
//! | --- | --- | --- |
//! | A factor | `2 * p + i` | A word of row (for `B`, column) `g + 8 * i`, chosen by `p` and `t`. |
//! | Sums | `4 * i + 2 * n + c` | The element of row `g + 8 * i` and column `8 * n + 2 * t + c`. |
//!
//! Which word of a row that is doesn't matter, so long as both factors agree. Each change of layout
//! permutes the bits that number lanes and words, and takes one shuffle for each word.

use std::array::from_fn;

use rdna::ir::{Binary, Input, LANES, Number, Op, Relation, Value};

use super::Sums;
use crate::build::Builder;

/// The bits of a lane's number.
const BITS: usize = LANES.ilog2() as usize;

/// Makes the low bits of a word's number trade places with some of its lane's.
struct Exchange {
    /// For each bit of the number of a lane that gives, the bit of the taker's that it follows.
    follows: [usize; BITS],
    /// The bits of the giver's number that are traded.
    traded: &'static [usize],
    /// For each turn, the lane to take from.
    givers: Vec<Value>,
}

/// What conversions need to know about the lane. It is computed once, where the kernel starts.
pub(super) struct Lanes {
    bits: [Value; BITS],
    factor: Exchange,
    fit: Exchange,
    restore: Exchange,
}

impl Lanes {
    pub(super) fn new(b: &mut Builder) -> Self {
        let lane = b.node(Op::Input(Input::LaneId), &[]);
        let digits: [_; BITS] = from_fn(|bit| {
            let shifted = b.with(Op::Binary(Binary::ShrU), lane, bit as u32);
            b.with(Op::Binary(Binary::And), shifted, 1)
        });
        let bits = digits.map(|digit| b.with(Op::Compare(Relation::Equal, Number::U32), digit, 1));
        let mut exchange = |follows: [usize; BITS], traded: &'static [usize]| {
            let first = (1..BITS).fold(digits[follows[0]], |low, bit| {
                let digit = b.with(Op::Binary(Binary::Shl), digits[follows[bit]], bit as u32);
                b.node(Op::Binary(Binary::Or), &[low, digit])
            });
            let givers = (0..1 << traded.len()).map(|turn: u32| {
                let flips = traded.iter().enumerate().map(|(at, bit)| (turn >> at & 1) << bit);
                b.with(Op::Binary(Binary::Xor), first, flips.sum())
            });
            Exchange { follows, traded, givers: givers.collect() }
        };
        Self {
            bits,
            factor: exchange([2, 3, 4, 0, 1], &[3]),
            fit: exchange([3, 0, 1, 4, 2], &[0, 3]),
            restore: exchange([1, 2, 4, 0, 3], &[3, 4]),
        }
    }

    /// AMD's layout has two copies of a factor, so each gives half of its words.
    pub(super) fn fit_factor(&self, b: &mut Builder, words: &[Value]) -> Vec<Value> {
        let (first, second) = words.split_at(words.len() / 2);
        let own = |(&first, &second)| b.node(Op::Select, &[self.bits[BITS - 1], second, first]);
        let own = Vec::from_iter(first.iter().zip(second).map(own));
        self.exchange(b, &self.factor, &own)
    }

    pub(super) fn fit_sums(&self, b: &mut Builder, sums: Sums) -> Sums {
        let words = self.exchange(b, &self.fit, &sums);
        from_fn(|at| words[at])
    }

    pub(super) fn restore_sums(&self, b: &mut Builder, sums: Sums) -> Sums {
        let words = self.exchange(b, &self.restore, &sums);
        from_fn(|at| words[at])
    }

    /// Lanes give their words in different orders, so that in each turn each has one taker.
    fn exchange(&self, b: &mut Builder, exchange: &Exchange, words: &[Value]) -> Vec<Value> {
        let Exchange { follows, traded, givers } = exchange;
        let given = self.reorder(b, words.to_vec(), traded.iter().copied());
        let turns = given.into_iter().zip(givers.iter().cycle());
        let taken = turns.map(|(word, &giver)| b.node(Op::Shuffle, &[word, giver])).collect();
        self.reorder(b, taken, traded.iter().map(|&bit| follows[bit]))
    }

    /// Flips the low bits of each word's number where these bits of the lane's are set.
    fn reorder(
        &self,
        b: &mut Builder,
        words: Vec<Value>,
        bits: impl Iterator<Item = usize>,
    ) -> Vec<Value> {
        bits.enumerate().fold(words, |words, (low, bit)| {
            let swap = |at| b.node(Op::Select, &[self.bits[bit], words[at ^ 1 << low], words[at]]);
            (0..words.len()).map(swap).collect()
        })
    }
}
