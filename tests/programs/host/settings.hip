// Flags, limits, reset, native handles, and finding functions by name.
#include <hip_ext_rust.h>

#include "expect.h"

__device__ int counter = 5;
__global__ void count() { counter++; }

// Each call keeps 256 bytes on the stack until the deeper ones have returned.
__device__ __attribute__((noinline)) uint32_t descend(uint32_t depth) {
  volatile uint32_t frame[64];
  frame[depth % 64] = depth;
  uint32_t below = depth ? descend(depth - 1) : 0;
  return below + frame[depth % 64];
}
__global__ void recurse(uint32_t* out, uint32_t depth) { out[threadIdx.x] = descend(depth); }

unsigned flags() {
  unsigned flags;
  OK(hipGetDeviceFlags(&flags));
  return flags;
}

size_t limit(hipLimit_t which) {
  size_t bytes;
  OK(hipDeviceGetLimit(&bytes, which));
  return bytes;
}

void the_stack_limit_sizes_dynamic_stacks() {
  Buffer<uint32_t> sums(64);
  EXPECT(limit(hipLimitStackSize) == 1024);
  recurse<<<1, 64>>>(sums.p, 1);
  EXPECT(sums.read() == std::vector<uint32_t>(64, 1));
  OK(hipDeviceSetLimit(hipLimitStackSize, 16001));
  FAILS(hipErrorInvalidValue, hipDeviceSetLimit(hipLimitStackSize, size_t{1} << 32));
  EXPECT(limit(hipLimitStackSize) == 16016);
  recurse<<<1, 64>>>(sums.p, 40);
  EXPECT(sums.read() == std::vector<uint32_t>(64, 820));
}

void other_settings() {
  size_t bytes;
  OK(hipDeviceSetLimit(hipLimitMallocHeapSize, 1 << 20));
  FAILS(hipErrorInvalidValue, hipDeviceSetLimit(hipLimitMallocHeapSize, SIZE_MAX));
  EXPECT(limit(hipLimitMallocHeapSize) == 1 << 20);
  FAILS(hipErrorUnsupportedLimit, hipDeviceGetLimit(&bytes, hipLimitPrintfFifoSize));
  for (int unknown : {255, -1}) {
    FAILS(hipErrorUnsupportedLimit, hipDeviceSetLimit(hipLimit_t(unknown), 1));
    FAILS(hipErrorUnsupportedLimit, hipDeviceGetLimit(&bytes, hipLimit_t(unknown)));
  }
  FAILS(hipErrorUnsupportedLimit, hipDeviceSetLimit(hipExtLimitScratchMax, 1));
  FAILS(hipErrorInvalidValue, hipDeviceGetLimit(&bytes, hipLimitRange));

  hipFuncCache_t cache;
  hipSharedMemConfig banks;
  OK(hipDeviceSetCacheConfig(hipFuncCachePreferL1));
  OK(hipDeviceGetCacheConfig(&cache));
  OK(hipDeviceSetSharedMemConfig(hipSharedMemBankSizeEightByte));
  OK(hipDeviceGetSharedMemConfig(&banks));
  EXPECT(cache == hipFuncCachePreferNone && banks == hipSharedMemBankSizeFourByte);
  FAILS(hipErrorInvalidValue, hipDeviceSetSharedMemConfig(hipSharedMemConfig(3)));

  hipDeviceProp_t p;
  hipChannelFormatDesc texel = hipCreateChannelDesc<float4>(), none = {};
  OK(hipGetDeviceProperties(&p, 0));
  OK(hipDeviceGetTexture1DLinearMaxWidth(&bytes, &texel, 0));
  EXPECT(bytes == p.maxTexture1DLinear / sizeof(float4));
  FAILS(hipErrorInvalidValue, hipDeviceGetTexture1DLinearMaxWidth(&bytes, &none, 0));
}

int counted() {
  int value;
  count<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), sizeof value));
  return value;
}

