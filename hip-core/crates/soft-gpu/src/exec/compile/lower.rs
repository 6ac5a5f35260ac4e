//! Walks the IR, and keeps track of how each value is held.
//!
//! Every node is lowered, and one that is fused into its user is simply left unused, for
//! [`tidy`](super::tidy) to drop.

use rdna::ir::{BlockId, Clock, Fence, Function, Input, Op, Terminator, Trap, Type, Value};
use rdna::{Class, Facts};
use rustc_hash::FxHashMap;

use super::check::Checks;
use super::code::{
    Block, Code, ENTRY, End, Instruction, Move, PROLOGUE, Preset, Reg, Register, Size, Word,
};
use super::{logic, memory};
use crate::check::Subject;
use crate::exec::step::function::{Identity, int};
use crate::exec::step::lanewise::{Map, S, V};
use crate::exec::step::{Host, Step, control, cross_lane, portable};

/// The vectors that the prologue may compute. Each may take up a slot of every frame for good.
const HOISTED_VECTORS: u32 = 96;

/// How a value is held.
#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    pub(super) reg: Reg,
    /// `None` for a vector. Otherwise `reg` has lane 0, or a whole mask, and this is the step from
    /// lane to lane.
    pub(super) stride: Option<i64>,
}

impl Held {
    pub(super) fn uniform(reg: Reg) -> Self {
        Self { reg, stride: Some(0) }
    }

    pub(super) fn vector(reg: Reg) -> Self {
        Self { reg, stride: None }
    }

    pub(super) fn is_uniform(self) -> bool {
        self.stride == Some(0)
    }
}

pub(super) struct Lowering<'a> {
    pub(super) function: &'a Function,
    pub(super) facts: &'a Facts,
    pub(super) host: Host,
    pub(super) code: Code,
    /// The block that is being filled.
    pub(super) block: usize,
    pub(super) logic: logic::State,
    pub(super) memory: memory::State,
    pub(super) checks: Option<Checks<'a>>,
    values: Vec<Option<Held>>,
    uses: Vec<u32>,
    /// How many loops are around each block.
    depths: Vec<u32>,
    presets: FxHashMap<Preset, Reg>,
    ramps: FxHashMap<(Type, i64), Reg>,
    /// The vectors made of scalars, by the scalar, its type and their block.
    spread: FxHashMap<(Reg, Type, usize), Reg>,
    hoisted_vectors: u32,
}

fn block_of(id: BlockId) -> usize {
    id.index() + ENTRY
}

fn plain<T: Step>() -> Instruction {
    Instruction::new(portable::<T>)
}

/// With `checks`, it also returns the sites that they number.
pub(super) fn lower<'a>(
    function: &'a Function,
    facts: &'a Facts,
    host: Host,
    checks: Option<Checks<'a>>,
) -> (Code, Option<Subject>) {
    let mut lowering = Lowering { checks, ..Lowering::new(function, facts, host) };
    for id in function.block_ids() {
        lowering.block = block_of(id);
        for &phi in &function[id].phis {
            let stride = lowering.stride_by_facts(phi);
            let size = stride.map_or(Size::vector_of(function[phi].ty), |_| Size::Scalar);
            let reg = lowering.register(size);
            lowering.hold(phi, Held { reg, stride });
        }
    }
    for id in function.block_ids() {
        lowering.block = block_of(id);
        lowering.memory.close_loads();
        for (at, &value) in function[id].body.iter().enumerate() {
            let after = &function[id].body[at + 1..];
            lowering.check(value, after);
            lowering.node(value, after);
        }
        lowering.code.blocks[block_of(id)].end = lowering.terminator(id);
    }
    (lowering.code, lowering.checks.map(|checks| checks.subject))
}

impl<'a> Lowering<'a> {
    fn new(function: &'a Function, facts: &'a Facts, host: Host) -> Self {
        let empty = |predecessors| Block {
            predecessors,
            body: vec![],
            end: End::Last(plain::<control::End>()),
        };
        let mut blocks = vec![empty(vec![])];
        let mut depths = vec![0; function.blocks.len() + ENTRY];
        let mut uses = vec![0; function.nodes.len()];
        for (id, block) in function.block_ids().zip(&function.blocks) {
            blocks.push(empty(block.predecessors.iter().copied().map(block_of).collect()));
            if let Some(&latch) = block.predecessors.iter().max().filter(|&&latch| latch >= id) {
                depths[block_of(id)..=block_of(latch)].iter_mut().for_each(|depth| *depth += 1);
            }
            let args =
                block.phis.iter().chain(&block.body).flat_map(|&value| &function[value].args);
            args.copied().chain(block.terminator.operand()).for_each(|arg| uses[arg.index()] += 1);
        }
        Self {
            function,
            facts,
            host,
            code: Code { registers: vec![], blocks },
            block: ENTRY,
            logic: Default::default(),
            memory: Default::default(),
            checks: None,
            values: vec![None; function.nodes.len()],
            uses,
            depths,
            presets: Default::default(),
            ramps: Default::default(),
            spread: Default::default(),
            hoisted_vectors: 0,
        }
    }

