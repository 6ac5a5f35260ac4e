//! What there is to see: the floor's texture, the sky, and where we stand.

use bytemuck::{Pod, Zeroable};
use image::{Rgba, RgbaImage};

/// The kernel's last argument: `Camera` in `kernels/floor.hip` has the same layout.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Camera {
    pub(crate) width: u32,
    pub(crate) height: u32,
    /// Rows of sky.
    pub(crate) horizon: f32,
    /// In pixels.
    pub(crate) focal_length: f32,
    /// In repeats of the texture.
    pub(crate) altitude: f32,
    /// Of the angle between the view and the texture's y axis.
    pub(crate) sin: f32,
    pub(crate) cos: f32,
}

impl Camera {
    pub(crate) fn new(width: u32, height: u32) -> Self {
        let (horizon, focal_length) = ((height / 5) as f32, 0.6 * width as f32);
        let (sin, cos) = 0.35f32.sin_cos();
        Self { width, height, horizon, focal_length, altitude: 1.0, sin, cos }
    }

    /// The picture before the floor is drawn.
    pub(crate) fn sky(self) -> RgbaImage {
        RgbaImage::from_fn(self.width, self.height, |_, row| {
            let low = (row as f32 / self.horizon).min(1.0).powi(2);
            let mix = |zenith: f32, haze: f32| (zenith + (haze - zenith) * low) as u8;
            Rgba([mix(70.0, 225.0), mix(130.0, 228.0), mix(205.0, 230.0), 255])
        })
    }
}

/// A chequer of 4 x 4 tiles, with a red diamond in each pale one and dark joints between them.
pub(crate) fn tiles(side: u32) -> RgbaImage {
    RgbaImage::from_fn(side, side, |x, y| {
        let [x, y] = [x, y].map(|texel| 4.0 * (texel as f32 + 0.5) / side as f32);
        let [from_middle_x, from_middle_y] = [x, y].map(|tiles| (tiles.fract() - 0.5).abs());
        Rgba(if from_middle_x.max(from_middle_y) > 0.48 {
            [40, 36, 34, 255]
        } else if (x as u32 + y as u32) % 2 == 1 {
            [28, 78, 104, 255]
        } else if from_middle_x + from_middle_y < 0.2 {
            [196, 72, 48, 255]
        } else {
            [242, 232, 208, 255]
        })
    })
}

/// Halves a square whose side is a power of two until one texel is left, and keeps every level.
pub(crate) fn mipmaps(first: RgbaImage) -> Vec<RgbaImage> {
    let halved = |level: &RgbaImage| {
        let mean = |x: u32, y: u32| {
            let four = [0, 1, 2, 3].map(|i| level[(2 * x + i % 2, 2 * y + i / 2)]);
            let sum = |channel: usize| four.iter().map(|at| u32::from(at[channel])).sum::<u32>();
            Rgba(std::array::from_fn(|channel| ((sum(channel) + 2) / 4) as u8))
        };
        let side = level.width() / 2;
        (side > 0).then(|| RgbaImage::from_fn(side, side, mean))
    };
    std::iter::successors(Some(first), halved).collect()
}
