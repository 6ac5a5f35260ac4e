// A variable keeps an alignment that is larger than a driver's allocations have.
#include "expect.h"

alignas(4096) __device__ char page[8];

int main() {
  void* address;
  OK(hipGetSymbolAddress(&address, HIP_SYMBOL(page)));
  EXPECT(reinterpret_cast<uintptr_t>(address) % 4096 == 0);
}