void a_reset_ends_what_the_program_made() {
  EXPECT(flags() == hipDeviceScheduleSpin);
  OK(hipSetDeviceFlags(hipDeviceScheduleBlockingSync | hipDeviceMapHost));
  FAILS(hipErrorInvalidValue, hipSetDeviceFlags(hipDeviceScheduleSpin | hipDeviceScheduleYield));
  FAILS(hipErrorInvalidValue, hipSetDeviceFlags(0x100));
  EXPECT(flags() == hipDeviceScheduleBlockingSync);

  uint32_t* memory;
  hipStream_t stream;
  hipEvent_t event;
  hipArray_t array;
  hipChannelFormatDesc texel = hipCreateChannelDesc<float>();
  OK(hipMalloc(&memory, 4));
  OK(hipMallocArray(&array, &texel, 4, 4));
  OK(hipStreamCreate(&stream));
  OK(hipEventCreate(&event));
  EXPECT(counted() == 6 && counted() == 7);
  slow_step<<<1, 1, 0, stream>>>(memory);

  OK(hipDeviceReset());
  EXPECT(flags() == hipDeviceScheduleSpin);
  FAILS(hipErrorInvalidValue, hipFree(memory));
  if (!amd_differs("stale-handles")) {
    FAILS(hipErrorContextIsDestroyed, hipStreamSynchronize(stream));
    EXPECT(hipEventQuery(event) != hipSuccess && hipFreeArray(array) != hipSuccess);
  }
  if (!amd_differs("reset")) EXPECT(counted() == 6);
}

void functions_are_found_by_name() {
  void* found;
  hipDriverProcAddressQueryResult status;
  auto named = [](const char* name) { return dlsym(RTLD_DEFAULT, name); };
  OK(hipGetProcAddress("hipGetDeviceProperties", &found, 600, 0, &status));
  EXPECT(found == named("hipGetDevicePropertiesR0600") && status == HIP_GET_PROC_ADDRESS_SUCCESS);
  OK(hipGetProcAddress("hipGetDeviceProperties", &found, 500, 0, nullptr));
  EXPECT(found == named("hipGetDeviceProperties"));
  if (!amd_differs("function-lookup")) {
    FAILS(hipErrorInvalidValue, hipGetProcAddress("malloc", &found, 700, 0, &status));
    EXPECT(!found && status == HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    FAILS(hipErrorInvalidValue, hipGetProcAddress("hipFree", &found, 700, 3, nullptr));
  }
  OK(hipGetDriverEntryPoint("hipMemcpy", &found, hipEnablePerThreadDefaultStream, nullptr));
  EXPECT(found == named("hipMemcpy_spt"));
  OK(hipGetDriverEntryPoint_spt("hipMemset", &found, hipEnableDefault, nullptr));
  EXPECT(found == named("hipMemset_spt"));
  OK(hipGetDriverEntryPoint_spt("hipFree", &found, hipEnableDefault, nullptr));
  EXPECT(found == named("hipFree"));
}

void the_driver_knows_the_native_handle() {
  auto get = reinterpret_cast<decltype(&hipExtDeviceGetNativeHandle)>(dlsym(RTLD_DEFAULT, "hipExtDeviceGetNativeHandle"));
  unsigned backend;
  uint64_t handle;
  void* context;
  FAILS(hipErrorInvalidDevice, get(-1, &backend, &handle, &context));
  OK(get(0, &backend, &handle, &context));
  if (backend == hipExtBackendCuda) {
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *primary;
    auto retain = reinterpret_cast<int (*)(void**, int)>(dlsym(cuda, "cuDevicePrimaryCtxRetain"));
    EXPECT(retain(&primary, int(handle)) == 0 && primary == context);
  } else {
    EXPECT(handle != 0 && context == nullptr);
  }
}

int main() {
  the_stack_limit_sizes_dynamic_stacks();
  other_settings();
  functions_are_found_by_name();
  if (!amd_differs("extensions")) the_driver_knows_the_native_handle();
  a_reset_ends_what_the_program_made();
}
