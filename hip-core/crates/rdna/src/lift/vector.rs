//! The operands and results of vector arithmetic: halves, modifiers and denormal modes.

use super::Lifter;
use crate::build::Expr;
use crate::decode::operand::{M0, VGPR};
use crate::decode::{Format, Kind, Vector};
use crate::ir::{Float, Number, Type};

/// One vector instruction while it is lifted.
#[derive(Clone, Copy)]
pub(super) struct Valu<'l, 'a> {
    pub(super) lifter: &'l Lifter<'a>,
    pub(super) fields: Vector,
    pub(super) stem: &'static str,
    pub(super) result: Format,
    pub(super) source: Format,
    /// The lanes that it writes.
    pub(super) lanes: Expr<'a>,
    /// The first source's register, where DPP has taken it from other lanes.
    pub(super) fetched: Option<Expr<'a>>,
}

/// What an instruction writes to its destination.
pub(super) enum Output<'a> {
    /// One register or two.
    Whole(Expr<'a>),
    /// Half a register, from the low bits.
    Half(Expr<'a>),
    /// It has done its own writing.
    Written,
}

impl<'a> Lifter<'a> {
    pub(super) fn vector(&self, fields: &Vector) {
        let opcode = fields.opcode;
        let mut valu = Valu {
            lifter: self,
            fields: *fields,
            stem: &opcode.stem,
            result: opcode.result,
            source: opcode.source,
            lanes: self.exec(),
            fetched: None,
        };
        valu.fetch_across_lanes();
        match valu.compute() {
            Some(output) => valu.write(output),
            None => self.unimplemented(),
        }
    }
}

impl<'a> Valu<'_, 'a> {
    pub(super) fn compute(&self) -> Option<Output<'a>> {
        self.comparison()
            .or_else(|| self.movement())
            .or_else(|| self.across_lanes())
            .or_else(|| self.matrix())
            .or_else(|| self.conversion())
            .or_else(|| self.packed())
            .or_else(
                || if self.source.kind == Kind::Float { self.floating() } else { self.integer() },
            )
    }

    fn movement(&self) -> Option<Output<'a>> {
        let (lifter, Vector { dst, src, literal, .. }) = (self.lifter, self.fields);
        let index = || lifter.read(M0);
        let value = match self.stem {
            "nop" | "pipeflush" => return Some(Output::Written),
            "mov" => self.signed_bits(0, self.source),
            "cndmask" => {
                let side = |index| self.signed_bits(index, self.source);
                lifter.lane_mask(src[2], literal).select(side(1), side(0))
            }
            "swap" => {
                let other =
                    Self { fields: Vector { dst: src[0], src: [dst; 3], ..self.fields }, ..*self };
                if self.source.bits == 16 && (dst ^ src[0]) == 128 {
                    let both = lifter.read(dst & !128);
                    lifter.write(dst & !128, both >> 16 | both << 16);
                    return Some(Output::Written);
                }
                other.write(self.sized(other.bits(0, self.source)));
                self.bits(0, self.source)
            }
            "movrels" => lifter.read_relative(src[0], index()),
            "movreld" | "movrelsd" => {
                let relative = self.stem == "movrelsd";
                let value =
                    if relative { lifter.read_relative(src[0], index()) } else { self.word(0) };
                lifter.write_relative(dst, index(), value);
                return Some(Output::Written);
            }
            "movrelsd_2" => {
                let [from, to] = lifter.index_pair();
                lifter.write_relative(dst, to, lifter.read_relative(src[0], from));
                return Some(Output::Written);
            }
            "swaprel" => {
                lifter.swap_relative([src[0], dst], lifter.index_pair());
                return Some(Output::Written);
            }
            _ => return None,
        };
        Some(self.sized(value))
    }

    /// `value` as a result of the size that the mnemonic gives.
    pub(super) fn sized(&self, value: Expr<'a>) -> Output<'a> {
        if self.result.bits == 16 { Output::Half(value) } else { Output::Whole(value) }
    }

    /// The register behind a 16-bit operand, and whether its high half is meant.
    fn half(&self, code: u32, op_sel_bit: usize) -> (u32, bool) {
        match self.fields.short && code >= VGPR {
            true => (code & !128, code & 128 != 0),
            false => (code, self.fields.op_sel >> op_sel_bit & 1 != 0),
        }
    }

    pub(super) fn write(&self, output: Output<'a>) {
        let (lifter, dst) = (self.lifter, self.fields.dst);
        match output {
            Output::Written => {}
            Output::Whole(value) if value.ty() == Type::B64 => lifter.write(dst, value),
            Output::Whole(value) => lifter.write_lanes(dst, self.lanes, value),
            Output::Half(value) => {
                let (code, high) = self.half(dst, 3);
                lifter.write_lanes(code, self.lanes, lifter.with_half(code, high, value));
            }
        }
    }

    /// Writes a comparison or a carry. Lanes that are not written get zeros.
    pub(super) fn write_mask(&self, holds: Expr<'a>) {
        self.lifter.write_mask(self.fields.mask_dst, self.lanes & holds);
    }

    /// The register that source `index` names.
    pub(super) fn source_register(&self, index: usize, format: Format) -> u32 {
        let code = self.fields.src[index];
        if format.bits == 16 { self.half(code, index).0 } else { code }
    }

    /// A source, extended to 32 bits if it is narrower.
    pub(super) fn bits(&self, index: usize, format: Format) -> Expr<'a> {
        let code = self.source_register(index, format);
        let whole = self.fetched.filter(|_| index == 0 && format.bits < 64);
        let whole = whole.unwrap_or_else(|| self.lifter.operand(code, format, self.fields.literal));
        let high = format.bits == 16 && self.half(self.fields.src[index], index).1;
        match format.bits {
            16 | 24 => whole.field(if high { 16 } else { 0 }, format.bits, format.is_signed()),
            _ => whole,
        }
    }

    pub(super) fn word(&self, index: usize) -> Expr<'a> {
        self.bits(index, Format::B32)
    }

    fn has(modifier: u32, index: usize) -> bool {
        modifier >> index & 1 != 0
    }

    /// A source with `abs` and `neg` applied to its top bit, and to nothing else.
    pub(super) fn signed_bits(&self, index: usize, format: Format) -> Expr<'a> {
        let sign = |modifier| u64::from(Self::has(modifier, index)) << (format.bits - 1);
        self.bits(index, format) & !sign(self.fields.abs) ^ sign(self.fields.neg)
    }

    /// A float source with its modifiers, as an `f32` or an `f64`. A denormal stays.
    pub(super) fn exact_real(&self, index: usize, format: Format) -> Expr<'a> {
        if format.bits == 16 {
            return self.signed_bits(index, format).convert(Number::F16, Number::F32);
        }
        let steps = [(self.fields.abs, Float::Abs), (self.fields.neg, Float::Neg)];
        let steps = steps.into_iter().filter(|&(modifier, _)| Self::has(modifier, index));
        steps.fold(self.bits(index, format), |value, (_, op)| value.float(op))
    }

    /// A float source as arithmetic sees it.
    pub(super) fn real_as(&self, index: usize, format: Format) -> Expr<'a> {
        self.flushed(self.exact_real(index, format), format, false)
    }

    pub(super) fn real(&self, index: usize) -> Expr<'a> {
        self.real_as(index, self.source)
    }

    /// `value`, or a zero of its sign if it is a denormal of `format` and MODE doesn't allow those
    /// in results, or else in sources.
    fn flushed(&self, value: Expr<'a>, format: Format, is_result: bool) -> Expr<'a> {
        let allowed = self.lifter.keeps_denormals(format, is_result);
        if allowed.constant() == Some(1) {
            return value;
        }
        let tiny = match format.bits {
            16 => value.float(Float::Abs).less(value.real(2f64.powi(-14)), false),
            _ => value.is_tiny(),
        };
        (!allowed & tiny).select(value & value.layout().sign(), value)
    }

    /// A float result: scaled, clamped, and rounded to the result's format.
    pub(super) fn real_output(&self, mut value: Expr<'a>) -> Output<'a> {
        let (lifter, rounding) = (self.lifter, self.lifter.rounding(self.result));
        // Narrowing an `f64` follows the rounding of `f64`.
        value = lifter.rounding(Format::B64).convert(value, value.number(), self.result.number());
        if self.fields.omod != 0 {
            let factor = value.real([1.0, 2.0, 4.0, 0.5][self.fields.omod as usize]);
            let scaled = self.flushed(rounding.mul(value, factor), self.result, true);
            // It also turns -0 into +0.
            value = lifter
                .scales_results(self.result)
                .select((!scaled.is_zero()).select(scaled, 0), value);
        }
        if self.fields.clamp {
            let passes = !lifter.clamps_nan() & value.is_nan();
            value = passes.select(value, value.float_clamp(0.0, 1.0));
        }
        value = self.flushed(value, self.result, true);
        self.sized(if self.result.bits == 16 {
            rounding.convert(value, Number::F32, Number::F16)
        } else {
            value
        })
    }
}
