//! Sparse arrays, which have memory only where tiles of a pool are mapped.
//!
//! The rules are CUDA's, since HIP declares the call and AMD's runtime does not implement it. A
//! driver keeps a pool for as long as any of its tiles is mapped, so nothing here records what is.

mod from_c;

use super::{Array, Geometry};
use crate::backend::Command;
use crate::error::{Result, fail};
use crate::{PhysicalMemory, Stream};

/// The bytes in a tile of a sparse array, whatever its format and device.
pub const TILE_BYTES: usize = 64 << 10;

/// How a sparse array is cut into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tiling {
    /// A tile's texels in a row, rows, and slices.
    pub tile: [usize; 3],
    /// The levels that are smaller than a tile along some axis, if there are any.
    pub tail: Option<MipTail>,
}

/// The smallest levels of a sparse array, which share tiles in a layout of the device's choosing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MipTail {
    /// The largest level in it.
    pub first_level: u32,
    /// Its size: a multiple of [`TILE_BYTES`].
    pub bytes: usize,
    /// Whether it holds every layer. Otherwise each layer has a tail of this size.
    pub single: bool,
}

/// Whole tiles of a sparse array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileRegion {
    /// A box in one layer of the array's own level. Its tiles are counted along x, then y, then z.
    Box {
        /// The layer, or 0 if the array has none.
        layer: usize,
        /// The first texel, which is the first of a tile.
        offset: [usize; 3],
        /// Texels, rows and slices, up to the end of a tile or of the level.
        extent: [usize; 3],
    },
    /// Bytes of a mip tail.
    Tail {
        /// The layer, or 0 if the array has one tail.
        layer: usize,
        /// The first byte: a multiple of [`TILE_BYTES`].
        offset: usize,
        /// How many: a multiple of [`TILE_BYTES`].
        size: usize,
    },
}

/// A checked change to the memory behind some tiles, for [`Stream::map_tiles`].
#[derive(Clone, Debug)]
pub struct TileMapping {
    pub(crate) array: Array,
    pub(crate) region: TileRegion,
    tiles: usize,
    /// The pool and the byte at which the first tile lies, or `None` to unmap.
    pub(crate) memory: Option<(PhysicalMemory, usize)>,
}

impl Array {
    /// How it is cut into tiles, if it is sparse. All levels of a mipmapped array answer alike.
    pub fn tiling(&self) -> Result<Tiling> {
        let flags = self.desc().flags.bits();
        if !self.desc().is_sparse() {
            fail!(InvalidValue, "the array is not sparse: its flags are {flags:#x}");
        }
        self.driver().tiling()
    }
}

impl TileMapping {
    /// Unmaps `region`, unless [`TileMapping::onto`] gives it memory.
    pub fn new(array: &Array, region: TileRegion) -> Result<Self> {
        let tiling = array.tiling()?;
        let tiles = match region {
            TileRegion::Box { layer, offset, extent } => {
                check_layer(array, "sparseLevel", layer)?;
                tiles_in_box(array, &tiling, offset, extent)?
            }
            TileRegion::Tail { layer, offset, size } => {
                let Some(tail) = tiling.tail else {
                    fail!(InvalidValue, "subresourceType is the mip tail, but the array has none");
                };
                if tail.single && layer != 0 {
                    fail!(InvalidValue, "miptail.layer ({layer}) must be 0: the tail is single");
                }
                check_layer(array, "miptail", layer)?;
                tiles_in_tail(&tail, offset, size)?
            }
        };
        Ok(Self { array: array.clone(), region, tiles, memory: None })
    }

    /// How many tiles it changes.
    pub fn tiles(&self) -> usize {
        self.tiles
    }

    /// Maps its tiles, in order, to the bytes of `pool` from `offset` on.
    pub fn onto(self, pool: &PhysicalMemory, offset: usize) -> Result<Self> {
        let (device, owner, size) = (self.array.device(), pool.device(), pool.size());
        if !pool.is_tile_pool() {
            fail!(InvalidValue, "memHandle is not a tile pool: its allocFlags.usage must be 1");
        }
        if owner != device {
            fail!(InvalidValue, "memHandle is on {owner:?}, but the array is on {device:?}");
        }
        check_whole_tiles("offset", offset)?;
        let bytes = self.tiles * TILE_BYTES;
        if offset.checked_add(bytes).is_none_or(|end| end > size) {
            fail!(
                InvalidValue,
                "offset ({offset}) and the {bytes} bytes of the tiles exceed the pool's {size}"
            );
        }
        Ok(Self { memory: Some((pool.clone(), offset)), ..self })
    }
}

