//! Sparse arrays, which only the software GPU's image extension has.
//!
//! An array is a range of addresses where no access faults. So the copy kernel serves it a tile at
//! a time, with no need to know which tiles will be mapped when it runs.

use std::iter::successors;

use hip_sys::hsa::{hsa_amd_vmem_alloc_handle_t, hsa_signal_t};
use soft_image::{ImageExtension, Layout, TileBinding};

use super::agent::Agent;
use super::array::LinearArray;
use super::mapper::Handle;
use super::ring::Writer;
use super::signal::Signal;
use crate::backend::{Place, Transfer, downcast};
use crate::{MipTail, Result, TILE_BYTES, TileMapping, TileRegion, Tiling};

const _: () = assert!(TILE_BYTES as u64 == soft_image::TILE_BYTES);

fn extension(agent: Agent) -> ImageExtension {
    agent.system.image_extension().expect("a device without it has no sparse arrays")
}

/// The addresses of a sparse array.
pub(super) struct Range {
    agent: Agent,
    address: u64,
}

impl Range {
    pub(super) fn new(agent: Agent, size: u64) -> Result<Self> {
        let mut address = 0;
        // SAFETY: it writes one address.
        let status = unsafe { (extension(agent).reserve_tiles)(agent.handle, size, &mut address) };
        agent.system.result("reserve_tiles", status).map(|()| Self { agent, address })
    }

    pub(super) fn address(&self) -> usize {
        self.address as usize
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        // SAFETY: the work that used the array has retired.
        unsafe { (extension(self.agent).free_tiles)(self.agent.handle, self.address) };
    }
}

/// As in CUDA, an array that is smaller than a tile is a single tail, whatever its layers.
pub(super) fn tiling(layout: &Layout) -> Tiling {
    let (tile, tail) = (layout.tile(), layout.tail());
    let tail = if layout.size.into_iter().zip(tile).any(|(size, tile)| size < tile) {
        MipTail { first_level: 0, bytes: layout.bytes() as usize, single: true }
    } else {
        let bytes = (tail.end - tail.start) as usize;
        MipTail { first_level: layout.tiled_levels, bytes, single: false }
    };
    Tiling { tile: tile.map(|texels| texels as usize), tail: (tail.bytes != 0).then_some(tail) }
}

/// Adds a binding for each run of tiles that adjoin in the array.
fn add_bindings(mapping: &TileMapping, list: &mut Vec<TileBinding>) {
    let array = downcast::<LinearArray>(mapping.array.driver());
    let (memory, mut offset) = match &mapping.memory {
        Some((pool, offset)) => (downcast::<Handle>(pool.driver()).handle, *offset as u64),
        None => (hsa_amd_vmem_alloc_handle_t::default(), 0),
    };
    let mut add = |start: u64, size: usize| {
        let (address, size) = (array.address() as u64 + start, size as u64);
        list.push(TileBinding { address, size, memory, offset });
        offset += size;
    };
    let (layout, Tiling { tile, tail }) = (array.layout(), tiling(array.layout()));
    match mapping.region {
        TileRegion::Box { layer, offset: [x, y, z], extent } => {
            let level = layout.level(mapping.array.level());
            for z in (z..z + extent[2]).step_by(tile[2]) {
                for y in (y..y + extent[1]).step_by(tile[1]) {
                    let first = level.locate([x, y, z + layer].map(|index| index as u32));
                    add(first, extent[0].div_ceil(tile[0]) * TILE_BYTES);
                }
            }
        }
        TileRegion::Tail { layer, offset, size } => {
            let start = if tail.is_some_and(|tail| tail.single) { 0 } else { layout.tail().start };
            add(start + layer as u64 * layout.layer_pitch + offset as u64, size);
        }
    }
}

/// The agent waits for the ring's earlier packets, and the ring's later packets for the agent.
pub(super) fn map_tiles(agent: Agent, writer: &mut Writer, mappings: &[TileMapping]) -> Result<()> {
    let (system, mut list) = (agent.system, Vec::new());
    mappings.iter().for_each(|mapping| add_bindings(mapping, &mut list));
    let before = writer.tail()?;
    let (bound, after) = (Signal::pending(system)?, Signal::pending(system)?);
    let awaited = before.as_ref().map_or(hsa_signal_t::default(), |signal| signal.handle);
    let bind = extension(agent).bind_tiles;
    // SAFETY: the agent reads the list at once, and the barrier below holds both signals.
    let status = unsafe { bind(agent.handle, list.as_ptr(), list.len(), awaited, bound.handle) };
    system.result("bind_tiles", status)?;
    writer.barrier(after, [Some(bound), before]).map(drop)
}

/// The first byte, row and slice of a side, and how many of each make a tile, if it has tiles.
fn grid(place: Place) -> Option<[[usize; 3]; 2]> {
    let Place::Array(array, origin) = place else { return None };
    let layout = downcast::<LinearArray>(array.driver()).layout();
    let mut tile = layout.tile().map(|texels| texels as usize);
    tile[0] *= array.desc().format.size();
    (array.level() < layout.tiled_levels).then_some([origin, tile])
}

/// Cuts a copy into boxes that are plain rows on both sides, each an offset and an extent. `None`
/// if neither side is sparse.
pub(super) fn pieces(copy: &Transfer) -> Option<impl Iterator<Item = [[usize; 3]; 2]>> {
    let (sides, extent) = ([copy.to, copy.from], copy.extent);
    let is_sparse = |place| matches!(place, Place::Array(array, _) if array.desc().is_sparse());
    let grids = sides.into_iter().any(is_sparse).then(|| sides.map(grid))?;
    let along = move |axis: usize| {
        let run = move |at: usize| {
            let room =
                |[origin, tile]: [[usize; 3]; 2]| tile[axis] - (origin[axis] + at) % tile[axis];
            (at, grids.into_iter().flatten().map(room).fold(extent[axis] - at, usize::min))
        };
        successors(Some(run(0)), move |(at, len)| (at + len < extent[axis]).then(|| run(at + len)))
    };
    let slabs = along(2).flat_map(move |z| along(1).map(move |y| (y, z)));
    Some(slabs.flat_map(move |(y, z)| along(0).map(move |x| [[x.0, y.0, z.0], [x.1, y.1, z.1]])))
}
