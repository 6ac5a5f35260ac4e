//! Sparse ranges: addresses whose tiles are mapped one by one.
//!
//! As on a GPU with partially resident textures, no access to such a range faults. A tile with no
//! memory reads as zeros, and what is written to it is lost.

use soft_image::TILE_BYTES;
use std::any::Any;
use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Span;
use crate::Result;
use crate::os::Mapping;

/// Whatever keeps some memory allocated.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

/// Stands in for every tile that has no memory.
#[repr(align(4096))]
struct Hole(UnsafeCell<[u8; TILE_BYTES as usize]>);

// SAFETY: it is reached only as device memory is, through pointers and never through references.
unsafe impl Sync for Hole {}

static ZEROS: Hole = Hole(UnsafeCell::new([0; _]));
/// Only writes reach this one.
static SINK: Hole = Hole(UnsafeCell::new([0; _]));

pub(crate) struct Range {
    start: u64,
    len: u64,
    _addresses: Mapping,
    /// The mapped tiles, by index.
    tiles: FxHashMap<u64, (Span, Owner)>,
}

impl Range {
    /// Reserves `len` bytes, a whole number of tiles, with none mapped.
    pub(crate) fn new(len: u64) -> Result<Self> {
        let addresses = Mapping::inaccessible(len.saturating_add(TILE_BYTES))?;
        let start = addresses.start.next_multiple_of(TILE_BYTES);
        Ok(Self { start, len, _addresses: addresses, tiles: FxHashMap::default() })
    }
}

/// A change to the tiles of `len` bytes at `start`.
pub(crate) struct Binding {
    start: u64,
    len: u64,
    /// Their new bytes, or `None` to unmap them.
    memory: Option<(Span, Owner)>,
}

impl Binding {
    pub(crate) fn unmap(start: u64, len: u64) -> Self {
        Self { start, len, memory: None }
    }

    /// # Safety
    /// `span.host` is aligned to a page, and valid for writing `span.len` bytes while `owner` lives.
    pub(crate) unsafe fn map(span: Span, owner: Owner) -> Self {
        Self { start: span.start, len: span.len, memory: Some((span, owner)) }
    }
}

/// One device's ranges, by address.
#[derive(Default)]
pub(crate) struct Ranges(BTreeMap<u64, Range>);

impl Ranges {
    /// Returns the range's address.
    pub(crate) fn insert(&mut self, range: Range) -> u64 {
        self.0.entry(range.start).or_insert(range).start
    }

    pub(crate) fn remove(&mut self, start: u64) -> Option<Range> {
        self.0.remove(&start)
    }

    #[inline]
    fn find(&self, address: u64) -> Option<&Range> {
        let (start, range) = self.0.range(..=address).next_back()?;
        (address - start < range.len).then_some(range)
    }

    /// Whether the binding is whole tiles of one range.
    pub(crate) fn fits(&self, &Binding { start, len, .. }: &Binding) -> bool {
        (start | len).is_multiple_of(TILE_BYTES)
            && self.find(start).is_some_and(|range| len <= range.start + range.len - start)
    }

    /// Makes a change that [`Self::fits`], and adds the owners of the old tiles to `replaced`.
    pub(crate) fn bind(&mut self, binding: &Binding, replaced: &mut Vec<Owner>) {
        // The range may have gone since the change was queued.
        let Some(start) = self.find(binding.start).map(|range| range.start) else { return };
        let Some(Range { tiles, .. }) = self.0.get_mut(&start) else { return };
        let first = (binding.start - start) / TILE_BYTES;
        let indices = first..first + binding.len / TILE_BYTES;
        let owner = |(_, owner)| owner;
        match &binding.memory {
            Some((span, pool)) => replaced.extend(indices.filter_map(|index| {
                let offset = (index - first) * TILE_BYTES;
                let (start, host) = (span.start + offset, span.host.wrapping_add(offset as usize));
                let tile = Span { start, len: TILE_BYTES, host, writable: true };
                tiles.insert(index, (tile, pool.clone())).map(owner)
            })),
            // A vast region may have few tiles.
            None if indices.end - first > tiles.capacity() as u64 => {
                let gone = tiles.extract_if(|index, _| indices.contains(index));
                replaced.extend(gone.map(|(_, tile)| owner(tile)));
            }
            None => replaced.extend(indices.filter_map(|index| tiles.remove(&index).map(owner))),
        }
    }

    /// The tile that holds `address`, to read or else only to `write`.
    #[inline]
    pub(super) fn tile(&self, address: u64, write: bool) -> Option<Span> {
        let range = self.find(address)?;
        let hole = || Span {
            start: address - address % TILE_BYTES,
            len: TILE_BYTES,
            host: if write { &SINK } else { &ZEROS }.0.get().cast(),
            writable: write,
        };
        let mapped = range.tiles.get(&((address - range.start) / TILE_BYTES));
        Some(mapped.map_or_else(hole, |&(span, _)| span))
    }
}
