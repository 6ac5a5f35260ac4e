//! Runs HIP C++ programs under valgrind's memcheck, on the software GPU.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use hip_tests::{lib_folder, test};
use xtask::hipcc::{Hipcc, find_clang};
use xtask::process::{Run, find_program, limited_to};
use xtask::programs::{self, library_path};
use xtask::sdk::Sdk;

/// Valgrind runs one thread at a time, and without `--fair-sched` one that spins starves the rest.
/// Its search for leaks would read all of the device's memory, so `load/stress` looks for those.
const OPTIONS: [&str; 4] =
    ["--quiet", "--error-exitcode=99", "--fair-sched=yes", "--leak-check=no"];

/// Each test's name, its program, and that program's arguments.
const CASES: [(&str, &str, &[&str]); 2] = [
    ("racing_calls_touch_no_bad_memory", "load/stress", &["3000"]),
    ("slow/many_racing_calls_touch_no_bad_memory", "load/stress", &["50000"]),
];

fn main() -> Result<ExitCode> {
    let needs = (Sdk::find()?.is_none().then_some("`cargo xtask sdk`"))
        .or(find_clang("clang-19").is_err().then_some("clang 19"))
        .or(find_program(&["valgrind"]).is_none().then_some("valgrind"));
    let tests = CASES.map(|(name, program, arguments)| {
        let tier = name.starts_with("slow/").then_some("the slow tier");
        test(name, tier.or(needs), move || run(program, arguments))
    });
    Ok(hip_tests::run(tests.into()))
}

fn run(name: &str, arguments: &[&str]) -> Result<()> {
    let hipcc = Hipcc::new(Sdk::find()?.context("there is no SDK")?)?;
    let program = programs::all()?.into_iter().find(|program| program.name == name);
    let binary = program.with_context(|| format!("there is no program {name}"))?.build(&hipcc)?;
    let mut valgrind = limited_to(Duration::from_secs(20 * 60), "valgrind".as_ref());
    valgrind.args(OPTIONS).arg(binary).args(arguments).env("HIP_BACKEND", "soft");
    valgrind.env("LD_LIBRARY_PATH", library_path(lib_folder()?)).read().map(drop)
}
