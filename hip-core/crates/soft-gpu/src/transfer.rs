//! Copies and fills. A large one is cut into chunks that all the workers take from.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Once, OnceLock};

use hip_sys::hsa::*;
use parking_lot::Mutex;

use crate::check::Shadow;
use crate::memory::{Allocation, Memory, STILL};
use crate::runtime::{Agent, Runtime};
use crate::scheduler::{self, Progress, Source, Worker};
use crate::signal::{Condition, Signal, Watcher};
use crate::{Result, clock, strict};

const CHUNK: u64 = 256 << 10;
/// Handing fewer bytes than this to a worker takes longer than moving them.
const SMALL: u64 = 32 << 10;

/// The size of a box: bytes in a row, rows in a slice, and slices.
pub(crate) type Extent = [u64; 3];

/// Where a box lies.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) address: u64,
    pub(crate) row_pitch: u64,
    pub(crate) slice_pitch: u64,
}

impl Place {
    /// The place of a single row.
    pub(crate) fn at(address: u64) -> Self {
        Self { address, row_pitch: 0, slice_pitch: 0 }
    }

    /// Bytes from the first of the box to its last.
    fn reach(self, [width, rows, slices]: Extent) -> Option<u64> {
        let last_slice = slices.saturating_sub(1).checked_mul(self.slice_pitch)?;
        let last_row = rows.saturating_sub(1).checked_mul(self.row_pitch)?;
        last_slice.checked_add(last_row)?.checked_add(width)
    }
}

/// One side of a transfer, at the address where the host finds it.
struct Side {
    place: Place,
    /// Keeps the pages from being reused, should the program free them too early.
    keep: Mutex<Option<Arc<Allocation>>>,
}

/// Who moves the bytes, which decides what memory they may be in.
#[derive(Clone, Copy)]
pub(crate) enum Mover {
    /// The runtime itself, which reaches all allocations and the program's own memory.
    Runtime,
    /// An agent, which reaches what it has been given access to.
    Agent(Agent),
}

impl Side {
    fn new(
        memory: &Memory,
        mover: Mover,
        place: Place,
        extent: Extent,
        write: bool,
    ) -> Option<Self> {
        let reach = place.reach(extent)?;
        let agent = if let Mover::Agent(agent) = mover { Some(agent) } else { None };
        if let Some(pointer) = memory.vmem.pointer(agent, place.address, reach, write) {
            let place = Place { address: pointer as u64, ..place };
            return Some(Self { place, keep: Mutex::new(None) });
        }
        let Some(allocation) = memory.find(place.address, reach) else {
            let by_host = matches!(mover, Mover::Runtime | Mover::Agent(Agent::Cpu));
            let usable = by_host && place.address != 0 && !memory.is_device_address(place.address);
            return usable.then_some(Self { place, keep: Mutex::new(None) });
        };
        if agent.is_some_and(|agent| !allocation.is_accessible_to(agent))
            || (write && !allocation.span.writable)
        {
            return None;
        }
        let address = allocation.span.pointer(place.address, reach)? as u64;
        Some(Self { place: Place { address, ..place }, keep: Mutex::new(Some(allocation)) })
    }

    fn offset(&self, [x, row, slice]: Extent) -> u64 {
        slice * self.place.slice_pitch + row * self.place.row_pitch + x
    }

    fn pointer(&self, at: Extent) -> *mut u8 {
        (self.place.address + self.offset(at)) as *mut u8
    }
}

enum Input {
    Memory(Side),
    Pattern(u32),
}

/// A copy or a fill that has been checked.
pub(crate) struct Transfer {
    to: Side,
    from: Input,
    extent: Extent,
    bytes: u64,
    /// Which bytes of the destination and the source have been written, where that is tracked.
    shadows: [Option<Shadow>; 2],
}

impl Transfer {
    /// # Safety
    /// A place that lies in no allocation is valid host memory until the transfer ends.
    pub(crate) unsafe fn copy(
        memory: &Memory,
        mover: Mover,
        to: Place,
        from: Place,
        extent: Extent,
    ) -> Result<Self> {
        let checked = || {
            Some(Self {
                to: Side::new(memory, mover, to, extent, true)?,
                from: Input::Memory(Side::new(memory, mover, from, extent, false)?),
                extent,
                bytes: extent.into_iter().try_fold(1, u64::checked_mul)?,
                shadows: [to, from].map(|place| Shadow::at(place.address)),
            })
        };
        checked().ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)
    }

    /// Sets `count` 32-bit words of an allocation.
    pub(crate) fn fill(memory: &Memory, address: u64, value: u32, count: u64) -> Result<Self> {
        let bytes = count.checked_mul(4).filter(|_| address != 0 && address.is_multiple_of(4));
        let bytes = bytes.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        let extent = [bytes, 1, 1];
        let pool = memory.find(address, bytes).map(|allocation| allocation.pool);
        let to = pool.or_else(|| memory.vmem.find(address)?.pool).and_then(|pool| {
            Side::new(memory, Mover::Agent(pool.owner), Place::at(address), extent, true)
        });
        let to = to.ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)?;
        Ok(Self {
            to,
            from: Input::Pattern(value),
            extent,
            bytes,
            shadows: [Shadow::at(address), None],
        })
    }

    /// Lets go of the allocations once every byte has moved, so that whoever sees the completion
    /// and frees one gets its memory back at once.
    fn release(&self) {
        self.to.keep.lock().take();
        if let Input::Memory(from) = &self.from {
            from.keep.lock().take();
        }
    }

    /// Moves the box's bytes from `start` up to `end`, counted as if its rows had no gaps.
    fn run(&self, mut start: u64, end: u64) {
        let _in_place = STILL.read();
        let [width, rows, _] = self.extent;
        while start < end {
            let at = [start % width, start / width % rows, start / width / rows];
            let len = (width - at[0]).min(end - start) as usize;
            let to = self.to.pointer(at);
            strict::engine("overwrites", to.addr()..to.addr() + len);
            if let Input::Memory(from) = &self.from {
                let from = from.pointer(at).addr();
                strict::engine("reads", from..from + len);
            }
            // SAFETY: both boxes were checked against the allocations that the sides keep alive,
            // or vouched for. A fill is aligned, and is cut only at multiples of four.
            unsafe {
                match self.from {
                    Input::Memory(ref from) => to.copy_from(from.pointer(at), len),
                    Input::Pattern(word) if word == word.rotate_left(8) => {
                        to.write_bytes(word as u8, len)
                    }
                    Input::Pattern(word) => {
                        (0..len / 4).for_each(|i| to.cast::<u32>().add(i).write(word))
                    }
                }
            }
            if let [Some(shadow), source] = &self.shadows {
                let from = match &self.from {
                    Input::Memory(from) => source.as_ref().map(|source| (source, from.offset(at))),
                    Input::Pattern(_) => None,
                };
                shadow.receive(self.to.offset(at), len as u64, from);
            }
            start += len as u64;
        }
    }
}

