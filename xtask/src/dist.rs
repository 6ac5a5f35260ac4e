//! `cargo xtask dist`: the C libraries that stand in for AMD's, and `hipctl`.
//!
//! Each library is linked here from a static library. As a `cdylib` it would link too, but rustc's
//! own version script would leave every symbol without its version.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;

use crate::cargo::{self, Artifact, Profile};
use crate::coverage::{self, Exception};
use crate::exports::{self, Exports, Interface, RTC_SONAME, SONAME, SONAMES_6};
use crate::process::Run;
use crate::workspace;

/// The software GPU as ROCr, under `lib`. In a folder of its own, it hides the real one only from
/// those who ask.
pub const SOFT_ROCR: &str = "soft/libhsa-runtime64.so.1";

const HIP_ARCHIVE: &str = "libhip_capi.a";

/// Builds `target/dist`, or `target/dist-dev`, and returns its `lib` folder.
pub fn build(profile: Profile) -> Result<PathBuf> {
    let folder = workspace::target(if profile == Profile::Release { "dist" } else { "dist-dev" });
    let _lock = workspace::lock(&folder)?;
    let artifacts = build_capi(profile)?;
    let lib = folder.join("lib");

    let archive = find_archive(&artifacts, HIP_ARCHIVE)?;
    let stubs = archive.with_extension("c");
    workspace::write(&stubs, unsupported_functions(&implemented(&archive)?)?)?;
    link(&[&stubs, &archive], &exports::allowed(), &lib.join(SONAME), profile)?;
    if profile == Profile::Release {
        link_static(&[&stubs, &archive], &lib.join("libamdhip64.a"))?;
    }
    let compiler = find_archive(&artifacts, "libhiprtc_capi.a")?;
    link(&[&compiler], &exports::rtc(), &lib.join(RTC_SONAME), profile)?;

    // These come second, so that the names to link against lead to HIP 7.
    let [runtime_6, compiler_6] = SONAMES_6.map(|soname| lib.join(soname));
    let own = workspace::root().join("hip-capi/hip6.c");
    link(&[&stubs, &own, &archive, &compiler], &exports::hip_6(), &runtime_6, profile)?;
    link(&[&compiler], &exports::rtc(), &compiler_6, profile)?;

    let archive = find_archive(&artifacts, "libsoft_hsa.a")?;
    link(&[&archive], &rocr_functions(&archive)?, &lib.join(SOFT_ROCR), profile)?;

    install_hipctl(&artifacts, &folder.join("bin/hipctl"))?;
    workspace::copy(&workspace::root().join("hip-capi/hipconfig"), &folder.join("bin/hipconfig"))?;
    workspace::copy_folder(&workspace::own_include(), &folder.join("include"))?;
    Ok(lib)
}

fn install_hipctl(artifacts: &[Artifact], path: &Path) -> Result<()> {
    let hipctl = artifacts.iter().find(|artifact| artifact.name == "hipctl");
    let built = hipctl.and_then(|artifact| artifact.executable.as_ref());
    // A program that is running cannot be written to, but can be replaced.
    let fresh = path.with_added_extension("new");
    workspace::copy(built.context("Cargo made no hipctl")?, &fresh)?;
    Ok(fs::rename(fresh, path)?)
}

/// Builds `libhip_capi.a`.
pub fn static_library(profile: Profile) -> Result<PathBuf> {
    find_archive(&build_capi(profile)?, HIP_ARCHIVE)
}

fn find_archive(artifacts: &[Artifact], name: &str) -> Result<PathBuf> {
    let mut files = artifacts.iter().flat_map(|artifact| &artifact.files);
    files
        .find(|file| file.ends_with(name))
        .cloned()
        .with_context(|| format!("Cargo made no {name}"))
}

/// Builds `hip-capi`, `hiprtc-capi`, `soft-hsa`, `hipctl` and what they depend on.
pub fn build_capi(profile: Profile) -> Result<Vec<Artifact>> {
    let selection: &[_] = match profile {
        Profile::Release => &[
            "build",
            // In the manifest, this would draw a warning from `cargo install`.
            "--config=profile.release.package.hip-capi.codegen-units=1",
            "--package=hip-capi",
            "--package=hiprtc-capi",
            "--package=soft-hsa",
            "--package=hipctl",
        ],
        // Naming the workspace and a test gives each dependency the features that it has in
        // `cargo test --workspace`, so the two share one build of the software GPU.
        Profile::Dev => &["build", "--workspace", "--lib", "--bin=hipctl", "--test=library"],
    };
    cargo::build(selection, profile)
}

