//! Vector floating-point arithmetic. An `f16` is computed in `f32`, which has enough bits that
//! rounding twice changes nothing, except for a fused multiply-add.

use super::vector::{Output, Valu};
use crate::build::{Expr, unscaling};
use crate::decode::{Format, Kind};
use crate::ir::{Early, Float, Number, Op, Relation, Type};

/// The first 1201 bits of 2/pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// `v_trig_preop_f64`: the 53 bits of 2/pi that step `segment` of reducing `value` needs.
fn reduction_constant<'a>(value: Expr<'a>, segment: Expr<'a>) -> Expr<'a> {
    let shift = (segment & 31) * 53 + (value.exponent() - 1077).max(0, true);
    let limb = |ahead: usize| {
        let pick = |rest, (index, &bits)| (shift >> 6).equals(index).select(value.like(bits), rest);
        (0..).zip(&TWO_OVER_PI[ahead..]).fold(value.like(0), pick)
    };
    let bits = (limb(0) << shift | limb(1) >> 1 >> !shift) >> 11;
    let real = |word: Expr<'a>| word.convert(Number::U32, Number::F64);
    let whole = real(bits.high()).fma(value.real(2f64.powi(32)), real(bits.low()));
    let boost = value.exponent().less(1968, false).select(shift.like(0), 128);
    whole.ldexp(boost - shift - 53)
}

/// The face, the two coordinates on it, and twice the major axis of a direction into a cube map.
fn cube<'a>(stem: &str, [x, y, z]: [Expr<'a>; 3]) -> Option<Expr<'a>> {
    let at_least = |a: Expr<'a>, b: Expr<'a>| {
        b.float(Float::Abs).relates(Relation::LessOrEqual, a.float(Float::Abs))
    };
    let by_sign = |axis: Expr<'a>, minus, plus| {
        axis.relates(Relation::Less, axis.like(0)).select(minus, plus)
    };
    let face = |axis, first: f64| by_sign(axis, x.real(first + 1.0), x.real(first));
    let neg = |axis: Expr<'a>| axis.float(Float::Neg);
    let [along_x, along_y, along_z] = match stem {
        "cubeid" => [face(x, 0.0), face(y, 2.0), face(z, 4.0)],
        "cubesc" => [by_sign(x, z, neg(z)), x, by_sign(z, neg(x), x)],
        "cubetc" => [neg(y), by_sign(y, neg(z), z), neg(y)],
        "cubema" => [x, y, z].map(|axis| axis.times(x.real(2.0))),
        _ => return None,
    };
    Some((at_least(z, x) & at_least(z, y)).select(along_z, at_least(y, x).select(along_y, along_x)))
}

