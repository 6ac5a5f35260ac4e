//! Kernel launches.

mod argument;
mod grid;

use argument::Passed;
pub use argument::{Argument, Arguments, Pointer};
pub use grid::{Extent, Grid};

use crate::trace::traced;
use crate::{Kernel, Result, Stream, raw};

impl Stream {
    /// Queues `kernel`, with a tuple of [`Argument`]s. It allocates nothing, and does not wait.
    ///
    /// The launch is refused unless the arguments agree with the kernel's metadata in their number,
    /// their sizes and which are pointers, and all memory among them is within this device's reach.
    /// A module in one of NVIDIA's own formats has no such metadata. Whatever is dropped after this
    /// call lives until the kernel has finished.
    ///
    /// ```
    /// # let stream = hip::Device::open(0)?.stream()?;
    /// # let module = stream.device().load(include_bytes!("../../kernels/samples.hipfb"))?;
    /// // extern "C" __global__ void reverse(int* data)
    /// let reverse = module.kernel("reverse")?;
    /// let mut data = stream.upload(&[1, 2, 3])?;
    /// let grid = hip::Grid::new(1, 3).shared_memory(3 * size_of::<i32>());
    /// // SAFETY: each of the three threads touches one element of `data`.
    /// unsafe { stream.launch(&reverse, grid, (&mut data,))? };
    /// assert_eq!(stream.download(&data)?, [3, 2, 1]);
    ///
    /// // SAFETY: a number is no pointer, so the kernel does not run.
    /// let error = unsafe { stream.launch(&reverse, grid, (7u64,)) }.unwrap_err();
    /// assert_eq!(error.message(), "argument 1 of `reverse` is a pointer, but got `u64`");
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// Other work may change the arguments' memory meanwhile, and earlier work that the driver
    /// [refuses](Stream::synchronize) leaves it as it was. Even so, the kernel and its module's
    /// constructors must:
    ///
    /// - Stay inside the memory that they are given. Memory that they reach through a [`Pointer`],
    ///   or an address kept elsewhere, must be alive at this call, and if it is
    ///   [`Pooled`](crate::Pooled), must belong to this stream.
    /// - Use a texture or a surface only with the functions for its [`Geometry`](crate::Geometry).
    /// - Touch [`Pinned`](crate::Pinned) or [`Managed`](crate::Managed) memory only if it is one of
    ///   the arguments, and write it only if it is passed as `&mut` or as a
    ///   [`ViewMut`](crate::ViewMut).
    /// - Need no more stack than [`Device::stack_size`](crate::Device::stack_size).
    ///
    /// For a module with no metadata, the arguments must also be those that the kernel takes.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        grid: Grid,
        arguments: impl Arguments,
    ) -> Result<()> {
        traced(
            "Stream::launch",
            &[("stream", &self.raw), ("kernel", &kernel.name()), ("grid", &grid)],
            || {
                // SAFETY: the caller's promise is the same.
                unsafe { arguments.launch(self, kernel, grid) }
            },
        )
    }

    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn launch_passed<const N: usize>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        arguments: [Passed; N],
    ) -> Result<()> {
        argument::check(&arguments, kernel, self.device())?;
        arguments.iter().try_for_each(|argument| self.check_owns(argument.owner))?;
        let Some(config) = grid.config(kernel.0.max_threads_per_block())? else {
            return self.raw.device().check();
        };
        let pointers = arguments.each_ref().map(|argument| argument.bytes().as_ptr().cast());
        // SAFETY: each value has its parameter's size, and the caller vouches for the kernel.
        self.lending(&arguments.each_ref().map(Passed::users), || unsafe {
            self.raw.launch(&kernel.0, &config, raw::Arguments::Pointers(&pointers))
        })
    }
}
