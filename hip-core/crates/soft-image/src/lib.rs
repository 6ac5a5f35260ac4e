//! The software GPU's extension for the images that ROCr cannot describe: mip levels, cubes,
//! compressed formats, border colours and sparse tiles.
//!
//! It is a crate of its own so that a runtime which does not embed the software GPU can still use
//! the extension of one that it loads as its ROCr.

mod layout;

use hip_sys::hsa::*;
pub use layout::{ALIGNMENT, Layout, Stride, TILE_BYTES};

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

    /// Whether `flag` is set.
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}
