//! The started ROCr: its agents and its errors.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Arc;

use hip_sys::hsa::*;
use parking_lot::Mutex;
use soft_image::ImageExtension;

use super::health::{Health, on_event};
use super::signal::Signal;
use crate::error::{Code, Error, Result};

/// Calls one of the table's functions, and makes its status a `Result` that names the function.
macro_rules! call {
    ($system:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $system.result(stringify!($function), ($system.api.$function)($($argument),*))
    };
}
pub(super) use call;

/// ROCr as one GPU uses it. It is never shut down.
pub(super) struct System {
    pub(super) api: Api,
    pub(super) cpus: Vec<hsa_agent_t>,
    pub(super) gpus: Vec<hsa_agent_t>,
    /// Ticks of the system's timestamps in a second.
    pub(super) frequency: u64,
    /// Signals that nothing refers to.
    pub(super) spare_signals: Mutex<Vec<Arc<Signal>>>,
    /// The GPU whose signals and faults these are.
    pub(super) gpu: hsa_agent_t,
    pub(super) health: Health,
    /// These are asked once, so that an object is released in the way that it was made.
    pub(super) has_svm: bool,
    pub(super) extension: Option<ImageExtension>,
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
    /// Starts ROCr, and returns one for each GPU.
    pub(super) fn start(api: Api) -> Result<Vec<&'static Self>> {
        let mut system = Self {
            api,
            cpus: Vec::new(),
            gpus: Vec::new(),
            frequency: 0,
            spare_signals: Mutex::default(),
            gpu: hsa_agent_t::default(),
            health: Health::default(),
            has_svm: false,
            extension: None,
        };
        // SAFETY: ROCr is started first, and each attribute fits its buffer.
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
        }
        system.has_svm = system.supports(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED);
        system.extension = system.find_image_extension();
        system.gpus.iter().map(|&gpu| system.for_gpu(gpu)).collect()
    }

    fn for_gpu(&self, gpu: hsa_agent_t) -> Result<&'static Self> {
        let (cpus, gpus) = (self.cpus.clone(), self.gpus.clone());
        let (spare_signals, health) = Default::default();
        let own: &_ = Box::leak(Box::new(Self { cpus, gpus, spare_signals, gpu, health, ..*self }));
        // SAFETY: the handler's data is leaked.
        unsafe { call!(own, hsa_amd_register_system_event_handler(Some(on_event), own.as_data())) }
            .map(|()| own)
    }

    /// What the callbacks take as their data.
    pub(super) fn as_data(&'static self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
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
            _ => match self.check() {
                // A GPU that is lost may fail any call.
                Err(fault) => return fault,
                Ok(()) => Code::Unknown,
            },
        };
        Error::new(code, format!("{function} failed: {}", self.describe(status)))
    }

    pub(super) fn describe(&self, status: hsa_status_t) -> String {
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
