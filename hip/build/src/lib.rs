//! Compiles HIP kernels from a build script. It does not build the runtime.
//!
//! In `main` of `build.rs`:
//!
//! ```no_run
//! hip_build::Build::new().option("-DTILE=16").compile("kernels/blur.hip", "blur.hipfb")?;
//! # Ok::<(), hip_build::Error>(())
//! ```
//!
//! The program then loads `include_bytes!(concat!(env!("OUT_DIR"), "/blur.hipfb"))`.
//!
//! The compiler is found as `hip::rtc` finds it, and clang and lld are enough. A source holds
//! device code only, and needs no `#include` to use HIP.

mod bundle;
mod depfile;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io, thread};

use code_object::Target;

/// The project's own bundles are built for these too.
const COMMON_TARGETS: &str = include_str!("targets.txt");
/// The variables that choose or steer the compiler.
const VARIABLES: [&str; 3] = ["HIP_RTC_COMPILER", "HIPRTC_COMPILE_OPTIONS_APPEND", "ROCM_PATH"];

/// The targets and options with which to compile.
///
/// ```
/// use hip_build::Build;
///
/// let build = Build::new().targets(["gfx1100", "gfx90a:xnack-"]).option("-Iinclude");
/// let error = build.compile("absent.hip", "absent.hipfb").unwrap_err();
/// assert!(error.to_string().starts_with("cannot read absent.hip"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    targets: Vec<String>,
    options: Vec<String>,
}

/// Why there is no bundle: the compiler's messages, what to install, or the file that failed.
///
/// `Debug` prints the same plain text as `Display`, so `?` in `main` and `unwrap` show it well.
pub struct Error(String);

/// What compiling for one target gave.
struct Unit {
    compiled: rtc::Compiled,
    headers: Vec<PathBuf>,
}

impl Default for Build {
    fn default() -> Self {
        Self::new()
    }
}

impl Build {
    /// Starts with `-O3 -std=c++17`, for the common AMD GPUs: gfx90a, gfx942, gfx1030, gfx1100 to
    /// gfx1103, gfx1150, gfx1151, gfx1200 and gfx1201.
    pub fn new() -> Self {
        let targets = COMMON_TARGETS.split_whitespace().map(String::from).collect();
        Self { targets, options: Vec::new() }
    }

