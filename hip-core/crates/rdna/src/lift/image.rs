//! Texture sampling.

use super::Lifter;
use crate::decode::{Image, Opcode};
use crate::ir::{Op, Type};

/// The value of the `dim` field for a 2D image.
const TWO_DIMENSIONS: u32 = 1;

impl Lifter<'_> {
    pub(super) fn image(&self, opcode: &Opcode, fields: &Image) {
        // A kernel has no screen-space derivatives, so a plain sample reads the base level too.
        if !["sample", "sample_lz"].contains(&opcode.stem.as_str()) {
            return self.unimplemented();
        }
        if fields.dimension != TWO_DIMENSIONS || fields.exotic {
            return self
                .refuse("only 2D images with 32-bit coordinates and results are implemented");
        }
        let resource = fields.resource..fields.resource + 8;
        let sampler = fields.sampler..fields.sampler + 4;
        let registers = resource.chain(sampler).chain(fields.address.into_iter().take(2));
        let args: Vec<_> =
            [self.exec()].into_iter().chain(registers.map(|code| self.read(code))).collect();
        let texel =
            self.effect(Op::Sample { unnormalized: fields.unnormalized }, Type::Words(4), &args);
        let channels = (0..4).filter(|channel| fields.channels >> channel & 1 != 0);
        for (code, channel) in (fields.data..).zip(channels) {
            self.write(code, texel.part(channel));
        }
    }
}
