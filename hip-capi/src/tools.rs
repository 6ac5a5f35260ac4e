//! What profilers and debuggers ask of the library.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_uint, c_void};
use std::ptr;
use std::sync::Mutex;

use hip::raw::sys::{hipFunction_t, hipStream_t};
use hip::raw::{Code, Error, Function, Result};

use crate::entry::optional;
use crate::function::kernel;

/// The calls that AMD's tracers know, in the order of their numbers, from 1.
const CALLS: &str = include_str!("call_names.txt");

/// The kinds of command that have OpenCL's numbers, from `FIRST_COMMAND` on.
const COMMANDS: &str = "\
    KernelExecution Task NativeKernel CopyDeviceToHost CopyHostToDevice CopyDeviceToDevice \
    ReadImage WriteImage CopyImage CopyImageToBuffer CopyBufferToImage MapBuffer MapImage \
    UnmapMemObject Marker AcquireGLObjects ReleaseGLObjects CopyDeviceToHost2D CopyHostToDevice2D \
    CopyDeviceToDevice2D User Barrier MigrateMemObjects FillBuffer FillImage SvmFree SvmMemcpy \
    SvmMemFill SvmMap SvmUnmap";
const FIRST_COMMAND: u32 = 0x11f0;

/// The `number`th word of `list`, whose first is `first`.
fn word(list: &str, first: u32, number: u32) -> Option<&str> {
    list.split_whitespace().nth(number.checked_sub(first)? as usize)
}

/// A copy that lasts as long as the process, because tools keep these names and never free them.
fn lasting(name: &str) -> *const c_char {
    static NAMES: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());
    let name = CString::new(name).unwrap_or_default();
    let mut names = NAMES.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    names.insert(name.clone());
    names.get(&name).map_or(ptr::null(), |name| name.as_ptr())
}

/// A tool asks between a program's calls, so a failure must not become the program's last error.
fn name_or_null(find: impl FnOnce() -> Result<Function>) -> Result<*const c_char> {
    let function = hip::raw::check_process().and_then(|()| find());
    Ok(function.map_or(ptr::null(), |function| lasting(function.name())))
}

fn no_profiler() -> Result<()> {
    Err(Error::new(Code::NotSupported, "HIP does not support it: set HIP_TRACE_FILE"))
}

entry! {
    /// Names the call that AMD's tracers know by `number`.
    fn hipApiName(number: u32) -> *const c_char {
        Ok(lasting(word(CALLS, 1, number).unwrap_or("unknown")))
    }

    /// Names the kind of command that AMD's tracers know by `number`.
    fn hipGetCmdName(number: u32) -> *const c_char {
        Ok(lasting(match number {
            0 => "InternalMarker",
            0x4501 => "StreamWait",
            0x4502 => "StreamWrite",
            _ => word(COMMANDS, FIRST_COMMAND, number).unwrap_or("Unknown command kind"),
        }))
    }

    /// Gives the name of a module's kernel, or null.
    fn hipKernelNameRef(function: hipFunction_t) -> *const c_char {
        name_or_null(|| Function::from_handle(function))
    }

    /// Gives the name of the kernel that a host stub stands for, or null.
    fn hipKernelNameRefByPtr(stub: *const c_void, _stream: hipStream_t) -> *const c_char {
        name_or_null(|| kernel(stub))
    }

    /// Is not supported, as in AMD's library.
    fn hipProfilerStart() {
        no_profiler()
    }

    /// Is not supported, as in AMD's library.
    fn hipProfilerStop() {
        no_profiler()
    }

    /// Names this library and its release.
    fn amd_dbgapi_get_build_name() -> *const c_char {
        Ok(lasting(concat!("hip-rust ", env!("CARGO_PKG_VERSION"))))
    }

    /// Gives an empty string, as AMD's library does when it is built from a release's archive.
    fn amd_dbgapi_get_git_hash() -> *const c_char {
        Ok(c"".as_ptr())
    }

    /// Gives 0, which marks a build that is not one of AMD's own.
    fn amd_dbgapi_get_build_id() -> usize {
        Ok(0)
    }

    /// Gives an empty precompiled header. A real one suits only the clang that built it.
    fn __hipGetPCH(header: *mut *const c_char, size: *mut c_uint) -> () {
        optional(header, c"".as_ptr())?;
        optional(size, 0)
    }

    /// Has no effect: the callback is never called.
    fn hipRegisterTracerCallback(_callback: *const c_void) -> () {
        Ok(())
    }
}
