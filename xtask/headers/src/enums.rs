//! Writes a HIP enum as a newtype, and a Rust enum or a set of flags.

use std::fmt::Write;

use anyhow::Result;
use heck::{ToShoutySnakeCase, ToUpperCamelCase};

/// Rust names that do not follow from the C name.
const RUST_NAMES: &[(&str, &str)] = &[
    ("hipError_t", "ErrorCode"),
    ("hiprtcResult", "RtcResult"),
    ("HIPaddress_mode", "DriverAddressMode"),
    ("HIPfilter_mode", "DriverFilterMode"),
    ("HIPresourcetype", "DriverResourceType"),
    ("HIPresourceViewFormat", "DriverResourceViewFormat"),
];

/// Prefixes to drop from values, for the enums where they are not simply what all values share.
const PREFIXES: &[(&str, &[&str])] = &[
    ("hipError_t", &["hipError", "hip"]),
    ("hiprtcResult", &["HIPRTC_ERROR_", "HIPRTC_"]),
    ("hipLimit_t", &["hipLimit", "hipExtLimit"]),
    ("hipMemPoolAttr", &["hipMemPoolAttr", "hipMemPool"]),
    ("hipMemHandleType", &["hipMemHandleType"]),
    ("hipMemRangeHandleType", &["hipMemRangeHandleType"]),
    ("hipMemRangeFlags", &["hipMemRangeFlag"]),
    ("hipUserObjectFlags", &["hipUserObject"]),
    ("hipUserObjectRetainFlags", &["hipGraphUserObject"]),
];

/// Values that count or bound the others. They are constants, but not variants.
const MARKERS: &[&str] = &[
    "HIP_FUNC_ATTRIBUTE_MAX",
    "HIPRTC_JIT_NUM_INPUT_TYPES",
    "HIPRTC_JIT_NUM_LEGACY_INPUT_TYPES",
    "HIPRTC_JIT_NUM_OPTIONS",
    "hipDeviceAttributeAmdSpecificBegin",
    "hipDeviceAttributeAmdSpecificEnd",
    "hipDeviceAttributeCudaCompatibleBegin",
    "hipDeviceAttributeCudaCompatibleEnd",
    "hipDeviceAttributeVendorSpecificBegin",
    "hipFuncAttributeMax",
    "hipGraphNodeTypeCount",
    "hipJitNumInputTypes",
    "hipJitNumLegacyInputTypes",
    "hipJitOptionNumOptions",
    "hipLaunchAttributeMax",
    "hipLimitRange",
    "hipMemAllocationTypeMax",
    "hipMemRangeFlagsMax",
    "hipMemRangeHandleTypeMax",
    "hipMemcpyOperandTypeMax",
    "hipMemcpySrcAccessOrderMax",
];

/// The enums whose values are bits to combine.
const FLAG_SETS: &[&str] = &[
    "hipFlushGPUDirectRDMAWritesOptions",
    "hipGraphDebugDotFlags",
    "hipGraphInstantiateFlags",
    "hipGraphicsRegisterFlags",
    "hipMemRangeFlags",
    "hipMemcpyFlags",
    "hipUserObjectFlags",
    "hipUserObjectRetainFlags",
];

pub(crate) fn write(
    out: &mut String,
    name: &str,
    doc: &str,
    values: &[(String, i64)],
) -> Result<()> {
    let (mut distinct, mut others) = (Vec::<(&str, i64)>::new(), Vec::new());
    for (name, value) in values {
        let is_new = distinct.iter().all(|(_, other)| other != value);
        if is_new && !MARKERS.contains(&name.as_str()) {
            distinct.push((name, *value));
        } else {
            others.push((name, value));
        }
    }
    let rust_name = match RUST_NAMES.iter().find(|(c_name, _)| *c_name == name) {
        Some((_, rust_name)) => (*rust_name).into(),
        None => name.trim_start_matches("hip").trim_end_matches("_t").to_upper_camel_case(),
    };
    let shared = [shared_prefix(&distinct)];
    let listed = PREFIXES.iter().find(|(c_name, _)| *c_name == name);
    let prefixes = listed.map_or(&shared[..], |(_, prefixes)| prefixes);
    let is_flags = FLAG_SETS.contains(&name);

    writeln!(out, "c_enum! {{\n    /// {doc}")?;
    writeln!(out, "    {name} => {} {rust_name} {{", if is_flags { "flags" } else { "enum" })?;
    for (c_name, value) in distinct {
        let short =
            prefixes.iter().find_map(|prefix| c_name.strip_prefix(prefix)).unwrap_or(c_name);
        let variant = if is_flags { short.to_shouty_snake_case() } else { camel_case(short) };
        writeln!(out, "        {variant}: {c_name} = {value},")?;
    }
    if !others.is_empty() {
        writeln!(out, "    }} also {{")?;
        others.iter().try_for_each(|(name, value)| writeln!(out, "        {name} = {value},"))?;
    }
    Ok(writeln!(out, "    }}\n}}")?)
}

/// The whole words that every name starts with.
fn shared_prefix<'a>(values: &[(&'a str, i64)]) -> &'a str {
    let first = values[0].0;
    let ends_a_word = |name: &str, at: usize| {
        let (before, after) = (name.as_bytes()[at - 1], name.as_bytes()[at]);
        after.is_ascii_uppercase() && (before == b'_' || before.is_ascii_lowercase())
    };
    let is_shared = |&at: &usize| {
        let fits = |name: &str| name.len() > at && name.starts_with(&first[..at]);
        values.iter().all(|(name, _)| fits(name) && ends_a_word(name, at))
    };
    &first[..(1..first.len()).rfind(is_shared).unwrap_or(0)]
}

/// Words such as `32F` and `BC6H` keep their capitals.
fn camel_case(name: &str) -> String {
    if name.contains(|c: char| c.is_ascii_lowercase()) {
        return name.into();
    }
    let word = |word: &str| {
        let is_code = word.contains(|c: char| c.is_ascii_digit()) && !word.starts_with("INT");
        if word == "PITCH2D" {
            "Pitch2D".into()
        } else if is_code {
            word.into()
        } else {
            word.to_upper_camel_case()
        }
    };
    name.split('_').map(word).collect()
}
