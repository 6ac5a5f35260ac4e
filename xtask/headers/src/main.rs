//! What `cargo xtask abi` and `cargo xtask bindings` run.

use std::process::ExitCode;

use anyhow::{Result, bail};
use xtask::sdk::Sdk;
use xtask_headers::{abi, bindings};

fn main() -> ExitCode {
    xtask::process::exit_code(run())
}

fn run() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("abi") => abi::check(&Sdk::install()?),
        Some("bindings") => bindings::generate(&Sdk::install()?),
        _ => bail!("the tasks are `abi` and `bindings`"),
    }
}
