//! The flags that HIP's functions take as an `unsigned int`, in sets.
//!
//! `from_bits` refuses a bit that the set does not know.

use crate::*;

/// Our extension: the array has memory only where `hipMemMapArrayAsync` maps tiles.
pub const hipExtArraySparse: u32 = 0x40;

flags! {
    /// Options for a new stream.
    StreamFlags {
        NON_BLOCKING = hipStreamNonBlocking,
    }

    /// Options for a new event.
    EventFlags {
        BLOCKING_SYNC = hipEventBlockingSync,
        DISABLE_TIMING = hipEventDisableTiming,
        INTERPROCESS = hipEventInterprocess,
        DISABLE_SYSTEM_FENCE = hipEventDisableSystemFence,
        RELEASE_TO_DEVICE = hipEventReleaseToDevice,
        RELEASE_TO_SYSTEM = hipEventReleaseToSystem,
    }

    /// Options for recording an event.
    EventRecordFlags {
        EXTERNAL = hipEventRecordExternal,
    }

    /// Options for making a stream wait for an event.
    EventWaitFlags {
        EXTERNAL = hipEventWaitExternal,
    }

    /// Options for allocating pinned host memory.
    HostMallocFlags {
        PORTABLE = hipHostMallocPortable,
        MAPPED = hipHostMallocMapped,
        WRITE_COMBINED = hipHostMallocWriteCombined,
        UNCACHED = hipHostMallocUncached,
        NUMA_USER = hipHostMallocNumaUser,
        COHERENT = hipHostMallocCoherent,
        NON_COHERENT = hipHostMallocNonCoherent,
    }

    /// Options for pinning the program's own memory.
    HostRegisterFlags {
        PORTABLE = hipHostRegisterPortable,
        MAPPED = hipHostRegisterMapped,
        IO_MEMORY = hipHostRegisterIoMemory,
        READ_ONLY = hipHostRegisterReadOnly,
        COARSE_GRAINED = hipExtHostRegisterCoarseGrained,
        UNCACHED = hipExtHostRegisterUncached,
    }

    /// Who may use managed memory.
    MemAttachFlags {
        GLOBAL = hipMemAttachGlobal,
        HOST = hipMemAttachHost,
        SINGLE = hipMemAttachSingle,
    }

    /// Options for opening another process's allocation.
    IpcMemFlags {
        LAZY_ENABLE_PEER_ACCESS = hipIpcMemLazyEnablePeerAccess,
    }

    /// Options for importing another API's memory.
    ExternalMemoryFlags {
        DEDICATED = hipExternalMemoryDedicated,
    }

    /// How a process uses a device.
    DeviceFlags {
        SCHEDULE_SPIN = hipDeviceScheduleSpin,
        SCHEDULE_YIELD = hipDeviceScheduleYield,
        SCHEDULE_BLOCKING_SYNC = hipDeviceScheduleBlockingSync,
        MAP_HOST = hipDeviceMapHost,
        LMEM_RESIZE_TO_MAX = hipDeviceLmemResizeToMax,
    }

    /// An array's shape and uses.
    ArrayFlags {
        LAYERED = hipArrayLayered,
        SURFACE_LOAD_STORE = hipArraySurfaceLoadStore,
        CUBEMAP = hipArrayCubemap,
        TEXTURE_GATHER = hipArrayTextureGather,
        SPARSE = hipExtArraySparse,
    }

    /// How a texture is sampled, in the driver-style API.
    TextureFlags {
        READ_AS_INTEGER = HIP_TRSF_READ_AS_INTEGER,
        NORMALIZED_COORDINATES = HIP_TRSF_NORMALIZED_COORDINATES,
        SRGB = HIP_TRSF_SRGB,
    }

    /// Options for working out a kernel's occupancy.
    OccupancyFlags {
        DISABLE_CACHING_OVERRIDE = hipOccupancyDisableCachingOverride,
    }

    /// Options for AMD's extended launch calls.
    ExtLaunchFlags {
        ANY_ORDER = hipExtAnyOrderLaunch,
    }

    /// Options for a cooperative launch on several devices.
    MultiDeviceLaunchFlags {
        NO_PRE_SYNC = hipCooperativeLaunchMultiDeviceNoPreSync,
        NO_POST_SYNC = hipCooperativeLaunchMultiDeviceNoPostSync,
    }
}
