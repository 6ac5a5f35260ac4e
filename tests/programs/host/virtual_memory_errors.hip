// Bad input to the calls on virtual memory changes nothing, and the error names it.
#include "virtual_memory.h"

#define INVALID(call) FAILS(hipErrorInvalidValue, call)

void reservations(size_t unit) {
  void* start = nullptr;
  INVALID(hipMemAddressReserve(nullptr, unit, 0, nullptr, 0));
  INVALID(hipMemAddressReserve(&start, unit, 0, nullptr, 1));
  INVALID(hipMemAddressReserve(&start, unit - 1, 0, nullptr, 0));
  EXPECT(message_has(std::to_string(unit).c_str()));
  INVALID(hipMemAddressReserve(&start, unit, 3, nullptr, 0));
  EXPECT(message_has("power of two"));
  FAILS(hipErrorOutOfMemory, hipMemAddressReserve(&start, 0 - unit, 0, nullptr, 0));
  if (!amd_differs("reservation-alignment"))
    FAILS(hipErrorOutOfMemory, hipMemAddressReserve(&start, unit, size_t(1) << 63, nullptr, 0));
  EXPECT(start == nullptr);
  // A hint that cannot be followed is no error.
  for (size_t hint : {size_t(1), unit, 0 - unit}) OK(hipMemAddressFree(reserve(unit, 2, reinterpret_cast<void*>(hint)), unit));

  char* range = reserve(2 * unit);
  Buffer<char> plain(1);
  INVALID(hipMemAddressFree(nullptr, unit));
  if (!amd_differs("unchecked-mappings"))
    for (char* wrong : {range + unit, plain.p}) INVALID(hipMemAddressFree(wrong, unit));
  INVALID(hipMemAddressFree(range, 0));
  OK(hipMemAddressFree(range, 2 * unit));
  if (!amd_differs("unchecked-mappings")) INVALID(hipMemAddressFree(range, 2 * unit));
}

void handles(size_t unit) {
  Handle handle;
  size_t size;
  hipMemAllocationProp good = on_device(), bad;
  constexpr auto LEAST = hipMemAllocationGranularityMinimum;
  INVALID(hipMemCreate(nullptr, unit, &good, 0));
  INVALID(hipMemCreate(&handle, unit, nullptr, 0));
  INVALID(hipMemCreate(&handle, unit, &good, 1));
  for (size_t wrong : {size_t(0), unit - 1, unit + 256}) INVALID(hipMemCreate(&handle, wrong, &good, 0));
  FAILS(hipErrorOutOfMemory, hipMemCreate(&handle, size_t(1) << 50, &good, 0));
  INVALID(hipMemGetAllocationGranularity(nullptr, &good, LEAST));
  INVALID(hipMemGetAllocationGranularity(&size, nullptr, LEAST));
  INVALID(hipMemGetAllocationGranularity(&size, &good, hipMemAllocationGranularity_flags(0xff)));
  auto refused = [&](hipError_t code) {
    FAILS(code, hipMemCreate(&handle, unit, &bad, 0));
    INVALID(hipMemGetAllocationGranularity(&size, &bad, LEAST));
  };
  (bad = good).type = hipMemAllocationTypeInvalid;
  refused(hipErrorInvalidValue);
  (bad = good).location.type = hipMemLocationTypeHostNuma;
  refused(hipErrorInvalidValue);
  for (int id : {-1, 1000}) {
    (bad = good).location.id = id;
    refused(hipErrorInvalidDevice);
  }
  (bad = good).requestedHandleType = hipMemHandleTypeWin32;
  FAILS(hipErrorNotSupported, hipMemCreate(&handle, unit, &bad, 0));

  handle = create(unit);
  INVALID(hipMemGetAllocationPropertiesFromHandle(nullptr, handle));
  OK(hipMemRelease(handle));
  for (Handle wrong : {Handle(nullptr), handle, Handle(&size)}) {
    if (wrong && amd_differs("stale-handles")) continue;
    INVALID(hipMemRelease(wrong));
    INVALID(hipMemGetAllocationPropertiesFromHandle(&bad, wrong));
  }
}

