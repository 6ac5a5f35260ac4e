//! The operations of the IR. Each one's doc lists its arguments in order.

use super::Type;
use super::image::Image;
use super::matrix::Factors;

/// What a [`Node`](super::Node) does.
///
/// Pure operations are total: they run in all lanes, on any input, and never trap. Only the
/// operations that take a `mask` leave lanes out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `()`: these bits, zero-extended. A `Bool` is 0 or 1.
    Const(u64),
    /// `()`: a value that the launch supplies.
    Input(Input),
    /// One argument for each of the block's predecessors, in their order.
    Phi,
    /// `(a)`
    Unary(Unary),
    /// `(a, b)`
    Binary(Binary),
    /// `(a, b) -> Bool`, with both read as this kind of number, which is never `F16`.
    Compare(Relation, Number),
    /// `(condition: Bool, if_true, if_false)`, lane by lane. Never of `Bool`s.
    Select,
    /// IEEE 754 arithmetic: `f32` on `B32` and `f64` on `B64`. Unless noted it rounds to nearest
    /// even. It keeps denormals. Which NaN comes out is unspecified.
    Float(Float),
    /// `(a, b, c)`: `a * b + c` on the `f16`s in the low halves, rounded once. The high halves are
    /// ignored, and that of the result is zero.
    FmaF16,
    /// `(a)`: between `F32` and any of `F16`, `F64`, `I32` and `U32`, or between `F64` and `I32` or
    /// `U32`. To a float it rounds to nearest even. To an integer it truncates, saturates, and
    /// turns NaN into 0. An `F16` is the low half of a `B32`; the high half is ignored in a source
    /// and zero in a result.
    Convert {
        /// How the argument is read.
        from: Number,
        /// What the result is.
        to: Number,
    },

    /// `(Bool) -> B32`: bit `i` is the argument in lane `i`.
    Ballot,
    /// `(Bool) -> Bool`: whether the argument holds in any lane.
    Any,
    /// `(bits: B32) -> Bool`: bit `i` of the uniform argument, in lane `i`.
    LaneBit,
    /// `(value: B32, lane: B32)`: `value` as lane `lane % 32` holds it.
    Shuffle,
    /// `(mask: Bool, value: B32)`: `value` as the lowest lane in `mask` holds it; unspecified, but
    /// still uniform, if `mask` is empty.
    ReadFirst,

    /// `(mask: Bool, address) -> Words(n)`. Lanes outside `mask` touch no memory, and their result
    /// is unspecified. A width under a word gives one extended word.
    Load(Access),
    /// `(mask: Bool, address, word: B32, ...)`. A width under a word stores the low bits.
    Store(Access),
    /// `(mask: Bool, address, data[, second])`: a relaxed atomic update of a value of the node's
    /// type, for each lane in `mask`. It returns what was there before.
    Atomic(Atomic, Access),
    /// `(mask: Bool, ...) -> Words(4)`, or nothing for a store: see [`Image`].
    Image(Image),
    /// `(word: B32, ...) -> Words(8)`: a product of matrices; see [`Factors`].
    Matrix(Factors),
    /// `(Words) -> B32`: one word of a load, texel or product. Parts directly follow their source.
    Part(u8),
    /// `()`: orders this wave's memory accesses.
    Fence(Fence),
    /// `()`: waits for every wave of the workgroup that has not ended.
    Barrier,
    /// `()`: the wave is waiting for something, and others should run.
    Sleep,
    /// `() -> B64`: a uniform reading of a clock.
    Clock(Clock),
    /// `(payload: B32)`: wakes the host after a signal has changed.
    Interrupt,

    /// Exists only inside this crate: [`translate`](crate::translate) returns none.
    Early(Early),
}

/// A value that the launch supplies. Those with no stated type are `B32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The lane's index in its wave.
    LaneId,
    /// `Bool`: the lane holds a work-item. Work-items fill lanes in order, x fastest.
    Live,
    /// The work-item's place in its workgroup along an axis (0 is x). Under 1024 in every lane.
    LocalId(u8),
    /// The workgroup's place in the grid along an axis.
    GroupId(u8),
    /// The word at this offset of the kernel arguments: a multiple of 4, under their size.
    Kernarg(u32),
    /// The word at this offset of the AQL dispatch packet: a multiple of 4, from 0 to 28.
    Packet(u32),
    /// `B64`: the global address of the kernel arguments. Reads at fixed offsets don't need it.
    KernargAddress,
    /// `B64`: the global address of the dispatch packet. Reads of its sizes don't need it.
    PacketAddress,
    /// `B64`: the global address of the `amd_queue_t`.
    QueueAddress,
    /// `B64`: the packet's index in its queue.
    DispatchId,
    /// `B64`: the global address at which the image is loaded.
    ImageBase,
}

