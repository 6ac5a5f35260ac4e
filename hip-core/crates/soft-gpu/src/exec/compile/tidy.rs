//! Drops the instructions that nothing needs, and moves a few to where they cost less.

use super::code::{Block, Code, End, Reg};

pub(super) fn tidy(code: &mut Code) {
    drop_unused(code);
    let mut feeds = vec![None; code.registers.len()];
    for copy in code.blocks.iter().flat_map(|block| block.end.moves()) {
        feeds[copy.from.index()] = Some(copy.to);
    }
    for block in &mut code.blocks {
        for at in (0..block.body.len()).rev() {
            let fed = block.body[at].writes().find_map(|reg| feeds[reg.index()]);
            if let Some(phi) = fed {
                sink_past_readers(block, at, phi);
            }
        }
        sink_condition(block);
    }
}

fn drop_unused(code: &mut Code) {
    let mut needs = vec![Vec::new(); code.registers.len()];
    let mut work: Vec<Reg> = Vec::new();
    for block in &code.blocks {
        for instruction in &block.body {
            match instruction.writes().next().filter(|_| instruction.pure) {
                Some(result) => needs[result.index()].extend(instruction.reads()),
                None => work.extend(instruction.reads()),
            }
        }
        block.end.moves().iter().for_each(|copy| needs[copy.to.index()].push(copy.from));
        work.extend(block.end.operand());
    }
    let mut used = vec![false; needs.len()];
    while let Some(reg) = work.pop() {
        used[reg.index()] = true;
        work.append(&mut needs[reg.index()]);
    }
    for block in &mut code.blocks {
        block.body.retain(|it| !it.pure || it.writes().any(|reg| used[reg.index()]));
        if let End::Jump { moves, .. } = &mut block.end {
            moves.retain(|copy| used[copy.to.index()]);
        }
    }
}

/// The last place to which the instruction at `at` can move.
fn latest(block: &Block, at: usize) -> usize {
    let instruction = &block.body[at];
    let Some(result) = instruction.writes().next().filter(|_| instruction.pure) else { return at };
    let later = block.body[at + 1..].iter();
    at + later.take_while(|later| later.reads().all(|reg| reg != result)).count()
}

/// Computes a phi's next value after the last use of its current one, so that they can share a
/// slot.
fn sink_past_readers(block: &mut Block, at: usize, phi: Reg) {
    let last = latest(block, at);
    let passable = &mut block.body[at..=last];
    if let Some(reader) = passable.iter().rposition(|it| it.reads().any(|reg| reg == phi)) {
        passable[..=reader].rotate_left(1);
    }
}

/// Puts what computes a branch's mask last, where the two become one step.
fn sink_condition(block: &mut Block) {
    let End::Branch { mask, .. } = block.end else { return };
    if let Some(at) = block.body.iter().rposition(|it| it.writes().any(|reg| reg == mask))
        && latest(block, at) + 1 == block.body.len()
    {
        block.body[at..].rotate_left(1);
    }
}
