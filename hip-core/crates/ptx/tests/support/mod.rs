//! Builds small kernels by hand.

use ptx::{Launch, Program};
use rdna::ir::*;
use rdna::{Descriptor, Facts};

/// A function, and the block that is being written.
pub(crate) struct Builder {
    pub(crate) function: Function,
    pub(crate) detours: bool,
    pub(crate) generation: u32,
}

pub(crate) fn access(space: Space, width: Width) -> Access {
    Access { space, width, offset: 0, coherent: false }
}

impl Builder {
    pub(crate) fn new() -> Self {
        let mut builder = Self { function: Function::default(), detours: false, generation: 9 };
        builder.end(Terminator::Return);
        builder
    }

    /// Ends the last block, and starts one that returns unless it is ended otherwise.
    pub(crate) fn end(&mut self, terminator: Terminator) {
        if let Some(block) = self.function.blocks.last_mut() {
            block.terminator = terminator;
        }
        self.function.blocks.push(Block::new(Terminator::Return));
    }

    pub(crate) fn node(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.push(Node { op, args: args.into(), ty, origin: 0 });
        let block = self.function.blocks.last_mut().unwrap();
        if op == Op::Phi { &mut block.phis } else { &mut block.body }.push(value);
        value
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.node(Op::Const(bits), ty, &[])
    }

    pub(crate) fn word(&mut self, input: Input) -> Value {
        self.node(Op::Input(input), Type::B32, &[])
    }

    /// The first kernel argument.
    pub(crate) fn pointer(&mut self) -> Value {
        let halves = [0, 4].map(|offset| self.word(Input::Kernarg(offset)));
        self.node(Op::Binary(Binary::Pair), Type::B64, &halves)
    }

    /// A mask that holds in some lanes.
    pub(crate) fn mask(&mut self) -> Value {
        let args = [Input::LocalId(0), Input::Kernarg(8)].map(|input| self.word(input));
        self.node(Op::Compare(Relation::Less, Number::U32), Type::Bool, &args)
    }

    /// Stores a word where the first argument points.
    pub(crate) fn store(&mut self, mask: Value, word: Value) {
        let address = self.pointer();
        let op = Op::Store(access(Space::Global, Width::Words(1)));
        self.node(op, Type::Unit, &[mask, address, word]);
    }

    /// The PTX for blocks of this size, and a first argument of `pointer`.
    pub(crate) fn print(mut self, block: [u32; 3], pointer: u64) -> String {
        for id in self.function.block_ids() {
            for to in self.function[id].terminator.successors() {
                self.function[to].predecessors.push(id);
            }
        }
        let shape = Program::shape(block);
        let facts = Facts::of(&self.function, shape);
        let descriptor = Descriptor::read(&[0; 64], 0).unwrap();
        let program = Program::new(
            rdna::Kernel { descriptor, function: self.function, facts },
            shape,
            self.generation,
        );
        let interface = program.interface();
        let mut param = vec![0; interface.param_bytes()];
        param[..8].copy_from_slice(&pointer.to_le_bytes());
        let variant = interface.prepare(&Launch { block, ..Launch::default() }, &mut param);
        program.print(interface.with_detours(variant, self.detours))
    }
}
