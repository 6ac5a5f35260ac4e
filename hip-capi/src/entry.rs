//! What every exported function shares: the panic guard, the last error, and pointer arguments.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_uint};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};

use hip::raw::sys::{hipError_t, hipStream_t, hipStreamLegacy, hipStreamPerThread};
use hip::raw::trace::Call;
use hip::raw::{Code, Error, Result, Stream};

use crate::last_error;

/// Exports C functions. Each body gives a `Result`, and may rely on the C caller's contract.
///
/// - `fn name(..) {..}` returns a `hipError_t`.
/// - `fn name(..) and name_spt, streams {..}` also exports the twin whose default stream is the
///   thread's own. The body finds streams through `streams`, a [`Streams`].
/// - `fn name(..) -> T {..}` returns the body's value, or zero after an error.
macro_rules! entry {
    ($(
        $(#[$doc:meta])*
        fn $name:ident $params:tt $(and $twin:ident, $streams:ident)? $(-> $value:ty)? $body:block
    )*) => {$(
        entry!(@form [$(#[$doc])*] $name $params [$($twin $streams)?] [$($value)?] $body);
    )*};
    (@form $docs:tt $name:ident $params:tt [] [] $body:block) => {
        entry!(@export $docs $name $params status, hip::raw::sys::hipError_t, $body);
    };
    (@form $docs:tt $name:ident $params:tt [] [$value:ty] $body:block) => {
        entry!(@export $docs $name $params value, $value, $body);
    };
    (@form $docs:tt $name:ident $params:tt [$twin:ident $streams:ident] [] $body:block) => {
        entry!(@form $docs $name $params [] [] {
            let $streams = $crate::entry::Streams::Legacy;
            $body
        });
        entry!(@form [#[doc = concat!("[`", stringify!($name), "`], where the null stream is this thread's own.")]]
            $twin $params [] [] {
            let $streams = $crate::entry::Streams::PerThread;
            $body
        });
    };
    (@export [$(#[$doc:meta])*] $name:ident ($($param:ident: $type:ty),* $(,)?)
     $guard:ident, $value:ty, $body:block) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// Each pointer is null or valid for what HIP does with it.
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "not every body follows a pointer")]
        #[allow(clippy::too_many_arguments, clippy::unused_unit, reason = "the signature is C's")]
        pub unsafe extern "C" fn $name($($param: $type),*) -> $value {
            let traced = const { $crate::entry::is_traced(stringify!($name)) };
            let call = (traced && hip::raw::check_process().is_ok()).then(|| {
                hip::raw::trace::Call::begin(stringify!($name), &[$((stringify!($param), &$param)),*])
            });
            // SAFETY: a body passes on only what its caller has vouched for.
            $crate::entry::$guard(stringify!($name), call, || unsafe { $body })
        }
    };
}

/// The [`Out`] for a parameter. A null one ends the call, before it has had any effect.
macro_rules! out {
    ($pointer:ident) => {
        $crate::entry::Out::new($pointer)
            .ok_or_else(|| $crate::entry::null(stringify!($pointer)))?
    };
}

/// The compiler's own calls are not traced. Some come before `main`, which may yet set the variables.
pub(crate) const fn is_traced(name: &str) -> bool {
    !matches!(name.as_bytes(), [b'_', b'_', ..])
}

/// Runs the body of a function that returns an error code.
#[inline]
pub(crate) fn status(
    name: &'static str,
    call: Option<Call>,
    body: impl FnOnce() -> Result<()>,
) -> hipError_t {
    let body = || hip::raw::check_process().and_then(|()| body());
    let code = guarded(name, call, |()| None, body).err().unwrap_or(Code::Success);
    last_error::note_result(code);
    code.into()
}

/// Runs the body of a function that has no way to return an error code.
pub(crate) fn value<T: Debug + Default>(
    name: &'static str,
    call: Option<Call>,
    body: impl FnOnce() -> Result<T>,
) -> T {
    guarded(name, call, |value| Some(value), body).unwrap_or_default()
}

#[inline]
fn guarded<T>(
    name: &'static str,
    call: Option<Call>,
    shown: impl FnOnce(&T) -> Option<&dyn Debug>,
    body: impl FnOnce() -> Result<T>,
) -> Result<T, Code> {
    let result =
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(panicked(&*payload)));
    if let Some(call) = call {
        call.end(result.as_ref().map(shown));
    }
    result.map_err(|error| last_error::record(name, error))
}

#[cold]
fn panicked(payload: &(dyn Any + Send)) -> Error {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let cause = formatted.or(payload.downcast_ref().copied()).unwrap_or("no reason given");
    Error::new(Code::Unknown, format!("a bug in the runtime stopped the call: {cause}"))
}

/// What the null stream means in a call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Streams {
    Legacy,
    PerThread,
}

impl Streams {
    /// The handle that `stream` stands for.
    pub(crate) fn handle(self, stream: hipStream_t) -> hipStream_t {
        let is_default = stream.is_null() || stream == hipStreamLegacy;
        if self == Self::PerThread && is_default { hipStreamPerThread } else { stream }
    }

    #[inline]
    pub(crate) fn get(self, stream: hipStream_t) -> Result<Cow<'static, Stream>> {
        Stream::from_handle(self.handle(stream))
    }

    /// The stream of a synchronous copy or fill, which is not allowed during a capture.
    pub(crate) fn null(self) -> Result<Cow<'static, Stream>> {
        hip::raw::capture::check_synchronous()?;
        self.unchecked_null()
    }

    /// [`Streams::null`], for the few such calls that AMD's runtime allows during a capture.
    pub(crate) fn unchecked_null(self) -> Result<Cow<'static, Stream>> {
        self.get(ptr::null_mut())
    }
}

