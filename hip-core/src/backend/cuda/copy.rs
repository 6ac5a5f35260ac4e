//! Copies and fills.

use std::ptr::null_mut;

use hip_sys::cuda::*;

use super::array::CudaArray;
use super::queue::CudaQueue;
use crate::Result;
use crate::backend::{Fill, Place, Rows, Transfer, downcast};

/// The widest pitch that the driver's copy of a box takes.
const MAX_PITCH: usize = i32::MAX as usize;

impl CudaQueue {
    /// # Safety
    /// The transfer obeys the seam's contract.
    pub(super) unsafe fn copy(&self, transfer: &Transfer) -> Result<()> {
        let [width, height, depth] = transfer.extent;
        if let (Place::Memory(to), Place::Memory(from), 1, 1) =
            (transfer.to, transfer.from, height, depth)
        {
            let (to, from) = (to.address as u64, from.address as u64);
            // SAFETY: both ranges are live, and the device can reach them.
            return unsafe { call!(self.gpu, cuMemcpyAsync(to, from, width, self.stream.0)) };
        }
        let is_wide = |place| matches!(place, Place::Memory(rows) if rows.pitch > MAX_PITCH);
        if is_wide(transfer.to) || is_wide(transfer.from) {
            return (0..depth).flat_map(|z| (0..height).map(move |y| [y, z])).try_for_each(|at| {
                let [to, from] = [transfer.to, transfer.from].map(|place| row(place, at, width));
                // SAFETY: the row is inside the box.
                unsafe { self.copy(&Transfer { to, from, extent: [width, 1, 1], ..*transfer }) }
            });
        }
        let mut copy = CUDA_MEMCPY3D {
            WidthInBytes: width,
            Height: height,
            Depth: depth,
            ..Default::default()
        };
        let (to, from) = (side(transfer.to), side(transfer.from));
        (copy.dstMemoryType, copy.dstDevice, copy.dstArray) = (to.kind, to.address, to.array);
        (copy.srcMemoryType, copy.srcDevice, copy.srcArray) = (from.kind, from.address, from.array);
        ([copy.dstXInBytes, copy.dstY, copy.dstZ], [copy.dstPitch, copy.dstHeight]) =
            (to.origin, to.slice);
        ([copy.srcXInBytes, copy.srcY, copy.srcZ], [copy.srcPitch, copy.srcHeight]) =
            (from.origin, from.slice);
        // SAFETY: both boxes are inside live memory or arrays.
        unsafe { call!(self.gpu, cuMemcpy3DAsync_v2(&copy, self.stream.0)) }
    }

    /// # Safety
    /// The fill obeys the seam's contract.
    pub(super) unsafe fn fill(&self, fill: &Fill) -> Result<()> {
        let Fill { to, extent: [bytes, height, depth], pattern: value, element, .. } = *fill;
        let (gpu, stream, pitch, count) = (self.gpu, self.stream.0, to.pitch, bytes / element);
        (0..depth).try_for_each(|slice| {
            let to = (to.address + slice * to.slice) as u64;
            // SAFETY: the slice is inside live memory, and aligned for its elements.
            unsafe {
                match (element, height) {
                    (1, 1) => call!(gpu, cuMemsetD8Async(to, value as _, count, stream)),
                    (2, 1) => call!(gpu, cuMemsetD16Async(to, value as _, count, stream)),
                    (_, 1) => call!(gpu, cuMemsetD32Async(to, value, count, stream)),
                    (1, n) => {
                        call!(gpu, cuMemsetD2D8Async(to, pitch, value as _, count, n, stream))
                    }
                    (2, n) => {
                        call!(gpu, cuMemsetD2D16Async(to, pitch, value as _, count, n, stream))
                    }
                    (_, n) => call!(gpu, cuMemsetD2D32Async(to, pitch, value, count, n, stream)),
                }
            }
        })
    }
}

/// One row of `width` bytes, with no pitch to speak of.
fn row(place: Place, [y, z]: [usize; 2], width: usize) -> Place {
    match place {
        Place::Memory(rows) => {
            let address = rows.address + y * rows.pitch + z * rows.slice;
            Place::Memory(Rows { address, pitch: width, slice: width, ..rows })
        }
        Place::Array(array, at) => Place::Array(array, [at[0], at[1] + y, at[2] + z]),
    }
}

/// One side of a `CUDA_MEMCPY3D`.
struct Side {
    kind: CUmemorytype,
    address: CUdeviceptr,
    array: CUarray,
    origin: [usize; 3],
    /// The pitch and the rows of a slice.
    slice: [usize; 2],
}

fn side(place: Place) -> Side {
    match place {
        Place::Memory(rows) => Side {
            kind: CU_MEMORYTYPE_UNIFIED,
            address: rows.address as u64,
            array: null_mut(),
            origin: [0; 3],
            slice: [rows.pitch, rows.slice / rows.pitch],
        },
        Place::Array(array, origin) => {
            let array = downcast::<CudaArray>(array.driver()).level(array.level());
            Side { kind: CU_MEMORYTYPE_ARRAY, address: 0, array, origin, slice: [0; 2] }
        }
    }
}
