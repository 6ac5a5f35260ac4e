//! Where an image's texels lie in memory.

/// Base addresses and row pitches are multiples of this many bytes.
pub const ALIGNMENT: u32 = 256;

/// The bytes in a tile of a sparse image.
pub const TILE_BYTES: u64 = 64 << 10;

/// The storage of an image, seen from one of its levels: that level, and the smaller ones after it.
///
/// Layers follow one another, and each holds all of its levels, largest first. A level is plain
/// rows. In a sparse image the large levels are instead tiles, in order of x, y and z, with plain
/// rows inside each; the small levels make up the layer's mip tail, which fills whole tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Bytes from the start of the storage to this level of the first layer.
    pub offset: u64,
    /// Bytes per texel: a power of two up to 16.
    pub texel: u32,
    /// Texels, rows, and slices or layers.
    pub size: [u32; 3],
    /// Whether the third axis is slices, which shrink with the level, and not layers.
    pub volume: bool,
    /// This one and those after it.
    pub levels: u32,
    /// How many of them are tiles. In a sparse image the next starts the tail.
    pub tiled_levels: u32,
    /// Bytes per row of this level, unless it is tiled.
    pub pitch: u32,
    /// Bytes from one layer to the next.
    pub layer_pitch: u64,
}

/// How an index along one axis becomes bytes. The three axes' bytes add up.
#[derive(Clone, Copy, Debug)]
pub struct Stride {
    /// A tile has 2 to this power of texels along the axis.
    pub shift: u32,
    /// Bytes from one index to the next, inside a tile.
    pub texel: u64,
    /// Bytes from one tile to the next, or zero if the axis is not cut into tiles.
    pub tile: u64,
}

impl Stride {
    /// What `index` adds to a texel's offset.
    #[inline(always)]
    pub fn bytes(self, index: u32) -> u64 {
        if self.tile == 0 {
            return u64::from(index).wrapping_mul(self.texel);
        }
        let (tile, texel) = (index >> self.shift, index & !(u32::MAX << self.shift));
        let inside = u64::from(texel).wrapping_mul(self.texel);
        u64::from(tile).wrapping_mul(self.tile).wrapping_add(inside)
    }
}

impl Layout {
    /// Lays out `levels` levels of `texel`-byte texels. `size` is the texels, the rows, and the
    /// slices of a `volume` or else the layers. Every count is at least 1.
    pub fn new(texel: u32, size: [u32; 3], volume: bool, levels: u32, sparse: bool) -> Self {
        let pitch = least_pitch(size[0], texel);
        let mut layout =
            Self { offset: 0, texel, size, volume, levels, tiled_levels: 0, pitch, layer_pitch: 0 };
        if sparse {
            let tile = layout.tile();
            let fills_a_tile = |&level: &u32| {
                let size = layout.level(level).size;
                // An image with one level has no tail, however small it is.
                levels == 1 || (0..3).all(|axis| size[axis] >= tile[axis])
            };
            layout.tiled_levels = (0..levels).take_while(fills_a_tile).count() as u32;
        }
        let end = layout.level(levels).offset;
        Self { layer_pitch: if sparse { end.next_multiple_of(TILE_BYTES) } else { end }, ..layout }
    }

    /// A buffer: one row of any length.
    #[inline]
    pub fn row(texel: u32, texels: u32) -> Self {
        let (size, layer_pitch) = ([texels, 1, 1], u64::from(texel) * u64::from(texels));
        Self {
            offset: 0,
            texel,
            size,
            volume: false,
            levels: 1,
            tiled_levels: 0,
            pitch: 0,
            layer_pitch,
        }
    }

    /// The same storage from `count` levels further down.
    #[inline]
    pub fn level(mut self, count: u32) -> Self {
        for _ in 0..count {
            self.offset += self.level_bytes();
            for size in &mut self.size[..2 + usize::from(self.volume)] {
                *size = (*size / 2).max(1);
            }
            self.levels = self.levels.saturating_sub(1);
            self.tiled_levels = self.tiled_levels.saturating_sub(1);
            self.pitch = least_pitch(self.size[0], self.texel);
        }
        self
    }

    /// The size of the whole storage.
    pub fn bytes(&self) -> u64 {
        self.layer_pitch * u64::from(if self.volume { 1 } else { self.size[2] })
    }

    /// The shape of a tile in texels, as in CUDA and Vulkan.
    #[inline]
    pub fn tile(&self) -> [u32; 3] {
        const FLAT: [[u32; 3]; 5] =
            [[256, 256, 1], [256, 128, 1], [128, 128, 1], [128, 64, 1], [64, 64, 1]];
        const SOLID: [[u32; 3]; 5] =
            [[64, 32, 32], [32, 32, 32], [32, 32, 16], [32, 16, 16], [16, 16, 16]];
        (if self.volume { SOLID } else { FLAT })[self.texel.ilog2() as usize]
    }

    /// The bytes of the storage that hold the first layer's mip tail, if the image is sparse.
    pub fn tail(&self) -> std::ops::Range<u64> {
        self.level(self.tiled_levels).offset..self.layer_pitch
    }

    /// Bytes from the start of the storage to a texel of this level.
    pub fn locate(&self, texel: [u32; 3]) -> u64 {
        let strides = self.strides();
        self.offset + (0..3).map(|axis| strides[axis].bytes(texel[axis])).sum::<u64>()
    }

    /// Bytes to the next row and to the next slice or layer; in a tiled level, within one tile.
    pub fn pitches(&self) -> [u64; 2] {
        let [_, rows, slices] = self.strides();
        [rows.texel, slices.texel]
    }

    /// This level's x, y, and slice or layer.
    #[inline]
    pub fn strides(&self) -> [Stride; 3] {
        let plain = |texel| Stride { shift: 0, texel, tile: 0 };
        let mut strides = if self.tiled_levels == 0 {
            let pitch = u64::from(self.pitch);
            [self.texel.into(), pitch, pitch * u64::from(self.size[1])].map(plain)
        } else {
            let (shape, mut texel, mut tile) = (self.tile(), self.texel.into(), TILE_BYTES);
            [0, 1, 2].map(|axis| {
                let stride = Stride { shift: shape[axis].ilog2(), texel, tile };
                texel *= u64::from(shape[axis]);
                tile *= u64::from(self.size[axis].div_ceil(shape[axis]));
                stride
            })
        };
        if !self.volume {
            strides[2] = plain(self.layer_pitch);
        }
        strides
    }

    /// The size of this level of one layer.
    #[inline]
    pub fn level_bytes(&self) -> u64 {
        let [width, height, depth] = self.size;
        let depth = if self.volume { depth } else { 1 };
        if self.tiled_levels == 0 {
            return u64::from(self.pitch) * u64::from(height) * u64::from(depth);
        }
        let tiles = [width, height, depth].into_iter().zip(self.tile());
        TILE_BYTES * tiles.map(|(size, tile)| u64::from(size.div_ceil(tile))).product::<u64>()
    }
}

#[inline]
fn least_pitch(width: u32, texel: u32) -> u32 {
    (width * texel).next_multiple_of(ALIGNMENT)
}
