//! Allocation, and what is known about a pointer.

use std::ffi::{c_uint, c_void};
use std::ptr;

use hip::raw::sys::{HostMallocFlags, hipDeviceptr_t, hipPointerAttribute_t};
use hip::raw::{self, Device, Memory, Result};

use crate::entry::{Out, known_flags, optional};

/// Hands new memory to C. Programs test the pointer, so a failure leaves it null.
fn hand_over(pointer: Out<*mut c_void>, make: impl FnOnce(Device) -> Result<Memory>) -> Result<()> {
    pointer.set(ptr::null_mut())?;
    pointer.set(make(Device::current()?)?.into_raw())
}

fn pinned(pointer: Out<*mut c_void>, size: usize, flags: c_uint) -> Result<()> {
    let flags = HostMallocFlags::from_bits_retain(flags);
    hand_over(pointer, |device| Memory::pinned(device, size, flags))
}

entry! {
    /// Allocates memory on the current device.
    fn hipMalloc(pointer: *mut *mut c_void, size: usize) {
        hand_over(out!(pointer), |device| Memory::device(device, size))
    }

    /// Allocates `height` rows of `width` bytes, and gives their pitch.
    fn hipMallocPitch(pointer: *mut *mut c_void, pitch: *mut usize, width: usize, height: usize) {
        let pitch = out!(pitch);
        hand_over(out!(pointer), |device| {
            let (memory, step) = Memory::pitched(device, width, height)?;
            pitch.set(step).map(|()| memory)
        })
    }

    /// Waits for the device, then frees memory.
    fn hipFree(pointer: *mut c_void) {
        Memory::free(pointer)
    }

    /// Allocates pinned host memory.
    fn hipHostMalloc(pointer: *mut *mut c_void, size: usize, flags: c_uint) {
        pinned(out!(pointer), size, flags)
    }

    /// [`hipHostMalloc`], with only the flags that CUDA has and the uncached one.
    fn hipHostAlloc(pointer: *mut *mut c_void, size: usize, flags: c_uint) {
        use HostMallocFlags as F;
        let known = F::PORTABLE | F::MAPPED | F::WRITE_COMBINED | F::UNCACHED;
        pinned(out!(pointer), size, known_flags(flags, known.bits())?)
    }

    /// [`hipHostMalloc`] with no flags.
    fn hipMallocHost(pointer: *mut *mut c_void, size: usize) {
        pinned(out!(pointer), size, 0)
    }

    /// Waits for the device, then frees pinned memory.
    fn hipHostFree(pointer: *mut c_void) {
        Memory::free(pointer)
    }

    /// An older name for [`hipHostFree`].
    fn hipFreeHost(pointer: *mut c_void) {
        Memory::free(pointer)
    }

    /// Gives the flags that pinned memory was allocated with.
    fn hipHostGetFlags(flags: *mut c_uint, host: *mut c_void) {
        out!(flags).set(raw::pinned_flags(host)?.bits())
    }

    /// Gives the address at which kernels reach pinned memory.
    fn hipHostGetDevicePointer(pointer: *mut *mut c_void, host: *mut c_void, flags: c_uint) {
        known_flags(flags, 0)?;
        raw::pinned_flags(host)?;
        out!(pointer).set(raw::pointer_attributes(host)?.devicePointer)
    }

    /// Gives the current device's free and total memory.
    fn hipMemGetInfo(free: *mut usize, total: *mut usize) {
        let info = Device::current()?.memory_info()?;
        optional(free, info.free)?;
        optional(total, info.total)
    }

    /// Gives the start and the size of the allocation that holds a pointer.
    fn hipMemGetAddressRange(base: *mut hipDeviceptr_t, size: *mut usize, pointer: hipDeviceptr_t) {
        let (start, bytes) = raw::address_range(pointer)?;
        optional(base, start)?;
        optional(size, bytes)
    }

    /// Says where a pointer's memory lies.
    fn hipPointerGetAttributes(attributes: *mut hipPointerAttribute_t, pointer: *const c_void) {
        out!(attributes).set(raw::pointer_attributes(pointer)?)
    }
}
