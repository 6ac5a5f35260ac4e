//! The environment variables that the runtime obeys, read once.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::BackendKind;

/// A variable as the manual and `HIP_PRINT_ENV` describe it.
struct Variable {
    name: &'static str,
    default: &'static str,
    meaning: &'static str,
}

/// Declares [`Config`] from one row for each variable: its meaning, field, name, default and parser.
macro_rules! variables {
    ($(#[doc = $meaning:literal] $field:ident: $type:ty = $name:literal, $default:literal, $parse:expr;)*) => {
        /// The value of every variable.
        #[derive(Debug, PartialEq)]
        pub(crate) struct Config {
            $(#[doc = $meaning] pub(crate) $field: $type,)*
        }

        const VARIABLES: &[Variable] =
            &[$(Variable { name: $name, default: $default, meaning: $meaning.trim_ascii() }),*];

        impl Config {
            fn read(reader: &mut Reader) -> Self {
                Self { $($field: reader.read($name, $default, $parse),)* }
            }
        }
    };
}

variables! {
    /// What runs the kernels: `auto`, `rocr`, `cuda` or `soft`.
    backend: Choice = "HIP_BACKEND", "auto", |text| Ok(Choice::parse(text));
    /// How many software GPUs there are, from 0 to 64.
    soft_devices: usize = "HIP_SOFT_DEVICES", "1", |text| number(text, 0..=64);
    /// MiB of memory in each software GPU. `auto` divides half of the host's among them.
    soft_memory_mib: Option<usize> = "HIP_SOFT_MEMORY", "auto", |text| number_or_auto(text, 64..=1 << 20);
    /// `1` checks kernels for bad addresses and races. `all` adds leaks and uninitialized reads.
    check: Checks = "HIP_CHECK", "0", Checks::parse;
    /// The ordinals or UUIDs of the devices that show, in order. Empty means none.
    visible_devices: Option<String> = "HIP_VISIBLE_DEVICES", "", text;
    /// Takes the place of `HIP_VISIBLE_DEVICES` if that is not set.
    cuda_visible_devices: Option<String> = "CUDA_VISIBLE_DEVICES", "", text;
    /// Every command has finished when its call returns.
    launch_blocking: bool = "HIP_LAUNCH_BLOCKING", "0", switch;
    /// Prints every variable, its value and its meaning at start-up.
    print_env: bool = "HIP_PRINT_ENV", "0", switch;
    /// Prints each call with its arguments and its result.
    trace_api: bool = "HIP_TRACE_API", "0", switch;
    /// Writes a timeline of calls, kernels and copies to this file. `%p` becomes the process id.
    trace_file: Option<String> = "HIP_TRACE_FILE", "", text;
    /// A mask of debug topics: api 1, sync 2, mem 4, copy 8, signal 16, copy detail 32.
    debug_topics: usize = "HIP_DB", "0", |text| number(text, 0..=63);
    /// KiB in each staging buffer, through which pageable memory is copied.
    staging_kib: usize = "HIP_STAGING_SIZE", "2048", |text| number(text, 1..=1 << 20);
    /// How many staging buffers a copy uses in each direction. `auto` is 4, or 16 where threads share the work.
    staging_buffers: Option<usize> = "HIP_STAGING_BUFFERS", "auto", |text| number_or_auto(text, 1..=64);
    /// The most threads that share the host's side of a large copy. They take at most half of the cores.
    staging_threads: usize = "HIP_STAGING_THREADS", "8", |text| number(text, 1..=64);
    /// Pins pageable memory for a copy instead of staging it.
    pin_in_place: bool = "HIP_PININPLACE", "0", switch;
    /// The folder for kernels that have been compiled for NVIDIA GPUs, in place of the user's cache.
    kernel_cache: Option<String> = "HIP_KERNEL_CACHE_DIR", "", text;
    /// The most MiB of compiled kernels to keep. `0` keeps none.
    kernel_cache_mib: usize = "HIP_KERNEL_CACHE_SIZE", "1024", |text| number(text, 0..=1 << 20);
    /// How many signals a new stream starts with. The pool grows.
    stream_signals: usize = "HIP_STREAM_SIGNALS", "2", |text| number(text, 0..=4096);
    /// A kernel that follows a copy waits for it on the host instead of on the device.
    host_kernel_dependency: bool = "HIP_DISABLE_HW_KERNEL_DEP", "0", switch;
    /// A copy that follows other work waits for it on the host instead of on the device.
    host_copy_dependency: bool = "HIP_DISABLE_HW_COPY_DEP", "0", switch;
}

/// What `HIP_BACKEND` asks for.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum Choice {
    #[default]
    Auto,
    Only(BackendKind),
    /// A misspelt name must not fall back any more than a correct one does.
    Unknown(String),
}

impl Choice {
    fn parse(text: &str) -> Self {
        match BackendKind::ALL.into_iter().find(|kind| text.eq_ignore_ascii_case(kind.name())) {
            Some(kind) => Self::Only(kind),
            None if text.eq_ignore_ascii_case("auto") => Self::Auto,
            None => Self::Unknown(text.into()),
        }
    }
}

/// What `HIP_CHECK` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Checks {
    #[default]
    Off,
    Accesses,
    All,
}

