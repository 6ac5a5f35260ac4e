//! The C boundary: checked arguments in, a status out, and no panic across it.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use hip_sys::hsa::*;

use crate::Result;
use crate::memory::Pool;
use crate::runtime::{Agent, Device, Runtime};
use crate::signal::Signal;

/// How many more calls there have been of `hsa_init` than of `hsa_shut_down`.
pub(super) static USERS: AtomicU32 = AtomicU32::new(0);

/// Defines C functions that return a status. The first parameter names the runtime, and each of
/// the others is converted from its C type by [`Argument`].
macro_rules! entry {
    ($(fn $name:ident($runtime:pat $(, $argument:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        pub(super) unsafe extern "C" fn $name(
            $($argument: <$type as $crate::hsa::entry::Argument>::C),*
        ) -> hsa_status_t {
            $crate::hsa::entry::with_runtime(|runtime| {
                $(
                    // SAFETY: HSA requires the caller to pass pointers that are null or valid.
                    let $argument: $type = unsafe {
                        $crate::hsa::entry::Argument::new(runtime, $argument)
                    }?;
                )*
                let $runtime = runtime;
                $body
            })
        }
    )*};
}
pub(super) use entry;

pub(super) fn guard(body: impl FnOnce() -> Result<()>) -> hsa_status_t {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(HSA_STATUS_ERROR));
    result.err().unwrap_or(HSA_STATUS_SUCCESS)
}

pub(super) fn with_runtime(body: impl FnOnce(&'static Runtime) -> Result<()>) -> hsa_status_t {
    let runtime = Runtime::get().filter(|_| USERS.load(Ordering::Relaxed) != 0);
    guard(|| body(runtime.ok_or(HSA_STATUS_ERROR_NOT_INITIALIZED)?))
}

/// Fails with `HSA_STATUS_ERROR_INVALID_ARGUMENT` unless `condition` holds.
pub(super) fn require(condition: bool) -> Result<()> {
    condition.then_some(()).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)
}

/// A parameter's checked form.
pub(super) trait Argument: Sized {
    type C;

    /// # Safety
    /// If `raw` is a pointer, it is null or valid for its use until the call returns.
    unsafe fn new(runtime: &'static Runtime, raw: Self::C) -> Result<Self>;
}

/// Implements [`Argument`] for types whose conversion is safe.
macro_rules! convert {
    ($($(<$generic:ident>)? for $type:ty, from $c:ty: |$runtime:pat_param, $raw:ident| $body:expr;)*) => {$(
        impl$(<$generic>)? Argument for $type {
            type C = $c;

            unsafe fn new($runtime: &'static Runtime, $raw: $c) -> Result<Self> {
                $body
            }
        }
    )*};
}

macro_rules! unchanged {
    ($($type:ty),*) => { convert! { $(for $type, from $type: |_, raw| Ok(raw);)* } };
}

unchanged!(bool, u16, u32, i32, u64, i64, usize, hsa_amd_vmem_alloc_handle_t);
unchanged!(hsa_isa_t, hsa_executable_t, hsa_executable_symbol_t, hsa_code_object_reader_t);
unchanged!(hsa_signal_t, hsa_loaded_code_object_t, hsa_ext_image_t, hsa_ext_sampler_t);

convert! {
    <T> for *const T, from *const T: |_, raw| Ok(raw);
    <T> for *mut T, from *mut T: |_, raw| Ok(raw);
    <F> for Callback<F>, from F: |_, raw| Ok(Callback(raw));
    <T> for Out<T>, from *mut T: |_, raw| NonNull::new(raw).map(Out).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT);
    <T> for Option<Out<T>>, from *mut T: |_, raw| Ok(NonNull::new(raw).map(Out));
    for UserData, from *mut c_void: |_, raw| Ok(UserData(raw as usize));
    for Agent, from hsa_agent_t: |runtime, raw| runtime.agent(raw);
    for &'static Device, from hsa_agent_t: |runtime, raw| {
        runtime.agent(raw)?.device().ok_or(HSA_STATUS_ERROR_INVALID_AGENT)
    };
    for &'static Signal, from hsa_signal_t: |runtime, raw| runtime.signals.get(raw);
    for Pool, from hsa_amd_memory_pool_t: |runtime, raw| {
        let mut pools = runtime.agents().flat_map(Pool::all);
        pools.find(|pool| pool.handle().handle == raw.handle).ok_or(HSA_STATUS_ERROR_INVALID_MEMORY_POOL)
    };
}

