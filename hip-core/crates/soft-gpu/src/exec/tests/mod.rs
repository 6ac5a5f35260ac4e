//! Builds small functions by hand or by chance, and runs them on both instruction sets.

mod faults;
mod matrix;
mod model;
mod operations;
mod random;
mod waves;

use std::sync::Arc;

use rdna::Facts;
use rdna::ir::{
    Access, Binary, Block, BlockId, Function, Input, Node, Number, Op, Relation, Space, Terminator,
    Type, Unary, Value, Width,
};

use super::step::Host;
use super::{Dispatch, Fault, Program, Progress, Workgroup};
use crate::memory::{PageTable, Span};

/// The device address of a [`Device`]'s memory. It lies across a multiple of 4 GiB.
const BASE: u64 = 0x7000_0000_0000 - 0x400;

fn hosts() -> [Host; 2] {
    [Host::PORTABLE, Host::best()]
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.bits() % bound
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }
}

fn access(space: Space, width: Width, offset: i32) -> Access {
    Access { space, width, offset, coherent: false }
}

/// Appends nodes to a function. The origin of each is its own number.
struct Builder {
    function: Function,
    block: BlockId,
}

impl Builder {
    fn new() -> Self {
        let mut builder = Self { function: Function::default(), block: BlockId::ENTRY };
        builder.new_block();
        builder
    }

    fn new_block(&mut self) -> BlockId {
        let terminator = Terminator::Return;
        self.function.blocks.push(Block {
            predecessors: vec![],
            phis: vec![],
            body: vec![],
            terminator,
        });
        BlockId(self.function.blocks.len() as u32 - 1)
    }

    fn end(&mut self, from: BlockId, terminator: Terminator) {
        for target in terminator.successors() {
            self.function[target].predecessors.push(from);
        }
        self.function[from].terminator = terminator;
    }

    /// Jumps to a new block, and goes on there.
    fn next_block(&mut self) -> BlockId {
        let next = self.new_block();
        self.end(self.block, Terminator::Jump(next));
        self.block = next;
        next
    }

    /// Ends a loop: if any lane has `again`, goes back to `head` with new values for its phis.
    fn repeat(&mut self, head: BlockId, again: Value, values: &[Value]) {
        let (any, none) = (self.new_block(), self.new_block());
        self.end(self.block, Terminator::Branch { condition: again, any, none });
        self.end(any, Terminator::Jump(head));
        for (phi, &value) in self.function[head].phis.clone().into_iter().zip(values) {
            self.function[phi].args.push(value);
        }
        self.block = none;
    }

    fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = Value(self.function.nodes.len() as u32);
        self.function.nodes.push(Node { op, args: args.into(), ty, origin: value.0 });
        match op {
            Op::Phi => self.function[self.block].phis.push(value),
            Op::Const(_) | Op::Input(_) => self.function[BlockId::ENTRY].body.push(value),
            _ => self.function[self.block].body.push(value),
        }
        value
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.op(Op::Const(bits & ty.ones()), ty, &[])
    }

    fn word(&mut self, bits: u32) -> Value {
        self.constant(Type::B32, bits.into())
    }

    fn all(&mut self) -> Value {
        self.constant(Type::Bool, 1)
    }

    fn input(&mut self, input: Input) -> Value {
        self.op(Op::Input(input), Type::B32, &[])
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Binary(op), self.function[a].ty, &[a, b])
    }

    /// `op` with a constant on the right.
    fn by(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let is_shift = matches!(op, Binary::Shl | Binary::ShrU | Binary::ShrS);
        let b = self.constant(if is_shift { Type::B32 } else { self.function[a].ty }, bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, relation: Relation, a: Value, bits: u32) -> Value {
        let b = self.word(bits);
        self.op(Op::Compare(relation, Number::U32), Type::Bool, &[a, b])
    }

    /// The address of the word with this index in the device's memory.
    fn element(&mut self, index: Value) -> Value {
        let wide = self.op(Op::Unary(Unary::ZeroExtend), Type::B64, &[index]);
        let offset = self.by(Binary::Shl, wide, 2);
        self.by(Binary::Add, offset, BASE)
    }

    fn parts(&mut self, source: Value, count: u8) -> Vec<Value> {
        (0..count).map(|part| self.op(Op::Part(part), Type::B32, &[source])).collect()
    }

    fn load(&mut self, access: Access, mask: Value, address: Value) -> Vec<Value> {
        let count = access.width.words();
        let load = self.op(Op::Load(access), Type::Words(count), &[mask, address]);
        self.parts(load, count)
    }

    fn store(&mut self, access: Access, mask: Value, address: Value, data: &[Value]) -> Value {
        self.op(Op::Store(access), Type::Unit, &[&[mask, address], data].concat())
    }

    fn load_word(&mut self, space: Space, address: Value) -> Value {
        let all = self.all();
        self.load(access(space, Width::Words(1), 0), all, address)[0]
    }

    fn store_word(&mut self, space: Space, address: Value, word: Value) -> Value {
        let live = self.op(Op::Input(Input::Live), Type::Bool, &[]);
        self.store(access(space, Width::Words(1), 0), live, address, &[word])
    }

    /// Stores any value, zero-extended to 8 bytes a lane, from this byte of the device's memory.
    fn output(&mut self, offset: usize, value: Value) {
        let (zero, one) = (self.word(0), self.word(1));
        let words = match self.function[value].ty {
            Type::Bool => [self.op(Op::Select, Type::B32, &[value, one, zero]), zero],
            Type::B64 => {
                [Unary::Low, Unary::High].map(|half| self.op(Op::Unary(half), Type::B32, &[value]))
            }
            _ => [value, zero],
        };
        let (all, lane) = (self.all(), self.input(Input::LaneId));
        let index = self.by(Binary::Shl, lane, 1);
        let address = self.element(index);
        self.store(access(Space::Global, Width::Words(2), offset as i32), all, address, &words);
    }

    fn bind(&self, host: Host, dispatch: &Dispatch) -> Workgroup {
        let facts = Facts::of(&self.function, dispatch.shape());
        let mut workgroup = Workgroup::default();
        workgroup.bind(&Arc::new(Program::for_host(&self.function, &facts, host, None)), dispatch);
        workgroup.start([0; 3]);
        workgroup
    }
}

/// One workgroup of this many work-items in a row, whose arguments start the device's memory.
fn one_group(threads: u32) -> Dispatch {
    let size = [threads, 1, 1];
    Dispatch {
        grid: size,
        block: size,
        lds_bytes: 1024,
        scratch_bytes: 64,
        kernarg: BASE,
        ..Dispatch::default()
    }
}

/// Words that are mapped at [`BASE`].
struct Device {
    table: PageTable,
    words: Vec<u32>,
}

impl Device {
    fn new(words: Vec<u32>) -> Self {
        let len = 4 * words.len() as u64;
        Self::in_spans(words, &[(0, len, true)])
    }

    /// Maps only these stretches of bytes, each of which may be writable.
    fn in_spans(mut words: Vec<u32>, spans: &[(u64, u64, bool)]) -> Self {
        let table = PageTable::default();
        for &(start, end, writable) in spans {
            assert!(end <= 4 * words.len() as u64);
            let host = words.as_mut_ptr().cast::<u8>().wrapping_add(start as usize);
            // SAFETY: the span is inside `words`, which lasts as long as the table.
            unsafe { table.map(Span { start: BASE + start, len: end - start, host, writable }) };
        }
        Self { table, words }
    }

    fn slice(&self, workgroup: &mut Workgroup) -> Result<Progress, Fault> {
        workgroup.run(&self.table.view())
    }

    fn finish(&self, workgroup: &mut Workgroup) -> Result<(), Fault> {
        for _ in 0..1000 {
            if self.slice(workgroup)? == Progress::Finished {
                return Ok(());
            }
        }
        panic!("the workgroup does not end");
    }

    /// Runs every workgroup of a dispatch.
    fn run(&self, builder: &Builder, host: Host, dispatch: &Dispatch) -> Result<(), Fault> {
        let mut workgroup = builder.bind(host, dispatch);
        let [x, y, z] = dispatch.groups();
        (0..x * y * z).try_for_each(|group| {
            workgroup.start([group % x, group / x % y, group / x / y]);
            self.finish(&mut workgroup)
        })
    }
}
