//! Texture and surface objects.
//!
//! ROCr encodes all the descriptors that it can, since their bits differ from one processor to the
//! next. The software GPU's extension encodes the rest.

use std::mem::MaybeUninit;
use std::ptr;

use hip_sys::ArrayFlags;
use hip_sys::hsa::*;
use soft_image::{IMAGE_EXTENSION, ImageExtension, TextureInfo};

use super::agent::Agent;
use super::array::{LinearArray, layout};
use super::memory::Allocation;
use super::system::{System, call};
use crate::backend::{Array, MemoryKind, SAMPLER_OFFSET, Texels, Texture, Window, downcast};
use crate::error::{Result, fail};
use crate::texture::{
    AddressMode, ArrayDesc, Channel, Compression, Filter, Format, Geometry, Sampler, ViewFormat,
};

/// An image's descriptor, and then its sampler's.
type Words = [u32; 20];
const IMAGE_WORDS: usize = SAMPLER_OFFSET / 4;
/// The word of a buffer's descriptor that bounds its index.
const RECORDS_WORD: usize = 2;
/// Where an image's descriptor has its type, on every processor, and the type of a volume.
const TYPE_WORD: usize = 3;
const TYPE_FIELD: u32 = 0xf << 28;
const VOLUME_TYPE: u32 = 0xa << 28;
/// The bits of each axis's address mode in a sampler's first word, on every processor.
const ADDRESS_MODE_FIELDS: [u32; 3] = [0o7, 0o70, 0o700];

impl System {
    /// The functions for what ROCr cannot describe. Only the software GPU has them.
    pub(super) fn image_extension(&self) -> Option<ImageExtension> {
        self.extension
    }

    pub(super) fn find_image_extension(&self) -> Option<ImageExtension> {
        let mut table = MaybeUninit::<ImageExtension>::uninit();
        let (size, out) = (size_of_val(&table), table.as_mut_ptr().cast());
        // SAFETY: the table has the size that is passed, and success means that it is filled.
        unsafe {
            let status =
                (self.api.hsa_system_get_major_extension_table)(IMAGE_EXTENSION, 1, size, out);
            (status == HSA_STATUS_SUCCESS).then(|| table.assume_init())
        }
    }
}

/// A texture or surface object: descriptors, which stand alone once they are copied.
pub(super) struct Descriptors(Allocation);

impl Texture for Descriptors {
    fn address(&self) -> usize {
        self.0.address()
    }
}

impl Descriptors {
    pub(super) fn texture(agent: Agent, texels: Texels, sampler: &Sampler) -> Result<Self> {
        let info = describe(texels, sampler);
        // For a point sampler of ROCr's, the device library floors the coordinates of a gather.
        let gathers = matches!(texels, Texels::Array { desc, .. }
            if desc.flags.contains(ArrayFlags::TEXTURE_GATHER) && sampler.filter == Filter::Point);
        let mut words = match (beyond_rocr(&info), agent.system.image_extension()) {
            (beyond, Some(extension)) if beyond.is_some() || gathers => {
                by_extension(agent, extension, &info)?
            }
            (Some(what), _) => fail!(NotSupported, "ROCr cannot describe a texture with {what}"),
            (None, _) => {
                let mut words = [0; _];
                let (image, sampler) = words.split_at_mut(IMAGE_WORDS);
                encode_image(agent, &info, HSA_ACCESS_PERMISSION_RO, image)?;
                encode_sampler(agent, &info.sampler, sampler)?;
                words
            }
        };
        if let Texels::Linear { texels, .. } = texels {
            // ROCr gives bytes where the hardware counts records, so fetches would pass the end.
            words[RECORDS_WORD] = texels as u32;
        }
        Self::new(agent, &words)
    }

    pub(super) fn surface(
        agent: Agent,
        array: &dyn Array,
        desc: &ArrayDesc,
        level: usize,
    ) -> Result<Self> {
        let faces = if desc.geometry().is_cube() { 6 } else { 1 };
        let layers = if desc.geometry() == Geometry::D3 { 1 } else { desc.size()[2] / faces };
        let format = ViewFormat::Plain(desc.format);
        let view = &Window { format, levels: level..level + 1, layers: 0..layers };
        let info = describe(Texels::Array { array, desc, view }, &Sampler::default());
        let mut words = [0; _];
        match beyond_rocr(&info).and_then(|_| agent.system.image_extension()) {
            Some(extension) => words = by_extension(agent, extension, &info)?,
            None => {
                encode_image(agent, &info, HSA_ACCESS_PERMISSION_RW, &mut words[..IMAGE_WORDS])?;
            }
        }
        Self::new(agent, &words)
    }

    fn new(agent: Agent, words: &Words) -> Result<Self> {
        let memory = agent.allocate(MemoryKind::Pinned, size_of::<Words>())?;
        // SAFETY: the memory is the host's, is aligned to a page, and has that size.
        unsafe { memory.as_ptr::<Words>().write(*words) };
        Ok(Self(memory))
    }
}

