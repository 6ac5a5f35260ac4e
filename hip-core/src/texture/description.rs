//! The structs by which C describes a texture, in the runtime's style and the driver's.

use hip_sys::*;

use super::{
    AddressMode, Array, ArrayDesc, Channel, Compression, Filter, Format, MipmappedArray, Resource,
    Sampler, View, ViewFormat,
};
use crate::error::{Code, Result, fail};

/// A view in the other style. The two have the same fields, and number their formats alike.
macro_rules! restyled_view {
    ($view:ident, $style:ident, $format:ident) => {{
        let mut other = $style { format: $format($view.format.0), ..Default::default() };
        (other.width, other.height, other.depth) = ($view.width, $view.height, $view.depth);
        other.firstMipmapLevel = $view.firstMipmapLevel;
        other.lastMipmapLevel = $view.lastMipmapLevel;
        (other.firstLayer, other.lastLayer) = ($view.firstLayer, $view.lastLayer);
        other
    }};
}

/// What a texture object was made from, as its maker gave it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TextureDescription {
    /// What it samples.
    pub resource: hipResourceDesc,
    /// How.
    pub sampler: hipTextureDesc,
    /// Which part, if it was given a view.
    pub view: Option<hipResourceViewDesc>,
}

// SAFETY: its pointers are device addresses and checked handles, which the host never follows.
unsafe impl Send for TextureDescription {}
// SAFETY: as above.
unsafe impl Sync for TextureDescription {}

impl TextureDescription {
    /// The arguments of `hipCreateTextureObject`.
    pub fn new(
        resource: Option<&hipResourceDesc>,
        sampler: Option<&hipTextureDesc>,
        view: Option<&hipResourceViewDesc>,
    ) -> Result<Self> {
        let (Some(&resource), Some(&sampler)) = (resource, sampler) else {
            fail!(InvalidChannelDescriptor, "the resource or the texture descriptor is null");
        };
        Ok(Self { resource, sampler, view: view.copied() })
    }

    /// The arguments of `hipTexObjectCreate`.
    pub fn from_driver(
        resource: &HIP_RESOURCE_DESC,
        sampler: &HIP_TEXTURE_DESC,
        view: Option<&HIP_RESOURCE_VIEW_DESC>,
    ) -> Result<Self> {
        let flags = TextureFlags::from_bits_retain(sampler.flags);
        let sampler = hipTextureDesc {
            addressMode: sampler.addressMode.map(|mode| hipTextureAddressMode(mode.0)),
            filterMode: hipTextureFilterMode(sampler.filterMode.0),
            readMode: read_mode(flags),
            sRGB: flags.contains(TextureFlags::SRGB).into(),
            borderColor: sampler.borderColor,
            normalizedCoords: flags.contains(TextureFlags::NORMALIZED_COORDINATES).into(),
            maxAnisotropy: sampler.maxAnisotropy,
            mipmapFilterMode: hipTextureFilterMode(sampler.mipmapFilterMode.0),
            mipmapLevelBias: sampler.mipmapLevelBias,
            minMipmapLevelClamp: sampler.minMipmapLevelClamp,
            maxMipmapLevelClamp: sampler.maxMipmapLevelClamp,
        };
        let view =
            view.map(|view| restyled_view!(view, hipResourceViewDesc, hipResourceViewFormat));
        Ok(Self { resource: runtime_resource(resource)?, sampler, view })
    }

    /// [`Self::resource`], in the driver's style.
    pub fn driver_resource(&self) -> Result<HIP_RESOURCE_DESC> {
        let hipResourceDesc { resType, res } = self.resource;
        let mut desc =
            HIP_RESOURCE_DESC { resType: HIPresourcetype(resType.0), ..Default::default() };
        let split = |texel| Format::try_from(texel).map(Format::to_driver);
        // SAFETY: the type says which member is in use.
        unsafe {
            match resType.try_into()? {
                ResourceType::Array => desc.res.array.hArray = res.array.array,
                ResourceType::MipmappedArray => desc.res.mipmap.hMipmappedArray = res.mipmap.mipmap,
                ResourceType::Linear => {
                    let hipResourceDesc_res_linear { devPtr, desc: texel, sizeInBytes } =
                        res.linear;
                    let (format, channels) = split(texel)?;
                    desc.res.linear = HIP_RESOURCE_DESC_res_linear {
                        devPtr,
                        format,
                        numChannels: channels,
                        sizeInBytes,
                    };
                }
                ResourceType::Pitch2D => {
                    let hipResourceDesc_res_pitch2D { devPtr, width, height, pitchInBytes, .. } =
                        res.pitch2D;
                    let (format, channels) = split(res.pitch2D.desc)?;
                    desc.res.pitch2D = HIP_RESOURCE_DESC_res_pitch2D {
                        devPtr,
                        format,
                        numChannels: channels,
                        width,
                        height,
                        pitchInBytes,
                    };
                }
                other => fail!(InvalidValue, "{other:?} is not a kind of resource"),
            }
        }
        Ok(desc)
    }

