//! ELF code objects, versions 4 to 6: their symbols, and their image in memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use crate::{Error, Kernel, Result, SIZE_LIMIT, Source, Target, metadata};

type Header = elf::FileHeader64<LE>;

const OSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
const DESCRIPTOR_SIZE: u64 = 64;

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
        let symbols = |table, kind| symbols(&sections, data, table, kind, layout.size);

        let mut variables = symbols(elf::SHT_DYNSYM, elf::STT_OBJECT)?;
        let descriptors: HashMap<_, _> = variables
            .extract_if(.., |symbol| symbol.name.ends_with(".kd"))
            .filter(|symbol| symbol.offset + DESCRIPTOR_SIZE <= layout.initialized)
            .map(|symbol| (symbol.name, symbol.offset))
            .collect();
        let mut functions = symbols(elf::SHT_SYMTAB, elf::STT_FUNC)?;
        functions.extend(symbols(elf::SHT_DYNSYM, elf::STT_FUNC)?);
        functions.sort_by_key(|function| function.offset);
        functions.dedup_by_key(|function| function.offset);

        // Linking several objects leaves one note for each.
        let mut kernels = Vec::new();
        for segment in header.program_headers(LE, data)? {
            let Some(mut notes) = segment.notes(LE, data)? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                    let descriptor = |symbol: &str| descriptors.get(symbol).copied();
                    kernels.extend(metadata::kernels(note.desc(), descriptor)?);
                }
            }
        }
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

    /// Its functions and kernel entry points, in order of offset. A stripped object lists only
    /// those that it exports.
    pub fn functions(&self) -> &[Symbol] {
        &self.functions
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
        if layout.initialized > SIZE_LIMIT {
            return Err(Error::TooLarge(layout.initialized));
        }
        Ok(layout)
    }
}

fn symbols(
    sections: &SectionTable<Header>,
    data: &[u8],
    table: u32,
    kind: u8,
    image_size: u64,
) -> Result<Vec<Symbol>> {
    let table = sections.symbols(LE, data, table)?;
    let in_image = |symbol: &&elf::Sym64<LE>| {
        symbol.st_type() == kind && (1..elf::SHN_LORESERVE).contains(&symbol.st_shndx(LE))
    };
    let symbols = table.iter().filter(in_image).map(|symbol| {
        let name = String::from_utf8_lossy(table.symbol_name(LE, symbol)?).into_owned();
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
