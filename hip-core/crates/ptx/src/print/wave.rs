//! What a wave is given, and what its lanes do together.

use std::fmt::Display;

use rdna::ir::{Clock, Input, Type};

use super::{Printer, Reg};
use crate::params::{Field, RECIPROCAL_BITS};

const AXES: [char; 3] = ['x', 'y', 'z'];

impl Printer<'_> {
    pub(super) fn prologue(&mut self) {
        if self.program.plan.drops_idle_lanes && !self.program.shape.whole_waves {
            let live = self.temp(Type::Bool);
            self.input(live, Input::Live);
            emit!(self, "@!{live} ret");
        }
    }

    fn param(&mut self, to: Reg, offset: usize) {
        emit!(self, "ld.param.{} {to}, [param+{offset}]", to.kind());
    }

    /// Loads a word of a field.
    fn word(&mut self, field: Field, index: usize) -> Reg {
        let word = self.temp(Type::B32);
        self.param(word, self.program.layout.offset(field) + 4 * index);
        word
    }

    pub(super) fn input(&mut self, to: Reg, input: Input) {
        let Self { program, .. } = *self;
        let offset = |field| program.layout.offset(field);
        match input {
            Input::LaneId => self.copy(to, "%laneid"),
            Input::Live if program.shape.whole_waves => self.copy(to, 1),
            Input::Live => {
                let (thread, threads) = (self.temp(Type::B32), self.word(Field::Threads, 0));
                self.copy(thread, "%tid.x");
                emit!(self, "setp.lt.u32 {to}, {thread}, {threads}");
            }
            Input::LocalId(axis) if program.shape.whole_waves => {
                self.copy(to, format_args!("%tid.{}", AXES[usize::from(axis)]));
            }
            Input::LocalId(axis) => self.unflatten(to, axis.into()),
            Input::GroupId(axis) => {
                self.copy(to, format_args!("%ctaid.{}", AXES[usize::from(axis)]));
                let first = self.word(Field::FirstBlock, axis.into());
                emit!(self, "add.s32 {to}, {to}, {first}");
            }
            Input::Kernarg(at) => self.param(to, at as usize),
            Input::SCRATCH_BYTES => self.copy(to, self.scratch_bytes),
            Input::Packet(at) => self.param(to, offset(Field::Packet) + at as usize),
            Input::KernargAddress => emit!(self, "cvta.param.u64 {to}, param"),
            Input::PacketAddress => {
                self.input(to, Input::KernargAddress);
                emit!(self, "add.s64 {to}, {to}, {}", offset(Field::Packet));
            }
            // gfx11 code needs nothing from the queue, which is all zeroes.
            Input::QueueAddress => emit!(self, "cvta.global.u64 {to}, queue"),
            Input::DispatchId => self.param(to, offset(Field::Id)),
            Input::ImageBase => self.param(to, offset(Field::Image)),
        }
    }

    /// A work-item's place along `axis`, in a CUDA block that is one row.
    fn unflatten(&mut self, to: Reg, axis: usize) {
        self.copy(to, "%tid.x");
        for side in 0..=axis.min(1) {
            let quotient = self.word(Field::Reciprocals, side);
            emit!(self, "mul.lo.u32 {quotient}, {quotient}, {to}");
            emit!(self, "shr.u32 {quotient}, {quotient}, {RECIPROCAL_BITS}");
            if side < axis {
                self.copy(to, quotient);
            } else {
                let whole = self.word(Field::Sides, side);
                emit!(self, "mul.lo.u32 {whole}, {whole}, {quotient}");
                emit!(self, "sub.u32 {to}, {to}, {whole}");
            }
        }
    }

    pub(super) fn any(&mut self, to: Reg, condition: Reg) {
        emit!(self, "vote.sync.any.pred {to}, {condition}, -1");
    }

    pub(super) fn lane_bit(&mut self, to: Reg, bits: Reg) {
        let own = self.temp(Type::B32);
        self.copy(own, "%lanemask_eq");
        emit!(self, "and.b32 {own}, {own}, {bits}");
        emit!(self, "setp.ne.b32 {to}, {own}, 0");
    }

    pub(super) fn shuffle(&mut self, to: Reg, value: Reg, lane: impl Display) {
        emit!(self, "shfl.sync.idx.b32 {to}, {value}, {lane}, 31, -1");
    }

    pub(super) fn read_first(&mut self, to: Reg, mask: Reg, value: Reg) {
        let lane = self.temp(Type::B32);
        emit!(self, "vote.sync.ballot.b32 {lane}, {mask}, -1");
        emit!(self, "brev.b32 {lane}, {lane}");
        emit!(self, "bfind.shiftamt.u32 {lane}, {lane}");
        self.shuffle(to, value, lane);
    }

    pub(super) fn clock(&mut self, to: Reg, clock: Clock) {
        match clock {
            Clock::Cycles => self.copy(to, "%clock64"),
            Clock::Realtime => {
                // It counts nanoseconds.
                self.copy(to, "%globaltimer");
                emit!(self, "div.u64 {to}, {to}, 10");
            }
        }
        let (low, high) = (self.temp(Type::B32), self.temp(Type::B32));
        emit!(self, "mov.b64 {{{low}, {high}}}, {to}");
        self.shuffle(low, low, 0);
        self.shuffle(high, high, 0);
        emit!(self, "mov.b64 {to}, {{{low}, {high}}}");
    }
}