/// Links and checks `library`, whose file name is its soname, and gives it a name to link against.
fn link(inputs: &[&Path], exports: &Exports, library: &Path, profile: Profile) -> Result<()> {
    let soname = library.file_name().unwrap_or_default().to_string_lossy();
    let script = inputs[0].with_extension("map");
    workspace::write(&script, version_script(exports))?;
    workspace::make_parent(library)?;
    // A program that is running on the old library must not see it change.
    let fresh = library.with_added_extension("new");
    Command::new("cc")
        .args(["-shared", "-fPIC", "-O", "-o"])
        .arg(&fresh)
        .args(inputs)
        .args(exports.keys().map(|name| format!("-Wl,--undefined={name}")))
        .arg(format!("-Wl,-soname,{soname},--version-script={}", script.display()))
        // With no runtime loaded yet, the compiler takes the one beside it.
        .args(soname.starts_with("libhiprtc").then_some("-Wl,--enable-new-dtags,-rpath,$ORIGIN"))
        // The runtime's threads outlive `dlclose`, so their code must too.
        .arg("-Wl,--gc-sections,--no-undefined,--as-needed,-z,nodelete,-z,relro,-z,now")
        .args((profile == Profile::Release).then_some("-Wl,--strip-debug"))
        .args(["-lpthread", "-ldl", "-lm"])
        .run()?;
    fs::rename(fresh, library)?;

    let link_name = library.with_extension("");
    if !link_name.is_symlink() {
        std::os::unix::fs::symlink(&*soname, link_name)?;
    }
    let faults = Interface::of(library)?.differences(&soname, exports);
    ensure!(faults.is_empty(), "{} is faulty:\n{}", library.display(), faults.join("\n"));
    Ok(())
}

/// Makes one object in which only HIP's functions are global. Cargo's archive also offers all of
/// Rust's library, which would clash with any other Rust code in the program.
fn link_static(inputs: &[&Path], library: &Path) -> Result<()> {
    let (object, names) = (inputs[0].with_file_name("amdhip64.o"), exports::allowed());
    Command::new("cc")
        .args([
            "-r",
            "-nostdlib",
            "-fPIC",
            "-O",
            "-Wl,--gc-sections,--force-group-allocation",
            "-o",
        ])
        .arg(&object)
        .args(inputs)
        .args(names.keys().map(|name| format!("-Wl,--undefined={name}")))
        .run()?;
    Command::new("objcopy")
        .args(["--strip-debug", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .args(names.keys().map(|name| format!("--keep-global-symbol={name}")))
        .arg(&object)
        .run()?;
    Command::new("ar").arg("crsD").arg(library).arg(object).run()?;
    let globals = BTreeSet::from_iter(symbols(library)?);
    ensure!(globals.iter().eq(names.keys()), "{} offers other names than HIP's", library.display());
    Ok(())
}

/// The names that a static library defines.
fn symbols(archive: &Path) -> Result<Vec<String>> {
    let data = fs::read(archive)?;
    let index = ArchiveFile::parse(&*data)?.symbols()?.context("the archive has no index")?;
    index.map(|symbol| Ok(String::from_utf8_lossy(symbol?.name()).into())).collect()
}

/// The functions of ROCr that the static library defines. ROCr gives them all one version.
fn rocr_functions(archive: &Path) -> Result<Exports> {
    let names = symbols(archive)?.into_iter().filter(|name| name.starts_with("hsa_"));
    Ok(names.map(|name| (name, "ROCR_1".into())).collect())
}

/// The functions of HIP that the static library defines.
pub fn implemented(archive: &Path) -> Result<Exports> {
    let allowed = exports::allowed();
    let mut exports = Exports::new();
    for name in symbols(archive)? {
        if let Some(version) = allowed.get(&name) {
            exports.insert(name, version.clone());
        } else {
            let is_ours = name.starts_with("hip") || name.starts_with("__hip");
            ensure!(!is_ours || name.contains('.'), "hip-capi defines {name}, which HIP lacks");
        }
    }
    Ok(exports)
}

/// C for each other function of HIP, which must be one that the coverage page calls unsupported.
/// Each returns an error code and reads no argument, so none needs its signature.
fn unsupported_functions(implemented: &Exports) -> Result<String> {
    let exceptions = coverage::exceptions()?;
    let mut source = "int amdhip_not_supported(const char*);\n".to_owned();
    let mut missing = Vec::new();
    for name in exports::allowed().into_keys().filter(|name| !implemented.contains_key(name)) {
        if exceptions.get(&name).is_some_and(Exception::is_total) {
            source += &format!("int {name}(void) {{ return amdhip_not_supported({name:?}); }}\n");
        } else {
            missing.push(name);
        }
    }
    ensure!(missing.is_empty(), "hip-capi lacks {}", missing.join(", "));
    Ok(source)
}

fn version_script(exports: &Exports) -> String {
    let mut script = String::new();
    for (index, version) in exports.values().collect::<BTreeSet<_>>().into_iter().enumerate() {
        let names = exports.iter().filter(|(_, other)| *other == version);
        let names: String = names.map(|(name, _)| format!("    {name};\n")).collect();
        let local = if index == 0 { "  local: *;\n" } else { "" };
        script += &format!("{version} {{\n  global:\n{names}{local}}};\n");
    }
    script
}

#[test]
fn only_a_function_that_is_listed_as_unsupported_may_be_left_out() {
    let mut implemented = exports::allowed();
    implemented.remove("hipGLGetDevices");
    assert!(unsupported_functions(&implemented).unwrap().contains("int hipGLGetDevices(void)"));
    implemented.remove("hipFree");
    let error = unsupported_functions(&implemented).unwrap_err();
    assert_eq!(error.to_string(), "hip-capi lacks hipFree");
}
