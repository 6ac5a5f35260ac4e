//! What the tasks `abi`, `api` and `bindings` of `cargo xtask` run.

use std::process::ExitCode;

use anyhow::{Result, bail};
use xtask::sdk::Sdk;
use xtask_headers::{abi, bindings, rust_api};

fn main() -> ExitCode {
    xtask::process::exit_code(run())
}

fn run() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("abi") => abi::check(&Sdk::install()?).and_then(|()| rust_api::check()),
        Some("api") => rust_api::accept(),
        Some("bindings") => bindings::generate(&Sdk::install()?),
        _ => bail!("the tasks are `abi`, `api` and `bindings`"),
    }
}
