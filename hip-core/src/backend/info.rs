//! What a driver reports about a device. HIP's properties and attributes are computed from it.

/// The facts about one device.
#[derive(Clone, Debug)]
pub(crate) struct DeviceInfo {
    /// The product's name.
    pub(crate) name: String,
    pub(crate) uuid: [u8; 16],
    /// The code that it runs.
    pub(crate) target: code_object::Target,
    pub(crate) wave_size: u32,
    pub(crate) memory: usize,
    pub(crate) shared_memory_per_block: u32,
    pub(crate) shared_memory_per_multiprocessor: u32,
    pub(crate) max_threads_per_block: u32,
    pub(crate) max_block: [u32; 3],
    pub(crate) multiprocessors: u32,
    pub(crate) threads_per_multiprocessor: u32,
    pub(crate) blocks_per_multiprocessor: u32,
    pub(crate) registers_per_multiprocessor: u32,
    /// The largest stack of one thread.
    pub(crate) max_stack: u32,
    pub(crate) clock_khz: u32,
    pub(crate) memory_clock_khz: u32,
    /// The rate of the constant clock that kernels read.
    pub(crate) wall_clock_khz: u32,
    pub(crate) memory_bus_bits: u32,
    pub(crate) l2_cache: u32,
    pub(crate) copy_engines: u32,
    /// Domain, bus, device and function.
    pub(crate) pci: [u32; 4],
    /// The nearest NUMA node, or -1.
    pub(crate) numa_node: i32,
    /// Whether the host can map all of its memory.
    pub(crate) large_bar: bool,
    /// Whether it has memory of its own that stays coherent while a kernel runs.
    pub(crate) fine_grained: bool,
    /// The registers that flush the host data path, for memory and for registers; or zeros.
    pub(crate) hdp_flush: [usize; 2],
    /// Whether a watchdog stops long kernels.
    pub(crate) watchdog: bool,
    pub(crate) chip_id: u32,
    pub(crate) revision: u32,
    pub(crate) dies: u32,
    pub(crate) ecc: bool,
    /// Whether it shares its memory with the host.
    pub(crate) integrated: bool,
    /// Whether its atomics and the host's are atomic with respect to each other.
    pub(crate) host_atomics: bool,
    /// Whether it can keep all the blocks of a grid resident at once.
    pub(crate) cooperative: bool,
    /// Whether it has managed memory that the host may use while kernels run.
    pub(crate) managed_memory: bool,
    /// Whether it can reserve addresses and map memory at them.
    pub(crate) virtual_memory: bool,
    /// Whether other hardware, such as a network card, can be given its memory.
    pub(crate) rdma: bool,
    /// `None` for a device that has no textures.
    pub(crate) images: Option<ImageLimits>,
}

/// The largest textures and arrays, in texels.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ImageLimits {
    pub(crate) max_1d: u32,
    pub(crate) max_2d: [u32; 2],
    pub(crate) max_3d: [u32; 3],
    pub(crate) max_layers: u32,
    /// The largest texture over linear memory.
    pub(crate) max_linear: u32,
    /// Whether an array can have more than one level.
    pub(crate) mipmaps: bool,
    /// Whether it has cubemaps. A face is limited as a 2D array is, and counts as a layer.
    pub(crate) cubemaps: bool,
    /// Whether it has sparse arrays.
    pub(crate) sparse: bool,
}

impl ImageLimits {
    /// Bytes that the address and the pitch of textured memory must be multiples of.
    pub(crate) const ALIGNMENT: usize = 256;
}

/// The driver's own handles for a device. They last as long as the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeDevice {
    /// An agent of the system's ROCr, or of the software GPU, whose agents ROCr does not know.
    Hsa {
        /// The `handle` of an `hsa_agent_t`.
        agent: u64,
    },
    /// A device of the CUDA driver.
    Cuda {
        /// Its `CUdevice`.
        device: i32,
        /// Its primary `CUcontext`, in which all of the runtime's work runs.
        context: *mut std::ffi::c_void,
    },
}

/// The way from one device to another's memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    /// Whether kernels can be given access to that memory.
    pub(crate) accessible: bool,
    pub(crate) atomics: bool,
    /// An `hsa_amd_link_info_type_t`.
    pub(crate) kind: u32,
    pub(crate) hops: u32,
    /// The driver's own figure for comparing links.
    pub(crate) rank: u32,
}

/// What a kernel takes of its device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(crate) max_threads: u32,
    /// Registers for each thread.
    pub(crate) registers: u32,
    /// Bytes of private memory for each thread.
    pub(crate) local: u32,
    /// Bytes of static shared memory for each block.
    pub(crate) shared: u32,
    /// Bytes of a separate constant memory.
    pub(crate) constant: u32,
    /// How many parts of a multiprocessor each hold [`super::Kernel::resident_blocks`].
    pub(crate) units_per_multiprocessor: u32,
}