impl Checks {
    fn parse(text: &str) -> Parsed<Self> {
        match switch(text) {
            Ok(on) => Ok(if on { Self::Accesses } else { Self::Off }),
            Err(_) if text.eq_ignore_ascii_case("all") => Ok(Self::All),
            Err(_) => Err("0, 1 or all".into()),
        }
    }
}

/// A value, or what was expected instead.
type Parsed<T> = Result<T, String>;

/// Decimal, or hexadecimal after `0x`.
fn number(text: &str, range: RangeInclusive<usize>) -> Parsed<usize> {
    let value = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => usize::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let wanted = || format!("a number from {} to {}", range.start(), range.end());
    value.ok().filter(|value| range.contains(value)).ok_or_else(wanted)
}

fn number_or_auto(text: &str, range: RangeInclusive<usize>) -> Parsed<Option<usize>> {
    (!text.eq_ignore_ascii_case("auto")).then(|| number(text, range)).transpose()
}

/// Any number but zero is on, as in AMD's runtime.
fn switch(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        other => number(other, 0..=usize::MAX).map(|value| value != 0).or(Err("0 or 1".into())),
    }
}

fn text(text: &str) -> Parsed<Option<String>> {
    Ok(Some(text.into()))
}

/// Reads variables, and keeps what it has to say about them.
struct Reader<'a> {
    get: &'a dyn Fn(&str) -> Option<String>,
    /// A line for each value that could not be read.
    complaints: Vec<String>,
    /// The text of each variable's value, if it has one.
    in_force: Vec<Option<String>>,
}

impl<'a> Reader<'a> {
    fn new(get: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { get, complaints: Vec::new(), in_force: Vec::new() }
    }

    /// A variable with no default may be empty. For any other, empty means the default.
    fn read<T: Default>(
        &mut self,
        name: &str,
        default: &str,
        parse: impl Fn(&str) -> Parsed<T>,
    ) -> T {
        let given = (self.get)(name);
        let given =
            given.as_deref().map(unquoted).filter(|text| !text.is_empty() || default.is_empty());
        for text in given.into_iter().chain(Some(default).filter(|text| !text.is_empty())) {
            match parse(text) {
                Ok(value) => {
                    self.in_force.push(Some(text.into()));
                    return value;
                }
                Err(wanted) => {
                    self.complaints.push(format!("ignoring {name}={text:?}: expected {wanted}"))
                }
            }
        }
        self.in_force.push(None);
        T::default()
    }

