//! `cargo xtask kernels`: rebuilds the bundles that are checked in, so that users need no clang.
//!
//! A line `// flags: FLAGS` in a source adds to its command line. Lines `// targets: NAMES` replace
//! the usual targets, and a line `// compiler: clang-22` the usual compiler.

use std::fs;

use anyhow::{Result, ensure};

use crate::hipcc::Hipcc;
use crate::process::Run;
use crate::workspace;

const TARGETS: &str = include_str!("../../hip/build/src/targets.txt");

/// Gives every `kernels/NAME.hip` its `kernels/NAME.hipfb`, or only checks that it has it.
pub fn rebuild(hipcc: &Hipcc, check: bool) -> Result<()> {
    let fresh = workspace::target("kernels.hipfb");
    let _lock = workspace::lock(&fresh)?;
    let mut stale = Vec::new();
    for source in workspace::files(workspace::root())? {
        let Some(folder) = source.parent().filter(|folder| folder.ends_with("kernels")) else {
            continue;
        };
        if source.extension().is_none_or(|extension| extension != "hip") {
            continue;
        }
        let text = fs::read_to_string(&source)?;
        let words = |mark| -> Vec<_> {
            let lines = text.lines().filter_map(|line| line.strip_prefix(mark));
            lines.flat_map(str::split_whitespace).collect()
        };
        let own = words("// targets:");
        let targets = if own.is_empty() { TARGETS.split_whitespace().collect() } else { own };
        let targets = format!("--offload-arch={}", targets.join(","));
        // Both the unit's id and the compiler's name would differ between machines.
        let mut flags = vec!["--cuda-device-only", "-fuse-cuid=none", "-fno-ident", &targets];
        flags.extend(words("// flags:"));
        let mut clang = match words("// compiler:").first() {
            Some(compiler) => hipcc.with_clang(compiler)?.command(&flags)?,
            None => hipcc.command(&flags)?,
        };
        clang.current_dir(folder).arg(source.strip_prefix(folder)?).arg("-o").arg(&fresh).run()?;

        let bundle = source.with_extension("hipfb");
        if fs::read(&bundle).ok() != Some(fs::read(&fresh)?) {
            stale.push(bundle.strip_prefix(workspace::root())?.display().to_string());
            if !check {
                workspace::copy(&fresh, &bundle)?;
            }
        }
    }
    ensure!(!check || stale.is_empty(), "`cargo xtask kernels` would change {}", stale.join(", "));
    stale.iter().for_each(|bundle| println!("Rebuilt {bundle}"));
    Ok(())
}
