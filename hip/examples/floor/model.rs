//! The same floor on the host, in double precision, to check the device against.

use anyhow::{Result, ensure};
use image::RgbaImage;

use crate::scene::Camera;

/// How far a channel may be from the host's value, out of 255. Texture units keep 8 fractional
/// bits of each coordinate, and the kernel computes in single precision.
const TOLERANCE: f64 = 4.0;

/// How far the level may be outside the host's range. Texture units only estimate a gradient's length.
const LEVEL_TOLERANCE: f64 = 0.25;

/// Returns the largest difference in any channel of the floor, unless it is over [`TOLERANCE`].
pub(crate) fn compare(picture: &RgbaImage, levels: &[RgbaImage], camera: Camera) -> Result<f64> {
    let mut largest = 0.0f64;
    for (x, y, got) in picture.enumerate_pixels().filter(|&(_, y, _)| y as f32 >= camera.horizon) {
        let (at, [least, most]) = footprint(camera, x, y, levels[0].width());
        // The colour is linear in the level between whole levels, so its extremes are among these.
        let (finest, coarsest) = (least - LEVEL_TOLERANCE, most + LEVEL_TOLERANCE);
        let colours = [finest, finest.ceil().min(coarsest), coarsest]
            .map(|level| trilinear(levels, at, level));
        for (channel, value) in got.0.map(f64::from).into_iter().enumerate() {
            let [a, b, c] = colours.map(|colour| colour[channel]);
            largest = largest.max(a.min(b).min(c) - value).max(value - a.max(b).max(c));
        }
        let (got, want) = (got.0, colours[1]);
        ensure!(largest <= TOLERANCE, "at ({x}, {y}) the device has {got:?}, the host {want:.0?}");
    }
    Ok(largest)
}

/// The point of the floor that a pixel shows, and two levels at which a texel is as long as the
/// pixel: by its longer side, as the software GPU measures it, and by the long axis of the ellipse
/// that it covers, as an H100 does. They are at most half a level apart.
fn footprint(camera: Camera, x: u32, y: u32, texels: u32) -> ([f64; 2], [f64; 2]) {
    let Camera { horizon, focal_length, altitude, sin, cos, .. } = camera;
    let [horizon, ahead, altitude, sin, cos] =
        [horizon, focal_length, altitude, sin, cos].map(f64::from);
    let on_floor = |x: f64, y: f64| {
        let right = x - f64::from(camera.width) / 2.0;
        [cos * right + sin * ahead, cos * ahead - sin * right].map(|d| d * altitude / (y - horizon))
    };
    // Differences, so that the kernel's derivatives are checked too.
    let (x, y, step) = (f64::from(x) + 0.5, f64::from(y) + 0.5, 1e-4);
    let [u, v] = on_floor(x, y);
    let [along_x, along_y] = [on_floor(x + step, y), on_floor(x, y + step)]
        .map(|[s, t]| [s - u, t - v].map(|moved| moved / step * f64::from(texels)));
    let dot = |a: [f64; 2], b: [f64; 2]| a[0] * b[0] + a[1] * b[1];
    let (xx, yy, xy) = (dot(along_x, along_x), dot(along_y, along_y), dot(along_x, along_y));
    let squares = [xx.max(yy), (xx + yy) / 2.0 + xy.hypot((xx - yy) / 2.0)];
    ([u, v], squares.map(|square| square.log2() / 2.0))
}

fn trilinear(levels: &[RgbaImage], at: [f64; 2], level: f64) -> [f64; 4] {
    let level = level.clamp(0.0, (levels.len() - 1) as f64);
    let [fine, coarse] = [level.floor(), level.ceil()].map(|n| bilinear(&levels[n as usize], at));
    mix(fine, coarse, level.fract())
}

/// Blends the four texels around a point of a square that repeats. A texel's centre is at +0.5.
fn bilinear(level: &RgbaImage, at: [f64; 2]) -> [f64; 4] {
    let side = f64::from(level.width());
    let [x, y] = at.map(|coordinate| coordinate * side - 0.5);
    let wrap = |coordinate: f64| coordinate.floor().rem_euclid(side) as u32;
    let texel = |x, y| level[(wrap(x), wrap(y))].0.map(f64::from);
    let row = |y| mix(texel(x, y), texel(x + 1.0, y), x - x.floor());
    mix(row(y), row(y + 1.0), y - y.floor())
}

fn mix(from: [f64; 4], to: [f64; 4], amount: f64) -> [f64; 4] {
    std::array::from_fn(|i| from[i] + (to[i] - from[i]) * amount)
}
