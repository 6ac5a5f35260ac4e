//! Linking bitcode.

use std::ffi::{OsStr, c_char, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;

use hip_sys::{JitInputType, RtcResult, hipJitInputType, hipJitOption, hiprtcLinkState};
use rtc::{Input, Linker};

use crate::device::current_target;
use crate::entry::{Handles, Result, report, require, text, writable};

static LINKS: Handles<State> = Handles::new(RtcResult::InvalidInput);

struct State {
    linker: Linker,
    /// The address and size of the caller's buffer for errors.
    error_log: Option<(usize, usize)>,
    /// What it has made. C may hold a pointer into each.
    outputs: Vec<Vec<u8>>,
}

impl State {
    /// Puts the cause of a failure in the caller's buffer, or else on standard error.
    ///
    /// # Safety
    /// The buffer is still valid.
    unsafe fn explain(&self, error: &rtc::Error) {
        let Some((address, size)) = self.error_log else { return report(error) };
        let log: Vec<u8> = error.to_string().bytes().take(size - 1).chain([0]).collect();
        // SAFETY: the caller vouches for the buffer, and the log is no longer.
        unsafe {
            std::ptr::with_exposed_provenance_mut::<u8>(address).copy_from(log.as_ptr(), log.len())
        };
    }
}

fn check_kind(kind: hipJitInputType) -> Result<()> {
    require(kind.try_into().is_ok_and(|kind| Input::takes(kind) && kind != JitInputType::Spirv))
}

entry! {
    /// Begins a link.
    fn hiprtcLinkCreate(count: c_uint, options: *mut hipJitOption, values: *mut *mut c_void,
                        link: *mut hiprtcLinkState) {
        let link = writable(link)?;
        let options = Linker::read_options(count, options, values).or(Err(RtcResult::InvalidInput))?;
        let linker = Linker::with_options(&options).or(Err(RtcResult::InvalidOption))?;
        let value = |wanted| options.iter().rfind(|it| it.0 == wanted).map(|it| it.1.expose_provenance());
        // The size is an `unsigned int` in a pointer's place.
        let size = value(hipJitOption::hipJitOptionErrorLogBufferSizeBytes).map(|size| size as u32 as usize);
        let error_log = value(hipJitOption::hipJitOptionErrorLogBuffer).zip(size.filter(|&size| size > 0));
        link.write_unaligned(LINKS.insert(State { linker, error_log, outputs: Vec::new() }));
    }

    /// Adds a copy of an input. As in AMD's library, its options have no effect.
    fn hiprtcLinkAddData(link: hiprtcLinkState, kind: hipJitInputType, data: *mut c_void, size: usize,
                         name: *const c_char, _count: c_uint, _options: *mut hipJitOption,
                         _values: *mut *mut c_void) {
        require(!data.is_null() && size.cast_signed() > 0)?;
        check_kind(kind)?;
        let (link, name) = (LINKS.get(link)?, text(name).unwrap_or(c"an input").to_string_lossy().into());
        let bytes = std::slice::from_raw_parts(data.cast(), size).into();
        link.lock().linker.inputs.push(Input { name, bytes });
    }

    /// Adds the input in a file.
    fn hiprtcLinkAddFile(link: hiprtcLinkState, kind: hipJitInputType, path: *const c_char,
                         _count: c_uint, _options: *mut hipJitOption, _values: *mut *mut c_void) {
        check_kind(kind)?;
        let (link, path) = (LINKS.get(link)?, OsStr::from_bytes(text(path)?.to_bytes()));
        let mut state = link.lock();
        let input = Input::read(path.as_ref()).inspect_err(|error| state.explain(error));
        state.linker.inputs.push(input.or(Err(RtcResult::ProgramCreationFailure))?);
    }

    /// Links the inputs for the current device. The image lasts until [`hiprtcLinkDestroy`].
    fn hiprtcLinkComplete(link: hiprtcLinkState, image: *mut *mut c_void, size: *mut usize) {
        let (image, size, link) = (writable(image)?, writable(size)?, LINKS.get(link)?);
        let mut state = link.lock();
        let linked = current_target().and_then(|target| state.linker.link(&target));
        let linked = linked.inspect_err(|error| state.explain(error)).or(Err(RtcResult::Linking))?;
        size.write_unaligned(linked.len());
        image.write_unaligned(state.outputs.push_mut(linked).as_mut_ptr().cast());
    }

    /// Ends a link.
    fn hiprtcLinkDestroy(link: hiprtcLinkState) {
        LINKS.remove(link)?;
    }
}
