//! Gives each loop a single entry.
//!
//! Returns from a shared function, and `goto`, make loops that can be entered at several blocks.
//! Near such a loop, the assembler of CUDA 13.0 can leave a warp diverged after a branch, and yet
//! drop the syncs of the votes and shuffles that follow. So every jump to any of those blocks goes
//! through one gate, with a number that says which it is for.

use rdna::ir::{BlockId, Function};

/// The loops of a function that have more than one entry.
#[derive(Debug)]
pub(crate) struct Gates {
    /// The blocks behind each gate.
    pub(crate) entries: Vec<Vec<BlockId>>,
    gates: Vec<Option<u32>>,
}

impl Gates {
    pub(crate) fn of(function: &Function) -> Self {
        let mut found = Self { entries: Vec::new(), gates: vec![None; function.blocks.len()] };
        // Blocks with the same number are in the same loop, as far as loops have been told apart.
        let mut loops = vec![0; function.blocks.len()];
        let (mut pending, mut count) = (vec![Vec::from_iter(function.block_ids())], 0);
        while let Some(blocks) = pending.pop() {
            for component in components(function, &blocks, &mut loops, &mut count) {
                let is_entry = |&id: &BlockId| {
                    let mut predecessors = function[id].predecessors.iter();
                    predecessors.any(|from| loops[from.index()] != loops[id.index()])
                };
                let (entries, inner): (Vec<_>, _) = component.into_iter().partition(is_entry);
                if entries.is_empty() {
                    continue;
                }
                entries.iter().for_each(|id| loops[id.index()] = APART);
                if entries.len() > 1 {
                    let gate = found.entries.len() as u32;
                    entries.iter().for_each(|id| found.gates[id.index()] = Some(gate));
                    found.entries.push(entries);
                }
                pending.push(inner);
            }
        }
        found
    }

    /// The gate in front of a block.
    pub(crate) fn before(&self, id: BlockId) -> Option<u32> {
        self.gates[id.index()]
    }
}

/// The number of a block that is in no loop left to look into.
const APART: u32 = u32::MAX;

/// The strongly connected components of `blocks`, by Kosaraju's two searches. Those blocks, and no
/// others, share a number in `loops`. Each component gets a new one.
fn components(
    function: &Function,
    blocks: &[BlockId],
    loops: &mut [u32],
    count: &mut u32,
) -> Vec<Vec<BlockId>> {
    let Some(unseen) = blocks.first().map(|id| loops[id.index()]) else { return Vec::new() };
    let mut fresh = || {
        *count += 1;
        *count
    };
    let (seen, mut order) = (fresh(), Vec::new());
    let mut stack: Vec<_> = blocks.iter().rev().map(|&id| (id, false)).collect();
    while let Some((id, is_finished)) = stack.pop() {
        if is_finished {
            order.push(id);
        } else if loops[id.index()] == unseen {
            loops[id.index()] = seen;
            stack.push((id, true));
            stack.extend(function[id].terminator.successors().into_iter().map(|to| (to, false)));
        }
    }
    let mut components = Vec::new();
    for root in order.into_iter().rev() {
        let (number, mut component, mut pending) = (fresh(), Vec::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if loops[id.index()] == seen {
                loops[id.index()] = number;
                component.push(id);
                pending.extend(&function[id].predecessors);
            }
        }
        components.extend((component.len() > 1).then_some(component));
    }
    components
}
