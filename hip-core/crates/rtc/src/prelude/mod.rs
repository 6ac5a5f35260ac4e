//! What a source can use without including anything.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libloading::Library;

use crate::Result;
use crate::compiler::{library_paths, rocm_folders};
use crate::options::Options;
use crate::scratch::Scratch;

const BUILTINS: [&str; 2] = ["libhiprtc-builtins.so.7", "libhiprtc-builtins.so.6"];
const OWN: &str = concat!(
    include_str!("language.h"),
    include_str!("math.h"),
    include_str!("half.h"),
    include_str!("printf.h")
);
/// The headers that every prelude covers. Sources often include them all the same.
const COVERED: [&str; 2] = ["hip/hip_runtime.h", "hip/hip_fp16.h"];
const VERSION: [&str; 3] =
    ["-DHIP_VERSION_MAJOR=7", "-DHIP_VERSION_MINOR=2", "-DHIP_VERSION_PATCH=53211"];

pub(crate) enum Prelude {
    /// The text in AMD's `libhiprtc-builtins`.
    Builtins(Vec<u8>),
    /// HIP's headers.
    Headers,
    /// Ours, which needs nothing but the compiler.
    Own,
}

/// The preludes on this machine, best first.
pub(crate) fn all() -> &'static [Prelude] {
    static FOUND: LazyLock<Vec<Prelude>> = LazyLock::new(|| {
        let builtins = library_paths(&BUILTINS).iter().find_map(|path| read_builtins(path));
        let headers = hip_prefix().map(|_| Prelude::Headers);
        [builtins.map(Prelude::Builtins), headers, Some(Prelude::Own)]
            .into_iter()
            .flatten()
            .collect()
    });
    &FOUND
}

/// The folder that holds `include/hip`.
fn hip_prefix() -> Option<PathBuf> {
    rocm_folders().into_iter().find(|folder| folder.join("include/hip/hip_runtime.h").exists())
}

fn read_builtins(path: &Path) -> Option<Vec<u8>> {
    // SAFETY: the library holds only these two symbols: a text, and right after it its length.
    unsafe {
        let library = Library::new(path).ok()?;
        let text = *library.get::<*const u8>(b"__hipRTC_header").ok()?;
        let length = library.get::<*const u32>(b"__hipRTC_header_size").ok()?.read_unaligned();
        Some(std::slice::from_raw_parts(text, length as usize).to_vec())
    }
}

impl Prelude {
    pub(crate) fn needs_device_libraries(&self) -> bool {
        !matches!(self, Self::Own)
    }

    /// Writes its files, and gives the flags that use them.
    pub(crate) fn install(&self, scratch: &Scratch, options: &Options) -> Result<Vec<String>> {
        let on_request = options.without_prelude;
        let mut flags = vec!["--hip-version=7.2.0".to_owned()];
        let prefix = hip_prefix().filter(|_| self.needs_device_libraries());
        // Not -isystem, which would put /usr/include ahead of the C++ library's own headers.
        let headers = prefix.iter().map(|prefix| format!("-idirafter{}/include", prefix.display()));
        flags.extend(headers);
        if let Some(prefix) = prefix.filter(|_| on_request) {
            flags.push(format!("--rocm-path={}", prefix.display()));
            return Ok(flags);
        }

        let text = match self {
            Self::Builtins(text) => text,
            Self::Headers => include_bytes!("headers.h").as_slice(),
            Self::Own => OWN.as_bytes(),
        };
        // As a system header, it draws no warning from the program's own options.
        let mut before = "#pragma once\n#pragma clang system_header\n".to_owned();
        let mut after = String::new();
        // -DN=4 must not reach a parameter called N. The macros that steer HIP's headers have an
        // underscore, or are NDEBUG.
        for name in options.macros().filter(|name| !name.contains('_') && *name != "NDEBUG") {
            before += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
            after += &format!("\n#pragma pop_macro(\"{name}\")\n");
        }
        let text = [before.as_bytes(), text, after.as_bytes()].concat();
        let file = scratch.write("prelude/hiprtc_runtime.h", &text)?;
        if !matches!(self, Self::Headers) {
            for name in COVERED {
                scratch.write(format!("prelude/{name}"), b"#include \"../hiprtc_runtime.h\"\n")?;
            }
            flags.extend(VERSION.map(String::from));
        }
        // HIP's real headers clash with our prelude, so its stand-ins must be found first. comgr
        // puts those under ROCM_PATH ahead of any -isystem, and a program may name them with -I.
        let search = if matches!(self, Self::Own) { "-I" } else { "-isystem" };
        flags.push(format!("{search}{}/prelude", scratch.path().display()));
        flags.extend(["-nogpuinc", "-D__HIPCC_RTC__"].map(String::from));
        if !on_request {
            flags.extend(["-include".into(), file.display().to_string()]);
        }
        Ok(flags)
    }
}
