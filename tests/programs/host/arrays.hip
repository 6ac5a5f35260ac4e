// Arrays and mipmapped arrays of every geometry: how they are made, described, copied and freed.
#include "expect.h"

struct Shape {
  hipExtent extent;
  unsigned flags, levels;
};

// `levels` is the length of a full chain.
const Shape SHAPES[] = {
    {{37, 0, 0}, 0, 6},
    {{13, 21, 0}, hipArrayTextureGather | hipArraySurfaceLoadStore, 5},
    {{7, 5, 19}, 0, 5},
    {{11, 0, 40}, hipArrayLayered, 4},
    {{9, 3, 20}, hipArrayLayered | hipArraySurfaceLoadStore, 4},
    {{5, 5, 6}, hipArrayCubemap, 3},
    {{10, 10, 18}, hipArrayCubemap | hipArrayLayered, 4},
};

const hipChannelFormatDesc SHORT2 = hipCreateChannelDesc<short2>();
constexpr size_t TEXEL = sizeof(short2);

bool operator==(hipChannelFormatDesc a, hipChannelFormatDesc b) { return !std::memcmp(&a, &b, sizeof a); }
bool operator==(hipExtent a, hipExtent b) { return !std::memcmp(&a, &b, sizeof a); }

HIP_ARRAY3D_DESCRIPTOR driver_style(const Shape& s) {
  return {s.extent.width, s.extent.height, s.extent.depth, HIP_AD_FORMAT_SIGNED_INT16, 2, s.flags};
}

// What a copy covers.
hipExtent whole(hipExtent e) { return {e.width, e.height ?: 1, e.depth ?: 1}; }

hipExtent level_of(const Shape& s, unsigned level) {
  auto halve = [&](size_t n) { return n ? std::max<size_t>(n >> level, 1) : 0; };
  bool layers = s.flags & (hipArrayLayered | hipArrayCubemap);
  return {halve(s.extent.width), halve(s.extent.height), layers ? s.extent.depth : halve(s.extent.depth)};
}

Bytes contents(hipExtent extent, uint32_t seed) {
  hipExtent e = whole(extent);
  return pattern(TEXEL * e.width * e.height * e.depth, seed);
}

void write(hipArray_t array, hipExtent extent, Bytes bytes) {
  hipMemcpy3DParms copy{};
  copy.extent = whole(extent), copy.dstArray = array, copy.kind = H2D;
  copy.srcPtr = make_hipPitchedPtr(bytes.data(), TEXEL * extent.width, extent.width, copy.extent.height);
  OK(hipMemcpy3D(&copy));
}

Bytes read(hipArray_t array, hipExtent extent) {
  hipExtent e = whole(extent);
  Bytes bytes(TEXEL * e.width * e.height * e.depth);
  HIP_MEMCPY3D copy{};
  copy.srcMemoryType = hipMemoryTypeArray, copy.srcArray = array;
  copy.dstMemoryType = hipMemoryTypeHost, copy.dstHost = bytes.data();
  copy.WidthInBytes = copy.dstPitch = TEXEL * e.width;
  copy.Height = copy.dstHeight = e.height, copy.Depth = e.depth;
  OK(hipDrvMemcpy3D(&copy));
  return bytes;
}

void check_queries(hipArray_t array, hipExtent want, unsigned want_flags) {
  hipChannelFormatDesc desc{}, same{};
  hipExtent extent{};
  unsigned flags = ~0u;
  OK(hipArrayGetInfo(&desc, &extent, &flags, array));
  OK(hipArrayGetInfo(nullptr, nullptr, nullptr, array));
  OK(hipGetChannelDesc(&same, array));
  EXPECT(desc == SHORT2 && same == SHORT2 && extent == want && flags == want_flags);
  HIP_ARRAY_DESCRIPTOR flat{};
  OK(hipArrayGetDescriptor(&flat, array));
  EXPECT(flat.Width == want.width && flat.Height == want.height);
  EXPECT(flat.Format == HIP_AD_FORMAT_SIGNED_INT16 && flat.NumChannels == 2);
  HIP_ARRAY3D_DESCRIPTOR full{};
  OK(hipArray3DGetDescriptor(&full, array));
  EXPECT(make_hipExtent(full.Width, full.Height, full.Depth) == want && full.Flags == want_flags);
  EXPECT(full.Format == HIP_AD_FORMAT_SIGNED_INT16 && full.NumChannels == 2);
}

