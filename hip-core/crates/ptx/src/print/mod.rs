//! Writes the text: registers, blocks and control flow here, and operations in the submodules.

/// Appends one instruction.
macro_rules! emit {
    ($printer:expr, $($format:tt)*) => { $printer.line(format_args!($($format)*)) };
}

mod arithmetic;
mod atomic;
mod image;
mod matrix;
mod memory;
mod wave;

use std::fmt::{self, Display, Write};

use rdna::ir::{BlockId, Function, Node, Op, Terminator, Type, Value};

use crate::align::{self, LowBits};
use crate::{ENTRY, Program, TENSOR_CORES, Variant, graph, shortcut};

/// Waits for the warp's other threads, and orders memory accesses among them.
const WARP_SYNC: &str = "bar.warp.sync -1";

/// Holds the block that a jump through a gate is for.
const WANTED: Reg = Reg { ty: Type::B32, number: 0 };

/// The largest parameter that PTX before 8.1 allows.
const SMALL_PARAM: usize = 4096;

pub(crate) fn module(program: &Program, variant: Variant) -> String {
    let function = &program.function;
    let mut printer = Printer {
        program,
        function,
        needed: graph::needed(function),
        bitwise: arithmetic::read_as_bits(function),
        low_bits: align::low_bits(function, &program.facts, &program.bases, variant.alignment),
        detours: variant.detours,
        scratch_bytes: program.scratch_bytes(variant),
        registers: Vec::new(),
        counts: [0, WANTED.number + 1, 0],
        labels: 0,
        text: String::new(),
        cold: String::new(),
    };
    printer.registers = function.nodes.iter().map(|node| printer.allocate(node)).collect();
    printer.prologue();
    function.block_ids().for_each(|id| printer.block(id));
    printer.gates();

    let Printer { text, cold, counts: [predicates, words, doubles], .. } = printer;
    let [predicates, words, doubles] = [predicates, words, doubles].map(|count| count.max(1));
    let (entry, size) = (ENTRY.to_string_lossy(), program.layout.size());
    let version = if size > SMALL_PARAM { "8.1" } else { "7.7" };
    let generation = if text.contains("mma.sync") { TENSOR_CORES } else { 7 };
    let threads = variant.max_threads();
    let scratch = program.wave.scratch_bytes(program.scratch_bytes(variant));
    let scratch = u64::from(scratch.max(1)).next_multiple_of(16);
    let scratch = format!(".local .align 16 .b8 scratch[{scratch}];\n");
    let scratch = if text.contains("scratch") { &scratch } else { "" };
    // The assembler refuses a kernel that states both.
    let bound = match variant.registers {
        Some(registers) => format!(".maxnreg {registers}"),
        None => format!(".maxntid {threads}"),
    };
    let queue = if text.contains("queue") { ".global .align 64 .b8 queue[256];\n" } else { "" };
    format!(
        ".version {version}\n.target sm_{generation}0\n.address_size 64\n\n\
         .extern .shared .align 16 .b8 lds[];\n{queue}\n\
         .visible .entry {entry}(.param .align 16 .b8 param[{size}])\n{bound}\n{{\n\
         {scratch}.reg .pred %p<{predicates}>;\n.reg .b32 %r<{words}>;\n.reg .b64 %d<{doubles}>;\n\
         .reg .b16 %h<4>;\n{text}{cold}}}\n"
    )
}

/// A virtual register.
#[derive(Clone, Copy)]
struct Reg {
    ty: Type,
    number: u32,
}

impl Reg {
    /// One of the registers that were allocated together with this one.
    fn nth(self, index: u32) -> Self {
        Self { number: self.number + index, ..self }
    }

    /// The PTX type with which to move it.
    fn kind(self) -> &'static str {
        match self.ty {
            Type::Bool => "pred",
            Type::B64 => "b64",
            _ => "b32",
        }
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}{}", ["p", "r", "d"][bank(self.ty)], self.number)
    }
}

