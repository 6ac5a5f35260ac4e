//! Why an image cannot be used.

use crate::Target;

/// Why an image cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes are not in any format that holds AMD GPU code.
    #[error("not an AMD GPU code object or offload bundle: {0}")]
    Foreign(String),
    /// The image ends before something that its headers describe.
    #[error("the image is truncated: {what} ends at byte {needed}, but there are only {length}")]
    Truncated {
        /// The part that is cut short.
        what: &'static str,
        /// Where that part ends.
        needed: u64,
        /// Where the image ends.
        length: u64,
    },
    /// The image contradicts itself or its format.
    #[error("the image is damaged: {0}")]
    Malformed(String),
    /// The image is well formed, but of a version or kind that is not supported.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A part of the image is beyond one of the limits that bound the cost of reading it.
    #[error("{what} takes {size} bytes, more than the limit of {limit}")]
    TooLarge {
        /// The part.
        what: String,
        /// The bytes that it takes, or claims.
        size: u64,
        /// The most that it may.
        limit: u64,
    },
    /// Nothing in the image runs on the device.
    #[error("no code for {device}: the image holds {}", list(held))]
    NoCodeForDevice {
        /// The device's target.
        device: String,
        /// The targets that the image holds.
        held: Vec<String>,
    },
    /// A bundle's entry for the device is cut short.
    #[error("the bundle is truncated at {length} of {needed} bytes; it lists {}", list(held))]
    TruncatedBundle {
        /// Where the entry ends.
        needed: u64,
        /// Where the bundle ends.
        length: u64,
        /// The targets that the bundle lists.
        held: Vec<String>,
    },
    /// The code refers to a symbol that it does not define.
    #[error("the code object refers to the undefined symbol `{0}`")]
    UndefinedSymbol(String),
}

impl Error {
    pub(crate) fn foreign(image: &[u8]) -> Self {
        Self::Foreign(match &image[..image.len().min(4)] {
            b"BC\xc0\xde" => "it is LLVM bitcode, which must be linked first".into(),
            start => format!("it starts with \"{}\"", start.escape_ascii()),
        })
    }

    pub(crate) fn too_large(what: impl Into<String>, size: u64, limit: u64) -> Self {
        Self::TooLarge { what: what.into(), size, limit }
    }

    pub(crate) fn no_code(device: &Target, held: impl IntoIterator<Item = String>) -> Self {
        Self::NoCodeForDevice { device: device.to_string(), held: held.into_iter().collect() }
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

fn list(targets: &[String]) -> String {
    if targets.is_empty() { "no GPU code".into() } else { targets.join(", ") }
}
