//! `hipctl trace`.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::output::{Format, Progress, note};
use crate::program::Program;
use crate::supervise::{Ending, Supervised};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Where to write the timeline, which https://ui.perfetto.dev opens
    #[arg(short, long, value_name = "FILE", default_value = "hip-trace.json")]
    output: PathBuf,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    program: Program,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    ending: Ending,
    timeline: String,
    processes: usize,
    kernels: Vec<Row>,
    transfers: Vec<Row>,
    calls: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    count: u64,
    total_us: f64,
    min_us: f64,
    max_us: f64,
}

/// What the summary needs of an event. One that only names a row has no category.
#[derive(Deserialize)]
struct Event {
    name: String,
    cat: Option<String>,
    #[serde(default)]
    dur: f64,
}

/// The rows of kernels, transfers and calls, by name.
type Tables = [BTreeMap<String, Row>; 3];

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let (mut command, links) = options.program.command()?;
    let unwritable = || format!("cannot write {}", options.output.display());
    try_writing(&options.output).with_context(unwritable)?;
    // Each process writes a file of its own, so that none replaces another's.
    let folder = TempDir::with_prefix("hipctl-").context("cannot make a temporary folder")?;
    command.env("HIP_TRACE_FILE", folder.path().join("%p.json"));
    if options.format.json {
        command.stdout(io::stderr());
    }
    let ending = Supervised::start(command)?.wait()?;

    let parts = fs::read_dir(folder.path())?.map(|entry| Ok(entry?.path()));
    let mut parts = parts.collect::<io::Result<Vec<_>>>()?;
    parts.sort();
    let tables = match merge(&parts, &options.output) {
        Ok(tables) => tables,
        Err(error) => {
            let kept = folder.keep();
            let context = format!("{} (its parts stay in {})", unwritable(), kept.display());
            return Err(error).context(context);
        }
    };
    drop((folder, links));

    let [kernels, transfers, calls] = tables.map(|table| {
        let mut rows = Vec::from_iter(table.into_values());
        rows.sort_by(|a, b| b.total_us.total_cmp(&a.total_us));
        rows
    });
    if calls.is_empty() {
        note("no HIP call was traced");
    }
    let (timeline, processes) = (options.output.display().to_string(), parts.len());
    options.format.print(&Report { ending, timeline, processes, kernels, transfers, calls })?;
    Ok(ending.imitate())
}

/// Fails before a long run rather than after it, and changes nothing.
fn try_writing(path: &Path) -> io::Result<()> {
    match File::create_new(path) {
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        Err(_) => File::options().append(true).open(path).map(drop),
    }
}

/// Joins the processes' timelines, which have one event on each line, and sums them up.
fn merge(parts: &[PathBuf], output: &Path) -> io::Result<Tables> {
    let mut out = BufWriter::new(File::create(output)?);
    let (mut tables, mut events, mut progress) = (Tables::default(), 0_u64, Progress::new());
    out.write_all(b"[")?;
    for part in parts {
        for line in BufReader::new(File::open(part)?).split(b'\n') {
            let line = line?;
            let text = line.strip_suffix(b",").unwrap_or(&line);
            // This passes over the brackets, and an event whose writer was killed half way.
            let Ok(event) = serde_json::from_slice::<Event>(text) else { continue };
            out.write_all(if events == 0 { b"\n" } else { b",\n" })?;
            out.write_all(text)?;
            event.add_to(&mut tables);
            events += 1;
            progress.show(format_args!("Reading the timeline: {events} events"));
        }
    }
    out.write_all(b"\n]\n")?;
    out.flush().map(|()| tables)
}

impl Event {
    fn add_to(self, [kernels, transfers, calls]: &mut Tables) {
        let table = match self.cat.as_deref() {
            None => return,
            Some("kernel") => kernels,
            Some("call") => calls,
            Some(_) => transfers,
        };
        let row = table.entry(self.name).or_insert_with_key(|name| Row {
            name: name.clone(),
            count: 0,
            total_us: 0.0,
            min_us: self.dur,
            max_us: self.dur,
        });
        row.count += 1;
        row.total_us += self.dur;
        row.min_us = row.min_us.min(self.dur);
        row.max_us = row.max_us.max(self.dur);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables =
            [("Kernel", &self.kernels), ("Transfer", &self.transfers), ("Call", &self.calls)];
        for (title, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            let sum = rows.iter().map(|row| row.total_us).sum::<f64>().max(f64::MIN_POSITIVE);
            writeln!(f, "\n  Total ms  Share    Count     Mean us      Max us  {title}")?;
            for Row { name, count, total_us, max_us, .. } in rows {
                let (total, share) = (total_us / 1e3, 100.0 * total_us / sum);
                let mean = total_us / *count as f64;
                write!(f, "{total:10.3} {share:5.1}% {count:8} {mean:11.1} {max_us:11.1}")?;
                writeln!(f, "  {name}")?;
            }
        }
        writeln!(f, "\nThe timeline is in {}, for https://ui.perfetto.dev", self.timeline)
    }
}
