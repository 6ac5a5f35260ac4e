//! The swirl, and the same computation on the host to check the device against.

use bytemuck::{Pod, Zeroable};
use image::{Rgba, RgbaImage};

/// The kernel's last argument: `Swirl` in `kernels/warp.hip` has the same layout.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Swirl {
    width: u32,
    height: u32,
    /// Pixels farther than this from the centre stay where they are.
    radius: f32,
    /// How far the centre turns, in radians.
    angle: f32,
}

impl Swirl {
    pub(crate) fn over(picture: &RgbaImage) -> Self {
        let (width, height) = picture.dimensions();
        Self { width, height, radius: 0.55 * width.min(height) as f32, angle: 5.0 }
    }

    /// Swirls `picture` on one host thread, in double precision.
    pub(crate) fn on_host(self, picture: &RgbaImage) -> RgbaImage {
        let (cx, cy) = (f64::from(self.width) / 2.0, f64::from(self.height) / 2.0);
        RgbaImage::from_fn(self.width, self.height, |x, y| {
            let (dx, dy) = (f64::from(x) + 0.5 - cx, f64::from(y) + 0.5 - cy);
            let depth = (1.0 - (dx * dx + dy * dy).sqrt() / f64::from(self.radius)).max(0.0);
            let (sin, cos) = (f64::from(self.angle) * depth * depth).sin_cos();
            sample(picture, cx + cos * dx - sin * dy, cy + sin * dx + cos * dy)
        })
    }
}

/// Blends the four pixels around a point. A pixel's centre is at +0.5, as in a texture.
fn sample(picture: &RgbaImage, x: f64, y: f64) -> Rgba<u8> {
    let [(left, right, fx), (top, bottom, fy)] =
        [(x, picture.width()), (y, picture.height())].map(|(at, size)| {
            let first = (at - 0.5).floor();
            (mirror(first as i64, size), mirror(first as i64 + 1, size), at - 0.5 - first)
        });
    let corners =
        [(left, top), (right, top), (left, bottom), (right, bottom)].map(|at| picture[at]);
    Rgba(std::array::from_fn(|channel| {
        let [a, b, c, d] = corners.map(|pixel| f64::from(pixel[channel]));
        ((a + (b - a) * fx) * (1.0 - fy) + (c + (d - c) * fx) * fy + 0.5) as u8
    }))
}

/// Reflects `index` at the edges until it lies in `0..size`.
fn mirror(index: i64, size: u32) -> u32 {
    let period = 2 * i64::from(size);
    let index = index.rem_euclid(period);
    index.min(period - 1 - index) as u32
}
