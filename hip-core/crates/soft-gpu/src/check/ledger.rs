//! The program's allocations, to the byte.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::RwLock;

use crate::exec::racy;
use crate::os::Mapping;

/// What an allocation is to the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Memory that only kernels and copies can write.
    Device,
    /// Host memory that the runtime allocated.
    Pinned,
    /// Memory that migrates.
    Managed,
    /// The program's own memory.
    Registered,
    /// Physical memory at reserved addresses.
    Mapped,
    /// A code object's variable, by its symbol.
    Variable(String),
}

/// One allocation.
pub(super) struct Block {
    pub(super) kind: Kind,
    pub(super) bytes: Range<u64>,
    /// Addresses around `bytes` that may be mapped, and that nothing but another block may use.
    zone: Range<u64>,
    freed: AtomicBool,
    /// For each byte, 1 if it has been written. Without this, all count as written.
    written: Option<Mapping>,
}

/// By start.
static BLOCKS: RwLock<BTreeMap<u64, Arc<Block>>> = RwLock::new(BTreeMap::new());
static GENERATION: AtomicU64 = AtomicU64::new(0);

fn change(change: impl FnOnce(&mut BTreeMap<u64, Arc<Block>>)) {
    let mut blocks = BLOCKS.write();
    change(&mut blocks);
    GENERATION.fetch_add(1, Release);
}

/// Changes whenever a [`Window`] may have become stale.
#[inline]
pub(super) fn generation() -> u64 {
    GENERATION.load(Acquire)
}

/// Keeps an allocation known until it is dropped.
pub struct Entry(pub(super) Arc<Block>);

impl Entry {
    /// Lets kernels reach `bytes`, but not the rest of the `zone` around them.
    pub fn new(kind: Kind, bytes: Range<u64>, zone: Range<u64>) -> Self {
        // The host writes the other kinds unseen.
        let is_tracked = kind == Kind::Device && super::tracks_writes();
        let written = is_tracked.then(|| Mapping::zeroed(bytes.end - bytes.start).ok()).flatten();
        let block = Arc::new(Block { kind, bytes, zone, freed: AtomicBool::new(false), written });
        change(|blocks| drop(blocks.insert(block.bytes.start, block.clone())));
        Self(block)
    }

    /// Makes every later access a use after free.
    pub fn free(&self) {
        change(|_| self.0.freed.store(true, Relaxed));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        change(|blocks| {
            let start = self.0.bytes.start;
            if blocks.get(&start).is_some_and(|listed| Arc::ptr_eq(listed, &self.0)) {
                blocks.remove(&start);
            }
        });
    }
}

impl Block {
    pub(super) fn is_freed(&self) -> bool {
        self.freed.load(Relaxed)
    }

    /// How many bytes lie between it and `address`.
    fn distance(&self, address: u64) -> u64 {
        self.bytes.start.saturating_sub(address).max(address.saturating_sub(self.bytes.end))
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.bytes;
        let state = if self.is_freed() { "freed " } else { "" };
        write!(f, "the {state}{}-byte ", end - start)?;
        match &self.kind {
            Kind::Device => write!(f, "device allocation"),
            Kind::Pinned => write!(f, "pinned allocation"),
            Kind::Managed => write!(f, "managed allocation"),
            Kind::Registered => write!(f, "registered range"),
            Kind::Mapped => write!(f, "mapping"),
            Kind::Variable(symbol) => write!(f, "variable {}", super::report::demangle(symbol)),
        }?;
        write!(f, " at {start:#x}")
    }
}

/// The last block that starts at or before `address`, and the first that starts after it.
fn neighbours(address: u64) -> [Option<Arc<Block>>; 2] {
    let blocks = BLOCKS.read();
    let after = address.checked_add(1).and_then(|next| blocks.range(next..).next());
    [blocks.range(..=address).next_back(), after].map(|entry| Some(entry?.1.clone()))
}

