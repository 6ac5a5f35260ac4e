//! Chooses the steps for lanewise operations on words and double words.

use rdna::ir::{Binary, Float, Number, Op, Type, Unary, Value};
use smallvec::SmallVec;

use super::code::{Instruction, Size};
use super::lower::{Held, Lowering};
use crate::exec::step::function::{Choose, FmaF16, Function, Then, convert, float, int};
use crate::exec::step::lanewise::{Dot, Guarded, Map, S, Select, SelectWide, Single, V};
use crate::exec::step::{Handler, Host, Step, half};

/// The handlers of one function.
struct Family {
    scalar: Handler,
    /// Each with a bit for every argument that it takes as a scalar. Later ones take more, and the
    /// first takes none.
    vector: SmallVec<[(u8, Handler); 6]>,
}

impl Family {
    fn and(mut self, scalars: u8, handler: Handler) -> Self {
        self.vector.push((scalars, handler));
        self
    }
}

/// For functions that are unary or rare: a scalar argument is first spread over a vector.
fn basic<F: Function>(host: Host) -> Family {
    by_step::<F, Map<F>>(host)
}

/// [`basic`], where `Vectors` does to vectors what `F` does to a lane.
fn by_step<F: Function, Vectors: Step>(host: Host) -> Family {
    Family { scalar: host.handler::<Single<F>>(), vector: SmallVec::new() }
        .and(0, host.handler::<Vectors>())
}

fn scalar_right<F: Function>(host: Host) -> Family {
    basic::<F>(host).and(0b10, host.handler::<Map<F, V, S>>())
}

fn scalar_either<F: Function>(host: Host) -> Family {
    scalar_right::<F>(host).and(0b01, host.handler::<Map<F, S, V>>())
}

/// For functions of three arguments, of which the first is rarely a scalar.
fn ternary<F: Function>(host: Host) -> Family {
    scalar_right::<F>(host)
        .and(0b100, host.handler::<Map<F, V, V, S>>())
        .and(0b110, host.handler::<Map<F, V, S, S>>())
}

type Chooser = fn(Host) -> Family;

/// Chooses `$narrow` for the function on `B32`, and `$wide` for that on `B64`.
macro_rules! by_type {
    ($ty:expr, $module:ident::$name:ident, $narrow:ident, $wide:ident) => {
        if $ty == Type::B64 { $wide::<$module::$name<u64>> } else { $narrow::<$module::$name<u32>> }
    };
}

fn unary(op: Unary, ty: Type) -> Chooser {
    match op {
        Unary::Not => by_type!(ty, int::Not, basic, basic),
        Unary::CountOnes => basic::<int::CountOnes>,
        Unary::LeadingZeros => basic::<int::LeadingZeros>,
        Unary::ReverseBits => basic::<int::ReverseBits>,
        Unary::Low => basic::<int::Low>,
        Unary::High => basic::<int::High>,
        Unary::ZeroExtend => basic::<int::ZeroExtend>,
        Unary::SignExtend => basic::<int::SignExtend>,
    }
}

fn binary(op: Binary, ty: Type) -> Chooser {
    match op {
        Binary::Add => by_type!(ty, int::Add, scalar_right, scalar_right),
        Binary::Sub => by_type!(ty, int::Sub, scalar_either, basic),
        Binary::Mul => by_type!(ty, int::Mul, scalar_right, scalar_right),
        Binary::And => by_type!(ty, int::And, scalar_right, basic),
        Binary::Or => by_type!(ty, int::Or, scalar_right, basic),
        Binary::Xor => by_type!(ty, int::Xor, scalar_right, basic),
        Binary::Shl => by_type!(ty, int::Shl, scalar_either, scalar_right),
        Binary::ShrU => by_type!(ty, int::ShrU, scalar_either, scalar_right),
        Binary::ShrS => by_type!(ty, int::ShrS, scalar_right, scalar_right),
        Binary::MulHighU => scalar_right::<int::MulHighU<u32>>,
        Binary::MulHighS => scalar_right::<int::MulHighS<u32>>,
        Binary::MinU => scalar_right::<int::MinU<u32>>,
        Binary::MinS => scalar_right::<int::MinS<u32>>,
        Binary::MaxU => scalar_right::<int::MaxU<u32>>,
        Binary::MaxS => scalar_right::<int::MaxS<u32>>,
        Binary::Pair => basic::<int::Pair>,
    }
}

