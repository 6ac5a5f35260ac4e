//! Loads and stores of single texels: surfaces, and typed buffers.

use rdna::ir::LANES;
use rdna::ir::image::Dimension;

use super::descriptor::Image;
use super::fetch::Unit;
use super::{Error, Request, Texels, mask_of};
use crate::exec::lanes_in;

impl Unit<'_> {
    #[inline(always)]
    pub(super) fn access(&mut self, image: &Image, request: &Request) -> Result<Texels, Error> {
        let [x, y, z] = request.place();
        let (mut z, mut numbers) = (*z, request.level.first().copied().unwrap_or([0; LANES]));
        // HIP's layered surface functions pass the layer where the instruction takes a level.
        let is_layered = image.kind.coordinates() > image.kind.axes();
        if is_layered && image.layout.levels == 1 && !request.level.is_empty() {
            let faces = match request.op.dimension {
                Dimension::D1 | Dimension::D2 => 1,
                Dimension::Cube => 6,
                _ => 0,
            };
            if faces != 0 {
                for (z, layer) in z.iter_mut().zip(std::mem::take(&mut numbers)) {
                    *z = z.saturating_add(layer.saturating_mul(faces));
                }
            }
        }

        let is_store = request.op.is_store();
        let mut words = if is_store { image.pack(request.data) } else { [[0; LANES]; 4] };
        let mut outside = request.mask;
        for number in 0..image.layout.levels {
            let [width, height, depth] = image.size_at(number);
            let mask = request.mask
                & mask_of(|lane| {
                    let is_inside = (x[lane] < width) & (y[lane] < height) & (z[lane] < depth);
                    is_inside & (numbers[lane] == number)
                });
            if mask == 0 {
                continue;
            }
            outside &= !mask;
            let level = self.level(image, number);
            let offsets = [&level.offsets(0, x), &level.offsets(1, y), &level.offsets(2, &z)];
            if is_store {
                self.write(&level, offsets, mask, &words)?;
                continue;
            }
            let mut read = [[0; LANES]; 4];
            // SAFETY: the level has just come from this unit, and the offsets from the level.
            unsafe { self.read(&level, offsets, mask, &mut read) }?;
            for (words, read) in words.iter_mut().zip(&read) {
                for lane in 0..LANES {
                    words[lane] |= if mask >> lane & 1 != 0 { read[lane] } else { 0 };
                }
            }
        }

        let mut channels = [[0; LANES]; 4];
        if is_store {
            return Ok(channels);
        }
        for (channel, values) in channels.iter_mut().enumerate().take(image.format.channels()) {
            image.format.expand(channel, &words, values);
        }
        let mut components = image.components(&channels);
        for lane in lanes_in(outside) {
            components.iter_mut().for_each(|component| component[lane] = 0);
        }
        Ok(components)
    }
}
