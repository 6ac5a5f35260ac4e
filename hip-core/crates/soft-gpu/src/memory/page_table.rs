//! A device's page table: the only way from a device address to bytes.
//!
//! A worker holds a [`View`] for one time slice, and changing the table waits for every view to
//! end. So a span that was found through a view stays valid for as long as that view lasts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{RwLock, RwLockReadGuard};

use super::sparse;

/// A run of device addresses, and where the host finds their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u64,
    pub(crate) len: u64,
    /// The byte at `start`. Other threads write this memory, so make no reference to it.
    pub(crate) host: *mut u8,
    pub(crate) writable: bool,
}

// SAFETY: a span only describes memory; whoever dereferences `host` answers for that access.
unsafe impl Send for Span {}
// SAFETY: as above.
unsafe impl Sync for Span {}

impl Span {
    /// Holds no address.
    pub(crate) const EMPTY: Self =
        Self { start: 0, len: 0, host: std::ptr::null_mut(), writable: false };

    /// Host memory that devices know by the same address.
    pub(crate) fn identity(start: u64, len: u64, writable: bool) -> Self {
        Self { start, len, host: start as *mut u8, writable }
    }

    fn end(&self) -> u64 {
        self.start + self.len
    }

    /// This span and `next` as one, if it goes on where this ends and has the same rights.
    fn join(self, next: Self) -> Option<Self> {
        let after = (self.end(), self.host.wrapping_add(self.len as usize), self.writable);
        let len = self.len + next.len;
        (after == (next.start, next.host, next.writable)).then_some(Self { len, ..self })
    }

    /// Where the host finds `len` bytes at `address`, if they all lie in this span.
    #[inline]
    pub(crate) fn pointer(&self, address: u64, len: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.len && len <= self.len - offset)
            .then(|| self.host.wrapping_add(offset as usize))
    }
}

#[derive(Default)]
pub(crate) struct PageTable(RwLock<Entries>);

#[derive(Default)]
struct Entries {
    /// By start and length, with how often each is mapped. Locked host ranges may overlap.
    spans: BTreeMap<(u64, u64), (Span, u32)>,
    /// The addresses of virtual memory, none of which is in `spans`.
    window: Range<u64>,
    /// What is mapped in the window, by start. Neighbours with the same rights are joined.
    runs: BTreeMap<u64, Span>,
    /// None of these addresses is in `spans` or the window.
    sparse: sparse::Ranges,
    generation: u64,
}

impl Entries {
    /// Takes a range out of the runs.
    fn cut(&mut self, Range { start, end }: Range<u64>) {
        while let Some((_, &run)) = self.runs.range(..end).next_back()
            && run.end() > start
        {
            self.runs.remove(&run.start);
            if run.end() > end {
                let host = run.host.wrapping_add((end - run.start) as usize);
                self.runs.insert(end, Span { start: end, len: run.end() - end, host, ..run });
            }
            if run.start < start {
                self.runs.insert(run.start, Span { len: start - run.start, ..run });
            }
        }
    }
}

impl PageTable {
    pub(crate) fn view(&self) -> View<'_> {
        View(self.0.read())
    }

    /// Waits for the running waves to pause, and keeps them so until the result is dropped.
    pub(super) fn pause(&self) -> impl Sized {
        self.0.write()
    }

    /// # Safety
    /// `span.host` is valid for `span.len` bytes (for writes too, if `span.writable`) until the
    /// span is unmapped, and is as aligned as `span.start`, up to 16 bytes.
    pub(crate) unsafe fn map(&self, span: Span) {
        let key = (span.start, span.len);
        self.change(|entries| entries.spans.entry(key).or_insert((span, 0)).1 += 1);
    }

    /// Undoes one [`Self::map`], after the waves that are running have paused.
    pub(crate) fn unmap(&self, span: Span) {
        let key = (span.start, span.len);
        self.change(|Entries { spans, .. }| match spans.get_mut(&key) {
            Some((_, count)) if *count > 1 => *count -= 1,
            _ => drop(spans.remove(&key)),
        });
    }

    pub(super) fn set_window(&self, window: Range<u64>) {
        self.change(|entries| entries.window = window);
    }

    /// Maps a span of the window, in place of whatever was there.
    ///
    /// # Safety
    /// As for [`Self::map`].
    pub(super) unsafe fn assign(&self, mut span: Span) {
        self.change(|entries| {
            entries.cut(span.start..span.end());
            let runs = &mut entries.runs;
            if let Some(joined) = runs.get(&span.end()).and_then(|&next| span.join(next)) {
                runs.remove(&span.end());
                span = joined;
            }
            let before = runs.range(..span.start).next_back();
            let span = before.and_then(|(_, before)| before.join(span)).unwrap_or(span);
            runs.insert(span.start, span);
        });
    }

    /// Unmaps a range of the window, after the waves that are running have paused.
    pub(super) fn clear(&self, range: Range<u64>) {
        self.change(|entries| entries.cut(range));
    }

    /// Changes the sparse ranges, after the waves that are running have paused. Releasing memory
    /// may change a table too, so `change` returns what it takes out.
    pub(crate) fn change_sparse<T>(&self, change: impl FnOnce(&mut sparse::Ranges) -> T) -> T {
        self.change(|entries| change(&mut entries.sparse))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        static GENERATIONS: AtomicU64 = AtomicU64::new(1);
        let mut entries = self.0.write();
        entries.generation = GENERATIONS.fetch_add(1, Ordering::Relaxed);
        change(&mut entries)
    }
}

/// A page table that holds still.
pub(crate) struct View<'a>(RwLockReadGuard<'a, Entries>);

impl View<'_> {
    /// The span that holds `address`.
    pub(crate) fn span(&self, address: u64) -> Option<Span> {
        if self.0.window.contains(&address) {
            let (_, run) = self.0.runs.range(..=address).next_back()?;
            return (address < run.end()).then_some(*run);
        }
        if let Some(tile) = self.sparse().tile(address, false) {
            return Some(tile);
        }
        // The first candidate is the answer, but for a fault or a lock inside another lock.
        let below = self.0.spans.range(..=(address, u64::MAX)).rev();
        below.map(|(_, (span, _))| *span).find(|span| address - span.start < span.len)
    }

    /// [`Self::span`], for writing and not for reading. The caller still checks that it is writable.
    pub(crate) fn span_to_write(&self, address: u64) -> Option<Span> {
        self.sparse().tile(address, true).or_else(|| self.span(address))
    }

    pub(crate) fn sparse(&self) -> &sparse::Ranges {
        &self.0.sparse
    }

    /// Two views with the same generation hold the same spans, so a cache may outlive a view.
    pub(crate) fn generation(&self) -> u64 {
        self.0.generation
    }
}
