//! The self-checking HIP C++ programs under `tests/programs`. Each exits with 0 if it passes.
//!
//! A line `// variant: FLAGS` in a source makes one more program of it. If the first flag is a word
//! such as `clang-22`, that compiler builds it. A line `// flags: FLAGS` adds flags to all of them.
//!
//! A line `// slow variant: FLAGS` makes one for the slow tier, and a line `// slow` moves all of a
//! source's programs there. One that includes rocRAND's header is linked against that library.
//!
//! A line `// unchecked: WHY` says that it does on purpose what `HIP_CHECK` reports.
//!
//! A line `// needs: root` says that it changes its user.
//!
//! A line `// also: nvcc` says that the source is CUDA too, once its names are rewritten. A pack
//! builds it so, which holds the program's own expectations to NVIDIA's runtime.
//!
//! A program with a `NAME.expected` beside it must also print that.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::debian::rocrand_prefix;
use crate::hipcc::{Hipcc, find_clang};
use crate::process::{Run, limited_to};
use crate::workspace::{self, own_include};

/// The extension of a file that says what a program prints.
pub const EXPECTED: &str = "expected";

/// How the name of a program in the slow tier starts.
const SLOW: &str = "slow/";

/// One build of one source file.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its path under `tests/programs` without `.hip`, then its variant, as in `device/math,-O0`.
    /// In the slow tier, `slow/` comes first.
    pub name: String,
    /// Its source file.
    pub source: PathBuf,
    compiler: Option<String>,
    flags: Vec<String>,
    uses_rocrand: bool,
    needs_root: bool,
    /// Whether it must get no report from `HIP_CHECK=1`.
    pub is_clean: bool,
}

/// The folder that holds them all.
pub fn folder() -> PathBuf {
    workspace::root().join("tests/programs")
}

/// The kernels of the `warp` example, which the program of that name includes.
pub fn warp_kernels() -> PathBuf {
    workspace::root().join("hip/kernels/warp.hip")
}

fn with_extension(extension: &str) -> Result<impl Iterator<Item = PathBuf>> {
    let files = workspace::files(&folder())?.into_iter();
    Ok(files.filter(move |file| file.extension().is_some_and(|other| other == extension)))
}

/// The source of each program.
pub fn sources() -> Result<impl Iterator<Item = PathBuf>> {
    with_extension("hip")
}

/// The sources that `nvcc` builds too.
pub fn cuda_sources() -> Result<Vec<PathBuf>> {
    let mut chosen = Vec::new();
    for source in sources()? {
        if fs::read_to_string(&source)?.lines().any(|line| line == "// also: nvcc") {
            chosen.push(source);
        }
    }
    Ok(chosen)
}

/// The headers that programs share.
pub fn headers() -> Result<impl Iterator<Item = PathBuf>> {
    with_extension("h")
}

/// Every program.
pub fn all() -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for source in sources()? {
        let stem = source.strip_prefix(folder())?.with_extension("").display().to_string();
        let text = fs::read_to_string(&source)?;
        let tier = if text.lines().any(|line| line == "// slow") { SLOW } else { "" };
        let variants = text.lines().filter_map(|line| match line.split_once(':')? {
            ("// variant", flags) => Some((tier, flags)),
            ("// slow variant", flags) => Some((SLOW, flags)),
            _ => None,
        });
        let common = text.lines().find_map(|line| line.strip_prefix("// flags:")).unwrap_or("");
        for (tier, variant) in [(tier, "")].into_iter().chain(variants) {
            let mut words = variant.split_whitespace().map(String::from).peekable();
            let name = words.clone().fold(tier.to_owned() + &stem, |name, word| name + "," + &word);
            let compiler = words.next_if(|word| word.starts_with("clang-"));
            programs.push(Program {
                name,
                source: source.clone(),
                compiler,
                flags: common.split_whitespace().map(String::from).chain(words).collect(),
                is_clean: !text.lines().any(|line| line.starts_with("// unchecked:")),
                needs_root: text.lines().any(|line| line == "// needs: root"),
                uses_rocrand: text.contains("#include <rocrand/"),
            });
        }
    }
    Ok(programs)
}

