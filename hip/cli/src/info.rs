//! `hipctl info`.

use std::process::ExitCode;
use std::{fmt, fs};

use anyhow::{Result, bail};
use hip::BackendKind;
use serde::{Deserialize, Serialize};

use crate::library;
use crate::output::{Bytes, Format, Progress, counted};
use crate::worker::Job;

/// In the order that `auto` tries them.
pub(crate) const BACKENDS: [&str; 3] =
    [BackendKind::Rocr.name(), BackendKind::Cuda.name(), BackendKind::Soft.name()];

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    version: &'static str,
    hip_version: String,
    library: Option<String>,
    selected: Option<String>,
    backends: Vec<Backend>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Backend {
    pub(crate) name: String,
    usable: bool,
    pub(crate) reason: Option<String>,
    /// The file name of the driver's library, which holds its version.
    pub(crate) driver: Option<String>,
    pub(crate) devices: Vec<Device>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Device {
    ordinal: usize,
    name: String,
    architecture: String,
    multiprocessors: usize,
    wave_size: usize,
    memory_bytes: u64,
    textures: bool,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let (selected, backends) = survey();
    options.format.print(&Report {
        version: env!("CARGO_PKG_VERSION"),
        hip_version: {
            let version = hip::raw::VERSION / 100_000;
            format!("{}.{}", version / 100, version % 100)
        },
        library: library::find(None).ok().map(|path| path.display().to_string()),
        selected: selected.as_ref().ok().map(|backend| backend.name.clone()),
        backends,
    })?;
    selected.map(|_| ExitCode::SUCCESS)
}

/// The back end that a program gets in this environment, and then all of them.
pub(crate) fn survey() -> (Result<Backend>, Vec<Backend>) {
    let ask = |name| match Job::Devices.ask::<Result<Backend, String>>(name)? {
        Ok(backend) => Ok(backend),
        Err(reason) => bail!(reason),
    };
    let mut progress = Progress::new();
    progress.show(format_args!("Looking for devices"));
    let selected = ask(None);
    let backends = BACKENDS.map(|name| match &selected {
        Ok(backend) if backend.name == name => backend.clone(),
        _ => ask(Some(name)).unwrap_or_else(|error| Backend::unusable(name, &format!("{error:#}"))),
    });
    (selected, backends.into())
}

/// Opens the back end that `HIP_BACKEND` chooses, in this process.
pub(crate) fn open() -> Result<Backend, String> {
    let all = |count| (0..count).map(hip::Device::open).collect::<hip::Result<Vec<_>>>();
    let devices = hip::Device::count().and_then(all).map_err(|e| e.message().to_owned())?;
    let kind = devices.first().ok_or("there is no device")?.backend();
    let devices = devices.into_iter().map(Device::of).collect();
    Ok(Backend {
        name: kind.to_string(),
        usable: true,
        reason: None,
        driver: driver(kind),
        devices,
    })
}

fn driver(kind: BackendKind) -> Option<String> {
    let stem = match kind {
        BackendKind::Rocr => "libhsa-runtime64.so",
        BackendKind::Cuda => "libcuda.so",
        _ => return None,
    };
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let mut files = maps.lines().filter_map(|line| line.rsplit('/').next());
    files.find(|name| name.starts_with(stem)).map(String::from)
}

impl Backend {
    fn unusable(name: &str, message: &str) -> Self {
        // The runtime puts the cause in a sentence about HIP_BACKEND, which the user did not set.
        let cause = message.split_once(&format!("({name}: "));
        let reason = cause.and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or(message);
        let (name, reason) = (name.into(), Some(reason.into()));
        Self { name, usable: false, reason, driver: None, devices: Vec::new() }
    }
}

impl Device {
    fn of(device: hip::Device) -> Self {
        Self {
            ordinal: device.ordinal(),
            name: device.name().into(),
            architecture: device.architecture(),
            multiprocessors: device.multiprocessors(),
            wave_size: device.wave_size(),
            memory_bytes: device.total_memory() as u64,
            textures: device.max_texture_size().is_some(),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ordinal, name, architecture, wave_size, .. } = self;
        let (units, memory) =
            (counted(self.multiprocessors, "multiprocessor"), Bytes(self.memory_bytes));
        write!(f, "{ordinal}: {name}, {architecture}, {units}, waves of {wave_size}, {memory}")?;
        f.write_str(if self.textures { "" } else { ", no textures" })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "hipctl {}, for HIP {}", self.version, self.hip_version)?;
        let absent = "none found; only run, check and trace need it";
        writeln!(f, "Library: {}\n", self.library.as_deref().unwrap_or(absent))?;
        for Backend { name, reason, driver, devices, .. } in &self.backends {
            let through = driver.as_ref().map(|file| format!(", through {file}"));
            let through = through.unwrap_or_default();
            match reason {
                Some(reason) => writeln!(f, "{name}: not usable: {reason}")?,
                None if self.selected.as_ref() == Some(name) => {
                    writeln!(f, "{name}: selected{through}")?;
                }
                None => writeln!(f, "{name}: usable with HIP_BACKEND={name}{through}")?,
            }
            devices.iter().try_for_each(|device| writeln!(f, "  {device}"))?;
        }
        Ok(())
    }
}
