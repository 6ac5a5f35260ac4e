//! Floating-point formulas, and the operations that are built from a float's bits.

use super::Expr;
use crate::ir::{Binary, Early, Float, Number, Op, Relation, Type};

/// Where the fields of an IEEE 754 number lie.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) fraction_bits: u32,
    pub(crate) exponent_bits: u32,
}

impl Layout {
    pub(crate) fn of(number: Number) -> Self {
        let (fraction_bits, exponent_bits) = match number {
            Number::F16 => (10, 5),
            Number::F64 => (52, 11),
            _ => (23, 8),
        };
        Self { fraction_bits, exponent_bits }
    }

    pub(crate) fn sign(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    /// The bits of the least normal number.
    pub(crate) fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub(crate) fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    /// The bits of the least quiet NaN.
    pub(crate) fn nan(self) -> u64 {
        self.infinity() | self.least_normal() >> 1
    }

    pub(crate) fn bias(self) -> u64 {
        (1 << (self.exponent_bits - 1)) - 1
    }
}

/// A `B32` counts as an `f32` here, and a `B64` as an `f64`.
impl Expr<'_> {
    pub(crate) fn number(self) -> Number {
        if self.ty() == Type::B64 { Number::F64 } else { Number::F32 }
    }

    pub(crate) fn layout(self) -> Layout {
        Layout::of(self.number())
    }

    /// A constant of this one's precision.
    pub(crate) fn real(self, value: f64) -> Self {
        let is_double = self.ty() == Type::B64;
        self.like(if is_double { value.to_bits() } else { (value as f32).to_bits().into() })
    }

    pub(crate) fn float(self, op: Float) -> Self {
        self.builder.make(Op::Float(op), self.ty(), &[self])
    }

    pub(crate) fn float_with(self, op: Float, other: Self) -> Self {
        self.builder.make(Op::Float(op), self.ty(), &[self, other])
    }

    pub(crate) fn times(self, other: Self) -> Self {
        self.float_with(Float::Mul, other)
    }

    pub(crate) fn fma(self, factor: Self, addend: Self) -> Self {
        self.builder.make(Op::Float(Float::Fma), self.ty(), &[self, factor, addend])
    }

    /// Limited to a range; NaN gives its lower end.
    pub(crate) fn float_clamp(self, least: f64, most: f64) -> Self {
        self.float_with(Float::Max, self.real(least)).float_with(Float::Min, self.real(most))
    }

    pub(crate) fn relates(self, relation: Relation, other: Self) -> Self {
        self.compare(relation, self.number(), other)
    }

    pub(crate) fn is_nan(self) -> Self {
        self.relates(Relation::Unordered, self)
    }

    pub(crate) fn is_zero(self) -> Self {
        self.relates(Relation::Equal, self.like(0))
    }

    pub(crate) fn is_finite(self) -> Self {
        self.float(Float::Abs).relates(Relation::Less, self.real(f64::INFINITY))
    }

    /// Whether it is zero or denormal.
    pub(crate) fn is_tiny(self) -> Self {
        self.float(Float::Abs).relates(Relation::Less, self.like(self.layout().least_normal()))
    }

    pub(crate) fn convert(self, from: Number, to: Number) -> Self {
        let ty = if to == Number::F64 { Type::B64 } else { Type::B32 };
        if from == to { self } else { self.builder.make(Op::Convert { from, to }, ty, &[self]) }
    }

    /// The biased exponent, as a `B32`.
    pub(crate) fn exponent(self) -> Self {
        let Layout { fraction_bits, exponent_bits } = self.layout();
        let top = if self.ty() == Type::B64 { self.high() } else { self };
        top.field(fraction_bits % 32, exponent_bits, false)
    }

    /// This times 2 to the power of a signed `B32`, rounded once.
    pub(crate) fn ldexp(self, power: Self) -> Self {
        self.ldexp_by(power, Self::times)
    }

    /// The same, rounded as `times` rounds a product.
    pub(crate) fn ldexp_by(self, power: Self, times: impl Fn(Self, Self) -> Self) -> Self {
        let layout = self.layout();
        let step = |power: Self| power.clamp(1 - layout.bias() as i64, layout.bias() as i64);
        let factor = |power: Self| {
            let top = (power + layout.bias()) << u64::from(layout.fraction_bits % 32);
            if self.ty() == Type::B64 { top.like(0).pair(top) } else { top }
        };
        // The largest step comes last. If an earlier one has rounded, the result is zero anyway.
        let last = step(power);
        let second = step(power - last);
        let first = step(power - last - second);
        [first, second, last].map(factor).into_iter().fold(self, times)
    }

    /// The fraction in [0.5, 1) and the `B32` power of 2 that make this up. Zero, infinity and NaN
    /// give themselves and 0.
    pub(crate) fn frexp(self) -> (Self, Self) {
        let (layout, tiny) = (self.layout(), self.is_tiny());
        let normal = tiny.select(self.times(self.real(2f64.powi(64))), self);
        let lifted = tiny.select(self.builder.word(64), 0);
        let power = normal.exponent() - lifted - (layout.bias() - 1);
        let ordinary = self.is_finite() & !self.is_zero();
        let fraction = normal.insert(layout.infinity(), self.real(0.5));
        (ordinary.select(fraction, self), ordinary.select(power, 0))
    }

