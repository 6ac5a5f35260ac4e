//! ELF code objects, versions 4 to 6: their symbols, and their image in memory.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use crate::{Error, Kernel, Result, SIZE_LIMIT, Source, Target, metadata};

type Header = elf::FileHeader64<LE>;

const OSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;

/// The most bytes of padding between segments. Every loader copies them.
const PADDING_LIMIT: u64 = 64 << 20;

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// A named range of the loaded image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name, mangled for C++.
    pub name: String,
    /// Its offset from the image's base.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
}

/// The code of one target. Every offset that it reports lies within [`Self::image_size`].
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    bytes: Cow<'a, [u8]>,
    target: Target,
    version: u8,
    kernels: Vec<Kernel>,
    variables: Vec<Symbol>,
    functions: Vec<Symbol>,
    layout: Layout,
}

impl<'a> CodeObject<'a> {
    /// Reads an ELF code object, from borrowed or owned bytes.
    pub fn parse(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        let data = &*bytes;
        let source = Source(&|_| data);
        source.get(0, length(source)?, "the code object")?;
        let header = header(source)?;
        let flags = header.e_flags(LE);
        let target = Target::from_elf_flags(flags)
            .ok_or_else(|| Error::Unsupported(format!("AMD GPU processor {:#x}", flags as u8)))?;
        let version = header.e_ident.abi_version.saturating_add(2);
        if !(4..=6).contains(&version) {
            return Err(Error::Unsupported(format!("code object version {version} ({target})")));
        }
        if header.e_type(LE) != elf::ET_DYN {
            return Err(Error::Unsupported(format!("a code object that is not linked ({target})")));
        }
        let layout = Layout::read(header, data)?;
        let sections = header.sections(LE, data)?;
        let stored = sections.iter().filter_map(|section| section.file_range(LE));
        apart("sections", stored.map(|(_, size)| size), data)?;
        let symbols = |table, kind, skipped: &HashSet<u64>| {
            symbols(&sections, data, table, kind, skipped, layout.size)
        };

        let mut variables = symbols(elf::SHT_DYNSYM, elf::STT_OBJECT, &HashSet::new())?;
        let descriptors: HashMap<_, _> = variables
            .extract_if(.., |symbol| symbol.name.ends_with(".kd"))
            .map(|symbol| (symbol.name, symbol.offset))
            .collect();
        let kernels = kernels(header, data, &descriptors)?;

        let entries = descriptors.iter().map(|(name, &offset)| layout.entry(data, name, offset));
        let entries = entries.collect::<Result<_>>()?;
        let mut functions = symbols(elf::SHT_SYMTAB, elf::STT_FUNC, &entries)?;
        functions.extend(symbols(elf::SHT_DYNSYM, elf::STT_FUNC, &entries)?);
        functions.sort_by_key(|function| function.offset);
        functions.dedup_by_key(|function| function.offset);
        Ok(Self { bytes, target, version, kernels, variables, functions, layout })
    }

