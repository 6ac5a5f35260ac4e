// What no array can be, and the device's limits: each is reached, and the next size is refused.
#include "expect.h"

const hipChannelFormatDesc BYTE = hipCreateChannelDesc<unsigned char>();
constexpr unsigned LAYERED = hipArrayLayered, CUBE = hipArrayCubemap, GATHER = hipArrayTextureGather;

// Every call that takes an extent refuses it in these words, and leaves the handle alone.
void refused(hipExtent e, unsigned flags, const std::string& words) {
  hipArray_t array = nullptr;
  hipMipmappedArray_t chain = nullptr;
  HIP_ARRAY3D_DESCRIPTOR desc{e.width, e.height, e.depth, HIP_AD_FORMAT_UNSIGNED_INT8, 1, flags};
  FAILS(hipErrorInvalidValue, hipMalloc3DArray(&array, &BYTE, e, flags));
  EXPECT(message_has(words.c_str()));
  FAILS(hipErrorInvalidValue, hipArray3DCreate(&array, &desc));
  EXPECT(message_has(words.c_str()));
  if (!amd_differs("mipmaps")) {
    FAILS(hipErrorInvalidValue, hipMallocMipmappedArray(&chain, &BYTE, e, 2, flags));
    EXPECT(message_has(words.c_str()));
    FAILS(hipErrorInvalidValue, hipMipmappedArrayCreate(&chain, &desc, 2));
    EXPECT(message_has(words.c_str()) && !array && !chain);
  }
}

// `limits` are the largest width, height and depth, with 0 for one that the geometry lacks.
void check_limits(std::vector<int> limits, unsigned flags) {
  const char* fields[] = {"width", "height", "depth"};
  for (int axis = 0; axis < 3; axis++) {
    if (!limits[axis]) continue;
    size_t n[3] = {2, limits[1] ? 2u : 0, limits[2] ? 2u : 0};
    n[axis] = limits[axis];
    hipArray_t array;
    hipMipmappedArray_t chain;
    OK(hipMalloc3DArray(&array, &BYTE, {n[0], n[1], n[2]}, flags));
    OK(hipFreeArray(array));
    if (!amd_differs("mipmaps")) {
      OK(hipMallocMipmappedArray(&chain, &BYTE, {n[0], n[1], n[2]}, 2, flags));
      OK(hipFreeMipmappedArray(chain));
    }
    for (size_t over : {n[axis] + 1, (size_t(1) << 32) + 2, SIZE_MAX}) {
      n[axis] = over;
      refused({n[0], n[1], n[2]}, flags, "(" + std::to_string(over) + ") exceeds the limit of " + std::to_string(limits[axis]));
      EXPECT(message_has(fields[axis]));
    }
  }
}

void check_device() {
  hipDeviceProp_t p;
  OK(hipGetDeviceProperties(&p, 0));
  check_limits({p.maxTexture1D, 0, 0}, 0);
  if (!amd_differs("mipmaps")) check_limits({p.maxTexture1DMipmap, 0, 0}, 0);
  check_limits({p.maxTexture2D[0], p.maxTexture2D[1], 0}, 0);
  if (!amd_differs("mipmaps")) check_limits({p.maxTexture2DMipmap[0], p.maxTexture2DMipmap[1], 0}, 0);
  check_limits({p.maxTexture2DGather[0], p.maxTexture2DGather[1], 0}, GATHER);
  check_limits({p.maxTexture3D[0], p.maxTexture3D[1], p.maxTexture3D[2]}, 0);
  check_limits({p.maxTexture1DLayered[0], 0, p.maxTexture1DLayered[1]}, LAYERED);
  check_limits({p.maxTexture2DLayered[0], p.maxTexture2DLayered[1], p.maxTexture2DLayered[2]}, LAYERED);
  if (!amd_differs("mipmaps"))
    EXPECT(p.maxTexture1DMipmap > 0 && p.maxTexture2DMipmap[0] > 0 && p.maxTexture2DGather[0] > 0);

  hipArray_t array;
  int attribute;
  OK(hipDeviceGetAttribute(&attribute, hipDeviceAttributeMaxTextureCubemap, 0));
  if (!amd_differs("cubemaps")) {
    EXPECT(attribute == p.maxTextureCubemap && attribute == p.maxTextureCubemapLayered[0]);
    size_t side = attribute, faces = p.maxTextureCubemapLayered[1];
    refused({side + 1, side + 1, 6}, CUBE, "limit of " + std::to_string(side));
    refused({2, 2, faces + 6}, CUBE | LAYERED, "depth of a layered cubemap");
    OK(hipMalloc3DArray(&array, &BYTE, {2, 2, faces}, CUBE | LAYERED));
    OK(hipFreeArray(array));
  }

  hipChannelFormatDesc wide = hipCreateChannelDesc<float4>();
  hipExtent largest = make_hipExtent(p.maxTexture3D[0], p.maxTexture3D[1], p.maxTexture3D[2]);
  FAILS(hipErrorOutOfMemory, hipMalloc3DArray(&array, &wide, largest, 0));
}

