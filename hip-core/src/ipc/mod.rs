//! Sharing device memory and events between the processes of one user on one machine.
//!
//! A handle leads to a memory file that its maker keeps open, and is checked against that before a
//! driver sees any of it. So a forged or stale one fails at once, and in the same way everywhere.

mod directory;
mod event;
mod export;
mod import;

use std::fs::File;

pub(crate) use event::SharedEvent;
pub(crate) use export::revoke;
pub use export::{export_memory, export_range};
pub use import::Import;
use shared_file::Locator;

use crate::error::{Code, Error, Result, fail};

/// What another process opens memory or an event by.
pub type IpcHandle = [u8; 64];

/// A checksum that any change to a single word changes. It is the same in every build.
fn checksum(words: impl IntoIterator<Item = u64>) -> u64 {
    let mix =
        |sum: u64, word: u64| (sum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    words.into_iter().fold(u64::from_le_bytes(*b"HIP IPC1"), mix)
}

/// Opens the file that a handle leads to, which must be another process's.
fn open(locator: Locator, kind: &str) -> Result<File> {
    let process = locator.process();
    let file = locator.open(kind).map_err(|cause| {
        let what = "is not a handle, or its maker has ended or is another user's";
        Error::new(Code::InvalidValue, format!("this {what} (process {process}: {cause})"))
    })?;
    if process == std::process::id() {
        fail!(InvalidContext, "a handle cannot be opened in the process that made it");
    }
    Ok(file)
}

fn exhausted(cause: std::io::Error) -> Error {
    Error::new(Code::OutOfMemory, format!("cannot keep a file for other processes: {cause}"))
}

/// A driver's refusal of a key or a descriptor, as the code that HIP gives it.
pub(crate) fn refused(device: crate::Device, error: Error, code: Code) -> Error {
    match device.check() {
        Ok(()) if error.code() != Code::NotSupported => error.recode(code),
        _ => error,
    }
}
