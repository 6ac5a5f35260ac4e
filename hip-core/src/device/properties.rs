//! `hipDeviceProp_t` and `hipDeviceAttribute_t`. The attributes and the old layout are read from
//! the new layout, so all three agree. A feature that this runtime lacks is reported as absent.

use std::ffi::c_char;

use hip_sys::{
    DeviceAttribute as A, hipChannelFormatDesc, hipDeviceArch_t, hipDeviceAttribute_t,
    hipDeviceProp_tR0000, hipDeviceProp_tR0600,
};

use crate::Device;
use crate::backend::ImageLimits;
use crate::error::{Result, fail};
use crate::launch::MAX_GRID;

/// The largest texel, in bytes.
const MAX_TEXEL: usize = 16;

/// A 32-bit attribute of a wider quantity saturates.
fn int(value: impl TryInto<i32>) -> i32 {
    value.try_into().unwrap_or(i32::MAX)
}

fn c_string<const N: usize>(text: &str) -> [c_char; N] {
    let bytes = &text.as_bytes()[..text.floor_char_boundary(N - 1)];
    std::array::from_fn(|index| bytes.get(index).map_or(0, |&byte| byte as c_char))
}

/// The major and minor version in a processor's name, whose last two digits are hexadecimal.
fn version(processor: &str) -> Option<(i32, i32)> {
    let digits = processor.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    Some((major.parse().ok()?, i32::from_str_radix(rest.get(..1)?, 16).ok()?))
}