    /// `after` is the rest of the node's block.
    fn node(&mut self, value: Value, after: &[Value]) {
        let node = &self.function[value];
        let args = &node.args;
        let held = match node.op {
            Op::Const(bits) if node.ty == Type::Bool => {
                Held::uniform(self.constant((bits as u32).wrapping_neg().into()))
            }
            Op::Const(bits) => Held::uniform(self.constant(bits)),
            Op::Input(input) => {
                Held { reg: self.input(input, node.origin), stride: self.stride_by_facts(value) }
            }
            Op::Ballot | Op::LaneBit => self.held(args[0]),
            Op::Shuffle | Op::ReadFirst => self.cross_lane(value),
            Op::Clock(clock) => {
                let reg = self.register(Size::Scalar);
                let nanoseconds = if clock == Clock::Realtime { 10 } else { 1 };
                self.effect(
                    plain::<control::Clock>().immediates([nanoseconds]).with([Word::Write(reg)]),
                );
                Held::uniform(reg)
            }
            Op::Load(access) => return self.load(value, access, after),
            Op::Store(access) => return self.store(value, access),
            Op::Atomic(op, access) => self.atomic(value, op, access),
            Op::Image(image) => return self.image(value, image, after),
            Op::Matrix(factors) => return self.matrix(value, factors, after),
            Op::Fence(Fence::Release) => return self.effect(plain::<control::Fence>()),
            Op::Fence(_) | Op::Part(_) => return,
            Op::Barrier => return self.effect(plain::<control::Barrier>()),
            Op::Sleep => return self.effect(plain::<control::Sleep>()),
            Op::Interrupt => {
                return self.effect(plain::<control::Interrupt>().read([self.reg(args[0])]));
            }
            _ => self.logic(value).unwrap_or_else(|| self.arithmetic(value)),
        };
        self.hold(value, held);
    }

    fn cross_lane(&mut self, value: Value) -> Held {
        let node = &self.function[value];
        let (a, b) = (node.args[0], node.args[1]);
        let (word, other) = if node.op == Op::Shuffle { (a, b) } else { (b, a) };
        if self.held(word).is_uniform() {
            return self.held(word);
        }
        let vector = self.vector(word);
        if node.op == Op::ReadFirst {
            let read = plain::<cross_lane::ReadFirst>().read([self.reg(other), vector]);
            Held::uniform(self.pure(read, Size::Scalar))
        } else if self.held(other).is_uniform() {
            let read = plain::<cross_lane::ReadLane>().read([vector, self.reg(other)]);
            Held::uniform(self.pure(read, Size::Scalar))
        } else {
            let shuffle = self.step::<cross_lane::Shuffle>().read([vector, self.vector(other)]);
            Held::vector(self.pure(shuffle, Size::Words))
        }
    }

    fn terminator(&mut self, id: BlockId) -> End {
        let function = self.function;
        match &function[id].terminator {
            Terminator::Jump(target) => {
                let Some(edge) = function[*target].predecessors.iter().position(|&from| from == id)
                else {
                    unreachable!("{target} does not list {id} as a predecessor")
                };
                let moves = function[*target].phis.iter().map(|&phi| {
                    let (to, arg) = (self.held(phi), function[phi].args[edge]);
                    let from = if to.stride.is_some() { self.reg(arg) } else { self.vector(arg) };
                    Move { to: to.reg, from }
                });
                End::Jump { target: block_of(*target), moves: moves.collect() }
            }
            Terminator::Branch { condition, any, none } => {
                let mask = match &function[*condition] {
                    node if node.op == Op::Any => node.args[0],
                    _ => *condition,
                };
                End::Branch { mask: self.reg(mask), any: block_of(*any), none: block_of(*none) }
            }
            Terminator::Switch { key, cases, default } => {
                let cases = cases
                    .iter()
                    .flat_map(|&(key, to)| [Word::Immediate(key), Word::Target(block_of(to))]);
                let switch = plain::<control::Switch>().read([self.reg(*key)]);
                End::Last(switch.with([Word::Target(block_of(*default)), Word::List]).with(cases))
            }
            Terminator::Return => End::Last(plain::<control::End>()),
            Terminator::Trap { cause, origin } => {
                let trap = match cause {
                    Trap::Abort => plain::<control::Abort>(),
                    Trap::WildJump => plain::<control::WildJump>(),
                };
                End::Last(trap.immediates([*origin]))
            }
        }
    }

    /// An instruction that uses the host's best instruction set.
    pub(super) fn step<T: Step>(&self) -> Instruction {
        Instruction::new(self.host.handler::<T>())
    }

    pub(super) fn stride_by_facts(&self, value: Value) -> Option<i64> {
        match self.facts.class(value) {
            _ if self.function[value].ty == Type::Bool => Some(0),
            Class::Uniform | Class::Mask => Some(0),
            Class::Affine { stride } => Some(stride),
            Class::Varying => None,
        }
    }

    pub(super) fn hold(&mut self, value: Value, held: Held) {
        self.values[value.index()] = Some(held);
    }

    pub(super) fn held(&self, value: Value) -> Held {
        self.values[value.index()].expect("a definition comes before its uses")
    }

