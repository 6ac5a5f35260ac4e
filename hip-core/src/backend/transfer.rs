//! The one copy and the one fill that reach a back end.

use super::MemoryKind;
use crate::Array;

/// Strided memory: byte `x` of row `y` of slice `z` is at `address + x + y * pitch + z * slice`.
///
/// `pitch` is at least the width in use, and `slice` a multiple of `pitch` that covers the height.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub(crate) kind: MemoryKind,
    pub(crate) address: usize,
    pub(crate) pitch: usize,
    pub(crate) slice: usize,
}

/// One side of a copy.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Memory(Rows),
    /// An array, from an origin in bytes (whole texels), rows and slices.
    Array(&'a Array, [usize; 3]),
}

/// A copy of a box. Both sides are [`MemoryKind::Pinned`] only if one of them is managed memory.
///
/// Rows and slices that adjoin on both sides are already merged, so a contiguous copy between two
/// [`Place::Memory`] has an extent of `[bytes, 1, 1]`.
#[derive(Clone, Copy)]
pub(crate) struct Transfer<'a> {
    pub(crate) to: Place<'a>,
    pub(crate) from: Place<'a>,
    /// Bytes in a row, rows, and slices.
    pub(crate) extent: [usize; 3],
    /// Whether it should leave the compute units alone. Then it is one row.
    pub(crate) on_engine: bool,
    /// Whether the source is memory of another device, which that device shares with the queue's.
    pub(crate) from_peer: bool,
}

/// A fill of a box, merged as a [`Transfer`] is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fill {
    pub(crate) to: Rows,
    /// Bytes in a row, rows, and slices.
    pub(crate) extent: [usize; 3],
    /// The element, repeated to fill 32 bits.
    pub(crate) pattern: u32,
    /// Bytes in the element: 1, 2 or 4. It divides the address, the pitch and the width.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "ROCr fills by the pattern"))]
    pub(crate) element: usize,
    /// Whether the program asked for a copy from the host, which is what the timeline shows.
    pub(crate) is_copy: bool,
}
