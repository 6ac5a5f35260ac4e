//! `hipctl check`.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::ExitCode;
use std::{fmt, thread};

use anyhow::Result;
use serde::Serialize;

use crate::output::{Format, counted, note};
use crate::program::Program;
use crate::supervise::{Ending, Supervised};

/// What the runtime prints when it starts under `HIP_BACKEND=auto`.
const GREETING: &str = "HIP_CHECK is set, so using the software GPU";

/// The most that is kept of a line. A program may print for ever without a newline.
const LINE_LIMIT: u64 = 16 << 20;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also find leaks, and reads of memory that was never written
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    program: Program,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    ending: Ending,
    #[serde(flatten)]
    heard: Heard,
}

/// What the runtime said on the program's standard error.
#[derive(Default, Serialize)]
struct Heard {
    checked: bool,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    kind: String,
    message: String,
    details: Vec<String>,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let (mut command, links) = options.program.command()?;
    let (errors, pipe) = io::pipe()?;
    command.env("HIP_CHECK", if options.all { "all" } else { "1" }).env("HIP_BACKEND", "auto");
    command.stderr(pipe);
    if options.format.json {
        command.stdout(io::stderr());
    }
    let program = Supervised::start(command)?;
    let listener = thread::spawn(|| listen(Echo(errors)));
    let ending = program.wait()?;
    let heard = listener.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    drop(links);

    let report = Report { ending, heard };
    if options.format.json {
        options.format.print(&report)?;
    } else {
        note(&report);
    }
    let is_hidden = ending.is_success() && !report.heard.findings.is_empty();
    Ok(if is_hidden { ExitCode::FAILURE } else { ending.imitate() })
}

/// Copies to standard error all that is read, at once, so that a prompt shows.
struct Echo<R>(R);

impl<R: Read> Read for Echo<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = io::stderr().write_all(&buffer[..count]))
    }
}

fn listen(errors: impl Read) -> io::Result<Heard> {
    let (mut errors, mut heard) = (BufReader::new(errors), Heard::default());
    let (mut bytes, mut is_in_report) = (Vec::new(), false);
    while errors.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut bytes)? != 0 {
        let line = String::from_utf8_lossy(bytes.trim_ascii_end());
        if let Some(finding) = Finding::starting_in(&line) {
            heard.findings.push(finding);
            is_in_report = true;
        } else if let Some(detail) = line.strip_prefix("    ").filter(|_| is_in_report)
            && let Some(finding) = heard.findings.last_mut()
        {
            finding.details.push(detail.into());
        } else {
            is_in_report = false;
        }
        heard.checked |= is_in_report || line.ends_with(GREETING);
        bytes.clear();
    }
    Ok(heard)
}

impl Finding {
    /// A report may follow a line that the program left unfinished.
    fn starting_in(line: &str) -> Option<Self> {
        let (kind, message) = line.rsplit_once("HIP_CHECK: ")?.1.split_once(": ")?;
        let is_kind = kind.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        is_kind.then(|| Self { kind: kind.into(), message: message.into(), details: Vec::new() })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Heard { checked, findings } = &self.heard;
        if !checked {
            return f.write_str("no sign of any check: the program used no GPU, or hid its stderr");
        }
        if findings.is_empty() {
            let caveat = if self.ending.is_success() { "" } else { ", but the program failed" };
            return write!(f, "no findings{caveat}");
        }
        let mut kinds = BTreeMap::new();
        findings.iter().for_each(|finding| *kinds.entry(&finding.kind).or_insert(0) += 1);
        let kinds: Vec<_> = kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        write!(f, "{}: {}", counted(findings.len(), "finding"), kinds.join(", "))
    }
}
