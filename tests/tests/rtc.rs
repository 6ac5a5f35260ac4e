//! Runs the C++ client in `tests/rtc` with each compiler and each prelude.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use hip_tests::{lib_folder, test};
use xtask::exports::RTC_SONAME;
use xtask::hipcc::{Hipcc, find_clang};
use xtask::process::{Run, time_limited};
use xtask::programs::library_path;
use xtask::sdk::Sdk;
use xtask::{rtc, workspace};

const PRINTED: &str = "12345678 100%   -7 1.50 10000000000 z\n";

/// What the client finds on its machine.
#[derive(Clone)]
struct Machine {
    compiler: PathBuf,
    /// `ROCM_PATH`, which has HIP's headers and the device libraries or is empty.
    rocm: PathBuf,
    has_builtins: bool,
}

fn main() -> Result<ExitCode> {
    let sdk = Sdk::find()?;
    let lacks_clang = |name| find_clang(name).is_err().then_some(name);
    let basics = sdk.is_none().then_some("`cargo xtask sdk`").or(lacks_clang("clang-19"));
    let unpacked = (!rtc::folder().exists()).then_some("`cargo xtask sdk --with-rtc`");
    let comgr = match rtc::conda() {
        _ if rtc::comgr().exists() => None,
        Some(_) => Some("`cargo xtask sdk --with-rtc`"),
        None => Some("comgr, which micromamba installs"),
    };
    let (full, empty) =
        (sdk.map(|sdk| sdk.prefix).unwrap_or_default(), workspace::target("no-rocm"));
    let machine = |compiler: &Path, rocm: &PathBuf, has_builtins| Machine {
        compiler: compiler.into(),
        rocm: rocm.clone(),
        has_builtins,
    };

    let mut tests = Vec::new();
    let (clang_19, clang_22) = (Path::new("clang-19"), Path::new("clang-22"));
    for (name, machine, needs, parts) in [
        (
            "clang_alone",
            machine(clang_19, &empty, false),
            None,
            "calls links prelude printf no_prelude",
        ),
        (
            "clang_22_alone",
            machine(clang_22, &empty, false),
            lacks_clang("clang-22"),
            "prelude printf",
        ),
        ("clang_and_headers", machine(clang_19, &full, false), None, "prelude extras no_prelude"),
        (
            "any_clang_and_builtins",
            machine("clang".as_ref(), &full, true),
            unpacked,
            "extras printf",
        ),
        ("comgr_alone", machine(&rtc::comgr(), &empty, false), comgr, "calls links"),
        ("comgr_and_headers", machine(&rtc::comgr(), &full, false), comgr, "calls"),
        (
            "comgr_headers_and_builtins",
            machine(&rtc::comgr(), &full, true),
            unpacked.or(comgr),
            "extras",
        ),
        (
            "comgr_and_builtins",
            machine(&rtc::comgr(), &empty, true),
            unpacked.or(comgr),
            "prelude extras",
        ),
        ("no_compiler", machine("clang-absent".as_ref(), &empty, false), None, "advice"),
        ("a_broken_compiler", machine("false".as_ref(), &empty, false), None, "advice"),
    ] {
        for part in parts.split(' ') {
            let (name, machine) = (format!("{name}/{part}"), machine.clone());
            tests.push(test(name.clone(), basics.or(needs), move || run(&name, &machine, part)));
        }
    }
    Ok(hip_tests::run(tests))
}

fn run(name: &str, machine: &Machine, part: &str) -> Result<()> {
    let temporary = workspace::target("tmp/rtc").join(name);
    workspace::empty_folder(&temporary)?;
    let mut libraries = library_path(lib_folder()?);
    if machine.has_builtins {
        libraries.push(format!(":{}", rtc::folder().display()));
    }
    let mut client = time_limited(client()?);
    client.arg(part).env("LD_LIBRARY_PATH", libraries).env("TMPDIR", &temporary);
    client.env("HIP_RTC_COMPILER", &machine.compiler).env("ROCM_PATH", &machine.rocm);
    let printed = client.read()?;
    ensure!(part != "printf" || printed == PRINTED.repeat(2), "it printed {printed:?}");
    let left: Vec<_> = fs::read_dir(temporary)?.collect();
    ensure!(left.is_empty(), "temporary files are left: {left:?}");
    Ok(())
}

fn client() -> Result<&'static Path> {
    static CLIENT: OnceLock<Result<PathBuf>> = OnceLock::new();
    let build = || {
        let hipcc = Hipcc::new(Sdk::find()?.context("there is no SDK")?)?;
        let (source, binary) =
            (workspace::root().join("tests/rtc/main.cpp"), workspace::target("rtc-client"));
        let mut clang = hipcc.command(&["-O0", "--offload-host-only"])?;
        clang
            .arg(source)
            .arg("-o")
            .arg(&binary)
            .arg("-Xlinker")
            .arg(lib_folder()?.join(RTC_SONAME));
        clang.read().map(|_| binary)
    };
    CLIENT.get_or_init(build).as_deref().map_err(|error| anyhow!("{error:#}"))
}
