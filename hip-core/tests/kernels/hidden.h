// A kernel that reports its launch, which it can learn only from the runtime.
#include <hip/hip_runtime.h>

// Arguments of odd sizes come first, so that the hidden ones do not start at a round offset.
extern "C" __global__ void report(uint32_t* out, char small, double wide, short last) {
  extern __shared__ uint32_t dynamic[];
  if (blockIdx.x + 1 < gridDim.x || blockIdx.y + 1 < gridDim.y || blockIdx.z + 1 < gridDim.z) return;
  uint32_t thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  dynamic[thread] = thread;
  __syncthreads();
  if (thread != 0) return;
  uint32_t values[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z,
                       dynamic[blockDim.x * blockDim.y * blockDim.z - 1],
                       uint32_t(small), uint32_t(wide), uint32_t(last)};
  for (uint32_t value : values) *out++ = value;
}