/// The feature of a texture, if any, that ROCr's image functions have no way to say.
fn beyond_rocr(info: &TextureInfo) -> Option<&'static str> {
    let features = [
        (info.levels > 1, "more than one level"),
        (info.compression != 0, "a block-compressed format"),
        (info.border.iter().any(|channel| channel.to_bits() != 0), "a border colour"),
        (info.flags & TextureInfo::CUBE != 0, "the faces of a cube"),
        (info.flags & TextureInfo::SPARSE != 0, "sparse tiles"),
        (info.flags & TextureInfo::SRGB != 0, "sRGB texels that are fetched by index"),
    ];
    features.into_iter().find_map(|(has, name)| has.then_some(name))
}

fn by_extension(agent: Agent, extension: ImageExtension, info: &TextureInfo) -> Result<Words> {
    let mut words = [0; _];
    // SAFETY: the pointers are valid for the call.
    let status = unsafe { (extension.describe)(agent.handle, info, &mut words) };
    agent.system.result("describing the texture", status).map(|()| words)
}

/// Has ROCr encode an image of one level.
fn encode_image(agent: Agent, info: &TextureInfo, access: u32, out: &mut [u32]) -> Result<()> {
    let (system, gpu, mut desc) = (agent.system, agent.handle, info.storage);
    let [first, end] = info.view_layers.map(|layer| layer as usize);
    if desc.array_size != 0 {
        desc.array_size = end - first;
    }
    let (pitch, linear) = (info.row_pitch, HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR);
    let start = info.address as usize + first * pitch * desc.height.max(1);
    // Asked for a linear volume, ROCr on gfx11 tiles it, refuses or aborts. Linear layers lie just
    // as its slices do, and their descriptor differs only in its type.
    let is_volume = desc.geometry == HSA_EXT_IMAGE_GEOMETRY_3D;
    if is_volume {
        (desc.geometry, desc.array_size, desc.depth) = (HSA_EXT_IMAGE_GEOMETRY_2DA, desc.depth, 0);
    }
    let (data, mut image) = (ptr::with_exposed_provenance(start), hsa_ext_image_t::default());
    // SAFETY: the core has checked the texels, and a handle is the host address of its descriptor.
    unsafe {
        match desc.geometry {
            // A buffer has only one layout, and ROCr would check its length as a pitch.
            HSA_EXT_IMAGE_GEOMETRY_1DB => {
                call!(system, hsa_ext_image_create(gpu, &desc, data, access, &mut image))
            }
            _ => call!(
                system,
                hsa_ext_image_create_with_layout(
                    gpu, &desc, data, access, linear, pitch, 0, &mut image
                )
            ),
        }?;
        read_words(image.handle, out);
        if is_volume {
            out[TYPE_WORD] = out[TYPE_WORD] & !TYPE_FIELD | VOLUME_TYPE;
        }
        call!(system, hsa_ext_image_destroy(gpu, image))
    }
}

/// ROCr 6.3 takes one address mode for all axes, so an axis that differs from the first takes its
/// field from a sampler of its own.
fn encode_sampler(
    agent: Agent,
    desc: &hsa_ext_sampler_descriptor_v2_t,
    out: &mut [u32],
) -> Result<()> {
    let &hsa_ext_sampler_descriptor_v2_t { coordinate_mode, filter_mode, address_modes } = desc;
    let encode = |address_mode, out: &mut [u32]| {
        let desc = hsa_ext_sampler_descriptor_t { coordinate_mode, filter_mode, address_mode };
        let (system, gpu, mut sampler) = (agent.system, agent.handle, hsa_ext_sampler_t::default());
        // SAFETY: the pointers are valid for the calls, and a handle is the host address of its
        // descriptor.
        unsafe {
            call!(system, hsa_ext_sampler_create(gpu, &desc, &mut sampler))?;
            read_words(sampler.handle, out);
            call!(system, hsa_ext_sampler_destroy(gpu, sampler))
        }
    };
    encode(address_modes[0], out)?;
    for (mode, field) in address_modes.into_iter().zip(ADDRESS_MODE_FIELDS) {
        if mode != address_modes[0] {
            let mut other = [0];
            encode(mode, &mut other)?;
            out[0] = out[0] & !field | other[0] & field;
        }
    }
    Ok(())
}

/// # Safety
/// `handle` is the address of as many words as `out` has.
unsafe fn read_words(handle: u64, out: &mut [u32]) {
    let words = ptr::with_exposed_provenance(handle as usize);
    // SAFETY: the caller's promise.
    unsafe { out.as_mut_ptr().copy_from_nonoverlapping(words, out.len()) };
}

