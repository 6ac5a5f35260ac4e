//! Allocating, registering and freeing memory.

use std::ffi::{c_uint, c_void};
use std::ptr;

use hip::raw::capture::{check_none_strict, check_unsafe_call};
use hip::raw::sys::{
    HostMallocFlags, HostRegisterFlags, hipDeviceptr_t, hipExtent, hipMemAttachGlobal,
    hipMemAttachHost, hipPitchedPtr,
};
use hip::raw::{self, Device, Memory, Result};

use crate::entry::{Out, invalid, known_flags, optional};
use crate::release::since_hip_7;

/// Hands new memory to C. Programs test the pointer, so a failure leaves it null.
fn hand_over(pointer: Out<*mut c_void>, make: impl FnOnce(Device) -> Result<Memory>) -> Result<()> {
    pointer.set(ptr::null_mut())?;
    pointer.set(make(Device::current()?)?.into_raw())
}

fn pinned(pointer: Out<*mut c_void>, size: usize, flags: c_uint) -> Result<()> {
    let flags = HostMallocFlags::from_bits_retain(flags);
    hand_over(pointer, |device| Memory::pinned(device, size, flags))
}

fn rows(pointer: Out<*mut c_void>, pitch: Out<usize>, width: usize, height: usize) -> Result<()> {
    hand_over(pointer, |device| {
        let (memory, step) = Memory::pitched(device, width, height)?;
        pitch.set(step).map(|()| memory)
    })
}

entry! {
    /// Allocates memory on the current device.
    fn hipMalloc(pointer: *mut *mut c_void, size: usize) {
        check_unsafe_call()?;
        hand_over(out!(pointer), |device| Memory::device(device, size))
    }

    /// Allocates one of the varieties of device memory, or a word for streams to wait on.
    fn hipExtMallocWithFlags(pointer: *mut *mut c_void, size: usize, flags: c_uint) {
        hand_over(out!(pointer), |device| Memory::device_with_flags(device, size, flags))
    }

    /// Allocates `height` rows of `width` bytes, and gives their pitch.
    fn hipMallocPitch(pointer: *mut *mut c_void, pitch: *mut usize, width: usize, height: usize) {
        check_unsafe_call()?;
        rows(out!(pointer), out!(pitch), width, height)
    }

    /// [`hipMallocPitch`], for elements of 4, 8 or 16 bytes.
    fn hipMemAllocPitch(
        pointer: *mut hipDeviceptr_t, pitch: *mut usize, width: usize, height: usize, element: c_uint,
    ) {
        check_unsafe_call()?;
        if width == 0 || height == 0 || ![4, 8, 16].contains(&element) {
            let shape = format!("{height} rows of {width} bytes");
            return Err(invalid(format!("cannot allocate {shape} for elements of {element}")));
        }
        rows(out!(pointer), out!(pitch), width, height)
    }

    /// Allocates slices of pitched rows.
    fn hipMalloc3D(pitched: *mut hipPitchedPtr, extent: hipExtent) {
        check_unsafe_call()?;
        let (pitched, hipExtent { width, height, depth }) = (out!(pitched), extent);
        let (memory, pitch) = Memory::volume(Device::current()?, [width, height, depth])?;
        pitched.set(hipPitchedPtr { ptr: memory.into_raw(), pitch, xsize: width, ysize: height })
    }

    /// Waits for the device, then frees memory.
    fn hipFree(pointer: *mut c_void) {
        check_unsafe_call()?;
        Memory::free(pointer)
    }

    /// Allocates pinned host memory.
    fn hipHostMalloc(pointer: *mut *mut c_void, size: usize, flags: c_uint) {
        check_unsafe_call()?;
        pinned(out!(pointer), size, flags)
    }

    /// [`hipHostMalloc`], with only the flags that CUDA has and the uncached one.
    fn hipHostAlloc(pointer: *mut *mut c_void, size: usize, flags: c_uint) {
        check_unsafe_call()?;
        use HostMallocFlags as F;
        let known = F::PORTABLE | F::MAPPED | F::WRITE_COMBINED | F::UNCACHED;
        pinned(out!(pointer), size, known_flags(flags, known.bits())?)
    }

    /// [`hipHostMalloc`] with no flags.
    fn hipMallocHost(pointer: *mut *mut c_void, size: usize) {
        check_unsafe_call()?;
        pinned(out!(pointer), size, 0)
    }

    /// The driver-style name for [`hipMallocHost`].
    fn hipMemAllocHost(pointer: *mut *mut c_void, size: usize) {
        check_unsafe_call()?;
        pinned(out!(pointer), size, 0)
    }

    /// Waits for the device, then frees pinned memory.
    fn hipHostFree(pointer: *mut c_void) {
        check_unsafe_call()?;
        Memory::free(pointer)
    }

    /// An older name for [`hipHostFree`].
    fn hipFreeHost(pointer: *mut c_void) {
        check_unsafe_call()?;
        Memory::free(pointer)
    }

    /// Lets every device reach a range of the program's own memory.
    fn hipHostRegister(host: *mut c_void, size: usize, flags: c_uint) {
        check_unsafe_call()?;
        let flags = known_flags(flags, HostRegisterFlags::all().bits())?;
        raw::register_host(Device::current()?, host, size, HostRegisterFlags::from_bits_retain(flags))
    }

    /// Waits for the devices, then undoes [`hipHostRegister`].
    fn hipHostUnregister(host: *mut c_void) {
        check_unsafe_call()?;
        raw::unregister_host(host)
    }

    /// Allocates memory that the host and every device use at one address.
    fn hipMallocManaged(pointer: *mut *mut c_void, size: usize, flags: c_uint) {
        since_hip_7(check_unsafe_call)?;
        since_hip_7(check_none_strict)?;
        let pointer = out!(pointer);
        if size == 0 || ![hipMemAttachGlobal, hipMemAttachHost].contains(&flags) {
            return Err(invalid(format!("cannot manage {size} bytes with the flags {flags:#x}")));
        }
        hand_over(pointer, |device| Memory::managed(device, size))
    }

    /// Gives the current device's free and total memory.
    fn hipMemGetInfo(free: *mut usize, total: *mut usize) {
        let info = Device::current()?.memory_info()?;
        optional(free, info.free)?;
        optional(total, info.total)
    }
}
