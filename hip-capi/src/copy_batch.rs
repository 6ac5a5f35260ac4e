//! Several copies in one call.

use std::ffi::{c_ulonglong, c_void};

use hip::raw::Completion::Async;
use hip::raw::sys::{hipMemcpy3DBatchOp, hipMemcpyAttributes, hipStream_t};
use hip::raw::{Batch, BatchError, Result};

use crate::entry::{Out, invalid, null};
use crate::stream::live;

entry! {
    /// Queues `count` linear copies, or none if one is invalid. Set `i` of the attributes governs the
    /// copies from `starts[i]` on. `failed` gets the index of the copy at fault, or `SIZE_MAX`.
    fn hipMemcpyBatchAsync(dsts: *mut *mut c_void, srcs: *mut *mut c_void, sizes: *mut usize,
                           count: usize, attributes: *mut hipMemcpyAttributes, starts: *mut usize,
                           attribute_count: usize, failed: *mut usize, stream: hipStream_t) {
        let (stream, failed) = (live(stream)?, out!(failed));
        reporting(&failed, || {
            let (dsts, srcs) = (list(dsts, count, "dsts")?, list(srcs, count, "srcs")?);
            let sizes = list(sizes, count, "sizes")?;
            if attribute_count > count {
                Err(invalid(format!("{count} copies have {attribute_count} sets of attributes")))?;
            }
            let starts = list(starts, attribute_count, "starts")?.iter().copied();
            let attributes = list(attributes, attribute_count, "attributes")?.iter().copied();
            let copies = (0..count).map(|i| (dsts[i], srcs[i].cast_const(), sizes[i]));
            stream.copy_all(&Batch::linear(copies, &Vec::from_iter(starts.zip(attributes)))?, Async)
        })
    }

    /// Queues `count` copies of boxes, or none if one is invalid. `failed` gets the index of the
    /// copy at fault, or `SIZE_MAX`.
    fn hipMemcpy3DBatchAsync(count: usize, copies: *mut hipMemcpy3DBatchOp, failed: *mut usize,
                             flags: c_ulonglong, stream: hipStream_t) {
        reporting(&out!(failed), || {
            if flags != 0 {
                Err(invalid(format!("the flags are {flags:#x}, not 0")))?;
            }
            let copies = list(copies, count, "copies")?;
            live(stream)?.copy_all(&Batch::boxes(copies)?, Async)
        })
    }
}

fn reporting(failed: &Out<usize>, run: impl FnOnce() -> Result<(), BatchError>) -> Result<()> {
    let result = run();
    failed.set(result.as_ref().err().and_then(|failure| failure.index).unwrap_or(usize::MAX))?;
    Ok(result?)
}

/// # Safety
/// `first` is null or points to `count` values.
unsafe fn list<'a, T>(first: *const T, count: usize, parameter: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(null(parameter)),
        _ if std::alloc::Layout::array::<T>(count).is_err() => {
            Err(invalid(format!("the size of {count} `{parameter}` overflows")))
        }
        // SAFETY: the caller vouches for the values.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}