void check_plain(const Shape& s) {
  hipArray_t runtime, driver;
  HIP_ARRAY3D_DESCRIPTOR desc = driver_style(s);
  OK(hipMalloc3DArray(&runtime, &SHORT2, s.extent, s.flags));
  OK(hipArray3DCreate(&driver, &desc));
  check_queries(runtime, s.extent, s.flags);
  check_queries(driver, s.extent, s.flags);

  if (!s.extent.height && s.extent.depth && amd_differs("layered-lines")) return;
  // The last slice, layer or face of one array becomes the first of the other.
  Bytes source = contents(s.extent, 1), want = contents(s.extent, 2);
  write(runtime, s.extent, source);
  write(driver, s.extent, want);
  hipExtent e = whole(s.extent);
  size_t slice = TEXEL * e.width * e.height;
  hipMemcpy3DParms copy{};
  copy.srcArray = runtime, copy.srcPos = {0, 0, e.depth - 1}, copy.dstArray = driver;
  copy.extent = {e.width, e.height, 1}, copy.kind = D2D;
  OK(hipMemcpy3DAsync(&copy, nullptr));
  std::copy(source.end() - slice, source.end(), want.begin());
  EXPECT(read(driver, s.extent) == want);
  copy.srcPos.z = e.depth;
  FAILS(hipErrorInvalidValue, hipMemcpy3D(&copy));
  EXPECT(message_has("overruns the source"));

  // A batch goes the other way, whole, and a 2D copy sees the first slice.
  hipMemcpy3DBatchOp batch{};
  batch.src.type = batch.dst.type = hipMemcpyOperandTypeArray;
  batch.src.op.array.array = driver, batch.dst.op.array.array = runtime;
  batch.extent = e, batch.srcAccessOrder = hipMemcpySrcAccessOrderStream;
  hipStream_t stream;
  size_t failed;
  OK(hipStreamCreate(&stream));
  OK(hipMemcpy3DBatchAsync(1, &batch, &failed, 0, stream));
  EXPECT(read(runtime, s.extent) == want);
  OK(hipStreamDestroy(stream));
  Bytes first(slice);
  OK(hipMemcpy2DFromArray(first.data(), TEXEL * e.width, runtime, 0, 0, TEXEL * e.width, e.height, D2H));
  EXPECT(std::equal(first.begin(), first.end(), want.begin()));

  OK(hipFreeArray(runtime));
  OK(hipArrayDestroy(driver));
  FAILS(hipErrorContextIsDestroyed, hipArrayDestroy(driver));
}

void check_mipmapped(const Shape& s, bool driver) {
  if (amd_differs("mipmaps")) return;
  hipMipmappedArray_t chain;
  HIP_ARRAY3D_DESCRIPTOR desc = driver_style(s);
  auto make = [&](unsigned levels) {
    return driver ? hipMipmappedArrayCreate(&chain, &desc, levels)
                  : hipMallocMipmappedArray(&chain, &SHORT2, s.extent, levels, s.flags);
  };
  auto get = [&](hipArray_t* array, unsigned level) {
    return driver ? hipMipmappedArrayGetLevel(array, chain, level) : hipGetMipmappedArrayLevel(array, chain, level);
  };
  auto destroy = driver ? hipMipmappedArrayDestroy : hipFreeMipmappedArray;
  FAILS(hipErrorInvalidValue, make(s.levels + 1));
  EXPECT(message_has(("to " + std::to_string(s.levels) + " levels").c_str()));
  OK(make(s.levels));
  EXPECT(make_hipExtent(chain->width, chain->height, chain->depth) == s.extent && chain->flags == s.flags);
  EXPECT(chain->min_mipmap_level == 0 && chain->max_mipmap_level == s.levels - 1);
  EXPECT(chain->desc == SHORT2 && chain->format == HIP_AD_FORMAT_SIGNED_INT16 && chain->num_channels == 2);

  hipArray_t array;
  for (unsigned level = 0; level < s.levels; level++) {
    OK(get(&array, level));
    check_queries(array, level_of(s, level), s.flags);
    write(array, level_of(s, level), contents(level_of(s, level), level));
    // AMD's own programs free each level that they have asked for.
    if (driver) OK(hipFreeArray(array));
  }
  for (unsigned level = 0; level < s.levels; level++) {
    OK(get(&array, level));
    EXPECT(read(array, level_of(s, level)) == contents(level_of(s, level), level));
  }
  FAILS(hipErrorInvalidValue, get(&array, s.levels));
  FAILS(hipErrorInvalidValue, get(nullptr, 0));

  OK(destroy(chain));
  FAILS(hipErrorInvalidValue, destroy(chain));
  FAILS(hipErrorInvalidHandle, get(&array, 0));
  FAILS(hipErrorInvalidHandle, hipArrayGetInfo(nullptr, nullptr, nullptr, array));
  OK(hipFreeArray(array));

  OK(make(0));
  EXPECT(chain->max_mipmap_level == 0);
  OK(destroy(chain));
}

