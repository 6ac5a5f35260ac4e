//! Functions of `f32` with no branches or calls, so that they vectorise.
//!
//! The transcendental ones sum a Taylor series in `f64`, whose error is far under an `f32`'s ulp.

use std::f64::consts::{LN_2, LOG2_E, TAU};

/// `scale^n / n!` for each `n`.
const fn exponential_series<const N: usize>(scale: f64) -> [f64; N] {
    let mut terms = [1.0; N];
    let mut n = 1;
    while n < N {
        terms[n] = terms[n - 1] * scale / n as f64;
        n += 1;
    }
    terms
}

/// The sum of `terms[n] * x^n`, in halves that the processor can work on at once.
#[inline(always)]
fn polynomial([a, b, c, d, e, f, g, h]: [f64; 8], x: f64) -> f64 {
    let square = x * x;
    let low = (a + b * x) + (c + d * x) * square;
    let high = (e + f * x) + (g + h * x) * square;
    low + high * (square * square)
}

/// `x` within these bounds; a NaN stays.
#[inline(always)]
fn clamp(x: f32, low: f32, high: f32) -> f32 {
    let x = if x < low { low } else { x };
    if x > high { high } else { x }
}

#[inline(always)]
pub(super) fn exp2(x: f32) -> f32 {
    /// Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    let x = f64::from(clamp(x, -160.0, 160.0));
    let rounded = x + ROUNDER;
    let power = polynomial(const { exponential_series(LN_2) }, x - (rounded - ROUNDER));
    (power * f64::from_bits(rounded.to_bits() << 52)) as f32
}

#[inline(always)]
pub(super) fn log2(x: f32) -> f32 {
    // Splits x into 2^exponent times a mantissa between sqrt(1/2) and sqrt(2).
    let bits = x.to_bits() as i32;
    let exponent = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f64::from(f32::from_bits(bits.wrapping_sub(exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let terms = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0].map(|n| 2.0 * LOG2_E / n);
    let normal = (f64::from(exponent) + ratio * polynomial(terms, ratio * ratio)) as f32;
    let positive = if x < f32::INFINITY { normal } else { x };
    let not_tiny = if x < 0.0 { f32::NAN } else { positive };
    if x.abs() < f32::MIN_POSITIVE { f32::NEG_INFINITY } else { not_tiny }
}

/// `sin(2 pi turns)`, within a quarter turn of zero.
#[inline(always)]
fn sin_near_zero(turns: f64) -> f32 {
    let series = const { exponential_series::<16>(TAU) };
    let odd = [1, 3, 5, 7, 9, 11, 13, 15].map(|n| series[n]);
    (turns * polynomial(odd, -turns * turns)) as f32
}

#[inline(always)]
pub(super) fn sin_turns(turns: f32) -> f32 {
    let turns = turns - turns.round_ties_even();
    let mirrored = 0.5f32.copysign(turns) - turns;
    sin_near_zero(if turns.abs() > 0.25 { mirrored } else { turns }.into())
}

#[inline(always)]
pub(super) fn cos_turns(turns: f32) -> f32 {
    sin_near_zero(0.25 - f64::from((turns - turns.round_ties_even()).abs()))
}

const TWO_TO_31: f32 = (1u32 << 31) as f32;

/// `x as i32`
#[inline(always)]
pub(super) fn to_i32(x: f32) -> i32 {
    let number = if x.is_nan() { 0.0 } else { x };
    // SAFETY: the value is a number within the range of `i32`.
    let inside: i32 =
        unsafe { clamp(number, -TWO_TO_31, TWO_TO_31.next_down()).to_int_unchecked() };
    if x >= TWO_TO_31 { i32::MAX } else { inside }
}

/// `x as u32`
#[inline(always)]
pub(super) fn to_u32(x: f32) -> u32 {
    let positive = if x > 0.0 { x } else { 0.0 };
    let (high, low) = if x >= TWO_TO_31 { (1 << 31, x - TWO_TO_31) } else { (0, positive) };
    high | to_i32(low) as u32
}
