//! The memory of `__managed__` variables.
//!
//! Host code may use one, and keep its address, before the runtime has started. So it begins as plain
//! pages, which are opened to the devices where they are.

use std::ptr::{self, with_exposed_provenance_mut};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::managed::Record;
use super::{Listing, Origin, PAGE, Pin, Region};
use crate::backend::Backing;
use crate::check::Bounds;
use crate::error::{Result, fail};
use crate::retire::Deferred;
use crate::{Device, runtime};

/// Every variable, so that the runtime can open them all when it starts.
static VARIABLES: Mutex<Vec<Weak<ManagedVariable>>> = Mutex::new(Vec::new());

/// One variable, which the host and all devices share.
pub(crate) struct ManagedVariable {
    pub(crate) address: usize,
    pub(crate) size: usize,
    state: Deferred<Mutex<State>>,
}

/// The fields are dropped in order.
struct State {
    listed: Option<(Listing, Record, Option<Bounds>)>,
    /// What holds the pages once they are open, where the driver cannot manage them.
    pin: Option<Pin>,
    pages: Option<Pages>,
}

struct Pages {
    address: usize,
    size: usize,
    /// The device whose driver has taken them over.
    manager: Option<Device>,
}

impl Pages {
    fn new(size: usize, alignment: usize) -> Result<Self> {
        let (size, slack) = (size.next_multiple_of(PAGE), alignment.saturating_sub(PAGE));
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel picks an unused address, so nothing is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), size + slack, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            fail!(OutOfMemory, "no room for {size} bytes ({})", std::io::Error::last_os_error());
        }
        let start = start.expose_provenance();
        let address = start.next_multiple_of(alignment);
        for (at, size) in [(start, address - start), (address + size, start + slack - address)] {
            drop(Self { address: at, size, manager: None });
        }
        Ok(Self { address, size, manager: None })
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let Self { address, size, manager } = *self;
        // SAFETY: the pages are ours, and the work that used them has retired.
        unsafe {
            match manager {
                Some(device) => device.0.driver.free(Backing::Managed, address, size),
                None if size != 0 => _ = libc::munmap(with_exposed_provenance_mut(address), size),
                None => {}
            }
        }
    }
}

impl ManagedVariable {
    /// Makes a zeroed variable. It does not start the runtime.
    pub(crate) fn new(size: usize, alignment: usize) -> Result<Arc<Self>> {
        if size > 1 << 47 || !alignment.is_power_of_two() {
            fail!(InvalidValue, "no variable has {size} bytes aligned to {alignment}");
        }
        let pages = Pages::new(size.max(1), alignment)?;
        let address = pages.address;
        let state =
            Deferred::new(Mutex::new(State { listed: None, pin: None, pages: Some(pages) }));
        let variable = Arc::new(Self { address, size, state });
        let mut variables = VARIABLES.lock();
        variables.retain(|other| other.strong_count() != 0);
        variables.push(Arc::downgrade(&variable));
        Ok(variable)
    }

    fn all() -> Vec<Arc<Self>> {
        VARIABLES.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// The variable that starts at `address`.
    pub(crate) fn at(address: usize) -> Option<Arc<Self>> {
        Self::all().into_iter().find(|variable| variable.address == address)
    }

    /// Opens them all if the runtime has started, since any kernel or call may be given the address
    /// of one. A failure is met again, and reported, when the variable's module is loaded.
    pub(crate) fn open_all() {
        if let Some(device) = runtime::devices().next() {
            Self::all().iter().for_each(|variable| drop(variable.open(device)));
        }
    }

    /// Lets every device reach it, and returns the address at which they do.
    pub(crate) fn open(&self, device: Device) -> Result<usize> {
        let State { listed, pin, pages: held } = &mut *self.state.lock();
        if let (None, Some(pages)) = (&listed, held.as_mut()) {
            let (address, size) = (pages.address, pages.size);
            let mut region = Region::new(Origin::Managed, device, address, self.size.max(1));
            // SAFETY: these are whole private pages, which stay mapped until the driver is done.
            unsafe {
                if device.0.driver.manage(address, size)? {
                    pages.manager = Some(device);
                } else {
                    let pin = pin.insert(Pin::new(device, address, size)?);
                    pin.owner = Some(Box::new(held.take()));
                    region = region.mapped_at(pin.device_address);
                    region.stationary = true;
                }
            }
            let bounds = Bounds::new(Origin::Managed, region.on_device(address), region.size, 0);
            *listed = Some((Listing::new(region), Record::new(address, size), bounds));
        }
        Ok(pin.as_ref().map_or(self.address, |pin| pin.device_address))
    }
}
