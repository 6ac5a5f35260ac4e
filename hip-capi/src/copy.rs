//! Copies of bytes, of rows, and to and from arrays.

use std::ffi::c_void;

use hip::raw::Completion::{Async, Blocking};
use hip::raw::sys::MemcpyKind::{DeviceToDevice, DeviceToHost, HostToDevice};
use hip::raw::sys::{hipArray_const_t, hipArray_t, hipDeviceptr_t, hipMemcpyKind, hipStream_t};
use hip::raw::{Array, Copy3d, Operand, Pitched, Stream};

use crate::entry::Streams;

entry! {
    /// Copies `size` bytes.
    fn hipMemcpy(dst: *mut c_void, src: *const c_void, size: usize, kind: hipMemcpyKind)
    and hipMemcpy_spt, streams {
        streams.null()?.copy(&Copy3d::linear(dst, src, size).direction(kind.try_into()?), Blocking)
    }

    /// Queues a copy of `size` bytes.
    fn hipMemcpyAsync(dst: *mut c_void, src: *const c_void, size: usize, kind: hipMemcpyKind,
                      stream: hipStream_t)
    and hipMemcpyAsync_spt, streams {
        streams.get(stream)?.copy(&Copy3d::linear(dst, src, size).direction(kind.try_into()?), Async)
    }

    /// [`hipMemcpy`] on a given stream.
    fn hipMemcpyWithStream(dst: *mut c_void, src: *const c_void, size: usize, kind: hipMemcpyKind,
                           stream: hipStream_t) {
        let copy = Copy3d::linear(dst, src, size).direction(kind.try_into()?);
        Stream::from_handle(stream)?.copy(&copy, Blocking)
    }

    /// Copies `height` rows of `width` bytes.
    fn hipMemcpy2D(dst: *mut c_void, dpitch: usize, src: *const c_void, spitch: usize,
                   width: usize, height: usize, kind: hipMemcpyKind)
    and hipMemcpy2D_spt, streams {
        let copy = Copy3d::rows(Pitched::new(dst, dpitch), Pitched::new(src, spitch), width, height);
        streams.null()?.copy(&copy.direction(kind.try_into()?), Blocking)
    }

    /// Queues a copy of `height` rows of `width` bytes.
    fn hipMemcpy2DAsync(dst: *mut c_void, dpitch: usize, src: *const c_void, spitch: usize,
                        width: usize, height: usize, kind: hipMemcpyKind, stream: hipStream_t)
    and hipMemcpy2DAsync_spt, streams {
        let copy = Copy3d::rows(Pitched::new(dst, dpitch), Pitched::new(src, spitch), width, height);
        streams.get(stream)?.copy(&copy.direction(kind.try_into()?), Async)
    }

    /// Copies rows into an array, from byte `x` of row `y` on.
    fn hipMemcpy2DToArray(dst: hipArray_t, x: usize, y: usize, src: *const c_void, spitch: usize,
                          width: usize, height: usize, kind: hipMemcpyKind)
    and hipMemcpy2DToArray_spt, streams {
        let to = Operand::Array(&Array::from_handle(dst)?, [x, y, 0]);
        let copy = Copy3d::rows(to, Pitched::new(src, spitch), width, height);
        streams.null()?.copy(&copy.direction(kind.try_into()?), Blocking)
    }

    /// Queues [`hipMemcpy2DToArray`].
    fn hipMemcpy2DToArrayAsync(dst: hipArray_t, x: usize, y: usize, src: *const c_void,
                               spitch: usize, width: usize, height: usize, kind: hipMemcpyKind,
                               stream: hipStream_t)
    and hipMemcpy2DToArrayAsync_spt, streams {
        let to = Operand::Array(&Array::from_handle(dst)?, [x, y, 0]);
        let copy = Copy3d::rows(to, Pitched::new(src, spitch), width, height);
        streams.get(stream)?.copy(&copy.direction(kind.try_into()?), Async)
    }

    /// Copies rows out of an array, from byte `x` of row `y` on.
    fn hipMemcpy2DFromArray(dst: *mut c_void, dpitch: usize, src: hipArray_const_t, x: usize,
                            y: usize, width: usize, height: usize, kind: hipMemcpyKind)
    and hipMemcpy2DFromArray_spt, streams {
        let from = Operand::Array(&Array::from_handle(src)?, [x, y, 0]);
        let copy = Copy3d::rows(Pitched::new(dst, dpitch), from, width, height);
        streams.null()?.copy(&copy.direction(kind.try_into()?), Blocking)
    }

    /// Queues [`hipMemcpy2DFromArray`].
    fn hipMemcpy2DFromArrayAsync(dst: *mut c_void, dpitch: usize, src: hipArray_const_t, x: usize,
                                 y: usize, width: usize, height: usize, kind: hipMemcpyKind,
                                 stream: hipStream_t)
    and hipMemcpy2DFromArrayAsync_spt, streams {
        let from = Operand::Array(&Array::from_handle(src)?, [x, y, 0]);
        let copy = Copy3d::rows(Pitched::new(dst, dpitch), from, width, height);
        streams.get(stream)?.copy(&copy.direction(kind.try_into()?), Async)
    }

    /// Copies rows between arrays.
    fn hipMemcpy2DArrayToArray(dst: hipArray_t, dst_x: usize, dst_y: usize, src: hipArray_const_t,
                               src_x: usize, src_y: usize, width: usize, height: usize,
                               kind: hipMemcpyKind) {
        let to = Operand::Array(&Array::from_handle(dst)?, [dst_x, dst_y, 0]);
        let from = Operand::Array(&Array::from_handle(src)?, [src_x, src_y, 0]);
        let copy = Copy3d::rows(to, from, width, height).direction(kind.try_into()?);
        Streams::Legacy.null()?.copy(&copy, Blocking)
    }
}

/// The copies whose name says their direction.
macro_rules! directed {
    ($($blocking:ident, $queued:ident: $source:ty, $kind:ident;)*) => {$(
        entry! {
            #[doc = concat!("[`hipMemcpy`] with `hipMemcpy", stringify!($kind), "`.")]
            fn $blocking(dst: *mut c_void, src: $source, size: usize) {
                let copy = Copy3d::linear(dst, src, size).direction($kind);
                Streams::Legacy.null()?.copy(&copy, Blocking)
            }

            #[doc = concat!("[`hipMemcpyAsync`] with `hipMemcpy", stringify!($kind), "`.")]
            fn $queued(dst: *mut c_void, src: $source, size: usize, stream: hipStream_t) {
                let copy = Copy3d::linear(dst, src, size).direction($kind);
                Stream::from_handle(stream)?.copy(&copy, Async)
            }
        }
    )*};
}

directed! {
    hipMemcpyHtoD, hipMemcpyHtoDAsync: *const c_void, HostToDevice;
    hipMemcpyDtoH, hipMemcpyDtoHAsync: hipDeviceptr_t, DeviceToHost;
    hipMemcpyDtoD, hipMemcpyDtoDAsync: hipDeviceptr_t, DeviceToDevice;
}
