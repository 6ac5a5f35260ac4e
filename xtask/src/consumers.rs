//! `cargo xtask consumers`: uses the project from outside the checkout, as the manual says to.
//!
//! Each use gets an empty temporary folder. Cargo's get the source tree through a Git repository
//! made from it, so they see changes that are not committed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::hipcc::Hipcc;
use crate::process::Run;
use crate::sdk::Sdk;
use crate::{cargo, package, workspace};

type Use = fn(&Path) -> Result<()>;

const USES: [(&str, Use); 7] = [
    ("tarball/hipctl", packaged_hipctl),
    ("tarball/pkg-config", pkg_config),
    ("tarball/cmake", cmake),
    ("cargo/readme", readme_project),
    ("cargo/install", cargo_install),
    ("cargo/hip-sys", sys_alone),
    ("cargo/no-features", no_features),
];

/// What the package's example prints.
const SAXPY: &str = "10.5 20.5 30.5\n";

/// Tries each use whose name contains one of `filters`, or all of them.
pub fn run(filters: &[String]) -> Result<()> {
    let is_chosen = |name: &str| filters.is_empty() || filters.iter().any(|it| name.contains(it));
    let chosen = Vec::from_iter(USES.into_iter().filter(|(name, _)| is_chosen(name)));
    ensure!(!chosen.is_empty(), "no use's name contains {}", filters.join(" or "));
    if chosen.iter().any(|(name, _)| name.starts_with("tarball/")) {
        package::build()?;
    }
    for (name, attempt) in chosen {
        let (folder, start) = (tempfile::tempdir()?, Instant::now());
        attempt(folder.path()).context(name)?;
        println!("ok {name} ({:.0} s)", start.elapsed().as_secs_f32());
    }
    Ok(())
}

/// Unpacks the tarball, and returns its top folder.
fn unpack(folder: &Path) -> Result<PathBuf> {
    Command::new("tar").arg("-xf").arg(package::tarball()).current_dir(folder).run()?;
    Ok(folder.join(package::NAME))
}

/// Runs a program with no search path to help it find its libraries.
fn expect(command: &mut Command, expected: &str) -> Result<()> {
    let printed = command.env_remove("LD_LIBRARY_PATH").read()?;
    ensure!(printed == expected, "{command:?} printed {printed:?}, not {expected:?}");
    Ok(())
}

fn packaged_hipctl(folder: &Path) -> Result<()> {
    let prefix = unpack(folder)?;
    let example = prefix.join("share/hip-rust/example");
    // With no run path, only `hipctl` can lead it to the runtime.
    Command::new("cc")
        .args(["saxpy.c", "-I../../../include", "-L../../../lib", "-lamdhip64"])
        .current_dir(&example)
        .run()?;
    let mut hipctl = Command::new(prefix.join("bin/hipctl"));
    expect(hipctl.args(["check", "./a.out"]).current_dir(example), SAXPY)
}

fn pkg_config(folder: &Path) -> Result<()> {
    let prefix = unpack(folder)?;
    let example = prefix.join("share/hip-rust/example");
    let build = |module: &str| -> Result<PathBuf> {
        let mut query = Command::new("pkg-config");
        query
            .args(["--cflags", "--libs", module])
            .env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
        let program = folder.join(module);
        Command::new("cc")
            .args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-o"])
            .args([&program, &example.join("saxpy.c")])
            .args(query.read()?.split_whitespace())
            .run()?;
        Ok(program)
    };
    let (shared, alone) = (build("hip")?, build("hip-static")?);
    expect(Command::new(shared).current_dir(&example), SAXPY)?;
    fs::remove_dir_all(prefix.join("lib"))?;
    expect(Command::new(alone).current_dir(&example), SAXPY)
}

fn cmake(folder: &Path) -> Result<()> {
    let prefix = unpack(folder)?;
    let build = |source: &Path, name: &str, settings: &[String]| -> Result<PathBuf> {
        let out = folder.join(name);
        let mut configure = Command::new("cmake");
        configure.arg("-S").arg(source).arg("-B").arg(&out).args(settings);
        configure.arg(format!("-DCMAKE_PREFIX_PATH={}", prefix.display())).read()?;
        Command::new("cmake").arg("--build").arg(&out).read()?;
        Ok(out)
    };
    let example = prefix.join("share/hip-rust/example");
    let out = build(&example, "example", &[])?;
    expect(Command::new(out.join("saxpy")).current_dir(&example), SAXPY)?;

    let (source, hipcc) = (folder.join("source"), Hipcc::new(Sdk::install()?)?);
    workspace::copy_folder(&workspace::root().join("tests/consumer"), &source)?;
    let settings = [
        format!("-DCMAKE_CXX_COMPILER={}", hipcc.clang.display()),
        format!("-DSDK_FLAGS={}", hipcc.sdk_flags()?.join(" ")),
    ];
    let out = build(&source, "consumer", &settings)?;
    let outputs = [("lookup", "1 32\n"), ("version", "1 HIPRTC_SUCCESS\n"), ("square", "144\n")];
    outputs.iter().try_for_each(|(name, text)| expect(&mut Command::new(out.join(name)), text))
}

