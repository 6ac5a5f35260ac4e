//! Sparse arrays, which have memory only where tiles are mapped.

use super::{Array, Geometry, MipmappedArray, Texel};
use crate::raw::sys::ArrayFlags;
use crate::raw::{ArrayDesc, TILE_BYTES, TileMapping, TileRegion, Tiling};
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// Memory for the tiles of sparse arrays, of 64 KiB each. Its contents start out unspecified.
///
/// It is freed once it is dropped and none of it is mapped.
#[derive(Debug)]
pub struct TilePool(raw::PhysicalMemory);

impl TilePool {
    /// Allocates `tiles` tiles. A device may take memory in larger steps: 32 tiles on NVIDIA.
    pub fn new(device: Device, tiles: usize) -> Result<Self> {
        traced("TilePool::new", &[("device", &device), ("tiles", &tiles)], || {
            let Some(bytes) = tiles.checked_mul(TILE_BYTES) else {
                fail!(OutOfMemory, "{tiles} tiles are more than any device has");
            };
            raw::PhysicalMemory::tile_pool(device.0, bytes).map(Self)
        })
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// How many tiles it holds.
    pub fn tiles(&self) -> usize {
        self.0.size() / TILE_BYTES
    }
}

/// Tiles of sparse arrays, in order. Several collect into one, which is faster to map.
#[derive(Clone, Debug, Default)]
pub struct Tiles(Vec<TileMapping>);

impl Tiles {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.iter().map(TileMapping::tiles).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Tiles> for Tiles {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

fn sparse<T: Texel>(geometry: Geometry) -> Result<ArrayDesc> {
    geometry.desc::<T>().map(|desc| desc.flags(desc.flags | ArrayFlags::SPARSE))
}

impl<T: Texel> Array<T> {
    /// Makes a 2D, layered 2D or 3D array that has no memory until [`Stream::map_tiles`] gives it
    /// some. Elsewhere it reads as zeros, and ignores what is copied into it.
    ///
    /// ```
    /// use hip::{Array, TilePool};
    /// # let device = hip::Device::open(0)?;
    /// # let stream = device.stream()?;
    ///
    /// let mut heights = Array::<f32>::sparse(device, [16384, 16384])?;
    /// assert_eq!(heights.tiling()?.tile, [128, 128, 1]);
    /// let second = heights.tiles([1, 0, 0], [1, 1, 1])?;
    /// stream.map_tiles(&second, &TilePool::new(device, second.len())?, 0)?;
    ///
    /// let mut row = [1.0, 2.0];
    /// stream.copy_box(&mut heights, [127, 0], &row, [0, 0], [2, 1])?;
    /// stream.copy_box(&mut row, [0, 0], &heights, [127, 0], [2, 1])?;
    /// assert_eq!(row, [0.0, 2.0]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn sparse(device: Device, geometry: impl Into<Geometry>) -> Result<Self> {
        let geometry = geometry.into();
        traced("Array::sparse", &[("device", &device), ("geometry", &geometry)], || {
            raw::Array::new(device.0, sparse::<T>(geometry)?).map(Self::from_raw)
        })
    }

    /// The shape of its tiles, and its mip tail. It must be sparse.
    pub fn tiling(&self) -> Result<Tiling> {
        self.raw.tiling()
    }

    /// A box of `count` tiles from tile `origin`, in order of x, y, and then z or the layer. A tile
    /// at the far edge may lie partly outside the array.
    pub fn tiles(&self, origin: [usize; 3], count: [usize; 3]) -> Result<Tiles> {
        let (tile, size) = (self.tiling()?.tile, self.raw.desc().size());
        let grid = [0, 1, 2].map(|axis| size[axis].div_ceil(tile[axis]));
        if (0..3).any(|i| origin[i].checked_add(count[i]).is_none_or(|end| end > grid[i])) {
            fail!(InvalidValue, "{count:?} tiles at {origin:?} overrun an array of {grid:?} tiles");
        }
        if count.contains(&0) {
            return Ok(Tiles::default());
        }
        let mut offset = [0, 1, 2].map(|axis| origin[axis] * tile[axis]);
        let mut extent = [0, 1, 2].map(|i| (count[i] * tile[i]).min(size[i] - offset[i]));
        let mut layers = 0..1;
        if !matches!(self.geometry(), Geometry::D3 { .. }) {
            (layers, offset[2], extent[2]) = (origin[2]..origin[2] + count[2], 0, 1);
        }
        self.regions(layers.map(|layer| TileRegion::Box { layer, offset, extent }))
    }

    /// The tiles of its mip tail, in every layer: all of a sparse array that is smaller than a tile
    /// along some axis, and otherwise none. A level answers for its whole [`MipmappedArray`].
    pub fn mip_tail(&self) -> Result<Tiles> {
        let Some(tail) = self.tiling()?.tail else { return Ok(Tiles::default()) };
        let tails = match self.geometry() {
            Geometry::Layered2d { layers, .. } if !tail.single => layers,
            _ => 1,
        };
        self.regions((0..tails).map(|layer| TileRegion::Tail {
            layer,
            offset: 0,
            size: tail.bytes,
        }))
    }

    fn regions(&self, regions: impl Iterator<Item = TileRegion>) -> Result<Tiles> {
        regions.map(|region| TileMapping::new(&self.raw, region)).collect::<Result<_>>().map(Tiles)
    }
}

impl<T: Texel> MipmappedArray<T> {
    /// [`Array::sparse`], with `levels` levels. Each large level has its own [`Array::tiles`], and
    /// the small ones share [`MipmappedArray::mip_tail`].
    pub fn sparse(device: Device, geometry: impl Into<Geometry>, levels: usize) -> Result<Self> {
        Self::allocate(device, geometry.into(), levels, sparse::<T>)
    }

    /// The shape of its tiles, and its mip tail. It must be sparse.
    pub fn tiling(&self) -> Result<Tiling> {
        self.level(0)?.tiling()
    }

    /// The tiles that hold its levels that are smaller than a tile along some axis, in every layer.
    pub fn mip_tail(&self) -> Result<Tiles> {
        self.level(0)?.mip_tail()
    }
}

impl Stream {
    /// After its earlier work, gives `tiles` the tiles of `pool` from `first` on, in place of any
    /// that they had. Their texels are then whatever the pool holds there.
    pub fn map_tiles(&self, tiles: &Tiles, pool: &TilePool, first: usize) -> Result<()> {
        let (count, most) = (tiles.len(), pool.tiles());
        traced(
            "Stream::map_tiles",
            &[("stream", &self.raw), ("tiles", &count), ("first", &first)],
            || {
                if first.checked_add(count).is_none_or(|end| end > most) {
                    fail!(InvalidValue, "{count} tiles from {first} overrun a pool of {most}");
                }
                let mut next = first;
                let place = |part: &TileMapping| {
                    let at = next * TILE_BYTES;
                    next += part.tiles();
                    part.clone().onto(&pool.0, at)
                };
                self.raw.map_tiles(&tiles.0.iter().map(place).collect::<Result<Vec<_>>>()?)
            },
        )
    }

    /// After its earlier work, takes their memory from `tiles`. The pool keeps the contents.
    pub fn unmap_tiles(&self, tiles: &Tiles) -> Result<()> {
        traced("Stream::unmap_tiles", &[("stream", &self.raw), ("tiles", &tiles.len())], || {
            self.raw.map_tiles(&tiles.0)
        })
    }
}
