//! Descriptors for the textures that only this agent's extension can describe.

use hip_sys::hsa::*;
use rdna::ir::image::Dimension;
use soft_image::{Layout, TextureInfo};

use super::block::Block;
use super::channels;
use super::descriptor::MAX_EXTENT;
use super::format::Number;
use super::object::Shape;
use super::sampler::{MAX_ANISOTROPY, MAX_BIAS, MAX_LEVEL, ONE, Sampler};
use crate::Result;

/// The words of the image's descriptor, and then the sampler's.
pub(crate) fn describe(info: &TextureInfo) -> Result<[u32; 20]> {
    let mut words = [0; 20];
    words[..12].copy_from_slice(&shape(info)?.words());
    words[12..16].copy_from_slice(&sampler(info)?.encode());
    Ok(words)
}

fn shape(info: &TextureInfo) -> Result<Shape> {
    let require = |holds: bool| holds.then_some(()).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT);
    require(info.flags < 2 * TextureInfo::MIP_LINEAR)?;
    let mut shape = Shape::new(&info.storage)?.at(info.address)?;
    let Layout { texel, size, volume, .. } = shape.image.layout;
    let longest = size[0].max(size[1]).max(if volume { size[2] } else { 1 });
    let within = |[first, end]: [u32; 2], count| first < end && end <= count;
    require(info.levels <= longest.ilog2() + 1 && within(info.view_levels, info.levels))?;
    require(within(info.view_layers, if volume { 1 } else { size[2] }))?;
    if info.levels > 1 || info.has(TextureInfo::SPARSE) {
        require(info.row_pitch == 0 && shape.image.kind != Dimension::Buffer)?;
        shape.image.layout =
            Layout::new(texel, size, volume, info.levels, info.has(TextureInfo::SPARSE));
    } else if info.row_pitch != 0 {
        shape = shape.with_pitches(info.row_pitch, 0)?;
    }

    let image = &mut shape.image;
    let ([first_level, end_level], [first_layer, end_layer]) = (info.view_levels, info.view_layers);
    let view = image.layout.level(first_level);
    image.base += view.offset + u64::from(first_layer) * view.layer_pitch;
    image.layout = Layout { offset: 0, levels: end_level - first_level, ..view };
    if !volume {
        image.layout.size[2] = end_layer - first_layer;
    }
    if info.has(TextureInfo::CUBE) {
        require(image.kind == Dimension::D2Layered && size[0] == size[1])?;
        require(first_layer.is_multiple_of(6) && end_layer.is_multiple_of(6))?;
        image.kind = Dimension::Cube;
    }

    let unsupported = HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED;
    if info.compression != 0 {
        let twin = if (4..=6).contains(&info.compression) {
            TextureInfo::SIGNED_BLOCKS
        } else {
            TextureInfo::SRGB
        };
        let format = Block::format(info.compression, info.has(twin));
        let fits = format.filter(|format| format.size() == texel && image.kind.axes() > 1);
        image.format = fits.ok_or(unsupported)?;
        image.swizzle = channels::in_order(image.format.channels());
    } else if info.has(TextureInfo::SRGB) {
        let is_normalized = matches!(image.format.number, Number::Unorm | Number::Srgb);
        image.format.number = Number::Srgb;
        image.format.code().filter(|_| is_normalized).ok_or(unsupported)?;
    }
    image.size = [view.size[0], view.size[1]].map(|size| size << image.format.block_shift());
    if info.compression != 0 && image.size.iter().any(|&size| size > MAX_EXTENT) {
        return Err(HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED);
    }
    image.border = [0, 1, 2].map(|channel| info.border[channel].to_bits());
    Ok(shape)
}

fn sampler(info: &TextureInfo) -> Result<Sampler> {
    let fixed = |level: f32| (level * ONE as f32).round() as i32;
    Ok(Sampler {
        // Snapping to level 0 would lose what a gather or a smaller level needs.
        snapped: false,
        mip_linear: info.has(TextureInfo::MIP_LINEAR),
        bias: fixed(info.level_bias).clamp(-MAX_BIAS, MAX_BIAS),
        clamp: info.level_clamp.map(|level| fixed(level).clamp(0, MAX_LEVEL)),
        anisotropy: info.anisotropy.clamp(1, MAX_ANISOTROPY),
        border_alpha: info.border[3].to_bits(),
        ..Sampler::new(&info.sampler)?
    })
}
