//! The package: `target/dist` with all that C and CMake need, and a tarball of it.
//!
//! Every file in it finds the others from its own place, so it works wherever it is unpacked.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::cargo::Profile;
use crate::process::Run;
use crate::{dist, workspace};

/// The name of the tarball, and of the one folder in it.
pub const NAME: &str = concat!("hip-rust-", env!("CARGO_PKG_VERSION"), "-x86_64-linux");

/// Files of the source tree, and their folders in the package.
const COPIES: [(&str, &str); 4] = [
    ("hip/kernels/samples.hipfb", "share/hip-rust/example"),
    ("LICENSE-APACHE", "share/hip-rust"),
    ("LICENSE-MIT", "share/hip-rust"),
    ("README.md", "share/hip-rust"),
];

/// Where [`build`] puts the tarball.
pub fn tarball() -> PathBuf {
    workspace::target(format!("dist/{NAME}.tar.gz"))
}

/// Builds it, and returns the tarball.
pub fn build() -> Result<PathBuf> {
    dist::build(Profile::Release)?;
    let (root, folder) = (workspace::root(), workspace::target("dist"));
    let _lock = workspace::lock(&folder)?;
    workspace::copy_folder(&root.join("hip-capi/package"), &folder)?;
    workspace::copy_folder(&root.join("docs"), &folder.join("share/hip-rust/docs"))?;
    for (file, place) in COPIES {
        let name = file.rsplit('/').next().unwrap_or(file);
        workspace::copy(&root.join(file), &folder.join(place).join(name))?;
    }

    let tarball = tarball();
    let fresh = tarball.with_added_extension("new");
    Command::new("tar")
        .args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"])
        // `S` leaves the targets of links alone.
        .arg(format!("--transform=s,^,{NAME}/,S"))
        .arg("--file")
        .arg(&fresh)
        .args(["bin", "include", "lib", "share"])
        .current_dir(&folder)
        .run()?;
    fs::rename(fresh, &tarball)?;
    Ok(tarball)
}