impl Input {
    /// The bytes of scratch memory that each work-item has.
    pub const SCRATCH_BYTES: Self = Self::Packet(24);

    /// The type of the value.
    pub fn ty(self) -> Type {
        match self {
            Self::Live => Type::Bool,
            Self::LaneId | Self::LocalId(_) | Self::GroupId(_) => Type::B32,
            Self::Kernarg(_) | Self::Packet(_) => Type::B32,
            _ => Type::B64,
        }
    }
}

/// An integer operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Flips each bit of a `Bool`, `B32` or `B64`.
    Not,
    /// `B32 -> B32`
    CountOnes,
    /// `B32 -> B32`; 32 for zero.
    LeadingZeros,
    /// `B32 -> B32`
    ReverseBits,
    /// `B64 -> B32`
    Low,
    /// `B64 -> B32`
    High,
    /// `B32 -> B64`
    ZeroExtend,
    /// `B32 -> B64`
    SignExtend,
}

/// A wrapping integer operation. Unless noted, it takes and gives all `B32` or all `B64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// The high word of the unsigned product of two `B32`s.
    MulHighU,
    /// The high word of the signed product of two `B32`s.
    MulHighS,
    /// Also on `Bool`s.
    And,
    /// Also on `Bool`s.
    Or,
    /// Also on `Bool`s.
    Xor,
    /// Shifts left. The count of any shift is a `B32`, taken modulo the width of `a`.
    Shl,
    /// Shifts zeros in.
    ShrU,
    /// Shifts the sign in.
    ShrS,
    /// `B32` only.
    MinU,
    /// `B32` only.
    MinS,
    /// `B32` only.
    MaxU,
    /// `B32` only.
    MaxS,
    /// `(low: B32, high: B32) -> B64`
    Pair,
}

/// How two numbers compare. With a NaN on either side all are false, but for `Unordered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `a == b`
    Equal,
    /// `a < b`
    Less,
    /// `a <= b`; floats only.
    LessOrEqual,
    /// Either is NaN; floats only.
    Unordered,
}

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Rust's own")]
pub enum Number {
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

/// A floating-point operation. "Approximate" means within 1 ulp for `f32` and 2^29 ulp for `f64`,
/// and lets denormal inputs and results count as zero in `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    /// `(a)`
    Neg,
    /// `(a)`
    Abs,
    /// `(a)`
    Floor,
    /// `(a)`
    Ceil,
    /// `(a)`
    Trunc,
    /// `(a)`: to the nearest integer, ties to even.
    Round,
    /// `(a)`; approximate.
    Sqrt,
    /// `(a)`; correctly rounded.
    ExactSqrt,
    /// `(a)`: `1 / a`; approximate.
    Reciprocal,
    /// `(a)`: `1 / sqrt(a)`; approximate.
    ReciprocalSqrt,
    /// `(a)`; approximate, `f32` only.
    Exp2,
    /// `(a)`; approximate, `f32` only.
    Log2,
    /// `(a)`: `sin(2 pi a)` to within 2^-20; `f32` only.
    SinTurns,
    /// `(a)`: `cos(2 pi a)` to within 2^-20; `f32` only.
    CosTurns,
    /// `(a, b)`
    Add,
    /// `(a, b)`
    Sub,
    /// `(a, b)`; never fused with an addition.
    Mul,
    /// `(a, b)`; correctly rounded.
    Div,
    /// `(a, b)`: a NaN loses to a number, and -0 is less than +0.
    Min,
    /// `(a, b)`: a NaN loses to a number, and -0 is less than +0.
    Max,
    /// `(a, b, c)`: `a * b + c`, rounded once.
    Fma,
    /// `(a, b, c)`: `a * b + c`, rounded once, toward positive infinity.
    FmaUp,
}

/// Where and how a memory operation reaches. Addresses have no promised alignment, except that
/// those of atomics are natural.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Which memory the address is in.
    pub space: Space,
    /// How much each lane moves.
    pub width: Width,
    /// Added to the address, wrapping at the address's own width.
    pub offset: i32,
    /// A load must see what other workgroups and the host have stored, however often it repeats.
    /// Any store may be a relaxed atomic one: the machine code doesn't say. Neither is torn if it is
    /// aligned to its size, up to 16 bytes.
    pub coherent: bool,
}

