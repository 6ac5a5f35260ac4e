//! AMD's own launch calls, which record events around the kernel and may let it start early.

use std::ffi::{c_int, c_void};

use hip::raw::sys::{dim3, hipEvent_t, hipFunction_t, hipStream_t};
use hip::raw::{Arguments, Code, Error, Event, Function, LaunchConfig, LaunchMode, Result, Stream};

use crate::launch::shape;

/// The start and the stop event, each of which may be left out.
fn events(handles: [hipEvent_t; 2]) -> Result<[Option<Event>; 2]> {
    let find = |handle: hipEvent_t| (!handle.is_null()).then(|| Event::from_handle(handle));
    let stale = |error: Error| Error::new(Code::InvalidValue, error.message().to_owned());
    let [start, stop] = handles.map(|handle| find(handle).transpose().map_err(stale));
    Ok([start?, stop?])
}

/// Exports a launch whose grid is counted in threads. Programs built before HIP 7 know these by
/// their C++ names.
macro_rules! by_threads {
    ($($(#[$doc:meta])* $name:ident($($flags:ident)?);)*) => {entry! {$(
        $(#[$doc])*
        fn $name(function: hipFunction_t, threads_x: u32, threads_y: u32, threads_z: u32,
                 block_x: u32, block_y: u32, block_z: u32, shared: usize, stream: hipStream_t,
                 params: *mut *mut c_void, extra: *mut *mut c_void, start: hipEvent_t,
                 stop: hipEvent_t $(, $flags: u32)?) {
            let (stream, function) = (Stream::from_handle(stream)?, Function::from_handle(function)?);
            stream.check_current()?;
            let (threads, block) = ([threads_x, threads_y, threads_z], [block_x, block_y, block_z]);
            let config = LaunchConfig::of_threads(threads, block, shared)
                $(.with_mode(LaunchMode::from_flags($flags)))?;
            let (arguments, events) = (Arguments::from_c(params, extra)?, events([start, stop])?);
            stream.launch_between(&function, &config, arguments, events.each_ref().map(Option::as_ref))
        }
    )*}};
}

by_threads! {
    /// Launches a module's kernel on exactly this many threads.
    hipExtModuleLaunchKernel(flags);
    /// The C++ name of [`hipExtModuleLaunchKernel`].
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(flags);
    /// [`hipExtModuleLaunchKernel`] with no flags.
    hipHccModuleLaunchKernel();
    /// The C++ name of [`hipHccModuleLaunchKernel`].
    _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_();
}

entry! {
    /// Launches the kernel that a host stub stands for, between two events.
    fn hipExtLaunchKernel(function: *const c_void, grid: dim3, block: dim3, params: *mut *mut c_void,
                          shared: usize, stream: hipStream_t, start: hipEvent_t, stop: hipEvent_t,
                          flags: c_int) {
        let events = events([start, stop])?;
        let stream = Stream::from_handle_or(stream, Code::InvalidValue)?;
        let function = Function::from_host(stream.device(), function)?;
        stream.check_current()?;
        let config = shape(grid, block, shared).with_mode(LaunchMode::from_flags(flags as u32));
        let arguments = Arguments::Raw(params.cast_const().cast());
        stream.launch_between(&function, &config, arguments, events.each_ref().map(Option::as_ref))
    }
}
