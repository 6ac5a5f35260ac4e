//! `inspect`. The expected values are those of the fixtures' sources.

use std::fs;

use anyhow::Result;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{hipctl, json, refuses};

const FIXTURES: &str = "../../hip-core/crates/code-object/tests/fixtures";

pub(crate) fn tests() -> Vec<Trial> {
    Vec::from(crate::tests![None =>
        inspect_describes_a_kernel,
        inspect_reads_bundles_in_a_row_whether_compressed_or_not,
        inspect_says_why_a_kernel_cannot_be_translated,
        inspect_refuses_what_holds_no_gpu_code,
    ])
}

fn inspect(bytes: &[u8]) -> Result<Value> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, bytes)?;
    Ok(json(hipctl(&["inspect", "--json", "--kernel=scale"]).arg(file.path()), 0)?["targets"]
        .take())
}

fn fixture(name: &str) -> Result<Vec<u8>> {
    Ok(fs::read(format!("{FIXTURES}/{name}"))?)
}

fn inspect_describes_a_kernel() -> Result<()> {
    let kernel = &inspect(&fixture("v5.co")?)?[0]["kernels"][0];
    let arguments = [("pointer", 0, 8), ("value", 8, 4), ("value", 12, 1)];
    let arguments = arguments.map(|(k, at, size)| json!({"kind": k, "offset": at, "size": size}));
    assert_eq!(kernel["arguments"], json!(arguments));
    assert_eq!([&kernel["shared_bytes"], &kernel["max_block_threads"]], [256, 64]);
    assert_eq!(kernel["runs_on"], json!(["rocr", "cuda", "soft"]));
    Ok(())
}

fn inspect_reads_bundles_in_a_row_whether_compressed_or_not() -> Result<()> {
    let bundles = [fixture("zstd3.bundle")?, fixture("plain.bundle")?, fixture("zlib1.bundle")?];
    let targets = inspect(&bundles.join(&[0; 99][..]))?;
    let expected =
        [("gfx11-generic", 3), ("gfx1100", 3), ("gfx90a:xnack+", 1), ("gfx90a:xnack-", 1)];
    for (index, (name, backends)) in expected.into_iter().enumerate() {
        assert_eq!(targets[index]["name"], name);
        assert_eq!(targets[index]["code_objects"], 3);
        assert_eq!(
            targets[index]["kernels"][2]["runs_on"].as_array().map(Vec::len),
            Some(backends)
        );
    }
    Ok(())
}

fn inspect_says_why_a_kernel_cannot_be_translated() -> Result<()> {
    const S_ENDPGM: u32 = 0xbfb0_0000;
    let mut object = fixture("v5.co")?;
    let words = object.as_chunks_mut().0.iter_mut();
    words.filter(|word| **word == S_ENDPGM.to_le_bytes()).for_each(|word| *word = [0xff; 4]);
    let kernel = &inspect(&object)?[0]["kernels"][0];
    assert_eq!(kernel["runs_on"], json!(["rocr"]));
    assert!(kernel["reason"].to_string().contains("0xffffffff"), "{kernel}");
    Ok(())
}

fn inspect_refuses_what_holds_no_gpu_code() -> Result<()> {
    let cut = tempfile::NamedTempFile::new()?;
    fs::write(&cut, &fixture("plain.bundle")?[..5000])?;
    refuses(hipctl(&["inspect"]).arg(cut.path()), 1, "truncated")?;
    refuses(&mut hipctl(&["inspect", "absent"]), 1, "absent: No such file")?;
    refuses(&mut hipctl(&["inspect", "src"]), 1, "not a regular file")?;
    refuses(&mut hipctl(&["inspect", "Cargo.toml"]), 1, "not an AMD GPU code object")?;
    refuses(&mut hipctl(&["inspect", "/bin/sh"]), 1, "no linked AMD GPU code")?;
    let object = format!("{FIXTURES}/v5.co");
    refuses(&mut hipctl(&["inspect", "--target=gfx942", &object]), 1, "only for gfx1100")
}
