//! Finds the functions that a function pointer may lead to: those whose address is in the image's
//! data, or that some code computes and then uses for anything but a call.
//!
//! The pointer may have been made by another kernel, so the whole image is searched.

use std::iter::empty;

use rustc_hash::FxHashSet;

use super::flow::successors;
use super::trace::{Code, Holder, may_write, spill_slot};
use crate::Source;
use crate::decode::operand::{LITERAL, VGPR};
use crate::decode::{Fields, Instruction, Scalar, Vector, decode};

/// `s_getpc_b64`, without its destination.
const GETPC: u32 = 0xbe80_4700;

/// The offsets of those functions, in order.
pub(super) fn targets(source: Source<'_>) -> Vec<u32> {
    let functions: FxHashSet<_> =
        source.functions.iter().filter_map(|&offset| u32::try_from(offset).ok()).collect();
    let stored = source.image.windows(8).filter_map(|bytes| {
        u32::try_from(u64::from_le_bytes(*bytes.first_chunk()?).wrapping_sub(source.base)).ok()
    });
    let words = (0..).step_by(4).zip(source.image.as_chunks().0);
    let computed = words
        .filter(|(_, word)| u32::from_le_bytes(**word) & !(0x7f << 16) == GETPC)
        .filter_map(|(offset, _)| {
            let (target, next, register) = address(source.image, offset)?;
            (functions.contains(&target) && escapes(source, next, register)).then_some(target)
        });
    let mut targets: Vec<_> =
        stored.filter(|offset| functions.contains(offset)).chain(computed).collect();
    targets.sort_unstable();
    targets.dedup();
    targets
}

/// The functions whose address some instruction of `code` computes, for whatever use.
pub(super) fn named_in(code: &Code, source: Source<'_>) -> impl Iterator<Item = u32> {
    let starts = code.decoded.values().flatten().filter(|it| it.opcode.stem == "getpc");
    let targets = starts.filter_map(move |getpc| Some(address(source.image, getpc.offset)?.0));
    targets.filter(move |&target| source.functions.contains(&target.into()))
}

/// The offset that the `s_getpc_b64` at `offset` and its addition compute, the offset after them,
/// and the register that then holds the low word.
fn address(image: &[u8], offset: u32) -> Option<(u32, u32, u32)> {
    let getpc = decode(image, offset).ok()?;
    let Fields::Scalar(pc) = getpc.fields else { return None };
    let after = |previous: &Instruction| decode(image, previous.next).ok();
    std::iter::successors(after(&getpc), after).take(3).find_map(|add| match add.fields {
        Fields::Scalar(Scalar { dst, src, literal, .. })
            if add.opcode.name == "s_add_u32" && src == [pc.dst, LITERAL] =>
        {
            Some((getpc.next.wrapping_add(literal), add.next, dst))
        }
        _ => None,
    })
}

/// Where the branch leads that starts with `instruction`, if it is a compiler's long one.
fn long_branch(source: Source<'_>, instruction: &Instruction) -> Option<u32> {
    if instruction.opcode.stem != "getpc" {
        return None;
    }
    let (target, next, register) = address(source.image, instruction.offset)?;
    let after = |previous: &Instruction| decode(source.image, previous.next).ok();
    let jumps = |jump: Instruction| {
        jump.opcode.stem == "setpc"
            && matches!(jump.fields, Fields::Scalar(fields) if fields.src[0] == register)
    };
    let is_jump = std::iter::successors(decode(source.image, next).ok(), after).take(3).any(jumps);
    (is_jump && !source.functions.contains(&target.into())).then_some(target)
}

/// Whether what `register` holds at `start` is ever read other than to be moved or called.
fn escapes(source: Source<'_>, start: u32, register: u32) -> bool {
    let (mut pending, mut seen) = (vec![(start, Holder::Sgpr(register))], FxHashSet::default());
    while let Some((offset, holder)) = pending.pop() {
        if !seen.insert((offset, holder)) {
            continue;
        }
        let Ok(instruction) = decode(source.image, offset) else { return true };
        let copy = copied_to(&instruction, holder);
        let is_call = matches!(instruction.opcode.stem.as_str(), "swappc" | "setpc");
        let is_read = match (holder, &instruction.fields) {
            (Holder::Sgpr(code), _) => !is_call && may_read(&instruction, code),
            // A spill to a place that can't be followed.
            (Holder::Lane { vgpr, .. }, Fields::Flat(fields)) => {
                instruction.opcode.name == "scratch_store_b32" && fields.data == vgpr
            }
            _ => false,
        };
        if is_read && copy.is_none() {
            return true;
        }
        let holders = [copy, Some(holder).filter(|&holder| survives(&instruction, holder))];
        for next in successors(&instruction).chain(long_branch(source, &instruction)) {
            pending.extend(holders.iter().flatten().map(|&holder| (next, holder)));
        }
    }
    false
}

/// Where `instruction` copies the word that `holder` has, if it is a move, a spill or a reload.
fn copied_to(instruction: &Instruction, holder: Holder) -> Option<Holder> {
    match (instruction.opcode.name, &instruction.fields, holder) {
        (
            "s_mov_b32" | "s_mov_b64",
            &Fields::Scalar(Scalar { dst, src, .. }),
            Holder::Sgpr(code),
        ) => (src[0] == code).then_some(Holder::Sgpr(dst)),
        ("v_writelane_b32", &Fields::Vector(Vector { dst, src, .. }), Holder::Sgpr(code)) => {
            (src[0] == code).then_some(Holder::Lane { vgpr: dst, lane: src[1] })
        }
        (
            "v_readlane_b32",
            &Fields::Vector(Vector { dst, src, .. }),
            Holder::Lane { vgpr, lane },
        ) => (src[..2] == [vgpr, lane]).then_some(Holder::Sgpr(dst - VGPR)),
        ("v_mov_b32", &Fields::Vector(Vector { dst, src, .. }), Holder::Lane { vgpr, lane }) => {
            (src[0] == vgpr).then_some(Holder::Lane { vgpr: dst, lane })
        }
        ("scratch_store_b32", Fields::Flat(fields), Holder::Lane { vgpr, lane })
            if fields.data == vgpr =>
        {
            Some(Holder::Stack { slot: spill_slot(fields, empty())?, lane })
        }
        ("scratch_load_b32", Fields::Flat(fields), Holder::Stack { slot, lane }) => {
            (spill_slot(fields, empty()) == Some(slot))
                .then_some(Holder::Lane { vgpr: fields.dst, lane })
        }
        _ => None,
    }
}

fn survives(instruction: &Instruction, holder: Holder) -> bool {
    match (holder, &instruction.fields) {
        (Holder::Lane { vgpr, lane }, Fields::Vector(fields))
            if instruction.opcode.stem == "writelane" =>
        {
            (fields.dst, fields.src[1]) != (vgpr, lane)
        }
        (Holder::Sgpr(code) | Holder::Lane { vgpr: code, .. }, _) => !may_write(instruction, code),
        _ => true,
    }
}

/// An address's low word is the first of any pair that holds it.
fn may_read(instruction: &Instruction, code: u32) -> bool {
    // An unused source of VOP3 is zero, which also names s0.
    let used = |fields: &Vector| if fields.opcode.stem.ends_with("lane") { 2 } else { 3 };
    let by_vector = |fields: &Vector| fields.src[..used(fields)].contains(&code);
    match &instruction.fields {
        Fields::Scalar(fields) => fields.src.contains(&code),
        Fields::Vector(fields) => by_vector(fields),
        Fields::Dual(pair) => pair.iter().any(by_vector),
        _ => false,
    }
}
