//! Kernel launches.

use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::mem::ManuallyDrop;

use hip::raw::sys::{HIP_LAUNCH_CONFIG, dim3, hipFunction_t, hipLaunchConfig_t, hipStream_t};
use hip::raw::{Arguments, Code, Error, Function, LaunchConfig, LaunchMode, Result, Stream};

use crate::entry::{given, invalid, null};
use crate::function::as_unknown_symbol;

/// The most bytes of arguments that any device takes.
const MAX_ARGUMENTS: usize = 64 << 10;

/// What stands between `<<<` and `>>>`, on its way to the kernel's host stub.
struct Configuration {
    grid: dim3,
    block: dim3,
    shared: usize,
    stream: hipStream_t,
    /// Most launches have none, and allocate nothing.
    extras: Option<Box<Extras>>,
}

#[derive(Default)]
struct Extras {
    /// What `hipSetupArgument` has added.
    arguments: Vec<u8>,
    /// The launch whose arguments were being evaluated.
    outer: Option<Configuration>,
}

thread_local! {
    /// It has no destructor, so that exit handlers can still launch.
    static PENDING: ManuallyDrop<Cell<Option<Configuration>>> =
        const { ManuallyDrop::new(Cell::new(None)) };
}

#[inline]
fn push(grid: dim3, block: dim3, shared: usize, stream: hipStream_t) -> Result<()> {
    PENDING.with(|pending| {
        let extras = pending
            .take()
            .map(|outer| Box::new(Extras { arguments: Vec::new(), outer: Some(outer) }));
        pending.set(Some(Configuration { grid, block, shared, stream, extras }));
    });
    Ok(())
}

fn unconfigured() -> Error {
    Error::new(Code::MissingConfiguration, "neither <<<>>> nor hipConfigureCall came first")
}

#[inline]
fn pop() -> Result<Configuration> {
    PENDING.with(|pending| {
        let mut top = pending.take().ok_or_else(unconfigured)?;
        if let Some(extras) = &mut top.extras {
            pending.set(extras.outer.take());
        }
        Ok(top)
    })
}

pub(crate) fn shape(grid: dim3, block: dim3, shared: usize) -> LaunchConfig {
    LaunchConfig::new([grid.x, grid.y, grid.z], [block.x, block.y, block.z], shared)
}

/// Launches the kernel that a host stub stands for.
///
/// # Safety
/// As for [`Stream::launch`].
#[inline]
pub(crate) unsafe fn launch_stub(
    stub: *const c_void,
    config: &LaunchConfig,
    params: *mut *mut c_void,
    stream: hipStream_t,
) -> Result<()> {
    let is_cooperative = config.mode == LaunchMode::Cooperative;
    let stale = if is_cooperative { Code::InvalidHandle } else { Code::InvalidValue };
    let stream = Stream::from_handle_or(stream, stale)?;
    let function = match Function::from_host(stream.device(), stub) {
        Err(error) if is_cooperative && !stub.is_null() => return Err(as_unknown_symbol(error)),
        found => found?,
    };
    stream.check_current()?;
    // SAFETY: the caller's promise is the same.
    unsafe { stream.launch(&function, config, Arguments::Raw(params.cast_const().cast())) }
}