    /// What `HIP_PRINT_ENV` prints.
    fn listing(&self) -> impl Iterator<Item = String> {
        VARIABLES.iter().zip(&self.in_force).map(|(Variable { name, meaning, default }, value)| {
            let setting = value
                .as_ref()
                .map_or(format!("{name} is not set"), |value| format!("{name}={value}"));
            let is_changed =
                value.as_ref().is_some_and(|value| value != default && !default.is_empty());
            let default =
                if is_changed { format!(" The default is {default}.") } else { String::new() };
            format!("{setting:32} {meaning}{default}")
        })
    }
}

/// `text` without the spaces and the quotes that files of settings leave around a value.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).map_or(text, str::trim)
}

/// The process's configuration.
pub(crate) static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let get = |name: &str| std::env::var_os(name).map(|text| text.to_string_lossy().into_owned());
    let mut reader = Reader::new(&get);
    let config = Config::read(&mut reader);
    reader.complaints.iter().for_each(|line| notify(line));
    if config.print_env {
        reader.listing().for_each(|line| notify(&line));
    }
    config
});

/// Tells the user one line. Unlike `eprintln!`, it does not panic when stderr is closed.
pub(crate) fn notify(line: &str) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("hip: {line}\n").as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variable: &str, value: &str) -> (Config, Vec<String>) {
        let get = |name: &str| (name == variable).then(|| value.into());
        let mut reader = Reader::new(&get);
        (Config::read(&mut reader), reader.complaints)
    }

    #[test]
    fn a_back_end_is_named_in_any_case_and_empty_means_auto() {
        assert_eq!(with("HIP_BACKEND", " Soft ").0.backend, Choice::Only(BackendKind::Soft));
        assert_eq!(with("HIP_BACKEND", "").0.backend, Choice::Auto);
        assert_eq!(with("HIP_BACKEND", "rocm").0.backend, Choice::Unknown("rocm".into()));
    }

    #[test]
    fn an_unreadable_value_gets_one_line_and_the_default() {
        let (config, complaints) = with("HIP_SOFT_DEVICES", "two");
        assert_eq!(config.soft_devices, 1);
        assert_eq!(
            complaints,
            [r#"ignoring HIP_SOFT_DEVICES="two": expected a number from 0 to 64"#]
        );
    }

    #[test]
    fn every_variable_with_a_number_or_a_switch_names_a_value_that_it_cannot_read() {
        let has_number = |variable: &&Variable| variable.default.parse::<u32>().is_ok();
        for Variable { name, .. } in VARIABLES.iter().filter(has_number) {
            for value in ["1,5", "-1", "64k", "99999999999999999999999"] {
                let (config, complaints) = with(name, value);
                assert_eq!(config, with("", "").0);
                assert!(
                    matches!(&complaints[..], [line] if line.contains(&format!("{name}=\"{value}\"")))
                );
            }
        }
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for on in ["1", "2", " 1\r", "\"1\"", "'true'", "ON", "Yes", "+1"] {
            assert!(with("HIP_TRACE_API", on).0.trace_api, "{on:?}");
        }
        for off in ["0", "", "\"\"", "off", "False", "00"] {
            assert_eq!(with("HIP_TRACE_API", off), with("", ""), "{off:?}");
        }
        assert_eq!(with("HIP_DB", "0x2A").0.debug_topics, 42);
    }

    #[test]
    fn an_empty_list_of_devices_differs_from_none() {
        assert_eq!(with("HIP_VISIBLE_DEVICES", "''").0.visible_devices.as_deref(), Some(""));
        assert_eq!(with("", "").0.visible_devices, None);
    }

    #[test]
    fn the_manual_has_the_same_table() {
        let row = |Variable { name, default, meaning }: &Variable| match *default {
            "" => format!("| `{name}` | not set | {meaning} |\n"),
            _ => format!("| `{name}` | `{default}` | {meaning} |\n"),
        };
        let table: String = VARIABLES.iter().map(row).collect();
        let manual = include_str!("../../docs/configuration.md");
        assert!(
            manual.contains(&format!("--- |\n{table}\n")),
            "the manual's rows should be:\n{table}"
        );
    }
}