/// The value behind a pointer that may not be null.
pub(super) struct In<T>(pub(super) T);

impl<T: Copy> Argument for In<T> {
    type C = *const T;

    unsafe fn new(_: &'static Runtime, raw: *const T) -> Result<Self> {
        // SAFETY: the pointer is null or valid.
        unsafe { raw.as_ref() }.map(|&value| In(value)).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)
    }
}

impl Argument for std::ffi::CString {
    type C = *const c_char;

    unsafe fn new(_: &'static Runtime, raw: *const c_char) -> Result<Self> {
        require(!raw.is_null())?;
        // SAFETY: it is not null, so it is a valid string.
        Ok(unsafe { CStr::from_ptr(raw) }.into())
    }
}

/// A function pointer.
pub(super) struct Callback<F>(pub(super) F);

/// A pointer that is only handed back to a callback.
#[derive(Clone, Copy)]
pub(super) struct UserData(usize);

impl UserData {
    pub(super) fn get(self) -> *mut c_void {
        self.0 as _
    }
}

/// The callback of an `iterate` function.
pub(super) type Visitor<T> = Callback<unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t>;

impl<T> Visitor<T> {
    /// Visits `items` until the callback returns something other than success.
    pub(super) fn visit(self, items: impl IntoIterator<Item = T>, data: UserData) -> Result<()> {
        // SAFETY: the program gave this callback and its data for this purpose.
        items.into_iter().try_for_each(|item| check(unsafe { self.0(item, data.get()) }))
    }
}

pub(super) fn check(status: hsa_status_t) -> Result<()> {
    if status == HSA_STATUS_SUCCESS { Ok(()) } else { Err(status) }
}

/// Where a result goes.
pub(super) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub(super) fn set(self, value: T) -> Result<()> {
        // SAFETY: `Argument::new` was promised a valid pointer.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// Where an attribute's value goes. The caller leaves room for the type that HSA gives the
/// attribute, so that is the type that must be put.
pub(super) type Info = Out<c_void>;

impl Info {
    pub(super) fn put<T>(self, value: T) -> Result<()> {
        Out(self.0.cast()).set(value)
    }

    pub(super) fn put_bytes(self, bytes: &[u8]) -> Result<()> {
        // SAFETY: as in `set`.
        unsafe { self.0.cast::<u8>().as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// Puts a `char[N]`.
    pub(super) fn put_text<const N: usize>(self, text: &str) -> Result<()> {
        let mut bytes = [0; N];
        let len = text.len().min(N - 1);
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        self.put(bytes)
    }
}

/// An array whose length is another argument. It may be null when that is 0.
pub(super) struct Array<T>(*const T);

convert! { <T> for Array<T>, from *const T: |_, raw| Ok(Array(raw)); }

impl<T> Array<T> {
    /// `len` is the length that the caller gave with it.
    pub(super) fn get(&self, len: usize) -> Result<&[T]> {
        if len == 0 {
            return Ok(&[]);
        }
        require(!self.0.is_null())?;
        // SAFETY: `Argument::new` was promised a pointer that is valid for its stated length.
        Ok(unsafe { std::slice::from_raw_parts(self.0, len) })
    }
}

impl<T> From<*mut T> for Array<T> {
    fn from(raw: *mut T) -> Self {
        Self(raw)
    }
}
