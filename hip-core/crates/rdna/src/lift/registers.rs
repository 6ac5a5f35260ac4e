//! Reading operands and writing registers.

use half::{bf16, f16};

use super::Lifter;
use crate::build::Expr;
use crate::decode::operand::{EXEC, EXEC_IS_ZERO, LITERAL, NULL, VCC, VCC_IS_ZERO, VGPR};
use crate::decode::{Format, Kind};
use crate::ir::{Binary, Early, Input, LANES, Op, Type};
use crate::wave::{SCRATCH_ALIGNMENT, WaveSize};

/// Where the lifter keeps the scalar condition code, as a `Bool`. EXEC is a `Bool` too.
pub(super) const SCC: u32 = 128;
/// Where the lifter keeps the MODE register.
pub(super) const MODE: u32 = 129;
pub(super) const VGPRS: u32 = 256;

/// The high word of flat addresses in LDS. No host address has it.
pub const LDS_APERTURE: u32 = 0x1000_0000;
/// The high word of flat addresses in scratch memory. No host address has it.
pub const SCRATCH_APERTURE: u32 = 0x2000_0000;

const INLINE_FLOATS: [f64; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

impl<'a> Lifter<'a> {
    /// Runs `lift` with the VGPRs and the lane masks of one half of the wave.
    pub(super) fn in_half<T>(&self, half: u32, lift: impl FnOnce() -> T) -> T {
        let before = self.half.replace(half);
        let result = lift();
        self.half.set(before);
        result
    }

    /// What `lift` gives in the lower half, and in the upper one if the wave has it.
    pub(super) fn each_half(&self, lift: impl Fn() -> Expr<'a>) -> (Expr<'a>, Option<Expr<'a>>) {
        let upper = (self.wave == WaveSize::Of64).then(|| self.in_half(1, &lift));
        (self.in_half(0, &lift), upper)
    }

    /// The lanes in which `mask` holds for either half.
    pub(super) fn in_either_half(&self, mask: impl Fn() -> Expr<'a>) -> Expr<'a> {
        let (lower, upper) = self.each_half(mask);
        upper.map_or(lower, |upper| lower | upper)
    }

    /// The number in the wave of the present half's first lane.
    pub(super) fn first_lane(&self) -> u32 {
        self.half.get() * LANES as u32
    }

    /// A lane's number in the wave.
    pub(super) fn wave_lane(&self) -> Expr<'a> {
        self.builder.input(Input::LaneId) + u64::from(self.first_lane())
    }

    /// Where the present half's work-item has its part of the lane's scratch memory.
    pub(super) fn scratch_base(&self) -> Expr<'a> {
        let spare = u64::from(SCRATCH_ALIGNMENT - 1);
        let size = (self.builder.input(Input::SCRATCH_BYTES) + spare) & !spare;
        size * u64::from(self.half.get())
    }

    /// A register's index in [`Lifter::registers`].
    fn slot(&self, code: u32) -> Option<u32> {
        let bank = if code >= VGPR { VGPRS * self.half.get() } else { 0 };
        (code < VGPR + VGPRS).then_some(code + bank)
    }

    /// Whether the register is a part of EXEC, and so is kept as a `Bool`.
    fn is_exec(&self, code: u32) -> bool {
        (EXEC..EXEC + self.wave.halves()).contains(&code)
    }

    /// A register as it is kept: in all lanes, whether they are active or not.
    pub(super) fn register(&self, code: u32) -> Expr<'a> {
        let value = self.slot(code).map(|slot| self.registers[slot as usize]);
        value.map_or_else(|| self.bad_operand(), |value| self.builder.expr(value))
    }

    fn bad_operand(&self) -> Expr<'a> {
        self.refuse("an operand is no register or constant that it may use");
        self.builder.word(0)
    }

    pub(super) fn exec(&self) -> Expr<'a> {
        self.register(EXEC + self.half.get())
    }

    /// A 32-bit register. What it gives for a VGPR holds in the active lanes only.
    pub(super) fn read(&self, code: u32) -> Expr<'a> {
        match code {
            NULL => self.builder.word(0),
            _ if self.is_exec(code) => self.register(code).ballot(),
            ..SCC => self.register(code),
            VGPR.. => match self.register(code).args_of(Op::Early(Early::Merge)) {
                Some([mask, written, _]) if mask == self.exec() => written,
                _ => self.register(code),
            },
            _ => self.bad_operand(),
        }
    }

    /// One register, or two.
    pub(super) fn read_as(&self, ty: Type, code: u32) -> Expr<'a> {
        match (ty, code) {
            (Type::B64, NULL) => self.builder.constant(ty, 0),
            (Type::B64, _) => self.read(code).pair(self.read(code + 1)),
            _ => self.read(code),
        }
    }

    /// A register or a constant. A format under 32 bits still gives the whole register.
    pub(super) fn operand(&self, code: u32, format: Format, literal: u32) -> Expr<'a> {
        let aperture = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let flag = |holds: Expr<'a>| holds.select(self.builder.constant(format.ty(), 1), 0);
        let bits = match (code, format.kind, format.bits) {
            (128..=192, ..) => u64::from(code - 128),
            (193..=208, ..) => u64::from(code - 192).wrapping_neg(),
            (235 | 236, ..) => aperture(LDS_APERTURE, (code - 235).wrapping_neg()),
            (237 | 238, ..) => aperture(SCRATCH_APERTURE, (code - 237).wrapping_neg()),
            (240..=248, kind, bits) => {
                let value = INLINE_FLOATS[code as usize - 240];
                match (kind, bits) {
                    (_, 64) => value.to_bits(),
                    (Kind::Float, 16) => f16::from_f64(value).to_bits().into(),
                    (Kind::Brain, _) => bf16::from_f64(value).to_bits().into(),
                    _ => (value as f32).to_bits().into(),
                }
            }
            (VCC_IS_ZERO, ..) => {
                return flag(self.in_either_half(|| self.mask_word(VCC, 0)).equals(0));
            }
            (EXEC_IS_ZERO, ..) => return flag(!self.in_either_half(|| self.exec()).any()),
            (253, ..) => return flag(self.register(SCC)),
            (LITERAL, Kind::Float, 64) => u64::from(literal) << 32,
            (LITERAL, Kind::Signed, _) => literal as i32 as u64,
            (LITERAL, ..) => literal.into(),
            _ => return self.read_as(format.ty(), code),
        };
        self.builder.constant(format.ty(), bits)
    }

    /// The present half's part of a lane mask.
    pub(super) fn mask_word(&self, code: u32, literal: u32) -> Expr<'a> {
        match (self.wave, self.half.get()) {
            (WaveSize::Of32, _) => self.operand(code, Format::B32, literal),
            (_, 0) => self.operand(code, Format::B64, literal).low(),
            _ => self.operand(code, Format::B64, literal).high(),
        }
    }

    /// Writes the present half's part of a lane mask.
    pub(super) fn write_mask(&self, code: u32, lanes: Expr<'a>) {
        if code != NULL {
            self.write(code + self.half.get(), lanes.ballot());
        }
    }

    /// A lane mask in an SGPR, as it matters to the active lanes.
    pub(super) fn lane_mask(&self, code: u32, literal: u32) -> Expr<'a> {
        let mask = self.mask_word(code, literal).lane_bit();
        match mask.args_of(Op::Binary(Binary::And)) {
            Some([guard, rest]) if guard == self.exec() => rest,
            _ => mask,
        }
    }

    /// Replaces a register, in all lanes, once the instruction is over.
    pub(super) fn stage(&self, code: u32, value: Expr<'a>) {
        match self.slot(code) {
            Some(slot) => self.writes.borrow_mut().push((slot, value.value)),
            None => _ = self.bad_operand(),
        }
    }

    pub(super) fn commit(&mut self) {
        for (code, value) in self.writes.get_mut().drain(..) {
            self.registers[code as usize] = value;
        }
    }

    /// Writes one register or two; a VGPR in the active lanes only.
    pub(super) fn write(&self, code: u32, value: Expr<'a>) {
        match code {
            NULL => {}
            _ if value.ty() == Type::B64 => {
                self.write(code, value.low());
                self.write(code + 1, value.high());
            }
            _ if self.is_exec(code) => self.stage(code, value.lane_bit()),
            ..SCC => self.stage(code, value),
            VGPR.. => self.write_lanes(code, self.exec(), value),
            _ => _ = self.bad_operand(),
        }
    }

    pub(super) fn write_lanes(&self, code: u32, lanes: Expr<'a>, value: Expr<'a>) {
        self.stage(code, lanes.merge(value, self.register(code)));
    }

    /// A VGPR's contents with one half replaced by the low half of `value`.
    pub(super) fn with_half(&self, code: u32, high: bool, value: Expr<'a>) -> Expr<'a> {
        let old = self.read(code);
        if high { old & 0xffff | value << 16 } else { old.insert(0xffff, value) }
    }

    /// `a + b` or `a - b`, with a carry or borrow coming in, and the one that goes out. Where the
    /// one coming in is that of two low words, the result is the top of one 64-bit operation.
    pub(super) fn add_with_carry(
        &self,
        [a, b]: [Expr<'a>; 2],
        subtracts: bool,
        carry: Option<Expr<'a>>,
    ) -> (Expr<'a>, Expr<'a>) {
        let step = |a: Expr<'a>, b: Expr<'a>| match subtracts {
            true => (a - b, a.less(b, false)),
            false => (a + b, (a + b).less(a, false)),
        };
        let (partial, out) = step(a, b);
        let Some(carry) = carry else {
            self.carries.borrow_mut().insert(out.value, ([a.value, b.value], subtracts));
            return (partial, out);
        };
        let (mut result, second_out) = step(partial, carry.to_word());
        let lows = self.carries.borrow().get(&carry.value).copied();
        if let Some((lows, _)) =
            lows.filter(|found| found.1 == subtracts && carry.constant().is_none())
        {
            let [mut low_a, mut low_b] = lows.map(|low| self.builder.expr(low));
            // An addition may list its halves in either order, and only one pairing makes sense.
            let wholes = |x: Expr<'a>, y: Expr<'a>| {
                [x.pair(a), y.pair(b)]
                    .iter()
                    .filter(|whole| whole.op() != Op::Binary(Binary::Pair))
                    .count()
                    + usize::from(x.is_neighbour_of(a))
                    + usize::from(y.is_neighbour_of(b))
            };
            if !subtracts && wholes(low_b, low_a) > wholes(low_a, low_b) {
                (low_a, low_b) = (low_b, low_a);
            }
            result = step(low_a.pair(a), low_b.pair(b)).0.high();
        }
        (result, out | second_out)
    }
}

impl Expr<'_> {
    /// Whether `high` looks like the other half of this word: both constant, or made in a row.
    fn is_neighbour_of(self, high: Self) -> bool {
        self.constant().is_some() && high.constant().is_some() || self.value.0 + 1 == high.value.0
    }
}
