//! The safe API, on the back end that `HIP_BACKEND` chooses. The binary needs no other file.

mod boxes;
mod graph;
mod growable;
mod ipc;
mod launch;
mod memory;
mod ndarrays;
mod ordering;
mod pools;
mod shared;
mod views;

use std::fmt::Debug;

use hip::{Argument, Device, ErrorCode, Grid, Module, Result, Stream};

const SAMPLES: &[u8] = include_bytes!("../../kernels/samples.hipfb");

/// Enough that whatever fails to wait for the kernel sees the old value.
const SLOW_STEPS: u32 = 200_000;

fn setup() -> Result<(Stream, Module)> {
    let device = Device::open(0)?;
    Ok((device.stream()?, device.load(SAMPLES)?))
}

/// Queues a slow kernel that replaces the first element of `state` as [`slow_result`] does.
fn slow_step(stream: &Stream, module: &Module, state: impl Argument) -> Result<()> {
    // SAFETY: the kernel touches one `u32`, and every caller passes at least one.
    unsafe { stream.launch(&module.kernel("xorshift")?, Grid::new(1, 1), (state, SLOW_STEPS)) }
}

fn slow_result(state: u32) -> u32 {
    (0..SLOW_STEPS).fold(state, |mut x, _| {
        x ^= x << 13;
        x ^= x >> 17;
        x ^ (x << 5)
    })
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, code: ErrorCode, mentions: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    for text in mentions {
        assert!(error.to_string().contains(text), "{error} does not mention {text}");
    }
}

#[test]
fn a_device_describes_itself() -> Result<()> {
    let device = Device::open(0)?;
    assert!(device.architecture().starts_with("gfx"));
    assert!(device.to_string().contains(device.name()));
    assert!((1..=device.total_memory()).contains(&device.free_memory()?));
    assert!([32, 64].contains(&device.wave_size()));
    assert_eq!(device.stream()?.device(), device);
    Ok(())
}

#[test]
fn a_kernels_occupancy_falls_as_its_shared_memory_grows() -> Result<()> {
    let (stream, module) = setup()?;
    let (kernel, device) = (module.kernel("reverse")?, stream.device());
    let best = kernel.occupancy(0)?;
    assert_eq!(best.block as i32, kernel.attributes()?.maxThreadsPerBlock);
    let blocks = device.properties().maxThreadsPerMultiProcessor as u32 / best.block;
    assert_eq!(best.grid, blocks * device.multiprocessors() as u32);
    assert!((1..kernel.resident_blocks(64, 0)?).contains(&kernel.resident_blocks(64, 60_000)?));
    assert_fails(kernel.resident_blocks(0, 0), ErrorCode::InvalidValue, &["thread"]);
    Ok(())
}

#[test]
fn a_stack_that_is_too_large_leaves_the_old_size() -> Result<()> {
    let device = Device::open(0)?;
    device.set_stack_size(2040)?;
    assert_fails(device.set_stack_size(1 << 30), ErrorCode::InvalidValue, &["1073741824"]);
    assert_eq!(device.stack_size(), 2048);
    Ok(())
}

#[test]
fn a_heap_that_is_too_large_leaves_the_old_size() -> Result<()> {
    let device = Device::open(0)?;
    device.set_heap_size(12 << 20)?;
    assert_fails(device.set_heap_size(1 << 50), ErrorCode::InvalidValue, &["1125899906842624"]);
    assert_eq!(device.heap_size(), 12 << 20);
    Ok(())
}

#[test]
fn a_device_past_the_last_is_refused() -> Result<()> {
    let count = Device::count()?;
    assert_fails(Device::open(count), ErrorCode::InvalidDevice, &[&count.to_string()]);
    assert_fails(Device::open(1 << 32), ErrorCode::InvalidDevice, &[]);
    Ok(())
}
