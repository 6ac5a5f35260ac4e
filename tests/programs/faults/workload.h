// The sweep's workload: a short use of each area of the API, which checks its own results.
#pragma once
#include "../host/sections.h"
#include "../host/sparse.h"
#include "../host/virtual_memory.h"
#include "steps.h"

__device__ int bias = 100;
__managed__ int tally;

extern "C" __global__ void affine(const uint8_t* from, uint8_t* to) { to[threadIdx.x] = 3 * from[threadIdx.x] + bias; }
__global__ void count() { tally++; }
__global__ void fetch(hipTextureObject_t texture, uint8_t* to) { to[threadIdx.x] = tex2D<uint8_t>(texture, threadIdx.x, 1); }
__global__ void paint(hipSurfaceObject_t surface) { surf2Dwrite<uint8_t>(threadIdx.x, surface, threadIdx.x, 1); }
__global__ void prints(uint8_t* to) { *to = printf("%s", "") + 1; }
__global__ void allocates(void** to) { *to = malloc(1 << 16); }

// The bytes that a kernel works on, and enough for a copy engine.
constexpr size_t SMALL = 64, LARGE = 80 << 10;

// Of another process's copy of `pattern(SMALL, 1)`.
inline hipIpcMemHandle_t* foreign;

inline uint8_t* device_bytes(size_t size) {
  uint8_t* memory;
  STEP(hipMalloc(&memory, size));
  LATER(hipFree(memory));
  return memory;
}

inline hipStream_t new_stream(unsigned flags = hipStreamNonBlocking, int priority = 0) {
  hipStream_t stream;
  STEP(hipStreamCreateWithPriority(&stream, flags, priority));
  LATER(hipStreamDestroy(stream));
  return stream;
}

inline hipEvent_t new_event(unsigned flags = 0) {
  hipEvent_t event;
  STEP(hipEventCreateWithFlags(&event, flags));
  LATER(hipEventDestroy(event));
  return event;
}

inline uint8_t* holding(const Bytes& bytes, uint8_t* memory = nullptr) {
  if (!memory) memory = device_bytes(bytes.size());
  STEP(hipMemcpy(memory, bytes.data(), bytes.size(), hipMemcpyDefault));
  return memory;
}

inline Bytes contents(const void* memory, size_t size) {
  Bytes bytes(size);
  STEP(hipMemcpy(bytes.data(), memory, size, hipMemcpyDefault));
  return bytes;
}

// What `affine` makes of `pattern(SMALL, 1)`.
inline Bytes transformed(int times = 1, int added = 100) {
  Bytes bytes = pattern(SMALL, 1);
  while (times--)
    for (auto& byte : bytes) byte = 3 * byte + added;
  return bytes;
}

inline void kernels_can_use(uint8_t* memory) {
  holding(pattern(SMALL, 1), memory);
  LAUNCH(affine<<<1, SMALL>>>(memory, memory));
  EXPECT(contents(memory, SMALL) == transformed());
}

inline void memory() {
  alignas(4096) static uint8_t own[4096];
  uint8_t *fine, *pinned, *managed, *mapped;
  kernels_can_use(device_bytes(3 << 20));
  STEP(hipExtMallocWithFlags(reinterpret_cast<void**>(&fine), SMALL, hipDeviceMallocFinegrained));
  LATER(hipFree(fine));
  STEP(hipHostMalloc(&pinned, 1 << 20));
  LATER(hipHostFree(pinned));
  STEP(hipMallocManaged(&managed, LARGE));
  LATER(hipFree(managed));
  STEP(hipMemAdvise(managed, LARGE, hipMemAdviseSetPreferredLocation, 0));
  STEP(hipMemPrefetchAsync(managed, LARGE, 0));
  STEP(hipHostRegister(own, sizeof own, 0));
  LATER(hipHostUnregister(own));
  STEP(hipHostGetDevicePointer(reinterpret_cast<void**>(&mapped), own, 0));
  for (uint8_t* each : {fine, pinned, managed, mapped}) kernels_can_use(each);
  size_t free, total;
  STEP(hipMemGetInfo(&free, &total));
}

