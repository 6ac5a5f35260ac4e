//! Using another process's device memory.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt;
use std::ptr::with_exposed_provenance_mut;

use parking_lot::Mutex;

use super::export::Ticket;
use super::{IpcHandle, directory, refused};
use crate::Device;
use crate::check::Bounds;
use crate::error::{Code, Result, fail};
use crate::memory::{Listing, Origin, Region};
use crate::retire::{self, Deferred};
use crate::runtime;
use crate::trace::debug;

/// Tells one allocation of another process, as one device sees it, from all others.
type Identity = ([u64; 2], [u64; 3], usize);

struct Table {
    addresses: BTreeMap<Identity, usize>,
    /// By address.
    open: BTreeMap<usize, Opened>,
}

struct Opened {
    /// It goes first, so that the address is unknown before it can be reused.
    listing: Listing,
    identity: Identity,
    /// How many [`Import`]s there are, and those of them that C owns.
    users: usize,
    raw: usize,
    attachment: Deferred<Attachment>,
}

static TABLE: Mutex<Table> =
    Mutex::new(Table { addresses: BTreeMap::new(), open: BTreeMap::new() });

/// The driver's mapping of the whole allocation that holds an import.
struct Attachment {
    device: Device,
    address: usize,
    bounds: Option<Bounds>,
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.bounds = None;
        // SAFETY: the driver gave the address, and the work that used it has retired.
        unsafe { self.device.0.driver.detach(self.address) };
    }
}

/// An allocation of another process. All imports of it for one device are at one address.
pub struct Import {
    device: Device,
    start: usize,
    size: usize,
    inner: usize,
}

impl Import {
    /// `hipIpcOpenMemHandle`. Any bytes may be given as a handle.
    ///
    /// # Safety
    /// The exporter does not free the memory while it is in use here, and the two processes order
    /// their work on it.
    pub unsafe fn open(device: Device, handle: &IpcHandle) -> Result<Self> {
        device.check()?;
        let ticket: Ticket = bytemuck::cast(*handle);
        let record = directory::read(ticket.directory.into(), ticket.slot, ticket.serial)?;
        let fits = |offset: u64, size: u64, whole: u64| offset < whole && size <= whole - offset;
        if ticket.sum != ticket.sum_with(&record)
            || !fits(record.offset, record.size, record.whole)
            || !fits(ticket.offset, ticket.size, record.size)
            || ticket.inner >= ticket.size
        {
            fail!(InvalidValue, "the handle has been changed since it was made");
        }
        if record.backend != device.backend() as u64 {
            fail!(InvalidValue, "the handle is not from the {} back end", device.backend());
        }
        let (size, inner) = (ticket.size as usize, ticket.inner as usize);
        let identity =
            (ticket.directory, [ticket.serial, ticket.offset, ticket.size], device.ordinal());
        retire::sweep();
        let Table { addresses, open } = &mut *TABLE.lock();
        if let Some(opened) = addresses.get(&identity).and_then(|start| open.get_mut(start)) {
            opened.users += 1;
            return Ok(Self { device, start: opened.listing.0.address, size, inner });
        }
        // SAFETY: the record is the exporter's own, from this back end.
        let attached = unsafe { device.0.driver.attach(&record.key, record.whole as usize) };
        let address =
            attached.map_err(|error| refused(device, error, Code::InvalidDevicePointer))?;
        let mut attachment = Attachment { device, address, bounds: None };
        let start = address + (record.offset + ticket.offset) as usize;
        if let Some(Region { address, .. }) = Region::overlapping(start, start + size) {
            fail!(
                AlreadyMapped,
                "the same memory is open at {address:#x} by another handle or device"
            );
        }
        // The exporter's writes are unseen here, as the host's are to a mapping.
        attachment.bounds = Bounds::new(Origin::Mapped, start, size, 0);
        debug!(Mem, "imported {size} bytes at {start:#x} for {device:?}");
        let listing = Listing::new(Region::new(Origin::Device, device, start, size));
        let attachment = Deferred::new(attachment);
        addresses.insert(identity, start);
        open.insert(start, Opened { listing, identity, users: 1, raw: 0, attachment });
        Ok(Self { device, start, size, inner })
    }

    /// Opens it for C, until [`Import::close`]. There, only a blank handle is an invalid value.
    ///
    /// # Safety
    /// As for [`Import::open`].
    pub unsafe fn open_raw(device: Device, handle: &IpcHandle) -> Result<*mut c_void> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::open(device, handle) }.map(Self::into_raw).map_err(|error| {
            let is_dead = error.code() == Code::InvalidValue && *handle != [0; 64];
            if is_dead { error.recode(Code::InvalidDevicePointer) } else { error }
        })
    }

    /// The pointer that was exported.
    pub fn as_ptr(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.start + self.inner)
    }

    /// The bytes from there to the end of the allocation.
    pub fn size(&self) -> usize {
        self.size - self.inner
    }

    fn into_raw(self) -> *mut c_void {
        let this = std::mem::ManuallyDrop::new(self);
        TABLE.lock().open.get_mut(&this.start).expect("it is listed").raw += 1;
        this.as_ptr()
    }

    /// `hipIpcCloseMemHandle`: waits for the device, then undoes one [`Import::into_raw`].
    pub fn close(pointer: *mut c_void) -> Result<()> {
        runtime::get()?;
        let import =
            Region::find(pointer.addr()).and_then(|Region { device, address, size, .. }| {
                let open = &mut TABLE.lock().open;
                let opened = open.get_mut(&address)?;
                opened.raw = opened.raw.checked_sub(1)?;
                Some(Self { device, start: address, size, inner: 0 })
            });
        match import {
            Some(import) => import.device.wait_until_idle(),
            None => {
                fail!(InvalidValue, "{pointer:p} is not from hipIpcOpenMemHandle, or is closed")
            }
        }
    }

    /// Closes all that C has open on `device`.
    pub(crate) fn release_all(device: Device) {
        let mut owned = Vec::new();
        for (&start, opened) in &mut TABLE.lock().open {
            if opened.listing.0.device == device {
                let (raw, size) = (std::mem::take(&mut opened.raw), opened.listing.0.size);
                owned.extend((0..raw).map(|_| Self { device, start, size, inner: 0 }));
            }
        }
    }

    /// Whether the region that starts at `address` is an import.
    pub(super) fn is_at(address: usize) -> bool {
        TABLE.lock().open.contains_key(&address)
    }
}

impl Clone for Import {
    fn clone(&self) -> Self {
        TABLE.lock().open.get_mut(&self.start).expect("it is listed").users += 1;
        Self { ..*self }
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        if runtime::forked() {
            return;
        }
        let mut table = TABLE.lock();
        let opened = table.open.get_mut(&self.start).expect("it is listed");
        opened.users -= 1;
        if opened.users == 0
            && let Some(Opened { listing, identity, attachment, .. }) =
                table.open.remove(&self.start)
        {
            table.addresses.remove(&identity);
            drop(listing);
            // Deferring one release may run others.
            drop(table);
            debug!(Mem, "closed {self:?}");
            drop(attachment);
        }
    }
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} imported bytes at {:p}", self.size(), self.as_ptr())
    }
}
