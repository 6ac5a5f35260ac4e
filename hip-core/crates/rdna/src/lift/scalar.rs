//! Scalar arithmetic, branches, and the instructions that steer the wave.

use super::Lifter;
use super::integer::{first_one_from_bottom, first_one_from_top, first_unlike_sign, low_ones};
use super::registers::SCC;
use crate::WaveSize;
use crate::build::Expr;
use crate::decode::operand::{EXEC, M0, VCC};
use crate::decode::{Format, Opcode, Scalar};
use crate::ir::{Clock, Fence, Input, Op, Type, Unary};

/// Instructions that only tell the hardware how to time the others, or talk to a debugger.
const HINTS: [&str; 24] = [
    "nop",
    "clause",
    "delay_alu",
    "waitcnt",
    "waitcnt_depctr",
    "waitcnt_vmcnt",
    "waitcnt_expcnt",
    "waitcnt_lgkmcnt",
    "wait_event",
    "set_inst_prefetch_distance",
    "setprio",
    "wakeup",
    "version",
    "icache_inv",
    "incperflevel",
    "decperflevel",
    "ttracedata",
    "ttracedata_imm",
    "trap",
    "sethalt",
    "cbranch_cdbgsys",
    "cbranch_cdbguser",
    "cbranch_cdbgsys_or_user",
    "cbranch_cdbgsys_and_user",
];

/// A bitwise operation by its name in a mnemonic, on words or on `Bool`s.
fn bitwise<'a>(name: &str, a: Expr<'a>, b: Expr<'a>) -> Option<Expr<'a>> {
    Some(match name {
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "nand" => !(a & b),
        "nor" => !(a | b),
        "xnor" => !(a ^ b),
        "and_not0" => b & !a,
        "or_not0" => b | !a,
        "and_not1" => a & !b,
        "or_not1" => a | !b,
        "not" => !a,
        _ => return None,
    })
}

/// Like [`bitwise`], but lane masks stay `Bool`s, with EXEC first as their guard.
fn logic<'a>(name: &str, exec: Expr<'a>, mut a: Expr<'a>, mut b: Expr<'a>) -> Option<Expr<'a>> {
    let is_mask = |word: Expr<'a>| word.op() == Op::Ballot;
    let is_number = |word: Expr<'a>| word.constant().is_some_and(|k| k != 0 && k != 0xffff_ffff);
    if !(is_mask(a) || is_mask(b)) || is_number(a) || is_number(b) {
        return bitwise(name, a, b);
    }
    if name == "and" && b.lane_bit() == exec {
        (a, b) = (b, a);
    }
    bitwise(name, a.lane_bit(), b.lane_bit()).map(Expr::ballot)
}

/// An integer comparison by its name in a mnemonic.
pub(super) fn compare_integers<'a>(
    name: &str,
    a: Expr<'a>,
    b: Expr<'a>,
    signed: bool,
) -> Option<Expr<'a>> {
    Some(match name {
        "eq" => a.equals(b),
        "lg" | "ne" => !a.equals(b),
        "lt" => a.less(b, signed),
        "gt" => b.less(a, signed),
        "le" => !b.less(a, signed),
        "ge" => !a.less(b, signed),
        "f" | "t" => a.builder.boolean(name == "t"),
        _ => return None,
    })
}

