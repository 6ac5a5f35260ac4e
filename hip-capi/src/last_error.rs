//! Each thread's last error, and the sentence behind it.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::sync::Mutex;

use hip::raw::{Code, Error};

use crate::release::is_hip_6;

/// A program that fails in a loop must not fill a log.
const MOST_REPORTS: usize = 20;

thread_local! {
    // The codes have no destructors, so they still work in exit handlers.
    static UNREAD: Cell<Code> = const { Cell::new(Code::Success) };
    static LATEST: Cell<Code> = const { Cell::new(Code::Success) };
    static CAUSE: RefCell<Option<(&'static str, Error)>> = const { RefCell::new(None) };
    static LENT: RefCell<CString> = RefCell::default();
}

/// Keeps `error` as this thread's last, and returns its code.
#[cold]
pub(crate) fn record(call: &'static str, error: Error) -> Code {
    let code = error.code();
    if code != Code::NotReady {
        UNREAD.set(code);
        report(call, &error);
        _ = CAUSE.try_with(|cause| cause.replace(Some((call, error))));
    }
    code
}

/// Prints, once each, the errors whose cause lies outside the call's arguments. Programs written for
/// AMD's library show only the code, which would leave their users guessing.
fn report(call: &str, error: &Error) {
    static REPORTED: Mutex<Vec<Error>> = Mutex::new(Vec::new());
    let expected = matches!(
        error.code(),
        Code::InvalidValue
            | Code::OutOfMemory
            | Code::InvalidConfiguration
            | Code::InvalidPitchValue
            | Code::InvalidSymbol
            | Code::InvalidDevicePointer
            | Code::HostMemoryAlreadyRegistered
            | Code::HostMemoryNotRegistered
            | Code::InvalidMemcpyDirection
            | Code::InvalidDevice
            | Code::InvalidHandle
            | Code::InvalidChannelDescriptor
            | Code::ContextIsDestroyed
            | Code::FileNotFound
            | Code::NotFound
            | Code::InvalidContext
            | Code::ContextAlreadyInUse
            | Code::UnsupportedLimit
            | Code::PeerAccessAlreadyEnabled
            | Code::PeerAccessNotEnabled
            | Code::GraphExecUpdateFailure
    );
    if expected {
        return;
    }
    // No lock is waited for: in a forked child, its holder may not exist.
    let Ok(mut reported) = REPORTED.try_lock() else { return };
    if reported.len() < MOST_REPORTS && !reported.contains(error) {
        reported.push(error.clone());
        let line = format!("hip: {call}: {error}\n");
        // SAFETY: the bytes are the line's.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    }
}

#[inline]
pub(crate) fn note_result(code: Code) {
    LATEST.set(code);
}

pub(crate) fn peek() -> Code {
    if is_hip_6() { LATEST.get() } else { UNREAD.get() }
}

/// Takes the last error. In HIP 6, any later call replaces that, even one that succeeds.
pub(crate) fn take() -> Code {
    if is_hip_6() { take_latest() } else { UNREAD.replace(Code::Success) }
}

/// The result of the latest call, even if that was a success.
pub(crate) fn take_latest() -> Code {
    LATEST.replace(Code::Success)
}

/// The last error in words, valid until this thread asks again.
pub(crate) fn message() -> *const c_char {
    let words = |(call, error): &(&str, Error)| format!("{call}: {error}").replace('\0', "\\0");
    let message = CAUSE.try_with(|cause| cause.borrow().as_ref().map(words)).ok().flatten();
    let lend = |lent: &RefCell<CString>| {
        lent.replace(CString::new(message.unwrap_or_default()).unwrap_or_default());
        lent.borrow().as_ptr()
    };
    LENT.try_with(lend).unwrap_or(c"".as_ptr())
}
