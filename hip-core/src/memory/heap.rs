//! Sub-allocation and caching, since a driver's allocation takes system calls and page tables.
//!
//! Small blocks are cut from slabs, one size to a slab. Freed large blocks and emptied slabs wait
//! in a cache of bounded size, which is given back before any allocation is allowed to fail.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;

use crate::backend::{Backing, MemoryKind};
use crate::error::{Code, Result, fail};
use crate::trace::debug;
use crate::{Device, retire};

const SLAB: usize = 2 << 20;
const LARGEST_SMALL: usize = SLAB / 8;
/// Large blocks are rounded to this, so that near sizes can reuse each other.
const GRANULE: usize = 64 << 10;
const CACHE_LIMIT: usize = 32 << 20;

/// One kind of memory of one device.
pub(crate) struct Heap {
    kind: MemoryKind,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The free blocks of each slab in use, by the slab's address.
    slabs: BTreeMap<usize, Vec<usize>>,
    /// For each size of block, the slabs that have one free.
    open: BTreeMap<usize, Vec<usize>>,
    /// Addresses and sizes of the driver's allocations that nothing uses, oldest first.
    cache: VecDeque<(usize, usize)>,
    cached: usize,
}

/// Memory that goes back as soon as it is dropped: to its heap if it is of a plain variety, and
/// otherwise to the driver.
pub(crate) struct Block {
    pub(crate) device: Device,
    pub(super) backing: Backing,
    heap: Option<&'static Heap>,
    pub(crate) address: usize,
    /// The size after rounding.
    pub(super) size: usize,
}

impl Block {
    /// Allocates `size` bytes, which is not zero.
    pub(crate) fn new(device: Device, backing: impl Into<Backing>, size: usize) -> Result<Self> {
        let backing = backing.into();
        Self::take(device, backing, heap_of(device, backing), size)
    }

    /// Allocates `size` bytes that share their pages with nothing.
    pub(super) fn apart(device: Device, backing: Backing, size: usize) -> Result<Self> {
        Self::take(device, backing, None, size)
    }

    /// Allocates a pool's chunk, which is too large for a slab, and reclaims nothing for it.
    pub(super) fn at_once(device: Device, size: usize, apart: bool) -> Result<Self> {
        let backing = Backing::Device;
        let heap = heap_of(device, backing).filter(|_| !apart);
        let address = obtain(device, backing, heap, size)?;
        Ok(Self { device, backing, heap, address, size })
    }

    fn take(
        device: Device,
        backing: Backing,
        heap: Option<&'static Heap>,
        size: usize,
    ) -> Result<Self> {
        device.check()?;
        let on_device = backing.kind() == MemoryKind::Device;
        let limit = if on_device { device.info().memory } else { 1 << 47 };
        if size > limit {
            fail!(OutOfMemory, "{size} bytes are more than the {limit} that can be allocated");
        }
        retire::sweep();
        let size = heap.map_or(size.next_multiple_of(super::PAGE), |heap| heap.round(size));
        let address = reclaiming(device, || obtain(device, backing, heap, size))?;
        Ok(Self { device, backing, heap, address, size })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.heap {
            Some(heap) => heap.put(self.device, self.address, self.size),
            // SAFETY: such a block is a whole allocation, and its owner has dropped it.
            None => unsafe { free(self.device, self.backing, self.address, self.size) },
        }
    }
}

fn heap_of(device: Device, backing: Backing) -> Option<&'static Heap> {
    matches!(backing, Backing::Device | Backing::Pinned).then(|| device.heap(backing.kind()))
}

fn obtain(device: Device, backing: Backing, heap: Option<&Heap>, size: usize) -> Result<usize> {
    device.note_use();
    heap.map_or_else(|| allocate(device, backing, size), |heap| heap.take(device, size))
}

fn allocate(device: Device, backing: Backing, size: usize) -> Result<usize> {
    let address = device.0.driver.allocate(backing, size)?;
    debug!(Mem, "the driver gave {size} bytes of {backing:?} memory at {address:#x}");
    Ok(address)
}

/// # Safety
/// The arguments are those of one [`allocate`], whose memory nothing uses.
unsafe fn free(device: Device, backing: Backing, address: usize, size: usize) {
    debug!(Mem, "the driver takes back {size} bytes of {backing:?} memory at {address:#x}");
    // SAFETY: the caller's promise is the same.
    unsafe { device.0.driver.free(backing, address, size) }
}

