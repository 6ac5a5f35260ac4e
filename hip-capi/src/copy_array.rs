//! Copies to and from arrays.

use std::ffi::c_void;

use hip::raw::Completion::{Async, Blocking};
use hip::raw::RowEnd::{Array, Device, Host};
use hip::raw::sys::{hipArray_const_t, hipArray_t, hipDeviceptr_t, hipMemcpyKind, hipStream_t};
use hip::raw::{Batch, Copy3d, Pitched, Stream};

use crate::entry::Streams;

entry! {
    /// Copies rows into an array, from byte `x` of row `y` on.
    fn hipMemcpy2DToArray(dst: hipArray_t, x: usize, y: usize, src: *const c_void, spitch: usize,
                          width: usize, height: usize, kind: hipMemcpyKind)
    and hipMemcpy2DToArray_spt, streams {
        let kind = kind.try_into()?;
        let copy = Copy3d::to_array((dst, [x, y]), Pitched::new(src, spitch), [width, height])?;
        streams.null()?.copy(&copy.direction(kind), Blocking)
    }

    /// Queues [`hipMemcpy2DToArray`].
    fn hipMemcpy2DToArrayAsync(dst: hipArray_t, x: usize, y: usize, src: *const c_void,
                               spitch: usize, width: usize, height: usize, kind: hipMemcpyKind,
                               stream: hipStream_t)
    and hipMemcpy2DToArrayAsync_spt, streams {
        let kind = kind.try_into()?;
        let copy = Copy3d::to_array((dst, [x, y]), Pitched::new(src, spitch), [width, height])?;
        streams.get(stream)?.copy(&copy.direction(kind), Async)
    }

    /// Copies rows out of an array, from byte `x` of row `y` on.
    fn hipMemcpy2DFromArray(dst: *mut c_void, dpitch: usize, src: hipArray_const_t, x: usize,
                            y: usize, width: usize, height: usize, kind: hipMemcpyKind)
    and hipMemcpy2DFromArray_spt, streams {
        let kind = kind.try_into()?;
        let copy = Copy3d::from_array(Pitched::new(dst, dpitch), (src, [x, y]), [width, height])?;
        streams.null()?.copy(&copy.direction(kind), Blocking)
    }

    /// Queues [`hipMemcpy2DFromArray`].
    fn hipMemcpy2DFromArrayAsync(dst: *mut c_void, dpitch: usize, src: hipArray_const_t, x: usize,
                                 y: usize, width: usize, height: usize, kind: hipMemcpyKind,
                                 stream: hipStream_t)
    and hipMemcpy2DFromArrayAsync_spt, streams {
        let kind = kind.try_into()?;
        let copy = Copy3d::from_array(Pitched::new(dst, dpitch), (src, [x, y]), [width, height])?;
        streams.get(stream)?.copy(&copy.direction(kind), Async)
    }

    /// Copies rows between arrays.
    fn hipMemcpy2DArrayToArray(dst: hipArray_t, dst_x: usize, dst_y: usize, src: hipArray_const_t,
                               src_x: usize, src_y: usize, width: usize, height: usize,
                               kind: hipMemcpyKind) {
        let (kind, extent) = (kind.try_into()?, [width, height]);
        let copy = Copy3d::between_arrays((dst, [dst_x, dst_y]), (src, [src_x, src_y]), extent)?;
        Streams::Legacy.null()?.copy(&copy.direction(kind), Blocking)
    }

    /// Copies `size` bytes into an array, from byte `x` of row `y` on, row after row.
    fn hipMemcpyToArray(dst: hipArray_t, x: usize, y: usize, src: *const c_void, size: usize,
                        kind: hipMemcpyKind) {
        let parts = Batch::to_array((dst, [x, y]), src, size, kind.try_into()?)?;
        Streams::Legacy.null()?.copy_all(&parts, Blocking).map_err(|failure| failure.error)
    }

    /// Copies `size` bytes out of an array, from byte `x` of row `y` on, row after row.
    fn hipMemcpyFromArray(dst: *mut c_void, src: hipArray_const_t, x: usize, y: usize, size: usize,
                          kind: hipMemcpyKind)
    and hipMemcpyFromArray_spt, streams {
        let parts = Batch::from_array(dst, (src, [x, y]), size, kind.try_into()?)?;
        streams.null()?.copy_all(&parts, Blocking).map_err(|failure| failure.error)
    }

    /// Copies from the host into an array's first row, from byte `x` on.
    fn hipMemcpyHtoA(dst: hipArray_t, x: usize, src: *const c_void, size: usize) {
        Streams::Legacy.null()?.copy(&Copy3d::within_row(Array(dst, x), Host(src), size)?, Blocking)
    }

    /// Queues [`hipMemcpyHtoA`].
    fn hipMemcpyHtoAAsync(dst: hipArray_t, x: usize, src: *const c_void, size: usize,
                          stream: hipStream_t) {
        Stream::from_handle(stream)?.copy(&Copy3d::within_row(Array(dst, x), Host(src), size)?, Async)
    }

    /// Copies to the host out of an array's first row, from byte `x` on.
    fn hipMemcpyAtoH(dst: *mut c_void, src: hipArray_t, x: usize, size: usize) {
        Streams::Legacy.null()?.copy(&Copy3d::within_row(Host(dst), Array(src, x), size)?, Blocking)
    }

    /// Queues [`hipMemcpyAtoH`].
    fn hipMemcpyAtoHAsync(dst: *mut c_void, src: hipArray_t, x: usize, size: usize,
                          stream: hipStream_t) {
        Stream::from_handle(stream)?.copy(&Copy3d::within_row(Host(dst), Array(src, x), size)?, Async)
    }

    /// [`hipMemcpyHtoA`] from device memory.
    fn hipMemcpyDtoA(dst: hipArray_t, x: usize, src: hipDeviceptr_t, size: usize) {
        Streams::Legacy.null()?.copy(&Copy3d::within_row(Array(dst, x), Device(src), size)?, Blocking)
    }

    /// [`hipMemcpyAtoH`] to device memory.
    fn hipMemcpyAtoD(dst: hipDeviceptr_t, src: hipArray_t, x: usize, size: usize) {
        Streams::Legacy.unchecked_null()?.copy(&Copy3d::within_row(Device(dst), Array(src, x), size)?, Blocking)
    }

    /// Copies between the first rows of two arrays.
    fn hipMemcpyAtoA(dst: hipArray_t, dst_x: usize, src: hipArray_t, src_x: usize, size: usize) {
        let copy = Copy3d::within_row(Array(dst, dst_x), Array(src, src_x), size)?;
        Streams::Legacy.null()?.copy(&copy, Blocking)
    }
}
