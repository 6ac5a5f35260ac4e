//! MODE, which steers floating-point arithmetic, and the other hardware registers.

use super::Lifter;
use super::registers::{LDS_APERTURE, MODE, SCC, SCRATCH_APERTURE};
use crate::build::{Expr, Rounding};
use crate::decode::operand::{EXEC_IS_ZERO, VCC_IS_ZERO};
use crate::decode::{Fields, Format, Instruction, Scalar};
use crate::ir::{Clock, Op, Type};

/// The numbers of hardware registers.
mod number {
    pub(super) const MODE: u32 = 1;
    pub(super) const STATUS: u32 = 2;
    pub(super) const TRAPSTS: u32 = 3;
    pub(super) const IB_STS: u32 = 7;
    pub(super) const SH_MEM_BASES: u32 = 15;
    pub(super) const HW_ID1: u32 = 23;
    pub(super) const HW_ID2: u32 = 24;
    pub(super) const IB_STS2: u32 = 28;
    pub(super) const SHADER_CYCLES: u32 = 29;
}

/// The bits of a hardware register that an instruction reads or writes.
struct Field {
    register: u32,
    low: u32,
    mask: u32,
}

impl Field {
    fn of(stem: &str, fields: &Scalar) -> Option<Self> {
        let immediate = u32::from(fields.immediate);
        let (register, low, width) = match stem {
            "round_mode" => (number::MODE, 0, 4),
            "denorm_mode" => (number::MODE, 4, 4),
            "getreg" | "setreg" | "setreg_imm32" => {
                (immediate & 63, immediate >> 6 & 31, (immediate >> 11) + 1)
            }
            _ => return None,
        };
        Some(Self { register, low, mask: u32::MAX >> (32 - width) << low })
    }
}

/// The bits of MODE that an instruction writes.
pub(super) fn written_bits(instruction: &Instruction) -> u32 {
    let (stem, Fields::Scalar(fields)) = (&instruction.opcode.stem, &instruction.fields) else {
        return 0;
    };
    let field = Field::of(stem, fields).filter(|field| field.register == number::MODE);
    field.filter(|_| stem != "getreg").map_or(0, |field| field.mask)
}

impl<'a> Lifter<'a> {
    /// Some bits of MODE. Those that the kernel never writes are constants, in loops too.
    fn mode(&self, low: u32, width: u32) -> Expr<'a> {
        let changes = self.changed_mode_bits >> low & ((1 << width) - 1) != 0;
        let mode = if changes { self.register(MODE) } else { self.builder.word(self.first_mode) };
        mode.field(low, width, false)
    }

    /// How results of `format` are rounded. `f16` and `f64` share their settings.
    pub(super) fn rounding(&self, format: Format) -> Rounding<'a> {
        Rounding(self.mode(if format.bits == 32 { 0 } else { 2 }, 2))
    }

    /// Whether denormals of `format` stay, in results or else in sources.
    pub(super) fn keeps_denormals(&self, format: Format, in_results: bool) -> Expr<'a> {
        self.mode(if format.bits == 32 { 4 } else { 6 } + u32::from(in_results), 1).has(1)
    }

    /// Whether `clamp` turns a NaN into zero.
    pub(super) fn clamps_nan(&self) -> Expr<'a> {
        self.mode(8, 1).has(1)
    }

    /// Whether `omod` acts on a result of `format`: not in IEEE mode, nor if denormals stay.
    pub(super) fn scales_results(&self, format: Format) -> Expr<'a> {
        !self.mode(9, 1).has(1) & !self.keeps_denormals(format, true)
    }

    /// Lifts an instruction that reads or writes a hardware register.
    pub(super) fn hardware_register(&self, stem: &str, fields: &Scalar) -> Option<()> {
        let Field { register, low, mask } = Field::of(stem, fields)?;
        let (low, mask) = (u64::from(low), u64::from(mask));
        let value = match stem {
            "getreg" => {
                self.write(fields.dst, (self.read_hardware(register) & mask) >> low);
                return Some(());
            }
            "setreg" => self.read(fields.dst),
            "setreg_imm32" => self.builder.word(fields.literal),
            _ => self.builder.word(fields.immediate.into()),
        };
        match register {
            number::MODE => self.stage(MODE, self.register(MODE).insert(mask, value << low)),
            // Floating-point exceptions are not recorded.
            number::TRAPSTS => {}
            _ => self.refuse("only a trap handler writes that hardware register"),
        }
        Some(())
    }

    fn read_hardware(&self, register: u32) -> Expr<'a> {
        let flag = |code| self.operand(code, Format::B32, 0);
        match register {
            number::MODE => self.register(MODE),
            number::STATUS => {
                const VALID: u64 = 1 << 16;
                let masks = flag(EXEC_IS_ZERO) << 9 | flag(VCC_IS_ZERO) << 10;
                self.register(SCC).to_word() | masks | VALID
            }
            number::SH_MEM_BASES => self.builder.word(LDS_APERTURE | SCRATCH_APERTURE >> 16),
            number::SHADER_CYCLES => {
                self.effect(Op::Clock(Clock::Cycles), Type::B64, &[]).low() & 0xf_ffff
            }
            // No access is ever outstanding, and no consumer has AMD's hierarchy of units.
            number::TRAPSTS
            | number::IB_STS
            | number::IB_STS2
            | number::HW_ID1
            | number::HW_ID2 => self.builder.word(0),
            _ => {
                self.refuse("that hardware register is for debuggers and trap handlers");
                self.builder.word(0)
            }
        }
    }
}