fn bank(ty: Type) -> usize {
    match ty {
        Type::Bool => 0,
        Type::B64 => 2,
        _ => 1,
    }
}

/// The predicate, if any, under which an instruction runs.
#[derive(Clone, Copy)]
struct Guard(Option<Reg>);

impl Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |predicate| write!(f, "@{predicate} "))
    }
}

struct Printer<'a> {
    program: &'a Program,
    function: &'a Function,
    needed: Vec<bool>,
    bitwise: Vec<bool>,
    low_bits: Vec<LowBits>,
    detours: bool,
    /// For each work-item.
    scratch_bytes: u32,
    /// Each value's first register. A phi has a second, which its predecessors write.
    registers: Vec<Reg>,
    counts: [u32; 3],
    labels: u32,
    text: String,
    /// Code that seldom runs, and goes last.
    cold: String,
}

impl Printer<'_> {
    fn line(&mut self, instruction: fmt::Arguments<'_>) {
        writeln!(self.text, "  {instruction};").expect("a string takes any text");
    }

    fn place(&mut self, label: impl Display) {
        writeln!(self.text, "{label}:").expect("a string takes any text");
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("label{}", self.labels)
    }

    fn temps(&mut self, ty: Type, count: u32) -> Reg {
        let next = &mut self.counts[bank(ty)];
        *next += count;
        Reg { ty, number: *next - count }
    }

    fn temp(&mut self, ty: Type) -> Reg {
        self.temps(ty, 1)
    }

    fn allocate(&mut self, node: &Node) -> Reg {
        match node.ty {
            Type::Unit => self.temps(Type::B32, 0),
            Type::Words(count) => self.temps(Type::B32, count.into()),
            ty => self.temps(ty, if node.op == Op::Phi { 2 } else { 1 }),
        }
    }

    fn reg(&self, value: Value) -> Reg {
        self.registers[value.index()]
    }

    fn arg(&self, value: Value, index: usize) -> Reg {
        self.reg(self.function[value].args[index])
    }

    /// The guard of a masked operation.
    fn guard(&self, value: Value) -> Guard {
        let mask = self.function[value].args[0];
        Guard((self.function.constant(mask) != Some(1)).then(|| self.reg(mask)))
    }

    fn copy(&mut self, to: Reg, from: impl Display) {
        emit!(self, "mov.{} {to}, {from}", to.kind());
    }

    fn block(&mut self, id: BlockId) {
        self.place(id);
        self.contents(id);
        self.terminator(id);
    }

    fn contents(&mut self, id: BlockId) {
        for value in graph::values(self.function, id) {
            if self.program.syncs.before(value) {
                emit!(self, "{WARP_SYNC}");
            }
            if self.needed[value.index()] || self.function[value].op.is_effect() {
                self.node(value);
            }
        }
        if self.program.syncs.at_end(id) {
            emit!(self, "{WARP_SYNC}");
        }
    }

    fn node(&mut self, value: Value) {
        let to = self.reg(value);
        match self.function[value].op {
            Op::Const(bits) => self.copy(to, format_args!("{bits:#x}")),
            Op::Phi => self.copy(to, to.nth(1)),
            Op::Part(index) => self.copy(to, self.arg(value, 0).nth(index.into())),
            Op::Input(input) => self.input(to, input),
            Op::Unary(op) => self.unary(to, op, self.arg(value, 0)),
            Op::Binary(op) => self.binary(value, op),
            Op::Compare(relation, number) => self.compare(value, relation, number),
            Op::Select => {
                let [test, a, b] = [0, 1, 2].map(|index| self.arg(value, index));
                emit!(self, "selp.{} {to}, {a}, {b}, {test}", to.kind());
            }
            Op::Float(op) => self.float(value, op),
            Op::FmaF16 => self.fma_f16(value),
            Op::Convert { from, to: number } => self.convert(to, number, self.arg(value, 0), from),
            Op::Ballot => emit!(self, "vote.sync.ballot.b32 {to}, {}, -1", self.arg(value, 0)),
            Op::Any => self.any(to, self.arg(value, 0)),
            Op::LaneBit => self.lane_bit(to, self.arg(value, 0)),
            Op::Shuffle => self.shuffle(to, self.arg(value, 0), self.arg(value, 1)),
            Op::ReadFirst => self.read_first(to, self.arg(value, 0), self.arg(value, 1)),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::Atomic(op, access) => self.atomic(value, op, access),
            Op::Image(image) => self.image(value, image),
            Op::Matrix(factors) => self.matrix(value, factors),
            Op::Fence(fence) => self.fence(fence),
            Op::Barrier => emit!(self, "bar.sync 0"),
            Op::Sleep => emit!(self, "nanosleep.u32 32"),
            Op::Clock(clock) => self.clock(to, clock),
            // The host polls.
            Op::Interrupt => {}
            Op::Early(op) => unreachable!("a translated kernel has no {op:?}"),
        }
    }

    /// Hands the phis of `to` their values.
    fn edge(&mut self, from: BlockId, to: BlockId) {
        let block = &self.function[to];
        let edge = block.predecessors.iter().position(|&other| other == from);
        for &phi in &block.phis {
            if self.needed[phi.index()] {
                let incoming = self.arg(phi, edge.expect("a jump's target lists it"));
                self.copy(self.reg(phi).nth(1), incoming);
            }
        }
    }

    /// Where to branch for `to`. If that block only jumps back, its copies are made before the
    /// branch, which does the other side no harm and shows ptxas a plain loop.
    fn target(&mut self, to: BlockId) -> BlockId {
        let block = &self.function[to];
        match block.terminator {
            Terminator::Jump(header)
                if header < to
                    && block.phis.len() + block.body.len() == 0
                    && self.program.gates.before(to).is_none()
                    && !self.program.syncs.at_end(to) =>
            {
                self.edge(to, header);
                header
            }
            _ => to,
        }
    }

    /// Never `bra.uni`: it gains nothing, and with it an optimised mutual recursion faults.
    fn jump(&mut self, guard: Guard, to: BlockId) {
        let Some(gate) = self.program.gates.before(to) else {
            return emit!(self, "{guard}bra {to}");
        };
        self.copy(WANTED, to.0);
        emit!(self, "{guard}bra gate{gate}");
    }

    fn gates(&mut self) {
        for (gate, entries) in self.program.gates.entries.iter().enumerate() {
            self.place(format_args!("gate{gate}"));
            for to in &entries[1..] {
                let taken = self.temp(Type::Bool);
                emit!(self, "setp.eq.b32 {taken}, {WANTED}, {}", to.0);
                emit!(self, "@{taken} bra {to}");
            }
            emit!(self, "bra {}", entries[0]);
        }
    }

    fn terminator(&mut self, id: BlockId) {
        match self.function[id].terminator {
            Terminator::Jump(_) => {
                let mut last = id;
                for to in shortcut::route(self.program, &self.needed, id) {
                    if last != id {
                        self.contents(last);
                    }
                    self.edge(std::mem::replace(&mut last, to), to);
                }
                self.jump(Guard(None), last);
            }
            Terminator::Branch { condition, any, none } => {
                let mut taken = self.reg(condition);
                if self.program.plan.votes(id) {
                    taken = self.temp(Type::Bool);
                    self.any(taken, self.reg(condition));
                }
                let any = self.target(any);
                self.jump(Guard(Some(taken)), any);
                let none = self.target(none);
                self.jump(Guard(None), none);
            }
            Terminator::Switch { key, ref cases, default } => {
                for &(case, to) in cases {
                    let taken = self.temp(Type::Bool);
                    emit!(self, "setp.eq.b32 {taken}, {}, {case}", self.reg(key));
                    self.jump(Guard(Some(taken)), to);
                }
                self.jump(Guard(None), default);
            }
            Terminator::Return => emit!(self, "ret"),
            Terminator::Trap { .. } => {
                emit!(self, "trap");
                // Without this, ptxas takes control to fall into the next block.
                emit!(self, "exit");
            }
        }
    }
}
