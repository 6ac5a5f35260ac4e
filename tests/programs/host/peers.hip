// Peer access between two software GPUs, which fault on memory that they may not reach.
#include "expect.h"

__global__ void sum(int* out, const int* before, const int* after) { *out = *before + *after; }

// What the current device may do with the memory.
unsigned access(void* memory) {
  unsigned flags;
  OK(hipPointerGetAttribute(&flags, HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS, memory));
  return flags;
}

// The source's device is held back, so a host that waited for the copy would never release it.
void peer_copy_orders_both_devices_but_not_the_host(int current) {
  uint32_t* gate;
  OK(hipHostMalloc(&gate, sizeof *gate));
  *gate = 0;
  OK(hipSetDevice(1));
  Buffer<int> to(std::vector{0});
  OK(hipSetDevice(0));
  Buffer<int> from(std::vector{4});
  OK(hipStreamWaitValue32(nullptr, gate, 1, hipStreamWaitValueEq));
  sum<<<1, 1>>>(from.p, from.p, from.p);
  OK(hipSetDevice(current));
  OK(hipMemcpyPeer(to.p, 1, from.p, 0, sizeof(int)));
  OK(hipSetDevice(0));
  OK(hipMemsetAsync(from.p, 0, sizeof(int)));
  OK(hipSetDevice(1));
  EXPECT(hipStreamQuery(nullptr) == hipErrorNotReady);
  sum<<<1, 1>>>(to.p, to.p, to.p);
  __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
  EXPECT(to.read()[0] == 16);
  OK(hipSetDevice(0));
  OK(hipHostFree(gate));
}

void launch_needs_a_stream_of_the_current_device() {
  hipStream_t stream;
  hipFunction_t function;
  OK(hipSetDevice(1));
  Buffer<int> data(std::vector{3});
  OK(hipStreamCreate(&stream));
  OK(hipGetFuncBySymbol(&function, reinterpret_cast<const void*>(sum)));
  void* arguments[] = {&data.p, &data.p, &data.p};
  OK(hipSetDevice(0));
  FAILS(hipErrorInvalidHandle, (sum<<<1, 1, 0, stream>>>(data.p, data.p, data.p), hipPeekAtLastError()));
  FAILS(hipErrorInvalidHandle, hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  EXPECT(message_has("current") && data.read()[0] == 3);
  FAILS(hipErrorInvalidDevice, hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  OK(hipStreamDestroy(stream));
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

  launch_needs_a_stream_of_the_current_device();
  if (!amd_differs("peer-copy-order")) for (int current : {0, 1}) peer_copy_orders_both_devices_but_not_the_host(current);

  OK(hipSetDevice(1));
  Buffer<int> before(std::vector{30});
  OK(hipSetDevice(0));
  FAILS(hipErrorInvalidDevice, hipDeviceEnablePeerAccess(0, 0));
  FAILS(hipErrorInvalidValue, hipDeviceEnablePeerAccess(1, 1));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));
  EXPECT(access(before.p) == 0);
  OK(hipDeviceEnablePeerAccess(1, 0));
  if (!amd_differs("pointer-attributes")) EXPECT(access(before.p) == 3);
  FAILS(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess(1, 0));
  OK(hipSetDevice(1));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(0));
  // Large enough to need new memory from the driver.
  Buffer<int> after(std::vector(4 << 20, 12));
  OK(hipSetDevice(0));
  Buffer<int> out(1);
  sum<<<1, 1>>>(out.p, before.p, after.p);
  EXPECT(out.read()[0] == 42);
  if (!amd_differs("peer-copy-order")) for (int current : {0, 1}) peer_copy_orders_both_devices_but_not_the_host(current);
  OK(hipDeviceDisablePeerAccess(1));

  hipCtx_t peer;
  OK(hipDevicePrimaryCtxRetain(&peer, 1));
  OK(hipCtxEnablePeerAccess(peer, 0));
  sum<<<1, 1>>>(out.p, before.p, before.p);
  EXPECT(out.read()[0] == 60);
  OK(hipCtxDisablePeerAccess(peer));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));
}
