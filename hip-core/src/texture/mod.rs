//! Arrays and texture objects.

mod array;
mod format;
mod mipmap;
mod sampler;
mod shape;
mod view;

use std::ffi::c_void;

pub use array::Array;
pub use format::{Channel, Format};
use hip_sys::{
    ResourceType, hipResourceDesc, hipResourceViewDesc, hipTextureDesc, hipTextureObject_t,
};
pub use mipmap::MipmappedArray;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
pub use sampler::{AddressMode, Filter, Sampler};
pub use shape::{ArrayDesc, Geometry};
pub use view::{Compression, View, ViewFormat};

use crate::Device;
use crate::backend::{self, ImageLimits, MemoryKind, Texels, Window};
use crate::error::{Code, Result, fail};
use crate::memory::Region;
use crate::retire::Deferred;

/// The textures that C owns. Kernels dereference a texture's handle, so it is an address.
static HANDLES: Mutex<FxHashMap<usize, Texture>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Ends the handles of the device's textures and arrays.
pub(crate) fn release_all(device: Device) {
    let textures: Vec<_> = HANDLES.lock().extract_if(|_, texture| texture.1 == device).collect();
    drop(textures);
    array::release_all(device);
}

fn limits(device: Device) -> Result<ImageLimits> {
    device.check()?;
    match device.info().images {
        Some(limits) => Ok(limits),
        None => fail!(NotSupported, "{} has no textures", device.architecture()),
    }
}

/// What a texture samples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Resource {
    /// An array, which the texture keeps alive.
    Array(Array),
    /// Rows in an allocation, which the texture does not keep alive.
    Pitched {
        /// The first texel, aligned to 256 bytes.
        pointer: *const c_void,
        /// Bytes from row to row: a multiple of 256.
        pitch: usize,
        /// What a texel holds.
        format: Format,
        /// Texels in a row.
        width: usize,
        /// Rows.
        height: usize,
    },
}

impl Resource {
    /// The one place that reads `hipResourceDesc`'s union.
    fn from_c(desc: &hipResourceDesc) -> Result<Self> {
        match desc.resType.try_into()? {
            ResourceType::Array => {
                // SAFETY: the type says that this member is in use.
                let array = Array::from_handle(unsafe { desc.res.array.array });
                array.map(Self::Array).map_err(|error| error.recode(Code::InvalidValue))
            }
            ResourceType::Pitch2D => {
                // SAFETY: the type says that this member is in use.
                let rows = unsafe { desc.res.pitch2D };
                Ok(Self::Pitched {
                    pointer: rows.devPtr,
                    pitch: rows.pitchInBytes,
                    format: rows.desc.try_into()?,
                    width: rows.width,
                    height: rows.height,
                })
            }
            other => fail!(NotSupported, "textures over {other:?} resources are not supported"),
        }
    }

    /// Checks that `device` can sample it.
    fn texels<'a>(
        &'a self,
        device: Device,
        window: &'a mut Option<Window>,
    ) -> Result<(Texels<'a>, Format)> {
        let most = limits(device)?.max_2d;
        let (owner, texels, format) = match *self {
            Self::Array(ref array) => {
                let (desc, format) = (array.desc(), ViewFormat::Plain(array.desc().format));
                let view = window.insert(Window { format, levels: 0..1, layers: 0..1 });
                (array.device(), Texels::Array { array: array.driver(), desc, view }, desc.format)
            }
            Self::Pitched { pointer, pitch, format, width, height } => {
                let address = pointer.addr();
                if !(1..=most[0] as usize).contains(&width)
                    || !(1..=most[1] as usize).contains(&height)
                {
                    fail!(InvalidValue, "{width} by {height} texels are none, or exceed {most:?}");
                }
                let (row, alignment) = (width * format.size(), ImageLimits::ALIGNMENT);
                if !(address | pitch).is_multiple_of(alignment) || pitch < row {
                    fail!(
                        InvalidValue,
                        "the address ({pointer:p}) and the pitch ({pitch}) must be multiples of \
                         {alignment}, and the pitch at least a row ({row} bytes)"
                    );
                }
                let Some(region) = Region::find(address) else {
                    fail!(InvalidValue, "{pointer:p} is not in any allocation");
                };
                let span = pitch.saturating_mul(height - 1).saturating_add(row);
                region.check_span("texture", address, span)?;
                let owner = if region.kind == MemoryKind::Pinned { device } else { region.device };
                (owner, Texels::Pitched { address, pitch, format, width, height }, format)
            }
        };
        if owner != device {
            fail!(InvalidValue, "the texels are on {owner:?}, not {device:?}");
        }
        Ok((texels, format))
    }
}

/// A texture object.
pub struct Texture(Deferred<(Box<dyn backend::Texture>, Option<Array>)>, Device);

impl Texture {
    /// Makes a texture for the kernels of `device`.
    pub fn new(device: Device, resource: &Resource, sampler: &Sampler) -> Result<Self> {
        let mut window = None;
        let (texels, format) = resource.texels(device, &mut window)?;
        let driver = device.0.driver.create_texture(texels, &sampler.effective(format)?)?;
        let array = if let Resource::Array(array) = resource { Some(array.clone()) } else { None };
        Ok(Self(Deferred::new((driver, array)), device))
    }

    /// Makes a texture from the arguments of `hipCreateTextureObject`.
    pub fn from_c(
        device: Device,
        resource: Option<&hipResourceDesc>,
        sampler: Option<&hipTextureDesc>,
        view: Option<&hipResourceViewDesc>,
    ) -> Result<Self> {
        limits(device)?;
        let (Some(resource), Some(sampler)) = (resource, sampler) else {
            fail!(InvalidChannelDescriptor, "the resource or the texture descriptor is null");
        };
        if view.is_some() {
            fail!(NotSupported, "resource views are not supported");
        }
        Self::new(device, &Resource::from_c(resource)?, &sampler.try_into()?)
    }

    /// What a kernel takes as its `hipTextureObject_t`.
    pub fn as_ptr(&self) -> hipTextureObject_t {
        std::ptr::without_provenance_mut(self.0.0.address())
    }

    /// Hands it to C, until [`Texture::destroy`].
    pub fn into_handle(self) -> hipTextureObject_t {
        let handle = self.as_ptr();
        HANDLES.lock().insert(handle.addr(), self);
        handle
    }

    /// Ends a handle. Null is accepted.
    pub fn destroy(handle: hipTextureObject_t) -> Result<()> {
        let texture = HANDLES.lock().remove(&handle.addr());
        if texture.is_none() && !handle.is_null() {
            fail!(InvalidValue, "{handle:p} is not a live texture object");
        }
        Ok(())
    }
}