    pub(super) fn reg(&self, value: Value) -> Reg {
        self.held(value).reg
    }

    /// Whether computing `value` as a part of the current node would save an instruction.
    pub(super) fn is_fusable(&self, value: Value) -> bool {
        self.uses[value.index()] == 1
            && self.code.registers[self.reg(value).index()].block == self.block
    }

    pub(super) fn is_unused(&self, value: Value) -> bool {
        self.uses[value.index()] == 0
    }

    /// Whether `reg` is the same in every workgroup.
    pub(super) fn is_invariant(&self, reg: Reg) -> bool {
        self.code.registers[reg.index()].block == PROLOGUE
    }

    pub(super) fn register(&mut self, size: Size) -> Reg {
        self.code.registers.push(Register { size, preset: None, block: self.block });
        Reg(self.code.registers.len() as u32 - 1)
    }

    fn preset(&mut self, key: Preset, preset: Preset, size: Size, block: usize) -> Reg {
        let registers = &mut self.code.registers;
        *self.presets.entry(key).or_insert_with(|| {
            registers.push(Register { size, preset: Some(preset), block });
            Reg(registers.len() as u32 - 1)
        })
    }

    pub(super) fn constant(&mut self, bits: u64) -> Reg {
        self.preset(Preset::Constant(bits), Preset::Constant(bits), Size::Scalar, PROLOGUE)
    }

    fn input(&mut self, input: Input, origin: u32) -> Reg {
        let (size, block) = match input {
            Input::LaneId | Input::LocalId(_) => (Size::Words, PROLOGUE),
            Input::GroupId(_) => (Size::Scalar, ENTRY),
            _ => (Size::Scalar, PROLOGUE),
        };
        self.preset(Preset::Input(input, 0), Preset::Input(input, origin), size, block)
    }

    /// Adds an instruction that keeps its place.
    pub(super) fn effect(&mut self, instruction: Instruction) {
        self.memory.close_loads();
        self.code.blocks[self.block].body.push(instruction);
    }

    /// Adds an instruction that lacks only its result, in the prologue if it can run there.
    pub(super) fn pure(&mut self, instruction: Instruction, size: Size) -> Reg {
        let invariant = instruction.reads().all(|reg| self.is_invariant(reg));
        let hoist = invariant && (size == Size::Scalar || self.hoisted_vectors < HOISTED_VECTORS);
        self.hoisted_vectors += u32::from(hoist && size != Size::Scalar);
        self.pure_in(if hoist { PROLOGUE } else { self.block }, instruction, size)
    }

    fn pure_in(&mut self, block: usize, instruction: Instruction, size: Size) -> Reg {
        let reg = self.register(size);
        self.code.registers[reg.index()].block = block;
        let instruction = Instruction { pure: true, ..instruction.with([Word::Write(reg)]) };
        self.code.blocks[block].body.push(instruction);
        reg
    }

    /// The vector of `lane * stride`.
    pub(super) fn ramp(&mut self, ty: Type, stride: i64) -> Reg {
        if let Some(&ramp) = self.ramps.get(&(ty, stride)) {
            return ramp;
        }
        let (lanes, factor) = (self.input(Input::LaneId, 0), self.constant(stride as u64));
        let product = if ty == Type::B64 {
            let extend = self.step::<Map<int::ZeroExtend>>().read([lanes]);
            let lanes = self.pure_in(PROLOGUE, extend, Size::Doubles);
            self.step::<Map<int::Mul<u64>, V, S>>().read([lanes, factor])
        } else if stride == 1 {
            return lanes;
        } else {
            self.step::<Map<int::Mul<u32>, V, S>>().read([lanes, factor])
        };
        let ramp = self.pure_in(PROLOGUE, product, Size::vector_of(ty));
        self.ramps.insert((ty, stride), ramp);
        ramp
    }

    /// `value` with all its lanes spelled out.
    pub(super) fn vector(&mut self, value: Value) -> Reg {
        let (Held { reg, stride }, ty) = (self.held(value), self.function[value].ty);
        let Register { size, block: home, .. } = self.code.registers[reg.index()];
        let (Some(stride), Size::Scalar) = (stride, size) else { return reg };
        let cached = [PROLOGUE, home, self.block].map(|block| self.spread.get(&(reg, ty, block)));
        if let Some(&vector) = cached.into_iter().flatten().next() {
            return vector;
        }
        let spread = match (stride, ty) {
            (0, Type::B64) => self.step::<Map<Identity<u64>, S>>(),
            (0, _) => self.step::<Map<Identity<u32>, S>>(),
            (_, Type::B64) => self.step::<Map<int::Add<u64>, V, S>>().read([self.ramp(ty, stride)]),
            _ => self.step::<Map<int::Add<u32>, V, S>>().read([self.ramp(ty, stride)]),
        };
        let (spread, size) = (spread.read([reg]), Size::vector_of(ty));
        let vector = match home != PROLOGUE && self.depths[home] < self.depths[self.block] {
            true => self.pure_in(home, spread, size),
            false => self.pure(spread, size),
        };
        self.spread.insert((reg, ty, self.code.registers[vector.index()].block), vector);
        vector
    }
}
