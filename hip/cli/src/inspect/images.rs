//! Finds the bundles and code objects in a file.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use memmap2::Mmap;
use object::{LittleEndian as LE, Object, ObjectSection, elf};

const MAGICS: [&[u8]; 2] = [b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"];

/// A file's bytes, of which only those that are used get read.
pub(crate) fn map(path: &Path) -> Result<Mmap> {
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    // SAFETY: it is only read, with checked bounds. Like a linker, we rely on nobody rewriting
    // the file meanwhile.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

/// Each bundle or code object in `file`. There is at least one.
pub(super) fn find(file: &[u8]) -> Result<Vec<&[u8]>> {
    ensure!(!file.is_empty(), "it is empty");
    let header = object::from_bytes::<elf::FileHeader64<LE>>(file).map(|(header, _)| header);
    let is_for_host = file.starts_with(&elf::ELFMAG)
        && header.is_ok_and(|header| header.e_machine.get(LE) == elf::EM_X86_64);
    let images = if is_for_host {
        let damaged = "it is truncated or damaged";
        match object::File::parse(file).context(damaged)?.section_by_name(".hip_fatbin") {
            Some(section) => in_a_row(section.data().context(damaged)?)?,
            None => embedded(file),
        }
    } else if file.starts_with(b"!<arch>\n") {
        embedded(file)
    } else {
        in_a_row(file)?
    };
    ensure!(!images.is_empty(), "it holds no linked AMD GPU code");
    Ok(images)
}

/// Images with zeros between them, as a linker lays them out.
fn in_a_row(mut rest: &[u8]) -> Result<Vec<&[u8]>> {
    let mut images = Vec::new();
    while !rest.is_empty() {
        let image = code_object::delimit(|_| rest)?;
        images.push(image);
        rest = &rest[image.len()..];
        rest = &rest[rest.iter().position(|&byte| byte != 0).unwrap_or(rest.len())..];
        // A bundle that is stored as a C string or a file may have other bytes after it.
        if !MAGICS.iter().any(|magic| rest.starts_with(magic)) {
            images.extend(embedded(rest));
            break;
        }
    }
    Ok(images)
}

/// Bundles among other data, where `include_bytes!` or an archive puts them.
fn embedded(data: &[u8]) -> Vec<&[u8]> {
    let starts = MAGICS.iter().flat_map(|magic| memmem::find_iter(data, magic));
    let mut starts: Vec<_> = starts.collect();
    starts.sort_unstable();
    let (mut images, mut end) = (Vec::new(), 0);
    for start in starts {
        if start >= end
            && let Ok(image) = code_object::delimit(|_| &data[start..])
            && code_object::targets(image).is_ok_and(|targets| !targets.is_empty())
        {
            images.push(image);
            end = start + image.len();
        }
    }
    images
}
