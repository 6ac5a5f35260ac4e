// The kernels of the `warp` example. One thread computes one pixel of the swirled picture.
#include <hip/hip_runtime.h>

// `Swirl` in examples/warp/swirl.rs has the same layout.
struct Swirl {
  unsigned width, height;
  float radius;  // in pixels
  float angle;   // at the centre, in radians
};

// Finds the point of the source that this thread's pixel shows, and stores what `sample` reads there.
template <class Sample>
__device__ void swirl_pixel(uchar4* out, Swirl swirl, Sample sample) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= swirl.width || y >= swirl.height) return;

  float cx = 0.5f * swirl.width, cy = 0.5f * swirl.height;
  float dx = x + 0.5f - cx, dy = y + 0.5f - cy;
  float depth = fmaxf(0.0f, 1.0f - sqrtf(dx * dx + dy * dy) / swirl.radius);
  float s, c;
  sincospif(swirl.angle * depth * depth * float(M_1_PI), &s, &c);

  float4 colour = sample(cx + c * dx - s * dy, cy + s * dx + c * dy) * 255.0f + 0.5f;
  out[size_t(y) * swirl.width + x] = make_uchar4(colour.x, colour.y, colour.z, colour.w);
}

#if !__HIP_NO_IMAGE_SUPPORT
// The texture unit mirrors, filters and converts to floats.
extern "C" __global__ void warp(hipTextureObject_t picture, uchar4* out, Swirl swirl) {
  swirl_pixel(out, swirl, [&](float x, float y) {
    return tex2D<float4>(picture, x / swirl.width, y / swirl.height);
  });
}
#endif

__device__ inline int mirror(int i, int size) {
  i = (i < 0 ? -1 - i : i) % (2 * size);
  return i < size ? i : 2 * size - 1 - i;
}

// The same by hand, for a device with no texture units or a picture too large for them.
extern "C" __global__ void warp_buffer(const uchar4* picture, uchar4* out, Swirl swirl) {
  swirl_pixel(out, swirl, [&](float x, float y) {
    float left = floorf(x - 0.5f), top = floorf(y - 0.5f);
    float fx = x - 0.5f - left, fy = y - 0.5f - top;
    auto texel = [&](int i, int j) {
      uchar4 t = picture[size_t(mirror(top + j, swirl.height)) * swirl.width + mirror(left + i, swirl.width)];
      return make_float4(t.x, t.y, t.z, t.w) * (1.0f / 255);
    };
    return (texel(0, 0) * (1 - fx) + texel(1, 0) * fx) * (1 - fy) + (texel(0, 1) * (1 - fx) + texel(1, 1) * fx) * fy;
  });
}
