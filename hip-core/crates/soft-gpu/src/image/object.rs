//! Image and sampler objects, made from HSA's descriptions.

use hip_sys::hsa::*;
use rdna::ir::image::Dimension;
use soft_image::{ALIGNMENT, Layout};

use super::channels;
use super::descriptor::{Image, MAX_EXTENT, MAX_SLICES};
use super::format::{self, Format, Number};
use super::sampler::Sampler;
use crate::Result;
use crate::memory::{Memory, Owned, Pool};
use crate::runtime::Device;
use crate::transfer::{Extent, Place};

/// An image without an address. Opaque images are stored row by row too.
pub(crate) struct Shape {
    pub(super) image: Image,
    format: hsa_ext_image_format_t,
}

impl Shape {
    /// The image with the smallest pitch.
    pub(crate) fn new(description: &hsa_ext_image_descriptor_t) -> Result<Self> {
        let &hsa_ext_image_descriptor_t { geometry, width, height, depth, array_size, .. } =
            description;
        let (extent, slices) = (MAX_EXTENT, MAX_SLICES);
        let (kind, limits) = match geometry {
            HSA_EXT_IMAGE_GEOMETRY_1DB => (Dimension::Buffer, [u32::MAX, 1, 1, 1]),
            HSA_EXT_IMAGE_GEOMETRY_1D => (Dimension::D1, [extent, 1, 1, 1]),
            HSA_EXT_IMAGE_GEOMETRY_1DA => (Dimension::D1Layered, [extent, 1, 1, slices]),
            HSA_EXT_IMAGE_GEOMETRY_3D => (Dimension::D3, [extent, extent, slices, 1]),
            HSA_EXT_IMAGE_GEOMETRY_2D | HSA_EXT_IMAGE_GEOMETRY_2DDEPTH => {
                (Dimension::D2, [extent, extent, 1, 1])
            }
            HSA_EXT_IMAGE_GEOMETRY_2DA | HSA_EXT_IMAGE_GEOMETRY_2DADEPTH => {
                (Dimension::D2Layered, [extent, extent, 1, slices])
            }
            _ => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        };
        let (format, swizzle) = channels::translate(description.format, geometry)
            .ok_or(HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED)?;
        let mut sizes = [width, height, depth, array_size].into_iter().zip(limits);
        if width == 0 || sizes.any(|(size, limit)| size > limit as usize) {
            return Err(HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED);
        }
        let size = [width, height, depth.max(array_size)].map(|size| size.max(1) as u32);
        let layout = match kind {
            Dimension::Buffer => Layout::row(format.size(), size[0]),
            _ => Layout::new(format.size(), size, kind == Dimension::D3, 1, false),
        };
        let size = [size[0], size[1]];
        let image = Image { base: 0, kind, format, swizzle, size, layout, border: [0; 3] };
        Ok(Self { image, format: description.format })
    }

    /// Takes the pitches of a linear layout, in bytes. Zero means no padding.
    pub(crate) fn with_pitches(mut self, row: usize, slice: usize) -> Result<Self> {
        let Image { kind, layout, .. } = &mut self.image;
        let most = match kind {
            Dimension::Buffer => return Ok(self),
            Dimension::D1 | Dimension::D2 => MAX_EXTENT * layout.texel,
            // Their descriptors have no room for a pitch.
            _ => layout.pitch,
        };
        let row = if row == 0 { (layout.size[0] * layout.texel) as usize } else { row };
        if !(layout.pitch as usize..=most as usize).contains(&row)
            || !row.is_multiple_of(ALIGNMENT as usize)
            || ![0, row * layout.size[1] as usize].contains(&slice)
        {
            return Err(HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED);
        }
        layout.pitch = row as u32;
        layout.layer_pitch = layout.level_bytes();
        Ok(self)
    }

