//! What the passes decide, as the PTX shows it.

mod support;

use rdna::ir::Type::{B32, B64, Bool, Unit};
use rdna::ir::*;
use support::{Builder, access};

const BLOCK: [u32; 3] = [64, 1, 1];

/// The opcodes that start with any of `stems`, in order, each after `@` if it has a guard.
fn opcodes(ptx: &str, stems: &[&str]) -> Vec<String> {
    let opcode = |line: &str| {
        let guard = if line.trim().starts_with('@') { "@" } else { "" };
        let opcode =
            line.split([' ', ';']).find(|word| !word.is_empty() && !word.starts_with('@'))?;
        let wanted = stems.iter().any(|stem| opcode.starts_with(stem));
        wanted.then(|| format!("{guard}{opcode}"))
    };
    ptx.lines().filter_map(opcode).collect()
}

/// `if (mask) { inside } after`, where `after` gets the mask, and as a phi the word that
/// `inside` gives, or zero.
fn conditional(
    inside: impl FnOnce(&mut Builder, Value) -> Value,
    after: impl FnOnce(&mut Builder, Value, Value),
) -> Vec<String> {
    let mut b = Builder::new();
    let (mask, zero) = (b.mask(), b.constant(B32, 0));
    b.end(Terminator::Branch { condition: mask, any: BlockId(1), none: BlockId(2) });
    let word = inside(&mut b, mask);
    b.end(Terminator::Jump(BlockId(3)));
    b.end(Terminator::Jump(BlockId(3)));
    let phi = b.node(Op::Phi, B32, &[word, zero]);
    after(&mut b, mask, phi);
    opcodes(&b.print(BLOCK, 0), &["vote.sync.any", "bar.", "st.", "ld.global"])
}

fn load(b: &mut Builder, mask: Value) -> Value {
    let address = b.pointer();
    let op = Op::Load(access(Space::Global, Width::Words(1)));
    let words = b.node(op, Type::Words(1), &[mask, address]);
    b.node(Op::Part(0), B32, &[words])
}

fn load_then_store(b: &mut Builder, mask: Value) -> Value {
    let word = load(b, mask);
    b.store(mask, word);
    word
}

fn barrier(b: &mut Builder, _: Value, _: Value) {
    b.node(Op::Barrier, Unit, &[]);
}

#[test]
fn a_thread_takes_a_plain_branch_alone_and_needs_no_guard_there() {
    assert_eq!(
        conditional(load, Builder::store),
        ["ld.global.b32", "bar.warp.sync", "@st.global.b32"]
    );
}

#[test]
fn the_warp_votes_on_a_branch_around_accesses_that_rely_on_lockstep() {
    assert_eq!(
        conditional(load_then_store, barrier),
        ["vote.sync.any.pred", "@ld.global.b32", "bar.warp.sync", "@st.global.b32", "bar.sync"]
    );
}

#[test]
fn a_thread_with_nothing_left_to_do_ends_instead_of_voting() {
    assert_eq!(
        conditional(load_then_store, |_, _, _| ()),
        ["ld.global.b32", "bar.warp.sync", "st.global.b32"]
    );
}

#[test]
fn every_thread_stays_for_a_shuffle() {
    let shuffle = |b: &mut Builder, mask| {
        let lane = b.word(Input::LaneId);
        let word = b.node(Op::Shuffle, B32, &[lane, lane]);
        b.store(mask, word);
        word
    };
    assert_eq!(conditional(shuffle, |_, _, _| ()), ["vote.sync.any.pred", "@st.global.b32"]);
}

