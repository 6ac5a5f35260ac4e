//! Samples and gathers. Where hardware differs, this follows the CUDA programming guide.

use rdna::ir::LANES;
use rdna::ir::image::{self as ir, Action, Dimension};

use super::address::{Axis, Pick};
use super::descriptor::Image;
use super::fetch::{Level, Offsets, Unit};
use super::level::Detail;
use super::sampler::{ONE, Sampler};
use super::{Error, Lanes, Request, Texels, mask_of};
use crate::exec::lanes_in;

/// The component of a gather that each corner goes to. Bit 0 of a corner steps x, and bit 1 y.
const GATHER_ORDER: [usize; 4] = [3, 2, 0, 1];

/// What becomes of the texels that are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Combine {
    /// A lane reads one, whose bits are kept as they are.
    Keep,
    Blend,
    /// This stored channel of each is a component of the result.
    Gather(usize),
}

/// The one or two texels along each axis that a sample reads in a level.
struct Footprint {
    offsets: [[Offsets; 2]; 3],
    /// The lanes that read the border instead.
    outside: [[u32; 2]; 3],
    /// The share of the second texel.
    weights: [Lanes<f32>; 3],
}

/// An instruction's sampling of an image.
struct Job<'a> {
    image: &'a Image,
    sampler: Sampler,
    axes: usize,
    pick: Pick,
    combine: Combine,
}

impl Unit<'_> {
    #[inline(always)]
    pub(super) fn sample(&mut self, image: &Image, request: &Request) -> Result<Texels, Error> {
        let op = request.op;
        let gathered = match op.action {
            Action::Gather(component) => match image.source(component.into()) {
                Ok(channel) => Some(channel),
                Err(constant) => return Ok([[constant; LANES]; 4]),
            },
            _ => None,
        };
        let job = Job::new(image, Sampler::decode(&request.sampler)?, op, gathered);
        let detail = Detail::new(image, &job.sampler, request);
        let [x, y, z] = request.place();
        let mut centre = [*x, *y, *z];
        let has_layer = job.axes < 3 && op.dimension.coordinates() > job.axes;
        let layers =
            if has_layer { Some(take_layers(op.dimension, image, &mut centre)) } else { None };

        let mut sum = [[0; LANES]; 4];
        let mut footprint = Footprint {
            offsets: [[Offsets::ZERO; 2]; 3],
            outside: [[0; 2]; 3],
            weights: [[0.0; LANES]; 3],
        };
        for number in detail.levels.clone() {
            let level = self.level(image, number);
            if let Some(layers) = &layers {
                footprint.offsets[2][0] = level.offsets(2, layers);
            }
            for tap in 0..detail.taps() {
                let shares = detail.shares(tap, number);
                let mask = request.mask & mask_of(|lane| shares[lane] != 0.0);
                if mask == 0 {
                    continue;
                }
                for (axis, centre) in centre.iter().enumerate().take(job.axes) {
                    let place = detail.place(tap, axis, centre);
                    footprint.aim(&level, axis, job.axis(number, axis), &place);
                }
                // SAFETY: every offset of the footprint is zero or has just come from this level.
                unsafe { self.filter(&job, &level, &footprint, (mask, &shares), &mut sum) }?;
            }
        }
        let Some(channel) = gathered else { return Ok(image.components(&sum)) };
        for component in &mut sum {
            image.format.normalize(channel, component);
        }
        Ok(sum)
    }

    /// Reads the corners of a footprint in the lanes of `mask`, and combines them into `sum`.
    ///
    /// # Safety
    /// The footprint's offsets and `level` are as [`Self::read`] asks.
    #[inline(always)]
    unsafe fn filter(
        &mut self,
        job: &Job,
        level: &Level,
        footprint: &Footprint,
        (mask, shares): (u32, &Lanes<f32>),
        sum: &mut Texels,
    ) -> Result<(), Error> {
        let (format, [red, green, blue]) = (job.image.format, job.image.border);
        let (mut words, mut values) = ([[0; LANES]; 4], [0; LANES]);
        let (paired, channels) = match job.combine {
            Combine::Gather(channel) => (2, channel..channel + 1),
            _ => (if job.pick == Pick::Pair { job.axes } else { 0 }, 0..format.channels()),
        };
        for corner in 0..1 << paired {
            let side = |axis: usize| corner >> axis & 1;
            let outside = (0..3).fold(0, |lanes, axis| lanes | footprint.outside[axis][side(axis)]);
            let offsets = [0, 1, 2].map(|axis| &footprint.offsets[axis][side(axis)]);
            // SAFETY: the caller's promise.
            unsafe { self.read(level, offsets, mask & !outside, &mut words) }?;

            let mut weights = *shares;
            for (axis, seconds) in footprint.weights.iter().enumerate().take(paired) {
                let opposite = (1 - side(axis)) as f32;
                for (weight, &second) in weights.iter_mut().zip(seconds) {
                    *weight *= (opposite - second).abs();
                }
            }
            for channel in channels.clone() {
                format.expand(channel, &words, &mut values);
                if mask & outside != 0 {
                    let border = [red, green, blue, job.sampler.border_alpha][channel];
                    let border = format.expand_border(channel, border);
                    lanes_in(mask & outside).for_each(|lane| values[lane] = border);
                }
                match job.combine {
                    Combine::Keep => {
                        merge(&mut sum[channel], &values, &weights, |old, new, _| old | new)
                    }
                    Combine::Blend => merge(&mut sum[channel], &values, &weights, |old, new, w| {
                        (f32::from_bits(old) + w * f32::from_bits(new)).to_bits()
                    }),
                    Combine::Gather(_) => sum[GATHER_ORDER[corner]] = values,
                }
            }
        }
        Ok(())
    }
}

