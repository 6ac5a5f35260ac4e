//! Identities of integer operations. Most undo what splitting a program into 32-bit registers did:
//! they put 64-bit values together again, and take packed fields apart.

use super::Expr;
use crate::ir::{Binary, Early, Input, Op, Type, Unary};

pub(super) fn unary(op: Unary, a: Expr<'_>) -> Option<Expr<'_>> {
    match op {
        Unary::Not => a.as_unary(Unary::Not),
        Unary::Low => low(a),
        Unary::High => high(a),
        Unary::SignExtend if a.ones() >> 31 == 0 => Some(a.widen(false)),
        Unary::CountOnes => {
            let lane = a.builder.input(Input::LaneId);
            (a == (a.like(1) << lane) - 1).then_some(lane)
        }
        _ => None,
    }
}

/// The low half of a result needs only the low halves of the arguments. Always computing it so
/// gives it one form, by which [`pair`] knows it.
fn low(a: Expr<'_>) -> Option<Expr<'_>> {
    use Binary::{Add, And, Mul, Or, Pair, Shl, ShrU, Sub, Xor};
    match a.op() {
        Op::Binary(Pair) | Op::Unary(Unary::ZeroExtend | Unary::SignExtend) => Some(a.arg(0)),
        Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) => {
            Some(a.arg(0).low().binary(op, a.arg(1).low()))
        }
        Op::Binary(op @ (Shl | ShrU)) => {
            let (whole, count) = a.with_constant(op)?;
            match (op, count) {
                (Shl, ..32) => Some(whole.low() << count),
                (ShrU, 1..32) => Some(whole.low() >> count | whole.high() << (32 - count)),
                (ShrU, 32..64) => Some(whole.high() >> (count - 32)),
                _ => None,
            }
        }
        _ => None,
    }
}

fn high(a: Expr<'_>) -> Option<Expr<'_>> {
    match a.op() {
        Op::Binary(Binary::Pair) => Some(a.arg(1)),
        Op::Unary(Unary::SignExtend) => Some(a.arg(0).shift_right(31, true)),
        _ => None,
    }
}

fn pair<'a>(low: Expr<'a>, high: Expr<'a>) -> Option<Expr<'a>> {
    if high.constant() == Some(0) {
        return Some(low.widen(false));
    }
    if high.with_constant(Binary::ShrS).is_some() && high == low.shift_right(31, true) {
        return Some(low.widen(true));
    }
    if let Some(whole) = high.as_unary(Unary::High) {
        return (whole.low() == low).then_some(whole);
    }
    let op @ (Op::Select | Op::Early(Early::Merge)) = high.op() else { return None };
    let ([mask, a, b], [other_mask, c, d]) = (low.args_of(op)?, high.args_of(op)?);
    if mask != other_mask || (c.op() != Op::Unary(Unary::High) && d.op() != Op::Unary(Unary::High))
    {
        return None;
    }
    Some(low.builder.make(op, Type::B64, &[mask, a.pair(c), b.pair(d)]))
}

pub(super) fn binary<'a>(op: Binary, a: Expr<'a>, b: Expr<'a>) -> Option<Expr<'a>> {
    if op == Binary::Pair {
        return pair(a, b);
    }
    if let Some(constant) = b.constant() {
        return with_constant(op, a, constant);
    }
    let opposite = a.as_unary(Unary::Not) == Some(b) || b.as_unary(Unary::Not) == Some(a);
    match op {
        Binary::And | Binary::Or if a == b => Some(a),
        Binary::Xor | Binary::Sub if a == b => Some(a.like(0)),
        Binary::And if opposite => Some(a.like(0)),
        Binary::Or if opposite => Some(a.like(u64::MAX)),
        Binary::Sub => a.args_of(Op::Binary(Binary::Add)).filter(|[x, _]| *x == b).map(|[_, y]| y),
        Binary::Shl | Binary::ShrU | Binary::ShrS => {
            let count = b.only_bits((a.ty().bits() - 1).into());
            (count != b).then(|| a.binary(op, count))
        }
        _ => None,
    }
}

fn with_constant(op: Binary, a: Expr<'_>, k: u64) -> Option<Expr<'_>> {
    use Binary::{Add, And, Mul, Or, Shl, ShrS, ShrU, Sub, Xor};
    let (all, bits) = (a.ty().ones(), u64::from(a.ty().bits()));
    match op {
        Add | Sub | Or | Xor | Shl | ShrU | ShrS if k == 0 => Some(a),
        And if a.ones() & !k == 0 => Some(a),
        Or if k == all => Some(a.like(all)),
        Xor if k == all => Some(!a),
        Sub => Some(a + k.wrapping_neg()),
        Mul if k.is_power_of_two() => Some(a << u64::from(k.trailing_zeros())),
        Add | And | Or | Xor if a.with_constant(op).is_some() => {
            Some(a.arg(0).binary(op, a.arg(1).binary(op, k)))
        }
        And => Some(a.only_bits(k)).filter(|&narrowed| narrowed != a).map(|a| a & k),
        Shl | ShrU | ShrS if k >= bits => Some(a.binary(op, k % bits)),
        Shl | ShrU | ShrS => shift(op, a, k),
        _ => None,
    }
}

fn shift(op: Binary, a: Expr<'_>, count: u64) -> Option<Expr<'_>> {
    use Binary::{Or, Pair, Shl, ShrS, ShrU};
    let (all, bits) = (a.ty().ones(), u64::from(a.ty().bits()));
    let narrowed = a.only_bits(if op == Shl { all >> count } else { all << count & all });
    if narrowed != a {
        return Some(narrowed.binary(op, count));
    }
    if op == ShrS && a.ones() >> (bits - 1) == 0 {
        return Some(a >> count);
    }
    if let Some((inner, first)) = a.with_constant(op).filter(|(_, first)| first + count < bits) {
        return Some(inner.binary(op, first + count));
    }
    match (op, a.op()) {
        (ShrU, Op::Binary(Shl)) => {
            let (inner, left) = a.with_constant(Shl).filter(|&(_, left)| left < bits)?;
            let kept = inner & all >> left;
            (kept == inner).then(|| match left.checked_sub(count) {
                Some(rest) => inner << rest,
                None => inner >> (count - left),
            })
        }
        // Fields that were packed side by side move apart again.
        (ShrU, Op::Binary(Or)) => {
            let is_field = |part: Expr<'_>| part.with_constant(Shl).is_some();
            (is_field(a.arg(0)) && is_field(a.arg(1)))
                .then(|| a.arg(0) >> count | a.arg(1) >> count)
        }
        // The compiler's one-instruction way to extend an index and scale it.
        (ShrS | ShrU, Op::Binary(Pair)) if count <= 32 && a.arg(0).constant() == Some(0) => {
            Some(a.arg(1).widen(op == ShrS) << (32 - count))
        }
        _ => None,
    }
}

impl Expr<'_> {
    /// An expression, no larger than this one, that agrees with it on the bits in `wanted`.
    pub(crate) fn only_bits(self, wanted: u64) -> Self {
        self.only_bits_within(wanted, 3)
    }

    fn only_bits_within(self, wanted: u64, depth: u32) -> Self {
        let (Op::Binary(op), 1..) = (self.op(), depth) else { return self };
        let (a, b) = (self.arg(0), self.arg(1));
        let narrow = |part: Self| part.only_bits_within(wanted, depth - 1);
        match op {
            Binary::And if b.constant().is_some_and(|k| wanted & !k == 0) => narrow(a),
            Binary::Or | Binary::Xor if a.ones() & wanted == 0 => narrow(b),
            Binary::Or | Binary::Xor if b.ones() & wanted == 0 => narrow(a),
            Binary::Or | Binary::Xor => narrow(a).binary(op, narrow(b)),
            _ => self,
        }
    }
}
