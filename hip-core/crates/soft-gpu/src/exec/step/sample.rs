//! Hands a wave's coordinates to the texture unit.

use rdna::ir::LANES;

use super::isa::Isa;
use super::operand::{List, Scalar, Vector};
use super::{Context, FaultKind, Flow, Step, first_lane};
use crate::image;

/// The bit of a sampler's first word that makes coordinates count texels.
pub(in crate::exec) const UNNORMALIZED: u32 = 1 << 15;

/// The words of the image's descriptor, and of the sampler's.
type Descriptors = ([Scalar<u32>; 8], [Scalar<u32>; 4]);

/// The immediates are bits to set in the sampler's first word, and the origin. It lists its
/// results, each with the offset of its channel in bytes.
pub(in crate::exec) struct Sample;

impl Step for Sample {
    type Operands =
        ((Scalar<u32>, Descriptors, [Vector<u32>; 2]), (u32, u32), List<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(_: impl Isa, operands: Self::Operands, context: &mut Context) -> Flow {
        let ((Scalar(mask), (image, sampler), place), (forced, origin), results) = operands;
        if mask == 0 {
            return Flow::Next;
        }
        let (image, mut sampler) = (image.map(|word| word.0), sampler.map(|word| word.0));
        sampler[0] |= forced;
        let [x, y] = place.map(|axis| axis.get().map(f32::from_bits));
        let mut channels = [[0; LANES]; 4];
        let kind =
            match image::sample(context.view(), &image, &sampler, &x, &y, mask, &mut channels) {
                Ok(()) => {
                    results.for_each(|(offset, out)| out.set(channels[offset as usize / 4]));
                    return Flow::Next;
                }
                Err(image::Error::Unmapped(address)) => {
                    FaultKind::Unmapped { address, write: false }
                }
                Err(image::Error::Unsupported(what)) => FaultKind::Image(what),
            };
        Flow::fault(kind, origin, first_lane(mask))
    }
}
