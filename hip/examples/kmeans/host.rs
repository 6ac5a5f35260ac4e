//! The host's part: choosing where to start, and the same k-means to check the device against.

use crate::{Clustering, MOST_ROUNDS, Pixel};

/// About how many pixels the seeds are chosen from.
const SAMPLE: usize = 4096;

fn distance(a: Pixel, b: Pixel) -> u32 {
    (0..3).map(|channel| u32::from(a[channel].abs_diff(b[channel])).pow(2)).sum()
}

fn nearest(pixel: Pixel, palette: &[Pixel]) -> usize {
    (0..palette.len()).min_by_key(|&i| distance(pixel, palette[i])).expect("there is a colour")
}

/// Takes the first pixel, and then always the one that is farthest from those taken.
pub(crate) fn seeds(pixels: &[Pixel], colours: usize) -> Vec<Pixel> {
    // An odd step does not keep to a few columns of a picture whose width is a power of two.
    let sample = pixels.iter().step_by((pixels.len() / SAMPLE) | 1);
    let mut sample: Vec<_> = sample.map(|&[r, g, b, _]| ([r, g, b, 255], u32::MAX)).collect();
    let (mut seeds, mut next) = (Vec::new(), sample.first().copied());
    while let Some((seed, _)) = next.filter(|_| seeds.len() < colours) {
        seeds.push(seed);
        sample.iter_mut().for_each(|(pixel, gap)| *gap = distance(*pixel, seed).min(*gap));
        next = sample.iter().copied().max_by_key(|&(_, gap)| gap);
    }
    seeds
}

pub(crate) fn cluster(pixels: &[Pixel], seeds: &[Pixel]) -> Clustering {
    let (mut palette, mut before, mut rounds) = (seeds.to_vec(), Vec::new(), 0);
    while palette != before && rounds < MOST_ROUNDS {
        let mut sums = vec![([0u64; 3], 0u64); palette.len()];
        for &pixel in pixels {
            let (sum, count) = &mut sums[nearest(pixel, &palette)];
            (0..3).for_each(|channel| sum[channel] += u64::from(pixel[channel]));
            *count += 1;
        }
        before.clone_from(&palette);
        for (colour, (sum, count)) in palette.iter_mut().zip(sums).filter(|(_, sum)| sum.1 != 0) {
            colour[..3].copy_from_slice(&sum.map(|sum| (sum as f64 / count as f64).round() as u8));
        }
        rounds += 1;
    }
    let paint = |&pixel: &Pixel| {
        let [red, green, blue, _] = palette[nearest(pixel, &palette)];
        [red, green, blue, pixel[3]]
    };
    Clustering { pixels: pixels.iter().map(paint).collect(), palette, rounds }
}
