// Device, pitched, pinned and registered memory.
#include <sys/mman.h>

#include "expect.h"

__global__ void increment(int* value) { ++*value; }

void device_memory() {
  size_t before, after, total, size;
  char* memory;
  void* base;
  OK(hipMemGetInfo(&before, &total));
  OK(hipMalloc(&memory, 256 << 20));
  OK(hipMemGetInfo(&after, nullptr));
  EXPECT(after < before && before <= total && uintptr_t(memory) % 256 == 0);

  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, memory + 9));
  EXPECT(attributes.type == hipMemoryTypeDevice && attributes.device == 0);
  EXPECT(attributes.devicePointer == memory + 9 && attributes.hostPointer == nullptr);
  OK(hipMemGetAddressRange(&base, &size, memory + 9));
  EXPECT(base == memory && size == 256 << 20);
  OK(hipPointerGetAttributes(&attributes, &size));
  EXPECT(attributes.type == hipMemoryTypeUnregistered);

  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFree(memory + 256));
  OK(hipFree(memory));
  FAILS(hipErrorInvalidValue, hipFree(memory));
  FAILS(hipErrorNotFound, hipMemGetAddressRange(&base, &size, memory));
  OK(hipFree(nullptr));

  FAILS(hipErrorOutOfMemory, hipMalloc(&memory, size_t(1) << 50));
  if (!amd_differs("failed-calls")) EXPECT(memory == nullptr);
  OK(hipMalloc(&base, 0));
  EXPECT(base == nullptr);
}

void pitched_memory() {
  void *rows, *base;
  size_t pitch, size;
  OK(hipMallocPitch(&rows, &pitch, 300, 7));
  OK(hipMemGetAddressRange(&base, &size, rows));
  EXPECT(pitch == 512 && size == 7 * 512);
  OK(hipFree(rows));
  FAILS(hipErrorInvalidValue, hipMallocPitch(&rows, nullptr, 300, 7));

  OK(hipMemAllocPitch(&rows, &pitch, 100, 3, 4));
  OK(hipMemPtrGetInfo(rows, &size));
  EXPECT(pitch == 256 && size == 3 * 256);
  OK(hipFree(rows));
  FAILS(hipErrorInvalidValue, hipMemAllocPitch(&rows, &pitch, 100, 3, 2));
  FAILS(hipErrorInvalidValue, hipMemAllocPitch(&rows, &pitch, 0, 3, 4));

  hipPitchedPtr box;
  OK(hipMalloc3D(&box, make_hipExtent(300, 5, 3)));
  OK(hipMemPtrGetInfo(box.ptr, &size));
  EXPECT(box.pitch == 512 && box.xsize == 300 && box.ysize == 5 && size == 15 * 512);
  OK(hipFree(box.ptr));
  OK(hipMalloc3D(&box, make_hipExtent(300, 5, 0)));
  EXPECT(box.ptr == nullptr);
  FAILS(hipErrorOutOfMemory, hipMalloc3D(&box, make_hipExtent(1, size_t(1) << 32, size_t(1) << 32)));
}

void varieties_of_device_memory() {
  void* memory;
  for (unsigned flags : {hipDeviceMallocDefault, hipDeviceMallocFinegrained, hipMallocSignalMemory,
                         hipDeviceMallocUncached, hipDeviceMallocContiguous}) {
    int value = 41, mode;
    hipPointerAttribute_t attributes;
    OK(hipExtMallocWithFlags(&memory, 8, flags));
    OK(hipMemcpy(memory, &value, 4, hipMemcpyDefault));
    increment<<<1, 1>>>(static_cast<int*>(memory));
    OK(hipMemcpy(&value, memory, 4, hipMemcpyDefault));
    OK(hipPointerGetAttributes(&attributes, memory));
    EXPECT(value == 42 && attributes.allocationFlags == flags);
    if (flags == hipDeviceMallocDefault || !amd_differs("pointer-attributes")) {
      OK(hipMemRangeGetAttribute(&mode, 4, hipMemRangeAttributeCoherencyMode, memory, 8));
      EXPECT((mode == hipMemRangeCoherencyModeCoarseGrain) == (flags == hipDeviceMallocDefault));
    }
    if (flags == hipMallocSignalMemory) EXPECT(*static_cast<int*>(memory) == 42);
    OK(hipFree(memory));
  }
  FAILS(hipErrorInvalidValue, hipExtMallocWithFlags(&memory, 16, hipMallocSignalMemory));
  FAILS(hipErrorInvalidValue, hipExtMallocWithFlags(&memory, 8, 5));
}

