//! The text of findings.
//!
//! Each is one write to standard error. Its first line is `HIP_CHECK: KIND: ...` and the rest are
//! indented, which tools rely on.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::ledger::{Block, Entry};
use super::{Action, Site, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    OutOfBounds,
    UseAfterFree,
    IllegalAccess,
    Race,
    Unwritten,
    Leak,
}

impl Finding {
    fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::UseAfterFree => "use-after-free",
            Self::IllegalAccess => "illegal-access",
            Self::Race => "race",
            Self::Unwritten => "uninitialized",
            Self::Leak => "leak",
        }
    }

    pub(super) fn print(self, lines: &[String]) {
        let text = format!("HIP_CHECK: {}: {}\n", self.name(), lines.join("\n    "));
        std::io::stderr().write_all(text.as_bytes()).ok();
    }

    /// Whether this is the first time at `site`. It is quick, unlike [`Self::is_new_in_source`].
    pub(super) fn is_new_at(self, site: &Site) -> bool {
        let bit = 1 << self as u8;
        site.reported.load(Relaxed) & bit == 0 && site.reported.fetch_or(bit, Relaxed) & bit == 0
    }

    /// Whether this is the first time at a place, which unrolling may have made many sites of.
    pub(super) fn is_new_in_source(self, subject: &Subject, place: &[String]) -> bool {
        static SEEN: Mutex<BTreeSet<(Finding, String, Vec<String>)>> = Mutex::new(BTreeSet::new());
        SEEN.lock().insert((self, subject.symbol.clone(), place.to_vec()))
    }
}

/// Reports an allocation that the program never freed.
pub fn leak(entry: &Entry) {
    Finding::Leak.print(&[format!("{} was never freed", entry.0)]);
}

pub(super) fn demangle(symbol: &str) -> String {
    // A short name such as `f` is also the mangling of a type.
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok());
    parsed.flatten().and_then(|parsed| parsed.demangle().ok()).unwrap_or_else(|| symbol.into())
}

pub(super) fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// As in "read of 4 bytes".
pub(super) fn access(site: &Site) -> String {
    let action = match site.action {
        Action::Read => "read",
        Action::Write => "write",
        Action::Atomic => "atomic update",
    };
    format!("{action} of {}", bytes(site.len().into()))
}

/// The lines that say where the instruction at `offset` comes from.
pub(super) fn place(subject: &Subject, offset: u32) -> Vec<String> {
    let source = subject.module.source(offset);
    if source.is_empty() {
        return vec![format!(
            "at offset {offset:#x} of the code object (compile with -g for lines)"
        )];
    }
    let prefixes = std::iter::once("at").chain(std::iter::repeat("inlined at"));
    prefixes.zip(source).map(|(prefix, line)| format!("{prefix} {line}")).collect()
}

/// Where `len` bytes at `offset` lie, from the start of `what`, which has `size` bytes.
pub(super) fn position(offset: i64, len: u32, size: u64, what: &str) -> String {
    let Ok(offset) = u64::try_from(offset) else {
        return format!("{} before the start of {what}", bytes(offset.unsigned_abs()));
    };
    match (offset + u64::from(len)).saturating_sub(size) {
        0 => format!("{} into {what}", bytes(offset)),
        over if offset < size => {
            format!("{} into {what}, and runs {} past its end", bytes(offset), bytes(over))
        }
        _ => format!("{} past the end of {what}", bytes(offset - size)),
    }
}

/// [`position`] for an allocation.
pub(super) fn position_by(block: &Block, address: u64, len: u32) -> String {
    let (start, end) = (block.bytes.start, block.bytes.end);
    position(address.wrapping_sub(start) as i64, len, end - start, &block.to_string())
}
