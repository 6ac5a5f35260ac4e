//! Compiles HIP C++ with clang, against AMD's own headers and library.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::find_program;
use crate::sdk::Sdk;

/// A clang and the SDK that it compiles against.
#[derive(Debug)]
pub struct Hipcc {
    pub(crate) clang: PathBuf,
    sdk: Sdk,
}

impl Hipcc {
    /// Uses the SDK's own clang if it has one, and clang 19 otherwise.
    pub fn new(sdk: Sdk) -> Result<Self> {
        let own = Some(sdk.prefix.join("llvm/bin/clang++")).filter(|clang| clang.exists());
        Ok(Self { clang: own.map_or_else(|| find_clang("clang-19"), Ok)?, sdk })
    }

    /// The same SDK with another compiler, such as `clang-22`.
    pub fn with_clang(&self, name: &str) -> Result<Self> {
        Ok(Self { clang: find_clang(name)?, sdk: self.sdk.clone() })
    }

    /// What tells clang where the SDK is.
    pub(crate) fn sdk_flags(&self) -> Result<[String; 3]> {
        Ok([
            format!("--rocm-path={}", self.sdk.prefix.display()),
            format!("--rocm-device-lib-path={}", self.sdk.device_libraries()?.display()),
            format!("--hip-version={}", self.sdk.version),
        ])
    }

    /// Compiles for gfx1100, unless `arguments` name other targets.
    ///
    /// A program gets no run path, so `LD_LIBRARY_PATH` chooses its runtime.
    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Command> {
        let names_target =
            arguments.iter().any(|a| a.as_ref().as_encoded_bytes().starts_with(b"--offload-arch"));
        let mut clang = Command::new(&self.clang);
        clang
            .args(["-std=c++17", "-O3", "-Wno-unused-command-line-argument"])
            .args(self.sdk_flags()?)
            .arg(format!("-I{}", self.sdk.include().display()))
            .args((!names_target).then_some("--offload-arch=gfx1100"))
            .arg("-xhip")
            .args(arguments)
            // The libraries that AMD's runtime needs are not in the SDK.
            .args(["-no-hip-rt", "-pthread", "-Wl,--allow-shlib-undefined", "-Xlinker"])
            .arg(self.sdk.runtime()?);
        Ok(clang)
    }
}

/// The C++ driver of a compiler such as `clang-19`.
pub fn find_clang(name: &str) -> Result<PathBuf> {
    let version = name.trim_start_matches("clang-");
    find_program(&[&format!("clang++-{version}")]).with_context(|| {
        format!("there is no {name}; install the packages {name}, clang-tools-{version} and lld-{version}")
    })
}
