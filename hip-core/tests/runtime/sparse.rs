//! Sparse arrays, against a model of which tile of a pool lies behind each texel.

use std::collections::HashMap;

use hip_core::sys::ArrayFlags;
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

/// Few enough that tiles often share memory, and enough for the largest box.
const POOL_TILES: usize = 27;
/// What copies offer to tiles that have no memory.
const LOST: u8 = 0xaa;

/// Texel sizes, each with its flat tile and its solid one: Vulkan's standard shapes.
const FORMATS: [(Channel, usize, [[usize; 3]; 2]); 5] = [
    (Channel::U8, 1, [[256, 256, 1], [64, 32, 32]]),
    (Channel::U8, 2, [[256, 128, 1], [32, 32, 32]]),
    (Channel::F32, 1, [[128, 128, 1], [32, 32, 16]]),
    (Channel::U16, 4, [[128, 64, 1], [32, 16, 16]]),
    (Channel::I32, 4, [[64, 64, 1], [16, 16, 16]]),
];

fn pool(tiles: usize) -> PhysicalMemory {
    PhysicalMemory::tile_pool(device(), tiles * TILE_BYTES).unwrap()
}

fn sparse(desc: ArrayDesc) -> MipmappedArray {
    MipmappedArray::new(device(), desc.flags(desc.flags | ArrayFlags::SPARSE)).unwrap()
}

/// Copies a box of texels into the array, or out of it. Drivers treat the host's memory and the
/// device's differently, so a box of an even width goes by way of the device's.
fn copy(stream: &Stream, array: &Array, part: Part, bytes: &mut [u8], into: bool) {
    let buffer = part.extent[0].is_multiple_of(2).then(|| upload(stream, bytes));
    let pointer = buffer.as_ref().map_or(bytes.as_mut_ptr().cast(), Memory::as_ptr);
    let (texel, Part { mut at, mut extent }) = (array.desc().format.size(), part);
    (at[0], extent[0]) = (at[0] * texel, extent[0] * texel);
    let rows = Pitched::new(pointer, extent[0]).rows_per_slice(extent[1]);
    let array = Operand::Array(array.clone(), at);
    let copy =
        if into { Copy3d::new(array, rows, extent) } else { Copy3d::new(rows, array, extent) };
    assert_eq!(bytes.len(), extent.iter().product::<usize>());
    // SAFETY: the rows hold the box, and the call is done with pageable memory when it returns.
    unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
    if buffer.is_some() && !into {
        bytes.copy_from_slice(&read(stream, pointer, bytes.len()));
    }
}

fn clear(stream: &Stream, array: &Array) {
    let part = Part::whole(array.desc().size());
    let bytes = part.extent.iter().product::<usize>() * array.desc().format.size();
    copy(stream, array, part, &mut vec![0; bytes], true);
}

/// A box, of texels or of tiles.
#[derive(Clone, Copy)]
struct Part {
    at: [usize; 3],
    extent: [usize; 3],
}

impl Part {
    fn whole(extent: [usize; 3]) -> Self {
        Self { at: [0; 3], extent }
    }

    /// The box between two corners, which wrap around `size`.
    fn between([a, b]: [[usize; 3]; 2], size: [usize; 3]) -> Self {
        let [a, b] = [a, b].map(|corner| [0, 1, 2].map(|i| corner[i] % size[i]));
        Self {
            at: [0, 1, 2].map(|i| a[i].min(b[i])),
            extent: [0, 1, 2].map(|i| a[i].abs_diff(b[i]) + 1),
        }
    }

    /// Along x, then y, then z.
    fn cells(self) -> impl Iterator<Item = [usize; 3]> {
        let Self { at, extent: [w, h, d] } = self;
        (0..w * h * d).map(move |i| [at[0] + i % w, at[1] + i / w % h, at[2] + i / (w * h)])
    }
}

#[derive(Clone, Copy, Debug)]
enum Action {
    /// Onto the pool, from about this tile.
    Map(usize),
    Unmap,
    Write(u8),
    Read,
}

/// An action on a box of a level. In a mip tail, mapping takes the whole tail of a layer.
type Step = (Action, u32, [[usize; 3]; 2]);

