//! Instructions that work on several numbers in one register: pairs, mixes and dot products.

use super::vector::{Output, Valu};
use crate::build::Expr;
use crate::decode::{Format, Kind, Vector};
use crate::ir::{Float, Number};

/// An `f32` as a `bf16`, rounded to nearest even.
pub(super) fn to_brain(value: Expr<'_>) -> Expr<'_> {
    let rounded = value + value.field(16, 1, false) + 0x7fff;
    value.is_nan().select(value | 0x40_0000, rounded) >> 16
}

impl<'a> Valu<'_, 'a> {
    pub(super) fn packed(&self) -> Option<Output<'a>> {
        if let Some(stem) = self.stem.strip_prefix("pk_") {
            let half = |high| match (Self { stem, ..self.one_half(high) }).compute()? {
                Output::Half(value) => Some(value),
                _ => None,
            };
            return Some(Output::Whole(half(false)? & 0xffff | half(true)? << 16));
        }
        match self.stem {
            "fma_mix" | "fma_mixlo" | "fma_mixhi" => {
                let format = |index| {
                    if self.fields.op_sel_high >> index & 1 != 0 {
                        Format::F16
                    } else {
                        Format::F32
                    }
                };
                let [a, b, c] = [0, 1, 2].map(|index| self.real_as(index, format(index)));
                let op_sel = u32::from(self.stem == "fma_mixhi") << 3;
                Self { fields: Vector { op_sel, ..self.fields }, ..*self }
                    .write(self.real_output(self.lifter.rounding(self.result).fma(a, b, c)));
                Some(Output::Written)
            }
            "dot2" | "dot2acc" => Some(self.float_dot()),
            "dot4" | "dot8" => Some(self.integer_dot()),
            _ => None,
        }
    }

    /// The instruction as a 16-bit one on the low or on the high halves.
    fn one_half(&self, high: bool) -> Self {
        let fields = self.fields;
        let (op_sel, neg) = match (high, fields.short) {
            (false, _) => (fields.op_sel, fields.neg),
            (true, false) => (fields.op_sel_high, fields.abs),
            (true, true) => (fields.op_sel_high, fields.neg),
        };
        let abs = if fields.short { fields.abs } else { 0 };
        Self { fields: Vector { op_sel, neg, abs, short: false, ..fields }, ..*self }
    }

    fn float_dot(&self) -> Output<'a> {
        let read = |valu: &Self, index, format: Format| match format.kind {
            Kind::Brain => valu.signed_bits(index, format) << 16,
            _ => valu.exact_real(index, format),
        };
        // With a 16-bit result the encoding is VOP3, whose modifiers act on both halves alike.
        let is_narrow = self.result.bits == 16;
        let half = |high: bool| match is_narrow {
            true => Self { fields: Vector { op_sel: 3 * u32::from(high), ..self.fields }, ..*self },
            false => self.one_half(high),
        };
        let start = read(&if is_narrow { *self } else { half(false) }, 2, self.result);
        let start = if !is_narrow && !self.fields.short && self.fields.abs & 4 != 0 {
            start.float(Float::Abs)
        } else {
            start
        };
        let sum = [half(false), half(true)].iter().fold(start, |sum, half| {
            read(half, 0, self.source).fma(read(half, 1, self.source), sum)
        });
        match self.result.kind {
            Kind::Brain => Output::Half(to_brain(sum)),
            _ => self.real_output(sum.convert(sum.number(), Number::F32)),
        }
    }

    fn integer_dot(&self) -> Output<'a> {
        let (width, signed) = (self.source.bits, self.result.is_signed());
        // `neg` says which sources are signed.
        let field = |index: usize, low| {
            self.word(index).field(low, width, signed && self.fields.neg >> index & 1 != 0)
        };
        let products = (0..32).step_by(width as usize).map(|low| field(0, low) * field(1, low));
        let sum = products.fold(self.lifter.builder.word(0), |sum, product| sum + product);
        let sum = self.roomy(sum, true) + self.roomy(self.word(2), signed);
        Output::Whole(self.saturated(sum, self.result))
    }
}
