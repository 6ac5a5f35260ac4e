//! Device variables, named by the addresses of their shadows on the host.

use std::ffi::c_void;

use hip::raw::Completion::{Async, Blocking};
use hip::raw::sys::{hipMemcpyKind, hipStream_t};
use hip::raw::{Copy3d, Device, Global};

entry! {
    /// Gives a variable's address on the current device.
    fn hipGetSymbolAddress(address: *mut *mut c_void, symbol: *const c_void) {
        out!(address).set(Global::from_host(Device::current()?, symbol)?.as_ptr())
    }

    /// Gives a variable's size.
    fn hipGetSymbolSize(size: *mut usize, symbol: *const c_void) {
        out!(size).set(Global::from_host(Device::current()?, symbol)?.size())
    }

    /// Copies `size` bytes into a variable, from `offset` on.
    fn hipMemcpyToSymbol(symbol: *const c_void, src: *const c_void, size: usize, offset: usize,
                         kind: hipMemcpyKind)
    and hipMemcpyToSymbol_spt, streams {
        let to = Global::from_host(Device::current()?, symbol)?;
        streams.null()?.copy(&Copy3d::to_symbol(&to, offset, src, size, kind.try_into()?)?, Blocking)
    }

    /// Queues [`hipMemcpyToSymbol`].
    fn hipMemcpyToSymbolAsync(symbol: *const c_void, src: *const c_void, size: usize, offset: usize,
                              kind: hipMemcpyKind, stream: hipStream_t)
    and hipMemcpyToSymbolAsync_spt, streams {
        let to = Global::from_host(Device::current()?, symbol)?;
        streams.get(stream)?.copy(&Copy3d::to_symbol(&to, offset, src, size, kind.try_into()?)?, Async)
    }

    /// Copies `size` bytes out of a variable, from `offset` on.
    fn hipMemcpyFromSymbol(dst: *mut c_void, symbol: *const c_void, size: usize, offset: usize,
                           kind: hipMemcpyKind)
    and hipMemcpyFromSymbol_spt, streams {
        let from = Global::from_host(Device::current()?, symbol)?;
        let copy = Copy3d::from_symbol(dst, &from, offset, size, kind.try_into()?)?;
        streams.null()?.copy(&copy, Blocking)
    }

    /// Queues [`hipMemcpyFromSymbol`].
    fn hipMemcpyFromSymbolAsync(dst: *mut c_void, symbol: *const c_void, size: usize, offset: usize,
                                kind: hipMemcpyKind, stream: hipStream_t)
    and hipMemcpyFromSymbolAsync_spt, streams {
        let from = Global::from_host(Device::current()?, symbol)?;
        let copy = Copy3d::from_symbol(dst, &from, offset, size, kind.try_into()?)?;
        streams.get(stream)?.copy(&copy, Async)
    }
}
