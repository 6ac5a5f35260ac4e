//! Unpacks Debian packages into a folder. Nothing is installed, and it needs no root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::workspace;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Downloads `packages`, without their dependencies, from `suite` and unpacks them into `folder`.
pub fn unpack(suite: &str, packages: &[&str], folder: &Path) -> Result<()> {
    eprintln!("Unpacking {} from Debian {suite}", packages.join(", "));
    extract(&[suite], &[&["download"], packages].concat(), folder)
}

/// Unpacks `packages` into `folder`, with all that they depend on. The first of `suites` has priority.
pub fn unpack_with_dependencies(suites: &[&str], packages: &[&str], folder: &Path) -> Result<()> {
    eprintln!("Unpacking {} from Debian {}, with dependencies", packages.join(", "), suites[0]);
    let request = ["install", "-t", suites[0], "-dy", "--no-install-recommends"];
    extract(suites, &[&request, packages].concat(), folder)
}

/// Unpacks what `apt-get` downloads for a `request`, when it knows only `suites`.
fn extract(suites: &[&str], request: &[&str], folder: &Path) -> Result<()> {
    let state = folder.join("apt");
    workspace::empty_folder(&state)?;
    fs::create_dir_all(state.join("lists/partial"))?;
    fs::create_dir_all(state.join("archives/partial"))?;
    let mirror = mirror()?;
    let source = |suite| format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n");
    fs::write(state.join("sources.list"), String::from_iter(suites.iter().map(source)))?;

    let apt = || {
        let mut apt = Command::new("apt-get");
        apt.current_dir(&state).args(["-qq", "-oAcquire::Languages=none", "-oAcquire::Retries=3"]);
        for (option, path) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("State::status", "none"),
            ("Cache", "."),
        ] {
            apt.arg(format!("-oDir::{option}={}", state.join(path).display()));
        }
        apt
    };
    apt().args(["update", "--error-on=any"]).read()?;
    apt().arg("-oDebug::NoLocking=true").args(request).read()?;
    for file in workspace::files(&state)? {
        if file.extension().is_some_and(|extension| extension == "deb") {
            Command::new("dpkg-deb").arg("--extract").arg(file).arg(folder).read()?;
        }
    }
    Ok(fs::remove_dir_all(state)?)
}

/// The Debian mirror that this machine's APT uses.
fn mirror() -> Result<String> {
    let advice = "unpacking packages needs Debian's APT; elsewhere, set ROCM_PATH to a ROCm 7";
    let uris = Command::new("apt-get").args(["update", "--print-uris"]).read().context(advice)?;
    let hosts =
        uris.lines().filter_map(|line| line.strip_prefix('\'')?.split_once("/debian/dists/"));
    // Other vendors' repositories end in /debian too, but only Debian's own has an updates suite.
    let (host, _) = hosts.min_by_key(|(_, rest)| !rest.contains("-updates/")).context(advice)?;
    Ok(format!("{host}/debian"))
}

/// The folder of Debian 12's own ROCr, once [`unpack_rocr`] has run.
pub fn rocr_folder() -> PathBuf {
    workspace::target("debian-rocr/usr/lib/x86_64-linux-gnu")
}

/// Unpacks Debian 12's ROCr 5.2, with which tests see what a real ROCr does when it has no GPU.
pub fn unpack_rocr() -> Result<()> {
    let packages =
        ["libhsa-runtime64-1", "libhsakmt1", "libdrm2", "libdrm-amdgpu1", "libelf1", "libnuma1"];
    unpack_once("bookworm", &packages, &workspace::target("debian-rocr"))
}

/// The folder that holds rocRAND's `include` and `lib`, once [`unpack_rocrand`] has run.
pub fn rocrand_prefix() -> PathBuf {
    workspace::target("debian-rocrand/usr")
}

/// Unpacks the prebuilt rocRAND, which takes 550 MB.
pub fn unpack_rocrand() -> Result<()> {
    let packages = ["librocrand-dev", "librocrand1"];
    unpack_once("experimental", &packages, &workspace::target("debian-rocrand"))
}

/// Like [`unpack`], unless `folder` has been filled already.
pub fn unpack_once(suite: &str, packages: &[&str], folder: &Path) -> Result<()> {
    fill_once(folder, |folder| unpack(suite, packages, folder))
}

/// Has `fill` unpack packages, unless `folder` has been filled already. It is never left half full.
pub fn fill_once(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let _lock = workspace::lock(folder)?;
    if folder.join("usr").exists() {
        return Ok(());
    }
    let partial = folder.with_extension("partial");
    workspace::empty_folder(&partial)?;
    fill(&partial)?;
    workspace::empty_folder(folder)?;
    Ok(fs::rename(partial, folder)?)
}
