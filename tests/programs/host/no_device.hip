// A back end that cannot be used gives hipErrorNoDevice, says why, and never falls back.
#include "expect.h"

__global__ void nothing() {}

int main() {
  // The runtime reads its settings at the first call. No machine has a back end of this name.
  setenv(amd_differs("extensions") ? "HIP_VISIBLE_DEVICES" : "HIP_BACKEND", "absent", 1);
  int count = -1;
  void* memory;
  FAILS(hipErrorNoDevice, hipGetDeviceCount(&count));
  EXPECT(count == 0 && message_has("absent"));
  FAILS(hipErrorNoDevice, hipMalloc(&memory, 4));
  FAILS(hipErrorNoDevice, (nothing<<<1, 1>>>(), hipPeekAtLastError()));
}
