//! Draws a tiled floor that recedes to the horizon, without mipmaps and with them, checks both
//! against the host, and writes them side by side as a PNG.
//!
//! ```text
//! cargo run --release --example floor [OUT]
//! ```
//!
//! [`on_device`] is the part that uses HIP. The kernel is in `kernels/floor.hip`.

mod model;
mod scene;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hip::{AddressMode::Wrap, Device, Grid, MipmappedArray};
use image::{GenericImage, RgbaImage};

use scene::Camera;

const KERNELS: &[u8] = include_bytes!("../../kernels/floor.hipfb");

/// Draws the floor from the first of `levels` alone, and then from them all.
fn on_device(device: Device, levels: &[RgbaImage], camera: Camera) -> Result<[RgbaImage; 2]> {
    let stream = device.stream()?;
    let texels: Vec<&[[u8; 4]]> = levels.iter().map(|level| bytemuck::cast_slice(level)).collect();
    let size = [levels[0].width() as usize, levels[0].height() as usize];
    let tiles = MipmappedArray::from_levels(&stream, &texels, size)?;

    let draw_floor = device.load(KERNELS)?.kernel("draw_floor")?;
    let grid = Grid::covering([camera.width as usize, camera.height as usize]);
    let draw = |texture: hip::TextureBuilder| -> Result<RgbaImage> {
        let texture = texture.linear().address(Wrap).normalized().build()?;
        let mut picture = camera.sky();
        let mut out = stream.upload::<[u8; 4]>(bytemuck::cast_slice(&picture))?;
        // SAFETY: each thread writes one pixel of `out`, inside the camera's width and height.
        unsafe { stream.launch(&draw_floor, grid, (&texture, &mut out, camera))? };
        stream.copy(bytemuck::cast_slice_mut(&mut picture), &out)?;
        Ok(picture)
    };
    Ok([draw(tiles.level(0)?.texture())?, draw(tiles.texture().blend_levels())?])
}

fn run(arguments: &[PathBuf]) -> Result<()> {
    let output = match arguments {
        [] => Path::new("floor.png"),
        [output] => output,
        _ => bail!("usage: floor [OUT], where OUT is the PNG to write"),
    };
    let is_png = output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("png"));
    ensure!(is_png, "the result is a PNG, so its name must end in .png: {}", output.display());

    let device = Device::open(0)?;
    ensure!(device.has_mipmaps(), "{device} has no mipmaps");
    let (levels, camera) = (scene::mipmaps(scene::tiles(256)), Camera::new(640, 480));
    println!("device    {device}");
    println!("texture   {} x {}, {} levels", levels[0].width(), levels[0].height(), levels.len());

    let [plain, mipmapped] = on_device(device, &levels, camera)?;
    let largest = model::compare(&plain, &levels[..1], camera)?
        .max(model::compare(&mipmapped, &levels, camera)?);
    println!("check     the device and the host agree within {largest:.1} of 255");

    let mut both = RgbaImage::from_pixel(2 * camera.width + 8, camera.height, [255; 4].into());
    both.copy_from(&plain, 0, 0)?;
    both.copy_from(&mipmapped, camera.width + 8, 0)?;
    both.save(output).context(format!("cannot write {}", output.display()))?;
    println!("wrote     {}, with mipmaps on the right", std::path::absolute(output)?.display());
    Ok(())
}

#[cfg(test)]
use tests::main;

#[cfg(not(test))]
fn main() -> std::process::ExitCode {
    use std::process::ExitCode;

    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("floor: {error:#}");
            ExitCode::FAILURE
        }
    }
}
