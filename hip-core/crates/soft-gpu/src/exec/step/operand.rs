//! The operands of instructions, and how they are read from the code.
//!
//! A slot appears in the code as its offset in the frame. A scalar slot has 8 bytes, and holds a
//! uniform value, lane 0 of an affine one, or a mask with a bit for each lane. A vector slot holds
//! 32 lanes side by side, so it can also be read as the scalar in its lane 0.

use std::marker::PhantomData;

use rdna::ir::{LANES, Type};

use super::isa::{CHUNKS, WIDTH, Words};

/// The place in the code from which the next operand comes.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Cursor {
    code: *const u32,
    frame: *mut u8,
}

impl Cursor {
    #[inline(always)]
    pub(super) fn new(code: *const u32, frame: *mut u8) -> Self {
        Self { code, frame }
    }

    #[inline(always)]
    pub(super) fn code(self) -> *const u32 {
        self.code
    }

    /// # Safety
    /// The next word names a slot.
    #[inline(always)]
    unsafe fn slot<T>(&mut self) -> *mut T {
        // SAFETY: slots lie inside the frame.
        unsafe { self.frame.add(u32::decode(self) as usize).cast() }
    }
}

/// A part of an instruction. Having one proves that the slots it names exist.
pub(in crate::exec) trait Operand: Copy {
    /// # Safety
    /// The cursor is at an operand of this type, which is not used after its step ends.
    unsafe fn decode(cursor: &mut Cursor) -> Self;
}

/// Implements [`Operand`] by an expression that may rely on the contract of `decode`.
macro_rules! operand {
    ([$($generics:tt)*] $type:ty = |$cursor:pat_param| $decode:expr) => {
        impl<$($generics)*> $crate::exec::step::operand::Operand for $type {
            #[inline(always)]
            unsafe fn decode($cursor: &mut $crate::exec::step::operand::Cursor) -> Self {
                // SAFETY: the cursor is at an operand of this type.
                unsafe { $decode }
            }
        }
    };
}
pub(super) use operand;

impl Operand for () {
    #[inline(always)]
    unsafe fn decode(_: &mut Cursor) {}
}

// An immediate.
operand!([] u32 = |cursor| {
    cursor.code = cursor.code.add(1);
    cursor.code.sub(1).read()
});
operand!([] u64 = |cursor| {
    cursor.code = cursor.code.add(2);
    cursor.code.sub(2).cast::<u64>().read_unaligned()
});
operand!([A: Operand, B: Operand] (A, B) = |at| (A::decode(at), B::decode(at)));
operand!([A: Operand, B: Operand, C: Operand] (A, B, C) = |at| {
    (A::decode(at), B::decode(at), C::decode(at))
});
operand!([A: Operand, B: Operand, C: Operand, D: Operand] (A, B, C, D) = |at| {
    (A::decode(at), B::decode(at), C::decode(at), D::decode(at))
});
// No instruction has an empty array.
operand!([T: Operand, const N: usize] [T; N] = |at| {
    let mut items = [T::decode(at); N];
    for item in &mut items[1..] {
        *item = T::decode(at);
    }
    items
});

/// What one lane of a value holds.
pub(in crate::exec) trait Element: Copy + Default + Into<u64> {
    const TYPE: Type;

    /// Keeps the low bits.
    fn wrap(bits: u64) -> Self;
}

impl Element for u32 {
    const TYPE: Type = Type::B32;

    #[inline(always)]
    fn wrap(bits: u64) -> Self {
        bits as u32
    }
}

impl Element for u64 {
    const TYPE: Type = Type::B64;

    #[inline(always)]
    fn wrap(bits: u64) -> Self {
        bits
    }
}

/// What a scalar slot held when the instruction began.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Scalar<T>(pub(super) T);

operand!([T: Element] Scalar<T> = |cursor| Self(cursor.slot::<T>().read()));

