//! The level of detail: which levels a sample blends, and how many taps it takes in them.

use std::ops::RangeInclusive;

use rdna::ir::LANES;
use rdna::ir::image::{Action, Level};

use super::descriptor::Image;
use super::sampler::{FRACTION_BITS, ONE, Sampler};
use super::{Lanes, Request};
use crate::exec::lanes_in;

pub(super) struct Detail {
    /// Each lane's level, in fixed point.
    level: Lanes<i32>,
    /// The levels that any lane reads.
    pub(super) levels: RangeInclusive<u32>,
    /// Where an anisotropic sampler takes more than one tap.
    spread: Option<Spread>,
}

/// Taps that are spaced evenly along the longer gradient.
struct Spread {
    taps: Lanes<u32>,
    gradient: [Lanes<f32>; 3],
}

impl Detail {
    #[inline(always)]
    pub(super) fn new(image: &Image, sampler: &Sampler, request: &Request) -> Self {
        let mut detail = Self { level: [0; LANES], levels: 0..=0, spread: None };
        let Action::Sample(how) = request.op.action else { return detail };
        if image.layout.levels == 1 && sampler.anisotropy == 1 {
            return detail;
        }
        let mut wanted = [0.0; LANES];
        match how {
            Level::First => {}
            Level::Given => wanted = request.level[0].map(f32::from_bits),
            Level::Gradients => detail.spread = measure(image, sampler, request, &mut wanted),
        }
        let last = (image.layout.levels as i32 - 1) * ONE;
        let [least, most] = sampler.clamp.map(|level| level.min(last) as f32);
        // As in CUDA, a sample that names no level takes no bias.
        let bias = if how == Level::First { 0.0 } else { sampler.bias as f32 };
        let whole = if sampler.mip_linear { 1 } else { ONE };
        for (level, wanted) in detail.level.iter_mut().zip(wanted) {
            // `max` turns NaN into the least level.
            let clamped = (wanted * ONE as f32 + bias).max(least).min(most);
            *level = ((clamped + 0.5) as i32).wrapping_add(whole / 2) & -whole;
        }
        let (mut lowest, mut highest) = (last, 0);
        for (lane, &level) in detail.level.iter().enumerate() {
            let is_active = request.mask >> lane & 1 != 0;
            lowest = lowest.min(if is_active { level } else { last });
            highest = highest.max(if is_active { level } else { 0 });
        }
        detail.levels = lowest as u32 >> FRACTION_BITS..=(highest as u32).div_ceil(ONE as u32);
        detail
    }

    /// The most taps that any lane takes.
    #[inline(always)]
    pub(super) fn taps(&self) -> u32 {
        self.spread.as_ref().map_or(1, |spread| spread.taps.into_iter().fold(1, u32::max))
    }

    /// How much a tap in a level counts in each lane.
    #[inline(always)]
    pub(super) fn shares(&self, tap: u32, level: u32) -> Lanes<f32> {
        let (mut shares, here) = ([0.0; LANES], level as i32 * ONE);
        for (share, wanted) in shares.iter_mut().zip(&self.level) {
            let distance = wanted.wrapping_sub(here).wrapping_abs();
            *share = ONE.wrapping_sub(distance).max(0) as f32 / ONE as f32;
        }
        if let Some(spread) = &self.spread {
            for (share, &taps) in shares.iter_mut().zip(&spread.taps) {
                *share = if tap < taps { *share / taps as f32 } else { 0.0 };
            }
        }
        shares
    }

    /// Where a tap lies along an axis, for a sample at `centre`.
    #[inline(always)]
    pub(super) fn place(&self, tap: u32, axis: usize, centre: &Lanes<u32>) -> Lanes<u32> {
        let mut place = *centre;
        if let Some(Spread { taps, gradient }) = &self.spread {
            for (lane, bits) in place.iter_mut().enumerate() {
                let along = (tap as f32 + 0.5) / taps[lane] as f32 - 0.5;
                *bits = (f32::from_bits(*bits) + along * gradient[axis][lane]).to_bits();
            }
        }
        place
    }
}

/// Finds the levels for gradients: that of the longer, or with anisotropy nearer the shorter's.
fn measure(
    image: &Image,
    sampler: &Sampler,
    request: &Request,
    levels: &mut Lanes<f32>,
) -> Option<Spread> {
    let scale = image.size_at(0).map(|size| if sampler.normalized { size as f32 } else { 1.0 });
    let (along_x, along_y) = request.level.split_at(request.level.len() / 2);
    let squares = [along_x, along_y].map(|gradient| {
        let mut squares = [0.0; LANES];
        for (changes, scale) in gradient.iter().zip(scale).take(image.kind.axes()) {
            for (square, &change) in squares.iter_mut().zip(changes) {
                *square += (f32::from_bits(change) * scale).powi(2);
            }
        }
        squares
    });
    let mut spread = None;
    for lane in lanes_in(request.mask) {
        let (x, y) = (squares[0][lane], squares[1][lane]);
        let (gradient, long, short) = if x >= y { (along_x, x, y) } else { (along_y, y, x) };
        // Taps closer than a texel add nothing.
        let ratio = (long / short.max(1.0)).sqrt();
        let ratio =
            if ratio.is_finite() { ratio.clamp(1.0, sampler.anisotropy as f32) } else { 1.0 };
        let taps = (ratio - 1.0 / ONE as f32).ceil() as u32;
        if taps > 1 {
            let spread =
                spread.get_or_insert(Spread { taps: [1; LANES], gradient: [[0.0; LANES]; 3] });
            spread.taps[lane] = taps;
            for (kept, changes) in spread.gradient.iter_mut().zip(gradient) {
                kept[lane] = f32::from_bits(changes[lane]);
            }
        }
        levels[lane] = 0.5 * (long / (ratio * ratio)).log2();
    }
    spread
}