#[test]
fn an_idle_lane_rides_along_if_it_needs_a_scalar_result() {
    let scalar = |b: &mut Builder, _| b.word(Input::GroupId(0));
    let store_in_all = |b: &mut Builder, _, word| {
        let all = b.constant(Bool, 1);
        b.store(all, word);
    };
    let pick_a_lane = |b: &mut Builder, mask, lane| {
        let own = b.word(Input::LaneId);
        let word = b.node(Op::Shuffle, B32, &[own, lane]);
        b.store(mask, word);
    };
    assert_eq!(conditional(scalar, Builder::store), ["@st.global.b32"]);
    assert_eq!(conditional(scalar, store_in_all), ["vote.sync.any.pred", "st.global.b32"]);
    assert_eq!(conditional(scalar, pick_a_lane), ["vote.sync.any.pred", "@st.global.b32"]);
}

#[test]
fn an_idle_lane_rides_along_if_the_skipped_code_turns_it_on() {
    let store_in_all = |b: &mut Builder, _| {
        let all = b.constant(Bool, 1);
        let word = b.word(Input::LaneId);
        b.store(all, word);
        word
    };
    assert_eq!(conditional(store_in_all, |_, _, _| ()), ["vote.sync.any.pred", "st.global.b32"]);
}

#[test]
fn a_thread_jumps_past_a_test_of_a_flag_that_it_has_set() {
    let mut b = Builder::new();
    let (mask, no, yes) = (b.mask(), b.constant(Bool, 0), b.constant(Bool, 1));
    b.end(Terminator::Branch { condition: mask, any: BlockId(1), none: BlockId(2) });
    load(&mut b, mask);
    b.end(Terminator::Jump(BlockId(3)));
    b.end(Terminator::Jump(BlockId(3)));
    let skipped = b.node(Op::Phi, Bool, &[no, yes]);
    let again = b.node(Op::Binary(Binary::And), Bool, &[skipped, mask]);
    b.end(Terminator::Branch { condition: again, any: BlockId(4), none: BlockId(5) });
    load(&mut b, again);
    b.end(Terminator::Jump(BlockId(5)));
    barrier(&mut b, yes, yes);
    let ptx = b.print(BLOCK, 0);
    let then = ptx.split("block1:").nth(1).unwrap().split("block2:").next().unwrap();
    assert!(then.trim_end().ends_with("bra block5;"), "{ptx}");
}

#[test]
fn a_thread_that_is_still_in_a_loop_is_known_to_be_active() {
    let mut b = Builder::new();
    let all = b.constant(Bool, 1);
    b.end(Terminator::Jump(BlockId(1)));
    let exec = b.node(Op::Phi, Bool, &[all]);
    load(&mut b, exec);
    let more = b.mask();
    let next = b.node(Op::Binary(Binary::And), Bool, &[exec, more]);
    b.function[exec].args.push(next);
    b.end(Terminator::Branch { condition: next, any: BlockId(2), none: BlockId(3) });
    b.end(Terminator::Jump(BlockId(1)));
    barrier(&mut b, all, all);
    assert_eq!(opcodes(&b.print(BLOCK, 0), &["vote", "and.pred", "ld.global"]), ["ld.global.b32"]);
}

#[test]
fn a_wide_load_is_as_wide_as_the_argument_and_the_offset_allow() {
    let loads = |pointer, offset| {
        let mut b = Builder::new();
        let (all, base, lane) = (b.constant(Bool, 1), b.pointer(), b.word(Input::LaneId));
        let (index, size) =
            (b.node(Op::Unary(Unary::ZeroExtend), B64, &[lane]), b.constant(B64, 16));
        let bytes = b.node(Op::Binary(Binary::Mul), B64, &[index, size]);
        let address = b.node(Op::Binary(Binary::Add), B64, &[base, bytes]);
        let access = Access { offset, ..access(Space::Global, Width::Words(4)) };
        b.node(Op::Load(access), Type::Words(4), &[all, address]);
        opcodes(&b.print(BLOCK, pointer), &["ld.global", "bra"])
    };
    assert_eq!(loads(0x100, 0), ["ld.global.v4.b32"]);
    assert_eq!(loads(0x108, 0), ["ld.global.v2.b32"; 2]);
    assert_eq!(loads(0x100, 4), ["ld.global.b32", "ld.global.v2.b32", "ld.global.b32"]);
    assert_eq!(loads(0x101, 0)[..2], ["@bra", "ld.global.v4.b32"]);
    assert_eq!(loads(0x100, 2)[..2], ["@bra", "ld.global.v4.b32"]);
}