struct Model {
    stream: Stream,
    array: MipmappedArray,
    tiling: Tiling,
    pool: PhysicalMemory,
    /// Each tail has a place of its own in this one.
    tail_pool: PhysicalMemory,
    /// The changes that the device has yet to be given, as one list.
    pending: Vec<TileMapping>,
    /// The pool's tiles as plain rows, and then each level of each tail.
    blocks: Vec<Vec<u8>>,
    /// The block behind a level's tile. A level of a tail is one large tile in each layer.
    table: HashMap<(u32, [usize; 3]), usize>,
    tail_blocks: HashMap<(u32, usize), usize>,
}

impl Model {
    fn new(desc: ArrayDesc) -> Self {
        let (stream, array, pool) = (stream(), sparse(desc), pool(POOL_TILES));
        let tiling = array.level(0).unwrap().tiling().unwrap();

        // A pool's contents start out unspecified, so they are cleared through another array.
        let ([width, height, depth], solid) = (tiling.tile, desc.geometry() == Geometry::D3);
        let row = ArrayDesc::new(desc.format, width * POOL_TILES, height);
        let row = sparse(row.depth(if solid { depth } else { 0 })).level(0).unwrap();
        let all = TileRegion::Box { layer: 0, offset: [0; 3], extent: row.desc().size() };
        stream.map_tiles(&[TileMapping::new(&row, all).unwrap().onto(&pool, 0).unwrap()]).unwrap();
        clear(&stream, &row);

        let tail_tiles = tiling.tail.map_or(1, |tail| tail.bytes / TILE_BYTES);
        let (tail_pool, blocks) =
            (self::pool(3 * tail_tiles), vec![vec![0; TILE_BYTES]; POOL_TILES]);
        let (pending, table, tail_blocks) = Default::default();
        let mut model =
            Self { stream, array, tiling, pool, tail_pool, pending, blocks, table, tail_blocks };
        if let Some(tail) = tiling.tail {
            (0..model.layers()).for_each(|layer| model.map_tail(layer, true));
            model.flush();
            (tail.first_level..desc.levels).for_each(|n| clear(&model.stream, &model.level(n)));
            model.map_tail(0, false);
        }
        model
    }

    fn level(&self, level: u32) -> Array {
        self.array.level(level).unwrap()
    }

    fn is_solid(&self) -> bool {
        self.array.desc().geometry() == Geometry::D3
    }

    fn layers(&self) -> usize {
        if self.is_solid() { 1 } else { self.array.desc().size()[2] }
    }

    fn in_tail(&self, level: u32) -> bool {
        self.tiling.tail.is_some_and(|tail| level >= tail.first_level)
    }

    fn block_shape(&self, level: u32) -> [usize; 3] {
        let [width, height, depth] = self.level(level).desc().size();
        match self.in_tail(level) {
            true => [width, height, if self.is_solid() { depth } else { 1 }],
            false => self.tiling.tile,
        }
    }

    fn flush(&mut self) {
        self.stream.map_tiles(&std::mem::take(&mut self.pending)).unwrap();
    }

    fn map_tail(&mut self, layer: usize, map: bool) {
        let MipTail { first_level, bytes: size, single, .. } = self.tiling.tail.unwrap();
        let layers = if single { 0..self.layers() } else { layer..layer + 1 };
        let region = TileRegion::Tail { layer: layers.start, offset: 0, size };
        let unmap = TileMapping::new(&self.level(0), region).unwrap();
        let at = layers.start * size;
        self.pending.push(if map { unmap.onto(&self.tail_pool, at).unwrap() } else { unmap });
        for level in first_level..self.array.desc().levels {
            let texels: usize = self.block_shape(level).iter().product();
            for layer in layers.clone() {
                let block = *self.tail_blocks.entry((level, layer)).or_insert_with(|| {
                    self.blocks.push(vec![0; texels * self.array.desc().format.size()]);
                    self.blocks.len() - 1
                });
                self.set(level, [0, 0, layer], map.then_some(block));
            }
        }
    }

    fn set(&mut self, level: u32, tile: [usize; 3], block: Option<usize>) {
        match block {
            Some(block) => self.table.insert((level, tile), block),
            None => self.table.remove(&(level, tile)),
        };
    }

