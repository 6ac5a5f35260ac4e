//! Device memory: one sparse `memfd`, and the addresses that devices know it by.
//!
//! Device addresses are a reservation that the host cannot touch. The agent reaches the bytes
//! through one alias of the whole file, so allocating makes no system call, and each page is
//! mapped, and counted, once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::fd::{AsFd, FromRawFd};
use std::sync::Arc;

use hip_sys::hsa::HSA_STATUS_ERROR_OUT_OF_RESOURCES;
use parking_lot::Mutex;

use super::Span;
use crate::Result;
use crate::os::{self, Mapping};

/// Blocks start at multiples of this, with at least this much unmapped space after each.
const GAP: u64 = 64 << 10;

pub(super) struct Arena {
    pub(super) addresses: Mapping,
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
            Some(Arc::new(Self { addresses, alias, free: Mutex::new(free) }))
        };
        sizes
            .filter(|&size| size > 2 * GAP)
            .find_map(reserve)
            .ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    }

    /// Takes `len` zeroed bytes, a whole number of pages.
    pub(super) fn allocate(self: &Arc<Self>, len: u64) -> Result<Block> {
        let start =
            self.free.lock().take(footprint(len)).ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        let host = (self.alias.start + (start - self.addresses.start)) as *mut u8;
        Ok(Block { span: Span { start, len, host, writable: true }, arena: self.clone() })
    }
}

fn footprint(len: u64) -> u64 {
    len.next_multiple_of(GAP) + GAP
}

/// Part of the arena. Dropping it gives its pages back to the system.
pub(super) struct Block {
    pub(super) span: Span,
    arena: Arc<Arena>,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: these pages are this block's alone, and it is going.
        unsafe { os::advise(self.span.host as u64, self.span.len, libc::MADV_REMOVE) };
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
    fn take(&mut self, len: u64) -> Option<u64> {
        self.take_aligned(len, 1)
    }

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
            let starts = [(); 3].map(|()| list.take(10).unwrap());
            assert_eq!((starts, list.take(1)), ([100, 110, 120], None));
            order.into_iter().for_each(|index| list.give(starts[index], 10));
            assert_eq!(list.take(30), Some(100));
        }
    }
}
