//! What is known about each value: how it varies across the lanes, and which bits it can have set.

use crate::Shape;
use crate::ir::{
    Binary, Early, Function, Input, Node, Number, Op, Space, Type, Unary, Value, Width,
};

/// How a value varies across the lanes of a wave. It holds in all 32 lanes, active or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The same in every lane.
    Uniform,
    /// Lane `i` holds lane 0's value plus `i * stride`, wrapping at the type's width.
    Affine {
        /// Never zero.
        stride: i64,
    },
    /// A `Bool` that may differ between lanes.
    Mask,
    /// Anything.
    Varying,
}

/// The result of analysing one function.
#[derive(Clone, Debug)]
pub struct Facts {
    classes: Vec<Option<Class>>,
    ones: Vec<u64>,
}

impl Facts {
    /// Analyses a function that was translated for `shape`.
    pub fn of(function: &Function, shape: Shape) -> Self {
        let order = function.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.body));
        Self::in_order(function, shape, &order.copied().collect::<Vec<_>>())
    }

    /// Analyses the values in `order`, where only a phi may come before one of its arguments.
    pub(crate) fn in_order(function: &Function, shape: Shape, order: &[Value]) -> Self {
        let count = function.nodes.len();
        let mut facts = Self { classes: vec![None; count], ones: vec![0; count] };
        // Both start at their best and only get worse, so that loops keep what they can.
        let mut changed = true;
        for round in 0.. {
            if !std::mem::take(&mut changed) {
                break;
            }
            for &value in order {
                let old = facts.ones[value.index()];
                let mut new = old | possible_ones(function, &function[value], |v| facts.ones(v));
                if new != old && round > 2 && function[value].op == Op::Phi {
                    // A counter gains one bit a round: give it all the high ones at once.
                    new = function[value].ty.ones() & u64::MAX << new.trailing_zeros();
                }
                facts.ones[value.index()] = new;
                changed |= new != old;
            }
        }
        changed = true;
        while std::mem::take(&mut changed) {
            for &value in order {
                let (node, old) = (&function[value], facts.classes[value.index()]);
                let new = join(node.ty, old, facts.classify(function, shape, node));
                facts.classes[value.index()] = new;
                changed |= new != old;
            }
        }
        facts
    }

    /// How `value` varies. The parts of a load or sample have its class.
    pub fn class(&self, value: Value) -> Class {
        self.classes.get(value.index()).copied().flatten().unwrap_or(Class::Varying)
    }

    /// Whether `value` is the same in every lane.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.class(value) == Class::Uniform
    }

    /// The bits that `value` may have set, in any lane. Its trailing zeros give an alignment.
    pub fn ones(&self, value: Value) -> u64 {
        self.ones[value.index()]
    }

    /// The step from lane to lane, which is zero for a uniform value.
    fn stride(&self, value: Value) -> Option<i64> {
        match self.class(value) {
            Class::Uniform => Some(0),
            Class::Affine { stride } => Some(stride),
            _ => None,
        }
    }

    fn classify(&self, function: &Function, shape: Shape, node: &Node) -> Option<Class> {
        let args = &node.args;
        if node.op == Op::Phi {
            let classes = args.iter().map(|arg| self.classes[arg.index()]);
            return classes.fold(None, |a, b| join(node.ty, a, b));
        }
        if args.iter().any(|arg| self.classes[arg.index()].is_none()) {
            return None;
        }
        let stride = |i: usize| self.stride(args[i]);
        let constant = |i: usize| function.constant(args[i]).map(|bits| bits as i64);
        let affine = || match node.op {
            Op::Input(Input::LaneId) => Some(1),
            Op::Input(Input::LocalId(axis)) if shape.rows_are_waves => Some((axis == 0).into()),
            Op::Input(Input::LocalId(_) | Input::Live) | Op::LaneBit => None,
            Op::Atomic(..) | Op::Image(_) | Op::Matrix(_) => None,
            Op::Load(access) if access.space == Space::Scratch => None,
            Op::Ballot | Op::Any | Op::ReadFirst => Some(0),
            Op::Shuffle if self.is_uniform(args[1]) => Some(0),
            _ if args.iter().all(|&arg| self.is_uniform(arg)) => Some(0),
            _ if node.ty == Type::Bool => None,
            Op::Binary(Binary::Add) => Some(stride(0)?.wrapping_add(stride(1)?)),
            Op::Binary(Binary::Sub) => Some(stride(0)?.wrapping_sub(stride(1)?)),
            Op::Binary(Binary::Or) if self.ones(args[0]) & self.ones(args[1]) == 0 => {
                Some(stride(0)?.wrapping_add(stride(1)?))
            }
            Op::Binary(Binary::Mul) => Some(stride(0)?.wrapping_mul(constant(1)?)),
            Op::Binary(Binary::Shl) => Some(stride(0)? << (constant(1)? as u32 % node.ty.bits())),
            Op::Unary(Unary::Low) => stride(0),
            // Two lanes under 2^31 differ by exactly the stride, with no wrap between them.
            Op::Unary(Unary::ZeroExtend | Unary::SignExtend) if self.ones(args[0]) < 1 << 31 => {
                stride(0)
            }
            Op::Select | Op::Early(Early::Merge) if self.is_uniform(args[0]) => {
                stride(1).filter(|_| stride(1) == stride(2))
            }
            _ => None,
        };
        let wrapped =
            |stride: i64| if node.ty == Type::B32 { (stride as i32).into() } else { stride };
        Some(match affine().map(wrapped) {
            Some(0) => Class::Uniform,
            Some(stride) => Class::Affine { stride },
            None => worst(node.ty),
        })
    }
}

