//! AMD's parts of run-time compilation, which the ABI check and the tests use.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::exports::RTC_SONAME;
use crate::process::{Run, find_program};
use crate::sdk::Sdk;
use crate::{debian, workspace};

/// The folder of AMD's `libhiprtc` and `libhiprtc-builtins`, once [`unpack`] has run.
pub fn folder() -> PathBuf {
    workspace::target("debian-hiprtc/usr/lib/x86_64-linux-gnu")
}

/// conda-forge's comgr, once [`unpack`] has run. Debian's needs a newer C library than Debian 12's.
pub fn comgr() -> PathBuf {
    workspace::target("comgr/lib/libamd_comgr.so.2")
}

/// The program that installs from conda-forge, if there is one.
pub fn conda() -> Option<PathBuf> {
    find_program(&["micromamba", "mamba", "conda"])
}

fn unpack_hiprtc() -> Result<()> {
    let packages = ["libhiprtc7", "libhiprtc-builtins7"];
    debian::unpack_once("experimental", &packages, &workspace::target("debian-hiprtc"))
}

/// Unpacks them under `target/`. Without [`conda`], it leaves comgr out.
pub fn unpack() -> Result<()> {
    unpack_hiprtc()?;
    let prefix = workspace::target("comgr");
    let _lock = workspace::lock(&prefix)?;
    if let Some(conda) = conda().filter(|_| !comgr().exists()) {
        eprintln!("Unpacking rocm-comgr from conda-forge");
        let options = ["create", "--yes", "--channel=conda-forge", "--prefix"];
        Command::new(conda).args(options).arg(prefix).arg("rocm-comgr=6.3.3").read()?;
    }
    Ok(())
}

/// AMD's own `libhiprtc.so.7`: the SDK's, or else Debian's.
pub fn amd_library(sdk: &Sdk) -> Result<PathBuf> {
    let own = sdk.first_of(&[&format!("lib/{RTC_SONAME}")]);
    own.or_else(|_| unpack_hiprtc().map(|()| folder().join(RTC_SONAME)))
}
