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

/// Polls `done` for up to `nanoseconds`, and says whether it came true.
///
/// After the first moments it gives way to any thread that wants the core, which may well be the
/// thread that it waits for.
pub(crate) fn spin(nanoseconds: u64, mut done: impl FnMut() -> bool) -> bool {
    const SELFISH: u64 = 2_000;
    let start = now();
    loop {
        for _ in 0..4 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        match now() - start {
            elapsed if elapsed >= nanoseconds => return false,
            elapsed if elapsed >= SELFISH => std::thread::yield_now(),
            _ => {}
        }
    }
}
