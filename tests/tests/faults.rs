//! Runs the programs of the host's API while one of their calls to ROCr fails.
//!
//! They expect no failure, so they may end with an error. They must not crash, panic or hang.

use std::collections::HashSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use xtask::hipcc::Hipcc;
use xtask::process::{Run, limited_to};
use xtask::programs::{self, Program};
use xtask::sdk::Sdk;
use xtask::workspace;

/// In the order of `injector.h`.
const FAULTS: [&str; 4] = ["refusal", "shortage", "queue-error", "lost-device"];
/// The target that asks for the stack of every call, and fails none.
const NO_CALL: u32 = u32::MAX;
/// What a program exits with if it passes, fails a check, or is skipped.
const ORDERLY: [i32; 3] = [0, 1, 77];

fn main() -> Result<ExitCode> {
    let hipcc = Sdk::find()?.and_then(|sdk| Hipcc::new(sdk).ok()).map(Arc::new);
    let mut tests = Vec::new();
    for program in programs::all()?.into_iter().filter(|it| it.name.starts_with("host/")) {
        for (tier, most) in [("", 1), ("slow/", 100)] {
            let (hipcc, program) = (hipcc.clone(), program.clone());
            let needs = (!tier.is_empty()).then_some("the slow tier");
            let needs = needs.or(hipcc.is_none().then_some("`cargo xtask sdk`"));
            let needs = needs.or(program.missing()).map(String::from);
            let name = format!("{tier}{}", program.name);
            tests.push(hip_tests::test(name, needs.as_deref(), move || {
                sweep(&program, hipcc.as_ref().context("there is no HIP compiler")?, most)
            }));
        }
    }
    Ok(hip_tests::run(tests))
}

fn injector() -> Result<&'static Path> {
    static LIBRARY: OnceLock<Result<PathBuf>> = OnceLock::new();
    let build = || {
        let library = workspace::target("faults").join("injector.so");
        workspace::make_parent(&library)?;
        let source = programs::folder().join("faults/preload.cpp");
        let flags = ["-std=c++17", "-shared", "-fPIC", "-o"];
        Command::new("c++").args(flags).arg(&library).arg(source).read().map(|_| library)
    };
    LIBRARY.get_or_init(build).as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// Fails the first call from each of at most `most` stacks. A hash chooses them, and the fault.
fn sweep(program: &Program, hipcc: &Hipcc, most: usize) -> Result<()> {
    let binary = program.build(hipcc)?;
    let record = workspace::target("faults").join(format!("{}-{most}", program.name));
    workspace::make_parent(&record)?;
    run(&binary, &record, 0, NO_CALL)?;
    let hash = |call: &u32| {
        let mut hasher = DefaultHasher::new();
        (&program.name, call).hash(&mut hasher);
        hasher.finish()
    };
    let mut calls = first_calls(&fs::read(&record)?)?;
    calls.sort_by_key(hash);
    calls.truncate(most);
    let outcomes = calls.iter().map(|call| {
        let fault = hash(call) as usize % FAULTS.len();
        run(&binary, &record, fault, *call).with_context(|| format!("{} {call}", FAULTS[fault]))
    });
    let failures = Vec::from_iter(outcomes.filter_map(Result::err).map(|it| format!("{it:#}")));
    fs::remove_file(record)?;
    ensure!(failures.is_empty(), "of {} runs:\n{}", calls.len(), failures.join("\n"));
    Ok(())
}

/// The first call from each stack, after those that start the runtime, which `faults/sweep` covers.
fn first_calls(record: &[u8]) -> Result<Vec<u32>> {
    // The injector's `Calls` holds two counts, and then the hash of each call's stack.
    let (counts, hashes) = record.as_chunks::<8>().0.split_first().context("it has no record")?;
    let counts = u64::from_le_bytes(*counts);
    let (all, early) = (counts as u32, (counts >> 32) as usize);
    let mut seen = HashSet::new();
    let calls = (0..all).zip(hashes).skip(early);
    Ok(calls.filter(|(_, hash)| seen.insert(*hash)).map(|(call, _)| call).collect())
}

fn run(binary: &Path, record: &Path, fault: usize, call: u32) -> Result<()> {
    let lib = hip_tests::lib_folder()?;
    let output = limited_to(Duration::from_mins(1), Path::new("sh"))
        // Only the program itself is to load the injector. `env` would misread a name with `=`.
        .args(["-c", r#"LD_PRELOAD=$0 exec "$1""#])
        .args([injector()?, binary])
        .env("LD_LIBRARY_PATH", std::env::join_paths([lib, &lib.join("soft")])?)
        .env("HIP_BACKEND", "rocr")
        // A fault drops the fences of the work that it ends.
        .env_remove("HIP_SOFT_STRICT")
        .env("INJECT", format!("{fault} {call} {}", record.display()))
        .output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let is_orderly = output.status.code().is_some_and(|code| ORDERLY.contains(&code));
    ensure!(is_orderly && !printed.contains("panicked"), "{}\n{printed}", output.status);
    Ok(())
}
