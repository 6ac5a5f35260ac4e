//! How a texture is read.

use hip_sys::{TextureAddressMode, TextureFilterMode, TextureReadMode, hipTextureDesc};

use super::{Channel, Format};
use crate::error::{Result, fail};

/// What a coordinate outside the texture reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    /// The texture repeats. It needs normalized coordinates, and clamps without them.
    Wrap,
    /// The nearest edge texel.
    #[default]
    Clamp,
    /// The texture repeats, mirrored. It needs normalized coordinates, and clamps without them.
    Mirror,
    /// [`Sampler::border`].
    Border,
}

/// How texels are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// The nearest texel.
    #[default]
    Point,
    /// A weighted mean of the nearest texels.
    Linear,
}

/// How a texture is read. The default is point sampling of raw texels, clamped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sampler {
    /// The address mode of each axis.
    pub address: [AddressMode; 3],
    /// The filter.
    pub filter: Filter,
    /// Whether coordinates run from 0 to 1 instead of counting texels.
    pub normalized_coordinates: bool,
    /// Whether 8-bit and 16-bit integers read as floats from 0 or -1 to 1. Other channels ignore it.
    pub normalized_values: bool,
    /// Whether the colour channels of a normalized four-byte texel are decoded from sRGB.
    pub srgb: bool,
    /// What [`AddressMode::Border`] reads. A texture of raw integers converts it to their type.
    pub border: [f32; 4],
    /// How the levels of a mipmapped array are combined.
    pub mip_filter: Filter,
    /// What is added to the level of detail.
    pub level_bias: f32,
    /// The least and the greatest level of detail, after the bias. The default allows all.
    pub level_clamp: [f32; 2],
    /// The most samples to take along a slanted footprint: from 1 to 16.
    pub anisotropy: u32,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            address: Default::default(),
            filter: Filter::Point,
            normalized_coordinates: false,
            normalized_values: false,
            srgb: false,
            border: [0.0; 4],
            mip_filter: Filter::Point,
            level_bias: 0.0,
            level_clamp: [0.0, f32::MAX],
            anisotropy: 1,
        }
    }
}

impl Sampler {
    /// Clears what has no effect on `format`, so that a back end can take every field at its word.
    pub(super) fn effective(mut self, format: Format) -> Result<Self> {
        for mode in &mut self.address {
            if !self.normalized_coordinates && *mode != AddressMode::Border {
                *mode = AddressMode::Clamp;
            }
        }
        self.normalized_values &=
            matches!(format.channel, Channel::U8 | Channel::I8 | Channel::U16 | Channel::I16);
        self.srgb &= format.channels == 4;
        if self.srgb && !(self.normalized_values && format.channel == Channel::U8) {
            fail!(InvalidValue, "sRGB needs unsigned bytes read as floats, not {format:?}");
        }
        Ok(self)
    }
}

impl TryFrom<&hipTextureDesc> for Sampler {
    type Error = crate::Error;

    fn try_from(desc: &hipTextureDesc) -> Result<Self> {
        if desc.maxAnisotropy != 0 || desc.mipmapLevelBias != 0.0 {
            fail!(NotSupported, "anisotropy and a mipmap level bias are not supported");
        }
        let mut address = [AddressMode::Clamp; 3];
        for (mode, given) in address.iter_mut().zip(desc.addressMode) {
            *mode = match given.try_into()? {
                TextureAddressMode::Wrap => AddressMode::Wrap,
                TextureAddressMode::Mirror => AddressMode::Mirror,
                TextureAddressMode::Border => AddressMode::Border,
                _ => AddressMode::Clamp,
            };
        }
        let linear = TextureFilterMode::try_from(desc.filterMode)? == TextureFilterMode::Linear;
        let read_mode = TextureReadMode::try_from(desc.readMode)?;
        Ok(Self {
            address,
            filter: if linear { Filter::Linear } else { Filter::Point },
            normalized_coordinates: desc.normalizedCoords != 0,
            normalized_values: read_mode == TextureReadMode::NormalizedFloat,
            srgb: desc.sRGB == 1,
            ..Self::default()
        })
    }
}
