//! This agent's extension for the textures that ROCr cannot describe.

use hip_sys::hsa::*;
use rdna::ir::image::Dimension;

use super::block::Block;
use super::channels;
use super::descriptor::MAX_EXTENT;
use super::format::Number;
use super::layout::Layout;
use super::object::Shape;
use super::sampler::{MAX_ANISOTROPY, MAX_BIAS, MAX_LEVEL, ONE, Sampler};
use crate::Result;

/// The number under which `hsa_system_get_major_extension_table` gives version 1 of
/// [`ImageExtension`]. ROCr has no such extension, and fails.
pub const IMAGE_EXTENSION: u16 = 0x5f00;

/// The functions of [`IMAGE_EXTENSION`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ImageExtension {
    /// Writes the 12 words of an image's descriptor, and then the 8 of its sampler's. They work
    /// only as a pair, from any copy, and need no freeing.
    pub describe: unsafe extern "C" fn(
        agent: hsa_agent_t,
        texture: *const TextureInfo,
        words: *mut [u32; 20],
    ) -> hsa_status_t,
    /// Reserves whole tiles of addresses for sparse storage. There the agent's kernels read zeros
    /// from a tile that has no memory, and their writes to it are lost.
    pub reserve_tiles:
        unsafe extern "C" fn(agent: hsa_agent_t, size: u64, address: *mut u64) -> hsa_status_t,
    /// Ends such a reservation, and its tiles' mappings.
    pub free_tiles: unsafe extern "C" fn(agent: hsa_agent_t, address: u64) -> hsa_status_t,
    /// Checks the whole list at once. When `after` is zero, or if it is null, makes each change in
    /// turn and decrements `completion`. Memory lasts while it is mapped, or waiting to be.
    pub bind_tiles: unsafe extern "C" fn(
        agent: hsa_agent_t,
        list: *const TileBinding,
        count: usize,
        after: hsa_signal_t,
        completion: hsa_signal_t,
    ) -> hsa_status_t,
}

/// A change to the memory behind adjoining tiles of one reservation.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TileBinding {
    /// The first tile.
    pub address: u64,
    /// The tiles' bytes.
    pub size: u64,
    /// Memory of the same agent, or null to unmap them.
    pub memory: hsa_amd_vmem_alloc_handle_t,
    /// The first byte in that memory: a whole number of tiles.
    pub offset: u64,
}

/// A view of storage that lies as [`Layout`] says, and how to sample it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TextureInfo {
    /// Level 0 of the storage, in the view's format. A compressed view has the format of its blocks.
    pub storage: hsa_ext_image_descriptor_t,
    /// The storage's first byte.
    pub address: u64,
    /// The bytes per row of a 2D image with one level, or 0 for the layout's own.
    pub row_pitch: usize,
    /// The storage's levels.
    pub levels: u32,
    /// Any of the associated constants.
    pub flags: u32,
    /// 1 to 7 to read each stored texel as a block of BC1 to BC7, or else 0.
    pub compression: u32,
    /// The view's first level, and the one after its last.
    pub view_levels: [u32; 2],
    /// Likewise for layers, of which a cube has six. Without layers it is `[0, 1]`.
    pub view_layers: [u32; 2],
    /// Coordinates, addressing, and the filter within a level.
    pub sampler: hsa_ext_sampler_descriptor_v2_t,
    /// Added to a level that is given or comes from gradients.
    pub level_bias: f32,
    /// The least and the greatest level after that, counted from the view's first.
    pub level_clamp: [f32; 2],
    /// The most taps along a gradient. It is rounded down to a power of two from 1 to 16.
    pub anisotropy: u32,
    /// The border's colour. An integer format takes the floats' low bits.
    pub border: [f32; 4],
}

