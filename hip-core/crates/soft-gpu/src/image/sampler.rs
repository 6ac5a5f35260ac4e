//! The bits of gfx11's sampler descriptor.

use hip_sys::hsa::*;

use super::Error;
use super::descriptor::Field;

const CLAMP: [Field; 3] = [Field(0, 3), Field(3, 3), Field(6, 3)];
const MAX_ANISO_RATIO: Field = Field(9, 3);
const FORCE_UNNORMALIZED: Field = Field(15, 1);
const MIN_LOD: Field = Field(32, 12);
const MAX_LOD: Field = Field(32 + 12, 12);
const LOD_BIAS: Field = Field(64, 14);
const XY_MAG_FILTER: Field = Field(64 + 20, 2);
const XY_MIN_FILTER: Field = Field(64 + 22, 2);
const MIP_FILTER: Field = Field(64 + 26, 2);

const MIP_LINEAR: u32 = 2;

/// Coordinates, levels and weights have this many fractional bits.
pub(super) const FRACTION_BITS: u32 = 8;
/// One texel, or one level.
pub(super) const ONE: i32 = 1 << FRACTION_BITS;
/// The largest level that a clamp can hold.
pub(super) const MAX_LEVEL: i32 = (1 << MAX_LOD.1) - 1;
/// The largest bias, either way.
pub(super) const MAX_BIAS: i32 = (1 << (LOD_BIAS.1 - 1)) - 1;
pub(super) const MAX_ANISOTROPY: u32 = 16;

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Wrap = 0,
    Mirror = 1,
    Clamp = 2,
    Border = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sampler {
    pub(super) address: [Address; 3],
    pub(super) normalized: bool,
    pub(super) linear: bool,
    /// The device library moves coordinates to the corner of their texel in level 0, except for a
    /// cube or a given level. It does so when the magnifying filter is point, which the unit
    /// reads for nothing else.
    pub(super) snapped: bool,
    pub(super) mip_linear: bool,
    /// In units of 1/[`ONE`] of a level.
    pub(super) bias: i32,
    /// Likewise.
    pub(super) clamp: [i32; 2],
    /// The most samples along a footprint: a power of two.
    pub(super) anisotropy: u32,
    /// In place of the hardware's index into a table of colours.
    pub(super) border_alpha: u32,
}

impl Sampler {
    /// The sampler that ROCr makes.
    pub(super) fn new(description: &hsa_ext_sampler_descriptor_v2_t) -> crate::Result<Self> {
        let address = |axis: usize| match description.address_modes[axis] {
            HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE => Ok(Address::Clamp),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER => Ok(Address::Border),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => Ok(Address::Mirror),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT | HSA_EXT_SAMPLER_ADDRESSING_MODE_UNDEFINED => {
                Ok(Address::Wrap)
            }
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        };
        if description.coordinate_mode > 1 || description.filter_mode > 1 {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        let linear = description.filter_mode == HSA_EXT_SAMPLER_FILTER_MODE_LINEAR;
        Ok(Self {
            address: [address(0)?, address(1)?, address(2)?],
            normalized: description.coordinate_mode == HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED,
            linear,
            snapped: !linear,
            mip_linear: false,
            bias: 0,
            clamp: [0, MAX_LEVEL],
            anisotropy: 1,
            border_alpha: 0,
        })
    }

    #[inline]
    pub(super) fn decode(words: &[u32; 4]) -> Result<Self, Error> {
        let get = |field: Field| field.get(words) as u32;
        let address = |axis: usize| {
            [Address::Wrap, Address::Mirror, Address::Clamp, Address::Border]
                .into_iter()
                .find(|&mode| mode as u32 == get(CLAMP[axis]))
                .ok_or(Error::Unsupported("a mirror-once or half-border address mode"))
        };
        let above_bias = 32 - LOD_BIAS.1;
        Ok(Self {
            address: [address(0)?, address(1)?, address(2)?],
            normalized: get(FORCE_UNNORMALIZED) == 0,
            linear: get(XY_MIN_FILTER) & 1 != 0,
            snapped: get(XY_MAG_FILTER) & 1 == 0,
            mip_linear: get(MIP_FILTER) == MIP_LINEAR,
            bias: (get(LOD_BIAS) << above_bias) as i32 >> above_bias,
            clamp: [get(MIN_LOD) as i32, get(MAX_LOD) as i32],
            anisotropy: (1 << get(MAX_ANISO_RATIO)).min(MAX_ANISOTROPY),
            border_alpha: words[3],
        })
    }

    pub(super) fn encode(&self) -> [u32; 4] {
        let mut words = [0, 0, 0, self.border_alpha];
        for (field, mode) in CLAMP.into_iter().zip(self.address) {
            field.set(&mut words, mode as u8);
        }
        MAX_ANISO_RATIO.set(&mut words, self.anisotropy.ilog2());
        FORCE_UNNORMALIZED.set(&mut words, !self.normalized);
        MIN_LOD.set(&mut words, self.clamp[0] as u32);
        MAX_LOD.set(&mut words, self.clamp[1] as u32);
        LOD_BIAS.set(&mut words, self.bias as u32);
        XY_MAG_FILTER.set(&mut words, !self.snapped);
        XY_MIN_FILTER.set(&mut words, self.linear);
        MIP_FILTER.set(&mut words, if self.mip_linear { MIP_LINEAR } else { 0 });
        words
    }
}
