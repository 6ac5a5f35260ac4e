//! The expected values follow "Texture Fetching" in the CUDA programming guide, and Khronos's
//! specification of the compressed formats.

mod sampling;
mod storage;

use hip_sys::hsa::*;
use rdna::ir::image::{self as ir, Action, Dimension, Level};
use soft_image::{Layout, TextureInfo};

use super::{Error, Request, Unit, describe};
use crate::memory::{PageTable, Span};

const BASE: u64 = 0x7f12_3456_0000;
/// The one lane that is active. The others hold coordinates that must not matter.
const LANE: usize = 5;

const FLOAT: u32 = HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT;
const R: u32 = HSA_EXT_IMAGE_CHANNEL_ORDER_R;
const RGBA: u32 = HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA;
const LINEAR: u32 = HSA_EXT_SAMPLER_FILTER_MODE_LINEAR;
const BORDER: u32 = HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER;

/// A texture over its own memory. It starts with clamped point sampling of one level of floats.
struct Rig {
    info: TextureInfo,
    memory: Vec<u8>,
    dimension: Dimension,
}

impl Rig {
    fn new(dimension: Dimension, [width, height, third]: [usize; 3]) -> Self {
        let (geometry, depth, array_size) = match dimension {
            Dimension::Buffer => (HSA_EXT_IMAGE_GEOMETRY_1DB, 0, 0),
            Dimension::D1 => (HSA_EXT_IMAGE_GEOMETRY_1D, 0, 0),
            Dimension::D2 => (HSA_EXT_IMAGE_GEOMETRY_2D, 0, 0),
            Dimension::D3 => (HSA_EXT_IMAGE_GEOMETRY_3D, third, 0),
            Dimension::D1Layered => (HSA_EXT_IMAGE_GEOMETRY_1DA, 0, third),
            _ => (HSA_EXT_IMAGE_GEOMETRY_2DA, 0, third),
        };
        let format = hsa_ext_image_format_t { channel_type: FLOAT, channel_order: R };
        let mut info = TextureInfo {
            storage: hsa_ext_image_descriptor_t {
                geometry,
                width,
                height,
                depth,
                array_size,
                format,
            },
            address: BASE,
            levels: 1,
            flags: if dimension == Dimension::Cube { TextureInfo::CUBE } else { 0 },
            view_levels: [0, 1],
            view_layers: [0, array_size.max(1) as u32],
            level_clamp: [0.0, 15.0],
            ..Default::default()
        };
        info.sampler.address_modes = [HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE; 3];
        Self { info, memory: vec![0; 1 << 20], dimension }
    }

    /// Gives it `levels` levels and normalized coordinates, and each texel `value(level, place)`.
    fn filled(mut self, levels: u32, value: impl Fn(u32, [u32; 3]) -> u32) -> Self {
        (self.info.levels, self.info.view_levels) = (levels, [0, levels]);
        self.info.sampler.coordinate_mode = (levels > 1).into();
        let storage = self.info.storage;
        let size = [storage.width, storage.height, storage.depth.max(storage.array_size).max(1)];
        let (volume, sparse) = (storage.depth != 0, self.info.flags & TextureInfo::SPARSE != 0);
        let layout = Layout::new(4, size.map(|n| n as u32), volume, levels, sparse);
        for number in 0..levels {
            let level = layout.level(number);
            let [width, height, depth] = level.size;
            for index in 0..width * height * depth {
                let place = [index % width, index / width % height, index / width / height];
                self.put(
                    level.locate(place) as usize,
                    &(value(number, place) as f32).to_le_bytes(),
                );
            }
        }
        self
    }

    /// A texture whose texels are x + 10 y + 100 z + 1000 level.
    fn ramp(dimension: Dimension, size: [usize; 3], levels: u32) -> Self {
        Self::new(dimension, size).filled(levels, |n, [x, y, z]| x + 10 * y + 100 * z + 1000 * n)
    }

    fn format(mut self, channel_type: u32, channel_order: u32) -> Self {
        self.info.storage.format = hsa_ext_image_format_t { channel_type, channel_order };
        self
    }

    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.memory[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// `args` are the coordinates, the level and the data.
    fn run(&mut self, action: Action, args: &[u32]) -> Result<[u32; 4], Error> {
        self.run_with(describe(&self.info).unwrap(), action, args)
    }

    fn run_with(
        &mut self,
        words: [u32; 20],
        action: Action,
        args: &[u32],
    ) -> Result<[u32; 4], Error> {
        let table = PageTable::default();
        let (len, host) = (self.memory.len() as u64, self.memory.as_mut_ptr());
        // SAFETY: the memory outlives the table, and the allocator aligns it to 16 bytes.
        unsafe { table.map(Span { start: BASE, len, host, writable: true }) };
        let op = ir::Image { action, dimension: self.dimension, unnormalized: false };
        let vector = |&arg| std::array::from_fn(|lane| if lane == LANE { arg } else { !0 >> lane });
        let vectors = Vec::from_iter(args.iter().map(vector));
        let (coordinates, rest) = vectors.split_at(op.dimension.coordinates());
        let (level, data) = rest.split_at(op.operands(&[(); 22]).level.len());
        let (descriptor, sampler) =
            (*words.first_chunk().unwrap(), *words[12..].first_chunk().unwrap());
        let request =
            Request { op, mask: 1 << LANE, descriptor, sampler, coordinates, level, data };
        let channels = Unit::new(&table.view(), &mut { Span::EMPTY }, None).run(&request)?;
        Ok(channels.map(|lanes| lanes[LANE]))
    }

    fn floats(&mut self, action: Action, args: &[f32]) -> [f32; 4] {
        let args = Vec::from_iter(args.iter().map(|arg| arg.to_bits()));
        self.run(action, &args).unwrap().map(f32::from_bits)
    }

    /// Red, at the level that any arguments after the coordinates ask for.
    fn sample(&mut self, args: &[f32]) -> f32 {
        let level = match args.len() - self.dimension.coordinates() {
            0 => Level::First,
            1 => Level::Given,
            _ => Level::Gradients,
        };
        self.floats(Action::Sample(level), args)[0]
    }
}
