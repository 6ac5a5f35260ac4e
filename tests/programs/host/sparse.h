// What the programs that check sparse arrays share.
#pragma once
#include <hip_ext_rust.h>

#include "expect.h"

// Found at run time, because these programs are linked against AMD's library, which lacks them.
#define EXTENSION(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_DEFAULT, #name))

constexpr size_t TILE = 64 << 10;
// NVIDIA's granularity.
constexpr size_t POOL = 32 * TILE;
const hipChannelFormatDesc F32{32, 0, 0, 0, hipChannelFormatKindFloat};

// All that AMD's runtime does with them.
inline int refuses_sparse_arrays() {
  hipArray_t array;
  hipArrayMapInfo entry{};
  FAILS(hipErrorInvalidValue, hipMalloc3DArray(&array, &F32, {128, 128, 0}, hipExtArraySparse));
  FAILS(hipErrorNotSupported, hipMemMapArrayAsync(&entry, 1, nullptr));
  return 0;
}

inline hipMemGenericAllocationHandle_t make_pool(size_t size = POOL, unsigned short usage = hipExtMemCreateUsageTilePool) {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location.type = hipMemLocationTypeDevice;
  properties.allocFlags.usage = usage;
  hipMemGenericAllocationHandle_t pool;
  OK(hipMemCreate(&pool, size, &properties, 0));
  return pool;
}

inline hipArray_t make_array(hipExtent extent, unsigned flags = 0) {
  hipArray_t array;
  OK(hipMalloc3DArray(&array, &F32, extent, flags | hipExtArraySparse));
  return array;
}

inline hipMipmappedArray_t make_mipmap(hipExtent extent, unsigned levels, unsigned flags = 0) {
  hipMipmappedArray_t mipmap;
  OK(hipMallocMipmappedArray(&mipmap, &F32, extent, levels, flags | hipExtArraySparse));
  return mipmap;
}

inline hipExtArraySparseProperties properties_of(hipArray_t array) {
  hipExtArraySparseProperties properties;
  OK(EXTENSION(hipExtArrayGetSparseProperties)(&properties, array));
  return properties;
}

inline hipExtArraySparseProperties properties_of(hipMipmappedArray_t mipmap) {
  hipExtArraySparseProperties properties;
  OK(EXTENSION(hipExtMipmappedArrayGetSparseProperties)(&properties, mipmap));
  return properties;
}

// An entry that unmaps, until it is given memory.
struct Entry : hipArrayMapInfo {
  Entry(hipArray_t array) : Entry(hipResourceTypeArray) { resource.array = array; }
  Entry(hipMipmappedArray_t mipmap) : Entry(hipResourceTypeMipmappedArray) { resource.mipmap = *mipmap; }

  Entry box(uint3 at, uint3 extent, unsigned level = 0, unsigned layer = 0) {
    subresourceType = hipArraySparseSubresourceTypeSparseLevel;
    subresource.sparseLevel = {level, layer, at.x, at.y, at.z, extent.x, extent.y, extent.z};
    return *this;
  }
  Entry tail(size_t at, size_t size, unsigned layer = 0) {
    subresourceType = hipArraySparseSubresourceTypeMiptail;
    subresource.miptail = {layer, at, size};
    return *this;
  }
  Entry onto(hipMemGenericAllocationHandle_t pool, size_t tile = 0) {
    memOperationType = hipMemOperationTypeMap;
    memHandle.memHandle = pool;
    offset = tile * TILE;
    return *this;
  }

 private:
  Entry(hipResourceType type) : hipArrayMapInfo{} {
    resourceType = type;
    memOperationType = hipMemOperationTypeUnmap;
    deviceBitMask = 1;
  }
};

inline hipError_t map(std::vector<hipArrayMapInfo> list, hipStream_t stream = nullptr) {
  return hipMemMapArrayAsync(list.data(), list.size(), stream);
}

// Sets each texel, mapped or not, to `value(x, y, z)`.
template <class Value>
void paint(hipArray_t array, Value value) {
  hipMemcpy3DParms copy{};
  OK(hipArrayGetInfo(nullptr, &copy.extent, nullptr, array));
  size_t w = copy.extent.width, h = copy.extent.height, d = copy.extent.depth = std::max<size_t>(copy.extent.depth, 1);
  std::vector<float> texels(w * h * d);
  for (size_t i = 0; i < texels.size(); i++) texels[i] = value(i % w, i / w % h, i / (w * h));
  copy.srcPtr = make_hipPitchedPtr(texels.data(), 4 * w, w, h);
  copy.dstArray = array;
  copy.kind = H2D;
  OK(hipMemcpy3D(&copy));
}

inline float texel(hipArray_t array, size_t x, size_t y, hipStream_t stream = nullptr) {
  float value = -1;
  OK(hipMemcpy2DFromArrayAsync(&value, 4, array, 4 * x, y, 4, 1, D2H, stream));
  OK(hipStreamSynchronize(stream));
  return value;
}