impl Program {
    /// The compiler, library or user that it asks for, if that is not to be had.
    pub fn missing(&self) -> Option<&str> {
        let compiler = self.compiler.as_deref().filter(|compiler| find_clang(compiler).is_err());
        let lacks_rocrand = self.uses_rocrand && !rocrand_prefix().exists();
        let lacks_root =
            self.needs_root && !fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0);
        compiler
            .or(lacks_rocrand.then_some("`cargo xtask sdk --with-rocrand`"))
            .or(lacks_root.then_some("root"))
    }

    /// Whether only the slow tier runs it.
    pub fn is_slow(&self) -> bool {
        self.name.starts_with(SLOW)
    }

    /// The shared library that it needs besides the runtime, if there is one.
    pub fn library(&self) -> Option<PathBuf> {
        self.uses_rocrand.then(|| rocrand_prefix().join("lib/x86_64-linux-gnu/librocrand.so.1"))
    }

    /// Compiles it, unless the last build had the same command, source and headers.
    pub fn build(&self, hipcc: &Hipcc) -> Result<PathBuf> {
        let binary = workspace::target("programs").join(&self.name);
        let _lock = workspace::lock(&binary)?;
        let mut clang = match &self.compiler {
            Some(compiler) => hipcc.with_clang(compiler)?.command(&self.flags)?,
            None => hipcc.command(&self.flags)?,
        };
        clang.arg(&self.source).arg("-o").arg(&binary);
        clang.arg("-I").arg(own_include());
        if let Some(library) = self.library() {
            clang.arg("-I").arg(rocrand_prefix().join("include")).arg("-Xlinker").arg(&library);
            clang.arg("-rpath").args(library.parent());
        }

        let mut hasher = DefaultHasher::new();
        format!("{clang:?}").hash(&mut hasher);
        for input in self.inputs()? {
            fs::read(input)?.hash(&mut hasher);
        }
        let (stamp, inputs) = (binary.with_added_extension("inputs"), hasher.finish().to_string());
        if !binary.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&inputs) {
            if self.compiler.is_none() && self.flags.is_empty() {
                clang.args(precompiled_headers(hipcc)?);
            }
            clang.read().with_context(|| format!("cannot compile {}", self.name))?;
            workspace::write(&stamp, inputs)?;
        }
        self.copy_expectations(&binary)?;
        Ok(binary)
    }

    /// Puts the file that says what it prints, if it has one, beside a copy of its binary.
    pub fn copy_expectations(&self, binary: &Path) -> Result<()> {
        let (from, to) =
            (self.source.with_extension(EXPECTED), binary.with_added_extension(EXPECTED));
        if from.exists() {
            workspace::copy(&from, &to)?
        } else {
            _ = fs::remove_file(to)
        }
        Ok(())
    }

    /// Its source, and all that it may include, such as the headers in its folder or one above.
    fn inputs(&self) -> Result<impl Iterator<Item = PathBuf>> {
        // The programs on faults use the headers in `host/` too.
        let borrows = self.source.starts_with(folder().join("faults"));
        let is_near = move |folder: &Path| {
            self.source.starts_with(folder) || borrows && folder.ends_with("host")
        };
        let headers = headers()?.filter(move |header| header.parent().is_some_and(is_near));
        let sources = [self.source.clone(), warp_kernels()];
        Ok(headers.chain(workspace::files(&own_include())?).chain(sources))
    }
}