/// A kind of memory. A flat access arrives as three masked ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Device and host memory, by a `B64` address.
    Global,
    /// The workgroup's memory, by a `B32` offset. Past its end, hardware reads zeros and drops
    /// writes. The lanes of a wave see each other's earlier accesses with no fence between.
    Lds,
    /// The lane's own memory, by a `B32` offset.
    Scratch,
}

/// How much a lane loads or stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// A byte, zero-extended by a load.
    U8,
    /// A byte, sign-extended; loads only.
    I8,
    /// Two bytes, zero-extended by a load.
    U16,
    /// Two bytes, sign-extended; loads only.
    I16,
    /// One to four words.
    Words(u8),
}

impl Width {
    /// The bytes of memory that it covers.
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::Words(count) => 4 * u32::from(count),
        }
    }

    /// The registers that it fills.
    pub fn words(self) -> u8 {
        self.bytes().div_ceil(4) as u8
    }
}

/// What an atomic stores, given the `old` value. It acts on global memory or LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// `data`
    Swap,
    /// `data` if `old == second`, else `old`.
    CompareSwap,
    /// The same, with the two compared as floats.
    FloatCompareSwap,
    /// `old & !data | second`
    MaskOr,
    /// `old - data` if `old >= data`, else `old + second`.
    Wrap,
    /// `data - old`
    ReverseSub,
    /// `old + data`
    Add,
    /// `old & data`
    And,
    /// `old | data`
    Or,
    /// `old ^ data`
    Xor,
    /// The unsigned minimum.
    MinU,
    /// The signed minimum.
    MinS,
    /// The unsigned maximum.
    MaxU,
    /// The signed maximum.
    MaxS,
    /// 0 if `old >= data`, else `old + 1`.
    Increment,
    /// `data` if `old == 0 || old > data`, else `old - 1`.
    Decrement,
    /// `old - data`, or 0 if that would be negative.
    SaturatingSub,
    /// [`Float::Add`]
    FloatAdd,
    /// [`Float::Min`]
    FloatMin,
    /// [`Float::Max`]
    FloatMax,
}

impl Atomic {
    /// Whether it takes a `second` operand.
    pub fn has_second(self) -> bool {
        matches!(self, Self::CompareSwap | Self::FloatCompareSwap | Self::MaskOr | Self::Wrap)
    }
}

/// The three steps from which AMD's compiler builds memory order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Earlier stores are visible before later accesses happen. The code doesn't name the scope.
    Release,
    /// Later loads see what the workgroup has released.
    AcquireWorkgroup,
    /// Later loads see what the device and the host have released.
    AcquireDevice,
}

/// A clock that a wave can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clock {
    /// Counts the compute unit's cycles.
    Cycles,
    /// Ticks at 100 MHz.
    Realtime,
}

/// Operations that the optimiser matches on, and then expands into the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Early {
    /// `()`: a register that nothing has written.
    Undefined,
    /// `(exec, new, old)`: a `Select` that stands for a write to a vector register.
    Merge,
    /// `(value, classes: B32) -> Bool`: `v_cmp_class`.
    Class(Number),
    /// `(value, denominator, numerator)`: `v_div_scale`.
    DivScale,
    /// `(value, denominator, numerator) -> Bool`: the flag of `v_div_scale`.
    DivScaleFlag,
    /// `(a, b, c, flag)`: `v_div_fmas`.
    DivFmas,
    /// `(quotient, denominator, numerator)`: `v_div_fixup`.
    DivFixup,
}

impl Op {
    /// Whether the operation keeps its place among the others like it, because it touches memory,
    /// waits, reads a clock, or has parts.
    pub fn is_effect(self) -> bool {
        matches!(
            self,
            Self::Load(_)
                | Self::Store(_)
                | Self::Atomic(..)
                | Self::Image(_)
                | Self::Matrix(_)
                | Self::Fence(_)
                | Self::Barrier
                | Self::Sleep
                | Self::Clock(_)
                | Self::Interrupt
        )
    }

    /// Whether the first argument says in which lanes an effect happens.
    pub fn is_masked(self) -> bool {
        matches!(self, Self::Load(_) | Self::Store(_) | Self::Atomic(..) | Self::Image(_))
    }

    /// Whether a lane's result depends on what other lanes hold.
    pub fn is_cross_lane(self) -> bool {
        matches!(self, Self::Ballot | Self::Any | Self::Shuffle | Self::ReadFirst | Self::Matrix(_))
    }
}