    /// Replaces the targets. NVIDIA GPUs and the software GPU run the code for `gfx1100`.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets = targets.into_iter().map(Into::into).collect();
        self
    }

    /// Adds one of clang's options, such as `-DN=4` or `-Iinclude`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Compiles the file `source` for every target, and writes them as the file `bundle`, which is
    /// under `OUT_DIR` unless it is absolute.
    ///
    /// It passes the compiler's warnings to Cargo, and has Cargo run the script again when the
    /// source, a header that it includes, or the choice of compiler changes.
    pub fn compile(&self, source: impl AsRef<Path>, bundle: impl AsRef<Path>) -> Result<(), Error> {
        let source = source.as_ref();
        let text = fs::read(source).map_err(|cause| Error::file("read", source, &cause))?;
        let (targets, output) = (self.checked_targets()?, output_path(bundle.as_ref())?);
        let program = rtc::Program::new(&source.to_string_lossy(), text);

        // The first goes alone, as it finds the compiler that works and most mistakes.
        let mut units = vec![self.compile_for(&program, source, &targets[0])?];
        for batch in targets[1..].chunks(jobs()) {
            let results: Vec<_> = thread::scope(|scope| {
                let program = &program;
                let start = |target| scope.spawn(move || self.compile_for(program, source, target));
                let threads: Vec<_> = batch.iter().map(start).collect();
                threads
                    .into_iter()
                    .map(|thread| thread.join().expect("no compilation panics"))
                    .collect()
            });
            units.extend(results.into_iter().collect::<Result<Vec<_>, _>>()?);
        }
        tell_cargo(source, &units);

        let entries = targets.iter().zip(units.iter().map(|unit| unit.compiled.code.as_slice()));
        let folder = output.parent().unwrap_or(&output);
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&output, bundle::join(entries)))
            .map_err(|cause| Error::file("write", &output, &cause))
    }

    /// At least one target, and none twice.
    fn checked_targets(&self) -> Result<Vec<Target>, Error> {
        for option in &self.options {
            let advice = match option.split('=').next() {
                Some("--offload-arch" | "--gpu-architecture") => "give targets to `Build::targets`",
                Some("-fgpu-rdc") => "a bundle holds linked code, so include the other sources",
                _ => continue,
            };
            return Err(Error(format!("`{option}` cannot be an option: {advice}")));
        }
        let mut targets = Vec::new();
        for name in &self.targets {
            let Ok(target) = name.parse() else {
                return Err(Error(format!("`{name}` is not a target such as gfx1100")));
            };
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if targets.is_empty() {
            return Err(Error("there is no target to compile for".into()));
        }
        Ok(targets)
    }

    fn compile_for(
        &self,
        program: &rtc::Program,
        source: &Path,
        target: &Target,
    ) -> Result<Unit, Error> {
        let scratch = tempfile::tempdir()
            .map_err(|cause| Error::file("make a folder in", &env::temp_dir(), &cause))?;
        let depfile = scratch.path().join("headers.d");
        // The compiler reads a copy of the source, so it must be told where the neighbours are.
        let folder = source.parent().filter(|folder| !folder.as_os_str().is_empty());
        let neighbours = format!("-iquote{}", folder.unwrap_or(".".as_ref()).display());
        // The driver ignores -MD for device code, so the front end is asked directly.
        let listing =
            ["-dependency-file", &depfile.to_string_lossy(), "-MT", "bundle", "-sys-header-deps"]
                .map(|flag| ["-Xclang".to_owned(), flag.to_owned()]);
        let options = [&[neighbours], self.options.as_slice(), listing.as_flattened()].concat();
        let compiled = program.compile(options, || Ok(target.to_string())).map_err(|cause| {
            let cause = cause.to_string();
            Error(format!(
                "cannot compile {} for {target}:\n{}",
                source.display(),
                cause.trim_end()
            ))
        })?;
        let rule = fs::read(&depfile).map_err(|cause| Error::file("read", &depfile, &cause))?;
        let mut headers = depfile::prerequisites(&String::from_utf8_lossy(&rule));
        // The compiler's temporary files have gone, and Cargo would count them as always changed.
        headers.retain(|header| header.exists());
        Ok(Unit { compiled, headers })
    }
}

fn output_path(bundle: &Path) -> Result<PathBuf, Error> {
    match env::var_os("OUT_DIR") {
        _ if bundle.is_absolute() => Ok(bundle.into()),
        Some(folder) => Ok(Path::new(&folder).join(bundle)),
        None => Err(Error(format!(
            "OUT_DIR is not set, so {} must be an absolute path",
            bundle.display()
        ))),
    }
}

/// How many compilers may run at once.
fn jobs() -> usize {
    let allowed = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    allowed.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from)
}

fn tell_cargo(source: &Path, units: &[Unit]) {
    let headers = units.iter().flat_map(|unit| &unit.headers).map(PathBuf::as_path);
    for file in headers.chain([source]).collect::<BTreeSet<_>>() {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    for variable in VARIABLES {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    // Targets mostly draw the same warnings, and differ in the line that counts them.
    let logs = units.iter().map(|unit| &unit.compiled.log).filter(|log| log.contains("warning:"));
    let is_count = |line: &str| line.contains(" generated when compiling for ");
    let logs: BTreeSet<Vec<_>> =
        logs.map(|log| log.lines().filter(|line| !is_count(line)).collect()).collect();
    for line in logs.iter().flatten() {
        println!("cargo::warning={line}");
    }
}

impl Error {
    fn file(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self(format!("cannot {action} {}: {cause}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
