//! Instructions that move values between lanes.

use super::Lifter;
use super::vector::{Output, Valu};
use crate::WaveSize;
use crate::build::Expr;
use crate::decode::operand::VGPR;
use crate::decode::{Dpp, Lds, Vector};
use crate::ir::{Input, LANES, Op, Type, Unary};

/// The lane that a DPP control makes `lane` read, and whether that lies in its row.
fn row_pattern(control: u32, lane: Expr<'_>) -> Option<(Expr<'_>, Expr<'_>)> {
    let (amount, column) = (u64::from(control & 15), lane & 15);
    let always = lane.builder.boolean(true);
    Some(match control {
        0..=0xff => (within_quad(control, lane), always),
        0x101..=0x10f => (lane + amount, column.less(16 - amount, false)),
        0x111..=0x11f => (lane - amount, !column.less(amount, false)),
        0x121..=0x12f => (lane.insert(15, lane - amount), always),
        0x140 => (lane ^ 15, always),
        0x141 => (lane ^ 7, always),
        0x150..=0x15f => (lane & 16 | amount, always),
        0x160..=0x16f => (lane ^ amount, always),
        _ => return None,
    })
}

/// The lane of its group of four that `lane` picks, by two bits of `selectors`.
fn within_quad(selectors: u32, lane: Expr<'_>) -> Expr<'_> {
    lane.insert(3, lane.builder.word(selectors) >> ((lane & 3) << 1))
}

impl<'a> Lifter<'a> {
    fn lane(&self) -> Expr<'a> {
        self.builder.input(Input::LaneId)
    }

    /// Whether `lane` is active.
    fn is_active(&self, lane: Expr<'a>) -> Expr<'a> {
        (self.exec().ballot() >> lane).has(1)
    }

    /// The instructions that use LDS's crossbar and none of its memory.
    pub(super) fn crossbar(&self, stem: &str, fields: &Lds) -> Option<()> {
        let (lane, pattern) = (self.lane(), fields.offset);
        let offered = |code| self.exec().select(self.read(code), 0);
        let addressed = || (self.read(fields.address) + u64::from(pattern)) >> 2;
        let value = match stem {
            "bpermute" => offered(fields.data[0]).shuffle(addressed()),
            // Of several lanes that push to the same one, the highest wins.
            "permute" => (0..LANES as u64).fold(lane.like(0), |earlier, from| {
                let target = self.exec().select(addressed() & 31, 32).shuffle(from);
                target.equals(lane).select(self.read(fields.data[0]).shuffle(from), earlier)
            }),
            "swizzle" => {
                let [first, second, third] = [0, 5, 10].map(|low| u64::from(pattern >> low & 31));
                let from = match pattern {
                    ..0x8000 => (lane & first | second) ^ third,
                    0x8000..0xc000 => within_quad(pattern, lane),
                    0xc000..0xe000 if third & 1 == 0 => (lane + second).insert(first, lane),
                    0xc000..0xe000 => (lane - second).insert(first, lane),
                    // The order in which an FFT reads its inputs.
                    _ => {
                        let reversed = lane.unary(Unary::ReverseBits) >> 27;
                        reversed >> u64::from(first.count_ones()) | lane & first
                    }
                };
                offered(fields.address).shuffle(from)
            }
            _ => return None,
        };
        self.write(fields.dst, value);
        Some(())
    }
}

impl<'a> Valu<'_, 'a> {
    /// Applies DPP, if the instruction has it.
    pub(super) fn fetch_across_lanes(&mut self) {
        let Some(dpp) = self.fields.dpp else { return };
        let (lifter, lane) = (self.lifter, self.lifter.lane());
        let (word, always) = (|bits| lifter.builder.word(bits), lifter.builder.boolean(true));
        let (from, in_row, zero_fill, fetch_inactive) = match dpp {
            Dpp::Eights { selectors, fetch_inactive } => {
                (lane.insert(7, word(selectors) >> ((lane & 7) * 3)), always, true, fetch_inactive)
            }
            Dpp::Rows { control, rows, banks, zero_fill, fetch_inactive } => {
                let Some((from, in_row)) = row_pattern(control, lane) else {
                    return lifter.refuse("its DPP control is not one of gfx11's");
                };
                let rows = rows >> (lifter.first_lane() / 16);
                let enabled = |lane: u32| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1;
                let enabled = (0..LANES as u32).map(|lane| enabled(lane) << lane).sum();
                self.lanes = self.lanes & word(enabled).lane_bit();
                (from, in_row, zero_fill, fetch_inactive)
            }
        };
        let valid = if fetch_inactive { in_row } else { in_row & lifter.is_active(from) };
        let is_packed = ["pk_", "dot"].iter().any(|start| self.stem.starts_with(start));
        let code =
            if is_packed { self.fields.src[0] } else { self.source_register(0, self.source) };
        let fetched =
            if fetch_inactive { lifter.register(code) } else { lifter.read(code) }.shuffle(from);
        self.fetched = Some(if zero_fill { valid.select(fetched, 0) } else { fetched });
        if !zero_fill {
            self.lanes = self.lanes & valid;
        }
    }

    pub(super) fn across_lanes(&self) -> Option<Output<'a>> {
        let (lifter, Vector { dst, src, op_sel, .. }) = (self.lifter, self.fields);
        let lane = lifter.lane();
        let everywhere = || if src[0] >= VGPR { lifter.register(src[0]) } else { self.word(0) };
        match self.stem {
            "readlane" => {
                let (lower, upper) = lifter.each_half(|| everywhere().shuffle(self.word(1)));
                let value = upper.map_or(lower, |upper| self.word(1).has(32).select(upper, lower));
                lifter.write(dst - VGPR, value);
            }
            "readfirstlane" => {
                let (lower, upper) = lifter.each_half(|| {
                    lifter.builder.make(Op::ReadFirst, Type::B32, &[lifter.exec(), self.word(0)])
                });
                let is_lower = lifter.in_half(0, || lifter.exec().any());
                lifter
                    .write(dst - VGPR, upper.map_or(lower, |upper| is_lower.select(lower, upper)));
            }
            "writelane" => {
                let half = self.word(1) & u64::from(32 * (lifter.wave.halves() - 1));
                let is_here = half.equals(u64::from(lifter.first_lane()));
                let is_chosen = is_here & lane.equals(self.word(1) & 31);
                lifter.stage(dst, is_chosen.select(self.word(0), lifter.register(dst)));
            }
            "permlane16" | "permlanex16" => {
                let selectors = lane.has(8).select(self.word(2), self.word(1));
                let row = if self.stem == "permlane16" { lane } else { lane ^ 16 };
                let from = row.insert(15, selectors >> ((lane & 7) << 2));
                let (fetch_inactive, zero_fill) = (op_sel & 1 != 0, op_sel & 2 != 0);
                let valid = if fetch_inactive {
                    lifter.builder.boolean(true)
                } else {
                    lifter.is_active(from)
                };
                let otherwise = if zero_fill { lane.like(0) } else { lifter.read(dst) };
                lifter.write(dst, valid.select(everywhere().shuffle(from), otherwise));
            }
            // It swaps the halves of a wave of 64, and does nothing in a wave of 32.
            "permlane64" if lifter.wave == WaveSize::Of32 => {}
            "permlane64" => lifter.write(dst, lifter.in_half(lifter.half.get() ^ 1, everywhere)),
            _ => return None,
        }
        Some(Output::Written)
    }
}
