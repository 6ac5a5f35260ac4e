//! `hipctl`: lists devices, and runs, checks, traces and inspects HIP programs.
//!
//! Each command has a file. Its flags, exit codes and JSON are promised in `docs/hipctl.md`.

mod check;
mod info;
mod inspect;
mod library;
mod output;
mod program;
mod run;
mod selftest;
mod supervise;
mod trace;
mod worker;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::output::note;

/// Lists devices, and runs, checks, traces and inspects HIP programs.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, and say why each back end is or is not usable
    Info(info::Options),
    /// Run a program on this runtime, even if its run path names AMD's
    Run(program::Program),
    /// Run a program on the software GPU, and fail if a kernel has a bad address or a race
    Check(check::Options),
    /// Run a program, write its timeline, and print its time by kernel and by call
    Trace(trace::Options),
    /// List the targets and kernels in a file, and say where each can run
    Inspect(inspect::Options),
    /// Check and time a device for under a minute, and print a report that can be shared
    Selftest(selftest::Options),
    #[command(hide = true, subcommand)]
    Worker(worker::Job),
}

fn main() -> ExitCode {
    // SAFETY: it installs no handler. A reader such as `head` may now end us without a complaint.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return misuse(&error),
    };
    // As with `env` and `timeout`, our own failure must not look like the program's.
    let (result, failure) = match command {
        Command::Info(options) => (info::main(&options), 1),
        Command::Run(program) => (run::main(&program), 125),
        Command::Check(options) => (check::main(&options), 125),
        Command::Trace(options) => (trace::main(&options), 125),
        Command::Inspect(options) => (inspect::main(&options), 1),
        Command::Selftest(options) => (selftest::main(&options), 1),
        Command::Worker(job) => (job.main(), 1),
    };
    result.unwrap_or_else(|error| {
        note(format_args!("{error:#}"));
        error.downcast_ref().map_or(failure, program::Unrunnable::exit_code).into()
    })
}

/// Puts clap's complaint on one line.
fn misuse(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().map(str::trim);
    let cause: Vec<_> = lines.clone().take_while(|line| !line.is_empty()).collect();
    let tip = lines.filter_map(|line| line.strip_prefix("tip: ")).find(|t| t.contains("similar"));
    note(format_args!("{}; {}", cause.join(" "), tip.unwrap_or("see --help")));
    2.into()
}
