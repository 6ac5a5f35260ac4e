//! Arithmetic in any of IEEE 754's four roundings, built from the one that rounds up.
//!
//! Rounding twice in one direction is the same as rounding once, so these compose freely. Where the
//! rounding is known to be to nearest, each is the plain operation.

use super::Expr;
use crate::ir::{Float, Number, Op, Relation};

const NEAREST: u64 = 0;
const UP: u64 = 1;
const DOWN: u64 = 2;
const TOWARD_ZERO: u64 = 3;

/// A rounding, as two bits of the MODE register.
#[derive(Clone, Copy)]
pub(crate) struct Rounding<'a>(pub(crate) Expr<'a>);

impl<'a> Rounding<'a> {
    /// `nearest` if that is the rounding, and otherwise what `directed` gives.
    pub(crate) fn choose(self, nearest: Expr<'a>, directed: impl FnOnce() -> Expr<'a>) -> Expr<'a> {
        match self.0.constant() {
            Some(NEAREST) => nearest,
            _ => self.0.equals(NEAREST).select(nearest, directed()),
        }
    }

    /// `a * b + c`, which is `nearest` when rounded to nearest.
    fn sum(self, nearest: Expr<'a>, a: Expr<'a>, b: Expr<'a>, c: Option<Expr<'a>>) -> Expr<'a> {
        self.choose(nearest, || {
            let (sign, truncates) = (a.layout().sign(), self.0.equals(TOWARD_ZERO));
            // To round down is to round the negation up.
            let negates = self.0.equals(DOWN) | truncates & !nearest.has(sign);
            let flip = negates.select(a.like(sign), 0);
            let args = [a ^ flip, b, c.map_or(a.like(sign), |c| c ^ flip)];
            let rounded = a.builder.make(Op::Float(Float::FmaUp), a.ty(), &args) ^ flip;
            // Terms that cancel give -0 only when the rounding is down.
            truncates.select(rounded.insert(sign, nearest), rounded)
        })
    }

    pub(crate) fn add(self, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
        self.sum(a.float_with(Float::Add, b), a, a.real(1.0), Some(b))
    }

    pub(crate) fn sub(self, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
        self.sum(a.float_with(Float::Sub, b), b, a.real(-1.0), Some(a))
    }

    pub(crate) fn mul(self, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
        self.sum(a.times(b), a, b, None)
    }

    pub(crate) fn fma(self, a: Expr<'a>, b: Expr<'a>, c: Expr<'a>) -> Expr<'a> {
        self.sum(a.fma(b, c), a, b, Some(c))
    }

    /// [`Op::Convert`] to a float.
    pub(crate) fn convert(self, value: Expr<'a>, from: Number, to: Number) -> Expr<'a> {
        let nearest = value.convert(from, to);
        if from == to || to == Number::F64 {
            return nearest;
        }
        self.choose(nearest, || {
            let wide = if to == Number::F16 { Number::F32 } else { Number::F64 };
            let exact = value.convert(from, wide);
            let [wanted, got] = [exact, nearest.convert(to, wide)].map(|x| x.float(Float::Abs));
            let outward = exact.has(exact.layout().sign()).select(self.0.like(DOWN), UP);
            let grows = self.0.equals(outward);
            nearest + (grows & got.relates(Relation::Less, wanted)).to_word()
                - (!grows & wanted.relates(Relation::Less, got)).to_word()
        })
    }
}

impl<'a> Expr<'a> {
    /// This `f32` as an `f16`, rounded toward zero.
    pub(crate) fn truncate_to_half(self) -> Self {
        Rounding(self.like(TOWARD_ZERO)).convert(self, Number::F32, Number::F16)
    }
}
