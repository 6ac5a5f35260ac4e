//! Proves the alignment of accesses, which PTX demands and AMD's hardware does not.
//!
//! Most addresses are an argument plus a scaled index. A launch looks at those arguments, and picks
//! a variant that was printed for their alignment.

use rdna::Facts;
use rdna::ir::{Binary, Function, Input, Op, Unary, Value};

use crate::graph;

/// How many low bits of an address matter: no access is wider than 16 bytes.
pub(crate) const BITS: u32 = 4;
const ALL: u32 = (1 << BITS) - 1;

/// The words of the kernel arguments that addresses are built from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Bases {
    pub(crate) offsets: Vec<u32>,
    /// The most alignment that any access can use, in bytes.
    pub(crate) useful: u32,
}

impl Bases {
    pub(crate) fn of(function: &Function) -> Self {
        let mut bases = Self { offsets: Vec::new(), useful: 1 };
        let mut pending = Vec::new();
        for node in &function.nodes {
            if let Op::Load(access) | Op::Store(access) = node.op
                && access.width.bytes() > 1
            {
                bases.useful = bases.useful.max(access.width.bytes().next_power_of_two());
                pending.push(node.args[1]);
            }
        }
        let mut seen = vec![false; function.nodes.len()];
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut seen[value.index()], true) {
                continue;
            }
            let args = &function[value].args;
            match function[value].op {
                Op::Input(Input::Kernarg(offset)) => bases.offsets.push(offset),
                Op::Phi | Op::Binary(Binary::Add | Binary::Sub | Binary::Or) => {
                    pending.extend(args)
                }
                // A row times a pitch, and not an index times a size.
                Op::Binary(Binary::Mul) if function.constant(args[1]).is_none() => {
                    pending.extend(args);
                }
                Op::Select => pending.extend(&args[1..]),
                op if keeps_low_bits(op) => pending.push(args[0]),
                _ => {}
            }
        }
        bases
    }

    /// How many low bits are zero in all of these words.
    #[inline]
    pub(crate) fn alignment(&self, arguments: &[u8]) -> u32 {
        let low_bytes = self.offsets.iter().map(|&offset| u32::from(arguments[offset as usize]));
        low_bytes.fold(self.useful, |all, byte| all | byte).trailing_zeros()
    }
}

fn keeps_low_bits(op: Op) -> bool {
    matches!(
        op,
        Op::Unary(Unary::Low | Unary::ZeroExtend | Unary::SignExtend)
            | Op::Binary(Binary::Pair)
            | Op::Shuffle
    )
}

/// What is known about the low [`BITS`] bits of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LowBits {
    unknown: u32,
    /// The known bits that are set.
    set: u32,
}

impl LowBits {
    fn new(unknown: u32, bits: u32) -> Self {
        Self { unknown: unknown & ALL, set: bits & !unknown & ALL }
    }

    /// A number of which the lowest `count` bits are known.
    fn lowest(count: u32, bits: u32) -> Self {
        Self::new(ALL << count.min(BITS), bits)
    }

    fn known(self) -> u32 {
        self.unknown.trailing_zeros().min(BITS)
    }

    fn possible(self) -> u32 {
        self.unknown | self.set
    }

    fn zeros(self) -> u32 {
        self.possible().trailing_zeros().min(BITS)
    }

    fn join(self, other: Self) -> Self {
        Self::new(self.unknown | other.unknown | self.set ^ other.set, self.set)
    }

    fn times(self, other: Self) -> Self {
        let known = (self.known() + other.zeros()).min(other.known() + self.zeros());
        Self::lowest(known, self.set * other.set)
    }

    /// The greatest power of two, up to 16, that is known to divide the value plus `offset`.
    pub(crate) fn alignment_at(self, offset: i32) -> u32 {
        1 << Self::lowest(self.known(), self.set.wrapping_add_signed(offset)).zeros()
    }
}

/// The low bits of each value, if `alignment` low bits of all `bases` are zero.
pub(crate) fn low_bits(
    function: &Function,
    facts: &Facts,
    bases: &Bases,
    alignment: u32,
) -> Vec<LowBits> {
    // Values start with no bits at all and only get worse, so that loops keep what they can.
    let mut bits: Vec<Option<LowBits>> = vec![None; function.nodes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for value in function.block_ids().flat_map(|id| graph::values(function, id)) {
            let derived = match function[value].op {
                Op::Input(Input::Kernarg(offset)) if bases.offsets.contains(&offset) => {
                    Some(LowBits::lowest(alignment, 0))
                }
                _ => derive(function, facts, value, &bits),
            };
            let old = bits[value.index()];
            bits[value.index()] = old.into_iter().chain(derived).reduce(LowBits::join);
            changed |= bits[value.index()] != old;
        }
    }
    bits.into_iter().map(|bits| bits.unwrap_or(LowBits::new(ALL, 0))).collect()
}

fn derive(
    function: &Function,
    facts: &Facts,
    value: Value,
    bits: &[Option<LowBits>],
) -> Option<LowBits> {
    let node = &function[value];
    let arg = |i: usize| bits[node.args[i].index()];
    let opaque = || LowBits::new(facts.ones(value) as u32, 0);
    Some(match node.op {
        Op::Const(constant) => LowBits::new(0, constant as u32),
        Op::Input(Input::ImageBase | Input::KernargAddress | Input::PacketAddress) => {
            LowBits::new(0, 0)
        }
        Op::Phi => (0..node.args.len()).filter_map(arg).reduce(LowBits::join)?,
        Op::Select => arg(1)?.join(arg(2)?),
        Op::ReadFirst => arg(1)?,
        op if keeps_low_bits(op) => arg(0)?,
        Op::Binary(op) => {
            let (a, b) = (arg(0)?, arg(1)?);
            let known = a.known().min(b.known());
            match (op, function.constant(node.args[1])) {
                (Binary::Add, _) => LowBits::lowest(known, a.set + b.set),
                (Binary::Sub, _) => LowBits::lowest(known, a.set.wrapping_sub(b.set)),
                (Binary::Mul, _) => a.times(b),
                (Binary::Shl, Some(count)) => {
                    a.times(LowBits::new(0, (1u64 << (count as u32 % node.ty.bits())) as u32))
                }
                (Binary::And, _) => {
                    LowBits::new(a.possible() & b.possible() & !(a.set & b.set), a.set & b.set)
                }
                (Binary::Or, _) => LowBits::new(a.unknown | b.unknown, a.set | b.set),
                _ => opaque(),
            }
        }
        _ => opaque(),
    })
}
