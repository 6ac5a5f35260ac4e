//! Splits gfx11 machine code into instructions and their fields.

mod opcode;
mod vector;

pub(crate) use opcode::{Format, Kind, Opcode};
pub(crate) use vector::{Dpp, Vector};

use crate::Error;

/// Operand codes with a name. Below them are the SGPRs, and from [`VGPR`](operand::VGPR) the VGPRs.
pub(crate) mod operand {
    pub(crate) const VCC: u32 = 106;
    pub(crate) const NULL: u32 = 124;
    pub(crate) const M0: u32 = 125;
    pub(crate) const EXEC: u32 = 126;
    pub(crate) const VCC_IS_ZERO: u32 = 251;
    pub(crate) const EXEC_IS_ZERO: u32 = 252;
    pub(crate) const LITERAL: u32 = 255;
    pub(crate) const VGPR: u32 = 256;
}

/// One instruction.
#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(crate) offset: u32,
    /// The offset of the one after it.
    pub(crate) next: u32,
    pub(crate) opcode: &'static Opcode,
    pub(crate) fields: Fields,
}

/// An instruction's fields. Registers are given by their operand codes.
#[derive(Clone, Debug)]
pub(crate) enum Fields {
    Scalar(Scalar),
    ScalarLoad(ScalarLoad),
    Vector(Vector),
    Dual([Vector; 2]),
    Lds(Lds),
    Flat(Flat),
    Buffer(Buffer),
    Image(Image),
}

/// SOP1, SOP2, SOPC, SOPK and SOPP.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scalar {
    pub(crate) dst: u32,
    pub(crate) src: [u32; 2],
    pub(crate) immediate: u16,
    pub(crate) literal: u32,
}

/// SMEM.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarLoad {
    pub(crate) dst: u32,
    pub(crate) base: u32,
    pub(crate) soffset: u32,
    pub(crate) offset: i32,
    pub(crate) glc: bool,
}

/// DS.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lds {
    pub(crate) dst: u32,
    pub(crate) address: u32,
    pub(crate) data: [u32; 2],
    /// One offset, or one in each byte.
    pub(crate) offset: u32,
    pub(crate) gds: bool,
}

/// Which memory a [`Flat`] instruction addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    Flat,
    Scratch,
    Global,
}

/// FLAT, SCRATCH and GLOBAL.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flat {
    pub(crate) segment: Segment,
    pub(crate) dst: u32,
    pub(crate) data: u32,
    pub(crate) vaddr: Option<u32>,
    pub(crate) saddr: Option<u32>,
    pub(crate) offset: i32,
    pub(crate) glc: bool,
}

/// MUBUF and MTBUF.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub(crate) data: u32,
    pub(crate) resource: u32,
    pub(crate) index: Option<u32>,
    pub(crate) voffset: Option<u32>,
    pub(crate) soffset: u32,
    pub(crate) offset: u32,
    pub(crate) glc: bool,
    pub(crate) tfe: bool,
    /// In MTBUF, the format that replaces the descriptor's.
    pub(crate) format: Option<u32>,
}

/// MIMG.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Image {
    pub(crate) data: u32,
    pub(crate) address: [u32; 5],
    pub(crate) resource: u32,
    pub(crate) sampler: u32,
    pub(crate) channels: u32,
    pub(crate) dimension: u32,
    pub(crate) unnormalized: bool,
    pub(crate) d16: bool,
    /// It asks for 16-bit addresses, a short descriptor, or residency status.
    pub(crate) exotic: bool,
}

/// The words at an instruction's offset, and how many of them have been used.
struct Words<'a> {
    bytes: &'a [u8],
    used: usize,
}

impl Words<'_> {
    fn take(&mut self) -> Option<Word> {
        let word = self.bytes.as_chunks().0.get(self.used)?;
        self.used += 1;
        Some(Word(u32::from_le_bytes(*word)))
    }

    /// The literal that follows if `present`.
    fn literal(&mut self, present: bool) -> Option<u32> {
        if present { Some(self.take()?.0) } else { Some(0) }
    }
}

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn field(self, low: u32, width: u32) -> u32 {
        self.0 >> low & ((1 << width) - 1)
    }

    fn signed(self, width: u32) -> i32 {
        (self.0 << (32 - width)) as i32 >> (32 - width)
    }

    fn flag(self, bit: u32) -> bool {
        self.field(bit, 1) != 0
    }

    fn vgpr(self, low: u32) -> u32 {
        operand::VGPR + self.field(low, 8)
    }
}

