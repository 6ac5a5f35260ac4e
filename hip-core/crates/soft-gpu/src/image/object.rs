//! Image and sampler objects, made from HSA's descriptions.

use hip_sys::hsa::*;

use super::descriptor::select::{ONE, W, X, Y, Z, ZERO};
use super::descriptor::{ALIGNMENT, Address, Image, MAX_EXTENT, Sampler};
use super::format::{Format, Number};
use crate::Result;
use crate::memory::{Memory, Owned, Pool};
use crate::runtime::Device;
use crate::transfer::{Extent, Place};

/// How an image lies in memory. Opaque images are stored row by row too.
pub(crate) struct Layout {
    image: Image,
    format: hsa_ext_image_format_t,
}

impl Layout {
    /// `row_pitch` is in bytes; 0 asks for the smallest.
    pub(crate) fn new(description: &hsa_ext_image_descriptor_t, row_pitch: usize) -> Result<Self> {
        let height = match description.geometry {
            HSA_EXT_IMAGE_GEOMETRY_1D => None,
            HSA_EXT_IMAGE_GEOMETRY_2D => Some(description.height),
            HSA_EXT_IMAGE_GEOMETRY_3D..=HSA_EXT_IMAGE_GEOMETRY_2DADEPTH => {
                return Err(HSA_STATUS_ERROR_NOT_SUPPORTED);
            }
            _ => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        };
        let (format, swizzle) =
            format(description.format).ok_or(HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED)?;
        let extent = |size: usize| {
            let fits = (1..=MAX_EXTENT as usize).contains(&size);
            fits.then_some(size as u32).ok_or(HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED)
        };
        let (width, height) = (extent(description.width)?, height.map(extent).transpose()?);
        let least = (width * format.size()).next_multiple_of(ALIGNMENT) as usize;
        let row_pitch = if row_pitch == 0 { least } else { row_pitch };
        if !(least..=(MAX_EXTENT * format.size()) as usize).contains(&row_pitch)
            || !row_pitch.is_multiple_of(ALIGNMENT as usize)
        {
            return Err(HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED);
        }
        let pitch = row_pitch as u32 / format.size();
        let image = Image { base: 0, format, width, height, pitch, swizzle };
        Ok(Self { image, format: description.format })
    }

    pub(crate) fn info(&self) -> hsa_ext_image_data_info_t {
        let size = self.row_pitch() * u64::from(self.image.height.unwrap_or(1));
        hsa_ext_image_data_info_t { size: size as usize, alignment: ALIGNMENT as usize }
    }

    fn row_pitch(&self) -> u64 {
        u64::from(self.image.pitch * self.image.format.size())
    }
}

fn format(format: hsa_ext_image_format_t) -> Option<(Format, [u8; 4])> {
    let (mut number, width) = match format.channel_type {
        HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8 => (Number::Snorm, 1),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16 => (Number::Snorm, 2),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8 => (Number::Unorm, 1),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16 => (Number::Unorm, 2),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8 => (Number::Sint, 1),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16 => (Number::Sint, 2),
        HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32 => (Number::Sint, 4),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 => (Number::Uint, 1),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16 => (Number::Uint, 2),
        HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 => (Number::Uint, 4),
        HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT => (Number::Float, 2),
        HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT => (Number::Float, 4),
        _ => return None,
    };
    let (channels, swizzle) = match format.channel_order {
        HSA_EXT_IMAGE_CHANNEL_ORDER_A => (1, [ZERO, ZERO, ZERO, X]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_R => (1, [X, ZERO, ZERO, ONE]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_INTENSITY => (1, [X; 4]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_LUMINANCE => (1, [X, X, X, ONE]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RG => (2, [X, Y, ZERO, ONE]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RA => (2, [X, ZERO, ZERO, Y]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA => (4, [X, Y, Z, W]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA if width == 1 => (4, [Z, Y, X, W]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB if width == 1 => (4, [Y, Z, W, X]),
        HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA if (number, width) == (Number::Unorm, 1) => {
            number = Number::Srgb;
            (4, [X, Y, Z, W])
        }
        _ => return None,
    };
    Some((Format { number, width, channels }, swizzle))
}

/// A descriptor in memory that both the host and the device can read. Its address is its handle.
pub(crate) struct Descriptor {
    pub(crate) device: &'static Device,
    memory: Owned,
}

impl Descriptor {
    fn new(memory: &'static Memory, device: &'static Device, words: &[u32]) -> Result<Self> {
        let memory = Owned::new(memory, Pool::KERNARG, 64, device)?;
        memory.initialize(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
        Ok(Self { device, memory })
    }

    pub(crate) fn sampler(
        memory: &'static Memory,
        device: &'static Device,
        description: &hsa_ext_sampler_descriptor_v2_t,
    ) -> Result<Self> {
        let address = |axis: usize| match description.address_modes[axis] {
            HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE => Ok(Address::Clamp),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER => Ok(Address::Border),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => Ok(Address::Mirror),
            HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT | HSA_EXT_SAMPLER_ADDRESSING_MODE_UNDEFINED => {
                Ok(Address::Wrap)
            }
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        };
        if description.coordinate_mode > 1 || description.filter_mode > 1 {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        let sampler = Sampler {
            address: [address(0)?, address(1)?, address(2)?],
            normalized: description.coordinate_mode == HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED,
            linear: description.filter_mode == HSA_EXT_SAMPLER_FILTER_MODE_LINEAR,
        };
        Self::new(memory, device, &sampler.encode())
    }

    pub(crate) fn handle(&self) -> u64 {
        self.memory.start
    }
}

pub(crate) struct ImageObject {
    pub(crate) descriptor: Descriptor,
    layout: Layout,
}

impl ImageObject {
    pub(crate) fn new(
        memory: &'static Memory,
        device: &'static Device,
        mut layout: Layout,
        data: u64,
    ) -> Result<Self> {
        if data == 0 || !data.is_multiple_of(ALIGNMENT.into()) {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        layout.image.base = data;
        // Device libraries read three more words after the hardware's eight.
        let extra = [layout.format.channel_type, layout.format.channel_order, layout.image.width];
        let words = [&layout.image.encode()[..], &extra].concat();
        Ok(Self { descriptor: Descriptor::new(memory, device, &words)?, layout })
    }

    /// Where the texels of `region` lie, and their extent in bytes.
    pub(crate) fn locate(&self, region: &hsa_ext_image_region_t) -> Result<(Place, Extent)> {
        let Image { base, format, width, height, .. } = self.layout.image;
        let [x, y, z] = [region.offset.x, region.offset.y, region.offset.z].map(u64::from);
        let (columns, rows) = (u64::from(region.range.x), u64::from(region.range.y.max(1)));
        if x + columns > width.into()
            || y + rows > height.unwrap_or(1).into()
            || z != 0
            || region.range.z > 1
        {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        let (size, row_pitch) = (u64::from(format.size()), self.layout.row_pitch());
        let place = Place { address: base + y * row_pitch + x * size, row_pitch, slice_pitch: 0 };
        Ok((place, [columns * size, rows, 1]))
    }
}
