//! A clang program, and the lld that it finds.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt, fs};

use super::{Compiler, Job, Stage, in_rocm};
use crate::Result;

/// Debian 12 has the last.
const DEVICE_LIBRARIES: [&str; 3] =
    ["amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/x86_64-linux-gnu/amdgcn/bitcode"];

pub(super) struct Clang(pub(super) PathBuf);

/// A relative entry would run whatever the current folder holds, so it is left out.
fn path_folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or("/usr/local/bin:/usr/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The program with this path, or with this name on `PATH`.
pub(super) fn named(name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        return is_program(name).then(|| name.into());
    }
    path_folders().iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

/// ROCm's own clang, then the plain one on `PATH`, then those with a version, newest first.
pub(super) fn installed() -> Vec<PathBuf> {
    let version =
        |path: &Path| path.file_name()?.to_str()?.strip_prefix("clang-")?.parse::<u32>().ok();
    let entries = path_folders().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut versioned: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| version(path).is_some()).collect();
    versioned.sort_by_key(|path| Reverse(version(path)));

    let own = in_rocm(&["llvm/bin/clang", "lib/llvm/bin/clang"]);
    let all = own.into_iter().chain(named("clang".as_ref())).chain(versioned);
    let mut seen = HashSet::new();
    all.filter(|path| is_program(path) && seen.insert(path.canonicalize().ok())).collect()
}

impl Clang {
    /// A command for inputs that are not HIP source.
    fn for_target(&self, job: &Job) -> Command {
        let mut clang = Command::new(&self.0);
        clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", &format!("-mcpu={}", job.target)]);
        // Not every step of every version has a use for -nogpulib.
        clang.arg("-Wno-unused-command-line-argument");
        clang
    }

    /// Runs `clang`, and reads the file that it makes.
    fn run(&self, job: &mut Job, clang: &mut Command, file: &str) -> Result<Vec<u8>> {
        let file = job.scratch.path().join(file);
        clang.arg("-o").arg(&file).args(["-fno-color-diagnostics", "-fno-crash-diagnostics"]);
        let ran = clang.env("TMPDIR", job.scratch.path()).stdin(Stdio::null()).output();
        let ran = ran.map_err(|error| job.rejected(format!("cannot run {self}: {error}")))?;
        job.log.extend([&ran.stdout, &ran.stderr].map(|text| String::from_utf8_lossy(text)));
        if !ran.status.success() {
            return Err(job.rejected(format!("{self} failed ({})", ran.status)));
        }
        fs::read(file).map_err(|error| job.rejected(format!("{self} made no output: {error}")))
    }
}

impl Compiler for Clang {
    fn compile(
        &self,
        job: &mut Job,
        source: &[u8],
        flags: &[String],
        stage: Stage,
        libraries: bool,
    ) -> Result<Vec<u8>> {
        let mut clang = Command::new(&self.0);
        clang.args(["-c", "--offload-device-only", "--no-gpu-bundle-output"]);
        clang.arg(format!("--offload-arch={}", job.target)).arg(match stage {
            Stage::Bitcode => "-emit-llvm",
            Stage::Object => "-fhip-emit-relocatable",
        });
        if !libraries {
            clang.arg("-nogpulib");
        } else if let Some(folder) = in_rocm(&DEVICE_LIBRARIES).first() {
            clang.arg(format!("--rocm-device-lib-path={}", folder.display()));
        }
        clang.args(flags).arg("-xhip").arg(job.scratch.write("source/program.hip", source)?);
        self.run(job, &mut clang, "compiled")
    }

    fn generate(&self, job: &mut Job, modules: &[&[u8]], flags: &[String]) -> Result<Vec<u8>> {
        let mut clang = self.for_target(job);
        for (index, module) in modules.iter().enumerate() {
            if index > 0 {
                // Clang can join modules itself, so there need be no llvm-link.
                clang.args(["-Xclang", "-mlink-bitcode-file", "-Xclang"]);
            }
            clang.arg(job.scratch.write(format!("input-{index}.bc"), module)?);
        }
        self.run(job, clang.arg("-c").args(flags), "generated.o")
    }

    fn link(&self, job: &mut Job, object: &[u8]) -> Result<Vec<u8>> {
        let mut clang = self.for_target(job);
        clang.arg("-Wl,--no-undefined").arg(job.scratch.write("program.o", object)?);
        self.run(job, &mut clang, "program.hsaco")
    }
}

impl fmt::Display for Clang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
