//! Shared virtual memory: the host's own pages, which devices use in place, and advice about them.
//!
//! A software GPU is as near to host memory as to its own, so no page ever migrates. Advice is
//! only kept, to be given back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use hip_sys::hsa::*;
use parking_lot::Mutex;
use rangemap::RangeMap;

use super::{Allocation, Backing, Memory, Pool, Span};
use crate::Result;
use crate::check::{self, Kind};
use crate::os::{self, Mapping, PAGE};
use crate::runtime::Agent;

/// What has been said of a page.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Advice {
    pub(crate) is_coarse: bool,
    pub(crate) is_read_mostly: bool,
    pub(crate) preferred: Option<Agent>,
    pub(crate) prefetched: Option<Agent>,
    /// The set of devices that have been given access.
    pub(crate) accessible: u64,
    /// Those of them that are to use it where it lies.
    pub(crate) in_place: u64,
}

#[derive(Default)]
pub(crate) struct SharedMemory {
    /// A page that is not here has the default.
    advice: Mutex<RangeMap<u64, Advice>>,
    /// Host memory that the agent has mapped for sharing, and the size asked for, by address.
    plain: Mutex<BTreeMap<u64, (u64, Mapping)>>,
}

impl SharedMemory {
    /// The start and size of the memory from [`Memory::reserve_plain`] that holds `address`.
    pub(crate) fn plain(&self, address: u64) -> Option<(u64, u64)> {
        let plain = self.plain.lock();
        let (&start, &(len, _)) = plain.range(..=address).next_back()?;
        (address - start < len).then_some((start, len))
    }

    /// The runs of pages that make up the range, each with its advice, in no order.
    pub(crate) fn advice(&self, pages: &Range<u64>) -> Vec<(Range<u64>, Advice)> {
        runs(&self.advice.lock(), pages)
    }

    pub(crate) fn advise(&self, pages: &Range<u64>, change: impl Fn(&mut Advice)) {
        let mut all = self.advice.lock();
        for (run, mut advice) in runs(&all, pages) {
            change(&mut advice);
            if advice == Advice::default() { all.remove(run) } else { all.insert(run, advice) }
        }
    }
}

fn runs(all: &RangeMap<u64, Advice>, pages: &Range<u64>) -> Vec<(Range<u64>, Advice)> {
    let clip = |run: &Range<u64>| run.start.max(pages.start)..run.end.min(pages.end);
    let advised = all.overlapping(pages).map(|(run, &advice)| (clip(run), advice));
    advised.chain(all.gaps(pages).map(|run| (run, Advice::default()))).collect()
}

/// The allocations that share a byte with `pages`, from the last to the first.
fn overlapping(all: &BTreeMap<u64, Arc<Allocation>>, pages: &Range<u64>) -> Vec<Arc<Allocation>> {
    let below = all.range(..pages.end).rev().map(|(_, found)| found);
    below.take_while(|found| found.start + found.span.len > pages.start).cloned().collect()
}

impl Memory {
    /// Maps zeroed host memory that no device can reach until it is shared.
    pub(crate) fn reserve_plain(&self, len: u64, alignment: u64) -> Result<u64> {
        // There is at least a page to spare, so that an overrun cannot reach a neighbour.
        let alignment = alignment.max(PAGE);
        let room = len.checked_next_multiple_of(PAGE).and_then(|len| len.checked_add(alignment));
        let mapping = Mapping::zeroed(room.ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)?)?;
        self.forget_shared(mapping.start..mapping.start + mapping.len);
        let start = mapping.start.next_multiple_of(alignment);
        self.svm.plain.lock().insert(start, (len, mapping));
        check::allocated(Kind::Managed, start, len);
        Ok(start)
    }

    /// Undoes [`Self::reserve_plain`], and takes the memory from every device.
    pub(crate) fn release_plain(&self, start: u64, len: u64) -> Result<()> {
        let mut plain = self.svm.plain.lock();
        match plain.get(&start) {
            None => return Err(HSA_STATUS_ERROR_INVALID_ALLOCATION),
            Some(&(size, _)) if size != len => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
            Some((_, mapping)) => self.forget_shared(mapping.start..mapping.start + mapping.len),
        }
        check::released(start);
        plain.remove(&start);
        Ok(())
    }

    /// The whole pages around some bytes, if they are the host's own.
    pub(crate) fn shareable(&self, address: u64, len: u64) -> Result<Range<u64>> {
        let end = address.checked_add(len).filter(|_| len != 0);
        let end = end.and_then(|end| end.checked_next_multiple_of(PAGE)).ok_or(HSA_STATUS_ERROR)?;
        let pages = address / PAGE * PAGE..end;
        let is_own = os::is_mapped(pages.start, end - pages.start)
            && !self.is_device_address(address)
            && overlapping(&self.allocations.read(), &pages).iter().all(|found| found.is_shared());
        is_own.then_some(pages).ok_or(HSA_STATUS_ERROR)
    }

    /// Gives one set of devices access to [`Self::shareable`] pages, and takes it from another.
    /// Pages that have been shared together are granted together, and can be revoked only so.
    ///
    /// # Safety
    /// No device uses the pages once they are unmapped.
    pub(crate) unsafe fn share(&self, pages: &Range<u64>, grant: u64, revoke: u64) -> Result<()> {
        let mut all = self.allocations.write();
        let mut old = overlapping(&all, pages);
        old.retain(|range| range.is_shared());
        let start = old.iter().map(|range| range.start).fold(pages.start, u64::min);
        let end = old.iter().map(|range| range.start + range.len).fold(pages.end, u64::max);
        let had = old.iter().fold(0, |set, range| set | *range.access.lock());
        if had & revoke != 0 && (start..end) != *pages {
            return Err(HSA_STATUS_ERROR);
        }
        let (len, wanted) = (end - start, had & !revoke | grant);
        if wanted == had && old.first().is_none_or(|range| range.len == len) {
            return Ok(());
        }
        old.iter().for_each(|range| drop(all.remove(&range.start)));
        if wanted != 0 {
            let span = Span::identity(start, len, true);
            let range = self.wrap(start, len, span, Pool::FINE, Backing::Shared);
            range.set_access(wanted);
            all.insert(start, range);
        } else {
            self.svm.advise(pages, |advice| *advice = Advice::default());
        }
        old.iter().for_each(|range| range.set_access(0));
        Ok(())
    }

    /// Drops all that is known of pages that are about to be unmapped, or have just been mapped.
    /// The agent cannot see a program's `munmap`, so this is where it learns of one.
    pub(super) fn forget_shared(&self, pages: Range<u64>) {
        let mut all = self.allocations.write();
        for range in overlapping(&all, &pages).iter().filter(|range| range.is_shared()) {
            all.remove(&range.start);
            range.set_access(0);
        }
        self.svm.advise(&pages, |advice| *advice = Advice::default());
    }
}
