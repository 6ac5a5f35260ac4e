//! The one file in which a process lists the memory that it has exported. That it is open is also
//! the sign that the process is alive.

use std::fs::File;
use std::os::unix::fs::FileExt;

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use shared_file::Locator;

use crate::backend::SharingKey;
use crate::error::{Result, fail};
use crate::runtime;

const KIND: &str = "hip-exports";

/// One exported range. A free slot holds zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    /// No other record of this process has had it.
    pub(super) serial: u64,
    pub(super) backend: u64,
    /// The driver's allocation that holds the range, and that allocation's size.
    pub(super) key: SharingKey,
    pub(super) whole: u64,
    /// The range in it.
    pub(super) offset: u64,
    pub(super) size: u64,
}

struct Directory {
    file: File,
    locator: Locator,
    slots: u64,
    free: Vec<u64>,
    serials: u64,
}

static DIRECTORY: Mutex<Option<Directory>> = Mutex::new(None);

fn with_own<T>(act: impl FnOnce(&mut Directory) -> Result<T>) -> Result<T> {
    act(match &mut *DIRECTORY.lock() {
        Some(directory) => directory,
        none => {
            let (file, locator) = shared_file::create(KIND, 0).map_err(super::exhausted)?;
            none.insert(Directory { file, locator, slots: 0, free: Vec::new(), serials: 0 })
        }
    })
}

/// What tells other processes whether this one [`is_alive`].
pub(super) fn own() -> Result<Locator> {
    with_own(|directory| Ok(directory.locator))
}

pub(super) fn is_alive(process: Locator) -> bool {
    process.is_live(KIND)
}

impl Directory {
    fn write(&self, slot: u64, record: &Record) -> Result<()> {
        let offset = slot * size_of::<Record>() as u64;
        self.file.write_all_at(bytemuck::bytes_of(record), offset).map_err(super::exhausted)
    }
}

/// Keeps a record listed until it is dropped.
pub(super) struct Entry {
    pub(super) locator: Locator,
    pub(super) slot: u64,
    pub(super) record: Record,
}

impl Entry {
    /// Gives the record its serial number.
    pub(super) fn new(record: Record) -> Result<Self> {
        with_own(|directory| {
            directory.serials += 1;
            let record = Record { serial: directory.serials, ..record };
            let slot = directory.free.last().copied().unwrap_or(directory.slots);
            directory.write(slot, &record)?;
            directory.slots += u64::from(directory.free.pop().is_none());
            Ok(Self { locator: directory.locator, slot, record })
        })
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // A forked child shares the file with its parent, whose export goes on.
        if !runtime::forked() {
            let _ = with_own(|directory| {
                directory.free.push(self.slot);
                directory.write(self.slot, &Record::zeroed())
            });
        }
    }
}

/// Reads another process's record. It may be torn, so the caller checks its sum.
pub(super) fn read(locator: Locator, slot: u64, serial: u64) -> Result<Record> {
    let (file, mut record) = (super::open(locator, KIND)?, Record::zeroed());
    let offset = slot.saturating_mul(size_of::<Record>() as u64);
    let found = file.read_exact_at(bytemuck::bytes_of_mut(&mut record), offset).is_ok();
    if !found || serial == 0 || record.serial != serial {
        let process = locator.process();
        fail!(InvalidValue, "process {process} has freed the handle's memory, or never had it");
    }
    Ok(record)
}
