//! Pools as C makes and names them.

use std::ptr::without_provenance_mut;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::{
    MemAccessFlags, MemAllocationHandleType, MemAllocationType, MemLocationType, hipMemAccessDesc,
    hipMemLocation, hipMemPool_t, hipMemPoolProps,
};

use super::{Pool, Settings, sharing, slot};
use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::{Device, runtime};

static HANDLES: HandleTable<Pool> = HandleTable::new(Tag::Pool);

/// Destroys a device's pools, but for the default, which becomes as new. Frees what its graphs have
/// allocated.
pub(in crate::memory) fn release_all(device: Device) {
    let default = device.default_pool();
    let _chosen = device.0.pools.chosen.write().take();
    HANDLES.remove_where(|pool| pool.device() == device && *pool != default);
    default.trim(0);
    let mut state = default.0.state.lock();
    state.settings = Settings::default();
    state.usage.forget_peak();
    drop(state);
    slot::release_all(device);
    sharing::release_all(device);
}

fn unknown(handle: hipMemPool_t) -> Error {
    Error::new(Code::InvalidValue, format!("{handle:p} is not a live pool"))
}

fn device_at(hipMemLocation { type_, id }: hipMemLocation) -> Result<Device> {
    match type_.try_into()? {
        MemLocationType::Device => Device::get(id),
        other => fail!(InvalidValue, "`location.type` is {other:?}, not a device"),
    }
}

impl Pool {
    /// Reads the location of a pool, or of a query of its access.
    pub fn locate(location: hipMemLocation) -> Result<Device> {
        runtime::get()?;
        device_at(location).map_err(|error| error.recode(Code::InvalidValue))
    }

    /// The device that such a pool is on.
    pub(crate) fn device_for(properties: &hipMemPoolProps) -> Result<Device> {
        match properties.allocType.try_into()? {
            MemAllocationType::Pinned => Self::locate(properties.location),
            other => fail!(InvalidValue, "the pool's `allocType` is {other:?}, not pinned"),
        }
    }

    /// `hipMemPoolCreate`.
    pub fn with_properties(properties: &hipMemPoolProps) -> Result<Self> {
        let device = Self::device_for(properties)?;
        device.check()?;
        let shareable =
            properties.handleTypes == MemAllocationHandleType::PosixFileDescriptor.into();
        Ok(Self::create(device, Some(properties.maxSize).filter(|&max| max != 0), shareable))
    }

    /// Reads the list that [`Pool::set_access`] takes.
    ///
    /// # Safety
    /// `list` is null, or holds `count` descriptors if there are that many devices.
    pub unsafe fn grants_from_c(
        list: *const hipMemAccessDesc,
        count: usize,
    ) -> Result<Vec<(Device, MemAccessFlags)>> {
        let devices = Device::count()?;
        if list.is_null() {
            fail!(InvalidValue, "the list of {count} access descriptors is a null pointer");
        }
        if count > devices {
            fail!(InvalidDevice, "there are {count} access descriptors for {devices} devices");
        }
        // SAFETY: the caller vouches for the list.
        let descriptors = (0..count).map(|index| unsafe { list.add(index).read_unaligned() });
        descriptors.map(|it| Ok((device_at(it.location)?, it.flags.try_into()?))).collect()
    }

    /// Its handle, which keeps it alive until [`Pool::destroy`], and is the same each time.
    pub fn handle(&self) -> hipMemPool_t {
        let _one_at_a_time = self.0.state.lock();
        if self.0.handle.load(Relaxed) == 0 {
            self.0.handle.store(HANDLES.insert::<()>(self.clone()).addr(), Relaxed);
        }
        without_provenance_mut(self.0.handle.load(Relaxed))
    }

    /// The pool that a handle names.
    pub fn from_handle(handle: hipMemPool_t) -> Result<Self> {
        runtime::get()?;
        HANDLES.get(handle).ok_or_else(|| unknown(handle))
    }

    /// Ends a handle. The pool's memory goes back as its allocations are freed, and its device goes
    /// back to the default pool if it was using this one.
    pub fn destroy(handle: hipMemPool_t) -> Result<()> {
        let pool = Self::from_handle(handle)?;
        let device = pool.device();
        if pool == device.default_pool() {
            fail!(InvalidValue, "the default pool of {device:?} cannot be destroyed");
        }
        HANDLES.remove(handle).ok_or_else(|| unknown(handle))?;
        device.0.pools.chosen.write().take_if(|chosen| *chosen == pool);
        pool.0.state.lock().settings.threshold = 0;
        pool.trim(0);
        Ok(())
    }
}
