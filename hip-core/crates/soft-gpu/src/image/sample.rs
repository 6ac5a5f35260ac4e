//! The texture unit: addressing, fetching and filtering, for a whole wave at once.

use std::array;

use super::Error;
use super::descriptor::{Address, Image, Sampler, select};
use crate::memory::{Span, View};

const LANES: usize = 32;
/// Coordinates are rounded to this many fractional bits before anything else uses them.
const FRACTION_BITS: u32 = 8;
const ONE: i64 = 1 << FRACTION_BITS;
/// The index of a texel that lies in the border.
const BORDER: i32 = -1;

type Lanes<T> = [T; LANES];
type Texels = [Lanes<u32>; 4];

/// Samples level 0 of an image at (`x`, `y`) in each lane of `mask`, leaving the others alone.
///
/// `out` receives red, green, blue and alpha: integers for an integer format, or else floats.
pub(crate) fn sample(
    view: &View,
    image: &[u32; 8],
    sampler: &[u32; 4],
    x: &Lanes<f32>,
    y: &Lanes<f32>,
    mask: u32,
    out: &mut Texels,
) -> Result<(), Error> {
    let image = Image::decode(image)?;
    let mut sampler = Sampler::decode(sampler)?;
    sampler.linear &= !image.format.is_integer();
    let columns = Axis::new(x, image.width, sampler.address[0], &sampler);
    let rows = match image.height {
        Some(height) => Axis::new(y, height, sampler.address[1], &sampler),
        None => Axis::default(),
    };

    let mut fetcher = Fetcher { view, span: Span::EMPTY, image: &image, mask };
    let channels = image.format.channels as usize;
    let mut row = |row: &Lanes<i32>| {
        let mut texels = fetcher.fetch(&columns.first, row)?;
        if sampler.linear {
            blend(&mut texels[..channels], &fetcher.fetch(&columns.second, row)?, &columns.weight);
        }
        Ok(texels)
    };
    let mut texels = row(&rows.first)?;
    if sampler.linear && image.height.is_some() {
        blend(&mut texels[..channels], &row(&rows.second)?, &rows.weight);
    }

    let one = if image.format.is_integer() { 1 } else { 1f32.to_bits() };
    for (component, source) in out.iter_mut().zip(image.swizzle) {
        let values = match source {
            select::X..=select::W => texels[usize::from(source - select::X)],
            select::ONE => [one; LANES],
            _ => [0; LANES],
        };
        if mask == u32::MAX {
            *component = values;
        } else {
            lanes(mask).for_each(|lane| component[lane] = values[lane]);
        }
    }
    Ok(())
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

/// The two neighbouring texels along one axis, and the share of the second.
#[derive(Default)]
struct Axis {
    first: Lanes<i32>,
    second: Lanes<i32>,
    weight: Lanes<f32>,
}

impl Axis {
    fn new(coordinates: &Lanes<f32>, size: u32, address: Address, sampler: &Sampler) -> Self {
        let scale = ONE as f64 * if sampler.normalized { f64::from(size) } else { 1.0 };
        let centre = if sampler.linear { ONE / 2 } else { 0 };
        let size = i64::from(size);
        let resolve = |index: i64| match address {
            _ if (0..size).contains(&index) => index as i32,
            Address::Wrap => index.rem_euclid(size) as i32,
            Address::Mirror => {
                let folded = index.rem_euclid(2 * size);
                folded.min(2 * size - 1 - folded) as i32
            }
            Address::Clamp => index.clamp(0, size - 1) as i32,
            Address::Border => BORDER,
        };
        let mut axis = Self::default();
        for (lane, &coordinate) in coordinates.iter().enumerate() {
            // The cast saturates, and turns NaN into 0.
            let scaled = f64::from(coordinate) * scale;
            let fixed = ((scaled + 0.5f64.copysign(scaled)) as i64).saturating_sub(centre);
            axis.first[lane] = resolve(fixed >> FRACTION_BITS);
            axis.second[lane] = resolve((fixed >> FRACTION_BITS) + 1);
            axis.weight[lane] = (fixed & (ONE - 1)) as f32 / ONE as f32;
        }
        axis
    }
}

fn blend(texels: &mut [Lanes<u32>], next: &Texels, weight: &Lanes<f32>) {
    for (first, second) in texels.iter_mut().zip(next) {
        *first = array::from_fn(|lane| {
            let (a, b, w) =
                (f32::from_bits(first[lane]), f32::from_bits(second[lane]), weight[lane]);
            // A neighbour with no share must not spread its infinity or NaN.
            if w == 0.0 { a } else { a * (1.0 - w) + b * w }.to_bits()
        });
    }
}

struct Fetcher<'a> {
    view: &'a View<'a>,
    /// Where the last texel was.
    span: Span,
    image: &'a Image,
    mask: u32,
}

impl Fetcher<'_> {
    fn fetch(&mut self, columns: &Lanes<i32>, rows: &Lanes<i32>) -> Result<Texels, Error> {
        let format = self.image.format;
        let mut texels = [[0; LANES]; 4];
        match format.width {
            1 => self.gather::<u8>(columns, rows, &mut texels),
            2 => self.gather::<u16>(columns, rows, &mut texels),
            _ => self.gather::<u32>(columns, rows, &mut texels),
        }?;
        for (channel, values) in texels.iter_mut().enumerate().take(format.channels as usize) {
            format.convert(channel, values);
        }
        Ok(texels)
    }

    fn gather<T: Copy + Into<u32>>(
        &mut self,
        columns: &Lanes<i32>,
        rows: &Lanes<i32>,
        texels: &mut Texels,
    ) -> Result<(), Error> {
        let Image { base, format, pitch, .. } = *self.image;
        let size = u64::from(format.size());
        for lane in lanes(self.mask).filter(|&i| columns[i] != BORDER && rows[i] != BORDER) {
            let index = rows[lane] as u64 * u64::from(pitch) + columns[lane] as u64;
            let texel = self.locate(base + index * size, size)?.cast::<T>();
            for (channel, values) in texels.iter_mut().enumerate().take(format.channels as usize) {
                // SAFETY: the view keeps the whole texel mapped, and the base's alignment of 256
                // bytes aligns every channel.
                values[lane] = unsafe { texel.add(channel).read_volatile() }.into();
            }
        }
        Ok(())
    }

    #[inline]
    fn locate(&mut self, address: u64, size: u64) -> Result<*mut u8, Error> {
        if let Some(pointer) = self.span.pointer(address, size) {
            return Ok(pointer);
        }
        self.span = self.view.span(address).unwrap_or(Span::EMPTY);
        self.span.pointer(address, size).ok_or(Error::Unmapped(address))
    }
}
