//! Pools and their allocations in other processes.
//!
//! A pool's descriptor only says which GPU it is on, and which others may use it. Each allocation is
//! then shared as any other is.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::MemAccessFlags;
use parking_lot::Mutex;

use super::Pool;
use crate::error::{Code, Error, Result, fail};
use crate::ipc::{Import, IpcHandle, export_memory};
use crate::memory::Region;
use crate::{Device, runtime};

const KIND: &str = "pool";

/// A GPU's place on the PCI bus, and then 1 if it may write. A descriptor holds one for the pool's
/// own GPU, and then one for each guest.
type User = [u32; 5];

/// What this process has exported, since it may import that too. Each has its address.
static EXPORTED: Mutex<BTreeMap<IpcHandle, (Region, usize)>> = Mutex::new(BTreeMap::new());
/// The imports that C has yet to free, by address. One of this process's own memory is `None`.
static IMPORTED: Mutex<BTreeMap<usize, Vec<Option<Import>>>> = Mutex::new(BTreeMap::new());
/// Spares the frees of a program that has never imported anything the lock.
static EVER_IMPORTED: AtomicBool = AtomicBool::new(false);

fn is_live(region: &Region) -> bool {
    Region::find(region.address).is_some_and(|now| now.is(region))
}

/// The pool's own GPU, and its guests.
fn read_users(descriptor: BorrowedFd) -> std::io::Result<(User, Vec<User>)> {
    let (file, _) = shared_file::adopt(KIND, descriptor)?;
    let read = |index: usize| {
        let (mut user, offset) = (User::default(), index * size_of::<User>());
        file.read_exact_at(bytemuck::bytes_of_mut(&mut user), offset as u64).map(|()| user)
    };
    Ok((read(0)?, (1..).map_while(|index| read(index).ok()).collect()))
}

impl Pool {
    /// A new descriptor, by which [`Pool::import`] finds it in a process of the same user.
    pub fn export(&self) -> Result<OwnedFd> {
        if !self.0.shareable {
            fail!(InvalidValue, "the pool was not made with hipMemHandleTypePosixFileDescriptor");
        }
        let guests = self.0.state.lock().settings.guests.clone();
        let users = [(self.device(), MemAccessFlags::ReadWrite)].into_iter().chain(guests);
        let users = Vec::<User>::from_iter(users.map(|(user, access)| {
            let [domain, bus, device, function] = user.info().pci;
            [domain, bus, device, function, (access == MemAccessFlags::ReadWrite).into()]
        }));
        let bytes = bytemuck::cast_slice(&users);
        let file = shared_file::create(KIND, bytes.len() as u64)
            .and_then(|(file, _)| file.write_all_at(bytes, 0).map(|()| file));
        file.map(OwnedFd::from).map_err(|cause| {
            Error::new(Code::OutOfMemory, format!("cannot make a file for the pool: {cause}"))
        })
    }

    /// A pool on the same GPU as the exported one, for [`Pool::import_pointer`]. The GPUs that are
    /// visible here have the access that they had when it was exported.
    pub fn import(descriptor: BorrowedFd) -> Result<Self> {
        Device::current()?;
        let (owner, guests) = read_users(descriptor).map_err(|cause| {
            Error::new(Code::InvalidValue, format!("{descriptor:?} is not a pool's: {cause}"))
        })?;
        let visible = |[pci @ .., writes]: User| {
            let access = if writes == 1 { MemAccessFlags::ReadWrite } else { MemAccessFlags::Read };
            Some((runtime::devices().find(|device| device.info().pci == pci)?, access))
        };
        let Some((device, _)) = visible(owner) else {
            fail!(InvalidDevice, "the pool's GPU, at PCI {:x?}, is not visible here", &owner[..4]);
        };
        let pool = Self::create(device, None, true);
        pool.set_access(&Vec::from_iter(guests.into_iter().filter_map(visible)))?;
        Ok(pool)
    }

    /// What [`Pool::import_pointer`] opens an allocation by. It is stale once that is freed.
    pub fn export_pointer(pointer: *const c_void) -> Result<IpcHandle> {
        if !pointer.is_null() && Region::find(pointer.addr()).is_none() {
            // This is the code that AMD's runtime gives.
            fail!(OutOfMemory, "{pointer:p} is not in any allocation");
        }
        let handle = export_memory(pointer)?;
        let mut exported = EXPORTED.lock();
        if exported.len().is_power_of_two() {
            exported.retain(|_, (region, _)| is_live(region));
        }
        exported.extend(Region::find(pointer.addr()).map(|it| (handle, (it, pointer.addr()))));
        Ok(handle)
    }

    /// Opens an exported allocation, until `hipFree` or `hipFreeAsync`.
    ///
    /// # Safety
    /// As for [`Import::open`].
    pub unsafe fn import_pointer(&self, handle: &IpcHandle) -> Result<*mut c_void> {
        let own = EXPORTED.lock().get(handle).copied().filter(|(region, _)| is_live(region));
        let (address, import) = match own {
            Some((_, address)) => (address, None),
            None => {
                // SAFETY: the caller's promise is the same.
                let import = unsafe { Import::open(self.device(), handle) }?;
                (import.as_ptr().addr(), Some(import))
            }
        };
        EVER_IMPORTED.store(true, Relaxed);
        IMPORTED.lock().entry(address).or_default().push(import);
        Ok(with_exposed_provenance_mut(address))
    }
}

/// Undoes one [`Pool::import_pointer`] that gave `address`, if there is one, without waiting.
pub(in crate::memory) fn close_import(address: usize) -> bool {
    if !EVER_IMPORTED.load(Relaxed) {
        return false;
    }
    let mut imported = IMPORTED.lock();
    let Some(imports) = imported.get_mut(&address) else { return false };
    let import = imports.pop();
    if imports.is_empty() {
        imported.remove(&address);
    }
    drop(imported);
    import.is_some()
}

pub(super) fn release_all(device: Device) {
    let is_own =
        |&address: &usize, _: &mut _| Region::find(address).is_none_or(|it| it.device == device);
    let closed = Vec::from_iter(IMPORTED.lock().extract_if(.., is_own));
    drop(closed);
}
