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
    pub(crate) registers_per_multiprocessor: u32,
    pub(crate) clock_khz: u32,
    pub(crate) memory_clock_khz: u32,
    /// The rate of the constant clock that kernels read.
    pub(crate) wall_clock_khz: u32,
    pub(crate) memory_bus_bits: u32,
    pub(crate) l2_cache: u32,
    pub(crate) copy_engines: u32,
    /// Domain, bus and device.
    pub(crate) pci: [u32; 3],
    pub(crate) chip_id: u32,
    pub(crate) revision: u32,
    pub(crate) dies: u32,
    pub(crate) ecc: bool,
    /// Whether it shares its memory with the host.
    pub(crate) integrated: bool,
    /// Whether its atomics and the host's are atomic with respect to each other.
    pub(crate) host_atomics: bool,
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
}

impl ImageLimits {
    /// Bytes that the address and the pitch of textured memory must be multiples of.
    pub(crate) const ALIGNMENT: usize = 256;
}
