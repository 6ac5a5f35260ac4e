//! What a launch asks for.

use rdna::{Shape, WaveSize};

/// One launch of a kernel. No size is zero, and a block has at most 1024 work-items.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dispatch {
    /// Work-items along each axis. Where `block` does not divide it, the last workgroup is partial.
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) lds_bytes: u32,
    pub(crate) wave: WaveSize,
    /// For each work-item.
    pub(crate) scratch_bytes: u32,
    /// The address of the kernel arguments.
    pub(crate) kernarg: u64,
    /// The address of the dispatch packet.
    pub(crate) packet: u64,
    /// The address of the `amd_queue_t`.
    pub(crate) queue: u64,
    /// The address at which the code object is loaded.
    pub(crate) image: u64,
    /// The packet's index in its queue.
    pub(crate) id: u64,
    /// How the packet starts.
    pub(crate) packet_words: [u32; 8],
}

impl Dispatch {
    /// Workgroups along each axis.
    pub(crate) fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.block[axis]))
    }

    /// The size of the workgroup at this place in the grid.
    pub(super) fn size_of(&self, group: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.block[axis].min(self.grid[axis] - group[axis] * self.block[axis]))
    }

    /// For a node with this `origin`, in lane number `lane` of a group: the work-item's place in
    /// the group, and the instruction's offset.
    pub(crate) fn locate(&self, group: [u32; 3], lane: u32, origin: u32) -> ([u32; 3], u32) {
        let (item, offset) = self.wave.locate(lane, origin);
        (local_id(item, self.size_of(group)), offset)
    }

    /// What holds for every workgroup, the partial ones included.
    pub(crate) fn shape(&self) -> Shape {
        let last = self.groups().map(|count| count - 1);
        let mut all = Shape { whole_waves: true, rows_are_waves: true };
        for corner in 0..8 {
            let group = [0, 1, 2].map(|axis| last[axis] * (corner >> axis & 1));
            let shape = Shape::of_block(self.size_of(group));
            all.whole_waves &= shape.whole_waves;
            all.rows_are_waves &= shape.rows_are_waves;
        }
        all
    }
}

/// The place of work-item number `item` in a group of this size.
pub(super) fn local_id(item: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [item % x, item / x % y, item / x / y]
}
