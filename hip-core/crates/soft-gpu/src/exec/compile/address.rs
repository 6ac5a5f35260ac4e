//! Takes an address apart into a scalar base and a scaled index, so that its vector arithmetic of
//! 64 bits mostly never runs.

use rdna::ir::{Access, Binary, Op, Space, Type, Unary, Value, Width};

use super::code::{Reg, Size};
use super::lower::Lowering;
use crate::exec::step::function::{Then, int};
use crate::exec::step::lanewise::Single;

/// The largest shift that an index may have.
const MOST_SHIFT: u64 = 10;

#[derive(Clone, Copy)]
pub(super) enum Index {
    /// Lane 0's, and the stride.
    Linear(Reg, u16),
    Narrow(Reg),
    /// Of 64 bits, and with no bias.
    Wide(Reg),
}

/// `base + offset + (index + bias << shift)`, where the inner sum wraps at the index's width.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) base: Reg,
    pub(super) offset: u64,
    pub(super) index: Index,
    pub(super) bias: u32,
    pub(super) shift: u32,
}

impl Address {
    /// Whether the lanes lie side by side, and divide a vector of the host evenly.
    pub(super) fn is_row(self, width: Width) -> bool {
        let Index::Linear(_, stride) = self.index else { return false };
        u32::from(stride) << self.shift == width.bytes() && width.bytes().is_power_of_two()
    }
}

impl Lowering<'_> {
    /// Splits `value` into another and a constant that is added to that.
    pub(super) fn without_constant(&self, mut value: Value) -> (Value, u64) {
        let mut sum = 0u64;
        while let node = &self.function[value]
            && node.op == Op::Binary(Binary::Add)
            && let Some(constant) = self.function.constant(node.args[1])
        {
            (value, sum) = (node.args[0], sum.wrapping_add(constant));
        }
        (value, sum)
    }

    /// `linear` says whether the caller has a step for [`Index::Linear`].
    pub(super) fn address(&mut self, value: Value, access: Access, linear: bool) -> Address {
        let zero = self.constant(0);
        let mut address =
            Address { base: zero, offset: 0, index: Index::Narrow(zero), bias: 0, shift: 0 };
        if access.space == Space::Lds {
            return self.indexed(Address { bias: access.offset as u32, ..address }, value, linear);
        }
        address.offset = i64::from(access.offset) as u64;
        let rest = self.take_uniform_terms(value, &mut address);
        let node = &self.function[rest];
        let count = node.args.last().and_then(|&count| self.function.constant(count));
        let (index, shift) = match (node.op, count) {
            (Op::Binary(Binary::Shl), Some(shift @ ..=MOST_SHIFT)) => (node.args[0], shift as u32),
            _ => (rest, 0),
        };
        let node = &self.function[index];
        if let Op::Unary(extend @ (Unary::ZeroExtend | Unary::SignExtend)) = node.op {
            // A signed index is an unsigned one from a base that lies half its range lower.
            let bias = u32::from(extend == Unary::SignExtend) << 31;
            let offset = address.offset.wrapping_sub(u64::from(bias) << shift);
            return self.indexed(Address { offset, bias, shift, ..address }, node.args[0], linear);
        }
        let Some(stride) = self.small_stride(index) else {
            return Address { index: Index::Wide(self.vector(index)), shift, ..address };
        };
        self.add_to_base(&mut address, index, shift);
        let index = match linear {
            true => Index::Linear(zero, stride),
            false => Index::Narrow(self.ramp(Type::B32, stride.into())),
        };
        Address { index, shift, ..address }
    }

    fn small_stride(&self, value: Value) -> Option<u16> {
        self.held(value).stride?.try_into().ok()
    }

    /// Moves the uniform terms of a sum into `address`, and returns the one that is left.
    fn take_uniform_terms(&mut self, mut sum: Value, address: &mut Address) -> Value {
        loop {
            let (rest, constant) = self.without_constant(sum);
            address.offset = address.offset.wrapping_add(constant);
            let node = &self.function[rest];
            // A scalar sum is worth taking apart only for a first base that every workgroup shares.
            let (scalar, first) =
                (self.held(rest).stride.is_some(), address.base == self.constant(0));
            let is_base = |&arg: &Value| {
                self.held(arg).is_uniform()
                    && (!scalar || first && self.is_invariant(self.reg(arg)))
            };
            let terms = if node.op == Op::Binary(Binary::Add) { &node.args[..] } else { &[] };
            let Some(side) = terms.iter().position(is_base) else { return rest };
            self.add_to_base(address, terms[side], 0);
            sum = terms[1 - side];
        }
    }

    /// Adds lane 0 of `term << shift`.
    fn add_to_base(&mut self, address: &mut Address, term: Value, shift: u32) {
        address.base = if address.base == self.constant(0) && shift == 0 {
            self.reg(term)
        } else {
            let add = self.step::<Single<Then<int::Shl<u64>, int::Add<u64>>>>();
            let add = add.read([self.reg(term), self.constant(shift.into()), address.base]);
            self.pure(add, Size::Scalar)
        };
    }

    fn indexed(&mut self, address: Address, index: Value, linear: bool) -> Address {
        let (index, constant) = self.without_constant(index);
        let index = match self.small_stride(index).filter(|_| linear) {
            Some(stride) => Index::Linear(self.reg(index), stride),
            None => Index::Narrow(self.vector(index)),
        };
        Address { index, bias: address.bias.wrapping_add(constant as u32), ..address }
    }
}