// Returns the flags of `host`, having checked that the host and a kernel share it.
unsigned pinned_flags(void* host) {
  int* value = static_cast<int*>(host) + 3;
  void* on_device;
  hipPointerAttribute_t attributes;
  unsigned flags;
  OK(hipPointerGetAttributes(&attributes, value));
  EXPECT(attributes.type == hipMemoryTypeHost && attributes.hostPointer == value);
  OK(hipHostGetDevicePointer(&on_device, value, 0));
  *value = 41;
  increment<<<1, 1>>>(static_cast<int*>(on_device));
  OK(hipDeviceSynchronize());
  EXPECT(*value == 42);
  OK(hipHostGetFlags(&flags, host));
  return flags;
}

void pinned_memory() {
  void* host;
  OK(hipHostMalloc(&host, 64, hipHostMallocMapped | hipHostMallocPortable));
  EXPECT(pinned_flags(host) == (hipHostMallocMapped | hipHostMallocPortable));
  OK(hipHostFree(host));
  OK(hipHostAlloc(&host, 64, hipHostAllocMapped));
  EXPECT(pinned_flags(host) == hipHostAllocMapped);
  OK(hipFreeHost(host));
  FAILS(hipErrorInvalidValue, hipHostFree(host));
  OK(hipMallocHost(&host, 64));
  EXPECT(pinned_flags(host) == 0);
  OK(hipHostFree(host));
  OK(hipMemAllocHost(&host, 64));
  EXPECT(pinned_flags(host) == 0);
  OK(hipHostFree(host));
  for (unsigned flags : {unsigned(hipHostMallocWriteCombined), unsigned(hipHostMallocUncached),
                         unsigned(hipHostMallocNumaUser), unsigned(hipHostMallocCoherent),
                         unsigned(hipHostMallocNonCoherent)}) {
    OK(hipHostMalloc(&host, 64, flags));
    EXPECT(pinned_flags(host) == flags);
    if (!amd_differs("registering-twice")) FAILS(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(host, 64, 0));
    if (!amd_differs("wrong-frees")) FAILS(hipErrorHostMemoryNotRegistered, hipHostUnregister(host));
    OK(hipHostFree(host));
  }
  FAILS(hipErrorInvalidValue, hipHostAlloc(&host, 64, hipHostMallocCoherent));
  FAILS(hipErrorInvalidValue, hipHostGetDevicePointer(&host, &host, 0));
}

void registered_memory() {
  const size_t PAGE = 4096;
  auto pages = static_cast<char*>(mmap(nullptr, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  auto state = reinterpret_cast<uint32_t*>(pages + 12);
  void *mapped, *device;
  OK(hipMalloc(&device, PAGE));
  for (unsigned flags : {hipHostRegisterDefault, hipHostRegisterPortable | hipHostRegisterMapped, hipHostRegisterIoMemory,
                         hipExtHostRegisterCoarseGrained, int(hipExtHostRegisterUncached)}) {
    *state = 5;
    OK(hipHostRegister(pages + 3, PAGE, flags));
    OK(hipHostGetDevicePointer(&mapped, state, 0));
    slow_step<<<1, 1>>>(static_cast<uint32_t*>(mapped));
    OK(hipHostUnregister(pages + 3));
    EXPECT(*state == slow_mix(5));
  }

  OK(hipHostRegister(pages + 3, PAGE, 0));
  if (!amd_differs("registering-twice")) FAILS(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(pages, 4, 0));
  if (!amd_differs("wrong-frees")) FAILS(hipErrorHostMemoryNotRegistered, hipHostUnregister(pages + 4));
  FAILS(hipErrorInvalidValue, hipHostFree(pages + 3));
  OK(hipHostUnregister(pages + 3));
  FAILS(hipErrorHostMemoryNotRegistered, hipHostUnregister(pages + 3));
  FAILS(hipErrorInvalidValue, hipHostRegister(pages, 0, 0));
  FAILS(hipErrorInvalidValue, hipHostRegister(pages, ~size_t(0), 0));
  FAILS(hipErrorInvalidValue, hipHostRegister(pages, PAGE, 0x10));
  FAILS(hipErrorInvalidValue, hipHostRegister(device, PAGE, 0));

  uint32_t copy;
  EXPECT(mprotect(pages, 2 * PAGE, PROT_READ) == 0);
  OK(hipHostRegister(pages, PAGE, hipHostRegisterReadOnly));
  OK(hipMemcpy(device, state, 4, H2D));
  OK(hipMemcpy(&copy, device, 4, D2H));
  EXPECT(copy == *state);
  OK(hipHostUnregister(pages));
  EXPECT(mprotect(pages, 2 * PAGE, PROT_NONE) == 0);
  FAILS(hipErrorInvalidValue, hipHostRegister(pages, PAGE, 0));
  OK(hipFree(device));
}

int main() {
  device_memory();
  pitched_memory();
  varieties_of_device_memory();
  pinned_memory();
  registered_memory();
}
