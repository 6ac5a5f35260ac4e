//! Image instructions, and the texture unit's part in buffer instructions.

use super::Lifter;
use super::memory::{Place, width_of};
use crate::build::Expr;
use crate::decode::{self, Buffer, Format, Kind, Opcode};
use crate::ir::image::{Action, Dimension, Image, Level};
use crate::ir::{Number, Op, Space};

/// By the `dim` field. The two that follow are for multisampled images.
const DIMENSIONS: [Dimension; 6] = {
    use Dimension::*;
    [D1, D2, D3, Cube, D1Layered, D2Layered]
};

/// Where an instruction keeps a texel.
#[derive(Clone, Copy)]
pub(super) struct Data {
    pub(super) register: u32,
    /// A bit for each channel that has a place. The places are consecutive.
    pub(super) channels: u32,
    /// The first half register, if each place is half a register.
    pub(super) first_half: Option<u32>,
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
            stem if stem.starts_with("bvh") => return self.refuse("it is for ray tracing"),
            stem if ["sample", "gather", "msaa", "get_lod"].iter().any(|x| stem.starts_with(x)) => {
                return self.refuse("it is for graphics");
            }
            _ => {
                return self.refuse(
                    "it is not implemented, and no texture or surface function of HIP uses it",
                );
            }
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

    /// A formatted access to a whole record, by a descriptor that is not known yet.
    pub(super) fn buffer_texel(&self, fields: &Buffer, data: Data, is_store: bool) {
        let word = |code: Option<u32>| code.map_or(self.builder.word(0), |code| self.read(code));
        let offsets = self.operand(fields.soffset, Format::B32, 0) | word(fields.voffset);
        if fields.offset != 0 || offsets.constant().is_some_and(|offsets| offsets != 0) {
            return self.refuse("an offset in a record needs a format that is fixed in the code");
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
        let action = if is_store { Action::Store } else { Action::Load }(Level::First);
        let descriptor = (0..4).map(|word| self.read(fields.resource + word));
        self.texel(
            Image { action, dimension: Dimension::Buffer, unnormalized: false },
            descriptor.chain([word(fields.index)]),
            data,
        );
    }

    /// Does `image`, whose arguments between the mask and the data are `address`.
    fn texel(&self, image: Image, address: impl Iterator<Item = Expr<'a>>, data: Data) {
        let mut args: Vec<_> = [self.exec()].into_iter().chain(address).collect();
        if image.is_store() {
            args.extend(self.read_texel(data, None));
        }
        let texel = self.effect(Op::Image(image), image.ty(), &args);
        if !image.is_store() {
            self.write_texel(data, None, |channel| texel.part(channel));
        }
    }

    /// Four channels of 32 bits. Half registers hold that kind of `integers`, or else `f16`s.
    pub(super) fn read_texel(&self, data: Data, integers: Option<Kind>) -> [Expr<'a>; 4] {
        let mut texel = [self.builder.word(0); 4];
        for (channel, code, high) in data.places() {
            let word = self.read(code) >> (16 * u64::from(high));
            texel[usize::from(channel)] = match (data.first_half, integers) {
                (None, _) => word,
                (_, None) => word.convert(Number::F16, Number::F32),
                (_, Some(kind)) => word.field(0, 16, kind == Kind::Signed),
            };
        }
        texel
    }

    /// The reverse of [`Self::read_texel`].
    pub(super) fn write_texel(
        &self,
        data: Data,
        integers: Option<Kind>,
        texel: impl Fn(u8) -> Expr<'a>,
    ) {
        let mut last = None;
        for (channel, code, high) in data.places() {
            let mut word = texel(channel);
            if data.first_half.is_some() {
                let half =
                    integers.map_or_else(|| word.convert(Number::F32, Number::F16), |_| word);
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
