//! Kernel launches.

use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::mem::ManuallyDrop;

use hip::raw::sys::{dim3, hipFunction_t, hipStream_t};
use hip::raw::{Arguments, Code, Error, Function, LaunchConfig, Stream};

/// What stands between `<<<` and `>>>`, on its way to the kernel's host stub.
struct Configuration {
    grid: dim3,
    block: dim3,
    shared: usize,
    stream: hipStream_t,
    /// The launch whose arguments were being evaluated. Only such nesting allocates.
    outer: Option<Box<Configuration>>,
}

thread_local! {
    /// It has no destructor, so that exit handlers can still launch.
    static PENDING: ManuallyDrop<Cell<Option<Configuration>>> =
        const { ManuallyDrop::new(Cell::new(None)) };
}

entry! {
    /// What the compiler calls for `<<<grid, block, shared, stream>>>`.
    fn __hipPushCallConfiguration(grid: dim3, block: dim3, shared: usize, stream: hipStream_t) {
        PENDING.with(|pending| {
            let outer = pending.take().map(Box::new);
            pending.set(Some(Configuration { grid, block, shared, stream, outer }));
        });
        Ok(())
    }

    /// What a kernel's host stub calls to get its configuration back.
    fn __hipPopCallConfiguration(grid: *mut dim3, block: *mut dim3, shared: *mut usize,
                                 stream: *mut hipStream_t) {
        let top = PENDING.with(|pending| {
            let mut top = pending.take()?;
            pending.set(top.outer.take().map(|outer| *outer));
            Some(top)
        });
        let missing = || Error::new(Code::MissingConfiguration, "a kernel was called without <<<>>>");
        let top = top.ok_or_else(missing)?;
        out!(grid).set(top.grid)?;
        out!(block).set(top.block)?;
        out!(shared).set(top.shared)?;
        out!(stream).set(top.stream)
    }

    /// Launches the kernel that a host stub stands for.
    fn hipLaunchKernel(function: *const c_void, grid: dim3, block: dim3, params: *mut *mut c_void,
                       shared: usize, stream: hipStream_t)
    and hipLaunchKernel_spt, streams {
        let stream = Stream::from_handle_or(streams.handle(stream), Code::InvalidValue)?;
        let function = Function::from_host(stream.device(), function)?;
        stream.check_current()?;
        let config = LaunchConfig::new([grid.x, grid.y, grid.z], [block.x, block.y, block.z], shared);
        stream.launch(&function, &config, Arguments::Raw(params.cast_const().cast()))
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
