// Each field of hipArrayMapInfo is checked, and a list with a bad entry changes nothing.
#include "sparse.h"

hipArray_t witness;

// The entry before the bad one would unmap the witness.
#define REFUSED(code, entry, words)                                                      \
  do {                                                                                   \
    FAILS(code, map({Entry(witness).box({0, 0, 0}, {128, 128, 1}), entry}));             \
    EXPECT(message_has("entry 1: ") && message_has(words) && texel(witness, 9, 9) == 7); \
  } while (0)
#define INVALID(entry, words) REFUSED(hipErrorInvalidValue, entry, words)
#define INVALID_WITH(change, words) \
  do {                              \
    Entry bad = good;               \
    bad.change;                     \
    INVALID(bad, words);            \
  } while (0)

int main() {
  if (amd_differs("sparse-arrays")) return refuses_sparse_arrays();
  auto pool = make_pool(), plain = make_pool(POOL, 0), released = make_pool();
  OK(hipMemRelease(released));
  witness = make_array({128, 128, 0});
  OK(map({Entry(witness).box({0, 0, 0}, {128, 128, 1}).onto(pool, 31)}));
  paint(witness, [](size_t, size_t, size_t) { return 7.0f; });

  hipArray_t array = make_array({300, 200, 0}), solid = make_array({70, 40, 20}), dense, level;
  hipArray_t small = make_array({100, 100, 3}, hipArrayLayered), freed = make_array({128, 128, 0});
  hipMipmappedArray_t mipmap = make_mipmap({512, 512, 3}, 10, hipArrayLayered), gone = make_mipmap({128, 128, 0}, 2);
  OK(hipMallocArray(&dense, &F32, 128, 128));
  OK(hipGetMipmappedArrayLevel(&level, mipmap, 0));
  const uint3 zero{0, 0, 0}, one{128, 128, 1};
  Entry good = Entry(array).box(zero, one).onto(pool), stale = Entry(gone).box(zero, one);
  OK(hipFreeArray(freed));
  OK(hipFreeMipmappedArray(gone));
  OK(map({good}));

  FAILS(hipErrorInvalidValue, hipMemMapArrayAsync(nullptr, 1, nullptr));
  FAILS(hipErrorInvalidValue, hipMemMapArrayAsync(&good, 0, nullptr));
  INVALID_WITH(resourceType = hipResourceTypeLinear, "resourceType");
  INVALID_WITH(resource.array = nullptr, "null");
  INVALID_WITH(resource.array = dense, "not sparse");
  INVALID_WITH(resource.array = level, "level 0 of a mipmapped array");
  REFUSED(hipErrorInvalidHandle, Entry(freed).box(zero, one), "not a live array");
  REFUSED(hipErrorInvalidHandle, stale, "no live mipmapped array");
  INVALID_WITH(subresourceType = hipArraySparseSubresourceType(2), "subresourceType");
  INVALID_WITH(memOperationType = hipMemOperationType(0), "memOperationType");
  INVALID_WITH(memHandleType = hipMemHandleType(1), "memHandleType");
  INVALID_WITH(deviceBitMask = 0, "deviceBitMask (0x0)");
  INVALID_WITH(deviceBitMask = 2, "deviceBitMask (0x2)");
  INVALID_WITH(deviceBitMask = 3, "deviceBitMask (0x3)");
  INVALID_WITH(flags = 1, "flags (0x1)");
  INVALID_WITH(reserved[1] = 1, "reserved");

  INVALID_WITH(memHandle.memHandle = nullptr, "memHandle is null");
  INVALID_WITH(memHandle.memHandle = plain, "not a tile pool");
  INVALID_WITH(memHandle.memHandle = released, "memHandle");
  INVALID_WITH(memOperationType = hipMemOperationTypeUnmap, "must be null to unmap");
  INVALID_WITH(offset = 4096, "offset (4096) is not a multiple of a tile's 65536");
  INVALID_WITH(offset = -TILE, "exceed the pool's 2097152");
  INVALID(Entry(array).box(zero, {300, 200, 1}).onto(pool, 27), "393216 bytes of the tiles exceed the pool's 2097152");

  INVALID(Entry(array).box(zero, one, 1), "level (1) must be 0");
  INVALID(Entry(array).box(zero, one, 0, 1), "layer (1) exceeds the array's last layer, 0");
  INVALID(Entry(array).box({64, 0, 0}, one), "offsetX (64) is not a multiple of a tile's 128");
  INVALID(Entry(array).box({0, 1, 0}, one), "offsetY (1)");
  INVALID(Entry(array).box({0, 0, 1}, one), "offsetZ (1)");
  INVALID(Entry(array).box({-128u, 0, 0}, {256, 128, 1}), "exceed the 300 texels");
  INVALID(Entry(array).box({256, 0, 0}, one), "extentWidth (128) exceed the 300 texels");
  INVALID(Entry(array).box(zero, {128, 100, 1}), "extentHeight (100) is not a multiple of a tile's 128");
  INVALID(Entry(array).box(zero, {0, 128, 1}), "extentWidth is 0");
  INVALID(Entry(array).box(zero, {128, 128, 0}), "extentDepth is 0");
  INVALID(Entry(solid).box({0, 0, 8}, {32, 32, 12}), "offsetZ (8) is not a multiple of a tile's 16");
  INVALID(Entry(solid).box(zero, {32, 32, 16}, 0, 1), "layer (1)");
  INVALID(Entry(mipmap).box(zero, {128, 128, 2}), "extentDepth (2)");
  INVALID(Entry(mipmap).box(zero, one, 0, 3), "layer (3) exceeds the array's last layer, 2");
  INVALID(Entry(mipmap).box({128, 0, 0}, one, 2), "exceed the 128 texels of level 2");
  INVALID(Entry(mipmap).box(zero, {64, 64, 1}, 3), "level 3 is in the mip tail");
  INVALID(Entry(mipmap).box(zero, one, 10), "no level 10");
  INVALID(Entry(small).box(zero, {100, 100, 1}), "level 0 is in the mip tail");

  INVALID(Entry(array).tail(0, TILE), "the array has none");
  INVALID(Entry(mipmap).tail(0, TILE, 3), "miptail.layer (3)");
  INVALID(Entry(small).tail(0, TILE, 1), "miptail.layer (1) must be 0");
  INVALID(Entry(mipmap).tail(256, TILE), "miptail.offset (256)");
  INVALID(Entry(mipmap).tail(0, 100), "miptail.size (100)");
  INVALID(Entry(mipmap).tail(0, 0), "miptail.size is 0");
  INVALID(Entry(mipmap).tail(TILE, TILE), "exceed the tail's 65536 bytes");
  INVALID(Entry(mipmap).tail(-TILE, 2 * TILE), "exceed the tail's 65536 bytes");

  hipExtArraySparseProperties properties;
  auto of_array = EXTENSION(hipExtArrayGetSparseProperties);
  auto of_mipmap = EXTENSION(hipExtMipmappedArrayGetSparseProperties);
  FAILS(hipErrorInvalidValue, of_array(nullptr, array));
  for (hipArray_t bad : {dense, level, hipArray_t{}}) FAILS(hipErrorInvalidValue, of_array(&properties, bad));
  FAILS(hipErrorInvalidHandle, of_array(&properties, freed));
  FAILS(hipErrorInvalidValue, of_mipmap(nullptr, mipmap));
  FAILS(hipErrorInvalidValue, of_mipmap(&properties, nullptr));

  FAILS(hipErrorInvalidValue, hipMallocArray(&array, &F32, 1000, 0, hipExtArraySparse));
  FAILS(hipErrorInvalidValue, hipMallocArray(&array, &F32, 256, 256, hipExtArraySparse | hipArraySurfaceLoadStore));
  FAILS(hipErrorInvalidValue, hipMalloc3DArray(&array, &F32, {256, 256, 6}, hipExtArraySparse | hipArrayCubemap));
}
