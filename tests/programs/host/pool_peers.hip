// Access to a pool on two software GPUs, which fault on memory that they may not reach.
#include "pools.h"

__global__ void mark(char* bytes) { bytes[threadIdx.x] = 5; }

hipMemAccessFlags access_of(hipMemPool_t pool, int device) {
  hipMemLocation location{hipMemLocationTypeDevice, device};
  hipMemAccessFlags flags;
  OK(hipMemPoolGetAccess(&flags, pool, &location));
  return flags;
}

int main() {
  setenv("HIP_BACKEND", "soft", 1);
  setenv("HIP_SOFT_DEVICES", "2", 1);
  hipMemPool_t pool = new_pool(0, 1);
  FAILS(hipErrorInvalidDevice, hipDeviceSetMemPool(0, pool));
  EXPECT(access_of(pool, 0) == hipMemAccessFlagsProtNone && access_of(pool, 1) == hipMemAccessFlagsProtReadWrite);

  // Access covers earlier allocations and later ones, and does not depend on peer access.
  char* earlier = take(pool, 32, nullptr);
  hipMemAccessDesc grant{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
  OK(hipMemPoolSetAccess(pool, &grant, 1));
  OK(hipDeviceEnablePeerAccess(1, 0));
  OK(hipDeviceDisablePeerAccess(1));
  EXPECT(access_of(pool, 0) == hipMemAccessFlagsProtReadWrite);
  for (char* bytes : {earlier, take(pool, 4 * MiB, nullptr)}) {
    unsigned flags;
    OK(hipPointerGetAttribute(&flags, HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS, bytes));
    mark<<<1, 32>>>(bytes);
    EXPECT(flags == hipMemAccessFlagsProtReadWrite || amd_differs("pointer-attributes"));
    EXPECT(all_are(bytes, 32, 5, nullptr));
    OK(hipFreeAsync(bytes, nullptr));
  }
  OK(hipMemPoolDestroy(pool));
}
