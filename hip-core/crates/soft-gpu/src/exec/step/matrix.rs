//! Multiplies matrices. Every kind of factor is widened to `f32`, which holds sums of products of
//! bytes exactly.

use std::array::from_fn;

use rdna::ir::LANES;
use rdna::ir::matrix::{Factors, SIDE, SUMS};

use super::isa::{Avx2, Isa, Portable, WIDTH, Words};
use super::operand::Vector;
use super::{Context, Flow, Step};

/// The words of a factor. One that has fewer makes up the number with any vectors.
pub(in crate::exec) const WORDS: usize = SIDE / 2;

/// The `f32` 1.5 * 2^23. Adding a small integer to it adds the same to its bits.
const INTEGER_ZERO: u32 = 0x4b40_0000;

/// A row of a matrix, in chunks.
type Row = [Words; SIDE / WIDTH];
type Factor = [Vector<u32>; WORDS];
type Sums = [Vector<u32>; SUMS];

/// The immediate is a place in [`Factors::ALL`]. The factors, the addend and the result follow.
pub(in crate::exec) struct Multiply;

impl Step for Multiply {
    type Operands = (u32, [Factor; 2], Sums, Sums);

    #[inline(always)]
    fn run(isa: impl Isa, operands: Self::Operands, _: &mut Context) -> Flow {
        // The work is out of line, so that its large frame is gone before the next step.
        match isa.host().0 {
            // SAFETY: `avx2` proves the features.
            Some(avx2) => unsafe { with_avx2(avx2, &operands) },
            None => portably(&operands),
        }
        Flow::Next
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma,f16c")]
fn with_avx2(isa: Avx2, operands: &<Multiply as Step>::Operands) {
    multiply(isa, operands);
}

#[inline(never)]
fn portably(operands: &<Multiply as Step>::Operands) {
    multiply(Portable, operands);
}

#[inline(always)]
fn multiply(isa: impl Isa, (kind, [a, b], addend, result): &<Multiply as Step>::Operands) {
    /// Their sums, a row of `B` and an element of `A` fill the host's registers.
    const ROWS_AT_ONCE: usize = 4;

    let factors = Factors::ALL[*kind as usize];
    let (mut columns_of_a, mut rows_of_b) = ([Row::default(); SIDE], [Row::default(); SIDE]);
    widen(isa, factors, 0, a, &mut columns_of_a);
    widen(isa, factors, 1, b, &mut rows_of_b);
    let is_integer = matches!(factors, Factors::Bytes { .. });
    let zero = isa.splat(INTEGER_ZERO);

    // Two rows make a word of the wave, so the words in order are the rows in order.
    let mut words = [[0; LANES]; SUMS];
    for (word, slot) in words.iter_mut().zip(addend) {
        *word = slot.get();
    }
    let chunks = words.as_flattened_mut().as_chunks_mut::<WIDTH>().0;
    let bands = chunks.as_chunks_mut::<{ ROWS_AT_ONCE * SIDE / WIDTH }>().0;
    for (first_row, band) in (0..SIDE).step_by(ROWS_AT_ONCE).zip(bands) {
        let mut sums = if is_integer { from_fn(|_| zero) } else { *band };
        for (column, row) in columns_of_a.iter().zip(&rows_of_b) {
            let column = &column.as_flattened()[first_row..][..ROWS_AT_ONCE];
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = isa.fma(isa.splat(column[at / row.len()]), row[at % row.len()], *sum);
            }
        }
        for (chunk, sum) in band.iter_mut().zip(sums) {
            *chunk = if is_integer { isa.add(*chunk, isa.sub(sum, zero)) } else { sum };
        }
    }
    for (word, slot) in words.into_iter().zip(result) {
        slot.set(word);
    }
}

/// Puts in `terms[k]` the `k`th element that each of the first 16 lanes holds of a factor.
#[inline(always)]
fn widen(isa: impl Isa, factors: Factors, side: usize, words: &Factor, terms: &mut [Row; SIDE]) {
    for chunk in 0..SIDE / WIDTH {
        match factors {
            Factors::F16 => {
                for (word, [low, high]) in words.iter().zip(terms.as_chunks_mut().0) {
                    [low[chunk], high[chunk]] = isa.widen_halves(word.chunk(chunk));
                }
            }
            Factors::Bf16 => {
                for (word, [low, high]) in words.iter().zip(terms.as_chunks_mut().0) {
                    let (pairs, half) = (word.chunk(chunk), isa.splat(16));
                    low[chunk] = isa.shl(pairs, half);
                    high[chunk] = isa.shl(isa.shr(pairs, half), half);
                }
            }
            Factors::Bytes { signed } => {
                let sign = if signed[side] { 0x80 } else { 0 };
                for (k, term) in terms.iter_mut().enumerate() {
                    let bytes = isa.shr(words[k / 4].chunk(chunk), isa.splat(k as u32 % 4 * 8));
                    for (real, byte) in term[chunk].iter_mut().zip(bytes) {
                        *real = (((byte as i32 & 0xff ^ sign) - sign) as f32).to_bits();
                    }
                }
            }
        }
    }
}
