//! Pools, and allocation in the order of a stream.

use std::borrow::Cow;
use std::ffi::{c_int, c_uint, c_void};
use std::os::fd::{BorrowedFd, IntoRawFd};

use hip::raw::sys::{
    MemAllocationHandleType, MemLocationType, MemPoolAttr, hipMemAccessDesc, hipMemAccessFlags,
    hipMemAllocationHandleType, hipMemLocation, hipMemPool_t, hipMemPoolAttr, hipMemPoolProps,
    hipMemPoolPtrExportData, hipStream_t,
};
use hip::raw::{Code, Device, Error, Memory, Pool, Result, Stream, capture};

use crate::entry::{given, invalid, known_flags, null};
use crate::release::{is_hip_6, since_hip_7};

/// Whether the attribute is an `int`. The others are 64 bits wide.
fn is_policy(attribute: MemPoolAttr) -> bool {
    use MemPoolAttr as A;
    matches!(
        attribute,
        A::ReuseFollowEventDependencies
            | A::ReuseAllowOpportunistic
            | A::ReuseAllowInternalDependencies
    )
}

/// For the calls that count a missing device as an invalid value.
fn device_or_invalid(ordinal: c_int) -> Result<Device> {
    Pool::locate(hipMemLocation { type_: MemLocationType::Device.into(), id: ordinal })
}

/// The stream of a call that the capture of another blocking stream forbids.
fn ordering_stream(stream: hipStream_t) -> Result<Cow<'static, Stream>> {
    let stream = Stream::from_handle(stream)?;
    if !stream.is_capturing() && stream.device().has_blocking_capture() {
        let cause = format!("another stream of {:?} is capturing", stream.device());
        return Err(Error::new(Code::StreamCaptureUnsupported, cause));
    }
    Ok(stream)
}

/// Checks the arguments that say how a pool is shared.
fn check_sharing(handle_type: hipMemAllocationHandleType, flags: c_uint) -> Result<()> {
    known_flags(flags, 0)?;
    match handle_type.try_into()? {
        MemAllocationHandleType::PosixFileDescriptor => Ok(()),
        other => Err(invalid(format!("a pool is shared by file descriptor, not by {other:?}"))),
    }
}