#[test]
fn a_coherent_load_is_volatile_so_that_ptxas_does_not_split_it() {
    let loads = |words, pointer| {
        let mut b = Builder::new();
        let (all, address) = (b.constant(Bool, 1), b.pointer());
        let access = Access { coherent: true, ..access(Space::Global, Width::Words(words)) };
        b.node(Op::Load(access), Type::Words(words), &[all, address]);
        opcodes(&b.print(BLOCK, pointer), &["ld.volatile", "bra"])
    };
    let (two, four) = ("ld.volatile.global.v2.b32", "ld.volatile.global.v4.b32");
    assert_eq!(loads(2, 0x100), [two]);
    assert_eq!(loads(4, 0x100), [four]);
    assert_eq!(loads(4, 0x108), ["@bra", four, two, two, "bra"]);
}

#[test]
fn a_wide_store_is_split_only_once_its_address_is_seen_to_need_it() {
    let stores = |pointer| {
        let mut b = Builder::new();
        let (all, address, word) = (b.constant(Bool, 1), b.pointer(), b.word(Input::LaneId));
        let op = Op::Store(access(Space::Global, Width::Words(2)));
        b.node(op, Unit, &[all, address, word, word]);
        opcodes(&b.print(BLOCK, pointer), &["st.", "bra"])
    };
    assert_eq!(stores(0x100), ["st.global.v2.b32"]);
    assert_eq!(
        stores(0x104),
        ["@bra", "st.global.v2.b32", "st.global.b32", "st.global.b32", "bra"]
    );
}

#[test]
fn fences_are_as_few_and_as_narrow_as_will_do() {
    let [release, workgroup, device] =
        [Fence::Release, Fence::AcquireWorkgroup, Fence::AcquireDevice].map(Op::Fence);
    let printed = |ops: &[Op]| {
        let mut b = Builder::new();
        for &op in ops {
            b.node(op, Unit, &[]);
        }
        opcodes(&b.print(BLOCK, 0), &["fence", "bar.sync"])
    };
    let system = "fence.acq_rel.sys";
    assert_eq!(printed(&[release, Op::Barrier, workgroup]), ["bar.sync"]);
    assert_eq!(printed(&[release, workgroup]), ["fence.acq_rel.cta"]);
    assert_eq!(printed(&[release]), [system]);
    assert_eq!(printed(&[release, device, workgroup]), [system]);
    assert_eq!(printed(&[release, Op::Barrier, device]), [system, "bar.sync", system]);
}

#[test]
fn a_loop_that_polls_lds_reads_it_every_time() {
    let mut b = Builder::new();
    let (all, address) = (b.constant(Bool, 1), b.constant(B32, 8));
    b.end(Terminator::Jump(BlockId(1)));
    let words =
        b.node(Op::Load(access(Space::Lds, Width::Words(1))), Type::Words(1), &[all, address]);
    let flag = b.node(Op::Part(0), B32, &[words]);
    let unset = b.node(Op::Compare(Relation::Equal, Number::U32), Bool, &[flag, address]);
    b.end(Terminator::Branch { condition: unset, any: BlockId(1), none: BlockId(2) });
    assert_eq!(opcodes(&b.print(BLOCK, 0), &["ld."]), ["ld.volatile.shared.b32"]);
}

fn image(b: &mut Builder, mask: Value, action: image::Action) {
    let image = image::Image { action, dimension: image::Dimension::D2, unnormalized: false };
    let args = [vec![mask], vec![b.word(Input::Kernarg(0)); image.words()]].concat();
    b.node(Op::Image(image), image.ty(), &args);
}