impl<'a> Lifter<'a> {
    /// What a branch tests, or an indirect jump switches on; `None` for other instructions.
    pub(super) fn branch(
        &self,
        opcode: &Opcode,
        fields: &Scalar,
        return_key: Option<u32>,
    ) -> Option<Expr<'a>> {
        let base = self.builder.input(Input::ImageBase);
        if let ("swappc" | "call", Some(key)) = (opcode.stem.as_str(), return_key) {
            self.write(fields.dst, base + u64::from(key));
        }
        Some(match opcode.stem.as_str() {
            "cbranch_scc0" | "cbranch_scc1" => self.register(SCC),
            "cbranch_vccz" | "cbranch_vccnz" => {
                self.in_either_half(|| self.mask_word(VCC, 0).lane_bit()).any()
            }
            "cbranch_execz" | "cbranch_execnz" => self.in_either_half(|| self.exec()),
            "setpc" | "swappc" => self.read(fields.src[0]) - base.low(),
            "call" | "branch" | "endpgm" | "code_end" => self.builder.boolean(true),
            _ => return None,
        })
    }

    /// `next` is the offset of the following instruction.
    pub(super) fn scalar(&self, opcode: &Opcode, fields: &Scalar, next: u32) {
        let stem = opcode.stem.as_str();
        if stem == "getpc" {
            self.write(fields.dst, self.builder.input(Input::ImageBase) + u64::from(next));
        } else if !HINTS.contains(&stem) {
            let lifted = self
                .wave_control(opcode, fields)
                .or_else(|| self.scalar_arithmetic(opcode, fields));
            lifted.unwrap_or_else(|| self.unimplemented());
        }
    }

    /// Whether a scalar of this type may be a lane mask in two words. Those are kept apart, so that
    /// the optimiser sees each as a mask.
    fn is_mask_pair(&self, ty: Type) -> bool {
        ty == Type::B64 && self.wave == WaveSize::Of64
    }

    fn logic(&self, name: &str, a: Expr<'a>, b: Expr<'a>) -> Option<Expr<'a>> {
        if !self.is_mask_pair(a.ty()) {
            return logic(name, self.exec(), a, b);
        }
        let high = logic(name, self.in_half(1, || self.exec()), a.high(), b.high())?;
        Some(logic(name, self.exec(), a.low(), b.low())?.pair(high))
    }

    fn wave_control(&self, opcode: &Opcode, fields: &Scalar) -> Option<()> {
        let (stem, immediate) = (opcode.stem.as_str(), fields.immediate);
        let signal = |op| _ = self.effect(op, Type::Unit, &[]);
        match stem {
            "barrier" => signal(Op::Barrier),
            "sleep" => signal(Op::Sleep),
            "waitcnt_vscnt" | "wait_idle" => signal(Op::Fence(Fence::Release)),
            "sendmsg" => match immediate & 0xff {
                1 => _ = self.effect(Op::Interrupt, Type::Unit, &[self.read(M0)]),
                // It frees the VGPRs early.
                3 => {}
                _ => self.refuse("its message is for graphics"),
            },
            "sendmsg_rtn" => {
                let answer = match fields.src[0] {
                    // The queue's doorbell, which is not one of a real driver's.
                    128 => self.builder.constant(Type::B64, 0),
                    131 => self.effect(Op::Clock(Clock::Realtime), Type::B64, &[]),
                    _ => {
                        self.refuse("its message is for trap handlers");
                        return Some(());
                    }
                };
                self.write(
                    fields.dst,
                    if opcode.result.bits == 64 { answer } else { answer.low() },
                );
            }
            "rfe" | "endpgm_saved" | "sendmsghalt" => {
                self.refuse("it is for debuggers and trap handlers")
            }
            "setkill" | "endpgm_ordered_ps_done" => self.refuse("it is for graphics"),
            "subvector_loop_begin" | "subvector_loop_end" => {
                self.refuse("it is RDNA2's: LLVM accepts it, but RDNA3's opcode list lacks it");
            }
            _ => return self.hardware_register(stem, fields),
        }
        Some(())
    }

    fn scalar_arithmetic(&self, opcode: &Opcode, fields: &Scalar) -> Option<()> {
        let (stem, format) = (opcode.stem.as_str(), opcode.source);
        let (signed, bits) = (format.is_signed(), u64::from(format.bits));
        let source = |index: usize, format| self.operand(fields.src[index], format, fields.literal);
        let whole = |index| source(index, format);
        let word = |index| source(index, Format::B32);
        let immediate = self.builder.word(fields.immediate.into()).field(0, 16, signed);
        let old = || self.read_as(opcode.result.ty(), fields.dst);
        let bit = |index| self.builder.constant(format.ty(), 1) << word(index);
        let scc = self.register(SCC);
        let with_scc = |(value, scc): (Expr<'a>, Expr<'a>)| {
            self.stage(SCC, scc);
            value
        };
        let tested = |value: Expr<'a>| with_scc((value, !value.equals(0)));
        let overflowing =
            |a: Expr<'a>, b: Expr<'a>, sum: Expr<'a>| ((a ^ sum) & (b ^ sum)).less(0, true);
        let add =
            |subtracts, carry| with_scc(self.add_with_carry([word(0), word(1)], subtracts, carry));
        let magnitude = |value: Expr<'a>| value.max(-value, true);
        let count = |value: Expr<'a>| match value.ty() {
            Type::B64 => value.low().unary(Unary::CountOnes) + value.high().unary(Unary::CountOnes),
            _ => value.unary(Unary::CountOnes),
        };

        let (head, tail) = stem.rsplit_once('_').unwrap_or((stem, ""));
        let condition = match head {
            "cmp" => compare_integers(tail, whole(0), whole(1), signed),
            "cmpk" => compare_integers(tail, word(0), immediate, signed),
            "bitcmp0" => Some(!(whole(0) >> word(1)).has(1)),
            "bitcmp1" => Some((whole(0) >> word(1)).has(1)),
            _ => None,
        };
        if let Some(condition) = condition {
            self.stage(SCC, condition);
            return Some(());
        }
        let result = match stem {
            _ if tail == "saveexec" || tail == "wrexec" => {
                let before = self.read_as(format.ty(), EXEC);
                let after = tested(self.logic(head, whole(0), before)?);
                self.write(EXEC, after);
                if tail == "saveexec" { before } else { after }
            }
            "mov" => whole(0),
            "movk" => immediate,
            "cmov" => scc.select(whole(0), old()),
            "cmovk" => scc.select(immediate, old()),
            "cselect" if self.is_mask_pair(format.ty()) => {
                let [low, high] = [Expr::low, Expr::high];
                scc.select(low(whole(0)), low(whole(1)))
                    .pair(scc.select(high(whole(0)), high(whole(1))))
            }
            "cselect" => scc.select(whole(0), whole(1)),
            "add" | "addk" if signed => {
                let (a, b) = (word(0), if stem == "add" { word(1) } else { immediate });
                with_scc((a + b, overflowing(a, b, a + b)))
            }
            "sub" if signed => {
                let (a, b) = (word(0), word(1));
                with_scc((a - b, overflowing(a, !b, a - b)))
            }
            "add" | "sub" => add(stem == "sub", None),
            "addc" | "subb" => add(stem == "subb", Some(scc)),
            "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
                let shift = u64::from(stem.as_bytes()[4] - b'0');
                let sum = (word(0).widen(false) << shift) + word(1).widen(false);
                with_scc((sum.low(), !sum.high().equals(0)))
            }
            "mul" => word(0) * word(1),
            "mulk" => word(0) * immediate,
            "mul_hi" => word(0).multiply_high(word(1), signed),
            "abs" => tested(magnitude(word(0))),
            "absdiff" => tested(magnitude(word(0) - word(1))),
            "min" => with_scc((word(0).min(word(1), signed), word(0).less(word(1), signed))),
            "max" => with_scc((word(0).max(word(1), signed), !word(0).less(word(1), signed))),
            "lshl" => tested(whole(0) << word(1)),
            "lshr" | "ashr" => tested(whole(0).shift_right(word(1), signed)),
            "bfe" => {
                let width = word(1).field(16, 7, false);
                let shifted = whole(0).shift_right(word(1), signed);
                tested(width.less(bits, false).select(shifted.low_field(width, signed), shifted))
            }
            "bfm" => low_ones(format.ty(), word(0)) << word(1),
            "sext" => word(0).field(0, format.bits, true),
            "bitset0" => old() & !bit(0),
            "bitset1" => old() | bit(0),
            "brev" if bits == 32 => word(0).unary(Unary::ReverseBits),
            "brev" => whole(0)
                .high()
                .unary(Unary::ReverseBits)
                .pair(whole(0).low().unary(Unary::ReverseBits)),
            "bcnt0" => tested(count(!whole(0))),
            "bcnt1" => tested(count(whole(0))),
            "ctz" => first_one_from_bottom(whole(0)),
            "clz" => first_one_from_top(whole(0)),
            "cls" => first_unlike_sign(whole(0)),
            "bitreplicate" => {
                let spread = (0..5).rev().fold(word(0).widen(false), |value, step| {
                    let run = 1u64 << step;
                    (value | value << run) & (u64::MAX / ((1 << run) + 1))
                });
                spread * 3
            }
            "wqm" | "quadmask" => {
                let pairs = whole(0) | whole(0) >> 1;
                let quads = (pairs | pairs >> 2) & 0x1111_1111_1111_1111;
                let gather = |all: Expr<'a>, quad: u64| all | quads >> (3 * quad) & 1 << quad;
                tested(if stem == "wqm" {
                    quads * 15
                } else {
                    (0..bits / 4).fold(quads.like(0), gather)
                })
            }
            "pack_ll" | "pack_lh" | "pack_hl" | "pack_hh" => {
                let half = |i: usize| {
                    word(i).field(if tail.as_bytes()[i] == b'h' { 16 } else { 0 }, 16, false)
                };
                half(0) | half(1) << 16
            }
            "movrels" => {
                let word = |i| self.read_relative(fields.src[0] + i, self.read(M0));
                if bits == 64 { word(0).pair(word(1)) } else { word(0) }
            }
            "movreld" => {
                self.write_relative(fields.dst, self.read(M0), whole(0));
                return Some(());
            }
            "movrelsd_2" => {
                let [from, to] = self.index_pair();
                self.write_relative(fields.dst, to, self.read_relative(fields.src[0], from));
                return Some(());
            }
            _ => tested(self.logic(stem, whole(0), whole(1))?),
        };
        self.write(fields.dst, result);
        Some(())
    }

    /// The registers that an index from `base` can reach. The compiler indexes at most 32.
    fn window(base: u32) -> impl Iterator<Item = (u64, u32)> {
        let end = if base < VCC { VCC } else { 512 };
        (0..32).zip(base..end)
    }

    /// The indices of a source and of a destination, where M0 holds both.
    pub(super) fn index_pair(&self) -> [Expr<'a>; 2] {
        [0, 16].map(|low| self.read(M0).field(low, 10, false))
    }

    /// Exchanges two registers, each given as a base and an index.
    pub(super) fn swap_relative(&self, bases: [u32; 2], indices: [Expr<'a>; 2]) {
        let values = [1, 0].map(|side| self.read_relative(bases[side], indices[side]));
        for (_, code) in bases.into_iter().flat_map(Self::window) {
            let pick = |rest, side: usize| {
                let is_chosen = (indices[side] + u64::from(bases[side])).equals(u64::from(code));
                is_chosen.select(values[side], rest)
            };
            self.write(code, (0..2).fold(self.read(code), pick));
        }
    }

    /// The register `index` places after `base`.
    pub(super) fn read_relative(&self, base: u32, index: Expr<'a>) -> Expr<'a> {
        let pick = |rest, (at, code)| index.equals(at).select(self.read(code), rest);
        Self::window(base).fold(self.builder.undefined(Type::B32), pick)
    }

    /// Writes the register `index` places after `base`, and the next one too for a `B64`.
    pub(super) fn write_relative(&self, base: u32, index: Expr<'a>, value: Expr<'a>) {
        for (at, code) in Self::window(base) {
            let word = match value.ty() {
                Type::B64 if at % 2 == 0 => value.low(),
                Type::B64 => value.high(),
                _ => value,
            };
            let first = if value.ty() == Type::B64 { at & !1 } else { at };
            self.write(code, index.equals(first).select(word, self.read(code)));
        }
    }
}
