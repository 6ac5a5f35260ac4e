//! Images and samplers: gfx11's descriptors, and the texture unit that reads them.
//!
//! The unit works on a whole wave at once, in loops over the lanes that the compiler vectorises.
//! Its functions are inlined into [`Unit::run`], so they use the instruction set of its caller.

mod address;
mod block;
mod channels;
mod descriptor;
mod extension;
mod fetch;
mod format;
mod level;
mod object;
mod sample;
mod sampler;
#[cfg(test)]
mod tests;
mod texel;

pub(crate) use channels::capability;
pub(crate) use descriptor::{MAX_EXTENT, MAX_SLICES};
pub(crate) use extension::describe;
pub(crate) use fetch::Unit;
pub(crate) use object::{Descriptor, ImageObject, Shape};
use rdna::ir::LANES;
use rdna::ir::image::{self as ir, Dimension};

use descriptor::Image;

pub(crate) type Lanes<T> = [T; LANES];
/// Four channels, or the four words of the largest texel.
pub(crate) type Texels = [Lanes<u32>; 4];

/// Why a wave cannot read or write an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// A texel lies at this address, which the device cannot reach.
    Unmapped { address: u64, write: bool },
    /// A store's texel lies at this address, which the device may only read.
    ReadOnly(u64),
    /// The descriptors ask for this, which the texture unit does not do.
    Unsupported(&'static str),
}

/// An instruction with its operands, as [`ir::Operands`] describes them.
pub(crate) struct Request<'a> {
    pub(crate) op: ir::Image,
    pub(crate) mask: u32,
    /// A buffer uses the first four words.
    pub(crate) descriptor: [u32; 8],
    pub(crate) sampler: [u32; 4],
    pub(crate) coordinates: &'a [Lanes<u32>],
    pub(crate) level: &'a [Lanes<u32>],
    pub(crate) data: &'a [Lanes<u32>],
}

impl Request<'_> {
    /// x, y, and the slice or layer. Those that the instruction lacks are zero.
    #[inline(always)]
    fn place(&self) -> [&Lanes<u32>; 3] {
        let at = |index| self.coordinates.get(index).unwrap_or(&[0; LANES]);
        match self.op.dimension {
            Dimension::D1Layered => [at(0), at(2), at(1)],
            _ => [at(0), at(1), at(2)],
        }
    }
}

impl Unit<'_> {
    /// Gives red, green, blue and alpha: integers for an integer format, or else floats. They are
    /// unspecified for a store, and in lanes outside the mask.
    #[inline(always)]
    pub(crate) fn run(&mut self, request: &Request) -> Result<Texels, Error> {
        let image = match request.op.dimension {
            Dimension::Buffer => Image::decode_buffer(&request.descriptor),
            _ => Image::decode(&request.descriptor),
        };
        // As in the hardware, a descriptor of the wrong kind or of zeros reads as zeros.
        let Some(image) = image? else { return Ok([[0; LANES]; 4]) };
        if request.op.is_sampled() {
            self.sample(&image, request)
        } else {
            self.access(&image, request)
        }
    }
}

/// A bit for each lane that passes `test`.
#[inline(always)]
fn mask_of(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}