    /// [`Self::sampler`], in the driver's style.
    pub fn driver_sampler(&self) -> HIP_TEXTURE_DESC {
        let sampler = &self.sampler;
        HIP_TEXTURE_DESC {
            addressMode: sampler.addressMode.map(|mode| HIPaddress_mode(mode.0)),
            filterMode: HIPfilter_mode(sampler.filterMode.0),
            flags: flags(sampler).bits(),
            maxAnisotropy: sampler.maxAnisotropy,
            mipmapFilterMode: HIPfilter_mode(sampler.mipmapFilterMode.0),
            mipmapLevelBias: sampler.mipmapLevelBias,
            minMipmapLevelClamp: sampler.minMipmapLevelClamp,
            maxMipmapLevelClamp: sampler.maxMipmapLevelClamp,
            borderColor: sampler.borderColor,
            reserved: [0; 12],
        }
    }

    /// [`Self::view`] in the driver's style, or zeros.
    pub fn driver_view(&self) -> HIP_RESOURCE_VIEW_DESC {
        let view = self.view.unwrap_or_default();
        restyled_view!(view, HIP_RESOURCE_VIEW_DESC, HIPresourceViewFormat)
    }

    /// What it means.
    pub(super) fn parse(&self) -> Result<(Resource, Sampler, View)> {
        let kind = ResourceType::try_from(self.resource.resType);
        if self.view.is_some() && matches!(kind, Ok(ResourceType::Linear | ResourceType::Pitch2D)) {
            fail!(Unknown, "only an array or a mipmapped array can have a resource view");
        }
        let resource = Resource::from_c(&self.resource)?;
        let sampler = Sampler::from_c(&self.sampler, &resource)?;
        let view = self.view.zip(resource.shape()).map(|(view, shape)| View::from_c(&view, &shape));
        Ok((resource, sampler, view.transpose()?.unwrap_or_default()))
    }
}

pub(super) fn read_mode(flags: TextureFlags) -> hipTextureReadMode {
    match flags.contains(TextureFlags::READ_AS_INTEGER) {
        true => TextureReadMode::ElementType.into(),
        false => TextureReadMode::NormalizedFloat.into(),
    }
}

pub(super) fn flags(sampler: &hipTextureDesc) -> TextureFlags {
    let mut flags = TextureFlags::empty();
    flags.set(
        TextureFlags::READ_AS_INTEGER,
        sampler.readMode == TextureReadMode::ElementType.into(),
    );
    flags.set(TextureFlags::NORMALIZED_COORDINATES, sampler.normalizedCoords != 0);
    flags.set(TextureFlags::SRGB, sampler.sRGB == 1);
    flags
}

fn runtime_resource(given: &HIP_RESOURCE_DESC) -> Result<hipResourceDesc> {
    let HIP_RESOURCE_DESC { resType, res, .. } = *given;
    let mut desc = hipResourceDesc { resType: hipResourceType(resType.0), ..Default::default() };
    // SAFETY: the type says which member is in use.
    unsafe {
        match desc.resType.try_into()? {
            ResourceType::Array => desc.res.array.array = res.array.hArray,
            ResourceType::MipmappedArray => desc.res.mipmap.mipmap = res.mipmap.hMipmappedArray,
            ResourceType::Linear => {
                let HIP_RESOURCE_DESC_res_linear { devPtr, sizeInBytes, .. } = res.linear;
                let texel =
                    linear_format(Format::from_driver(res.linear.format, res.linear.numChannels))?;
                desc.res.linear =
                    hipResourceDesc_res_linear { devPtr, desc: texel.into(), sizeInBytes };
            }
            ResourceType::Pitch2D => {
                let HIP_RESOURCE_DESC_res_pitch2D { devPtr, width, height, pitchInBytes, .. } =
                    res.pitch2D;
                let texel =
                    Format::from_driver(res.pitch2D.format, res.pitch2D.numChannels)?.into();
                desc.res.pitch2D = hipResourceDesc_res_pitch2D {
                    devPtr,
                    desc: texel,
                    width,
                    height,
                    pitchInBytes,
                };
            }
            other => fail!(InvalidValue, "{other:?} is not a kind of resource"),
        }
    }
    Ok(desc)
}

/// A bad format has a code of its own where the resource is linear.
pub(super) fn linear_format(format: Result<Format>) -> Result<Format> {
    format.map_err(|error| error.recode(Code::InvalidChannelDescriptor))
}

