//! The picture to swirl: a file, or a sunset that we draw.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba, RgbaImage};

/// A damaged header must not make us ask for all the memory there is.
const MOST_PIXELS: u64 = 1 << 30;

/// Reads a PNG or JPEG as 8-bit RGBA, the way up that the camera was held.
pub(crate) fn read(path: &Path) -> Result<RgbaImage> {
    let file = std::fs::read(path)?;
    let reader = ImageReader::new(Cursor::new(&file)).with_guessed_format()?;
    let is_jpeg = reader.format() == Some(ImageFormat::Jpeg);
    ensure!(is_jpeg || reader.format() == Some(ImageFormat::Png), "it is not a PNG or a JPEG");
    ensure!(!is_jpeg || jpeg_is_whole(&file), "the JPEG is cut short");

    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels <= MOST_PIXELS, "{width} x {height} is more than {MOST_PIXELS} pixels");
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgba8())
}

/// Looks for the end marker, because the decoder silently fills in whatever is missing.
fn jpeg_is_whole(file: &[u8]) -> bool {
    // Metadata may hold a thumbnail with an end of its own, so skip those segments.
    let mut rest = &file[2..];
    while let [0xff, 0xe0..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}

type Colour = [f32; 3];

const HORIZON: f32 = 0.16;

/// Draws a striped sun that sets behind mountains, over a glowing grid.
pub(crate) fn sunset(width: u32, height: u32) -> RgbaImage {
    RgbaImage::from_fn(width, height, |column, row| {
        // The origin is the centre, and the picture is one unit high.
        let pixel = 1.0 / height as f32;
        let x = (column as f32 + 0.5 - width as f32 / 2.0) * pixel;
        let y = (row as f32 + 0.5) * pixel - 0.5;
        let colour = if y < HORIZON { sky(x, y, pixel) } else { ground(x, y, pixel) };
        let [red, green, blue] = colour.map(|value| value.round() as u8);
        Rgba([red, green, blue, 255])
    })
}

fn sky(x: f32, y: f32, pixel: f32) -> Colour {
    let low = (y + 0.5) / (HORIZON + 0.5);
    let dusk = mix([12.0, 10.0, 56.0], [150.0, 36.0, 138.0], low * 1.3);
    let mut colour = mix(dusk, [255.0, 110.0, 100.0], low.powi(4));

    let from_sun = x.hypot(y + 0.07) - 0.25;
    colour = mix(colour, [255.0, 84.0, 150.0], 0.55 * (-9.0 * from_sun.max(0.0)).exp());
    let from_gap = 0.04 * (from_integer(y / 0.04) - 0.12 - 0.6 * y);
    let sun = mix([255.0, 240.0, 110.0], [255.0, 120.0, 60.0], (y + 0.3) / 0.45);
    colour = mix(colour, sun, 0.5 + from_gap.min(-from_sun) / pixel);

    for (seed, scale, rock) in [(0.3, 0.30, [84.0, 28.0, 122.0]), (1.9, 0.19, [34.0, 14.0, 76.0])] {
        let peaks: f32 = [3.1, 7.3, 17.9].iter().map(|f| from_integer(x * f + seed * f) / f).sum();
        let ridge = HORIZON - scale * x.abs() * (0.4 + 5.0 * peaks);
        colour = mix(colour, rock, 0.5 + (y - ridge) / (1.5 * pixel));
    }
    colour
}

fn ground(x: f32, y: f32, pixel: f32) -> Colour {
    let near = y - HORIZON + 0.035;
    let shine = (-9.0 * x * x - 7.0 * (y - HORIZON)).exp();
    let floor = mix([14.0, 8.0, 48.0], [240.0, 70.0, 150.0], shine);

    // Distances to the nearest line of each direction, in pixels.
    let along = from_integer(2.2 * x / near) * near * near / (2.2 * x.hypot(near) * pixel);
    let across = from_integer(1.0 / near) * near * near / pixel;
    let distance = along.min(across);
    let line = (1.7 - distance).clamp(0.0, 1.0).max(0.4 * (-distance / 5.0).exp());
    mix(floor, [70.0, 230.0, 255.0], line * (near * 6.0).min(1.0).powi(2))
}

fn from_integer(value: f32) -> f32 {
    (value - value.round()).abs()
}

fn mix(from: Colour, to: Colour, amount: f32) -> Colour {
    std::array::from_fn(|i| from[i] + (to[i] - from[i]) * amount.clamp(0.0, 1.0))
}
