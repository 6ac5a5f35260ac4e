// Device variables, reached through the addresses of their host shadows.
// variant: -DHIP_API_PER_THREAD_DEFAULT_STREAM
#include "expect.h"

// AMD's headers have no templates for the per-thread calls.
#define SYMBOL(name) static_cast<const void*>(&name)

__device__ int totals[4] = {1, 2, 3, 4};
__constant__ int factors[4];
static __device__ int internal = 7;
int on_host;

__global__ void accumulate() { totals[threadIdx.x] += internal * factors[threadIdx.x]; }

int main() {
  using Ints = std::vector<int>;
  Ints got(4), some = {10, 20, 30, 40};
  OK(hipMemcpyFromSymbol(got.data(), SYMBOL(totals), 16));
  EXPECT(got == Ints{1, 2, 3, 4});

  OK(hipMemcpyToSymbol(SYMBOL(factors), some.data(), 12, 4));
  accumulate<<<1, 4>>>();
  OK(hipMemcpyFromSymbol(got.data(), SYMBOL(totals), 8, 8));
  EXPECT(got == Ints{143, 214, 3, 4});

  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  Buffer<int> minus_one(Ints{-1});
  OK(hipDeviceSynchronize());
  OK(hipMemcpyToSymbolAsync(SYMBOL(internal), minus_one.p, 4, 0, D2D, stream));
  accumulate<<<1, 4, 0, stream>>>();
  OK(hipMemcpyFromSymbolAsync(got.data(), SYMBOL(totals), 16, 0, D2H, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(got == Ints{1, 62, 123, 184});
  OK(hipStreamDestroy(stream));

  void* address;
  size_t size;
  OK(hipGetSymbolSize(&size, SYMBOL(totals)));
  OK(hipGetSymbolAddress(&address, SYMBOL(totals)));
  EXPECT(size == 16);
  OK(hipMemset(address, 0, 4));

  FAILS(hipErrorInvalidValue, hipMemcpyToSymbol(SYMBOL(totals), some.data(), 16, 4));
  if (!amd_differs("overruns")) FAILS(hipErrorInvalidValue, hipMemcpyToSymbol(SYMBOL(totals), some.data(), 8, ~size_t(3)));
  FAILS(hipErrorInvalidMemcpyDirection, hipMemcpyToSymbol(SYMBOL(totals), some.data(), 4, 0, D2H));
  FAILS(hipErrorInvalidMemcpyDirection, hipMemcpyFromSymbol(got.data(), SYMBOL(totals), 4, 0, H2D));
  FAILS(hipErrorInvalidSymbol, hipGetSymbolSize(&size, SYMBOL(on_host)));
  OK(hipMemcpy(got.data(), address, 16, D2H));
  EXPECT(got == Ints{0, 62, 123, 184});
}
