//! The driver functions that the runtime calls.

use core::ffi::{c_char, c_int, c_uint, c_void};

use super::*;

function_table! {
    /// The driver's entry points, under the names that it exports. All are in CUDA 11.7 and later.
    pub struct Api;

    required {
        // The driver and its devices.
        fn cuInit(flags: c_uint) -> CUresult;
        fn cuGetErrorString(error: CUresult, text: *mut *const c_char) -> CUresult;
        fn cuDeviceGetCount(count: *mut c_int) -> CUresult;
        fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int) -> CUresult;
        fn cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice) -> CUresult;
        fn cuDeviceGetUuid_v2(uuid: *mut CUuuid, device: CUdevice) -> CUresult;
        fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) -> CUresult;
        fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute,
            device: CUdevice) -> CUresult;
        fn cuDeviceGetP2PAttribute(value: *mut c_int, attribute: CUdevice_P2PAttribute,
            from: CUdevice, to: CUdevice) -> CUresult;

        // Contexts.
        fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> CUresult;
        fn cuCtxGetCurrent(context: *mut CUcontext) -> CUresult;
        fn cuCtxPushCurrent_v2(context: CUcontext) -> CUresult;
        fn cuCtxPopCurrent_v2(context: *mut CUcontext) -> CUresult;

        // Memory.
        fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> CUresult;
        fn cuMemAlloc_v2(address: *mut CUdeviceptr, size: usize) -> CUresult;
        fn cuMemFree_v2(address: CUdeviceptr) -> CUresult;
        fn cuMemHostAlloc(address: *mut *mut c_void, size: usize, flags: c_uint) -> CUresult;
        fn cuMemFreeHost(address: *mut c_void) -> CUresult;
        fn cuMemHostRegister_v2(address: *mut c_void, size: usize, flags: c_uint) -> CUresult;
        fn cuMemHostUnregister(address: *mut c_void) -> CUresult;
        fn cuMemHostGetDevicePointer_v2(mapped: *mut CUdeviceptr, address: *mut c_void,
            flags: c_uint) -> CUresult;
        fn cuMemAllocManaged(address: *mut CUdeviceptr, size: usize, flags: c_uint) -> CUresult;
        fn cuMemAdvise(address: CUdeviceptr, size: usize, advice: CUmem_advise,
            device: CUdevice) -> CUresult;
        fn cuMemPrefetchAsync(address: CUdeviceptr, size: usize, device: CUdevice,
            stream: CUstream) -> CUresult;
        fn cuDeviceCanAccessPeer(can: *mut c_int, device: CUdevice, peer: CUdevice) -> CUresult;
        fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint) -> CUresult;
        fn cuCtxDisablePeerAccess(peer: CUcontext) -> CUresult;
        fn cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, size: usize,
            stream: CUstream) -> CUresult;
        fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, size: usize,
            stream: CUstream) -> CUresult;
        fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream) -> CUresult;
        fn cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize,
            stream: CUstream) -> CUresult;
        fn cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize,
            stream: CUstream) -> CUresult;
        fn cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize,
            stream: CUstream) -> CUresult;
        fn cuMemsetD2D8Async(to: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize,
            stream: CUstream) -> CUresult;
        fn cuMemsetD2D16Async(to: CUdeviceptr, pitch: usize, value: u16, width: usize,
            height: usize, stream: CUstream) -> CUresult;
        fn cuMemsetD2D32Async(to: CUdeviceptr, pitch: usize, value: u32, width: usize,
            height: usize, stream: CUstream) -> CUresult;

        // Sparse arrays.
        fn cuArrayGetSparseProperties(properties: *mut CUDA_ARRAY_SPARSE_PROPERTIES,
            array: CUarray) -> CUresult;
        fn cuMipmappedArrayGetSparseProperties(properties: *mut CUDA_ARRAY_SPARSE_PROPERTIES,
            array: CUmipmappedArray) -> CUresult;
        fn cuMemMapArrayAsync(list: *mut CUarrayMapInfo, count: c_uint,
            stream: CUstream) -> CUresult;

        // Virtual memory.
        fn cuMemGetAllocationGranularity(granularity: *mut usize, prop: *const CUmemAllocationProp,
            option: c_uint) -> CUresult;
        fn cuMemAddressReserve(address: *mut CUdeviceptr, size: usize, alignment: usize,
            hint: CUdeviceptr, flags: u64) -> CUresult;
        fn cuMemAddressFree(address: CUdeviceptr, size: usize) -> CUresult;
        fn cuMemCreate(handle: *mut CUmemGenericAllocationHandle, size: usize,
            prop: *const CUmemAllocationProp, flags: u64) -> CUresult;
        fn cuMemRelease(handle: CUmemGenericAllocationHandle) -> CUresult;
        fn cuMemMap(address: CUdeviceptr, size: usize, offset: usize,
            handle: CUmemGenericAllocationHandle, flags: u64) -> CUresult;
        fn cuMemUnmap(address: CUdeviceptr, size: usize) -> CUresult;
        fn cuMemSetAccess(address: CUdeviceptr, size: usize, desc: *const CUmemAccessDesc,
            count: usize) -> CUresult;

        // Sharing between processes.
        fn cuMemGetAddressRange_v2(start: *mut CUdeviceptr, size: *mut usize,
            address: CUdeviceptr) -> CUresult;
        fn cuIpcGetMemHandle(handle: *mut CUipcMemHandle, address: CUdeviceptr) -> CUresult;
        fn cuIpcOpenMemHandle_v2(address: *mut CUdeviceptr, handle: CUipcMemHandle,
            flags: c_uint) -> CUresult;
        fn cuIpcCloseMemHandle(address: CUdeviceptr) -> CUresult;
        fn cuMemExportToShareableHandle(shared: *mut c_void, handle: CUmemGenericAllocationHandle,
            kind: c_uint, flags: u64) -> CUresult;
        fn cuMemImportFromShareableHandle(handle: *mut CUmemGenericAllocationHandle,
            shared: *mut c_void, kind: c_uint) -> CUresult;
        fn cuMemGetHandleForAddressRange(shared: *mut c_void, address: CUdeviceptr, size: usize,
            kind: c_uint, flags: u64) -> CUresult;

        // Streams and events.
        fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint,
            priority: c_int) -> CUresult;
        fn cuStreamDestroy_v2(stream: CUstream) -> CUresult;
        fn cuStreamQuery(stream: CUstream) -> CUresult;
        fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) -> CUresult;
        fn cuEventCreate(event: *mut CUevent, flags: c_uint) -> CUresult;
        fn cuEventDestroy_v2(event: CUevent) -> CUresult;
        fn cuEventRecord(event: CUevent, stream: CUstream) -> CUresult;
        fn cuEventQuery(event: CUevent) -> CUresult;
        fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) -> CUresult;

        // Code.
        fn cuModuleLoadDataEx(module: *mut CUmodule, image: *const c_void, count: c_uint,
            options: *mut CUjit_option, values: *mut *mut c_void) -> CUresult;
        fn cuModuleUnload(module: CUmodule) -> CUresult;
        fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule,
            name: *const c_char) -> CUresult;
        fn cuModuleGetGlobal_v2(address: *mut CUdeviceptr, size: *mut usize, module: CUmodule,
            name: *const c_char) -> CUresult;
        fn cuLinkCreate_v2(count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void,
            state: *mut *mut c_void) -> CUresult;
        fn cuLinkAddData_v2(state: *mut c_void, kind: c_uint, data: *mut c_void, size: usize,
            name: *const c_char, count: c_uint, options: *mut CUjit_option,
            values: *mut *mut c_void) -> CUresult;
        fn cuLinkComplete(state: *mut c_void, cubin: *mut *mut c_void,
            size: *mut usize) -> CUresult;
        fn cuLinkDestroy(state: *mut c_void) -> CUresult;
        fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute,
            function: CUfunction) -> CUresult;
        fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: CUfunction,
            threads: c_int, shared_bytes: usize) -> CUresult;
        fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute,
            value: c_int) -> CUresult;
        fn cuLaunchKernel(function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
            block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
            stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void) -> CUresult;
        fn cuLaunchCooperativeKernel(function: CUfunction, grid_x: c_uint, grid_y: c_uint,
            grid_z: c_uint, block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
            stream: CUstream, parameters: *mut *mut c_void) -> CUresult;

        // Graphs.
        fn cuStreamBeginCapture_v2(stream: CUstream, mode: c_uint) -> CUresult;
        fn cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph) -> CUresult;
        fn cuStreamGetCaptureInfo_v2(stream: CUstream, status: *mut c_uint, id: *mut u64,
            graph: *mut CUgraph, nodes: *mut *const CUgraphNode, count: *mut usize) -> CUresult;
        fn cuStreamUpdateCaptureDependencies(stream: CUstream, nodes: *mut CUgraphNode,
            count: usize, flags: c_uint) -> CUresult;
        fn cuGraphAddEmptyNode(node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode,
            count: usize) -> CUresult;
        fn cuGraphDestroy(graph: CUgraph) -> CUresult;
        fn cuGraphInstantiateWithFlags(exec: *mut CUgraphExec, graph: CUgraph,
            flags: u64) -> CUresult;
        fn cuGraphExecUpdate(exec: CUgraphExec, graph: CUgraph, culprit: *mut CUgraphNode,
            outcome: *mut c_uint) -> CUresult;
        fn cuGraphUpload(exec: CUgraphExec, stream: CUstream) -> CUresult;
        fn cuGraphLaunch(exec: CUgraphExec, stream: CUstream) -> CUresult;
        fn cuGraphExecDestroy(exec: CUgraphExec) -> CUresult;

        // Arrays and textures.
        fn cuMipmappedArrayCreate(array: *mut CUmipmappedArray,
            desc: *const CUDA_ARRAY3D_DESCRIPTOR, levels: c_uint) -> CUresult;
        fn cuMipmappedArrayGetLevel(level_array: *mut CUarray, array: CUmipmappedArray,
            level: c_uint) -> CUresult;
        fn cuMipmappedArrayDestroy(array: CUmipmappedArray) -> CUresult;
        fn cuArray3DCreate_v2(array: *mut CUarray,
            desc: *const CUDA_ARRAY3D_DESCRIPTOR) -> CUresult;
        fn cuArrayDestroy(array: CUarray) -> CUresult;
        fn cuTexObjectCreate(texture: *mut CUtexObject, resource: *const CUDA_RESOURCE_DESC,
            sampler: *const CUDA_TEXTURE_DESC,
            view: *const CUDA_RESOURCE_VIEW_DESC) -> CUresult;
        fn cuTexObjectDestroy(texture: CUtexObject) -> CUresult;
        fn cuSurfObjectCreate(surface: *mut CUsurfObject,
            resource: *const CUDA_RESOURCE_DESC) -> CUresult;
        fn cuSurfObjectDestroy(surface: CUsurfObject) -> CUresult;
    }

    optional {
        fn cuFuncGetParamInfo(function: CUfunction, index: usize, offset: *mut usize,
            size: *mut usize) -> CUresult;
        // A module's kernels, from CUDA 12.4.
        fn cuModuleGetFunctionCount(count: *mut c_uint, module: CUmodule) -> CUresult;
        fn cuModuleEnumerateFunctions(functions: *mut CUfunction, count: c_uint,
            module: CUmodule) -> CUresult;
        fn cuFuncGetName(name: *mut *const c_char, function: CUfunction) -> CUresult;
        // NUMA nodes as places for managed memory, from CUDA 12.2.
        fn cuMemAdvise_v2(address: CUdeviceptr, size: usize, advice: CUmem_advise,
            location: CUmemLocation) -> CUresult;
        fn cuMemPrefetchAsync_v2(address: CUdeviceptr, size: usize, location: CUmemLocation,
            flags: c_uint, stream: CUstream) -> CUresult;
    }
}
