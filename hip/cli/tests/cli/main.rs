//! Runs `hipctl` as a user does.

mod devices;
mod files;
mod programs;

use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use serde_json::Value;

/// A list of tests, each named after its function.
macro_rules! tests {
    ($needs:expr => $($test:ident),+ $(,)?) => {
        [$(hip_tests::test(stringify!($test), $needs, $test)),+]
    };
}
use tests;

fn main() -> Result<ExitCode> {
    let tests = [devices::tests(), files::tests(), programs::tests()?];
    Ok(hip_tests::run(tests.into_iter().flatten().collect()))
}

/// A `hipctl` with no library beside it, as `cargo install` leaves it.
fn hipctl(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hipctl"));
    command.args(arguments).env_remove("HIPCTL_LIB");
    command
}

fn json(command: &mut Command, code: i32) -> Result<Value> {
    let output = command.output()?;
    ensure!(output.status.code() == Some(code), "{command:?} gave {output:?}");
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Checks that all that `command` prints is one line that has `cause`.
fn refuses(command: &mut Command, code: i32, cause: &str) -> Result<()> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let is_clear = errors.lines().count() == 1 && errors.contains(cause);
    let has_failed = output.status.code() == Some(code) && output.stdout.is_empty();
    ensure!(is_clear && has_failed, "{command:?} gave {output:?}");
    Ok(())
}
