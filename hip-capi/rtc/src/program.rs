//! Programs, their compilation, and its results.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::Once;

use hip_sys::{RtcResult, hiprtcProgram};
use rtc::{Compiled, Program};

use crate::device::current_target;
use crate::entry::{Handles, Result, report, require, text, writable};

static PROGRAMS: Handles<State> = Handles::new(RtcResult::InvalidProgram);

#[derive(Default)]
struct State {
    program: Program,
    /// After a failure, it has only a log.
    compiled: Compiled,
    /// The lowered names that C holds pointers to.
    lent: BTreeMap<String, CString>,
}

impl State {
    fn code(&self) -> Result<Vec<u8>> {
        Ok(if self.compiled.is_bitcode { Vec::new() } else { self.compiled.code.clone() })
    }

    fn bitcode(&self) -> Result<Vec<u8>> {
        self.compiled
            .is_bitcode
            .then(|| self.compiled.code.clone())
            .ok_or(RtcResult::InvalidProgram)
    }

    /// Programs take a size of 0 to mean that there is no log, so an empty one has no NUL.
    fn log(&self) -> Result<Vec<u8>> {
        let log = &self.compiled.log;
        Ok(log.bytes().chain((!log.is_empty()).then_some(0)).collect())
    }
}

type Part = fn(&State) -> Result<Vec<u8>>;

/// # Safety
/// `size` is null or valid for writing.
unsafe fn measure(program: hiprtcProgram, part: Part, size: *mut usize) -> Result<()> {
    let (size, bytes) = (writable(size)?, part(&PROGRAMS.get(program)?.lock())?);
    // SAFETY: the caller vouches for the pointer.
    unsafe { size.write_unaligned(bytes.len()) };
    Ok(())
}

/// # Safety
/// `to` is null or has room for the size that [`measure`] gives.
unsafe fn copy(program: hiprtcProgram, part: Part, to: *mut c_char) -> Result<()> {
    let (to, bytes) = (writable(to)?, part(&PROGRAMS.get(program)?.lock())?);
    // SAFETY: the caller vouches for the room.
    unsafe { to.as_ptr().copy_from(bytes.as_ptr().cast(), bytes.len()) };
    Ok(())
}

/// # Safety
/// `list` is null or holds `count` pointers, each null or to a C string.
unsafe fn texts<'a>(list: *const *const c_char, count: c_int) -> Result<Vec<&'a CStr>> {
    require(count == 0 || count > 0 && !list.is_null())?;
    // SAFETY: the caller vouches for the list.
    (0..count as usize).map(|index| unsafe { text(list.add(index).read()) }).collect()
}

entry! {
    /// Makes a program of copies of a source and its headers.
    fn hiprtcCreateProgram(program: *mut hiprtcProgram, source: *const c_char, name: *const c_char,
                           count: c_int, headers: *const *const c_char, names: *const *const c_char) {
        let handle = writable(program).or(Err(RtcResult::InvalidProgram))?;
        let (source, name) = (text(source)?, text(name).unwrap_or_default());
        require(!source.is_empty())?;
        let mut program = Program::new(&name.to_string_lossy(), source.to_bytes());
        for (header, name) in texts(headers, count)?.into_iter().zip(texts(names, count)?) {
            let added = program.add_header(OsStr::from_bytes(name.to_bytes()).as_ref(), header.to_bytes());
            require(!header.is_empty() && added.is_ok())?;
        }
        handle.write_unaligned(PROGRAMS.insert(State { program, ..State::default() }));
    }

    /// Ends a program, and the names that it has given out.
    fn hiprtcDestroyProgram(program: *mut hiprtcProgram) {
        let handle = writable(program)?.read_unaligned();
        if !handle.is_null() {
            PROGRAMS.remove(handle)?;
        }
    }

    /// Asks the next compilation for the symbol of a kernel or a variable.
    fn hiprtcAddNameExpression(program: hiprtcProgram, expression: *const c_char) {
        let expression = text(expression)?.to_string_lossy();
        require(PROGRAMS.get(program)?.lock().program.add_name_expression(&expression).is_ok())?;
    }

    /// Compiles a program, in place of any earlier result. The log has the cause of a failure.
    fn hiprtcCompileProgram(program: hiprtcProgram, count: c_int, options: *const *const c_char) {
        static ADVISED: Once = Once::new();
        let state = PROGRAMS.get(program)?;
        let options = texts(options, count)?.into_iter().map(|option| option.to_string_lossy().into());
        let mut state = state.lock();
        match state.program.compile(options, current_target) {
            Ok(compiled) => state.compiled = compiled,
            Err(error) => {
                if let rtc::Error::NoCompiler(_) = error {
                    ADVISED.call_once(|| report(&error));
                }
                state.compiled = Compiled::default();
                state.compiled.log = error.to_string();
                return Err(RtcResult::Compilation);
            }
        }
    }

    /// Gives the symbol of a name expression, which lasts as long as the program.
    fn hiprtcGetLoweredName(program: hiprtcProgram, expression: *const c_char, name: *mut *const c_char) {
        let (expression, name) = (text(expression)?.to_string_lossy(), writable(name)?);
        let state = PROGRAMS.get(program)?;
        let State { compiled, lent, .. } = &mut *state.lock();
        let symbol = compiled.lowered_name(&expression).ok_or(RtcResult::NameExpressionNotValid)?;
        let symbol = lent.entry(symbol.into()).or_insert(CString::new(symbol).unwrap_or_default());
        name.write_unaligned(symbol.as_ptr());
    }

    /// Gives the size of the log with its NUL, or 0 if there is no log.
    fn hiprtcGetProgramLogSize(program: hiprtcProgram, size: *mut usize) {
        measure(program, State::log, size)?;
    }

    /// Copies the log.
    fn hiprtcGetProgramLog(program: hiprtcProgram, log: *mut c_char) {
        copy(program, State::log, log)?;
    }

    /// Gives the size of the code object, or 0 if there is none.
    fn hiprtcGetCodeSize(program: hiprtcProgram, size: *mut usize) {
        measure(program, State::code, size)?;
    }

    /// Copies the code object.
    fn hiprtcGetCode(program: hiprtcProgram, code: *mut c_char) {
        copy(program, State::code, code)?;
    }

    /// Gives the size of the bitcode that `-fgpu-rdc` has made.
    fn hiprtcGetBitcodeSize(program: hiprtcProgram, size: *mut usize) {
        measure(program, State::bitcode, size)?;
    }

    /// Copies the bitcode.
    fn hiprtcGetBitcode(program: hiprtcProgram, bitcode: *mut c_char) {
        copy(program, State::bitcode, bitcode)?;
    }
}
