// A grid of threads that its blocks do not divide. Only a kernel that is built for it may have one.
// variant: -fno-offload-uniform-block
// variant: -fno-offload-uniform-block -mcode-object-version=4
#include <array>

#include "expect.h"
#include "sections.h"
// This header needs the ones above.
#include <hip/hip_ext.h>

extern "C" __device__ size_t __ockl_get_global_id(unsigned), __ockl_get_global_size(unsigned);

// Each thread learns its block's size through a barrier, and from the launch.
__global__ void survey(uint4* out) {
  __shared__ unsigned present;
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) present = 0;
  __syncthreads();
  atomicAdd(&present, 1);
  __syncthreads();
  size_t i = 0;
  for (int axis = 2; axis >= 0; axis--) i = i * __ockl_get_global_size(axis) + __ockl_get_global_id(axis);
  unsigned size = __ockl_get_local_size(0) * __ockl_get_local_size(1) * __ockl_get_local_size(2);
  out[i] = {present, size, blockIdx.x + 100 * blockIdx.y + 10000 * blockIdx.z, unsigned(__ockl_get_num_groups(0))};
}

int main() {
  // The key is followed by the value 1 in the metadata.
  bool uniform = section(read_file("/proc/self/exe"), ".hip_fatbin").find("work_group_size\x01") != std::string::npos;
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, reinterpret_cast<const void*>(survey)));
  using Size = std::array<unsigned, 3>;
  for (auto [grid, block] : {std::pair<Size, Size>{{200, 1, 1}, {64, 1, 1}}, {{37, 11, 5}, {16, 4, 2}}, {{3, 70, 1}, {8, 32, 2}}}) {
    size_t threads = grid[0] * grid[1] * grid[2];
    Buffer<uint4> out(threads + 1);
    void* arguments[] = {&out.p};
    hipError_t status = hipExtModuleLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0, nullptr, arguments, nullptr);
    EXPECT(status == (uniform ? hipErrorInvalidValue : hipSuccess));
    std::vector<uint4> got = out.read();
    for (size_t i = 0; i < threads; i++) {
      unsigned size = 1, place = 0;
      for (unsigned axis = 0, rest = i, scale = 1; axis < 3; rest /= grid[axis++], scale *= 100) {
        unsigned index = rest % grid[axis] / block[axis];
        size *= std::min(block[axis], grid[axis] - index * block[axis]);
        place += index * scale;
      }
      EXPECT(got[i] == (uniform ? uint4(0) : uint4(size, size, place, (grid[0] + block[0] - 1) / block[0])));
    }
    EXPECT(got[threads] == uint4(0));
  }
}
