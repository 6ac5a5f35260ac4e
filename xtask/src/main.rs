//! `cargo xtask`: the project's build and check tasks.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser};
use xtask::cargo::{self, Profile};
use xtask::hipcc::Hipcc;
use xtask::pack::{Contents, Pack};
use xtask::process::Run;
use xtask::sdk::Sdk;
use xtask::{
    amd_runtime, bench, clients, consumers, coverage, debian, differential, dist, kernels, package,
    workspace,
};

/// The project's build and check tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build libamdhip64.so.7 and the rest of the package in target/dist, and a tarball of it
    Dist(Optimisation),
    /// Use the crates and the tarball from outside the checkout, as the manual says to
    Consumers {
        /// Try only the uses whose names contain one of these
        filters: Vec<String>,
    },
    /// Find the HIP 7 SDK at ROCM_PATH, or unpack one under target/, and print its folder
    Sdk {
        /// Also unpack Debian 12's ROCr, for the tests of a ROCr that has no GPU
        #[arg(long)]
        with_rocr: bool,
        /// Also unpack the prebuilt rocRAND, for the slow tier
        #[arg(long)]
        with_rocrand: bool,
        /// Also unpack AMD's comgr and hiprtc prelude, for the tests of run-time compilation
        #[arg(long)]
        with_rtc: bool,
        /// Also unpack AMD's runtime and all that it needs, for `differential`
        #[arg(long)]
        with_amd_runtime: bool,
        /// Also install the Python clients and unpack HIP 6, for the tests of other people's software
        #[arg(long)]
        with_clients: bool,
        /// Also unpack llama.cpp with its HIP back end, and convert a model, for the slow tier
        #[arg(long)]
        with_llama: bool,
    },
    /// Compile HIP C++ with clang, against AMD's headers and library
    #[command(disable_help_flag = true)]
    Hipcc {
        #[arg(allow_hyphen_values = true, required = true)]
        arguments: Vec<OsString>,
    },
    /// Rebuild the bundle beside each kernels/*.hip
    Kernels {
        /// Change nothing, and fail if a bundle is out of date
        #[arg(long)]
        check: bool,
    },
    /// Regenerate hip-sys's types and the package's C header from AMD's headers
    Bindings,
    /// Check layouts, constants, signatures and exports against AMD's, and the Rust API against its listing
    Abi,
    /// Rewrite the listing of the public Rust API
    Api,
    /// Run the test programs on AMD's runtime and on ours, over the software GPU
    Differential {
        /// Run only the programs whose names contain one of these
        filters: Vec<String>,
        /// Also run the slow tier's programs, and the variants of those in device/
        #[arg(long)]
        all: bool,
        /// Use the libraries in this folder, in place of building target/dist-dev/lib
        #[arg(long)]
        lib: Option<PathBuf>,
    },
    /// Regenerate docs/coverage.md from xtask/exceptions.txt
    Coverage,
    /// Measure the performance targets, then run the criterion benchmarks
    Bench {
        /// Measure only the parts whose names contain one of these: rocr, soft, scaling, cuda
        filters: Vec<String>,
        /// Leave out the criterion benchmarks
        #[arg(long)]
        no_criterion: bool,
    },
    /// Build target/pack, whose own xtask runs `check` and `bench` on another machine
    Pack {
        #[arg(long, value_enum, default_value = "all")]
        contents: Contents,
        #[command(flatten)]
        optimisation: Optimisation,
    },
    /// In a pack, run its tests on the back end that HIP_BACKEND names
    Check {
        /// Run only the tests whose names contain one of these
        filters: Vec<String>,
    },
}

#[derive(Args)]
struct Optimisation {
    /// Use the dev profile, which builds sooner (dist goes to target/dist-dev)
    #[arg(long)]
    dev: bool,
}

impl Optimisation {
    fn profile(&self) -> Profile {
        if self.dev { Profile::Dev } else { Profile::Release }
    }
}

fn main() -> ExitCode {
    xtask::process::exit_code(run(Task::parse()))
}

fn run(task: Task) -> Result<()> {
    let hipcc = || Hipcc::new(Sdk::install()?);
    // A package of its own keeps bindgen out of the other tasks' build.
    let headers = |task| Err(cargo::command().args(["run", "-qp", "xtask-headers", task]).exec());
    match task {
        Task::Dist(Optimisation { dev: true }) => {
            println!("{}", dist::build(Profile::Dev)?.display())
        }
        Task::Dist(_) => println!("{}", package::build()?.display()),
        Task::Consumers { filters } => consumers::run(&filters)?,
        Task::Sdk {
            with_rocr,
            with_rocrand,
            with_rtc,
            with_amd_runtime,
            with_clients,
            with_llama,
        } => {
            println!("{}", Sdk::install()?.prefix.display());
            if with_rocr {
                debian::unpack_rocr()?;
            }
            if with_rtc {
                xtask::rtc::unpack()?;
            }
            if with_amd_runtime {
                amd_runtime::unpack()?;
            }
            if with_clients {
                clients::install()?;
            }
            if with_llama {
                clients::install_llama()?;
            }
            if with_rocrand {
                debian::unpack_rocrand()?;
            }
        }
        Task::Hipcc { arguments } => hipcc()?.command(&arguments)?.run()?,
        Task::Kernels { check } => kernels::rebuild(&hipcc()?, check)?,
        Task::Bindings => headers("bindings")?,
        Task::Abi => headers("abi")?,
        Task::Api => headers("api")?,
        Task::Differential { filters, all, lib } => {
            let lib = lib.map_or_else(|| dist::build(Profile::Dev), Ok)?;
            differential::run(&hipcc()?, &lib, &filters, all)?;
        }
        Task::Coverage => workspace::write(&coverage::path(), coverage::page()?)?,
        Task::Bench { filters, no_criterion } => match Pack::enclosing() {
            Some(pack) => bench::run(&pack, &filters)?,
            None => {
                let pack = Pack::build("bench", &hipcc()?, Contents::Bench, Profile::Release)?;
                bench::run(&pack, &filters)?;
                if !no_criterion && filters.is_empty() {
                    cargo::command().args(["bench", "--package=hip-benches", "--bench=*"]).run()?;
                }
            }
        },
        Task::Pack { contents, optimisation } => {
            let pack = Pack::build("pack", &hipcc()?, contents, optimisation.profile())?;
            println!("{}", pack.path("").display());
        }
        Task::Check { filters } => {
            let advice = "`check` runs in a pack: `cargo xtask pack && target/pack/xtask check`";
            Pack::enclosing().context(advice)?.check(&filters)?;
        }
    }
    Ok(())
}