struct Job {
    transfer: Transfer,
    after: Vec<&'static Signal>,
    completion: &'static Signal,
    /// Set once the signals in `after` have been seen at zero: the time, if it is profiled.
    started: OnceLock<Option<u64>>,
    claimed: AtomicU64,
    moved: AtomicU64,
}

impl Job {
    /// Moves one chunk, and says whether there was one.
    fn step(&self) -> bool {
        let (start, bytes) = (self.claimed.fetch_add(CHUNK, Relaxed), self.transfer.bytes);
        if start >= bytes.max(1) {
            return false;
        }
        let end = bytes.min(start + CHUNK);
        if end < bytes {
            scheduler::wake();
        }
        self.transfer.run(start, end);
        if self.moved.fetch_add(end - start, AcqRel) + (end - start) == bytes {
            self.transfer.release();
            strict::completes(self.completion, None);
            self.completion.complete(self.started.get().copied().flatten());
        }
        true
    }
}

/// The transfers that wait or run. As with DMA engines, only signals order them.
#[derive(Default)]
pub(crate) struct Engine {
    jobs: Mutex<Vec<Arc<Job>>>,
    /// The length of `jobs`.
    pending: AtomicUsize,
    pub(crate) profiling: AtomicBool,
}

impl Engine {
    /// Runs `transfer` once all of `after` are zero, then decrements `completion`.
    pub(crate) fn submit(
        runtime: &Runtime,
        transfer: Transfer,
        after: Vec<&'static Signal>,
        completion: &'static Signal,
    ) -> Result<()> {
        let engine = &runtime.transfers;
        if transfer.bytes <= SMALL && after.iter().all(|signal| signal.load() == 0) {
            let start = engine.timestamp();
            transfer.run(0, transfer.bytes);
            strict::completes(completion, None);
            completion.complete(start);
            return Ok(());
        }
        static ADDED: Once = Once::new();
        scheduler::start(runtime.cores)?;
        ADDED.call_once(|| scheduler::add(engine.clone()));
        let (started, claimed, moved) = Default::default();
        let job = Arc::new(Job { transfer, after, completion, started, claimed, moved });
        engine.change(|jobs| jobs.push(job));
        scheduler::wake();
        Ok(())
    }

    /// Runs `transfer` and waits for it.
    pub(crate) fn run(runtime: &Runtime, transfer: Transfer) -> Result<()> {
        strict::fence_all();
        if transfer.bytes <= 2 * CHUNK {
            transfer.run(0, transfer.bytes);
            return Ok(());
        }
        let done = runtime.signals.create(1)?;
        let result = Self::submit(runtime, transfer, Vec::new(), done);
        if result.is_ok() {
            done.wait(Condition::ZERO, u64::MAX);
        }
        runtime.signals.destroy(done);
        result
    }

    fn timestamp(&self) -> Option<u64> {
        self.profiling.load(Acquire).then(clock::now)
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Arc<Job>>)) {
        let mut jobs = self.jobs.lock();
        change(&mut jobs);
        self.pending.store(jobs.len(), SeqCst);
    }

    fn next_ready(&self) -> Option<Arc<Job>> {
        let jobs = self.jobs.lock();
        let is_zero = |signal: &&Signal| signal.watch(Watcher::Workers) == 0;
        let job =
            jobs.iter().find(|job| job.started.get().is_some() || job.after.iter().all(is_zero))?;
        job.started.get_or_init(|| self.timestamp());
        Some(job.clone())
    }
}

impl Source for Engine {
    fn work(self: Arc<Self>, worker: &mut Worker) -> Progress {
        if self.pending.load(SeqCst) == 0 {
            return Progress::Idle;
        }
        let Some(job) = self.next_ready() else { return Progress::Blocked };
        worker.busy(|_, deadline| {
            while job.step() {
                if clock::now() >= deadline {
                    return;
                }
            }
            self.change(|jobs| jobs.retain(|other| !Arc::ptr_eq(other, &job)));
        });
        Progress::Ran
    }
}
