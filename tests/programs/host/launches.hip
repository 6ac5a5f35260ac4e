// Launch geometry, arguments and dynamic shared memory.
#include "expect.h"

__global__ void geometry(uint32_t* out) {
  uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  uint32_t i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] = i + gridDim.z;
}

struct Large {
  int values[50];
};

__global__ void echo(char a, long b, short c, Large d, bool e, long* out) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d.values[0], out[4] = d.values[49], out[5] = e;
}

// The dynamic part of shared memory must start after the static part.
__global__ void __launch_bounds__(128) reverse(int* data, int n) {
  __shared__ int fixed[100];
  extern __shared__ int sized[];
  if (threadIdx.x < 100) fixed[threadIdx.x] = threadIdx.x;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sized[i] = data[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = sized[n - 1 - i] + fixed[i % 100];
}

__global__ void store(int* to, int value) { *to = value; }

__global__ void undecodable() { asm volatile(".long 0xffffffff"); }

int launch_and_return(int* to) {
  store<<<1, 1>>>(to, 5);
  return 6;
}

int main() {
  Buffer<uint32_t> cells(2 * 3 * 4 * 5 * 3 * 7);
  geometry<<<dim3(2, 3, 4), dim3(5, 3, 7)>>>(cells.p);
  std::vector<uint32_t> got = cells.read();
  for (size_t i = 0; i < got.size(); i++) EXPECT(got[i] == i + 4);

  Buffer<long> echoed(6);
  char a = -3;
  long b = 1L << 40;
  short c = -300;
  Large d{{11}};
  d.values[49] = 12;
  bool e = true;
  void* arguments[] = {&a, &b, &c, &d, &e, &echoed.p};
  OK(hipLaunchKernel(reinterpret_cast<const void*>(echo), 1, 1, arguments, 0, nullptr));
  b = 0;  // The launch has copied its arguments.
  EXPECT(echoed.read() == std::vector<long>{-3, 1L << 40, -300, 11, 12, 1});

  // The second size is over the 48 KiB that NVIDIA devices give unasked.
  for (int n : {300, 15000}) {
    std::vector<int> values(n), want(n);
    for (int i = 0; i < n; i++) values[i] = i * 7, want[i] = (n - 1 - i) * 7 + i % 100;
    Buffer<int> data(values);
    reverse<<<1, 128, n * sizeof(int)>>>(data.p, n);
    OK(hipGetLastError());
    EXPECT(data.read() == want);
  }

  // A launch inside another's argument list: their configurations nest.
  Buffer<int> pair(2);
  store<<<1, 1>>>(pair.p + 1, launch_and_return(pair.p));
  EXPECT(pair.read() == std::vector<int>{5, 6});

  FAILS(hipErrorInvalidConfiguration, (store<<<0, 1>>>(pair.p, 0), hipPeekAtLastError()));
  FAILS(hipErrorInvalidConfiguration, (store<<<1, 1025>>>(pair.p, 0), hipPeekAtLastError()));
  FAILS(hipErrorInvalidValue, (store<<<1, 1, 1 << 20>>>(pair.p, 0), hipPeekAtLastError()));
  if (!amd_differs("overruns")) FAILS(hipErrorInvalidValue, (store<<<1, 1, size_t(1) << 32>>>(pair.p, 0), hipPeekAtLastError()));
  FAILS(hipErrorLaunchFailure, (reverse<<<1, 256, 8>>>(pair.p, 2), hipPeekAtLastError()));
  if (!amd_differs("damaged-code")) {
    FAILS(hipErrorNotSupported, (undecodable<<<1, 1>>>(), hipPeekAtLastError()));
    EXPECT(message_has("undecodable") && message_has("offset"));
  }
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidDeviceFunction, hipLaunchKernel(&a, 1, 1, nullptr, 0, nullptr));
  FAILS(hipErrorInvalidValue, hipLaunchKernel(reinterpret_cast<const void*>(store), 1, 1, nullptr, 0, nullptr));
  hipStream_t stale;
  OK(hipStreamCreate(&stale));
  OK(hipStreamDestroy(stale));
  FAILS(hipErrorInvalidValue, (store<<<1, 1, 0, stale>>>(pair.p, 0), hipPeekAtLastError()));
  EXPECT(pair.read() == std::vector<int>{5, 6});
}
