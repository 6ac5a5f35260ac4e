//! A small typed SSA form of what one wave does.
//!
//! Every value has [`LANES`] lanes, and every branch is taken by the whole wave. Divergence is
//! data: EXEC and the other lane masks are `Bool` values, which guard memory operations and feed
//! [`Op::Select`]s where a register's old contents still matter. [`Facts`](crate::Facts) says which
//! values are the same in all lanes.

pub mod eval;
pub mod image;
pub mod matrix;
mod op;
mod print;
mod verify;

use std::ops::{Index, IndexMut};

pub use op::{
    Access, Atomic, Binary, Clock, Early, Fence, Float, Input, Number, Op, Relation, Space, Unary,
    Width,
};
use smallvec::SmallVec;

/// The lanes of a wave.
pub const LANES: usize = 32;

/// The result of a [`Node`]: an index into [`Function::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

/// An index into [`Function::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl Value {
    /// For tables with an entry for each value.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    /// Where a function starts. Nothing jumps to it.
    pub const ENTRY: Self = Self(0);

    /// For tables with an entry for each block.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What each lane of a value holds. Registers have no more type than a width: the operation says
/// whether bits are an integer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No result.
    Unit,
    /// One bit.
    Bool,
    /// 32 bits.
    B32,
    /// 64 bits.
    B64,
    /// This many `B32`s, which only [`Op::Part`] reads.
    Words(u8),
}

impl Type {
    /// The bits that a value of this type can have set.
    #[inline]
    pub fn ones(self) -> u64 {
        match self {
            Self::Unit | Self::Words(_) => 0,
            Self::Bool => 1,
            Self::B32 => u32::MAX.into(),
            Self::B64 => u64::MAX,
        }
    }

    /// How many such bits there are.
    #[inline]
    pub fn bits(self) -> u32 {
        self.ones().count_ones()
    }
}

/// A node's arguments.
pub type Args = SmallVec<[Value; 4]>;

/// One operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// What it reads.
    pub args: Args,
    /// The type of its result.
    pub ty: Type,
    /// The offset in the image of the instruction that it came from, plus 1 in the upper half of
    /// a wave of 64: see [`WaveSize::locate`](crate::WaveSize::locate).
    pub origin: u32,
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Goes on in another block.
    Jump(BlockId),
    /// The wave goes to `any` if `condition` holds in any lane, and else to `none`.
    Branch {
        /// A `Bool`.
        condition: Value,
        /// Where a lane wants to go.
        any: BlockId,
        /// Where no lane does.
        none: BlockId,
    },
    /// An indirect jump, call or return.
    Switch {
        /// A uniform `B32`.
        key: Value,
        /// Where each key leads.
        cases: Vec<(u32, BlockId)>,
        /// Where any other key leads.
        default: BlockId,
    },
    /// The wave ends.
    Return,
    /// The launch fails.
    Trap {
        /// Why.
        cause: Trap,
        /// The offset in the image of the instruction.
        origin: u32,
    },
}

/// Why a kernel stops its own launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// `s_trap`: a failed assertion, or `abort`.
    Abort,
    /// A jump to an address at which no function starts and no call returns, or past the code's end.
    WildJump,
}

impl Terminator {
    /// The blocks that can come next.
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Self::Jump(target) => [*target].into_iter().collect(),
            Self::Branch { any, none, .. } => [*any, *none].into(),
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Self::Return | Self::Trap { .. } => SmallVec::new(),
        }
    }

    /// The value that chooses among them.
    pub fn operand(&self) -> Option<Value> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { key: value, .. } => Some(*value),
            _ => None,
        }
    }

    pub(crate) fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { key: value, .. } => Some(value),
            _ => None,
        }
    }

    pub(crate) fn retarget(&mut self, map: impl Fn(BlockId) -> BlockId) {
        match self {
            Self::Jump(target) => *target = map(*target),
            Self::Branch { any, none, .. } => (*any, *none) = (map(*any), map(*none)),
            Self::Switch { cases, default, .. } => {
                cases.iter_mut().for_each(|case| case.1 = map(case.1));
                *default = map(*default);
            }
            Self::Return | Self::Trap { .. } => {}
        }
    }
}

/// Straight-line code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The blocks that lead here, each once. If there are phis, each ends in a `Jump`.
    pub predecessors: Vec<BlockId>,
    /// The [`Op::Phi`]s, which all take their values at the same moment.
    pub phis: Vec<Value>,
    /// The other nodes, in the order in which they run.
    pub body: Vec<Value>,
    /// What comes next.
    pub terminator: Terminator,
}

impl Block {
    /// A block that does nothing but end.
    pub fn new(terminator: Terminator) -> Self {
        Self { predecessors: Vec::new(), phis: Vec::new(), body: Vec::new(), terminator }
    }
}

/// A kernel with all that it calls.
///
/// In a function from [`translate`](crate::translate), blocks are in reverse postorder, so a jump
/// to the same or an earlier block is a back edge. Every node is in exactly one block, and
/// constants and inputs are in the first. A load or sample whose result nothing reads may be gone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// Every operation.
    pub nodes: Vec<Node>,
    /// Every block.
    pub blocks: Vec<Block>,
}

impl Function {
    /// The ids of all blocks, in order.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// Adds a node, which is in no block yet.
    pub fn push(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    /// The bits of `value`, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }
}

macro_rules! index_by {
    ($id:ty, $field:ident, $item:ty) => {
        impl Index<$id> for Function {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
        impl IndexMut<$id> for Function {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    };
}
index_by!(Value, nodes, Node);
index_by!(BlockId, blocks, Block);
