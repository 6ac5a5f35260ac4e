//! Runs `examples/halo.hip` under Open MPI, on this machine alone.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hip_tests::{lib_folder, test};
use xtask::hipcc::{Hipcc, find_clang};
use xtask::process::{Run, limited_to};
use xtask::programs::library_path;
use xtask::sdk::Sdk;
use xtask::workspace;

/// Four ranks may run as root on two cores, and nothing but loopback is used to start them.
const LAUNCH: &str = "--allow-run-as-root --oversubscribe --bind-to none -n 4 --host localhost:4 \
    --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader \
    --mca btl_vader_single_copy_mechanism none --mca mpi_yield_when_idle 1";

fn main() -> Result<ExitCode> {
    let has_mpi = mpi_flags().is_ok() && Command::new("mpirun").arg("--version").read().is_ok();
    let needs = (Sdk::find()?.is_none().then_some("`cargo xtask sdk`"))
        .or(find_clang("clang-19").is_err().then_some("clang 19"))
        .or((!has_mpi).then_some("Open MPI"));
    let cases = [
        ("ranks_on_one_host_share_halos_by_ipc", 4, 3),
        ("ranks_on_separate_hosts_share_halos_by_messages", 1, 0),
        ("ranks_use_both_routes_at_once", 2, 2),
    ];
    let tests =
        cases.map(|(name, per_host, by_ipc)| test(name, needs, move || run(per_host, by_ipc)));
    Ok(hip_tests::run(tests.into()))
}

fn mpi_flags() -> Result<String> {
    let show = |part| Command::new("mpicc").arg(part).read();
    Ok(show("--showme:compile")? + &show("--showme:link")?)
}

fn run(ranks_per_host: u32, by_ipc: u32) -> Result<()> {
    let mut mpirun = limited_to(Duration::from_mins(2), "mpirun".as_ref());
    mpirun.args(LAUNCH.split_whitespace()).arg(example()?);
    mpirun.args(["--ranks-per-host", &ranks_per_host.to_string()]);
    // Launchers that start together race to make one folder for their sessions.
    let sessions =
        std::env::temp_dir().join(format!("halo-{}-{ranks_per_host}", std::process::id()));
    workspace::empty_folder(&sessions)?;
    mpirun.env("LD_LIBRARY_PATH", library_path(lib_folder()?)).env("HIP_SOFT_DEVICES", "4");
    let printed = mpirun.env("TMPDIR", &sessions).read();
    std::fs::remove_dir_all(sessions)?;
    let (printed, by_messages) = (printed?, 3 - by_ipc);
    let wanted = format!("{by_ipc} boundaries by IPC and {by_messages} by messages: matches");
    ensure!(printed.contains(&wanted), "it printed {printed:?}");
    Ok(())
}

fn example() -> Result<&'static Path> {
    static EXAMPLE: OnceLock<Result<PathBuf>> = OnceLock::new();
    let build = || {
        let (source, binary) =
            (workspace::root().join("examples/halo.hip"), workspace::target("halo"));
        let hipcc = Hipcc::new(Sdk::find()?.context("there is no SDK")?)?;
        let mut clang = hipcc.command(&["-DOMPI_SKIP_MPICXX"])?;
        clang.arg(source).arg("-o").arg(&binary).args(mpi_flags()?.split_whitespace());
        clang.read().map(|_| binary)
    };
    EXAMPLE.get_or_init(build).as_deref().map_err(|error| anyhow!("{error:#}"))
}
