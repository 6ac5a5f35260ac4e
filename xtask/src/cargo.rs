//! Builds parts of the workspace, and finds what Cargo made.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace;

/// How much to optimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Quick to build, as for `cargo test`.
    Dev,
    /// What users run.
    Release,
}

/// One target that Cargo built.
#[derive(Debug)]
pub struct Artifact {
    /// The name of the library, example or test.
    pub name: String,
    /// The files that it consists of.
    pub files: Vec<PathBuf>,
    /// The program, if it is one.
    pub executable: Option<PathBuf>,
    /// Whether it is a test harness.
    pub is_test: bool,
}

/// The Cargo that started this process, set to work on the workspace.
pub fn command() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace::root());
    // Cargo describes the running package to it. Build scripts that watch these would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Runs a Cargo command that builds, and returns what it built or found fresh.
pub fn build(arguments: &[&str], profile: Profile) -> Result<Vec<Artifact>> {
    let output = command()
        .args(arguments)
        .args((profile == Profile::Release).then_some("--release"))
        .args(["--quiet", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(output.status.success(), "cargo {} failed", arguments.join(" "));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    Ok(messages.filter_map(|message| artifact(&message.ok()?)).collect())
}

fn artifact(message: &Value) -> Option<Artifact> {
    let path = |value: &Value| value.as_str().map(PathBuf::from);
    Some(Artifact {
        name: message["target"]["name"].as_str()?.into(),
        files: message["filenames"].as_array()?.iter().filter_map(path).collect(),
        executable: path(&message["executable"]),
        is_test: message["profile"]["test"].as_bool()?,
    })
}
