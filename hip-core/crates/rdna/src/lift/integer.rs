//! Vector integer arithmetic, and the bit formulas that it shares with the scalar unit.

use super::vector::{Output, Valu};
use crate::build::Expr;
use crate::decode::Format;
use crate::ir::{Binary, Input, Type, Unary};

/// A value with its low `count` bits set; the count is taken modulo the width.
pub(super) fn low_ones(ty: Type, count: Expr<'_>) -> Expr<'_> {
    (count.builder.constant(ty, 1) << count) - 1
}

/// How many zeros lie above the highest one; all ones if there is none.
pub(super) fn first_one_from_top(value: Expr<'_>) -> Expr<'_> {
    if value.ty() == Type::B64 {
        return first_one_from_top(value.high()).min(first_one_from_top(value.low()) | 32, false);
    }
    (!value.equals(0)).select(value.unary(Unary::LeadingZeros), u64::MAX)
}

/// How many zeros lie below the lowest one; all ones if there is none.
pub(super) fn first_one_from_bottom(value: Expr<'_>) -> Expr<'_> {
    if value.ty() == Type::B64 {
        return first_one_from_bottom(value.low())
            .min(first_one_from_bottom(value.high()) | 32, false);
    }
    first_one_from_top(value.unary(Unary::ReverseBits))
}

/// How many bits from the top equal the sign; all ones if they all do.
pub(super) fn first_unlike_sign(value: Expr<'_>) -> Expr<'_> {
    first_one_from_top(value ^ value.shift_right(u64::from(value.ty().bits() - 1), true))
}

impl Expr<'_> {
    pub(super) fn multiply_high(self, other: Self, signed: bool) -> Self {
        self.binary(if signed { Binary::MulHighS } else { Binary::MulHighU }, other)
    }

    /// The low `width` bits, extended. The width is taken modulo that of the type.
    pub(super) fn low_field(self, width: Self, signed: bool) -> Self {
        let width = width & u64::from(self.ty().bits() - 1);
        match signed {
            true => {
                width.equals(0).select(self.like(0), (self << -width).shift_right(-width, true))
            }
            false => self & low_ones(self.ty(), width),
        }
    }

    fn distance(self, other: Self) -> Self {
        self.max(other, false) - self.min(other, false)
    }
}

/// The sum of the distances between the `width`-bit fields of `a` and `b`. If `masked`, a zero
/// field of `b` doesn't count.
fn distances<'a>(a: Expr<'a>, b: Expr<'a>, width: u32, masked: bool) -> Expr<'a> {
    (0..32).step_by(width as usize).fold(a.like(0), |sum, low| {
        let (a, b) = (a.field(low, width, false), b.field(low, width, false));
        sum + if masked { (!b.equals(0)).select(a.distance(b), 0) } else { a.distance(b) }
    })
}

/// One byte of `v_perm_b32`: a byte of the pair, the sign of one of its halfwords, or a constant.
fn permuted_byte<'a>(low: Expr<'a>, high: Expr<'a>, selector: Expr<'a>) -> Expr<'a> {
    let byte = selector.has(4).select(high, low) >> ((selector & 3) << 3) & 0xff;
    let signed = selector.has(2).select(high, low) >> (((selector & 1) << 4) + 15);
    let constant = selector.equals(12).select(low.like(0), 0xff);
    selector
        .less(8, false)
        .select(byte, selector.less(12, false).select((signed & 1) * 0xff, constant))
}

impl<'a> Valu<'_, 'a> {
    pub(super) fn integer(&self) -> Option<Output<'a>> {
        self.with_carry().or_else(|| self.saturable()).or_else(|| self.bit_twiddling())
    }

    /// The first two sources, the other way round where the mnemonic says `subrev`.
    fn minuend_first(&self, [a, b]: [Expr<'a>; 2]) -> [Expr<'a>; 2] {
        if self.stem.starts_with("subrev") { [b, a] } else { [a, b] }
    }

    fn with_carry(&self) -> Option<Output<'a>> {
        let (value, carry, limit) = if self.stem.contains("_co") {
            let (subtracts, lifter) = (self.stem.starts_with("sub"), self.lifter);
            let takes_carry = self.stem.ends_with("_ci");
            let carry =
                takes_carry.then(|| lifter.lane_mask(self.fields.src[2], self.fields.literal));
            let words = self.minuend_first([self.word(0), self.word(1)]);
            let (value, carry) = lifter.add_with_carry(words, subtracts, carry);
            (value, carry, value.like(if subtracts { 0 } else { u64::MAX }))
        } else if self.stem == "mad" && self.result.bits == 64 {
            let (signed, addend) = (self.result.is_signed(), self.bits(2, self.result));
            let product = self.word(0).widen(signed) * self.word(1).widen(signed);
            let sum = product + addend;
            if signed {
                let overflow = ((product ^ sum) & (addend ^ sum)).less(0, true);
                let limit = addend.shift_right(63, true) ^ i64::MAX as u64;
                self.write_mask(overflow ^ sum.less(0, true));
                return Some(Output::Whole(if self.fields.clamp {
                    overflow.select(limit, sum)
                } else {
                    sum
                }));
            }
            (sum, sum.less(addend, false), sum.like(u64::MAX))
        } else {
            return None;
        };
        self.write_mask(carry);
        Some(Output::Whole(if self.fields.clamp { carry.select(limit, value) } else { value }))
    }

    /// `value` with room not to overflow, if the result will be saturated.
    pub(super) fn roomy(&self, value: Expr<'a>, signed: bool) -> Expr<'a> {
        if self.fields.clamp { value.widen(signed) } else { value }
    }

    /// A result computed from [`Self::roomy`] values, limited to the range of `format`.
    pub(super) fn saturated(&self, value: Expr<'a>, format: Format) -> Expr<'a> {
        if !self.fields.clamp {
            return value;
        }
        let most = (1u64 << (format.bits - u32::from(format.is_signed()))) - 1;
        let least = if format.is_signed() { !most } else { 0 };
        let word = |bits: u64| value.builder.word(bits as u32);
        let limited = value.like(most).less(value, true).select(word(most), value.low());
        value.less(least, true).select(word(least), limited)
    }

    /// The operations on which `clamp` acts.
    fn saturable(&self) -> Option<Output<'a>> {
        let format =
            if self.stem.contains("sad") { self.result.with_bits(32) } else { self.result };
        let format = format.with_bits(if format.bits == 16 { 16 } else { 32 });
        let read = |index, format: Format| self.roomy(self.bits(index, format), format.is_signed());
        let source = |index| read(index, self.source);
        let sad = |masked| distances(self.word(0), self.word(1), self.source.bits, masked);
        let value = match self.stem {
            "add" | "add_nc" => source(0) + source(1),
            "sub" | "sub_nc" | "subrev_nc" => {
                let [a, b] = self.minuend_first([source(0), source(1)]);
                a - b
            }
            "mul" => source(0) * source(1),
            "mad" => source(0) * source(1) + read(2, format),
            "sad" | "msad" => self.roomy(sad(self.stem == "msad"), false) + read(2, format),
            "sad_hi" => self.roomy(sad(false) << 16, false) + read(2, format),
            _ => return None,
        };
        let value = self.saturated(value, format);
        Some(if format.bits == 16 { Output::Half(value) } else { Output::Whole(value) })
    }

    fn bit_twiddling(&self) -> Option<Output<'a>> {
        let (format, signed) = (self.source, self.source.is_signed());
        let s = |index| self.bits(index, format);
        let count = || match format.bits {
            16 => self.bits(0, Format::B16) & 15,
            _ => self.word(0),
        };
        let (min, max) = (|a: Expr<'a>, b| a.min(b, signed), |a: Expr<'a>, b| a.max(b, signed));
        let bytes = |byte: &dyn Fn(u32) -> Expr<'a>| {
            (0..32)
                .step_by(8)
                .fold(self.lifter.builder.word(0), |all, low| all | byte(low) << u64::from(low))
        };
        let value = match self.stem {
            "and" => s(0) & s(1),
            "or" => s(0) | s(1),
            "xor" => s(0) ^ s(1),
            "xnor" => !(s(0) ^ s(1)),
            "not" => !s(0),
            "or3" => s(0) | s(1) | s(2),
            "xor3" => s(0) ^ s(1) ^ s(2),
            "and_or" => s(0) & s(1) | s(2),
            "add3" => s(0) + s(1) + s(2),
            "xad" => (s(0) ^ s(1)) + s(2),
            "lshl_add" => (s(0) << s(1)) + s(2),
            "add_lshl" => (s(0) + s(1)) << s(2),
            "lshl_or" => s(0) << s(1) | s(2),
            "lshlrev" => s(1) << count(),
            "lshrrev" | "ashrrev" => s(1).shift_right(count(), signed),
            "mul_lo" => s(0) * s(1),
            "mul_hi" => s(0).multiply_high(s(1), signed),
            "min" => min(s(0), s(1)),
            "max" => max(s(0), s(1)),
            "min3" => min(min(s(0), s(1)), s(2)),
            "max3" => max(max(s(0), s(1)), s(2)),
            "minmax" => max(min(s(0), s(1)), s(2)),
            "maxmin" => min(max(s(0), s(1)), s(2)),
            "med3" => max(min(s(0), s(1)), min(max(s(0), s(1)), s(2))),
            "bfe" => s(0).shift_right(s(1), signed).low_field(s(2), signed),
            "bfi" => s(2).insert(s(0), s(1)),
            "bfm" => low_ones(Type::B32, s(0)) << s(1),
            "bfrev" => s(0).unary(Unary::ReverseBits),
            "bcnt" => s(0).unary(Unary::CountOnes) + s(1),
            "clz" => first_one_from_top(s(0)),
            "ctz" => first_one_from_bottom(s(0)),
            "cls" => first_unlike_sign(s(0)),
            "mbcnt_lo" | "mbcnt_hi" => {
                let below = match (self.stem == "mbcnt_hi", self.lifter.first_lane() != 0) {
                    (false, true) => s(0),
                    (true, false) => s(0).like(0),
                    _ => s(0) & low_ones(Type::B32, self.lifter.builder.input(Input::LaneId)),
                };
                below.unary(Unary::CountOnes) + s(1)
            }
            "alignbit" => (s(1).pair(s(0)) >> (self.bits(2, Format::B16) & 31)).low(),
            "alignbyte" => (s(1).pair(s(0)) >> ((self.bits(2, Format::B16) & 3) << 3)).low(),
            "perm" => bytes(&|low| permuted_byte(s(1), s(0), s(2).field(low, 8, false))),
            "lerp" => bytes(&|low| {
                let field = |index, width| s(index).field(low, width, false);
                (field(0, 8) + field(1, 8) + field(2, 1)) >> 1
            }),
            "mqsad" => {
                for i in 0..4 {
                    let window = (self.bits(0, Format::B64) >> u64::from(8 * i)).low();
                    let sum = self.roomy(distances(window, s(1), 8, true), false)
                        + self.roomy(self.lifter.read(self.fields.src[2] + i), false);
                    self.lifter.write(self.fields.dst + i, self.saturated(sum, self.result));
                }
                return Some(Output::Written);
            }
            "qsad_pk" | "mqsad_pk" => {
                let sums = (0..4).map(|i: u32| {
                    let window = (self.bits(0, Format::B64) >> u64::from(8 * i)).low();
                    let start = self.bits(2, Format::B64).field(16 * i, 16, false);
                    let sum =
                        distances(window, s(1), 8, self.stem == "mqsad_pk").widen(false) + start;
                    (sum & 0xffff) << u64::from(16 * i)
                });
                return sums.reduce(|a, b| a | b).map(Output::Whole);
            }
            _ => return None,
        };
        Some(self.sized(value))
    }
}
