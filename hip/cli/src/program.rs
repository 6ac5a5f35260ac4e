//! The program that `run`, `check` and `trace` start.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt};

use anyhow::Result;
use object::LittleEndian as LE;
use object::elf::{EM_X86_64, FileHeader64};
use object::read::elf::FileHeader;
use tempfile::TempDir;

use crate::library::{self, Release};

#[derive(clap::Args)]
pub(crate) struct Program {
    /// The folder of our libamdhip64.so.7 [default: $HIPCTL_LIB, or else ../lib from hipctl]
    #[arg(long, value_name = "FOLDER")]
    lib: Option<PathBuf>,
    /// The HIP that the program's libraries were built for [default: the one it is linked with, or 7]
    #[arg(long, value_name = "VERSION")]
    hip: Option<Release>,
    /// The program and its arguments. All that follows the program is its own
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

impl Program {
    /// A command that runs it on our runtime, and a folder that must outlast that run.
    pub(crate) fn command(&self) -> Result<(Command, Option<TempDir>)> {
        let name = Path::new(&self.words[0]);
        let path = locate(name)?;
        if let Some(problem) = problem(&path).map_err(|error| Unrunnable::new(name, error))? {
            return Err(Unrunnable::new(name, io::Error::other(problem)).into());
        }
        let release = self.hip.unwrap_or_else(|| Release::of(&path));
        let mut command = Command::new(path);
        command.arg0(name).args(&self.words[1..]);
        let links = library::impose(&library::find(self.lib.as_deref())?, release, &mut command)?;
        Ok((command, links))
    }
}

fn locate(name: &Path) -> Result<PathBuf, Unrunnable> {
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        return Ok(name.into());
    }
    let folders = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let mut paths = env::split_paths(&folders).map(|folder| Path::new(".").join(folder).join(name));
    paths.find(|path| fs::metadata(path).is_ok_and(|file| is_executable(&file))).ok_or_else(|| {
        let hint = format!("; did you mean ./{}?", name.display());
        let cause = format!("it is not on PATH{}", if name.is_file() { &hint } else { "" });
        Unrunnable::new(name, io::Error::new(io::ErrorKind::NotFound, cause))
    })
}

fn is_executable(file: &fs::Metadata) -> bool {
    file.is_file() && file.permissions().mode() & 0o111 != 0
}

/// Why this is no program. `execvp` would hand such a file to the shell, or let it crash.
fn problem(path: &Path) -> io::Result<Option<&'static str>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Ok(Some(if metadata.is_dir() { "it is a folder" } else { "it is not a file" }));
    }
    // A program need not be readable.
    let Ok(file) = File::open(path) else { return Ok(None) };
    let mut start = Vec::new();
    file.take(size_of::<FileHeader64<LE>>() as u64).read_to_end(&mut start)?;
    Ok(match FileHeader64::<LE>::parse(&*start) {
        Ok(elf) if elf.e_machine(LE) != EM_X86_64 => Some("it is not a program for x86-64"),
        Ok(elf) if elf.e_entry(LE) == 0 => Some("it is a library or an object file, not a program"),
        Err(_) if !start.starts_with(b"#!") => Some("it is not a program, nor a script with #!"),
        _ => (!is_executable(&metadata)).then_some("it lacks the permission to execute"),
    })
}

/// A program that did not start.
#[derive(Debug)]
pub(crate) struct Unrunnable {
    name: PathBuf,
    cause: io::Error,
}

impl Unrunnable {
    pub(crate) fn new(name: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self { name: name.into(), cause }
    }

    /// The shell's code for the same failure.
    pub(crate) fn exit_code(&self) -> u8 {
        if self.cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl fmt::Display for Unrunnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot run {}: ", self.name.display())?;
        if self.cause.raw_os_error() == Some(libc::ENOENT) && self.name.is_file() {
            return f.write_str("the interpreter that it names does not exist");
        }
        self.cause.fmt(f)
    }
}

impl std::error::Error for Unrunnable {}
