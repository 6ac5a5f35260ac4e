//! Builds each HIP C++ program against AMD's headers and library, and runs it on ours.
//!
//! `HIP_BACKEND` chooses the back end, as it does for users.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use xtask::hipcc::Hipcc;
use xtask::programs;
use xtask::sdk::Sdk;

fn main() -> Result<ExitCode> {
    let (hipcc, needs) = match Sdk::find()?.map(Hipcc::new) {
        Some(Ok(hipcc)) => (Some(Arc::new(hipcc)), None),
        Some(Err(_)) => (None, Some("clang 19")),
        None => (None, Some("`cargo xtask sdk`")),
    };
    let tests = programs::all()?.into_iter().map(|program| {
        let hipcc = hipcc.clone();
        let tier = program.is_slow().then_some("the slow tier");
        let needs = tier.or(needs).or(program.missing()).map(String::from);
        hip_tests::test(program.name.clone(), needs.as_deref(), move || {
            let binary = program.build(hipcc.as_ref().context("there is no HIP compiler")?)?;
            programs::test(&binary, hip_tests::lib_folder()?).map(drop)
        })
    });
    Ok(hip_tests::run(tests.collect()))
}