// Both styles of descriptor name the same texel.
void check_format(hipChannelFormatDesc desc, hipArray_Format format, unsigned channels) {
  hipArray_t array;
  HIP_ARRAY_DESCRIPTOR flat{};
  OK(hipMallocArray(&array, &desc, 3, 2));
  OK(hipArrayGetDescriptor(&flat, array));
  EXPECT(flat.Format == format && flat.NumChannels == channels);
  OK(hipFreeArray(array));
  hipChannelFormatDesc back{};
  OK(hipArrayCreate(&array, &flat));
  OK(hipGetChannelDesc(&back, array));
  EXPECT(back == desc);
  OK(hipArrayDestroy(array));
}

template <class T>
void check_channel(hipArray_Format format) {
  check_format(hipCreateChannelDesc<T>(), format, 1);
  check_format(hipCreateChannelDesc<HIP_vector_type<T, 1>>(), format, 1);
  check_format(hipCreateChannelDesc<HIP_vector_type<T, 2>>(), format, 2);
  check_format(hipCreateChannelDesc<HIP_vector_type<T, 4>>(), format, 4);
}

void check_formats() {
  check_channel<unsigned char>(HIP_AD_FORMAT_UNSIGNED_INT8);
  check_channel<unsigned short>(HIP_AD_FORMAT_UNSIGNED_INT16);
  check_channel<unsigned>(HIP_AD_FORMAT_UNSIGNED_INT32);
  check_channel<char>(HIP_AD_FORMAT_SIGNED_INT8);
  check_channel<short>(HIP_AD_FORMAT_SIGNED_INT16);
  check_channel<int>(HIP_AD_FORMAT_SIGNED_INT32);
  check_channel<float>(HIP_AD_FORMAT_FLOAT);
  check_format(hipCreateChannelDescHalf(), HIP_AD_FORMAT_HALF, 1);
  check_format(hipCreateChannelDescHalf1(), HIP_AD_FORMAT_HALF, 1);
  check_format(hipCreateChannelDescHalf2(), HIP_AD_FORMAT_HALF, 2);
  check_format(hipCreateChannelDescHalf4(), HIP_AD_FORMAT_HALF, 4);
}

int main() {
  if (!has_textures()) return SKIPPED;
  for (const Shape& shape : SHAPES) {
    if (shape.flags & hipArrayCubemap && amd_differs("cubemaps")) continue;
    check_plain(shape);
    for (bool driver : {false, true}) check_mipmapped(shape, driver);
  }
  check_formats();

  if (amd_differs("mipmaps")) return 0;
  // A reset ends both kinds of handle.
  hipMipmappedArray_t chain;
  hipArray_t level;
  OK(hipMallocMipmappedArray(&chain, &SHORT2, {8, 8, 0}, 2));
  OK(hipGetMipmappedArrayLevel(&level, chain, 1));
  OK(hipDeviceReset());
  FAILS(hipErrorInvalidHandle, hipArrayGetInfo(nullptr, nullptr, nullptr, level));
  FAILS(hipErrorInvalidValue, hipFreeMipmappedArray(chain));
}