entry! {
    /// What the compiler calls for `<<<grid, block, shared, stream>>>`.
    fn __hipPushCallConfiguration(grid: dim3, block: dim3, shared: usize, stream: hipStream_t) {
        push(grid, block, shared, stream)
    }

    /// What a kernel's host stub calls to get its configuration back.
    fn __hipPopCallConfiguration(grid: *mut dim3, block: *mut dim3, shared: *mut usize,
                                 stream: *mut hipStream_t) {
        let top = pop()?;
        out!(grid).set(top.grid)?;
        out!(block).set(top.block)?;
        out!(shared).set(top.shared)?;
        out!(stream).set(top.stream)
    }

    /// Starts a launch that [`hipLaunchByPtr`] completes.
    fn hipConfigureCall(grid: dim3, block: dim3, shared: usize, stream: hipStream_t) {
        push(grid, block, shared, stream)
    }

    /// Copies an argument of the launch that was configured last.
    fn hipSetupArgument(argument: *const c_void, size: usize, offset: usize) {
        if argument.is_null() && size != 0 {
            return Err(null("argument"));
        }
        let end = offset.checked_add(size).filter(|&end| end <= MAX_ARGUMENTS).ok_or_else(|| {
            invalid(format!("{size} bytes at offset {offset} pass the limit of {MAX_ARGUMENTS}"))
        })?;
        PENDING.with(|pending| {
            let mut top = pending.take().ok_or_else(unconfigured)?;
            let arguments = &mut top.extras.get_or_insert_default().arguments;
            arguments.resize(end.max(arguments.len()), 0);
            arguments[offset..].as_mut_ptr().copy_from(argument.cast(), size);
            pending.set(Some(top));
            Ok(())
        })
    }

    /// Launches the kernel that a host stub stands for, as it was configured.
    fn hipLaunchByPtr(function: *const c_void) {
        let Configuration { grid, block, shared, stream, extras } = pop()?;
        let arguments = extras.unwrap_or_default().arguments;
        let stream = Stream::from_handle(stream)?;
        let function = Function::from_host(stream.device(), function)?;
        stream.check_current()?;
        stream.launch_from_module(&function, &shape(grid, block, shared), Arguments::Packed(&arguments))
    }

    /// Launches the kernel that a host stub stands for.
    fn hipLaunchKernel(function: *const c_void, grid: dim3, block: dim3, params: *mut *mut c_void,
                       shared: usize, stream: hipStream_t)
    and hipLaunchKernel_spt, streams {
        launch_stub(function, &shape(grid, block, shared), params, streams.handle(stream))
    }

    /// [`hipLaunchKernel`], with attributes that can make it cooperative.
    fn hipLaunchKernelExC(config: *const hipLaunchConfig_t, function: *const c_void,
                          params: *mut *mut c_void) {
        if function.is_null() {
            return Err(Error::new(Code::InvalidDeviceFunction, "`function` is a null pointer"));
        }
        let given = given(config, "config")
            .map_err(|error| Error::new(Code::InvalidConfiguration, error.message().to_owned()))?;
        let mode = LaunchMode::from_attributes(given.attrs, given.numAttrs)?;
        let config = shape(given.gridDim, given.blockDim, given.dynamicSmemBytes).with_mode(mode);
        launch_stub(function, &config, params, given.stream)
    }

    /// [`hipModuleLaunchKernel`], with attributes that can make it cooperative.
    fn hipDrvLaunchKernelEx(config: *const HIP_LAUNCH_CONFIG, function: hipFunction_t,
                            params: *mut *mut c_void, extra: *mut *mut c_void) {
        let (function, given) = (Function::from_handle(function)?, given(config, "config")?);
        let mode = LaunchMode::from_attributes(given.attrs, given.numAttrs)?;
        let stream = Stream::from_handle(given.hStream)?;
        stream.check_current()?;
        let grid = [given.gridDimX, given.gridDimY, given.gridDimZ];
        let block = [given.blockDimX, given.blockDimY, given.blockDimZ];
        let config = LaunchConfig::new(grid, block, given.sharedMemBytes as usize).with_mode(mode);
        stream.launch_between(&function, &config, Arguments::from_c(params, extra)?, [None; 2])
    }

    /// Launches a module's kernel, with its arguments in `params` or packed in `extra`.
    fn hipModuleLaunchKernel(function: hipFunction_t, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
                             block_x: c_uint, block_y: c_uint, block_z: c_uint, shared: c_uint,
                             stream: hipStream_t, params: *mut *mut c_void, extra: *mut *mut c_void) {
        let (stream, function) = (Stream::from_handle(stream)?, Function::from_handle(function)?);
        stream.check_current()?;
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let config = LaunchConfig::new(grid, block, shared as usize);
        stream.launch_from_module(&function, &config, Arguments::from_c(params, extra)?)
    }
}
