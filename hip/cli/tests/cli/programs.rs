//! `run`, `check` and `trace`.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use hip_tests::lib_folder;
use libtest_mimic::Trial;
use serde_json::{Value, json};
use xtask::hipcc::{Hipcc, find_clang};
use xtask::process::Run;
use xtask::sdk::Sdk;

use crate::{hipctl, json, refuses};

pub(crate) fn tests() -> Result<Vec<Trial>> {
    let needs = (Sdk::find()?.is_none().then_some("`cargo xtask sdk`"))
        .or(find_clang("clang-19").is_err().then_some("clang 19"));
    let mut tests = Vec::from(crate::tests![None =>
        run_wins_over_a_run_path_even_in_a_child,
        each_command_passes_on_signals_and_the_exit_code,
        what_cannot_run_gets_one_line,
    ]);
    tests.extend(crate::tests![needs =>
        check_fails_on_a_finding_that_the_program_ignores,
        trace_joins_and_sums_the_timelines_of_all_processes,
        inspect_demangles_the_kernels_of_a_program,
    ]);
    Ok(tests)
}

/// The `hipctl` of `cargo xtask dist`, which finds the library by itself.
fn distributed(arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new(lib_folder()?.with_file_name("bin/hipctl"));
    command.args(arguments).env_remove("HIPCTL_LIB").env("HIP_BACKEND", "soft");
    Ok(command)
}

fn subject() -> Result<&'static Path> {
    static BUILT: LazyLock<Result<PathBuf>> = LazyLock::new(|| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hipctl-subject");
        let hipcc = Hipcc::new(Sdk::find()?.context("there is no SDK")?)?;
        hipcc.command(&["tests/cli/subject.hip"])?.arg("-o").arg(&path).run().map(|()| path)
    });
    BUILT.as_deref().map_err(|error| anyhow!("{error:#}"))
}

fn run_wins_over_a_run_path_even_in_a_child() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let main =
        "int printf(const char*, ...), hipRuntimeGetVersion(int*), hiprtcVersion(int*, int*);
        int main() {
            int runtime = 0, compiler = 0, minor;
            hipRuntimeGetVersion(&runtime), hiprtcVersion(&compiler, &minor);
            printf(\"%d %d\", runtime / 100000, compiler > 0);
        }";
    fs::write(folder.join("main.c"), main)?;
    let cc = |flags: &[&str]| Command::new("cc").current_dir(folder).args(flags).run();
    let decoys = [
        ("libamdhip64.so.7", "hipRuntimeGetVersion"),
        ("libhiprtc.so.7", "hiprtcVersion"),
        ("libamdhip64.so.6", "hipRuntimeGetVersion(void) { return 0; } int hiprtcVersion"),
    ];
    for (name, function) in decoys {
        fs::write(folder.join("decoy.c"), format!("int {function}(void) {{ return 0; }}"))?;
        cc(&["-shared", "decoy.c", "-o", name, &format!("-Wl,-soname,{name}")])?;
    }
    let spaced = folder.join("my lib");
    std::os::unix::fs::symlink(lib_folder()?, &spaced)?;
    let program = folder.join("a.out");
    for tags in ["-Wl,--disable-new-dtags", "-Wl,--enable-new-dtags"] {
        cc(&["main.c", decoys[0].0, decoys[1].0, tags, "-Wl,-rpath,$ORIGIN"])?;
        assert_eq!(Command::new(&program).read()?, "0 0");
        assert_eq!(distributed(&["run"])?.arg(&program).read()?, "702 1");
        let mut in_child = hipctl(&["run", "sh", "-c", "\"$0\"; true"]);
        assert_eq!(in_child.arg(&program).env("HIPCTL_LIB", &spaced).read()?, "702 1");
    }
    cc(&["main.c", decoys[2].0, "-Wl,--disable-new-dtags,-rpath,$ORIGIN"])?;
    assert_eq!(distributed(&["run"])?.arg(&program).read()?, "604 1");
    let mut in_child = distributed(&["run", "--hip", "6", "sh", "-c", "\"$0\"; true"])?;
    assert_eq!(in_child.arg(&program).read()?, "604 1");
    refuses(hipctl(&["run", "--lib"]).arg(folder).arg("true"), 125, "not this project's")
}

