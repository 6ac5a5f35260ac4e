// Resource views: each of the 35 formats, ranges of levels and layers, and views that do not fit.
#include "sampling.h"

__global__ void in_layer(float* out, hipTextureObject_t texture, int layer) {
  *out = tex2DLayered<float>(texture, 0.5f, 0.5f, layer);
}

__global__ void in_cube(float* out, hipTextureObject_t texture, int cube) {
  *out = texCubemapLayered<float>(texture, 0, 0, 1, cube);
}

// The bits that a kernel gets for the channel of `kind` that is stored at `bytes`.
uint32_t channel_bits(int kind, const uint8_t* bytes) {
  auto read = [&](auto value) { return std::memcpy(&value, bytes, sizeof value), value; };
  switch (kind) {
    case 0: return read(uint8_t());
    case 1: return read(int8_t());
    case 2: return read(uint16_t());
    case 3: return read(int16_t());
    case 6: {
      uint32_t half = read(uint16_t());  // A normal number, so only the exponent's bias differs.
      return (half >> 15 << 31) | (((half & 0x7fff) << 13) + (112 << 23));
    }
    default: return read(uint32_t());
  }
}

void plain_formats_reread_the_same_bytes() {
  const int channel_bytes[] = {1, 1, 2, 2, 4, 4, 2, 4};
  Bytes bytes(32);
  for (size_t i = 0; i < bytes.size(); i++) bytes[i] = 0xa1 + i;
  int format = hipResViewFormatUnsignedChar1;
  for (int kind = 0; kind < 8; kind++) {
    for (int channels : {1, 2, 4}) {
      int size = channel_bytes[kind] * channels, bits = 8 * std::min(size, 4), wide = size == 16 ? 32 : 0;
      hipChannelFormatDesc stored{bits, size >= 8 ? 32 : 0, wide, wide, hipChannelFormatKindUnsigned};
      hipArray_t array = array_of(bytes.data(), stored, {2, 1, 0});
      hipResourceViewDesc view{hipResourceViewFormat(format++), 2, 1};
      uint4 texel = result(at<uint4>, Texture(over(array), {}, &view), 1.5f, 0.5f);
      uint32_t got[] = {texel.x, texel.y, texel.z, texel.w};
      for (int c = 0; c < channels; c++) EXPECT(got[c] == channel_bits(kind, &bytes[size + c * channel_bytes[kind]]));
      OK(hipFreeArray(array));
    }
  }
  EXPECT(format == hipResViewFormatUnsignedBlockCompressed1);
}

// Each block is of one colour, worked out from the format's definition.
void compressed_formats_decode_their_blocks() {
  constexpr uint64_t MAGENTA = 0xf81f, ALL = ~0ull;
  struct { hipResourceViewFormat format; std::vector<uint64_t> block; float4 want; int channels; } cases[] = {
      {hipResViewFormatUnsignedBlockCompressed1, {MAGENTA}, {1, 0, 1, 1}, 4},
      {hipResViewFormatUnsignedBlockCompressed2, {0x3333333333333333, MAGENTA}, {1, 0, 1, 0.2f}, 4},
      {hipResViewFormatUnsignedBlockCompressed3, {102, MAGENTA}, {1, 0, 1, 0.4f}, 4},
      {hipResViewFormatUnsignedBlockCompressed4, {204}, {0.8f, 0, 0, 0}, 1},
      {hipResViewFormatSignedBlockCompressed4, {0x81c0}, {-64 / 127.0f, 0, 0, 0}, 1},
      {hipResViewFormatUnsignedBlockCompressed5, {51, 153}, {0.2f, 0.6f, 0, 0}, 2},
      {hipResViewFormatSignedBlockCompressed5, {0x817f, 0x81c0}, {1, -64 / 127.0f, 0, 0}, 2},
      // The mode with one region and plain 10-bit ends, whose red is the greatest or the least.
      {hipResViewFormatUnsignedBlockCompressed6H, {3 | 0x3ff << 5, 0}, {65504, 0, 0, 0}, 3},
      {hipResViewFormatSignedBlockCompressed6H, {3 | 0x201 << 5, 0}, {-65504, 0, 0, 0}, 3},
      // Mode 6 with every bit of both ends set.
      {hipResViewFormatUnsignedBlockCompressed7, {ALL << 6, 1}, {1, 1, 1, 1}, 4},
  };
  for (auto& [format, block, want, channels] : cases) {
    std::vector<uint64_t> blocks(5 * block.size());
    blocks.insert(blocks.end(), block.begin(), block.end());
    auto stored = block.size() == 1 ? hipCreateChannelDesc<uint2>() : hipCreateChannelDesc<uint4>();
    hipArray_t array = array_of(blocks.data(), stored, {3, 2, 0});
    hipResourceViewDesc view{format, 12, 8};
    hipTextureDesc sampler{};
    Texture texture(over(array), sampler, &view);
    float4 got = result(at<float4>, texture, 8.5f, 7.5f);
    std::vector<float> wanted{want.x, want.y, want.z, want.w};
    wanted.resize(channels);
    EXPECT(near({got.x, got.y, got.z, got.w}, wanted, 0.005));
    EXPECT(result(at<float4>, texture, 7.5f, 7.5f).x == 0);

    view.width = 3;
    REFUSED(hipErrorInvalidValue, "width is 3, and its array makes it 12", attempt(over(array), {}, &view));
    view = {block.size() == 1 ? hipResViewFormatUnsignedBlockCompressed7 : hipResViewFormatUnsignedBlockCompressed1};
    REFUSED(hipErrorInvalidValue, "needs an array of uint", attempt(over(array), {}, &view));
    OK(hipFreeArray(array));
  }
}

