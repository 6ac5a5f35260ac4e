//! Mipmapped arrays.
//!
//! C's handle is the address of a public struct, which programs read and copy. Its `data` is a key
//! to the array, so that a copy leads back too. The handle of a level is a part of that key.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use hip_sys::{hipArray, hipArray_t, hipMipmappedArray, hipMipmappedArray_t};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::array::Storage;
use super::{Array, ArrayDesc, Geometry};
use crate::Device;
use crate::error::{Result, fail};
use crate::handle::{HandleTable, Tag};

static KEYS: HandleTable<MipmappedArray> = HandleTable::new(Tag::Mipmap);

/// The structs that C has been given, by address.
static STRUCTS: Mutex<FxHashMap<usize, Lent>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// A struct that C may write to, so it is never read again.
struct Lent {
    fields: *mut hipMipmappedArray,
    key: *const c_void,
}

// SAFETY: `fields` is an allocation of its own, and `key` is no address.
unsafe impl Send for Lent {}

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and C's right to it has ended.
        drop(unsafe { Box::from_raw(self.fields) });
    }
}

pub(super) fn release_all(device: Device) {
    KEYS.remove_where(|array| array.device() == device);
    STRUCTS.lock().retain(|_, lent| KEYS.get(lent.key).is_some());
}

/// Whether `handle` has the form of a level's, live or not.
pub(super) fn is_level(handle: *const hipArray) -> bool {
    KEYS.whole(handle).is_some()
}

/// A chain of arrays, each half the size of the last. Clones are the same array.
#[derive(Clone)]
pub struct MipmappedArray(Arc<Storage>);

impl MipmappedArray {
    /// Allocates `desc.levels` levels, whose texels start out unspecified.
    pub fn new(device: Device, desc: ArrayDesc) -> Result<Self> {
        Storage::new(device, desc).map(Self)
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The shape of level 0, and the number of levels.
    pub fn desc(&self) -> &ArrayDesc {
        &self.0.desc
    }

    /// One level, which keeps the whole alive.
    pub fn level(&self, level: u32) -> Result<Array> {
        let levels = self.desc().levels;
        if level >= levels {
            fail!(InvalidValue, "there is no level {level} in an array of {levels} levels");
        }
        Ok(Array { storage: self.0.clone(), level, handle: 0 })
    }

    /// Gives it a handle, which keeps it alive until [`MipmappedArray::destroy`].
    pub fn into_handle(self) -> hipMipmappedArray_t {
        let desc = *self.desc();
        let (key, (format, num_channels)) = (KEYS.insert(self), desc.format.to_driver());
        let fields = Box::into_raw(Box::new(hipMipmappedArray {
            data: key,
            desc: desc.format.into(),
            type_: image_type(desc.geometry()),
            width: desc.width as u32,
            height: desc.height as u32,
            depth: desc.depth as u32,
            min_mipmap_level: 0,
            max_mipmap_level: desc.levels - 1,
            flags: desc.flags.bits(),
            format,
            num_channels,
        }));
        STRUCTS.lock().insert(fields.addr(), Lent { fields, key });
        fields
    }

    fn find(handle: *const hipMipmappedArray) -> Result<(Self, *const c_void)> {
        let key = STRUCTS.lock().get(&handle.addr()).map(|lent| lent.key);
        match key.and_then(|key| Some((KEYS.get(key)?, key))) {
            Some(found) => Ok(found),
            None => fail!(InvalidHandle, "{handle:p} is not a live mipmapped array"),
        }
    }

    /// The array that a handle names. The handle is not followed.
    pub fn from_handle(handle: *const hipMipmappedArray) -> Result<Self> {
        Self::find(handle).map(|(array, _)| array)
    }

    /// The array that a copy of a handle's struct names, such as the one in a `hipArrayMapInfo`.
    pub fn from_struct(copy: &hipMipmappedArray) -> Result<Self> {
        match KEYS.get(copy.data) {
            Some(array) => Ok(array),
            None => fail!(InvalidHandle, "{:p} is no live mipmapped array's data", copy.data),
        }
    }

    /// `hipGetMipmappedArrayLevel`: a level's one handle, which lasts as long as `handle` does.
    pub fn level_handle(handle: *const hipMipmappedArray, level: u32) -> Result<hipArray_t> {
        let (array, key) = Self::find(handle)?;
        array.level(level).map(|_| KEYS.part(key, level))
    }

    pub(super) fn find_level(handle: *const hipArray) -> Option<Array> {
        let (key, level) = KEYS.whole(handle)?;
        KEYS.get(key)?.level(level).ok()
    }

    /// `hipFreeMipmappedArray`: ends a handle and those of its levels, and waits for the device.
    /// Textures keep their array.
    pub fn destroy(handle: hipMipmappedArray_t) -> Result<()> {
        let lent = STRUCTS.lock().remove(&handle.addr());
        match lent.and_then(|lent| KEYS.remove(lent.key)) {
            Some(array) => array.device().wait_until_idle(),
            None => fail!(InvalidValue, "{handle:p} is not a live mipmapped array"),
        }
    }
}

/// OpenCL's `cl_mem_object_type`, which is what AMD's runtime puts in the struct's `type`.
fn image_type(geometry: Geometry) -> u32 {
    match geometry {
        Geometry::D2 => 0x10f1,
        Geometry::D3 => 0x10f2,
        Geometry::Layered2d | Geometry::Cube | Geometry::LayeredCube => 0x10f3,
        Geometry::D1 => 0x10f4,
        Geometry::Layered1d => 0x10f5,
    }
}

impl fmt::Debug for MipmappedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {:?}", self.desc(), self.device())
    }
}
