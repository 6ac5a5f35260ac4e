//! The functions of `libamdhip64` and `libhiprtc`, and the symbol version of each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, Sym};
use object::{LittleEndian, elf};

/// The name that programs record and the dynamic linker looks for.
pub const SONAME: &str = "libamdhip64.so.7";

/// The functions that this library has and AMD's lacks.
pub const EXTENSIONS: &[(&str, &str)] = &[
    ("hipExtArrayGetSparseProperties", "hip_rust_1"),
    ("hipExtDeviceGetNativeHandle", "hip_rust_1"),
    ("hipExtGetLastErrorMessage", "hip_rust_1"),
    ("hipExtMipmappedArrayGetSparseProperties", "hip_rust_1"),
    ("hipExtStreamGetNativeHandle", "hip_rust_1"),
];

/// Symbol versions, by function.
pub type Exports = BTreeMap<String, String>;

/// What AMD's HIP 7.2 exports.
pub fn amd() -> Exports {
    let lines = include_str!("../exports.txt").lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, version)| (name.into(), version.into())).collect()
}

/// Everything that this library may export.
pub fn allowed() -> Exports {
    let extensions = EXTENSIONS.iter().map(|&(name, version)| (name.into(), version.into()));
    amd().into_iter().chain(extensions).collect()
}

/// The soname of the run-time compiler.
pub const RTC_SONAME: &str = "libhiprtc.so.7";

/// What AMD's `libhiprtc.so.7` exports. Its symbols have no version.
pub fn rtc() -> Exports {
    let names = "AddNameExpression CompileProgram CreateProgram DestroyProgram GetBitcode \
                 GetBitcodeSize GetCode GetCodeSize GetErrorString GetLoweredName GetProgramLog \
                 GetProgramLogSize LinkAddData LinkAddFile LinkComplete LinkCreate LinkDestroy Version";
    names.split(' ').map(|name| (format!("hiprtc{name}"), String::new())).collect()
}

/// The sonames that programs built for HIP 6 record: the runtime's, and the compiler's.
pub const SONAMES_6: [&str; 2] = ["libamdhip64.so.6", "libhiprtc.so.6"];

/// What `libamdhip64.so.6` exports: the functions of HIP 6.4, which include the compiler's.
pub fn hip_6() -> Exports {
    let mut exports = allowed();
    exports.retain(|_, version| version != "hip_6.5" && !version.starts_with("hip_7."));
    // HIP 6 declares it with other parameters, and never defined it.
    exports.remove("hipDeviceGetTexture1DLinearMaxWidth");
    for name in rtc().into_keys().chain(["__gnu_f2h_ieee".into(), "__gnu_h2f_ieee".into()]) {
        let version = if name.starts_with("hiprtcGetBitcode") { "hip_5.3" } else { "hip_4.2" };
        exports.insert(name, version.into());
    }
    exports
}

/// What a shared library offers to the dynamic linker.
#[derive(Debug, Default)]
pub struct Interface {
    /// Its `DT_SONAME`.
    pub soname: String,
    /// Each symbol that it defines. One with no version has an empty string.
    pub exports: Exports,
    /// Each symbol that it takes from another library.
    pub imports: BTreeSet<String>,
}

impl Interface {
    /// Reads a shared library or a program.
    pub fn of(library: &Path) -> Result<Self> {
        let context = || format!("cannot read {}", library.display());
        Self::parse(&fs::read(library).with_context(context)?).with_context(context)
    }

    fn parse(data: &[u8]) -> Result<Self> {
        let endian = LittleEndian;
        let file = ElfFile64::<LittleEndian>::parse(data)?;
        let (sections, symbols) = (file.elf_section_table(), file.elf_dynamic_symbol_table());
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut interface = Self::default();

        let (entries, _) = sections.dynamic(endian, data)?.context("it is not dynamic")?;
        let soname =
            entries.iter().find(|entry| entry.d_tag.get(endian) == u64::from(elf::DT_SONAME));
        if let Some(entry) = soname {
            let name = symbols.strings().get(entry.d_val.get(endian).try_into()?);
            interface.soname = text(name.ok().context("its soname is out of bounds")?);
        }

        let versions = sections.versions(endian, data)?.unwrap_or_default();
        for (index, symbol) in symbols.enumerate() {
            let section = symbol.st_shndx(endian);
            if section == elf::SHN_UNDEF {
                interface.imports.insert(text(symbols.symbol_name(endian, symbol)?));
            } else if section != elf::SHN_ABS {
                // The absolute symbols are the names of the versions themselves.
                let version = versions.version(versions.version_index(endian, index))?;
                let version = version.map(|version| text(version.name())).unwrap_or_default();
                interface.exports.insert(text(symbols.symbol_name(endian, symbol)?), version);
            }
        }
        Ok(interface)
    }

    /// The ways in which it could not stand in for AMD's library.
    pub fn faults(&self) -> Vec<String> {
        self.differences(SONAME, &allowed())
    }

    /// The ways in which it is not a library with this soname and just these exports.
    pub fn differences(&self, soname: &str, allowed: &Exports) -> Vec<String> {
        let mut faults = Vec::new();
        if self.soname != soname {
            faults.push(format!("the soname is {:?}, not {soname}", self.soname));
        }
        for (name, version) in &self.exports {
            match allowed.get(name) {
                None => faults.push(format!("{name} is exported, but is no function of HIP")),
                Some(want) if want != version => {
                    faults.push(format!("{name} has the version {version:?}, not {want}"));
                }
                Some(_) => {}
            }
        }
        let missing = allowed.keys().filter(|name| !self.exports.contains_key(*name));
        faults.extend(missing.map(|name| format!("{name} is not exported")));
        faults
    }
}
