// Every attribute of a pointer, for every kind of memory.
#include "expect.h"

#define NAME(name) HIP_POINTER_ATTRIBUTE_##name

// The attribute, which must fill a `T` and nothing after it.
template <class T>
T get(hipPointer_attribute name, void* pointer) {
  uint8_t bytes[16];
  std::memset(bytes, 0xee, sizeof bytes);
  OK(hipPointerGetAttribute(bytes, name, pointer));
  EXPECT(bytes[sizeof(T)] == 0xee);
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Checks an allocation of 1000 bytes, and returns its id.
unsigned check(char* start, hipMemoryType type) {
  char* inside = start + 999;
  bool device = type == hipMemoryTypeDevice, managed = type == hipMemoryTypeManaged;
  hipPointerAttribute_t all;
  hipCtx_t context;
  size_t size;
  void* mapped;
  OK(hipPointerGetAttributes(&all, inside));
  OK(hipCtxGetCurrent(&context));
  OK(hipMemPtrGetInfo(inside, &size));
  OK(hipHostGetDevicePointer(&mapped, start, 0));
  EXPECT(all.type == type && all.isManaged == managed && size == 1000);
  EXPECT(all.devicePointer == static_cast<char*>(mapped) + 999 && all.hostPointer == (device ? nullptr : inside));

  if (device || !amd_differs("pointer-attributes")) EXPECT(get<hipCtx_t>(NAME(CONTEXT), inside) == context);
  EXPECT(get<int>(NAME(MEMORY_TYPE), inside) == (device ? hipMemoryTypeDevice : hipMemoryTypeHost));
  EXPECT(get<void*>(NAME(DEVICE_POINTER), inside) == all.devicePointer);
  if (device) FAILS(hipErrorInvalidValue, hipPointerGetAttribute(&mapped, NAME(HOST_POINTER), inside));
  else EXPECT(get<void*>(NAME(HOST_POINTER), inside) == inside);
  FAILS(hipErrorNotSupported, hipPointerGetAttribute(&all, NAME(P2P_TOKENS), inside));
  EXPECT(get<bool>(NAME(IS_MANAGED), inside) == managed);
  EXPECT(get<int>(NAME(DEVICE_ORDINAL), inside) == 0);
  EXPECT(get<int>(NAME(IS_LEGACY_HIP_IPC_CAPABLE), inside) == device);
  EXPECT(get<void*>(NAME(RANGE_START_ADDR), inside) == start);
  EXPECT(get<unsigned>(NAME(RANGE_SIZE), inside) == 1000);
  EXPECT(get<bool>(NAME(MAPPED), inside));
  if (!amd_differs("pointer-attributes")) {
    EXPECT(get<int>(NAME(ALLOWED_HANDLE_TYPES), inside) == hipMemHandleTypeNone);
    EXPECT(get<unsigned>(NAME(IS_GPU_DIRECT_RDMA_CAPABLE), inside) <= device);
    EXPECT(get<int>(NAME(ACCESS_FLAGS), inside) == hipMemAccessFlagsProtReadWrite);
    EXPECT(get<hipMemPool_t>(NAME(MEMPOOL_HANDLE), inside) == nullptr);
  }

  EXPECT(!get<bool>(NAME(SYNC_MEMOPS), inside));
  unsigned on = 1, neither = 2;
  OK(hipPointerSetAttribute(&on, NAME(SYNC_MEMOPS), start));
  FAILS(hipErrorInvalidValue, hipPointerSetAttribute(&neither, NAME(SYNC_MEMOPS), start));
  FAILS(hipErrorInvalidValue, hipPointerSetAttribute(&on, NAME(MAPPED), start));
  EXPECT(get<bool>(NAME(SYNC_MEMOPS), inside));

  EXPECT(get<unsigned>(NAME(BUFFER_ID), inside) == get<unsigned>(NAME(BUFFER_ID), start));
  return get<unsigned>(NAME(BUFFER_ID), start);
}

void unknown_memory_has_defaults(char* pageable) {
  int ordinal = 9, on = 1;
  void* start = pageable;
  size_t size = 9;
  hipPointer_attribute names[] = {NAME(DEVICE_ORDINAL), NAME(RANGE_START_ADDR)};
  void* data[] = {&ordinal, &start};
  OK(hipDrvPointerGetAttributes(2, names, data, pageable));
  EXPECT(ordinal == hipInvalidDeviceId && start == nullptr);
  EXPECT(get<int>(NAME(ACCESS_FLAGS), pageable) == hipMemAccessFlagsProtNone);
  FAILS(hipErrorInvalidValue, hipDrvPointerGetAttributes(0, names, data, pageable));
  FAILS(hipErrorInvalidValue, hipPointerGetAttribute(&ordinal, NAME(BUFFER_ID), pageable));
  FAILS(hipErrorInvalidValue, hipPointerGetAttribute(nullptr, NAME(BUFFER_ID), pageable));
  FAILS(hipErrorInvalidDevicePointer, hipPointerSetAttribute(&on, NAME(SYNC_MEMOPS), pageable));
  FAILS(hipErrorInvalidValue, hipMemPtrGetInfo(pageable, &size));
  OK(hipMemPtrGetInfo(nullptr, &size));
  EXPECT(size == 0);
}

int main() {
  char *device, *pinned, *managed;
  std::vector<char> own(1000);
  OK(hipMalloc(&device, 1000));
  OK(hipHostMalloc(&pinned, 1000));
  OK(hipMallocManaged(&managed, 1000));
  OK(hipHostRegister(own.data(), 1000, 0));
  std::vector<unsigned> ids = {check(device, hipMemoryTypeDevice), check(pinned, hipMemoryTypeHost),
                               check(managed, hipMemoryTypeManaged), check(own.data(), hipMemoryTypeHost)};
  OK(hipFree(device));
  OK(hipMalloc(&device, 1000));
  ids.push_back(check(device, hipMemoryTypeDevice));
  for (size_t i = 0; i < ids.size(); i++)
    for (size_t j = 0; j < i; j++) EXPECT(ids[i] != ids[j]);

  OK(hipDeviceReset());
  for (char* gone : {device, pinned, managed, own.data()}) unknown_memory_has_defaults(gone);
}
