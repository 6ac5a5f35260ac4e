// On the software GPU, a race that hardware's timing hides has the result that it has there.
// unchecked: thread 0 overwrites what other waves read, with no barrier between
#include "expect.h"

__global__ void read_then_replace(uint32_t* sums) {
  __shared__ volatile uint32_t pivot;
  if (threadIdx.x == 0) pivot = 1;
  for (int round = 0; round < 5; round++) {
    __syncthreads();
    uint32_t seen = pivot;
    if (threadIdx.x == 0) pivot = seen * 10;
    sums[threadIdx.x] += seen;
  }
}

int main() {
  setenv("HIP_BACKEND", "soft", 1);
  Buffer<uint32_t> sums(256);
  read_then_replace<<<1, 256>>>(sums.p);
  EXPECT(sums.read() == std::vector<uint32_t>(256, 11111));
}