inline void copies() {
  Bytes want = pattern(5 << 20, 2);
  uint8_t *first = holding(want), *second = device_bytes(want.size());
  hipStream_t stream = new_stream();
  STEP(hipMemcpyAsync(second, first, want.size(), D2D, stream));
  STEP(hipMemsetAsync(second + 1, 9, 3000, stream));
  std::memset(&want[1], 9, 3000);
  Bytes rows = pattern(1000, 3);
  STEP(hipMemcpy2DAsync(second + 4000, 300, rows.data(), 100, 70, 10, H2D, stream));
  copy_rows(&want[4000], 300, rows.data(), 100, 70, 10);
  STEP(hipStreamSynchronize(stream));
  EXPECT(contents(second, want.size()) == want);
}

inline void textures() {
  Bytes texels = pattern(2 * SMALL, 4), back(2 * SMALL);
  auto format = hipCreateChannelDesc<uint8_t>();
  hipArray_t array;
  STEP(hipMallocArray(&array, &format, SMALL, 2, hipArraySurfaceLoadStore));
  LATER(hipFreeArray(array));
  STEP(hipMemcpy2DToArray(array, 0, 0, texels.data(), SMALL, SMALL, 2, H2D));
  hipResourceDesc resource{hipResourceTypeArray, {.array = {array}}};
  hipTextureDesc sampler{{hipAddressModeClamp, hipAddressModeBorder}};
  hipTextureObject_t texture;
  STEP(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));
  LATER(hipDestroyTextureObject(texture));
  uint8_t* row = device_bytes(SMALL);
  LAUNCH(fetch<<<1, SMALL>>>(texture, row));
  EXPECT(contents(row, SMALL) == Bytes(texels.begin() + SMALL, texels.end()));
  hipSurfaceObject_t surface;
  STEP(hipCreateSurfaceObject(&surface, &resource));
  LATER(hipDestroySurfaceObject(surface));
  LAUNCH(paint<<<1, SMALL>>>(surface));
  STEP(hipMemcpy2DFromArray(back.data(), SMALL, array, 0, 0, SMALL, 2, D2H));
  EXPECT(back[5] == texels[5] && back[SMALL + 5] == 5);
}

inline void sparse_arrays() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  if ((report->is_unsupported = !device.sparseHipArraySupported)) return;
  auto properties = on_device();
  properties.allocFlags.usage = hipExtMemCreateUsageTilePool;
  Handle pool;
  hipArray_t array;
  STEP(hipMemCreate(&pool, POOL, &properties, 0));
  LATER(hipMemRelease(pool));
  STEP(hipMalloc3DArray(&array, &F32, {256, 256, 0}, hipExtArraySparse));
  LATER(hipFreeArray(array));
  STEP(map({Entry(array).box({0, 0, 0}, {128, 128, 1}).onto(pool)}));
  float written = 2, read = 0;
  STEP(hipMemcpy2DToArray(array, 4, 1, &written, 4, 4, 1, H2D));
  STEP(hipMemcpy2DFromArray(&read, 4, array, 4, 1, 4, 1, D2H));
  EXPECT(read == written);
}

inline void modules() {
  static const std::string image = section(read_file("/proc/self/exe"), ".hip_fatbin");
  hipModule_t module;
  hipFunction_t function;
  hipDeviceptr_t global;
  int one = 1;
  STEP(hipModuleLoadData(&module, image.data()));
  LATER(hipModuleUnload(module));
  STEP(hipModuleGetFunction(&function, module, "affine"));
  STEP(hipModuleGetGlobal(&global, nullptr, module, "bias"));
  STEP(hipMemcpyHtoD(global, &one, sizeof one));
  uint8_t* data = holding(pattern(SMALL, 1));
  void* arguments[] = {&data, &data};
  STEP(hipModuleLaunchKernel(function, 1, 1, 1, SMALL, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(contents(data, SMALL) == transformed(1, 1));
}

inline void launches() {
  uint8_t* data = holding(pattern(SMALL, 1));
  void* arguments[] = {&data, &data};
  int blocks;
  STEP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, affine, SMALL, 0));
  STEP(hipLaunchCooperativeKernel(affine, 1, SMALL, arguments, 0, nullptr));
  LAUNCH(affine<<<1, SMALL>>>(data, data));
  EXPECT(contents(data, SMALL) == transformed(2));
  tally = 0;
  for (int i = 0; i < 3; i++) LAUNCH(count<<<1, 1>>>());
  STEP(hipDeviceSynchronize());
  EXPECT(tally == 3);
}

