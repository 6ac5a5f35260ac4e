//! What the constructors that the compiler emits call, before `main`, to announce device code.

use std::ffi::{c_char, c_int, c_uint, c_void};

use hip::raw::FatBinary;
use hip::raw::sys::{dim3, uint3};

use crate::entry::{given, text};

entry! {
    /// Registers a fat binary, which is not read until it is used.
    fn __hipRegisterFatBinary(wrapper: *const c_void) -> *mut *mut c_void {
        FatBinary::register(wrapper)
    }

    /// Forgets a fat binary whose library is being unloaded.
    fn __hipUnregisterFatBinary(binary: *mut *mut c_void) -> () {
        FatBinary::unregister(binary);
        Ok(())
    }

    /// Makes a host stub stand for a kernel.
    fn __hipRegisterFunction(binary: *mut *mut c_void, stub: *const c_void, _function: *mut c_char,
                             name: *const c_char, _thread_limit: c_uint, _thread: *mut uint3,
                             _block: *mut uint3, _block_size: *mut dim3, _grid_size: *mut dim3,
                             _wave_size: *mut c_int) -> () {
        FatBinary::from_handle(binary)?.add_function(stub, text(name, "name")?);
        Ok(())
    }

    /// Makes a host shadow stand for a device variable.
    fn __hipRegisterVar(binary: *mut *mut c_void, shadow: *mut c_void, name: *mut c_char,
                        _device_name: *mut c_char, _external: c_int, _size: usize,
                        _constant: c_int, _global: c_int) -> () {
        FatBinary::from_handle(binary)?.add_variable(shadow, text(name, "name")?);
        Ok(())
    }

    /// Gives a `__managed__` variable its memory, which host code finds through `pointer`.
    fn __hipRegisterManagedVar(binary: *mut c_void, pointer: *mut *mut c_void, initial: *mut c_void,
                               name: *const c_char, size: usize, alignment: c_uint) -> () {
        let (binary, name) = (FatBinary::from_handle(binary.cast())?, text(name, "name")?);
        let known = given(pointer, "pointer")?;
        out!(pointer).set(binary.add_managed(known, name, initial, size, alignment as usize)?)
    }

    /// Makes a host `texture<>` stand for the device's.
    fn __hipRegisterTexture(binary: *mut *mut c_void, shadow: *mut c_void, name: *mut c_char,
                            _device_name: *mut c_char, _type: c_int, _normalized: c_int,
                            _external: c_int) -> () {
        FatBinary::from_handle(binary)?.add_variable(shadow, text(name, "name")?);
        Ok(())
    }

    /// Makes a host `surface<>` stand for the device's.
    fn __hipRegisterSurface(binary: *mut *mut c_void, shadow: *mut c_void, name: *mut c_char,
                            _device_name: *mut c_char, _type: c_int, _external: c_int) -> () {
        FatBinary::from_handle(binary)?.add_variable(shadow, text(name, "name")?);
        Ok(())
    }
}
