//! The formats of a buffer's elements, and conversion between them and registers.

use crate::build::Expr;
use crate::decode::Kind;
use crate::ir::{Float, Number};

/// What a channel's bits mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    /// A fraction of the largest integer.
    Normalized,
    /// An integer that registers hold as a float.
    Scaled,
    Integer,
    Real,
}

/// A meaning, and whether it is signed.
type Numbers = (Meaning, bool);

const NUMBERS: [Numbers; 7] = {
    use Meaning::{Integer, Normalized, Real, Scaled};
    [
        (Normalized, false),
        (Normalized, true),
        (Scaled, false),
        (Scaled, true),
        (Integer, false),
        (Integer, true),
        (Real, false),
    ]
};
const NO_REALS: &[Numbers] = NUMBERS.split_at(6).0;
const WORDS: &[Numbers] = NUMBERS.split_at(4).1;
const REALS: &[Numbers] = &[NUMBERS[6]];

/// The widths of the channels from the lowest, and what they can hold. Formats count through this
/// from 1.
const LAYOUTS: [(&[u32], &[Numbers]); 14] = [
    (&[8], NO_REALS),
    (&[16], &NUMBERS),
    (&[8; 2], NO_REALS),
    (&[32], WORDS),
    (&[16; 2], &NUMBERS),
    (&[11, 11, 10], REALS),
    (&[10, 11, 11], REALS),
    (&[2, 10, 10, 10], &[NUMBERS[0], NUMBERS[1], NUMBERS[4], NUMBERS[5]]),
    (&[10, 10, 10, 2], NO_REALS),
    (&[8; 4], NO_REALS),
    (&[32; 2], WORDS),
    (&[16; 4], &NUMBERS),
    (&[32; 3], WORDS),
    (&[32; 4], WORDS),
];

/// One of the formats.
#[derive(Clone, Copy)]
pub(super) struct Element {
    widths: &'static [u32],
    meaning: Meaning,
    signed: bool,
}

impl Element {
    pub(super) fn of(format: u32) -> Option<Self> {
        let mut all = LAYOUTS.into_iter().flat_map(|(widths, numbers)| {
            numbers.iter().map(move |&(meaning, signed)| Self { widths, meaning, signed })
        });
        all.nth(format.checked_sub(1)? as usize)
    }

    pub(super) fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// The kind of integers that registers hold, unless they hold floats.
    pub(super) fn integers(self) -> Option<Kind> {
        let kind = if self.signed { Kind::Signed } else { Kind::Unsigned };
        (self.meaning == Meaning::Integer).then_some(kind)
    }

    /// Each channel's first bit and width.
    fn channels(self) -> impl Iterator<Item = (u32, u32)> {
        self.widths
            .iter()
            .scan(0, |next, &width| Some((std::mem::replace(next, *next + width), width)))
    }

    /// The least and the largest integer of a channel.
    fn range(self, width: u32) -> (i64, i64) {
        let most = (1 << (width - u32::from(self.signed))) - 1;
        (if self.signed { !most } else { 0 }, most)
    }

    /// The channels that these words of memory hold.
    pub(super) fn unpack<'a>(self, words: &[Expr<'a>]) -> Vec<Expr<'a>> {
        let channel = |(low, width): (u32, u32)| {
            let bits = words[low as usize / 32].field(low % 32, width, self.signed);
            let real = bits.convert(Number::I32, Number::F32);
            match (self.meaning, width) {
                (Meaning::Integer, _) | (_, 32) => bits,
                (Meaning::Scaled, _) => real,
                (Meaning::Normalized, _) => {
                    let most = real.real(self.range(width).1 as f64);
                    real.float_with(Float::Div, most).float_with(Float::Max, real.real(-1.0))
                }
                // A float of 10 or 11 bits is an `f16` without its sign and its lowest bits.
                (Meaning::Real, _) => (bits << u64::from(15u32.saturating_sub(width)))
                    .convert(Number::F16, Number::F32),
            }
        };
        self.channels().map(channel).collect()
    }

    /// The words of memory that hold these channels, each limited to its range.
    pub(super) fn pack<'a>(self, texel: [Expr<'a>; 4]) -> [Expr<'a>; 4] {
        let mut words = [texel[0].like(0); 4];
        for ((low, width), value) in self.channels().zip(texel) {
            let (least, most) = self.range(width);
            let bits = match (self.meaning, width) {
                (_, 32) => value,
                (Meaning::Integer, _) if self.signed => value.clamp(least, most),
                (Meaning::Integer, _) => value.min(most as u64, false),
                (Meaning::Scaled, _) => value.convert(Number::F32, Number::I32).clamp(least, most),
                (Meaning::Normalized, _) => value.normalized(least.max(-most), most),
                (Meaning::Real, 16) => value.convert(Number::F32, Number::F16),
                (Meaning::Real, _) => {
                    let is_negative = value.has(1 << 31) & !value.is_nan();
                    (!is_negative).select(value.truncate_to_half() >> u64::from(15 - width), 0)
                }
            };
            let word = &mut words[low as usize / 32];
            *word = *word | bits.field(0, width, false) << u64::from(low % 32);
        }
        words
    }
}
