// Kernels' attributes, occupancy, and the largest grids.
#include "expect.h"

__global__ void plain(int* out) { *out = 1; }

__global__ void __launch_bounds__(128) tiled(int* out) {
  __shared__ int tile[5000];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  *out = tile[*out];
}

const void *PLAIN = reinterpret_cast<const void*>(plain), *TILED = reinterpret_cast<const void*>(tiled);

hipFunction_t handle(const void* kernel) {
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, kernel));
  return function;
}

// All four forms of the question agree.
int resident(const void* kernel, int threads, size_t shared) {
  int blocks[4];
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared));
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks + 1, kernel, threads, shared, 1));
  OK(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks + 2, handle(kernel), threads, shared));
  OK(hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks + 3, handle(kernel), threads, shared, 0));
  EXPECT(std::count(blocks, blocks + 4, blocks[0]) == 4);
  return blocks[0];
}

void attributes() {
  hipFuncAttributes a;
  OK(hipFuncGetAttributes(&a, TILED));
  EXPECT(a.sharedSizeBytes == 20000 && a.maxThreadsPerBlock == 128 && a.maxDynamicSharedSizeBytes == 65536 - 20000);
  EXPECT(a.numRegs > 0 && a.binaryVersion == 110 && a.localSizeBytes == 0);
  int in_order[] = {128, 20000, int(a.constSizeBytes), 0, a.numRegs, 110, 110, 0, 65536 - 20000, 0}, value;
  for (int which = 0; which < HIP_FUNC_ATTRIBUTE_MAX; which++) {
    OK(hipFuncGetAttribute(&value, hipFunction_attribute(which), handle(TILED)));
    EXPECT(value == in_order[which]);
  }
  FAILS(hipErrorInvalidValue, hipFuncGetAttribute(&value, HIP_FUNC_ATTRIBUTE_MAX, handle(TILED)));
  FAILS(hipErrorInvalidHandle, hipFuncGetAttribute(&value, HIP_FUNC_ATTRIBUTE_NUM_REGS, nullptr));
  FAILS(hipErrorInvalidDeviceFunction, hipFuncGetAttributes(&a, nullptr));
  FAILS(hipErrorInvalidSymbol, hipFuncGetAttributes(&a, &a));

  OK(hipFuncSetAttribute(TILED, hipFuncAttributeMaxDynamicSharedMemorySize, 4096));
  FAILS(hipErrorInvalidValue, hipFuncSetAttribute(TILED, hipFuncAttributeMaxDynamicSharedMemorySize, 50000));
  OK(hipFuncGetAttributes(&a, TILED));
  EXPECT(a.maxDynamicSharedSizeBytes == 4096);
  OK(hipFuncSetAttribute(TILED, hipFuncAttributePreferredSharedMemoryCarveout, -1));
  FAILS(hipErrorInvalidValue, hipFuncSetAttribute(TILED, hipFuncAttributePreferredSharedMemoryCarveout, 101));
  OK(hipFuncSetCacheConfig(TILED, hipFuncCachePreferShared));
  OK(hipFuncSetSharedMemConfig(TILED, hipSharedMemBankSizeEightByte));
  FAILS(hipErrorInvalidDeviceFunction, hipFuncSetCacheConfig(nullptr, hipFuncCachePreferNone));
  FAILS(hipErrorInvalidValue, hipFuncSetSharedMemConfig(TILED, hipSharedMemConfig(3)));
}

void occupancy() {
  hipDeviceProp_t p;
  OK(hipGetDeviceProperties(&p, 0));
  EXPECT(resident(PLAIN, 256, 0) == p.maxThreadsPerMultiProcessor / 256);
  EXPECT(resident(PLAIN, 250, 0) == resident(PLAIN, 256, 0));
  EXPECT(resident(PLAIN, 1, 0) == p.maxBlocksPerMultiProcessor);
  EXPECT(resident(PLAIN, 1025, 0) == 0 && resident(PLAIN, 1, SIZE_MAX) == 0);
  // A driver may keep a KiB of each block's shared memory for itself.
  size_t blocks = resident(TILED, 32, 10000);
  EXPECT(blocks <= p.sharedMemPerMultiprocessor / 30000 && blocks >= p.sharedMemPerMultiprocessor / 31200);

  int grid, block, same[2];
  OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, PLAIN, 0, 0));
  EXPECT(block == 1024 && grid == p.multiProcessorCount * resident(PLAIN, 1024, 0));
  OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, TILED, 0, 0));
  if (!amd_differs("block-sizes")) EXPECT(block == 128 && grid == p.multiProcessorCount * resident(TILED, 128, 0));
  OK(hipModuleOccupancyMaxPotentialBlockSize(&grid, &block, handle(PLAIN), 0, 64));
  OK(hipModuleOccupancyMaxPotentialBlockSizeWithFlags(same, same + 1, handle(PLAIN), 0, 64, 0));
  EXPECT(block == 64 && same[0] == grid && same[1] == block);

  size_t shared;
  OK(hipOccupancyAvailableDynamicSMemPerBlock(&shared, PLAIN, 6, 64));
  EXPECT(resident(PLAIN, 64, shared) >= 6 && resident(PLAIN, 64, shared + 1024) < 6);
  FAILS(hipErrorInvalidValue, hipOccupancyAvailableDynamicSMemPerBlock(&shared, PLAIN, 0, 64));
  FAILS(hipErrorInvalidValue, hipOccupancyMaxActiveBlocksPerMultiprocessor(&grid, PLAIN, -1, 0));
  FAILS(hipErrorInvalidValue, hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&grid, PLAIN, 1, 0, 2));
  FAILS(hipErrorInvalidDeviceFunction, hipOccupancyMaxActiveBlocksPerMultiprocessor(&grid, (void*)nullptr, 1, 0));
  FAILS(hipErrorInvalidValue, hipModuleOccupancyMaxPotentialBlockSize(&grid, &block, nullptr, 0, 0));
}

void a_grid_of_2_to_the_32_threads_is_refused() {
  Buffer<int> ran(1);
  void* arguments[] = {&ran.p};
  for (auto [grid, block] : {std::pair{dim3(1 << 22), dim3(1024)}, {dim3((1 << 22) + 1), dim3(1024)},
                             {dim3(1, 1 << 31), dim3(1, 2)}, {dim3(1, 1, 1 << 26), dim3(1, 1, 64)}}) {
    if (grid.x > 1 << 22 && amd_differs("overruns")) continue;
    FAILS(hipErrorInvalidConfiguration, hipLaunchKernel(PLAIN, grid, block, arguments, 0, nullptr));
    FAILS(hipErrorInvalidValue, hipModuleLaunchKernel(handle(PLAIN), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                                      0, nullptr, arguments, nullptr));
  }
  EXPECT(ran.read()[0] == 0);
}

int main() {
  attributes();
  occupancy();
  a_grid_of_2_to_the_32_threads_is_refused();
}
