//! Views: which levels and layers of an array a texture sees, and in what format.

use std::ops::Range;

use super::{Channel, Format};

/// A format that packs each block of 4 by 4 texels into one texel of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Colour, and one bit of alpha.
    Bc1,
    /// Colour, and four bits of alpha.
    Bc2,
    /// Colour, and interpolated alpha.
    Bc3,
    /// One channel from 0 to 1.
    Bc4,
    /// One channel from -1 to 1.
    Bc4Signed,
    /// Two channels from 0 to 1.
    Bc5,
    /// Two channels from -1 to 1.
    Bc5Signed,
    /// Three half-precision channels that are not negative.
    Bc6h,
    /// Three half-precision channels.
    Bc6hSigned,
    /// Colour and alpha, in finer detail.
    Bc7,
}

impl Compression {
    /// Texels along each side of a block.
    pub const BLOCK: usize = 4;

    /// The format of an array that holds such blocks: `uint2` or `uint4`.
    pub const fn storage(self) -> Format {
        let channels = if matches!(self, Self::Bc1 | Self::Bc4 | Self::Bc4Signed) { 2 } else { 4 };
        Format { channel: Channel::U32, channels }
    }
}

/// What a texture takes the bytes of an array for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViewFormat {
    /// Texels of the same size as the array's.
    Plain(Format),
    /// Blocks, which read as floats. The texture is four times as wide and as high as the array.
    Compressed(Compression),
}

/// Which part of an array a texture sees, and in what format. The default is all of it, as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// The format, if it is not the array's.
    pub format: Option<ViewFormat>,
    /// The levels. Kernels count from the first of these.
    pub levels: Option<Range<usize>>,
    /// The layers, which are whole cubes in an array of cubes. Kernels count from the first.
    pub layers: Option<Range<usize>>,
}
