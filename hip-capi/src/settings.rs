//! The current device's flags, limits and configuration, and resetting it.

use std::ffi::c_uint;

use hip::raw::capture::check_none_strict;
use hip::raw::sys::{FuncCache, SharedMemConfig, hipFuncCache_t, hipLimit_t, hipSharedMemConfig};
use hip::raw::{Device, Result};

use crate::release::since_hip_7;

pub(crate) fn set_cache(config: hipFuncCache_t) -> Result<()> {
    Device::current()?;
    FuncCache::try_from(config)?;
    since_hip_7(check_none_strict)
}

pub(crate) fn set_banks(config: hipSharedMemConfig) -> Result<()> {
    Device::current()?;
    SharedMemConfig::try_from(config)?;
    since_hip_7(check_none_strict)
}

entry! {
    /// Ends the current device's streams, events, memory and modules, and restores its flags.
    fn hipDeviceReset() {
        Device::current()?.reset()
    }

    /// Sets the current device's flags.
    fn hipSetDeviceFlags(flags: c_uint) {
        Device::current()?.set_flags(flags)
    }

    /// Gives the current device's flags.
    fn hipGetDeviceFlags(flags: *mut c_uint) {
        out!(flags).set(Device::current()?.flags().bits())
    }

    /// Sets one of the current device's limits.
    fn hipDeviceSetLimit(limit: hipLimit_t, bytes: usize) {
        Device::current()?.set_limit(limit, bytes)
    }

    /// Gives one of the current device's limits.
    fn hipDeviceGetLimit(bytes: *mut usize, limit: hipLimit_t) {
        out!(bytes).set(Device::current()?.limit(limit)?)
    }

    /// Checks a preference, which has no effect: gfx code's cache and shared memory are separate.
    fn hipDeviceSetCacheConfig(config: hipFuncCache_t) {
        set_cache(config)
    }

    /// Gives the preference in force, which is always none.
    fn hipDeviceGetCacheConfig(config: *mut hipFuncCache_t) {
        Device::current()?;
        out!(config).set(hipFuncCache_t::hipFuncCachePreferNone)
    }

    /// Checks a size for shared memory's banks, which has no effect.
    fn hipDeviceSetSharedMemConfig(config: hipSharedMemConfig) {
        set_banks(config)
    }

    /// Gives the size of shared memory's banks, which is always four bytes.
    fn hipDeviceGetSharedMemConfig(config: *mut hipSharedMemConfig) {
        Device::current()?;
        out!(config).set(hipSharedMemConfig::hipSharedMemBankSizeFourByte)
    }
}