    /// Copies the bytes if they are borrowed.
    pub fn into_owned(self) -> CodeObject<'static> {
        CodeObject { bytes: Cow::Owned(self.bytes.into_owned()), ..self }
    }

    /// The ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What it was compiled for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The code object version: 4, 5 or 6.
    pub fn version(&self) -> u8 {
        self.version
    }

    /// Its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Its exported variables.
    pub fn variables(&self) -> &[Symbol] {
        &self.variables
    }

    /// Its functions that are not kernels, in order of offset. A stripped object lists only those
    /// that it exports.
    pub fn functions(&self) -> &[Symbol] {
        &self.functions
    }

    /// The offsets of [`Self::functions`], which are where a function pointer may lead.
    pub fn function_offsets(&self) -> Vec<u64> {
        self.functions.iter().map(|function| function.offset).collect()
    }

    /// The bytes of memory that it occupies when loaded.
    pub fn image_size(&self) -> u64 {
        self.layout.size
    }

    /// Lays the image out and relocates it for the address `base`, a multiple of 4096.
    ///
    /// The result stops after the last initialised byte. The memory from there up to
    /// [`Self::image_size`] must be zero.
    pub fn load(&self, base: u64) -> Result<Vec<u8>> {
        let data = self.bytes();
        let mut image = vec![0; self.layout.initialized as usize];
        for (offset, range) in &self.layout.segments {
            image[*offset..][..range.len()].copy_from_slice(&data[range.clone()]);
        }
        let sections = Header::parse(data)?.sections(LE, data)?;
        let symbols = sections.symbols(LE, data, elf::SHT_DYNSYM)?;
        // The other relocation sections were the static linker's, and are already applied.
        for section in sections.iter().filter(|s| s.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0) {
            for relocation in section.rela(LE, data)?.map_or(&[][..], |(list, _)| list) {
                let addend = relocation.r_addend(LE);
                let address = || {
                    let symbol = symbols.symbol(SymbolIndex(relocation.r_sym(LE, false) as _))?;
                    let value = match symbol.st_shndx(LE) {
                        elf::SHN_UNDEF if symbol.is_weak() => 0,
                        elf::SHN_UNDEF => {
                            let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
                            return Err(Error::UndefinedSymbol(name.into()));
                        }
                        elf::SHN_ABS => symbol.st_value(LE),
                        _ => base.wrapping_add(symbol.st_value(LE)),
                    };
                    Ok(value.wrapping_add_signed(addend))
                };
                let (value, width) = match relocation.r_type(LE, false) {
                    R_AMDGPU_NONE => continue,
                    R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32 => (address()?, 4),
                    R_AMDGPU_ABS32_HI => (address()? >> 32, 4),
                    R_AMDGPU_ABS64 => (address()?, 8),
                    R_AMDGPU_RELATIVE64 => (base.wrapping_add_signed(addend), 8),
                    other => return Err(Error::Unsupported(format!("relocation type {other}"))),
                };
                let at = relocation.r_offset(LE) as usize;
                let place = image.get_mut(at..).and_then(|rest| rest.get_mut(..width));
                place
                    .ok_or_else(|| outside("a relocation", at as u64))?
                    .copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
        Ok(image)
    }
}

#[derive(Clone, Debug, Default)]
struct Layout {
    /// Each segment's offset in memory, and its bytes in the file.
    segments: Vec<(usize, Range<usize>)>,
    initialized: u64,
    size: u64,
}

impl Layout {
    fn read(header: &Header, data: &[u8]) -> Result<Self> {
        let mut layout = Self::default();
        for segment in header.program_headers(LE, data)? {
            if segment.p_type(LE) != elf::PT_LOAD {
                continue;
            }
            let (address, (start, length)) = (segment.p_vaddr(LE), segment.file_range(LE));
            let end = address.checked_add(segment.p_memsz(LE).max(length));
            let end = end.filter(|&end| end < 1 << 47);
            layout.size = layout.size.max(end.ok_or_else(|| outside("a segment", address))?);
            if length != 0 {
                Source(&|_| data).get(start, length, "a segment")?;
                layout.initialized = layout.initialized.max(address + length);
                layout.segments.push((address as usize, start as usize..(start + length) as usize));
            }
        }
        apart("segments", layout.segments.iter().map(|(_, bytes)| bytes.len() as u64), data)?;
        let limit = SIZE_LIMIT.min(data.len() as u64 + PADDING_LIMIT);
        if layout.initialized > limit {
            return Err(Error::too_large("the loaded code and data", layout.initialized, limit));
        }
        Ok(layout)
    }

    /// Checks the descriptor `symbol` at `offset`, and gives the offset of its first instruction.
    fn entry(&self, data: &[u8], symbol: &str, offset: u64) -> Result<u64> {
        let damaged = |problem: &str| metadata::damaged(symbol, offset, problem);
        let descriptor = self.segments.iter().find_map(|(start, bytes)| {
            data[bytes.clone()].get((offset as usize).checked_sub(*start)?..)?.first_chunk::<64>()
        });
        let descriptor = descriptor.ok_or_else(|| damaged("its descriptor is in no segment"))?;
        metadata::limit_arguments(symbol, u32::from_le_bytes(descriptor.as_chunks().0[2]))?;
        let entry = offset.wrapping_add(u64::from_le_bytes(descriptor.as_chunks().0[2]));
        if entry % 4 != 0 || entry >= self.initialized {
            return Err(damaged(&format!(
                "its entry {entry:#x} is misaligned or outside the image"
            )));
        }
        Ok(entry)
    }
}

/// Refuses parts that share their bytes so much that a small file would be a long job.
fn apart(what: &str, sizes: impl Iterator<Item = u64>, file: &[u8]) -> Result<()> {
    let (total, length) = (sizes.fold(0, u64::saturating_add), file.len() as u64);
    if total > length {
        return Err(Error::Malformed(format!("its {what} claim {total} of its {length} bytes")));
    }
    Ok(())
}

/// Linking several objects leaves one note for each.
fn kernels(
    header: &Header,
    data: &[u8],
    descriptors: &HashMap<String, u64>,
) -> Result<Vec<Kernel>> {
    let segments = header.program_headers(LE, data)?.iter();
    let segments = segments.filter(|segment| segment.p_type(LE) == elf::PT_NOTE);
    apart("notes", segments.clone().map(|segment| segment.p_filesz(LE)), data)?;
    let mut kernels = Vec::new();
    for segment in segments {
        let Some(mut notes) = segment.notes(LE, data)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                let descriptor = |symbol: &str| descriptors.get(symbol).copied();
                kernels.extend(metadata::kernels(note.desc(), descriptor)?);
            }
        }
    }
    Ok(kernels)
}

