//! Host functions, and waits for and writes of values, in stream order.

use std::ffi::{c_uint, c_void};
use std::ptr::with_exposed_provenance_mut as pointer;

use hip::raw::sys::{
    hipHostFn_t, hipHostNodeParams, hipStream_t, hipStreamBatchMemOpParams, hipStreamCallback_t,
};
use hip::raw::{Code, HostWork, Result, Stream, ValueOp, Word, Work};

use crate::entry::{known_flags, null};

/// AMD's runtime looks at the pointer, then the stream, and then the rest.
///
/// # Safety
/// As for [`Stream::apply`].
unsafe fn apply(stream: hipStream_t, ptr: *mut c_void, operation: Result<ValueOp>) -> Result<()> {
    if ptr.is_null() {
        return Err(null("ptr"));
    }
    // SAFETY: the caller's promise is the same.
    unsafe { Stream::from_handle(stream)?.apply(&[operation?]) }
}

fn wait(ptr: *mut c_void, value: Word, flags: c_uint, mask: u64) -> Result<ValueOp> {
    Ok(ValueOp::wait(ptr, flags.try_into()?, value, mask))
}

entry! {
    /// Calls a function in stream order, with the stream and the device's fault, if it has one.
    fn hipStreamAddCallback(stream: hipStream_t, callback: hipStreamCallback_t,
                            userData: *mut c_void, flags: c_uint)
    and hipStreamAddCallback_spt, streams {
        let callback = callback.ok_or_else(|| null("callback"))?;
        known_flags(flags, 0)?;
        let (handle, data) = (streams.handle(stream).addr(), userData.expose_provenance());
        let stream = streams.get(stream)?;
        stream.check_callback()?;
        stream.on_host(move |earlier| {
            let status = earlier.map_or_else(|error| error.code(), |()| Code::Success);
            callback(pointer(handle), status.into(), pointer(data));
        })
    }

    /// Calls a function in stream order, unless the device has faulted.
    fn hipLaunchHostFunc(stream: hipStream_t, function: hipHostFn_t, userData: *mut c_void)
    and hipLaunchHostFunc_spt, streams {
        let work = Work::from(HostWork::from_c(&hipHostNodeParams { fn_: function, userData })?);
        let stream = streams.get(stream)?;
        if stream.is_capturing() { stream.capture(work) } else { work.run(&stream) }
    }

    /// Holds a stream's later work until a 32-bit word compares with a value.
    fn hipStreamWaitValue32(stream: hipStream_t, ptr: *mut c_void, value: u32, flags: c_uint,
                            mask: u32) {
        apply(stream, ptr, wait(ptr, Word::U32(value), flags, mask.into()))
    }

    /// Holds a stream's later work until a 64-bit word compares with a value.
    fn hipStreamWaitValue64(stream: hipStream_t, ptr: *mut c_void, value: u64, flags: c_uint,
                            mask: u64) {
        apply(stream, ptr, wait(ptr, Word::U64(value), flags, mask))
    }

    /// Writes a 32-bit word in stream order. The flags are ignored.
    fn hipStreamWriteValue32(stream: hipStream_t, ptr: *mut c_void, value: u32, _flags: c_uint) {
        apply(stream, ptr, Ok(ValueOp::write(ptr, Word::U32(value))))
    }

    /// Writes a 64-bit word in stream order. The flags are ignored.
    fn hipStreamWriteValue64(stream: hipStream_t, ptr: *mut c_void, value: u64, _flags: c_uint) {
        apply(stream, ptr, Ok(ValueOp::write(ptr, Word::U64(value))))
    }

    /// Does a list of waits and writes, in order.
    fn hipStreamBatchMemOp(stream: hipStream_t, count: c_uint,
                           paramArray: *mut hipStreamBatchMemOpParams, flags: c_uint) {
        known_flags(flags, 0)?;
        let operations = ValueOp::from_c(paramArray, count as usize)?;
        Stream::from_handle(stream)?.apply(&operations)
    }
}
