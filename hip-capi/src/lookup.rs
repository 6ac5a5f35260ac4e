//! Finding this library's functions by name.

use std::ffi::{CStr, CString, c_char, c_int, c_ulonglong, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use hip::raw::Result;
use hip::raw::sys::{
    hipDriverEntryPointQueryResult, hipDriverProcAddressQueryResult, hipEnableDefault,
    hipEnablePerThreadDefaultStream,
};

use crate::entry::{Out, Streams, invalid, optional, text};

const PER_THREAD: u64 = hipEnablePerThreadDefaultStream as u64;

/// The shared object that holds `address`.
fn object_of(address: *const c_void) -> Option<libc::Dl_info> {
    let mut object = MaybeUninit::uninit();
    // SAFETY: `dladdr` does not dereference the address, and fills `object` if it succeeds.
    unsafe { (libc::dladdr(address, object.as_mut_ptr()) != 0).then(|| object.assume_init()) }
}

/// A function of this library, and not of one that it depends on.
fn export(name: &[u8], suffix: &[u8]) -> Option<*mut c_void> {
    let name = CString::new([name, suffix].concat()).ok()?;
    let own = object_of(object_of as *const c_void)?;
    // SAFETY: the library is loaded already, so no code runs, and it stays loaded after the close.
    let address = unsafe {
        let open = |file| NonNull::new(libc::dlopen(file, libc::RTLD_LAZY | libc::RTLD_NOLOAD));
        // The static library is part of the program, which `dlopen` knows by no name.
        let library = open(own.dli_fname).or_else(|| open(ptr::null()))?.as_ptr();
        let address = libc::dlsym(library, name.as_ptr());
        libc::dlclose(library);
        address
    };
    (object_of(address)?.dli_fbase == own.dli_fbase).then_some(address)
}

/// Stores the function `name`, or its variant with `suffix`. Both kinds of status are 0 for found
/// and 1 for not found.
///
/// # Safety
/// `status` is null or valid for writing.
unsafe fn look_up(
    name: &CStr,
    suffix: &[u8],
    flags: u64,
    function: Out<*mut c_void>,
    status: *mut u32,
) -> Result<()> {
    if flags > PER_THREAD {
        return Err(invalid(format!("the flags {flags:#x} name no default stream")));
    }
    let twin: &[u8] = if flags == PER_THREAD { b"_spt" } else { suffix };
    let found = [twin, suffix].into_iter().find_map(|suffix| export(name.to_bytes(), suffix));
    function.set(found.unwrap_or_default())?;
    // SAFETY: the caller vouches for the pointer.
    unsafe { optional(status, found.is_none().into()) }?;
    found.map(drop).ok_or_else(|| invalid(format!("the library has no function {name:?}")))
}

entry! {
    /// Finds a function as a program built for `version` would call it. HIP 7.2 is 702, or the
    /// number that `hipDriverGetVersion` gives.
    fn hipGetProcAddress(name: *const c_char, function: *mut *mut c_void, version: c_int, flags: u64,
                         status: *mut hipDriverProcAddressQueryResult) {
        let name = text(name, "name")?;
        let version = if version >= 10_000_000 { version / 100_000 } else { version };
        let renamed = version >= 600 && [c"hipGetDeviceProperties", c"hipChooseDevice"].contains(&name);
        look_up(name, if renamed { b"R0600" } else { b"" }, flags, out!(function), status.cast())
    }

    /// Finds a function by its exported name.
    fn hipGetDriverEntryPoint(name: *const c_char, function: *mut *mut c_void, flags: c_ulonglong,
                              status: *mut hipDriverEntryPointQueryResult)
    and hipGetDriverEntryPoint_spt, streams {
        let own = streams == Streams::PerThread && flags == u64::from(hipEnableDefault);
        let flags = if own { PER_THREAD } else { flags };
        look_up(text(name, "name")?, b"", flags, out!(function), status.cast())
    }
}
