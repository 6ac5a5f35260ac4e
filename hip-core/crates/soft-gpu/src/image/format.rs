//! Texel formats: their gfx11 codes, and their conversion to register values.

/// How a channel's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    /// Like `Unorm`, with the sRGB curve on all channels but the fourth.
    Srgb,
}

/// A format whose channels are all alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub(super) number: Number,
    /// Bytes per channel.
    pub(super) width: u32,
    pub(super) channels: u32,
}

/// The codes for one, two and four channels of each kind and width.
const CODES: [(Number, u32, [u32; 3]); 13] = [
    (Number::Unorm, 1, [1, 14, 42]),
    (Number::Snorm, 1, [2, 15, 43]),
    (Number::Uint, 1, [5, 18, 46]),
    (Number::Sint, 1, [6, 19, 47]),
    (Number::Srgb, 1, [64, 65, 66]),
    (Number::Unorm, 2, [7, 23, 51]),
    (Number::Snorm, 2, [8, 24, 52]),
    (Number::Uint, 2, [11, 27, 55]),
    (Number::Sint, 2, [12, 28, 56]),
    (Number::Float, 2, [13, 29, 57]),
    (Number::Uint, 4, [20, 48, 61]),
    (Number::Sint, 4, [21, 49, 62]),
    (Number::Float, 4, [22, 50, 63]),
];

impl Format {
    pub(super) fn from_code(code: u32) -> Option<Self> {
        CODES.iter().find_map(|&(number, width, codes)| {
            let index = codes.iter().position(|&candidate| candidate == code)?;
            Some(Self { number, width, channels: 1 << index })
        })
    }

    pub(super) fn code(self) -> Option<u32> {
        let row = CODES.iter().find(|row| (row.0, row.1) == (self.number, self.width))?;
        Some(row.2[self.channels.ilog2() as usize])
    }

    /// Bytes per texel.
    pub(super) fn size(self) -> u32 {
        self.width * self.channels
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// Turns one channel's stored bits, zero-extended, into what a register receives.
    pub(super) fn convert(self, channel: usize, values: &mut [u32; 32]) {
        let unused = 32 - 8 * self.width;
        let signed = |value: u32| (value << unused) as i32 >> unused;
        let unorm = |value: u32| value as i32 as f32 / (u32::MAX >> unused) as f32;
        let snorm = |value: u32| (signed(value) as f32 / (i32::MAX >> unused) as f32).max(-1.0);
        *values = match self.number {
            Number::Uint => return,
            Number::Float if self.width == 4 => return,
            Number::Float => values.map(|v| half::f16::from_bits(v as u16).to_f32().to_bits()),
            Number::Sint => values.map(|v| signed(v) as u32),
            Number::Snorm => values.map(|v| snorm(v).to_bits()),
            Number::Srgb if channel < 3 => values.map(|v| linear_light(unorm(v)).to_bits()),
            Number::Unorm | Number::Srgb => values.map(|v| unorm(v).to_bits()),
        };
    }
}

fn linear_light(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}
