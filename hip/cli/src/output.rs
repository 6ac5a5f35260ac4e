//! Reports, notes and progress.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

/// How a report is printed.
#[derive(clap::Args)]
pub(crate) struct Format {
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    pub(crate) json: bool,
}

impl Format {
    pub(crate) fn print(&self, report: &(impl Display + Serialize)) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = if self.json {
            let written = serde_json::to_writer_pretty(&mut out, report);
            written.map_err(io::Error::from).and_then(|()| writeln!(out))
        } else {
            write!(out, "{report}")
        };
        written.and_then(|()| out.flush()).context("cannot write the report")
    }
}

/// Prints one line on standard error.
pub(crate) fn note(text: impl Display) {
    let line = format!("hipctl: {}\n", text.to_string().replace('\n', "\\n"));
    _ = io::stderr().write_all(line.as_bytes());
}

/// `1 kernel`, or `2 kernels`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A size in the largest unit that leaves it at 1 or more.
pub(crate) struct Bytes(pub(crate) u64);

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut units = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter();
        f.pad(&match units.find(|(shift, _)| self.0 >> shift != 0) {
            Some((shift, unit)) => format!("{:.1} {unit}", self.0 as f64 / f64::from(1 << shift)),
            None => format!("{} B", self.0),
        })
    }
}

/// A line that says how far the work has come. Only a terminal gets it, and a drop erases it.
pub(crate) struct Progress {
    /// When to draw next, if ever.
    due: Option<Instant>,
}

impl Progress {
    const ERASE: &str = "\r\x1b[K";
    const INTERVAL: Duration = Duration::from_millis(100);

    pub(crate) fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self { due: (io::stderr().is_terminal() && !is_dumb).then(Instant::now) }
    }

    pub(crate) fn show(&mut self, text: fmt::Arguments) {
        if let Some(due) = self.due.as_mut().filter(|due| **due <= Instant::now()) {
            *due = Instant::now() + Self::INTERVAL;
            _ = write!(io::stderr(), "{}{text}", Self::ERASE);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.due.is_some() {
            _ = io::stderr().write_all(Self::ERASE.as_bytes());
        }
    }
}
