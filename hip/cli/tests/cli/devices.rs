//! `info` and `selftest`.

use std::fs;

use anyhow::Result;
use libtest_mimic::Trial;
use serde_json::json;

use crate::{hipctl, json, refuses};

pub(crate) fn tests() -> Vec<Trial> {
    Vec::from(crate::tests![None =>
        info_lists_devices_and_gives_a_reason_for_each_absent_back_end,
        info_fails_when_a_program_would_get_no_device,
        selftest_passes_and_names_no_folder,
        misuse_gets_one_line,
    ])
}

fn info_lists_devices_and_gives_a_reason_for_each_absent_back_end() -> Result<()> {
    let settings = [("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")];
    let info = json(hipctl(&["info", "--json"]).envs(settings), 0)?;
    assert_eq!([&info["selected"], &info["hip_version"]], ["soft", "7.2"]);
    for (index, name) in ["rocr", "cuda", "soft"].into_iter().enumerate() {
        let backend = &info["backends"][index];
        assert_eq!(backend["name"], name);
        assert_eq!(backend["usable"], backend["reason"].is_null());
    }
    assert_eq!(info["backends"][2]["devices"][1]["architecture"], "gfx1100");
    Ok(())
}

fn info_fails_when_a_program_would_get_no_device() -> Result<()> {
    let info = json(hipctl(&["info", "--json"]).env("HIP_BACKEND", "rocm"), 1)?;
    assert_eq!([&info["selected"], &info["backends"][2]["usable"]], [&json!(null), &json!(true)]);
    Ok(())
}

fn selftest_passes_and_names_no_folder() -> Result<()> {
    // The dynamic linker's complaint about this file holds its whole path.
    let folder = tempfile::TempDir::with_prefix("private name")?;
    fs::write(folder.path().join("libcuda.so.1"), "")?;
    let mut command = hipctl(&["selftest", "--json"]);
    let report = json(command.env("HIP_BACKEND", "soft").env("LD_LIBRARY_PATH", folder.path()), 0)?;
    let text = report.to_string();
    assert!(text.contains("libcuda.so.1") && !text.contains("private"), "{text}");
    assert_eq!(report["steps"].as_array().map(Vec::len), Some(20));
    for step in report["steps"].as_array().into_iter().flatten() {
        assert_eq!(step["status"], "passed", "{step}");
        assert_eq!(step["value"].is_f64(), step["unit"].is_string(), "{step}");
    }
    Ok(())
}

fn misuse_gets_one_line() -> Result<()> {
    refuses(&mut hipctl(&["info", "--colour"]), 2, "--colour")?;
    refuses(&mut hipctl(&["run", "--colour", "true"]), 2, "--colour")?;
    refuses(&mut hipctl(&["inspekt"]), 2, "'inspect'")?;
    refuses(&mut hipctl(&["check"]), 2, "PROGRAM")?;
    refuses(&mut hipctl(&["selftest", "--device", "99"]), 1, "no device 99")
}
