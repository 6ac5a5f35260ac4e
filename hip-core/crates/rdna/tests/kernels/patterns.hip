// Code whose optimised form the tests look at.
#include <hip/hip_runtime.h>

extern "C" __global__ void guarded(int n, float a, const float* x, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i];
}

extern "C" __global__ void exact(float* single, double* twice) {
  single[threadIdx.x] = single[threadIdx.x + 64] / sqrtf(single[threadIdx.x + 128]);
  twice[threadIdx.x] /= twice[threadIdx.x + 64];
}

extern "C" __global__ void divergent(unsigned* values) {
  unsigned value = values[threadIdx.x], steps = 0;
  for (; value > 1; steps++) value = value % 2 ? 3 * value + 1 : value / 2;
  values[threadIdx.x] = steps;
}

extern "C" __global__ void rows(unsigned* values) {
  __shared__ unsigned tile[8][64];
  tile[threadIdx.y][threadIdx.x] = values[blockIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[threadIdx.y][0];
}

extern "C" __global__ void publish(int* data, int* flag) {
  *data = __hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
  __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

__device__ __noinline__ unsigned twice(unsigned x) { return 2 * x + threadIdx.x; }
__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) * 3 ^ fibonacci(n - 2) + 1; }

extern "C" __global__ void calls(unsigned* values) { values[0] = twice(values[1]) * twice(values[2]); }
extern "C" __global__ void recursion(unsigned* values) { values[threadIdx.x] = fibonacci(values[threadIdx.x]); }

using Step = unsigned (*)(unsigned);
__device__ unsigned in_data(unsigned x) { return x + 1; }
__device__ unsigned from_code(unsigned x) { return x * 5; }
__device__ Step step = in_data;

extern "C" __global__ void choose() { step = from_code; }
extern "C" __global__ void pointers(unsigned* values) { values[0] = step(values[1]); }
