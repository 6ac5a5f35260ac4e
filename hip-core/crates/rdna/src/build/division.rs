//! The steps from which RDNA builds a correctly rounded quotient.
//!
//! The whole sequence is one IEEE division, which both consumers have. Steps that turn up in any
//! other arrangement are computed one by one.

use super::Expr;
use crate::ir::{Early, Float, Number, Op, Relation, Type};

/// The division that `v_div_fixup` completes, if `quotient` is exactly the standard refinement.
pub(super) fn recognise<'a>(
    quotient: Expr<'a>,
    denominator: Expr<'a>,
    numerator: Expr<'a>,
) -> Option<Expr<'a>> {
    let found: [_; 4] = quotient.args_of(Op::Early(Early::DivFmas))?;
    let (builder, ty) = (quotient.builder, quotient.ty());
    let (top, bottom) = (numerator.with_float_sign(), denominator.with_float_sign());
    // `v_div_scale` has no `abs` modifier, so it may spell an operand otherwise than the fix-up.
    let flag: [_; 3] = found[3].args_of(Op::Early(Early::DivScaleFlag))?;
    if flag.map(Expr::with_float_sign) != [top, bottom, top] {
        return None;
    }
    let scaled = |value| builder.make(Op::Early(Early::DivScale), ty, &[value, flag[1], flag[2]]);
    let (n, d) = (scaled(flag[2]), scaled(flag[1]));
    let error = |estimate, exact| d.float(Float::Neg).fma(estimate, exact);
    let refine = |r| error(r, d.real(1.0)).fma(r, r);
    let r = refine(d.float(Float::Reciprocal));
    let (r, q) = match ty {
        Type::B64 => (refine(r), n.times(refine(r))),
        _ => (r, error(n.times(r), n).fma(r, n.times(r))),
    };
    (found[..3] == [error(q, n), r, q]).then(|| top.float_with(Float::Div, bottom))
}

/// The power of 2 by which operands are scaled.
fn step(value: Expr<'_>) -> i32 {
    if value.ty() == Type::B64 { 128 } else { 64 }
}

/// `v_div_scale`: `value` is one of the other two. Also gives whether the quotient will be scaled.
pub(super) fn scale<'a>(
    value: Expr<'a>,
    denominator: Expr<'a>,
    numerator: Expr<'a>,
) -> (Expr<'a>, Expr<'a>) {
    let (bias, is_double) = (value.layout().bias(), value.ty() == Type::B64);
    let up = value.times(value.real(2f64.powi(step(value))));
    let down = value.times(value.real(2f64.powi(-step(value))));
    let only = |which, scaled| value.relates(Relation::Equal, which).select(scaled, value);
    let spread = numerator.exponent() - denominator.exponent();

    let degenerate = numerator.is_zero() | denominator.is_zero();
    let huge_quotient = !spread.less(if is_double { 768 } else { 96 }, true);
    let tiny_denominator = denominator.is_tiny();
    let huge_denominator = !denominator.exponent().less(2 * bias - 1, false);
    let tiny_quotient = spread.less((bias - 2).wrapping_neg(), true);
    let tiny_numerator = numerator.exponent().less(if is_double { 54 } else { 24 }, false);
    let first_that_holds = [
        (degenerate, value.real(f64::NAN)),
        (huge_quotient, only(denominator, up)),
        (tiny_denominator, up),
        (huge_denominator & tiny_quotient, only(denominator, down)),
        (huge_denominator, down),
        (tiny_quotient, only(numerator, up)),
        (tiny_numerator, up),
    ];
    let scaled =
        first_that_holds.iter().rfold(value, |rest, &(case, then)| case.select(then, rest));
    (scaled, !degenerate & (huge_quotient | !tiny_denominator & tiny_quotient))
}

/// The factor by which `v_div_fmas` undoes the scaling of a quotient that is near `estimate`.
pub(crate) fn unscaling(estimate: Expr<'_>) -> Expr<'_> {
    let was_tiny = estimate.exponent().less(estimate.layout().bias() + 1, false);
    let factor = |sign: i32| estimate.real(2f64.powi(sign * step(estimate)));
    was_tiny.select(factor(-1), factor(1))
}

/// `v_div_fmas`: a fused multiply-add that undoes the scaling. A denormal `f64` result is rounded
/// twice, where the hardware rounds once.
pub(super) fn fmas<'a>(a: Expr<'a>, b: Expr<'a>, c: Expr<'a>, scaled: Expr<'a>) -> Expr<'a> {
    let wide = |value: Expr<'a>| value.convert(value.number(), Number::F64);
    let sum = wide(a).fma(wide(b), wide(c));
    scaled.select(sum.times(wide(unscaling(c))).convert(Number::F64, c.number()), a.fma(b, c))
}

/// `v_div_fixup`: the cases that the refinement gets wrong, and the sign.
pub(super) fn fixup<'a>(
    quotient: Expr<'a>,
    denominator: Expr<'a>,
    numerator: Expr<'a>,
) -> Expr<'a> {
    let layout = quotient.layout();
    let (top_infinite, bottom_infinite) = (!numerator.is_finite(), !denominator.is_finite());
    let undefined = numerator.relates(Relation::Unordered, denominator)
        | numerator.is_zero() & denominator.is_zero()
        | top_infinite & bottom_infinite;
    let underflow = layout.bias() + u64::from(layout.fraction_bits);
    let spread = numerator.exponent() - denominator.exponent();
    let zero = bottom_infinite | numerator.is_zero() | spread.less(underflow.wrapping_neg(), true);
    // A refinement that overflowed has left a NaN.
    let infinite = denominator.is_zero() | top_infinite | !zero & quotient.is_nan();
    let finite = zero.select(quotient.like(0), quotient);
    let magnitude = infinite.select(quotient.real(f64::INFINITY), finite);
    let signed = magnitude.insert(layout.sign(), numerator ^ denominator);
    undefined.select(quotient.real(f64::NAN), signed)
}
