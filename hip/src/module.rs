//! Modules, and their kernels and variables.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::graph::{Keep, Owner};
use crate::memory::{Locate, Place, Shape, Storage, element_size};
use crate::trace::traced;
use crate::{Device, Occupancy, Result, raw};

/// Device code that is loaded on one device. Clones are the same module.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let module = device.load(include_bytes!("../kernels/samples.hipfb"))?;
///
/// // __device__ int table[4] = {2, 3, 5, 7};
/// let table = module.global::<i32>("table")?;
/// assert_eq!(device.stream()?.download(&table)?, [2, 3, 5, 7]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone)]
pub struct Module(raw::Module);

impl Device {
    /// Loads an offload bundle or a code object, which is what `hipcc --genco` makes.
    ///
    /// If `image` has no code for this device, the error names the targets that it does have. None
    /// of the code runs before a launch.
    pub fn load(self, image: &[u8]) -> Result<Module> {
        traced("Device::load", &[("device", &self.0), ("bytes", &image.len())], || {
            raw::Module::load(self.0, image).map(Module)
        })
    }
}

impl Module {
    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// Finds a kernel. The name is mangled unless the kernel is `extern "C"`.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        traced("Module::kernel", &[("name", &name)], || self.0.function(name).map(Kernel))
    }

    /// Finds a `__device__` or `__constant__` variable, as one or more elements of `T`.
    pub fn global<T: Pod>(&self, name: &str) -> Result<Global<T>> {
        let raw = self.0.global(name)?;
        let (size, element, kind) = (raw.size(), element_size::<T>(), type_name::<T>());
        if !size.is_multiple_of(element) {
            fail!(
                InvalidValue,
                "`{name}` has {size} bytes, not a multiple of `{kind}`'s {element}"
            );
        }
        Ok(Global { raw, device: self.device(), element: PhantomData })
    }
}

/// A kernel for [`Stream::launch`](crate::Stream::launch). It keeps its module loaded.
///
/// ```
/// let module = hip::Device::open(0)?.load(include_bytes!("../kernels/samples.hipfb"))?;
/// let saxpy = module.kernel("saxpy")?;
/// let best = saxpy.occupancy(0)?;
/// println!("{} fills the device with {} blocks of {}", saxpy.name(), best.grid, best.block);
/// assert_eq!(module.kernel("daxpy").unwrap_err().code(), hip::ErrorCode::NotFound);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel(pub(crate) raw::Function);

impl Kernel {
    /// The name that it was found by.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Its registers, memory and limits, as C's `hipFuncAttributes`.
    pub fn attributes(&self) -> Result<raw::sys::hipFuncAttributes> {
        self.0.attributes()
    }

    /// How many blocks of `threads`, with `shared_memory` dynamic bytes each, one multiprocessor
    /// runs at once.
    pub fn resident_blocks(&self, threads: u32, shared_memory: usize) -> Result<u32> {
        self.0.resident_blocks(threads, shared_memory)
    }

    /// How many such blocks the whole device runs at once, which is the most that a
    /// [cooperative](crate::Grid::cooperative) grid may have.
    pub fn resident_grid(&self, threads: u32, shared_memory: usize) -> Result<u32> {
        self.0.resident_grid(threads, shared_memory)
    }

    /// Loads it now, so that no launch of it has to wait for running kernels.
    ///
    /// NVIDIA's driver loads code only while the GPU is idle. Call this before launching a kernel
    /// that waits for this one.
    pub fn preload(&self) -> Result<()> {
        self.0.preload()
    }

    /// Its largest block, and how many of them fill the device with `shared_memory` dynamic bytes
    /// each. That suits a kernel whose threads stride over the grid.
    pub fn occupancy(&self, shared_memory: usize) -> Result<Occupancy> {
        self.0.best_occupancy(shared_memory, 0)
    }
}

/// A module's variable, which copies and fills can reach. It keeps its module loaded.
///
/// ```
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let module = stream.device().load(include_bytes!("../kernels/samples.hipfb"))?;
/// // __device__ int table[4];
/// let mut table = module.global::<i32>("table")?;
/// stream.copy(&mut table, &[1, 2, 3, 4])?;
/// // SAFETY: each of the four threads squares one element of `table`.
/// unsafe { stream.launch(&module.kernel("square_table")?, hip::Grid::new(1, 4), ())? };
/// assert_eq!(stream.download(&table)?, [1, 4, 9, 16]);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct Global<T: Pod> {
    raw: raw::Global,
    device: Device,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Global<T> {
    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.raw.size() / size_of::<T>()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Pod> Keep for Global<T> {
    fn keep(&self) -> Owner {
        Box::new(self.raw.clone())
    }
}

impl<T: Pod> Locate<T> for Global<T> {
    fn place(&self) -> Place<'_> {
        let storage = Storage::Linear(self.device, self.raw.as_ptr());
        Place { storage, shape: Shape::Linear(self.len()) }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.device()).finish()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}

impl<T: Pod> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Global").field("device", &self.device).field("len", &self.len()).finish()
    }
}