void kernels_count_from_the_first_level() {
  hipMipmappedArray_t levels = staircase();
  hipResourceViewDesc view{hipResViewFormatNone, 12, 10, 0, 1, 2};
  Texture texture(over(levels), all_levels(), &view);
  EXPECT(result(at_level<>, texture, 0.0f) == 20 && result(at_level<>, texture, 1.0f) == 30);
  EXPECT(result(at_level<>, texture, 2.0f) == 30);

  view.lastMipmapLevel = 4;
  REFUSED(hipErrorInvalidValue, "lastMipmapLevel (4) is past the array's (3)", attempt(over(levels), all_levels(), &view));
  view.lastMipmapLevel = 0;
  REFUSED(hipErrorInvalidValue, "firstMipmapLevel (1)", attempt(over(levels), all_levels(), &view));
  OK(hipFreeMipmappedArray(levels));
}

void kernels_count_from_the_first_layer() {
  hipArray_t layers = array_of(ramp(30).data(), F32, {3, 2, 5}, hipArrayLayered);
  hipResourceViewDesc view{hipResViewFormatFloat1, 3, 2, 5, 0, 0, 2, 3};
  Texture texture(over(layers), {}, &view);
  EXPECT(result(in_layer, texture, 0) == 12 && result(in_layer, texture, 1) == 18 && result(in_layer, texture, 2) == 18);
  view.lastLayer = 5;
  REFUSED(hipErrorInvalidValue, "lastLayer (5) is past the array's (4)", attempt(over(layers), {}, &view));
  view.lastLayer = 1;
  REFUSED(hipErrorInvalidValue, "firstLayer (2)", attempt(over(layers), {}, &view));
  OK(hipFreeArray(layers));

  // Positive z is the fifth face.
  hipArray_t cubes = array_of(ramp(18).data(), F32, {1, 1, 18}, hipArrayLayered | hipArrayCubemap);
  view = {hipResViewFormatFloat1, 1, 1, 18, 0, 0, 1, 2};
  Texture later_cubes(over(cubes), all_levels(), &view);
  EXPECT(result(in_cube, later_cubes, 0) == 10 && result(in_cube, later_cubes, 1) == 16);
  view.lastLayer = 3;
  REFUSED(hipErrorInvalidValue, "past the array's (2)", attempt(over(cubes), all_levels(), &view));
  OK(hipFreeArray(cubes));
}

void a_view_must_fit_its_array() {
  hipArray_t grid = array_of(ramp(15).data(), F32, {5, 3, 0}), row = array_of(ramp(5).data(), F32, {5, 0, 0});
  auto viewed = [&](hipResourceViewDesc view) { return attempt(over(grid), {}, &view); };
  if (!amd_differs("view-ranges")) {
    REFUSED(hipErrorInvalidValue, "width is 20", viewed({hipResViewFormatFloat1, 20, 3}));
    REFUSED(hipErrorInvalidValue, "height is 2", viewed({hipResViewFormatFloat1, 5, 2}));
    REFUSED(hipErrorInvalidValue, "depth is 2", viewed({hipResViewFormatFloat1, 5, 3, 2}));
    REFUSED(hipErrorInvalidValue, "texels of 8 bytes", viewed({hipResViewFormatFloat2, 5, 3}));
    REFUSED(hipErrorInvalidValue, "lastMipmapLevel", viewed({hipResViewFormatFloat1, 5, 3, 0, 0, UINT32_MAX}));
    REFUSED(hipErrorInvalidValue, "lastLayer", viewed({hipResViewFormatFloat1, 5, 3, 0, 0, 0, 0, 1}));
    REFUSED(hipErrorInvalidValue, "hipResourceViewFormat", viewed({hipResourceViewFormat(35), 5, 3}));
  }
  hipResourceViewDesc unsized{}, in_bytes{hipResViewFormatFloat1, 20};
  if (!amd_differs("view-ranges")) EXPECT(result(at<float>, Texture(over(grid), {}, &unsized), 4.5f, 2.5f) == 14);
  EXPECT(Texture(over(row), {}, &in_bytes).object != nullptr);
  OK(hipFreeArray(grid));
  OK(hipFreeArray(row));
}

int main() {
  if (!has_textures()) return SKIPPED;
  plain_formats_reread_the_same_bytes();
  if (!amd_differs("compressed-views")) compressed_formats_decode_their_blocks();
  if (!amd_differs("mipmaps")) kernels_count_from_the_first_level();
  a_view_must_fit_its_array();
  if (!amd_differs("view-ranges")) kernels_count_from_the_first_layer();
}