    fn map(&mut self, level: u32, corners: [[usize; 3]; 2], from: Option<usize>) {
        if self.in_tail(level) {
            return self.map_tail(corners[0][2] % self.layers(), from.is_some());
        }
        let (array, tile) = (self.level(level), self.tiling.tile);
        let size = array.desc().size();
        let mut tiles = Part::between(corners, [0, 1, 2].map(|i| size[i].div_ceil(tile[i])));
        let (mut layer, mut offset) = (0, [0, 1, 2].map(|i| tiles.at[i] * tile[i]));
        if !self.is_solid() {
            (layer, offset[2], tiles.extent[2]) = (tiles.at[2], 0, 1);
        }
        let extent = [0, 1, 2].map(|i| (tiles.extent[i] * tile[i]).min(size[i] - offset[i]));
        let mut mapping =
            TileMapping::new(&array, TileRegion::Box { layer, offset, extent }).unwrap();
        let first = from.map(|first| first % (POOL_TILES + 1 - tiles.cells().count()));
        if let Some(first) = first {
            mapping = mapping.onto(&self.pool, first * TILE_BYTES).unwrap();
        }
        self.pending.push(mapping);
        for (index, tile) in tiles.cells().enumerate() {
            self.set(level, tile, first.map(|first| first + index));
        }
    }

    /// Visits a box in order, in runs of bytes that lie in one block or in none.
    fn runs(&mut self, level: u32, part: Part, mut visit: impl FnMut(usize, Option<&mut [u8]>)) {
        let (shape, texel) = (self.block_shape(level), self.array.desc().format.size());
        let end = part.at[0] + part.extent[0];
        for mut at in (Part { extent: [1, part.extent[1], part.extent[2]], ..part }).cells() {
            while at[0] < end {
                let [x, y, z] = [0, 1, 2].map(|i| at[i] % shape[i]);
                let (start, run) = ((z * shape[1] + y) * shape[0] + x, shape[0] - x);
                let run = run.min(end - at[0]);
                let block = self.table.get(&(level, [0, 1, 2].map(|i| at[i] / shape[i])));
                let bytes = start * texel..(start + run) * texel;
                visit(bytes.len(), block.map(|&block| &mut self.blocks[block][bytes]));
                at[0] += run;
            }
        }
    }

    fn contents(&mut self, level: u32, part: Part, hole: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.runs(level, part, |len, run| match run {
            Some(run) => bytes.extend_from_slice(run),
            None => bytes.resize(bytes.len() + len, hole),
        });
        bytes
    }

    /// The source is read back from the model, so tiles that share memory are given the same bytes.
    fn write(&mut self, level: u32, part: Part, seed: u8) {
        let mut state = u32::from(seed);
        self.runs(level, part, |_, run| {
            for byte in run.into_iter().flatten() {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                *byte = (state >> 24) as u8;
            }
        });
        self.flush();
        let mut bytes = self.contents(level, part, LOST);
        copy(&self.stream, &self.level(level), part, &mut bytes, true);
    }

    fn check(&mut self, level: u32, part: Part) {
        self.flush();
        let due = self.contents(level, part, 0);
        let mut seen = vec![1; due.len()];
        copy(&self.stream, &self.level(level), part, &mut seen, false);
        let first_wrong = || seen.iter().zip(&due).position(|(seen, due)| seen != due);
        assert!(seen == due, "level {level} differs at byte {:?} of the box", first_wrong());
    }
}

/// An array of up to three tiles along each axis, and the shape of those.
fn arrays() -> impl Strategy<Value = (ArrayDesc, [usize; 3])> {
    (0..FORMATS.len(), 0..3, [12..48_usize, 12..48, 12..48], 1..6_u32, any::<bool>()).prop_map(
        |(format, kind, sixteenths, levels, ragged)| {
            let (channel, channels, tiles) = FORMATS[format];
            let tile = tiles[usize::from(kind == 2)];
            let [width, height, depth] = [0, 1, 2].map(|i| match ragged {
                true => tile[i] * sixteenths[i] / 16 + 1,
                false => tile[i] * sixteenths[i].div_ceil(16),
            });
            let desc = ArrayDesc::new(Format::new(channel, channels).unwrap(), width, height);
            let desc = match kind {
                0 => desc,
                1 => desc.depth(depth).flags(ArrayFlags::LAYERED),
                _ => desc.depth(depth),
            };
            (desc.levels(levels.min(desc.max_levels())), tile)
        },
    )
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let action = prop_oneof![
        4 => (0..POOL_TILES).prop_map(Action::Map),
        1 => Just(Action::Unmap),
        3 => any::<u8>().prop_map(Action::Write),
        1 => Just(Action::Read),
    ];
    let (level, corner) = (prop_oneof![Just(0), 0..5_u32], || [0..999_usize, 0..999, 0..999]);
    prop::collection::vec((action, level, [corner(), corner()]), 10..30)
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn any_sequence_of_maps_unmaps_and_copies_matches_a_model(
        (desc, tile) in arrays(),
        steps in steps(),
    ) {
        let mut model = Model::new(desc);
        prop_assert_eq!(model.tiling.tile, tile);
        let is_small = |&n: &u32| (0..3).any(|i| desc.level(n).size()[i] < tile[i]);
        let first_level = model.tiling.tail.map(|tail| tail.first_level);
        prop_assert_eq!(first_level, (0..desc.levels).find(is_small));

        for (action, level, corners) in steps {
            let level = level % desc.levels;
            let part = Part::between(corners, desc.level(level).size());
            match action {
                Action::Map(first) => model.map(level, corners, Some(first)),
                Action::Unmap => model.map(level, corners, None),
                Action::Write(seed) => model.write(level, part, seed),
                Action::Read => model.check(level, part),
            }
        }
        (0..desc.levels).for_each(|n| model.check(n, Part::whole(desc.level(n).size())));
    }
}

