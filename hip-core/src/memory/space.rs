//! Reserved addresses, what is mapped at them, and who may use it.
//!
//! Each mapping is a [`Region`] of its own, as pointer queries report it. Adjacent mappings serve
//! as one piece of memory.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_sys::MemAccessFlags;
use parking_lot::RwLock;

use super::access::Rights;
use super::{Listing, Origin, PhysicalMemory, Region};
use crate::check::Bounds;
use crate::error::{Result, fail};
use crate::retire::{self, Deferred};
use crate::trace::debug;
use crate::{Device, runtime};

pub(super) static SPACE: RwLock<Space> =
    RwLock::new(Space { reservations: BTreeMap::new(), mappings: BTreeMap::new() });
/// Spares a program that has never reserved anything the lock.
static EVER_RESERVED: AtomicBool = AtomicBool::new(false);

/// Where a process's addresses end.
const USER_ADDRESSES: usize = 1 << 47;

/// `hint`, or zero if no range could start there. ROCr may grant one that wraps around.
fn usable_hint(hint: usize, size: usize, alignment: usize) -> usize {
    let fits = hint.checked_add(size).is_some_and(|end| end <= USER_ADDRESSES);
    if fits && hint.is_multiple_of(alignment) { hint } else { 0 }
}

/// By address.
pub(super) struct Space {
    reservations: BTreeMap<usize, Reserved>,
    pub(super) mappings: BTreeMap<usize, Mapping>,
}

/// The driver's reservation.
struct Reserved {
    device: Device,
    address: usize,
    size: usize,
    /// Whether C owns it, and not a [`Reservation`].
    raw: bool,
}

impl Drop for Reserved {
    fn drop(&mut self) {
        // SAFETY: the range is a whole reservation, and its mappings are dropped before it is.
        unsafe { self.device.0.driver.unreserve(self.address, self.size) };
    }
}

/// The driver's mapping. It is dropped only once no work uses it.
pub(super) struct Mapped {
    pub(super) address: usize,
    pub(super) size: usize,
    pub(super) memory: PhysicalMemory,
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: the range is a whole mapping, and its owner has waited for the work.
        unsafe { self.memory.device().0.driver.unmap(self.address, self.size) };
    }
}

pub(super) struct Mapping {
    _listing: Listing,
    _bounds: Option<Bounds>,
    pub(super) mapped: Mapped,
    pub(super) rights: Rights,
}

impl Space {
    fn reservation(&self, address: usize) -> Option<&Reserved> {
        let (_, reserved) = self.reservations.range(..=address).next_back()?;
        (address - reserved.address < reserved.size).then_some(reserved)
    }

    /// The last mapping that shares a byte with the range, which does not overflow.
    fn overlapping(&self, address: usize, size: usize) -> Option<&Mapping> {
        let (start, mapping) = self.mappings.range(..address + size).next_back()?;
        (start + mapping.mapped.size > address).then_some(mapping)
    }

    pub(super) fn mapping(&self, address: usize) -> Result<&Mapping> {
        match self.overlapping(address, usize::from(address != usize::MAX)) {
            Some(mapping) => Ok(mapping),
            None if self.reservation(address).is_some() => {
                fail!(InvalidValue, "{address:#x} is reserved, but nothing is mapped there")
            }
            None => fail!(InvalidValue, "{address:#x} is not in any reservation"),
        }
    }

    /// Visits the mappings that hold the `what`, which must have no gap.
    pub(super) fn walk<'a>(
        &'a self,
        what: &str,
        address: usize,
        size: usize,
        mut visit: impl FnMut(&'a Mapping),
    ) -> Result<()> {
        let mut mapping = self.mapping(address)?;
        loop {
            visit(mapping);
            let end = mapping.mapped.address + mapping.mapped.size;
            let found = end - address;
            mapping = match self.mappings.get(&end) {
                _ if found >= size => return Ok(()),
                Some(next) => next,
                None => fail!(
                    InvalidValue,
                    "the {what} needs {size} bytes at {address:#x}, but only {found} are mapped"
                ),
            };
        }
    }

