// Device, pitched and pinned memory, and what the runtime knows about a pointer.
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

  FAILS(hipErrorInvalidValue, hipFree(memory + 256));
  OK(hipFree(memory));
  FAILS(hipErrorInvalidValue, hipFree(memory));
  FAILS(hipErrorNotFound, hipMemGetAddressRange(&base, &size, memory));
  OK(hipFree(nullptr));

  FAILS(hipErrorOutOfMemory, hipMalloc(&memory, size_t(1) << 50));
  EXPECT(memory == nullptr);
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
  FAILS(hipErrorInvalidValue, hipHostAlloc(&host, 64, hipHostMallocCoherent));
  FAILS(hipErrorInvalidValue, hipHostGetDevicePointer(&host, &host, 0));
}

int main() {
  device_memory();
  pitched_memory();
  pinned_memory();
}
