//! The worker threads: one per host core, shared by every queue and copy of every device.
//!
//! Each worker goes round the [`Source`]s and gives each at most one time slice, so a kernel that
//! waits for another queue, a copy or the host cannot starve it.
//!
//! Whoever makes work calls [`wake`]. That costs one atomic while some worker is *searching*
//! (awake, and not running anything), since that worker is sure to go round again.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::{Result, clock, os, queue};

/// The length of a time slice, in nanoseconds.
const SLICE: u64 = 1_000_000;
/// How long a worker polls for more work before it sleeps, in nanoseconds.
const SPIN: u64 = 200_000;
/// How often a blocked source is looked at. A plain store to a signal's value wakes nobody.
const POLL: Duration = Duration::from_millis(2);

/// Something that has work for the workers.
pub(crate) trait Source: Send + Sync {
    /// Works until there is nothing to do or the worker's slice is over.
    fn work(self: Arc<Self>, worker: &mut Worker) -> Progress;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    Idle,
    /// It waits for a signal.
    Blocked,
    Ran,
}

#[derive(Default)]
pub(crate) struct Worker {
    /// When the slice ends. It starts with the first work that is found.
    deadline: Option<u64>,
    pub(crate) spare: queue::Spare,
}

impl Worker {
    /// Runs `work`, which is given the end of the slice, while not counting as a searcher.
    pub(crate) fn busy<T>(&mut self, work: impl FnOnce(&mut Self, u64) -> T) -> T {
        let deadline = *self.deadline.get_or_insert_with(|| clock::now() + SLICE);
        SEARCHING.fetch_sub(1, SeqCst);
        let result = work(self, deadline);
        if clock::now() >= deadline {
            self.deadline = Some(0);
            // Other sources may have been waiting all this while.
            wake();
        }
        SEARCHING.fetch_add(1, SeqCst);
        result
    }

    pub(crate) fn slice_is_over(&self) -> bool {
        self.deadline == Some(0)
    }
}

static SOURCES: Mutex<Vec<Arc<dyn Source>>> = Mutex::new(Vec::new());
/// Counts changes to `SOURCES`, of which each worker keeps a copy.
static SOURCES_VERSION: AtomicU64 = AtomicU64::new(0);
/// Counts calls of [`wake`].
static EPOCH: AtomicU64 = AtomicU64::new(0);
static SEARCHING: AtomicU32 = AtomicU32::new(0);
static SPINNING: AtomicU32 = AtomicU32::new(0);
static SLEEPING: AtomicU32 = AtomicU32::new(0);
/// How many sleepers have been told to wake, and already count as searching.
static SUMMONED: Mutex<u32> = Mutex::new(0);
static SUMMONS: Condvar = Condvar::new();

/// Starts the workers, unless they are running.
pub(crate) fn start(cores: u32) -> Result<()> {
    static STARTED: OnceLock<Result<()>> = OnceLock::new();
    // Half of the cores are left for the threads that are making the work.
    let spinners = (cores / 2).max(1);
    let spawn = |_| os::spawn("soft-gpu", move || serve(spinners));
    *STARTED
        .get_or_init(|| (0..cores).map(spawn).reduce(|one, other| one.or(other)).unwrap_or(Ok(())))
}

pub(crate) fn add(source: Arc<dyn Source>) {
    change_sources(|sources| sources.push(source));
}

pub(crate) fn remove(source: &dyn Source) {
    change_sources(|sources| sources.retain(|s| !std::ptr::addr_eq(Arc::as_ptr(s), source)));
}

fn change_sources(change: impl FnOnce(&mut Vec<Arc<dyn Source>>)) {
    change(&mut SOURCES.lock());
    SOURCES_VERSION.fetch_add(1, SeqCst);
}

/// Makes sure that a worker goes round the sources soon.
pub(crate) fn wake() {
    EPOCH.fetch_add(1, SeqCst);
    let needed = || SEARCHING.load(SeqCst) == 0 && SLEEPING.load(SeqCst) != 0;
    if needed() {
        let mut summoned = SUMMONED.lock();
        if needed() {
            SLEEPING.fetch_sub(1, SeqCst);
            SEARCHING.fetch_add(1, SeqCst);
            *summoned += 1;
            drop(summoned);
            SUMMONS.notify_one();
        }
    }
}

fn serve(spinners: u32) {
    crate::exec::reset_float_mode();
    let mut worker = Worker::default();
    let (mut sources, mut version) = (Vec::new(), 0);
    let mut has_worked = false;
    SEARCHING.fetch_add(1, SeqCst);
    loop {
        let epoch = EPOCH.load(SeqCst);
        if version != SOURCES_VERSION.load(SeqCst) {
            version = SOURCES_VERSION.load(SeqCst);
            sources = SOURCES.lock().clone();
        }
        let mut progress = Progress::Idle;
        for source in &sources {
            worker.deadline = None;
            progress = progress.max(Arc::clone(source).work(&mut worker));
        }
        if progress == Progress::Ran {
            has_worked = true;
            continue;
        }
        if has_worked {
            let may_spin = SPINNING.fetch_add(1, SeqCst) < spinners;
            let woken = may_spin && clock::spin(SPIN, || EPOCH.load(SeqCst) != epoch);
            SPINNING.fetch_sub(1, SeqCst);
            if woken {
                continue;
            }
        }
        // A sleeper must not keep a destroyed queue's memory alive.
        (sources, version, has_worked) = (Vec::new(), 0, false);
        sleep(epoch, progress == Progress::Blocked);
    }
}

fn sleep(epoch: u64, poll: bool) {
    let mut summoned = SUMMONED.lock();
    SLEEPING.fetch_add(1, SeqCst);
    SEARCHING.fetch_sub(1, SeqCst);
    if EPOCH.load(SeqCst) == epoch {
        if poll {
            SUMMONS.wait_while_for(&mut summoned, |summoned| *summoned == 0, POLL);
        } else {
            SUMMONS.wait_while(&mut summoned, |summoned| *summoned == 0);
        }
    }
    if *summoned > 0 {
        *summoned -= 1;
    } else {
        SEARCHING.fetch_add(1, SeqCst);
        SLEEPING.fetch_sub(1, SeqCst);
    }
}