fn check_layer(array: &Array, member: &str, layer: usize) -> Result<()> {
    let desc = array.desc();
    let last = if desc.geometry() == Geometry::Layered2d { desc.depth - 1 } else { 0 };
    if layer > last {
        fail!(InvalidValue, "{member}.layer ({layer}) exceeds the array's last layer, {last}");
    }
    Ok(())
}

fn check_whole_tiles(field: &str, bytes: usize) -> Result<()> {
    if !bytes.is_multiple_of(TILE_BYTES) {
        fail!(InvalidValue, "{field} ({bytes}) is not a multiple of a tile's {TILE_BYTES} bytes");
    }
    Ok(())
}

fn tiles_in_box(
    array: &Array,
    tiling: &Tiling,
    offset: [usize; 3],
    extent: [usize; 3],
) -> Result<usize> {
    const FIELDS: [[&str; 2]; 3] =
        [["offsetX", "extentWidth"], ["offsetY", "extentHeight"], ["offsetZ", "extentDepth"]];
    let (level, mut size) = (array.level(), array.desc().size());
    if let Some(MipTail { first_level, .. }) = tiling.tail
        && level >= first_level
    {
        fail!(InvalidValue, "level {level} is in the mip tail, which starts at {first_level}");
    }
    if array.desc().geometry() != Geometry::D3 {
        size[2] = 1;
    }
    let along = |axis: usize| {
        let [start, count, size, tile] = [offset, extent, size, tiling.tile].map(|all| all[axis]);
        let [from, length] = FIELDS[axis];
        if count == 0 {
            fail!(InvalidValue, "{length} is 0, and must be at least 1");
        }
        if start.checked_add(count).is_none_or(|end| end > size) {
            fail!(
                InvalidValue,
                "{from} ({start}) and {length} ({count}) exceed the {size} texels of level {level}"
            );
        }
        if !start.is_multiple_of(tile) {
            fail!(InvalidValue, "{from} ({start}) is not a multiple of a tile's {tile} texels");
        }
        if !count.is_multiple_of(tile) && start + count != size {
            fail!(
                InvalidValue,
                "{length} ({count}) is not a multiple of a tile's {tile} texels, and does not end \
                 at the edge of level {level} ({size})"
            );
        }
        Ok(count.div_ceil(tile))
    };
    (0..3).map(along).product()
}

fn tiles_in_tail(tail: &MipTail, offset: usize, size: usize) -> Result<usize> {
    check_whole_tiles("miptail.offset", offset)?;
    check_whole_tiles("miptail.size", size)?;
    if size == 0 {
        fail!(InvalidValue, "miptail.size is 0, and must be at least {TILE_BYTES}");
    }
    if offset.checked_add(size).is_none_or(|end| end > tail.bytes) {
        let most = tail.bytes;
        fail!(
            InvalidValue,
            "miptail.offset ({offset}) and miptail.size ({size}) exceed the tail's {most} bytes"
        );
    }
    Ok(size / TILE_BYTES)
}

impl Stream {
    /// Makes each change in turn, after the stream's earlier work and before its later work. If it
    /// refuses one, it makes none.
    ///
    /// A tile's texels are whatever its part of the pool holds, and a pool lasts while it is mapped.
    /// An unmapped tile reads as zeros, and ignores what is copied into it.
    pub fn map_tiles(&self, list: &[TileMapping]) -> Result<()> {
        let device = self.device();
        for (index, mapping) in list.iter().enumerate() {
            let owner = mapping.array.device();
            if owner != device {
                fail!(InvalidValue, "entry {index}: the array is on {owner:?}, not {device:?}");
            }
        }
        if list.is_empty() {
            return Ok(());
        }
        // SAFETY: each mapping was checked when it was made, and is this device's.
        unsafe { self.submit(&Command::MapTiles(list)) }
    }
}
