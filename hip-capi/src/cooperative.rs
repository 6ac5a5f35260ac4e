//! Cooperative launches, and launches on several devices.

use std::ffi::{c_int, c_uint, c_void};

use hip::raw::sys::{
    MultiDeviceLaunchFlags, dim3, hipFunction_t, hipFunctionLaunchParams, hipLaunchParams,
    hipStream_t,
};
use hip::raw::{Arguments, DeviceLaunch, Function, LaunchConfig, LaunchMode, Stream};

use crate::function::as_unknown_symbol;
use crate::launch::{launch_stub, shape};

entry! {
    /// Launches a grid whose blocks can wait for each other.
    fn hipLaunchCooperativeKernel(function: *const c_void, grid: dim3, block: dim3,
                                  params: *mut *mut c_void, shared: c_uint, stream: hipStream_t)
    and hipLaunchCooperativeKernel_spt, streams {
        let config = shape(grid, block, shared as usize).with_mode(LaunchMode::Cooperative);
        launch_stub(function, &config, params, streams.handle(stream))
    }

    /// [`hipLaunchCooperativeKernel`], for a module's kernel.
    fn hipModuleLaunchCooperativeKernel(function: hipFunction_t, grid_x: c_uint, grid_y: c_uint,
                                        grid_z: c_uint, block_x: c_uint, block_y: c_uint,
                                        block_z: c_uint, shared: c_uint, stream: hipStream_t,
                                        params: *mut *mut c_void) {
        let config = LaunchConfig::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared as usize);
        let (stream, function) = (Stream::from_handle(stream)?, Function::from_handle(function)?);
        stream.check_current()?;
        let arguments = Arguments::Raw(params.cast_const().cast());
        stream.launch_from_module(&function, &config.with_mode(LaunchMode::Cooperative), arguments)
    }

    /// Launches grids that can wait for each other, one on each of several devices.
    fn hipLaunchCooperativeKernelMultiDevice(list: *mut hipLaunchParams, count: c_int, flags: c_uint) {
        let parts = DeviceLaunch::from_host_list(list, count as usize, LaunchMode::Cooperative)
            .map_err(as_unknown_symbol)?;
        DeviceLaunch::launch_all(&parts, MultiDeviceLaunchFlags::from_bits_retain(flags))
    }

    /// [`hipLaunchCooperativeKernelMultiDevice`], for modules' kernels.
    fn hipModuleLaunchCooperativeKernelMultiDevice(list: *mut hipFunctionLaunchParams, count: c_uint,
                                                   flags: c_uint) {
        let parts = DeviceLaunch::from_module_list(list, count as usize)?;
        DeviceLaunch::launch_all(&parts, MultiDeviceLaunchFlags::from_bits_retain(flags))
    }

    /// Launches a plain grid on each of several devices.
    fn hipExtLaunchMultiKernelMultiDevice(list: *mut hipLaunchParams, count: c_int, flags: c_uint) {
        let parts = DeviceLaunch::from_host_list(list, count as usize, LaunchMode::InOrder)
            .map_err(as_unknown_symbol)?;
        DeviceLaunch::launch_all(&parts, MultiDeviceLaunchFlags::from_bits_retain(flags))
    }
}
