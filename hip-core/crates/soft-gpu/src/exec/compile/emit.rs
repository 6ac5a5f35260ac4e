//! Writes the words that waves run.

use super::allocate::Frame;
use super::code::{Code, ENTRY, End, Instruction, Move, Size, Word};
use crate::exec::step::function::Identity;
use crate::exec::step::lanewise::{Copies, Map};
use crate::exec::step::{self, Handler, Host, control, mask, portable};

/// The most instructions between two jumps. Without optimisation each is a call that stays on the
/// stack until the next jump.
const LONGEST_RUN: u32 = 40;

/// Returns the words, which start with the prologue, and where in them a wave starts.
pub(super) fn emit(code: &Code, frame: &Frame, host: Host) -> (Vec<u32>, usize) {
    let copies: Vec<_> =
        code.blocks.iter().map(|block| sequence(code, frame, block.end.moves())).collect();
    let places = skip_empty_blocks(code, &copies);
    let order: Vec<_> = (0..places.len()).filter(|&id| places[id] == id).collect();
    let mut writer = Writer { frame, words: Vec::new(), targets: Vec::new(), run: 0 };
    let mut starts = vec![0; places.len()];
    for (at, &id) in order.iter().enumerate() {
        let (block, next) = (&code.blocks[id], order.get(at + 1).copied());
        starts[id] = writer.words.len();
        let mut body = &block.body[..];
        let mut test = None;
        if let (End::Branch { mask, .. }, [others @ .., last]) = (&block.end, body)
            && last.writes().eq([*mask])
            && let Some(handler) = last.branching
        {
            (body, test) = (others, Some(Instruction { handler, ..last.clone() }));
        }
        body.iter().for_each(|instruction| writer.instruction(instruction));
        let onward = match block.end {
            End::Jump { target, .. } => {
                writer.copies(&copies[id], host);
                places[target]
            }
            End::Branch { mask, any, none } => {
                let (any, none) = (places[any], places[none]);
                let if_any = Some(any) != next && (Some(none) == next || any <= none);
                let (taken, onward) = if if_any { (any, none) } else { (none, any) };
                let test = test.unwrap_or_else(|| {
                    let branch = Instruction::new(portable::<mask::Branch<mask::Any>>);
                    // Its result goes to waste.
                    branch.read([mask]).immediates([frame.spare])
                });
                writer.instruction(&test.immediates([if_any.into()]).with([Word::Target(taken)]));
                onward
            }
            End::Last(ref last) => {
                writer.last(last);
                continue;
            }
        };
        if Some(onward) != next {
            writer.last(&Instruction::new(portable::<control::Jump>).with([Word::Target(onward)]));
        }
    }
    for (at, target) in writer.targets {
        writer.words[at] = starts[places[target]].wrapping_sub(at) as u32;
    }
    (writer.words, starts[places[ENTRY]])
}

/// For each block, the first on from it that does something.
fn skip_empty_blocks(code: &Code, copies: &[Vec<SlotCopy>]) -> Vec<usize> {
    let mut places: Vec<_> = (0..code.blocks.len()).collect();
    let follow = |places: &[usize], mut id: usize| {
        while places[id] != id {
            id = places[id];
        }
        id
    };
    for (id, block) in code.blocks.iter().enumerate() {
        if let End::Jump { target, .. } = block.end
            && block.body.is_empty()
            && copies[id].is_empty()
        {
            places[id] = follow(&places, target);
        }
    }
    (0..places.len()).map(|id| follow(&places, id)).collect()
}

#[derive(Clone, Copy)]
struct SlotCopy {
    to: u32,
    from: u32,
    size: Size,
}

/// Orders moves that happen at once, so that none overwrites what a later one reads.
fn sequence(code: &Code, frame: &Frame, moves: &[Move]) -> Vec<SlotCopy> {
    let copy = |copy: &Move| {
        let size = code.registers[copy.to.index()].size;
        SlotCopy { to: frame.slot(copy.to), from: frame.slot(copy.from), size }
    };
    let mut pending: Vec<_> = moves.iter().map(copy).filter(|copy| copy.to != copy.from).collect();
    pending.sort_by_key(|copy| copy.size != Size::Scalar);
    let mut ordered = Vec::new();
    while let Some(&first) = pending.first() {
        match pending.iter().position(|copy| pending.iter().all(|other| other.from != copy.to)) {
            Some(at) => ordered.push(pending.remove(at)),
            // Only cycles are left. The one that is broken here ends before another is.
            None => {
                ordered.push(SlotCopy { to: frame.spare, ..first });
                pending[0].from = frame.spare;
            }
        }
    }
    ordered
}

struct Writer<'a> {
    frame: &'a Frame,
    words: Vec<u32>,
    /// The words that are to lead to blocks.
    targets: Vec<(usize, usize)>,
    /// The instructions since the last one that never goes on.
    run: u32,
}

impl Writer<'_> {
    fn start(&mut self, handler: Handler) {
        if self.run == LONGEST_RUN {
            self.words.extend(step::encode(portable::<control::Jump>));
            self.words.push(1);
            self.run = 0;
        }
        self.run += 1;
        self.words.extend(step::encode(handler));
    }

    fn instruction(&mut self, instruction: &Instruction) {
        self.start(instruction.handler);
        for (at, word) in instruction.words.iter().enumerate() {
            let word = match *word {
                Word::Read(reg) | Word::Write(reg) => self.frame.slot(reg),
                Word::Immediate(word) => word,
                Word::List => (instruction.words.len() - at - 1) as u32,
                Word::Target(block) => {
                    self.targets.push((self.words.len(), block));
                    0
                }
            };
            self.words.push(word);
        }
    }

    fn last(&mut self, instruction: &Instruction) {
        self.instruction(instruction);
        self.run = 0;
    }

    fn copies(&mut self, copies: &[SlotCopy], host: Host) {
        for run in copies.chunk_by(|a, b| (a.size, b.size) == (Size::Scalar, Size::Scalar)) {
            match run[0].size {
                Size::Doubles => self.start(host.handler::<Map<Identity<u64>>>()),
                Size::Words => self.start(host.handler::<Map<Identity<u32>>>()),
                Size::Scalar => {
                    self.start(portable::<Copies>);
                    self.words.push(2 * run.len() as u32);
                }
            }
            self.words.extend(run.iter().flat_map(|copy| [copy.from, copy.to]));
        }
    }
}
