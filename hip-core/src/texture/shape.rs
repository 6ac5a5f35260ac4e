//! The shapes of arrays, and which of them a device can hold.

use hip_sys::{ArrayFlags, HIP_ARRAY_DESCRIPTOR, HIP_ARRAY3D_DESCRIPTOR};
use hip_sys::{hipChannelFormatDesc, hipExtent};

use super::Format;
use crate::backend::ImageLimits;
use crate::error::{Result, fail};

/// How an array's texels are addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// One row.
    D1,
    /// Rows.
    D2,
    /// Slices of rows, which filters blend.
    D3,
    /// Layers of one row each.
    Layered1d,
    /// Layers of rows.
    Layered2d,
    /// Six square faces: +x, -x, +y, -y, +z and -z.
    Cube,
    /// Layers of six faces each.
    LayeredCube,
}

impl Geometry {
    /// The axes that filters blend along and that each mip level halves. A face has two.
    pub const fn axes(self) -> usize {
        match self {
            Self::D1 | Self::Layered1d => 1,
            Self::D2 | Self::Layered2d | Self::Cube | Self::LayeredCube => 2,
            Self::D3 => 3,
        }
    }

    /// Whether its layers are the faces of cubes.
    pub const fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::LayeredCube)
    }

    const fn name(self) -> &'static str {
        match self {
            Self::D1 => "a 1D array",
            Self::D2 => "a 2D array",
            Self::D3 => "a 3D array",
            Self::Layered1d => "a layered 1D array",
            Self::Layered2d => "a layered 2D array",
            Self::Cube => "a cubemap",
            Self::LayeredCube => "a layered cubemap",
        }
    }
}

/// The shape of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayDesc {
    /// What a texel holds.
    pub format: Format,
    /// Texels in a row.
    pub width: usize,
    /// Rows, or 0 for a one-dimensional array.
    pub height: usize,
    /// Slices, or 0 for fewer dimensions. In a layered array or a cubemap: layers, or faces in all.
    pub depth: usize,
    /// Mip levels: 1 unless the array is mipmapped.
    pub levels: u32,
    /// Its kind, and what it will be used for.
    pub flags: ArrayFlags,
}

impl ArrayDesc {
    /// `height` rows of `width` texels. A height of 0 makes a one-dimensional array.
    pub const fn new(format: Format, width: usize, height: usize) -> Self {
        Self { format, width, height, depth: 0, levels: 1, flags: ArrayFlags::empty() }
    }

    /// The same shape with `depth` slices, layers or faces.
    pub const fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// The same shape with `levels` mip levels. As in C, 0 means 1.
    pub const fn levels(self, levels: u32) -> Self {
        Self { levels: if levels == 0 { 1 } else { levels }, ..self }
    }

    /// The same shape with `flags`.
    pub const fn flags(self, flags: ArrayFlags) -> Self {
        Self { flags, ..self }
    }

    /// Reads the arguments of `hipMalloc3DArray`.
    pub fn from_c(format: hipChannelFormatDesc, extent: hipExtent, flags: u32) -> Result<Self> {
        let shape = Self::new(format.try_into()?, extent.width, extent.height);
        Ok(shape.depth(extent.depth).flags(ArrayFlags::from_bits_retain(flags)))
    }

    /// The width, height and depth as they were given.
    pub const fn extent(&self) -> hipExtent {
        hipExtent { width: self.width, height: self.height, depth: self.depth }
    }

    /// What the flags and the dimensions in use make it.
    pub const fn geometry(&self) -> Geometry {
        let layered = self.flags.contains(ArrayFlags::LAYERED);
        match (self.flags.contains(ArrayFlags::CUBEMAP), layered, self.height, self.depth) {
            (true, true, ..) => Geometry::LayeredCube,
            (true, false, ..) => Geometry::Cube,
            (false, true, 0, _) => Geometry::Layered1d,
            (false, true, ..) => Geometry::Layered2d,
            (false, false, 0, 0) => Geometry::D1,
            (false, false, _, 0) => Geometry::D2,
            (false, false, ..) => Geometry::D3,
        }
    }

    /// Texels, rows, and slices, layers or faces of level 0: the box that copies address.
    pub fn size(&self) -> [usize; 3] {
        [self.width, self.height, self.depth].map(|count| count.max(1))
    }

    /// Whether it has memory only where tiles are mapped.
    pub const fn is_sparse(&self) -> bool {
        self.flags.contains(ArrayFlags::SPARSE)
    }

    /// The levels of a full mip chain, whose last has one texel in each layer.
    pub fn max_levels(&self) -> u32 {
        let longest = self.size().into_iter().take(self.geometry().axes()).fold(1, usize::max);
        longest.ilog2() + 1
    }

    /// The shape of one mip level, as an array of its own.
    pub fn level(&self, level: u32) -> Self {
        let shrink = |count: usize| count.checked_shr(level).unwrap_or(0).max(count.min(1));
        let depth = if self.geometry() == Geometry::D3 { shrink(self.depth) } else { self.depth };
        Self { width: shrink(self.width), height: shrink(self.height), depth, levels: 1, ..*self }
    }

