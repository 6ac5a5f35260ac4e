//! The kernel's one parameter: the arguments that it reads, and then what the hardware would supply.

use rdna::ir::{Function, Input, Op};

/// CUDA's limit on a block's z.
pub(crate) const MAX_BLOCK_DEPTH: u32 = 64;

/// What a launch supplies beside its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// Threads in the whole grid.
    pub grid: [u32; 3],
    /// Threads in a block of that grid which is not partial.
    pub whole_block: [u32; 3],
    /// Threads in a block of this CUDA grid, 1024 at most.
    pub block: [u32; 3],
    /// This CUDA grid's first block, for a grid that takes several launches.
    pub first_block: [u32; 3],
    /// Bytes of LDS, static and dynamic.
    pub lds_bytes: u32,
    /// The address of the loaded image, which is a multiple of 16.
    pub image: u64,
    /// The launch's index in its queue.
    pub id: u64,
}

impl Launch {
    pub(crate) fn threads(&self) -> u32 {
        self.block.iter().product()
    }
}

/// A field after the arguments, as its offset from their end.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// An AQL dispatch packet, up to its sizes. What would follow them reads as the other fields.
    Packet = 0,
    Image = 32,
    Id = 40,
    FirstBlock = 48,
    Threads = 60,
    /// A block's x and y.
    Sides = 64,
    /// For each side, `2^RECIPROCAL_BITS / side`, rounded up.
    Reciprocals = 72,
    End = 80,
}

/// Enough for a product with a reciprocal to give the exact quotient of two numbers up to 1024.
pub(crate) const RECIPROCAL_BITS: u32 = 20;

/// The first word of a dispatch packet with a barrier, system-wide fences and three dimensions.
const PACKET_HEADER: u32 = 0x0003_1502;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) arguments: usize,
    /// Whether the kernel takes the parameter's address, which is not one of global memory.
    pub(crate) escapes: bool,
}

impl Layout {
    pub(crate) fn of(function: &Function, kernarg_bytes: u32) -> Self {
        let (mut end, mut escapes) = (0, false);
        for node in &function.nodes {
            match node.op {
                Op::Input(Input::Kernarg(offset)) => end = end.max(offset + 4),
                Op::Input(Input::KernargAddress) => (end, escapes) = (end.max(kernarg_bytes), true),
                Op::Input(Input::PacketAddress) => escapes = true,
                _ => {}
            }
        }
        Self { arguments: (end as usize).next_multiple_of(16), escapes }
    }

    pub(crate) fn offset(&self, field: Field) -> usize {
        self.arguments + field as usize
    }

    pub(crate) fn size(&self) -> usize {
        self.offset(Field::End)
    }

    #[inline]
    pub(crate) fn write(&self, launch: &Launch, param: &mut [u8]) {
        let fields = &mut param[self.arguments..][..Field::End as usize];
        let mut put = |field: Field, words: &[u32]| {
            let places = fields[field as usize..].as_chunks_mut().0;
            places.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
        };
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let ([x, y, z], grid, lds) = (launch.whole_block, launch.grid, launch.lds_bytes);
        put(Field::Packet, &[PACKET_HEADER, x | y << 16, z, grid[0], grid[1], grid[2], 0, lds]);
        put(Field::Image, &halves(launch.image));
        put(Field::Id, &halves(launch.id));
        put(Field::FirstBlock, &launch.first_block);
        put(Field::Threads, &[launch.threads()]);
        let [x, y, _] = launch.block;
        put(Field::Sides, &[x, y]);
        put(Field::Reciprocals, &[x, y].map(|side| (1u32 << RECIPROCAL_BITS).div_ceil(side)));
    }
}
