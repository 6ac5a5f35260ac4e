//! The benchmarks. Their figures are reported, and never decide the verdict.

use std::time::{Duration, Instant};

use anyhow::Result;
use hip::{Grid, Stream};

use super::kernel;

type Benchmark = fn(&Stream) -> Result<f64>;

/// Each one's name, unit and code.
pub(super) const ALL: &[(&str, &str, Benchmark)] = &[
    ("launch_and_wait", "us", |stream| launches(stream, 1)),
    ("queued_launch", "us", |stream| launches(stream, 200)),
    ("pageable_upload", "GB/s", pageable_upload),
    ("pinned_upload", "GB/s", pinned_upload),
    ("pinned_download", "GB/s", pinned_download),
    ("kernel_bandwidth", "GB/s", kernel_bandwidth),
];

const DURATION: Duration = Duration::from_millis(500);

/// How many bytes a copy moves.
const SIZE: usize = 64 << 20;

/// The median of the seconds that `work` and a wait for it take, after one run to warm up.
fn seconds(stream: &Stream, mut work: impl FnMut() -> hip::Result<()>) -> Result<f64> {
    let mut once = || {
        let start = Instant::now();
        work().and_then(|()| stream.synchronize()).map(|()| start.elapsed())
    };
    once()?;
    let (start, mut times) = (Instant::now(), vec![once()?]);
    while start.elapsed() < DURATION {
        times.push(once()?);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64())
}

fn bandwidth(stream: &Stream, bytes: usize, work: impl FnMut() -> hip::Result<()>) -> Result<f64> {
    Ok(bytes as f64 / seconds(stream, work)? / 1e9)
}

fn launches(stream: &Stream, batch: u32) -> Result<f64> {
    let (xorshift, mut state) = (kernel(stream, "xorshift")?, stream.zeros::<u32>(1)?);
    // SAFETY: the one thread updates the one word.
    let mut launch = |_| unsafe { stream.launch(&xorshift, Grid::new(1, 1), (&mut state, 0_u32)) };
    Ok(seconds(stream, || (0..batch).try_for_each(&mut launch))? * 1e6 / f64::from(batch))
}

fn pageable_upload(stream: &Stream) -> Result<f64> {
    let (host, mut device) = (vec![1_u8; SIZE], stream.zeros(SIZE)?);
    bandwidth(stream, SIZE, || stream.copy(&mut device, &host))
}

fn pinned_upload(stream: &Stream) -> Result<f64> {
    let (host, mut device) = (stream.device().pinned::<u8>(SIZE)?, stream.zeros(SIZE)?);
    bandwidth(stream, SIZE, || stream.copy(&mut device, &host))
}

fn pinned_download(stream: &Stream) -> Result<f64> {
    let (mut host, device) = (stream.device().pinned::<u8>(SIZE)?, stream.zeros(SIZE)?);
    bandwidth(stream, SIZE, || stream.copy(&mut host, &device))
}

/// The buffers outgrow a GPU's caches, unless its memory is small.
fn kernel_bandwidth(stream: &Stream) -> Result<f64> {
    let saxpy = kernel(stream, "saxpy")?;
    let len = (4 * SIZE).min(stream.device().total_memory() / 32) / size_of::<f32>();
    let (x, mut y) = (stream.zeros::<f32>(len)?, stream.zeros::<f32>(len)?);
    // It reads both buffers and writes one.
    bandwidth(stream, 3 * len * size_of::<f32>(), || {
        // SAFETY: `saxpy` reads `x[i]` and updates `y[i]` for each `i` below `len`.
        unsafe { stream.launch(&saxpy, Grid::covering(len), (len as u32, 2.0_f32, &x, &mut y)) }
    })
}
