//! Hands an instruction to the texture unit.

use rdna::ir::LANES;
use rdna::ir::image::{self as ir, Action, Dimension, Level};

use super::isa::Isa;
use super::operand::{List, Scalar, Vector};
use super::{Context, FaultKind, Flow, Step, first_lane};
use crate::image::{Error, Request};

/// An instruction names its action by its place here.
pub(in crate::exec) const ACTIONS: [Action; 11] = {
    use {Action::*, Level::*};
    [
        Sample(First),
        Sample(Given),
        Sample(Gradients),
        Gather(0),
        Gather(1),
        Gather(2),
        Gather(3),
        Load(First),
        Load(Given),
        Store(First),
        Store(Given),
    ]
};

/// And its dimension by its place here.
pub(in crate::exec) const DIMENSIONS: [Dimension; 7] = {
    use Dimension::*;
    [Buffer, D1, D2, D3, Cube, D1Layered, D2Layered]
};

/// The words of the descriptor and then of the sampler. Those that it lacks may be any scalar.
pub(in crate::exec) const SCALARS: usize = 12;
/// The coordinates, the level and the data, and then any vectors to make up the number.
pub(in crate::exec) const VECTORS: usize = 9;

type Arguments = (Scalar<u32>, ([Scalar<u32>; 8], [Scalar<u32>; 4]), [Vector<u32>; VECTORS]);
/// Each with the offset of its channel in bytes.
type Results = List<(u32, Vector<u32>)>;

/// The immediates are the action, the dimension, whether coordinates count texels, and the origin.
pub(in crate::exec) struct Image;

impl Step for Image {
    type Operands = (Arguments, [u32; 4], Results);

    #[inline(always)]
    fn run(isa: impl Isa, operands: Self::Operands, context: &mut Context) -> Flow {
        // The work is out of line, so that its large frame is gone before the next step.
        if isa.host().0.is_some() {
            // SAFETY: `isa` proves AVX2.
            unsafe { with_avx2(&operands, context) }
        } else {
            portably(&operands, context)
        }
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
fn with_avx2(operands: &<Image as Step>::Operands, context: &mut Context) -> Flow {
    serve(operands, context)
}

#[inline(never)]
fn portably(operands: &<Image as Step>::Operands, context: &mut Context) -> Flow {
    serve(operands, context)
}

#[inline(always)]
fn serve(operands: &<Image as Step>::Operands, context: &mut Context) -> Flow {
    let &((Scalar(mask), (descriptor, sampler), ref slots), immediates, results) = operands;
    if mask == 0 {
        return Flow::Next;
    }
    let [action, dimension, unnormalized, origin] = immediates;
    let (action, dimension) = (ACTIONS[action as usize], DIMENSIONS[dimension as usize]);
    let op = ir::Image { action, dimension, unnormalized: unnormalized != 0 };
    let counts = op.operands(&[(); 1 + SCALARS + VECTORS]);
    let mut vectors = [[0; LANES]; VECTORS];
    let used = counts.coordinates.len() + counts.level.len() + counts.data.len();
    for (vector, slot) in vectors.iter_mut().zip(slots).take(used) {
        *vector = slot.get();
    }
    let (coordinates, rest) = vectors[..used].split_at(counts.coordinates.len());
    let (level, data) = rest.split_at(counts.level.len());
    let (descriptor, sampler) = (descriptor.map(|word| word.0), sampler.map(|word| word.0));
    let request = Request { op, mask, descriptor, sampler, coordinates, level, data };
    let kind = match context.texture_unit().run(&request) {
        Ok(channels) => {
            for (offset, out) in results {
                out.set(channels[offset as usize / 4]);
            }
            return Flow::Next;
        }
        Err(Error::Unmapped { address, write }) => FaultKind::Unmapped { address, write },
        Err(Error::ReadOnly(address)) => FaultKind::ReadOnly { address },
        Err(Error::Unsupported(what)) => FaultKind::Image(what),
    };
    Flow::fault(kind, origin, first_lane(mask))
}