impl Device {
    /// Its properties, in the layout of HIP 6 and later.
    pub fn properties(self) -> hipDeviceProp_tR0600 {
        let info = self.info();
        let images = info.images.unwrap_or_default();
        let (major, minor) = version(&info.target.processor).unwrap_or_default();
        let (max_1d, max_2d) = (int(images.max_1d), images.max_2d.map(int));
        let (max_3d, layers) = (images.max_3d.map(int), int(images.max_layers));
        let max_linear = int(images.max_linear as usize * MAX_TEXEL);
        let mipmapped = |most: i32| if images.mipmaps { most } else { 0 };
        let (face, faces) = if images.cubemaps { (max_2d[0], layers - layers % 6) } else { (0, 0) };
        let shared_per_block = info.shared_memory_per_block as usize;
        let shared_per_multiprocessor = info.shared_memory_per_multiprocessor as usize;
        let absent = hipDeviceArch_t::hasFunnelShift
            | hipDeviceArch_t::hasSyncThreadsExt
            | hipDeviceArch_t::hasSurfaceFuncs
            | hipDeviceArch_t::hasDynamicParallelism;
        hipDeviceProp_tR0600 {
            name: c_string(&info.name),
            uuid: hip_sys::hipUUID { bytes: info.uuid.map(|byte| byte as c_char) },
            gcnArchName: c_string(&self.architecture()),
            major,
            minor,
            asicRevision: int(info.revision),
            arch: hipDeviceArch_t::all() - absent,
            pciDomainID: int(info.pci[0]),
            pciBusID: int(info.pci[1]),
            pciDeviceID: int(info.pci[2]),
            multiGpuBoardGroupID: int(info.pci[2]),
            integrated: info.integrated.into(),
            isLargeBar: info.large_bar.into(),
            hdpMemFlushCntl: std::ptr::with_exposed_provenance_mut(info.hdp_flush[0]),
            hdpRegFlushCntl: std::ptr::with_exposed_provenance_mut(info.hdp_flush[1]),
            kernelExecTimeoutEnabled: info.watchdog.into(),

            multiProcessorCount: int(info.multiprocessors),
            warpSize: int(info.wave_size),
            maxThreadsPerBlock: int(info.max_threads_per_block),
            maxThreadsDim: info.max_block.map(int),
            maxGridSize: MAX_GRID.map(int),
            maxThreadsPerMultiProcessor: int(info.threads_per_multiprocessor),
            maxBlocksPerMultiProcessor: int(info.blocks_per_multiprocessor),
            regsPerBlock: int(info.registers_per_multiprocessor),
            regsPerMultiprocessor: int(info.registers_per_multiprocessor),
            clockRate: int(info.clock_khz),
            // AMD reports its 1 GHz timestamps here, in kHz.
            clockInstructionRate: 1_000_000,
            concurrentKernels: 1,
            cooperativeLaunch: info.cooperative.into(),
            cooperativeMultiDeviceLaunch: self.joins_teams().into(),
            streamPrioritiesSupported: 1,
            asyncEngineCount: int(info.copy_engines),
            deviceOverlap: (info.copy_engines > 0).into(),

            totalGlobalMem: info.memory,
            totalConstMem: int(info.memory) as usize,
            memPitch: int(info.memory) as usize,
            sharedMemPerBlock: shared_per_block,
            sharedMemPerBlockOptin: shared_per_block,
            sharedMemPerMultiprocessor: shared_per_multiprocessor,
            maxSharedMemoryPerMultiProcessor: shared_per_multiprocessor,
            memoryClockRate: int(info.memory_clock_khz),
            memoryBusWidth: int(info.memory_bus_bits),
            l2CacheSize: int(info.l2_cache),
            persistingL2CacheMaxSize: int(info.l2_cache),
            globalL1CacheSupported: 1,
            localL1CacheSupported: 1,
            ECCEnabled: info.ecc.into(),
            canMapHostMemory: 1,
            hostRegisterSupported: 1,
            memoryPoolsSupported: 1,
            ipcEventSupported: 1,
            memoryPoolSupportedHandleTypes: hip_sys::MemAllocationHandleType::PosixFileDescriptor
                as u32,
            managedMemory: info.managed_memory.into(),
            concurrentManagedAccess: info.managed_memory.into(),
            unifiedAddressing: 1,
            hostNativeAtomicSupported: info.host_atomics.into(),

            textureAlignment: ImageLimits::ALIGNMENT,
            texturePitchAlignment: ImageLimits::ALIGNMENT,
            surfaceAlignment: ImageLimits::ALIGNMENT,
            maxTexture1D: max_1d,
            maxTexture1DLinear: max_linear,
            maxTexture1DMipmap: mipmapped(max_1d),
            maxTexture1DLayered: [max_1d, layers],
            maxTexture2D: max_2d,
            maxTexture2DMipmap: max_2d.map(mipmapped),
            maxTexture2DGather: max_2d,
            maxTexture2DLinear: [max_2d[0], max_2d[1], int(max_2d[0] as usize * MAX_TEXEL)],
            maxTexture2DLayered: [max_2d[0], max_2d[1], layers],
            maxTexture3D: max_3d,
            maxTextureCubemap: face,
            maxTextureCubemapLayered: [face, faces],
            maxSurface1D: max_1d,
            maxSurface1DLayered: [max_1d, layers],
            maxSurface2D: max_2d,
            maxSurface2DLayered: [max_2d[0], max_2d[1], layers],
            maxSurface3D: max_3d,
            maxSurfaceCubemap: face,
            maxSurfaceCubemapLayered: [face, faces],
            sparseHipArraySupported: images.sparse.into(),
            ..Default::default()
        }
    }

    /// Its properties, in the layout before HIP 6.
    pub fn properties_r0000(self) -> hipDeviceProp_tR0000 {
        let new = self.properties();
        macro_rules! shared {
            ($($field:ident)*) => {
                hipDeviceProp_tR0000 { $($field: new.$field,)* ..Default::default() }
            };
        }
        shared! {
            name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize maxThreadsPerBlock
            maxThreadsDim maxGridSize clockRate memoryClockRate memoryBusWidth totalConstMem major
            minor multiProcessorCount l2CacheSize maxThreadsPerMultiProcessor computeMode
            clockInstructionRate arch concurrentKernels pciDomainID pciBusID pciDeviceID
            maxSharedMemoryPerMultiProcessor isMultiGpuBoard canMapHostMemory gcnArchName integrated
            cooperativeLaunch cooperativeMultiDeviceLaunch maxTexture1DLinear maxTexture1D
            maxTexture2D maxTexture3D hdpMemFlushCntl hdpRegFlushCntl memPitch textureAlignment
            texturePitchAlignment kernelExecTimeoutEnabled ECCEnabled tccDriver
            cooperativeMultiDeviceUnmatchedFunc cooperativeMultiDeviceUnmatchedGridDim
            cooperativeMultiDeviceUnmatchedBlockDim cooperativeMultiDeviceUnmatchedSharedMem
            isLargeBar asicRevision managedMemory directManagedMemAccessFromHost
            concurrentManagedAccess pageableMemoryAccess pageableMemoryAccessUsesHostPageTables
        }
    }

