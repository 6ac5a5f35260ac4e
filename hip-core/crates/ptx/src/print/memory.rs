//! Loads, stores and fences.

use std::fmt::{self, Display};

use rdna::ir::{Access, Fence, Space, Type, Value, Width};

use super::{Guard, Printer, Reg};

/// A register plus a constant.
#[derive(Clone, Copy)]
pub(super) struct Address(Reg, i32);

impl Address {
    fn plus(self, bytes: u32) -> Self {
        Self(self.0, self.1.wrapping_add_unsigned(bytes))
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}+{}]", self.0, self.1)
    }
}

/// A load or a store.
struct Transfer {
    /// The instruction, up to its type.
    opcode: String,
    is_load: bool,
    address: Address,
    width: Width,
    words: Vec<Reg>,
}

impl Printer<'_> {
    /// The address of a masked operation.
    pub(super) fn address(&mut self, value: Value, access: Access) -> Address {
        let offset = self.arg(value, 1);
        let array = match access.space {
            Space::Global => return Address(offset, access.offset),
            Space::Lds => "lds",
            Space::Scratch => "scratch",
        };
        let address = self.temp(Type::B32);
        self.copy(address, array);
        emit!(self, "add.s32 {address}, {address}, {offset}");
        Address(address, access.offset)
    }

    /// Gives the results of a masked operation a value in the lanes that skip it. They need none,
    /// but ptxas would keep the registers live from the start of the kernel.
    pub(super) fn clear(&mut self, value: Value, count: u32) {
        if self.guard(value).0.is_some() {
            (0..count).for_each(|index| self.copy(self.reg(value).nth(index), 0));
        }
    }

    pub(super) fn load(&mut self, value: Value, access: Access) {
        let count = access.width.words().into();
        self.clear(value, count);
        let words = (0..count).map(|index| self.reg(value).nth(index)).collect();
        self.transfer(value, access, true, words);
    }

    pub(super) fn store(&mut self, value: Value, access: Access) {
        let words = self.function[value].args[2..].iter().map(|&word| self.reg(word)).collect();
        self.transfer(value, access, false, words);
    }

    fn transfer(&mut self, value: Value, access: Access, is_load: bool, words: Vec<Reg>) {
        let (order, space) = match access.space {
            // A volatile load is ordered as a relaxed one is. ptxas splits a relaxed one that has
            // unread words, even a `b128`, and so tears it.
            Space::Global if is_load && self.program.layout.escapes => (".volatile", ""),
            Space::Global if is_load => (".volatile", ".global"),
            Space::Global => (".relaxed.sys", ".global"),
            Space::Lds => (".volatile", ".shared"),
            Space::Scratch => ("", ".local"),
        };
        let order = if access.coherent { order } else { "" };
        let opcode = format!("{}{order}{space}", if is_load { "ld" } else { "st" });
        let address = self.address(value, access);
        let transfer = Transfer { opcode, is_load, address, width: access.width, words };

        let (guard, bytes) = (self.guard(value), access.width.bytes());
        let low_bits = self.low_bits[self.function[value].args[1].index()];
        let known = |at: u32| low_bits.alignment_at(access.offset.wrapping_add_unsigned(at));
        let natural = if bytes.is_power_of_two() { bytes } else { 4 };
        // What may be atomic must stay whole whenever its address allows, proved or not.
        let may_be_atomic = access.space == Space::Global && (access.coherent || !is_load);
        if known(0) >= if may_be_atomic { natural } else { bytes.min(4) } {
            return self.aligned(guard, &transfer, known);
        }

        let (exact, low) = (self.temp(address.0.ty), self.temp(Type::B32));
        let (odd, slow, done) = (self.temp(Type::Bool), self.label(), self.label());
        emit!(self, "add.s{} {exact}, {}, {}", exact.ty.bits(), address.0, address.1);
        emit!(self, "cvt.u32.u{} {low}, {exact}", exact.ty.bits());
        emit!(self, "and.b32 {low}, {low}, {}", natural - 1);
        emit!(self, "setp.ne.b32 {odd}, {low}, 0");
        if let Some(mask) = guard.0 {
            emit!(self, "and.pred {odd}, {odd}, {mask}");
        }
        emit!(self, "@{odd} bra {slow}");
        self.aligned(guard, &transfer, |_| natural);
        self.place(&done);

        std::mem::swap(&mut self.text, &mut self.cold);
        self.place(slow);
        match access.width {
            _ if known(0) >= 4 => self.aligned(Guard(None), &transfer, known),
            Width::Words(_) if is_load => self.load_shifted(&transfer, exact, low),
            _ if is_load => self.load_two_bytes(&transfer),
            _ => self.store_pieces(&transfer, low, &done),
        }
        emit!(self, "bra {done}");
        std::mem::swap(&mut self.text, &mut self.cold);
    }

    /// Moves the data in the widest pieces that the `alignment` at each offset allows.
    fn aligned(&mut self, guard: Guard, transfer: &Transfer, alignment: impl Fn(u32) -> u32) {
        let (mut at, mut rest) = (0, &transfer.words[..]);
        while !rest.is_empty() {
            let count = (alignment(at) as usize / 4).clamp(1, 1 << rest.len().ilog2());
            let ty = match (transfer.width, count) {
                (Width::U8, _) => "u8",
                (Width::I8, _) => "s8",
                (Width::U16, _) => "u16",
                (Width::I16, _) => "s16",
                (_, 1) => "b32",
                (_, 2) => "v2.b32",
                _ => "v4.b32",
            };
            let data = rest[..count].iter().map(Reg::to_string).collect::<Vec<_>>().join(", ");
            let data = if count > 1 { format!("{{{data}}}") } else { data };
            let (opcode, address) = (&transfer.opcode, transfer.address.plus(at));
            if transfer.is_load {
                emit!(self, "{guard}{opcode}.{ty} {data}, {address}");
            } else {
                emit!(self, "{guard}{opcode}.{ty} {address}, {data}");
            }
            (at, rest) = (at + 4 * count as u32, &rest[count..]);
        }
    }

    /// Loads the aligned words that hold any of the data, and shifts the data out of them.
    fn load_shifted(&mut self, transfer: &Transfer, exact: Reg, low: Reg) {
        let (opcode, count) = (&transfer.opcode, transfer.words.len() as u32);
        let (raw, straddles) = (self.temps(Type::B32, count + 1), self.temp(Type::Bool));
        emit!(self, "and.{} {exact}, {exact}, -4", exact.kind());
        emit!(self, "and.b32 {low}, {low}, 3");
        emit!(self, "setp.ne.b32 {straddles}, {low}, 0");
        emit!(self, "shl.b32 {low}, {low}, 3");
        self.copy(raw.nth(count), 0);
        for index in 0..=count {
            let guard = Guard((index == count).then_some(straddles));
            let address = Address(exact, 0).plus(4 * index);
            emit!(self, "{guard}{opcode}.b32 {}, {address}", raw.nth(index));
        }
        for (index, word) in (0..).zip(&transfer.words) {
            emit!(self, "shf.r.wrap.b32 {word}, {}, {}, {low}", raw.nth(index), raw.nth(index + 1));
        }
    }

    fn load_two_bytes(&mut self, transfer: &Transfer) {
        let Transfer { opcode, address, .. } = transfer;
        let (word, high) = (transfer.words[0], self.temp(Type::B32));
        let high_type = if transfer.width == Width::I16 { "s8" } else { "u8" };
        emit!(self, "{opcode}.u8 {word}, {address}");
        emit!(self, "{opcode}.{high_type} {high}, {}", address.plus(1));
        emit!(self, "mad.lo.s32 {word}, {high}, 256, {word}");
    }

    /// Stores words if the address allows it, and else bytes.
    fn store_pieces(&mut self, transfer: &Transfer, low: Reg, done: &str) {
        if transfer.words.len() > 1 {
            let whole = self.temp(Type::Bool);
            emit!(self, "and.b32 {low}, {low}, 3");
            emit!(self, "setp.eq.b32 {whole}, {low}, 0");
            self.aligned(Guard(Some(whole)), transfer, |_| 4);
            emit!(self, "@{whole} bra {done}");
        }
        let byte = self.temp(Type::B32);
        for at in 0..transfer.width.bytes() {
            emit!(self, "shr.u32 {byte}, {}, {}", transfer.words[at as usize / 4], at % 4 * 8);
            emit!(self, "{}.u8 {}, {byte}", transfer.opcode, transfer.address.plus(at));
        }
    }

    pub(super) fn fence(&mut self, fence: Fence) {
        let scope = if fence == Fence::AcquireWorkgroup { "cta" } else { "sys" };
        emit!(self, "fence.acq_rel.{scope}");
    }
}