fn float(op: Float, ty: Type) -> Chooser {
    match op {
        Float::Neg => by_type!(ty, float::Neg, basic, basic),
        Float::Abs => by_type!(ty, float::Abs, basic, basic),
        Float::Floor => by_type!(ty, float::Floor, basic, basic),
        Float::Ceil => by_type!(ty, float::Ceil, basic, basic),
        Float::Trunc => by_type!(ty, float::Trunc, basic, basic),
        Float::Round => by_type!(ty, float::Round, basic, basic),
        Float::Sqrt | Float::ExactSqrt => by_type!(ty, float::Sqrt, basic, basic),
        Float::Reciprocal => by_type!(ty, float::Reciprocal, basic, basic),
        Float::ReciprocalSqrt => by_type!(ty, float::ReciprocalSqrt, basic, basic),
        Float::Exp2 => basic::<float::Exp2>,
        Float::Log2 => basic::<float::Log2>,
        Float::SinTurns => basic::<float::SinTurns>,
        Float::CosTurns => basic::<float::CosTurns>,
        Float::Add => by_type!(ty, float::Add, scalar_right, scalar_right),
        Float::Sub => by_type!(ty, float::Sub, scalar_either, basic),
        Float::Mul => by_type!(ty, float::Mul, scalar_right, scalar_right),
        Float::Div => by_type!(ty, float::Div, scalar_either, basic),
        Float::Min => by_type!(ty, float::Min, scalar_right, basic),
        Float::Max => by_type!(ty, float::Max, scalar_right, basic),
        Float::Fma => by_type!(ty, float::Fma, ternary, ternary),
        Float::FmaUp => by_type!(ty, float::FmaUp, basic, basic),
    }
}

fn conversion(from: Number, to: Number) -> Chooser {
    use Number::{F16, F32, F64, I32, U32};
    match (from, to) {
        (F16, F32) => by_step::<convert::F16ToF32, half::Widen>,
        (F32, F16) => by_step::<convert::F32ToF16, half::Narrow>,
        (F32, F64) => basic::<convert::F32ToF64>,
        (F64, F32) => basic::<convert::F64ToF32>,
        (I32, F32) => basic::<convert::I32ToF32>,
        (U32, F32) => basic::<convert::U32ToF32>,
        (I32, F64) => basic::<convert::I32ToF64>,
        (U32, F64) => basic::<convert::U32ToF64>,
        (F32, I32) => basic::<convert::F32ToI32>,
        (F32, U32) => basic::<convert::F32ToU32>,
        (F64, I32) => basic::<convert::F64ToI32>,
        (F64, U32) => basic::<convert::F64ToU32>,
        _ => unreachable!("the IR has no conversion from {from:?} to {to:?}"),
    }
}

/// One step for `outer(inner(a, b), c)` on `B32`s.
fn pair(inner: Op, outer: Op) -> Option<Chooser> {
    macro_rules! pairs {
        ($kind:ident, $module:ident: $($inner:ident then $outer:ident),*) => {
            match (inner, outer) {
                $((Op::$kind($kind::$inner), Op::$kind($kind::$outer)) => {
                    return Some(ternary::<Then<$module::$inner<u32>, $module::$outer<u32>>>);
                })*
                _ => {}
            }
        };
    }
    pairs!(Binary, int: Add then Add, Mul then Add, Shl then Add, Shl then Or, ShrU then And);
    pairs!(Float, float: Add then Add, Sub then Add, Add then Mul, Mul then Sub);
    None
}

