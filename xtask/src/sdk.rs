//! AMD's HIP 7 SDK: its headers, its `libamdhip64` to link against, and the device libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::process::Run;
use crate::{debian, workspace};

/// The release of the device libraries whose bitcode clang 19 reads.
const DEVICE_LIBRARIES: &str = "rocm-device-libs=6.4.3";

/// An SDK that has been checked to be HIP 7.
#[derive(Clone, Debug)]
pub struct Sdk {
    /// The folder that holds `include/hip`.
    pub prefix: PathBuf,
    /// HIP's version, as `major.minor.patch`.
    pub version: String,
}

impl Sdk {
    /// The SDK at `ROCM_PATH`, or else the one that [`Sdk::install`] unpacked, if there is one.
    pub fn find() -> Result<Option<Self>> {
        // Clients take this project's package as their `ROCM_PATH`, but it is no SDK.
        let is_sdk = |prefix: &PathBuf| !prefix.join("include/hip_ext_rust.h").exists();
        let named = env::var_os("ROCM_PATH").filter(|prefix| !prefix.is_empty());
        if let Some(prefix) = named.map(PathBuf::from).filter(is_sdk) {
            return Self::at(prefix).context("ROCM_PATH is not a HIP 7 SDK").map(Some);
        }
        let prefix = workspace::target("sdk/usr");
        prefix.exists().then(|| Self::at(prefix)).transpose()
    }

    /// Like [`Sdk::find`], but unpacks the SDK under `target/` if there is none.
    pub fn install() -> Result<Self> {
        let folder = workspace::target("sdk");
        let _lock = workspace::lock(&folder)?;
        if let Some(sdk) = Self::find()? {
            return Ok(sdk);
        }
        let partial = folder.with_extension("partial");
        workspace::empty_folder(&partial)?;
        let packages = ["libamdhip64-dev", "libamdhip64-7", "libhsa-runtime-dev"];
        debian::unpack("experimental", &packages, &partial)?;
        Self::at(partial.join("usr")).context("Debian's packages are not HIP 7; set ROCM_PATH")?;
        unpack_device_libraries(&partial)?;
        fs::rename(partial, &folder)?;
        Self::at(folder.join("usr"))
    }

    fn at(prefix: PathBuf) -> Result<Self> {
        let prefix = std::path::absolute(prefix)?;
        let header = prefix.join("include/hip/hip_version.h");
        let text = fs::read_to_string(&header)
            .with_context(|| format!("cannot read {}", header.display()))?;
        let part = |name| {
            let define = format!("#define HIP_VERSION_{name} ");
            let value = text.lines().find_map(|line| line.strip_prefix(&define));
            value.map(str::trim).with_context(|| format!("{} has no version", header.display()))
        };
        let version = [part("MAJOR")?, part("MINOR")?, part("PATCH")?].join(".");
        ensure!(version.starts_with("7."), "{} holds HIP {version}", prefix.display());
        Ok(Self { prefix, version })
    }

    /// The folder of the headers.
    pub fn include(&self) -> PathBuf {
        self.prefix.join("include")
    }

    /// AMD's own runtime, which programs link against and never load here.
    pub fn runtime(&self) -> Result<PathBuf> {
        self.first_of(&["lib/libamdhip64.so.7", "lib/x86_64-linux-gnu/libamdhip64.so.7"])
    }

    /// The folder of the device libraries' bitcode.
    pub fn device_libraries(&self) -> Result<PathBuf> {
        self.first_of(&["amdgcn/bitcode", "lib/amdgcn/bitcode"])
    }

    /// The first of `paths` that it has.
    pub fn first_of(&self, paths: &[&str]) -> Result<PathBuf> {
        let found = paths.iter().map(|path| self.prefix.join(path)).find(|path| path.exists());
        found.with_context(|| format!("{} has no {}", self.prefix.display(), paths.join(" or ")))
    }
}

/// Debian's own device libraries are either too new for clang 19 or too old for gfx12, so
/// conda-forge's come first.
fn unpack_device_libraries(sdk: &Path) -> Result<()> {
    let download = sdk.join("download");
    if let Some(conda) = crate::rtc::conda() {
        eprintln!("Unpacking {DEVICE_LIBRARIES} from conda-forge");
        let options = ["create", "--yes", "--no-deps", "--channel=conda-forge", "--prefix"];
        Command::new(conda).args(options).arg(&download).arg(DEVICE_LIBRARIES).read()?;
    } else {
        debian::unpack("trixie", &["rocm-device-libs-17"], &download)?;
    }
    let files = workspace::files(&download)?;
    let library = files.iter().find(|file| file.ends_with("bitcode/ocml.bc"));
    let bitcode = library.and_then(|file| file.parent()).context("the package has no ocml.bc")?;
    workspace::copy_folder(bitcode, &sdk.join("usr/amdgcn/bitcode"))?;
    Ok(fs::remove_dir_all(download)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_sdk_of_another_major_version_is_refused() {
        let prefix = workspace::target("tmp/hip-6-sdk");
        let defines = "#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 4\n\
                       #define HIP_VERSION_PATCH 3\n";
        workspace::write(&prefix.join("include/hip/hip_version.h"), defines).unwrap();
        assert!(Sdk::at(prefix).unwrap_err().to_string().ends_with("holds HIP 6.4.3"));
    }
}
