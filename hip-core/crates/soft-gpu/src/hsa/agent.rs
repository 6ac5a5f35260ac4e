//! Agents and their attributes. Limits are gfx1100's; counts and speeds are the host's.

use std::sync::atomic::Ordering::Relaxed;

use hip_sys::hsa::*;

use super::entry::{Info, UserData, Visitor, entry};
use super::system::extensions;
use crate::image::{MAX_EXTENT, MAX_SLICES};
use crate::runtime::{
    Agent, COMPUTE_UNITS_PER_CORE, Device, LDS_SIZE, MAX_WORKGROUP_SIZE, Runtime,
    WAVES_PER_COMPUTE_UNIT,
};
use crate::{Result, clock, os, queue};

/// An ISA's handle is this plus its place in [`ISAS`].
const FIRST_ISA: u64 = 0x15a0_0000;
const ISAS: [&str; 2] = ["amdgcn-amd-amdhsa--gfx1100\0", "amdgcn-amd-amdhsa--gfx11-generic\0"];
const GRID_MAX: [u32; 3] = [i32::MAX as u32, 65535, 65535];

entry! {
    fn hsa_iterate_agents(runtime, visitor: Visitor<hsa_agent_t>, data: UserData) {
        visitor.visit(runtime.agents().map(Agent::handle), data)
    }

    fn hsa_agent_get_info(runtime, agent: Agent, attribute: u32, value: Info) {
        info(runtime, agent, attribute, value)
    }

    fn hsa_amd_agent_set_async_scratch_limit(_, _device: &'static Device, _limit: usize) {
        // ROCr's answer for gfx1100, whose scratch memory cannot be reclaimed while it runs.
        Err(HSA_STATUS_ERROR_INVALID_ARGUMENT)
    }

    fn hsa_agent_iterate_isas(_, agent: Agent, visitor: Visitor<hsa_isa_t>, data: UserData) {
        let count = agent.device().map_or(0, |_| ISAS.len() as u64);
        visitor.visit((0..count).map(|index| hsa_isa_t { handle: FIRST_ISA + index }), data)
    }

    fn hsa_isa_get_info_alt(_, isa: hsa_isa_t, attribute: u32, value: Info) {
        let name = ISAS.get(isa.handle.wrapping_sub(FIRST_ISA) as usize);
        let name = name.ok_or(HSA_STATUS_ERROR_INVALID_ISA)?;
        match attribute {
            HSA_ISA_INFO_NAME_LENGTH => value.put(name.len() as u32),
            HSA_ISA_INFO_NAME => value.put_bytes(name.as_bytes()),
            HSA_ISA_INFO_MACHINE_MODELS => value.put([false, true]),
            HSA_ISA_INFO_PROFILES => value.put([true, false]),
            HSA_ISA_INFO_DEFAULT_FLOAT_ROUNDING_MODES
            | HSA_ISA_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES => value.put([false, false, true]),
            HSA_ISA_INFO_FAST_F16_OPERATION => value.put(true),
            HSA_ISA_INFO_WORKGROUP_MAX_DIM => value.put([MAX_WORKGROUP_SIZE as u16; 3]),
            HSA_ISA_INFO_WORKGROUP_MAX_SIZE => value.put(MAX_WORKGROUP_SIZE),
            HSA_ISA_INFO_GRID_MAX_DIM => value.put(GRID_MAX),
            HSA_ISA_INFO_GRID_MAX_SIZE => value.put(u64::MAX),
            HSA_ISA_INFO_FBARRIER_MAX_SIZE => value.put(32u32),
            _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
        }
    }
}

