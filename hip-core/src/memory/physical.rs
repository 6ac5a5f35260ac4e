//! Memory that has no address until it is mapped.

use std::fmt;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::{Arc, OnceLock, Weak};

use hip_sys::{
    MemAllocationHandleType, MemAllocationType, MemLocationType, hipMemAllocationProp,
    hipMemAllocationProp_allocFlags, hipMemGenericAllocationHandle_t, hipMemLocation,
};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::reclaiming;
use crate::backend::{Physical, PhysicalDesc};
use crate::error::{Code, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::ipc::refused;
use crate::retire::{self, Deferred};
use crate::trace::debug;
use crate::{Device, TILE_BYTES, runtime};

/// The bit of `allocFlags.usage` that asks for a tile pool.
const TILE_POOL: u16 = 1;

/// A handle lasts as long as its memory, so a mapping keeps a released one valid.
static HANDLES: HandleTable<Weak<Inner>> = HandleTable::new(Tag::PhysicalMemory);
/// The references that C has yet to release, by handle.
static RAW: Mutex<FxHashMap<usize, Vec<PhysicalMemory>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// What `hipMemCreate` makes. Its bytes start out unspecified. Clones and mappings share them, and
/// they outlast a reset of the device.
#[derive(Clone)]
pub struct PhysicalMemory(Arc<Inner>);

struct Inner {
    device: Device,
    size: usize,
    granularity: usize,
    desc: PhysicalDesc,
    /// As they were asked for: the location's number, and `allocFlags`.
    id: i32,
    flags: hipMemAllocationProp_allocFlags,
    handle: OnceLock<usize>,
    driver: Deferred<Box<dyn Physical>>,
}

/// The device that makes such memory, and the variety. The handle types are not checked.
fn read(properties: &hipMemAllocationProp) -> Result<(Device, PhysicalDesc)> {
    let hipMemAllocationProp { type_, location, allocFlags: flags, .. } = *properties;
    let uncached = match type_.try_into()? {
        MemAllocationType::Pinned => false,
        MemAllocationType::Uncached => true,
        other => {
            fail!(InvalidValue, "the allocation's `type` is {other:?}, not pinned or uncached")
        }
    };
    let (on_host, device) = match location.type_.try_into()? {
        MemLocationType::Device => (false, Device::get(location.id)?),
        MemLocationType::Host => (true, Device::get(location.id).and(Device::current())?),
        other => fail!(InvalidValue, "`location.type` is {other:?}, not a device or the host"),
    };
    let desc = PhysicalDesc {
        on_host,
        uncached,
        shareable: properties.requestedHandleType
            == MemAllocationHandleType::PosixFileDescriptor.into(),
        rdma: flags.gpuDirectRDMACapable != 0,
        tile_pool: flags.usage & TILE_POOL != 0,
    };
    Ok((device, desc))
}

fn plain(device: Device, usage: u16) -> hipMemAllocationProp {
    let id = device.ordinal() as i32;
    hipMemAllocationProp {
        type_: MemAllocationType::Pinned.into(),
        requestedHandleType: MemAllocationHandleType::None.into(),
        location: hipMemLocation { type_: MemLocationType::Device.into(), id },
        win32HandleMetaData: null_mut(),
        allocFlags: hipMemAllocationProp_allocFlags { usage, ..Default::default() },
    }
}

impl Device {
    /// What the sizes of its plain [`PhysicalMemory`], and the addresses and sizes of mappings, are
    /// multiples of.
    pub fn granularity(self) -> Result<usize> {
        self.granularity_of(PhysicalDesc::default())
    }

    fn granularity_of(self, desc: PhysicalDesc) -> Result<usize> {
        self.check()?;
        if !self.info().virtual_memory {
            fail!(NotSupported, "the driver of {self:?} has no virtual memory management");
        }
        self.0.driver.granularity(desc)
    }
}

impl PhysicalMemory {
    /// Allocates device memory. `size` is a multiple of [`Device::granularity`].
    pub fn new(device: Device, size: usize) -> Result<Self> {
        Self::with_properties(size, &plain(device, 0))
    }

    /// Allocates memory for the tiles of sparse arrays, which take 64 KiB each.
    pub fn tile_pool(device: Device, size: usize) -> Result<Self> {
        Self::with_properties(size, &plain(device, TILE_POOL))
    }

    /// `hipMemCreate`.
    pub fn with_properties(size: usize, properties: &hipMemAllocationProp) -> Result<Self> {
        if size == 0 {
            fail!(InvalidValue, "the size is zero");
        }
        let (device, desc) = read(properties)?;
        let handle_type = properties.requestedHandleType;
        if !desc.shareable && handle_type != MemAllocationHandleType::None.into() {
            fail!(NotSupported, "memory is shared by file descriptor, not by {handle_type:?}");
        }
        if desc.tile_pool && desc.on_host {
            fail!(InvalidValue, "a tile pool's `location.type` must be a device, not the host");
        }
        let (granularity, limit) = (device.granularity_of(desc)?, device.info().memory);
        if size > limit {
            fail!(OutOfMemory, "{size} bytes are more than the {limit} that can be allocated");
        }
        // Whole tiles make a pool on every driver.
        let unit = if desc.tile_pool { granularity.min(TILE_BYTES) } else { granularity };
        if !size.is_multiple_of(unit) {
            fail!(InvalidValue, "the size, {size} bytes, is not a multiple of {unit}");
        }
        retire::sweep();
        let create = || device.0.driver.create_physical(desc, size.next_multiple_of(granularity));
        let driver = Deferred::new(reclaiming(device, create)?);
        debug!(Mem, "created {size} bytes of physical memory on {device:?}");
        let (id, flags, handle) = (properties.location.id, properties.allocFlags, OnceLock::new());
        Ok(Self(Arc::new(Inner { device, size, granularity, desc, id, flags, handle, driver })))
    }

    /// `hipMemExportToShareableHandle`: a new file descriptor, which keeps the bytes by itself.
    pub fn export(&self) -> Result<OwnedFd> {
        let device = self.device();
        device.check()?;
        if !self.0.desc.shareable {
            fail!(InvalidValue, "the memory was not created to be shared by file descriptor");
        }
        let exported = device.0.driver.export_physical(self.driver());
        exported.map_err(|error| refused(device, error, Code::InvalidValue))
    }

    /// `hipMemImportFromShareableHandle`. Where the driver does not tell the memory's size, that
    /// of the device's memory stands in, and the driver checks each mapping.
    ///
    /// # Safety
    /// The processes that share the memory order their work on it.
    pub unsafe fn import(device: Device, file: BorrowedFd) -> Result<Self> {
        let desc = PhysicalDesc { shareable: true, ..Default::default() };
        let granularity = device.granularity_of(desc)?;
        let imported = device.0.driver.import_physical(file);
        let (driver, size) =
            imported.map_err(|error| refused(device, error, Code::InvalidValue))?;
        let (size, driver) = (size.unwrap_or(device.info().memory), Deferred::new(driver));
        let (id, flags, handle) = (device.ordinal() as i32, Default::default(), OnceLock::new());
        Ok(Self(Arc::new(Inner { device, size, granularity, desc, id, flags, handle, driver })))
    }

    /// `hipMemGetAllocationGranularity`. The least and the recommended one are the same.
    pub fn granularity(properties: &hipMemAllocationProp) -> Result<usize> {
        let (device, desc) = read(properties).map_err(no_such_device_is_invalid)?;
        Ok(device.granularity_of(desc)?.max(if desc.tile_pool { TILE_BYTES } else { 1 }))
    }

    /// What it was made with.
    pub fn properties(&self) -> hipMemAllocationProp {
        let Inner { device, desc, id, flags, .. } = *self.0;
        let mut properties = hipMemAllocationProp { allocFlags: flags, ..plain(device, 0) };
        if desc.uncached {
            properties.type_ = MemAllocationType::Uncached.into();
        }
        if desc.shareable {
            properties.requestedHandleType = MemAllocationHandleType::PosixFileDescriptor.into();
        }
        if desc.on_host {
            properties.location = hipMemLocation { type_: MemLocationType::Host.into(), id };
        }
        properties
    }

    /// The device that made it.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Whether it is for the tiles of sparse arrays, and not for addresses.
    pub fn is_tile_pool(&self) -> bool {
        self.0.desc.tile_pool
    }

    pub(super) fn desc(&self) -> PhysicalDesc {
        self.0.desc
    }

    /// What the address and the size of a mapping of it are multiples of.
    pub(super) fn unit(&self) -> usize {
        self.0.granularity
    }

    pub(crate) fn driver(&self) -> &dyn Physical {
        &**self.0.driver
    }

    /// Hands this reference to C, until [`PhysicalMemory::release`]. All clones give one handle.
    pub fn into_handle(self) -> hipMemGenericAllocationHandle_t {
        let insert = || HANDLES.insert::<()>(Arc::downgrade(&self.0)).addr();
        let handle = *self.0.handle.get_or_init(insert);
        RAW.lock().entry(handle).or_default().push(self);
        without_provenance_mut(handle)
    }

    /// The memory behind a handle that has not been released, or is still mapped.
    pub fn from_handle(handle: hipMemGenericAllocationHandle_t) -> Result<Self> {
        match HANDLES.get(handle).and_then(|memory| memory.upgrade()) {
            Some(inner) => Ok(Self(inner)),
            None => fail!(InvalidValue, "{handle:p} is not a live handle from hipMemCreate"),
        }
    }

    /// `hipMemRelease`: undoes one [`PhysicalMemory::into_handle`].
    pub fn release(handle: hipMemGenericAllocationHandle_t) -> Result<()> {
        let _memory = Self::from_handle(handle)?;
        let mut raw = RAW.lock();
        let Some(references) = raw.get_mut(&handle.addr()) else {
            fail!(InvalidValue, "the handle {handle:p} has been released already");
        };
        references.pop();
        if references.is_empty() {
            raw.remove(&handle.addr());
        }
        Ok(())
    }
}

/// Most of the calls on virtual memory report a wrong ordinal so.
pub(super) fn no_such_device_is_invalid(error: crate::Error) -> crate::Error {
    if error.code() == Code::InvalidDevice { error.recode(Code::InvalidValue) } else { error }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Some(&handle) = self.handle.get().filter(|_| !runtime::forked()) {
            HANDLES.remove(without_provenance_mut::<()>(handle));
        }
    }
}

impl fmt::Debug for PhysicalMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of physical memory on {:?}", self.size(), self.device())
    }
}