/// A scalar slot for a result.
#[derive(Clone, Copy)]
pub(in crate::exec) struct ScalarOut(*mut u64);

operand!([] ScalarOut = |cursor| Self(cursor.slot()));

impl ScalarOut {
    /// Always writes all 8 bytes: reading more than was last written stalls the processor.
    #[inline(always)]
    pub(super) fn set(self, bits: impl Into<u64>) {
        // SAFETY: decoding proved the slot.
        unsafe { self.0.write(bits.into()) }
    }
}

/// A vector slot.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Vector<T>(*mut [[T; WIDTH]; CHUNKS]);

operand!([T: Element] Vector<T> = |cursor| Self(cursor.slot()));

impl<T: Element> Vector<T> {
    #[inline(always)]
    pub(super) fn chunk(self, chunk: usize) -> [T; WIDTH] {
        // SAFETY: decoding proved the slot.
        unsafe { (*self.0)[chunk] }
    }

    #[inline(always)]
    pub(super) fn in_chunk(self, chunk: usize, i: usize) -> T {
        // SAFETY: decoding proved the slot.
        unsafe { (*self.0)[chunk][i] }
    }

    #[inline(always)]
    pub(super) fn set_chunk(self, chunk: usize, lanes: [T; WIDTH]) {
        // SAFETY: decoding proved the slot.
        unsafe { (*self.0)[chunk] = lanes }
    }

    #[inline(always)]
    pub(super) fn lane(self, lane: usize) -> T {
        // SAFETY: decoding proved the slot.
        unsafe { (*self.0.cast::<[T; LANES]>())[lane % LANES] }
    }

    #[inline(always)]
    pub(super) fn set_lane(self, lane: usize, value: T) {
        // SAFETY: decoding proved the slot.
        unsafe { (*self.0.cast::<[T; LANES]>())[lane % LANES] = value }
    }

    #[inline(always)]
    pub(super) fn get(self) -> [T; LANES] {
        // SAFETY: decoding proved the slot.
        unsafe { self.0.cast::<[T; LANES]>().read() }
    }

    #[inline(always)]
    pub(super) fn set(self, lanes: [T; LANES]) {
        // SAFETY: decoding proved the slot.
        unsafe { self.0.cast::<[T; LANES]>().write(lanes) }
    }
}

impl Vector<u64> {
    /// The words of a chunk, as they lie in memory.
    #[inline(always)]
    pub(super) fn words(self, chunk: usize) -> [Words; 2] {
        // SAFETY: decoding proved the slot.
        unsafe { (*self.0.cast::<[[Words; 2]; CHUNKS]>())[chunk] }
    }
}

/// An instruction to jump to, as a distance in words from this operand.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Target(*const u32);

operand!([] Target = |cursor| Self(cursor.code.offset(u32::decode(cursor) as i32 as isize)));

impl Target {
    #[inline(always)]
    pub(super) fn code(self) -> *const u32 {
        self.0
    }
}

/// The number of words that follow, and then items that fill them.
#[derive(Clone, Copy)]
pub(in crate::exec) struct List<T> {
    cursor: Cursor,
    end: *const u32,
    item: PhantomData<T>,
}

operand!([T: Operand] List<T> = |cursor| {
    let words = u32::decode(cursor) as usize;
    let list = Self { cursor: *cursor, end: cursor.code.add(words), item: PhantomData };
    cursor.code = list.end;
    list
});

impl<T: Operand> Iterator for List<T> {
    type Item = T;

    /// Decodes an item only now, so a [`Scalar`] in it sees what the step has written so far.
    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        // SAFETY: whole items lie between the cursor and the end.
        (self.cursor.code < self.end).then(|| unsafe { T::decode(&mut self.cursor) })
    }
}

/// A [`List`] whose items are known to make up one `T`.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Only<T>(pub(super) T);

operand!([T: Operand] Only<T> = |cursor| Self(<(u32, T)>::decode(cursor).1));