    /// Checks that it describes an array at all, and then one within `limits`.
    pub(super) fn check(&self, limits: &ImageLimits) -> Result<()> {
        self.check_geometry()?;
        let (geometry, levels, layers) = (self.geometry(), self.levels, limits.max_layers);
        let what = geometry.name();
        for (wanted, offered, feature) in [
            (levels > 1, limits.mipmaps, "mip levels"),
            (geometry.is_cube(), limits.cubemaps, "cubemaps"),
            (self.is_sparse(), limits.sparse, "sparse arrays"),
        ] {
            if wanted && !offered {
                fail!(NotSupported, "this device's driver has no {feature}");
            }
        }
        let most = match geometry.axes() {
            1 => [limits.max_1d, 0, layers],
            2 => [limits.max_2d[0], limits.max_2d[1], layers],
            _ => limits.max_3d,
        };
        let fields = [("width", self.width), ("height", self.height), ("depth", self.depth)];
        for ((field, count), most) in fields.into_iter().zip(most) {
            if count > most as usize {
                fail!(InvalidValue, "the {field} of {what} ({count}) exceeds the limit of {most}");
            }
        }
        let (most, size) = (self.max_levels(), self.size());
        if !(1..=most).contains(&levels) {
            fail!(InvalidValue, "{what} of {size:?} has from 1 to {most} levels, not {levels}");
        }
        Ok(())
    }

    fn check_geometry(&self) -> Result<()> {
        let (Self { width, height, depth, flags, .. }, geometry) = (*self, self.geometry());
        let (what, unknown) = (geometry.name(), flags.bits() & !ArrayFlags::all().bits());
        if unknown != 0 {
            fail!(InvalidValue, "the array's flags have unknown bits: {unknown:#x}");
        }
        if flags.contains(ArrayFlags::SPARSE | ArrayFlags::SURFACE_LOAD_STORE) {
            fail!(InvalidValue, "the flags ask for surfaces, which a sparse array cannot have");
        }
        for (field, count, needed) in [
            ("width", width, true),
            ("height", height, geometry.axes() > 1),
            ("depth", depth, !matches!(geometry, Geometry::D1 | Geometry::D2)),
        ] {
            if needed && count == 0 {
                fail!(InvalidValue, "the {field} is 0, which leaves {what} empty");
            }
        }
        match geometry {
            _ if geometry.is_cube() && width != height => {
                fail!(InvalidValue, "the width ({width}) and height ({height}) of {what} differ")
            }
            Geometry::Cube if depth != 6 => {
                fail!(InvalidValue, "the depth of {what} is its 6 faces, not {depth}")
            }
            Geometry::LayeredCube if !depth.is_multiple_of(6) => {
                fail!(InvalidValue, "the depth of {what} ({depth}) is not a multiple of 6 faces")
            }
            Geometry::D2 => Ok(()),
            _ if flags.contains(ArrayFlags::TEXTURE_GATHER) => {
                fail!(InvalidValue, "the flags ask for gather, which is for 2D arrays, not {what}")
            }
            Geometry::D3 | Geometry::Layered2d => Ok(()),
            _ if self.is_sparse() => fail!(InvalidValue, "{what} cannot have the sparse flag"),
            _ => Ok(()),
        }
    }

    /// Checks that a box, measured in bytes, rows and slices, holds whole texels of the array.
    pub(crate) fn check_box(&self, what: &str, at: [usize; 3], extent: [usize; 3]) -> Result<()> {
        let (texel, mut size) = (self.format.size(), self.size());
        size[0] *= texel;
        if (0..3).any(|i| at[i].checked_add(extent[i]).is_none_or(|end| end > size[i])) {
            fail!(InvalidValue, "{extent:?} at {at:?} overruns the {what}, an array of {size:?}");
        }
        if !(at[0] | extent[0]).is_multiple_of(texel) {
            let (width, x) = (extent[0], at[0]);
            fail!(InvalidValue, "{width} bytes at {x} split the {what}'s texels of {texel} bytes");
        }
        Ok(())
    }
}

impl TryFrom<HIP_ARRAY_DESCRIPTOR> for ArrayDesc {
    type Error = crate::Error;

    fn try_from(desc: HIP_ARRAY_DESCRIPTOR) -> Result<Self> {
        Ok(Self::new(Format::from_driver(desc.Format, desc.NumChannels)?, desc.Width, desc.Height))
    }
}

impl TryFrom<HIP_ARRAY3D_DESCRIPTOR> for ArrayDesc {
    type Error = crate::Error;

    fn try_from(desc: HIP_ARRAY3D_DESCRIPTOR) -> Result<Self> {
        let format = Format::from_driver(desc.Format, desc.NumChannels)?;
        let flags = ArrayFlags::from_bits_retain(desc.Flags);
        Ok(Self::new(format, desc.Width, desc.Height).depth(desc.Depth).flags(flags))
    }
}

impl From<&ArrayDesc> for HIP_ARRAY_DESCRIPTOR {
    fn from(desc: &ArrayDesc) -> Self {
        let (format, channels) = desc.format.to_driver();
        Self { Width: desc.width, Height: desc.height, Format: format, NumChannels: channels }
    }
}

impl From<&ArrayDesc> for HIP_ARRAY3D_DESCRIPTOR {
    fn from(desc: &ArrayDesc) -> Self {
        let HIP_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = desc.into();
        Self { Width, Height, Depth: desc.depth, Format, NumChannels, Flags: desc.flags.bits() }
    }
}
