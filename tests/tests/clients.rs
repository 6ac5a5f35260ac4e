//! Other people's software, and a program built for HIP 6, with the package as their `ROCM_PATH`.
//!
//! `HIP_BACKEND` chooses the back end, as it does for users.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use hip_sys::{HIP_VERSION_MAJOR, HIP_VERSION_MINOR, HIP_VERSION_PATCH};
use hip_tests::{lib_folder, release_package, slow_test, test};
use xtask::exports::{Interface, SONAMES_6};
use xtask::hipcc::find_clang;
use xtask::process::{Run, time_limited};
use xtask::programs::{self, library_path};
use xtask::sdk::Sdk;
use xtask::{cargo, clients, rtc, workspace};

fn main() -> Result<ExitCode> {
    let installed = (!clients::is_installed()).then_some("`cargo xtask sdk --with-clients`");
    let clang = find_clang("clang-19").is_err().then_some("clang 19");
    let sdk = Sdk::find()?.is_none().then_some("`cargo xtask sdk`");
    let comgr = match rtc::conda() {
        _ if rtc::comgr().exists() => None,
        Some(_) => Some("`cargo xtask sdk --with-rtc`"),
        None => Some("conda-forge's comgr"),
    };
    let llama = (!clients::llama_prefix().exists()).then_some("`cargo xtask sdk --with-llama`");
    let compiler = installed.or(clang).or(sdk);

    Ok(hip_tests::run(vec![
        test("hipconfig_describes_the_package", None, hipconfig_describes_the_package),
        test("hip_6/has_amds_exports", installed, hip_6_has_amds_exports),
        test("hip_6/program", compiler, || {
            programs::test(&build_for_hip_6("ours")?, lib_folder()?).map(drop)
        }),
        slow_test("hip_6/program_on_amds_runtime", compiler.or(llama), || {
            let program = build_for_hip_6("amd")?;
            clients::on_sid(&program, &lib_folder()?.join("soft")).read().map(drop)
        }),
        test("hip_python", installed.or(clang), || {
            // It has no setting for the runtime's place.
            let mut python = python("test_hip_python.py", package()?)?;
            python.env("LD_LIBRARY_PATH", library_path(lib_folder()?)).read().map(drop)
        }),
        test("tinygrad", installed.or(comgr), || {
            let mut python = python("test_tinygrad.py", package()?)?;
            python.env("DEV", "HIP").env("COMGR_PATH", rtc::comgr()).read().map(drop)
        }),
        slow_test("triton", installed, || {
            python("test_triton.py", release_package()?)?.read().map(drop)
        }),
        slow_test("cubecl_hip_sys", clang, cubecl_hip_sys),
    ]))
}

fn package() -> Result<&'static Path> {
    lib_folder()?.parent().context("the libraries are in no package")
}

/// Runs a script with empty caches, so that its kernels are compiled afresh.
fn python(script: &str, package: &Path) -> Result<Command> {
    let caches = workspace::target("tmp/clients").join(script);
    workspace::empty_folder(&caches)?;
    let mut python = time_limited(&clients::python());
    python.arg("-B").arg(clients::source(script)).env("ROCM_PATH", package);
    python.env("XDG_CACHE_HOME", &caches).env("TRITON_HOME", caches);
    Ok(python)
}

fn hipconfig_describes_the_package() -> Result<()> {
    let hipconfig = || time_limited(&package().unwrap().join("bin/hipconfig"));
    assert_eq!(Path::new(&hipconfig().arg("--path").read()?), package()?.canonicalize()?);
    let [major, minor, patch] = [HIP_VERSION_MAJOR, HIP_VERSION_MINOR, HIP_VERSION_PATCH];
    assert_eq!(
        hipconfig().args(["--version", "-n"]).read()?,
        format!("{major}.{minor}.{patch}-0\n")
    );
    let refusal = hipconfig().arg("--hipclangpath").read().unwrap_err().to_string();
    assert!(refusal.contains("does not answer --hipclangpath"), "{refusal}");
    Ok(())
}

fn amds_hip_6() -> PathBuf {
    clients::hip_6_prefix().join("lib/x86_64-linux-gnu").join(SONAMES_6[0])
}

fn hip_6_has_amds_exports() -> Result<()> {
    let ours = Interface::of(&lib_folder()?.join(SONAMES_6[0]))?;
    let mut theirs = Interface::of(&amds_hip_6())?;
    assert_eq!(ours.soname, theirs.soname);
    assert!(theirs.exports.contains_key("hiprtcCompileProgram"));
    theirs.exports.retain(|name, version| ours.exports.get(name) != Some(version));
    assert!(theirs.exports.is_empty(), "it lacks {:?}", theirs.exports);
    Ok(())
}

/// Builds `hip6.hip` against AMD's headers and library.
fn build_for_hip_6(name: &str) -> Result<PathBuf> {
    let (prefix, program) = (clients::hip_6_prefix(), workspace::target("clients").join(name));
    let bitcode = Sdk::find()?.context("there is no SDK")?.device_libraries()?;
    let mut clang = Command::new(find_clang("clang-19")?);
    clang.args(["-std=c++20", "-O1", "--offload-arch=gfx1100", "--hip-version=6.4.0"]);
    clang.arg(format!("--rocm-path={}", prefix.display()));
    clang.arg(format!("--rocm-device-lib-path={}", bitcode.display()));
    clang.arg("-I").arg(prefix.join("include")).arg("-xhip").arg(clients::source("hip6.hip"));
    clang.args(["-no-hip-rt", "-Wl,--allow-shlib-undefined", "-Xlinker"]).arg(amds_hip_6());
    clang.arg("-o").arg(&program).read().map(|_| program)
}

fn cubecl_hip_sys() -> Result<()> {
    let package = release_package()?;
    let path = format!("{}/bin:{}", package.display(), std::env::var("PATH")?);
    for task in [&["fmt", "--check"][..], &["clippy", "--", "-Dwarnings"], &["run", "--locked"]] {
        let mut cargo = cargo::command();
        cargo.args(task).current_dir(clients::source("cubecl"));
        cargo.env("CARGO_TARGET_DIR", workspace::target("clients/cubecl"));
        cargo.env("ROCM_PATH", package).env("PATH", &path).read()?;
    }
    Ok(())
}