impl TextureInfo {
    /// The storage is tiles and a mip tail.
    pub const SPARSE: u32 = 1;
    /// The layers of a square 2D array are the faces of cubes.
    pub const CUBE: u32 = 2;
    /// Normalized bytes, and the colours of BC1 to BC3 and BC7, follow the sRGB curve.
    pub const SRGB: u32 = 4;
    /// The blocks of BC4 to BC6 are signed.
    pub const SIGNED_BLOCKS: u32 = 8;
    /// Samples blend the two nearest levels.
    pub const MIP_LINEAR: u32 = 16;

    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub(crate) fn describe(&self) -> Result<[u32; 20]> {
        let mut words = [0; 20];
        words[..12].copy_from_slice(&self.shape()?.words());
        words[12..16].copy_from_slice(&self.sampler()?.encode());
        Ok(words)
    }

    fn shape(&self) -> Result<Shape> {
        let require = |holds: bool| holds.then_some(()).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        require(self.flags < 2 * Self::MIP_LINEAR)?;
        let mut shape = Shape::new(&self.storage)?.at(self.address)?;
        let Layout { texel, size, volume, .. } = shape.image.layout;
        let longest = size[0].max(size[1]).max(if volume { size[2] } else { 1 });
        let within = |[first, end]: [u32; 2], count| first < end && end <= count;
        require(self.levels <= longest.ilog2() + 1 && within(self.view_levels, self.levels))?;
        require(within(self.view_layers, if volume { 1 } else { size[2] }))?;
        if self.levels > 1 || self.has(Self::SPARSE) {
            require(self.row_pitch == 0 && shape.image.kind != Dimension::Buffer)?;
            shape.image.layout =
                Layout::new(texel, size, volume, self.levels, self.has(Self::SPARSE));
        } else if self.row_pitch != 0 {
            shape = shape.with_pitches(self.row_pitch, 0)?;
        }

        let image = &mut shape.image;
        let ([first_level, end_level], [first_layer, end_layer]) =
            (self.view_levels, self.view_layers);
        let view = image.layout.level(first_level);
        image.base += view.offset + u64::from(first_layer) * view.layer_pitch;
        image.layout = Layout { offset: 0, levels: end_level - first_level, ..view };
        if !volume {
            image.layout.size[2] = end_layer - first_layer;
        }
        if self.has(Self::CUBE) {
            require(image.kind == Dimension::D2Layered && size[0] == size[1])?;
            require(first_layer.is_multiple_of(6) && end_layer.is_multiple_of(6))?;
            image.kind = Dimension::Cube;
        }

        let unsupported = HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED;
        if self.compression != 0 {
            let twin =
                if (4..=6).contains(&self.compression) { Self::SIGNED_BLOCKS } else { Self::SRGB };
            let format = Block::format(self.compression, self.has(twin));
            let fits = format.filter(|format| format.size() == texel && image.kind.axes() > 1);
            image.format = fits.ok_or(unsupported)?;
            image.swizzle = channels::in_order(image.format.channels());
        } else if self.has(Self::SRGB) {
            let is_normalized = matches!(image.format.number, Number::Unorm | Number::Srgb);
            image.format.number = Number::Srgb;
            image.format.code().filter(|_| is_normalized).ok_or(unsupported)?;
        }
        image.size = [view.size[0], view.size[1]].map(|size| size << image.format.block_shift());
        if self.compression != 0 && image.size.iter().any(|&size| size > MAX_EXTENT) {
            return Err(HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED);
        }
        image.border = [0, 1, 2].map(|channel| self.border[channel].to_bits());
        Ok(shape)
    }

    fn sampler(&self) -> Result<Sampler> {
        let fixed = |level: f32| (level * ONE as f32).round() as i32;
        Ok(Sampler {
            // Snapping to level 0 would lose what a gather or a smaller level needs.
            snapped: false,
            mip_linear: self.has(Self::MIP_LINEAR),
            bias: fixed(self.level_bias).clamp(-MAX_BIAS, MAX_BIAS),
            clamp: self.level_clamp.map(|level| fixed(level).clamp(0, MAX_LEVEL)),
            anisotropy: self.anisotropy.clamp(1, MAX_ANISOTROPY),
            border_alpha: self.border[3].to_bits(),
            ..Sampler::new(&self.sampler)?
        })
    }
}
