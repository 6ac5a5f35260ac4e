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
use std::collections::HashSet;

pub use elf::{CodeObject, Symbol};
pub use error::Error;
pub use metadata::{Arg, ArgKind, Formats, Hidden, Kernel, KernelKind};
pub use target::Target;

/// The most bytes that a compressed bundle may expand to, and that a code object may initialise.
const SIZE_LIMIT: u64 = 2 << 30;

/// The most bytes of arguments that a kernel may declare, which is more than any device takes.
const ARGUMENTS_LIMIT: u32 = 1 << 20;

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

/// Picks the code object in `image` that suits `device` best. Of several bundles in a row, the
/// first that has code for it is taken.
pub fn select<'a>(image: &'a [u8], device: &Target) -> Result<CodeObject<'a>> {
    let mut all_held = Vec::new();
    for part in parts(image) {
        match select_in_first(part, device) {
            Err(Error::NoCodeForDevice { held, .. }) => all_held.extend(held),
            found => return found,
        }
    }
    Err(Error::no_code(device, distinct(all_held)))
}

/// What a bundle holds for `device`, in whatever form, or else its SPIR-V, which suits any device.
/// Anything but a bundle is returned as it is.
pub fn unbundle<'a>(image: &'a [u8], device: &Target) -> Result<Cow<'a, [u8]>> {
    let Ok(format) = Format::of(image) else { return Ok(image.into()) };
    entry(image, format, device).or_else(|error| bundle::spirv(image).map(Cow::from).ok_or(error))
}

fn entry<'a>(image: &'a [u8], format: Format, device: &Target) -> Result<Cow<'a, [u8]>> {
    Ok(match format {
        Format::Elf => Cow::Borrowed(image),
        Format::Bundle => Cow::Borrowed(&image[bundle::select(image, image.len() as u64, device)?]),
        Format::Compressed => Cow::Owned(compressed::select(image, device)?),
    })
}

fn select_in_first<'a>(image: &'a [u8], device: &Target) -> Result<CodeObject<'a>> {
    let object = CodeObject::parse(entry(image, Format::of(image)?, device)?)?;
    match object.target().fit(device) {
        Some(_) => Ok(object),
        None => Err(Error::no_code(device, [object.target().to_string()])),
    }
}

/// Lists the targets that `image` holds code for, such as `gfx90a:xnack-`.
pub fn targets(image: &[u8]) -> Result<Vec<String>> {
    let mut targets = Vec::new();
    for part in parts(image) {
        targets.extend(match Format::of(part)? {
            Format::Elf => vec![CodeObject::parse(part)?.target().to_string()],
            Format::Bundle => bundle::targets(part)?,
            Format::Compressed => compressed::targets(part)?,
        });
    }
    Ok(distinct(targets))
}

/// `image`, then what is left of it from each further bundle on. Zeros may pad between them, as
/// they do in a program's `.hip_fatbin` section.
fn parts(image: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = image;
    let later = std::iter::from_fn(move || {
        let last = rest;
        rest = &last[delimit(|_| last).ok()?.len()..];
        rest = &rest[rest.iter().position(|&byte| byte != 0)?..];
        matches!(Format::of(rest), Ok(Format::Bundle | Format::Compressed)).then_some(rest)
    });
    std::iter::once(image).chain(later)
}

fn distinct(mut targets: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    targets.retain(|target| seen.insert(target.clone()));
    targets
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
