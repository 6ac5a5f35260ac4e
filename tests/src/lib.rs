//! What the tests that cross layers share.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use libtest_mimic::{Arguments, Trial};
use xtask::cargo::Profile;

/// The profile that the tests are built in.
pub const PROFILE: Profile = if cfg!(debug_assertions) { Profile::Dev } else { Profile::Release };

/// The folder of our `libamdhip64.so.7`, which is built on first use in the tests' own profile.
pub fn lib_folder() -> Result<&'static Path> {
    static FOLDER: OnceLock<Result<PathBuf>> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| xtask::dist::build(PROFILE));
    folder.as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// The package as users build it, for the slow tier's long runs.
pub fn release_package() -> Result<&'static Path> {
    static FOLDER: OnceLock<Result<PathBuf>> = OnceLock::new();
    let build = || xtask::package::build().map(|_| xtask::workspace::target("dist"));
    FOLDER.get_or_init(build).as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// A test in the slow tier. If it `needs` something that this machine lacks, it fails and says so.
pub fn slow_test(
    name: &str,
    needs: Option<&'static str>,
    body: impl FnOnce() -> Result<()> + Send + 'static,
) -> Trial {
    let body = move || needs.map_or_else(body, |what| Err(anyhow!("it needs {what}")));
    test(format!("slow/{name}"), Some("the slow tier"), body)
}

/// A test that is ignored if it `needs` something that this machine lacks.
pub fn test(
    name: impl Into<String>,
    needs: Option<&str>,
    body: impl FnOnce() -> Result<()> + Send + 'static,
) -> Trial {
    Trial::test(name, || body().map_err(|error| format!("{error:#}").into()))
        .with_ignored_flag(needs.is_some())
        .with_kind(needs.map(|what| format!("needs {what}")).unwrap_or_default())
}

/// Runs tests as `cargo test` asks.
pub fn run(tests: Vec<Trial>) -> ExitCode {
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}