/// Whether the first two arguments may change places.
fn commutes(op: Op) -> bool {
    match op {
        Op::Binary(op) => {
            !matches!(op, Binary::Sub | Binary::Shl | Binary::ShrU | Binary::ShrS | Binary::Pair)
        }
        Op::Float(op) => {
            matches!(op, Float::Add | Float::Mul | Float::Min | Float::Max | Float::Fma)
        }
        _ => false,
    }
}

/// A function, its arguments, and whether the first two commute.
type Call = (Chooser, SmallVec<[Value; 4]>, bool);

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> Held {
        let node = &self.function[value];
        let stride = self.stride_by_facts(value).or_else(|| {
            // A masked load from one address is held as a scalar, which the facts don't know.
            let is_uniform = |&arg: &Value| match self.function[arg].ty {
                Type::Bool => self.facts.is_uniform(arg),
                _ => self.held(arg).is_uniform(),
            };
            node.args.iter().all(is_uniform).then_some(0)
        });
        match (node.op, stride) {
            (Op::Select, None) => return self.guarded(value).unwrap_or_else(|| self.select(value)),
            (Op::Float(Float::Fma), None) if let Some(dot) = self.dot(value) => return dot,
            (Op::Unary(Unary::Low), Some(0)) if self.held(node.args[0]).is_uniform() => {
                return self.held(node.args[0]);
            }
            _ => {}
        }
        let (choose, mut args, commutes) =
            self.fused(value, stride.is_some()).unwrap_or_else(|| self.plain(value));
        let family = choose(self.host);
        if stride.is_some() {
            let single =
                Instruction::new(family.scalar).read(args.iter().map(|&arg| self.reg(arg)));
            return Held { reg: self.pure(single, Size::Scalar), stride };
        }
        if commutes && self.held(args[0]).is_uniform() {
            args.swap(0, 1);
        }
        let instruction = self.in_best_form(&family.vector, &args);
        Held::vector(self.pure(instruction, Size::vector_of(node.ty)))
    }

    /// The one of `forms` that spreads the fewest uniform `args`, reading them.
    pub(super) fn in_best_form(&mut self, forms: &[(u8, Handler)], args: &[Value]) -> Instruction {
        let bit = |(at, &arg): (usize, &Value)| u8::from(self.held(arg).is_uniform()) << at;
        let uniform: u8 = args.iter().enumerate().map(bit).sum();
        let (scalars, handler) =
            *forms.iter().rfind(|form| form.0 & !uniform == 0).unwrap_or(&forms[0]);
        let reg =
            |(at, &arg)| if scalars >> at & 1u8 != 0 { self.reg(arg) } else { self.vector(arg) };
        Instruction::new(handler).read(args.iter().enumerate().map(reg))
    }

    fn plain(&self, value: Value) -> Call {
        let node = &self.function[value];
        let choose: Chooser = match node.op {
            Op::Unary(op) => unary(op, node.ty),
            Op::Binary(op) => binary(op, node.ty),
            Op::Float(op) => float(op, node.ty),
            Op::Convert { from, to } => conversion(from, to),
            Op::FmaF16 => by_step::<FmaF16, half::Fma>,
            Op::Select if node.ty == Type::B64 => basic::<Choose<u64>>,
            Op::Select => basic::<Choose<u32>>,
            op => unreachable!("{op} is not lanewise arithmetic"),
        };
        (choose, node.args.clone(), commutes(node.op))
    }

    /// One step for `value` and one of its arguments.
    fn fused(&self, value: Value, scalar: bool) -> Option<Call> {
        let node = &self.function[value];
        let sides = if commutes(node.op) { 2 } else { node.args.len().min(1) };
        (0..sides).find_map(|side| {
            let (arg, other) = (node.args[side], *node.args.get(1 - side)?);
            let inner = &self.function[arg];
            if (inner.op, node.op) == (Op::Float(Float::Neg), Op::Float(Float::Fma)) {
                let choose: Chooser = by_type!(node.ty, float::NegatedFma, ternary, basic);
                return Some((choose, [inner.args[0], other, node.args[2]][..].into(), true));
            }
            let alike = node.ty == Type::B32 && self.held(arg).stride.is_some() == scalar;
            let choose = pair(inner.op, node.op).filter(|_| alike && self.is_fusable(arg))?;
            let (a, b) = (inner.args[0], inner.args[1]);
            // No fused form takes its first argument as a scalar.
            let fits = scalar || commutes(inner.op) || !self.held(a).is_uniform();
            fits.then(|| (choose, [a, b, other][..].into(), commutes(inner.op)))
        })
    }

    /// One step for the last few of a chain of `Fma`s on `f32`, each of which adds to the one
    /// before.
    fn dot(&mut self, value: Value) -> Option<Held> {
        let (mut sum, mut products, mut by_scalars) = (value, Vec::new(), None);
        while let node = &self.function[sum]
            && (node.op, node.ty) == (Op::Float(Float::Fma), Type::B32)
            && products.len() < 4
            && (sum == value || self.is_fusable(sum))
        {
            let mut factors = [node.args[0], node.args[1]];
            factors.sort_by_key(|&factor| self.held(factor).is_uniform());
            let [both, one] = factors.map(|factor| self.held(factor).is_uniform());
            let negated =
                factors.iter().any(|&factor| self.function[factor].op == Op::Float(Float::Neg));
            if both || negated || *by_scalars.get_or_insert(one) != one {
                break;
            }
            products.push(factors);
            sum = node.args[2];
        }
        let by_scalars = by_scalars?;
        let dot = match (products.len(), by_scalars) {
            (2, false) => self.step::<Dot<V, 2>>(),
            (3, false) => self.step::<Dot<V, 3>>(),
            (4, false) => self.step::<Dot<V, 4>>(),
            (2, true) => self.step::<Dot<S, 2>>(),
            (3, true) => self.step::<Dot<S, 3>>(),
            (4, true) => self.step::<Dot<S, 4>>(),
            _ => return None,
        };
        let dot =
            dot.read([self.vector(sum)]).read(products.into_iter().rev().flat_map(|[a, b]| {
                [self.vector(a), if by_scalars { self.reg(b) } else { self.vector(b) }]
            }));
        Some(Held::vector(self.pure(dot, Size::Words)))
    }

    /// One step for a `Select` and the sum that it takes in the lanes of its mask.
    fn guarded(&mut self, value: Value) -> Option<Held> {
        let &[mask, taken, rest] = &self.function[value].args[..] else { return None };
        let sum = &self.function[taken];
        if sum.ty != Type::B32 || !sum.args.contains(&rest) || !self.is_fusable(taken) {
            return None;
        }
        let guarded = match sum.op {
            Op::Binary(Binary::Add) => self.step::<Guarded<int::Add<u32>>>(),
            Op::Float(Float::Add) => self.step::<Guarded<float::Add<u32>>>(),
            Op::Float(Float::Fma) => self.step::<Guarded<float::Fma<u32>>>(),
            _ => return None,
        };
        let guarded = guarded.read([self.reg(mask)]);
        let guarded = guarded.read(sum.args.iter().chain([&rest]).map(|&arg| self.vector(arg)));
        Some(Held::vector(self.pure(guarded, Size::Words)))
    }

    fn select(&mut self, value: Value) -> Held {
        let (node, host) = (&self.function[value], self.host);
        let forms: &[_] = match node.ty {
            Type::B64 => &[(0b001, host.handler::<SelectWide>())],
            _ => &[
                (0b001, host.handler::<Select<V, V>>()),
                (0b011, host.handler::<Select<S, V>>()),
                (0b101, host.handler::<Select<V, S>>()),
                (0b111, host.handler::<Select<S, S>>()),
            ],
        };
        let instruction = self.in_best_form(forms, &node.args);
        Held::vector(self.pure(instruction, Size::vector_of(node.ty)))
    }
}
