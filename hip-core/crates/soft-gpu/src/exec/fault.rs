//! Why a launch fails.

use std::fmt::{self, Display, Formatter};

use rdna::ir::{Space, Trap};

/// What a work-item did wrong, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    /// The offset in the image of the instruction.
    pub(crate) origin: u32,
    /// The workgroup's place in the grid.
    pub(crate) group: [u32; 3],
    /// The work-item's place in the workgroup.
    pub(crate) thread: [u32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    /// The page table has nothing at this address.
    Unmapped {
        address: u64,
        write: bool,
    },
    /// A write to memory that is mapped for reading.
    ReadOnly {
        address: u64,
    },
    /// An atomic whose address is not a multiple of its size.
    Misaligned {
        address: u64,
    },
    /// An access past the end of the lane's scratch memory.
    Scratch {
        offset: u32,
    },
    /// An access that the checks have refused and reported.
    Illegal {
        space: Space,
        address: u64,
    },
    /// The texture unit does not do this.
    Image(&'static str),
    Trap(Trap),
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { kind, origin, group, thread } = self;
        write!(f, "thread {thread:?} of block {group:?} ")?;
        match kind {
            FaultKind::Unmapped { address, write } => {
                let verb = if *write { "wrote" } else { "read" };
                write!(f, "{verb} the unmapped address {address:#x}")
            }
            FaultKind::ReadOnly { address } => {
                write!(f, "wrote the read-only address {address:#x}")
            }
            FaultKind::Misaligned { address } => {
                write!(f, "ran an atomic on the misaligned address {address:#x}")
            }
            FaultKind::Scratch { offset } => write!(f, "overran its stack at byte {offset}"),
            FaultKind::Illegal { .. } => write!(f, "was stopped by HIP_CHECK"),
            FaultKind::Image(what) => write!(f, "used an image that is not supported ({what})"),
            FaultKind::Trap(Trap::Abort) => write!(f, "trapped"),
            FaultKind::Trap(Trap::WildJump) => write!(f, "jumped to where no code starts"),
        }?;
        write!(f, ", in the instruction at offset {origin:#x}")
    }
}
