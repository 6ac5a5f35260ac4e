//! The self-checking HIP C++ programs under `tests/programs`. Each exits with 0 if it passes.
//!
//! A line `// also built with: FLAGS` in a source makes one more program of it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::hipcc::Hipcc;
use crate::process::{Run, time_limited};
use crate::workspace;

/// One build of one source file.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its path under `tests/programs` without `.hip`, then its extra flags.
    pub name: String,
    /// Its source file.
    pub source: PathBuf,
    flags: Vec<String>,
}

fn folder() -> PathBuf {
    workspace::root().join("tests/programs")
}

fn with_extension(extension: &str) -> Result<impl Iterator<Item = PathBuf>> {
    let files = workspace::files(&folder())?.into_iter();
    Ok(files.filter(move |file| file.extension().is_some_and(|other| other == extension)))
}

/// The headers that programs share.
pub fn headers() -> Result<Vec<PathBuf>> {
    Ok(with_extension("h")?.collect())
}

/// Every program.
pub fn all() -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for source in with_extension("hip")? {
        let stem = source.strip_prefix(folder())?.with_extension("").display().to_string();
        let text = fs::read_to_string(&source)?;
        let variants = text.lines().filter_map(|line| line.strip_prefix("// also built with:"));
        for flags in [""].into_iter().chain(variants) {
            let flags: Vec<_> = flags.split_whitespace().map(String::from).collect();
            programs.push(Program {
                name: stem.clone() + &flags.concat(),
                source: source.clone(),
                flags,
            });
        }
    }
    Ok(programs)
}

impl Program {
    /// Compiles it, unless the last build had the same command, source and headers.
    pub fn build(&self, hipcc: &Hipcc) -> Result<PathBuf> {
        let binary = workspace::target("programs").join(&self.name);
        let _lock = workspace::lock(&binary)?;
        let mut clang = hipcc.command(&self.flags)?;
        clang.arg(&self.source).arg("-o").arg(&binary);
        clang.arg("-I").arg(workspace::root().join("hip-capi/include"));

        let mut hasher = DefaultHasher::new();
        format!("{clang:?}").hash(&mut hasher);
        let text = fs::read_to_string(&self.source)?;
        text.hash(&mut hasher);
        for header in headers()? {
            fs::read(header)?.hash(&mut hasher);
        }
        let (stamp, inputs) = (binary.with_added_extension("inputs"), hasher.finish().to_string());
        if !binary.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&inputs) {
            clang.read().with_context(|| format!("cannot compile {}", self.name))?;
            workspace::write(&stamp, inputs)?;
        }
        Ok(binary)
    }
}

/// The command that runs a built program as a test, on the runtime in the folder `lib`.
pub fn test_command(binary: &Path, lib: &Path) -> Command {
    let mut command = time_limited(binary);
    command.env("LD_LIBRARY_PATH", library_path(lib));
    if binary.ends_with("overheads") {
        // Its checks need no long batches; `cargo xtask bench` runs those.
        command.args(["200", "8"]);
    }
    command
}

/// `LD_LIBRARY_PATH` with `lib` in front. A GPU's driver may be in one of the other folders.
pub fn library_path(lib: &Path) -> std::ffi::OsString {
    let mut path = lib.as_os_str().to_owned();
    if let Some(rest) = std::env::var_os("LD_LIBRARY_PATH").filter(|rest| !rest.is_empty()) {
        path.push(":");
        path.push(rest);
    }
    path
}
