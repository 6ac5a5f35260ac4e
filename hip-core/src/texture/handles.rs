//! The texture and surface objects that C owns. Kernels dereference their handles, so those are
//! addresses.

use std::sync::Arc;

use hip_sys::{ResourceType, hipResourceDesc, hipSurfaceObject_t, hipTextureObject_t};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Resource, Surface, Texture, TextureDescription, limits};
use crate::Device;
use crate::error::{Result, fail};

type Table<T> = Mutex<FxHashMap<usize, T>>;

static TEXTURES: Table<(Arc<Texture>, TextureDescription)> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static SURFACES: Table<Surface> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(super) fn release_all(device: Device) {
    let textures: Vec<_> =
        TEXTURES.lock().extract_if(|_, (texture, _)| texture.device() == device).collect();
    let surfaces: Vec<_> =
        SURFACES.lock().extract_if(|_, surface| surface.device() == device).collect();
    drop((textures, surfaces));
}

/// Ends a handle. Null is accepted.
fn remove<T>(table: &Table<T>, handle: usize, what: &str) -> Result<()> {
    let object = table.lock().remove(&handle);
    if object.is_none() && handle != 0 {
        fail!(InvalidValue, "{handle:#x} is not a live {what} object");
    }
    Ok(())
}

impl Texture {
    /// `hipCreateTextureObject`: makes a texture that lasts until [`Texture::destroy`].
    pub fn create(device: Device, description: &TextureDescription) -> Result<hipTextureObject_t> {
        limits(device)?;
        let (resource, sampler, view) = description.parse()?;
        let texture = Self::with_view(device, &resource, &sampler, &view)?;
        Ok(Arc::new(texture).publish(description))
    }

    /// Gives it a handle.
    pub(super) fn publish(self: Arc<Self>, description: &TextureDescription) -> hipTextureObject_t {
        let handle = self.as_ptr();
        TEXTURES.lock().insert(handle.addr(), (self, *description));
        handle
    }

    /// What the texture that a handle names was made from.
    pub fn description(handle: hipTextureObject_t) -> Result<TextureDescription> {
        match TEXTURES.lock().get(&handle.addr()) {
            Some(&(_, description)) => Ok(description),
            None => fail!(InvalidValue, "{handle:p} is not a live texture object"),
        }
    }

    /// Ends a handle. Null is accepted.
    pub fn destroy(handle: hipTextureObject_t) -> Result<()> {
        remove(&TEXTURES, handle.addr(), "texture")
    }
}

impl Surface {
    /// `hipCreateSurfaceObject`: makes a surface that lasts until [`Surface::destroy`].
    pub fn create(device: Device, resource: &hipResourceDesc) -> Result<hipSurfaceObject_t> {
        limits(device)?;
        let kind = resource.resType;
        let resource = (kind == ResourceType::Array.into()).then(|| Resource::from_c(resource));
        let Some(Resource::Array(array)) = resource.transpose()? else {
            fail!(InvalidValue, "a surface's resType must be hipResourceTypeArray, not {kind:?}");
        };
        if array.device() != device {
            fail!(InvalidValue, "the array is on {:?}, not {device:?}", array.device());
        }
        let surface = Self::new(&array)?;
        let handle = surface.as_ptr();
        SURFACES.lock().insert(handle.addr(), surface);
        Ok(handle)
    }

    /// Ends a handle. Null is accepted.
    pub fn destroy(handle: hipSurfaceObject_t) -> Result<()> {
        remove(&SURFACES, handle.addr(), "surface")
    }
}
