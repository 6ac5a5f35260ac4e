//! Allocating and freeing in the order of a stream.

use std::ffi::c_void;

use hip_sys::hipDeviceMallocDefault;

use super::gaps::Span;
use super::{Inner, Pool, Slot, State, close_import};
use crate::backend::Backing;
use crate::error::{Code, Result, fail};
use crate::memory::{Block, Guarded, Listing, Origin, RAW, Region, Storage, reclaiming};
use crate::retire::{self, Deferred};
use crate::stream::Ticket;
use crate::trace::debug;
use crate::{FreeWork, Memory, Stream, check};

/// NVIDIA's textures need this much.
const ALIGNMENT: usize = 512;
/// What the sizes of chunks are multiples of.
const GRANULE: usize = 2 << 20;
/// A pool grows by an eighth, so that little is lost at the ends of chunks, but by no more than this.
const MOST_AHEAD: usize = 32 << 20;

/// An allocation's share of a pool. Dropping it makes the range ready for any stream.
pub(in crate::memory) struct Lease {
    pub(super) pool: Pool,
    size: usize,
    /// `None` under `HIP_CHECK`, where the memory is apart.
    pub(super) span: Option<Span>,
    /// The place from which it will be free.
    ticket: Option<Ticket>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.pool.0.state.lock();
        state.usage.used.now -= self.size;
        if let Some(span) = self.span {
            state.gaps.put(span, self.ticket.take());
            self.pool.0.unsettle();
        }
    }
}

impl Pool {
    /// Allocates memory that work may use once it is ordered after `stream`'s work so far. It waits
    /// only if the device would otherwise be out of memory.
    ///
    /// # Safety
    /// Until that place in `stream`, the bytes may belong to an earlier allocation. Nothing that is
    /// not ordered after it may touch them.
    pub unsafe fn allocate(&self, stream: &Stream, size: usize) -> Result<Memory> {
        let device = self.device();
        device.check()?;
        if size == 0 {
            return Ok(Memory { held: None });
        }
        if stream.is_capturing() {
            fail!(StreamCaptureUnsupported, "a graph cannot give {stream:?} memory to own");
        }
        retire::sweep();
        let mut lease = self.lease(size)?;
        let (address, apart, waits) = if check::is_on() {
            let apart = Guarded::new(device, Origin::Device, Backing::Device, size)?;
            (apart.address, Some(apart), Vec::new())
        } else {
            let (span, waits) = self.0.find(stream, size.next_multiple_of(ALIGNMENT))?;
            (lease.span.insert(span).address, None, waits)
        };
        let storage = Deferred::new(Storage::Pooled { apart, lease });
        waits.iter().try_for_each(|ticket| stream.follow_ticket(ticket))?;
        self.0.state.lock().usage.note_peak();
        debug!(Mem, "{stream:?} allocated {size} bytes at {address:#x} from a pool");
        let region = Region::new(Origin::Device, device, address, size);
        Ok(Memory {
            held: Some((Listing::new(region.with_flags(hipDeviceMallocDefault)), storage)),
        })
    }

    fn lease(&self, size: usize) -> Result<Lease> {
        let limit = self.0.limit.unwrap_or(self.device().info().memory);
        let used = &mut self.0.state.lock().usage.used.now;
        if size > limit - *used {
            fail!(OutOfMemory, "no room for {size} bytes in a pool of {limit}, with {used} in use");
        }
        *used += size;
        Ok(Lease { pool: self.clone(), size, span: None, ticket: None })
    }

    /// The pool of the allocation that C owns at `address`.
    pub(crate) fn of(address: usize) -> Option<Self> {
        Some(RAW.lock().get(&address)?.lease()?.pool.clone())
    }
}

impl Inner {
    /// Finds `size` bytes for `stream`, and the tickets that it must first wait for.
    fn find(&self, stream: &Stream, size: usize) -> Result<(Span, Vec<Ticket>)> {
        if let Some(span) = self.reuse(stream, size) {
            return Ok((span, Vec::new()));
        }
        let ahead = (self.state.lock().usage.reserved.now / 8).min(MOST_AHEAD);
        match self.grow(size, ahead) {
            Err(error) if error.code() == Code::OutOfMemory => {}
            grown => return Ok((grown?, Vec::new())),
        }
        let mut state = self.state.lock();
        if state.settings.inserts_waits
            && let Some(found) = state.gaps.take_run(size, |_| true)
        {
            return Ok(found);
        }
        drop(state);
        self.release(|_, _, _| true);
        let grow = || self.grow(size, 0);
        // At the pool's own limit, nothing that others could give back would help.
        let span = if size > self.room() { grow() } else { reclaiming(self.device, grow) }?;
        Ok((span, Vec::new()))
    }

