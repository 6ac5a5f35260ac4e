// Textures that NVIDIA's hardware can't sample as they are: those at odd multiples of 256 bytes, and
// those of another shape than the fetch. Each must read as a plain texture of the same texels does.
#include "../check.h"

enum Fetch { Index, Line, Plane, Volume, Layer, Gather };

template <class T>
__global__ void sample(hipTextureObject_t texture, Fetch fetch, const float2* at, T* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = at[i].x, y = at[i].y;
  switch (fetch) {
    case Index: out[i] = tex1Dfetch<T>(texture, int(x)); break;
    case Line: out[i] = tex1D<T>(texture, x); break;
    case Plane: out[i] = tex2D<T>(texture, x, y); break;
    case Volume: out[i] = tex3D<T>(texture, x, y, 0.5f); break;
    case Layer: out[i] = tex2DLayered<T>(texture, x, y, 0); break;
    case Gather: out[i] = tex2Dgather<T>(texture, x, y, 2); break;
  }
}

// A row fills the pitch, so no wider texture could hold the shifted one.
constexpr int width = 64, height = 5, pitch = 256, samples = 512;
static const hipChannelFormatDesc format = hipCreateChannelDesc<uchar4>();
static int failures = 0;

static std::vector<float> read(const hipResourceDesc& resource, const hipTextureDesc& sampler, Fetch fetch) {
  // From one size before the texture to two after it, and off the edges of texels.
  std::vector<float2> at(samples);
  for (int i = 0; i < samples; i++) {
    at[i] = {(i * 3 % (12 * width)) / 4.0f - width + 0.125f, mix(i) % (12 * height) / 4.0f - height + 0.125f};
    if (sampler.normalizedCoords) at[i] = {at[i].x / width, at[i].y / height};
  }
  hipTextureObject_t texture;
  OK(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));
  Buffer<float2> places(at);
  std::vector<float> values;
  if (sampler.readMode == hipReadModeNormalizedFloat) {
    Buffer<float> out(4 * samples);
    sample<<<samples / 64, 64>>>(texture, fetch, places.p, reinterpret_cast<float4*>(out.p));
    values = out.read();
  } else {
    Buffer<uint8_t> out(4 * samples);
    sample<<<samples / 64, 64>>>(texture, fetch, places.p, reinterpret_cast<uchar4*>(out.p));
    for (uint8_t value : out.read()) values.push_back(value);
  }
  OK(hipGetLastError());
  OK(hipDestroyTextureObject(texture));
  return values;
}

static hipResourceDesc array(const std::vector<uint32_t>& texels, hipExtent extent) {
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeArray;
  OK(hipMalloc3DArray(&resource.res.array.array, &format, extent, 0));
  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(const_cast<uint32_t*>(texels.data()), pitch, width, height);
  copy.dstArray = resource.res.array.array;
  copy.extent = {width, std::max<size_t>(extent.height, 1), 1};
  copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  return resource;
}

int main() {
  std::vector<uint32_t> texels(width * height);
  for (size_t i = 0; i < texels.size(); i++) texels[i] = mix(i + 1);
  const hipResourceDesc line = array(texels, {width, 0, 0}), row = array(texels, {width, 1, 0});
  const hipResourceDesc plane = array(texels, {width, height, 0}), slice = array(texels, {width, height, 1});

  hipResourceDesc pitched[2] = {}, linear[2] = {};
  for (int odd : {0, 1}) {
    char* memory;
    OK(hipMalloc(&memory, pitch * (height + 4)));
    OK(hipMemset(memory, 0x55, pitch * (height + 4)));
    memory += -uintptr_t(memory) % 512 + 256 * odd;
    OK(hipMemcpy(memory, texels.data(), pitch * height, hipMemcpyHostToDevice));
    pitched[odd].resType = hipResourceTypePitch2D;
    pitched[odd].res.pitch2D = {memory, format, width, height, pitch};
    linear[odd].resType = hipResourceTypeLinear;
    linear[odd].res.linear = {memory, format, pitch};
  }

  for (int mode = 0; mode < 4; mode++)
    for (int normalized : {0, 1})
      for (int reading : {0, 1, 2}) {
        hipTextureDesc sampler = {};
        sampler.addressMode[0] = hipTextureAddressMode(mode);
        sampler.addressMode[1] = hipTextureAddressMode(3 - mode);
        sampler.addressMode[2] = hipAddressModeClamp;
        sampler.normalizedCoords = normalized;
        sampler.readMode = reading ? hipReadModeNormalizedFloat : hipReadModeElementType;
        sampler.filterMode = reading == 2 ? hipFilterModeLinear : hipFilterModePoint;
        for (int i = 0; i < 4; i++) sampler.borderColor[i] = 0.2f * (i + 1);
        auto expect = [&](const char* what, const hipResourceDesc& odd, Fetch fetch, const hipResourceDesc& plain, Fetch as) {
          if (near(read(odd, sampler, fetch), read(plain, sampler, as), 2.0 / 256)) return;
          std::printf("%s: mode %d, normalized %d, reading %d\n", what, mode, normalized, reading);
          failures++;
        };
        expect("aligned rows", pitched[0], Plane, plane, Plane);
        expect("odd rows", pitched[1], Plane, plane, Plane);
        if (reading == 2) expect("gather from odd rows", pitched[1], Gather, plane, Gather);
        expect("tex1D of one row", row, Line, line, Line);
        expect("tex1D of a plane", plane, Line, line, Line);
        expect("tex1D of odd rows", pitched[1], Line, line, Line);
        expect("tex2D of one slice", slice, Plane, plane, Plane);
        expect("tex3D of a plane", plane, Volume, plane, Plane);
        expect("tex3D of odd rows", pitched[1], Volume, plane, Plane);
        expect("tex2DLayered of a plane", plane, Layer, plane, Plane);
        if (!normalized && reading < 2) expect("odd linear memory", linear[1], Index, linear[0], Index);
      }
  return failures != 0;
}