    /// The value of an attribute that is a register's address, if the device has that register.
    pub fn address_attribute(self, attribute: hipDeviceAttribute_t) -> Option<*mut u32> {
        let address = match attribute.try_into().ok()? {
            A::HdpMemFlushCntl => self.properties().hdpMemFlushCntl,
            A::HdpRegFlushCntl => self.properties().hdpRegFlushCntl,
            _ => return None,
        };
        (!address.is_null()).then_some(address)
    }

    /// How many texels of this format a texture over linear memory can have.
    pub fn max_linear_texture(self, format: &hipChannelFormatDesc) -> Result<usize> {
        let bits: i64 = [format.x, format.y, format.z, format.w].map(i64::from).iter().sum();
        if bits < 8 {
            fail!(InvalidValue, "a texel of {bits} bits is less than a byte");
        }
        // The property counts bytes, but a driver's limit is in texels.
        let texels = self.info().images.unwrap_or_default().max_linear as usize;
        Ok(texels.min(self.properties().maxTexture1DLinear as usize / (bits as usize / 8)))
    }

    /// One attribute. Those that AMD's runtime does not answer are `hipErrorInvalidValue`.
    pub fn attribute(self, attribute: hipDeviceAttribute_t) -> Result<i32> {
        let (p, info) = (self.properties(), self.info());
        Ok(match attribute.try_into()? {
            A::MaxThreadsPerBlock => p.maxThreadsPerBlock,
            A::MaxBlockDimX => p.maxThreadsDim[0],
            A::MaxBlockDimY => p.maxThreadsDim[1],
            A::MaxBlockDimZ => p.maxThreadsDim[2],
            A::MaxGridDimX => p.maxGridSize[0],
            A::MaxGridDimY => p.maxGridSize[1],
            A::MaxGridDimZ => p.maxGridSize[2],
            A::WarpSize => p.warpSize,
            A::MultiprocessorCount => p.multiProcessorCount,
            A::MaxThreadsPerMultiProcessor => p.maxThreadsPerMultiProcessor,
            A::MaxBlocksPerMultiProcessor => p.maxBlocksPerMultiProcessor,
            A::MaxRegistersPerBlock => p.regsPerBlock,
            A::MaxRegistersPerMultiprocessor => p.regsPerMultiprocessor,
            A::ClockRate => p.clockRate,
            A::ComputeMode => p.computeMode,
            A::ComputePreemptionSupported => p.computePreemptionSupported,
            A::ConcurrentKernels => p.concurrentKernels,
            A::KernelExecTimeout => p.kernelExecTimeoutEnabled,
            A::StreamPrioritiesSupported => p.streamPrioritiesSupported,
            A::AsyncEngineCount => p.asyncEngineCount,
            A::DeviceOverlap => p.deviceOverlap,
            A::CooperativeLaunch => p.cooperativeLaunch,
            A::CooperativeMultiDeviceLaunch => p.cooperativeMultiDeviceLaunch,
            A::CooperativeMultiDeviceUnmatchedFunc => p.cooperativeMultiDeviceUnmatchedFunc,
            A::CooperativeMultiDeviceUnmatchedGridDim => p.cooperativeMultiDeviceUnmatchedGridDim,
            A::CooperativeMultiDeviceUnmatchedBlockDim => p.cooperativeMultiDeviceUnmatchedBlockDim,
            A::CooperativeMultiDeviceUnmatchedSharedMem => {
                p.cooperativeMultiDeviceUnmatchedSharedMem
            }
            A::ComputeCapabilityMajor => p.major,
            A::ComputeCapabilityMinor => p.minor,
            A::AsicRevision => p.asicRevision,
            A::PciDomainId => p.pciDomainID,
            A::PciBusId => p.pciBusID,
            A::PciDeviceId => p.pciDeviceID,
            A::LuidDeviceNodeMask => int(p.luidDeviceNodeMask),
            A::IsMultiGpuBoard => p.isMultiGpuBoard,
            A::MultiGpuBoardGroupID => p.multiGpuBoardGroupID,
            A::Integrated => p.integrated,
            A::IsLargeBar => p.isLargeBar,
            A::TotalGlobalMem => int(p.totalGlobalMem),
            A::TotalConstantMemory => int(p.totalConstMem),
            A::MaxPitch => int(p.memPitch),
            A::MaxSharedMemoryPerBlock => int(p.sharedMemPerBlock),
            A::SharedMemPerBlockOptin => int(p.sharedMemPerBlockOptin),
            A::SharedMemPerMultiprocessor => int(p.sharedMemPerMultiprocessor),
            A::MaxSharedMemoryPerMultiprocessor => int(p.maxSharedMemoryPerMultiProcessor),
            A::ReservedSharedMemPerBlock => int(p.reservedSharedMemPerBlock),
            A::MemoryClockRate => p.memoryClockRate,
            A::MemoryBusWidth => p.memoryBusWidth,
            A::L2CacheSize => p.l2CacheSize,
            A::PersistingL2CacheMaxSize => p.persistingL2CacheMaxSize,
            A::AccessPolicyMaxWindowSize => p.accessPolicyMaxWindowSize,
            A::GlobalL1CacheSupported => p.globalL1CacheSupported,
            A::LocalL1CacheSupported => p.localL1CacheSupported,
            A::EccEnabled => p.ECCEnabled,
            A::UnifiedAddressing => p.unifiedAddressing,
            A::CanMapHostMemory => p.canMapHostMemory,
            A::HostRegisterSupported => p.hostRegisterSupported,
            A::CanUseHostPointerForRegisteredMem => p.canUseHostPointerForRegisteredMem,
            A::HostNativeAtomicSupported => p.hostNativeAtomicSupported,
            A::ManagedMemory => p.managedMemory,
            A::ConcurrentManagedAccess => p.concurrentManagedAccess,
            A::DirectManagedMemAccessFromHost => p.directManagedMemAccessFromHost,
            A::PageableMemoryAccess => p.pageableMemoryAccess,
            A::PageableMemoryAccessUsesHostPageTables => p.pageableMemoryAccessUsesHostPageTables,
            A::MemoryPoolsSupported => p.memoryPoolsSupported,
            A::MemoryPoolSupportedHandleTypes => int(p.memoryPoolSupportedHandleTypes),
            A::TextureAlignment => int(p.textureAlignment),
            A::TexturePitchAlignment => int(p.texturePitchAlignment),
            A::SurfaceAlignment => int(p.surfaceAlignment),
            A::MaxSurface1D => p.maxSurface1D,
            A::MaxTexture1DWidth => p.maxTexture1D,
            A::MaxTexture1DLinear => p.maxTexture1DLinear,
            A::MaxTexture1DMipmap => p.maxTexture1DMipmap,
            A::MaxTexture2DWidth => p.maxTexture2D[0],
            A::MaxTexture2DHeight => p.maxTexture2D[1],
            A::MaxTexture3DWidth => p.maxTexture3D[0],
            A::MaxTexture3DHeight => p.maxTexture3D[1],
            A::MaxTexture3DDepth => p.maxTexture3D[2],
            A::MaxTextureCubemap => p.maxTextureCubemap,
            A::WallClockRate => int(info.wall_clock_khz),
            A::PciChipId => int(info.chip_id),
            A::NumberOfXccs => int(info.dies),
            A::ImageSupport => info.images.is_some().into(),
            A::PhysicalMultiProcessorCount => p.multiProcessorCount,
            // These processors add their accumulation registers to the file.
            A::MaxAvailableVgprsPerThread => match &*info.target.processor {
                "gfx90a" | "gfx942" | "gfx950" => 512,
                _ => 256,
            },
            A::CanUseStreamWaitValue => 1,
            A::FineGrainSupport => info.fine_grained.into(),
            A::VirtualMemoryManagementSupported => info.virtual_memory.into(),
            A::HostNumaId => info.numa_node,
            A::HdpMemFlushCntl | A::HdpRegFlushCntl => match self.address_attribute(attribute) {
                Some(address) => fail!(InvalidValue, "{attribute:?} is an address, {address:p}"),
                None => 0,
            },
            other => fail!(InvalidValue, "HIP gives no value for the attribute {other:?}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_processors_name_gives_its_version() {
        let versions = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"].map(version);
        assert_eq!(versions, [(9, 0), (9, 4), (10, 3), (11, 0), (12, 0)].map(Some));
    }
}
