//! The one clock behind system, agent and profiling timestamps.

/// Ticks per second.
pub(crate) const FREQUENCY: u64 = 1_000_000_000;

/// Nanoseconds on the host's monotonic clock.
pub(crate) fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * FREQUENCY + time.tv_nsec as u64
}
