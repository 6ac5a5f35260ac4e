//! The memory behind a kernel's `malloc`.
//!
//! The device library cuts small blocks from slabs of 2 MiB by itself. It calls the host for each
//! slab, and for each block of more than 3 KiB. Those come out of chunks that are kept here.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;
use rangemap::RangeSet;
use rustc_hash::FxHashMap;

use super::Allocation;
use crate::backend::Backing;
use crate::memory::{Listing, Origin, Region};
use crate::{Device, Result};

/// The library finds a block's slab by rounding its address down to this.
const SLAB: usize = 2 << 20;
/// It takes an address that is a multiple of this for one of the host's blocks.
const PAGE: usize = 4096;
/// The sizes of small blocks, each of which has slabs of its own.
const KINDS: usize = 16;
/// The heap grows by at least this much.
const CHUNK: usize = KINDS * SLAB;
/// Empty chunks are kept up to this size in all, because CUDA takes nothing back from a running kernel.
const MOST_SPARE: usize = 256 << 20;

/// The least dynamic stack of a kernel that may allocate. At `-O0` the library takes nearly 3 KiB,
/// which the compiler does not count and the default stack does not hold.
pub(super) const STACK: u32 = 4096;

/// The library's own state is zeros at first, but for how many slabs of each kind it has room to
/// record. Its later versions do not set that themselves.
const STATE_WORDS: usize = (128 << 10) / 8;
const CAPACITY_WORD: usize = 512;
const WORDS_PER_KIND: usize = 16;
const FIRST_CAPACITY: u64 = 256;

/// How long a `malloc` waits for the driver. CUDA's may be held up by another thread's call that
/// waits for the very kernel that is asking.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Heap {
    /// The address of `state`, or zero.
    address: AtomicUsize,
    state: Mutex<Option<Allocation>>,
    /// The listener takes this lock, so no one calls the driver while holding it.
    arena: Mutex<Arena>,
}

#[derive(Default)]
struct Arena {
    chunks: Vec<Chunk>,
    /// The size of each block that is in use, by its address.
    blocks: FxHashMap<usize, usize>,
    /// A chunk that the driver has been too slow to give.
    overdue: Option<Receiver<Result<Chunk>>>,
}

struct Chunk {
    free: RangeSet<usize>,
    /// How many blocks are in use.
    blocks: usize,
    /// Whether it is the one that the limit reserves, which stays even when it is empty.
    is_reserve: bool,
    /// Makes copies see it as device memory. It goes before the memory does.
    _listing: Listing,
    memory: Allocation,
}

impl Heap {
    /// A kernel's hidden argument. The first call reserves `hipLimitMallocHeapSize`, and a slab of
    /// each kind besides.
    pub(super) fn address(&self, device: Device) -> Result<usize> {
        if let address @ 1.. = self.address.load(Acquire) {
            return Ok(address);
        }
        let mut state = self.state.lock();
        if state.is_none() {
            let reserve = Chunk::new(device, device.heap_size() + CHUNK, true)?;
            let mut words = vec![0; STATE_WORDS];
            (0..KINDS)
                .for_each(|kind| words[CAPACITY_WORD + kind * WORDS_PER_KIND] = FIRST_CAPACITY);
            let address = state.insert(Allocation::upload(device, &words)?).address;
            self.arena.lock().chunks.push(reserve);
            self.address.store(address, Release);
        }
        Ok(self.address.load(Acquire))
    }

    pub(super) fn reset(&self) {
        let mut state = self.state.lock();
        self.address.store(0, Release);
        let arena = std::mem::take(&mut *self.arena.lock());
        drop((arena, state.take()));
    }

    /// Frees the block at `address`. If that is zero, returns a new one of `size` bytes, or zero.
    pub(super) fn serve(&self, device: Device, address: u64, size: u64) -> u64 {
        let mut arena = self.arena.lock();
        if address != 0 {
            arena.free(address as usize);
            return 0;
        }
        if size == 0 || size > device.info().memory as u64 {
            return 0;
        }
        let size = (size as usize).next_multiple_of(PAGE);
        let block = arena.take(size).or_else(|| {
            arena.grow(device, size)?;
            arena.take(size)
        });
        block.unwrap_or(0) as u64
    }
}

impl Arena {
    fn take(&mut self, size: usize) -> Option<usize> {
        let address = self.chunks.iter_mut().find_map(|chunk| chunk.take(size))?;
        self.blocks.insert(address, size);
        Some(address)
    }

    fn free(&mut self, address: usize) {
        let owns =
            |Chunk { memory, .. }: &Chunk| address.wrapping_sub(memory.address) < memory.size;
        let (Some(size), Some(index)) =
            (self.blocks.remove(&address), self.chunks.iter().position(owns))
        else {
            return eprintln!("HIP: a kernel freed {address:#x}, which is not a block of its heap");
        };
        let chunk = &mut self.chunks[index];
        chunk.free.insert(address..address + size);
        chunk.blocks -= 1;
        let is_spare = |chunk: &&Chunk| !chunk.is_reserve && chunk.blocks == 0;
        let spare = self.chunks.iter().filter(is_spare).map(|chunk| chunk.memory.size);
        if is_spare(&&self.chunks[index]) && spare.sum::<usize>() > MOST_SPARE {
            let chunk = self.chunks.remove(index);
            // Waiting lets the next `malloc` have the memory.
            let _ = elsewhere(|| drop(chunk)).map(|done| done.recv_timeout(PATIENCE));
        }
    }

    fn grow(&mut self, device: Device, size: usize) -> Option<()> {
        let chunk = move || Chunk::new(device, size.max(CHUNK), false);
        let (answer, patience) = match self.overdue.take() {
            Some(answer) => (answer, Duration::ZERO),
            None => (elsewhere(chunk)?, PATIENCE),
        };
        match answer.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => self.overdue = Some(answer),
            chunk => self.chunks.push(chunk.ok()?.ok()?),
        }
        Some(())
    }
}

/// Runs a job that calls the driver on a thread of its own.
fn elsewhere<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Option<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("hip-heap".into());
    thread.spawn(move || _ = sender.send(job())).ok().map(|_| receiver)
}

impl Chunk {
    /// It has room for `size` bytes that start at a slab's alignment.
    fn new(device: Device, size: usize, is_reserve: bool) -> Result<Self> {
        let memory = Allocation::new(device, Backing::Device, size.next_multiple_of(PAGE) + SLAB)?;
        let Allocation { address, size, .. } = memory;
        let _listing = Listing::new(Region::new(Origin::Variable, device, address, size));
        let free = RangeSet::from_iter(std::iter::once(address..address + size));
        Ok(Self { free, blocks: 0, is_reserve, _listing, memory })
    }

    fn take(&mut self, size: usize) -> Option<usize> {
        // No small block may keep a huge chunk from the driver.
        if !self.is_reserve && self.blocks != 0 && self.memory.size > MOST_SPARE {
            return None;
        }
        let alignment = if size == SLAB { SLAB } else { PAGE };
        let mut starts =
            self.free.iter().map(|gap| (gap.start.next_multiple_of(alignment), gap.end));
        let (address, _) = starts.find(|&(start, end)| start + size <= end)?;
        self.free.remove(address..address + size);
        self.blocks += 1;
        Some(address)
    }
}
