//! A sampler and a view's format, in the driver's terms and in those of translated code.

use hip_sys::cuda::*;
use ptx::texture::{Edge, Rows};

use crate::texture::{AddressMode, Channel, Compression, Filter, Format, Sampler, ViewFormat};

pub(super) fn texture_desc(sampler: &Sampler, format: ViewFormat) -> CUDA_TEXTURE_DESC {
    let integers = matches!(format, ViewFormat::Plain(format) if gives_integers(sampler, format));
    let flag = |on: bool, flag| if on { flag } else { 0 };
    let filter = |filter| match filter {
        Filter::Linear => CU_TR_FILTER_MODE_LINEAR,
        Filter::Point => CU_TR_FILTER_MODE_POINT,
    };
    CUDA_TEXTURE_DESC {
        addressMode: sampler.address.map(|mode| match mode {
            AddressMode::Wrap => CU_TR_ADDRESS_MODE_WRAP,
            AddressMode::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
            AddressMode::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
            AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
        }),
        filterMode: filter(sampler.filter),
        flags: flag(integers, CU_TRSF_READ_AS_INTEGER)
            | flag(sampler.normalized_coordinates, CU_TRSF_NORMALIZED_COORDINATES)
            | flag(sampler.srgb, CU_TRSF_SRGB)
            | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION,
        maxAnisotropy: sampler.anisotropy,
        mipmapFilterMode: filter(sampler.mip_filter),
        mipmapLevelBias: sampler.level_bias,
        minMipmapLevelClamp: sampler.level_clamp[0],
        maxMipmapLevelClamp: sampler.level_clamp[1],
        borderColor: sampler.border,
        ..Default::default()
    }
}

/// For rows whose first texel has this index in a buffer, `pitch` texels apart.
pub(super) fn rows(sampler: &Sampler, format: Format, first: u32, pitch: u32) -> Rows {
    let edges = [0, 1].map(|axis| match sampler.address[axis] {
        AddressMode::Wrap => Edge::Wrap,
        AddressMode::Clamp => Edge::Clamp,
        AddressMode::Mirror => Edge::Mirror,
        AddressMode::Border => Edge::Border,
    });
    let is_linear = sampler.filter == Filter::Linear;
    Rows { first, pitch, edges, is_linear, border: border(sampler, format) }
}

fn gives_integers(sampler: &Sampler, format: Format) -> bool {
    !sampler.normalized_values && !matches!(format.channel, Channel::F16 | Channel::F32)
}

/// The bits that the hardware gives for the border. An integer takes the low bits of the float.
fn border(sampler: &Sampler, format: Format) -> [u32; 4] {
    let mut bits = sampler.border.map(|value| match (format.channel, sampler.normalized_values) {
        (Channel::F16 | Channel::F32 | Channel::U32 | Channel::I32, _) => value.to_bits(),
        (Channel::I8 | Channel::I16, true) => value.clamp(-1.0, 1.0).to_bits(),
        (_, true) => value.clamp(0.0, 1.0).to_bits(),
        (Channel::U8, _) => (value.to_bits() as u8).into(),
        (Channel::U16, _) => (value.to_bits() as u16).into(),
        (Channel::I8, _) => value.to_bits() as i8 as u32,
        (Channel::I16, _) => value.to_bits() as i16 as u32,
    });
    bits[format.channels..].fill(0);
    bits
}

pub(super) fn view_format(format: ViewFormat) -> CUresourceViewFormat {
    match format {
        ViewFormat::Plain(format) => {
            let one_channel = match format.channel {
                Channel::U8 => 0x01,
                Channel::I8 => 0x04,
                Channel::U16 => 0x07,
                Channel::I16 => 0x0a,
                Channel::U32 => 0x0d,
                Channel::I32 => 0x10,
                Channel::F16 => 0x13,
                Channel::F32 => 0x16,
            };
            one_channel + format.channels.ilog2()
        }
        ViewFormat::Compressed(compression) => match compression {
            Compression::Bc1 => 0x19,
            Compression::Bc2 => 0x1a,
            Compression::Bc3 => 0x1b,
            Compression::Bc4 => 0x1c,
            Compression::Bc4Signed => 0x1d,
            Compression::Bc5 => 0x1e,
            Compression::Bc5Signed => 0x1f,
            Compression::Bc6h => 0x20,
            Compression::Bc6hSigned => 0x21,
            Compression::Bc7 => 0x22,
        },
    }
}
