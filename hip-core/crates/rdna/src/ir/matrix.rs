//! The product of two matrices that the lanes of a wave hold together.

use super::Type;

/// The rows, and the columns, of each matrix.
pub const SIDE: usize = 16;
/// The words in which a lane holds its share of the addend, or of the result.
pub const SUMS: usize = 8;

/// What [`Op::Matrix`](super::Op::Matrix) multiplies. It gives `A * B + C`, in all lanes.
///
/// Its arguments are the words of `A`, of `B` and of `C`:
///
/// | Matrix | What lane `l` holds |
/// | --- | --- |
/// | `A` | Row `l % 16`, packed from the low bits of the first word. |
/// | `B` | Column `l % 16`, packed likewise. |
/// | `C` and the result | In word `w`, the element of row `2 * w + l / 16` and column `l % 16`. |
///
/// So the wave holds `A` and `B` twice, and an element may be taken from either copy. Floats are
/// summed as `f32`s, in any order, and each partial sum may be rounded either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factors {
    /// Halves.
    F16,
    /// The top 16 bits of `f32`s.
    Bf16,
    /// Bytes, whose sums are 32-bit integers that wrap.
    Bytes {
        /// For `A`, and for `B`.
        signed: [bool; 2],
    },
}

impl Factors {
    /// The type of the result.
    pub const RESULT: Type = Type::Words(SUMS as u8);

    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::F16,
        Self::Bf16,
        Self::Bytes { signed: [false, false] },
        Self::Bytes { signed: [true, false] },
        Self::Bytes { signed: [false, true] },
        Self::Bytes { signed: [true, true] },
    ];

    /// The words of `A`, or of `B`.
    pub fn words(self) -> usize {
        if matches!(self, Self::Bytes { .. }) { SIDE / 4 } else { SIDE / 2 }
    }

    /// How many arguments the operation has.
    pub fn arguments(self) -> usize {
        2 * self.words() + SUMS
    }
}

/// Splits the arguments of a product into those of `A`, `B` and `C`.
pub fn operands<T>(args: &[T]) -> [&[T]; 3] {
    let (factors, addend) = args.split_at(args.len() - SUMS);
    let (a, b) = factors.split_at(factors.len() / 2);
    [a, b, addend]
}
