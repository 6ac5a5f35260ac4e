//! A checked kernel, and the accesses in it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use super::ledger::Block;
use super::module::{Listed, Module};

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Read,
    Write,
    Atomic,
}

/// One access in a program, and what all its runs have shown.
pub(crate) struct Site {
    pub(crate) origin: u32,
    pub(crate) action: Action,
    /// The bytes that matter, counted from its address. Compilers widen loads to words that
    /// nothing uses.
    pub(crate) bytes: Range<u32>,
    /// It is a scalar load, which fetches a whole word for any byte of it.
    pub(crate) is_scalar: bool,
    /// What it reads may tell the wave what another has done.
    pub(crate) observes: bool,
    /// It is in a loop that waits for another wave, and so acquires.
    pub(crate) waits: bool,
    /// The variable from whose address it computes its own.
    pub(super) home: Option<Arc<Block>>,
    /// Until it has, `home` may be only the neighbour that a folded offset points into.
    pub(super) has_been_home: AtomicBool,
    /// It has been repeated or followed by a fence, so it is an atomic whatever its instruction.
    pub(super) polls: AtomicBool,
    /// A bit for each kind of finding.
    pub(super) reported: AtomicU8,
}

impl Site {
    pub(crate) fn new(origin: u32, action: Action, bytes: Range<u32>) -> Self {
        let (has_been_home, polls, reported) = Default::default();
        let (is_scalar, observes, waits, home) = Default::default();
        Self {
            origin,
            action,
            bytes,
            is_scalar,
            observes,
            waits,
            home,
            has_been_home,
            polls,
            reported,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.bytes.end - self.bytes.start
    }

    /// How many of its bytes must be in bounds.
    #[inline]
    pub(super) fn reach(&self) -> u32 {
        self.len() - if self.is_scalar { 3 } else { 0 }
    }

    pub(super) fn polls(&self) -> bool {
        self.waits || self.polls.load(Relaxed)
    }
}

/// A kernel that is checked.
pub(crate) struct Subject {
    pub(super) symbol: String,
    /// The address of its descriptor.
    pub(super) descriptor: u64,
    pub(super) module: Arc<Module>,
    pub(super) sites: Vec<Site>,
}

impl Subject {
    pub(crate) fn new(symbol: &str, descriptor: u64, code: &Listed) -> Self {
        Self { symbol: symbol.into(), descriptor, module: code.module.clone(), sites: Vec::new() }
    }

    /// Returns the site's number. `anchor` is the offset in the image that its address starts from.
    pub(crate) fn add(&mut self, site: Site, anchor: Option<u64>) -> u32 {
        let home = anchor.and_then(|offset| self.module.variable_at(offset));
        self.sites.push(Site { home, ..site });
        self.sites.len() as u32 - 1
    }
}
