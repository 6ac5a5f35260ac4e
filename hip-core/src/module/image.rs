//! Tells what kind of image a module is loaded from, and how long one behind a bare pointer is.

use std::ffi::{CStr, c_void};
use std::fmt;

use crate::error::{Code, Error, Result};

const NVIDIA_FAT_BINARY: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
pub(super) const ELF: &[u8] = b"\x7fELF";
const EM_CUDA: u64 = 190;

/// NVIDIA's formats, which its driver loads as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nvidia {
    Ptx,
    Cubin,
    FatBinary,
}

impl fmt::Display for Nvidia {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ptx => "PTX",
            Self::Cubin => "a cubin",
            Self::FatBinary => "a CUDA fat binary",
        })
    }
}

/// `prefix(n)` gives the image's first `n` bytes, or all if it knows that there are fewer.
type Prefix<'f, 'a> = &'f dyn Fn(usize) -> &'a [u8];

/// Reads a little-endian field, or 0 beyond the end.
fn field(prefix: Prefix, offset: usize, width: usize) -> u64 {
    let bytes = prefix(offset + width).get(offset..).unwrap_or_default();
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Nvidia {
    pub(super) fn detect(prefix: Prefix) -> Option<Self> {
        match prefix(4) {
            ELF => (field(prefix, 18, 2) == EM_CUDA).then_some(Self::Cubin),
            magic if magic == NVIDIA_FAT_BINARY => Some(Self::FatBinary),
            // PTX starts with white space, a comment or its `.version`.
            [b' ' | b'\t' | b'\r' | b'\n' | b'/' | b'.', rest @ ..]
                if rest
                    .iter()
                    .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) =>
            {
                Some(Self::Ptx)
            }
            _ => None,
        }
    }

    /// The length that a binary image's header claims, which the driver will trust.
    pub(super) fn claimed_length(self, prefix: Prefix) -> usize {
        let at = |offset, width| field(prefix, offset, width) as usize;
        match self {
            Self::Ptx => 0,
            Self::FatBinary => at(8, 8).saturating_add(at(6, 2)).max(16),
            // The tables of segments and sections come last.
            Self::Cubin => {
                let segments = at(32, 8).saturating_add(at(54, 2) * at(56, 2));
                segments.max(at(40, 8).saturating_add(at(58, 2) * at(60, 2))).max(64)
            }
        }
    }
}

/// The whole image that starts at `start`.
///
/// # Safety
/// `start` points to an image that is as long as its headers say, or to text that ends with a NUL.
pub(super) unsafe fn delimit<'a>(start: *const c_void) -> Result<&'a [u8]> {
    // SAFETY: only lengths that the image itself claims are asked for.
    let prefix = |length| unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) };
    Ok(match Nvidia::detect(&prefix) {
        // SAFETY: text ends with a NUL.
        Some(Nvidia::Ptx) => unsafe { CStr::from_ptr(start.cast()) }.to_bytes(),
        Some(binary) => prefix(binary.claimed_length(&prefix).min(isize::MAX as usize)),
        None => code_object::delimit(prefix).map_err(refusal)?,
    })
}

/// The HIP error for an image that cannot be used.
pub(crate) fn refusal(error: code_object::Error) -> Error {
    let code = match error {
        code_object::Error::NoCodeForDevice { .. } => Code::NoBinaryForGpu,
        _ => Code::InvalidImage,
    };
    Error::new(code, error.to_string())
}
