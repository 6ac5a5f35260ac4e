//! The compilers on this machine, behind one interface.

mod clang;
mod comgr;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clang::Clang;
use code_object::Target;
use comgr::Comgr;

use crate::scratch::Scratch;
use crate::{Error, Result};

const CHOICE: &str = "HIP_RTC_COMPILER";
const ADVICE: &str = "Install clang and lld, version 19 or later (on Debian and Ubuntu: \
                      apt install clang-19 lld-19), or AMD's comgr library from ROCm 6 or 7.";

/// What the steps of one compilation or link share.
pub(crate) struct Job<'a> {
    pub(crate) target: &'a Target,
    pub(crate) scratch: &'a Scratch,
    pub(crate) log: String,
}

impl Job<'_> {
    /// The error that ends it: the log so far, and then `cause`.
    fn rejected(&self, cause: impl Display) -> Error {
        Error::Rejected(format!("{}{cause}\n", self.log))
    }
}

/// How far source is taken.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Bitcode,
    Object,
}

/// Each step adds to the job's log, and fails with [`Error::Rejected`].
pub(crate) trait Compiler: Display + Send + Sync {
    /// Compiles HIP source. It must link AMD's device libraries in if `libraries` is set.
    fn compile(
        &self,
        job: &mut Job,
        source: &[u8],
        flags: &[String],
        stage: Stage,
        libraries: bool,
    ) -> Result<Vec<u8>>;

    /// Makes one object file of one or more modules of bitcode.
    fn generate(&self, job: &mut Job, modules: &[&[u8]], flags: &[String]) -> Result<Vec<u8>>;

    /// Makes a code object of an object file.
    fn link(&self, job: &mut Job, object: &[u8]) -> Result<Vec<u8>>;

    /// Makes bitcode of SPIR-V.
    fn translate_spirv(&self, job: &mut Job, _module: &[u8]) -> Result<Vec<u8>> {
        Err(job.rejected("SPIR-V needs version 3 of AMD's comgr library"))
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Where ROCm's parts may be. `ROCM_PATH` takes the place of the usual folders, unless it names this
/// project's package, which has no compiler.
pub(crate) fn rocm_folders() -> Vec<PathBuf> {
    let named = variable("ROCM_PATH").map(PathBuf::from);
    let is_rocm = named.as_ref().is_some_and(|path| !path.join("include/hip_ext_rust.h").exists());
    let usual = ["/opt/rocm", "/usr"].into_iter().filter(|_| !is_rocm);
    named.into_iter().chain(usual.map(PathBuf::from)).collect()
}

/// Each of `paths` that exists in a folder of ROCm.
pub(crate) fn in_rocm(paths: &[&str]) -> Vec<PathBuf> {
    let folders = rocm_folders();
    let all = folders.iter().flat_map(|folder| paths.iter().map(|path| folder.join(path)));
    all.filter(|path| path.exists()).collect()
}

/// What to give the dynamic linker to load one of ROCm's libraries, best first.
pub(crate) fn library_paths(sonames: &[&str]) -> Vec<PathBuf> {
    let own = sonames.iter().flat_map(|soname| in_rocm(&[&format!("lib/{soname}")]));
    own.chain(sonames.iter().map(PathBuf::from)).collect()
}

fn search() -> Result<Vec<Box<dyn Compiler>>> {
    let choice = variable(CHOICE).unwrap_or("auto".into());
    let any_comgr = || library_paths(&hip_sys::comgr::LIBRARIES);
    let is_library = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"lib"))
    };
    let (libraries, programs) = match choice.to_str() {
        Some("auto") => (any_comgr(), clang::installed()),
        Some("comgr") => (any_comgr(), Vec::new()),
        Some("clang") => (Vec::new(), clang::installed()),
        _ if is_library(choice.as_ref()) => (vec![choice.clone().into()], Vec::new()),
        _ => (Vec::new(), clang::named(choice.as_ref()).into_iter().collect()),
    };

    let (mut found, mut reasons) = (Vec::<Box<dyn Compiler>>::new(), String::new());
    for library in libraries {
        match Comgr::load(&library) {
            Ok(comgr) => {
                // Each holds an LLVM, and two in one process may clash.
                found.push(Box::new(comgr));
                break;
            }
            Err(reason) => reasons += &format!("\n{reason}"),
        }
    }
    found.extend(programs.into_iter().map(|path| Box::new(Clang(path)) as _));
    if !found.is_empty() {
        return Ok(found);
    }
    let cause = match choice.to_str() {
        Some("auto") => "there is no comgr, and no clang on PATH or under ROCM_PATH".into(),
        _ => format!("there is no {}, which {CHOICE} asks for", choice.display()),
    };
    Err(Error::NoCompiler(format!("HIP source needs a compiler, and {cause}. {ADVICE}{reasons}")))
}

/// The compilers, best first. There is at least one.
pub(crate) fn all() -> Result<&'static [Box<dyn Compiler>]> {
    static FOUND: LazyLock<Result<Vec<Box<dyn Compiler>>>> = LazyLock::new(search);
    FOUND.as_deref().map_err(Clone::clone)
}

/// The names of the compilers that were found, in the order that they are tried.
pub fn find() -> Result<Vec<String>> {
    Ok(all()?.iter().map(ToString::to_string).collect())
}

/// The error for when no compiler builds even a trivial kernel. `log` is the first one's.
pub(crate) fn none_works(target: &Target, log: &str) -> Error {
    let tried = find().unwrap_or_default().join(", ");
    Error::NoCompiler(format!("{log}No compiler here builds for {target}; tried {tried}. {ADVICE}"))
}
