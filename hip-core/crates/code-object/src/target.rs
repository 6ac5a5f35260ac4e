//! Target ids, and which code runs on which device.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A processor and its feature settings, such as `gfx90a:sramecc+:xnack-`.
///
/// For code, a feature that is `None` means "either way". For a device it means "absent".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// `gfx1100`, or a family such as `gfx11-generic`.
    pub processor: String,
    /// Whether SRAM is error-corrected.
    pub sramecc: Option<bool>,
    /// Whether faulting accesses are replayed.
    pub xnack: Option<bool>,
}

/// Each processor's `EF_AMDGPU_MACH` value, name and generic family.
const PROCESSORS: &[(u8, &str, &str)] = &[
    (0x2a, "gfx803", ""),
    (0x2c, "gfx900", "gfx9-generic"),
    (0x2d, "gfx902", "gfx9-generic"),
    (0x2e, "gfx904", "gfx9-generic"),
    (0x2f, "gfx906", "gfx9-generic"),
    (0x30, "gfx908", ""),
    (0x31, "gfx909", "gfx9-generic"),
    (0x32, "gfx90c", "gfx9-generic"),
    (0x3f, "gfx90a", ""),
    (0x40, "gfx940", ""),
    (0x4b, "gfx941", ""),
    (0x4c, "gfx942", "gfx9-4-generic"),
    (0x4f, "gfx950", "gfx9-4-generic"),
    (0x33, "gfx1010", "gfx10-1-generic"),
    (0x34, "gfx1011", "gfx10-1-generic"),
    (0x35, "gfx1012", "gfx10-1-generic"),
    (0x42, "gfx1013", "gfx10-1-generic"),
    (0x36, "gfx1030", "gfx10-3-generic"),
    (0x37, "gfx1031", "gfx10-3-generic"),
    (0x38, "gfx1032", "gfx10-3-generic"),
    (0x39, "gfx1033", "gfx10-3-generic"),
    (0x3e, "gfx1034", "gfx10-3-generic"),
    (0x3d, "gfx1035", "gfx10-3-generic"),
    (0x45, "gfx1036", "gfx10-3-generic"),
    (0x41, "gfx1100", "gfx11-generic"),
    (0x46, "gfx1101", "gfx11-generic"),
    (0x47, "gfx1102", "gfx11-generic"),
    (0x44, "gfx1103", "gfx11-generic"),
    (0x43, "gfx1150", "gfx11-generic"),
    (0x4a, "gfx1151", "gfx11-generic"),
    (0x55, "gfx1152", "gfx11-generic"),
    (0x58, "gfx1153", "gfx11-generic"),
    (0x48, "gfx1200", "gfx12-generic"),
    (0x4e, "gfx1201", "gfx12-generic"),
    (0x49, "gfx1250", ""),
    (0x51, "gfx9-generic", ""),
    (0x5f, "gfx9-4-generic", ""),
    (0x52, "gfx10-1-generic", ""),
    (0x53, "gfx10-3-generic", ""),
    (0x54, "gfx11-generic", ""),
    (0x59, "gfx12-generic", ""),
];

impl Target {
    /// The target of the software GPU and of the NVIDIA translator.
    pub fn gfx1100() -> Self {
        Self { processor: "gfx1100".into(), sramecc: None, xnack: None }
    }

    /// Reads an ELF header's `e_flags`, or `None` if the processor is newer than this crate.
    pub(crate) fn from_elf_flags(flags: u32) -> Option<Self> {
        let feature = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
        let &(_, name, _) = PROCESSORS.iter().find(|row| row.0 == flags as u8)?;
        Some(Self { processor: name.into(), xnack: feature(8), sramecc: feature(10) })
    }

    /// How well code for this target suits `device`: higher is better, `None` does not run.
    pub fn fit(&self, device: &Self) -> Option<u32> {
        let mut score = if self.processor == device.processor {
            4
        } else {
            let &(_, _, family) = PROCESSORS.iter().find(|row| row.1 == device.processor)?;
            (family == self.processor).then_some(0)?
        };
        for (code, device) in [(self.sramecc, device.sramecc), (self.xnack, device.xnack)] {
            if code.is_some() {
                score += (code == device).then_some(1)?;
            }
        }
        Some(score)
    }
}

/// Accepts a target id, with or without the `amdgcn-amd-amdhsa--` that ISA names start with.
impl FromStr for Target {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        let unsupported = || Error::Unsupported(format!("the target `{id}`"));
        let bare = id.strip_prefix("amdgcn-amd-amdhsa").unwrap_or(id);
        let mut parts = bare.trim_start_matches("-unknown").trim_start_matches('-').split(':');
        let processor = parts.next().filter(|p| p.starts_with("gfx")).ok_or_else(unsupported)?;
        let mut target = Self { processor: processor.into(), sramecc: None, xnack: None };
        for feature in parts {
            match feature {
                "sramecc+" | "sramecc-" => target.sramecc = Some(feature.ends_with('+')),
                "xnack+" | "xnack-" => target.xnack = Some(feature.ends_with('+')),
                _ => return Err(unsupported()),
            }
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
