//! Runs LLVM's disassembler, and takes its lines apart.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use libtest_mimic::Failed;

use crate::encodings::Bits;

pub(crate) const PROGRAM: &str = "llvm-mc-22";

/// What LLVM makes of some bits.
pub(crate) struct Line {
    pub(crate) text: String,
    /// The text, assembled again.
    pub(crate) bytes: Vec<u8>,
}

/// A line for each candidate that LLVM accepts.
pub(crate) fn disassemble(candidates: &[Bits]) -> Result<Vec<Option<Line>>, Failed> {
    // A marker goes before each. Brackets keep a bad one from the next.
    let mut input = String::new();
    for bits in candidates {
        input.push_str("[0x34 0x12 0x63 0xb0]\n[");
        bits.to_le_bytes()[..12].iter().try_for_each(|byte| write!(input, "{byte} "))?;
        input.push_str("]\n");
    }
    let mut llvm = Command::new(PROGRAM)
        .args(["--disassemble", "--show-encoding", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"])
        .arg("-mattr=+real-true16")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut stdin = llvm.stdin.take().ok_or("no pipe")?;
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let text = String::from_utf8(llvm.wait_with_output()?.stdout)?;
    let line = |section: &str| {
        let (text, bytes) = section.lines().nth(1)?.split_once("; encoding: [")?;
        let bytes = bytes.split(']').next()?.split(',').map(|byte| Some(number(byte)? as u8));
        Some(Line { text: text.trim().to_owned(), bytes: bytes.collect::<Option<_>>()? })
    };
    let lines: Vec<_> = text.split("s_movk_i32 s99, 0x1234").skip(1).map(line).collect();
    if lines.len() == candidates.len() { Ok(lines) } else { Err("LLVM stopped early".into()) }
}

fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let size = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some((size.ok()? as i64).wrapping_mul(sign))
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Name {
    /// A register, the first of several, or a float constant.
    Code(u32),
    Integer(i64),
}

#[derive(Debug)]
pub(crate) struct Operand {
    pub(crate) name: Name,
    /// Whether it is the high half, if it is half a register.
    pub(crate) high: Option<bool>,
    pub(crate) neg: bool,
    pub(crate) abs: bool,
}

#[rustfmt::skip]
const NAMED: [(&str, u32); 27] = [
    ("vcc", 106), ("vcc_lo", 106), ("vcc_hi", 107), ("null", 124), ("m0", 125), ("exec", 126),
    ("exec_lo", 126), ("exec_hi", 127), ("src_shared_base", 235), ("src_shared_limit", 236),
    ("src_private_base", 237), ("src_private_limit", 238), ("0.5", 240), ("-0.5", 241), ("1.0", 242),
    ("-1.0", 243), ("2.0", 244), ("-2.0", 245), ("4.0", 246), ("-4.0", 247), ("0.15915494", 248),
    ("0.15915494309189532", 248), ("src_vccz", 251), ("src_execz", 252), ("src_scc", 253),
    ("src_lds_direct", 254), ("src_pops_exiting_wave_id", 239),
];

impl Operand {
    fn parse(text: &str) -> Option<Self> {
        let register = |(prefix, first): (&str, u32)| {
            let index = text.strip_prefix(prefix)?.trim_start_matches('[').split(':').next()?;
            Some(first + index.parse::<u32>().ok()?)
        };
        let named = NAMED.iter().find(|named| named.0 == text).map(|named| named.1);
        let code =
            named.or_else(|| [("v", 256), ("s", 0), ("ttmp", 108)].into_iter().find_map(register));
        let within = |open, close| Self::parse(text.strip_prefix(open)?.strip_suffix(close)?);
        if let Some(name) = code.map(Name::Code).or_else(|| number(text).map(Name::Integer)) {
            Some(Self { name, high: None, neg: false, abs: false })
        } else if let Some(inner) =
            within("-", "").or_else(|| within("neg(", ")")).or_else(|| within("sext(", ")"))
        {
            Some(Self { neg: true, ..inner })
        } else if let Some(inner) = within("|", "|") {
            Some(Self { abs: true, ..inner })
        } else {
            let inner = within("", ".l").or_else(|| within("", ".h"))?;
            Some(Self { high: Some(text.ends_with(".h")), ..inner })
        }
    }
}

/// An instruction, or one of a dual-issued pair.
pub(crate) struct Syntax<'a> {
    pub(crate) mnemonic: &'a str,
    pub(crate) operands: Vec<Operand>,
    /// The other words, each with what follows its colon.
    pub(crate) modifiers: Vec<(&'a str, &'a str)>,
}

impl<'a> Syntax<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let mut depth = 0;
        let is_gap = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ' ' && depth == 0
        };
        let mut words = text.split(is_gap).map(|word| word.trim_end_matches(','));
        let name = words.next().unwrap_or_default();
        let mnemonic =
            ["_dpp", "_e32", "_e64"].iter().fold(name, |name, end| name.trim_end_matches(end));
        let mut syntax = Self { mnemonic, operands: Vec::new(), modifiers: Vec::new() };
        for word in words {
            // An image's addresses may be a list in brackets.
            let listed = word.trim_start_matches('[').trim_end_matches(']');
            match Operand::parse(word).or_else(|| Operand::parse(listed)) {
                Some(operand) => syntax.operands.push(operand),
                None => syntax.modifiers.push(word.split_once(':').unwrap_or((word, "1"))),
            }
        }
        syntax
    }

    pub(crate) fn text(&self, name: &str) -> Option<&'a str> {
        self.modifiers.iter().find(|modifier| modifier.0 == name).map(|modifier| modifier.1)
    }

    /// A modifier's number. A flag is 1, and one that is absent is 0.
    pub(crate) fn value(&self, name: &str) -> Option<u32> {
        self.text(name).map_or(Some(0), |text| Some(number(text)? as u32))
    }

    /// A modifier's list as fields of `width` bits, and their count.
    pub(crate) fn list(&self, name: &str, width: usize) -> Option<(u32, usize)> {
        let items = self.text(name)?.trim_matches(['[', ']']).split(',').filter_map(number);
        Some(
            items.fold((0, 0), |(all, count), item| {
                (all | (item as u32) << (width * count), count + 1)
            }),
        )
    }
}
