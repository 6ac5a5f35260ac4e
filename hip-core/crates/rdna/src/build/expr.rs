//! A value with its builder, so that meanings can be written as formulas.

use std::ops;

use super::Builder;
use crate::ir::{Binary, Early, Number, Op, Relation, Type, Unary, Value};

/// A value of the function being built. Its operators wrap, and `>>` shifts zeros in.
#[derive(Clone, Copy)]
pub(crate) struct Expr<'a> {
    pub(crate) builder: &'a Builder,
    pub(crate) value: Value,
}

impl PartialEq for Expr<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// An expression, or a constant that takes whichever type is needed.
pub(crate) trait Operand<'a>: Copy {
    fn of_type(self, builder: &'a Builder, ty: Type) -> Expr<'a>;
}

impl<'a> Operand<'a> for Expr<'a> {
    fn of_type(self, _: &'a Builder, _: Type) -> Self {
        self
    }
}

impl<'a> Operand<'a> for u64 {
    fn of_type(self, builder: &'a Builder, ty: Type) -> Expr<'a> {
        builder.constant(ty, self)
    }
}

/// Looking at an expression.
impl<'a> Expr<'a> {
    pub(crate) fn op(self) -> Op {
        self.builder.function()[self.value].op
    }

    pub(crate) fn ty(self) -> Type {
        self.builder.function()[self.value].ty
    }

    pub(crate) fn arg(self, index: usize) -> Self {
        self.builder.expr(self.builder.function()[self.value].args[index])
    }

    /// The arguments, if the operation is `op`.
    pub(crate) fn args_of<const N: usize>(self, op: Op) -> Option<[Self; N]> {
        (self.op() == op).then(|| std::array::from_fn(|index| self.arg(index)))
    }

    /// The argument, if the operation is `op`.
    pub(crate) fn as_unary(self, op: Unary) -> Option<Self> {
        self.args_of(Op::Unary(op)).map(|[arg]| arg)
    }

    /// Both arguments, if the operation is `op` and the second is a constant.
    pub(crate) fn with_constant(self, op: Binary) -> Option<(Self, u64)> {
        let [a, b] = self.args_of(Op::Binary(op))?;
        Some((a, b.constant()?))
    }

    pub(crate) fn constant(self) -> Option<u64> {
        self.builder.function().constant(self.value)
    }

    pub(crate) fn is_undefined(self) -> bool {
        self.op() == Op::Early(Early::Undefined)
    }

    /// The bits that it may have set.
    pub(crate) fn ones(self) -> u64 {
        self.builder.ones.borrow()[self.value.index()]
    }
}

/// Integers and lanes.
impl<'a> Expr<'a> {
    /// `other`, with this one's type.
    pub(crate) fn like(self, other: impl Operand<'a>) -> Self {
        other.of_type(self.builder, self.ty())
    }

    pub(crate) fn unary(self, op: Unary) -> Self {
        let ty = match op {
            Unary::Not => self.ty(),
            Unary::ZeroExtend | Unary::SignExtend => Type::B64,
            _ => Type::B32,
        };
        self.builder.make(Op::Unary(op), ty, &[self])
    }

    pub(crate) fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let is_shift = matches!(op, Binary::Shl | Binary::ShrU | Binary::ShrS);
        let other = other.of_type(self.builder, if is_shift { Type::B32 } else { self.ty() });
        let ty = if op == Binary::Pair { Type::B64 } else { self.ty() };
        self.builder.make(Op::Binary(op), ty, &[self, other])
    }

    pub(crate) fn low(self) -> Self {
        self.unary(Unary::Low)
    }

    pub(crate) fn high(self) -> Self {
        self.unary(Unary::High)
    }

    pub(crate) fn pair(self, high: impl Operand<'a>) -> Self {
        self.binary(Binary::Pair, high)
    }

    /// A `B32` as a `B64`.
    pub(crate) fn widen(self, signed: bool) -> Self {
        self.unary(if signed { Unary::SignExtend } else { Unary::ZeroExtend })
    }

