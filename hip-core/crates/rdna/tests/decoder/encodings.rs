//! The encodings of gfx11's compute instructions, and operands to try each opcode with.

/// An instruction's words, and what follows them.
pub(crate) type Bits = u128;

/// An encoding, or one form of it.
pub(crate) struct Encoding {
    pub(crate) name: &'static str,
    fixed: Bits,
    /// Where the opcode lies, and how many there can be.
    shift: u32,
    pub(crate) count: u32,
    /// Operand fields. LLVM refuses an instruction whose unused fields aren't clear, so no single
    /// filling suits all opcodes.
    fillings: &'static [Bits],
    /// For a form: the bits of the first source, and what replaces them and follows them.
    form: Option<(Bits, Bits)>,
}

impl Encoding {
    const fn new(
        name: &'static str,
        fixed: Bits,
        shift: u32,
        count: u32,
        fillings: &'static [Bits],
    ) -> Self {
        Self { name, fixed, shift, count, fillings, form: None }
    }

    /// The form whose first source, at bit `at`, is `code`, and which `word` follows.
    const fn with(self, name: &'static str, at: u32, (code, word): (Bits, Bits)) -> Self {
        Self {
            name,
            form: Some(((0x1ff | 0xffff_ffff << 32) << at, (code | word << 32) << at)),
            ..self
        }
    }

    /// Whether it is a form, which some opcodes lack.
    pub(crate) fn is_form(&self) -> bool {
        self.form.is_some()
    }

    /// Ways to spell an opcode.
    pub(crate) fn spellings(&self, number: u32) -> impl Iterator<Item = Bits> {
        let (cleared, set) = self.form.unwrap_or_default();
        let opcode = self.fixed | Bits::from(number) << self.shift;
        self.fillings.iter().map(move |filling| (opcode | filling) & !cleared | set)
    }
}

const V0: Bits = 0x100;
const NULL: Bits = 0x7c;
const WORD: Bits = 0x5555_5555;
const LITERAL: (Bits, Bits) = (0xff, WORD);
const DPP: (Bits, Bits) = (0xfa, 0xff01_0100);
const DPP8: (Bits, Bits) = (0xe9, 0xfac6_8800);
const DPP8_FI: (Bits, Bits) = (0xea, 0x0539_7700);

const LONG: &[Bits] = &[
    8 | (V0 | (V0 + 16) << 9 | (V0 + 32) << 18) << 32,
    8 | (V0 | (V0 + 16) << 9 | 32 << 18) << 32,
    8 | (V0 | (V0 + 16) << 9) << 32,
    0x7e | (V0 | (V0 + 16) << 9) << 32,
    8 | V0 << 32,
    0x7e | V0 << 32,
    0,
];
const PACKED: &[Bits] = &[
    1 << 14 | 3 << 59 | 64 | (V0 | (V0 + 16) << 9 | (V0 + 32) << 18) << 32,
    1 << 14 | 3 << 59 | 64 | (V0 | (V0 + 16) << 9) << 32,
];
const FLAT: &[Bits] = &[NULL << 48 | 1 << 14, NULL << 48, 4 << 48];
const BUFFER: &[Bits] = &[0x80 << 56 | 1 << 14, 0x80 << 56, 0];
const IMAGE: &[Bits] = &[0x104, 0x304, 0xf04, 0xf18, 0x8f80];
const PAIR: Bits = V0 | (V0 + 1) << 32 | WORD << 64;
const DUAL: &[Bits] = &[PAIR | 2 << 9 | 3 << 41, PAIR];

const SOP2: Encoding = Encoding::new("SOP2", 0x8000_0000, 23, 96, &[0x0004_0800]);
const VOP1: Encoding = Encoding::new("VOP1", 0x7e00_0000, 9, 256, &[V0 | 8 << 17, 0]);
const VOP2: Encoding = Encoding::new("VOP2", 0, 25, 62, &[V0 | 16 << 9 | 8 << 17 | WORD << 32]);
const VOPC: Encoding = Encoding::new("VOPC", 0x7c00_0000, 17, 256, &[V0 | 16 << 9]);
const VOP3: Encoding = Encoding::new("VOP3", 0xd400_0000, 16, 1024, LONG);
const VOP3P: Encoding = Encoding::new("VOP3P", 0xcc00_0000, 16, 128, PACKED);

#[rustfmt::skip]
pub(crate) static ENCODINGS: [Encoding; 39] = [
    Encoding::new("SOP1", 0xbe80_0000, 8, 256, &[4 << 16, 0, 0x83, 0x80]),
    SOP2,
    Encoding::new("SOPC", 0xbf00_0000, 16, 128, &[0x800]),
    Encoding::new("SOPK", 0xb000_0000, 23, 29, &[1 | WORD << 32, NULL << 16]),
    Encoding::new("SOPP", 0xbf80_0000, 16, 128, &[0, 3]),
    Encoding::new("SMEM", 0xf400_0000, 18, 256, &[16 << 6 | 8 << 32, 0]),
    VOP1, VOP2, VOPC, VOP3, VOP3P,
    Encoding::new("VOPD_X", 0xc806_0000, 22, 16, DUAL),
    Encoding::new("VOPD_Y", 0xc8c0_0000, 17, 32, DUAL),
    Encoding::new("DS", 0xd800_0000, 18, 256, &[0, 1 << 17]),
    Encoding::new("FLAT", 0xdc00_0000, 18, 128, FLAT),
    Encoding::new("SCRATCH", 0xdc01_0000, 18, 128, FLAT),
    Encoding::new("GLOBAL", 0xdc02_0000, 18, 128, FLAT),
    Encoding::new("MUBUF", 0xe000_0000, 18, 256, BUFFER),
    Encoding::new("MTBUF", 0xe808_0000, 15, 16, BUFFER),
    Encoding::new("MIMG", 0xf000_0000, 18, 256, IMAGE),
    Encoding::new("MIMG", 0xf000_0001, 18, 256, IMAGE).with("MIMG_NSA", 32, (1, 0x0504_0302)),
    Encoding { name: "SOP2_literal", form: Some((0, 0xff | WORD << 32)), ..SOP2 },
    VOP1.with("VOP1_literal", 0, LITERAL), VOP1.with("VOP1_DPP", 0, DPP), VOP1.with("VOP1_DPP8", 0, DPP8),
    VOP2.with("VOP2_literal", 0, LITERAL), VOP2.with("VOP2_DPP", 0, DPP), VOP2.with("VOP2_DPP8", 0, DPP8),
    VOPC.with("VOPC_literal", 0, LITERAL), VOPC.with("VOPC_DPP", 0, DPP), VOPC.with("VOPC_DPP8", 0, DPP8),
    VOP3.with("VOP3_literal", 32, LITERAL), VOP3.with("VOP3_DPP", 32, DPP), VOP3.with("VOP3_DPP8", 32, DPP8),
    VOP3P.with("VOP3P_literal", 32, LITERAL), VOP3P.with("VOP3P_DPP", 32, DPP), VOP3P.with("VOP3P_DPP8", 32, DPP8),
    VOP1.with("VOP1_DPP8_FI", 0, DPP8_FI), VOP3.with("VOP3_DPP8_FI", 32, DPP8_FI),
];