/// A texture in HSA's terms.
fn describe(texels: Texels, sampler: &Sampler) -> TextureInfo {
    let mut info = TextureInfo {
        levels: 1,
        view_levels: [0, 1],
        view_layers: [0, 1],
        flags: if sampler.mip_filter == Filter::Linear { TextureInfo::MIP_LINEAR } else { 0 },
        sampler: sampler_desc(sampler),
        level_bias: sampler.level_bias,
        level_clamp: sampler.level_clamp,
        anisotropy: sampler.anisotropy,
        border: sampler.border,
        ..Default::default()
    };
    let storage = &mut info.storage;
    let (address, format) = match texels {
        Texels::Linear { address, format, texels } => {
            (storage.geometry, storage.width) = (HSA_EXT_IMAGE_GEOMETRY_1DB, texels);
            (address, format)
        }
        Texels::Pitched { address, pitch, format, width, height } => {
            (storage.width, storage.height) = (width, height);
            (storage.geometry, info.row_pitch) = (HSA_EXT_IMAGE_GEOMETRY_2D, pitch);
            (address, format)
        }
        Texels::Array { array, desc, view } => {
            (downcast::<LinearArray>(array).address(), describe_view(&mut info, desc, view))
        }
    };
    info.address = address as u64;
    info.storage.format = image_format(format, sampler);
    if sampler.srgb {
        let is_buffer = matches!(texels, Texels::Linear { .. });
        if format.channels == 4 && info.compression == 0 && !is_buffer {
            info.storage.format.channel_order = HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA;
        } else {
            info.flags |= TextureInfo::SRGB;
        }
    }
    info
}

/// Fills in an array and the part of it that is seen. Returns the format of its texels or blocks.
fn describe_view(info: &mut TextureInfo, desc: &ArrayDesc, view: &Window) -> Format {
    let (geometry, storage) = (desc.geometry(), &mut info.storage);
    (storage.width, storage.height) = (desc.width, desc.height);
    (storage.geometry, storage.depth, storage.array_size) = match geometry {
        Geometry::D1 => (HSA_EXT_IMAGE_GEOMETRY_1D, 0, 0),
        Geometry::D2 => (HSA_EXT_IMAGE_GEOMETRY_2D, 0, 0),
        Geometry::D3 => (HSA_EXT_IMAGE_GEOMETRY_3D, desc.depth, 0),
        Geometry::Layered1d => (HSA_EXT_IMAGE_GEOMETRY_1DA, 0, desc.depth),
        _ => (HSA_EXT_IMAGE_GEOMETRY_2DA, 0, desc.depth),
    };
    let faces = if geometry.is_cube() { 6 } else { 1 };
    info.levels = desc.levels;
    info.view_levels = [view.levels.start, view.levels.end].map(|level| level as u32);
    info.view_layers = [view.layers.start, view.layers.end].map(|layer| layer as u32 * faces);
    if geometry.is_cube() {
        info.flags |= TextureInfo::CUBE;
    }
    if desc.is_sparse() {
        info.flags |= TextureInfo::SPARSE;
    } else if desc.levels == 1 {
        // Even a single row needs its pitch: ROCr's default has no padding, which it then refuses.
        info.row_pitch = layout(desc).pitches()[0] as usize;
    }
    let compression = match view.format {
        ViewFormat::Plain(format) => return format,
        ViewFormat::Compressed(compression) => compression,
    };
    use Compression::*;
    info.compression = match compression {
        Bc1 => 1,
        Bc2 => 2,
        Bc3 => 3,
        Bc4 | Bc4Signed => 4,
        Bc5 | Bc5Signed => 5,
        Bc6h | Bc6hSigned => 6,
        Bc7 => 7,
    };
    if matches!(compression, Bc4Signed | Bc5Signed | Bc6hSigned) {
        info.flags |= TextureInfo::SIGNED_BLOCKS;
    }
    compression.storage()
}

fn image_format(format: Format, sampler: &Sampler) -> hsa_ext_image_format_t {
    let channel_type = match (format.channel, sampler.normalized_values) {
        (Channel::U8, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8,
        (Channel::U16, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16,
        (Channel::I8, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8,
        (Channel::I16, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16,
        (Channel::U8, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8,
        (Channel::U16, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16,
        (Channel::U32, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32,
        (Channel::I8, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8,
        (Channel::I16, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16,
        (Channel::I32, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
        (Channel::F16, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT,
        (Channel::F32, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT,
    };
    let channel_order = match format.channels {
        1 => HSA_EXT_IMAGE_CHANNEL_ORDER_R,
        2 => HSA_EXT_IMAGE_CHANNEL_ORDER_RG,
        _ => HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA,
    };
    hsa_ext_image_format_t { channel_type, channel_order }
}

fn sampler_desc(sampler: &Sampler) -> hsa_ext_sampler_descriptor_v2_t {
    let coordinate_mode = match sampler.normalized_coordinates {
        true => HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED,
        false => HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED,
    };
    let filter_mode = match sampler.filter {
        Filter::Point => HSA_EXT_SAMPLER_FILTER_MODE_NEAREST,
        Filter::Linear => HSA_EXT_SAMPLER_FILTER_MODE_LINEAR,
    };
    let address_modes = sampler.address.map(|mode| match mode {
        AddressMode::Wrap => HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT,
        AddressMode::Clamp => HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
        AddressMode::Mirror => HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT,
        AddressMode::Border => HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER,
    });
    hsa_ext_sampler_descriptor_v2_t { coordinate_mode, filter_mode, address_modes }
}
