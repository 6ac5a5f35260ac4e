//! Running other programs, with errors that say which one failed and how.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// Ways to run a command that must succeed.
pub trait Run {
    /// Runs it on this process's terminal.
    fn run(&mut self) -> Result<()>;
    /// Runs it and returns its standard output. An error holds all that it printed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {self:?}"))?;
        ensure!(status.success(), "{} failed ({status})", self.get_program().display());
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output =
            self.stdin(Stdio::null()).output().with_context(|| format!("cannot start {self:?}"))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{self:?} failed ({}):\n{stdout}{stderr}", output.status);
        Ok(stdout)
    }
}

/// The first of `names` that is a program on `PATH`.
pub fn find_program(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let candidates = |name| env::split_paths(&path).map(move |folder| folder.join(name));
    names.iter().flat_map(candidates).find(|program| program.is_file())
}

/// A command that ends `program` after five minutes, with the exit status 124.
pub fn time_limited(program: &Path) -> Command {
    limited_to(Duration::from_mins(5), program)
}

/// [`time_limited`], with another limit.
pub fn limited_to(limit: Duration, program: &Path) -> Command {
    let mut timeout = Command::new("timeout");
    timeout.args(["--foreground", "--kill-after=5", &limit.as_secs().to_string()]).arg(program);
    timeout
}

/// Ends a task: prints its error with the causes, and no backtrace.
pub fn exit_code(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
