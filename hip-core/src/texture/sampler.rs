//! How a texture is read.

use super::{Channel, Compression, ViewFormat};
use crate::backend::Texels;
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
    /// Whether colour is decoded from sRGB: that of four normalized bytes, or of BC1, BC2, BC3 or BC7.
    pub srgb: bool,
    /// What [`AddressMode::Border`] reads. A texture of raw integers takes the bits as they are.
    pub border: [f32; 4],
    /// How the levels of a mipmapped array are combined.
    pub mip_filter: Filter,
    /// What is added to a level of detail that a kernel gives, or that comes from its gradients.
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
    const MAX_ANISOTROPY: u32 = 16;

    /// Clears what has no effect on `texels`, so that a back end can take every field at its word.
    pub(super) fn effective(mut self, texels: Texels<'_>) -> Result<Self> {
        self.fit_format(texels.read_as())?;
        let (axes, levels) = match texels {
            Texels::Linear { .. } => {
                let Self { normalized_values, srgb, .. } = self;
                return Ok(Self {
                    normalized_values,
                    srgb,
                    level_clamp: [0.0; 2],
                    ..Self::default()
                });
            }
            Texels::Pitched { .. } => (2, 1),
            Texels::Array { desc, view, .. } => {
                // A direction has no unit, and meets its face between 0 and 1.
                self.normalized_coordinates |= desc.geometry().is_cube();
                (desc.geometry().axes(), view.levels.len())
            }
        };
        self.fit_axes(axes);
        self.fit_levels(levels)?;
        self.anisotropy = self.anisotropy.clamp(1, Self::MAX_ANISOTROPY);
        Ok(self)
    }

    fn fit_format(&mut self, format: ViewFormat) -> Result<()> {
        use Compression::{Bc1, Bc2, Bc3, Bc6h, Bc6hSigned, Bc7};
        let format = match format {
            ViewFormat::Plain(format) => format,
            ViewFormat::Compressed(blocks) => {
                self.normalized_values = !matches!(blocks, Bc6h | Bc6hSigned);
                self.srgb &= matches!(blocks, Bc1 | Bc2 | Bc3 | Bc7);
                return Ok(());
            }
        };
        let is_float = matches!(format.channel, Channel::F16 | Channel::F32);
        self.normalized_values &= !is_float && format.channel.size() < 4;
        if !is_float && !self.normalized_values {
            (self.filter, self.mip_filter, self.anisotropy) = (Filter::Point, Filter::Point, 1);
        }
        self.srgb &= format.channels == 4;
        if self.srgb && !(self.normalized_values && format.channel == Channel::U8) {
            fail!(InvalidValue, "sRGB needs unsigned bytes read as floats, not {format:?}");
        }
        Ok(())
    }

    fn fit_axes(&mut self, axes: usize) {
        let first = self.address[0];
        self.address[axes..].fill(first);
        for mode in &mut self.address {
            if !self.normalized_coordinates && *mode != AddressMode::Border {
                *mode = AddressMode::Clamp;
            }
        }
        if !self.address.contains(&AddressMode::Border) {
            self.border = [0.0; 4];
        }
    }

    fn fit_levels(&mut self, levels: usize) -> Result<()> {
        if levels == 1 {
            (self.mip_filter, self.level_bias, self.level_clamp) = (Filter::Point, 0.0, [0.0; 2]);
        }
        let (bias, [least, most]) = (self.level_bias, self.level_clamp);
        if !bias.is_finite() {
            fail!(InvalidValue, "mipmapLevelBias ({bias}) is not a finite number");
        }
        if least.is_nan() || most.is_nan() || least > most {
            fail!(
                InvalidValue,
                "minMipmapLevelClamp ({least}) to maxMipmapLevelClamp ({most}) is not a range"
            );
        }
        self.level_clamp = [least, most].map(|level| level.clamp(0.0, (levels - 1) as f32));
        Ok(())
    }
}