void check_geometries() {
  refused({0, 0, 0}, 0, "width is 0");
  refused({0, 6, 6}, 0, "width is 0");
  refused({6, 0, 6}, 0, "height is 0");
  refused({6, 6, 0}, LAYERED, "depth is 0");
  refused({6, 0, 6}, CUBE, "height is 0");
  refused({6, 5, 6}, CUBE, "width (6) and height (5)");
  refused({6, 6, 12}, CUBE, "6 faces, not 12");
  refused({6, 6, 13}, CUBE | LAYERED, "(13) is not a multiple of 6");
  refused({6, 0, 0}, GATHER, "gather");
  refused({6, 6, 6}, GATHER, "gather");
  refused({6, 6, 6}, GATHER | LAYERED, "gather");
  refused({6, 6, 0}, 0x110, "unknown bits: 0x110");
}

void check_formats() {
  hipArray_t array;
  hipMipmappedArray_t chain;
  constexpr auto F = hipChannelFormatKindFloat, U = hipChannelFormatKindUnsigned;
  const hipChannelFormatDesc bad[] = {
      hipCreateChannelDesc<double>(), {8, 8, 8, 0, U},   {8, 0, 8, 0, U}, {0, 8, 0, 0, U},  {8, 16, 0, 0, U},
      {10, 0, 0, 0, U},               {-8, 0, 0, 0, U},  {8, 0, 0, 0, F}, {64, 0, 0, 0, F}, {8, 0, 0, 0, hipChannelFormatKindNone},
  };
  for (auto desc : bad) {
    FAILS(hipErrorInvalidValue, hipMalloc3DArray(&array, &desc, {4, 4, 4}, 0));
    if (!amd_differs("mipmaps")) FAILS(hipErrorInvalidValue, hipMallocMipmappedArray(&chain, &desc, {4, 4, 4}, 1));
  }
  for (unsigned channels : {0, 3, 5}) {
    HIP_ARRAY_DESCRIPTOR desc{4, 4, HIP_AD_FORMAT_FLOAT, channels};
    FAILS(hipErrorInvalidValue, hipArrayCreate(&array, &desc));
    EXPECT(message_has("1, 2 or 4 channels"));
  }
  HIP_ARRAY_DESCRIPTOR desc{4, 4, hipArray_Format(7), 1};
  FAILS(hipErrorInvalidValue, hipArrayCreate(&array, &desc));
  EXPECT(message_has("7 is not a hipArray_Format"));
}

void check_pointers() {
  hipArray_t array;
  hipMipmappedArray_t chain;
  HIP_ARRAY_DESCRIPTOR flat{4, 4, HIP_AD_FORMAT_FLOAT, 1};
  HIP_ARRAY3D_DESCRIPTOR full{4, 4, 4, HIP_AD_FORMAT_FLOAT, 1, 0};
  FAILS(hipErrorInvalidValue, hipMalloc3DArray(nullptr, &BYTE, {4, 4, 4}, 0));
  FAILS(hipErrorInvalidValue, hipMalloc3DArray(&array, nullptr, {4, 4, 4}, 0));
  FAILS(hipErrorInvalidValue, hipArrayCreate(nullptr, &flat));
  FAILS(hipErrorInvalidValue, hipArrayCreate(&array, nullptr));
  FAILS(hipErrorInvalidValue, hipArray3DCreate(nullptr, &full));
  FAILS(hipErrorInvalidValue, hipArray3DCreate(&array, nullptr));
  if (!amd_differs("mipmaps")) {
    FAILS(hipErrorInvalidValue, hipMallocMipmappedArray(nullptr, &BYTE, {4, 4, 4}, 1));
    FAILS(hipErrorInvalidValue, hipMallocMipmappedArray(&chain, nullptr, {4, 4, 4}, 1));
    FAILS(hipErrorInvalidValue, hipMipmappedArrayCreate(nullptr, &full, 1));
    FAILS(hipErrorInvalidValue, hipMipmappedArrayCreate(&chain, nullptr, 1));
  }
  FAILS(hipErrorInvalidValue, hipArrayDestroy(nullptr));
  FAILS(hipErrorInvalidValue, hipFreeMipmappedArray(nullptr));
  FAILS(hipErrorInvalidValue, hipMipmappedArrayDestroy(nullptr));

  OK(hipArrayCreate(&array, &flat));
  FAILS(hipErrorInvalidValue, hipArrayGetDescriptor(nullptr, array));
  FAILS(hipErrorInvalidValue, hipArray3DGetDescriptor(nullptr, array));
  // One kind of handle is not the other.
  if (!amd_differs("mipmaps")) FAILS(hipErrorInvalidValue, hipFreeMipmappedArray(hipMipmappedArray_t(array)));
  OK(hipArrayDestroy(array));
  for (hipArray_t dead : {array, hipArray_t(nullptr), hipArray_t(&flat)}) {
    if (dead && amd_differs("stale-handles")) continue;
    hipExtent extent;
    FAILS(hipErrorInvalidHandle, hipArrayGetInfo(nullptr, &extent, nullptr, dead));
    FAILS(hipErrorInvalidHandle, hipArrayGetDescriptor(&flat, dead));
    FAILS(hipErrorInvalidHandle, hipArray3DGetDescriptor(&full, dead));
    if (!amd_differs("mipmaps")) {
      FAILS(hipErrorInvalidHandle, hipGetMipmappedArrayLevel(&array, hipMipmappedArray_t(dead), 0));
      FAILS(hipErrorInvalidHandle, hipMipmappedArrayGetLevel(&array, hipMipmappedArray_t(dead), 0));
    }
  }
}

int main() {
  if (!has_textures()) return SKIPPED;
  check_device();
  check_geometries();
  check_formats();
  check_pointers();
}
