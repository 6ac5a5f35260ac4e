//! Holds the public Rust API to the listings in `xtask/api`, so that a break shows in review.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use public_api::{PublicApi, PublicItem};
use xtask::cargo::Profile;
use xtask::process::Run;
use xtask::{dist, workspace};

use crate::abi;

/// Each crate whose items users can name, its folder and its features.
const CRATES: [(&str, &str, &[&str]); 4] = [
    ("hip", "hip", &["cuda", "ndarray", "soft"]),
    ("hip_build", "hip/build", &[]),
    ("hip_core", "hip-core", &["cuda", "soft"]),
    ("hip_sys", "hip-sys", &[]),
];

/// Traits that the compiler implements unasked, and that are unstable or follow from the others.
const UNPROMISED: [&str; 4] = ["Freeze", "StructuralPartialEq", "UnsafeUnpin", "UnwindSafe"];

/// Fails with the differences, if a crate's API is not the listed one.
pub fn check() -> Result<()> {
    let (mut changes, mut count) = (String::new(), 0);
    for (path, now) in listings()? {
        let listed = fs::read_to_string(&path).unwrap_or_default();
        changes += &differences(&listed, &now);
        count += now.lines().count();
    }
    ensure!(
        changes.is_empty(),
        "the public Rust API has changed:\n{changes}\
         A line that goes may break a program. If none does, run `cargo xtask api`."
    );
    println!("The {count} items of the public Rust API are as listed.");
    Ok(())
}

/// `cargo xtask api`: makes the listings say what the API is now.
pub fn accept() -> Result<()> {
    listings()?.iter().try_for_each(|(path, text)| workspace::write(path, text))
}

fn differences(listed: &str, now: &str) -> String {
    let [listed, now] = [listed, now].map(|text| BTreeSet::from_iter(text.lines()));
    let gone = listed.difference(&now).map(|line| format!("- {line}\n"));
    gone.chain(now.difference(&listed).map(|line| format!("+ {line}\n"))).collect()
}

/// Each listing's file, and what it should hold.
fn listings() -> Result<Vec<(PathBuf, String)>> {
    let libraries = abi::libraries(dist::build_capi(Profile::Dev)?);
    let out = workspace::target("abi/rust");
    let list = |&(name, folder, features): &(&str, &str, &[&str])| {
        let others = libraries.iter().filter(|(other, _)| *other != name);
        // Calling rustdoc by hand reuses the build of the tests. Its JSON is not stable yet.
        Command::new("rustdoc")
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_PKG_VERSION", env!("CARGO_PKG_VERSION"))
            .args([
                "-Zunstable-options",
                "--output-format=json",
                "--edition=2024",
                "--cap-lints=allow",
            ])
            .args(["--crate-name", name, "-L"])
            .arg(workspace::target("debug/deps"))
            .args(others.map(|(name, file)| format!("--extern={name}={}", file.display())))
            .args(features.iter().map(|feature| format!("--cfg=feature={feature:?}")))
            .arg("-o")
            .arg(&out)
            .arg(workspace::root().join(folder).join("src/lib.rs"))
            .read()?;
        let api = public_api::Builder::from_rustdoc_json(out.join(format!("{name}.json")))
            .omit_blanket_impls(true)
            .build()
            .context("this toolchain's rustdoc needs another release of the crate `public-api`")?;
        Ok((workspace::root().join(format!("xtask/api/{name}.txt")), render(&api)))
    };
    CRATES.iter().map(list).collect()
}

fn render(api: &PublicApi) -> String {
    let items = Vec::from_iter(api.items().map(|item| (item, format!("{item}\n"))));
    let is_trait_impl = |line: &str| line.starts_with("impl") && line.contains(" for ");
    let trait_impls = items.iter().filter(|(_, line)| is_trait_impl(line));
    let trait_impls = HashSet::<_>::from_iter(trait_impls.map(|(item, _)| item.id()));
    let says_more = |(item, line): &&(&PublicItem, String)| {
        // A trait fixes the signatures of its methods.
        let is_implied =
            line.contains("fn ") && item.parent_id().is_some_and(|id| trait_impls.contains(&id));
        !is_implied && !UNPROMISED.iter().any(|name| line.contains(&format!("{name} for ")))
    };
    items.iter().filter(says_more).map(|(_, line)| line.as_str()).collect()
}

#[test]
fn a_changed_signature_shows_as_a_line_gone_and_a_line_added() {
    let changes = differences("pub fn a()\npub fn b(u32)\n", "pub fn a()\npub fn b(u64)\n");
    assert_eq!(changes, "- pub fn b(u32)\n+ pub fn b(u64)\n");
}
