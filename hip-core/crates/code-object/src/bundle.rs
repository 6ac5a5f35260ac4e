//! Clang offload bundles: a table of named entries, then their contents.

use std::ops::Range;

use crate::{Error, Result, Source, Target};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const TABLE: &str = "the bundle's table";

/// The most bytes in a table: room for ten thousand entries.
pub(crate) const TABLE_LIMIT: u64 = 1 << 20;

pub(crate) struct Entry<'a> {
    /// The id without its offload kind, such as `amdgcn-amd-amdhsa--gfx1100`.
    id: &'a str,
    start: u64,
    end: u64,
}

impl Entry<'_> {
    fn name(&self) -> String {
        self.id.parse::<Target>().map_or_else(|_| self.id.into(), |target| target.to_string())
    }
}

/// Reads the entries that hold device code, and the length of the bundle.
pub(crate) fn entries<'a>(source: Source<'_, 'a>) -> Result<(Vec<Entry<'a>>, u64)> {
    let magic = source.get(0, MAGIC.len() as u64, TABLE)?;
    if magic != MAGIC {
        return Err(Error::foreign(magic));
    }
    let count = source.uint(24, 8, TABLE)?;
    let (mut entries, mut at, mut length) = (Vec::new(), 32, 0);
    for index in 0..count {
        let start = source.uint(at, 8, TABLE)?;
        let size = source.uint(at + 8, 8, TABLE)?;
        let id_length = source.uint(at + 16, 8, TABLE)?;
        let malformed = || Error::Malformed(format!("entry {index} of the bundle has no valid id"));
        // Checking each id stops a damaged count or length from running on through memory.
        if id_length > 1024 {
            return Err(malformed());
        }
        let id = str::from_utf8(source.get(at + 24, id_length, TABLE)?).ok();
        let (kind, id) = id.and_then(|id| id.split_once('-')).ok_or_else(malformed)?;
        at += 24 + id_length;
        if at > TABLE_LIMIT {
            return Err(Error::too_large(TABLE, at, TABLE_LIMIT));
        }
        if kind != "host" && size != 0 {
            let end = start.saturating_add(size);
            entries.push(Entry { id, start, end });
            length = length.max(end);
        }
    }
    Ok((entries, length.max(at)))
}

pub(crate) fn targets(bundle: &[u8]) -> Result<Vec<String>> {
    Ok(entries(Source(&|_| bundle))?.0.iter().map(Entry::name).collect())
}

pub(crate) fn spirv(bundle: &[u8]) -> Option<&[u8]> {
    let (entries, _) = entries(Source(&|_| bundle)).ok()?;
    let entry = entries.iter().find(|entry| entry.id.ends_with("amdgcnspirv"))?;
    bundle.get(entry.start as usize..entry.end as usize)
}

/// Where the entry that suits `device` best lies, in a bundle of `length` bytes with this table.
pub(crate) fn select(table: &[u8], length: u64, device: &Target) -> Result<Range<usize>> {
    let (entries, _) = entries(Source(&|_| table))?;
    let held = || entries.iter().map(Entry::name);
    let (_, best) = entries
        .iter()
        .filter_map(|entry| Some((entry.id.parse::<Target>().ok()?.fit(device)?, entry)))
        .max_by_key(|&(fit, _)| fit)
        .ok_or_else(|| Error::no_code(device, held()))?;
    if best.end > length {
        return Err(Error::TruncatedBundle { needed: best.end, length, held: held().collect() });
    }
    Ok(best.start as usize..best.end as usize)
}
