//! Views: which levels and layers of an array a texture sees, and in what format.

use std::ops::Range;

use super::{ArrayDesc, Channel, Format, Geometry};
use crate::backend::{ImageLimits, Window};
use crate::error::{Result, fail};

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

impl View {
    /// Checks that it fits `desc`, the shape of an array from its level `first` on.
    pub(super) fn window(
        &self,
        desc: &ArrayDesc,
        first: usize,
        limits: &ImageLimits,
    ) -> Result<Window> {
        let format = self.format.unwrap_or(ViewFormat::Plain(desc.format));
        format.check(desc, limits)?;
        let Range { start, end } = part(&self.levels, desc.levels as usize, "MipmapLevel")?;
        let layers = part(&self.layers, desc.layers(), "Layer")?;
        Ok(Window { format, levels: first + start..first + end, layers })
    }
}

impl ArrayDesc {
    /// How many layers a view can choose from.
    pub(super) fn layers(&self) -> usize {
        match self.geometry() {
            Geometry::Layered1d | Geometry::Layered2d => self.depth,
            Geometry::LayeredCube => self.depth / 6,
            _ => 1,
        }
    }
}

/// The range that a view takes of `count` things. Errors name `hipResourceViewDesc`'s fields.
fn part(range: &Option<Range<usize>>, count: usize, field: &str) -> Result<Range<usize>> {
    let Range { start: first, end } = range.clone().unwrap_or(0..count);
    let (last, most) = (end as i128 - 1, count - 1);
    if end > count {
        fail!(InvalidValue, "the view's last{field} ({last}) is past the array's ({most})");
    }
    if first >= end {
        fail!(InvalidValue, "the view's first{field} ({first}) is past its last{field} ({last})");
    }
    Ok(first..end)
}

impl ViewFormat {
    /// The width and height of a texture in this format over an array of this shape.
    pub(super) fn size(self, desc: &ArrayDesc) -> [usize; 2] {
        let scale = if matches!(self, Self::Compressed(_)) { Compression::BLOCK } else { 1 };
        [desc.width * scale, desc.height * scale]
    }

    fn check(self, desc: &ArrayDesc, limits: &ImageLimits) -> Result<()> {
        let stored = desc.format;
        let blocks = match self {
            Self::Plain(format) if format.size() == stored.size() => return Ok(()),
            Self::Plain(format) => {
                let (size, stored) = (format.size(), stored.size());
                fail!(
                    InvalidValue,
                    "the view's format has texels of {size} bytes, and the array's have {stored}"
                )
            }
            Self::Compressed(blocks) => blocks,
        };
        if stored != blocks.storage() {
            let channels = blocks.storage().channels;
            fail!(
                InvalidValue,
                "the view's format ({blocks:?}) needs an array of uint{channels}, not {stored:?}"
            );
        }
        if desc.height == 0 {
            fail!(InvalidValue, "the view's format ({blocks:?}) needs an array with a height");
        }
        let flat = desc.geometry() != Geometry::D3;
        let most = if flat { limits.max_2d } else { [limits.max_3d[0], limits.max_3d[1]] };
        let size = self.size(desc);
        if (0..2).any(|axis| size[axis] > most[axis] as usize) {
            fail!(InvalidValue, "the view's width and height {size:?} exceed the limit {most:?}");
        }
        Ok(())
    }
}
