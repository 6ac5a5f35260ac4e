//! Steps on `f16`s. The compiler does not find the host's conversions from a plain loop.

use super::function::Function;
use super::isa::Isa;
use super::lanewise::apply;
use super::operand::Vector;
use super::{Context, Flow, Step};

/// The `f16` in the low half of each word, as an `f32`.
pub(in crate::exec) struct Widen;

impl Step for Widen {
    type Operands = (Vector<u32>, Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, (halves, out): Self::Operands, _: &mut Context) -> Flow {
        for chunk in 0..isa.chunks() {
            out.set_chunk(chunk, isa.widen_half(halves.chunk(chunk)));
        }
        Flow::Next
    }
}

/// Each `f32` as the nearest `f16`.
pub(in crate::exec) struct Narrow;

impl Step for Narrow {
    type Operands = (Vector<u32>, Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, (floats, out): Self::Operands, _: &mut Context) -> Flow {
        for chunk in 0..isa.chunks() {
            out.set_chunk(chunk, isa.narrow_half(floats.chunk(chunk)));
        }
        Flow::Next
    }
}

/// `a * b + c` on `f16`s, rounded once.
pub(in crate::exec) struct Fma;

impl Step for Fma {
    type Operands = ([Vector<u32>; 3], Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, ([a, b, c], out): Self::Operands, _: &mut Context) -> Flow {
        for chunk in 0..isa.chunks() {
            let widened = (
                isa.widen_half(a.chunk(chunk)),
                isa.widen_half(b.chunk(chunk)),
                isa.widen_half(c.chunk(chunk)),
            );
            out.set_chunk(chunk, isa.narrow_half(apply::<FmaToOdd>(chunk, widened)));
        }
        Flow::Next
    }
}

/// `a * b + c` on `f32`s that were `f16`s. An inexact result takes its odd neighbour, so that the
/// rounding to `f16` sees no false tie.
struct FmaToOdd;

impl Function for FmaToOdd {
    type A = u32;
    type B = u32;
    type C = u32;
    type Out = u32;

    #[inline(always)]
    fn lane(a: u64, b: u64, c: u64) -> u64 {
        let real = |bits: u64| f32::from_bits(bits as u32);
        // The product is exact, and so is `lost`, which is NaN if the sum is not finite.
        let (product, addend) = (real(a) * real(b), real(c));
        let sum = product + addend;
        let taken = sum - product;
        let lost = (product - (sum - taken)) + (addend - taken);
        let inexact = u32::from(lost.abs() > 0.0);
        let grew = (sum.to_bits() ^ lost.to_bits()) >> 31 & inexact;
        (sum.to_bits().wrapping_sub(grew) | inexact).into()
    }
}

#[test]
fn a_sum_just_off_a_tie_rounds_as_the_exact_sum_does() {
    use half::f16;

    let bits = |half: f16| u64::from(half.to_f32().to_bits());
    // The product is half way between two `f16`s for each odd `a`, and `c` is too small for `f32`.
    for a in (0x6400..0x6500).map(f16::from_bits) {
        for b in [1.5, -1.5].map(f16::from_f32) {
            for c in [0, 1, 0x8001].map(f16::from_bits) {
                let sum = f32::from_bits(FmaToOdd::lane(bits(a), bits(b), bits(c)) as u32);
                let exact = a.to_f64() * b.to_f64() + c.to_f64();
                assert_eq!(f16::from_f32(sum).to_f64(), exact.round_ties_even(), "{a} {b} {c}");
            }
        }
    }
}
