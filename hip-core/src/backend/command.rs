//! Everything that a queue can be asked to do.

use std::sync::Arc;

use super::{Addresses, Fill, Kernel, Marker, Prefetch, Signature, Transfer};
use crate::launch::{Arguments, LaunchMode};
use crate::stream::Prepared;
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
    /// Runs a batch, after all that came before and before all that follows.
    Replay(&'a Arc<Prepared>),
    /// Does ahead of time what a batch's first replay would have to.
    Upload(&'a Arc<Prepared>),
    /// Moves the marker to this place in the queue.
    Record(&'a dyn Marker),
    /// Holds later commands until the marker's present place, already submitted, is reached.
    Wait(&'a dyn Marker),
}

/// A kernel launch. Its threads along each axis fit in 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch<'a> {
    pub(crate) kernel: &'a dyn Kernel,
    /// What owns `kernel` and `signature`; `None` for a back end's own kernels.
    pub(crate) function: Option<&'a Function>,
    /// The kernel's symbol, for reports.
    pub(crate) name: &'a str,
    /// The layout of the arguments; `None` for a kernel of an `Image::Nvidia`.
    pub(crate) signature: Option<&'a Signature>,
    /// Blocks in the grid, partial ones included.
    pub(crate) blocks: [u32; 3],
    /// Threads in a block.
    pub(crate) block: [u32; 3],
    /// Bytes of shared memory beyond the kernel's static ones.
    pub(crate) dynamic_shared: u32,
    /// Bytes of stack for each thread, if the compiler could not bound the kernel's.
    pub(crate) stack: u32,
    /// What [`crate::services`] fills in as the launch enters a queue.
    pub(crate) services: Addresses,
    pub(crate) manner: Manner,
    /// The explicit arguments. [`Signature::write`] lays them out with the hidden ones.
    pub(crate) arguments: Arguments<'a>,
}

/// What sets a launch apart from a plain one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Manner {
    /// A cooperative grid has only whole blocks, and no more than [`Kernel::resident_blocks`] allows.
    pub(crate) mode: LaunchMode,
    /// Threads in the last block along each axis, or zero where that block is whole. Only a kernel
    /// with a signature has partial blocks.
    pub(crate) remainder: [u32; 3],
    pub(crate) team: Option<Team>,
}

/// A cooperative grid's place among those of one shape on several devices.
#[derive(Clone, Copy, Default)]
pub(crate) struct Team {
    /// The address of a zeroed word of pinned memory, in which the grids count their arrivals.
    pub(crate) counter: u64,
    pub(crate) rank: u32,
    pub(crate) grids: u32,
    /// A bit for the ordinal of each other grid's device.
    pub(crate) others: u64,
}

impl Team {
    /// The devices whose grids this one may wait for.
    pub(crate) fn others(self) -> impl Iterator<Item = &'static dyn super::Device> {
        let devices = (0..u64::BITS).zip(crate::runtime::devices());
        devices.filter(move |(bit, _)| self.others >> bit & 1 != 0).map(|(_, it)| &*it.0.driver)
    }
}

/// What the device library's grid-wide barriers find through a hidden argument. It must be in memory
/// that the kernel can change atomically, and that no other running kernel uses.
pub(crate) type GridSync = [u32; 12];

impl Dispatch<'_> {
    /// The blocks along `axis` that are not partial.
    pub(crate) fn whole_blocks(&self, axis: usize) -> u32 {
        self.blocks[axis] - u32::from(self.manner.remainder[axis] != 0)
    }

    /// Threads along each axis of the grid.
    pub(crate) fn threads(&self) -> [u32; 3] {
        let remainder = self.manner.remainder;
        [0, 1, 2].map(|axis| self.whole_blocks(axis) * self.block[axis] + remainder[axis])
    }

    /// The record that a cooperative launch starts with.
    pub(crate) fn grid_sync(&self) -> GridSync {
        let Team { counter, rank, grids, .. } = self.manner.team.unwrap_or_default();
        let product = |sides: [u32; 3]| sides.into_iter().map(u64::from).product::<u64>();
        let (threads, arrivals) = (product(self.threads()), 0);
        let (before, all) = (threads * u64::from(rank), threads * u64::from(grids));
        let place = u64::from(rank) | u64::from(grids) << 32;
        bytemuck::cast([counter, place, before, all, arrivals, product(self.blocks)])
    }
}
