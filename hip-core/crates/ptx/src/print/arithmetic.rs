//! Operations within one lane.

use rdna::ir::{Binary, Float, Function, Number, Op, Relation, Type, Unary, Value};

use super::{Printer, Reg};

/// Which values something other than float arithmetic reads. PTX's `neg` and `abs` cost nothing
/// before arithmetic, but may change a NaN, and a "NaN" may be the high word of an `f64`.
pub(super) fn read_as_bits(function: &Function) -> Vec<bool> {
    let mut bitwise = vec![false; function.nodes.len()];
    let is_sign = |value: Value| matches!(function[value].op, Op::Float(Float::Neg | Float::Abs));
    let others = function.nodes.iter().filter(|node| match node.op {
        Op::Float(_) => false,
        Op::Compare(_, from) | Op::Convert { from, .. } => {
            !matches!(from, Number::F32 | Number::F64)
        }
        _ => true,
    });
    let mut pending: Vec<_> = others.flat_map(|node| node.args.iter().copied()).collect();
    while let Some(value) = pending.pop() {
        if is_sign(value) && !std::mem::replace(&mut bitwise[value.index()], true) {
            pending.extend(&function[value].args);
        }
    }
    bitwise
}

fn name(number: Number) -> &'static str {
    match number {
        Number::I32 => "s32",
        Number::U32 => "u32",
        Number::I64 => "s64",
        Number::U64 => "u64",
        Number::F16 => "f16",
        Number::F32 => "f32",
        Number::F64 => "f64",
    }
}

