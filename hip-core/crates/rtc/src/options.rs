//! Sorts a program's options into those that steer the compilation and those that clang gets.

use code_object::Target;

use crate::{Error, Result};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Options {
    pub(crate) target: Option<Target>,
    /// Whether the result is bitcode, to be linked later.
    pub(crate) relocatable: bool,
    /// Whether the source includes HIP's headers itself.
    pub(crate) without_prelude: bool,
    pub(crate) flags: Vec<String>,
}

impl Options {
    pub(crate) fn parse(given: impl IntoIterator<Item = String>) -> Result<Self> {
        let mut options = Self::default();
        for option in given {
            match option.split_once('=').unwrap_or((&option, "")) {
                ("--offload-arch" | "--gpu-architecture", name) => {
                    // One code object has one target. As in AMD's library, it is the first.
                    options.target.get_or_insert(target(name)?);
                }
                ("-fgpu-rdc", _) => options.relocatable = true,
                ("-fno-gpu-rdc", _) => options.relocatable = false,
                ("--hiprtc-no-builtin-header", _) => options.without_prelude = true,
                ("" | "-hip-pch", "") => {}
                _ => options.flags.push(option),
            }
        }
        Ok(options)
    }

    /// The names that `-DNAME` flags define.
    pub(crate) fn macros(&self) -> impl Iterator<Item = &str> {
        let definitions = self.flags.iter().filter_map(|flag| flag.strip_prefix("-D"));
        let names = definitions.filter_map(|text| text.split(['=', '(']).next());
        names.filter(|name| !name.is_empty())
    }
}

pub(crate) fn target(name: &str) -> Result<Target> {
    name.parse().map_err(|_| {
        Error::Invalid(format!("`{name}` is not a target such as gfx1100 or gfx90a:xnack-"))
    })
}

/// The words of one of AMD's variables that add options to every compilation or link.
pub(crate) fn appended(variable: &str) -> Vec<String> {
    std::env::var(variable).unwrap_or_default().split_whitespace().map(String::from).collect()
}

#[test]
fn the_first_target_counts_and_other_flags_keep_their_order() {
    let given = [
        "-DA=1",
        "--gpu-architecture=gfx90a:xnack-",
        "-hip-pch",
        "",
        "--offload-arch=gfx942",
        "-O1",
    ];
    let options = Options::parse(given.map(String::from)).unwrap();
    assert_eq!(options.target.unwrap().to_string(), "gfx90a:xnack-");
    assert_eq!(options.flags, ["-DA=1", "-O1"]);
}
