//! A pack: a folder that runs the tests and benchmarks on a machine with a GPU but no compilers.
//!
//! | Path | What it holds |
//! | --- | --- |
//! | `xtask` | This program. There, `check` and `bench` use the folder that it is in. |
//! | `lib/` | `libamdhip64.so.7`, the software GPU as ROCr, and rocRAND if it was unpacked |
//! | `programs/` | The HIP C++ programs |
//! | `cuda/` | The benchmarks' sources as CUDA, for `nvcc` |
//! | `cuda/device/` | The tests that are CUDA too. `check` builds and runs them if it can. |
//! | `rust/` | The `warp` example, and the test binaries of `hip` and `hip-core` |

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::cargo::{self, Profile};
use crate::exports::SONAME;
use crate::hipcc::Hipcc;
use crate::process::{Run, find_program, time_limited};
use crate::{bench, dist, programs, workspace};

/// How much a pack holds. Each includes the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Contents {
    /// The library, and what `bench` needs.
    Bench,
    /// Also every HIP C++ program, and the warp example.
    Programs,
    /// Also the Rust tests.
    All,
    /// Also the slow tier's programs, and the libraries that they need.
    Slow,
}

/// A folder laid out as above.
#[derive(Debug)]
pub struct Pack(PathBuf);

impl Pack {
    /// The pack that this program is in, if it is in one.
    pub fn enclosing() -> Option<Self> {
        let folder = env::current_exe().ok()?.parent()?.to_owned();
        folder.join("lib").join(SONAME).exists().then_some(Self(folder))
    }

    /// Builds a pack under `target/`.
    pub fn build(name: &str, hipcc: &Hipcc, contents: Contents, profile: Profile) -> Result<Self> {
        let pack = Self(workspace::target(name));
        workspace::empty_folder(&pack.0)?;
        pack.add(&env::current_exe()?, "xtask")?;
        let lib = dist::build(profile)?;
        for library in [SONAME, dist::SOFT_ROCR] {
            pack.add(&lib.join(library), &format!("lib/{library}"))?;
        }

        for program in programs::all()? {
            let is_benchmark = bench::PROGRAMS.contains(&program.name.as_str());
            if program.is_slow() && contents < Contents::Slow && !is_benchmark {
                continue;
            }
            if let Some(missing) = program.missing() {
                eprintln!("Left out {}, which needs {missing}", program.name);
                continue;
            }
            if let Some(library) = program.library() {
                let name = library.file_name().unwrap_or_default();
                workspace::copy(&library, &pack.path("lib").join(name))?;
            }
            if is_benchmark {
                let name = program.source.strip_prefix(programs::folder())?.with_extension("cu");
                pack.add_as_cuda(&program.source, name)?;
            }
            if is_benchmark || contents >= Contents::Programs {
                let path = format!("programs/{}", program.name);
                pack.add(&program.build(hipcc)?, &path)?;
                program.copy_expectations(&pack.path(&path))?;
            }
        }
        pack.add_as_cuda(&programs::warp_kernels(), "warp.hip")?;
        for header in programs::headers()? {
            pack.add_as_cuda(&header, header.strip_prefix(programs::folder())?)?;
        }
        if contents >= Contents::Programs {
            for source in programs::cuda_sources()? {
                let name = source.strip_prefix(programs::folder())?.with_extension("cu");
                pack.add_as_cuda(&source, name)?;
            }
        }

        let mut rust = Vec::new();
        if contents >= Contents::Programs {
            rust.extend(cargo::build(&["build", "--package=hip", "--example=warp"], profile)?);
        }
        if contents >= Contents::All {
            let arguments = ["test", "--no-run", "--tests", "--package=hip", "--package=hip-core"];
            rust.extend(cargo::build(&arguments, Profile::Dev)?.into_iter().filter(|a| a.is_test));
        }
        for artifact in rust {
            if let Some(executable) = artifact.executable {
                // Two packages may have tests of one name, which Cargo's file names tell apart.
                let name = executable.file_name().unwrap_or_default().display();
                pack.add(&executable, &format!("rust/{name}"))?;
            }
        }
        Ok(pack)
    }

