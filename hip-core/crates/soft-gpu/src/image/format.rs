//! Texel formats: their gfx11 codes, and their conversion to and from register values.
//!
//! A normalized channel is filtered as the whole number that it stores, and divided once at the
//! end. That is exact for 8 bits, and saves most of the divisions.

use std::sync::LazyLock;

use super::block::Block;
use super::{Error, Lanes, Texels};

/// How a channel's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    /// Like `Unorm`, with the sRGB curve on all channels but the last of two or four, as in CUDA.
    Srgb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub(super) number: Number,
    /// The bits of each channel, from the least significant up; 0 for one that is missing.
    pub(super) bits: [u8; 4],
    /// If it is compressed, the other fields describe a decoded texel.
    pub(super) block: Option<Block>,
}

/// The codes for one, two and four channels of each kind and width.
const PLAIN: [(Number, u8, [usize; 3]); 13] = [
    (Number::Unorm, 8, [1, 14, 42]),
    (Number::Snorm, 8, [2, 15, 43]),
    (Number::Uint, 8, [5, 18, 46]),
    (Number::Sint, 8, [6, 19, 47]),
    (Number::Srgb, 8, [64, 65, 66]),
    (Number::Unorm, 16, [7, 23, 51]),
    (Number::Snorm, 16, [8, 24, 52]),
    (Number::Uint, 16, [11, 27, 55]),
    (Number::Sint, 16, [12, 28, 56]),
    (Number::Float, 16, [13, 29, 57]),
    (Number::Uint, 32, [20, 48, 61]),
    (Number::Sint, 32, [21, 49, 62]),
    (Number::Float, 32, [22, 50, 63]),
];

/// Every format, at its code.
static FORMATS: [Option<Format>; 128] = {
    let mut formats = [None; _];
    let mut index = 0;
    while index < 3 * PLAIN.len() {
        let (number, bits, codes) = PLAIN[index / 3];
        formats[codes[index % 3]] = Some(Format::plain(number, bits, 1 << (index % 3)));
        index += 1;
    }
    formats[36] = Some(Format::packed([10, 10, 10, 2]));
    formats[68] = Some(Format::packed([5, 6, 5, 0]));
    formats[69] = Some(Format::packed([5, 5, 5, 1]));
    index = 0;
    while index < 14 {
        formats[109 + index] = Block::format(index as u32 / 2 + 1, index % 2 == 1);
        index += 1;
    }
    formats
};

/// The light that each sRGB byte stands for.
static LIGHT: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        bright => ((bright + 0.055) / 1.055).powf(2.4),
    } as f32)
});

/// The light of an sRGB byte, from 0 to 1.
pub(super) fn from_srgb(byte: u8) -> f32 {
    LIGHT[usize::from(byte)]
}

/// The sRGB byte for an amount of light.
pub(super) fn to_srgb(light: f32) -> u8 {
    let curve =
        if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    (curve * 255.0).round() as u8
}

impl Format {
    pub(super) const fn plain(number: Number, bits: u8, channels: usize) -> Self {
        let mut all = [0; 4];
        let mut channel = 0;
        while channel < channels {
            all[channel] = bits;
            channel += 1;
        }
        Self { number, bits: all, block: None }
    }

    pub(super) const fn packed(bits: [u8; 4]) -> Self {
        Self { number: Number::Unorm, bits, block: None }
    }

    #[inline]
    pub(super) fn from_code(code: u32) -> Result<Self, Error> {
        let format = FORMATS.get(code as usize).copied().flatten();
        format.ok_or(Error::Unsupported("a format that ROCr does not make"))
    }

    pub(super) fn code(self) -> Option<u32> {
        FORMATS.iter().position(|&format| format == Some(self)).map(|code| code as u32)
    }

    /// Bytes per texel, or per block.
    #[inline]
    pub(super) fn size(self) -> u32 {
        self.block.map_or(self.start(4) / 8, Block::size)
    }

    /// A block has 2 to this power of texels each way.
    #[inline]
    pub(super) fn block_shift(self) -> u32 {
        if self.block.is_some() { 2 } else { 0 }
    }

    #[inline]
    pub(super) fn channels(self) -> usize {
        4 - u32::from_le_bytes(self.bits).leading_zeros() as usize / 8
    }

    #[inline]
    pub(super) fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// A channel's first bit in the texel.
    #[inline]
    fn start(self, channel: usize) -> u32 {
        self.bits[..channel].iter().map(|&bits| u32::from(bits)).sum()
    }

    #[inline]
    fn number(self, channel: usize) -> Number {
        let is_alpha = channel != 0 && channel + 1 == self.channels();
        if self.number == Number::Srgb && is_alpha { Number::Unorm } else { self.number }
    }

