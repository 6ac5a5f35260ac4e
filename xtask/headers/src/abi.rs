//! `cargo xtask abi`: checks `hip-sys` and `hip-capi` against AMD's headers and library.
//!
//! `bindgen` lists what the headers declare. A C compiler works out every size, offset and value
//! on that list. A Rust program, linked with the real crates, then compares its own with them, and
//! its types with `bindgen`'s. If the crates lack a declaration, that program does not compile.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use xtask::cargo::{self, Artifact, Profile};
use xtask::exports::{self, Interface};
use xtask::process::Run;
use xtask::sdk::Sdk;
use xtask::{dist, workspace};

use crate::c_header;
use crate::facts::{Facts, Number};
use crate::headers::{self, HIP, HSA};
use crate::model::{Kind, Model};

/// Checks the workspace, and prints what it checked.
pub fn check(sdk: &Sdk) -> Result<()> {
    let (mut facts, mut hip) = sys_facts(sdk, &workspace::root().join("hip-sys/src"))?;
    let header_faults = check_c_header(sdk, &hip)?;
    hip.items.extend(headers::extension_functions(sdk)?.items);

    // Building the library checks its names and versions.
    dist::build(Profile::Dev)?;
    let ours = dist::implemented(&dist::static_library(Profile::Dev)?)?;
    let mut undeclared = Vec::new();
    for name in ours.keys() {
        // A macro hides the plain name of a function that has an old and a new layout.
        match hip.get(name).or(hip.get(&format!("{name}R0000"))) {
            Some(Kind::Function(c)) => facts.add_function(name, &format!("hip_capi::{name}"), c),
            _ => undeclared.push(name.as_str()),
        }
    }

    for name in exports::rtc().keys() {
        let Some(Kind::Function(c)) = hip.get(name) else { bail!("no header declares {name}") };
        facts.add_function(name, &format!("hiprtc_capi::{name}"), c);
    }

    let libraries = libraries(dist::build_capi(Profile::Dev)?);
    let mut faults = compare(sdk, &facts, &libraries, &workspace::target("abi/workspace"))?;
    faults.extend(header_faults);
    let (listed, mut amd) = (exports::amd(), Interface::of(&sdk.runtime()?)?.exports);
    // AMD's library also lets two of its compiler's half-precision helpers out.
    amd.retain(|name, _| !name.starts_with("__gnu_"));
    for name in listed.keys().chain(amd.keys()).filter(|name| listed.get(*name) != amd.get(*name)) {
        faults.push(format!("xtask/exports.txt and AMD's library disagree on {name}"));
    }
    let amd_rtc = Interface::of(&xtask::rtc::amd_library(sdk)?)?;
    let rtc_faults = amd_rtc.differences(exports::RTC_SONAME, &exports::rtc());
    faults.extend(rtc_faults.iter().map(|fault| format!("in AMD's libhiprtc, {fault}")));
    ensure!(faults.is_empty(), "the ABI is not HIP {}'s:\n{}", sdk.version, faults.join("\n"));

    let numbers = facts.numbers.len() + facts.cpp_numbers.len();
    let shared = ours.keys().filter(|name| listed.contains_key(*name)).count();
    println!("{numbers} sizes, offsets and values agree with the headers of HIP {}.", sdk.version);
    println!("So do {} types and signatures, and the package's C header.", facts.types.len());
    println!(
        "AMD's {} functions are exported with its versions; {shared} are implemented.",
        listed.len()
    );
    println!("So are the {} of its libhiprtc.", amd_rtc.exports.len());
    if !undeclared.is_empty() {
        println!("No header gives the signature of {}.", undeclared.join(", "));
    }
    Ok(())
}

/// Builds a copy of `hip-sys` from the folder `source`, and lists its differences from the headers.
pub fn check_copy_of_sys(sdk: &Sdk, source: &Path) -> Result<Vec<String>> {
    let mut libraries = libraries(cargo::build(&["build", "--package=hip-sys"], Profile::Dev)?);
    let copy = source.join("libhip_sys.rlib");
    let options = ["--crate-type=rlib", "--crate-name=hip_sys", "-o"];
    rustc(&libraries).args(options).arg(&copy).arg(source.join("lib.rs")).read()?;
    libraries.insert("hip_sys".into(), copy);
    compare(sdk, &sys_facts(sdk, source)?.0, &libraries, &source.join("probe"))
}

