//! Random programs against the [model](super::model). They exercise what single operations can't:
//! fusion, address modes, hoisting, slot allocation and phis.

use rdna::ir::{Atomic, Float};

use super::operations::{Signature, signatures};
use super::*;
use crate::exec::step::atomic::OPERATIONS;

/// The bytes of global memory that random accesses use. Outputs follow them.
const ARENA: u64 = 0x2000;
const OUTPUTS: usize = 24;

struct Generator {
    builder: Builder,
    random: Random,
    /// The values that the current block may use.
    pool: Vec<Value>,
    /// The operations whose every bit is defined.
    exact: Vec<Signature>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut builder = Builder::new();
        let inputs = [
            Input::LaneId,
            Input::LocalId(0),
            Input::GroupId(0),
            Input::Kernarg(0),
            Input::Kernarg(4),
        ];
        let mut pool = inputs.map(|input| builder.input(input)).to_vec();
        pool.push(builder.op(Op::Input(Input::Live), Type::Bool, &[]));
        let mut exact = signatures();
        exact.retain(|it| {
            matches!(it.0, Op::Unary(_) | Op::Binary(_) | Op::Compare(..) | Op::Select)
        });
        Self { builder, random: Random(seed), pool, exact }
    }

    /// A value that exists already, or a constant.
    fn old(&mut self, ty: Type) -> Value {
        let fitting = self.pool.iter().copied().filter(|&it| self.builder.function[it].ty == ty);
        let fitting: Vec<_> = fitting.collect();
        if fitting.is_empty() || self.random.below(6) == 0 {
            let bits = self.random.bits() >> self.random.pick(&[0, 59, 62]);
            return self.builder.constant(ty, bits);
        }
        self.random.pick(&fitting)
    }

    /// A tree of new operations, whose inner values have one use each.
    fn tree(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.random.below(4) == 0 {
            return self.old(ty);
        }
        use Binary::{Add, And, Mul, Or, Shl, ShrU};
        let (op, types) = match (self.random.below(12), ty) {
            (0..6, Type::B32) => {
                (Op::Binary(self.random.pick(&[Add, Add, Mul, Shl, ShrU, And, Or])), vec![ty; 2])
            }
            (6, Type::B32) => (Op::Ballot, vec![Type::Bool]),
            (7, Type::B32) => (Op::Shuffle, vec![ty; 2]),
            (0..5, Type::Bool) => {
                (Op::Binary(self.random.pick(&[And, And, Or, Binary::Xor])), vec![ty; 2])
            }
            (5..7, Type::Bool) => (Op::Unary(Unary::Not), vec![ty]),
            (7, Type::Bool) => (Op::Any, vec![ty]),
            _ => {
                let fitting: Vec<_> = self.exact.iter().filter(|it| it.1 == ty).collect();
                let (op, _, types) = self.random.pick(&fitting);
                (*op, types.clone())
            }
        };
        let args: Vec<_> = types.into_iter().map(|ty| self.tree(ty, depth - 1)).collect();
        self.builder.op(op, ty, &args)
    }

    /// Float arithmetic that can't make a NaN.
    fn floats(&mut self, depth: u32) -> Value {
        if depth == 0 {
            let word = self.old(Type::B32);
            let small = self.builder.by(Binary::And, word, 0xff);
            let number = self.builder.op(
                Op::Convert { from: Number::U32, to: Number::F32 },
                Type::B32,
                &[small],
            );
            let third = self.builder.word(0.3f32.to_bits());
            return self.builder.op(Op::Float(Float::Mul), Type::B32, &[number, third]);
        }
        let (op, count) = self.random.pick(&[
            (Float::Neg, 1),
            (Float::Add, 2),
            (Float::Sub, 2),
            (Float::Mul, 2),
            (Float::Fma, 3),
        ]);
        let args: Vec<_> = (0..count).map(|_| self.floats(depth - 1)).collect();
        self.builder.op(Op::Float(op), Type::B32, &args)
    }

    fn mask(&mut self) -> Value {
        match self.random.below(4) {
            0 | 1 => self.builder.all(),
            2 => self.tree(Type::Bool, 2),
            _ => {
                let bits = self.builder.word((self.random.bits() >> self.random.below(64)) as u32);
                self.builder.op(Op::LaneBit, Type::Bool, &[bits])
            }
        }
    }

    /// An index under 128, in one of the patterns that accesses tell apart.
    fn index(&mut self) -> Value {
        let (lane, any) = (self.pool[0], self.old(Type::B32));
        let uniform = self.builder.by(Binary::And, self.pool[3], self.random.bits() & 31);
        let (op, by) = match self.random.below(7) {
            0 => return uniform,
            1 => return self.builder.by(Binary::And, any, 127),
            2 => self.random.pick(&[(Binary::And, 15), (Binary::And, 31), (Binary::And, 3)]),
            3 => self.random.pick(&[(Binary::ShrU, 4), (Binary::ShrU, 1), (Binary::Xor, 5)]),
            4 => (Binary::Mul, 3),
            _ => (Binary::Add, 1),
        };
        let pattern = self.builder.by(op, lane, by);
        self.builder.binary(Binary::Add, pattern, uniform)
    }

    /// An address and an offset, whose sum is a multiple of `align`.
    fn address(&mut self, space: Space, bytes: u32, align: u64) -> (Value, i32) {
        let natural = bytes.next_power_of_two().trailing_zeros().into();
        let shift =
            self.random.pick(&[natural, natural, 0, 2, 4]).max(align.trailing_zeros().into());
        let offset =
            (self.random.below(64) * self.random.pick(&[1, 4, 4]) / align * align) as i32 - 32;
        let index = self.index();
        if space != Space::Global {
            let address = self.builder.by(Binary::Shl, index, shift);
            return match space {
                Space::Lds => (address, offset),
                _ if shift == 4 => (self.builder.word(12), offset & 15),
                _ => (self.builder.by(Binary::And, address, 31), offset & 15),
            };
        }
        let middle = BASE + 0x100 * (3 + self.random.below(3));
        let (extend, bias) =
            self.random.pick(&[(Unary::ZeroExtend, 0), (Unary::SignExtend, -20i64)]);
        let index = self.builder.by(Binary::Add, index, bias as u64);
        let wide = self.builder.op(Op::Unary(extend), Type::B64, &[index]);
        let scaled = match self.random.below(3) {
            0 => self.builder.by(Binary::Mul, wide, 1 << shift),
            _ => self.builder.by(Binary::Shl, wide, shift),
        };
        let zero = self.builder.op(Op::Unary(Unary::ZeroExtend), Type::B64, &[self.pool[2]]);
        let base = self.builder.by(Binary::Add, zero, middle);
        (self.builder.binary(Binary::Add, base, scaled), offset)
    }

    /// Keeps what is defined of a masked result.
    fn keep(&mut self, mask: Value, result: Value) {
        let ty = self.builder.function[result].ty;
        let other = self.old(ty);
        let defined = match self.builder.function.constant(mask) {
            Some(1) => result,
            _ => self.builder.op(Op::Select, ty, &[mask, result, other]),
        };
        self.pool.push(defined);
    }

    fn memory(&mut self) {
        use Width::{I8, I16, U8, U16, Words};
        let space = self.random.pick(&[
            Space::Global,
            Space::Global,
            Space::Lds,
            Space::Lds,
            Space::Scratch,
        ]);
        let width = self.random.pick(&[
            U8,
            U16,
            Words(1),
            Words(1),
            Words(1),
            Words(2),
            Words(3),
            Words(4),
        ]);
        let (mask, kind) = (self.mask(), self.random.below(5));
        let atomic = kind == 0 && space != Space::Scratch && matches!(width, Words(1 | 2));
        let (address, offset) = self.address(space, width.bytes(), if atomic { 8 } else { 1 });
        let mut access = Access { space, width, offset, coherent: self.random.below(4) == 0 };
        if atomic {
            let ty = if width == Words(1) { Type::B32 } else { Type::B64 };
            let ops = [self.random.pick(&OPERATIONS), Atomic::Add];
            let op = self.random.pick(&ops);
            let args = [mask, address, self.old(ty), self.old(ty)];
            let args = &args[..if op.has_second() { 4 } else { 3 }];
            // Which NaN a float operation gives is unspecified.
            if !matches!(op, Atomic::FloatAdd | Atomic::FloatMin | Atomic::FloatMax) {
                let old = self.builder.op(Op::Atomic(op, access), ty, args);
                if self.random.below(2) == 0 {
                    self.keep(mask, old);
                }
            }
        } else if kind < 3 {
            let data: Vec<_> = (0..width.words()).map(|_| self.tree(Type::B32, 1)).collect();
            self.builder.store(access, mask, address, &data);
        } else {
            access.width = match (width, kind) {
                (U8, 3) => I8,
                (U16, 3) => I16,
                _ => width,
            };
            for _ in 0..if space == Space::Lds { 3 } else { 1 } {
                self.builder
                    .load(access, mask, address)
                    .into_iter()
                    .for_each(|part| self.keep(mask, part));
                access.offset += self.random.pick(&[4, 64, -8, 1]);
            }
        }
    }

    fn any_type(&mut self) -> Type {
        self.random.pick(&[Type::B32, Type::B32, Type::B32, Type::Bool, Type::Bool, Type::B64])
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.below(4 + 4 * u64::from(depth)) {
            let ty = self.any_type();
            match self.random.below(14) {
                0 | 1 if depth > 0 => self.choice(depth - 1),
                2 | 3 if depth > 0 => self.repetition(depth - 1),
                4 => {
                    let op = self.random.pick(&[Op::Barrier, Op::Sleep]);
                    self.builder.op(op, Type::Unit, &[]);
                }
                5 => {
                    let mut value = self.floats(2);
                    for _ in 0..self.random.below(6) {
                        let args = [self.floats(0), self.floats(0), value];
                        value = self.builder.op(Op::Float(Float::Fma), Type::B32, &args);
                    }
                    let (op, count) = self.random.pick(&[
                        (Op::Binary(Binary::Add), 2),
                        (Op::Float(Float::Add), 2),
                        (Op::Float(Float::Fma), 3),
                    ]);
                    let args = [self.floats(0), value, self.floats(0)];
                    let args = [self.mask(), self.builder.op(op, Type::B32, &args[..count]), value];
                    self.pool.push(self.builder.op(Op::Select, Type::B32, &args));
                }
                6 => {
                    let (mask, word) = (self.mask(), self.old(Type::B32));
                    let first = self.builder.op(Op::ReadFirst, Type::B32, &[mask, word]);
                    let any = self.builder.op(Op::Any, Type::Bool, &[mask]);
                    self.keep(any, first);
                }
                7..11 => self.memory(),
                _ => {
                    let value = self.tree(ty, 3);
                    self.pool.push(value);
                }
            }
        }
    }

    /// A branch or a switch, with phis where its two arms meet.
    fn choice(&mut self, depth: u32) {
        let (condition, known) = (self.tree(Type::Bool, 3), self.pool.len());
        let key = self.builder.op(Op::Ballot, Type::B32, &[condition]);
        let (fork, types) = (self.builder.block, [(); 4].map(|()| self.any_type()));
        let arms = [(); 2].map(|()| {
            let first = self.builder.new_block();
            self.builder.block = first;
            self.statements(depth);
            let values = types.map(|ty| self.tree(ty, 1));
            self.pool.truncate(known);
            (first, self.builder.block, values)
        });
        let (any, none) = (arms[0].0, arms[1].0);
        let terminator = match self.random.below(4) {
            0 => Terminator::Switch { key, cases: vec![(0, none)], default: any },
            _ => Terminator::Branch { condition, any, none },
        };
        self.builder.end(fork, terminator);
        self.builder.block = self.builder.new_block();
        arms.iter().for_each(|arm| self.builder.end(arm.1, Terminator::Jump(self.builder.block)));
        for (at, ty) in types.into_iter().enumerate() {
            self.pool.push(self.builder.op(Op::Phi, ty, &arms.map(|arm| arm.2[at])));
        }
    }

    /// A counted loop, whose phis may take each other's values.
    fn repetition(&mut self, depth: u32) {
        let mut firsts = vec![self.builder.word(0)];
        for _ in 0..5 {
            let ty = self.any_type();
            firsts.push(self.old(ty));
        }
        let head = self.builder.next_block();
        let phi =
            |first: Value| self.builder.op(Op::Phi, self.builder.function[first].ty, &[first]);
        let phis: Vec<_> = firsts.into_iter().map(phi).collect();
        self.pool.extend(&phis);
        let mut nexts = vec![self.builder.by(Binary::Add, phis[0], 1)];
        let again = self.builder.compare(Relation::Less, nexts[0], 3);
        self.statements(depth);
        for &phi in &phis[1..] {
            let (ty, other) = (self.builder.function[phi].ty, self.random.pick(&phis));
            nexts.push(match self.random.below(3) {
                0 | 1 if self.builder.function[other].ty == ty => other,
                0 if ty != Type::Bool => self.builder.by(Binary::Add, phi, 7),
                _ => self.tree(ty, 2),
            });
        }
        self.builder.repeat(head, again, &nexts);
    }
}

#[test]
fn random_programs_do_what_the_model_does() {
    let dispatch = one_group(32);
    for seed in 0..1200 {
        let mut generator = Generator::new(seed);
        generator.statements(2);
        generator.statements(2);
        let Generator { mut builder, mut random, pool, .. } = generator;
        for (at, &value) in pool.iter().rev().take(OUTPUTS).enumerate() {
            builder.output(ARENA as usize + 256 * at, value);
        }
        let words: Vec<_> =
            (0..ARENA as usize / 4 + 64 * OUTPUTS).map(|_| random.bits() as u32).collect();
        let want = model::run(&builder.function, &dispatch, &words);
        // The memory is two spans, whose seam accesses lie across half the time.
        let (seam, end) = (random.pick(&[0x10, 0x440]), 4 * words.len() as u64);
        for host in hosts() {
            let device = Device::in_spans(words.clone(), &[(0, seam, true), (seam, end, true)]);
            device.run(&builder, host, &dispatch).unwrap();
            let wrong = device.words.iter().zip(&want).position(|(got, want)| got != want);
            assert_eq!(wrong, None, "seed {seed} on {host:?}:\n{}", builder.function);
        }
    }
}