    /// A path in the pack.
    pub fn path(&self, path: &str) -> PathBuf {
        self.0.join(path)
    }

    fn add(&self, binary: &Path, path: &str) -> Result<()> {
        let copy = self.path(path);
        workspace::make_parent(&copy)?;
        Command::new("strip").arg("-o").arg(copy).arg(binary).run()
    }

    fn add_as_cuda(&self, source: &Path, name: impl AsRef<Path>) -> Result<()> {
        workspace::write(&self.path("cuda").join(name), to_cuda(&fs::read_to_string(source)?))
    }

    /// Runs every test whose path contains one of `filters`, on the back end that `HIP_BACKEND` names.
    pub fn check(&self, filters: &[String]) -> Result<()> {
        let (mut passed, mut failed) = (0, Vec::new());
        let nvcc = bench::nvidia_gpu().and(find_program(&["nvcc"]));
        for binary in workspace::files(&self.0)? {
            let name = binary.strip_prefix(&self.0)?.display().to_string();
            let is_data = name.ends_with(programs::EXPECTED);
            if is_data || !filters.is_empty() && !filters.iter().any(|filter| name.contains(filter))
            {
                continue;
            }
            let start = Instant::now();
            let result = match name.split('/').next() {
                Some("programs") => programs::test(&binary, &self.path("lib")),
                Some("rust") => time_limited(&binary).current_dir(&self.0).read(),
                Some("cuda") if name.starts_with("cuda/device/") && name.ends_with(".cu") => {
                    let Some(nvcc) = &nvcc else {
                        println!("ignored {name}, which needs an NVIDIA GPU and nvcc");
                        continue;
                    };
                    let built = binary.with_extension("");
                    bench::compile_cuda(nvcc, &built).and_then(|()| time_limited(&built).read())
                }
                _ => continue,
            };
            let seconds = start.elapsed().as_secs_f32();
            match result {
                Ok(output) => {
                    let counts =
                        output.lines().find_map(|line| line.strip_prefix("test result: ok."));
                    println!("ok     {name} ({seconds:.1} s){}", counts.unwrap_or(""));
                    passed += 1;
                }
                Err(error) => {
                    println!("FAILED {name} ({seconds:.1} s)\n{error:#}");
                    failed.push(name);
                }
            }
        }
        println!("{passed} passed, {} failed", failed.len());
        ensure!(failed.is_empty(), "these failed: {}", failed.join(" "));
        ensure!(passed > 0, "no test's name contains {}", filters.join(" or "));
        Ok(())
    }
}

/// Rewrites a program's source for CUDA, which mostly has the same names after `cuda`.
fn to_cuda(source: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let source = source.replace("<hip/hip_runtime.h>", "<cuda_runtime.h>");
    // All sources land in one folder.
    let source = source.replace("../../hip/kernels/", "");
    let mut cuda = String::new();
    for piece in source.split_inclusive(|c| !is_word(c)) {
        let (word, next) = piece.split_at(piece.find(|c| !is_word(c)).unwrap_or(piece.len()));
        let is_collective =
            word.starts_with("__shfl") || ["__ballot", "__any", "__all"].contains(&word);
        cuda += &match (word, word.strip_prefix("hip")) {
            ("hipHostMalloc", _) => format!("cudaMallocHost{next}"),
            ("hipHostFree", _) => format!("cudaFreeHost{next}"),
            ("hipPointerAttribute_t", _) => format!("cudaPointerAttributes{next}"),
            (_, Some(rest)) if rest.starts_with(char::is_uppercase) => format!("cuda{rest}{next}"),
            _ if is_collective && next == "(" => format!("{word}_sync(~0u, "),
            _ => piece.into(),
        };
    }
    cuda
}

#[test]
fn only_hips_own_names_are_rewritten_for_cuda() {
    assert_eq!(
        to_cuda("hipHostFree(ship); hipFree(hips); __shfl_down(x, 1);"),
        "cudaFreeHost(ship); cudaFree(hips); __shfl_down_sync(~0u, x, 1);"
    );
}
