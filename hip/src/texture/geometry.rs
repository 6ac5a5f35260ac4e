//! The shapes that an array can have.

use std::fmt;

use super::{Texel, texel};
use crate::Result;
use crate::raw::sys::ArrayFlags;
use crate::raw::{self, ArrayDesc};

/// The shape of an array, in texels. `[width]`, `[width, height]` and `[width, height, depth]`
/// convert to it.
///
/// A cube's faces are square, and come in the order +x, -x, +y, -y, +z, -z:
///
/// ```
/// use hip::{Array, Geometry};
/// # let stream = hip::Device::open(0)?.stream()?;
///
/// let sky = Array::<[u8; 4]>::zeros(&stream, Geometry::Cube { side: 8 })?;
/// assert_eq!(sky.geometry().extent(), [8, 8, 6]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// ```compile_fail,E0559
/// let oblong = hip::Geometry::Cube { width: 8, height: 4 };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say all")]
pub enum Geometry {
    /// For `tex1D`.
    D1 { width: usize },
    /// For `tex2D`.
    D2 { width: usize, height: usize },
    /// For `tex3D`.
    D3 { width: usize, height: usize, depth: usize },
    /// For `tex1DLayered`.
    Layered1d { width: usize, layers: usize },
    /// For `tex2DLayered`.
    Layered2d { width: usize, height: usize, layers: usize },
    /// For `texCubemap`.
    Cube { side: usize },
    /// For `texCubemapLayered`. Each layer is a whole cube.
    LayeredCube { side: usize, layers: usize },
}

impl Geometry {
    /// The box that copies see: texels in a row, rows, and then slices, layers or faces.
    pub const fn extent(self) -> [usize; 3] {
        match self {
            Self::D1 { width } => [width, 1, 1],
            Self::D2 { width, height } => [width, height, 1],
            Self::D3 { width, height, depth } => [width, height, depth],
            Self::Layered1d { width, layers } => [width, 1, layers],
            Self::Layered2d { width, height, layers } => [width, height, layers],
            Self::Cube { side } => [side, side, 6],
            Self::LayeredCube { side, layers } => [side, side, layers.saturating_mul(6)],
        }
    }

    /// How many levels a whole chain of mipmaps has, down to one texel.
    pub fn most_levels(self) -> usize {
        let [width, height, depth] = self.extent();
        let depth = if matches!(self, Self::D3 { .. }) { depth } else { 0 };
        (usize::BITS - (width | height | depth).leading_zeros()) as usize
    }

    /// Describes an array of one level to the runtime.
    pub(super) fn desc<T: Texel>(self) -> Result<ArrayDesc> {
        let [width, height, depth] = self.extent();
        // To the runtime, a size of 0 means fewer dimensions.
        if self.extent().contains(&0) {
            fail!(InvalidValue, "an array of {self} is empty");
        }
        let (height, depth, flags) = match self {
            Self::D1 { .. } => (0, 0, ArrayFlags::empty()),
            Self::D2 { .. } => (height, 0, ArrayFlags::empty()),
            Self::D3 { .. } => (height, depth, ArrayFlags::empty()),
            Self::Layered1d { .. } => (0, depth, ArrayFlags::LAYERED),
            Self::Layered2d { .. } => (height, depth, ArrayFlags::LAYERED),
            Self::Cube { .. } => (height, depth, ArrayFlags::CUBEMAP),
            Self::LayeredCube { .. } => (height, depth, ArrayFlags::CUBEMAP | ArrayFlags::LAYERED),
        };
        Ok(ArrayDesc::new(texel::format::<T>(), width, height).depth(depth).flags(flags))
    }

    pub(super) fn of(desc: &ArrayDesc) -> Self {
        let [width, height, depth] = desc.size();
        match desc.geometry() {
            raw::Geometry::D1 => Self::D1 { width },
            raw::Geometry::D2 => Self::D2 { width, height },
            raw::Geometry::D3 => Self::D3 { width, height, depth },
            raw::Geometry::Layered1d => Self::Layered1d { width, layers: depth },
            raw::Geometry::Layered2d => Self::Layered2d { width, height, layers: depth },
            raw::Geometry::Cube => Self::Cube { side: width },
            raw::Geometry::LayeredCube => Self::LayeredCube { side: width, layers: depth / 6 },
        }
    }
}

impl From<[usize; 1]> for Geometry {
    fn from([width]: [usize; 1]) -> Self {
        Self::D1 { width }
    }
}

impl From<[usize; 2]> for Geometry {
    fn from([width, height]: [usize; 2]) -> Self {
        Self::D2 { width, height }
    }
}

impl From<[usize; 3]> for Geometry {
    fn from([width, height, depth]: [usize; 3]) -> Self {
        Self::D3 { width, height, depth }
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::D1 { width } => write!(f, "{width}"),
            Self::D2 { width, height } => write!(f, "{width} x {height}"),
            Self::D3 { width, height, depth } => write!(f, "{width} x {height} x {depth}"),
            Self::Layered1d { width, layers } => write!(f, "{layers} layers of {width}"),
            Self::Layered2d { width, height, layers } => {
                write!(f, "{layers} layers of {width} x {height}")
            }
            Self::Cube { side } => write!(f, "6 faces of {side} x {side}"),
            Self::LayeredCube { side, layers } => {
                write!(f, "{layers} layers of 6 faces of {side} x {side}")
            }
        }?;
        f.write_str(" texels")
    }
}
