//! Swirls a picture on the GPU, checks the result against the host, and writes it as a PNG.
//!
//! ```text
//! cargo run --release --example warp                      # draws its own picture
//! cargo run --release --example warp photo.jpg out.png
//! ```
//!
//! [`on_device`] is the part that uses HIP. The kernels are in `kernels/warp.hip`.

mod picture;
mod swirl;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hip::{AddressMode::Mirror, Array, Device, Grid};
use image::RgbaImage;

use swirl::Swirl;

/// Machine code for the common AMD GPUs. It also runs on NVIDIA GPUs and on the software GPU.
const KERNELS: &[u8] = include_bytes!("../../kernels/warp.hipfb");

/// How far a channel may be from the host's value, out of 255. Texture units keep 8 fractional
/// bits of each coordinate, and the kernel computes in single precision.
const TOLERANCE: u8 = 4;

/// Swirls `picture`, and says how long the upload, the kernel and the download took.
fn on_device(device: &Device, picture: &RgbaImage) -> Result<(RgbaImage, [Duration; 3])> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let pixels: &[[u8; 4]] = bytemuck::cast_slice(picture);
    let (swirl, grid) = (Swirl::over(picture), Grid::covering([width, height]));
    let fits_a_texture = device.max_texture_size().is_some_and(|[w, h]| width <= w && height <= h);

    let module = device.load(KERNELS)?;
    let warp = module.kernel(if fits_a_texture { "warp" } else { "warp_buffer" })?;
    let stream = device.stream()?;
    let mut out = stream.zeros::<[u8; 4]>(width * height)?;

    let start = stream.record()?;
    let uploaded;
    if fits_a_texture {
        let photo = Array::from_rows(&stream, pixels, width)?;
        let texture = photo.texture().linear().address(Mirror).normalized().build()?;
        uploaded = stream.record()?;
        // SAFETY: each thread writes one pixel of `out`, inside `width` x `height`.
        unsafe { stream.launch(&warp, grid, (&texture, &mut out, swirl))? };
    } else {
        let photo = stream.upload(pixels)?;
        uploaded = stream.record()?;
        // SAFETY: as above, and each read is mirrored into `photo`, which has the same size.
        unsafe { stream.launch(&warp, grid, (&photo, &mut out, swirl))? };
    }
    // The kernel may still be running. `photo` has been dropped, and is freed when it is done.
    let swirled = stream.record()?;

    let mut result = RgbaImage::new(picture.width(), picture.height());
    stream.copy(bytemuck::cast_slice_mut(&mut result), &out)?;
    let end = stream.record()?;
    Ok((result, [uploaded.since(&start)?, swirled.since(&uploaded)?, end.since(&swirled)?]))
}

/// Returns the largest difference in any channel, unless it is over [`TOLERANCE`].
fn compare(device: &RgbaImage, host: &RgbaImage) -> Result<u8> {
    let mut largest = 0;
    for ((x, y, got), want) in device.enumerate_pixels().zip(host.pixels()) {
        let (got, want) = (got.0, want.0);
        largest = (0..4).map(|channel| got[channel].abs_diff(want[channel])).fold(largest, u8::max);
        ensure!(largest <= TOLERANCE, "at ({x}, {y}) the device has {got:?}, the host {want:?}");
    }
    Ok(largest)
}

fn run(arguments: &[PathBuf]) -> Result<()> {
    let (input, output) = match arguments {
        [] => (None, Path::new("warp.png")),
        [input, output] => (Some(input), output.as_path()),
        _ => bail!("usage: warp [IN OUT], where IN is a PNG or JPEG and OUT is the PNG to write"),
    };
    let is_png = output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("png"));
    ensure!(is_png, "the result is a PNG, so its name must end in .png: {}", output.display());
    let picture = match input {
        Some(path) => picture::read(path).context(format!("cannot read {}", path.display()))?,
        None => picture::sunset(1024, 640),
    };

    let device = Device::open(0)?;
    println!("device    {device}");
    println!("picture   {} x {}", picture.width(), picture.height());

    let (result, [upload, kernel, download]) = on_device(&device, &picture)?;
    println!("upload    {upload:.2?}");
    println!("kernel    {kernel:.2?}, with the set-up of its first launch");
    println!("download  {download:.2?}");

    let start = Instant::now();
    let expected = Swirl::over(&picture).on_host(&picture);
    println!("host      {:.2?} on one thread", start.elapsed());
    let largest = compare(&result, &expected)?;
    println!("check     the device and the host agree within {largest} of 255");

    result.save(output).context(format!("cannot write {}", output.display()))?;
    println!("wrote     {}", std::path::absolute(output)?.display());
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("warp: {error:#}");
            ExitCode::FAILURE
        }
    }
}
