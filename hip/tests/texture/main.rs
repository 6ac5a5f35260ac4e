//! Arrays, textures and surfaces. A test shows as ignored on a device that lacks what it needs.

/// Lists a module's tests. Those that are `extended` need more than ROCr's image extension has.
macro_rules! tests {
    (basic: [$($basic:ident),* $(,)?], extended: [$($extended:ident),* $(,)?] $(,)?) => {
        pub(crate) const TESTS: &[crate::Test] = &[
            $((stringify!($basic), $basic, false),)*
            $((stringify!($extended), $extended, true),)*
        ];
    };
}

mod arrays;
mod lifetimes;
mod mipmaps;
mod refusals;
mod sampling;
mod sparse;
mod views;

use hip::{Device, Grid, Kernel, Result, Stream, TextureBuilder};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(&Stream) -> Result<()>, bool);

fn kernel(stream: &Stream, name: &str) -> Result<Kernel> {
    stream.device().load(include_bytes!("../../kernels/textures.hipfb"))?.kernel(name)
}

/// What `reader`, a kernel of `kernels/textures.hip`, reads at each point.
fn read<const N: usize>(
    stream: &Stream,
    reader: &str,
    texture: TextureBuilder,
    points: &[[f32; N]],
) -> Result<Vec<[f32; 4]>> {
    let padded = |point: &[f32; N]| [0, 1, 2, 3].map(|i| point.get(i).copied().unwrap_or(0.0));
    let at = stream.upload(&points.iter().map(padded).collect::<Vec<_>>())?;
    let (reader, texture) = (kernel(stream, reader)?, texture.build()?);
    let mut out = stream.zeros(points.len())?;
    // SAFETY: each point has one thread and one result, and callers name the texture's own reader.
    unsafe { stream.launch(&reader, Grid::new(1, points.len()), (&texture, &at, &mut out))? };
    drop((reader, texture, at));
    stream.download(&out)
}

/// The first channel of what [`read`] gives.
fn reds<const N: usize>(
    stream: &Stream,
    reader: &str,
    texture: TextureBuilder,
    points: &[[f32; N]],
) -> Result<Vec<f32>> {
    Ok(read(stream, reader, texture, points)?.iter().map(|texel| texel[0]).collect())
}

/// 1, 2, 3 and so on, for each texel of `geometry`.
fn counting(geometry: hip::Geometry) -> Vec<f32> {
    (1..=geometry.extent().iter().product()).map(|n: usize| n as f32).collect()
}

#[track_caller]
fn assert_near(got: &[f32], want: &[f32], tolerance: f32) {
    let near = got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance);
    assert!(near && got.len() == want.len(), "{got:?} is not within {tolerance} of {want:?}");
}

fn main() -> Result<()> {
    let device = Device::open(0)?;
    let all = [arrays::TESTS, lifetimes::TESTS, mipmaps::TESTS];
    let all =
        all.into_iter().chain([refusals::TESTS, sampling::TESTS, sparse::TESTS, views::TESTS]);
    let trials = all.flatten().map(|&(name, test, extended)| {
        let can_run = device.max_texture_size().is_some() && (device.has_mipmaps() || !extended);
        Trial::test(name, move || Ok(test(&device.stream()?)?)).with_ignored_flag(!can_run)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}
