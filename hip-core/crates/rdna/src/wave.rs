//! How waves of either size map to the IR's 32 lanes.
//!
//! The hardware runs a vector instruction of a wave of 64 as two passes of 32, and so does the
//! lifter: one lane of the IR then carries two work-items, 32 apart. A consumer only has to start
//! fewer lanes, each with more scratch memory. The IR itself works out the work-items' ids.

use crate::Shape;
use crate::ir::LANES;

/// Each work-item's scratch memory starts at a multiple of this.
pub(crate) const SCRATCH_ALIGNMENT: u32 = 16;

/// The work-items in a wave, as a kernel was compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WaveSize {
    /// One in each lane.
    #[default]
    Of32,
    /// Two in each lane.
    Of64,
}

impl WaveSize {
    /// The work-items in each lane.
    pub(crate) fn halves(self) -> u32 {
        if self == Self::Of32 { 1 } else { 2 }
    }

    /// The lanes that run a workgroup of this size, as the IR's `LocalId` and `Live` count them.
    pub fn lanes(self, workgroup: [u32; 3]) -> [u32; 3] {
        let waves = workgroup.iter().product::<u32>().div_ceil(2 * LANES as u32);
        if self == Self::Of32 { workgroup } else { [waves * LANES as u32, 1, 1] }
    }

    /// The shape of those lanes, for workgroups of `shape`.
    pub fn shape(self, shape: Shape) -> Shape {
        if self == Self::Of32 { shape } else { Shape::of_block([LANES as u32, 1, 1]) }
    }

    /// The scratch memory of a lane, if the dispatch packet gives each work-item `bytes`.
    pub fn scratch_bytes(self, bytes: u32) -> u32 {
        let aligned = bytes.div_ceil(SCRATCH_ALIGNMENT).saturating_mul(SCRATCH_ALIGNMENT);
        if self == Self::Of32 { bytes } else { aligned.saturating_mul(2) }
    }

    /// For a node with this `origin`, in lane number `lane` of its workgroup: the number of the
    /// work-item, and the offset of the instruction.
    pub fn locate(self, lane: u32, origin: u32) -> (u32, u32) {
        let (wave, lane, half) = (lane / LANES as u32, lane % LANES as u32, origin % self.halves());
        ((wave * self.halves() + half) * LANES as u32 + lane, origin - half)
    }
}