fn each_command_passes_on_signals_and_the_exit_code() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for name in ["run", "check", "trace"] {
        let shell = |script| {
            let mut command = distributed(&[name, "sh", "-c", script])?;
            command.current_dir(&folder).stdout(Stdio::piped()).stderr(Stdio::null());
            anyhow::Ok(command.spawn()?)
        };
        assert_eq!(shell("exit 42")?.wait_with_output()?.status.code(), Some(42));
        assert_eq!(shell("kill $$")?.wait_with_output()?.status.signal(), Some(libc::SIGTERM));

        let mut child = shell("trap 'exit 7' USR1; echo; for i in `seq 600`; do sleep 0.1; done")?;
        child.stdout.as_mut().context("no pipe")?.read_exact(&mut [0])?;
        // SAFETY: the child is not reaped, so its id is its own.
        unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGUSR1) };
        assert_eq!(child.wait_with_output()?.status.code(), Some(7));
    }
    Ok(())
}

fn what_cannot_run_gets_one_line() -> Result<()> {
    for name in ["run", "check", "trace"] {
        refuses(&mut hipctl(&[name, "./absent"]), 127, "./absent: No such file")?;
        refuses(&mut hipctl(&[name, "Cargo.toml"]), 127, "did you mean ./Cargo.toml")?;
        refuses(&mut hipctl(&[name, "./Cargo.toml"]), 126, "not a program")?;
        refuses(&mut hipctl(&[name, "./src"]), 126, "folder")?;
        refuses(&mut hipctl(&[name, "true"]), 125, "cargo xtask dist")?;
    }
    refuses(&mut distributed(&["trace", "-o", "absent/out", "echo"])?, 125, "cannot write absent/")
}

fn check_fails_on_a_finding_that_the_program_ignores() -> Result<()> {
    let check = |flags: &[&str], bug, code| {
        json(distributed(&["check", "--json"])?.args(flags).arg(subject()?).arg(bug), code)
    };
    let report = check(&[], "overrun", 1)?;
    assert_eq!(report["exit_code"], 0);
    assert_eq!(report["findings"][0]["kind"], "out-of-bounds");
    assert!(report["findings"][0]["details"][0].to_string().contains("thread [10, 0, 0]"));
    assert_eq!(check(&["--all"], "leak", 1)?["findings"][0]["kind"], "leak");
    let clean = json!({"exit_code": 0, "signal": null, "checked": true, "findings": []});
    assert_eq!(check(&[], "leak", 0)?, clean);
    assert_eq!(json(&mut distributed(&["check", "--json", "true"])?, 0)?["checked"], false);
    Ok(())
}

fn trace_joins_and_sums_the_timelines_of_all_processes() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut command = distributed(&["trace", "--json", "sh", "-c", "\"$0\"; \"$0\""])?;
    let report = json(command.arg(subject()?).current_dir(&folder), 0)?;
    let kernel = &report["kernels"][0];
    assert_eq!(kernel["name"], "fill(int*, int)");
    assert_eq!([&report["processes"], &kernel["count"]], [2, 6]);
    let mut calls = report["calls"].as_array().into_iter().flatten();
    assert!(calls.any(|call| call["name"] == "hipMalloc" && call["count"] == 2));
    let timeline = fs::read(folder.path().join("hip-trace.json"))?;
    let events: Vec<Value> = serde_json::from_slice(&timeline)?;
    assert_eq!(events.iter().filter(|event| event["cat"] == "kernel").count(), 6);
    Ok(())
}

fn inspect_demangles_the_kernels_of_a_program() -> Result<()> {
    let report = json(hipctl(&["inspect", "--json"]).arg(subject()?), 0)?;
    let kernel = &report["targets"][0]["kernels"][0];
    assert_eq!([&kernel["name"], &kernel["symbol"]], ["fill(int*, int)", "_Z4fillPii"]);
    Ok(())
}
