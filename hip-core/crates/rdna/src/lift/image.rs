//! Image instructions, and the buffer instructions that convert formats.

use super::Lifter;
use super::memory::{Place, width_of};
use crate::build::Expr;
use crate::decode::{self, Buffer, Format, Opcode};
use crate::ir::image::{Action, Dimension, Image, Level};
use crate::ir::{Number, Op, Space};

/// By the `dim` field. The two that follow are for multisampled images.
const DIMENSIONS: [Dimension; 6] = {
    use Dimension::*;
    [D1, D2, D3, Cube, D1Layered, D2Layered]
};

/// Where an instruction keeps a texel.
#[derive(Clone, Copy)]
struct Data {
    register: u32,
    /// A bit for each channel that has a place. The places are consecutive.
    channels: u32,
    /// The first half register, if each place is half a register that holds an `f16`.
    first_half: Option<u32>,
}

impl Data {
    /// Each channel that has a place, with its register and whether it is in the high half.
    fn places(self) -> impl Iterator<Item = (u8, u32, bool)> {
        let channels = (0..4).filter(move |channel| self.channels >> channel & 1 != 0);
        channels.zip(0..).map(move |(channel, index)| match self.first_half {
            Some(first) => (channel, self.register + (first + index) / 2, (first + index) % 2 == 1),
            None => (channel, self.register + index, false),
        })
    }
}

impl<'a> Lifter<'a> {
    pub(super) fn image(&self, opcode: &Opcode, fields: &decode::Image) {
        let action = match opcode.stem.as_str() {
            // A kernel has no screen-space derivatives, so a plain sample reads the first level too.
            "sample" | "sample_lz" => Action::Sample(Level::First),
            "sample_l" => Action::Sample(Level::Given),
            "sample_d" => Action::Sample(Level::Gradients),
            "gather4" | "gather4_lz" => Action::Gather(fields.channels.trailing_zeros() as u8),
            "load" => Action::Load(Level::First),
            "load_mip" => Action::Load(Level::Given),
            "store" => Action::Store(Level::First),
            "store_mip" => Action::Store(Level::Given),
            _ => return self.unimplemented(),
        };
        let Some(&dimension) = DIMENSIONS.get(fields.dimension as usize) else {
            return self.refuse("multisampled images are not implemented");
        };
        let mut image = Image { action, dimension, unnormalized: false };
        image.unnormalized = fields.unnormalized && image.is_sampled();
        if fields.exotic || !image.is_valid() {
            return self.refuse("its coordinates, descriptor or status are not implemented");
        }
        let (gradients, given) = match image.level() {
            Level::First => (0, 0),
            Level::Given => (0, 1),
            Level::Gradients => (2 * dimension.axes(), 0),
        };
        // The last of the listed registers starts a run that holds the remaining addresses.
        let address = |index: usize| fields.address[index.min(4)] + index.saturating_sub(4) as u32;
        let end = gradients + dimension.coordinates() + given;
        let sampler = fields.sampler..fields.sampler + 4 * u32::from(image.is_sampled());
        let registers = (fields.resource..fields.resource + 8)
            .chain(sampler)
            .chain((gradients..end).chain(0..gradients).map(address));
        let channels = if matches!(action, Action::Gather(_)) { 15 } else { fields.channels };
        let data = Data { register: fields.data, channels, first_half: fields.d16.then_some(0) };
        self.texel(image, registers.map(|code| self.read(code)), data);
    }

    /// `buffer_load_format` and `buffer_store_format`, of whole records.
    pub(super) fn formatted_buffer(&self, opcode: &Opcode, fields: &Buffer) {
        let stem = opcode.stem.as_str();
        if opcode.name.starts_with("tbuffer") {
            return self.unimplemented();
        }
        let word = |code: Option<u32>| code.map_or(self.builder.word(0), |code| self.read(code));
        let offsets = self.operand(fields.soffset, Format::B32, 0) | word(fields.voffset);
        if fields.offset != 0 || offsets.constant().is_some_and(|offsets| offsets != 0) {
            return self.refuse("a formatted access at an offset in a record is not implemented");
        } else if offsets.constant().is_none() {
            // Unoptimized code passes its zeros in registers. A lane with any other offset faults,
            // by a store to address 0, rather than get the wrong texel.
            let place = Place {
                space: Space::Global,
                lanes: self.exec() & !offsets.equals(0),
                address: self.builder.word(0).widen(false),
                offset: 0,
                coherent: false,
            };
            self.store(place, width_of(Format::B32), fields.resource, false);
        }
        let action = if stem.starts_with("load") { Action::Load } else { Action::Store };
        let action = action(Level::First);
        let count = stem.rsplit('_').next().map_or(1, str::len);
        let first_half = stem.contains("d16").then_some(stem.contains("_hi").into());
        let descriptor = (0..4).map(|word| self.read(fields.resource + word));
        self.texel(
            Image { action, dimension: Dimension::Buffer, unnormalized: false },
            descriptor.chain([word(fields.index)]),
            Data { register: fields.data, channels: (1 << count) - 1, first_half },
        );
    }

    /// Does `image`, whose arguments between the mask and the data are `address`.
    fn texel(&self, image: Image, address: impl Iterator<Item = Expr<'a>>, data: Data) {
        let mut args: Vec<_> = [self.exec()].into_iter().chain(address).collect();
        let halves = data.first_half.is_some();
        if image.is_store() {
            let mut texel = [self.builder.word(0); 4];
            for (channel, code, high) in data.places() {
                let word = self.read(code) >> (16 * u64::from(high));
                texel[usize::from(channel)] =
                    if halves { word.convert(Number::F16, Number::F32) } else { word };
            }
            args.extend(texel);
            self.effect(Op::Image(image), image.ty(), &args);
            return;
        }
        let texel = self.effect(Op::Image(image), image.ty(), &args);
        let mut last = None;
        for (channel, code, high) in data.places() {
            let mut word = texel.part(channel);
            if halves {
                let half = word.convert(Number::F32, Number::F16);
                word = match last {
                    Some(low) if high => low & 0xffff | half << 16,
                    _ => self.with_half(code, high, half),
                };
                last = Some(word);
            }
            self.write(code, word);
        }
    }
}
