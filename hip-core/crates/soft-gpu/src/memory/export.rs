//! Device memory that other processes map.
//!
//! The arena's file holds every allocation, so it is never given out. The first export of an
//! allocation moves its pages to a file of their own, under the same addresses, while kernels and
//! copies are paused.

use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use hip_sys::hsa::*;
use parking_lot::RwLock;
use shared_file::Locator;

use super::{Allocation, Backing, Memory, Pool};
use crate::Result;
use crate::os::PAGE;

const KIND: &str = "soft-gpu-memory";

/// A copy or a fill holds this for reading while it moves a chunk.
pub(crate) static STILL: RwLock<()> = RwLock::new(());

impl Memory {
    /// Where other processes find an allocation of device memory, for as long as it lasts.
    pub(crate) fn export(&self, allocation: &Allocation) -> Result<Locator> {
        self.with_file(allocation, |_, locator| Ok(locator))
    }

    /// A new descriptor, which keeps the allocation's bytes by itself.
    pub(crate) fn export_descriptor(&self, allocation: &Allocation) -> Result<OwnedFd> {
        self.with_file(allocation, |file, _| Ok(file.try_clone().map_err(exhausted)?.into()))
    }

    fn with_file<T>(
        &self,
        allocation: &Allocation,
        read: impl FnOnce(&File, Locator) -> Result<T>,
    ) -> Result<T> {
        let Backing::Device { block } = &allocation.backing else {
            return Err(HSA_STATUS_ERROR_INVALID_AGENT);
        };
        let mut slot = block.file.lock();
        let (file, locator) = match &mut *slot {
            Some(existing) => existing,
            None if block.is_moved() => return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
            None => {
                let (file, locator) =
                    shared_file::create(KIND, block.span.len).map_err(exhausted)?;
                self.vmem.remapping(allocation, || {
                    let kernels = Vec::from_iter(self.devices.iter().map(|it| it.table.pause()));
                    let copies = STILL.write();
                    // SAFETY: all that writes device memory is paused, and the file is as long.
                    unsafe { block.move_to(&file) }.map(|()| (kernels, copies))
                })?;
                block.release_old_pages();
                crate::check::assume_written(allocation.start);
                slot.insert((file, locator))
            }
        };
        read(file, *locator)
    }

    /// Lists the first `len` bytes of another process's allocation, which no device reaches yet.
    pub(crate) fn attach(&self, locator: Locator, len: u64, pool: Pool) -> Result<Arc<Allocation>> {
        let file = locator.open(KIND).map_err(|_| HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        let allocation = self.map_file(&file, Some(len), pool)?;
        self.allocations.write().insert(allocation.start, allocation.clone());
        Ok(allocation)
    }

    /// Undoes [`Self::attach`].
    pub(crate) fn detach(&self, address: u64) -> Result<()> {
        match self.find(address, 1) {
            Some(found) if found.is_imported() && found.start == address => self.free(address),
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }

    /// The memory behind an exported descriptor. No address leads to it, and it may be exported on.
    pub(crate) fn import(&self, descriptor: BorrowedFd, pool: Pool) -> Result<Arc<Allocation>> {
        let adopted = shared_file::adopt(KIND, descriptor);
        let (file, locator) = adopted.map_err(|_| HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS)?;
        let allocation = self.map_file(&file, None, pool)?;
        if let Backing::Device { block } = &allocation.backing {
            *block.file.lock() = Some((file, locator));
        }
        Ok(allocation)
    }

    fn map_file(&self, file: &File, len: Option<u64>, pool: Pool) -> Result<Arc<Allocation>> {
        let whole = file.metadata().map_err(exhausted)?.len() / PAGE * PAGE;
        let len = len.unwrap_or(whole);
        if len == 0 || len > whole {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        let mut block = self.arena.allocate(len.next_multiple_of(PAGE))?;
        block.is_imported = true;
        // SAFETY: the block is new, and the file is no shorter.
        unsafe { block.show(file) }?;
        Ok(self.wrap(block.span.start, len, block.span, pool, Backing::Device { block }))
    }
}

fn exhausted(_: std::io::Error) -> hsa_status_t {
    HSA_STATUS_ERROR_OUT_OF_RESOURCES
}