/// Runs `allocate`, and again with all spare memory given back if there was too little.
pub(crate) fn reclaiming<T>(device: Device, allocate: impl Fn() -> Result<T>) -> Result<T> {
    match allocate() {
        Err(error) if error.code() == Code::OutOfMemory => {
            retire::drain();
            device.check()?;
            super::pool::reclaim(device)?;
            super::guarded::end_quarantine();
            for heap in [MemoryKind::Device, MemoryKind::Pinned].map(|kind| device.heap(kind)) {
                heap.release_unused(device);
            }
            allocate()
        }
        result => result,
    }
}

impl Heap {
    pub(crate) fn new(kind: MemoryKind) -> Self {
        Self { kind, state: Mutex::default() }
    }

    /// Bytes that the driver counts as used, and that it can have back at any time.
    pub(crate) fn cached(&self) -> usize {
        let State { slabs, open, cached, .. } = &*self.state.lock();
        // An empty slab is kept only as the one open slab of its size, so it stays the first.
        let is_empty = |(size, open): &(&usize, &Vec<usize>)| {
            open.first().is_some_and(|slab| slabs[slab].len() == SLAB / *size)
        };
        cached + SLAB * open.iter().filter(is_empty).count()
    }

    /// Gives the driver all that holds no block.
    pub(crate) fn release_unused(&self, device: Device) {
        let state = &mut *self.state.lock();
        for (size, open) in &mut state.open {
            let is_empty = |slab: &mut usize| state.slabs[slab].len() == SLAB / size;
            for slab in Vec::from_iter(open.extract_if(.., is_empty)) {
                state.slabs.remove(&slab);
                state.cache.push_back((slab, SLAB));
                state.cached += SLAB;
            }
        }
        self.trim(device, state, 0);
    }

    fn round(&self, size: usize) -> usize {
        // Programs expect pinned memory to start on a page, and NVIDIA's textures need 512 bytes.
        let smallest = if self.kind == MemoryKind::Pinned { 4096 } else { 512 };
        match size {
            ..=LARGEST_SMALL => size.next_power_of_two().max(smallest),
            _ => size.next_multiple_of(GRANULE),
        }
    }

    fn take(&self, device: Device, size: usize) -> Result<usize> {
        if size > LARGEST_SMALL {
            return self.take_whole(device, size);
        }
        loop {
            if let Some(address) = self.state.lock().take_small(size) {
                return Ok(address);
            }
            let slab = self.take_whole(device, SLAB)?;
            let mut state = self.state.lock();
            state.slabs.insert(slab, (slab..slab + SLAB).step_by(size).rev().collect());
            state.open.entry(size).or_default().push(slab);
        }
    }

    fn take_whole(&self, device: Device, size: usize) -> Result<usize> {
        let mut state = self.state.lock();
        let found = state.cache.iter().rposition(|&(_, cached)| cached == size);
        if let Some((address, _)) = found.and_then(|index| state.cache.remove(index)) {
            state.cached -= size;
            return Ok(address);
        }
        drop(state);
        allocate(device, self.kind.into(), size)
    }

    fn put(&self, device: Device, address: usize, size: usize) {
        if size > CACHE_LIMIT {
            // SAFETY: such a block is a whole allocation, and its owner has dropped it.
            return unsafe { free(device, self.kind.into(), address, size) };
        }
        let mut state = self.state.lock();
        let whole = match size {
            ..=LARGEST_SMALL => state.put_small(address, size).map(|slab| (slab, SLAB)),
            _ => Some((address, size)),
        };
        if let Some((address, size)) = whole {
            state.cache.push_back((address, size));
            state.cached += size;
            self.trim(device, &mut state, CACHE_LIMIT);
        }
    }

    fn trim(&self, device: Device, state: &mut State, limit: usize) {
        while let Some((address, size)) = state.cache.pop_front_if(|_| state.cached > limit) {
            state.cached -= size;
            // SAFETY: the cache holds only whole allocations that nothing uses.
            unsafe { free(device, self.kind.into(), address, size) };
        }
    }
}

impl State {
    fn take_small(&mut self, size: usize) -> Option<usize> {
        let open = self.open.get_mut(&size)?;
        let free = self.slabs.get_mut(open.last()?)?;
        let address = free.pop();
        if free.is_empty() {
            open.pop();
        }
        address
    }

    /// Returns the block's slab if it is no longer needed.
    fn put_small(&mut self, address: usize, size: usize) -> Option<usize> {
        let (&slab, free) = self.slabs.range_mut(..=address).next_back()?;
        let open = self.open.get_mut(&size)?;
        if free.is_empty() {
            open.push(slab);
        }
        free.push(address);
        // The last open slab stays, so that allocating and freeing in turn does not cut it up anew.
        if free.len() < SLAB / size || open.len() == 1 {
            return None;
        }
        open.retain(|&other| other != slab);
        self.slabs.remove(&slab);
        Some(slab)
    }
}
