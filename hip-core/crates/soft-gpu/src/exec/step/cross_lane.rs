//! Steps that move words between lanes.

use super::control::steps;
use super::isa::{CHUNKS, Isa};
use super::operand::{Scalar, ScalarOut, Vector};
use super::{Context, Flow, Step, first_lane};

steps! {
    ReadLane((value, Scalar(lane), out) => (Vector<u32>, Scalar<u32>, ScalarOut)) {
        out.set(value.lane(lane as usize));
        Flow::Next
    }

    ReadFirst((Scalar(mask), value, out) => (Scalar<u32>, Vector<u32>, ScalarOut)) {
        out.set(value.lane(first_lane(mask)));
        Flow::Next
    }
}

/// Each lane takes a value's word from the lane that it names.
pub(in crate::exec) struct Shuffle;

impl Step for Shuffle {
    type Operands = (Vector<u32>, Vector<u32>, Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, (value, lanes, out): Self::Operands, _: &mut Context) -> Flow {
        let [a, b, c, d] = [value.chunk(0), value.chunk(1), value.chunk(2), value.chunk(3)];
        for chunk in 0..CHUNKS {
            // The low three bits of a lane's number choose within a chunk, and the next two the
            // chunk.
            let lanes = lanes.chunk(chunk);
            let (odd, upper) = (isa.shl(lanes, isa.splat(28)), isa.shl(lanes, isa.splat(27)));
            let low = isa.blend(odd, isa.permute(b, lanes), isa.permute(a, lanes));
            let high = isa.blend(odd, isa.permute(d, lanes), isa.permute(c, lanes));
            out.set_chunk(chunk, isa.blend(upper, high, low));
        }
        Flow::Next
    }
}