fn worst(ty: Type) -> Class {
    if ty == Type::Bool { Class::Mask } else { Class::Varying }
}

fn join(ty: Type, a: Option<Class>, b: Option<Class>) -> Option<Class> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => Some(worst(ty)),
        _ => a.or(b),
    }
}

/// All bits from the highest one of `bits` down.
fn smeared(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// The bits that `node` may set, given those of its arguments.
pub(crate) fn possible_ones(function: &Function, node: &Node, ones: impl Fn(Value) -> u64) -> u64 {
    let all = node.ty.ones();
    let arg = |i: usize| ones(node.args[i]);
    let count = || function.constant(node.args[1]).map(|count| count as u32 % node.ty.bits());
    let from_bit = |bit: u32| u64::MAX.checked_shl(bit).unwrap_or(0);
    let bounded = |most: Option<u64>| most.filter(|&most| most <= all).map_or(all, smeared);
    let sign = all ^ all >> 1;
    all & match node.op {
        Op::Const(bits) => bits,
        Op::Input(Input::LaneId) => 31,
        Op::Input(Input::LocalId(_)) => 1023,
        Op::Phi => node.args.iter().fold(0, |bits, &arg| bits | ones(arg)),
        Op::Select | Op::Early(Early::Merge) => arg(1) | arg(2),
        Op::Shuffle => arg(0),
        Op::ReadFirst => arg(1),
        Op::Unary(Unary::CountOnes | Unary::LeadingZeros) => 63,
        Op::Unary(Unary::Low | Unary::ZeroExtend) => arg(0),
        Op::Unary(Unary::High) => arg(0) >> 32,
        Op::Unary(Unary::SignExtend) => arg(0) as i32 as u64,
        Op::FmaF16 | Op::Convert { to: Number::F16, .. } => 0xffff,
        // Lanes that a load skips hold anything, so only an unmasked one is bounded.
        Op::Part(_) => match &function[node.args[0]] {
            Node { args, .. } if function.constant(args[0]) != Some(1) => all,
            Node { op: Op::Load(access), .. } if access.width == Width::U8 => 0xff,
            Node { op: Op::Load(access), .. } if access.width == Width::U16 => 0xffff,
            _ => all,
        },
        Op::Binary(op) => {
            let (a, b) = (arg(0), arg(1));
            match op {
                Binary::And => a & b,
                Binary::Or | Binary::Xor | Binary::MinS | Binary::MaxS | Binary::MaxU => a | b,
                Binary::MinU => (a | b) & smeared(a.min(b)),
                Binary::Add if a & b == 0 => a | b,
                Binary::Add => bounded(a.checked_add(b)) & from_bit((a | b).trailing_zeros()),
                Binary::Sub => from_bit((a | b).trailing_zeros()),
                Binary::Mul => {
                    bounded(a.checked_mul(b)) & from_bit(a.trailing_zeros() + b.trailing_zeros())
                }
                Binary::MulHighU => smeared((a * b) >> 32),
                Binary::Shl => count().map_or(from_bit(a.trailing_zeros()), |count| a << count),
                Binary::ShrS if a & sign != 0 => all,
                Binary::ShrU | Binary::ShrS => count().map_or(smeared(a), |count| a >> count),
                Binary::Pair => a | b << 32,
                Binary::MulHighS => all,
            }
        }
        _ => all,
    }
}
