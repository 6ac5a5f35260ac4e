//! What each instruction means, written once, as IR.
//!
//! The lifter follows the hardware literally: a vector write is a merge under EXEC, and a lane mask
//! in an SGPR is a ballot. It is the optimiser that finds out how little of this is needed.

mod buffer;
mod compare;
mod convert;
mod element;
mod float;
mod flow;
mod image;
mod integer;
mod lanes;
mod lds;
mod matrix;
mod memory;
mod mode;
mod packed;
mod pointers;
mod registers;
mod scalar;
mod spills;
mod start;
mod trace;
mod vector;

use std::cell::{Cell, RefCell};

pub use registers::{LDS_APERTURE, SCRATCH_APERTURE};
use registers::{MODE, VGPRS};
use rustc_hash::FxHashMap;
use spills::Spills;

use crate::build::{Builder, Expr};
use crate::decode::{Fields, Instruction, operand};
use crate::ir::{BlockId, Function, Op, Type, Value};
use crate::optimize::{Site, cfg};
use crate::{Descriptor, Error, Shape, Source, WaveSize};

/// A kernel in SSA form, not yet optimised.
pub(crate) struct Lifted {
    /// Its nodes' origins are indices into `sites`.
    pub(crate) function: Function,
    pub(crate) sites: Vec<Site>,
    /// Blocks that can't run. They count only if the optimiser leaves them reachable.
    pub(crate) failures: Vec<(BlockId, Error)>,
}

/// The state of a wave between two instructions.
struct Lifter<'a> {
    builder: &'a Builder,
    /// By operand code, with `SCC` and [`MODE`] in codes that name no register. The VGPRs of
    /// the upper half of a wave of 64 follow, and then the [`Spills`].
    registers: Vec<Value>,
    wave: WaveSize,
    /// The half of the wave that a vector instruction is being lifted for.
    half: Cell<u32>,
    /// An instruction reads all its operands before its writes take effect.
    writes: RefCell<Vec<(u32, Value)>>,
    /// The effects of the current block.
    effects: RefCell<Vec<Value>>,
    /// Why the current instruction can't be lifted.
    problem: Cell<Option<&'static str>>,
    /// For a carry or a borrow: the two words it came from, and whether they were subtracted.
    carries: RefCell<FxHashMap<Value, ([Value; 2], bool)>>,
    /// The value that [`MODE`] starts with, and the bits of it that any instruction writes.
    first_mode: u32,
    changed_mode_bits: u32,
    /// Whether a flat address can be in LDS, and in scratch memory. Only code that reads an
    /// aperture can make one.
    has_flat_lds: bool,
    has_flat_scratch: bool,
}

pub(crate) fn lift(source: Source<'_>, descriptor: &Descriptor, shape: Shape) -> Lifted {
    let flow = flow::explore(source, descriptor.entry);
    let spills = Spills::find(&flow);
    let (has_flat_lds, has_flat_scratch) = (flow.reads_any([235, 236]), flow.reads_any([237, 238]));
    let mut failures = Vec::new();
    let builder = Builder::default();
    builder.function_mut().blocks = flow.blocks;
    let order = cfg::link(&mut builder.function_mut());
    let wave = descriptor.wave_size();
    let registers = (operand::VGPR + (VGPRS + spills.count) * wave.halves()) as usize;
    let mut lifter = Lifter {
        builder: &builder,
        registers: vec![builder.undefined(Type::B32).value; registers],
        wave,
        half: Cell::new(0),
        writes: RefCell::default(),
        effects: RefCell::default(),
        problem: Cell::new(None),
        carries: RefCell::default(),
        first_mode: descriptor.mode(),
        changed_mode_bits: flow.code.iter().flatten().map(mode::written_bits).fold(0, |a, b| a | b),
        has_flat_lds,
        has_flat_scratch,
    };
    lifter.start(descriptor, shape);

    let mut sites = vec![Site { offset: descriptor.entry, block: BlockId::ENTRY }];
    let mut exits: Vec<Option<Vec<Value>>> = vec![None; flow.code.len()];
    let mut phis = Vec::new();
    for &id in &order {
        lifter.enter(id, &exits, &mut phis);
        for instruction in &flow.code[id.index()] {
            let return_key = flow.return_keys.get(&id).copied();
            let spill = spills.slots.get(&(id, instruction.offset)).copied();
            let operand = lifter.lift(instruction, return_key, spill, |offset| {
                builder.origin.set(sites.len() as u32);
                sites.push(Site { offset, block: id });
            });
            if let (Some(value), Some(slot)) =
                (operand, builder.function_mut()[id].terminator.operand_mut())
            {
                *slot = value.value;
            }
            if let Some(problem) = lifter.problem.take() {
                let (name, offset) = (instruction.opcode.name.to_owned(), instruction.offset);
                failures.push((id, Error::Unsupported { name, offset, problem }));
            }
        }
        builder.function_mut()[id].body = lifter.effects.take();
        exits[id.index()] = Some(lifter.registers.clone());
    }

    let mut function = builder.finish();
    for (block, register, phi) in phis {
        let exits =
            function[block].predecessors.iter().filter_map(|from| exits[from.index()].as_ref());
        function[phi].args = exits.map(|registers| registers[register]).collect();
    }
    // What can't be decoded ends its block, so it comes after what can't be lifted.
    failures.extend(flow.failures);
    Lifted { function, sites, failures }
}