impl Printer<'_> {
    pub(super) fn unary(&mut self, to: Reg, op: Unary, a: Reg) {
        match op {
            Unary::Not => emit!(self, "not.{} {to}, {a}", to.kind()),
            Unary::CountOnes => emit!(self, "popc.b32 {to}, {a}"),
            Unary::LeadingZeros => emit!(self, "clz.b32 {to}, {a}"),
            Unary::ReverseBits => emit!(self, "brev.b32 {to}, {a}"),
            Unary::Low => emit!(self, "cvt.u32.u64 {to}, {a}"),
            Unary::High => emit!(self, "mov.b64 {{_, {to}}}, {a}"),
            Unary::ZeroExtend => emit!(self, "cvt.u64.u32 {to}, {a}"),
            Unary::SignExtend => emit!(self, "cvt.s64.s32 {to}, {a}"),
        }
    }

    pub(super) fn binary(&mut self, value: Value, op: Binary) {
        let (to, a, mut b) = (self.reg(value), self.arg(value, 0), self.arg(value, 1));
        let bits = to.ty.bits();
        if let Some((kind, a, b)) = self.widening_product(value, op) {
            return emit!(self, "mul.wide.{kind}32 {to}, {a}, {b}");
        }
        let stem = match op {
            Binary::Pair => return emit!(self, "mov.b64 {to}, {{{a}, {b}}}"),
            Binary::And => return emit!(self, "and.{} {to}, {a}, {b}", to.kind()),
            Binary::Or => return emit!(self, "or.{} {to}, {a}, {b}", to.kind()),
            Binary::Xor => return emit!(self, "xor.{} {to}, {a}, {b}", to.kind()),
            Binary::Add => "add.s",
            Binary::Sub => "sub.s",
            Binary::Mul => "mul.lo.s",
            Binary::MulHighU => "mul.hi.u",
            Binary::MulHighS => "mul.hi.s",
            Binary::Shl => "shl.b",
            Binary::ShrU => "shr.u",
            Binary::ShrS => "shr.s",
            Binary::MinU => "min.u",
            Binary::MinS => "min.s",
            Binary::MaxU => "max.u",
            Binary::MaxS => "max.s",
        };
        // PTX clamps a shift's count where the IR wraps it.
        if matches!(op, Binary::Shl | Binary::ShrU | Binary::ShrS)
            && self.program.facts.ones(self.function[value].args[1]) >= bits.into()
        {
            let count = std::mem::replace(&mut b, self.temp(Type::B32));
            emit!(self, "and.b32 {b}, {count}, {}", bits - 1);
        }
        emit!(self, "{stem}{bits} {to}, {a}, {b}");
    }

    /// The signedness and the 32-bit factors of a 64-bit product or shift. ptxas joins a widening
    /// product and the addition of a base into one instruction, but doesn't find the product.
    fn widening_product(&self, value: Value, op: Binary) -> Option<(char, Reg, String)> {
        let extended = |value: Value| match self.function[value].op {
            Op::Unary(Unary::SignExtend) => Some(('s', self.arg(value, 0))),
            Op::Unary(Unary::ZeroExtend) => Some(('u', self.arg(value, 0))),
            _ => None,
        };
        let args = &self.function[value].args;
        let (kind, a) = extended(args[0])?;
        let b = match (op, self.function.constant(args[1])) {
            (Binary::Shl, Some(count @ ..31)) => (1 << count).to_string(),
            (Binary::Mul, Some(factor @ ..0x8000_0000)) => factor.to_string(),
            (Binary::Mul, None) => extended(args[1]).filter(|b| b.0 == kind)?.1.to_string(),
            _ => return None,
        };
        Some((kind, a, b))
    }

    pub(super) fn compare(&mut self, value: Value, relation: Relation, number: Number) {
        let (to, a, b) = (self.reg(value), self.arg(value, 0), self.arg(value, 1));
        let relation = match relation {
            Relation::Equal => "eq",
            Relation::Less => "lt",
            Relation::LessOrEqual => "le",
            Relation::Unordered => "nan",
        };
        emit!(self, "setp.{relation}.{} {to}, {a}, {b}", name(number));
    }

    pub(super) fn float(&mut self, value: Value, op: Float) {
        let (to, a) = (self.reg(value), self.arg(value, 0));
        let (bits, single) = (to.ty.bits(), to.ty == Type::B32);
        let sign = 1u64 << (bits - 1);
        let stem = match op {
            Float::Neg if self.bitwise[value.index()] => {
                return emit!(self, "xor.b{bits} {to}, {a}, {sign:#x}");
            }
            Float::Abs if self.bitwise[value.index()] => {
                return emit!(self, "and.b{bits} {to}, {a}, {:#x}", sign - 1);
            }
            Float::Floor => return emit!(self, "cvt.rmi.f{bits}.f{bits} {to}, {a}"),
            Float::Ceil => return emit!(self, "cvt.rpi.f{bits}.f{bits} {to}, {a}"),
            Float::Trunc => return emit!(self, "cvt.rzi.f{bits}.f{bits} {to}, {a}"),
            Float::Round => return emit!(self, "cvt.rni.f{bits}.f{bits} {to}, {a}"),
            Float::SinTurns => return self.of_turns("sin", to, a),
            Float::CosTurns => return self.of_turns("cos", to, a),
            Float::Neg => "neg",
            Float::Abs => "abs",
            Float::Sqrt if single => "sqrt.approx.ftz",
            Float::Sqrt | Float::ExactSqrt => "sqrt.rn",
            Float::Reciprocal if single => "rcp.approx.ftz",
            Float::Reciprocal => "rcp.rn",
            Float::ReciprocalSqrt if single => "rsqrt.approx.ftz",
            Float::ReciprocalSqrt => "rsqrt.approx",
            Float::Exp2 => "ex2.approx.ftz",
            Float::Log2 => "lg2.approx.ftz",
            // A stated rounding keeps ptxas from fusing.
            Float::Add => "add.rn",
            Float::Sub => "sub.rn",
            Float::Mul => "mul.rn",
            Float::Div => "div.rn",
            Float::Min => "min",
            Float::Max => "max",
            Float::Fma => "fma.rn",
            Float::FmaUp => "fma.rp",
        };
        let args = self.function[value].args.iter().map(|&arg| self.reg(arg).to_string());
        let args = args.collect::<Vec<_>>().join(", ");
        emit!(self, "{stem}.f{bits} {to}, {args}");
    }

    /// The hardware is accurate from -pi to pi, and dropping whole turns is exact.
    fn of_turns(&mut self, function: &str, to: Reg, turns: Reg) {
        let angle = self.temp(Type::B32);
        emit!(self, "cvt.rni.f32.f32 {angle}, {turns}");
        emit!(self, "sub.rn.f32 {angle}, {turns}, {angle}");
        emit!(self, "mul.rn.f32 {angle}, {angle}, 0f{:08X}", std::f32::consts::TAU.to_bits());
        emit!(self, "{function}.approx.ftz.f32 {to}, {angle}");
    }

    pub(super) fn fma_f16(&mut self, value: Value) {
        for index in 0..3 {
            emit!(self, "cvt.u16.u32 %h{index}, {}", self.arg(value, index));
        }
        emit!(self, "fma.rn.f16 %h3, %h0, %h1, %h2");
        emit!(self, "cvt.u32.u16 {}, %h3", self.reg(value));
    }

    pub(super) fn convert(&mut self, to: Reg, result: Number, a: Reg, source: Number) {
        let types = format!("{}.{}", name(result), name(source));
        match (source, result) {
            (Number::F16, _) => {
                emit!(self, "cvt.u16.u32 %h0, {a}");
                emit!(self, "cvt.{types} {to}, %h0");
            }
            (_, Number::F16) => {
                emit!(self, "cvt.rn.{types} %h0, {a}");
                emit!(self, "cvt.u32.u16 {to}, %h0");
            }
            (Number::F32, Number::F64) => emit!(self, "cvt.{types} {to}, {a}"),
            (_, Number::F32 | Number::F64) => emit!(self, "cvt.rn.{types} {to}, {a}"),
            (Number::F32, _) => emit!(self, "cvt.rzi.{types} {to}, {a}"),
            // From an `f64`, PTX turns a NaN into the sign bit.
            _ => {
                let nan = self.temp(Type::Bool);
                emit!(self, "cvt.rzi.{types} {to}, {a}");
                emit!(self, "setp.nan.f64 {nan}, {a}, {a}");
                emit!(self, "selp.b32 {to}, 0, {to}, {nan}");
            }
        }
    }
}