/// The flags that spare clang the reading of HIP's headers, which is most of its work on a small
/// program. They suit only the default compiler with no other flags.
fn precompiled_headers(hipcc: &Hipcc) -> Result<Vec<String>> {
    static FLAGS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut made = FLAGS.lock().unwrap_or_else(PoisonError::into_inner);
    if made.is_empty() {
        let mut flags = Vec::new();
        for side in ["host", "device"] {
            let file = workspace::target(format!("precompiled/{side}.pch"));
            workspace::make_parent(&file)?;
            // The driver has no option that precompiles HIP, so these go past it.
            let mut clang = hipcc.command(&[format!("--offload-{side}-only")])?;
            clang.args(["-fsyntax-only", "-Xclang", "-emit-pch", "-Xclang", "-o", "-Xclang"]);
            clang.arg(&file).arg(folder().join("system.h")).read()?;
            flags
                .extend([format!("-Xarch_{side}"), format!("-Wp,-include-pch,{}", file.display())]);
        }
        *made = flags;
    }
    Ok(made.clone())
}

/// Runs a built program as a test, on the runtime in the folder `lib`, and gives what it printed.
pub fn test(binary: &Path, lib: &Path) -> Result<String> {
    judge(command(binary, lib), binary)
}

/// As [`test`], on the software GPU under `HIP_CHECK=1`, which must report nothing.
pub fn test_checked(binary: &Path, lib: &Path) -> Result<String> {
    let mut command = command(binary, lib);
    command.envs([("HIP_BACKEND", "soft"), ("HIP_CHECK", "1")]);
    judge(command, binary)
}

/// As [`test`], through the ROCr back end, which loads the software GPU as the system's ROCr.
pub fn test_on_soft_rocr(binary: &Path, lib: &Path) -> Result<String> {
    let mut command = command(binary, lib);
    let path = std::env::join_paths([lib, &lib.join("soft")])?;
    command.env("HIP_BACKEND", "rocr").env("LD_LIBRARY_PATH", path);
    judge(command, binary)
}

/// How long a built program may run.
pub fn time_limit(binary: &Path) -> Duration {
    let is_slow = binary.ancestors().any(|folder| folder.ends_with(format!("programs/{SLOW}")));
    Duration::from_mins(if is_slow { 60 } else { 5 })
}

/// Starts a built program on the runtime in the folder `lib`.
pub fn command(binary: &Path, lib: &Path) -> Command {
    let mut command = limited_to(time_limit(binary), binary);
    command.env("LD_LIBRARY_PATH", library_path(lib)).env("HIP_SOFT_STRICT", "all");
    command
}

/// Runs a `command` that starts `binary`, and gives what it printed if it passes.
pub fn judge(mut command: Command, binary: &Path) -> Result<String> {
    if binary.ends_with("overheads") {
        // Its checks need no long batches; `cargo xtask bench` runs those.
        command.args(["200", "8"]);
    } else if binary.ends_with("graphs") {
        command.arg("1000");
    }
    let expected = fs::read_to_string(binary.with_added_extension(EXPECTED));
    let output = command.output()?;
    let [printed, errors] =
        [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it).into_owned());
    ensure!(!errors.lines().any(|line| line.starts_with("HIP_CHECK: ")), "{errors}");
    let Ok(expected) = expected else {
        ensure!(
            output.status.success(),
            "{command:?} failed ({}):\n{printed}{errors}",
            output.status
        );
        return Ok(printed);
    };
    let faults = differences(&printed, &expected);
    ensure!(
        faults.is_empty() && output.status.success(),
        "{} ({})",
        faults.join("\n"),
        output.status
    );
    Ok(printed)
}

/// The lines that differ from those expected, but for the cases that AMD's runtime was spared.
fn differences(printed: &str, expected: &str) -> Vec<String> {
    let printed = printed.lines().chain(std::iter::repeat("nothing"));
    let faults =
        expected.lines().zip(printed).filter(|(want, got)| want != got && *got != "spared");
    faults.map(|(want, got)| format!("want {want}\n got {got}")).collect()
}

#[test]
fn a_wrong_or_missing_line_is_a_difference() {
    assert_eq!(differences("a\nx\n", "a\nb\nc\n"), ["want b\n got x", "want c\n got nothing"]);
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
