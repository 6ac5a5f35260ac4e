// Reservations and mappings at work: copies, fills, kernels, textures and queries.
#include "virtual_memory.h"

__global__ void fetch(hipTextureObject_t texture, unsigned* out) { out[threadIdx.x] = tex2D<unsigned>(texture, 3, threadIdx.x); }

// A pool that grows by mapping more at its end, and is unmapped in one call.
void adjacent_mappings_are_one_piece_of_memory(size_t unit) {
  size_t reserved = size_t(32) << 30, size = 0;
  char* pool = reserve(reserved);
  for (size_t granules : {1, 2, 1}) {
    map_new(pool + size, granules * unit);
    size += granules * unit;
    OK(allow(pool, size, RW));
  }
  Bytes model = pattern(size, 1);
  OK(hipMemcpy(pool, model.data(), size, H2D));
  OK(hipMemset(pool + unit - 5, 7, 11));
  std::fill_n(&model[unit - 5], 11, 7);
  OK(hipMemcpyAsync(pool + 3 * unit - 100, pool + unit - 300, 601, D2D));
  std::copy_n(&model[unit - 300], 601, &model[3 * unit - 100]);
  Bytes rows = pattern(9 * 7, 2);
  if (!amd_differs("copies-across-mappings")) {
    OK(hipMemcpy2D(pool + 1, unit / 2, rows.data(), 9, 9, 7, hipMemcpyDefault));
    copy_rows(&model[1], unit / 2, rows.data(), 9, 9, 7);
  }
  move_unaligned<<<2, 64>>>(pool + 3 * unit - 509, pool + unit - 251);
  std::copy_n(&model[unit - 251], 1024, &model[3 * unit - 509]);
  OK(hipStreamWriteValue32(nullptr, pool + unit, 0x09090909, 0));
  std::fill_n(&model[unit], 4, 9);
  EXPECT(download(pool, size) == model);

  if (!amd_differs("copies-across-mappings")) {
    size_t pitch = std::min<size_t>(unit / 4, 4096), first = unit - 2 * pitch;
    hipResourceDesc resource{hipResourceTypePitch2D};
    resource.res.pitch2D = {pool + first, hipCreateChannelDesc<unsigned>(), 8, 4, pitch};
    hipTextureDesc sampler{};
    hipTextureObject_t texture;
    Buffer<unsigned> texels(4);
    OK(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));
    fetch<<<1, 4>>>(texture, texels.p);
    for (int y = 0; y < 4; y++) EXPECT(!std::memcmp(&texels.read()[y], &model[first + y * pitch + 12], 4));
    OK(hipDestroyTextureObject(texture));
  }

  void* base;
  size_t bytes;
  hipPointerAttribute_t attributes;
  OK(hipMemGetAddressRange(&base, &bytes, pool + 2 * unit));
  EXPECT(base == pool + unit && bytes == 2 * unit);
  OK(hipPointerGetAttributes(&attributes, pool + 5));
  EXPECT(attributes.type == hipMemoryTypeDevice && attributes.device == 0 && attributes.devicePointer == pool + 5);
  OK(hipMemUnmap(pool, size));
  OK(hipPointerGetAttributes(&attributes, pool + 5));
  EXPECT(attributes.type == hipMemoryTypeUnregistered);
  OK(hipMemAddressFree(pool, reserved));
}

// One piece of memory, mapped twice in a row, is a ring that a copy can run around.
void aliases_share_bytes_but_not_access(size_t unit) {
  char* ring = reserve(2 * unit, 1 << 26);
  EXPECT(uintptr_t(ring) % (1 << 26) == 0 || amd_differs("reservation-alignment"));
  Handle handle = create(unit);
  for (char* at : {ring, ring + unit}) OK(hipMemMap(at, unit, 0, handle, 0));
  EXPECT(access_of(ring) == NONE);
  OK(allow(ring, 2 * unit, RW));
  Bytes bytes = pattern(512, 3), tail(bytes.begin() + 100, bytes.end());
  OK(hipMemcpy(ring + unit - 100, bytes.data(), bytes.size(), H2D));
  EXPECT(download(ring, tail.size()) == tail);

  OK(allow(ring + unit, unit, READ));
  EXPECT(access_of(ring + unit - 1) == RW && access_of(ring + unit) == READ);
  unsigned flags;
  OK(hipPointerGetAttribute(&flags, HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS, ring + unit));
  if (!amd_differs("pointer-attributes")) EXPECT(flags == READ);
  Buffer<uint8_t> out(bytes.size());
  move_unaligned<<<1, 64>>>(reinterpret_cast<char*>(out.p), ring + unit - 100);
  EXPECT(out.read() == bytes);

  // The memory keeps its bytes while it is mapped nowhere, and a new mapping starts closed.
  OK(hipMemUnmap(ring, 2 * unit));
  OK(hipMemMap(ring + unit, unit, 0, handle, 0));
  EXPECT(access_of(ring + unit) == NONE);
  OK(allow(ring + unit, unit, READ));
  EXPECT(download(ring + unit, tail.size()) == tail);
  OK(hipMemUnmap(ring + unit, unit));
  OK(hipMemRelease(handle));
  OK(hipMemAddressFree(ring, 2 * unit));
}