fn info(runtime: &Runtime, agent: Agent, attribute: u32, value: Info) -> Result<()> {
    let gpu = agent != Agent::Cpu;
    // The CPU answers 0 for most of what only a GPU has.
    let only = |figure: u32| if gpu { figure } else { 0 };
    let cache = |name| os::sysconf(name) as u32;
    match attribute {
        HSA_AGENT_INFO_NAME if gpu => value.put_text::<64>("gfx1100"),
        HSA_AMD_AGENT_INFO_PRODUCT_NAME if gpu => value.put_text::<64>("Software GPU (gfx1100)"),
        HSA_AGENT_INFO_NAME | HSA_AMD_AGENT_INFO_PRODUCT_NAME => {
            value.put_text::<64>(&os::cpu_info("model name").unwrap_or("CPU".into()))
        }
        HSA_AGENT_INFO_VENDOR_NAME => value.put_text::<64>(if gpu { "HIP in Rust" } else { "CPU" }),
        HSA_AMD_AGENT_INFO_UUID if gpu => {
            value.put_text::<21>(&format!("GPU-50f7{:012x}", agent.node()))
        }
        HSA_AMD_AGENT_INFO_UUID => value.put_text::<7>("CPU-XX"),
        HSA_AGENT_INFO_DEVICE => {
            value.put(if gpu { HSA_DEVICE_TYPE_GPU } else { HSA_DEVICE_TYPE_CPU })
        }
        HSA_AGENT_INFO_FEATURE => value.put(only(HSA_AGENT_FEATURE_KERNEL_DISPATCH)),
        HSA_AGENT_INFO_MACHINE_MODEL => value.put(HSA_MACHINE_MODEL_LARGE),
        HSA_AGENT_INFO_PROFILE => value.put(if gpu { HSA_PROFILE_BASE } else { HSA_PROFILE_FULL }),
        HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE
        | HSA_AGENT_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES => {
            value.put(HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR)
        }
        HSA_AGENT_INFO_FAST_F16_OPERATION => value.put(gpu),
        HSA_AGENT_INFO_VERSION_MAJOR | HSA_AGENT_INFO_VERSION_MINOR => value.put(1u16),
        HSA_AGENT_INFO_EXTENSIONS => value.put(if gpu { extensions() } else { [0; 128] }),
        HSA_AGENT_INFO_ISA => value.put(if gpu { FIRST_ISA } else { 0 }),

        HSA_AGENT_INFO_WAVEFRONT_SIZE | HSA_AGENT_INFO_FBARRIER_MAX_SIZE => value.put(only(32)),
        HSA_AGENT_INFO_WORKGROUP_MAX_DIM => value.put([only(MAX_WORKGROUP_SIZE) as u16; 3]),
        HSA_AGENT_INFO_WORKGROUP_MAX_SIZE => value.put(only(MAX_WORKGROUP_SIZE)),
        HSA_AGENT_INFO_GRID_MAX_DIM => value.put(GRID_MAX.map(only)),
        HSA_AGENT_INFO_GRID_MAX_SIZE => value.put(only(u32::MAX)),
        HSA_AGENT_INFO_QUEUES_MAX => value.put(only(128)),
        HSA_AGENT_INFO_QUEUE_MIN_SIZE => value.put(only(queue::MIN_SIZE)),
        HSA_AGENT_INFO_QUEUE_MAX_SIZE => value.put(only(queue::MAX_SIZE)),
        HSA_AGENT_INFO_QUEUE_TYPE => value.put(HSA_QUEUE_TYPE_MULTI),

        HSA_AGENT_INFO_NODE | HSA_AMD_AGENT_INFO_DRIVER_NODE_ID | HSA_AMD_AGENT_INFO_DRIVER_UID => {
            value.put(agent.node())
        }
        // It is on no bus, but programs tell devices apart by their bus numbers.
        HSA_AMD_AGENT_INFO_BDFID => value.put(agent.node() << 8),
        HSA_AMD_AGENT_INFO_NEAREST_CPU => {
            value.put(if gpu { Agent::Cpu.handle().handle } else { 0 })
        }
        HSA_AGENT_INFO_CACHE_SIZE => value.put([
            cache(libc::_SC_LEVEL1_DCACHE_SIZE).max(32 << 10),
            cache(libc::_SC_LEVEL2_CACHE_SIZE).max(LDS_SIZE),
            cache(libc::_SC_LEVEL3_CACHE_SIZE),
            0,
        ]),
        HSA_AMD_AGENT_INFO_CACHELINE_SIZE => value.put(if gpu { 128u32 } else { 64 }),
        HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT => {
            value.put(runtime.cores * only(COMPUTE_UNITS_PER_CORE).max(1))
        }
        HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY => {
            let megahertz = os::cpu_info("cpu MHz").and_then(|text| text.parse::<f32>().ok());
            value.put(megahertz.unwrap_or(1000.0) as u32)
        }
        // A GPU's is the rate of the real-time clock that its kernels read.
        HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY if gpu => value.put(clock::FREQUENCY / 10),
        HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY => value.put(clock::FREQUENCY),
        HSA_AMD_AGENT_INFO_CLOCK_COUNTERS => {
            let now = clock::now();
            value.put([now / 10, now, now, clock::FREQUENCY])
        }
        HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU => value.put(only(WAVES_PER_COMPUTE_UNIT)),
        HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU | HSA_AMD_AGENT_INFO_NUM_SDMA_ENG => value.put(only(2)),
        HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES
        | HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE
        | HSA_AMD_AGENT_INFO_NUM_XCC => value.put(only(1)),
        HSA_AMD_AGENT_INFO_CHIP_ID
        | HSA_AMD_AGENT_INFO_DOMAIN
        | HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS
        | HSA_AMD_AGENT_INFO_ASIC_REVISION
        | HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID
        | HSA_AMD_AGENT_INFO_UCODE_VERSION
        | HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION
        | HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG
        | HSA_AMD_AGENT_INFO_IOMMU_SUPPORT => value.put(0u32),
        HSA_AMD_AGENT_INFO_HDP_FLUSH => value.put(hsa_amd_hdp_flush_t::default()),
        HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS => value.put(!gpu),
        HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES | HSA_AMD_AGENT_INFO_AQL_EXTENSIONS => {
            value.put([0u8; 8])
        }
        HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX => value.put(u64::from(gpu) << 32),
        HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT => value.put(0u64),

        HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS | HSA_EXT_AGENT_INFO_IMAGE_1DA_MAX_ELEMENTS => {
            value.put(only(MAX_EXTENT))
        }
        HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS => value.put(only(u32::MAX)),
        HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS
            ..=HSA_EXT_AGENT_INFO_IMAGE_2DADEPTH_MAX_ELEMENTS => value.put([only(MAX_EXTENT); 2]),
        HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS => {
            value.put([MAX_EXTENT, MAX_EXTENT, MAX_SLICES].map(only))
        }
        HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS => value.put(only(MAX_SLICES)),
        HSA_EXT_AGENT_INFO_MAX_IMAGE_RD_HANDLES => value.put(only(128)),
        HSA_EXT_AGENT_INFO_MAX_IMAGE_RORW_HANDLES => value.put(only(64)),
        HSA_EXT_AGENT_INFO_MAX_SAMPLER_HANDLERS => value.put(only(16)),
        _ => gpu_info(
            runtime,
            agent.device().ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?,
            attribute,
            value,
        ),
    }
}

/// The attributes that the CPU has no answer for.
fn gpu_info(runtime: &Runtime, device: &Device, attribute: u32, value: Info) -> Result<()> {
    match attribute {
        // One channel of ordinary DRAM: the host's real figures cannot be read without privilege.
        HSA_AMD_AGENT_INFO_MEMORY_WIDTH => value.put(64u32),
        HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY => value.put(1600u32),
        HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES => value.put(true),
        HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT => {
            value.put(runtime.cores * COMPUTE_UNITS_PER_CORE)
        }
        HSA_AMD_AGENT_INFO_MEMORY_AVAIL => value.put(device.capacity - device.used.load(Relaxed)),
        _ => Err(HSA_STATUS_ERROR_INVALID_ARGUMENT),
    }
}
