//! Arrays: texels in a layout that only copies, textures and surfaces can reach.

use std::fmt;
use std::sync::Arc;

use hip_sys::{hipArray, hipArray_t};

use super::{ArrayDesc, MipmappedArray, limits, mipmap};
use crate::error::{Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::memory::reclaiming;
use crate::retire::Deferred;
use crate::{Device, backend};

static HANDLES: HandleTable<Array> = HandleTable::new(Tag::Array);

pub(super) fn release_all(device: Device) {
    HANDLES.remove_where(|array| array.device() == device);
    mipmap::release_all(device);
}

/// Every level of an array.
pub(super) struct Storage {
    pub(super) device: Device,
    pub(super) desc: ArrayDesc,
    levels: Box<[ArrayDesc]>,
    driver: Deferred<Box<dyn backend::Array>>,
}

impl Storage {
    pub(super) fn new(device: Device, desc: ArrayDesc) -> Result<Arc<Self>> {
        desc.check(&limits(device)?)?;
        let driver = Deferred::new(reclaiming(device, || device.0.driver.create_array(&desc))?);
        let levels = (0..desc.levels).map(|level| desc.level(level)).collect();
        Ok(Arc::new(Self { device, desc, levels, driver }))
    }
}

/// An array, or one level of a [`MipmappedArray`], whose texels start out unspecified. Clones are
/// the same array.
#[derive(Clone)]
pub struct Array {
    pub(super) storage: Arc<Storage>,
    pub(super) level: u32,
    /// The handle that it was found by, or zero.
    pub(super) handle: usize,
}

impl Array {
    /// Allocates an array of one level.
    pub fn new(device: Device, desc: ArrayDesc) -> Result<Self> {
        if desc.levels != 1 {
            fail!(InvalidValue, "only a mipmapped array can have {} levels", desc.levels);
        }
        Ok(Self { storage: Storage::new(device, desc)?, level: 0, handle: 0 })
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.storage.device
    }

    /// Its own shape, which has one level.
    pub fn desc(&self) -> &ArrayDesc {
        &self.storage.levels[self.level as usize]
    }

    /// Which level of [`Array::storage_desc`] it is.
    pub fn level(&self) -> u32 {
        self.level
    }

    /// The shape of the mipmapped array that it is a level of, or else its own.
    pub fn storage_desc(&self) -> &ArrayDesc {
        &self.storage.desc
    }

    /// The back end's object, which holds every level.
    pub(crate) fn driver(&self) -> &dyn backend::Array {
        &**self.storage.driver
    }

    /// Gives it a handle, which keeps it alive until [`Array::destroy`].
    pub fn into_handle(self) -> hipArray_t {
        HANDLES.insert(self)
    }

    /// The array that a handle names.
    pub fn from_handle(handle: *const hipArray) -> Result<Self> {
        match HANDLES.get(handle).or_else(|| MipmappedArray::find_level(handle)) {
            Some(array) => Ok(Self { handle: handle.addr(), ..array }),
            None => fail!(InvalidHandle, "{handle:p} is not a live array"),
        }
    }

    /// The handle that it was found by, or else null.
    pub(crate) fn handle(&self) -> hipArray_t {
        std::ptr::without_provenance_mut(self.handle)
    }

    /// `hipFreeArray`: ends a handle and waits for the device. Textures keep their array.
    ///
    /// Programs for AMD's runtime free the handles of mip levels, before or after the whole, and
    /// programs for CUDA never do. So a level's handle is accepted, and ends only with the whole.
    pub fn destroy(handle: hipArray_t) -> Result<()> {
        match HANDLES.remove(handle).or_else(|| MipmappedArray::find_level(handle)) {
            Some(array) => array.device().wait_until_idle(),
            None if handle.is_null() => fail!(InvalidValue, "the array is a null pointer"),
            None if mipmap::is_level(handle) => Ok(()),
            None => fail!(ContextIsDestroyed, "{handle:p} is not a live array"),
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {:?}", self.desc(), self.device())
    }
}
