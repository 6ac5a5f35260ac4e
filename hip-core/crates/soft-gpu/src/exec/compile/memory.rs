//! Chooses the steps for loads, stores, atomics and samples.
//!
//! An address is taken apart into a scalar base and a scaled index of 32 bits, so that its vector
//! arithmetic of 64 bits mostly never runs.

use rdna::ir::{Access, Atomic, Binary, LANES, Op, Space, Type, Unary, Value, Width};
use rustc_hash::FxHashMap;

use super::code::{Instruction, Reg, Size, Word};
use super::lower::{Held, Lowering};
use crate::exec::context::Port;
use crate::exec::step::access::{Narrow, Unit, Wide};
use crate::exec::step::function::int;
use crate::exec::step::lanewise::Single;
use crate::exec::step::{
    Handler, Host, atomic, cross_lane, load, portable, sample, scratch, store,
};

/// The words that one load from LDS may fetch, which all need slots at once.
const MERGED_WORDS: usize = 8;
/// The largest shift that an index may have.
const MOST_SHIFT: u64 = 16;

#[derive(Default)]
pub(super) struct State {
    /// A number for each base, since that usually stands for a buffer.
    buffers: FxHashMap<Reg, u32>,
    /// The loads from LDS since the last write, by their mask and index.
    open: FxHashMap<(Reg, Reg), OpenLoad>,
}

impl State {
    /// Keeps later loads from joining earlier ones.
    pub(super) fn close_loads(&mut self) {
        if !self.open.is_empty() {
            self.open = FxHashMap::default();
        }
    }
}

/// A load that can fetch more words at higher offsets.
#[derive(Clone, Copy)]
struct OpenLoad {
    /// Its place in its block.
    at: usize,
    /// Which of its words says how many bytes it reaches.
    bytes_word: usize,
    bias: u32,
}

#[derive(Clone, Copy)]
enum Index {
    /// Lane 0's and the stride, which is zero or puts the lanes side by side.
    Linear(Reg, u32),
    Narrow(Reg),
    Wide(Reg),
}

/// `base + offset + (index + bias << shift)`, where the inner sum wraps at 32 bits.
#[derive(Clone, Copy)]
struct Address {
    base: Reg,
    offset: u64,
    index: Index,
    bias: u32,
    shift: u32,
}

/// Calls a generic function with the [`Unit`] of a load's width.
macro_rules! by_unit {
    ($width:expr, $function:ident($($arg:expr),*)) => {
        match $width {
            Width::U8 => $function::<u8>($($arg),*),
            Width::I8 => $function::<i8>($($arg),*),
            Width::U16 => $function::<u16>($($arg),*),
            Width::I16 => $function::<i16>($($arg),*),
            Width::Words(_) => $function::<u32>($($arg),*),
        }
    };
}

fn loader<U: Unit>(host: Host, index: Index, words: u8, in_one_piece: bool) -> Handler {
    match (index, in_one_piece) {
        (Index::Linear(_, 0), false) => host.handler::<load::Uniform<U>>(),
        (Index::Linear(_, 0), true) => portable::<load::CheckedUniform<U>>,
        (Index::Linear(..), _) if words == 2 => host.handler::<load::Interleaved<2>>(),
        (Index::Linear(..), _) if words == 4 => host.handler::<load::Interleaved<4>>(),
        (Index::Linear(..), _) => host.handler::<load::Row<U>>(),
        (Index::Narrow(_), false) => host.handler::<load::Gather<U, Narrow>>(),
        (Index::Narrow(_), true) => portable::<load::Checked<U, Narrow>>,
        (Index::Wide(_), false) => host.handler::<load::Gather<U, Wide>>(),
        (Index::Wide(_), true) => portable::<load::Checked<U, Wide>>,
    }
}

fn storer<U: Unit, const N: usize>(host: Host, index: Index) -> Handler {
    match index {
        Index::Linear(..) => host.handler::<store::Row<U, N>>(),
        Index::Narrow(_) => host.handler::<store::Scatter<U, Narrow, N>>(),
        Index::Wide(_) => host.handler::<store::Scatter<U, Wide, N>>(),
    }
}

