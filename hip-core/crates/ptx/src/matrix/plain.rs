//! Expands products of matrices into shuffles and arithmetic.

use rdna::ir::matrix::{Factors, operands};
use rdna::ir::{Binary, Float, Function, Input, Node, Number, Op, Type, Value};

use crate::build::Builder;

pub(super) fn expand(function: &mut Function) {
    for id in function.block_ids() {
        let mut builder = Builder { function, body: Vec::new() };
        let mut sums = Vec::new();
        for value in std::mem::take(&mut builder.function[id].body) {
            let node = builder.function[value].clone();
            match node.op {
                Op::Matrix(factors) => {
                    sums = multiply(&mut builder, factors, &node.args);
                    let args = Default::default();
                    builder.function[value] =
                        Node { op: Op::Const(0), args, ty: Type::B32, ..node };
                }
                // Parts directly follow their source.
                Op::Part(at) if !sums.is_empty() => {
                    builder.function[value] = builder.function[sums[usize::from(at)]].clone();
                }
                _ => sums.clear(),
            }
            builder.body.push(value);
        }
        function[id].body = builder.body;
    }
}

/// Each lane has its own column of `B`, and fetches the rows of `A`.
fn multiply(b: &mut Builder, factors: Factors, args: &[Value]) -> Vec<Value> {
    let [rows, column, addends] = operands(args);
    let column = elements(b, factors, 1, column);
    let lane = b.node(Op::Input(Input::LaneId), &[]);
    let parity = b.with(Op::Binary(Binary::ShrU), lane, 4);
    let sums = (0..).step_by(2).zip(addends).map(|(even_row, &addend)| {
        let holder = b.with(Op::Binary(Binary::Add), parity, even_row);
        let row = Vec::from_iter(rows.iter().map(|&word| b.node(Op::Shuffle, &[word, holder])));
        let terms = elements(b, factors, 0, &row).into_iter().zip(&column);
        terms.fold(addend, |sum, (x, &y)| match factors {
            Factors::Bytes { .. } => {
                let product = b.node(Op::Binary(Binary::Mul), &[x, y]);
                b.node(Op::Binary(Binary::Add), &[product, sum])
            }
            _ => b.float(Float::Fma, &[x, y, sum]),
        })
    });
    sums.collect()
}

/// The numbers in these words of `A` (`side` 0) or of `B`, at 32 bits each.
fn elements(b: &mut Builder, factors: Factors, side: usize, words: &[Value]) -> Vec<Value> {
    let width = if matches!(factors, Factors::Bytes { .. }) { 8 } else { 16 };
    let fields = words.iter().flat_map(|&word| (0..32).step_by(width).map(move |low| (word, low)));
    let widened = fields.map(|(word, low)| {
        let field = b.with(Op::Binary(Binary::ShrU), word, low);
        match factors {
            Factors::F16 => b.node(Op::Convert { from: Number::F16, to: Number::F32 }, &[field]),
            Factors::Bf16 => b.with(Op::Binary(Binary::Shl), field, 16),
            Factors::Bytes { signed } if signed[side] => {
                let top = b.with(Op::Binary(Binary::Shl), field, 24);
                b.with(Op::Binary(Binary::ShrS), top, 24)
            }
            Factors::Bytes { .. } => b.with(Op::Binary(Binary::And), field, 0xff),
        }
    });
    widened.collect()
}
