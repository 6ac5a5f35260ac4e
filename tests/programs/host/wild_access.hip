// A kernel's wild access is an error with an explanation, and the process lives on.
// unchecked: the access is wild on purpose
#include "expect.h"

__global__ void store(int* to) { *to = 1; }

int main() {
  store<<<1, 1>>>(reinterpret_cast<int*>(0x123450000));
  EXPECT(hipDeviceSynchronize() == hipErrorIllegalAddress);
  EXPECT(message_has("hipDeviceSynchronize: hipErrorIllegalAddress: "));
  EXPECT(hipGetLastError() == hipErrorIllegalAddress);
  // The device stays failed, so that no later result is taken for a good one.
  EXPECT(hipDeviceSynchronize() == hipErrorIllegalAddress);
}
