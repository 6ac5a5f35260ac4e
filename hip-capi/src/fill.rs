//! Fills.

use std::ffi::{c_int, c_void};

use hip::raw::Completion::{Async, Blocking};
use hip::raw::sys::{hipDeviceptr_t, hipStream_t};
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
