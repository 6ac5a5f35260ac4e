//! Texture and surface objects.

use hip_sys::{ArrayFlags, HostMallocFlags, hipSurfaceObject_t, hipTextureObject_t};

use super::resource::Source;
use super::{Array, Filter, Resource, Sampler, View, ViewFormat, limits};
use crate::backend::{self, ImageLimits, Texels};
use crate::error::{Result, fail};
use crate::retire::Deferred;
use crate::{Device, Memory};

/// The texels that an object keeps alive.
#[derive(Default)]
struct Kept {
    _array: Option<Array>,
    _blank: Option<Memory>,
}

/// The descriptors that kernels read, which go before their texels.
type Descriptors = Deferred<(Box<dyn backend::Texture>, Kept)>;

/// A texture object.
pub struct Texture {
    descriptors: Descriptors,
    device: Device,
}

impl Texture {
    /// Makes a texture for the kernels of `device`.
    pub fn new(device: Device, resource: &Resource, sampler: &Sampler) -> Result<Self> {
        Self::with_view(device, resource, sampler, &View::default())
    }

    /// Makes a texture over a part of an array, or in another format.
    pub fn with_view(
        device: Device,
        resource: &Resource,
        sampler: &Sampler,
        view: &View,
    ) -> Result<Self> {
        let (source, mut kept) = (resource.source(device)?, Kept::default());
        match resource {
            Resource::Mipmapped(_) if !sampler.normalized_coordinates => {
                fail!(InvalidChannelDescriptor, "a mipmapped array needs normalized coordinates")
            }
            Resource::Linear { .. } | Resource::Pitched { .. } if *view != View::default() => {
                fail!(InvalidValue, "only an array can have a view")
            }
            _ => {}
        }
        let window;
        let texels = match source {
            Source::Array(first, shape) => {
                let deep = shape.depth > 0 && sampler.filter == Filter::Linear;
                if deep && device.architecture().starts_with("gfx90a") {
                    fail!(NotSupported, "gfx90a cannot filter an array that has a depth");
                }
                window = view.window(&shape, first.level() as usize, &limits(device)?)?;
                let array = &*kept._array.insert(first);
                Texels::Array { array: array.driver(), desc: array.storage_desc(), view: &window }
            }
            Source::Memory(Texels::Linear { format, texels: 0, .. }) => {
                Texels::Linear { address: kept.blank(device)?, format, texels: 1 }
            }
            Source::Memory(Texels::Pitched { format, width, height, .. })
                if width * height == 0 =>
            {
                let (address, pitch) = (kept.blank(device)?, ImageLimits::ALIGNMENT);
                Texels::Pitched { address, pitch, format, width: 1, height: 1 }
            }
            Source::Memory(texels) => texels,
        };
        let driver = device.0.driver.create_texture(texels, &sampler.effective(texels)?)?;
        Ok(Self { descriptors: Deferred::new((driver, kept)), device })
    }

    /// The device whose kernels can sample it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// What a kernel takes as its `hipTextureObject_t`.
    pub fn as_ptr(&self) -> hipTextureObject_t {
        std::ptr::without_provenance_mut(self.descriptors.0.address())
    }
}

impl Kept {
    /// The address of a texel of zeros. It stands in for memory with no texels, which HIP allows
    /// and no descriptor can express.
    fn blank(&mut self, device: Device) -> Result<usize> {
        // Enough to align it as every driver wants.
        const ALIGNMENT: usize = 4096;
        let memory = Memory::pinned(device, 2 * ALIGNMENT, HostMallocFlags::empty())?;
        // SAFETY: the host may write pinned memory, and nothing else knows of this yet.
        unsafe { memory.as_ptr().cast::<u8>().write_bytes(0, memory.size()) };
        Ok(self._blank.insert(memory).as_ptr().addr().next_multiple_of(ALIGNMENT))
    }
}

impl Texels<'_> {
    /// What a kernel takes them for.
    pub(super) fn read_as(self) -> ViewFormat {
        match self {
            Self::Array { view, .. } => view.format,
            Self::Linear { format, .. } | Self::Pitched { format, .. } => ViewFormat::Plain(format),
        }
    }
}

/// A surface object, through which kernels read and write an array. It keeps the array alive.
pub struct Surface {
    descriptors: Descriptors,
    device: Device,
}

impl Surface {
    /// Makes a surface over an array that has no flags, or has `SURFACE_LOAD_STORE` among them.
    pub fn new(array: &Array) -> Result<Self> {
        let (device, flags) = (array.device(), array.desc().flags);
        limits(device)?;
        if !flags.is_empty() && !flags.contains(ArrayFlags::SURFACE_LOAD_STORE) {
            let flags = flags.bits();
            fail!(InvalidValue, "the array's flags ({flags:#x}) lack hipArraySurfaceLoadStore");
        }
        let (storage, level) = (array.storage_desc(), array.level() as usize);
        let driver = device.0.driver.create_surface(array.driver(), storage, level)?;
        let kept = Kept { _array: Some(array.clone()), ..Kept::default() };
        Ok(Self { descriptors: Deferred::new((driver, kept)), device })
    }

    /// The device whose kernels can use it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// What a kernel takes as its `hipSurfaceObject_t`.
    pub fn as_ptr(&self) -> hipSurfaceObject_t {
        std::ptr::without_provenance_mut(self.descriptors.0.address())
    }
}
