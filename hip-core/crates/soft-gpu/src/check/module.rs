//! What a loaded code object tells the checks: its variables' bounds, and its source lines.

use std::ops::Range;
use std::sync::Arc;

use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian, SectionId};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::ledger::{Block, Entry, Kind};
use super::report::demangle;
use crate::os::PAGE;

type Elf<'a> = ElfFile64<'a, object::LittleEndian>;

/// A loaded code object. Its variables are in the ledger until this is dropped, although programs
/// may keep the `Module` for longer.
pub(crate) struct Listed {
    pub(super) module: Arc<Module>,
    _entries: Vec<Entry>,
}

pub(super) struct Module {
    /// Where the image is loaded.
    base: u64,
    /// In order of address.
    variables: Vec<Arc<Block>>,
    /// The ELF file, if it has line tables.
    debug: Option<Vec<u8>>,
}

impl Listed {
    /// For the ELF file `bytes`, whose image lies at `image`. `None` unless checks are on.
    pub(crate) fn new(bytes: &[u8], image: Range<u64>) -> Option<Self> {
        super::LEVEL.get()?;
        let elf = Elf::parse(bytes).ok();
        let has_lines =
            elf.as_ref().is_some_and(|elf| elf.section_by_name(".debug_line").is_some());
        let entries = elf.map(|elf| variables(&elf, image.clone())).unwrap_or_default();
        let module = Arc::new(Module {
            base: image.start,
            variables: entries.iter().map(|entry| entry.0.clone()).collect(),
            debug: has_lines.then(|| bytes.to_vec()),
        });
        Some(Self { module, _entries: entries })
    }
}

impl Module {
    /// The variable that holds this offset of the image.
    pub(super) fn variable_at(&self, offset: u64) -> Option<Arc<Block>> {
        let address = self.base.checked_add(offset)?;
        let after = self.variables.partition_point(|block| block.bytes.end <= address);
        let block = self.variables.get(after)?;
        block.bytes.contains(&address).then(|| block.clone())
    }

    /// The source of the instruction at `offset`, then of each call that it was inlined through.
    pub(super) fn source(&self, offset: u32) -> Vec<String> {
        let elf = self.debug.as_deref().and_then(|bytes| Elf::parse(bytes).ok());
        elf.and_then(|elf| frames(&elf, offset).ok()).unwrap_or_default()
    }
}

fn variables(elf: &Elf, image: Range<u64>) -> Vec<Entry> {
    // Without the full table, what seems a gap may be a static variable.
    let knows_all = elf.symbols().next().is_some();
    let found = elf.symbols().chain(elf.dynamic_symbols()).filter_map(|symbol| {
        let section = elf.section_by_index(symbol.section_index()?).ok()?;
        let (name, start) = (symbol.name().ok()?, image.start.checked_add(symbol.address())?);
        let end =
            start.checked_add(symbol.size()).filter(|&end| start < end && end <= image.end)?;
        // The compiler adds a descriptor for each kernel, and a byte to each file.
        let is_own = name.ends_with(".kd") || name.starts_with("__hip_cuid_");
        // Constants have no symbols, so they may lie in the gaps of any other section.
        let is_fenced = knows_all && matches!(section.name(), Ok(".data" | ".bss"));
        let section_end =
            image.start.saturating_add(section.address()).saturating_add(section.size());
        let zone_end = match is_fenced {
            true if section_end >= image.end => image.end.next_multiple_of(PAGE),
            true => section_end.max(end),
            false => end,
        };
        (symbol.kind() == SymbolKind::Data && !is_own).then_some((start..end, zone_end, name))
    });
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|(bytes, ..)| (bytes.start, !bytes.end));
    found.dedup_by(|(later, ..), (kept, ..)| {
        let overlaps = later.start < kept.end;
        kept.end = if overlaps { kept.end.max(later.end) } else { kept.end };
        overlaps
    });
    let entry = |(bytes, zone_end, name): (Range<u64>, u64, &str)| {
        Entry::new(Kind::Variable(name.into()), bytes.clone(), bytes.start..zone_end.max(bytes.end))
    };
    found.into_iter().map(entry).collect()
}

fn frames(elf: &Elf, offset: u32) -> gimli::Result<Vec<String>> {
    let section = |id: SectionId| -> gimli::Result<_> {
        let data = elf.section_by_name(id.name()).and_then(|section| section.data().ok());
        Ok(EndianSlice::new(data.unwrap_or_default(), LittleEndian))
    };
    let context = addr2line::Context::from_dwarf(Dwarf::load(section)?)?;
    let mut frames = context.find_frames(offset.into()).skip_all_loads()?;
    let mut lines = Vec::new();
    while let Some(addr2line::Frame { function, location, .. }) = frames.next()? {
        let Some(addr2line::Location { file: Some(file), line, column }) = location else {
            continue;
        };
        let numbers = [line, column].into_iter().map_while(|number| number.filter(|&n| n != 0));
        let mut text = numbers.fold(file.to_owned(), |text, number| format!("{text}:{number}"));
        if let Some(function) = function {
            text = format!("{text}, in {}", demangle(&function.raw_name()?));
        }
        lines.push(text);
    }
    Ok(lines)
}
