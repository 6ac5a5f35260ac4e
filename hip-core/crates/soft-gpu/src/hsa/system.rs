//! Starting and stopping, facts about the system, and system events.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::hsa::*;

use super::entry::{Callback, Info, USERS, UserData, entry, guard, require};
use crate::runtime::{Devices, Runtime};
use crate::{clock, events};

/// How many devices the runtime starts with.
pub(super) static DEVICES: OnceLock<Devices> = OnceLock::new();

pub(super) extern "C" fn hsa_init() -> hsa_status_t {
    guard(|| {
        Runtime::start(*DEVICES.get_or_init(Devices::default))?;
        let counted = USERS.fetch_update(Relaxed, Relaxed, |users| users.checked_add(1));
        counted.map(drop).map_err(|_| HSA_STATUS_ERROR_REFCOUNT_OVERFLOW)
    })
}

pub(super) extern "C" fn hsa_shut_down() -> hsa_status_t {
    let counted = USERS.fetch_update(Relaxed, Relaxed, |users| users.checked_sub(1));
    counted.map_or(HSA_STATUS_ERROR_NOT_INITIALIZED, |_| HSA_STATUS_SUCCESS)
}

/// The bit set of the extensions that the system, or a GPU, supports.
pub(super) fn extensions() -> [u8; 128] {
    let mut bits = [0; 128];
    for extension in [HSA_EXTENSION_IMAGES, HSA_EXTENSION_AMD_PROFILER] {
        bits[extension as usize / 8] |= 1 << (extension % 8);
    }
    bits
}

/// Puts at most `len` bytes of a table of function pointers.
fn put_functions<T>(table: Info, len: usize, functions: &T) -> crate::Result<()> {
    let (start, len) = (std::ptr::from_ref(functions).cast(), len.min(size_of::<T>()));
    // SAFETY: the table is made of pointers, with no padding between them.
    table.put_bytes(unsafe { std::slice::from_raw_parts(start, len) })
}

