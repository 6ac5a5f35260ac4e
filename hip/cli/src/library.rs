//! Finds our `libamdhip64`, and makes programs load it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::elf::DT_NEEDED;
use object::read::elf::{Dyn, ElfFile64};
use object::{LittleEndian as LE, Object, ObjectSymbol};
use tempfile::TempDir;

use crate::inspect::map;

const RUNTIME: &str = "libamdhip64.so.7";

/// The major version of HIP that a program was built for.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Release {
    #[value(name = "6")]
    Six,
    #[value(name = "7")]
    Seven,
}

impl Release {
    /// The one that `program` is linked with, or else the latest.
    pub(crate) fn of(program: &Path) -> Self {
        let is_six = |name: &[u8]| Self::Six.sonames().iter().any(|six| six.as_bytes() == name);
        let needs_six = map(program).ok().and_then(|bytes| needs_any(&bytes, is_six));
        if needs_six == Some(true) { Self::Six } else { Self::Seven }
    }

    /// Those of its runtime and its compiler.
    fn sonames(self) -> [&'static str; 2] {
        match self {
            Self::Six => ["libamdhip64.so.6", "libhiprtc.so.6"],
            Self::Seven => [RUNTIME, "libhiprtc.so.7"],
        }
    }
}

/// Whether a dynamic program names a library that is `wanted`.
fn needs_any(program: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Option<bool> {
    let file = ElfFile64::<LE>::parse(program).ok()?;
    let sections = file.elf_section_table();
    let (entries, names) = sections.dynamic(LE, program).ok()??;
    let names = sections.strings(LE, program, names).ok()?;
    let needed = entries.iter().filter(|entry| entry.d_tag.get(LE) == u64::from(DT_NEEDED));
    Some(needed.filter_map(|entry| entry.string(LE, names).ok()).any(wanted))
}

/// An export that AMD's library lacks.
const EXTENSION: &str = "hipExtGetLastErrorMessage";

/// The path of the runtime in `named`, or else in `HIPCTL_LIB`, or else in `../lib`.
pub(crate) fn find(named: Option<&Path>) -> Result<PathBuf> {
    let variable = env::var_os("HIPCTL_LIB").filter(|value| !value.is_empty());
    let path = match named.map(Path::to_owned).or(variable.map(PathBuf::from)) {
        Some(file) if file.ends_with(RUNTIME) => file,
        Some(folder) => folder.join(RUNTIME),
        None => {
            let own = env::current_exe().context("cannot tell where hipctl is")?;
            own.ancestors().nth(2).unwrap_or(Path::new("/")).join("lib").join(RUNTIME)
        }
    };
    let path = std::path::absolute(path)?;
    let advice = "build it with `cargo xtask dist` in the repository, then name target/dist/lib \
                  with --lib or HIPCTL_LIB";
    ensure!(path.is_file(), "there is no {}: {advice}", path.display());
    let bytes = map(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let is_ours = object::File::parse(&*bytes)
        .is_ok_and(|file| file.dynamic_symbols().any(|symbol| symbol.name() == Ok(EXTENSION)));
    ensure!(is_ours, "{} is not this project's library: {advice}", path.display());
    Ok(path)
}

/// Makes `command` and its descendants use the libraries for `release` that are beside `runtime`.
///
/// `DT_RPATH` outranks `LD_LIBRARY_PATH`, but the dynamic linker never searches for a soname that it
/// has preloaded. The result holds a link that must last as long as they run.
pub(crate) fn impose(
    runtime: &Path,
    release: Release,
    command: &mut Command,
) -> Result<Option<TempDir>> {
    let mut folder = runtime.parent().context("the library is in no folder")?.to_owned();
    let own = folder.join(release.sonames()[0]);
    ensure!(own.is_file(), "there is no {}: build it with `cargo xtask dist`", own.display());
    let mut links = None;
    if !is_listable(&folder) {
        let link = links.insert(TempDir::with_prefix("hipctl-")?).path().join("lib");
        ensure!(is_listable(&link), "LD_PRELOAD cannot name {}; move it", folder.display());
        std::os::unix::fs::symlink(&folder, &link)?;
        folder = link;
    }

    // What the user preloads stays in front, so that it can still wrap HIP's functions.
    let theirs = env::var_os("LD_PRELOAD").unwrap_or_default();
    let theirs = theirs.as_bytes().split(|byte| b" :".contains(byte)).map(OsStr::from_bytes);
    let theirs = theirs.filter(|path| !is_replaced(path.as_ref())).map(OsString::from);
    let ours = release.sonames().map(|name| folder.join(name));
    let ours = ours.into_iter().filter(|path| fs::exists(path).unwrap_or(false));
    command.env("LD_PRELOAD", list(theirs.chain(ours.map(OsString::from))));

    // The first serves `dlopen("libamdhip64.so")`. Without the second, AddressSanitizer refuses
    // to start after any preloaded library.
    let additions =
        [("LD_LIBRARY_PATH", folder.into()), ("ASAN_OPTIONS", "verify_asan_link_order=0".into())];
    for (name, first) in additions {
        command.env(name, list([first].into_iter().chain(env::var_os(name))));
    }
    Ok(links)
}

/// The dynamic linker's lists have no way to quote a separator.
fn is_listable(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte))
}

fn is_replaced(library: &Path) -> bool {
    library.file_prefix().is_some_and(|name| name == "libamdhip64" || name == "libhiprtc")
}

fn list(items: impl Iterator<Item = OsString>) -> OsString {
    items.filter(|item| !item.is_empty()).collect::<Vec<_>>().join(OsStr::new(":"))
}
