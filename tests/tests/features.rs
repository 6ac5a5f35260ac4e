//! What a project compiles when it depends on one of the public crates.

use std::process::Command;

/// The crates that only some projects need, in alphabetical order.
const OPTIONAL: [&str; 5] = ["hip-core", "ndarray", "ptx", "rdna", "soft-gpu"];

/// Those of [`OPTIONAL`] that a dependency with these arguments brings.
fn compiled(arguments: &str) -> Vec<&'static str> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--edges=no-dev", "--prefix=none", "--package"])
        .args(arguments.split(' '))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    let names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    OPTIONAL.into_iter().filter(|name| names.contains(name)).collect()
}

#[test]
fn a_feature_that_is_off_compiles_none_of_its_crates() {
    let only = |feature| compiled(&format!("hip --no-default-features --features={feature}"));
    assert_eq!(compiled("hip"), ["hip-core", "ptx", "rdna", "soft-gpu"]);
    assert_eq!(only(""), ["hip-core"]);
    assert_eq!(only("cuda"), ["hip-core", "ptx", "rdna"]);
    assert_eq!(only("soft"), ["hip-core", "rdna", "soft-gpu"]);
    assert_eq!(only("ndarray"), ["hip-core", "ndarray"]);
}

#[test]
fn the_bindings_and_the_build_helper_compile_none_of_the_runtime() {
    assert_eq!(compiled("hip-sys"), [""; 0]);
    assert_eq!(compiled("hip-build"), [""; 0]);
}
