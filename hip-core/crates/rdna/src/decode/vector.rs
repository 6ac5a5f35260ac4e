//! The six encodings of vector arithmetic, brought to one form.

use super::operand::{EXEC, LITERAL, NULL, VCC, VGPR};
use super::{Decoded, Fields, Opcode, Word, Words};

/// Operand codes which say that a word with lane selectors follows.
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const DPP16: u32 = 250;

/// VOP1, VOP2, VOPC, VOP3, VOP3P, or half of a VOPD. A modifier has a bit for each source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector {
    pub(crate) opcode: &'static Opcode,
    pub(crate) dst: u32,
    /// Where a comparison or a carry goes.
    pub(crate) mask_dst: u32,
    /// Operands that the encoding implies are filled in: VCC, the literal, the accumulator.
    pub(crate) src: [u32; 3],
    pub(crate) literal: u32,
    /// In a 32-bit encoding, bit 7 of a 16-bit operand's VGPR number picks the high half.
    pub(crate) short: bool,
    pub(crate) neg: u32,
    /// In VOP3P, the `neg` of the high halves.
    pub(crate) abs: u32,
    /// Picks the high half of a 16-bit source; bit 3, of the result.
    pub(crate) op_sel: u32,
    /// In VOP3P, the `op_sel` of the high halves.
    pub(crate) op_sel_high: u32,
    pub(crate) clamp: bool,
    pub(crate) omod: u32,
    pub(crate) dpp: Option<Dpp>,
}

/// Which lane each lane takes its first source from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Dpp {
    /// Three bits for each lane of a group of eight.
    Eights { selectors: u32, fetch_inactive: bool },
    /// A pattern within rows of 16 lanes.
    Rows { control: u32, rows: u32, banks: u32, zero_fill: bool, fetch_inactive: bool },
}

impl Vector {
    fn new(opcode: &'static Opcode, dst: u32, mut src: [u32; 3], short: bool) -> Self {
        match opcode.stem.as_str() {
            "fmac" | "fmac_dx9_zero" | "pk_fmac" | "dot2acc" => src[2] = dst,
            "fmaak" => src[2] = LITERAL,
            "fmamk" => src = [src[0], LITERAL, src[1]],
            _ => {}
        }
        Self {
            opcode,
            dst,
            mask_dst: if opcode.stem.starts_with("cmpx_") { EXEC } else { VCC },
            src,
            literal: 0,
            short,
            neg: 0,
            abs: 0,
            op_sel: 0,
            op_sel_high: 0b111,
            clamp: false,
            omod: 0,
            dpp: None,
        }
    }

    /// Reads the literal or the lane selectors that may follow.
    fn finish(mut self, words: &mut Words<'_>) -> Decoded {
        if let code @ (DPP8 | DPP8_FETCH_INACTIVE | DPP16) = self.src[0] {
            let word = words.take()?;
            self.src[0] = word.vgpr(0);
            self.dpp = Some(match code {
                DPP16 => Dpp::Rows {
                    control: word.field(8, 9),
                    rows: word.field(28, 4),
                    banks: word.field(24, 4),
                    zero_fill: word.flag(19),
                    fetch_inactive: word.flag(18),
                },
                _ => Dpp::Eights { selectors: word.field(8, 24), fetch_inactive: code != DPP8 },
            });
            if code == DPP16 && self.short {
                self.neg = word.field(20, 1) | word.field(22, 1) << 1;
                self.abs = word.field(21, 1) | word.field(23, 1) << 1;
            }
        } else {
            self.literal = words.literal(self.src.contains(&LITERAL))?;
        }
        Some((self.opcode, Fields::Vector(self)))
    }
}

/// VOP1, VOP2 and VOPC.
pub(super) fn short(word: Word, words: &mut Words<'_>) -> Decoded {
    let (opcode, second) = match word.field(25, 6) {
        0x3f => (Opcode::find("VOP1", word.field(9, 8))?, NULL),
        0x3e => (Opcode::find("VOPC", word.field(17, 8))?, word.vgpr(9)),
        number => (Opcode::find("VOP2", number)?, word.vgpr(9)),
    };
    Vector::new(opcode, word.vgpr(17), [word.field(0, 9), second, VCC], true).finish(words)
}

fn sources(word: Word) -> [u32; 3] {
    [0, 9, 18].map(|low| word.field(low, 9))
}

/// VOP3, and its form with a carry.
pub(super) fn long(first: Word, words: &mut Words<'_>) -> Decoded {
    let second = words.take()?;
    let opcode = match first.field(16, 10) {
        number @ ..256 => Opcode::find("VOPC", number),
        number @ ..384 => Opcode::find("VOP2", number - 256),
        number @ ..512 => Opcode::find("VOP1", number - 384),
        number => Opcode::find("VOP3", number),
    }?;
    let stem = opcode.stem.as_str();
    let short_only = ["fmaak", "fmamk", "pk_fmac", "dot2acc", "swap", "swaprel", "permlane64"];
    if short_only.contains(&stem) || stem == "readfirstlane" {
        return None;
    }
    let mut vector = Vector::new(opcode, first.vgpr(0), sources(second), false);
    (vector.neg, vector.omod) = (second.field(29, 3), second.field(27, 2));
    vector.clamp = first.flag(15);
    if opcode.has_carry() {
        vector.mask_dst = first.field(8, 7);
    } else {
        (vector.abs, vector.op_sel) = (first.field(8, 3), first.field(11, 4));
    }
    if stem.starts_with("cmp_") {
        vector.mask_dst = first.field(0, 8);
    } else if stem == "fmac" {
        // The accumulator is the half that is written.
        vector.op_sel |= vector.op_sel >> 1 & 0b100;
    }
    vector.finish(words)
}

/// VOP3P.
pub(super) fn packed(first: Word, words: &mut Words<'_>) -> Decoded {
    let second = words.take()?;
    let opcode = Opcode::find("VOP3P", first.field(16, 7))?;
    let vector = Vector {
        neg: second.field(29, 3),
        abs: first.field(8, 3),
        op_sel: first.field(11, 3),
        op_sel_high: second.field(27, 2) | first.field(14, 1) << 2,
        clamp: first.flag(15),
        ..Vector::new(opcode, first.vgpr(0), sources(second), false)
    };
    vector.finish(words)
}

/// VOPD.
pub(super) fn dual(first: Word, words: &mut Words<'_>) -> Decoded {
    let second = words.take()?;
    let half = |number, dst, word: Word| {
        let src = [word.field(0, 9), word.vgpr(9), VCC];
        Some(Vector::new(Opcode::find("VOPD", number)?, dst, src, true))
    };
    // The two results go to registers of opposite parity, so the second one's low bit is implied.
    let other_dst = VGPR + 2 * second.field(17, 7) + u32::from(!second.flag(24));
    let mut pair = [
        half(first.field(22, 4), second.vgpr(24), first)?,
        half(first.field(17, 5), other_dst, second)?,
    ];
    let literal = words.literal(pair.iter().any(|half| half.src.contains(&LITERAL)))?;
    pair.iter_mut().for_each(|half| half.literal = literal);
    Some((pair[0].opcode, Fields::Dual(pair)))
}
