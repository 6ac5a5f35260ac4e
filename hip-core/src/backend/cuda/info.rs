//! What an NVIDIA GPU says about itself, and where it answers as the gfx1100 whose code it runs.

use std::ffi::CStr;

use hip_sys::cuda::*;
use hip_sys::hsa::{HSA_AMD_LINK_INFO_TYPE_PCIE, HSA_AMD_LINK_INFO_TYPE_XGMI};

use super::driver::{Gpu, check};
use crate::Result;
use crate::backend::{DeviceInfo, ImageLimits, Link};

/// The LDS of a gfx1100 workgroup. Every GPU since Volta can give a block as much.
pub(super) const LDS_BYTES: u32 = 64 << 10;

/// What gfx1100's descriptors can hold, and every GPU since Volta can sample.
const IMAGES: ImageLimits = ImageLimits {
    max_1d: 16384,
    max_2d: [16384; 2],
    max_3d: [16384, 16384, 8192],
    max_layers: 2048,
    max_linear: 1 << 27,
    mipmaps: true,
    cubemaps: true,
    sparse: false,
};

pub(super) fn describe(gpu: &Gpu) -> Result<DeviceInfo> {
    let Gpu { api, device, .. } = *gpu;
    let (mut name, mut uuid, mut memory) = ([0u8; 256], CUuuid::default(), 0);
    // SAFETY: each call writes no more than the variable that it is given.
    unsafe {
        check(
            api,
            "cuDeviceGetName",
            (api.cuDeviceGetName)(name.as_mut_ptr().cast(), 255, device),
        )?;
        check(api, "cuDeviceGetUuid", (api.cuDeviceGetUuid_v2)(&mut uuid, device))?;
        check(api, "cuDeviceTotalMem", (api.cuDeviceTotalMem_v2)(&mut memory, device))?;
    }
    let get = |attribute| gpu.attribute(attribute);
    Ok(DeviceInfo {
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
        uuid: uuid.bytes,
        target: code_object::Target::gfx1100(),
        wave_size: rdna::ir::LANES as u32,
        memory,
        shared_memory_per_block: LDS_BYTES,
        shared_memory_per_multiprocessor: get(
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
        )?,
        max_threads_per_block: 1024,
        max_block: [1024; 3],
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        blocks_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
        max_stack: ptx::MAX_STACK,
        registers_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
        clock_khz: get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        memory_clock_khz: get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        wall_clock_khz: 100_000,
        memory_bus_bits: get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?,
        l2_cache: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        copy_engines: get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)?,
        pci: [
            get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
            0,
        ],
        // Drivers before CUDA 12.2 do not know it.
        numa_node: get(CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID).map_or(-1, |node| node as i32),
        large_bar: false,
        fine_grained: false,
        hdp_flush: [0; 2],
        watchdog: get(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
        chip_id: 0,
        revision: 0,
        dies: 1,
        ecc: get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED)? != 0,
        integrated: get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
        cooperative: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
        managed_memory: get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
        virtual_memory: get(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)? != 0,
        rdma: get(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)? != 0,
        host_atomics: get(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED)? != 0,
        images: Some(ImageLimits {
            sparse: get(CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED)? != 0,
            ..IMAGES
        }),
    })
}

/// The driver does not name a link's kind. One that carries atomics is NVLink, which is reported as
/// AMD's twin of it.
pub(super) fn link(from: &Gpu, to: &Gpu) -> Result<Link> {
    let get = |name| {
        let (api, mut value) = (from.api, 0);
        // SAFETY: it writes one integer.
        let status =
            unsafe { (api.cuDeviceGetP2PAttribute)(&mut value, name, from.device, to.device) };
        check(api, "cuDeviceGetP2PAttribute", status).map(|()| value as u32)
    };
    let atomics = get(CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED)? != 0;
    Ok(Link {
        accessible: get(CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED)? != 0,
        atomics,
        kind: if atomics { HSA_AMD_LINK_INFO_TYPE_XGMI } else { HSA_AMD_LINK_INFO_TYPE_PCIE },
        hops: 1,
        rank: get(CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK)?,
    })
}
