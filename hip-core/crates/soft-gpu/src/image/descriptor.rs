//! The bits of gfx11's image and sampler descriptors. Device libraries read them too.

use super::Error;
use super::format::Format;

/// A descriptor's field: its first bit, counted through all the words, and its width.
#[derive(Clone, Copy)]
struct Field(usize, u32);

impl Field {
    fn get(self, words: &[u32]) -> u64 {
        let (word, shift) = (self.0 / 32, self.0 % 32);
        let pair = u64::from(words[word]) | u64::from(words[word + 1]) << 32;
        pair >> shift & ((1 << self.1) - 1)
    }

    fn set(self, words: &mut [u32], value: impl Into<u64>) {
        let (word, shift) = (self.0 / 32, self.0 % 32);
        let pair = (value.into() & ((1 << self.1) - 1)) << shift;
        words[word] |= pair as u32;
        words[word + 1] |= (pair >> 32) as u32;
    }
}

const BASE_ADDRESS: Field = Field(0, 40);
const FORMAT: Field = Field(32 + 20, 8);
const WIDTH: Field = Field(32 + 30, 14);
const HEIGHT: Field = Field(64 + 14, 14);
const DST_SEL: [Field; 4] = [Field(96, 3), Field(99, 3), Field(102, 3), Field(105, 3)];
const SW_MODE: Field = Field(96 + 20, 5);
const TYPE: Field = Field(96 + 28, 4);
const PITCH: Field = Field(128, 14);

const TYPE_1D: u64 = 8;
const TYPE_2D: u64 = 9;

/// What a component of the result may be set to: a constant, or one of the stored channels.
pub(super) mod select {
    pub(in crate::image) const ZERO: u8 = 0;
    pub(in crate::image) const ONE: u8 = 1;
    pub(in crate::image) const X: u8 = 4;
    pub(in crate::image) const Y: u8 = 5;
    pub(in crate::image) const Z: u8 = 6;
    pub(in crate::image) const W: u8 = 7;
}

/// The base address and the row pitch are multiples of this many bytes.
pub(super) const ALIGNMENT: u32 = 256;
/// The most texels along an axis.
pub(crate) const MAX_EXTENT: u32 = 16384;

/// A one- or two-dimensional image, stored row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Image {
    pub(super) base: u64,
    pub(super) format: Format,
    pub(super) width: u32,
    /// `None` for one dimension.
    pub(super) height: Option<u32>,
    /// Texels from one row to the next.
    pub(super) pitch: u32,
    pub(super) swizzle: [u8; 4],
}

impl Image {
    pub(super) fn decode(words: &[u32; 8]) -> Result<Self, Error> {
        let get = |field: Field| field.get(words) as u32;
        let height = match TYPE.get(words) {
            TYPE_1D => None,
            TYPE_2D => Some(get(HEIGHT) + 1),
            _ => return Err(Error::Unsupported("an image that is neither 1D nor 2D")),
        };
        if get(SW_MODE) != 0 {
            return Err(Error::Unsupported("a tiled image"));
        }
        let format = Format::from_code(get(FORMAT));
        Ok(Self {
            base: BASE_ADDRESS.get(words) << 8,
            format: format.ok_or(Error::Unsupported("an image of a packed or unknown format"))?,
            width: get(WIDTH) + 1,
            height,
            pitch: get(PITCH) + 1,
            swizzle: DST_SEL.map(|field| get(field) as u8),
        })
    }

    pub(super) fn encode(&self) -> [u32; 8] {
        let mut words = [0; 8];
        BASE_ADDRESS.set(&mut words, self.base >> 8);
        FORMAT.set(&mut words, self.format.code().unwrap_or(0));
        WIDTH.set(&mut words, self.width - 1);
        HEIGHT.set(&mut words, self.height.unwrap_or(1) - 1);
        for (field, select) in DST_SEL.into_iter().zip(self.swizzle) {
            field.set(&mut words, select);
        }
        TYPE.set(&mut words, if self.height.is_some() { TYPE_2D } else { TYPE_1D });
        PITCH.set(&mut words, self.pitch - 1);
        words
    }
}

const CLAMP: [Field; 3] = [Field(0, 3), Field(3, 3), Field(6, 3)];
const FORCE_UNNORMALIZED: Field = Field(15, 1);
const MAX_LOD: Field = Field(32 + 12, 12);
const XY_MAG_FILTER: Field = Field(64 + 20, 2);
const XY_MIN_FILTER: Field = Field(64 + 22, 2);

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Wrap = 0,
    Mirror = 1,
    Clamp = 2,
    /// Zero in every stored channel.
    Border = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sampler {
    pub(super) address: [Address; 3],
    pub(super) normalized: bool,
    pub(super) linear: bool,
}

impl Sampler {
    pub(super) fn decode(words: &[u32; 4]) -> Result<Self, Error> {
        let address = |axis: usize| {
            [Address::Wrap, Address::Mirror, Address::Clamp, Address::Border]
                .into_iter()
                .find(|&mode| mode as u64 == CLAMP[axis].get(words))
                .ok_or(Error::Unsupported("a mirror-once or half-border address mode"))
        };
        Ok(Self {
            address: [address(0)?, address(1)?, address(2)?],
            normalized: FORCE_UNNORMALIZED.get(words) == 0,
            linear: XY_MAG_FILTER.get(words) & 1 != 0,
        })
    }

    pub(super) fn encode(&self) -> [u32; 4] {
        let mut words = [0; 4];
        for (field, mode) in CLAMP.into_iter().zip(self.address) {
            field.set(&mut words, mode as u8);
        }
        FORCE_UNNORMALIZED.set(&mut words, !self.normalized);
        MAX_LOD.set(&mut words, 4095u32);
        XY_MAG_FILTER.set(&mut words, self.linear);
        XY_MIN_FILTER.set(&mut words, self.linear);
        words
    }
}
