//! Work for the texture unit.

use super::Type;

/// A read or write through a descriptor. Its arguments are split by [`Image::operands`].
///
/// The descriptors are the same in all lanes of the mask. A read gives four channels, each an `f32`
/// or an integer as the descriptor's format says; in lanes outside the mask they are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// What is done.
    pub action: Action,
    /// How the instruction addresses texels. The descriptor may name another geometry.
    pub dimension: Dimension,
    /// The coordinates of a sample or a gather count texels, whatever the sampler says.
    pub unnormalized: bool,
}

/// What an [`Image`] operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Filters at `f32` coordinates.
    Sample(Level),
    /// Gives this channel of the four texels that linear filtering would weigh in the first level,
    /// in the order (x0, y1), (x1, y1), (x1, y0), (x0, y0). Only with two axes.
    Gather(u8),
    /// Reads the texel at integer coordinates. Outside the image, it reads zeros.
    Load(Level),
    /// Writes the texel at integer coordinates. Outside the image, it does nothing.
    Store(Level),
}

/// How a level is chosen, counting from the descriptor's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    /// Level 0.
    First,
    /// By one argument: an `f32` for a sample, and otherwise an integer.
    Given,
    /// By the `f32` change of each axis along the screen's x, and then along its y. Samples only.
    Gradients,
}

/// The coordinates of an [`Image`] operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    /// `(index)`, in a buffer's descriptor of four words. Loads and stores of the first level only.
    Buffer,
    /// `(x)`
    D1,
    /// `(x, y)`
    D2,
    /// `(x, y, z)`
    D3,
    /// `(s, t, face)`. For a sample, `s` and `t` span a face from 0 to 1, and a layer adds 8 to
    /// `face`. For a load or store they count texels, and a layer adds 6.
    Cube,
    /// `(x, layer)`
    D1Layered,
    /// `(x, y, layer)`
    D2Layered,
}

impl Dimension {
    /// The coordinates that filtering blends along.
    pub fn axes(self) -> usize {
        match self {
            Self::Buffer | Self::D1 | Self::D1Layered => 1,
            Self::D2 | Self::Cube | Self::D2Layered => 2,
            Self::D3 => 3,
        }
    }

    /// The axes, and the layer or face if there is one.
    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(matches!(self, Self::Cube | Self::D1Layered | Self::D2Layered))
    }
}

/// The arguments of an [`Image`] operation, in their order. All but the mask are `B32`.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a, T> {
    /// The lanes that take part.
    pub mask: &'a T,
    /// Eight words, or a buffer's four.
    pub descriptor: &'a [T],
    /// Four words for a sample or a gather, and otherwise none.
    pub sampler: &'a [T],
    /// As [`Dimension`] lists them.
    pub coordinates: &'a [T],
    /// As [`Level`] lists them.
    pub level: &'a [T],
    /// The four channels of a store, and otherwise none.
    pub data: &'a [T],
}

impl Image {
    /// How it chooses a level.
    pub fn level(self) -> Level {
        match self.action {
            Action::Sample(level) | Action::Load(level) | Action::Store(level) => level,
            Action::Gather(_) => Level::First,
        }
    }

    /// Whether it writes.
    pub fn is_store(self) -> bool {
        matches!(self.action, Action::Store(_))
    }

    /// Whether it takes a sampler.
    pub fn is_sampled(self) -> bool {
        matches!(self.action, Action::Sample(_) | Action::Gather(_))
    }

    /// The type of its node.
    pub fn ty(self) -> Type {
        if self.is_store() { Type::Unit } else { Type::Words(4) }
    }

    /// How many arguments follow the mask.
    pub fn words(self) -> usize {
        self.counts().iter().sum()
    }

    /// Whether the action and the dimension go together.
    pub fn is_valid(self) -> bool {
        match (self.action, self.dimension) {
            (_, Dimension::Buffer) => !self.is_sampled() && self.level() == Level::First,
            (Action::Gather(channel), dimension) => channel < 4 && dimension.axes() == 2,
            _ => self.is_sampled() || self.level() != Level::Gradients,
        }
    }

    /// Splits a node's arguments, or anything that stands for them.
    pub fn operands<T>(self, args: &[T]) -> Operands<'_, T> {
        let mut rest = &args[1..];
        let [descriptor, sampler, coordinates, level, data] = self.counts().map(|count| {
            let (part, after) = rest.split_at(count);
            rest = after;
            part
        });
        Operands { mask: &args[0], descriptor, sampler, coordinates, level, data }
    }

    fn counts(self) -> [usize; 5] {
        let level = match self.level() {
            Level::First => 0,
            Level::Given => 1,
            Level::Gradients => 2 * self.dimension.axes(),
        };
        [
            if self.dimension == Dimension::Buffer { 4 } else { 8 },
            if self.is_sampled() { 4 } else { 0 },
            self.dimension.coordinates(),
            level,
            if self.is_store() { 4 } else { 0 },
        ]
    }
}