/// Commits the source tree to a repository of its own, and returns that one's URL. The same tree
/// gives the same commit, so Cargo keeps one checkout of it.
fn repository() -> Result<String> {
    let store = workspace::target("consumers/repository.git");
    workspace::empty_folder(&store)?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &store).env("GIT_WORK_TREE", workspace::root());
        for role in ["AUTHOR", "COMMITTER"] {
            for (part, value) in [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "@1000000000 +0000")] {
                git.env(format!("GIT_{role}_{part}"), value);
            }
        }
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(workspace::root())
            .args(arguments)
            .read()
    };
    git(&["init"])?;
    git(&["add", "--all"])?;
    git(&["commit", "--message=The source tree"])?;
    Ok(format!("file://{}", store.display()))
}

/// Cargo, at work in `folder` with nothing built. `cargo install` would take another commit's crates
/// from a shared target folder.
fn cargo_in(folder: &Path, arguments: &[&str]) -> Command {
    let mut cargo = cargo::command();
    cargo.args(arguments).current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", folder.join("target"));
    cargo
}

/// Writes a Cargo project, whose `dependencies` name the repository as `REPOSITORY_URL`.
fn project(folder: &Path, dependencies: &str, main: &str) -> Result<()> {
    let dependencies = dependencies.replace("REPOSITORY_URL", &repository()?);
    let manifest = format!("[package]\nname = \"consumer\"\nedition = \"2024\"\n\n{dependencies}");
    workspace::write(&folder.join("Cargo.toml"), manifest)?;
    let main =
        format!("fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{main}\nOk(())\n}}\n");
    workspace::write(&folder.join("src/main.rs"), main)
}

fn readme_project(folder: &Path) -> Result<()> {
    let readme = fs::read_to_string(workspace::root().join("README.md"))?;
    let block = |language: &str| {
        let (_, rest) = readme.split_once(&format!("```{language}\n"))?;
        Some(rest.split_once("```")?.0)
    };
    let (manifest, main) = block("toml").zip(block("rust")).context("the README has no project")?;
    project(folder, manifest, main)?;
    let kernels = workspace::root().join("hip/kernels/samples.hipfb");
    workspace::copy(&kernels, &folder.join("src/samples.hipfb"))?;
    // The README's code asserts what the kernel computes.
    cargo_in(folder, &["run", "--release"]).read().map(drop)
}

fn cargo_install(folder: &Path) -> Result<()> {
    cargo_in(folder, &["install", "--git", &repository()?, "hipctl", "--root=."]).read()?;
    Command::new(folder.join("bin/hipctl")).arg("selftest").current_dir(folder).read().map(drop)
}

/// Builds and runs a project from nothing, and fails if Cargo compiles one of the crates `unwanted`.
fn builds_without(folder: &Path, unwanted: &[&str]) -> Result<()> {
    cargo_in(folder, &["run"]).read()?;
    let files = workspace::files(&folder.join("target/debug/deps"))?;
    let is_compiled = |name: &str| {
        let start = format!("lib{name}-");
        files.iter().filter_map(|file| file.file_name()?.to_str()).any(|it| it.starts_with(&start))
    };
    ensure!(is_compiled("hip_sys"), "the build is not where it should be");
    let compiled = Vec::from_iter(unwanted.iter().filter(|name| is_compiled(name)));
    ensure!(compiled.is_empty(), "it compiled {compiled:?}");
    Ok(())
}

fn sys_alone(folder: &Path) -> Result<()> {
    let main = "assert_eq!(size_of::<hip_sys::dim3>(), 12);";
    project(folder, "[dependencies]\nhip-sys = { git = \"REPOSITORY_URL\" }\n", main)?;
    builds_without(folder, &["hip_core", "ptx", "rdna", "soft_gpu"])
}

fn no_features(folder: &Path) -> Result<()> {
    let manifest = "[dependencies]\nhip = { git = \"REPOSITORY_URL\", default-features = false }\n";
    let main = "if let Ok(device) = hip::Device::open(0) {\n\
                    assert_eq!(device.backend(), hip::BackendKind::Rocr);\n\
                }";
    project(folder, manifest, main)?;
    builds_without(folder, &["ptx", "rdna", "soft_gpu"])
}
