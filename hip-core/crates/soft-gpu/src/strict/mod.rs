//! `HIP_SOFT_STRICT`: finds what would work here but not on hardware, whose caches are not coherent.
//!
//! Memory stays coherent. The agent only keeps a record of what a GPU's caches could hold, and ends
//! the process when someone relies on a fence that no packet has asked for. `docs/drivers.md` gives
//! the rules.
//!
//! The record is a sample: the first byte that a dispatch reads, and the first that it writes, in
//! each page. So it misses some breaches, but what it reports is an access that did happen.

mod cache;
mod tracker;

use std::ops::Range;
use std::sync::LazyLock;

use cache::Cache;
use hip_sys::hsa::*;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tracker::Footprint;
pub(crate) use tracker::{Tracked, Tracker};

use crate::runtime::Device;
use crate::signal::Signal;

/// Which rules are enforced.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Off,
    /// Those that AMD's own runtime keeps.
    Hardware,
    /// Also those that it breaks where it knows more than the agent can.
    All,
}

#[inline]
fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        match &*std::env::var_os("HIP_SOFT_STRICT").unwrap_or_default().to_string_lossy() {
            "" | "0" => Level::Off,
            "1" => Level::Hardware,
            "all" => Level::All,
            other => {
                crate::warn(&format!("ignoring HIP_SOFT_STRICT={other:?}: expected 0, 1 or all"));
                Level::Off
            }
        }
    });
    *LEVEL
}

/// Ends the process, as no status could reach whoever is at fault.
#[cold]
fn breach(what: &str) -> ! {
    crate::warn(&format!("strict: {what}"));
    std::process::abort()
}

#[derive(Default)]
struct Record {
    /// By device index.
    caches: FxHashMap<usize, Cache>,
    running: FxHashMap<Tracker, Footprint>,
}

/// The last lock to be taken. No allocation may be released under it.
static RECORD: LazyLock<Mutex<Record>> = LazyLock::new(Mutex::default);

fn with_record(change: impl FnOnce(&mut Record)) {
    if level() != Level::Off {
        change(&mut RECORD.lock());
    }
}

/// The scopes of a packet's two fences.
#[derive(Clone, Copy)]
pub(crate) struct Fences {
    pub(crate) acquire: hsa_fence_scope_t,
    pub(crate) release: hsa_fence_scope_t,
}

/// A barrier packet of `queue` passes, having waited for the signals in `after`.
pub(crate) fn barrier(device: &Device, queue: u64, fences: Fences, after: &[hsa_signal_t]) {
    with_record(|record| {
        let cache = record.caches.entry(device.index).or_default();
        after.iter().for_each(|signal| cache.pass_on(signal.handle, queue));
        cache.acquire(fences.acquire);
        cache.release(fences.release);
    });
}

/// `signal` is about to be completed: by a packet of a device's queue, or else by a copy.
pub(crate) fn completes(signal: &Signal, queue: Option<(&Device, u64)>) {
    with_record(|record| {
        let handle = signal.handle().handle;
        if !signal.is_pending() {
            breach(&format!(
                "work completes the signal {handle:#x}, which is destroyed or below 1"
            ));
        }
        record.caches.values_mut().for_each(|cache| cache.forget(handle));
        if let Some((device, queue)) = queue {
            record.caches.entry(device.index).or_default().pass_on(queue, handle);
        }
    });
}

/// The host has read `value` from a signal with acquire order, so as to use what it stands for.
#[inline]
pub(crate) fn acquired(signal: hsa_signal_t, value: i64) -> i64 {
    if level() == Level::All && value < 1 {
        with_record(|record| record.caches.values().for_each(|it| it.check_host(signal.handle)));
    }
    value
}

/// A copy engine, which looks into no cache, reads or writes the bytes at these host addresses.
#[inline]
pub(crate) fn engine(verb: &str, bytes: Range<usize>) {
    with_record(|record| record.caches.values().for_each(|it| it.check_engine(verb, &bytes)));
}

/// Two locks start at `start`. The driver finds a lock by its start alone when it unlocks.
pub(crate) fn locked_twice(start: u64, [old, new]: [u64; 2]) {
    if level() == Level::All && old != new {
        breach(&format!("locks of {old} and {new} bytes at {start:#x} could not be told apart"));
    }
}

/// ROCr's synchronous copies and fills are kernels that fence at the system's scope.
pub(crate) fn fence_all() {
    with_record(|record| record.caches.clear());
}