/// A lane with no weight gets a zero, so that it does not pick up an infinity or a NaN.
#[inline(always)]
fn merge(
    sum: &mut Lanes<u32>,
    values: &Lanes<u32>,
    weights: &Lanes<f32>,
    combine: impl Fn(u32, u32, f32) -> u32,
) {
    for lane in 0..LANES {
        // Choosing between the old and the new sum would be a masked store, which is slow.
        let value = if weights[lane] != 0.0 { values[lane] } else { 0 };
        sum[lane] = combine(sum[lane], value, weights[lane]);
    }
}

/// The layer or face of each lane. It also puts a cube's coordinates the right way round.
#[inline(always)]
fn take_layers(dimension: Dimension, image: &Image, place: &mut [Lanes<u32>; 3]) -> Lanes<u32> {
    let ([s, t, third], mut layers) = (place, [0; LANES]);
    for (layer, &bits) in layers.iter_mut().zip(&*third) {
        *layer = f32::from_bits(bits).round_ties_even() as i32;
    }
    if dimension == Dimension::Cube {
        let last_cube = (image.layout.size[2] as i32 - 1) / 6;
        for (lane, layer) in layers.iter_mut().enumerate() {
            // The device library divides by the major axis with its sign.
            let mirror = |bits| (1.0 - f32::from_bits(bits)).to_bits();
            if *layer & 1 != 0 {
                (s[lane], t[lane]) = (mirror(s[lane]), mirror(t[lane]));
            }
            *layer = (*layer >> 3).min(last_cube).max(0) * 6 + (*layer & 7);
        }
    }
    layers.map(|layer| layer.max(0) as u32)
}

impl<'a> Job<'a> {
    #[inline(always)]
    fn new(image: &'a Image, mut sampler: Sampler, op: ir::Image, gathered: Option<usize>) -> Self {
        let is_cube = op.dimension == Dimension::Cube;
        sampler.normalized = is_cube || sampler.normalized && !op.unnormalized;
        if image.format.is_integer() {
            (sampler.linear, sampler.mip_linear, sampler.anisotropy) = (false, false, 1);
        }
        let pick = if sampler.linear || gathered.is_some() {
            Pick::Pair
        } else if sampler.snapped && !is_cube && op.level() != ir::Level::Given {
            Pick::Corner
        } else {
            Pick::Floor
        };
        let combine = match gathered {
            Some(channel) => Combine::Gather(channel),
            None if sampler.linear || sampler.mip_linear || sampler.anisotropy > 1 => {
                Combine::Blend
            }
            None => Combine::Keep,
        };
        Self { image, sampler, axes: op.dimension.axes().min(image.kind.axes()), pick, combine }
    }

    #[inline(always)]
    fn axis(&self, level: u32, axis: usize) -> Axis {
        let size = self.image.size_at(level)[axis];
        let scale = match (self.sampler.normalized, level) {
            (true, _) => size.into(),
            (false, 0) => 1.0,
            (false, _) => f64::from(size) / f64::from(self.image.size_at(0)[axis]),
        };
        Axis { size, scale, address: self.sampler.address[axis], pick: self.pick }
    }
}

impl Footprint {
    #[inline(always)]
    fn aim(&mut self, level: &Level, index: usize, axis: Axis, coordinates: &Lanes<u32>) {
        let fixed = axis.fix(coordinates);
        for side in 0..1 + usize::from(axis.pick == Pick::Pair) {
            let (texels, outside) = axis.texels(&fixed, side as i32);
            self.offsets[index][side] = level.offsets(index, &texels);
            self.outside[index][side] = outside;
        }
        for (weight, fixed) in self.weights[index].iter_mut().zip(&fixed) {
            *weight = (fixed & (ONE - 1)) as f32 / ONE as f32;
        }
    }
}
