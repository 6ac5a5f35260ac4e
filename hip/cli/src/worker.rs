//! Does work that opens a device in a child `hipctl`.
//!
//! A process uses one back end, and a driver may crash or hang. The parent reports that too.

use std::io::{Read, Seek};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

use crate::{info, selftest};

/// Far longer than any job takes, so only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(40);

/// Marks the answer, since a driver may print too.
const MARK: &str = "hipctl answers: ";

/// What a child can be asked. This is no part of the promised interface.
#[derive(clap::Subcommand)]
pub(crate) enum Job {
    Devices,
    Step { device: usize, name: String },
}

/// The error for a child that never ended.
#[derive(Debug)]
pub(crate) struct Hang;

impl Job {
    /// The child's side.
    pub(crate) fn main(&self) -> Result<ExitCode> {
        let answer = match self {
            Self::Devices => serde_json::to_string(&info::open())?,
            Self::Step { device, name } => serde_json::to_string(&selftest::step(*device, name))?,
        };
        println!("{MARK}{answer}");
        Ok(ExitCode::SUCCESS)
    }

    /// The parent's side. With no `backend`, the environment chooses.
    pub(crate) fn ask<T: DeserializeOwned>(&self, backend: Option<&str>) -> Result<T> {
        let mut command = Command::new(env::current_exe()?);
        match self {
            Self::Devices => command.args(["worker", "devices"]),
            Self::Step { device, name } => {
                command.args(["worker", "step", &device.to_string(), name])
            }
        };
        let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
        command.envs(backend.map(|name| ("HIP_BACKEND", name))).stdin(Stdio::null());
        let mut child = command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if start.elapsed() > PATIENCE {
                // One that is stuck in the kernel may never die, so it is not waited for.
                child.kill()?;
                bail!(Hang);
            }
            thread::sleep(Duration::from_millis(10));
        };

        let mut bytes = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut bytes))?;
        let text = String::from_utf8_lossy(&bytes);
        let said = text.lines().filter(|line| !line.is_empty() && !line.contains(MARK));
        let said: String = said.take(5).map(|line| format!("; {line}")).collect();
        ensure!(status.success(), "the process ended with {status}{said}");
        let answer = text.lines().find_map(|line| Some(line.split_once(MARK)?.1));
        Ok(serde_json::from_str(answer.context("the process gave no answer")?)?)
    }
}

impl fmt::Display for Hang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no answer in {} seconds", PATIENCE.as_secs())
    }
}
