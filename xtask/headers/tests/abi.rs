//! Damages a copy of `hip-sys` in ways that still compile, and expects the ABI check to notice.

use std::fs;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hip_tests::test;
use xtask::hipcc::Hipcc;
use xtask::sdk::Sdk;
use xtask::workspace;
use xtask_headers::abi;

fn main() -> Result<ExitCode> {
    let has_tools = Sdk::find()?.is_some_and(|sdk| Hipcc::new(sdk).is_ok());
    let needs = (!has_tools).then_some("`cargo xtask sdk` and clang 19");
    Ok(hip_tests::run(vec![
        test("two_swapped_fields_of_one_type_are_caught", needs, || {
            // The pins are swapped too, as they would be if the generator were at fault.
            let swap = [("xsize", "SWAP"), ("ysize", "xsize"), ("SWAP", "ysize")];
            let expected = [
                "the offset of hipPitchedPtr.xsize is 24, but 16 in the headers",
                "the offset of hipPitchedPtr.ysize is 16, but 24 in the headers",
            ];
            assert_eq!(check_after("swap", &swap)?, expected);
            Ok(())
        }),
        test("a_wrong_value_field_type_or_signature_is_caught", needs, || {
            let edits = [
                ("hipMemcpyDeviceToDeviceNoCU = 1024", "hipMemcpyDeviceToDeviceNoCU = 5"),
                ("pub hitRatio: f32", "pub hitRatio: u32"),
                ("fn hsa_signal_destroy(signal: ", "fn hsa_signal_destroy(signal: *mut "),
            ];
            let faults = check_after("wrong", &edits)?;
            let [value, field, signature] = &faults[..] else { panic!("{faults:#?}") };
            assert_eq!(value, "hipMemcpyDeviceToDeviceNoCU is 5, but 1024 in the headers");
            assert!(field.starts_with("the type of hipAccessPolicyWindow.hitRatio is u32"));
            assert!(signature.starts_with("the type of hsa::Api.hsa_signal_destroy"));
            Ok(())
        }),
        test("a_missing_constant_is_caught", needs, || {
            let error = check_after("missing", &[("hipCpuDeviceId", "renamed")]).unwrap_err();
            assert!(
                format!("{error:#}").contains("cannot find value `hipCpuDeviceId`"),
                "{error:#}"
            );
            Ok(())
        }),
    ]))
}

fn check_after(name: &str, edits: &[(&str, &str)]) -> Result<Vec<String>> {
    let copy = workspace::target("abi").join(name);
    workspace::empty_folder(&copy)?;
    workspace::copy_folder(&workspace::root().join("hip-sys/src"), &copy)?;
    for (old, new) in edits {
        let mut found = false;
        for file in workspace::files(&copy)? {
            let text = fs::read_to_string(&file)?;
            found |= text.contains(old);
            fs::write(file, text.replace(old, new))?;
        }
        ensure!(found, "hip-sys has no {old:?}");
    }
    abi::check_copy_of_sys(&Sdk::find()?.context("there is no SDK")?, &copy)
}
