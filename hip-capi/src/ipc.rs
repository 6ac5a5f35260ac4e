//! Sharing memory and events between processes.

use std::ffi::{c_int, c_uint, c_ulonglong, c_void};
use std::os::fd::{BorrowedFd, IntoRawFd};

use hip::raw::sys::{
    MemAllocationHandleType, MemRangeHandleType, hipDeviceptr_t, hipEvent_t, hipIpcEventHandle_t,
    hipIpcMemHandle_t, hipIpcMemLazyEnablePeerAccess, hipMemAllocationHandleType,
    hipMemGenericAllocationHandle_t, hipMemRangeHandleType,
};
use hip::raw::{self, Device, Event, Import, PhysicalMemory, Result};

use crate::entry::{invalid, null};
use crate::virtual_memory::zero;

fn descriptor_type(kind: hipMemAllocationHandleType) -> Result<()> {
    match kind.try_into()? {
        MemAllocationHandleType::PosixFileDescriptor => Ok(()),
        other => Err(invalid(format!("memory is shared by file descriptor, not by {other:?}"))),
    }
}

entry! {
    /// Gives the handle by which other processes open the device memory at a pointer.
    fn hipIpcGetMemHandle(handle: *mut hipIpcMemHandle_t, pointer: *mut c_void) {
        let handle = out!(handle);
        handle.set(hipIpcMemHandle_t { reserved: raw::export_memory(pointer)?.map(|byte| byte as _) })
    }

    /// Maps another process's memory for the current device.
    fn hipIpcOpenMemHandle(pointer: *mut *mut c_void, handle: hipIpcMemHandle_t, flags: c_uint) {
        let pointer = out!(pointer);
        if flags != hipIpcMemLazyEnablePeerAccess {
            return Err(invalid(format!("`flags` is {flags:#x}, not hipIpcMemLazyEnablePeerAccess")));
        }
        pointer.set(Import::open_raw(Device::current()?, &handle.reserved.map(|byte| byte as _))?)
    }

    /// Undoes one [`hipIpcOpenMemHandle`].
    fn hipIpcCloseMemHandle(pointer: *mut c_void) {
        Import::close(pointer)
    }

    /// Gives the handle by which other processes open an interprocess event.
    fn hipIpcGetEventHandle(handle: *mut hipIpcEventHandle_t, event: hipEvent_t) {
        let handle = out!(handle);
        if event.is_null() {
            return Err(null("event"));
        }
        let bytes = Event::from_handle(event)?.export()?;
        handle.set(hipIpcEventHandle_t { reserved: bytes.map(|byte| byte as _) })
    }

    /// Opens another process's event for the current device.
    fn hipIpcOpenEventHandle(event: *mut hipEvent_t, handle: hipIpcEventHandle_t) {
        let event = out!(event);
        event.set(Event::import(Device::current()?, &handle.reserved.map(|byte| byte as _))?.into_handle())
    }

    /// Gives a new file descriptor for physical memory.
    fn hipMemExportToShareableHandle(
        descriptor: *mut c_void, handle: hipMemGenericAllocationHandle_t,
        kind: hipMemAllocationHandleType, flags: c_ulonglong,
    ) {
        let descriptor = descriptor.cast::<c_int>();
        let descriptor = out!(descriptor);
        zero("flags", flags)?;
        descriptor_type(kind)?;
        descriptor.set(PhysicalMemory::from_handle(handle)?.export()?.into_raw_fd())
    }

    /// Gives a handle to the memory behind a file descriptor, whose number is the pointer's value.
    fn hipMemImportFromShareableHandle(
        handle: *mut hipMemGenericAllocationHandle_t, descriptor: *mut c_void,
        kind: hipMemAllocationHandleType,
    ) {
        let handle = out!(handle);
        let Ok(number @ 1..) = c_int::try_from(descriptor.addr()) else {
            return Err(invalid(format!("{descriptor:p} is not a file descriptor's number")));
        };
        descriptor_type(kind)?;
        handle.set(PhysicalMemory::import(Device::current()?, BorrowedFd::borrow_raw(number))?.into_handle())
    }

    /// Gives a new dma-buf that holds a range of device memory.
    fn hipMemGetHandleForAddressRange(
        descriptor: *mut c_void, pointer: hipDeviceptr_t, size: usize, kind: hipMemRangeHandleType,
        flags: c_ulonglong,
    ) {
        let descriptor = descriptor.cast::<c_int>();
        let descriptor = out!(descriptor);
        MemRangeHandleType::try_from(kind)?;
        zero("flags", flags)?;
        descriptor.set(raw::export_range(pointer, size)?.into_raw_fd())
    }
}
