//! Steps over any number of registers, each of which has one definition.

use rdna::ir::{Input, LANES, Type};
use smallvec::SmallVec;

use crate::exec::step::Handler;

/// An index into [`Code::registers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reg(pub(super) u32);

impl Reg {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kinds of slots, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Doubles,
    Words,
    Scalar,
}

impl Size {
    pub(super) const ALL: [Self; 3] = [Self::Doubles, Self::Words, Self::Scalar];

    pub(super) fn vector_of(ty: Type) -> Self {
        if ty == Type::B64 { Self::Doubles } else { Self::Words }
    }

    pub(super) fn bytes(self) -> u32 {
        match self {
            Self::Doubles => 8 * LANES as u32,
            Self::Words => 4 * LANES as u32,
            Self::Scalar => 8,
        }
    }
}

/// A value that is in its slot before any code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Preset {
    Constant(u64),
    /// With its origin.
    Input(Input, u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Register {
    pub(super) size: Size,
    pub(super) preset: Option<Preset>,
    /// The block that defines it. That is [`PROLOGUE`] if it is the same in every workgroup.
    pub(super) block: usize,
}

/// The block that runs once for each frame and dispatch, and leads nowhere.
pub(super) const PROLOGUE: usize = 0;
/// The block at which each wave starts.
pub(super) const ENTRY: usize = 1;

/// One word of an instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    Read(Reg),
    Write(Reg),
    Immediate(u32),
    Target(usize),
    /// The start of a list, which takes up all the words after it.
    List,
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub(super) handler: Handler,
    /// A handler that also branches on the result.
    pub(super) branching: Option<Handler>,
    /// As the handler's step lists its operands. Running the code is sound only if they match.
    pub(super) words: SmallVec<[Word; 6]>,
    /// It matters only for its one result.
    pub(super) pure: bool,
}

impl Instruction {
    pub(super) fn new(handler: Handler) -> Self {
        Self { handler, branching: None, words: SmallVec::new(), pure: false }
    }

    /// From the handlers that keep a mask, and that branch on it.
    pub(super) fn test([keep, branch]: [Handler; 2]) -> Self {
        Self { branching: Some(branch), ..Self::new(keep) }
    }

    pub(super) fn with(mut self, words: impl IntoIterator<Item = Word>) -> Self {
        self.words.extend(words);
        self
    }

    pub(super) fn read(self, regs: impl IntoIterator<Item = Reg>) -> Self {
        self.with(regs.into_iter().map(Word::Read))
    }

    pub(super) fn immediates(self, words: impl IntoIterator<Item = u32>) -> Self {
        self.with(words.into_iter().map(Word::Immediate))
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = Reg> {
        self.words
            .iter()
            .filter_map(|word| if let Word::Read(reg) = word { Some(*reg) } else { None })
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = Reg> {
        self.words
            .iter()
            .filter_map(|word| if let Word::Write(reg) = word { Some(*reg) } else { None })
    }
}

/// Gives a phi of a jump's target its value. All those of one jump happen at once.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) to: Reg,
    pub(super) from: Reg,
}

#[derive(Clone, Debug)]
pub(super) enum End {
    Jump {
        target: usize,
        moves: Vec<Move>,
    },
    Branch {
        mask: Reg,
        any: usize,
        none: usize,
    },
    /// An instruction that never goes on to the next.
    Last(Instruction),
}

impl End {
    pub(super) fn moves(&self) -> &[Move] {
        if let Self::Jump { moves, .. } = self { moves } else { &[] }
    }

    /// What it reads, its moves aside.
    pub(super) fn operand(&self) -> Option<Reg> {
        match self {
            Self::Jump { .. } => None,
            Self::Branch { mask, .. } => Some(*mask),
            Self::Last(instruction) => instruction.reads().next(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub(super) predecessors: Vec<usize>,
    pub(super) body: Vec<Instruction>,
    pub(super) end: End,
}

#[derive(Debug, Default)]
pub(super) struct Code {
    pub(super) registers: Vec<Register>,
    pub(super) blocks: Vec<Block>,
}