    pub(crate) fn info(&self) -> hsa_ext_image_data_info_t {
        let size = self.image.layout.bytes().next_multiple_of(ALIGNMENT.into());
        hsa_ext_image_data_info_t { size: size as usize, alignment: ALIGNMENT as usize }
    }

    pub(super) fn at(mut self, data: u64) -> Result<Self> {
        if data == 0 || !data.is_multiple_of(ALIGNMENT.into()) || data >> 48 != 0 {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        self.image.base = data;
        Ok(self)
    }

    /// The hardware's eight words, and the three after them that device libraries read.
    pub(super) fn words(&self) -> [u32; 12] {
        let extra = [self.format.channel_type, self.format.channel_order, self.image.size[0], 0];
        let mut words = [0; 12];
        words[..8].copy_from_slice(&self.image.encode());
        words[8..].copy_from_slice(&extra);
        words
    }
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
        Self::new(memory, device, &Sampler::new(description)?.encode())
    }

    pub(crate) fn handle(&self) -> u64 {
        self.memory.start
    }
}

type Curve = fn(u8) -> u8;

pub(crate) struct ImageObject {
    pub(crate) descriptor: Descriptor,
    image: Image,
}

impl ImageObject {
    pub(crate) fn new(
        memory: &'static Memory,
        device: &'static Device,
        shape: Shape,
        data: u64,
    ) -> Result<Self> {
        let shape = shape.at(data)?;
        Ok(Self {
            descriptor: Descriptor::new(memory, device, &shape.words())?,
            image: shape.image,
        })
    }

    /// Whether a region counts its layers along y, as that of a 1D array does.
    pub(crate) fn has_layers_as_rows(&self) -> bool {
        self.image.kind == Dimension::D1Layered
    }

    /// Where the texels of `region` lie, and their extent in bytes.
    pub(crate) fn locate(&self, region: &hsa_ext_image_region_t) -> Result<(Place, Extent)> {
        let layout = &self.image.layout;
        let (mut size, [row_pitch, slice_pitch]) = (layout.size, layout.pitches());
        if self.has_layers_as_rows() {
            size.swap(1, 2);
        }
        let [x, y, z] = [region.offset.x, region.offset.y, region.offset.z].map(u64::from);
        let range = [region.range.x, region.range.y.max(1), region.range.z.max(1)].map(u64::from);
        if (0..3).any(|axis| [x, y, z][axis] + range[axis] > size[axis].into()) {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        let texel = u64::from(layout.texel);
        let address = self.image.base + x * texel + y * row_pitch + z * slice_pitch;
        Ok((Place { address, row_pitch, slice_pitch }, [range[0] * texel, range[1], range[2]]))
    }

    /// The bytes of a texel that holds `components`, which are floats or integers by the format.
    pub(crate) fn texel(&self, components: [u32; 4]) -> Vec<u8> {
        let words = self.image.pack(&components.map(|component| [component; _]));
        let bytes = words.into_iter().flat_map(|lanes| lanes[0].to_le_bytes());
        bytes.take(self.image.layout.texel as usize).collect()
    }

    /// Whether an image holds only a depth, which is then all that a clear passes.
    pub(crate) fn is_depth(&self) -> bool {
        self.image.swizzle == [super::descriptor::select::X, 0, 0, 0]
    }

    /// What a copy into `to` does to each byte of red, green and blue: nothing if the formats are
    /// the same. They may differ only in that one is sRGB.
    pub(crate) fn conversion(&self, to: &Self) -> Result<Option<Curve>> {
        let [plain, srgb] = [Number::Unorm, Number::Srgb].map(|n| Format::plain(n, 8, 4));
        match (self.image.format, to.image.format) {
            _ if self.image.swizzle != to.image.swizzle => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
            (from, to) if from == to => Ok(None),
            pair if pair == (plain, srgb) => Ok(Some(|b| format::to_srgb(f32::from(b) / 255.0))),
            pair if pair == (srgb, plain) => {
                Ok(Some(|byte| (format::from_srgb(byte) * 255.0).round() as u8))
            }
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }
}
