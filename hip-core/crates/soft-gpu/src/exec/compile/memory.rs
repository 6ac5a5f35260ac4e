//! Chooses the steps for loads, stores, atomics and images.

use rdna::ir::image::Image;
use rdna::ir::{Access, Atomic, Op, Space, Type, Value, Width};
use rustc_hash::FxHashMap;

use super::address::{Address, Index};
use super::code::{Instruction, Reg, Size, Word};
use super::lower::{Held, Lowering};
use crate::exec::context::Port;
use crate::exec::step::access::{Linear, Narrow, Unit, Wide};
use crate::exec::step::{Handler, Host, atomic, cross_lane, image, load, portable, scratch, store};

/// The words that one load from LDS may fetch, which all need slots at once.
const MERGED_WORDS: usize = 8;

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

/// `in_one_piece` asks that no aligned access is torn.
fn loader<U: Unit>(host: Host, address: Address, width: Width, in_one_piece: bool) -> Handler {
    let words = matches!(width, Width::Words(_));
    match (address.index, in_one_piece) {
        (Index::Linear(_, 0), false) => host.handler::<load::Uniform<U>>(),
        (Index::Linear(_, 0), true) => portable::<load::CheckedUniform<U>>,
        _ if address.is_row(width) => match width.words() {
            1 => host.handler::<load::Row<U>>(),
            2 => host.handler::<load::Interleaved<2>>(),
            _ => host.handler::<load::Interleaved<4>>(),
        },
        (Index::Linear(..), false) => portable::<load::Strided<U>>,
        (Index::Linear(..), true) => portable::<load::Checked<u32, Linear>>,
        (Index::Narrow(_), false) if words => host.handler::<load::Windowed<Narrow>>(),
        (Index::Narrow(_), false) => host.handler::<load::Gather<U, Narrow>>(),
        (Index::Narrow(_), true) => portable::<load::Checked<u32, Narrow>>,
        (Index::Wide(_), false) if words => host.handler::<load::Windowed<Wide>>(),
        (Index::Wide(_), false) => host.handler::<load::Gather<U, Wide>>(),
        (Index::Wide(_), true) => portable::<load::Checked<u32, Wide>>,
    }
}

fn storer(host: Host, address: Address, width: Width) -> Handler {
    fn general<U: Unit, const N: usize>(host: Host, index: Index) -> Handler {
        match index {
            Index::Linear(..) => portable::<store::Strided<U, N>>,
            Index::Narrow(_) => host.handler::<store::Scatter<U, Narrow, N>>(),
            Index::Wide(_) => host.handler::<store::Scatter<U, Wide, N>>(),
        }
    }
    match (width.bytes(), address.index) {
        (4, _) if address.is_row(width) => host.handler::<store::Row<1>>(),
        (8, _) if address.is_row(width) => host.handler::<store::Row<2>>(),
        (16, _) if address.is_row(width) => host.handler::<store::Row<4>>(),
        (4, Index::Narrow(_)) => host.handler::<store::Windowed<Narrow>>(),
        (4, Index::Wide(_)) => host.handler::<store::Windowed<Wide>>(),
        (1, index) => general::<u8, 1>(host, index),
        (2, index) => general::<u16, 1>(host, index),
        (4, index) => general::<u32, 1>(host, index),
        (8, index) => general::<u32, 2>(host, index),
        (12, index) => general::<u32, 3>(host, index),
        (_, index) => general::<u32, 4>(host, index),
    }
}

fn updater<T: atomic::Cell>(space: Space, index: Index) -> Handler {
    match (space, index) {
        (Space::Lds, _) => portable::<atomic::Local<T, Narrow>>,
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
        let address = self.address(node.args[1], access, true);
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
        // It may be an atomic load of 64 or 128 bits.
        let in_one_piece = access.coherent && access.space == Space::Global && width.words() > 1;
        let handler = by_unit!(width, loader(self.host, address, width, in_one_piece));
        let load = self.access(handler, value, access, address);
        let bytes_word = load.words.len() - 2;
        let needed = if address.is_row(width) { width.words() } else { 0 };
        let results = self.results(after, 0, size, needed);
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
            let address = self.address(args[1], access, true);
            self.access(storer(self.host, address, width), value, access, address)
        };
        let store = store.read(args[2..].iter().map(|&word| self.vector(word)));
        self.effect(store);
    }

    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) -> Held {
        let node = &self.function[value];
        let address = self.address(node.args[1], access, false);
        let handler = match (node.ty, access.space, op) {
            (Type::B32, Space::Lds, Atomic::Add) if self.is_unused(value) => {
                self.host.handler::<atomic::Count>()
            }
            (Type::B64, ..) => updater::<u64>(access.space, address.index),
            _ => updater::<u32>(access.space, address.index),
        };
        let atomic = self.access(handler, value, access, address);
        let data = [node.args[2], node.args[node.args.len() - 1]].map(|arg| self.vector(arg));
        let old = self.register(Size::vector_of(node.ty));
        let number = atomic::OPERATIONS.iter().position(|&known| known == op);
        let number = number.expect("the list has every operation") as u32;
        self.effect(atomic.read(data).with([Word::Write(old)]).immediates([number]));
        Held::vector(old)
    }

    /// `after` is the rest of the operation's block.
    pub(super) fn image(&mut self, value: Value, op: Image, after: &[Value]) {
        let node = &self.function[value];
        let args = op.operands(&node.args);
        let mask = self.reg(*args.mask);
        let mut scalars = Vec::from_iter(args.descriptor.iter().chain(args.sampler).map(|&word| {
            if self.held(word).is_uniform() {
                return self.reg(word);
            }
            let first = self.step::<cross_lane::ReadFirst>().read([mask, self.vector(word)]);
            self.pure(first, Size::Scalar)
        }));
        scalars.resize(image::SCALARS, mask);
        let vectors = args.coordinates.iter().chain(args.level).chain(args.data);
        let mut vectors = Vec::from_iter(vectors.map(|&word| self.vector(word)));
        vectors.resize(image::VECTORS, vectors[0]);
        let action = image::ACTIONS.iter().position(|&known| known == op.action);
        let dimension = image::DIMENSIONS.iter().position(|&known| known == op.dimension);
        let kind = [action, dimension].map(|at| at.expect("the lists have every valid one") as u32);
        let step = self.step::<image::Image>().read([mask]).read(scalars).read(vectors);
        let step = step.immediates(kind).immediates([op.unnormalized.into(), node.origin]);
        let results = self.results(after, 0, Size::Words, 0);
        self.effect(step.with([Word::List]).with(results));
    }

    /// An instruction that starts with a [`scratch::Place`].
    pub(super) fn scratch(
        &mut self,
        handler: Handler,
        value: Value,
        access: Access,
    ) -> Instruction {
        let node = &self.function[value];
        let (offsets, bias) = self.without_constant(node.args[1]);
        // Spills are at constant offsets, and can all share one vector of zeros.
        let (offsets, bias) = match self.function.constant(offsets) {
            Some(offset) => (self.ramp(Type::B32, 0), bias.wrapping_add(offset)),
            None => (self.vector(offsets), bias),
        };
        let bias = (bias as u32).wrapping_add_signed(access.offset);
        let place = Instruction::new(handler).read([self.reg(node.args[0]), offsets]);
        place.immediates([bias, access.width.bytes(), node.origin])
    }

    /// An instruction that starts with an [`Access`](crate::exec::step::access::Access).
    pub(super) fn access(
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
                (start.read([first]).immediates([stride.into(), bias, shift]), base)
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
}
