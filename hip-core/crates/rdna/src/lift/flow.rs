//! Finds a kernel's blocks by following its branches and calls.
//!
//! Each call gets its own copy of the callee, so that what the caller knows carries into it. Where
//! that can't go on (recursion, too much code) callers share a copy, and its
//! return switches on the return address. The stack is in scratch memory, so nothing more is needed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::pointers;
use super::trace::Code;
use crate::decode::{Fields, Instruction, Scalar, decode, operand};
use crate::ir::{Block, BlockId, Terminator, Trap, Value};
use crate::{Error, Source};

/// Past this [`weight`] of code, callees are no longer copied.
const COPY_BUDGET: usize = 30_000 * WORK;

/// The weight of an instruction that computes something.
const WORK: usize = 10;

/// The register in which the calling convention passes the return address.
const RETURN_ADDRESS: u32 = 30;

/// Stands for a terminator's operand until its block is lifted.
const UNKNOWN: Value = Value(u32::MAX);

/// The blocks of a kernel, before they are lifted.
#[derive(Default)]
pub(super) struct Flow {
    pub(super) blocks: Vec<Block>,
    /// The instructions of each block.
    pub(super) code: Vec<Vec<Instruction>>,
    /// The entry of the function that each block runs in.
    pub(super) owners: Vec<u32>,
    /// The functions that each may call.
    pub(super) callees: FxHashMap<u32, FxHashSet<u32>>,
    /// The made-up offset that the call which ends a block leaves as its return address.
    pub(super) return_keys: FxHashMap<BlockId, u32>,
    /// Blocks that can't be decoded.
    pub(super) failures: Vec<(BlockId, Error)>,
}

impl Flow {
    /// Whether any instruction has one of these operand codes as a source.
    pub(super) fn reads_any(&self, codes: [u32; 2]) -> bool {
        let has = |sources: &[u32]| sources.iter().any(|source| codes.contains(source));
        self.code.iter().flatten().any(|instruction| match &instruction.fields {
            Fields::Scalar(fields) => has(&fields.src),
            Fields::Vector(fields) => has(&fields.src),
            Fields::Dual(pair) => pair.iter().any(|fields| has(&fields.src)),
            _ => false,
        })
    }
}

enum Control {
    Next,
    Jump(u32),
    Branch(u32),
    /// A call to this offset, or else through a register.
    Call(Option<u32>),
    Indirect,
    End(Terminator),
}

fn control(instruction: &Instruction) -> Control {
    let Fields::Scalar(Scalar { immediate, .. }) = instruction.fields else { return Control::Next };
    let target = instruction.next.wrapping_add_signed(4 * i32::from(immediate as i16));
    let trap = |cause| Control::End(Terminator::Trap { cause, origin: instruction.offset });
    match instruction.opcode.stem.as_str() {
        "branch" => Control::Jump(target),
        // The others test for a debugger, and there is none.
        stem if stem.starts_with("cbranch") && !stem.contains("cdbg") => Control::Branch(target),
        "call" => Control::Call(Some(target)),
        "swappc" => Control::Call(None),
        "setpc" => Control::Indirect,
        "endpgm" => Control::End(Terminator::Return),
        // Trap 3 is a breakpoint.
        "trap" if immediate != 3 => trap(Trap::Abort),
        "sethalt" if immediate & 1 != 0 => trap(Trap::Abort),
        "code_end" => trap(Trap::WildJump),
        _ => Control::Next,
    }
}

/// The offsets of the instructions that may run next in the same function.
pub(super) fn successors(instruction: &Instruction) -> impl Iterator<Item = u32> + use<> {
    let (target, next) = match control(instruction) {
        Control::Jump(target) => (Some(target), None),
        Control::Branch(target) => (Some(target), Some(instruction.next)),
        Control::Next | Control::Call(_) => (None, Some(instruction.next)),
        Control::Indirect | Control::End(_) => (None, None),
    };
    target.into_iter().chain(next)
}

/// Moves, spills and waits leave little after translation. They are most of unoptimised code, which
/// loses most by sharing: no address in a shared copy's frame is a constant.
fn weight(instruction: &Instruction) -> usize {
    match instruction.opcode.stem.as_str() {
        _ if instruction.opcode.name.starts_with("scratch_") => 1,
        "mov" | "movk" | "readlane" | "writelane" | "or_saveexec" | "xor_saveexec" => 1,
        "waitcnt" | "waitcnt_vscnt" | "delay_alu" | "clause" | "nop" => 1,
        _ => WORK,
    }
}