impl<'a> Lifter<'a> {
    /// Takes the registers from a block's predecessors, with a phi for each that may differ.
    fn enter(
        &mut self,
        id: BlockId,
        exits: &[Option<Vec<Value>>],
        phis: &mut Vec<(BlockId, usize, Value)>,
    ) {
        let predecessors = self.builder.function()[id].predecessors.clone();
        let known: Vec<_> =
            predecessors.iter().filter_map(|from| exits[from.index()].as_ref()).collect();
        let Some(&first) = known.first() else { return };
        self.registers.clone_from(first);
        let is_loop = known.len() < predecessors.len();
        for register in (0..=MODE as usize).chain(operand::VGPR as usize..first.len()) {
            if is_loop || known.iter().any(|exit| exit[register] != first[register]) {
                let phi =
                    self.builder.push(Op::Phi, self.builder.expr(first[register]).ty(), &[]).value;
                self.builder.function_mut()[id].phis.push(phi);
                phis.push((id, register, phi));
                self.registers[register] = phi;
            }
        }
    }

    /// Lifts one instruction. If it ends its block, gives what the terminator tests.
    fn lift(
        &mut self,
        instruction: &Instruction,
        return_key: Option<u32>,
        spill: Option<u32>,
        mut credit: impl FnMut(u32),
    ) -> Option<Expr<'a>> {
        let (opcode, mut operand) = (instruction.opcode, None);
        let is_scalar = matches!(instruction.fields, Fields::Scalar(_) | Fields::ScalarLoad(_));
        for half in 0..if is_scalar { 1 } else { self.wave.halves() } {
            credit(instruction.offset + half);
            self.in_half(half, || match &instruction.fields {
                Fields::Scalar(fields) => {
                    operand = self.branch(opcode, fields, return_key);
                    if operand.is_none() {
                        self.scalar(opcode, fields, instruction.next);
                    }
                }
                Fields::ScalarLoad(fields) => self.scalar_load(opcode, fields),
                Fields::Vector(fields) => self.vector(fields),
                Fields::Dual(pair) => pair.iter().for_each(|fields| self.vector(fields)),
                Fields::Lds(fields) => self.lds(opcode, fields),
                Fields::Flat(fields) if let Some(slot) = spill => self.spill(opcode, fields, slot),
                Fields::Flat(fields) => self.flat(opcode, fields),
                Fields::Buffer(fields) => self.buffer(opcode, fields),
                Fields::Image(fields) => self.image(opcode, fields),
            });
        }
        self.commit();
        operand
    }

    /// Marks the current instruction as one that can't be lifted.
    fn refuse(&self, problem: &'static str) {
        self.problem.set(Some(problem));
    }

    fn unimplemented(&self) {
        self.refuse("it is not implemented");
    }

    fn effect(&self, op: Op, ty: Type, args: &[Expr<'a>]) -> Expr<'a> {
        let effect = self.builder.push(op, ty, args);
        self.effects.borrow_mut().push(effect.value);
        effect
    }
}
