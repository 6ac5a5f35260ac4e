//! The ways in which a safe GPU API is known to go wrong, each tried on this one.
//!
//! What must not compile is in `rejected.md`, which runs with the crate's doctests. More cases are
//! in `api/ordering.rs`, `api/graph.rs`, `api/pools.rs`, `api/views.rs`, `texture/lifetimes.rs`,
//! `fault.rs` and `two_devices.rs`.

mod forgetting;
mod holes;
mod trust;

use std::sync::mpsc;
use std::time::Duration;

use hip::{Device, Result, Stream};

const SAMPLES: &[u8] = include_bytes!("../../kernels/samples.hipfb");

fn stream() -> Result<Stream> {
    Device::open(0)?.stream()
}

/// Holds up `stream`'s later work for so long that whatever fails to wait for it comes first.
fn delay(stream: &Stream) -> Result<()> {
    stream.on_host(|| std::thread::sleep(Duration::from_millis(30)))
}

/// Keeps `stream`'s later work from starting until the result is dropped.
fn close_gate(stream: &Stream) -> Result<mpsc::Sender<()>> {
    let (gate, opened) = mpsc::channel();
    stream.on_host(move || _ = opened.recv())?;
    Ok(gate)
}