/// Where a result goes. It is no `&mut`, because C's may be uninitialised, unaligned or aliased.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// # Safety
    /// `pointer` is null or valid for writing a `T`.
    pub(crate) unsafe fn new(pointer: *mut T) -> Option<Self> {
        NonNull::new(pointer).map(Self)
    }

    /// Stores the result. It cannot fail, and returns a `Result` so that it can end a body.
    pub(crate) fn set(&self, value: T) -> Result<()> {
        // SAFETY: `new`'s caller vouched for the pointer.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// Stores a result that the caller need not ask for.
///
/// # Safety
/// As for [`Out::new`].
pub(crate) unsafe fn optional<T>(pointer: *mut T, value: T) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe { Out::new(pointer) }.map_or(Ok(()), |out| out.set(value))
}

/// # Safety
/// `text` is null or ends with a NUL.
pub(crate) unsafe fn text<'a>(text: *const c_char, parameter: &str) -> Result<&'a CStr> {
    // SAFETY: the caller vouches for the NUL.
    match (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }) {
        Some(text) if text.is_empty() => Err(invalid(format!("`{parameter}` is empty"))),
        Some(text) => Ok(text),
        None => Err(null(parameter)),
    }
}

/// Reads an argument that C passes by address.
///
/// # Safety
/// `pointer` is null or valid for reading a `T`.
pub(crate) unsafe fn given<T>(pointer: *const T, parameter: &str) -> Result<T> {
    // SAFETY: the caller vouches for the pointer.
    (!pointer.is_null()).then(|| unsafe { pointer.read_unaligned() }).ok_or_else(|| null(parameter))
}

/// Refuses bits outside `known`.
pub(crate) fn known_flags(flags: c_uint, known: c_uint) -> Result<c_uint> {
    match flags & !known {
        0 => Ok(flags),
        unknown => Err(invalid(format!("the flags have unknown bits: {unknown:#x}"))),
    }
}

/// The answer to a query.
pub(crate) fn ready(done: bool) -> Result<()> {
    if done { Ok(()) } else { Err(Error::new(Code::NotReady, "the work has not finished")) }
}

pub(crate) fn null(parameter: &str) -> Error {
    invalid(format!("`{parameter}` is a null pointer"))
}

pub(crate) fn invalid(message: String) -> Error {
    Error::new(Code::InvalidValue, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_cause() {
        assert_eq!(status("hipBroken", None, || panic!("lost {}", 3)), hipError_t::hipErrorUnknown);
        assert_eq!(last_error::take(), Code::Unknown);
        // SAFETY: the message is a C string that lasts until the next call.
        let message = unsafe { CStr::from_ptr(last_error::message()) }.to_string_lossy();
        assert!(message.starts_with("hipBroken: hipErrorUnknown") && message.ends_with("lost 3"));
        assert!(value::<*const c_char>("hipBroken", None, || panic!()).is_null());
    }

    #[test]
    fn only_a_twin_turns_the_null_stream_into_the_threads_own() {
        let other: hipStream_t = ptr::without_provenance_mut(0x1000);
        let given = [ptr::null_mut(), hipStreamLegacy, other];
        assert_eq!(given.map(|stream| Streams::Legacy.handle(stream)), given);
        let own = hipStreamPerThread;
        assert_eq!(given.map(|stream| Streams::PerThread.handle(stream)), [own, own, other]);
    }
}
