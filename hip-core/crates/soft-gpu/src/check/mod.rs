//! Finds the bugs in kernels: bad addresses, races in LDS, and reads of what was never written.
//!
//! The client [`start`]s this before it loads code, and keeps an [`Entry`] for each allocation that
//! it hands out. Mapped memory that no entry covers is the client's own, and any access to it
//! passes.
//!
//! A checked program has one more step before each access, which shows it to the workgroup's
//! [`Monitor`]. An unchecked program has none, and so costs nothing.

mod ledger;
mod module;
mod monitor;
mod owners;
mod races;
mod report;
mod site;
mod waits;

use std::sync::OnceLock;

pub use ledger::{Entry, Kind};
pub(crate) use ledger::{Shadow, assume_written};
pub(crate) use module::Listed;
pub(crate) use monitor::Monitor;
use parking_lot::RwLock;
pub use report::leak;
use rustc_hash::FxHashMap;
pub(crate) use site::{Action, Site, Subject};
pub(crate) use waits::waits;

use crate::os::PAGE;

/// How much is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Addresses and races.
    Accesses,
    /// Also reads of memory that was never written.
    All,
}

static LEVEL: OnceLock<Level> = OnceLock::new();
/// The entries that the agent keeps in the client's stead, by address.
static UNAIDED: OnceLock<RwLock<FxHashMap<u64, Entry>>> = OnceLock::new();
/// The descriptors of the kernels that [`trust`] has named.
static TRUSTED: RwLock<Vec<u64>> = RwLock::new(Vec::new());

/// Checks the kernels of all code that is loaded from now on. The first call decides the level.
pub fn start(level: Level) {
    LEVEL.get_or_init(|| level);
}

/// Checks addresses and races for a client that keeps no entries, taking each allocation that it
/// makes for one of the program's.
pub fn start_unaided() {
    start(Level::Accesses);
    UNAIDED.get_or_init(RwLock::default);
}

/// Notes memory that the client has allocated.
pub(crate) fn allocated(kind: Kind, start: u64, len: u64) {
    if let Some(entries) = UNAIDED.get() {
        let zone = start..(start + len).next_multiple_of(PAGE);
        entries.write().insert(start, Entry::new(kind, start..start + len, zone));
    }
}

/// Undoes [`allocated`], before the addresses can be used again.
pub(crate) fn released(start: u64) {
    if let Some(entries) = UNAIDED.get() {
        entries.write().remove(&start);
    }
}

/// Says that the kernel with this descriptor, which stays loaded, copies or fills for the client.
///
/// It gets no report. What it stores counts as written if what it loaded just before does.
pub fn trust(kernel: u64) {
    TRUSTED.write().push(kernel);
}

fn tracks_writes() -> bool {
    LEVEL.get() == Some(&Level::All)
}
