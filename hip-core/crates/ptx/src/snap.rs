//! Removes the code with which the device library moves a point sample onto a texel's edge.
//!
//! It computes the moved coordinates for every sample, with a reciprocal and a floor each, and then
//! chooses by a word of the sampler. That word is the same in all of our objects.

use rdna::ir::{Function, Op, Value, eval};

use crate::texture::LEAVE_COORDINATES;

/// The library's test is a shift, a mask and a comparison, and maybe a negation.
const LONGEST_TEST: u32 = 5;

pub(crate) fn remove(function: &mut Function) {
    for index in 0..function.nodes.len() {
        let Op::Image(image) = function.nodes[index].op else { continue };
        let mut args = function.nodes[index].args.clone();
        let operands = image.operands(&args);
        let Some(&word) = operands.sampler.get(LEAVE_COORDINATES.word - crate::texture::SAMPLER)
        else {
            continue;
        };
        let first = 1 + operands.descriptor.len() + operands.sampler.len();
        for coordinate in &mut args[first..first + image.dimension.axes()] {
            let choice = &function[*coordinate];
            if choice.op == Op::Select
                && let Some(holds) = evaluate(function, choice.args[0], word, LONGEST_TEST)
            {
                *coordinate = choice.args[if holds != 0 { 1 } else { 2 }];
            }
        }
        function.nodes[index].args = args;
    }
}

/// The bits of `value`, if they follow from those of the sampler's `word` in `steps` steps.
fn evaluate(function: &Function, value: Value, word: Value, steps: u32) -> Option<u64> {
    let node = &function[value];
    match node.op {
        _ if value == word => Some(1 << LEAVE_COORDINATES.shift),
        Op::Const(bits) => Some(bits),
        Op::Unary(_) | Op::Binary(_) | Op::Compare(..) => {
            let mut bits = [0; 3];
            for (bits, &arg) in bits.iter_mut().zip(&node.args) {
                *bits = evaluate(function, arg, word, steps.checked_sub(1)?)?;
            }
            eval::lane(node.op, node.ty, bits)
        }
        _ => None,
    }
}
