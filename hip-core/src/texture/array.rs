//! Arrays: texels in a layout that only copies and textures can reach.

use std::fmt;
use std::sync::Arc;

use hip_sys::{ArrayFlags, hipArray, hipArray_t};

use super::{Format, limits};
use crate::error::{Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::memory::reclaiming;
use crate::retire::Deferred;
use crate::{Device, backend};

static HANDLES: HandleTable<Array> = HandleTable::new(Tag::Array);

pub(super) fn release_all(device: Device) {
    HANDLES.remove_where(|array| array.device() == device);
}

/// The shape of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayDesc {
    /// What a texel holds.
    pub format: Format,
    /// Texels in a row.
    pub width: usize,
    /// Rows, or 0 for a one-dimensional array.
    pub height: usize,
    /// What it will be used for.
    pub flags: ArrayFlags,
}

impl ArrayDesc {
    /// `height` rows of `width` texels. A height of 0 makes a one-dimensional array.
    pub const fn new(format: Format, width: usize, height: usize) -> Self {
        Self { format, width, height, flags: ArrayFlags::empty() }
    }

    /// The same shape with `flags`.
    pub const fn flags(self, flags: ArrayFlags) -> Self {
        Self { flags, ..self }
    }

    /// Checks that a box, measured in bytes, rows and slices, holds whole texels of the array.
    pub(crate) fn check_box(&self, what: &str, at: [usize; 3], extent: [usize; 3]) -> Result<()> {
        let texel = self.format.size();
        let size = [self.width * texel, self.height.max(1), 1];
        if (0..3).any(|i| at[i].checked_add(extent[i]).is_none_or(|end| end > size[i])) {
            fail!(InvalidValue, "{extent:?} at {at:?} overruns the {what}, an array of {size:?}");
        }
        if !(at[0] | extent[0]).is_multiple_of(texel) {
            let (width, x) = (extent[0], at[0]);
            fail!(InvalidValue, "{width} bytes at {x} split the {what}'s texels of {texel} bytes");
        }
        Ok(())
    }
}

/// An array, whose texels start out unspecified. Clones are the same array.
#[derive(Clone)]
pub struct Array(Arc<State>);

struct State {
    device: Device,
    desc: ArrayDesc,
    driver: Deferred<Box<dyn backend::Array>>,
}

impl Array {
    /// Allocates an array.
    pub fn new(device: Device, desc: ArrayDesc) -> Result<Self> {
        let ArrayDesc { width, height, flags, .. } = desc;
        // The layers of an array are its depth, and these have none.
        let mut allowed = ArrayFlags::SURFACE_LOAD_STORE;
        allowed.set(ArrayFlags::TEXTURE_GATHER, height != 0);
        if !allowed.contains(flags) {
            fail!(InvalidValue, "{:#x} is not the flags of such an array", flags.bits());
        }
        let limits = limits(device)?;
        let most = if height == 0 { [limits.max_1d, 0] } else { limits.max_2d };
        if width == 0 || width > most[0] as usize || height > most[1] as usize {
            fail!(InvalidValue, "an array of {width} by {height} is empty, or exceeds {most:?}");
        }
        let driver = Deferred::new(reclaiming(device, || device.0.driver.create_array(&desc))?);
        Ok(Self(Arc::new(State { device, desc, driver })))
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Its shape.
    pub fn desc(&self) -> &ArrayDesc {
        &self.0.desc
    }

    pub(crate) fn driver(&self) -> &dyn backend::Array {
        &**self.0.driver
    }

    /// Gives it a handle, which keeps it alive until [`Array::destroy`].
    pub fn into_handle(self) -> hipArray_t {
        HANDLES.insert(self)
    }

    /// The array that a handle names.
    pub fn from_handle(handle: *const hipArray) -> Result<Self> {
        match HANDLES.get(handle) {
            Some(array) => Ok(array),
            None => fail!(InvalidHandle, "{handle:p} is not a live array"),
        }
    }

    /// `hipFreeArray`: ends a handle and waits for the device. Textures keep their array.
    pub fn destroy(handle: hipArray_t) -> Result<()> {
        match HANDLES.remove(handle) {
            Some(array) => array.device().synchronize(),
            None if handle.is_null() => fail!(InvalidValue, "the array is a null pointer"),
            None => fail!(ContextIsDestroyed, "{handle:p} is not a live array"),
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {:?}", self.desc(), self.device())
    }
}
