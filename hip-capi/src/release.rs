//! What `libamdhip64.so.6` does differently. Both sonames are linked from this one crate.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use half::f16;
use hip::raw::sys::{hipAccessPolicyWindow, hipKernelNodeAttrValue, hipMemsetParams};
use hip::raw::{Result, VERSION};

use crate::entry::given;

/// The version of HIP 6.4.3.
const VERSION_6: c_int = 60_443_484;

static IS_HIP_6: AtomicBool = AtomicBool::new(false);

/// The constructor of `libamdhip64.so.6` calls this. It is not exported.
#[unsafe(no_mangle)]
extern "C" fn amdhip_act_as_hip_6() {
    IS_HIP_6.store(true, Relaxed);
}

pub(crate) fn is_hip_6() -> bool {
    IS_HIP_6.load(Relaxed)
}

pub(crate) fn version() -> c_int {
    if is_hip_6() { VERSION_6 } else { VERSION }
}

/// Applies a rule that HIP 6 did not have.
pub(crate) fn since_hip_7(check: impl FnOnce() -> Result<()>) -> Result<()> {
    if is_hip_6() { Ok(()) } else { check() }
}

/// HIP 6's `HIP_MEMSET_NODE_PARAMS`.
#[repr(C)]
struct DriverFill {
    dst: *mut c_void,
    pitch: usize,
    value: c_uint,
    element_size: c_uint,
    width: usize,
    height: usize,
}

/// Reads the parameters of a driver-style fill node, which HIP 6 lays out in another order.
///
/// # Safety
/// `params` is null or valid for reading this release's struct.
pub(crate) unsafe fn driver_fill(params: *const hipMemsetParams) -> Result<hipMemsetParams> {
    if !is_hip_6() {
        // SAFETY: the caller vouches for the pointer.
        return unsafe { given(params, "params") };
    }
    // SAFETY: the same.
    let DriverFill { dst, pitch, value, element_size, width, height } =
        unsafe { given(params.cast(), "params") }?;
    Ok(hipMemsetParams { dst, elementSize: element_size, height, pitch, value, width })
}

/// How many bytes a caller's `hipKernelNodeAttrValue` has. HIP 7 padded it.
pub(crate) fn attribute_size() -> usize {
    match is_hip_6() {
        true => size_of::<hipAccessPolicyWindow>(),
        false => size_of::<hipKernelNodeAttrValue>(),
    }
}

/// HIP 6 exports this as `__gnu_h2f_ieee`, for host code whose compiler's library lacks it.
#[unsafe(no_mangle)]
extern "C" fn amdhip_half_to_float(bits: u16) -> f32 {
    f16::from_bits(bits).to_f32()
}

/// HIP 6 exports this as `__gnu_f2h_ieee`.
#[unsafe(no_mangle)]
extern "C" fn amdhip_float_to_half(value: f32) -> u16 {
    f16::from_f32(value).to_bits()
}