#[test]
fn a_sample_is_one_instruction_and_no_branch_until_a_texture_needs_detours() {
    let printed = |detours| {
        let mut b = Builder { detours, ..Builder::new() };
        let all = b.constant(Bool, 1);
        image(&mut b, all, image::Action::Sample(image::Level::First));
        opcodes(&b.print(BLOCK, 0), &["tex.2d", "tex.3d", "bra"])
    };
    assert_eq!(printed(false), ["tex.2d.v4.u32.f32"]);
    assert_eq!(printed(true)[..3], ["@bra", "@bra", "tex.2d.v4.u32.f32"]);
}

#[test]
fn a_lane_loads_the_texel_that_another_has_just_stored() {
    let mut b = Builder::new();
    let all = b.constant(Bool, 1);
    image(&mut b, all, image::Action::Store(image::Level::First));
    image(&mut b, all, image::Action::Load(image::Level::First));
    assert_eq!(
        opcodes(&b.print(BLOCK, 0), &["sust", "bar.", "suld.b.a2d.b8"]),
        ["sust.p.a2d.v4.b32.zero", "bar.warp.sync", "@suld.b.a2d.b8.zero"]
    );
}

#[test]
fn a_sample_takes_its_coordinates_as_the_program_gave_them() {
    let mut b = Builder::new();
    let [other, filters, given] = [0, 4, 8].map(|offset| b.word(Input::Kernarg(offset)));
    let (all, zero, bit) = (b.constant(Bool, 1), b.constant(B32, 0), b.constant(B32, 1 << 20));
    let filter = b.node(Op::Binary(Binary::And), B32, &[filters, bit]);
    let is_point = b.node(Op::Compare(Relation::Equal, Number::U32), Bool, &[filter, zero]);
    let moved = b.node(Op::Float(Float::Floor), B32, &[given]);
    let x = b.node(Op::Select, B32, &[is_point, moved, given]);
    let action = image::Action::Sample(image::Level::First);
    let image = image::Image { action, dimension: image::Dimension::D2, unnormalized: false };
    let args = [&[all][..], &[other; 10], &[filters, other, x, x]].concat();
    b.node(Op::Image(image), image.ty(), &args);
    assert_eq!(opcodes(&b.print(BLOCK, 0), &["cvt.rmi", "selp", "tex"]), ["tex.2d.v4.u32.f32"]);
}

/// Whether every cycle of branches has a single entry. Such a graph shrinks to one node when each
/// that has only one other leading to it is merged into that.
fn is_reducible(ptx: &str) -> bool {
    let (mut edges, mut at) = (Vec::new(), "");
    for line in ptx.lines() {
        at = line.strip_suffix(':').unwrap_or(at);
        edges.extend(line.split_once("bra ").map(|(_, to)| (at, to.trim_end_matches(';'))));
    }
    loop {
        edges.retain(|(from, to)| from != to);
        let is_only = |&&(from, to): &&_| edges.iter().all(|edge| edge.1 != to || edge.0 == from);
        let Some(&(kept, merged)) = edges.iter().find(is_only) else { return edges.is_empty() };
        for end in edges.iter_mut().flat_map(|(from, to)| [from, to]) {
            *end = if *end == merged { kept } else { *end };
        }
    }
}

#[test]
fn every_loop_has_one_entry_whatever_the_jumps() {
    assert!(!is_reducible("a:\nbra b;\nbra c;\nb:\nbra c;\nc:\nbra b;"));
    let mut random = 1u32;
    for _ in 0..300 {
        let mut b = Builder::new();
        let (mask, key) = (b.mask(), b.word(Input::Kernarg(8)));
        for next in (1..10).map(BlockId) {
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let other = BlockId((random >> 16) % 9 + 1);
            b.store(mask, key);
            b.end(if other == next {
                Terminator::Jump(next)
            } else {
                Terminator::Switch { key, cases: vec![(random, other)], default: next }
            });
        }
        let ptx = b.print(BLOCK, 0);
        assert!(is_reducible(&ptx), "{ptx}");
    }
}
