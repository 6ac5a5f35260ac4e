//! The started ROCr: its agents, its errors and its faults.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::{Arc, OnceLock};

use hip_sys::hsa::*;
use parking_lot::Mutex;

use super::signal::Signal;
use crate::error::{Code, Error, Result};

/// Calls one of the table's functions, and makes its status a `Result` that names the function.
macro_rules! call {
    ($system:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $system.result(stringify!($function), ($system.api.$function)($($argument),*))
    };
}
pub(super) use call;

/// ROCr, which is never shut down.
pub(super) struct System {
    pub(super) api: Api,
    pub(super) cpus: Vec<hsa_agent_t>,
    pub(super) gpus: Vec<hsa_agent_t>,
    /// Ticks of the system's timestamps in a second.
    pub(super) frequency: u64,
    /// Signals that nothing refers to.
    pub(super) spare_signals: Mutex<Vec<Arc<Signal>>>,
    /// The first fault. ROCr reports no memory fault after it, so it stops every device.
    fault: OnceLock<Error>,
}

/// The callback of ROCr's iterators that collects their items.
///
/// # Safety
/// `list` points to a `Vec<T>` that nothing else is using.
unsafe extern "C" fn push<T>(item: T, list: *mut c_void) -> hsa_status_t {
    // SAFETY: the caller vouches for the list.
    unsafe { &mut *list.cast::<Vec<T>>() }.push(item);
    HSA_STATUS_SUCCESS
}

type Visitor<T> = unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t;

/// Collects what `iterate` yields. It must pass on the callback together with its data.
pub(super) fn collect<T>(
    iterate: impl FnOnce(Visitor<T>, *mut c_void) -> Result<()>,
) -> Result<Vec<T>> {
    let mut list = Vec::new();
    iterate(push::<T>, (&raw mut list).cast())?;
    Ok(list)
}

/// Reads an attribute of at most 128 bytes, as a plain value. A narrower one is zero-extended.
pub(super) fn attribute<T: bytemuck::Pod>(
    get: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<T> {
    let mut buffer = [0_u64; 16];
    get(buffer.as_mut_ptr().cast())?;
    Ok(bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&buffer)[..size_of::<T>()]))
}

impl System {
    pub(super) fn start(api: Api) -> Result<&'static Self> {
        let mut system = Self {
            api,
            cpus: Vec::new(),
            gpus: Vec::new(),
            frequency: 0,
            spare_signals: Mutex::default(),
            fault: OnceLock::new(),
        };
        // SAFETY: ROCr is started first, each attribute fits its buffer, and the handler's data is
        // leaked.
        unsafe {
            call!(system, hsa_init())?;
            for agent in collect(|visit, list| call!(system, hsa_iterate_agents(visit, list)))? {
                let kind = HSA_AGENT_INFO_DEVICE;
                match attribute(|out| call!(system, hsa_agent_get_info(agent, kind, out)))? {
                    HSA_DEVICE_TYPE_CPU => system.cpus.push(agent),
                    HSA_DEVICE_TYPE_GPU => system.gpus.push(agent),
                    _ => {}
                }
            }
            let frequency = HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY;
            system.frequency = attribute(|out| call!(system, hsa_system_get_info(frequency, out)))?;
            let system: &'static Self = Box::leak(Box::new(system));
            call!(system, hsa_amd_register_system_event_handler(Some(on_event), system.as_data()))?;
            Ok(system)
        }
    }

    /// What the callbacks take as their data.
    pub(super) fn as_data(&'static self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    #[inline]
    pub(super) fn result(&self, function: &str, status: hsa_status_t) -> Result<()> {
        if status == HSA_STATUS_SUCCESS { Ok(()) } else { Err(self.error(function, status)) }
    }

    #[cold]
    fn error(&self, function: &str, status: hsa_status_t) -> Error {
        let code = match status {
            HSA_STATUS_ERROR_OUT_OF_RESOURCES | HSA_STATUS_ERROR_INVALID_ALLOCATION => {
                Code::OutOfMemory
            }
            HSA_STATUS_ERROR_INVALID_CODE_OBJECT
            | HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
            | HSA_STATUS_ERROR_INVALID_ISA
            | HSA_STATUS_ERROR_INVALID_ISA_NAME
            | HSA_STATUS_ERROR_VARIABLE_UNDEFINED => Code::InvalidImage,
            HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED
            | HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED
            | HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED
            | HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED => Code::NotSupported,
            _ => Code::Unknown,
        };
        Error::new(code, format!("{function} failed: {}", self.describe(status)))
    }

    fn describe(&self, status: hsa_status_t) -> String {
        let mut text = ptr::null();
        // SAFETY: ROCr stores a pointer to a C string or nothing, and needs no `hsa_init` for it.
        unsafe {
            if (self.api.hsa_status_string)(status, &mut text) != 0 || text.is_null() {
                return format!("status {status:#x}");
            }
            CStr::from_ptr(text).to_string_lossy().into_owned()
        }
    }
}

/// Notes a fault. Answering with success is what stops ROCr from aborting the process.
unsafe extern "C" fn on_event(event: *const hsa_amd_event_t, system: *mut c_void) -> hsa_status_t {
    // SAFETY: ROCr passes a valid event, and the data that `start` gave it.
    let (event, system) = unsafe { (&*event, &*system.cast::<System>()) };
    let fault = match event.event_type {
        HSA_AMD_GPU_MEMORY_FAULT_EVENT => {
            // SAFETY: the type says that this member is in use.
            let fault = unsafe { event.info.memory_fault };
            let (address, reasons) = (fault.virtual_address, fault.fault_reason_mask);
            let why = match reasons & HSA_AMD_MEMORY_FAULT_READ_ONLY {
                0 => "which the device cannot reach",
                _ => "which is read-only",
            };
            Error::new(Code::IllegalAddress, format!("a kernel accessed {address:#x}, {why}"))
        }
        HSA_AMD_GPU_HW_EXCEPTION_EVENT => Error::new(Code::LaunchFailure, "the GPU was reset"),
        HSA_AMD_GPU_MEMORY_ERROR_EVENT => {
            Error::new(Code::LaunchFailure, "the GPU was using memory as it was freed")
        }
        _ => return HSA_STATUS_SUCCESS,
    };
    system.fault.get_or_init(|| fault);
    HSA_STATUS_SUCCESS
}

/// Notes that a queue has stopped. Without this callback, ROCr would abort the process.
///
/// # Safety
/// `system` is from [`System::as_data`].
pub(super) unsafe extern "C" fn on_queue_error(
    status: hsa_status_t,
    _: *mut hsa_queue_t,
    system: *mut c_void,
) {
    // SAFETY: the caller vouches for the data.
    let system = unsafe { &*system.cast::<System>() };
    let code = match status {
        HSA_STATUS_ERROR_MEMORY_FAULT | HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION => {
            Code::IllegalAddress
        }
        HSA_STATUS_ERROR_OUT_OF_RESOURCES | HSA_STATUS_ERROR_OUT_OF_REGISTERS => {
            Code::LaunchOutOfResources
        }
        _ => Code::LaunchFailure,
    };
    let message = format!("a kernel stopped its queue: {}", system.describe(status));
    system.fault.get_or_init(|| Error::new(code, message));
}
