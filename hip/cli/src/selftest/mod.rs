//! `hipctl selftest`.

mod benchmarks;
mod checks;
mod machine;

use std::fmt;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use hip::{Kernel, Module, Stream};
use serde::{Deserialize, Serialize};

use self::machine::{Machine, anonymous};
use crate::info::{self, Device};
use crate::output::{Format, Progress, counted};
use crate::worker::{Hang, Job};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Which device of the back end that HIP_BACKEND chooses, as `hipctl info` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    version: &'static str,
    passed: bool,
    machine: Machine,
    unusable: Vec<Unusable>,
    backend: Option<String>,
    driver: Option<String>,
    device: Option<Device>,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Unusable {
    name: String,
    reason: String,
}

#[derive(Serialize)]
struct Step {
    name: &'static str,
    #[serde(flatten)]
    outcome: Outcome,
    unit: Option<&'static str>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    status: Status,
    reason: Option<String>,
    value: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Skipped,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let (selected, backends) = info::survey();
    let unusable = backends.into_iter().filter_map(|backend| {
        Some(Unusable { reason: anonymous(&backend.reason?), name: backend.name })
    });
    let mut report = Report {
        version: env!("CARGO_PKG_VERSION"),
        passed: false,
        machine: Machine::this(),
        unusable: unusable.collect(),
        backend: None,
        driver: None,
        device: None,
        steps: Vec::new(),
    };
    // A machine where nothing opens is worth a report too.
    let backend = selected.or_else(|error| options.format.print(&report).and(Err(error)))?;
    let device = backend.devices.get(options.device).with_context(|| {
        let count = counted(backend.devices.len(), "device");
        format!("there is no device {}: {} has {count}", options.device, backend.name)
    })?;
    report.device = Some(device.clone());
    report.steps = run_steps(&backend.name, options.device);
    report.passed = report.count(Status::Failed) == 0;
    (report.backend, report.driver) = (Some(backend.name), backend.driver);
    options.format.print(&report)?;
    Ok(if report.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each step has a process of its own, so that one fault spoils no other.
fn run_steps(backend: &str, device: usize) -> Vec<Step> {
    let checks = checks::ALL.iter().map(|&(name, _)| (name, None));
    let all = checks.chain(benchmarks::ALL.iter().map(|&(name, unit, _)| (name, Some(unit))));
    let (count, mut has_hung) = (all.clone().count(), false);
    let steps = all.zip(1..).map(|((name, unit), number)| {
        let mut progress = Progress::new();
        progress.show(format_args!("Step {number} of {count}: {name}"));
        let mut outcome = if has_hung {
            Outcome::not(Status::Skipped, "an earlier step hung")
        } else {
            Job::Step { device, name: name.into() }.ask(Some(backend)).unwrap_or_else(|error| {
                has_hung = error.is::<Hang>();
                Outcome::not(Status::Failed, error)
            })
        };
        outcome.reason = outcome.reason.as_deref().map(anonymous);
        Step { name, outcome, unit }
    });
    steps.collect()
}

/// Runs one check or benchmark in this process.
pub(crate) fn step(device: usize, name: &str) -> Outcome {
    let run = || {
        let stream = hip::Device::open(device)?.stream()?;
        if let Some((_, check)) = checks::ALL.iter().find(|row| row.0 == name) {
            return check(&stream).map(|()| None);
        }
        let benchmark = benchmarks::ALL.iter().find(|row| row.0 == name);
        benchmark.ok_or_else(|| anyhow!("there is no step {name}"))?.2(&stream).map(Some)
    };
    match run() {
        Ok(value) => Outcome { status: Status::Passed, reason: None, value },
        Err(error) if error.is::<Lacking>() => Outcome::not(Status::Skipped, error),
        Err(error) => Outcome::not(Status::Failed, error),
    }
}

/// The error for a step that needs what the device does not claim to have.
#[derive(Debug)]
struct Lacking(String);

/// Loads `bundle` on the device of `stream`.
fn load(bundle: &[u8], stream: &Stream) -> Result<Module> {
    let target = stream.device().architecture();
    let has_code = code_object::select(bundle, &target.parse()?).is_ok();
    ensure!(has_code, Lacking(format!("hipctl has no kernels for {target}")));
    Ok(stream.device().load(bundle)?)
}

/// A kernel of `hip/kernels/samples.hip`.
fn kernel(stream: &Stream, name: &str) -> Result<Kernel> {
    Ok(load(SAMPLES, stream)?.kernel(name)?)
}

static SAMPLES: &[u8] = include_bytes!("../../../kernels/samples.hipfb");

impl Outcome {
    fn not(status: Status, reason: impl fmt::Display) -> Self {
        Self { status, reason: Some(format!("{reason:#}")), value: None }
    }
}

impl Report {
    fn count(&self, status: Status) -> usize {
        self.steps.iter().filter(|step| step.outcome.status == status).count()
    }
}

impl fmt::Display for Lacking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "hipctl {} selftest\nMachine: {}", self.version, self.machine)?;
        for Unusable { name, reason } in &self.unusable {
            writeln!(f, "Not usable: {name}: {reason}")?;
        }
        let (Some(backend), Some(device)) = (&self.backend, &self.device) else { return Ok(()) };
        write!(f, "Back end: {backend}")?;
        self.driver.iter().try_for_each(|driver| write!(f, ", through {driver}"))?;
        writeln!(f, "\nDevice {device}\n")?;
        for Step { name, outcome, unit } in &self.steps {
            let reason = outcome.reason.as_deref().unwrap_or_default();
            match (outcome.status, outcome.value.zip(*unit)) {
                (Status::Passed, None) => writeln!(f, "{name:22}ok"),
                (Status::Passed, Some((value, unit))) => writeln!(f, "{name:22}{value:.2} {unit}"),
                (Status::Failed, _) => writeln!(f, "{name:22}FAILED: {reason}"),
                (Status::Skipped, _) => writeln!(f, "{name:22}skipped: {reason}"),
            }?;
        }
        let [passed, failed, skipped] =
            [Status::Passed, Status::Failed, Status::Skipped].map(|status| self.count(status));
        writeln!(f, "\n{passed} passed, {failed} failed, {skipped} skipped")
    }
}
