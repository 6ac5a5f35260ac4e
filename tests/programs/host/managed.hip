// Managed memory: sharing it, advice, prefetching, and what a range reports.
#include "expect.h"

constexpr size_t PAGE = 4096, SIZE = 4 * PAGE;

int attribute(hipMemRangeAttribute name, const void* start, size_t size) {
  int value = 99;
  OK(hipMemRangeGetAttribute(&value, 4, name, start, size));
  return value;
}

void the_host_and_kernels_share_it(char* memory, hipStream_t stream) {
  auto state = reinterpret_cast<uint32_t*>(memory + PAGE);
  *state = 5;
  OK(hipStreamAttachMemAsync(stream, memory, 0, hipMemAttachSingle));
  OK(hipMemPrefetchAsync(memory, SIZE, 0, stream));
  slow_step<<<1, 1, 0, stream>>>(state);
  OK(hipMemPrefetchAsync(state, 4, hipCpuDeviceId, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(*state == slow_mix(5));

  Bytes bytes = pattern(SIZE, 1);
  void* device;
  OK(hipMalloc(&device, SIZE));
  OK(hipMemcpy(device, bytes.data(), SIZE, H2D));
  OK(hipMemcpy(memory, device, SIZE, D2D));
  EXPECT(std::memcmp(memory, bytes.data(), SIZE) == 0);
  OK(hipMemset(memory, 3, SIZE));
  EXPECT(memory[0] == 3 && memory[SIZE - 1] == 3);
  OK(hipFree(device));
}

void prefetches_are_remembered(char* memory) {
  auto last = hipMemRangeAttributeLastPrefetchLocation;
  EXPECT(attribute(last, memory, PAGE) == 0 && attribute(last, memory + PAGE, 1) == hipCpuDeviceId);
  EXPECT(attribute(last, memory, SIZE) == hipInvalidDeviceId);
  for (auto type : {hipMemLocationTypeHost, hipMemLocationTypeHostNuma, hipMemLocationTypeHostNumaCurrent}) {
    OK(hipMemPrefetchAsync_v2(memory, SIZE, {hipMemLocationTypeDevice, 0}, 0, nullptr));
    EXPECT(attribute(last, memory, SIZE) == 0);
    OK(hipMemPrefetchAsync_v2(memory, SIZE, {type, 0}, 0, nullptr));
    EXPECT(attribute(last, memory, SIZE) == hipCpuDeviceId);
  }
  OK(hipDeviceSynchronize());
  EXPECT(memory[PAGE] == 3);
}

void advice_is_remembered(char* memory) {
  OK(hipMemAdvise(memory, SIZE, hipMemAdviseSetReadMostly, 99));
  OK(hipMemAdvise(memory, SIZE, hipMemAdviseSetAccessedBy, 0));
  OK(hipMemAdvise_v2(memory, SIZE, hipMemAdviseSetPreferredLocation, {hipMemLocationTypeHostNuma, 0}));
  int mostly, preferred, users[3];
  void* data[] = {&mostly, &preferred, users};
  size_t sizes[] = {4, 4, sizeof users};
  hipMemRangeAttribute names[] = {hipMemRangeAttributeReadMostly, hipMemRangeAttributePreferredLocation,
                                  hipMemRangeAttributeAccessedBy};
  OK(hipMemRangeGetAttributes(data, sizes, names, 3, memory, SIZE));
  EXPECT(mostly == 1 && preferred == hipCpuDeviceId);
  EXPECT(users[0] == 0 && users[1] == hipInvalidDeviceId && users[2] == hipInvalidDeviceId);

  mostly = 99, sizes[2] = 6;
  FAILS(hipErrorInvalidValue, hipMemRangeGetAttributes(data, sizes, names, 3, memory, SIZE));
  if (!amd_differs("failed-calls")) EXPECT(mostly == 99);

  auto mode = hipMemRangeAttributeCoherencyMode;
  EXPECT(attribute(mode, memory, SIZE) == hipMemRangeCoherencyModeFineGrain);
  OK(hipMemAdvise(memory, PAGE, hipMemAdviseSetCoarseGrain, 0));
  EXPECT(attribute(mode, memory, PAGE) == hipMemRangeCoherencyModeCoarseGrain);
  EXPECT(attribute(mode, memory, SIZE) == hipMemRangeCoherencyModeIndeterminate);
}

void bad_input_is_refused(char* memory, hipStream_t stream) {
  void* other;
  int value;
  auto mostly = hipMemAdviseSetReadMostly;
  FAILS(hipErrorInvalidValue, hipMallocManaged(&other, 0));
  FAILS(hipErrorInvalidValue, hipMallocManaged(&other, 64, hipMemAttachSingle));
  FAILS(hipErrorOutOfMemory, hipMallocManaged(&other, ~size_t(0)));
  FAILS(hipErrorInvalidValue, hipMemAdvise(memory, 0, mostly, 0));
  FAILS(hipErrorInvalidValue, hipMemAdvise(memory + 1, SIZE, mostly, 0));
  FAILS(hipErrorInvalidValue, hipMemAdvise(memory, SIZE, hipMemoryAdvise(7), 0));
  FAILS(hipErrorInvalidValue, hipMemAdvise_v2(memory, SIZE, mostly, {hipMemLocationTypeInvalid, 0}));
  FAILS(hipErrorInvalidDevice, hipMemAdvise(memory, SIZE, hipMemAdviseSetAccessedBy, 99));
  FAILS(hipErrorInvalidValue, hipMemAdvise(memory, 0, hipMemAdviseSetAccessedBy, 99));
  for (size_t size : {size_t{0}, size_t{SIZE + 1}}) FAILS(hipErrorInvalidValue, hipMemPrefetchAsync(memory, size, 99, stream));
  FAILS(hipErrorInvalidValue, hipMemPrefetchAsync(nullptr, SIZE, 0, stream));
  FAILS(hipErrorInvalidValue, hipMemPrefetchAsync(memory, SIZE + 1, 0, stream));
  FAILS(hipErrorInvalidDevice, hipMemPrefetchAsync(memory, SIZE, hipInvalidDeviceId, stream));
  FAILS(hipErrorNotSupported, hipMemPrefetchAsync(&value, 4, 0, stream));
  FAILS(hipErrorInvalidValue, hipMemPrefetchAsync_v2(memory, SIZE, {hipMemLocationTypeHost, 0}, 1, stream));
  // A node that the host lacks stands for any.
  OK(hipMemPrefetchAsync_v2(memory, SIZE, {hipMemLocationTypeHostNuma, 5000}, 0, stream));
  FAILS(hipErrorInvalidValue, hipMemRangeGetAttribute(&value, 2, hipMemRangeAttributeReadMostly, memory, SIZE));
  FAILS(hipErrorInvalidValue, hipStreamAttachMemAsync(nullptr, memory, 0, hipMemAttachSingle));
  FAILS(hipErrorInvalidValue, hipStreamAttachMemAsync(stream, memory, PAGE, hipMemAttachGlobal));
  FAILS(hipErrorInvalidValue, hipStreamAttachMemAsync(stream, memory, SIZE, 0));

  OK(hipMalloc(&other, 64));
  FAILS(hipErrorInvalidValue, hipMemAdvise(other, 64, mostly, 0));
  FAILS(hipErrorInvalidValue, hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeReadMostly, other, 64));
  OK(hipFree(other));
}

int main() {
  char* memory;
  hipStream_t stream;
  int supported;
  OK(hipDeviceGetAttribute(&supported, hipDeviceAttributeManagedMemory, 0));
  EXPECT(supported == 1);
  OK(hipStreamCreate(&stream));
  OK(hipMallocManaged(&memory, SIZE));
  the_host_and_kernels_share_it(memory, stream);
  prefetches_are_remembered(memory);
  advice_is_remembered(memory);
  bad_input_is_refused(memory, stream);
  OK(hipFree(memory));

  // The address is likely to come back, but not the advice.
  OK(hipMallocManaged(&memory, SIZE, hipMemAttachHost));
  EXPECT(attribute(hipMemRangeAttributeReadMostly, memory, SIZE) == 0);
  OK(hipFree(memory));
}