entry! {
    fn hsa_system_get_info(_, attribute: u32, value: Info) {
        match attribute {
            HSA_SYSTEM_INFO_VERSION_MAJOR | HSA_SYSTEM_INFO_VERSION_MINOR => value.put(1u16),
            HSA_SYSTEM_INFO_TIMESTAMP => value.put(clock::now()),
            HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY => value.put(clock::FREQUENCY),
            HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT => value.put(u64::MAX),
            HSA_SYSTEM_INFO_ENDIANNESS => value.put(HSA_ENDIANNESS_LITTLE),
            HSA_SYSTEM_INFO_MACHINE_MODEL => value.put(HSA_MACHINE_MODEL_LARGE),
            HSA_SYSTEM_INFO_EXTENSIONS => value.put(extensions()),
            HSA_AMD_SYSTEM_INFO_BUILD_VERSION => {
                value.put(concat!("soft-gpu ", env!("CARGO_PKG_VERSION"), "\0").as_ptr())
            }
            HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED
            | HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED => value.put(true),
            HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT
            | HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED
            | HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED
            | HSA_AMD_SYSTEM_INFO_XNACK_ENABLED => value.put(false),
            HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR => value.put(HSA_AMD_INTERFACE_VERSION_MAJOR as u16),
            HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR => value.put(HSA_AMD_INTERFACE_VERSION_MINOR as u16),
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }

    fn hsa_system_get_major_extension_table(_, extension: u16, major: u16, len: usize, table: Info) {
        require(len != 0)?;
        match (u32::from(extension), major) {
            (HSA_EXTENSION_AMD_LOADER, 1) => put_functions(table, len, &super::loader::EXTENSION),
            (HSA_EXTENSION_IMAGES, 1) => put_functions(table, len, &super::IMAGE_API),
            (_, 1) if extension == soft_image::IMAGE_EXTENSION => {
                put_functions(table, len, &super::image::EXTENSION)
            }
            _ => Err(HSA_STATUS_ERROR),
        }
    }

    fn hsa_amd_register_system_event_handler(
        _, callback: Callback<hsa_amd_system_event_callback_t>, data: UserData,
    ) {
        let callback = callback.0.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
        // SAFETY: the program gave this callback and its data for this purpose.
        let call = move |event: &_| unsafe { callback(event, data.get()) } == HSA_STATUS_SUCCESS;
        events::on_system_event(Box::new(call));
        Ok(())
    }
}

/// Like ROCr's, this works before `hsa_init`, so that its failure can be explained.
pub(super) unsafe extern "C" fn hsa_status_string(
    status: hsa_status_t,
    text: *mut *const c_char,
) -> hsa_status_t {
    // SAFETY: HSA requires the pointer to be null or valid.
    match (describe(status), unsafe { text.as_mut() }) {
        (Some(description), Some(text)) => *text = description.as_ptr().cast(),
        _ => return HSA_STATUS_ERROR_INVALID_ARGUMENT,
    }
    HSA_STATUS_SUCCESS
}

/// Describes the statuses that this agent gives.
fn describe(status: hsa_status_t) -> Option<&'static CStr> {
    macro_rules! descriptions {
        ($($status:ident $text:literal)*) => {
            match status {
                $($status => concat!(stringify!($status), ": ", $text, "\0"),)*
                _ => return None,
            }
        };
    }
    let text = descriptions! {
        HSA_STATUS_SUCCESS "no error"
        HSA_STATUS_INFO_BREAK "a callback ended the iteration"
        HSA_STATUS_ERROR "the call failed"
        HSA_STATUS_ERROR_INVALID_ARGUMENT "an argument breaks the call's rules"
        HSA_STATUS_ERROR_INVALID_QUEUE_CREATION "the agent has no such queues"
        HSA_STATUS_ERROR_INVALID_ALLOCATION "no such memory exists or can exist"
        HSA_STATUS_ERROR_INVALID_AGENT "no suitable agent has this handle"
        HSA_STATUS_ERROR_INVALID_SIGNAL "no signal has this handle"
        HSA_STATUS_ERROR_INVALID_QUEUE "no queue has this address"
        HSA_STATUS_ERROR_OUT_OF_RESOURCES "memory or threads ran out"
        HSA_STATUS_ERROR_INVALID_PACKET_FORMAT "a packet is malformed"
        HSA_STATUS_ERROR_RESOURCE_FREE "it is still in use"
        HSA_STATUS_ERROR_NOT_INITIALIZED "hsa_init has not been called"
        HSA_STATUS_ERROR_REFCOUNT_OVERFLOW "hsa_init has been called too often"
        HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS "the arguments contradict each other"
        HSA_STATUS_ERROR_INVALID_ISA "no instruction set has this handle"
        HSA_STATUS_ERROR_INVALID_CODE_OBJECT "the code is damaged or is not loaded"
        HSA_STATUS_ERROR_INVALID_EXECUTABLE "no executable has this handle"
        HSA_STATUS_ERROR_FROZEN_EXECUTABLE "the executable can no longer change"
        HSA_STATUS_ERROR_INVALID_SYMBOL_NAME "no symbol has this name"
        HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED "a symbol is defined twice"
        HSA_STATUS_ERROR_VARIABLE_UNDEFINED "the code needs a symbol that nothing defines"
        HSA_STATUS_ERROR_EXCEPTION "a kernel trapped"
        HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL "no symbol has this handle"
        HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER "no reader has this handle"
        HSA_STATUS_ERROR_INVALID_MEMORY_POOL "no suitable pool has this handle"
        HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION "a kernel's access is misaligned or outside its scratch memory"
        HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION "a kernel has an instruction that cannot be run"
        HSA_STATUS_ERROR_MEMORY_FAULT "a kernel touched memory that it may not"
        HSA_STATUS_ERROR_NOT_SUPPORTED "the software GPU does not do this"
        HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED "images cannot have this format"
        HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED "images cannot have this size"
        HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED "the image cannot have this pitch"
    };
    CStr::from_bytes_with_nul(text.as_bytes()).ok()
}
