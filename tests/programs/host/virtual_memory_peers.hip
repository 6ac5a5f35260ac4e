// Virtual memory on two software GPUs, which fault on memory that they may not reach.
#include "virtual_memory.h"

size_t free_memory(int device) {
  size_t free, total;
  OK(hipSetDevice(device));
  OK(hipMemGetInfo(&free, &total));
  OK(hipSetDevice(0));
  return free;
}

int main() {
  setenv("HIP_BACKEND", "soft", 1);
  setenv("HIP_SOFT_DEVICES", "2", 1);
  size_t unit = 32 * granule(), before = free_memory(1);

  // One range, whose halves are two reservations, and two devices' memory.
  char* start = reserve(2 * unit);
  OK(hipMemAddressFree(start, 2 * unit));
  char* second = start + unit;
  EXPECT(reserve(unit, 0, second) == second && reserve(unit, 0, start) == start);
  back(start, unit, 0);
  back(second, unit, 1);
  EXPECT(free_memory(1) == before - unit || amd_differs("mappings-on-peers"));
  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, second));
  EXPECT(attributes.device == 1);

  if (amd_differs("mappings-on-peers")) return 0;
  // Peer access gives none to a mapping, so these copies pass through the host.
  OK(hipDeviceEnablePeerAccess(1, 0));
  EXPECT(access_of(second, 0) == NONE && access_of(second, 1) == RW);
  Bytes bytes = pattern(unit, 1);
  OK(hipMemcpy(start, bytes.data(), unit, H2D));
  OK(hipMemcpyPeer(second, 1, start, 0, unit));
  EXPECT(download(second, unit) == bytes);
  FAILS(hipErrorInvalidValue, hipMemset(start, 0, 2 * unit));
  OK(hipDeviceDisablePeerAccess(1));

  // A device that may only read the other half copies from it, and has its owner write it.
  OK(allow(second, unit, READ, 0));
  move_unaligned<<<1, 64>>>(start, second + 3);
  OK(hipMemcpy(second, start, 512, D2D));
  std::memmove(&bytes[0], &bytes[3], 512);
  EXPECT(download(second, unit) == bytes);

  // The owner needs no access itself.
  hipMemAccessDesc grants[] = {{on_device(0).location, NONE}, {on_device(1).location, RW}};
  OK(hipMemSetAccess(start, 2 * unit, grants, 2));
  OK(hipMemset(start + 1, 8, 2 * unit - 1));
  EXPECT(download(start + 1, 2 * unit - 1) == Bytes(2 * unit - 1, 8));

  before = free_memory(1);
  OK(hipMemUnmap(start, 2 * unit));
  EXPECT(free_memory(1) == before + unit);
  for (char* half : {start, second}) OK(hipMemAddressFree(half, unit));
}
