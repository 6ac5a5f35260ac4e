//! The opcode tables, and what a mnemonic says about its operands.

use std::sync::{LazyLock, OnceLock};

use crate::ir::{Number, Type};

/// How an instruction reads some bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    /// `bf16`.
    Brain,
}

/// A type as mnemonics spell it: `u24`, `f16`, `b64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub(crate) kind: Kind,
    pub(crate) bits: u32,
}

impl Format {
    pub(crate) const B16: Self = Self { kind: Kind::Bits, bits: 16 };
    pub(crate) const B32: Self = Self { kind: Kind::Bits, bits: 32 };
    pub(crate) const B64: Self = Self { kind: Kind::Bits, bits: 64 };
    pub(crate) const F16: Self = Self { kind: Kind::Float, bits: 16 };
    pub(crate) const F32: Self = Self { kind: Kind::Float, bits: 32 };

    fn parse(word: &str) -> Option<Self> {
        let (letters, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
        let kind = match letters {
            "b" | "iu" => Kind::Bits,
            "u" => Kind::Unsigned,
            "i" => Kind::Signed,
            "f" => Kind::Float,
            "bf" => Kind::Brain,
            _ => return None,
        };
        Some(Self { kind, bits: digits.parse().ok()? })
    }

    pub(crate) fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// The same kind at another width.
    pub(crate) fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    /// The IR type that holds it.
    pub(crate) fn ty(self) -> Type {
        if self.bits == 64 { Type::B64 } else { Type::B32 }
    }

    /// How to read it once it is widened to at least 32 bits.
    pub(crate) fn number(self) -> Number {
        match (self.kind, self.ty()) {
            (Kind::Float | Kind::Brain, Type::B64) => Number::F64,
            (Kind::Float | Kind::Brain, _) => Number::F32,
            (Kind::Signed, Type::B64) => Number::I64,
            (Kind::Signed, _) => Number::I32,
            (_, Type::B64) => Number::U64,
            _ => Number::U32,
        }
    }
}

/// A mnemonic, taken apart: `v_mul_hi_u32_u24` has the stem `mul_hi`, and makes a `u32` from `u24`s.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Opcode {
    pub(crate) name: &'static str,
    /// The name without its unit and its types.
    pub(crate) stem: String,
    /// The first type in the name, or `b32`.
    pub(crate) result: Format,
    /// The last type in the name, or `b32`.
    pub(crate) source: Format,
}

impl Opcode {
    fn new(name: &'static str) -> Self {
        let words = || name.split('_').skip(1).filter(|&word| word != "dual");
        let formats = || words().filter_map(Format::parse);
        let stem: Vec<_> = words().filter(|word| Format::parse(word).is_none()).collect();
        Self {
            name,
            stem: stem.join("_"),
            result: formats().next().unwrap_or(Format::B32),
            source: formats().last().unwrap_or(Format::B32),
        }
    }

    /// Whether a vector operation gives a lane mask beside its result.
    pub(crate) fn has_carry(&self) -> bool {
        let stem = self.stem.as_str();
        stem.contains("_co") || stem == "div_scale" || (stem == "mad" && self.result.bits == 64)
    }

    /// The same operation on another type.
    pub(crate) fn with_source(&self, source: Format) -> Self {
        Self { stem: self.stem.clone(), source, ..*self }
    }

    /// Looks `number` up in a table of `opcodes.txt`.
    pub(super) fn find(table: &'static str, number: u32) -> Option<&'static Self> {
        /// A kernel uses few opcodes, so each is taken apart when it is first met.
        type Rows = Vec<(u32, &'static str, OnceLock<Opcode>)>;
        static TABLES: LazyLock<Vec<(&str, &str, OnceLock<Rows>)>> = LazyLock::new(|| {
            let sections = include_str!("opcodes.txt").split('[').skip(1);
            let sections = sections.filter_map(|text| text.split_once(']'));
            sections.map(|(table, text)| (table, text, OnceLock::new())).collect()
        });
        let (_, text, rows) = TABLES.iter().find(|(name, ..)| *name == table)?;
        let rows = rows.get_or_init(|| {
            let rows = text.split_ascii_whitespace().filter_map(|row| {
                let (number, name) = row.split_once(':')?;
                Some((number.parse().ok()?, name, OnceLock::new()))
            });
            let mut rows = Rows::from_iter(rows);
            rows.sort_by_key(|row| row.0);
            rows
        });
        let (_, name, opcode) = &rows[rows.binary_search_by_key(&number, |row| row.0).ok()?];
        Some(opcode.get_or_init(|| Self::new(name)))
    }
}