/// One copy of a function.
#[derive(Default)]
struct Copy {
    entry: u32,
    /// The register in which its first caller left the return address. Assembly may use any.
    link: Option<u32>,
    /// The copy whose call made this one.
    creator: Option<usize>,
    /// The blocks that its callers go on in, by return address.
    continuations: Vec<(u32, BlockId)>,
    /// The blocks that return from it.
    returns: Vec<BlockId>,
}

struct Explorer<'a> {
    source: Source<'a>,
    code: Code,
    /// The offsets that something jumps to.
    labels: FxHashSet<u32>,
    copies: Vec<Copy>,
    ids: FxHashMap<(usize, u32), BlockId>,
    pending: Vec<(BlockId, usize, u32)>,
    size: usize,
    /// Where function pointers may lead, once a jump through one has been met.
    pointers: Option<Vec<u32>>,
    flow: Flow,
}

/// The blocks reachable from `entry`.
pub(super) fn explore(source: Source<'_>, entry: u32) -> Flow {
    let mut explorer = Explorer {
        source,
        code: Code::default(),
        labels: FxHashSet::default(),
        copies: vec![Copy { entry, ..Copy::default() }],
        ids: FxHashMap::default(),
        pending: Vec::new(),
        size: 0,
        pointers: None,
        flow: Flow::default(),
    };
    let start = explorer.add(Terminator::Return);
    explorer.flow.blocks[start.index()].terminator = Terminator::Jump(explorer.block(0, entry));
    while let Some((id, copy, offset)) = explorer.pending.pop() {
        explorer.scan(offset);
        explorer.flow.blocks[id.index()].terminator = explorer.fill(id, copy, offset);
    }
    for Copy { mut continuations, returns, .. } in explorer.copies {
        let Some((_, default)) = continuations.pop() else { continue };
        for id in returns {
            explorer.flow.blocks[id.index()].terminator = match &continuations[..] {
                [] => Terminator::Jump(default),
                cases => Terminator::Switch { key: UNKNOWN, cases: cases.to_vec(), default },
            };
        }
    }
    explorer.flow
}

