//! A GPU agent, and what it reports about itself.

use std::ffi::CStr;

use code_object::Target;
use hip_sys::hsa::*;

use super::executable::scratch_limit;
use super::memory::Pools;
use super::occupancy::register_file;
use super::system::{System, attribute, call, collect};
use crate::backend::{DeviceInfo, ImageLimits};
use crate::error::{Result, fail};
use crate::module::refusal;

/// A GPU, with the CPU nearest to it and the memory that they offer.
#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub(super) system: &'static System,
    pub(super) handle: hsa_agent_t,
    pub(super) cpu: hsa_agent_t,
    pub(super) pools: Pools,
}

pub(super) fn text(bytes: &[u8]) -> String {
    let length = CStr::from_bytes_until_nul(bytes).map_or(bytes.len(), CStr::count_bytes);
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

fn get<T: bytemuck::Pod>(system: &System, agent: hsa_agent_t, name: u32) -> Result<T> {
    // SAFETY: no attribute of an agent is larger than the buffer.
    attribute(|out| unsafe { call!(system, hsa_agent_get_info(agent, name, out)) })
}

/// From gfx10, HIP's multiprocessor is a workgroup processor: a pair of compute units.
pub(super) fn units_per_multiprocessor(processor: &str) -> u32 {
    if processor.starts_with("gfx1") { 2 } else { 1 }
}

impl Agent {
    pub(super) fn new(system: &'static System, handle: hsa_agent_t) -> Result<Self> {
        let nearest = get::<u64>(system, handle, HSA_AMD_AGENT_INFO_NEAREST_CPU).ok();
        let mut cpus = system.cpus.clone();
        cpus.sort_by_key(|cpu| Some(cpu.handle) != nearest);
        // A NUMA node may have no memory.
        for cpu in cpus {
            if let Some(pools) = Pools::find(system, handle, cpu)? {
                return Ok(Self { system, handle, cpu, pools });
            }
        }
        fail!(NoDevice, "ROCr offers no memory for a GPU or for its host")
    }

    pub(super) fn get<T: bytemuck::Pod>(&self, name: u32) -> Result<T> {
        get(self.system, self.handle, name)
    }

    /// The agent's first ISA, which is its exact one.
    fn target(&self) -> Result<Target> {
        let (system, agent) = (self.system, self.handle);
        // SAFETY: the handles are ROCr's, and the name's buffer has the length that it asks for.
        let name = unsafe {
            let isas =
                collect(|visit, list| call!(system, hsa_agent_iterate_isas(agent, visit, list)))?;
            let Some(&isa) = isas.first() else {
                fail!(NoDevice, "ROCr does not know the GPU's ISA")
            };
            let get = |name, out| call!(system, hsa_isa_get_info_alt(isa, name, out));
            let length: usize = attribute(|out| get(HSA_ISA_INFO_NAME_LENGTH, out))?;
            let mut name = vec![0_u8; length + 1];
            get(HSA_ISA_INFO_NAME, name.as_mut_ptr().cast())?;
            name
        };
        text(&name).parse().map_err(refusal)
    }

    fn image_limits(&self) -> Option<ImageLimits> {
        let extensions: u8 = self.get(HSA_AGENT_INFO_EXTENSIONS).ok()?;
        if extensions & (1 << HSA_EXTENSION_IMAGES) == 0 {
            return None;
        }
        // The specification makes these `size_t`, but ROCr writes 32 bits for each.
        let extended = self.system.image_extension().is_some();
        let limits = ImageLimits {
            max_1d: self.get(HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS).ok()?,
            max_2d: self.get(HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS).ok()?,
            max_3d: self.get(HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS).ok()?,
            max_layers: self.get(HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS).ok()?,
            max_linear: self.get(HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS).ok()?,
            mipmaps: extended,
            cubemaps: extended,
            sparse: extended,
        };
        (limits.max_1d != 0).then_some(limits)
    }

    pub(super) fn describe(&self) -> Result<DeviceInfo> {
        let target = self.target()?;
        let required = |name| self.get::<u32>(name);
        // Older versions lack some attributes, and only reports depend on those.
        let optional = |name| required(name).unwrap_or(0);
        let string = |name| self.get::<[u8; 64]>(name).map(|bytes| text(&bytes));

        let name = string(HSA_AMD_AGENT_INFO_PRODUCT_NAME)?;
        let serial = string(HSA_AMD_AGENT_INFO_UUID).unwrap_or_default();
        let serial = serial.strip_prefix("GPU-").unwrap_or_default().as_bytes();
        let location = optional(HSA_AMD_AGENT_INFO_BDFID);
        let wave_size = required(HSA_AGENT_INFO_WAVEFRONT_SIZE)?;
        let units = units_per_multiprocessor(&target.processor);
        let lanes = wave_size * units;
        let max_block: [u16; 3] = self.get(HSA_AGENT_INFO_WORKGROUP_MAX_DIM)?;
        let properties = optional(HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES);
        let nearest = self.system.cpus.iter().position(|cpu| cpu.handle == self.cpu.handle);
        Ok(DeviceInfo {
            name: if name.is_empty() { target.processor.clone() } else { name },
            uuid: std::array::from_fn(|index| serial.get(index).copied().unwrap_or(0)),
            wave_size,
            memory: self.pools.device_size,
            shared_memory_per_block: self.pools.shared_size,
            shared_memory_per_multiprocessor: self.pools.shared_size,
            max_threads_per_block: required(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE)?,
            max_block: max_block.map(u32::from),
            multiprocessors: required(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)?.div_ceil(units),
            threads_per_multiprocessor: required(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU)? * lanes,
            blocks_per_multiprocessor: required(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU)? * units,
            max_stack: scratch_limit(wave_size),
            registers_per_multiprocessor: required(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU)?
                * register_file(&target.processor).0
                * lanes,
            clock_khz: optional(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY) * 1000,
            memory_clock_khz: optional(HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY) * 1000,
            wall_clock_khz: optional(HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY) / 1000,
            memory_bus_bits: optional(HSA_AMD_AGENT_INFO_MEMORY_WIDTH),
            l2_cache: self.get::<[u32; 4]>(HSA_AGENT_INFO_CACHE_SIZE).map_or(0, |sizes| sizes[1]),
            copy_engines: optional(HSA_AMD_AGENT_INFO_NUM_SDMA_ENG),
            pci: [
                optional(HSA_AMD_AGENT_INFO_DOMAIN),
                location >> 8 & 0xff,
                location >> 3 & 0x1f,
                location & 7,
            ],
            numa_node: nearest.map_or(-1, |index| index as i32),
            large_bar: self.may_reach(self.cpu, self.pools.device)?,
            fine_grained: self.has_fine_grained_memory()?,
            hdp_flush: self.get(HSA_AMD_AGENT_INFO_HDP_FLUSH).unwrap_or_default(),
            watchdog: false,
            chip_id: optional(HSA_AMD_AGENT_INFO_CHIP_ID),
            revision: optional(HSA_AMD_AGENT_INFO_ASIC_REVISION),
            dies: optional(HSA_AMD_AGENT_INFO_NUM_XCC).max(1),
            ecc: target.sramecc == Some(true),
            integrated: properties & HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU != 0,
            cooperative: self
                .get::<u8>(HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES)
                .is_ok_and(|b| b != 0),
            managed_memory: true,
            virtual_memory: self.system.supports(HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED),
            rdma: self.system.supports(HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED),
            host_atomics: self.shares_atomics_with_host(),
            images: self.image_limits(),
            target,
        })
    }
}
