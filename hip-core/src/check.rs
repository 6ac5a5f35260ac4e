//! `HIP_CHECK`: what the software GPU must be told in order to check kernels.

#![cfg_attr(not(feature = "soft"), allow(unused, reason = "only the software GPU checks"))]

use std::ops::Range;
use std::sync::OnceLock;

#[cfg(feature = "soft")]
use soft_gpu::check::{self as checker, Entry, Kind, Level};

use crate::BackendKind;
use crate::config::{CONFIG, Checks, Choice, notify};
use crate::memory::{Origin, PAGE};

/// Set once the software GPU has been told to check.
static ACTIVE: OnceLock<Checks> = OnceLock::new();

/// The back end to open. Whoever asks for checks and names none wants the one that has them.
pub(crate) fn choice() -> &'static Choice {
    static SOFT: Choice = Choice::Only(BackendKind::Soft);
    if CONFIG.check == Checks::Off || CONFIG.backend != Choice::Auto || !cfg!(feature = "soft") {
        return &CONFIG.backend;
    }
    notify("HIP_CHECK is set, so using the software GPU");
    &SOFT
}

/// Turns on the checks that were asked for, before any code is loaded.
pub(crate) fn start(backend: BackendKind) {
    match (CONFIG.check, backend) {
        (Checks::Off, _) => {}
        #[cfg(feature = "soft")]
        (checks, BackendKind::Soft) => {
            checker::start(if checks == Checks::All { Level::All } else { Level::Accesses });
            ACTIVE.get_or_init(|| checks);
            // A linker takes from an archive only what something refers to.
            std::hint::black_box(&AT_UNLOAD);
        }
        _ => notify(&format!("HIP_CHECK has no effect on {backend}; it needs HIP_BACKEND=soft")),
    }
}

pub(crate) fn is_on() -> bool {
    ACTIVE.get().is_some()
}

/// Says that the kernel with this descriptor is the runtime's own copy or fill.
pub(crate) fn trust(kernel: u64) {
    #[cfg(feature = "soft")]
    if is_on() {
        checker::trust(kernel);
    }
}

/// Unlike a handler for `atexit`, this runs after the destructors of the program's statics, which
/// may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = {
    extern "C" fn report_leaks() {
        if ACTIVE.get() == Some(&Checks::All) && !crate::runtime::forked() {
            crate::memory::report_leaks();
        }
    }
    report_leaks
};

/// Keeps a range that the program sees known to the checks.
pub(crate) struct Bounds {
    #[cfg(feature = "soft")]
    entry: Entry,
}

impl Bounds {
    /// For `size` bytes at the device address `address`. No other memory lies in their pages or in
    /// the `spare` bytes after them, unless it has bounds too. `None` unless checks are on.
    pub(crate) fn new(origin: Origin, address: usize, size: usize, spare: usize) -> Option<Self> {
        let wide = |range: Range<usize>| range.start as u64..range.end as u64;
        let end = address + size;
        is_on().then(|| Self {
            #[cfg(feature = "soft")]
            entry: Entry::new(
                match origin {
                    Origin::Device | Origin::Variable | Origin::Graph => Kind::Device,
                    Origin::Pinned | Origin::Signal => Kind::Pinned,
                    Origin::Managed => Kind::Managed,
                    Origin::Registered => Kind::Registered,
                    Origin::Mapped => Kind::Mapped,
                },
                wide(address..end),
                wide(address / PAGE * PAGE..(end + spare).next_multiple_of(PAGE)),
            ),
        })
    }

    /// Makes every later access a use after free.
    pub(crate) fn free(&self) {
        #[cfg(feature = "soft")]
        self.entry.free();
    }

    pub(crate) fn report_leak(&self) {
        #[cfg(feature = "soft")]
        checker::leak(&self.entry);
    }
}