inline void services() {
  uint8_t* data = holding(Bytes(8));
  LAUNCH(prints<<<1, 1>>>(data));
  EXPECT(contents(data, 1)[0] == 1);
  LAUNCH(allocates<<<1, 1>>>(reinterpret_cast<void**>(data)));
  EXPECT(contents(data, 8) != Bytes(8));
}

inline void streams() {
  hipStream_t blocking = new_stream(0), urgent = new_stream(hipStreamNonBlocking, -1), confined = blocking;
  if (uint32_t mask = 1; !on_nvidia()) {
    STEP(hipExtStreamCreateWithCUMask(&confined, 1, &mask));
    LATER(hipStreamDestroy(confined));
  }
  hipEvent_t start = new_event(), end = new_event();
  uint8_t* data = holding(pattern(SMALL, 1));
  STEP(hipEventRecord(start, blocking));
  LAUNCH(affine<<<1, SMALL, 0, blocking>>>(data, data));
  LAUNCH(affine<<<1, SMALL>>>(data, data));
  LAUNCH(affine<<<1, SMALL, 0, confined>>>(data, data));
  STEP(hipEventRecord(end, confined));
  STEP(hipStreamWaitEvent(urgent, end));
  LAUNCH(affine<<<1, SMALL, 0, urgent>>>(data, data));
  STEP(hipStreamSynchronize(urgent));
  float elapsed;
  STEP(hipEventElapsedTime(&elapsed, start, end));
  EXPECT(contents(data, SMALL) == transformed(4));
}

inline void parked_streams() {
  hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t event = new_event();
  uint8_t *from = holding(pattern(LARGE, 1)), *middle = device_bytes(LARGE), *to = holding(Bytes(SMALL));
  uint8_t* word = holding(Bytes(4));
  uint32_t turn = 0;
  sequence([&] {
    // Only this thread can end the wait, so it does that whatever else fails.
    TRY(hipStreamWaitValue32(first, word, ++turn, hipStreamWaitValueGte));
    hipError_t queued = [&] {
      TRY(hipLaunchHostFunc(first, [](void*) {}, nullptr));
      TRY(hipMemcpyAsync(middle, from, LARGE, D2D, first));
      TRY(hipEventRecord(event, first));
      TRY(hipStreamWaitEvent(second, event));
      affine<<<1, SMALL, 0, second>>>(middle, to);
      return hipPeekAtLastError();
    }();
    hipError_t written = hipMemcpy(word, &turn, 4, H2D);
    if (written != hipSuccess) injector::relent(), void(hipMemcpy(word, &turn, 4, H2D));
    return written != hipSuccess ? written : queued;
  });
  EXPECT(contents(to, SMALL) == transformed());
}

