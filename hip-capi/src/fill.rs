//! Fills.

use std::ffi::{c_int, c_void};

use hip::raw::Completion::{Async, Blocking};
use hip::raw::sys::{hipDeviceptr_t, hipExtent, hipPitchedPtr, hipStream_t};
use hip::raw::{Fill3d, Pattern, Pitched, Stream};

use crate::entry::Streams;

entry! {
    /// Sets `size` bytes to the low byte of `value`.
    fn hipMemset(dst: *mut c_void, value: c_int, size: usize) and hipMemset_spt, streams {
        streams.null()?.fill(&Fill3d::linear(dst, Pattern::U8(value as u8), size), Blocking)
    }

    /// Queues [`hipMemset`].
    fn hipMemsetAsync(dst: *mut c_void, value: c_int, size: usize, stream: hipStream_t)
    and hipMemsetAsync_spt, streams {
        streams.get(stream)?.fill(&Fill3d::linear(dst, Pattern::U8(value as u8), size), Async)
    }

    /// Sets `height` rows of `width` bytes to the low byte of `value`.
    fn hipMemset2D(dst: *mut c_void, pitch: usize, value: c_int, width: usize, height: usize)
    and hipMemset2D_spt, streams {
        let fill = Fill3d::new(Pitched::new(dst, pitch), Pattern::U8(value as u8), [width, height, 1]);
        streams.null()?.fill(&fill, Blocking)
    }

    /// Queues [`hipMemset2D`].
    fn hipMemset2DAsync(dst: *mut c_void, pitch: usize, value: c_int, width: usize, height: usize,
                        stream: hipStream_t)
    and hipMemset2DAsync_spt, streams {
        let fill = Fill3d::new(Pitched::new(dst, pitch), Pattern::U8(value as u8), [width, height, 1]);
        streams.get(stream)?.fill(&fill, Async)
    }

    /// Sets a box of bytes to the low byte of `value`.
    fn hipMemset3D(dst: hipPitchedPtr, value: c_int, extent: hipExtent)
    and hipMemset3D_spt, streams {
        streams.null()?.fill(&Fill3d::from_pitched_ptr(dst, value as u8, extent)?, Blocking)
    }

    /// Queues [`hipMemset3D`].
    fn hipMemset3DAsync(dst: hipPitchedPtr, value: c_int, extent: hipExtent, stream: hipStream_t)
    and hipMemset3DAsync_spt, streams {
        streams.get(stream)?.fill(&Fill3d::from_pitched_ptr(dst, value as u8, extent)?, Async)
    }
}

/// The fills whose name says the size of their element.
macro_rules! sized {
    ($($blocking:ident, $queued:ident: $element:ty, $pattern:expr;)*) => {$(
        entry! {
            /// Sets `count` elements to `value`.
            fn $blocking(dst: hipDeviceptr_t, value: $element, count: usize) {
                Streams::Legacy.null()?.fill(&Fill3d::linear(dst, $pattern(value), count), Blocking)
            }

            #[doc = concat!("Queues [`", stringify!($blocking), "`].")]
            fn $queued(dst: hipDeviceptr_t, value: $element, count: usize, stream: hipStream_t) {
                Stream::from_handle(stream)?.fill(&Fill3d::linear(dst, $pattern(value), count), Async)
            }
        }
    )*};
}

fn word(value: c_int) -> Pattern {
    Pattern::U32(value.cast_unsigned())
}

sized! {
    hipMemsetD8, hipMemsetD8Async: u8, Pattern::U8;
    hipMemsetD16, hipMemsetD16Async: u16, Pattern::U16;
    hipMemsetD32, hipMemsetD32Async: c_int, word;
}

/// Their kin for rows. As in AMD's runtime, and unlike in CUDA, the width is in bytes.
macro_rules! sized_rows {
    ($($blocking:ident, $queued:ident: $element:ty, $pattern:expr;)*) => {$(
        entry! {
            /// Repeats `value` over `height` rows of `width` bytes.
            fn $blocking(dst: hipDeviceptr_t, pitch: usize, value: $element, width: usize,
                         height: usize) {
                let fill = Fill3d::rows(Pitched::new(dst, pitch), $pattern(value), width, height);
                Streams::Legacy.null()?.fill(&fill, Blocking)
            }

            #[doc = concat!("Queues [`", stringify!($blocking), "`].")]
            fn $queued(dst: hipDeviceptr_t, pitch: usize, value: $element, width: usize,
                       height: usize, stream: hipStream_t) {
                let fill = Fill3d::rows(Pitched::new(dst, pitch), $pattern(value), width, height);
                Stream::from_handle(stream)?.fill(&fill, Async)
            }
        }
    )*};
}

sized_rows! {
    hipMemsetD2D8, hipMemsetD2D8Async: u8, Pattern::U8;
    hipMemsetD2D16, hipMemsetD2D16Async: u16, Pattern::U16;
    hipMemsetD2D32, hipMemsetD2D32Async: u32, Pattern::U32;
}