    /// The mappings that make up a range, which must cut none of them.
    pub(super) fn exactly(&self, address: usize, size: usize) -> Result<Vec<&Mapping>> {
        let mut all = Vec::new();
        self.walk("range", address, size, |mapping| all.push(mapping))?;
        for Mapping { mapped: Mapped { address: start, size: whole, .. }, .. } in &all {
            if *start < address || start + whole > address + size {
                fail!(
                    InvalidValue,
                    "{size} bytes at {address:#x} take only part of the {whole} mapped at {start:#x}"
                );
            }
        }
        Ok(all)
    }

    fn extract(&mut self, address: usize, size: usize) -> Vec<Mapped> {
        let inside = self.mappings.extract_if(address..address + size, |_, _| true);
        inside.map(|(_, mapping)| mapping.mapped).collect()
    }
}

/// Checks that mappings hold all `span` bytes from `address`.
pub(super) fn check_span(what: &str, address: usize, span: usize) -> Result<()> {
    SPACE.read().walk(what, address, span, |_| ())
}

/// Fails if `address`, which is in no region, is reserved, and so is not the host's memory either.
pub(crate) fn check_unreserved(what: &str, address: usize) -> Result<()> {
    if EVER_RESERVED.load(Ordering::Relaxed) && SPACE.read().reservation(address).is_some() {
        fail!(InvalidValue, "the {what}, {address:#x}, is reserved, but nothing is mapped there");
    }
    Ok(())
}

/// A range of addresses that all devices share. Dropping it ends the mappings in it.
pub struct Reservation {
    address: usize,
    size: usize,
}

impl Reservation {
    /// Reserves a multiple of [`Device::granularity`]. `alignment` is a power of two, or zero. The
    /// range may start at `hint`, if that is not null.
    pub fn new(device: Device, size: usize, alignment: usize, hint: *mut c_void) -> Result<Self> {
        let granularity = device.granularity()?;
        if size == 0 || !size.is_multiple_of(granularity) {
            fail!(InvalidValue, "the size, {size} bytes, is no positive multiple of {granularity}");
        }
        if alignment.count_ones() > 1 {
            fail!(InvalidValue, "the alignment, {alignment}, is not a power of two");
        }
        if size.max(alignment) >= USER_ADDRESSES {
            fail!(OutOfMemory, "no address space has {size} bytes aligned to {alignment}");
        }
        let alignment = alignment.max(granularity);
        let hint = usable_hint(hint.addr(), size, alignment);
        retire::sweep();
        let address = device.0.driver.reserve(size, alignment, hint)?;
        debug!(Mem, "reserved {size} bytes at {address:#x}");
        EVER_RESERVED.store(true, Ordering::Relaxed);
        SPACE.write().reservations.insert(address, Reserved { device, address, size, raw: false });
        Ok(Self { address, size })
    }

