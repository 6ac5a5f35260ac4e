// What the programs on virtual memory share.
#pragma once
#include "expect.h"

using Handle = hipMemGenericAllocationHandle_t;
constexpr auto NONE = hipMemAccessFlagsProtNone, READ = hipMemAccessFlagsProtRead, RW = hipMemAccessFlagsProtReadWrite;

inline hipMemAllocationProp on_device(int device = 0) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, device};
  return properties;
}

inline size_t granule() {
  size_t size = 0;
  auto properties = on_device();
  OK(hipMemGetAllocationGranularity(&size, &properties, hipMemAllocationGranularityMinimum));
  return size;
}

inline char* reserve(size_t size, size_t alignment = 0, void* hint = nullptr) {
  void* start;
  OK(hipMemAddressReserve(&start, size, alignment, hint, 0));
  return static_cast<char*>(start);
}

inline Handle create(size_t size, hipMemAllocationProp properties = on_device()) {
  Handle handle;
  OK(hipMemCreate(&handle, size, &properties, 0));
  return handle;
}

inline hipError_t allow(void* start, size_t size, hipMemAccessFlags flags, int device = 0) {
  hipMemAccessDesc grant{{hipMemLocationTypeDevice, device}, flags};
  return hipMemSetAccess(start, size, &grant, 1);
}

inline unsigned long long access_of(void* pointer, int device = 0) {
  unsigned long long flags = ~0ull;
  hipMemLocation location{hipMemLocationTypeDevice, device};
  OK(hipMemGetAccess(&flags, &location, pointer));
  return flags;
}

// Maps new memory, and leaves the mapping as its only owner.
inline void map_new(void* start, size_t size, int device = 0) {
  Handle handle = create(size, on_device(device));
  OK(hipMemMap(start, size, 0, handle, 0));
  OK(hipMemRelease(handle));
}

// Maps new memory that its device may use.
inline void back(void* start, size_t size, int device = 0) {
  map_new(start, size, device);
  OK(allow(start, size, RW, device));
}

inline Bytes download(const void* from, size_t size) {
  Bytes bytes(size);
  OK(hipMemcpy(bytes.data(), from, size, hipMemcpyDefault));
  return bytes;
}

// Each thread moves eight bytes, so one of them crosses any boundary that is not aligned with `from`.
template <int = 0>
__global__ void move_unaligned(char* to, const char* from) {
  size_t offset = (blockIdx.x * size_t(blockDim.x) + threadIdx.x) * 8;
  __builtin_memcpy(to + offset, from + offset, 8);
}
