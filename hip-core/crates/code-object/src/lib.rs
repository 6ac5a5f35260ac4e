//! Reads offload bundles, ELF code objects and their metadata.
//!
//! An *image* is what a program hands to the runtime: an ELF code object, a clang offload bundle
//! of them, or a compressed bundle. [`delimit`] finds where an image ends when only its start is
//! known, and [`select`] picks the [`CodeObject`] that suits a device. Neither reads the code of
//! other targets, so most of a fat binary is never paged in.

#![forbid(unsafe_code)]

mod bundle;
mod compressed;
mod elf;
mod error;
mod metadata;
mod target;

use std::borrow::Cow;

pub use elf::{CodeObject, Symbol};
pub use error::Error;
pub use metadata::{Arg, ArgKind, Formats, Hidden, Kernel, KernelKind};
pub use target::Target;

/// The most bytes that a compressed bundle may expand to, and that a code object may initialise.
pub const SIZE_LIMIT: u64 = 2 << 30;

type Result<T> = std::result::Result<T, Error>;

enum Format {
    Elf,
    Bundle,
    Compressed,
}

impl Format {
    fn of(image: &[u8]) -> Result<Self> {
        match image.first_chunk() {
            Some(b"\x7fELF") => Ok(Self::Elf),
            Some(b"__CL") => Ok(Self::Bundle),
            Some(b"CCOB") => Ok(Self::Compressed),
            _ => Err(Error::foreign(image)),
        }
    }
}

/// Finds the whole image, given a way to see its first bytes.
///
/// `prefix(n)` returns the first `n` bytes, or fewer if it knows that there are no more. It is
/// asked for four bytes, and after that only for bytes that the image's own headers say exist.
pub fn delimit<'a>(prefix: impl Fn(usize) -> &'a [u8]) -> Result<&'a [u8]> {
    let source = Source(&prefix);
    let length = match Format::of(prefix(4))? {
        Format::Elf => elf::length(source)?,
        Format::Bundle => bundle::entries(source)?.1,
        Format::Compressed => compressed::length(source)?,
    };
    source.get(0, length, "the image")
}

/// Picks the code object in `image` that suits `device` best.
pub fn select<'a>(image: &'a [u8], device: &Target) -> Result<CodeObject<'a>> {
    let object = match Format::of(image)? {
        Format::Elf => CodeObject::parse(image)?,
        Format::Bundle => CodeObject::parse(bundle::select(image, device)?)?,
        Format::Compressed => {
            let bundle = compressed::expand(image)?;
            CodeObject::parse(Cow::Owned(bundle::select(&bundle, device)?.to_vec()))?
        }
    };
    match object.target().fit(device) {
        Some(_) => Ok(object),
        None => Err(Error::no_code(device, [object.target().to_string()])),
    }
}

/// Lists the targets that `image` holds code for, such as `gfx90a:xnack-`.
pub fn targets(image: &[u8]) -> Result<Vec<String>> {
    match Format::of(image)? {
        Format::Elf => Ok(vec![CodeObject::parse(image)?.target().to_string()]),
        Format::Bundle => bundle::targets(image),
        Format::Compressed => bundle::targets(&compressed::expand(image)?),
    }
}

/// Bounds-checked reads from an image whose length may be unknown.
#[derive(Clone, Copy)]
struct Source<'s, 'a>(&'s dyn Fn(usize) -> &'a [u8]);

impl<'a> Source<'_, 'a> {
    fn get(self, offset: u64, length: u64, what: &'static str) -> Result<&'a [u8]> {
        // No mapping is larger than the address space, so a larger claim never reaches the caller.
        let end = offset.checked_add(length).filter(|&end| end < 1 << 47).ok_or_else(|| {
            Error::Malformed(format!("{what} claims {length} bytes at offset {offset}"))
        })?;
        let bytes = self.0(end as usize);
        bytes.get(offset as usize..end as usize).ok_or(Error::Truncated {
            what,
            needed: end,
            length: bytes.len() as u64,
        })
    }

    /// Reads a little-endian integer of `width` bytes.
    fn uint(self, offset: u64, width: u64, what: &'static str) -> Result<u64> {
        let bytes = self.get(offset, width, what)?;
        Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