    /// What a normalized channel stores for 1.
    #[inline]
    fn full_scale(self, channel: usize) -> Option<f32> {
        let bits = self.bits[channel];
        match self.number(channel) {
            Number::Unorm => Some(((1 << bits) - 1) as f32),
            Number::Snorm => Some(((1 << (bits - 1)) - 1) as f32),
            _ => None,
        }
    }

    /// Takes a channel out of texels' words, as an integer or as a float that can be filtered.
    #[inline(always)]
    pub(super) fn expand(self, channel: usize, words: &Texels, out: &mut Lanes<u32>) {
        let (start, unused) = (self.start(channel), 32 - u32::from(self.bits[channel]));
        let (words, above) = (&words[start as usize / 32], unused - start % 32);
        let unsigned = |word: u32| word.wrapping_shl(above).wrapping_shr(unused);
        let signed = |word: u32| (word.wrapping_shl(above) as i32).wrapping_shr(unused);
        match self.number(channel) {
            Number::Float if unused != 0 => convert(out, words, |w| from_half(unsigned(w))),
            Number::Uint | Number::Float => convert(out, words, unsigned),
            Number::Sint => convert(out, words, |w| signed(w) as u32),
            Number::Unorm => convert(out, words, |w| (unsigned(w) as i32 as f32).to_bits()),
            Number::Snorm => {
                let least = -(i32::MAX >> unused);
                convert(out, words, |w| (signed(w).max(least) as f32).to_bits());
            }
            Number::Srgb => {
                let light = &*LIGHT;
                convert(out, words, |w| light[unsigned(w) as u8 as usize].to_bits());
            }
        }
    }

    /// What [`Self::expand`] would give for a border's channel. As in CUDA, an integer keeps its low
    /// bits, and a normalized value is rounded to one that the channel can hold.
    pub(super) fn expand_border(self, channel: usize, bits: u32) -> u32 {
        let (value, unused) = (f32::from_bits(bits), 32 - u32::from(self.bits[channel]));
        match self.number(channel) {
            Number::Uint => bits << unused >> unused,
            Number::Sint => ((bits << unused) as i32 >> unused) as u32,
            Number::Float => bits,
            Number::Srgb => value.clamp(0.0, 1.0).to_bits(),
            Number::Unorm | Number::Snorm => (self.quantize(channel, value) as f32).to_bits(),
        }
    }

    /// What a normalized channel stores for `value`.
    #[inline]
    fn quantize(self, channel: usize, value: f32) -> i32 {
        let least = if self.number == Number::Snorm { -1.0 } else { 0.0 };
        (value.clamp(least, 1.0) * self.full_scale(channel).unwrap_or(1.0)).round_ties_even() as i32
    }

    /// Turns an expanded channel into what a register receives.
    #[inline(always)]
    pub(super) fn normalize(self, channel: usize, values: &mut Lanes<u32>) {
        if let Some(scale) = self.full_scale(channel) {
            for value in values {
                *value = (f32::from_bits(*value) / scale).to_bits();
            }
        }
    }

    /// Adds a channel to texels' words. An integer keeps its low bits, as in a CUDA surface.
    #[inline(always)]
    pub(super) fn pack(self, channel: usize, values: &Lanes<u32>, words: &mut Texels) {
        let (start, unused) = (self.start(channel), 32 - u32::from(self.bits[channel]));
        let mut stored = *values;
        if unused != 0 && !self.is_integer() {
            self.narrow(channel, &mut stored);
        }
        for (word, bits) in words[start as usize / 32].iter_mut().zip(&stored) {
            *word |= (bits & u32::MAX >> unused) << (start % 32);
        }
    }

    /// Turns floats into the bits of a channel of fewer than 32.
    fn narrow(self, channel: usize, values: &mut Lanes<u32>) {
        for bits in values {
            let value = f32::from_bits(*bits);
            *bits = match self.number(channel) {
                Number::Unorm | Number::Snorm => self.quantize(channel, value) as u32,
                Number::Srgb => to_srgb(value).into(),
                _ => half::f16::from_f32(value).to_bits().into(),
            };
        }
    }
}

#[inline(always)]
fn convert(out: &mut Lanes<u32>, words: &Lanes<u32>, function: impl Fn(u32) -> u32) {
    for (out, &word) in out.iter_mut().zip(words) {
        *out = function(word);
    }
}

/// Widens an `f16` without a call, so that a loop of these is vectorised.
#[inline(always)]
fn from_half(half: u32) -> u32 {
    let magnitude = match half & 0x7fff {
        subnormal @ ..0x400 => (subnormal as i32 as f32 / (1 << 24) as f32).to_bits(),
        not_finite @ 0x7c00.. => not_finite << 13 | f32::INFINITY.to_bits(),
        normal => (normal << 13).wrapping_add((127 - 15) << 23),
    };
    (half & 0x8000) << 16 | magnitude
}
