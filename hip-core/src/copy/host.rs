//! Copies that the host makes itself. One core moves far less than a GPU's link, so a large copy is
//! shared among several.

use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

use parking_lot::Mutex;

use super::side::Strides;
use super::staging::pieces;
use crate::config::CONFIG;
use crate::stream::workers;

/// What a thread takes at a time. It is about 10 µs of work.
const PART: usize = 64 << 10;
/// A smaller copy would be over before the helpers had woken.
const WORTH_SHARING: usize = 1 << 20;
/// A copy of this size would not stay in a core's caches.
const BEYOND_CACHES: usize = 4 << 20;
/// How long a helper looks for more. That covers the wait for a staged copy's next piece.
const LINGER: Duration = Duration::from_micros(200);

/// Half of the cores are left to the program, or to the software GPU.
static CREW: LazyLock<Crew> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    Crew::new(CONFIG.staging_threads.min(cores / 2).saturating_sub(1))
});

/// Whether other threads help with a large copy.
pub(super) fn has_helpers() -> bool {
    CREW.helpers > 0
}

/// Where a copy leaves what it writes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writes {
    Cached,
    /// This also saves reading what is about to be overwritten.
    ToMemory,
}

impl Writes {
    /// What suits a destination of this extent.
    pub(super) fn of(extent: [usize; 3]) -> Self {
        if extent.iter().product::<usize>() < BEYOND_CACHES { Self::Cached } else { Self::ToMemory }
    }
}

/// # Safety
/// Both sides are host memory, valid for `extent`, that nothing else is using.
pub(super) unsafe fn copy_on_host(to: Strides, from: Strides, extent: [usize; 3]) {
    // SAFETY: the caller's promise is the same.
    unsafe { copy_piece(to, from, extent, Writes::of(extent)) }
}

/// Copies one piece of a larger whole, which decides on the `writes`.
///
/// # Safety
/// As for [`copy_on_host`].
pub(super) unsafe fn copy_piece(to: Strides, from: Strides, extent: [usize; 3], writes: Writes) {
    let ends_before =
        |one: Strides, other: Strides| one.address + one.span(extent) <= other.address;
    let is_apart = ends_before(to, from) || ends_before(from, to);
    let sides = Sides { to, from, bypasses_caches: is_apart && writes == Writes::ToMemory };
    // SAFETY: the caller vouches for both sides, which are shared out only if they are apart.
    unsafe {
        match is_apart && extent.iter().product::<usize>() >= WORTH_SHARING {
            true => CREW.copy(sides, extent),
            false => sides.copy([0; 3], extent),
        }
    }
}

#[derive(Clone, Copy)]
struct Sides {
    to: Strides,
    from: Strides,
    /// Only for sides that do not overlap.
    bypasses_caches: bool,
}

impl Sides {
    /// # Safety
    /// Both are valid for the box at `origin`, and nothing else is using it.
    unsafe fn copy(self, origin: [usize; 3], [width, height, depth]: [usize; 3]) {
        let (to, from) = (self.to.offset(origin), self.from.offset(origin));
        for row in (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z])) {
            let target = ptr::with_exposed_provenance_mut::<u8>(to.offset(row).address);
            let source = ptr::with_exposed_provenance(from.offset(row).address);
            // SAFETY: the caller vouches for both rows, and only the second way lets them overlap.
            unsafe {
                match self.bypasses_caches {
                    true => write_through(target, source, width),
                    false => target.copy_from(source, width),
                }
            }
        }
        if self.bypasses_caches {
            // SAFETY: every x86-64 has SSE.
            unsafe { _mm_sfence() };
        }
    }
}

/// Copies whole cache lines straight to memory, and the bytes around them as usual.
///
/// # Safety
/// Both have `len` bytes and do not overlap. The caller runs a store fence before any use of `to`.
unsafe fn write_through(to: *mut u8, from: *const u8, len: usize) {
    const LINE: usize = 64;
    let start = to.align_offset(LINE).min(len);
    let end = len - (len - start) % LINE;
    // SAFETY: the three ranges make up `len` bytes, and the second is aligned in `to`.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for at in (start..end).step_by(size_of::<__m128i>()) {
            _mm_stream_si128(to.add(at).cast(), from.add(at).cast::<__m128i>().read_unaligned());
        }
        to.add(end).copy_from_nonoverlapping(from.add(end), len - end);
    }
}

/// A copy whose parts any thread may take.
struct Job {
    sides: Sides,
    parts: Vec<([usize; 3], [usize; 3])>,
    taken: AtomicUsize,
    done: AtomicUsize,
}

