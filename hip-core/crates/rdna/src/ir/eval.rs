//! What each operation gives in one lane: the reference for constant folding and for consumers.
//!
//! Values travel as `u64`, zero-extended. Everything inlines, so a caller that passes a constant
//! operation gets just that operation's code.

use half::f16;

use super::{Atomic, Binary, Float, Number, Op, Relation, Type, Unary};

/// The result of a pure operation of type `ty` that looks at one lane only; `None` for any other.
/// Arguments that the operation lacks are ignored.
#[inline(always)]
pub fn lane(op: Op, ty: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    Some(match op {
        Op::Const(bits) => bits,
        Op::Unary(op) => unary(op, ty, a),
        Op::Binary(op) => binary(op, ty, a, b),
        Op::Compare(relation, number) => compare(relation, number, a, b).into(),
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::Float(op) => float(op, ty, a, b, c),
        Op::FmaF16 => fma_f16(a, b, c),
        Op::Convert { from, to } => convert(from, to, a),
        _ => return None,
    })
}

/// [`Op::Unary`], with a result of type `ty`.
#[inline(always)]
pub fn unary(op: Unary, ty: Type, a: u64) -> u64 {
    let word = a as u32;
    match op {
        Unary::Not => !a & ty.ones(),
        Unary::CountOnes => word.count_ones().into(),
        Unary::LeadingZeros => word.leading_zeros().into(),
        Unary::ReverseBits => word.reverse_bits().into(),
        Unary::Low | Unary::ZeroExtend => word.into(),
        Unary::High => a >> 32,
        Unary::SignExtend => word as i32 as u64,
    }
}

#[inline(always)]
fn signed(ty: Type, a: u64) -> i64 {
    if ty == Type::B64 { a as i64 } else { (a as i32).into() }
}

/// [`Op::Binary`], with a result of type `ty`.
#[inline(always)]
pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let count = b as u32 & ty.bits().wrapping_sub(1);
    let result = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHighU => a.wrapping_mul(b) >> 32,
        Binary::MulHighS => (signed(ty, a).wrapping_mul(signed(ty, b)) >> 32) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::ShrU => a >> count,
        Binary::ShrS => (signed(ty, a) >> count) as u64,
        Binary::MinU => a.min(b),
        Binary::MaxU => a.max(b),
        Binary::MinS => signed(ty, a).min(signed(ty, b)) as u64,
        Binary::MaxS => signed(ty, a).max(signed(ty, b)) as u64,
        Binary::Pair => a | b << 32,
    };
    result & ty.ones()
}

/// [`Op::Compare`].
#[inline(always)]
pub fn compare(relation: Relation, number: Number, a: u64, b: u64) -> bool {
    #[inline(always)]
    fn holds<T: PartialOrd>(relation: Relation, a: T, b: T) -> bool {
        match relation {
            Relation::Equal => a == b,
            Relation::Less => a < b,
            Relation::LessOrEqual => a <= b,
            Relation::Unordered => a.partial_cmp(&b).is_none(),
        }
    }
    match number {
        Number::U32 | Number::U64 => holds(relation, a, b),
        Number::I32 => holds(relation, a as i32, b as i32),
        Number::I64 => holds(relation, a as i64, b as i64),
        Number::F16 | Number::F32 | Number::F64 => {
            holds(relation, widen(number, a), widen(number, b))
        }
    }
}

/// `sin(2 pi turns)`, exactly zero at each half turn.
fn sin_turns(turns: f64) -> f64 {
    let halves = (2.0 * turns).round_ties_even();
    let sine = ((turns - halves / 2.0) * std::f64::consts::TAU).sin();
    if halves % 2.0 == 0.0 { sine } else { -sine }
}

/// A finite number as an integer and the power of 2 that scales it.
fn split(value: f64) -> (i128, i32) {
    let (exponent, fraction) = (value.to_bits() >> 52 & 0x7ff, value.to_bits() & ((1 << 52) - 1));
    let size = i128::from(fraction | u64::from(exponent != 0) << 52);
    (if value < 0.0 { -size } else { size }, exponent.max(1) as i32 - 1075)
}

/// Whether the exact `a * b + c` is more than `nearest`, to which it rounds.
fn fma_exceeds([a, b, c]: [f64; 3], nearest: f64) -> bool {
    if !(a.is_finite() && b.is_finite() && c.is_finite()) || a == 0.0 || b == 0.0 {
        return false;
    } else if nearest.is_infinite() {
        return nearest < 0.0;
    }
    let (a, b, c) = (split(a), split(b), split(c));
    let product = (a.0 * b.0, a.1 + b.1);
    let top = |(whole, power): (i128, i32)| Some(power + whole.abs().checked_ilog2()? as i32);
    let unit = top(product).max(top(c)).unwrap_or(0) - 123;
    // Bits too low to keep leave the last one set, which no rounded value has.
    let in_units = |(whole, power): (i128, i32)| {
        let shift = power.abs_diff(unit).min(127);
        let kept = whole >> shift;
        if power >= unit { whole << shift } else { kept | i128::from(kept << shift != whole) }
    };
    in_units(product) + in_units(c) > in_units(split(nearest))
}

