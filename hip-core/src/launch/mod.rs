//! Kernel launches. Every form of them is checked here, and becomes one [`Dispatch`].

mod arguments;
mod config;
mod cooperative;

pub use arguments::{Arguments, Parameter};
pub(crate) use config::MAX_GRID;
pub use config::{LaunchConfig, LaunchMode};
pub use cooperative::DeviceLaunch;

use crate::backend::{Command, Dispatch, Manner};
use crate::error::{Code, Result, fail};
use crate::{Event, Function, KernelWork, Stream, Work};

impl Stream {
    /// Checks a launch on this stream, and makes its kernel ready.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    #[inline(always)]
    pub(crate) unsafe fn dispatch<'a>(
        &self,
        function: &'a Function,
        config: &LaunchConfig,
        arguments: Arguments<'a>,
    ) -> Result<Dispatch<'a>> {
        let (device, name) = (self.device(), function.name());
        if function.device() != device {
            fail!(InvalidDevice, "`{name}` is loaded on {:?}, not {device:?}", function.device());
        }
        let threads = config.check(device.info())?;
        let (signature, metadata) = (function.signature(), function.metadata());
        if let Some(signature) = signature {
            // SAFETY: the caller vouches for the pointers.
            unsafe { arguments.check(name, signature.parameters().len()) }?;
        }
        let bound = metadata.map_or(threads, |kernel| kernel.max_workgroup_size);
        if threads > bound {
            fail!(LaunchFailure, "`{name}` is built for {bound} threads a block, not {threads}");
        }
        if config.mode == LaunchMode::Cooperative {
            function.check_residency(config, threads)?;
        }
        let own = metadata.map_or(0, |kernel| kernel.group_segment_size);
        let shared = config.shared_memory + own as usize;
        let limit = device.info().shared_memory_per_block;
        if shared > limit as usize {
            fail!(InvalidValue, "`{name}` needs {shared} bytes of shared memory, of {limit}");
        }
        let [block, remainder] = match config.remainder {
            [0, 0, 0] => [config.block, [0; 3]],
            _ => config.trimmed(),
        };
        if remainder != [0; 3]
            && (config.mode == LaunchMode::Cooperative
                || metadata.is_none_or(|kernel| kernel.uniform_workgroup_size))
        {
            fail!(
                InvalidValue,
                "`{name}` needs whole blocks, and those of {block:?} threads leave {remainder:?} over"
            );
        }
        Ok(Dispatch {
            // SAFETY: the caller vouches for the module's code.
            kernel: unsafe { function.kernel() }?,
            name,
            function: Some(function),
            signature,
            blocks: config.grid,
            block,
            dynamic_shared: config.shared_memory as u32,
            stack: device.stack_size(),
            services: Default::default(),
            manner: Manner { mode: config.mode, remainder, team: None },
            arguments,
        })
    }

    /// Launches a kernel, with the error codes of `hipLaunchKernel` or, in that mode, of
    /// `hipLaunchCooperativeKernel`. Unless it is cooperative it allocates nothing.
    ///
    /// # Safety
    /// Each argument pointer is valid for its parameter's size, and neither the kernel nor its
    /// module's constructors do anything that the program must not.
    pub unsafe fn launch(
        &self,
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch_between(function, config, arguments, [None; 2]) }.map_err(|error| {
            let limit = self.device().info().shared_memory_per_block as usize;
            match (error.code(), config.mode) {
                (Code::InvalidValue, LaunchMode::Cooperative) if config.shared_memory > limit => {
                    error.recode(Code::CooperativeLaunchTooLarge)
                }
                _ => error,
            }
        })
    }

    /// [`Stream::launch`], recording one event just before the kernel and one just after it. A
    /// launch that is refused records neither.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub unsafe fn launch_between(
        &self,
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
        [start, stop]: [Option<&Event>; 2],
    ) -> Result<()> {
        if self.is_capturing() {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.capture_launch(function, config, arguments, [start, stop]) };
        }
        // SAFETY: the caller's promise is the same.
        let launch = Command::Launch(unsafe { self.dispatch(function, config, arguments) }?);
        stop.map_or(Ok(()), |stop| stop.check_device(self))?;
        start.map_or(Ok(()), |start| start.record(self))?;
        // SAFETY: the shape and the arguments suit the kernel, which is this device's.
        unsafe { self.enqueue(&launch) }?;
        self.finish_if_blocking()?;
        stop.map_or(Ok(()), |stop| stop.record(self))
    }

    /// # Safety
    /// As for [`Stream::launch`], at each replay.
    #[cold]
    unsafe fn capture_launch(
        &self,
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
        [start, stop]: [Option<&Event>; 2],
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        let kernel = unsafe { KernelWork::new(function, config, arguments) }?;
        if function.device() != self.device() {
            fail!(InvalidDevice, "`{}` is not loaded on {:?}", function.name(), self.device());
        }
        start.into_iter().chain(stop).try_for_each(|event| event.check_device(self))?;
        let record = |event: &Event| self.capture(Work::Record(event.clone()));
        start.map_or(Ok(()), record)?;
        self.capture(kernel)?;
        stop.map_or(Ok(()), record)
    }

    /// [`Stream::launch`], with the limits and error codes of `hipModuleLaunchKernel` and
    /// `hipModuleLaunchCooperativeKernel`.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub unsafe fn launch_from_module(
        &self,
        function: &Function,
        config: &LaunchConfig,
        arguments: Arguments,
    ) -> Result<()> {
        if (0..3).any(|axis| config.grid[axis] > MAX_GRID[axis])
            && config.mode != LaunchMode::Cooperative
        {
            fail!(InvalidValue, "a grid of {:?} blocks exceeds {MAX_GRID:?}", config.grid);
        }
        // SAFETY: the caller's promise is the same.
        let launched = unsafe { self.launch_between(function, config, arguments, [None; 2]) };
        launched.map_err(|error| match error.code() {
            Code::InvalidConfiguration => error.recode(Code::InvalidValue),
            _ => error,
        })
    }
}
