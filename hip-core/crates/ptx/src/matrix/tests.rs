//! Runs both lowerings of a loop of products, with `mma` as NVIDIA's manual lays it out.

use std::array::from_fn;

use rdna::ir::matrix::{Factors, SUMS, operands};
use rdna::ir::*;
use rdna::{Facts, Shape};

use crate::build::Builder;

type Lanes = [u64; LANES];

const FACTORS: Factors = Factors::Bytes { signed: [true, false] };
const ROUNDS: u32 = 3;
const LOOP: BlockId = BlockId(1);

/// Word `index` of the operands, in a lane whose copy of the factors is number `lane % 16`.
fn operand(index: u32, lane: usize) -> u32 {
    let lane = if (index as usize) < 2 * FACTORS.words() { lane % 16 } else { lane };
    (index * 32 + lane as u32 + 1).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x6f4b)
}

/// Adds `A * B` to `C` in each round but the second, and hands the words of `C` to the host.
fn accumulation() -> Function {
    let blocks = [vec![], vec![BlockId::ENTRY, BlockId(2)], vec![LOOP], vec![LOOP]];
    let blocks =
        blocks.map(|predecessors| Block { predecessors, ..Block::new(Terminator::Return) });
    let mut function = Function { nodes: Vec::new(), blocks: blocks.into() };
    let mut b = Builder { function: &mut function, body: Vec::new() };
    // These stand for loads.
    let words = (0..FACTORS.arguments()).map(|at| b.node(Op::Input(Input::LocalId(at as u8)), &[]));
    let mut args = Vec::from_iter(words);
    let zero = b.node(Op::Const(0), &[]);
    b.function.blocks[0].body = std::mem::take(&mut b.body);

    let round = b.node(Op::Phi, &[zero]);
    let addend = &mut args[2 * FACTORS.words()..];
    addend.iter_mut().for_each(|word| *word = b.node(Op::Phi, &[*word]));
    b.function[LOOP].phis = std::mem::take(&mut b.body);
    let skips = b.with(Op::Compare(Relation::Equal, Number::U32), round, 1);
    let product = b.node(Op::Matrix(FACTORS), &args);
    b.function[product].ty = Factors::RESULT;
    let parts: [_; SUMS] = from_fn(|at| b.node(Op::Part(at as u8), &[product]));
    let sums: [_; SUMS] =
        from_fn(|at| b.node(Op::Select, &[skips, operands(&args)[2][at], parts[at]]));
    let next = b.with(Op::Binary(Binary::Add), round, 1);
    let condition = b.with(Op::Compare(Relation::Less, Number::U32), next, ROUNDS);
    b.function[LOOP].body = std::mem::take(&mut b.body);
    for (phi, value) in
        b.function[LOOP].phis.clone().into_iter().zip([next].into_iter().chain(sums))
    {
        b.function[phi].args.push(value);
    }
    sums.iter().for_each(|&sum| _ = b.node(Op::Interrupt, &[sum]));
    function.blocks[3].body = b.body;
    function.blocks[0].terminator = Terminator::Jump(LOOP);
    function[LOOP].terminator = Terminator::Branch { condition, any: BlockId(2), none: BlockId(3) };
    function.blocks[2].terminator = Terminator::Jump(LOOP);
    function
}

fn dot(a: u32, b: u32) -> u32 {
    let terms = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    terms.map(|(a, b)| i32::from(a as i8) * i32::from(b)).sum::<i32>() as u32
}

/// One word of the results of two `mma.m16n8k16.s32.s8.u8.s32`s.
fn tensor_cores(args: &[Lanes], word: usize) -> Lanes {
    let [a, b, addend] = operands(args);
    from_fn(|lane| {
        let (row, column) = (lane / 4, lane % 4 * 2 + word % 2);
        let (a, b) = (&a[word / 4][4 * row..][..4], &b[word / 2 % 2][4 * column..][..4]);
        let terms = a.iter().zip(b).map(|(&a, &b)| dot(a as u32, b as u32));
        terms.fold(addend[word][lane] as u32, u32::wrapping_add).into()
    })
}

fn run(function: &Function) -> Vec<Lanes> {
    let (mut values, mut results) = (vec![[0; LANES]; function.nodes.len()], Vec::new());
    let mut id = BlockId::ENTRY;
    loop {
        for &value in &function[id].body {
            let read =
                |node: &Node| Vec::from_iter(node.args.iter().map(|arg| values[arg.index()]));
            let (node, args) = (&function[value], read(&function[value]));
            values[value.index()] = match node.op {
                Op::Input(Input::LaneId) => from_fn(|lane| lane as u64),
                Op::Input(Input::LocalId(at)) => from_fn(|lane| operand(at.into(), lane).into()),
                Op::Shuffle => args[1].map(|lane| args[0][lane as usize]),
                Op::Matrix(_) => continue,
                Op::Part(word) => tensor_cores(&read(&function[node.args[0]]), word.into()),
                Op::Interrupt => {
                    results.push(args[0]);
                    continue;
                }
                op => from_fn(|lane| {
                    let args = from_fn(|at| args.get(at).map_or(0, |arg| arg[lane]));
                    eval::lane(op, node.ty, args).unwrap()
                }),
            };
        }
        let next = match function[id].terminator {
            Terminator::Jump(next) => next,
            Terminator::Branch { condition, any, .. } if values[condition.index()][0] != 0 => any,
            Terminator::Branch { none, .. } => none,
            _ => return results,
        };
        let edge = function[next].predecessors.iter().position(|&from| from == id).unwrap();
        let before = values.clone();
        for &phi in &function[next].phis {
            values[phi.index()] = before[function[phi].args[edge].index()];
        }
        id = next;
    }
}

fn lowered(has_tensor_cores: bool) -> Function {
    let mut function = accumulation();
    let facts = Facts::of(&function, Shape::default());
    assert!(super::lower(&mut function, &facts, has_tensor_cores));
    function
}

#[test]
fn both_lowerings_give_the_product_in_amds_layout() {
    let words = FACTORS.words() as u32;
    let expected: [Lanes; SUMS] = from_fn(|word| {
        from_fn(|lane| {
            let row = 2 * word + lane / 16;
            let terms = (0..words).map(|at| dot(operand(at, row), operand(words + at, lane)));
            let product = terms.fold(0, u32::wrapping_add).wrapping_mul(ROUNDS - 1);
            product.wrapping_add(operand(2 * words + word as u32, lane)).into()
        })
    });
    assert_eq!(run(&lowered(true)), expected);
    assert_eq!(run(&lowered(false)), expected);
}

#[test]
fn a_loop_shuffles_only_its_factors() {
    let function = lowered(true);
    let shuffles = function[LOOP].body.iter().filter(|&&value| function[value].op == Op::Shuffle);
    assert_eq!(shuffles.count(), FACTORS.words());
}