impl<'a> Valu<'_, 'a> {
    pub(super) fn floating(&self) -> Option<Output<'a>> {
        let s = |index| self.real(index);
        let min = |a: Expr<'a>, b| a.float_with(Float::Min, b);
        let max = |a: Expr<'a>, b| a.float_with(Float::Max, b);
        let has_zero_factor = || s(0).is_zero() | s(1).is_zero();
        let rounding = self.lifter.rounding(self.source);
        let fma = || rounding.fma(s(0), s(1), s(2));
        let legacy_product = || (!has_zero_factor()).select(rounding.mul(s(0), s(1)), 0);
        let value = match self.stem {
            "add" => rounding.add(s(0), s(1)),
            "sub" => rounding.sub(s(0), s(1)),
            "subrev" => rounding.sub(s(1), s(0)),
            "mul" => rounding.mul(s(0), s(1)),
            "fma" | "fmac" | "fmaak" | "fmamk" if self.source.bits == 16 => {
                let halves = [0, 1, 2].map(|index| s(index).convert(Number::F32, Number::F16));
                let nearest = self.lifter.builder.make(Op::FmaF16, Type::B32, &halves);
                rounding.choose(nearest.convert(Number::F16, Number::F32), fma)
            }
            "fma" | "fmac" | "fmaak" | "fmamk" => fma(),
            "mul_dx9_zero" => legacy_product(),
            "fma_dx9_zero" | "fmac_dx9_zero" => has_zero_factor().select(s(2), fma()),
            "mullit" => {
                let lowest = s(0).real(f32::MIN.into());
                let is_lit = lowest.relates(Relation::Less, s(1))
                    & lowest.like(0).relates(Relation::Less, s(2));
                is_lit.select(legacy_product(), lowest)
            }
            "min" => min(s(0), s(1)),
            "max" => max(s(0), s(1)),
            "min3" => min(min(s(0), s(1)), s(2)),
            "max3" => max(max(s(0), s(1)), s(2)),
            "minmax" => max(min(s(0), s(1)), s(2)),
            "maxmin" => min(max(s(0), s(1)), s(2)),
            "med3" => {
                let has_nan = s(0).relates(Relation::Unordered, s(1)) | s(2).is_nan();
                let median = max(min(s(0), s(1)), min(max(s(0), s(1)), s(2)));
                has_nan.select(min(min(s(0), s(1)), s(2)), median)
            }
            "floor" => s(0).float(Float::Floor),
            "ceil" => s(0).float(Float::Ceil),
            "trunc" => s(0).float(Float::Trunc),
            "rndne" => s(0).float(Float::Round),
            "fract" => {
                let rest = rounding.sub(s(0), s(0).float(Float::Floor));
                let below_one = if self.source.bits == 16 {
                    rest.real(1.0 - 2f64.powi(-11))
                } else {
                    rest.real(1.0) - 1
                };
                below_one.relates(Relation::Less, rest).select(below_one, rest)
            }
            "sqrt" => s(0).float(Float::Sqrt),
            "rcp" | "rcp_iflag" => s(0).float(Float::Reciprocal),
            "rsq" => s(0).float(Float::ReciprocalSqrt),
            "exp" => s(0).float(Float::Exp2),
            "log" => s(0).float(Float::Log2),
            "sin" => s(0).float(Float::SinTurns),
            "cos" => s(0).float(Float::CosTurns),
            "ldexp" => {
                let power = Format { kind: Kind::Signed, bits: self.source.bits.min(32) };
                s(0).ldexp_by(self.bits(1, power), |a, b| rounding.mul(a, b))
            }
            "frexp_mant" => s(0).frexp().0,
            "frexp_exp" => return Some(self.sized(s(0).frexp().1)),
            "trig_preop" => reduction_constant(s(0), self.word(1)),
            "div_scale" | "div_fmas" | "div_fixup" => return Some(self.division_step()),
            stem => cube(stem, [s(0), s(1), s(2)])?,
        };
        Some(self.real_output(value))
    }

    fn division_step(&self) -> Output<'a> {
        let (builder, ty) = (self.lifter.builder, self.source.ty());
        let [a, b, c] = [0, 1, 2].map(|index| self.exact_real(index, self.source));
        match self.stem {
            "div_scale" => {
                self.write_mask(builder.make(
                    Op::Early(Early::DivScaleFlag),
                    Type::Bool,
                    &[a, b, c],
                ));
                Output::Whole(builder.make(Op::Early(Early::DivScale), ty, &[a, b, c]))
            }
            "div_fmas" => {
                let scaled = self.lifter.lane_mask(crate::decode::operand::VCC, 0);
                let nearest = builder.make(Op::Early(Early::DivFmas), ty, &[a, b, c, scaled]);
                let rounding = self.lifter.rounding(self.source);
                Output::Whole(rounding.choose(nearest, || {
                    rounding.mul(rounding.fma(a, b, c), scaled.select(unscaling(c), c.real(1.0)))
                }))
            }
            _ => self.real_output(builder.make(Op::Early(Early::DivFixup), ty, &[a, b, c])),
        }
    }
}
