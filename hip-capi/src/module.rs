//! Modules that a program loads itself.

use std::ffi::{OsStr, c_char, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;

use hip::raw::capture::check_unsafe_call;
use hip::raw::sys::{hipDeviceptr_t, hipFunction_t, hipJitOption, hipModule_t};
use hip::raw::{Code, Device, Error, Function, Module};

use crate::entry::{invalid, optional, text};
use crate::release::since_hip_7;

entry! {
    /// Loads the code object or bundle in a file.
    fn hipModuleLoad(module: *mut hipModule_t, path: *const c_char) {
        let path = OsStr::from_bytes(text(path, "path")?.to_bytes());
        out!(module).set(Module::load_file(Device::current()?, path.as_ref())?.into_handle())
    }

    /// Loads a code object or bundle from memory, which the caller may then reuse.
    fn hipModuleLoadData(module: *mut hipModule_t, image: *const c_void) {
        out!(module).set(Module::load_unsized(Device::current()?, image)?.into_handle())
    }

    /// [`hipModuleLoadData`]. As in AMD's library, the options have no effect.
    fn hipModuleLoadDataEx(module: *mut hipModule_t, image: *const c_void, _count: c_uint,
                           _options: *mut hipJitOption, _values: *mut *mut c_void) {
        out!(module).set(Module::load_unsized(Device::current()?, image)?.into_handle())
    }

    /// [`hipModuleLoadData`], which takes fat binaries too.
    fn hipModuleLoadFatBinary(module: *mut hipModule_t, image: *const c_void) {
        out!(module).set(Module::load_unsized(Device::current()?, image)?.into_handle())
    }

    /// Counts a module's kernels.
    fn hipModuleGetFunctionCount(count: *mut c_uint, module: hipModule_t) {
        let code = if module.is_null() { Code::InvalidHandle } else { Code::NotFound };
        let module = Module::from_handle(module).map_err(|error| Error::new(code, error.message()))?;
        out!(count).set(module.kernel_names()?.len() as c_uint)
    }

    /// Ends a module's handle, and those of its kernels. Launches already queued still run.
    fn hipModuleUnload(module: hipModule_t) {
        since_hip_7(check_unsafe_call)?;
        Module::destroy(module)
    }

    /// Finds a kernel by name.
    fn hipModuleGetFunction(function: *mut hipFunction_t, module: hipModule_t, name: *const c_char) {
        let name = text(name, "name")?.to_string_lossy();
        out!(function).set(Module::from_handle(module)?.function(&name)?.handle())
    }

    /// Gives the handle of the kernel that a host stub stands for.
    fn hipGetFuncBySymbol(function: *mut hipFunction_t, stub: *const c_void) {
        out!(function).set(Function::from_host(Device::current()?, stub)?.handle())
    }

    /// Finds a variable by name, and gives its address, its size or both.
    fn hipModuleGetGlobal(address: *mut hipDeviceptr_t, size: *mut usize, module: hipModule_t,
                          name: *const c_char) {
        if address.is_null() && size.is_null() {
            return Err(invalid("`address` and `size` are both null pointers".into()));
        }
        let name = text(name, "name")?.to_string_lossy();
        let global = Module::from_handle(module)?.global(&name)?;
        optional(address, global.as_ptr())?;
        optional(size, global.size())
    }
}
