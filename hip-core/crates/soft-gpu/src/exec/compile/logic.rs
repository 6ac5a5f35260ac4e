//! Chooses the steps for comparisons, and for bitwise operations on masks and scalar words.
//!
//! Divergent code is mostly such operations. Any tree of them over three inputs becomes one step,
//! and a comparison takes in the negation and the `And` that follow it.

use rdna::ir::{Binary, Number, Op, Relation, Type, Unary, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::{Instruction, Reg, Size, Word};
use super::lower::{Held, Lowering};
use crate::exec::step::function::{Function, compare};
use crate::exec::step::lanewise::{Form, S, V};
use crate::exec::step::mask::{
    self, Any, Branch, Compare, CompareAffine, CompareSingle, Keep, Test,
};
use crate::exec::step::{Handler, Host};

/// How the scalars that this module made were computed.
#[derive(Default)]
pub(super) struct State {
    gates: FxHashMap<Value, Gate>,
    comparisons: FxHashMap<Value, Comparison>,
}

/// A bitwise function, whose table is as for [`mask::look_up`].
#[derive(Clone)]
struct Gate {
    inputs: SmallVec<[Reg; 3]>,
    table: u8,
}

/// The tables of the functions that return their first, second and third input.
const INPUTS: [u8; 3] = [0xaa, 0xcc, 0xf0];

impl Gate {
    fn of(reg: Reg) -> Self {
        Self { inputs: [reg][..].into(), table: INPUTS[0] }
    }

    /// `op` of two gates, unless that takes more than three inputs.
    fn join(op: Binary, a: &Self, b: &Self) -> Option<Self> {
        let mut inputs = a.inputs.clone();
        let mut renamed = [0; 3];
        for (input, table) in b.inputs.iter().zip(&mut renamed) {
            if !inputs.contains(input) {
                inputs.push(*input);
            }
            *table = u32::from(*INPUTS.get(inputs.iter().position(|known| known == input)?)?);
        }
        let (a, b) = (a.table.into(), mask::look_up(b.table, renamed).into());
        Some(Self { inputs, table: rdna::ir::eval::binary(op, Type::B32, a, b) as u8 })
    }
}

/// A comparison that has not yet been given lanes to keep.
#[derive(Clone)]
struct Comparison {
    /// With its two arguments.
    instruction: Instruction,
    flip: u32,
}

fn test<T: Test>(host: Host) -> [Handler; 2] {
    [host.handler::<Keep<T>>(), host.handler::<Branch<T>>()]
}

impl Lowering<'_> {
    /// `None` if `value` is none of this module's business.
    pub(super) fn logic(&mut self, value: Value) -> Option<Held> {
        let node = &self.function[value];
        let args = &node.args;
        let scalar = node.ty != Type::B64 && args.iter().all(|&arg| self.held(arg).is_uniform());
        let reg = match node.op {
            Op::Compare(relation, number) => {
                let instruction = self.compare(relation, number, [args[0], args[1]]);
                self.comparison(value, Comparison { instruction, flip: 0 }, None)
            }
            Op::Any => {
                let any = Instruction::test(test::<Any>(self.host)).read([self.reg(args[0])]);
                self.pure(any, Size::Scalar)
            }
            Op::Unary(Unary::Not) if scalar => match self.fusable_comparison(args[0]) {
                Some(inner) => {
                    self.comparison(value, Comparison { flip: !inner.flip, ..inner }, None)
                }
                None => {
                    let inner = self.gates(args[0]).remove(0);
                    self.gate(value, Gate { table: !inner.table, ..inner })
                }
            },
            Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) if scalar => {
                self.bitwise(value, op, args[0], args[1])
            }
            _ => return None,
        };
        Some(Held::uniform(reg))
    }

    fn bitwise(&mut self, value: Value, op: Binary, a: Value, b: Value) -> Reg {
        for (compared, other) in [(b, a), (a, b)] {
            if let (Binary::And, Some(comparison)) = (op, self.fusable_comparison(compared)) {
                return self.comparison(value, comparison, Some(self.reg(other)));
            }
        }
        let (a, b) = (self.gates(a), self.gates(b));
        let mut joined = a.iter().flat_map(|a| b.iter().filter_map(|b| Gate::join(op, a, b)));
        let gate = joined.next().expect("two registers fit in a gate");
        self.gate(value, gate)
    }

    /// The ways in which a gate can take in `value`, best first.
    fn gates(&self, value: Value) -> SmallVec<[Gate; 2]> {
        let gate = self.logic.gates.get(&value);
        let inlined = gate.filter(|gate| gate.inputs.len() == 1 || self.is_fusable(value));
        inlined.cloned().into_iter().chain([Gate::of(self.reg(value))]).collect()
    }

    fn gate(&mut self, value: Value, gate: Gate) -> Reg {
        let inputs = gate.inputs.iter().copied().cycle().take(INPUTS.len());
        let reg = self.pure(Instruction::test(mask::logic(gate.table)).read(inputs), Size::Scalar);
        self.logic.gates.insert(value, gate);
        reg
    }

    fn fusable_comparison(&self, value: Value) -> Option<Comparison> {
        self.logic.comparisons.get(&value).filter(|_| self.is_fusable(value)).cloned()
    }

    fn comparison(&mut self, value: Value, comparison: Comparison, keep: Option<Reg>) -> Reg {
        let instruction = comparison.instruction.clone().with([Word::Immediate(comparison.flip)]);
        let keep = keep.unwrap_or_else(|| {
            self.logic.comparisons.insert(value, comparison);
            self.constant(u32::MAX.into())
        });
        self.pure(instruction.read([keep]), Size::Scalar)
    }

    fn compare(&mut self, relation: Relation, number: Number, args: [Value; 2]) -> Instruction {
        use Number::{F32, F64, I32, I64, U32, U64};
        use Relation::{Equal, Less, LessOrEqual, Unordered};
        let choose = match (relation, number) {
            (Equal, I32 | U32) => Self::compare_words::<compare::EqualU32>,
            (Less, U32) => Self::compare_words::<compare::LessU32>,
            (Less, I32) => Self::compare_words::<compare::LessI32>,
            (Equal, F32) => Self::compare_often::<compare::EqualF32>,
            (Less, F32) => Self::compare_often::<compare::LessF32>,
            (LessOrEqual, F32) => Self::compare_often::<compare::LessOrEqualF32>,
            (Unordered, F32) => Self::compare_rarely::<compare::UnorderedF32>,
            (Equal, I64 | U64) => Self::compare_rarely::<compare::EqualU64>,
            (Less, U64) => Self::compare_rarely::<compare::LessU64>,
            (Less, I64) => Self::compare_rarely::<compare::LessI64>,
            (Equal, F64) => Self::compare_rarely::<compare::EqualF64>,
            (Less, F64) => Self::compare_rarely::<compare::LessF64>,
            (LessOrEqual, F64) => Self::compare_rarely::<compare::LessOrEqualF64>,
            (Unordered, F64) => Self::compare_rarely::<compare::UnorderedF64>,
            _ => unreachable!("the IR has no {relation:?} of {number:?}"),
        };
        choose(self, args)
    }

    /// Has forms for an affine word against a uniform one, as in a bounds check.
    fn compare_words<F: Function<Out = u32>>(&mut self, args: [Value; 2]) -> Instruction {
        let [a, b] = args.map(|arg| self.held(arg));
        let (handlers, affine, stride, bound) = match (a.stride, b.stride) {
            (Some(stride @ 1..0x10000), Some(0)) => {
                (test::<CompareAffine<F, true>>(self.host), a, stride, b)
            }
            (Some(0), Some(stride @ 1..0x10000)) => {
                (test::<CompareAffine<F, false>>(self.host), b, stride, a)
            }
            _ => return self.compare_often::<F>(args),
        };
        Instruction::test(handlers).read([affine.reg, self.ramp(Type::B32, stride), bound.reg])
    }

    /// Has forms for a vector against a scalar.
    fn compare_often<F: Function<Out = u32>>(&mut self, [a, b]: [Value; 2]) -> Instruction {
        match (self.held(a).is_uniform(), self.held(b).is_uniform()) {
            (false, true) => self.compare_as::<F, V, S>().read([self.vector(a), self.reg(b)]),
            (true, false) => self.compare_as::<F, S, V>().read([self.reg(a), self.vector(b)]),
            _ => self.compare_rarely::<F>([a, b]),
        }
    }

    fn compare_rarely<F: Function<Out = u32>>(&mut self, args: [Value; 2]) -> Instruction {
        if args.iter().all(|&arg| self.held(arg).is_uniform()) {
            return Instruction::test(test::<CompareSingle<F>>(self.host))
                .read(args.map(|arg| self.reg(arg)));
        }
        self.compare_as::<F, V, V>().read(args.map(|arg| self.vector(arg)))
    }

    fn compare_as<F: Function<Out = u32>, X: Form, Y: Form>(&self) -> Instruction {
        Instruction::test(test::<Compare<F, X, Y>>(self.host))
    }
}
