// Small kernels for the documentation, tests and benchmarks of the `hip` crate.
#include <hip/hip_runtime.h>

__device__ inline unsigned thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline unsigned thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

extern "C" __global__ void saxpy(unsigned n, float a, const float* x, float* y) {
  if (unsigned i = thread_x(); i < n) y[i] += a * x[i];
}

__device__ int table[4] = {2, 3, 5, 7};

// Run with four threads.
extern "C" __global__ void square_table() { table[threadIdx.x] *= table[threadIdx.x]; }

struct Pair {
  int first, second;
};

// Arguments of every size, placed so that most need padding before them.
extern "C" __global__ void echo(char a, long b, short c, Pair d, bool e, long* out) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d.first, out[4] = d.second, out[5] = e;
}

// Reverses one block's worth of `data` through dynamic shared memory.
extern "C" __global__ void reverse(int* data) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void coordinates(char* rows, size_t pitch, unsigned width, unsigned height) {
  unsigned x = thread_x(), y = thread_y();
  if (x < width && y < height) reinterpret_cast<unsigned*>(rows + y * pitch)[x] = 1000 * y + x;
}

// Keeps a stream busy, then writes `steps` rounds of xorshift32 on `*state` back to it.
extern "C" __global__ void xorshift(unsigned* state, unsigned steps) {
  unsigned x = *state;
#pragma nounroll
  while (steps--) x ^= x << 13, x ^= x >> 17, x ^= x << 5;
  *state = x;
}

#if !__HIP_NO_IMAGE_SUPPORT
// One thread for each point.
extern "C" __global__ void sample(hipTextureObject_t texture, const float2* points, float4* out) {
  unsigned i = thread_x();
  out[i] = tex2D<float4>(texture, points[i].x, points[i].y);
}
#endif