/// The symbols of one kind in one table, but for those at `skipped` offsets.
fn symbols(
    sections: &SectionTable<Header>,
    data: &[u8],
    table: u32,
    kind: u8,
    skipped: &HashSet<u64>,
    image_size: u64,
) -> Result<Vec<Symbol>> {
    let table = sections.symbols(LE, data, table)?;
    let in_image = |symbol: &&elf::Sym64<LE>| {
        symbol.st_type() == kind
            && (1..elf::SHN_LORESERVE).contains(&symbol.st_shndx(LE))
            && !skipped.contains(&symbol.st_value(LE))
    };
    // Names may share their ends, but a linker's never do so much.
    let (mut named, limit) = (0, 4 * data.len() as u64);
    let symbols = table.iter().filter(in_image).map(|symbol| {
        let name = String::from_utf8_lossy(table.symbol_name(LE, symbol)?).into_owned();
        named += name.len() as u64;
        if named > limit {
            return Err(Error::too_large("the list of symbols' names", named, limit));
        }
        let (offset, size) = (symbol.st_value(LE), symbol.st_size(LE));
        if offset.saturating_add(size) > image_size {
            return Err(outside(&format!("the symbol `{name}`"), offset));
        }
        Ok(Symbol { name, offset, size })
    });
    symbols.collect()
}

fn outside(what: &str, offset: u64) -> Error {
    Error::Malformed(format!("{what} at {offset:#x} lies outside the loaded image"))
}

fn header<'a>(source: Source<'_, 'a>) -> Result<&'a Header> {
    let bytes = source.get(0, size_of::<Header>() as u64, "the ELF header")?;
    let header = Header::parse(bytes).map_err(|_| Error::foreign(bytes))?;
    let machine = match header.e_machine(LE) {
        elf::EM_AMDGPU if header.e_ident.os_abi == OSABI_AMDGPU_HSA => return Ok(header),
        elf::EM_AMDGPU => "an AMD graphics driver".into(),
        elf::EM_X86_64 => "x86-64".into(),
        190 => "an NVIDIA GPU".into(),
        other => format!("machine {other}"),
    };
    Err(Error::Foreign(format!("it is an ELF file for {machine}")))
}

/// Finds where the file ends: after its tables, and after all that they point to.
pub(crate) fn length(source: Source) -> Result<u64> {
    let header = header(source)?;
    let mut end = size_of::<Header>() as u64;
    let mut reach = |start: u64, size: u64| end = end.max(start.saturating_add(size));
    let mut table = |start, count: u16, entry: usize| {
        let size = u64::from(count) * entry as u64;
        reach(start, size);
        source.get(0, start.saturating_add(size), "an ELF table")
    };
    let data =
        table(header.e_phoff(LE), header.e_phnum(LE), size_of::<elf::ProgramHeader64<LE>>())?;
    let segments = header.program_headers(LE, data)?;
    let data =
        table(header.e_shoff(LE), header.e_shnum(LE), size_of::<elf::SectionHeader64<LE>>())?;
    let sections = header.section_headers(LE, data)?.iter().filter_map(|s| s.file_range(LE));
    for (start, size) in sections.chain(segments.iter().map(|s| s.file_range(LE))) {
        reach(start, size);
    }
    Ok(end)
}
