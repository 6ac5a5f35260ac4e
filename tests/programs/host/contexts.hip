// Contexts, the current device of each thread, and choosing among two software GPUs.
#include <unistd.h>

#include <atomic>
#include <thread>

#include "expect.h"

#undef hipChooseDevice
extern "C" hipError_t hipChooseDevice(int*, const void*);
extern "C" hipError_t hipChooseDeviceR0000(int*, const void*);

int current() {
  int device, same;
  OK(hipGetDevice(&device));
  OK(hipCtxGetDevice(&same));
  EXPECT(device == same);
  return device;
}

void contexts() {
  hipCtx_t first, second, seen;
  FAILS(hipErrorInvalidContext, hipCtxPopCurrent(&seen));
  FAILS(hipErrorInvalidValue, hipCtxCreate(&first, 0, 2));
  if (!amd_differs("bad-arguments")) FAILS(hipErrorInvalidValue, hipCtxCreate(nullptr, 0, 0));
  OK(hipCtxCreate(&first, 0, 0));
  OK(hipDevicePrimaryCtxRetain(&second, 1));
  OK(hipCtxPushCurrent(second));
  OK(hipCtxGetCurrent(&seen));
  EXPECT(current() == 1 && seen == second && first != second);
  std::thread([] { FAILS(hipErrorInvalidContext, hipCtxPopCurrent(nullptr)); }).join();
  OK(hipCtxPopCurrent(&seen));
  EXPECT(seen == second);

  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidContext, hipCtxSetCurrent(reinterpret_cast<hipCtx_t>(&seen)));
  FAILS(hipErrorInvalidContext, hipCtxPushCurrent(nullptr));
  OK(hipCtxSetCurrent(first));
  EXPECT(current() == 0);
  FAILS(hipErrorInvalidValue, hipCtxDestroy(nullptr));
  OK(hipCtxDestroy(first));
  FAILS(hipErrorInvalidContext, hipCtxPopCurrent(&seen));

  unsigned number;
  hipFuncCache_t cache;
  hipSharedMemConfig banks;
  OK(hipCtxGetSharedMemConfig(&banks));
  EXPECT(banks == hipSharedMemBankSizeFourByte);
  if (!amd_differs("context-calls")) {
    OK(hipCtxSetSharedMemConfig(banks));
    FAILS(hipErrorInvalidValue, hipCtxSetSharedMemConfig(hipSharedMemConfig(3)));
    OK(hipCtxSetCacheConfig(hipFuncCachePreferL1));
    cache = hipFuncCachePreferShared;
    OK(hipCtxGetCacheConfig(&cache));
    EXPECT(cache == hipFuncCachePreferNone);

    int version;
    OK(hipRuntimeGetVersion(&version));
    OK(hipCtxGetApiVersion(first, &number));
    EXPECT(number == unsigned(version));
    unsigned flags;
    OK(hipGetDeviceFlags(&flags));
    OK(hipCtxGetFlags(&number));
    EXPECT(number == flags);

    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    std::atomic<bool> has_run = false;
    auto late = [](void* flag) { usleep(20000), *static_cast<std::atomic<bool>*>(flag) = true; };
    OK(hipLaunchHostFunc(stream, late, &has_run));
    OK(hipCtxSynchronize());
    EXPECT(has_run);
    OK(hipStreamDestroy(stream));
  }
}

void primary_contexts() {
  unsigned flags = 9;
  int active = 9;
  OK(hipDevicePrimaryCtxGetState(0, &flags, &active));
  EXPECT(flags == 0 && active == 0);
  Buffer<int> kept(std::vector{7});
  OK(hipDevicePrimaryCtxGetState(0, nullptr, &active));
  EXPECT(active == 1);
  OK(hipDevicePrimaryCtxReset(0));
  OK(hipDevicePrimaryCtxRelease(0));
  EXPECT(kept.read()[0] == 7);
  FAILS(hipErrorInvalidDevice, hipDevicePrimaryCtxRelease(2));
  FAILS(hipErrorContextAlreadyInUse, hipDevicePrimaryCtxSetFlags(0, 0));
}

void a_threads_own_choice_outranks_the_valid_list() {
  int list[] = {1, 0}, wrong[] = {1, 2};
  FAILS(hipErrorInvalidDevice, hipSetValidDevices(wrong, 2));
  FAILS(hipErrorInvalidValue, hipSetValidDevices(list, 3));
  FAILS(hipErrorInvalidValue, hipSetValidDevices(nullptr, 1));
  OK(hipSetValidDevices(nullptr, 0));
  EXPECT(current() == 0);
  OK(hipSetValidDevices(list, 2));
  EXPECT(current() == 1);
  OK(hipSetDevice(0));
  OK(hipSetValidDevices(list, 2));
  EXPECT(current() == 0);
}

void finding_devices() {
  int device = -1;
  char address[16] = {};
  OK(hipDeviceGetPCIBusId(address, 13, 1));
  OK(hipDeviceGetByPCIBusId(&device, address));
  EXPECT(device == 1 && std::strlen(address) == 12);
  FAILS(hipErrorInvalidValue, hipDeviceGetPCIBusId(address, 12, 1));
  FAILS(hipErrorInvalidValue, hipDeviceGetPCIBusId(address, -1, 1));
  FAILS(hipErrorInvalidDevice, hipDeviceGetPCIBusId(address, 13, 2));
  FAILS(hipErrorInvalidValue, hipDeviceGetByPCIBusId(&device, "0000:ff:1f.7"));
  FAILS(hipErrorInvalidValue, hipDeviceGetByPCIBusId(&device, "0000:"));

  // The two are alike, so the first suits whatever the second does.
  hipDeviceProp_t wanted;
  OK(hipGetDeviceProperties(&wanted, 1));
  OK(hipChooseDeviceR0600(&device, &wanted));
  EXPECT(device == 0);
  FAILS(hipErrorInvalidValue, hipChooseDeviceR0600(&device, nullptr));
  wanted = {};
  for (auto choose : {&hipChooseDevice, &hipChooseDeviceR0000}) {
    OK(choose(&(device = -1), &wanted));
    EXPECT(device == 0);
  }
}

int main() {
  setenv("HIP_BACKEND", "soft", 1);
  setenv("HIP_SOFT_DEVICES", "2", 1);
  OK(hipSetDevice(1));
  std::thread(a_threads_own_choice_outranks_the_valid_list).join();
  EXPECT(current() == 1);
  contexts();
  primary_contexts();
  finding_devices();
}