inline void graphs() {
  hipStream_t stream = new_stream(), side = new_stream();
  hipEvent_t fork = new_event(), join = new_event();
  uint8_t *from = holding(pattern(LARGE, 1)), *copy = holding(Bytes(LARGE)), *to = holding(Bytes(SMALL)), *scratch;
  hipGraph_t graph;
  hipGraphExec_t executable;
  STEP(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  STEP(hipEventRecord(fork, stream));
  STEP(hipStreamWaitEvent(side, fork));
  STEP(hipMemcpyAsync(copy, from, LARGE, D2D, side));
  STEP(hipEventRecord(join, side));
  STEP(hipMallocAsync(&scratch, 1 << 20, stream));
  LAUNCH(affine<<<1, SMALL, 0, stream>>>(from, scratch));
  STEP(hipLaunchHostFunc(stream, [](void*) {}, nullptr));
  LAUNCH(affine<<<1, SMALL, 0, stream>>>(scratch, to));
  STEP(hipFreeAsync(scratch, stream));
  STEP(hipStreamWaitEvent(stream, join));
  STEP(hipStreamEndCapture(stream, &graph));
  LATER(hipGraphDestroy(graph));
  STEP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  LATER(hipGraphExecDestroy(executable));
  for (hipStream_t each : {stream, side}) sequence([&] { return hipGraphLaunch(executable, each); });
  EXPECT(contents(to, SMALL) == transformed(2) && contents(copy, LARGE) == pattern(LARGE, 1));
}

inline void pools() {
  hipStream_t stream = new_stream(0);
  hipMemPoolProps properties{hipMemAllocationTypePinned, hipMemHandleTypeNone, {hipMemLocationTypeDevice, 0}};
  hipMemPool_t pool;
  STEP(hipMemPoolCreate(&pool, &properties));
  LATER(hipMemPoolDestroy(pool));
  for (size_t size : {SMALL, size_t(3 << 20)}) {
    uint8_t *own, *common;
    STEP(hipMallocFromPoolAsync(&own, size, pool, stream));
    STEP(hipMallocAsync(&common, size, stream));
    kernels_can_use(own);
    LAUNCH(affine<<<1, SMALL, 0, stream>>>(own, common));
    STEP(hipFreeAsync(own, stream));
    EXPECT(contents(common, SMALL) == transformed(2));
    STEP(hipFreeAsync(common, stream));
  }
}

inline void virtual_memory() {
  auto properties = on_device();
  properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  size_t size;
  uint8_t* start;
  Handle handles[2];
  int file;
  STEP(hipMemGetAllocationGranularity(&size, &properties, hipMemAllocationGranularityMinimum));
  STEP(hipMemAddressReserve(reinterpret_cast<void**>(&start), 2 * size, 4 * size, nullptr, 0));
  LATER(hipMemAddressFree(start, 2 * size));
  STEP(hipMemCreate(handles, size, &properties, 0));
  LATER(hipMemRelease(handles[0]));
  STEP(hipMemExportToShareableHandle(&file, handles[0], hipMemHandleTypePosixFileDescriptor, 0));
  LATER(close(file), hipSuccess);
  STEP(hipMemImportFromShareableHandle(handles + 1, reinterpret_cast<void*>(intptr_t(file)), hipMemHandleTypePosixFileDescriptor));
  LATER(hipMemRelease(handles[1]));
  for (int i : {0, 1}) {
    STEP(hipMemMap(start + i * size, size, 0, handles[i], 0));
    LATER(hipMemUnmap(start + i * size, size));
  }
  STEP(allow(start, 2 * size, RW));
  kernels_can_use(start);
  EXPECT(contents(start + size, SMALL) == transformed());
}

inline void sharing() {
  hipIpcMemHandle_t handle;
  uint8_t *own = device_bytes(SMALL), *theirs;
  STEP(hipIpcGetMemHandle(&handle, own));
  STEP(hipIpcOpenMemHandle(reinterpret_cast<void**>(&theirs), *foreign, hipIpcMemLazyEnablePeerAccess));
  LATER(hipIpcCloseMemHandle(theirs));
  hipEvent_t event = new_event(hipEventInterprocess | hipEventDisableTiming);
  LAUNCH(affine<<<1, SMALL>>>(theirs, own));
  STEP(hipEventRecord(event));
  STEP(hipEventSynchronize(event));
  EXPECT(contents(own, SMALL) == transformed());
}

inline void peers() {
  int devices;
  OK(hipGetDeviceCount(&devices));
  if ((report->is_unsupported = devices < 2)) return;
  OK(hipSetDevice(1));
  hipStream_t stream = new_stream();
  uint8_t* far = holding(Bytes(LARGE));
  OK(hipSetDevice(0));
  uint8_t *near = holding(pattern(LARGE, 1)), *back = device_bytes(SMALL);
  STEP(hipMemcpyPeerAsync(far, 1, near, 0, LARGE, stream));
  STEP(hipStreamSynchronize(stream));
  STEP(hipDeviceEnablePeerAccess(1, 0));
  LATER(hipDeviceDisablePeerAccess(1));
  hipEvent_t event = new_event();
  LAUNCH(affine<<<1, SMALL>>>(far, back));
  STEP(hipEventRecord(event));
  STEP(hipStreamWaitEvent(stream, event));
  STEP(hipMemcpyPeerAsync(far, 1, back, 0, SMALL, stream));
  STEP(hipStreamSynchronize(stream));
  EXPECT(contents(far, SMALL) == transformed());
}
