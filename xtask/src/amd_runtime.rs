//! AMD's own `libamdhip64`, and programs that start on it.
//!
//! Debian builds it for a newer C library than Debian 12's, so it comes with that and its loader.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use object::LittleEndian as LE;
use object::elf::{FileHeader64, PT_INTERP, ProgramHeader64};
use object::read::elf::FileHeader;

use crate::{debian, workspace};

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

fn folder() -> PathBuf {
    workspace::target("amd-runtime")
}

fn libraries() -> PathBuf {
    folder().join(LIBRARIES)
}

/// Whether [`unpack`] has run.
pub fn is_unpacked() -> bool {
    libraries().exists()
}

/// Unpacks it under `target/`, with all that it needs, unless it is there.
pub fn unpack() -> Result<()> {
    debian::fill_once(&folder(), |folder| {
        debian::unpack_with_dependencies(&["experimental", "sid"], &["libamdhip64-7"], folder)?;
        // Its `hipGetProcAddress` opens it by this name.
        let link = folder.join(LIBRARIES).join("libamdhip64.so");
        Ok(std::os::unix::fs::symlink(crate::exports::SONAME, link)?)
    })
}

/// The settings, as `NAME=VALUE`, that put it on the `libhsa-runtime64.so.1` in the folder `hsa`.
///
/// They are for `env` to apply last of all, as the system's programs cannot start with them.
pub fn variables(hsa: &Path) -> [OsString; 2] {
    // It compiles its own kernels each time that it starts, unless comgr has kept them.
    let cache = workspace::target("amd-runtime-cache");
    [
        format!("LD_LIBRARY_PATH={}:{}", hsa.display(), libraries().display()).into(),
        format!("AMD_COMGR_CACHE_DIR={}", cache.display()).into(),
    ]
}

/// Copies a program, and makes the copy name the newer loader. Running the loader by hand would
/// not do, because `/proc/self/exe` would then be the loader.
pub fn adopt(binary: &Path, copy: &Path) -> Result<()> {
    workspace::copy(binary, copy)?;
    let elf = with_loader(fs::read(copy)?, &libraries().join("ld-linux-x86-64.so.2"));
    workspace::write(copy, elf.with_context(|| format!("cannot adapt {}", binary.display()))?)
}

/// The kernel reads the loader's name from the file, so the new one can go at its end.
fn with_loader(mut elf: Vec<u8>, loader: &Path) -> Result<Vec<u8>> {
    let name = [loader.as_os_str().as_bytes(), b"\0"].concat();
    let header = FileHeader64::<LE>::parse(&*elf)?;
    let (start, count, end) = (header.e_phoff(LE) as usize, header.e_phnum(LE).into(), elf.len());
    let table = elf.get_mut(start..).unwrap_or_default();
    let (segments, _) = object::pod::slice_from_bytes_mut::<ProgramHeader64<LE>>(table, count)
        .map_err(|()| anyhow!("its table of segments is cut short"))?;
    let segment = segments.iter_mut().find(|segment| segment.p_type.get(LE) == PT_INTERP);
    let segment = segment.context("it names no loader")?;
    segment.p_offset.set(LE, end as u64);
    segment.p_filesz.set(LE, name.len() as u64);
    elf.extend(name);
    Ok(elf)
}

#[test]
fn an_adapted_program_names_the_new_loader() {
    use object::read::elf::ProgramHeader;
    let elf = with_loader(fs::read("/bin/sh").unwrap(), Path::new("/new/loader")).unwrap();
    let segments = FileHeader64::<LE>::parse(&*elf).unwrap().program_headers(LE, &*elf).unwrap();
    let loader = segments.iter().find_map(|segment| segment.interpreter(LE, &*elf).unwrap());
    assert_eq!(loader, Some(&b"/new/loader"[..]));
}
