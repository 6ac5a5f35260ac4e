//! Atomic updates of global memory and LDS.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rdna::ir::{Atomic, eval};

use super::access::{Access, Index, Narrow};
use super::isa::Isa;
use super::operand::{Element, Vector};
use super::{Context, FaultKind, Flow, Step, for_lanes, lanes_in, portable};
use crate::exec::context::Port;

/// An atomic's operation is its place in this list.
pub(in crate::exec) const OPERATIONS: [Atomic; 20] = {
    use Atomic::*;
    [
        Swap,
        CompareSwap,
        FloatCompareSwap,
        MaskOr,
        Wrap,
        ReverseSub,
        Add,
        And,
        Or,
        Xor,
        MinU,
        MinS,
        MaxU,
        MaxS,
        Increment,
        Decrement,
        SaturatingSub,
        FloatAdd,
        FloatMin,
        FloatMax,
    ]
};

/// An element that the host updates atomically.
pub(in crate::exec) trait Cell: Element {
    /// Returns the old value.
    ///
    /// # Safety
    /// `pointer` is aligned, and valid for reading and writing.
    unsafe fn update(pointer: *mut u8, op: Atomic, data: Self, expected: Self) -> Self;
}

macro_rules! cell {
    ($type:ty, $atomic:ty) => {
        impl Cell for $type {
            #[inline]
            unsafe fn update(pointer: *mut u8, op: Atomic, data: Self, expected: Self) -> Self {
                // SAFETY: the caller's promise. Other threads reach the cell by atomics or
                // assembly.
                let cell = unsafe { <$atomic>::from_ptr(pointer.cast()) };
                match op {
                    Atomic::Add => cell.fetch_add(data, SeqCst),
                    Atomic::Swap => cell.swap(data, SeqCst),
                    _ => cell.update(SeqCst, SeqCst, |old| updated(op, old, data, expected)),
                }
            }
        }
    };
}
cell!(u32, AtomicU32);
cell!(u64, AtomicU64);

#[inline(always)]
fn updated<T: Element>(op: Atomic, old: T, data: T, expected: T) -> T {
    T::wrap(eval::atomic(op, T::TYPE, old.into(), data.into(), expected.into()))
}

/// The operands after an atomic's access: its data, the expected value, and the old one.
type Values<T> = [Vector<T>; 3];

/// Updates global memory, by the operation that the immediate names.
pub(in crate::exec) struct Global<T, X>(PhantomData<(T, X)>);

impl<T: Cell, X: Index> Step for Global<T, X> {
    type Operands = (Access<X>, Values<T>, u32);

    #[inline(always)]
    fn run(_: impl Isa, (access, values, op): Self::Operands, context: &mut Context) -> Flow {
        let ([data, expected, old], op) = (values, OPERATIONS[op as usize]);
        let bytes = size_of::<T>() as u32;
        Flow::each_lane(access.mask, access.origin, |lane| {
            let address = access.address(lane);
            let pointer = context.locate(access.port, address, bytes)?;
            if address % u64::from(bytes) != 0 {
                return Err(FaultKind::Misaligned { address });
            }
            let pointer = pointer.ok_or(FaultKind::Unmapped { address, write: true })?;
            // SAFETY: the cell is in a writable span, whose alias is as aligned as its addresses.
            old.set_lane(lane, unsafe {
                T::update(pointer, op, data.lane(lane), expected.lane(lane))
            });
            Ok(())
        })
    }
}

/// Updates LDS, by the operation that the immediate names. One thread runs the whole workgroup, so
/// plain accesses do.
pub(in crate::exec) struct Local<T, X>(PhantomData<(T, X)>);

impl<T: Element, X: Index> Step for Local<T, X> {
    type Operands = (Access<X>, Values<T>, u32);

    #[inline(always)]
    fn run(_: impl Isa, (access, values, op): Self::Operands, context: &mut Context) -> Flow {
        let lds = *context.span(Port::LDS);
        let [data, expected, out] = values;
        let op = OPERATIONS[op as usize];
        for lane in lanes_in(access.mask) {
            let offset = access.address(lane) as u32 as usize;
            let mut old = T::default();
            if offset + size_of::<T>() <= lds.len as usize {
                // SAFETY: the cell is in the LDS, which no other thread reaches.
                unsafe {
                    let cell = lds.host.add(offset).cast::<T>();
                    old = cell.read_unaligned();
                    cell.write_unaligned(updated(op, old, data.lane(lane), expected.lane(lane)));
                }
            }
            out.set_lane(lane, old);
        }
        Flow::Next
    }
}

/// A [`Local`] addition of words whose old values nothing reads, as in a histogram.
pub(in crate::exec) struct Count;

impl Step for Count {
    type Operands = <Local<u32, Narrow> as Step>::Operands;

    #[inline(always)]
    fn run(isa: impl Isa, (access, [data, ..], _): Self::Operands, context: &mut Context) -> Flow {
        let Some((pointer, offsets)) = access.range(isa, context) else {
            return Flow::Defer(portable::<Local<u32, Narrow>>);
        };
        let offsets = offsets.as_flattened();
        // SAFETY: every lane's cell is in the LDS, which no other thread reaches.
        for_lanes(access.mask, |lane| unsafe {
            let cell = pointer.add(offsets[lane] as usize).cast::<u32>();
            cell.write_unaligned(cell.read_unaligned().wrapping_add(data.lane(lane)));
        });
        Flow::Next
    }
}