// Of four granules, the middle two are mapped.
void mappings(size_t unit) {
  char *range = reserve(4 * unit), *mapped = range + unit;
  back(mapped, 2 * unit);
  OK(hipMemset(mapped, 1, 2 * unit));
  OK(hipDeviceSynchronize());
  Buffer<char> plain(2 * unit);
  auto tiles = on_device();
  tiles.allocFlags.usage = 1;
  Handle one = create(unit), two = create(2 * unit), pool = create(1 << 16, tiles), found;
  if (!amd_differs("unchecked-mappings")) {
    for (char* wrong : {static_cast<char*>(nullptr), range + 1, mapped + unit, plain.p}) INVALID(hipMemMap(wrong, unit, 0, one, 0));
    for (size_t wrong : {size_t(0), unit - 1, 2 * unit, 0 - unit}) INVALID(hipMemMap(range, wrong, 0, one, 0));
  }
  INVALID(hipMemMap(range, unit, unit, two, 0));
  INVALID(hipMemMap(range, unit, 0, one, 1));
  INVALID(hipMemMap(range, unit, 0, nullptr, 0));
  if (!amd_differs("unchecked-mappings")) {
    INVALID(hipMemMap(range, unit, 0, pool, 0));
    EXPECT(message_has("tile pool"));
    INVALID(hipMemMap(range, 2 * unit, 0, two, 0));
    EXPECT(message_has("mapped already"));
    INVALID(hipMemMap(range + 3 * unit, 2 * unit, 0, two, 0));
    EXPECT(message_has("overrun"));
  }
  for (Handle handle : {one, two, pool}) OK(hipMemRelease(handle));

  std::pair<char*, size_t> not_whole[] = {
      {nullptr, unit},    {mapped, 0},       {mapped, unit},     {mapped + unit, unit}, {mapped, 2 * unit - 1},
      {mapped, 3 * unit}, {range, 3 * unit}, {mapped, 0 - unit}, {plain.p, 2 * unit},
  };
  for (auto [start, size] : not_whole) {
    if (start && size && amd_differs("unchecked-mappings")) continue;
    INVALID(hipMemUnmap(start, size));
    INVALID(allow(start, size, NONE));
  }
  if (!amd_differs("unchecked-mappings")) {
    INVALID(hipMemAddressFree(range, 4 * unit));
    EXPECT(message_has("still mapped"));
    INVALID(hipFree(mapped));
  }

  hipMemLocation here = on_device().location, host{hipMemLocationTypeHost, 0};
  hipMemLocation nowhere[] = {{here.type, -1}, {here.type, 1000}, {hipMemLocationTypeInvalid, 0}, {hipMemLocationTypeHostNuma, 0}};
  hipMemAccessDesc grants[] = {{here, NONE}, {here, hipMemAccessFlags(2)}};
  unsigned long long flags;
  INVALID(hipMemSetAccess(mapped, 2 * unit, nullptr, 1));
  for (size_t count : {0, 2}) INVALID(hipMemSetAccess(mapped, 2 * unit, grants, count));
  for (auto location : nowhere) {
    grants[1] = {location, RW};
    INVALID(hipMemSetAccess(mapped, 2 * unit, grants, 2));
    INVALID(hipMemGetAccess(&flags, &location, mapped));
  }
  INVALID(hipMemGetAccess(nullptr, &here, mapped));
  INVALID(hipMemGetAccess(&flags, nullptr, mapped));
  INVALID(hipMemGetAccess(&flags, &host, mapped));
  INVALID(hipMemRetainAllocationHandle(nullptr, mapped));
  for (char* wrong : {static_cast<char*>(nullptr), range, mapped + 2 * unit, plain.p, reinterpret_cast<char*>(-1)}) {
    INVALID(hipMemGetAccess(&flags, &here, wrong));
    if (wrong != plain.p || !amd_differs("unchecked-mappings")) INVALID(hipMemRetainAllocationHandle(&found, wrong));
  }
  if (amd_differs("unchecked-mappings")) return;
  EXPECT(access_of(mapped) == RW);

  // A copy or a fill that would fault is refused.
  char bytes[8] = {};
  for (char* hole : {range, mapped - 4, mapped + 2 * unit - 4}) {
    INVALID(hipMemcpy(hole, bytes, 8, H2D));
    INVALID(hipMemcpyAsync(bytes, hole, 8, hipMemcpyDefault));
    INVALID(hipMemset(hole, 0, 8));
  }
  EXPECT(message_has("only 4 are mapped"));
  INVALID(hipHostRegister(range, unit, 0));
  OK(allow(mapped, 2 * unit, NONE));
  INVALID(hipMemcpy(bytes, mapped, 8, D2H));
  OK(allow(mapped, 2 * unit, READ));
  INVALID(hipMemcpy(mapped, bytes, 8, H2D));
  EXPECT(message_has("no device may write"));
  INVALID(hipMemset(mapped, 0, 8));
  INVALID(hipStreamWriteValue32(nullptr, mapped, 0, 0));
  EXPECT(download(mapped, 2 * unit) == Bytes(2 * unit, 1));
}

int main() {
  if (!has_virtual_memory()) return SKIPPED;
  for (auto check : {reservations, handles, mappings}) check(granule());
}
