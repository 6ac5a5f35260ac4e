//! The block-compressed formats, BC1 to BC7.

use super::format::{Format, Number};

/// A way to store 4 by 4 texels. The flag is for signed values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Block {
    Bc1,
    Bc2,
    Bc3,
    Bc4(bool),
    Bc5(bool),
    Bc6h(bool),
    Bc7,
}

/// The first two words of each texel of a block, row by row.
pub(super) type Decoded = [[u32; 2]; 16];

impl Block {
    /// The format BC`number`, or its twin: the signed one for BC4 to BC6, and otherwise sRGB.
    pub(super) const fn format(number: u32, twin: bool) -> Option<Format> {
        let colour = Format::plain(if twin { Number::Srgb } else { Number::Unorm }, 8, 4);
        let (block, decoded) = match number {
            1 => (Self::Bc1, colour),
            2 => (Self::Bc2, colour),
            3 => (Self::Bc3, colour),
            4 => (Self::Bc4(twin), Format::plain(Number::Float, 32, 1)),
            5 => (Self::Bc5(twin), Format::plain(Number::Float, 32, 2)),
            6 => (Self::Bc6h(twin), Format::plain(Number::Float, 16, 3)),
            7 => (Self::Bc7, colour),
            _ => return None,
        };
        Some(Format { block: Some(block), ..decoded })
    }

    #[inline]
    pub(super) fn size(self) -> u32 {
        if matches!(self, Self::Bc1 | Self::Bc4(_)) { 8 } else { 16 }
    }

    pub(super) fn decode(self, block: &[u8; 16]) -> Decoded {
        let colours = |decode: fn(&[u8], &mut [u8], usize)| {
            let mut texels = [[0; 4]; 16];
            decode(block, texels.as_flattened_mut(), 16);
            texels.map(|texel| [u32::from_le_bytes(texel), 0])
        };
        match self {
            Self::Bc1 => colours(bcdec_rs::bc1),
            Self::Bc2 => colours(bcdec_rs::bc2),
            Self::Bc3 => colours(bcdec_rs::bc3),
            Self::Bc7 => colours(bcdec_rs::bc7),
            Self::Bc4(signed) => {
                let mut texels = [0.0; 16];
                bcdec_rs::bc4_float(block, &mut texels, 4, signed);
                texels.map(|red| [red.to_bits(), 0])
            }
            Self::Bc5(signed) => {
                let mut texels = [[0.0; 2]; 16];
                bcdec_rs::bc5_float(block, texels.as_flattened_mut(), 8, signed);
                texels.map(|texel| texel.map(f32::to_bits))
            }
            Self::Bc6h(signed) => {
                let mut texels = [[0; 3]; 16];
                bcdec_rs::bc6h_half(block, texels.as_flattened_mut(), 12, signed);
                texels.map(|[r, g, b]| [u32::from(r) | u32::from(g) << 16, b.into()])
            }
        }
    }
}

/// The blocks that one instruction has decoded, since its lanes and taps mostly share a few.
pub(super) struct Cache([(u64, Decoded); Self::ENTRIES]);

impl Cache {
    const ENTRIES: usize = 32;

    pub(super) fn new() -> Self {
        Self([(u64::MAX, [[0; 2]; 16]); _])
    }

    pub(super) fn get(&mut self, address: u64, decode: impl FnOnce() -> Decoded) -> &Decoded {
        let hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::ENTRIES.ilog2());
        let entry = &mut self.0[hash as usize];
        if entry.0 != address {
            *entry = (address, decode());
        }
        &entry.1
    }
}
