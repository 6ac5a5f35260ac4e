//! Copies a function's live nodes through a builder, and simplifies its memory accesses.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::View;
use crate::Descriptor;
use crate::build::{Builder, Expr};
use crate::ir::{Access, Binary, Function, Input, Op, Type, Value, Width};

/// The bytes of a dispatch packet that hold its header and sizes.
const PACKET_BYTES: u32 = 32;

/// Blocks and edges stay as they are.
pub(super) fn rebuild(
    old: &Function,
    view: &View,
    descriptor: &Descriptor,
    builder: Builder,
) -> Function {
    let mut new: Vec<Option<Value>> = vec![None; old.nodes.len()];
    // The parts of loads that are no longer loads.
    let mut parts: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for &value in &view.values {
        let node = &old[value];
        builder.origin.set(node.origin);
        let mut args: SmallVec<[_; 4]> = node
            .args
            .iter()
            .filter_map(|arg| new[arg.index()])
            .map(|arg| builder.expr(arg))
            .collect();
        let result = match node.op {
            Op::Phi => builder.push(Op::Phi, node.ty, &[]),
            Op::Part(index) if args.is_empty() => {
                builder.expr(parts[&node.args[0]][usize::from(index)])
            }
            mut op if op.is_effect() => {
                if let Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) = &mut op {
                    args[1] = fold_offset(args[1], access);
                }
                let is_idle = op.is_masked() && args[0].constant() == Some(0);
                let words = match op {
                    _ if is_idle => Some(vec![builder.undefined(Type::B32); 4]),
                    Op::Load(access) => launch_constants(args[1], access, descriptor),
                    _ => None,
                };
                match (words, node.ty) {
                    (None, ty) => builder.push(op, ty, &args),
                    (Some(_), Type::B32 | Type::B64) => builder.undefined(node.ty),
                    (Some(words), _) => {
                        parts.insert(value, words.iter().map(|word| word.value).collect());
                        continue;
                    }
                }
            }
            op => builder.make(op, node.ty, &args),
        };
        new[value.index()] = Some(result.value);
    }

    let mut function = builder.finish();
    let map =
        |values: &[Value]| values.iter().filter_map(|value| new[value.index()]).collect::<Vec<_>>();
    for block in &old.blocks {
        let mut copy = block.clone();
        (copy.phis, copy.body) = (map(&block.phis), map(&block.body));
        copy.body.retain(|&value| function[value].op.is_effect());
        for (&phi, &was) in copy.phis.iter().zip(&block.phis) {
            function[phi].args = map(&old[was].args).into();
        }
        if let Some(operand) = copy.terminator.operand_mut() {
            *operand = map(&[*operand])[0];
        }
        function.blocks.push(copy);
    }
    function
}

/// Moves a constant term of `address` into the access.
fn fold_offset<'a>(address: Expr<'a>, access: &mut Access) -> Expr<'a> {
    let folded = address.with_constant(Binary::Add).and_then(|(base, term)| {
        let term =
            if address.ty() == Type::B64 { i32::try_from(term as i64).ok()? } else { term as i32 };
        // What fits an instruction on either consumer.
        let offset =
            access.offset.checked_add(term).filter(|offset| offset.unsigned_abs() < 1 << 23)?;
        access.offset = offset;
        Some(base)
    });
    folded.unwrap_or(address)
}

/// The words of a load from a fixed place in the kernel arguments or the dispatch packet.
fn launch_constants<'a>(
    address: Expr<'a>,
    access: Access,
    descriptor: &Descriptor,
) -> Option<Vec<Expr<'a>>> {
    let (input, size): (fn(u32) -> Input, _) = match address.op() {
        Op::Input(Input::KernargAddress) => (Input::Kernarg, descriptor.kernarg_bytes),
        Op::Input(Input::PacketAddress) => (Input::Packet, PACKET_BYTES),
        _ => return None,
    };
    let (start, bytes) = (u32::try_from(access.offset).ok()?, access.width.bytes());
    // The compiler widens a load of the last arguments past their end, and ignores the excess.
    let may_overrun = address.op() == Op::Input(Input::KernargAddress);
    if start % bytes.min(4) != 0 || (start + bytes > size && !(may_overrun && size > 0)) {
        return None;
    }
    let word = |at: u32| {
        if at < size { address.builder.input(input(at)) } else { address.builder.word(0) }
    };
    Some(match access.width {
        Width::Words(_) => (start..start + bytes).step_by(4).map(word).collect(),
        narrow => vec![word(start & !3).field(
            8 * (start & 3),
            8 * bytes,
            matches!(narrow, Width::I8 | Width::I16),
        )],
    })
}
