//! Everything that a queue can be asked to do.

use super::{Array, Kernel, Marker, MemoryKind, Signature};
use crate::launch::Arguments;

/// One unit of work. It borrows what it names only until it is submitted.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Launch(Dispatch<'a>),
    Copy(Transfer<'a>),
    Fill(Fill),
    /// Moves the marker to this place in the queue.
    Record(&'a dyn Marker),
    /// Holds later commands until the marker's present place, already submitted, is reached.
    Wait(&'a dyn Marker),
}

/// A kernel launch. In each dimension, `blocks` times `block` fits in 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch<'a> {
    pub(crate) kernel: &'a dyn Kernel,
    /// The layout of the arguments; `None` for a kernel of an `Image::Nvidia`.
    pub(crate) signature: Option<&'a Signature>,
    /// Blocks in the grid.
    pub(crate) blocks: [u32; 3],
    /// Threads in a block.
    pub(crate) block: [u32; 3],
    /// Bytes of shared memory beyond the kernel's static ones.
    pub(crate) dynamic_shared: u32,
    /// The explicit arguments. [`Signature::write`] lays them out with the hidden ones.
    pub(crate) arguments: Arguments<'a>,
}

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
    Array(&'a dyn Array, [usize; 3]),
}

/// A copy of a box, with at least one side on the device.
///
/// Rows and slices that adjoin on both sides are already merged, so a contiguous copy between two
/// [`Place::Memory`] has an extent of `[bytes, 1, 1]`.
#[derive(Clone, Copy)]
pub(crate) struct Transfer<'a> {
    pub(crate) to: Place<'a>,
    pub(crate) from: Place<'a>,
    /// Bytes in a row, rows, and slices.
    pub(crate) extent: [usize; 3],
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
}
