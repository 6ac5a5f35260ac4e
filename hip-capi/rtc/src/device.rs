//! Asks the process's HIP runtime for the current device's target.

use std::ffi::{CStr, c_int};
use std::mem::{ManuallyDrop, MaybeUninit};

use hip_sys::{hipDeviceProp_t, hipError_t};
use libloading::os::unix::{Library, RTLD_LAZY};

const GET_DEVICE: &[u8] = b"hipGetDevice";
type GetDevice = unsafe extern "C" fn(*mut c_int) -> hipError_t;
type GetProperties = unsafe extern "C" fn(*mut hipDeviceProp_t, c_int) -> hipError_t;

pub(crate) fn current_target() -> rtc::Result<String> {
    ask_runtime().map_err(|cause| {
        rtc::Error::Invalid(format!("no device gives a target ({cause}); pass --offload-arch"))
    })
}

/// The runtime that the program is linked with or has opened, or else the one that a soname finds.
fn runtime() -> Result<Library, libloading::Error> {
    let program = Library::this();
    // SAFETY: the symbol is not used, and HIP's libraries start nothing when they are loaded.
    unsafe {
        if program.get::<GetDevice>(GET_DEVICE).is_ok() {
            return Ok(program);
        }
        let open = |flags| {
            Library::open(Some("libamdhip64.so.7"), flags)
                .or_else(|error| Library::open(Some("libamdhip64.so.6"), flags).or(Err(error)))
        };
        open(RTLD_LAZY | libc::RTLD_NOLOAD).or_else(|_| open(RTLD_LAZY))
    }
}

fn ask_runtime() -> Result<String, Box<dyn std::error::Error>> {
    // A runtime that has started must stay loaded.
    let hip = ManuallyDrop::new(runtime()?);
    let check = |code| (code == hipError_t::hipSuccess).then_some(()).ok_or(format!("{code:?}"));
    let (mut device, mut properties) = (0, MaybeUninit::zeroed());
    // SAFETY: the signatures are those of HIP's headers. Zeros are valid properties, and the name
    // in them ends with a NUL.
    unsafe {
        check(hip.get::<GetDevice>(GET_DEVICE)?(&mut device))?;
        let get_properties = hip.get::<GetProperties>(b"hipGetDevicePropertiesR0600")?;
        check(get_properties(properties.as_mut_ptr(), device))?;
        Ok(CStr::from_ptr(properties.assume_init_ref().gcnArchName.as_ptr())
            .to_string_lossy()
            .into())
    }
}