/// An array of one tile of floats, and the mapping that unmaps it.
fn one_tile(device: Device) -> (Array, TileMapping) {
    let desc = ArrayDesc::new(Format::new(Channel::F32, 1).unwrap(), 128, 128);
    let array = Array::new(device, desc.flags(ArrayFlags::SPARSE)).unwrap();
    let all = TileRegion::Box { layer: 0, offset: [0; 3], extent: [128, 128, 1] };
    (array.clone(), TileMapping::new(&array, all).unwrap())
}

#[test]
fn a_map_waits_for_its_stream_and_outlives_its_pool_and_its_list() {
    let (first, (array, unmap)) = (Part::whole([1; 3]), one_tile(device()));
    let (stream, other, pool) = (stream(), stream(), pool(1));
    let map = unmap.clone().onto(&pool, 0).unwrap();
    let read = |stream: &Stream| {
        let mut bytes = [9; 4];
        copy(stream, &array, first, &mut bytes, false);
        bytes
    };
    stream.map_tiles(std::slice::from_ref(&map)).unwrap();
    copy(&stream, &array, first, &mut [1, 2, 3, 4], true);
    stream.map_tiles(&[unmap]).unwrap();
    stream.synchronize().unwrap();

    // A host function parks the stream, so the runtime has to keep the list.
    let (open, gate) = std::sync::mpsc::channel();
    stream.on_host(move |_| gate.recv().unwrap()).unwrap();
    stream.map_tiles(&[map]).unwrap();
    drop(pool);
    assert_eq!(read(&other), [0; 4]);
    open.send(()).unwrap();
    assert_eq!(read(&stream), [1, 2, 3, 4]);
}

#[test]
fn one_copy_crosses_more_tiles_than_a_queue_has_packets() {
    const LAYERS: usize = 40;
    let desc = ArrayDesc::new(Format::new(Channel::U8, 4).unwrap(), 16384, 128).depth(LAYERS);
    let (stream, array) = (stream(), sparse(desc.flags(ArrayFlags::LAYERED)).level(0).unwrap());
    let last = TileRegion::Box { layer: LAYERS - 1, offset: [16256, 0, 0], extent: [128, 128, 1] };
    stream
        .map_tiles(&[TileMapping::new(&array, last).unwrap().onto(&pool(1), 0).unwrap()])
        .unwrap();

    let (rows, mut bytes) = (Part::whole([16384, 1, LAYERS]), vec![7; 4 * 16384 * LAYERS]);
    copy(&stream, &array, rows, &mut bytes, true);
    copy(&stream, &array, rows, &mut bytes, false);
    let (holes, mapped) = bytes.split_at(bytes.len() - 4 * 128);
    assert!(holes.iter().all(|&byte| byte == 0) && mapped == [7; 4 * 128]);
}

#[test]
fn the_array_the_pool_and_the_stream_must_share_a_device() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")], || {
        let (_, far) = one_tile(Device::get(1).unwrap());
        assert_fails(far.clone().onto(&pool(1), 0), Code::InvalidValue, "memHandle is on");
        let list = [one_tile(device()).1, far];
        assert_fails(stream().map_tiles(&list), Code::InvalidValue, "entry 1: the array is on");
    });
}
