//! HSA's channel types and orders, as formats and swizzles. They are those that ROCr has on gfx11.

use hip_sys::hsa::*;

use super::descriptor::select::{ONE, W, X, Y, Z, ZERO};
use super::format::{Format, Number};

/// The format and the swizzle of an image of this geometry, if there can be one.
pub(super) fn translate(
    format: hsa_ext_image_format_t,
    geometry: u32,
) -> Option<(Format, [u8; 4])> {
    let (stored, swizzle) = match format.channel_order {
        HSA_EXT_IMAGE_CHANNEL_ORDER_RGB => (packed(format.channel_type)?, [Z, Y, X, ONE]),
        _ => plain(format)?,
    };
    let allowed = match geometry {
        HSA_EXT_IMAGE_GEOMETRY_1DB => stored.number != Number::Srgb && stored.bits[0] != 5,
        HSA_EXT_IMAGE_GEOMETRY_2DDEPTH | HSA_EXT_IMAGE_GEOMETRY_2DADEPTH => {
            format.channel_order == HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH
        }
        _ => true,
    };
    allowed.then_some((stored, swizzle))
}

/// The `HSA_EXT_IMAGE_CAPABILITY_` bits of a format.
pub(crate) fn capability(format: hsa_ext_image_format_t, geometry: u32) -> u32 {
    let either = HSA_EXT_IMAGE_CAPABILITY_READ_ONLY | HSA_EXT_IMAGE_CAPABILITY_WRITE_ONLY;
    match format.channel_order {
        _ if translate(format, geometry).is_none() => HSA_EXT_IMAGE_CAPABILITY_NOT_SUPPORTED,
        HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA => HSA_EXT_IMAGE_CAPABILITY_READ_ONLY,
        HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH => either,
        _ => either | HSA_EXT_IMAGE_CAPABILITY_READ_WRITE,
    }
}

/// The swizzle that shows the first `channels` in order.
pub(super) fn in_order(channels: usize) -> [u8; 4] {
    let mut swizzle = [ZERO, ZERO, ZERO, ONE];
    swizzle[..channels].copy_from_slice(&[X, Y, Z, W][..channels]);
    swizzle
}

fn packed(channel_type: u32) -> Option<Format> {
    Some(Format::packed(match channel_type {
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555 => [5, 5, 5, 1],
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565 => [5, 6, 5, 0],
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_101010 => [10, 10, 10, 2],
        _ => return None,
    }))
}

fn plain(format: hsa_ext_image_format_t) -> Option<(Format, [u8; 4])> {
    let (mut number, bits) = match format.channel_type {
        HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8 => (Number::Snorm, 8),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16 => (Number::Snorm, 16),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8 => (Number::Unorm, 8),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16 => (Number::Unorm, 16),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8 => (Number::Sint, 8),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16 => (Number::Sint, 16),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32 => (Number::Sint, 32),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 => (Number::Uint, 8),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16 => (Number::Uint, 16),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 => (Number::Uint, 32),
        HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT => (Number::Float, 16),
        HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT => (Number::Float, 32),
        _ => return None,
    };
    let is_real = !matches!(number, Number::Uint | Number::Sint);
    let is_depth = matches!((number, bits), (Number::Unorm, 16) | (Number::Float, 32));
    let (channels, swizzle) = match format.channel_order {
        HSA_EXT_IMAGE_CHANNEL_ORDER_A => (1, [ZERO, ZERO, ZERO, X]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_R => (1, in_order(1)),
        HSA_EXT_IMAGE_CHANNEL_ORDER_INTENSITY if is_real => (1, [X; 4]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_LUMINANCE if is_real => (1, [X, X, X, ONE]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH if is_depth => (1, [X, ZERO, ZERO, ZERO]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RG => (2, in_order(2)),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RA => (2, [X, ZERO, ZERO, Y]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA => (4, in_order(4)),
        HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA if bits == 8 => (4, [Z, Y, X, W]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB if bits == 8 => (4, [Y, Z, W, X]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA if (number, bits) == (Number::Unorm, 8) => {
            number = Number::Srgb;
            (4, in_order(4))
        }
        _ => return None,
    };
    Some((Format::plain(number, bits, channels), swizzle))
}