type Decoded = Option<(&'static Opcode, Fields)>;

/// Decodes the instruction at `offset` of `image`.
pub(crate) fn decode(image: &[u8], offset: u32) -> Result<Instruction, Error> {
    let mut words = Words { bytes: image.get(offset as usize..).unwrap_or_default(), used: 0 };
    let first = words.take();
    let decoded = first.and_then(|first| match first.field(26, 6) {
        0b000000..=0b011111 => vector::short(first, &mut words),
        0b100000..=0b101111 => scalar(first, &mut words),
        0b110010 => vector::dual(first, &mut words),
        0b110011 if first.field(24, 2) == 0 => vector::packed(first, &mut words),
        0b110101 => vector::long(first, &mut words),
        0b110110 => lds(first, words.take()?),
        0b110111 => flat(first, words.take()?),
        0b111000 => buffer(Opcode::find("MUBUF", first.field(18, 8))?, first, words.take()?),
        0b111010 => buffer(Opcode::find("MTBUF", first.field(15, 4))?, first, words.take()?),
        0b111100 => image_access(first, &mut words),
        0b111101 => scalar_load(first, words.take()?),
        _ => None,
    });
    let (opcode, fields) =
        decoded.ok_or(Error::Undecodable { offset, word: first.map_or(0, |word| word.0) })?;
    Ok(Instruction { offset, next: offset.saturating_add(4 * words.used as u32), opcode, fields })
}

/// The mnemonic and the size in bytes of the instruction at `offset` of `image`. For a pair of
/// dual-issued instructions, it is the first one's mnemonic.
pub fn identify(image: &[u8], offset: u32) -> Result<(&'static str, u32), Error> {
    decode(image, offset).map(|instruction| (instruction.opcode.name, instruction.next - offset))
}

fn scalar(word: Word, words: &mut Words<'_>) -> Decoded {
    let (dst, a, b) = (word.field(16, 7), word.field(0, 8), word.field(8, 8));
    let none = operand::NULL;
    let (opcode, dst, src) = match word.field(23, 7) {
        0x7d => (Opcode::find("SOP1", b)?, dst, [a, none]),
        // These two have their opcode in the place of a destination.
        0x7e => (Opcode::find("SOPC", dst)?, none, [a, b]),
        0x7f => (Opcode::find("SOPP", dst)?, none, [none; 2]),
        number @ 0x60.. => (Opcode::find("SOPK", number - 0x60)?, dst, [dst, none]),
        number => (Opcode::find("SOP2", number)?, dst, [a, b]),
    };
    // The source field of `s_sendmsg_rtn` is a message.
    let reads_literal = src.contains(&operand::LITERAL) && opcode.stem != "sendmsg_rtn";
    let literal = words.literal(reads_literal || opcode.stem == "setreg_imm32")?;
    Some((opcode, Fields::Scalar(Scalar { dst, src, immediate: word.0 as u16, literal })))
}

fn scalar_load(first: Word, second: Word) -> Decoded {
    let fields = ScalarLoad {
        dst: first.field(6, 7),
        base: 2 * first.field(0, 6),
        soffset: second.field(25, 7),
        offset: second.signed(21),
        glc: first.flag(14),
    };
    Some((Opcode::find("SMEM", first.field(18, 8))?, Fields::ScalarLoad(fields)))
}

fn lds(first: Word, second: Word) -> Decoded {
    let fields = Lds {
        dst: second.vgpr(24),
        address: second.vgpr(0),
        data: [second.vgpr(8), second.vgpr(16)],
        offset: first.field(0, 16),
        gds: first.flag(17),
    };
    Some((Opcode::find("DS", first.field(18, 8))?, Fields::Lds(fields)))
}

fn flat(first: Word, second: Word) -> Decoded {
    let (table, segment) = match first.field(16, 2) {
        0 => ("FLAT", Segment::Flat),
        1 => ("SCRATCH", Segment::Scratch),
        2 => ("GLOBAL", Segment::Global),
        _ => return None,
    };
    let is_flat = segment == Segment::Flat;
    let saddr = second.field(16, 7);
    let fields = Flat {
        segment,
        dst: second.vgpr(24),
        data: second.vgpr(8),
        vaddr: (segment != Segment::Scratch || second.flag(23)).then(|| second.vgpr(0)),
        saddr: (!is_flat && saddr != operand::NULL && saddr != 127).then_some(saddr),
        offset: if is_flat { first.field(0, 12) as i32 } else { first.signed(13) },
        glc: first.flag(14),
    };
    Some((Opcode::find(table, first.field(18, 7))?, Fields::Flat(fields)))
}

fn buffer(opcode: &'static Opcode, first: Word, second: Word) -> Decoded {
    let indexed = second.flag(23);
    let fields = Buffer {
        data: second.vgpr(8),
        resource: 4 * second.field(16, 5),
        index: indexed.then(|| second.vgpr(0)),
        voffset: second.flag(22).then(|| second.vgpr(0) + u32::from(indexed)),
        soffset: second.field(24, 8),
        offset: first.field(0, 12),
        glc: first.flag(14),
        tfe: second.flag(21),
        format: first.flag(27).then(|| first.field(19, 7)),
    };
    Some((opcode, Fields::Buffer(fields)))
}

fn image_access(first: Word, words: &mut Words<'_>) -> Decoded {
    let second = words.take()?;
    let mut address = [0, 1, 2, 3, 4].map(|i| second.vgpr(0) + i);
    if first.flag(0) {
        let third = words.take()?;
        address[1..].copy_from_slice(&[0, 8, 16, 24].map(|low| third.vgpr(low)));
    }
    let fields = Image {
        data: second.vgpr(8),
        address,
        resource: 4 * second.field(16, 5),
        sampler: 4 * second.field(26, 5),
        channels: first.field(8, 4),
        dimension: first.field(2, 3),
        unnormalized: first.flag(7),
        d16: first.flag(17),
        exotic: first.field(15, 2) != 0 || second.field(21, 2) != 0,
    };
    Some((Opcode::find("MIMG", first.field(18, 8))?, Fields::Image(fields)))
}
