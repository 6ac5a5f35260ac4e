//! Checks that a function keeps the rules that its consumers rely on.

use super::Type::{B32, B64, Bool, Unit, Words};
use super::matrix::Factors;
use super::{
    Access, Binary, BlockId, Float, Function, Number, Op, Space, Terminator, Type, Unary, Value,
};
use crate::optimize::cfg::{self, Dominators};

impl Function {
    /// Says which rule a finished function breaks: of types, of dominance, or of its blocks' form.
    pub fn verify(&self) -> Result<(), String> {
        let mut places = vec![None; self.nodes.len()];
        for id in self.block_ids() {
            self.verify_edges(id).map_err(|rule| format!("{id} {rule}"))?;
            for (position, value) in self[id].phis.iter().chain(&self[id].body).enumerate() {
                match places.get_mut(value.index()) {
                    Some(place @ None) => *place = Some((id, position)),
                    _ => return Err(format!("{value} is placed twice, or doesn't exist")),
                }
            }
        }
        let order = cfg::reverse_postorder(self, |_| 0);
        if order.len() != self.blocks.len() || places.contains(&None) {
            return Err("a block is unreachable, or a node is in no block".to_owned());
        }
        let tree = Dominators::new(self, &order);
        let is_ready = |value: Value, block, position| match places.get(value.index()) {
            Some(&Some((home, at))) if home == block => at < position,
            Some(&Some((home, _))) => tree.dominates(home, block),
            _ => false,
        };
        for id in self.block_ids() {
            let block = &self[id];
            for (position, &value) in block.phis.iter().chain(&block.body).enumerate() {
                let (node, is_phi) = (&self[value], position < block.phis.len());
                let mut edges = node.args.iter().zip(&block.predecessors);
                let ready = match is_phi {
                    true => {
                        node.args.len() == block.predecessors.len()
                            && edges.all(|(&arg, &from)| is_ready(arg, from, usize::MAX))
                    }
                    false => node.args.iter().all(|&arg| is_ready(arg, id, position)),
                };
                if !ready || is_phi != (node.op == Op::Phi) {
                    return Err(format!(
                        "{value} = {} is out of place, or ahead of an argument",
                        node.op
                    ));
                }
                let types: Vec<_> = node.args.iter().map(|&arg| self[arg].ty).collect();
                if !is_well_typed(node.op, &types, node.ty) {
                    return Err(format!(
                        "{value} = {} can't make {:?} from {types:?}",
                        node.op, node.ty
                    ));
                }
            }
            let wanted =
                if matches!(block.terminator, Terminator::Switch { .. }) { B32 } else { Bool };
            if block
                .terminator
                .operand()
                .is_some_and(|value| !is_ready(value, id, usize::MAX) || self[value].ty != wanted)
            {
                return Err(format!("{id} ends on a value that is not a {wanted:?} known there"));
            }
        }
        Ok(())
    }

    fn verify_edges(&self, id: BlockId) -> Result<(), &'static str> {
        let block = |id: BlockId| self.blocks.get(id.index());
        let lists_us_once = |next| {
            block(next).is_some_and(|next| {
                next.predecessors.iter().filter(|&&from| from == id).count() == 1
            })
        };
        if !self[id]
            .terminator
            .successors()
            .into_iter()
            .all(|next| next != BlockId::ENTRY && lists_us_once(next))
        {
            return Err("is not listed once by each of its successors");
        }
        let leads_here = |&from| {
            block(from).is_some_and(|from| match self[id].phis.is_empty() {
                true => from.terminator.successors().contains(&id),
                false => from.terminator == Terminator::Jump(id),
            })
        };
        if self[id].predecessors.iter().all(leads_here) {
            Ok(())
        } else {
            Err("has a predecessor that doesn't jump to it")
        }
    }
}

fn is_well_typed(op: Op, args: &[Type], ty: Type) -> bool {
    let is = |wanted: &[Type], result: Type| args == wanted && ty == result;
    let is_number = matches!(ty, B32 | B64);
    let holding =
        |number| if matches!(number, Number::I64 | Number::U64 | Number::F64) { B64 } else { B32 };
    let accesses = |access: Access, data: &[Type]| {
        let address = if access.space == Space::Global { B64 } else { B32 };
        args.strip_prefix(&[Bool, address]) == Some(data)
    };
    match op {
        Op::Const(bits) => args.is_empty() && ty.ones() != 0 && bits & !ty.ones() == 0,
        Op::Input(input) => is(&[], input.ty()),
        Op::Phi => ty.ones() != 0 && args.iter().all(|&arg| arg == ty),
        Op::Unary(Unary::Not) => is(&[ty], ty),
        Op::Unary(Unary::Low | Unary::High) => is(&[B64], B32),
        Op::Unary(Unary::ZeroExtend | Unary::SignExtend) => is(&[B32], B64),
        Op::Unary(_) => is(&[B32], B32),
        Op::Binary(Binary::And | Binary::Or | Binary::Xor) => is(&[ty, ty], ty),
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) => is_number && is(&[ty, ty], ty),
        Op::Binary(Binary::Shl | Binary::ShrU | Binary::ShrS) => is_number && is(&[ty, B32], ty),
        Op::Binary(Binary::Pair) => is(&[B32, B32], B64),
        Op::Binary(_) | Op::Shuffle => is(&[B32, B32], B32),
        Op::Compare(_, number) => number != Number::F16 && is(&[holding(number); 2], Bool),
        Op::Select => is_number && is(&[Bool, ty, ty], ty),
        Op::Float(Float::Fma | Float::FmaUp) => is_number && is(&[ty; 3], ty),
        Op::Float(Float::Add | Float::Sub | Float::Mul | Float::Div | Float::Min | Float::Max) => {
            is_number && is(&[ty; 2], ty)
        }
        Op::Float(Float::Exp2 | Float::Log2 | Float::SinTurns | Float::CosTurns) => is(&[B32], B32),
        Op::Float(_) => is_number && is(&[ty], ty),
        Op::FmaF16 => is(&[B32; 3], B32),
        Op::Convert { from, to } => is(&[holding(from)], holding(to)),
        Op::Ballot => is(&[Bool], B32),
        Op::Any => is(&[Bool], Bool),
        Op::LaneBit => is(&[B32], Bool),
        Op::ReadFirst => is(&[Bool, B32], B32),
        Op::Load(access) => accesses(access, &[]) && ty == Words(access.width.words()),
        Op::Store(access) => {
            accesses(access, &vec![B32; access.width.words().into()]) && ty == Unit
        }
        Op::Atomic(op, access) if op.has_second() => is_number && accesses(access, &[ty; 2]),
        Op::Atomic(_, access) => is_number && accesses(access, &[ty]),
        Op::Image(image) => {
            let words = vec![B32; image.words()];
            image.is_valid() && args.strip_prefix(&[Bool]) == Some(&words) && ty == image.ty()
        }
        Op::Matrix(factors) => is(&vec![B32; factors.arguments()], Factors::RESULT),
        Op::Part(index) => matches!(args, [Words(count)] if index < *count) && ty == B32,
        Op::Fence(_) | Op::Barrier | Op::Sleep => is(&[], Unit),
        Op::Clock(_) => is(&[], B64),
        Op::Interrupt => is(&[B32], Unit),
        Op::Early(_) => false,
    }
}