/// [`Op::Float`], on values of type `ty`.
#[inline(always)]
pub fn float(op: Float, ty: Type, a: u64, b: u64, c: u64) -> u64 {
    macro_rules! in_precision {
        ($float:ident, $bits:ident) => {{
            let (a, b, c) = (a as $bits, b as $bits, c as $bits);
            let (x, y, z) = ($float::from_bits(a), $float::from_bits(b), $float::from_bits(c));
            let result = match op {
                Float::Neg => -x,
                Float::Abs => x.abs(),
                Float::Floor => x.floor(),
                Float::Ceil => x.ceil(),
                Float::Trunc => x.trunc(),
                Float::Round => x.round_ties_even(),
                Float::Sqrt | Float::ExactSqrt => x.sqrt(),
                Float::Reciprocal => 1.0 / x,
                Float::ReciprocalSqrt => (1.0 / f64::from(x).sqrt()) as $float,
                Float::Exp2 => x.exp2(),
                Float::Log2 => x.log2(),
                Float::SinTurns => sin_turns(x.into()) as $float,
                Float::CosTurns => sin_turns(f64::from(x).fract() + 0.25) as $float,
                Float::Add => x + y,
                Float::Sub => x - y,
                Float::Mul => x * y,
                Float::Div => x / y,
                // Equal values differ at most in the sign of a zero.
                Float::Min if x == y => $float::from_bits(a | b),
                Float::Max if x == y => $float::from_bits(a & b),
                Float::Min => x.min(y),
                Float::Max => x.max(y),
                Float::Fma => x.mul_add(y, z),
                Float::FmaUp => {
                    let nearest = x.mul_add(y, z);
                    let is_low = fma_exceeds([x, y, z].map(f64::from), nearest.into());
                    if is_low { nearest.next_up() } else { nearest }
                }
            };
            result.to_bits().into()
        }};
    }
    if ty == Type::B64 { in_precision!(f64, u64) } else { in_precision!(f32, u32) }
}

/// [`Op::FmaF16`].
#[inline(always)]
pub fn fma_f16(a: u64, b: u64, c: u64) -> u64 {
    let [a, b, c] = [a, b, c].map(|bits| widen(Number::F16, bits));
    let exact = a * b + c;
    // Rounding to odd on the way through f32 keeps the second rounding from seeing a false tie.
    let nearest = exact as f32;
    let inexact = exact.is_finite() && f64::from(nearest) != exact;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > exact.abs());
    f16::from_f32(f32::from_bits(truncated | u32::from(inexact))).to_bits().into()
}

#[inline(always)]
fn widen(number: Number, bits: u64) -> f64 {
    match number {
        Number::I32 => (bits as i32).into(),
        Number::U32 => (bits as u32).into(),
        Number::I64 => bits as i64 as f64,
        Number::U64 => bits as f64,
        Number::F16 => f16::from_bits(bits as u16).to_f32().into(),
        Number::F32 => f32::from_bits(bits as u32).into(),
        Number::F64 => f64::from_bits(bits),
    }
}

/// [`Op::Convert`].
#[inline(always)]
pub fn convert(from: Number, to: Number, a: u64) -> u64 {
    let value = widen(from, a);
    match to {
        Number::I32 => (value as i32 as u32).into(),
        Number::U32 => (value as u32).into(),
        Number::I64 => value as i64 as u64,
        Number::U64 => value as u64,
        Number::F16 => f16::from_f32(value as f32).to_bits().into(),
        Number::F32 => (value as f32).to_bits().into(),
        Number::F64 => value.to_bits(),
    }
}

/// What [`Op::Atomic`] leaves in a location of type `ty` that held `old`.
#[inline(always)]
pub fn atomic(op: Atomic, ty: Type, old: u64, data: u64, second: u64) -> u64 {
    let real = if ty == Type::B64 { Number::F64 } else { Number::F32 };
    match op {
        Atomic::Swap => data,
        Atomic::CompareSwap if old == second => data,
        Atomic::FloatCompareSwap if compare(Relation::Equal, real, old, second) => data,
        Atomic::CompareSwap | Atomic::FloatCompareSwap => old,
        Atomic::MaskOr => old & !data | second,
        Atomic::Wrap if old >= data => old - data,
        Atomic::Wrap => binary(Binary::Add, ty, old, second),
        Atomic::ReverseSub => binary(Binary::Sub, ty, data, old),
        Atomic::Add => binary(Binary::Add, ty, old, data),
        Atomic::And => old & data,
        Atomic::Or => old | data,
        Atomic::Xor => old ^ data,
        Atomic::MinU => old.min(data),
        Atomic::MaxU => old.max(data),
        Atomic::MinS => binary(Binary::MinS, ty, old, data),
        Atomic::MaxS => binary(Binary::MaxS, ty, old, data),
        Atomic::Increment if old >= data => 0,
        Atomic::Increment => old + 1,
        Atomic::Decrement if old == 0 || old > data => data,
        Atomic::Decrement => old - 1,
        Atomic::SaturatingSub => old.saturating_sub(data),
        Atomic::FloatAdd => float(Float::Add, ty, old, data, 0),
        Atomic::FloatMin => float(Float::Min, ty, old, data, 0),
        Atomic::FloatMax => float(Float::Max, ty, old, data, 0),
    }
}