fn updater<T: atomic::Cell>(host: Host, space: Space, index: Index) -> Handler {
    match (space, index) {
        (Space::Lds, _) => host.handler::<atomic::Local<T, Narrow>>(),
        (_, Index::Wide(_)) => portable::<atomic::Global<T, Wide>>,
        _ => portable::<atomic::Global<T, Narrow>>,
    }
}

fn scratch_loader<U: Unit>(host: Host) -> Handler {
    host.handler::<scratch::Load<U>>()
}

fn scratch_storer<U: Unit>(host: Host) -> Handler {
    host.handler::<scratch::Store<U>>()
}

impl Lowering<'_> {
    /// `after` is the rest of the load's block.
    pub(super) fn load(&mut self, value: Value, access: Access, after: &[Value]) {
        let (node, width) = (&self.function[value], access.width);
        if access.space == Space::Scratch {
            let load = self.scratch(by_unit!(width, scratch_loader(self.host)), value, access);
            let results = self.results(after, 0, Size::Words, 0);
            return self.effect(load.with([Word::List]).with(results));
        }
        let row = (width.words() != 3).then_some(width.bytes());
        let address = self.address(node.args[1], access, |step| step == 0 || Some(step) == row);
        let (size, merge_by) = match address.index {
            Index::Linear(first, 0) => (Size::Scalar, Some(first)),
            Index::Narrow(index) => (Size::Words, Some(index)),
            _ => (Size::Words, None),
        };
        let merge_by = merge_by.filter(|_| access.space == Space::Lds && width.bytes() >= 4);
        let key = merge_by.map(|index| (self.reg(node.args[0]), index));
        if key.is_some_and(|key| self.merge(key, address.bias, width, after, size)) {
            return;
        }
        // It may be an atomic load of 64 bits.
        let in_one_piece = access.coherent && access.space == Space::Global && width.words() > 1;
        let handler =
            by_unit!(width, loader(self.host, address.index, width.words(), in_one_piece));
        let load = self.access(handler, value, access, address);
        let bytes_word = load.words.len() - 2;
        let is_row = matches!(address.index, Index::Linear(_, 1..));
        let results = self.results(after, 0, size, if is_row { width.words() } else { 0 });
        let body = &mut self.code.blocks[self.block].body;
        if let Some(key) = key {
            self.memory
                .open
                .insert(key, OpenLoad { at: body.len(), bytes_word, bias: address.bias });
        }
        body.push(load.with([Word::List]).with(results));
    }

    /// Adds a load's words to an earlier load from LDS, if that can take them.
    fn merge(
        &mut self,
        key: (Reg, Reg),
        bias: u32,
        width: Width,
        after: &[Value],
        size: Size,
    ) -> bool {
        let Some(&open) = self.memory.open.get(&key) else { return false };
        let Ok(offset) = u16::try_from(bias.wrapping_sub(open.bias)) else { return false };
        let load = &self.code.blocks[self.block].body[open.at];
        let alike = load.writes().all(|reg| self.code.registers[reg.index()].size == size);
        let words = load.writes().count();
        if !alike || words == 0 || words + usize::from(width.words()) > MERGED_WORDS {
            return false;
        }
        let results = self.results(after, offset.into(), size, 0);
        let words = &mut self.code.blocks[self.block].body[open.at].words;
        words.extend(results);
        if let Word::Immediate(bytes) = &mut words[open.bytes_word] {
            *bytes = (u32::from(offset) + width.bytes()).max(*bytes);
        }
        true
    }

    /// Gives registers to the parts at the start of `after`, and to the first `needed` even if they
    /// are not there. Lists each once, in order, with its offset.
    fn results(&mut self, after: &[Value], offset: u32, size: Size, needed: u8) -> Vec<Word> {
        let mut regs = [0, 1, 2, 3].map(|part| (part < needed).then(|| self.register(size)));
        for &value in after {
            let Op::Part(part) = self.function[value].op else { break };
            let reg = *regs[usize::from(part)].get_or_insert_with(|| self.register(size));
            self.hold(value, Held { reg, stride: (size == Size::Scalar).then_some(0) });
        }
        let listed = |(at, reg): (u32, Option<Reg>)| Some([Word::Immediate(at), Word::Write(reg?)]);
        (offset..).step_by(4).zip(regs).filter_map(listed).flatten().collect()
    }

    pub(super) fn store(&mut self, value: Value, access: Access) {
        let (args, width) = (&self.function[value].args, access.width);
        let store = if access.space == Space::Scratch {
            self.scratch(by_unit!(width, scratch_storer(self.host)), value, access)
                .with([Word::List])
        } else {
            let address = self.address(args[1], access, |step| step == width.bytes());
            let choose = match width.bytes() {
                1 => storer::<u8, 1>,
                2 => storer::<u16, 1>,
                4 => storer::<u32, 1>,
                8 => storer::<u32, 2>,
                12 => storer::<u32, 3>,
                _ => storer::<u32, 4>,
            };
            self.access(choose(self.host, address.index), value, access, address)
        };
        let store = store.read(args[2..].iter().map(|&word| self.vector(word)));
        self.effect(store);
    }

    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) -> Held {
        let node = &self.function[value];
        let address = self.address(node.args[1], access, |_| false);
        let choose = if node.ty == Type::B64 { updater::<u64> } else { updater::<u32> };
        let atomic =
            self.access(choose(self.host, access.space, address.index), value, access, address);
        let data = [node.args[2], node.args[node.args.len() - 1]].map(|arg| self.vector(arg));
        let old = self.register(Size::vector_of(node.ty));
        let number = atomic::OPERATIONS.iter().position(|&known| known == op);
        let number = number.expect("the list has every operation") as u32;
        self.effect(atomic.read(data).with([Word::Write(old)]).immediates([number]));
        Held::vector(old)
    }

    /// `after` is the rest of the sample's block.
    pub(super) fn sample(&mut self, value: Value, unnormalized: bool, after: &[Value]) {
        let node = &self.function[value];
        let mask = self.reg(node.args[0]);
        let (descriptors, place) = node.args[1..].split_at(12);
        let descriptors = descriptors.iter().map(|&word| {
            if self.held(word).is_uniform() {
                return self.reg(word);
            }
            let first = self.step::<cross_lane::ReadFirst>().read([mask, self.vector(word)]);
            self.pure(first, Size::Scalar)
        });
        let sample = Instruction::new(portable::<sample::Sample>).read([mask]).read(descriptors);
        let forced = if unnormalized { sample::UNNORMALIZED } else { 0 };
        let sample = sample.read(place.iter().map(|&axis| self.vector(axis)));
        let results = self.results(after, 0, Size::Words, 0);
        self.effect(sample.immediates([forced, node.origin]).with([Word::List]).with(results));
    }

    /// An instruction that starts with a [`scratch::Place`].
    fn scratch(&mut self, handler: Handler, value: Value, access: Access) -> Instruction {
        let node = &self.function[value];
        let (offsets, bias) = self.without_constant(node.args[1]);
        let bias = (bias as u32).wrapping_add_signed(access.offset);
        Instruction::new(handler).read([self.reg(node.args[0]), self.vector(offsets)]).immediates([
            bias,
            access.width.bytes(),
            node.origin,
        ])
    }

    /// An instruction that starts with an [`Access`](crate::exec::step::access::Access).
    fn access(
        &mut self,
        handler: Handler,
        value: Value,
        access: Access,
        address: Address,
    ) -> Instruction {
        let node = &self.function[value];
        let Address { base, offset, index, bias, shift } = address;
        let start = Instruction::new(handler)
            .read([self.reg(node.args[0]), base])
            .immediates([offset as u32, (offset >> 32) as u32]);
        let (indexed, buffer) = match index {
            Index::Linear(first, stride) => {
                (start.read([first]).immediates([stride, bias, shift]), base)
            }
            Index::Narrow(index) => (start.read([index]).immediates([bias, shift]), base),
            Index::Wide(index) => (start.read([index]).immediates([shift]), index),
        };
        let port = if access.space == Space::Lds {
            Port::LDS
        } else {
            let next = self.memory.buffers.len() as u32;
            let number = *self.memory.buffers.entry(buffer).or_insert(next);
            Port::global(number, !matches!(node.op, Op::Load(_)))
        };
        indexed.immediates([port.0, access.width.bytes(), node.origin])
    }

    /// Splits `value` into another and a constant that is added to that.
    fn without_constant(&self, mut value: Value) -> (Value, u64) {
        let mut sum = 0u64;
        while let node = &self.function[value]
            && node.op == Op::Binary(Binary::Add)
            && let Some(constant) = self.function.constant(node.args[1])
        {
            (value, sum) = (node.args[0], sum.wrapping_add(constant));
        }
        (value, sum)
    }

    /// `linear` says which steps in bytes from lane to lane the caller has a handler for.
    fn address(&mut self, value: Value, access: Access, linear: impl Fn(u32) -> bool) -> Address {
        let zero = self.constant(0);
        let mut address =
            Address { base: zero, offset: 0, index: Index::Narrow(zero), bias: 0, shift: 0 };
        if access.space == Space::Lds {
            return self.indexed(Address { bias: access.offset as u32, ..address }, value, linear);
        }
        address.offset = i64::from(access.offset) as u64;
        let rest = self.take_uniform_terms(value, &mut address);
        if let Some(stride) = self.held(rest).stride
            && let Ok(stride) = u32::try_from(stride)
            && stride.checked_mul(LANES as u32).is_some()
        {
            self.add_to_base(&mut address, rest);
            address.index = match linear(stride) {
                true => Index::Linear(zero, stride),
                false => Index::Narrow(self.ramp(Type::B32, stride.into())),
            };
            return address;
        }
        let node = &self.function[rest];
        let count = node.args.last().and_then(|&count| self.function.constant(count));
        let (unscaled, shift) = match (node.op, count) {
            (Op::Binary(Binary::Shl), Some(shift @ ..=MOST_SHIFT)) => (node.args[0], shift as u32),
            _ => (rest, 0),
        };
        let extended = &self.function[unscaled];
        // A signed index is an unsigned one from a base that lies half its range lower.
        let bias = match extended.op {
            Op::Unary(Unary::ZeroExtend) => 0,
            Op::Unary(Unary::SignExtend) => 1u32 << 31,
            _ => return Address { index: Index::Wide(self.vector(unscaled)), shift, ..address },
        };
        let offset = address.offset.wrapping_sub(u64::from(bias) << shift);
        self.indexed(Address { offset, bias, shift, ..address }, extended.args[0], linear)
    }

    /// Moves the uniform terms of a sum into `address`, and returns the one that is left.
    fn take_uniform_terms(&mut self, mut sum: Value, address: &mut Address) -> Value {
        loop {
            let (rest, constant) = self.without_constant(sum);
            address.offset = address.offset.wrapping_add(constant);
            let node = &self.function[rest];
            if node.op != Op::Binary(Binary::Add) || self.held(rest).stride.is_some() {
                return rest;
            }
            let Some(side) = node.args.iter().position(|&arg| self.held(arg).is_uniform()) else {
                return rest;
            };
            self.add_to_base(address, node.args[side]);
            sum = node.args[1 - side];
        }
    }

    fn add_to_base(&mut self, address: &mut Address, term: Value) {
        address.base = if address.base == self.constant(0) {
            self.reg(term)
        } else {
            let add = self.step::<Single<int::Add<u64>>>().read([address.base, self.reg(term)]);
            self.pure(add, Size::Scalar)
        };
    }

    fn indexed(&mut self, address: Address, index: Value, linear: impl Fn(u32) -> bool) -> Address {
        let (index, constant) = self.without_constant(index);
        let stride = self.held(index).stride.and_then(|stride| u8::try_from(stride).ok());
        let index = match stride.map(u32::from).filter(|stride| linear(stride << address.shift)) {
            Some(stride) => Index::Linear(self.reg(index), stride),
            None => Index::Narrow(self.vector(index)),
        };
        Address { index, bias: address.bias.wrapping_add(constant as u32), ..address }
    }
}
