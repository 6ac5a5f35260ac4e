//! A kernel's explicit arguments, in the forms that callers give them.

use std::ffi::c_void;

use hip_sys::{
    HIP_LAUNCH_PARAM_BUFFER_POINTER, HIP_LAUNCH_PARAM_BUFFER_SIZE, HIP_LAUNCH_PARAM_END,
};

use crate::error::{Result, fail};

/// One of a kernel's explicit arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its offset among packed arguments.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Whether the compiler knows it to be a pointer to global memory.
    pub is_pointer: bool,
}

/// The values of a kernel's explicit arguments.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Arguments<'a> {
    /// A pointer to each value.
    Pointers(&'a [*const c_void]),
    /// C's `kernelParams`: a pointer to each value, as many as the kernel takes.
    Raw(*const *const c_void),
    /// The values at their offsets. One that is not wholly inside is zero.
    Packed(&'a [u8]),
}

impl Arguments<'_> {
    /// Reads the `kernelParams` and `extra` of a C launch.
    ///
    /// # Safety
    /// `extra` is null, or a list that ends with `HIP_LAUNCH_PARAM_END` and whose pointers are valid
    /// while the result is used.
    pub unsafe fn from_c(params: *mut *mut c_void, extra: *mut *mut c_void) -> Result<Self> {
        if extra.is_null() {
            return Ok(Self::Raw(params.cast_const().cast()));
        }
        if !params.is_null() {
            fail!(InvalidValue, "a launch takes `kernelParams` or `extra`, not both");
        }
        // SAFETY: each item is read only after those before it have shown that the list goes on.
        unsafe {
            let item = |index| *extra.add(index);
            if item(0) != HIP_LAUNCH_PARAM_BUFFER_POINTER
                || item(2) != HIP_LAUNCH_PARAM_BUFFER_SIZE
                || item(4) != HIP_LAUNCH_PARAM_END
                || item(3).is_null()
            {
                fail!(
                    InvalidValue,
                    "`extra` must hold a buffer pointer, a buffer size and its end"
                );
            }
            if item(1).is_null() {
                return Ok(Self::Packed(&[]));
            }
            let size = item(3).cast::<usize>().read_unaligned();
            Ok(Self::Packed(std::slice::from_raw_parts(item(1).cast(), size)))
        }
    }

    /// # Safety
    /// A [`Self::Raw`] array is null or has `wanted` items.
    #[inline(always)]
    pub(super) unsafe fn check(self, name: &str, wanted: usize) -> Result<()> {
        let pointers = match self {
            Self::Pointers(pointers) => pointers,
            Self::Raw(pointers) if pointers.is_null() => &[],
            // SAFETY: the caller vouches for the length.
            Self::Raw(pointers) => unsafe { std::slice::from_raw_parts(pointers, wanted) },
            Self::Packed([]) => &[],
            Self::Packed(bytes) if wanted == 0 => {
                let size = bytes.len();
                fail!(LaunchOutOfResources, "`{name}` takes no arguments, but got {size} bytes")
            }
            Self::Packed(_) => return Ok(()),
        };
        if pointers.len() != wanted {
            fail!(InvalidValue, "`{name}` takes {wanted} arguments, but got {}", pointers.len());
        }
        if let Some(index) = pointers.iter().position(|pointer| pointer.is_null()) {
            fail!(InvalidValue, "the pointer to argument {index} of `{name}` is null");
        }
        Ok(())
    }
}