    /// Takes memory that `stream` can use without waiting.
    fn reuse(&self, stream: &Stream, size: usize) -> Option<Span> {
        let id = stream.id();
        if let Some(span) = self.state.lock().gaps.take_best(id, size) {
            return Some(span);
        }
        let followed = stream.followed();
        let State { settings, gaps, .. } = &mut *self.state.lock();
        if settings.opportunistic {
            gaps.settle();
        }
        let is_behind = |Ticket { position: freed, .. }: &Ticket| {
            let follows =
                || followed.iter().any(|it| it.stream == freed.stream && it.count >= freed.count);
            freed.stream == id || settings.follows_events && follows()
        };
        gaps.take_best(id, size).or_else(|| Some(gaps.take_run(size, is_behind)?.0))
    }

    /// How much it may still grow.
    fn room(&self) -> usize {
        let reserved = self.state.lock().usage.reserved.now;
        self.limit.map_or(usize::MAX, |it| it.next_multiple_of(GRANULE).saturating_sub(reserved))
    }

    /// Adds a chunk of `ahead` bytes, or as many more as it takes, and gives the first `size`.
    fn grow(&self, size: usize, ahead: usize) -> Result<Span> {
        let room = self.room();
        if size > room {
            fail!(
                OutOfMemory,
                "a pool has no {size} free bytes in a row, and may grow by only {room}"
            );
        }
        let whole = size.max(ahead.min(room)).next_multiple_of(GRANULE);
        // Another process may go on reaching a shared chunk, so no cache may hand it on.
        let block = Block::at_once(self.device, whole, self.shareable)?;
        let chunk = block.address;
        debug!(Mem, "a pool takes {whole} bytes at {chunk:#x}");
        let mut state = self.state.lock();
        state.chunks.insert(chunk, block);
        state.usage.reserved.now += whole;
        if whole > size {
            state.gaps.put(Span { chunk, address: chunk + size, size: whole - size }, None);
        }
        Ok(Span { chunk, address: chunk, size })
    }
}

impl Memory {
    pub(super) fn lease(&self) -> Option<&Lease> {
        match &*self.held.as_ref()?.1 {
            Storage::Pooled { lease, .. } => Some(lease),
            _ => None,
        }
    }

    /// Frees it after `stream`'s work so far, without waiting. A pool may hand the bytes to that
    /// stream again at once. Other memory, and any after an error, goes as if it were dropped.
    ///
    /// # Safety
    /// All work that uses it is ordered before that place in `stream`.
    pub unsafe fn free_after(mut self, stream: &Stream) -> Result<()> {
        if stream.is_capturing() || self.lease().is_none() && !check::is_on() {
            return stream.device().check();
        }
        let ticket = stream.ticket()?;
        let Some((listing, storage)) = self.held.take() else { return Ok(()) };
        debug!(Mem, "{stream:?} freed {} bytes at {:#x}", listing.0.size, listing.0.address);
        drop(listing);
        let checked = match storage.into_inner() {
            Storage::Pooled { apart: None, mut lease } => {
                lease.ticket = Some(ticket);
                return Ok(());
            }
            Storage::Pooled { apart: Some(block), .. } => {
                Storage::Allocated { _hints: None, block }
            }
            other => other,
        };
        // The checks must see the free at its place in the stream.
        let checked = Deferred::new(checked);
        stream.on_host(move |_| checked.bounds().into_iter().for_each(check::Bounds::free))
    }

    /// `hipFreeAsync`: [`Memory::free_after`] for what [`Memory::into_raw`] gave, or a graph allocated.
    /// A stream that is capturing gets a node.
    ///
    /// # Safety
    /// As for [`Memory::free_after`].
    pub unsafe fn free_async(pointer: *mut c_void, stream: &Stream) -> Result<()> {
        stream.device().check()?;
        if pointer.is_null() {
            return Ok(());
        }
        if stream.is_capturing() {
            return stream.capture(FreeWork::of_any(pointer)?);
        }
        if close_import(pointer.addr()) {
            return Ok(());
        }
        let owned = RAW.lock().remove(&pointer.addr());
        if let Some(memory) = owned {
            // SAFETY: the caller's promise is the same.
            return unsafe { memory.free_after(stream) };
        }
        match Slot::at(pointer.addr()) {
            Some(slot) => slot.free(Some(stream)),
            None => {
                fail!(InvalidValue, "{pointer:p} is not a pointer that an allocation call returned")
            }
        }
    }
}