/// Lists the ways in which the package's header means something else to C than AMD's headers do.
fn check_c_header(sdk: &Sdk, hip: &Model) -> Result<Vec<String>> {
    let (path, folder) = (c_header::path(), workspace::target("abi/header"));
    let header = fs::read_to_string(&path)?;
    let mut facts = Facts::default();
    facts.add_declarations(hip, &HIP.preprocess(sdk)?);
    // The compiler refuses a second prototype that differs from the first.
    let prototypes = Vec::from_iter(header.lines().filter(|line| c_header::is_prototype(line)));
    let both = format!("{}extern \"C\" {{\n{}\n}}\n", HIP.source(), prototypes.join("\n"));
    evaluate(sdk, &both, &[], &folder.join("both.cpp"))?;

    let theirs = evaluate(sdk, &HIP.source(), &facts.numbers, &folder.join("theirs.c"))?;
    let ours =
        evaluate(sdk, &format!("#include {path:?}\n"), &facts.numbers, &folder.join("ours.c"))?;

    let pairs = facts.numbers.iter().zip(ours.into_iter().zip(theirs));
    let mut faults = Vec::from_iter(pairs.filter(|(_, (ours, theirs))| ours != theirs).map(
        |(number, (ours, theirs))| {
            format!("in our header, {} is {ours}, not {theirs}", number.label)
        },
    ));
    let without_versions =
        |text: &str| String::from_iter(text.lines().filter(|line| !line.contains("HIP_VERSION")));
    if without_versions(&header) != without_versions(&c_header::generate(hip)?) {
        faults.push("`cargo xtask bindings` would change our header".into());
    }
    Ok(faults)
}

/// The facts of `hip-sys`, and HIP's declarations.
fn sys_facts(sdk: &Sdk, source: &Path) -> Result<(Facts, Model)> {
    let (hip, hsa) = (HIP.read(sdk)?, HSA.read(sdk)?);
    let mut facts = Facts::default();
    facts.add_declarations(&hip, &HIP.preprocess(sdk)?);
    facts.add_declarations(&hsa, &HSA.preprocess(sdk)?);

    let table = fs::read_to_string(source.join("hsa/api.rs"))?;
    let words: Vec<_> = table.split_whitespace().collect();
    for pair in words.windows(2).filter(|pair| pair[0] == "fn") {
        let name = pair[1].split('(').next().unwrap_or_default();
        let Some(Kind::Function(signature)) = hsa.get(name) else { bail!("ROCr has no {name}") };
        facts.add_field_type("hsa::Api", name, signature);
    }
    Ok((facts, hip))
}

/// The Rust libraries among `artifacts`, by crate name.
pub(crate) fn libraries(artifacts: Vec<Artifact>) -> BTreeMap<String, PathBuf> {
    let is_library = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "rlib");
    let library = |it: Artifact| Some((it.name, it.files.into_iter().find(is_library)?));
    artifacts.into_iter().filter_map(library).collect()
}

fn rustc(libraries: &BTreeMap<String, PathBuf>) -> Command {
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2024", "--error-format=short", "-L"])
        .arg(workspace::target("debug/deps"));
    rustc.args(libraries.iter().map(|(name, file)| format!("--extern={name}={}", file.display())));
    rustc
}

fn compare(
    sdk: &Sdk,
    facts: &Facts,
    libraries: &BTreeMap<String, PathBuf>,
    folder: &Path,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for (file, numbers) in [("probe.c", &facts.numbers), ("probe.cpp", &facts.cpp_numbers)] {
        let values = evaluate(sdk, &(HIP.source() + &HSA.source()), numbers, &folder.join(file))?;
        for (Number { label, rust, .. }, value) in numbers.iter().zip(values) {
            lines.push(format!("number({label:?}, {rust} as i64, {value});"));
        }
    }
    for fact in &facts.types {
        let (label, ours, theirs) = (&fact.label, &fact.ours, &fact.theirs);
        lines.push(format!("same_type({label:?}, {ours}, type_name::<{theirs}>());"));
    }
    // rustc takes far longer over one huge function than over many small ones.
    let mut program = format!("{}\nfn main() {{\n", include_str!("probe.rs.in"));
    for chunk in lines.chunks(50) {
        writeln!(program, "{{ fn part() {{\n{}\n}} part(); }}", chunk.join("\n"))?;
    }
    let (source, binary) = (folder.join("probe.rs"), folder.join("probe"));
    workspace::write(&source, program + "}\n")?;
    let missing = "a declaration of the headers is missing, or has another shape";
    rustc(libraries).arg(source).arg("-o").arg(&binary).read().context(missing)?;
    Ok(Command::new(binary).read()?.lines().map(String::from).collect())
}

/// What the system's compiler makes of each number after `preamble`. The extension of `source`
/// picks the language.
fn evaluate(sdk: &Sdk, preamble: &str, numbers: &[Number], source: &Path) -> Result<Vec<i64>> {
    let mut program = format!("{preamble}#include <stdio.h>\nint main(void) {{\n");
    for number in numbers {
        writeln!(program, "  printf(\"%lld\\n\", (long long)({}));", number.c)?;
    }
    workspace::write(source, program + "}\n")?;
    let binary = source.with_added_extension("out");
    Command::new("cc")
        .args(["-w", "-I"])
        .arg(sdk.include())
        .arg(source)
        .arg("-o")
        .arg(&binary)
        .read()?;
    Command::new(binary).read()?.lines().map(|line| Ok(line.parse()?)).collect()
}
