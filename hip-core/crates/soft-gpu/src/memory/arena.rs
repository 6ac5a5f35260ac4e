//! Device memory: one sparse `memfd`, and the addresses that devices know it by.
//!
//! Device addresses are a reservation that the host cannot touch. The agent reaches the bytes
//! through one alias of the whole file, so allocating makes no system call, and each page is
//! mapped, and counted, once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_sys::hsa::HSA_STATUS_ERROR_OUT_OF_RESOURCES;
use parking_lot::Mutex;
use shared_file::Locator;

use super::Span;
use crate::Result;
use crate::os::{self, Mapping};

/// Blocks start at multiples of this, with at least this much unmapped space after each.
const GAP: u64 = 64 << 10;
/// AMD's driver aligns a block of at least this size to it, and its device `malloc` counts on that.
const HUGE_PAGE: u64 = 2 << 20;

pub(super) struct Arena {
    pub(super) addresses: Mapping,
    file: File,
    alias: Mapping,
    free: Mutex<FreeList>,
}

impl Arena {
    /// Reserves room for `capacity` bytes and their gaps, or less if the address space is limited.
    pub(super) fn new(capacity: u64) -> Result<Arc<Self>> {
        // SAFETY: the name is a C string, and a new descriptor has no other owner.
        let file = unsafe {
            match libc::memfd_create(c"soft-gpu".as_ptr(), libc::MFD_CLOEXEC) {
                -1 => return Err(HSA_STATUS_ERROR_OUT_OF_RESOURCES),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        // Growing a file past its limit raises a signal, and the program needs address space too.
        let limit = os::limit(libc::RLIMIT_FSIZE).min(os::limit(libc::RLIMIT_AS) / 4);
        let sizes = (0..12).map(|halvings| ((capacity * 4).min(limit) >> halvings) / GAP * GAP);
        let reserve = |size| -> Option<Arc<Self>> {
            let addresses = Mapping::inaccessible(size).ok()?;
            let alias = Mapping::shared(file.as_fd(), size).ok()?;
            file.set_len(size).ok()?;
            // The first block gets a gap before it too.
            let first = (addresses.start + GAP).next_multiple_of(GAP);
            let mut free = FreeList::default();
            free.give(first, addresses.start + size - first);
            Some(Arc::new(Self {
                addresses,
                file: file.try_clone().ok()?,
                alias,
                free: Mutex::new(free),
            }))
        };
        sizes
            .filter(|&size| size > 2 * GAP)
            .find_map(reserve)
            .ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    }

    /// Takes `len` zeroed bytes, a whole number of pages.
    pub(super) fn allocate(self: &Arc<Self>, len: u64) -> Result<Block> {
        let alignment = if len >= HUGE_PAGE { HUGE_PAGE } else { GAP };
        let start = self.free.lock().take_aligned(footprint(len), alignment);
        let start = start.ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        let host = (self.alias.start + (start - self.addresses.start)) as *mut u8;
        let (span, arena) = (Span { start, len, host, writable: true }, self.clone());
        let (is_moved, is_imported, file) = Default::default();
        Ok(Block { span, arena, is_moved, is_imported, file })
    }
}

fn footprint(len: u64) -> u64 {
    len.next_multiple_of(GAP) + GAP
}

/// Part of the arena. Dropping it gives its pages back to the system.
pub(super) struct Block {
    pub(super) span: Span,
    arena: Arc<Arena>,
    /// Whether its part of the alias shows a file other than the arena's.
    is_moved: AtomicBool,
    pub(super) is_imported: bool,
    /// That file, if the block can be exported.
    pub(super) file: Mutex<Option<(File, Locator)>>,
}

impl Block {
    fn offset(&self) -> u64 {
        self.span.start - self.arena.addresses.start
    }

    pub(super) fn is_moved(&self) -> bool {
        self.is_moved.load(Ordering::Relaxed)
    }

    /// Takes its bytes from the start of `file` from now on.
    ///
    /// # Safety
    /// Nothing needs its present bytes, and the file is no shorter and cannot shrink.
    pub(super) unsafe fn show(&self, file: &File) -> Result<()> {
        // SAFETY: this part of the alias is the block's own.
        unsafe { os::map_over(file.as_fd(), 0, self.span.host as u64, self.span.len) }?;
        self.is_moved.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Copies the pages that have been touched to `file`, which is blank, and then shows that.
    ///
    /// # Safety
    /// Nothing writes the block meanwhile, and the file is no shorter and cannot shrink.
    pub(super) unsafe fn move_to(&self, file: &File) -> Result<()> {
        let (first, end) = (self.offset(), self.offset() + self.span.len);
        let mut next = first;
        while let Some(run) = os::next_data(self.arena.file.as_fd(), next)
            && run.start < end
        {
            next = run.end.min(end);
            let (offset, len) = (run.start - first, (next - run.start) as usize);
            // SAFETY: the run is inside the block, which holds still.
            let bytes =
                unsafe { std::slice::from_raw_parts(self.span.host.add(offset as usize), len) };
            file.write_all_at(bytes, offset).map_err(|_| HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        }
        // SAFETY: the file has the same bytes now.
        unsafe { self.show(file) }
    }

    /// Gives back its pages in the arena's file.
    pub(super) fn release_old_pages(&self) {
        os::punch(self.arena.file.as_fd(), self.offset(), self.span.len);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.release_old_pages();
        let (file, Span { host, len, .. }) = (self.arena.file.as_fd(), self.span);
        if self.is_moved()
            // SAFETY: this part of the alias is this block's alone, and it is going.
            && unsafe { os::map_over(file, self.offset(), host as u64, len) }.is_err()
        {
            // The next block here would be another process's too.
            return;
        }
        self.arena.free.lock().give(self.span.start, footprint(self.span.len));
    }
}

/// Unused ranges, no two of them adjacent.
#[derive(Default)]
pub(super) struct FreeList {
    by_start: BTreeMap<u64, u64>,
    by_len: BTreeSet<(u64, u64)>,
}

impl FreeList {
    /// Takes from the smallest range that has room at a multiple of `alignment`.
    pub(super) fn take_aligned(&mut self, len: u64, alignment: u64) -> Option<u64> {
        let start = self.by_len.range((len, 0)..).find_map(|&(found, start)| {
            Some(start.next_multiple_of(alignment)).filter(|first| first + len <= start + found)
        })?;
        self.take_at(start, len).then_some(start)
    }

    /// Takes this very range, and says whether it was free.
    pub(super) fn take_at(&mut self, start: u64, len: u64) -> bool {
        let below = self.by_start.range(..=start).next_back();
        let below = below.map(|(&first, &found)| (first, first + found));
        let Some((first, end)) = below.filter(|(_, end)| len <= end.saturating_sub(start)) else {
            return false;
        };
        self.remove(first);
        for (from, to) in [(first, start), (start + len, end)] {
            if from < to {
                self.give(from, to - from);
            }
        }
        true
    }

    pub(super) fn give(&mut self, mut start: u64, len: u64) {
        let end = start + len + self.remove(start + len);
        if let Some((&before, &len)) = self.by_start.range(..start).next_back()
            && before + len == start
        {
            start -= self.remove(before);
        }
        self.by_start.insert(start, end - start);
        self.by_len.insert((end - start, start));
    }

    /// Removes the range at `start` and returns its length, which is 0 if there is none.
    fn remove(&mut self, start: u64) -> u64 {
        let len = self.by_start.remove(&start).unwrap_or(0);
        self.by_len.remove(&(len, start));
        len
    }
}

#[cfg(test)]
mod tests {
    use super::FreeList;

    #[test]
    fn freed_neighbours_merge_in_any_order() {
        for order in [[0, 1, 2], [2, 1, 0], [0, 2, 1], [1, 0, 2]] {
            let mut list = FreeList::default();
            list.give(100, 30);
            let starts = [(); 3].map(|()| list.take_aligned(10, 1).unwrap());
            assert_eq!((starts, list.take_aligned(1, 1)), ([100, 110, 120], None));
            order.into_iter().for_each(|index| list.give(starts[index], 10));
            assert_eq!(list.take_aligned(30, 1), Some(100));
        }
    }
}
