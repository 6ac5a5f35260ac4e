//! The `device/math*` programs call every function that HIP's math headers declare.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use xtask::hipcc::Hipcc;
use xtask::process::Run;
use xtask::programs;
use xtask::sdk::Sdk;

const PROGRAMS: [&str; 4] = ["math", "math_half", "math_intrinsics", "math_rounding"];

const HEADERS: [&str; 5] = [
    "__clang_hip_math.h",
    "amd_math_functions.h",
    "amd_device_functions.h",
    "amd_hip_fp16.h",
    "amd_hip_bf16.h",
];

/// Parts of the names of what those headers hold besides arithmetic.
const NOT_MATH: &str = "Atomic barrier clock dynamicgroup generic lanemask mbcnt memcpy memset \
    printf __hip_ __ld __make_mantissa __named_sync __ockl __ocml __reduce __shfl __smid __static \
    __suppress __syncthreads __threadfence __clamp_01 __attribute";

/// The device library lacks these in the roundings `_rd`, `_ru` and `_rz`.
const NOT_DEFINED: [&str; 6] = ["__fdiv", "__frcp", "__fsqrt", "__ddiv", "__drcp", "__dsqrt"];

fn main() -> Result<ExitCode> {
    let hipcc = Sdk::find()?.and_then(|sdk| Hipcc::new(sdk).ok());
    let needs = hipcc.is_none().then_some("`cargo xtask sdk` and clang 19");
    let test = hip_tests::test("every_math_function_is_checked", needs, move || {
        check(&hipcc.context("there is no HIP compiler")?)
    });
    Ok(hip_tests::run(vec![test]))
}

fn check(hipcc: &Hipcc) -> Result<()> {
    let (mut declared, mut called) = (BTreeSet::new(), BTreeSet::new());
    for program in PROGRAMS {
        let source = format!("{program}.hip");
        let flags = ["-E", "--cuda-device-only", "-DOCML_BASIC_ROUNDED_OPERATIONS", "-o-"];
        let text =
            hipcc.command(&flags)?.arg(programs::folder().join("device").join(&source)).read()?;
        for (marker, code) in text.split("\n# ").filter_map(|part| part.split_once('\n')) {
            let is_from = |file: &str| marker.contains(&format!("/{file}\""));
            if is_from(&source) {
                called.extend(calls(code).map(|(_, name)| name.to_owned()));
            } else if HEADERS.into_iter().any(is_from) {
                let declarations = calls(code).filter(|&(ty, name)| is_declaration(ty, name));
                declared.extend(declarations.map(|(_, name)| name.to_owned()));
            }
        }
    }
    let is_undefined = |name: &str| {
        name.rsplit_once('_').is_some_and(|(f, mode)| NOT_DEFINED.contains(&f) && mode != "rn")
    };
    declared.retain(|name| !is_undefined(name) && !NOT_MATH.split(' ').any(|x| name.contains(x)));
    ensure!(declared.len() > 500, "only {} declarations were found", declared.len());
    let missing: Vec<_> = declared.difference(&called).collect();
    ensure!(missing.is_empty(), "no program calls {missing:?}");
    println!("{} functions", declared.len());
    Ok(())
}

/// Each name that a parenthesis follows, after the word that comes directly before it, if any.
fn calls(code: &str) -> impl Iterator<Item = (&str, &str)> {
    fn last_word(text: &str) -> (&str, &str) {
        let text = text.trim_end();
        text.split_at(text.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len())
    }
    code.match_indices('(').filter_map(|(at, _)| {
        let (rest, name) = last_word(&code[..at]);
        (!name.is_empty()).then(|| (last_word(rest).1, name))
    })
}

/// `ret` is a local variable, and `operator long long()` is a conversion.
fn is_declaration(before: &str, name: &str) -> bool {
    is_type(before) && !is_type(name) && name != "ret"
}

fn is_type(word: &str) -> bool {
    let types = "void bool short int long uint float float2 double __half __half2 __hip_bfloat16 \
        __hip_bfloat162 __hip_int32_t __hip_uint64_t T";
    types.split(' ').any(|name| name == word)
}
