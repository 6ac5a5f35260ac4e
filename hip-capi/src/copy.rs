//! Copies of bytes, of rows and of boxes.

use std::ffi::{c_int, c_void};

use hip::raw::Completion::{Async, Blocking};
use hip::raw::sys::MemcpyKind::{DeviceToDevice, DeviceToHost, HostToDevice};
use hip::raw::sys::{
    HIP_MEMCPY3D, hip_Memcpy2D, hipDeviceptr_t, hipMemcpy3DParms, hipMemcpy3DPeerParms,
    hipMemcpyKind, hipStream_t,
};
use hip::raw::{Copy3d, Pitched, Stream};

use crate::entry::{Streams, given};
use crate::release::{is_hip_6, since_hip_7};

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
        let stream = Stream::from_handle(stream)?;
        if is_hip_6() && stream.is_capturing() {
            return stream.copy(&copy, Async);
        }
        since_hip_7(|| stream.check_host_access())?;
        stream.copy(&copy, Blocking)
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

    /// Copies the rows that `copy` describes.
    fn hipMemcpyParam2D(copy: *const hip_Memcpy2D) {
        Streams::Legacy.null()?.copy(&Copy3d::from_driver_2d(&given(copy, "copy")?)?, Blocking)
    }

    /// Queues [`hipMemcpyParam2D`].
    fn hipMemcpyParam2DAsync(copy: *const hip_Memcpy2D, stream: hipStream_t) {
        Stream::from_handle(stream)?.copy(&Copy3d::from_driver_2d(&given(copy, "copy")?)?, Async)
    }

    /// The same as [`hipMemcpyParam2D`], which needs no alignment either.
    fn hipDrvMemcpy2DUnaligned(copy: *const hip_Memcpy2D) {
        Streams::Legacy.unchecked_null()?.copy(&Copy3d::from_driver_2d(&given(copy, "copy")?)?, Blocking)
    }

    /// Copies the box that `copy` describes.
    fn hipMemcpy3D(copy: *const hipMemcpy3DParms) and hipMemcpy3D_spt, streams {
        streams.null()?.copy(&Copy3d::from_parms(&given(copy, "copy")?)?, Blocking)
    }

    /// Queues [`hipMemcpy3D`].
    fn hipMemcpy3DAsync(copy: *const hipMemcpy3DParms, stream: hipStream_t)
    and hipMemcpy3DAsync_spt, streams {
        streams.get(stream)?.copy(&Copy3d::from_parms(&given(copy, "copy")?)?, Async)
    }

    /// Copies the box that `copy` describes.
    fn hipDrvMemcpy3D(copy: *const HIP_MEMCPY3D) {
        Streams::Legacy.null()?.copy(&Copy3d::from_driver_3d(&given(copy, "copy")?)?, Blocking)
    }

    /// Queues [`hipDrvMemcpy3D`].
    fn hipDrvMemcpy3DAsync(copy: *const HIP_MEMCPY3D, stream: hipStream_t) {
        Stream::from_handle(stream)?.copy(&Copy3d::from_driver_3d(&given(copy, "copy")?)?, Async)
    }

    /// Copies `size` bytes between devices, with or without peer access.
    fn hipMemcpyPeer(dst: *mut c_void, dst_device: c_int, src: *const c_void, src_device: c_int,
                     size: usize) {
        let copy = Copy3d::peer((dst, dst_device), (src, src_device), size)?;
        Streams::Legacy.null()?.copy_between_peers(&copy)
    }

    /// Queues [`hipMemcpyPeer`].
    fn hipMemcpyPeerAsync(dst: *mut c_void, dst_device: c_int, src: *const c_void,
                          src_device: c_int, size: usize, stream: hipStream_t) {
        let copy = Copy3d::peer((dst, dst_device), (src, src_device), size)?;
        Stream::from_handle(stream)?.copy(&copy, Async)
    }

    /// Copies a box between devices, with or without peer access.
    fn hipMemcpy3DPeer(copy: *mut hipMemcpy3DPeerParms) {
        Streams::Legacy.unchecked_null()?.copy(&Copy3d::from_peer_parms(&given(copy, "copy")?)?, Blocking)
    }

    /// Queues [`hipMemcpy3DPeer`].
    fn hipMemcpy3DPeerAsync(copy: *mut hipMemcpy3DPeerParms, stream: hipStream_t) {
        let copy = Copy3d::from_peer_parms(&given(copy, "copy")?)?;
        Stream::from_handle(stream)?.copy(&copy, Async)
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
