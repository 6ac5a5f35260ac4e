// Peer access between two software GPUs, which fault on memory that they may not reach.
#include "expect.h"

__global__ void sum(int* out, const int* before, const int* after) { *out = *before + *after; }

// What the current device may do with the memory.
unsigned access(void* memory) {
  unsigned flags;
  OK(hipPointerGetAttribute(&flags, HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS, memory));
  return flags;
}

int main() {
  setenv("HIP_BACKEND", "soft", 1);
  setenv("HIP_SOFT_DEVICES", "2", 1);
  int value;
  OK(hipDeviceCanAccessPeer(&value, 0, 0));
  EXPECT(value == 0);
  OK(hipDeviceCanAccessPeer(&value, 0, 1));
  EXPECT(value == 1);
  FAILS(hipErrorInvalidDevice, hipDeviceCanAccessPeer(&value, 0, 2));
  for (auto attribute : {hipDevP2PAttrAccessSupported, hipDevP2PAttrNativeAtomicSupported}) {
    OK(hipDeviceGetP2PAttribute(&(value = 0), attribute, 1, 0));
    EXPECT(value == 1);
  }
  FAILS(hipErrorInvalidDevice, hipDeviceGetP2PAttribute(&value, hipDevP2PAttrAccessSupported, 1, 1));
  FAILS(hipErrorInvalidValue, hipDeviceGetP2PAttribute(&value, hipDeviceP2PAttr(-1), 0, 1));
  uint32_t kind, hops;
  OK(hipExtGetLinkTypeAndHopCount(0, 1, &kind, &hops));
  EXPECT(kind == 2 /* PCIe */ && hops == 1);
  FAILS(hipErrorInvalidValue, hipExtGetLinkTypeAndHopCount(1, 1, &kind, &hops));
  FAILS(hipErrorInvalidDevice, hipExtGetLinkTypeAndHopCount(0, 2, &kind, &hops));

  OK(hipSetDevice(1));
  Buffer<int> before(std::vector{30});
  OK(hipSetDevice(0));
  FAILS(hipErrorInvalidDevice, hipDeviceEnablePeerAccess(0, 0));
  FAILS(hipErrorInvalidValue, hipDeviceEnablePeerAccess(1, 1));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));
  EXPECT(access(before.p) == 0);
  OK(hipDeviceEnablePeerAccess(1, 0));
  EXPECT(access(before.p) == 3);
  FAILS(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess(1, 0));
  OK(hipSetDevice(1));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(0));
  // Large enough to need new memory from the driver.
  Buffer<int> after(std::vector(4 << 20, 12));
  OK(hipSetDevice(0));
  Buffer<int> out(1);
  sum<<<1, 1>>>(out.p, before.p, after.p);
  EXPECT(out.read()[0] == 42);
  OK(hipDeviceDisablePeerAccess(1));

  hipCtx_t peer;
  OK(hipDevicePrimaryCtxRetain(&peer, 1));
  OK(hipCtxEnablePeerAccess(peer, 0));
  sum<<<1, 1>>>(out.p, before.p, before.p);
  EXPECT(out.read()[0] == 60);
  OK(hipCtxDisablePeerAccess(peer));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));
}