impl Explorer<'_> {
    fn add(&mut self, terminator: Terminator) -> BlockId {
        self.flow.blocks.push(Block::new(terminator));
        self.flow.code.push(Vec::new());
        self.flow.owners.push(0);
        BlockId(self.flow.blocks.len() as u32 - 1)
    }

    /// The block that starts at `offset` in a copy.
    fn block(&mut self, copy: usize, offset: u32) -> BlockId {
        if let Some(&id) = self.ids.get(&(copy, offset)) {
            return id;
        }
        let id = self.add(Terminator::Return);
        self.flow.owners[id.index()] = self.copies[copy].entry;
        self.ids.insert((copy, offset), id);
        self.pending.push((id, copy, offset));
        id
    }

    /// Decodes all that direct branches reach from `start`, so that its labels are known.
    fn scan(&mut self, start: u32) {
        let (mut offsets, mut jumps) = (vec![start], Vec::new());
        while !offsets.is_empty() {
            self.scan_near(&mut offsets, &mut jumps);
            for (jump, register) in jumps.drain(..) {
                let (targets, is_open) = self.code.targets(jump, register);
                // A jump to a function is a tail call.
                let is_label = |target: &u32| !self.source.functions.contains(&(*target).into());
                for target in targets.into_iter().filter(|target| !is_open && is_label(target)) {
                    self.labels.insert(target);
                    self.code.predecessors.entry(target).or_default().push(jump);
                    offsets.push(target);
                }
            }
        }
    }

    /// Follows the short branches from `offsets`. It adds the offset and register of each indirect
    /// jump to `jumps`.
    fn scan_near(&mut self, offsets: &mut Vec<u32>, jumps: &mut Vec<(u32, u32)>) {
        while let Some(offset) = offsets.pop() {
            if self.code.decoded.contains_key(&offset) {
                continue;
            }
            let decoded = decode(self.source.image, offset);
            if let Ok(instruction) = &decoded {
                match control(instruction) {
                    Control::Jump(to) | Control::Branch(to) => _ = self.labels.insert(to),
                    Control::Indirect => jumps.push((offset, register(instruction))),
                    _ => {}
                }
                for next in successors(instruction) {
                    offsets.push(next);
                    self.code.predecessors.entry(next).or_default().push(offset);
                }
            }
            self.code.decoded.insert(offset, decoded);
        }
    }

    /// Collects a block's instructions, and gives its terminator.
    fn fill(&mut self, id: BlockId, copy: usize, mut offset: u32) -> Terminator {
        loop {
            let instruction = match &self.code.decoded[&offset] {
                Ok(instruction) => instruction.clone(),
                Err(error) => {
                    self.flow.failures.push((id, error.clone()));
                    return Terminator::Return;
                }
            };
            self.flow.code[id.index()].push(instruction.clone());
            self.size += weight(&instruction);
            offset = instruction.next;
            return match control(&instruction) {
                Control::Next if !self.labels.contains(&offset) => continue,
                Control::Next => Terminator::Jump(self.block(copy, offset)),
                Control::Jump(target) => Terminator::Jump(self.block(copy, target)),
                Control::Branch(target) => {
                    let (taken, next) = (self.block(copy, target), self.block(copy, offset));
                    let if_set =
                        ["nz", "1"].iter().any(|end| instruction.opcode.name.ends_with(end));
                    let (any, none) = if if_set { (taken, next) } else { (next, taken) };
                    Terminator::Branch { condition: UNKNOWN, any, none }
                }
                Control::Call(target) => self.call(id, copy, &instruction, target),
                Control::Indirect => self.jump(id, copy, &instruction),
                Control::End(terminator) => terminator,
            };
        }
    }

    fn call(
        &mut self,
        id: BlockId,
        copy: usize,
        call: &Instruction,
        direct: Option<u32>,
    ) -> Terminator {
        let key = 1 << 31 | id.0;
        self.flow.return_keys.insert(id, key);
        let continuation = (key, self.block(copy, call.next));
        let link = match call.fields {
            Fields::Scalar(fields) => Some(fields.dst),
            _ => None,
        };
        let enter = |this: &mut Self, entry: u32| {
            this.flow.callees.entry(this.copies[copy].entry).or_default().insert(entry);
            let mut callers = std::iter::successors(Some(copy), |&copy| this.copies[copy].creator);
            let shares = this.size > COPY_BUDGET;
            let fits = |&index: &usize| this.copies[index].entry == entry;
            let shared =
                if shares { (0..this.copies.len()).find(fits) } else { callers.find(fits) };
            let callee = shared.unwrap_or_else(|| {
                this.copies.push(Copy { entry, link, creator: Some(copy), ..Copy::default() });
                this.copies.len() - 1
            });
            this.copies[callee].continuations.push(continuation);
            this.block(callee, entry)
        };
        match direct {
            Some(entry) => Terminator::Jump(enter(self, entry)),
            None => self.switch(call, enter),
        }
    }

    /// A return, a tail call, or a branch too long for `s_branch`.
    fn jump(&mut self, id: BlockId, copy: usize, jump: &Instruction) -> Terminator {
        let register = register(jump);
        let is_link = register == self.copies[copy].link.unwrap_or(RETURN_ADDRESS);
        if is_link && self.code.targets(jump.offset, register).1 {
            self.copies[copy].returns.push(id);
            return Terminator::Trap { cause: Trap::WildJump, origin: jump.offset };
        }
        self.switch(jump, |this, target| this.block(copy, target))
    }

    /// A switch over the places that `jump` may lead to. It traps on any other.
    fn switch(
        &mut self,
        jump: &Instruction,
        enter: impl Fn(&mut Self, u32) -> BlockId,
    ) -> Terminator {
        let default = self.add(Terminator::Trap { cause: Trap::WildJump, origin: jump.offset });
        let (mut targets, is_open) = self.code.targets(jump.offset, register(jump));
        if is_open {
            targets.extend(&*self.pointers.get_or_insert_with(|| pointers::targets(self.source)));
        }
        if targets.is_empty() {
            // No pointer can lead anywhere, so this is a direct call whose trace was lost.
            targets.extend(pointers::named_in(&self.code, self.source));
        }
        targets.sort_unstable();
        targets.dedup();
        let cases = targets.into_iter().map(|target| (target, enter(self, target))).collect();
        Terminator::Switch { key: UNKNOWN, cases, default }
    }
}

/// The register that holds an indirect jump's target.
fn register(jump: &Instruction) -> u32 {
    match jump.fields {
        Fields::Scalar(scalar) => scalar.src[0],
        _ => operand::NULL,
    }
}
