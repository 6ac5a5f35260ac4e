// Arrays with known texels, and single samples of them.
#pragma once
#include "expect.h"

// The call fails with `code`, and its message holds `text`.
#define REFUSED(code, text, call) \
  do {                            \
    FAILS(code, call);            \
    EXPECT(message_has(text));    \
  } while (0)

const hipChannelFormatDesc F32 = hipCreateChannelDesc<float>();

// `first`, `first + 1` and so on.
inline std::vector<float> ramp(size_t n, float first = 0) {
  std::vector<float> values(n);
  for (float& value : values) value = first++;
  return values;
}

inline hipArray_t filled(hipArray_t array, const void* texels) {
  hipChannelFormatDesc format;
  hipExtent size;
  unsigned flags;
  OK(hipArrayGetInfo(&format, &size, &flags, array));
  hipMemcpy3DParms copy{};
  copy.extent = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  size_t row = size.width * (format.x + format.y + format.z + format.w) / 8;
  copy.srcPtr = {const_cast<void*>(texels), row, size.width, copy.extent.height};
  copy.dstArray = array;
  copy.kind = H2D;
  OK(hipMemcpy3D(&copy));
  return array;
}

inline hipArray_t array_of(const void* texels, hipChannelFormatDesc format, hipExtent size, unsigned flags = 0) {
  hipArray_t array;
  OK(hipMalloc3DArray(&array, &format, size, flags));
  return filled(array, texels);
}

// Four levels from 12 x 10 down. Every texel of level n is 10 * (n + 1). Null where there are no mipmaps.
inline hipMipmappedArray_t staircase() {
  if (amd_differs("mipmaps")) return nullptr;
  hipMipmappedArray_t levels;
  OK(hipMallocMipmappedArray(&levels, &F32, {12, 10, 0}, 4, 0));
  for (unsigned n = 0; n < 4; n++) {
    hipArray_t level;
    OK(hipGetMipmappedArrayLevel(&level, levels, n));
    filled(level, std::vector<float>(120, 10.0f * (n + 1)).data());
  }
  return levels;
}

inline hipResourceDesc over(hipArray_t array) {
  hipResourceDesc resource{};
  resource.resType = hipResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

inline hipResourceDesc over(hipMipmappedArray_t levels) {
  hipResourceDesc resource{};
  resource.resType = hipResourceTypeMipmappedArray;
  resource.res.mipmap.mipmap = levels;
  return resource;
}

inline hipTextureDesc all_levels() {
  hipTextureDesc sampler{};
  sampler.normalizedCoords = 1;
  sampler.maxMipmapLevelClamp = 99;
  return sampler;
}

struct Texture {
  hipTextureObject_t object;
  Texture(const hipResourceDesc& resource, const hipTextureDesc& sampler, const hipResourceViewDesc* view = nullptr) {
    OK(hipCreateTextureObject(&object, &resource, &sampler, view));
  }
  Texture(const Texture&) = delete;
  ~Texture() { OK(hipDestroyTextureObject(object)); }
  operator hipTextureObject_t() const { return object; }
};

// Makes a texture that is expected to be refused, and checks that the handle is left alone.
inline hipError_t attempt(const hipResourceDesc& resource, const hipTextureDesc& sampler = {},
                          const hipResourceViewDesc* view = nullptr) {
  hipTextureObject_t object = nullptr;
  hipError_t status = hipCreateTextureObject(&object, &resource, &sampler, view);
  EXPECT(status == hipSuccess || object == nullptr);
  return status;
}

// What one thread of `kernel` stores through its first argument.
template <class T, class... Parameters, class... Arguments>
T result(void (*kernel)(T*, Parameters...), const Arguments&... arguments) {
  Buffer<T> out(1);
  kernel<<<1, 1>>>(out.p, Parameters(arguments)...);
  OK(hipGetLastError());
  return out.read()[0];
}

template <class T>
__global__ void at(T* out, hipTextureObject_t texture, float x, float y) { *out = tex2D<T>(texture, x, y); }

template <int = 0>
__global__ void at_level(float* out, hipTextureObject_t texture, float level) {
  *out = tex2DLod<float>(texture, 0.5f, 0.5f, level);
}

inline bool close(float4 got, float4 want, double tolerance) {
  return near<float>({got.x, got.y, got.z, got.w}, {want.x, want.y, want.z, want.w}, tolerance);
}