entry! {
    /// Allocates from the current pool of the stream's device, for the stream's later work.
    fn hipMallocAsync(pointer: *mut *mut c_void, size: usize, stream: hipStream_t) {
        let pointer = out!(pointer);
        pointer.set(std::ptr::null_mut())?;
        let stream = ordering_stream(stream)?;
        pointer.set(stream.device().pool().allocate_raw(&stream, size)?)
    }

    /// Allocates from a pool, for the stream's later work.
    fn hipMallocFromPoolAsync(pointer: *mut *mut c_void, size: usize, pool: hipMemPool_t, stream: hipStream_t) {
        let (pointer, pool) = (out!(pointer), Pool::from_handle(pool)?);
        pointer.set(std::ptr::null_mut())?;
        pointer.set(pool.allocate_raw(&*Stream::from_handle(stream)?, size)?)
    }

    /// Frees memory after the stream's earlier work.
    fn hipFreeAsync(pointer: *mut c_void, stream: hipStream_t) {
        if pointer.is_null() && is_hip_6() {
            return Err(null("pointer"));
        }
        Memory::free_async(pointer, &*ordering_stream(stream)?)
    }

    /// Makes a pool.
    fn hipMemPoolCreate(pool: *mut hipMemPool_t, properties: *const hipMemPoolProps) {
        let pool = out!(pool);
        let made = Pool::with_properties(&given(properties, "properties")?)?;
        since_hip_7(capture::check_none_strict)?;
        pool.set(made.handle())
    }

    /// Ends a pool. Its allocations stay valid until they are freed.
    fn hipMemPoolDestroy(pool: hipMemPool_t) {
        Pool::from_handle(pool).and_then(|_| since_hip_7(capture::check_none_strict))?;
        Pool::destroy(pool)
    }

    /// Gives back memory that nothing uses, and keeps at least `keep` bytes.
    fn hipMemPoolTrimTo(pool: hipMemPool_t, keep: usize) {
        Pool::from_handle(pool).map(|pool| pool.trim(keep))
    }

    /// Changes a setting of a pool, or resets a high mark.
    fn hipMemPoolSetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void) {
        let (pool, attribute) = (Pool::from_handle(pool)?, attribute.try_into()?);
        let value = match is_policy(attribute) {
            true => given::<u32>(value.cast(), "value")?.into(),
            false => given::<u64>(value.cast(), "value")?,
        };
        pool.set_attribute(attribute, value)
    }

    /// Gives a setting or a counter of a pool.
    fn hipMemPoolGetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: *mut c_void) {
        let (pool, attribute) = (Pool::from_handle(pool)?, attribute.try_into()?);
        let answer = pool.attribute(attribute)?;
        if is_policy(attribute) {
            let value = value.cast();
            return out!(value).set(answer as c_int);
        }
        let value = value.cast();
        out!(value).set(answer)
    }

    /// Lets other devices use a pool's memory.
    fn hipMemPoolSetAccess(pool: hipMemPool_t, grants: *const hipMemAccessDesc, count: usize) {
        Pool::from_handle(pool)?.set_access(&Pool::grants_from_c(grants, count)?)
    }

    /// Gives a device's access to a pool's memory.
    fn hipMemPoolGetAccess(flags: *mut hipMemAccessFlags, pool: hipMemPool_t, location: *mut hipMemLocation) {
        let device = Pool::locate(given(location, "location")?)?;
        out!(flags).set(Pool::from_handle(pool)?.access(device).into())
    }

    /// Gives a new file descriptor, by which another process imports a pool.
    fn hipMemPoolExportToShareableHandle(
        descriptor: *mut c_void, pool: hipMemPool_t, handle_type: hipMemAllocationHandleType, flags: c_uint,
    ) {
        check_sharing(handle_type, flags)?;
        let descriptor = descriptor.cast();
        out!(descriptor).set(Pool::from_handle(pool)?.export()?.into_raw_fd())
    }

    /// Opens a pool by a file descriptor, which is given in place of a pointer.
    fn hipMemPoolImportFromShareableHandle(
        pool: *mut hipMemPool_t, descriptor: *mut c_void, handle_type: hipMemAllocationHandleType, flags: c_uint,
    ) {
        check_sharing(handle_type, flags)?;
        match descriptor.addr() as c_int {
            file @ 1.. => out!(pool).set(Pool::import(BorrowedFd::borrow_raw(file))?.handle()),
            file => Err(invalid(format!("{file} is not a pool's file descriptor"))),
        }
    }

    /// Gives what another process imports an allocation by.
    fn hipMemPoolExportPointer(data: *mut hipMemPoolPtrExportData, pointer: *mut c_void) {
        out!(data).set(hipMemPoolPtrExportData { reserved: Pool::export_pointer(pointer)? })
    }

    /// Opens an exported allocation, until it is freed here.
    fn hipMemPoolImportPointer(pointer: *mut *mut c_void, pool: hipMemPool_t, data: *mut hipMemPoolPtrExportData) {
        out!(pointer).set(Pool::from_handle(pool)?.import_pointer(&given(data, "data")?.reserved)?)
    }

    /// Gives the pool that a device starts with.
    fn hipDeviceGetDefaultMemPool(pool: *mut hipMemPool_t, device: c_int) {
        out!(pool).set(Device::get(device)?.default_pool().handle())
    }

    /// Gives the pool that `hipMallocAsync` uses on a device.
    fn hipDeviceGetMemPool(pool: *mut hipMemPool_t, device: c_int) {
        out!(pool).set(device_or_invalid(device)?.pool().handle())
    }

    /// Chooses the pool that `hipMallocAsync` uses on a device.
    fn hipDeviceSetMemPool(device: c_int, pool: hipMemPool_t) {
        let (device, pool) = (device_or_invalid(device)?, Pool::from_handle(pool)?);
        since_hip_7(capture::check_none_strict)?;
        device.set_pool(&pool)
    }
}
