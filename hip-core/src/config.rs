//! The environment variables that the runtime obeys, read once.

use std::sync::LazyLock;

use crate::BackendKind;

/// Declares [`Config`] from one row for each variable: its field, name, default and parser.
macro_rules! variables {
    ($($(#[$doc:meta])* $field:ident: $type:ty = $name:literal, $default:expr, $parse:expr;)*) => {
        /// The value of every variable.
        #[derive(Debug, PartialEq)]
        pub(crate) struct Config {
            $($(#[$doc])* pub(crate) $field: $type,)*
        }

        impl Config {
            #[cfg(test)]
            const NAMES: &[&str] = &[$($name),*];

            /// Reads every variable, and adds a line to `complaints` for each unreadable value.
            fn read(get: impl Fn(&str) -> Option<String>, complaints: &mut Vec<String>) -> Self {
                Self { $($field: read($name, get($name), $parse, complaints).unwrap_or($default),)* }
            }
        }
    };
}

variables! {
    /// Which back end to use.
    backend: Choice = "HIP_BACKEND", Choice::Auto, |text| Ok(Choice::parse(text));
    /// How many software GPUs there are.
    soft_devices: usize = "HIP_SOFT_DEVICES", 1, device_count;
}

/// What `HIP_BACKEND` asks for.
#[derive(Debug, PartialEq)]
pub(crate) enum Choice {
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

/// A value, or what was expected instead.
type Parsed<T> = Result<T, &'static str>;

fn device_count(text: &str) -> Parsed<usize> {
    text.parse().ok().filter(|&count| count <= 64).ok_or("a number from 0 to 64")
}

fn read<T>(
    name: &str,
    text: Option<String>,
    parse: impl Fn(&str) -> Parsed<T>,
    complaints: &mut Vec<String>,
) -> Option<T> {
    let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty())?;
    parse(text)
        .map_err(|wanted| complaints.push(format!("ignoring {name}={text:?}: expected {wanted}")))
        .ok()
}

/// The process's configuration.
pub(crate) static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let mut complaints = Vec::new();
    let get = |name: &str| std::env::var_os(name).map(|text| text.to_string_lossy().into_owned());
    let config = Config::read(get, &mut complaints);
    complaints.iter().for_each(|line| notify(line));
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
        let mut complaints = Vec::new();
        let config = Config::read(|name| (name == variable).then(|| value.into()), &mut complaints);
        (config, complaints)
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
    fn the_manual_lists_every_variable() {
        let manual = include_str!("../../docs/configuration.md");
        for name in Config::NAMES {
            assert!(manual.contains(&format!("| `{name}`")), "{name} is not in the manual");
        }
    }
}
