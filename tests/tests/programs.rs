//! Builds each HIP C++ program against AMD's headers and library, and runs it on ours.
//!
//! `HIP_BACKEND` chooses the back end, as it does for users.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use xtask::coverage;
use xtask::exports::Interface;
use xtask::hipcc::Hipcc;
use xtask::programs::{self, Program};
use xtask::sdk::Sdk;

/// The programs that run under `HIP_CHECK=1` at every change. The slow tier runs the others so.
const CHECKED_IN_CI: [&str; 6] = [
    "device/applications",
    "device/atomics",
    "device/synchronisation",
    "host/copies",
    "host/symbols",
    "warp",
];

/// The programs that also run with the software GPU loaded as the system's ROCr.
const ON_SOFT_ROCR: [&str; 7] = [
    "device/printf",
    "host/copies",
    "host/ipc",
    "host/managed",
    "host/texture_objects",
    "host/virtual_memory",
    "warp",
];

fn main() -> Result<ExitCode> {
    let (hipcc, needs) = match Sdk::find()?.map(Hipcc::new) {
        Some(Ok(hipcc)) => (Some(Arc::new(hipcc)), None),
        Some(Err(_)) => (None, Some("clang 19")),
        None => (None, Some("`cargo xtask sdk`")),
    };
    let test = |program: &Program, name: String, run: fn(&Path, &Path) -> Result<String>| {
        let (hipcc, program) = (hipcc.clone(), program.clone());
        let tier = name.starts_with("slow/").then_some("the slow tier");
        let needs = tier.or(needs).or(program.missing()).map(String::from);
        hip_tests::test(name, needs.as_deref(), move || {
            let binary = program.build(hipcc.as_ref().context("there is no HIP compiler")?)?;
            run(&binary, hip_tests::lib_folder()?).map(drop)
        })
    };
    let mut tests = Vec::new();
    for program in programs::all()? {
        tests.push(test(&program, program.name.clone(), programs::test));
        if ON_SOFT_ROCR.contains(&&*program.name) {
            let name = format!("rocr/{}", program.name);
            tests.push(test(&program, name, programs::test_on_soft_rocr));
        }
        if program.is_clean {
            let name = program.name.trim_start_matches("slow/");
            let tier = if CHECKED_IN_CI.contains(&&*program.name) { "" } else { "slow/" };
            tests.push(test(&program, format!("{tier}checked/{name}"), programs::test_checked));
        }
    }
    tests.push(hip_tests::test("every_working_function_is_called", needs, move || {
        every_working_function_is_called(hipcc.as_ref().context("there is no HIP compiler")?)
    }));
    Ok(hip_tests::run(tests))
}

/// Holds the coverage page to what the programs of the host's API import.
fn every_working_function_is_called(hipcc: &Hipcc) -> Result<()> {
    let mut uncalled = coverage::working()?;
    for program in programs::all()? {
        if program.name.starts_with("host/") && program.missing().is_none() {
            let imports = Interface::of(&program.build(hipcc)?)?.imports;
            uncalled.retain(|name| !imports.contains(name));
        }
    }
    ensure!(uncalled.is_empty(), "no program in host/ calls {uncalled:?}");
    Ok(())
}
