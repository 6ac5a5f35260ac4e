//! Everything that a queue can be asked to do.

use super::{Addresses, Fill, Kernel, Marker, Prefetch, Signature, Transfer};
use crate::launch::Arguments;
use crate::{Function, TileMapping};

/// One unit of work. It borrows what it names only until it is submitted.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Launch(Dispatch<'a>),
    Copy(Transfer<'a>),
    Fill(Fill),
    Prefetch(Prefetch),
    /// Changes tiles of sparse arrays in turn. The driver keeps a pool while any of it is mapped.
    MapTiles(&'a [TileMapping]),
    /// Moves the marker to this place in the queue.
    Record(&'a dyn Marker),
    /// Holds later commands until the marker's present place, already submitted, is reached.
    Wait(&'a dyn Marker),
}

/// A kernel launch. In each dimension, `blocks` times `block` fits in 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch<'a> {
    pub(crate) kernel: &'a dyn Kernel,
    /// What owns `kernel` and `signature`; `None` for a back end's own kernels.
    pub(crate) function: Option<&'a Function>,
    /// The kernel's symbol, for reports.
    pub(crate) name: &'a str,
    /// The layout of the arguments; `None` for a kernel of an `Image::Nvidia`.
    pub(crate) signature: Option<&'a Signature>,
    /// Blocks in the grid.
    pub(crate) blocks: [u32; 3],
    /// Threads in a block.
    pub(crate) block: [u32; 3],
    /// Bytes of shared memory beyond the kernel's static ones.
    pub(crate) dynamic_shared: u32,
    /// Bytes of stack for each thread, if the compiler could not bound the kernel's.
    pub(crate) stack: u32,
    /// What [`crate::services`] fills in as the launch enters a queue.
    pub(crate) services: Addresses,
    /// The explicit arguments. [`Signature::write`] lays them out with the hidden ones.
    pub(crate) arguments: Arguments<'a>,
}
