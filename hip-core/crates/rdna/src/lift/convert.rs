//! Conversions between number formats.

use super::vector::{Output, Valu};
use crate::build::Expr;
use crate::decode::{Format, Kind};
use crate::ir::{Float, Number};

/// A signed word, limited to the range of an 8- or 16-bit `format`.
fn saturate(value: Expr<'_>, format: Format) -> Expr<'_> {
    let most = (1 << (format.bits - u32::from(format.is_signed()))) - 1;
    value.clamp(if format.is_signed() { !most } else { 0 }, most)
}

/// A float as an integer of `format`, truncated and saturated.
fn to_integer(value: Expr<'_>, format: Format) -> Expr<'_> {
    match format.bits {
        32 => value.convert(value.number(), format.number()),
        _ => saturate(value.convert(value.number(), Number::I32), format),
    }
}

impl Expr<'_> {
    /// This `f32` as a count of `most`ths, which is at least `least` and at most `most`.
    pub(super) fn normalized(self, least: i64, most: i64) -> Self {
        let scaled = self.convert(Number::F32, Number::F64);
        let scaled = scaled.times(scaled.real(most as f64)).float(Float::Round);
        scaled.convert(Number::F64, Number::I32).clamp(least, most)
    }
}

/// An `f32` as a 16-bit fraction of [0, 1] or of [-1, 1].
fn to_normalized(value: Expr<'_>, format: Format) -> Expr<'_> {
    if format.is_signed() { value.normalized(-32767, 32767) } else { value.normalized(0, 65535) }
}

impl<'a> Valu<'_, 'a> {
    pub(super) fn conversion(&self) -> Option<Output<'a>> {
        let (from, to) = (self.source, self.result);
        let both =
            |half: &dyn Fn(usize) -> Expr<'a>| Output::Whole(half(0) & 0xffff | half(1) << 16);
        let from_integer = |value: Expr<'a>, number| {
            self.real_output(self.lifter.rounding(to).convert(value, number, to.number()))
        };
        let floored = |value: Expr<'a>| Output::Whole(to_integer(value.float(Float::Floor), to));
        Some(match (self.stem, from.kind, to.kind) {
            ("cvt", Kind::Float, Kind::Float) => self.real_output(self.real(0)),
            ("cvt", Kind::Float, _) => self.sized(to_integer(self.real(0), to)),
            ("cvt", _, Kind::Float) => from_integer(self.bits(0, from), from.number()),
            ("cvt", ..) => Output::Whole(self.bits(0, from)),
            ("cvt_floor", ..) => floored(self.real(0)),
            ("cvt_nearest", ..) => {
                let value = self.real(0).convert(Number::F32, Number::F64);
                floored(value.float_with(Float::Add, value.real(0.5)))
            }
            ("cvt_off", ..) => {
                let steps = self.word(0).field(0, 4, true).convert(Number::I32, Number::F32);
                self.real_output(steps.times(steps.real(1.0 / 16.0)))
            }
            ("cvt_ubyte0" | "cvt_ubyte1" | "cvt_ubyte2" | "cvt_ubyte3", ..) => {
                let byte = u32::from(self.stem.as_bytes()[9] - b'0');
                from_integer(self.word(0).field(8 * byte, 8, false), Number::U32)
            }
            ("cvt_norm", ..) => Output::Half(to_normalized(self.real(0), to)),
            ("cvt_pk_norm", ..) => both(&|index| to_normalized(self.real(index), to)),
            ("cvt_pk_rtz", ..) => both(&|index| self.real(index).truncate_to_half()),
            ("cvt_pk", Kind::Float, _) if to.bits == 8 => {
                let place = (self.word(1) & 3) << 3;
                let byte = to_integer(self.real(0), to);
                Output::Whole(self.word(2).insert(place.like(0xff) << place, byte << place))
            }
            ("cvt_pk", Kind::Float, _) => both(&|index| to_integer(self.real(index), to)),
            ("cvt_pk", Kind::Signed, _) => both(&|index| saturate(self.word(index), to)),
            ("cvt_pk", ..) => both(&|index| self.word(index).min(0xffff, false)),
            ("sat_pk", ..) => {
                let byte = |low| saturate(self.word(0).field(low, 16, true), to);
                Output::Half(byte(0) | byte(16) << 8)
            }
            ("pack", ..) => both(&|index| self.signed_bits(index, from)),
            _ => return None,
        })
    }
}
