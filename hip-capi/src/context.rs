//! Contexts, each of which is another name for a device.

use std::ffi::{c_int, c_uint};

use hip::raw::capture::check_device_wait;
use hip::raw::sys::{hipCtx_t, hipDevice_t, hipFuncCache_t, hipSharedMemConfig};
use hip::raw::{Code, Device, Error};

use crate::entry::{invalid, null, optional};
use crate::release;
use crate::settings;

entry! {
    /// Gives a device's context, and pushes it.
    fn hipCtxCreate(context: *mut hipCtx_t, flags: c_uint, device: hipDevice_t) {
        Device::count()?;
        let device = Device::get(device).map_err(|error| invalid(error.message().into()))?;
        out!(context).set(device.create_context(flags))
    }

    /// Pops a context, if it is the top one.
    fn hipCtxDestroy(context: hipCtx_t) {
        if context.is_null() {
            return Err(null("context"));
        }
        Device::from_context(context).map(Device::destroy_context)
    }

    /// Pushes a context, and makes its device current.
    fn hipCtxPushCurrent(context: hipCtx_t) {
        Device::from_context(context).map(Device::push_context)
    }

    /// Pops the top context.
    fn hipCtxPopCurrent(context: *mut hipCtx_t) {
        optional(context, Device::pop_context()?.context())
    }

    /// Replaces the top context, or pops it if `context` is null.
    fn hipCtxSetCurrent(context: hipCtx_t) {
        let device = (!context.is_null()).then(|| Device::from_context(context)).transpose()?;
        _ = Device::pop_context();
        device.into_iter().for_each(Device::push_context);
        Ok(())
    }

    /// Gives the current device's context.
    fn hipCtxGetCurrent(context: *mut hipCtx_t) {
        out!(context).set(Device::current()?.context())
    }

    /// Gives the current device.
    fn hipCtxGetDevice(device: *mut hipDevice_t) {
        out!(device).set(Device::current()?.ordinal() as hipDevice_t)
    }

    /// Gives the size of shared memory's banks, which is always four bytes.
    fn hipCtxGetSharedMemConfig(config: *mut hipSharedMemConfig) {
        out!(config).set(hipSharedMemConfig::hipSharedMemBankSizeFourByte)
    }

    /// Checks a size for shared memory's banks, which has no effect.
    fn hipCtxSetSharedMemConfig(config: hipSharedMemConfig) {
        settings::set_banks(config)
    }

    /// Gives the cache preference in force, which is always none.
    fn hipCtxGetCacheConfig(config: *mut hipFuncCache_t) {
        out!(config).set(hipFuncCache_t::hipFuncCachePreferNone)
    }

    /// Checks a cache preference, which has no effect.
    fn hipCtxSetCacheConfig(config: hipFuncCache_t) {
        settings::set_cache(config)
    }

    /// Gives the runtime's version. A null context is the current one.
    fn hipCtxGetApiVersion(context: hipCtx_t, version: *mut c_uint) {
        (!context.is_null()).then(|| Device::from_context(context)).transpose()?;
        out!(version).set(release::version() as c_uint)
    }

    /// Gives the current device's flags.
    fn hipCtxGetFlags(flags: *mut c_uint) {
        out!(flags).set(Device::current()?.flags().bits())
    }

    /// Waits for the current device.
    fn hipCtxSynchronize() {
        check_device_wait()?;
        Device::current()?.synchronize()
    }

    /// Gives a device's context.
    fn hipDevicePrimaryCtxRetain(context: *mut hipCtx_t, device: hipDevice_t) {
        let device = Device::get(device)?;
        out!(context).set(device.context())
    }

    /// Only checks the device, because a context lasts as long as the process.
    fn hipDevicePrimaryCtxRelease(device: hipDevice_t) {
        Device::get(device).map(drop)
    }

    /// Leaves the device as it is, on which programs written for AMD's library may rely.
    fn hipDevicePrimaryCtxReset(_device: hipDevice_t) {
        Device::count().map(drop)
    }

    /// Tells whether a device is in use. A primary context has no flags of its own.
    fn hipDevicePrimaryCtxGetState(device: hipDevice_t, flags: *mut c_uint, active: *mut c_int) {
        optional(active, Device::get(device)?.is_active().into())?;
        optional(flags, 0)
    }

    /// Fails, because a primary context exists from the start.
    fn hipDevicePrimaryCtxSetFlags(device: hipDevice_t, _flags: c_uint) {
        let cause = format!("{:?} has its context: use hipSetDeviceFlags", Device::get(device)?);
        Err(Error::new(Code::ContextAlreadyInUse, cause))
    }
}