impl Resource {
    pub(super) fn from_c(desc: &hipResourceDesc) -> Result<Self> {
        let stale = |error: crate::Error| error.recode(Code::InvalidValue);
        // SAFETY: the type says which member is in use.
        Ok(unsafe {
            match desc.resType.try_into()? {
                ResourceType::Array => {
                    Self::Array(Array::from_handle(desc.res.array.array).map_err(stale)?)
                }
                ResourceType::MipmappedArray => Self::Mipmapped(
                    MipmappedArray::from_handle(desc.res.mipmap.mipmap).map_err(stale)?,
                ),
                ResourceType::Linear => {
                    let range = desc.res.linear;
                    let format = linear_format(range.desc.try_into())?;
                    let texels = range.sizeInBytes / format.size();
                    Self::Linear { pointer: range.devPtr, format, texels }
                }
                ResourceType::Pitch2D => {
                    let hipResourceDesc_res_pitch2D { devPtr, desc, width, height, pitchInBytes } =
                        desc.res.pitch2D;
                    let format = Format::try_from(desc)?;
                    let packed = width.saturating_mul(format.size());
                    let pitch = if pitchInBytes == 0 { packed } else { pitchInBytes };
                    Self::Pitched { pointer: devPtr, pitch, format, width, height }
                }
                other => fail!(InvalidValue, "{other:?} is not a kind of resource"),
            }
        })
    }
}

impl Sampler {
    /// Programs leave the fields that `resource` ignores uninitialised, so those are not read.
    pub(super) fn from_c(desc: &hipTextureDesc, resource: &Resource) -> Result<Self> {
        let filter = |mode: hipTextureFilterMode| -> Result<_> {
            let linear = TextureFilterMode::try_from(mode)? == TextureFilterMode::Linear;
            Ok(if linear { Filter::Linear } else { Filter::Point })
        };
        let read_mode = TextureReadMode::try_from(desc.readMode)?;
        let mut sampler = Self {
            normalized_coordinates: desc.normalizedCoords != 0,
            normalized_values: read_mode == TextureReadMode::NormalizedFloat,
            srgb: desc.sRGB == 1,
            border: desc.borderColor,
            level_bias: desc.mipmapLevelBias,
            level_clamp: [desc.minMipmapLevelClamp, desc.maxMipmapLevelClamp],
            anisotropy: desc.maxAnisotropy,
            ..Self::default()
        };
        match resource {
            Resource::Linear { .. } => return Ok(sampler),
            Resource::Mipmapped(_) => sampler.mip_filter = filter(desc.mipmapFilterMode)?,
            _ => {}
        }
        sampler.filter = filter(desc.filterMode)?;
        let axes = resource.shape().map_or(2, |shape| shape.geometry().axes());
        for (mode, given) in sampler.address[..axes].iter_mut().zip(desc.addressMode) {
            *mode = match given.try_into()? {
                TextureAddressMode::Wrap => AddressMode::Wrap,
                TextureAddressMode::Mirror => AddressMode::Mirror,
                TextureAddressMode::Border => AddressMode::Border,
                _ => AddressMode::Clamp,
            };
        }
        Ok(sampler)
    }
}

impl View {
    fn from_c(desc: &hipResourceViewDesc, array: &ArrayDesc) -> Result<Self> {
        let format = view_format(desc.format)?;
        let range = |first: u32, last: u32| first as usize..last as usize + 1;
        let layers = range(desc.firstLayer, desc.lastLayer);
        let [width, height] = format.unwrap_or(ViewFormat::Plain(array.format)).size(array);
        // AMD's runtime ignores these three, so its programs leave them zero, or measure a single
        // row in bytes. The depth of some layers may be theirs or the array's.
        let row = if array.height == 0 { array.width * array.format.size() } else { width };
        let layered = array.flags.contains(ArrayFlags::LAYERED);
        let chosen = array.depth / array.layers() * layers.len();
        for (field, given, size, also) in [
            ("width", desc.width, width, row),
            ("height", desc.height, height, height.max(1)),
            ("depth", desc.depth, array.depth, if layered { chosen } else { array.depth.max(1) }),
        ] {
            if ![0, size, also].contains(&given) {
                fail!(InvalidValue, "the view's {field} is {given}, and its array makes it {size}");
            }
        }
        let levels = range(desc.firstMipmapLevel, desc.lastMipmapLevel);
        Ok(Self { format, levels: Some(levels), layers: Some(layers) })
    }
}

/// The enum counts through 1, 2 and 4 channels of each type, then through the compressions.
fn view_format(format: hipResourceViewFormat) -> Result<Option<ViewFormat>> {
    use Channel::*;
    use Compression::*;
    const CHANNELS: [Channel; 8] = [U8, I8, U16, I16, U32, I32, F16, F32];
    const BLOCKS: [Compression; 10] =
        [Bc1, Bc2, Bc3, Bc4, Bc4Signed, Bc5, Bc5Signed, Bc6h, Bc6hSigned, Bc7];
    ResourceViewFormat::try_from(format)?;
    Ok((format.0 as usize).checked_sub(1).map(|index| match CHANNELS.get(index / 3) {
        Some(&channel) => ViewFormat::Plain(Format { channel, channels: 1 << (index % 3) }),
        None => ViewFormat::Compressed(BLOCKS[index - 3 * CHANNELS.len()]),
    }))
}
