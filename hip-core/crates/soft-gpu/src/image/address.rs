//! From a coordinate to the texels along one axis.

use rdna::ir::LANES;

use super::sampler::{Address, FRACTION_BITS, ONE};
use super::{Lanes, mask_of};

/// Which texels a coordinate selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pick {
    /// The one that holds it.
    Floor,
    /// The one that holds it once it is rounded. It was meant for a corner, and may fall short.
    Corner,
    /// The two whose centres lie either side of it.
    Pair,
}

/// One axis of a level, as a sampler sees it.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) size: u32,
    /// Texels for each unit of the coordinate.
    pub(super) scale: f64,
    pub(super) address: Address,
    pub(super) pick: Pick,
}

/// Adding this to a small enough number rounds it to an integer, which the low bits then hold.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Fixed-point coordinates are cut off here, where an `f32` has long lost its fraction.
const LIMIT: f64 = (1u64 << 50) as f64;

impl Axis {
    /// The coordinates in fixed point. Those far outside move closer to where they read the same.
    #[inline(always)]
    pub(super) fn fix(&self, coordinates: &Lanes<u32>) -> Lanes<i32> {
        let (scale, span) = (self.scale * f64::from(ONE), f64::from(self.size) * f64::from(ONE));
        let repeats = matches!(self.address, Address::Wrap | Address::Mirror);
        let limit = if repeats { LIMIT } else { span + f64::from(2 * ONE) };
        let mut values = [0.0; LANES];
        for (value, &bits) in values.iter_mut().zip(coordinates) {
            let coordinate = f32::from_bits(bits);
            let scaled = f64::from(if coordinate.is_nan() { 0.0 } else { coordinate }) * scale;
            let scaled = if scaled < limit { scaled } else { limit };
            *value = if scaled > -limit { scaled } else { -limit };
        }
        if repeats {
            let (period, frequency) = (2.0 * span, 0.5 / span);
            for value in &mut values {
                *value -= period * (*value * frequency + ROUNDER - ROUNDER);
            }
        }
        if self.pick == Pick::Floor {
            for value in &mut values {
                let nearest = *value + ROUNDER - ROUNDER;
                *value = if nearest > *value { nearest - 1.0 } else { nearest };
            }
        }
        let centre = if self.pick == Pick::Pair { ONE / 2 } else { 0 };
        let mut fixed = [0; LANES];
        for (fixed, value) in fixed.iter_mut().zip(&values) {
            *fixed = ((value + ROUNDER).to_bits() as i32).wrapping_sub(centre);
        }
        fixed
    }

    /// The texel `step` after the one at each result of [`Self::fix`], always inside the level,
    /// and the lanes that read the border instead.
    #[inline(always)]
    pub(super) fn texels(&self, fixed: &Lanes<i32>, step: i32) -> (Lanes<u32>, u32) {
        let (size, last) = (self.size as i32, self.size as i32 - 1);
        let mut indices = [0; LANES];
        for (index, fixed) in indices.iter_mut().zip(fixed) {
            *index = (fixed >> FRACTION_BITS).wrapping_add(step);
        }
        let mut outside = 0;
        match self.address {
            Address::Wrap => {
                let lift = |index: i32| if index < 0 { index.wrapping_add(size) } else { index };
                for index in &mut indices {
                    *index =
                        if *index > last { index.wrapping_sub(size) } else { lift(lift(*index)) };
                }
            }
            Address::Mirror => {
                for index in &mut indices {
                    let ahead = if *index < 0 { !*index } else { *index };
                    *index = ahead.min((size + last).wrapping_sub(ahead));
                }
            }
            Address::Clamp => {}
            Address::Border => outside = mask_of(|lane| indices[lane] as u32 >= self.size),
        }
        let mut inside = [0; LANES];
        for (inside, &index) in inside.iter_mut().zip(&indices) {
            *inside = index.min(last).max(0) as u32;
        }
        (inside, outside)
    }
}
