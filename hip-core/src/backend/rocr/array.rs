//! Arrays. They are plain rows, or tiles of those, so the ordinary copy serves them in stream order.

use soft_image::Layout;

use super::Gpu;
use super::memory::Allocation;
use super::sparse;
use crate::backend::{Array, MemoryKind, Rows};
use crate::error::Result;
use crate::texture::{ArrayDesc, Geometry, Tiling};

/// Where an array's texels lie. With one level and no tiles, it is ROCr's linear layout.
pub(super) fn layout(desc: &ArrayDesc) -> Layout {
    let (size, is_volume) = (desc.size().map(|n| n as u32), desc.geometry() == Geometry::D3);
    Layout::new(desc.format.size() as u32, size, is_volume, desc.levels, desc.is_sparse())
}

enum Storage {
    Whole(Allocation),
    Sparse(sparse::Range),
}

pub(super) struct LinearArray {
    storage: Storage,
    layout: Layout,
    /// The bytes per texel.
    texel: usize,
    /// The bytes per row, where the hardware does not take the layout's.
    pitch: Option<usize>,
}

impl Array for LinearArray {
    fn tiling(&self) -> Result<Tiling> {
        Ok(sparse::tiling(&self.layout))
    }
}

impl LinearArray {
    pub(super) fn new(gpu: &Gpu, desc: &ArrayDesc) -> Result<Self> {
        let layout = layout(desc);
        // A descriptor with a depth has no pitch. gfx12 then takes rows to be aligned to 128 bytes,
        // though it spaces the slices as if to 256.
        let is_tight = desc.depth != 0 && gpu.info.target.processor.starts_with("gfx12");
        let pitch = is_tight.then(|| (desc.width * desc.format.size()).next_multiple_of(128));
        let storage = match desc.is_sparse() {
            true => Storage::Sparse(sparse::Range::new(gpu.agent, layout.bytes())?),
            false => {
                Storage::Whole(gpu.agent.allocate(MemoryKind::Device, layout.bytes() as usize)?)
            }
        };
        Ok(Self { storage, layout, texel: desc.format.size(), pitch })
    }

    pub(super) fn address(&self) -> usize {
        match &self.storage {
            Storage::Whole(memory) => memory.address(),
            Storage::Sparse(range) => range.address(),
        }
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The rows of a level, from an origin in bytes, rows and slices. In a level of tiles, they
    /// end with the origin's tile.
    pub(super) fn rows(&self, level: u32, [x, y, z]: [usize; 3]) -> Rows {
        let level = self.layout.level(level);
        let [pitch, slice] = level.pitches().map(|bytes| bytes as usize);
        let pitch = self.pitch.unwrap_or(pitch);
        let offset = match self.storage {
            Storage::Whole(_) => level.locate([0; 3]) as usize + x + y * pitch + z * slice,
            Storage::Sparse(_) => level.locate([x / self.texel, y, z].map(|n| n as u32)) as usize,
        };
        let address = self.address() + offset;
        Rows { kind: MemoryKind::Device, address, pitch, slice }
    }
}