    /// Its first address.
    pub fn as_ptr(&self) -> *mut c_void {
        with_exposed_provenance_mut(self.address)
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Hands it to C, until [`Reservation::free`].
    pub fn into_raw(self) -> *mut c_void {
        let this = std::mem::ManuallyDrop::new(self);
        SPACE.write().reservations.get_mut(&this.address).expect("it is listed").raw = true;
        this.as_ptr()
    }

    /// `hipMemAddressFree`: frees all that [`Reservation::into_raw`] gave, if none of it is mapped.
    pub fn free(pointer: *mut c_void) -> Result<()> {
        let (address, mut space) = (pointer.addr(), SPACE.write());
        let Some(reserved) = space.reservations.get(&address).filter(|found| found.raw) else {
            fail!(InvalidValue, "{pointer:p} is not a pointer that hipMemAddressReserve returned");
        };
        if let Some(Mapping { mapped, .. }) = space.overlapping(address, reserved.size) {
            let Mapped { address, size, .. } = mapped;
            fail!(InvalidValue, "{size} bytes at {address:#x} of the range are still mapped");
        }
        debug!(Mem, "freed the reservation at {address:#x}");
        space.reservations.remove(&address);
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if runtime::forked() {
            return;
        }
        let mut space = SPACE.write();
        let ended =
            (space.extract(self.address, self.size), space.reservations.remove(&self.address));
        drop(space);
        drop(Deferred::new(ended));
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes reserved at {:p}", self.size, self.as_ptr())
    }
}

impl PhysicalMemory {
    /// `hipMemMap`: makes its first `size` bytes appear at reserved addresses that hold nothing.
    /// Nobody may use them before [`crate::set_access`].
    ///
    /// # Safety
    /// The reservation is the caller's. Work that uses one byte through two mappings is ordered.
    pub unsafe fn map(&self, pointer: *mut c_void, size: usize) -> Result<()> {
        let (address, device, unit) = (pointer.expose_provenance(), self.device(), self.unit());
        device.check()?;
        if self.is_tile_pool() {
            fail!(InvalidValue, "a tile pool is mapped into sparse arrays, and not at an address");
        }
        if size == 0 || size > self.size() {
            fail!(InvalidValue, "{size} bytes cannot be mapped from a handle of {}", self.size());
        }
        if !(address | size).is_multiple_of(unit) {
            fail!(
                InvalidValue,
                "the address ({address:#x}) and the size ({size}) must be multiples of {unit}"
            );
        }
        let mut space = SPACE.write();
        let Some(&Reserved { address: start, size: whole, .. }) = space.reservation(address) else {
            fail!(InvalidValue, "{address:#x} is not in any reservation");
        };
        let offset = address - start;
        if size > whole - offset {
            fail!(
                InvalidValue,
                "{size} bytes from offset {offset} overrun a reservation of {whole}"
            );
        }
        if let Some(Mapping { mapped, .. }) = space.overlapping(address, size) {
            let Mapped { address, size, .. } = mapped;
            fail!(InvalidValue, "{size} bytes at {address:#x} of the range are mapped already");
        }
        // SAFETY: the range is reserved, holds nothing, and fits the memory.
        unsafe { device.0.driver.map(address, size, self.driver()) }?;
        debug!(Mem, "mapped {size} bytes of {device:?} at {address:#x}");
        let mapping = Mapping {
            _listing: Listing::new(Region::new(Origin::Mapped, device, address, size)),
            _bounds: Bounds::new(Origin::Mapped, address, size, 0),
            mapped: Mapped { address, size, memory: self.clone() },
            rights: Rights::default(),
        };
        space.mappings.insert(address, mapping);
        Ok(())
    }

    /// The memory that is mapped at `pointer`.
    pub fn at(pointer: *const c_void) -> Result<Self> {
        Ok(SPACE.read().mapping(pointer.addr())?.mapped.memory.clone())
    }
}

/// `hipMemUnmap`: waits for the devices that have access, then ends whole, adjacent mappings.
///
/// # Safety
/// The mappings are the caller's, and no later work uses them.
pub unsafe fn unmap(pointer: *mut c_void, size: usize) -> Result<()> {
    let address = pointer.addr();
    super::access::wait_for_losers(address, size, |_| Some(MemAccessFlags::None))?;
    let mut space = SPACE.write();
    space.exactly(address, size)?;
    let ended = space.extract(address, size);
    // The driver's mappings end under the lock, before another can be made there. Their memory
    // is let go after it.
    let _memory = Vec::from_iter(ended.into_iter().map(|mapped| mapped.memory.clone()));
    drop(space);
    debug!(Mem, "unmapped {size} bytes at {address:#x}");
    Ok(())
}

#[test]
fn a_driver_gets_no_hint_outside_the_address_space() {
    let (page, end) = (4096, USER_ADDRESSES);
    let hints = [page, page + 1, end - page, end, page.wrapping_neg()];
    assert_eq!(hints.map(|hint| usable_hint(hint, page, page)), [page, 0, end - page, 0, 0]);
}