impl Job {
    fn take_parts(&self) {
        while let Some(&(origin, extent)) = self.parts.get(self.taken.fetch_add(1, Relaxed)) {
            // SAFETY: the part is this thread's alone, and `Crew::copy` waits until it is done.
            unsafe { self.sides.copy(origin, extent) };
            self.done.fetch_add(1, Release);
        }
    }
}

/// Threads that help with the latest job. Its owner works too, and never waits for one to wake.
struct Crew {
    helpers: usize,
    /// How many are at work, looking for work, or on their way.
    present: AtomicUsize,
    latest: Mutex<Option<Arc<Job>>>,
    /// Counts the jobs, so that a helper need not take the lock to look.
    posted: AtomicUsize,
}

impl Crew {
    const fn new(helpers: usize) -> Self {
        let (present, posted) = (AtomicUsize::new(0), AtomicUsize::new(0));
        Self { helpers, present, latest: Mutex::new(None), posted }
    }

    /// # Safety
    /// As for [`copy_on_host`], and the sides do not overlap.
    unsafe fn copy(&'static self, sides: Sides, extent: [usize; 3]) {
        if self.helpers == 0 {
            // SAFETY: the caller vouches for the box.
            return unsafe { sides.copy([0; 3], extent) };
        }
        let (parts, (taken, done)) = (pieces(extent, PART).collect(), Default::default());
        let job = Arc::new(Job { sides, parts, taken, done });
        *self.latest.lock() = Some(job.clone());
        self.posted.fetch_add(1, Release);
        self.summon();
        job.take_parts();
        while job.done.load(Acquire) < job.parts.len() {
            thread::yield_now();
        }
    }

    /// Calls one more helper, if one is missing. Each calls two in turn, which spares the owner.
    fn summon(&'static self) {
        let one_more = |present| (present < self.helpers).then_some(present + 1);
        if self.present.fetch_update(Relaxed, Relaxed, one_more).is_ok()
            && workers::run(|| self.help()).is_err()
        {
            self.present.fetch_sub(1, Relaxed);
        }
    }

    fn help(&'static self) {
        let (mut seen, mut idle_since, mut has_summoned) = (0, Instant::now(), false);
        while idle_since.elapsed() < LINGER {
            let posted = self.posted.load(Acquire);
            if std::mem::replace(&mut seen, posted) == posted {
                hint::spin_loop();
                continue;
            }
            let Some(job) = self.latest.lock().clone() else { continue };
            // Only an unfinished job calls for more, or helpers could go on calling each other.
            if job.taken.load(Relaxed) < job.parts.len()
                && !std::mem::replace(&mut has_summoned, true)
            {
                (0..2).for_each(|_| self.summon());
            }
            job.take_parts();
            idle_since = Instant::now();
        }
        self.present.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(len: usize) -> Vec<u8> {
        (0..len).map(|i| ((i as u32).wrapping_mul(0x9e37_79b9) >> 24) as u8).collect()
    }

    fn rows(bytes: *const u8, [pitch, height]: [usize; 2]) -> Strides {
        Strides::packed(bytes.expose_provenance(), [pitch, height, 1])
    }

    #[test]
    fn a_crew_copies_just_the_box_for_several_owners_at_once() {
        static THREE: Crew = Crew::new(3);
        let copy = |extent @ [width, height, depth]: [usize; 3], skew, bypasses_caches| {
            let (source, pitch) = (noise(width * height * depth), width + 37);
            let mut got = vec![0; skew + pitch * height * depth];
            let mut want = got.clone();
            for (target, row) in want[skew..].chunks_mut(pitch).zip(source.chunks(width)) {
                target[..width].copy_from_slice(row);
            }
            let to = rows(got[skew..].as_mut_ptr(), [pitch, height]);
            let from = rows(source.as_ptr(), [width, height]);
            // SAFETY: both vectors hold the box.
            unsafe { THREE.copy(Sides { to, from, bypasses_caches }, extent) };
            assert!(got == want, "{extent:?} at {skew}");
        };
        thread::scope(|scope| {
            for extent in [[1_500_001, 1, 1], [200_003, 3, 2], [70, 900, 9], [5, 40_000, 1]] {
                scope.spawn(move || (0..4).for_each(|i| copy(extent, 21 * i, i % 2 == 0)));
            }
        });
    }

    #[test]
    fn a_large_copy_may_overlap_its_source() {
        let (len, shift) = (BEYOND_CACHES + 1, 1000);
        let mut got = noise(len + shift);
        let mut want = got.clone();
        want.copy_within(..len, shift);
        let from = rows(got.as_mut_ptr(), [len, 1]);
        // SAFETY: the vector holds both sides.
        unsafe { copy_on_host(from.offset([shift, 0, 0]), from, [len, 1, 1]) };
        assert!(got == want);
    }
}