/// Counts as written all of the block at `address`, which another process may write unseen.
pub(crate) fn assume_written(address: u64) {
    if let Some(Mapping { start, len }) =
        BLOCKS.read().get(&address).and_then(|it| it.written.as_ref())
    {
        // SAFETY: the block keeps its marks while it is listed, and no reference spans them.
        unsafe { (*start as *mut u8).write_bytes(1, *len as usize) };
    }
}

/// The block that holds `address`, or else the one closest to it.
pub(super) fn nearest(address: u64) -> Option<Arc<Block>> {
    let rank = |block: &Arc<Block>| (!block.bytes.contains(&address), block.distance(address));
    neighbours(address).into_iter().flatten().min_by_key(rank)
}

/// A run of addresses that kernels may use, as far as the ledger knows.
#[derive(Clone, Default)]
pub(super) struct Window {
    pub(super) bytes: Range<u64>,
    /// `None` between zones.
    block: Option<Arc<Block>>,
}

impl Window {
    /// The one that holds `address`, unless that is out of bounds or freed.
    pub(super) fn around(address: u64) -> Option<Self> {
        let [before, after] = neighbours(address);
        if let Some(block) = before.as_ref().filter(|block| block.bytes.contains(&address)) {
            return (!block.is_freed())
                .then(|| Self { bytes: block.bytes.clone(), block: before.clone() });
        }
        let start = before.map_or(0, |block| block.zone.end);
        let bytes = start..after.map_or(u64::MAX, |block| block.zone.start);
        bytes.contains(&address).then_some(Self { bytes, block: None })
    }

    /// Whether it has all from `first` to `bytes` past `last`.
    #[inline]
    pub(super) fn holds(&self, first: u64, last: u64, bytes: u32) -> bool {
        self.bytes.start <= first && self.bytes.end.saturating_sub(last) >= bytes.into()
    }

    /// The marks of `len` bytes at `address`, if they are all here and are tracked.
    #[inline]
    fn marks(&self, address: u64, len: u64) -> Option<*mut u8> {
        let marks = self.block.as_ref()?.written.as_ref()?;
        let offset = address.checked_sub(self.bytes.start)?;
        (len <= marks.len.checked_sub(offset)?).then(|| (marks.start + offset) as *mut u8)
    }

    /// A bit for each of at most 16 bytes at `address`, which says that it has been written.
    pub(super) fn written(&self, address: u64, bytes: u32) -> u16 {
        let Some(marks) = self.marks(address, bytes.into()) else { return u16::MAX };
        // SAFETY: the block keeps a mark for each of those bytes.
        let bit = |byte| (unsafe { racy::read(marks, byte, 1) } as u16) << byte;
        (0..bytes as usize).map(bit).sum()
    }

    /// Undoes [`Self::written`].
    pub(super) fn set_written(&self, address: u64, bytes: u32, bits: u16) {
        let Some(marks) = self.marks(address, bytes.into()) else { return };
        for byte in 0..bytes as usize {
            // SAFETY: the block keeps a mark for each of those bytes.
            unsafe { racy::write(marks, byte, 1, (bits >> byte & 1).into()) };
        }
    }
}

/// The record of which bytes of one side of a transfer have been written.
pub(crate) struct Shadow {
    window: Window,
    address: u64,
}

impl Shadow {
    /// For the side that starts at `address`, if writes to it are tracked.
    pub(crate) fn at(address: u64) -> Option<Self> {
        super::tracks_writes().then(|| Some(Self { window: Window::around(address)?, address }))?
    }

    /// Notes that `len` bytes at `offset` now hold what `from` does at its own offset, or else
    /// something that counts as written.
    pub(crate) fn receive(&self, offset: u64, len: u64, from: Option<(&Self, u64)>) {
        let marks = |side: &Self, offset| side.window.marks(side.address + offset, len);
        let Some(to) = marks(self, offset) else { return };
        // SAFETY: each side's block keeps a mark for each of those bytes.
        unsafe {
            match from.and_then(|(from, offset)| marks(from, offset)) {
                Some(from) => to.copy_from(from, len as usize),
                None => to.write_bytes(1, len as usize),
            }
        }
    }
}
