//! `HIP_TRACE_API` for a Rust program. The variable is read once, so the test runs itself again.

use std::process::Command;

use hip::Device;

#[test]
fn the_trace_shows_the_safe_apis_calls_and_their_errors() {
    if std::env::var_os("HIP_TRACE_API").is_some() {
        let stream = Device::open(0).unwrap().stream().unwrap();
        let mut buffer = stream.zeros::<u8>(3).unwrap();
        stream.copy(&mut buffer, &[1, 2]).unwrap_err();
        return;
    }
    let this = std::env::current_exe().unwrap();
    let output = Command::new(this).env("HIP_TRACE_API", "1").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    for wanted in [
        "Device::open(ordinal=0) -> hipSuccess",
        "len=3) -> hipSuccess",
        "shape=Linear(2)) -> hipErrorInvalidValue: the destination holds 3 elements",
    ] {
        assert!(stderr.contains(wanted), "{stderr}");
    }
}