void a_mapping_keeps_a_released_handle(size_t unit) {
  hipMemAllocationProp wanted = on_device(), got;
  wanted.type = hipMemAllocationTypeUncached;
  wanted.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  wanted.allocFlags.gpuDirectRDMACapable = 1;
  char* start = reserve(unit);
  Handle handle = create(unit, wanted), again;
  OK(hipMemMap(start, unit, 0, handle, 0));
  OK(hipMemRelease(handle));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipMemRelease(handle));
  unsigned types;
  if (!amd_differs("pointer-attributes")) {
    OK(hipPointerGetAttribute(&types, HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, start));
    EXPECT(types == hipMemHandleTypePosixFileDescriptor);
  }
  OK(hipMemRetainAllocationHandle(&again, start + unit - 1));
  EXPECT(again == handle);
  OK(hipMemUnmap(start, unit));
  OK(hipMemGetAllocationPropertiesFromHandle(&got, again));
  EXPECT(got.type == wanted.type && got.requestedHandleType == wanted.requestedHandleType);
  EXPECT(got.location.type == hipMemLocationTypeDevice && got.location.id == 0 && got.allocFlags.gpuDirectRDMACapable);
  OK(hipMemRelease(again));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipMemGetAllocationPropertiesFromHandle(&got, again));
  OK(hipMemAddressFree(start, unit));
}

// Without the wait, the kernel would fault.
void unmapping_waits_for_every_stream(size_t unit) {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  char* start = reserve(unit);
  Buffer<uint32_t> out(1);
  back(start, unit);
  OK(hipMemsetD32Async(start, 5, 1, stream));
  slow_step<<<1, 1, 0, stream>>>(reinterpret_cast<uint32_t*>(start));
  OK(hipMemcpyAsync(out.p, start, 4, D2D, stream));
  OK(hipMemUnmap(start, unit));
  OK(hipStreamQuery(stream));
  EXPECT(out.read()[0] == slow_mix(5));
  OK(hipMemAddressFree(start, unit));
}

void the_host_can_be_given_access_to_host_memory() {
  hipMemAllocationProp properties = on_device();
  properties.location.type = hipMemLocationTypeHost;
  size_t unit;
  OK(hipMemGetAllocationGranularity(&unit, &properties, hipMemAllocationGranularityRecommended));
  char* start = reserve(unit);
  Handle handle = create(unit, properties);
  hipMemAccessDesc grants[] = {{properties.location, RW}, {on_device().location, RW}};
  OK(hipMemMap(start, unit, 0, handle, 0));
  OK(hipMemSetAccess(start, unit, grants, 2));
  Bytes bytes = pattern(512, 4);
  std::memcpy(start, bytes.data(), bytes.size());
  move_unaligned<<<1, 64>>>(start + 512, start);
  OK(hipDeviceSynchronize());
  EXPECT(!std::memcmp(start + 512, bytes.data(), bytes.size()) && download(start + 512, 512) == bytes);
  OK(hipMemGetAllocationPropertiesFromHandle(&properties, handle));
  EXPECT(properties.location.type == hipMemLocationTypeHost);
  OK(hipMemUnmap(start, unit));
  OK(hipMemRelease(handle));
  OK(hipMemAddressFree(start, unit));
}

void a_reset_leaves_mappings_alone(size_t unit) {
  char* start = reserve(unit);
  back(start, unit);
  OK(hipMemset(start, 6, unit));
  OK(hipDeviceReset());
  EXPECT(download(start, unit) == Bytes(unit, 6));
  OK(hipMemUnmap(start, unit));
  OK(hipMemAddressFree(start, unit));
}

int main() {
  if (!has_virtual_memory()) return SKIPPED;
  size_t unit = granule();
  EXPECT(unit >= 4096 && (unit & (unit - 1)) == 0);
  adjacent_mappings_are_one_piece_of_memory(unit);
  aliases_share_bytes_but_not_access(unit);
  a_mapping_keeps_a_released_handle(unit);
  if (!amd_differs("unmapping-waits")) unmapping_waits_for_every_stream(unit);
  if (!amd_differs("reset-keeps-mappings")) a_reset_leaves_mappings_alone(unit);
  the_host_can_be_given_access_to_host_memory();
}
