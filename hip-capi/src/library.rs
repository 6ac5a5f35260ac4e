//! Libraries and their kernels, and linking.

use std::ffi::{CStr, OsStr, c_char, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;

use hip::raw::sys::{
    hipJitInputType, hipJitOption, hipKernel_t, hipLibrary_t, hipLibraryOption, hipLinkState_t,
};
use hip::raw::{Code, Device, Error, Library, Link, Result};

use crate::entry::{invalid, null, text};

fn no_jit_options(count: c_uint) -> Result<()> {
    match count {
        0 => Ok(()),
        _ => Err(invalid(format!("a library takes no JIT options, and {count} were given"))),
    }
}

entry! {
    /// Copies an image, to be loaded on a device when a kernel is first asked of it there.
    fn hipLibraryLoadData(library: *mut hipLibrary_t, image: *const c_void,
                          _jit_options: *mut hipJitOption, _jit_values: *mut *mut c_void,
                          jit_count: c_uint, _options: *mut hipLibraryOption,
                          _values: *mut *mut c_void, _count: c_uint) {
        no_jit_options(jit_count)?;
        out!(library).set(Library::load_unsized(image)?)
    }

    /// [`hipLibraryLoadData`], for the image in a file.
    fn hipLibraryLoadFromFile(library: *mut hipLibrary_t, path: *const c_char,
                              _jit_options: *mut hipJitOption, _jit_values: *mut *mut c_void,
                              jit_count: c_uint, _options: *mut hipLibraryOption,
                              _values: *mut *mut c_void, _count: c_uint) {
        no_jit_options(jit_count)?;
        let path = OsStr::from_bytes(text(path, "path")?.to_bytes());
        out!(library).set(Library::load_file(path.as_ref())?)
    }

    /// Ends a library's handle, and those of its kernels. Launches already queued still run.
    fn hipLibraryUnload(library: hipLibrary_t) {
        Library::destroy(library)
    }

    /// Finds a kernel by name, for the current device.
    fn hipLibraryGetKernel(kernel: *mut hipKernel_t, library: hipLibrary_t, name: *const c_char) {
        let name = text(name, "name")?.to_string_lossy();
        out!(kernel).set(Library::from_handle(library)?.kernel(Device::current()?, &name)?)
    }

    /// Counts a library's kernels.
    fn hipLibraryGetKernelCount(count: *mut c_uint, library: hipLibrary_t) {
        let count = out!(count);
        let module = Library::from_handle(library)?.module(Device::current()?)?;
        count.set(module.kernel_names()?.len() as c_uint)
    }

    /// Gives up to `capacity` of a library's kernels, in the order of their names.
    fn hipLibraryEnumerateKernels(kernels: *mut hipKernel_t, capacity: c_uint, library: hipLibrary_t) {
        if kernels.is_null() {
            return Err(null("kernels"));
        }
        let (library, device) = (Library::from_handle(library)?, Device::current()?);
        let names = library.module(device)?.kernel_names()?;
        for (index, name) in names.iter().enumerate().take(capacity as usize) {
            kernels.add(index).write_unaligned(library.kernel(device, name)?);
        }
        Ok(())
    }

    /// Gives the library that a kernel came from.
    fn hipKernelGetLibrary(library: *mut hipLibrary_t, kernel: hipKernel_t) {
        out!(library).set(Library::describe(kernel)?.0)
    }

    /// Gives a kernel's name, which lasts until its library is unloaded.
    fn hipKernelGetName(name: *mut *const c_char, kernel: hipKernel_t) {
        out!(name).set(Library::describe(kernel)?.1)
    }

    /// Begins a link.
    fn hipLinkCreate(count: c_uint, options: *mut hipJitOption, values: *mut *mut c_void,
                     link: *mut hipLinkState_t) {
        out!(link).set(Link::create(count, options, values)?)
    }

    /// Adds a copy of an input. As in AMD's library, its options have no effect.
    fn hipLinkAddData(link: hipLinkState_t, kind: hipJitInputType, data: *mut c_void, size: usize,
                      name: *const c_char, _count: c_uint, _options: *mut hipJitOption,
                      _values: *mut *mut c_void) {
        if data.is_null() || size.cast_signed() <= 0 {
            return Err(Error::new(Code::InvalidImage, format!("{size} bytes at {data:p} are no input")));
        }
        let kind = Link::input_kind(Device::current()?, kind)?;
        let name = if name.is_null() { c"an input" } else { CStr::from_ptr(name) };
        let link = Link::from_handle(link, Code::InvalidHandle)?;
        link.add(kind, name.to_string_lossy().into(), std::slice::from_raw_parts(data.cast(), size).into());
        Ok(())
    }

    /// Adds the input in a file.
    fn hipLinkAddFile(link: hipLinkState_t, kind: hipJitInputType, path: *const c_char,
                      _count: c_uint, _options: *mut hipJitOption, _values: *mut *mut c_void) {
        let code = if link.is_null() { Code::InvalidHandle } else { Code::InvalidValue };
        let (link, kind) = (Link::from_handle(link, code)?, Link::input_kind(Device::current()?, kind)?);
        link.add_file(kind, OsStr::from_bytes(text(path, "path")?.to_bytes()).as_ref())
    }

    /// Links the inputs for the current device. The image lasts until [`hipLinkDestroy`].
    fn hipLinkComplete(link: hipLinkState_t, image: *mut *mut c_void, size: *mut usize) {
        let (image, size) = (out!(image), out!(size));
        let linked = Link::from_handle(link, Code::InvalidValue)?.complete(Device::current()?)?;
        image.set(linked.cast())?;
        size.set(linked.len())
    }

    /// Ends a link.
    fn hipLinkDestroy(link: hipLinkState_t) {
        Link::destroy(link)
    }
}
