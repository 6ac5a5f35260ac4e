//! The environment variables, which the client knows nothing of.

use std::sync::LazyLock;

use hip_sys::hsa::Api;
use soft_gpu::{Devices, MAX_DEVICES, check};

/// The agent's table, with the agent set up as the environment asked at the first call.
pub(crate) fn configured() -> &'static Api {
    static API: LazyLock<Api> = LazyLock::new(|| {
        if read("HIP_CHECK", "0, 1 or all", asks_for_checks) == Some(true) {
            check::start_unaided();
        }
        let count = |text: &str| text.parse().ok().filter(|&count| count <= MAX_DEVICES);
        let expected = format!("a number from 0 to {MAX_DEVICES}");
        let count = read("HIP_SOFT_DEVICES", &expected, count).unwrap_or(1);
        let memory = read("HIP_SOFT_MEMORY", "auto, or a number from 64 to 1048576", memory_mib);
        soft_gpu::api(Devices { count, memory_mib: memory.flatten() })
    });
    &API
}

fn memory_mib(text: &str) -> Option<Option<usize>> {
    let number = text.parse().ok().filter(|mib| (64..=1 << 20).contains(mib));
    (number.is_some() || text.eq_ignore_ascii_case("auto")).then_some(number)
}

/// `all` adds nothing here: its checks need to know which kernels are the client's own copies.
fn asks_for_checks(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "1" | "on" | "true" | "yes" | "all" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let value = text.to_str().map(str::trim).and_then(parse);
    if value.is_none() {
        soft_gpu::warn(&format!("ignoring {name}={text:?}: expected {expected}"));
    }
    value
}
