//! Samples the accesses of a running dispatch.
//!
//! Waves look an address up only when it is outside the span that they hold. So they are given spans
//! that end where the pages that the dispatch has touched do, and each new page shows one access.

use std::sync::Arc;

use hip_sys::hsa::*;
use rangemap::RangeSet;

use super::cache::Witness;
use super::{Fences, Level, RECORD, Record, breach, level};
use crate::memory::{Memory, Span};
use crate::os::PAGE;
use crate::runtime::{Agent, Device, fresh_handle};

/// After this many pages, a dispatch gives one sample for each allocation, and so runs at full speed.
const SAMPLED_PAGES: usize = 64;

/// Names a dispatch that is tracked.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tracker(u64);

/// Tracks a dispatch until it is finished or dropped.
pub(crate) struct Tracked {
    pub(crate) tracker: Tracker,
    device: &'static Device,
    queue: u64,
    release: hsa_fence_scope_t,
}

pub(super) struct Footprint {
    device: usize,
    kernel: Arc<str>,
    reads: Touched,
    writes: Touched,
}

#[derive(Default)]
struct Touched {
    /// Host addresses.
    bytes: RangeSet<usize>,
    /// Device addresses.
    samples: Vec<u64>,
}

impl Tracked {
    /// A dispatch of `queue` starts. `None` unless the agent is strict.
    pub(crate) fn start(
        device: &'static Device,
        queue: u64,
        kernel: &str,
        Fences { acquire, release }: Fences,
    ) -> Option<Self> {
        if level() == Level::Off {
            return None;
        }
        if acquire == HSA_FENCE_SCOPE_NONE {
            breach(&format!("{kernel} starts with no acquire, so its arguments may be stale"));
        }
        let (tracker, (reads, writes)) = (Tracker(fresh_handle()), Default::default());
        let footprint = Footprint { device: device.index, kernel: kernel.into(), reads, writes };
        let mut record = RECORD.lock();
        record.caches.entry(device.index).or_default().acquire(acquire);
        record.running.insert(tracker, footprint);
        Some(Self { tracker, device, queue, release })
    }

    /// Leaves the dispatch's samples in its GPU's caches, and runs its release fence.
    pub(crate) fn finish(&self, memory: &Memory) {
        // The footprint stays listed meanwhile, so that others still allow for its writes.
        let (kernel, samples) = {
            let Footprint { kernel, reads, writes, .. } = &RECORD.lock().running[&self.tracker];
            let reads = reads.samples.iter().map(|&address| (address, false));
            let writes = writes.samples.iter().map(|&address| (address, true));
            (kernel.clone(), Vec::from_iter(reads.chain(writes)))
        };
        let samples = Vec::from_iter(samples.into_iter().filter_map(|(address, write)| {
            let found = memory.find(address, 1)?;
            let allocation = Arc::downgrade(&found);
            Some((Witness { kernel: kernel.clone(), address, allocation }, found.pool, write))
        }));

        let (index, view) = (self.device.index, self.device.table.view());
        let Record { caches, running } = &mut *RECORD.lock();
        running.remove(&self.tracker);
        let cache = caches.entry(index).or_default();
        // A dispatch's own release to the system also drops what it has cached.
        let leaves_traces = self.release != HSA_FENCE_SCOPE_SYSTEM;
        for (witness, pool, write) in samples.into_iter().filter(|_| leaves_traces) {
            if write && pool.owner == Agent::Cpu {
                cache.wrote_to_host(self.queue, witness.clone());
            }
            let byte = view.span(witness.address).and_then(|it| it.pointer(witness.address, 1));
            let is_cached = pool.flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED != 0;
            let (Some(byte), true) = (byte.map(|byte| byte as usize), is_cached) else { continue };
            if write {
                cache.soil(byte, witness.clone());
            }
            let may_change = |it: &Footprint| it.device == index && it.writes.bytes.contains(&byte);
            if !running.values().any(may_change) {
                // SAFETY: the view keeps the byte mapped.
                unsafe { cache.hold(byte, witness) };
            }
        }
        cache.release(self.release);
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        RECORD.lock().running.remove(&self.tracker);
    }
}

impl Tracker {
    /// Notes an access, and returns the part of `span` in which others of its kind need no note.
    ///
    /// # Safety
    /// `span` holds `address`, and is mapped.
    #[cold]
    pub(crate) unsafe fn touch(self, span: Span, address: u64, write: bool) -> Span {
        let Record { caches, running } = &mut *RECORD.lock();
        let Some(Footprint { device, kernel, reads, writes }) = running.get_mut(&self) else {
            return span;
        };
        let (first, page) = (span.host as usize, PAGE as usize);
        let (byte, end) = (first + (address - span.start) as usize, first + span.len as usize);
        let is_own_write = writes.bytes.contains(&byte);
        let touched = if write { writes } else { reads };
        if !touched.bytes.contains(&byte) {
            let start = byte / page * page;
            let is_sampled = touched.samples.len() < SAMPLED_PAGES;
            let new = if is_sampled { start..start + page } else { first..end };
            touched.bytes.insert(new.clone());
            touched.samples.push(address);
            for (index, cache) in caches {
                match (write, index == device) {
                    (true, true) => cache.overwrite(new.clone()),
                    (true, false) => {}
                    _ if is_own_write => {}
                    // SAFETY: the caller's promise.
                    (false, true) => unsafe { cache.check_own(kernel, byte) },
                    (false, false) => cache.check_peer(kernel, byte),
                }
            }
        }
        let run = touched.bytes.get(&byte).map_or(first..end, Clone::clone);
        let (skipped, end) = (run.start.saturating_sub(first), run.end.min(end));
        let (start, len) = (span.start + skipped as u64, (end - first - skipped) as u64);
        Span { start, len, host: span.host.wrapping_add(skipped), ..span }
    }
}
