//! Giving device memory to other processes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::ffi::c_void;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::directory::{Entry, Record};
use super::{Import, IpcHandle, checksum, refused};
use crate::error::{Code, Result, fail};
use crate::memory::{Origin, Region};
use crate::trace::debug;
use crate::{Device, PhysicalMemory, runtime};

/// What a memory handle holds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Ticket {
    /// The exporter's directory, and the record in it.
    pub(super) directory: [u64; 2],
    pub(super) slot: u64,
    pub(super) serial: u64,
    /// The part of the record's range that the importer sees as an allocation.
    pub(super) offset: u64,
    pub(super) size: u64,
    /// Where in that part the exported pointer points.
    pub(super) inner: u64,
    pub(super) sum: u64,
}

impl Ticket {
    pub(super) fn sum_with(&self, record: &Record) -> u64 {
        let own: [u64; 8] = bytemuck::cast(Self { sum: 0, ..*self });
        let listed: &[u64] = bytemuck::cast_slice(std::slice::from_ref(record));
        checksum(own.iter().chain(listed).copied())
    }
}

/// Lets other processes open a range of device memory, until it is dropped.
pub(crate) struct Export(Entry);

impl Export {
    /// The range lies in one allocation of the driver's, which outlives the export.
    pub(crate) fn new(device: Device, address: usize, size: usize) -> Result<Self> {
        let exported = device.0.driver.export(address);
        let (start, whole, key) = exported.map_err(|error| match error.code() {
            Code::OutOfMemory => error,
            _ => refused(device, error, Code::InvalidValue),
        })?;
        debug!(Mem, "exported {size} bytes at {address:#x} of {device:?}");
        let [whole, offset, size] = [whole, address - start, size].map(|figure| figure as u64);
        let backend = device.backend() as u64;
        Entry::new(Record { serial: 0, backend, key, whole, offset, size }).map(Self)
    }

    /// The handle of `size` bytes at `offset`, which opens as a pointer `inner` bytes into them.
    pub(crate) fn handle(&self, offset: usize, size: usize, inner: usize) -> IpcHandle {
        let Entry { locator, slot, record } = &self.0;
        let [offset, size, inner] = [offset, size, inner].map(|figure| figure as u64);
        let (directory, slot, serial) = ((*locator).into(), *slot, record.serial);
        let ticket = Ticket { directory, slot, serial, offset, size, inner, sum: 0 };
        bytemuck::cast(Ticket { sum: ticket.sum_with(record), ..ticket })
    }
}

/// The program's exported allocations, by their regions' addresses.
static EXPORTS: Mutex<BTreeMap<usize, Export>> = Mutex::new(BTreeMap::new());
/// Spares a program that has never exported anything the lock.
static EVER_EXPORTED: AtomicBool = AtomicBool::new(false);

/// Makes stale the handles of the allocation at `address`, which is being freed.
pub(crate) fn revoke(address: usize) {
    if EVER_EXPORTED.load(Ordering::Relaxed) {
        EXPORTS.lock().remove(&address);
    }
}

/// The region that holds `pointer`, if this process allocated or mapped it on a device.
fn own_region(pointer: *const c_void) -> Result<Region> {
    runtime::get()?;
    match Region::find(pointer.addr()) {
        None => fail!(InvalidValue, "{pointer:p} is not in any allocation"),
        Some(region) if Import::is_at(region.address) => {
            fail!(InvalidValue, "{pointer:p} is another process's memory, so pass on its handle")
        }
        Some(region @ Region { origin: Origin::Device | Origin::Mapped, .. }) => {
            region.device.check().map(|()| region)
        }
        Some(Region { origin, .. }) => {
            fail!(InvalidValue, "{pointer:p} is {origin:?} memory, not allocated device memory")
        }
    }
}

/// `hipIpcGetMemHandle`: the handle by which other processes open the allocation of device memory
/// that holds `pointer`, and get a pointer to the same byte. It is stale once that is freed.
pub fn export_memory(pointer: *const c_void) -> Result<IpcHandle> {
    let Region { origin, device, address, size, .. } = own_region(pointer)?;
    if origin == Origin::Mapped {
        fail!(InvalidValue, "{pointer:p} is mapped memory, which is shared by file descriptor");
    }
    EVER_EXPORTED.store(true, Ordering::Relaxed);
    let mut exports = EXPORTS.lock();
    let export = match exports.entry(address) {
        Occupied(entry) => entry.into_mut(),
        Vacant(entry) => entry.insert(Export::new(device, address, size)?),
    };
    Ok(export.handle(0, size, pointer.addr() - address))
}

/// `hipMemGetHandleForAddressRange`: a dma-buf that holds `size` bytes of device memory, and may
/// hold more on either side.
pub fn export_range(pointer: *const c_void, size: usize) -> Result<OwnedFd> {
    let (region, address) = (own_region(pointer)?, pointer.addr());
    let (device, room) = (region.device, region.address + region.size - address);
    if !(1..=room).contains(&size) {
        fail!(InvalidValue, "the size must be 1 to the {room} bytes at {pointer:p}, not {size}");
    }
    let mapped = (region.origin == Origin::Mapped).then(|| PhysicalMemory::at(pointer));
    let mapped = mapped.transpose()?;
    let exported =
        device.0.driver.export_range(address, size, mapped.as_ref().map(|it| it.driver()));
    exported.map_err(|error| refused(device, error, Code::InvalidValue))
}
