//! Image operations, on the objects that [`crate::texture`] describes.
//!
//! NVIDIA's texture units take 2D and layered 2D instructions for one another, and give zeros if an
//! instruction's geometry differs from the texture's in any other way.

/// Appends an instruction whose first operand is a new register, and gives that register.
macro_rules! compute {
    ($printer:expr, $ty:ident, $opcode:literal, $($operands:tt)*) => {{
        let operands = format!($($operands)*);
        let result = $printer.temp(rdna::ir::Type::$ty);
        emit!($printer, "{} {result}, {operands}", $opcode);
        result
    }};
}

mod rows;
mod sample;
mod surface;

use std::fmt::{self, Display};

use rdna::ir::Value;
use rdna::ir::image::{Dimension, Image, Operands};

use super::{Guard, Printer, Reg};
use crate::texture::{self, Field};

/// An `f32` operand.
struct Real(f32);

impl Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0f{:08X}", self.0.to_bits())
    }
}

/// A vector operand. One of three elements is padded to four.
fn vector(registers: &[Reg]) -> String {
    let padding = (registers.len() == 3).then(|| &registers[2]);
    let names: Vec<_> = registers.iter().chain(padding).map(Reg::to_string).collect();
    format!("{{{}}}", names.join(", "))
}

fn four(first: Reg) -> [Reg; 4] {
    [0, 1, 2, 3].map(|index| first.nth(index))
}

/// One operation that is being printed.
struct Work<'a> {
    image: Image,
    guard: Guard,
    handle: Reg,
    operands: Operands<'a, Reg>,
    /// Not allocated for a store.
    result: [Reg; 4],
}

impl Work<'_> {
    fn word(&self, field: Field) -> Reg {
        match field.word.checked_sub(texture::SAMPLER) {
            Some(word) => self.operands.sampler[word],
            None => self.operands.descriptor[field.word],
        }
    }
}

impl Printer<'_> {
    pub(super) fn image(&mut self, value: Value, image: Image) {
        let args: Vec<_> = self.function[value].args.iter().map(|&arg| self.reg(arg)).collect();
        let (guard, operands) = (self.guard(value), image.operands(&args));
        let handle = operands.descriptor[texture::HANDLE.word];
        let handle = compute!(self, B64, "cvt.u64.u32", "{handle}");
        let work = Work { image, guard, handle, operands, result: four(self.reg(value)) };
        if !image.is_store() {
            self.clear(value, 4);
        }
        match (image.dimension, image.is_store()) {
            // HIP has no surfaces over linear memory, and a texture can't be written.
            (Dimension::Buffer, true) => emit!(self, "{guard}trap"),
            (Dimension::Buffer, false) => {
                // A negative index must stay outside.
                let index =
                    compute!(self, B32, "min.u32", "{}, 0x40000000", operands.coordinates[0]);
                self.fetch(&work, work.result, index);
            }
            _ if image.is_sampled() => self.sample(&work),
            (_, true) => self.store_texel(&work),
            (_, false) => self.load_texel(&work),
        }
    }

    /// Reads a texel of linear memory.
    fn fetch(&mut self, work: &Work<'_>, to: [Reg; 4], index: Reg) {
        let index = compute!(self, B32, "add.s32", "{index}, {}", work.word(texture::FIRST));
        let Work { guard, handle, .. } = work;
        emit!(self, "{guard}tex.1d.v4.u32.s32 {}, [{handle}, {{{index}}}]", vector(&to));
    }

    fn field(&mut self, work: &Work<'_>, field: Field) -> Reg {
        compute!(self, B32, "bfe.u32", "{}, {}, {}", work.word(field), field.shift, field.bits)
    }

    fn flag(&mut self, work: &Work<'_>, field: Field) -> Reg {
        let bit = compute!(self, B32, "and.b32", "{}, {}", work.word(field), 1 << field.shift);
        compute!(self, Bool, "setp.ne.b32", "{bit}, 0")
    }

    /// `guard`, narrowed to where `condition` holds.
    fn narrow(&mut self, guard: Guard, condition: Reg) -> Guard {
        Guard(Some(match guard.0 {
            Some(mask) => compute!(self, Bool, "and.pred", "{mask}, {condition}"),
            None => condition,
        }))
    }

    /// The texels along an axis of the first level.
    fn extent(&mut self, work: &Work<'_>, axis: usize) -> Reg {
        let Some(&last) = texture::LAST.get(axis) else { return self.field(work, texture::DEPTH) };
        let last = self.field(work, last);
        compute!(self, B32, "add.s32", "{last}, 1")
    }

    /// How many texels a coordinate of 1 spans along an axis, by the sampler's rule.
    fn unit(&mut self, work: &Work<'_>, axis: usize) -> Reg {
        let (extent, counts) = (self.extent(work, axis), self.flag(work, texture::UNNORMALIZED));
        let extent = compute!(self, B32, "cvt.rn.f32.u32", "{extent}");
        compute!(self, B32, "selp.f32", "{}, {extent}, {counts}", Real(1.0))
    }

    fn in_texels(&mut self, work: &Work<'_>, axis: usize, coordinate: Reg) -> Reg {
        if work.image.unnormalized {
            return coordinate;
        }
        let unit = self.unit(work, axis);
        compute!(self, B32, "mul.rn.f32", "{coordinate}, {unit}")
    }

    /// The hardware ignores all but 16 bits of a layer.
    fn layer(&mut self, index: Reg) -> Reg {
        compute!(self, B32, "min.u32", "{index}, 0xffff")
    }
}