    /// The same number, with a sign that was changed by integer logic changed by a float operation.
    pub(crate) fn with_float_sign(self) -> Self {
        let halves = self.args_of(Op::Binary(Binary::Pair));
        let top = halves.map_or(self, |[_, high]| high);
        let Op::Binary(op) = top.op() else { return self };
        let rest = halves.map_or(top.arg(0), |[low, _]| low.pair(top.arg(0)));
        match (op, top.arg(1).constant(), top.ty()) {
            (Binary::And, Some(0x7fff_ffff), Type::B32) => rest.float(Float::Abs),
            (Binary::Xor, Some(0x8000_0000), Type::B32) => rest.float(Float::Neg),
            (Binary::Or, Some(0x8000_0000), Type::B32) => rest.float(Float::Abs).float(Float::Neg),
            _ => self,
        }
    }
}

pub(super) fn simplify(op: Op, a: Expr<'_>) -> Option<Expr<'_>> {
    use Number::{F16, F32};
    match (op, a.op()) {
        (Op::Float(Float::Neg), Op::Float(Float::Neg)) => Some(a.arg(0)),
        (Op::Float(Float::Abs), Op::Float(Float::Neg | Float::Abs)) => {
            Some(a.arg(0).float(Float::Abs))
        }
        (Op::Convert { from: F32, to: F16 }, Op::Convert { from: F16, to: F32 }) => {
            Some(a.arg(0) & 0xffff)
        }
        (Op::Convert { from: F16, to }, _) => {
            Some(a.only_bits(0xffff)).filter(|&half| half != a).map(|half| half.convert(F16, to))
        }
        _ => None,
    }
}

/// Whether `value` is of a class whose bit is set in `classes`. From bit 0 they are: signalling and
/// quiet NaN; negative infinity, normal, denormal and zero; and the positive ones in reverse.
pub(super) fn is_in_classes<'a>(value: Expr<'a>, number: Number, classes: Expr<'a>) -> Expr<'a> {
    let layout = Layout::of(number);
    let (infinity, sign) = (layout.infinity(), layout.sign());
    // The ranges of magnitudes, each with its class bit when positive and when negative.
    let bounds = [0, 1, layout.least_normal(), infinity, infinity + 1, layout.nan(), sign];
    let wanted = [(6, 5), (7, 4), (8, 3), (9, 2), (0, 0), (1, 1)]
        .map(|(plus, minus)| (classes.has(1 << plus), classes.has(1 << minus)));
    let tests = [
        (value & (sign - 1), wanted.map(|(plus, minus)| plus & minus)),
        (value, wanted.map(|(plus, minus)| plus & !minus)),
        (value ^ sign, wanted.map(|(plus, minus)| minus & !plus)),
    ];
    let mut result = value.builder.boolean(false);
    for (bits, wanted) in tests {
        let mut first = 0;
        for run in wanted.chunk_by(|a, b| a == b) {
            let (start, end) = (bounds[first], bounds[first + run.len()]);
            let inside = if end - start == 1 {
                bits.equals(start)
            } else {
                (bits - start).less(end - start, false)
            };
            result = result | run[0] & inside;
            first += run.len();
        }
    }
    result
}

/// The square root that a selection completes, if it ends exactly the sequence by which the
/// compiler rounds `v_sqrt_f32` correctly: scale up, try both neighbours, and scale back.
pub(super) fn recognise_sqrt<'a>(
    condition: Expr<'a>,
    scaled: Expr<'a>,
    root: Expr<'a>,
) -> Option<Expr<'a>> {
    const ZEROS_AND_INFINITY: u64 = 0x260;
    let [tested, classes] = condition.args_of(Op::Early(Early::Class(Number::F32)))?;
    let [is_small, raised, plain] = scaled.args_of(Op::Select)?;
    let [input, _] = raised.args_of(Op::Float(Float::Mul))?;
    let is_scaling = tested == scaled
        && classes.constant() == Some(ZEROS_AND_INFINITY)
        && plain.with_float_sign() == input.with_float_sign()
        && raised == input.times(input.real(2f64.powi(32)))
        && is_small == input.relates(Relation::Less, input.real(2f64.powi(-96)));
    let estimate = is_scaling.then(|| scaled.float(Float::Sqrt))?;
    let (below, above, zero) = (estimate - 1, estimate + 1, estimate.like(0));
    let excess = |neighbour: Expr<'a>| neighbour.float(Float::Neg).fma(estimate, scaled);
    let lowered = excess(below).relates(Relation::LessOrEqual, zero).select(below, estimate);
    let rounded = zero.relates(Relation::Less, excess(above)).select(above, lowered);
    let expected = is_small.select(rounded.times(input.real(2f64.powi(-16))), rounded);
    (root == expected).then(|| input.float(Float::ExactSqrt))
}