    pub(crate) fn shift_right(self, count: impl Operand<'a>, signed: bool) -> Self {
        self.binary(if signed { Binary::ShrS } else { Binary::ShrU }, count)
    }

    pub(crate) fn min(self, other: impl Operand<'a>, signed: bool) -> Self {
        self.binary(if signed { Binary::MinS } else { Binary::MinU }, other)
    }

    pub(crate) fn max(self, other: impl Operand<'a>, signed: bool) -> Self {
        self.binary(if signed { Binary::MaxS } else { Binary::MaxU }, other)
    }

    /// A signed `B32`, limited to a range.
    pub(crate) fn clamp(self, least: i64, most: i64) -> Self {
        self.max(least as u64, true).min(most as u64, true)
    }

    /// `width` bits from bit `low`, extended to the whole type.
    pub(crate) fn field(self, low: u32, width: u32, signed: bool) -> Self {
        let bits = self.ty().bits();
        if signed {
            (self << u64::from(bits - low - width)).shift_right(u64::from(bits - width), true)
        } else {
            self >> u64::from(low) & u64::MAX >> (64 - width)
        }
    }

    /// Whether any of `bits` is set.
    pub(crate) fn has(self, bits: u64) -> Self {
        !(self & bits).equals(0)
    }

    /// This with the bits in `mask` taken from `other`.
    pub(crate) fn insert(self, mask: impl Operand<'a>, other: Self) -> Self {
        let mask = self.like(mask);
        self & !mask | other & mask
    }

    pub(crate) fn compare(
        self,
        relation: Relation,
        number: Number,
        other: impl Operand<'a>,
    ) -> Self {
        self.builder.make(Op::Compare(relation, number), Type::Bool, &[self, self.like(other)])
    }

    fn integer(self, signed: bool) -> Number {
        match (self.ty(), signed) {
            (Type::B64, true) => Number::I64,
            (Type::B64, false) => Number::U64,
            (_, true) => Number::I32,
            (_, false) => Number::U32,
        }
    }

    pub(crate) fn equals(self, other: impl Operand<'a>) -> Self {
        self.compare(Relation::Equal, self.integer(false), other)
    }

    pub(crate) fn less(self, other: impl Operand<'a>, signed: bool) -> Self {
        self.compare(Relation::Less, self.integer(signed), other)
    }

    /// Chooses by this `Bool`.
    pub(crate) fn select(self, yes: Self, no: impl Operand<'a>) -> Self {
        let no = yes.like(no);
        match yes.ty() {
            Type::Bool => self & yes | !self & no,
            ty => self.builder.make(Op::Select, ty, &[self, yes, no]),
        }
    }

    /// What a vector register holds once the lanes in this mask have written `new` over `old`.
    pub(crate) fn merge(self, new: Self, old: Self) -> Self {
        self.builder.make(Op::Early(Early::Merge), new.ty(), &[self, new, old])
    }

    /// This `Bool` as the word 0 or 1.
    pub(crate) fn to_word(self) -> Self {
        self.select(self.builder.word(1), 0)
    }

    pub(crate) fn ballot(self) -> Self {
        self.builder.make(Op::Ballot, Type::B32, &[self])
    }

    pub(crate) fn any(self) -> Self {
        self.builder.make(Op::Any, Type::Bool, &[self])
    }

    pub(crate) fn lane_bit(self) -> Self {
        self.builder.make(Op::LaneBit, Type::Bool, &[self])
    }

    pub(crate) fn shuffle(self, lane: impl Operand<'a>) -> Self {
        self.builder.make(Op::Shuffle, Type::B32, &[self, self.like(lane)])
    }

    /// Word `index` of this load or sample.
    pub(crate) fn part(self, index: u8) -> Self {
        self.builder.make(Op::Part(index), Type::B32, &[self])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Expr<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}
operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr ShrU,
}

impl ops::Not for Expr<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl ops::Neg for Expr<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.like(0) - self
    }
}
