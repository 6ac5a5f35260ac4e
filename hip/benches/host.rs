//! What the runtime costs the host, on the back end that `HIP_BACKEND` chooses.

use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use hip::{Device, Grid, Result, Stream};

const SAMPLES: &[u8] = include_bytes!("../kernels/samples.hipfb");

/// Times `call` alone, in bursts too short to fill a queue.
fn queueing(criterion: &mut Criterion, name: &str, stream: &Stream, mut call: impl FnMut()) {
    const BURST: u64 = 50;
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|calls| {
            let mut total = Duration::ZERO;
            for done in (0..calls).step_by(BURST as usize) {
                let start = Instant::now();
                (done..calls.min(done + BURST)).for_each(|_| call());
                total += start.elapsed();
                stream.synchronize().unwrap();
            }
            total
        });
    });
}

fn launches(criterion: &mut Criterion, stream: &Stream) -> Result<()> {
    let kernel = stream.device().load(SAMPLES)?.kernel("xorshift")?;
    let state = stream.zeros::<u32>(1)?;
    // SAFETY: the kernel touches one `u32`.
    let launch = || unsafe { stream.launch(&kernel, Grid::new(1, 1), (&state, 1u32)).unwrap() };
    queueing(criterion, "launch", stream, launch);
    queueing(criterion, "record_event", stream, || drop(stream.record().unwrap()));
    criterion.bench_function("launch_and_wait", |bencher| {
        bencher.iter(|| {
            launch();
            stream.synchronize().unwrap();
        });
    });
    Ok(())
}

fn resources(criterion: &mut Criterion, stream: &Stream) {
    let device = stream.device();
    queueing(criterion, "zeros_4KiB", stream, || drop(stream.zeros::<u8>(4096).unwrap()));
    criterion.bench_function("create_stream", |bencher| bencher.iter(|| device.stream().unwrap()));
    criterion
        .bench_function("load_module", |bencher| bencher.iter(|| device.load(SAMPLES).unwrap()));
}

fn copies(criterion: &mut Criterion, stream: &Stream, name: &str, bytes: usize) -> Result<()> {
    let (mut host, mut buffer) = (vec![1u8; bytes], stream.zeros(bytes)?);
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Bytes(bytes as u64));
    group.bench_function("to_device", |b| b.iter(|| stream.copy(&mut buffer, &host).unwrap()));
    group.bench_function("to_host", |b| b.iter(|| stream.copy(&mut host, &buffer).unwrap()));
    group.finish();
    Ok(())
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .configure_from_args();
    let stream = Device::open(0)?.stream()?;
    launches(&mut criterion, &stream)?;
    resources(&mut criterion, &stream);
    copies(&mut criterion, &stream, "copy_4B", 4)?;
    copies(&mut criterion, &stream, "copy_16MiB", 16 << 20)?;
    criterion.final_summary();
    Ok(())
}
