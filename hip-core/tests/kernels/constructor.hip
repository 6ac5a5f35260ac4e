// A constructor, which the runtime has to run before the module's kernels.
#include <hip/hip_runtime.h>

__device__ uint32_t counter;

__attribute__((constructor)) __device__ void construct() { counter += 7; }

extern "C" __global__ void twice() { counter *= 2; }
extern "C" __global__ void thrice() { counter *= 3; }
