//! Kernels' attributes and configuration.

use std::ffi::{c_int, c_void};

use hip::raw::sys::{
    FuncCache, SharedMemConfig, hipFuncAttribute, hipFuncAttributes, hipFuncCache_t,
    hipFunction_attribute, hipFunction_t, hipSharedMemConfig,
};
use hip::raw::{Code, Device, Error, Function, Result};

/// The kernel that a host stub or a function's handle stands for, on the current device.
pub(crate) fn kernel(stub: *const c_void) -> Result<Function> {
    Function::from_host(Device::current()?, stub)
}

/// Some calls look a kernel up as a symbol, and give that code for one that is unknown.
pub(crate) fn as_unknown_symbol(error: Error) -> Error {
    match error.code() {
        Code::InvalidDeviceFunction => Error::new(Code::InvalidSymbol, error.message()),
        _ => error,
    }
}

/// The calls that only give a hint do not load the kernel.
fn not_null(stub: *const c_void) -> Result<()> {
    if stub.is_null() {
        return Err(Error::new(Code::InvalidDeviceFunction, "the kernel is a null pointer"));
    }
    Ok(())
}

entry! {
    /// Gives one attribute of a module's kernel.
    fn hipFuncGetAttribute(value: *mut c_int, attribute: hipFunction_attribute, function: hipFunction_t) {
        out!(value).set(Function::from_handle(function)?.attribute(attribute)?)
    }

    /// Gives all the attributes of a kernel.
    fn hipFuncGetAttributes(attributes: *mut hipFuncAttributes, stub: *const c_void) {
        let attributes = out!(attributes);
        not_null(stub)?;
        let function = kernel(stub).map_err(as_unknown_symbol)?;
        // CUDA programs make this call to have a kernel loaded.
        function.preload()?;
        attributes.set(function.attributes()?)
    }

    /// Checks and notes a hint about a kernel's shared memory.
    fn hipFuncSetAttribute(stub: *const c_void, attribute: hipFuncAttribute, value: c_int) {
        kernel(stub)?.set_attribute(attribute, value)
    }

    /// Checks a preference, which has no effect.
    fn hipFuncSetCacheConfig(stub: *const c_void, config: hipFuncCache_t) {
        not_null(stub)?;
        FuncCache::try_from(config)?;
        Ok(())
    }

    /// Checks a size for shared memory's banks, which has no effect.
    fn hipFuncSetSharedMemConfig(stub: *const c_void, config: hipSharedMemConfig) {
        not_null(stub)?;
        SharedMemConfig::try_from(config)?;
        Ok(())
    }
}
