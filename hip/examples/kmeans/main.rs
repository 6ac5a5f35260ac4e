//! Reduces a picture to a few colours by k-means on the GPU, checks the result against the host,
//! and writes it as a PNG.
//!
//! ```text
//! cargo run --release --example kmeans                    # draws its own picture
//! cargo run --release --example kmeans photo.jpg out.png 16
//! ```
//!
//! [`on_device`] is the part that uses HIP. The kernels are in `kernels/kmeans.hip`.

mod host;
#[path = "../warp/picture.rs"]
mod picture;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use hip::{Device, Grid};

const KERNELS: &[u8] = include_bytes!("../../kernels/kmeans.hipfb");
const USAGE: &str = "usage: kmeans [IN OUT.png [COLOURS]], where IN is a PNG or JPEG";

/// What the kernel's shared memory has room for.
const MOST_COLOURS: usize = 256;
const MOST_ROUNDS: usize = 50;
/// With more than one, blocks add to the global sums less often.
const PIXELS_PER_THREAD: usize = 16;

type Pixel = [u8; 4];

#[derive(Debug, PartialEq)]
struct Clustering {
    palette: Vec<Pixel>,
    /// The picture in the palette's colours.
    pixels: Vec<Pixel>,
    rounds: usize,
}

/// Moves each of `seeds` to the mean of the pixels that are nearest to it, until none moves.
fn on_device(device: Device, pixels: &[Pixel], seeds: &[Pixel]) -> Result<Clustering> {
    assert!((1..=MOST_COLOURS).contains(&seeds.len()));
    // The kernels step through the pixels with 32-bit indices.
    let (count, colours) = (i32::try_from(pixels.len())?.cast_unsigned(), seeds.len() as u32);

    let (module, stream) = (device.load(KERNELS)?, device.stream()?);
    let (assign, recentre) = (module.kernel("assign")?, module.kernel("recentre")?);
    let (mut pixels, mut palette) = (stream.upload(pixels)?, stream.upload(seeds)?);
    let mut sums = stream.zeros::<[u64; 4]>(seeds.len())?;
    let mut moved = stream.zeros::<u32>(1)?;

    // Every round is the same work, so it is captured once.
    let round = device.capture(|capture| {
        capture.fill(&mut sums, [0; 4])?;
        capture.fill(&mut moved, 0)?;
        let grid = Grid::covering(pixels.len().div_ceil(PIXELS_PER_THREAD));
        // SAFETY: it reads `count` pixels, and `palette` and `sums` have `colours` elements, for
        // which its shared memory has room.
        unsafe { capture.launch(&assign, grid, (&pixels, count, &palette, colours, &mut sums))? };
        let arguments = (&mut palette, colours, &sums, &mut moved);
        // SAFETY: each thread below `colours` updates its own colour, and adds to `moved[0]`.
        unsafe { capture.launch(&recentre, Grid::covering(seeds.len()), arguments) }
    })?;
    let round = round.instantiate()?;

    let mut rounds = 0;
    while rounds < MOST_ROUNDS {
        stream.launch_graph(&round, ())?;
        rounds += 1;
        if stream.download(&moved)? == [0] {
            break;
        }
    }

    let grid = Grid::covering(pixels.len());
    let arguments = (&mut pixels, count, &palette, colours);
    // SAFETY: each thread below `count` updates its own pixel, and reads `colours` colours.
    unsafe { stream.launch(&module.kernel("paint")?, grid, arguments)? };
    Ok(Clustering {
        palette: stream.download(&palette)?,
        pixels: stream.download(&pixels)?,
        rounds,
    })
}

fn run(arguments: &[OsString]) -> Result<()> {
    let (input, output, colours) = match arguments {
        [] => (None, Path::new("kmeans.png"), None),
        [input, output, rest @ ..] if rest.len() < 2 => {
            (Some(Path::new(input)), Path::new(output), rest.first())
        }
        _ => bail!(USAGE),
    };
    ensure!(output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("png")), USAGE);
    let colours = colours.map_or("8".into(), |text| text.to_string_lossy());
    let Ok(colours @ 1..=MOST_COLOURS) = colours.parse() else {
        bail!("the number of colours must be from 1 to {MOST_COLOURS}, not {colours}");
    };
    let mut picture = match input {
        Some(path) => picture::read(path).context(format!("cannot read {}", path.display()))?,
        None => picture::sunset(1024, 640),
    };
    let pixels: &[Pixel] = bytemuck::cast_slice(&picture);
    let seeds = host::seeds(pixels, colours);

    let device = Device::open(0)?;
    let start = Instant::now();
    let result = on_device(device, pixels, &seeds)?;
    println!("device    {:.2?} for {} rounds on {device}", start.elapsed(), result.rounds);
    let start = Instant::now();
    let expected = host::cluster(pixels, &seeds);
    println!("host      {:.2?} on one thread", start.elapsed());
    ensure!(result == expected, "the device and the host disagree");
    println!("check     they agree on all {} pixels", pixels.len());
    let names = result.palette.iter().map(|[r, g, b, _]| format!("#{r:02x}{g:02x}{b:02x}"));
    println!("palette   {}", names.collect::<Vec<_>>().join(" "));

    picture.copy_from_slice(result.pixels.as_flattened());
    picture.save(output).context(format!("cannot write {}", output.display()))?;
    println!("wrote     {}", std::path::absolute(output)?.display());
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(&std::env::args_os().skip(1).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("kmeans: {error:#}")).map_or(1, |()| 0).into()
}
