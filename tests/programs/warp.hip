// The kernel of the `warp` example, checked against a loop on the host.
// Prints its name, its time in ms (the best of 10) and a verdict.
// Usage: warp [SIDE]   (the picture is SIDE pixels wide and high)
#include "check.h"

#ifdef __NVCC__
// CUDA's vectors have no arithmetic.
__device__ inline float4 operator*(float4 a, float b) { return {a.x * b, a.y * b, a.z * b, a.w * b}; }
__device__ inline float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
__device__ inline float4 operator+(float4 a, float b) { return a + float4{b, b, b, b}; }
#endif

#include "../../hip/kernels/warp.hip"

// Waves that are level at the picture's edges, so that the formula also describes its mirror images.
static double shade(int channel, double x, double y, int side) {
  return 127.5 + 127 * std::cos(M_PI * (channel + 1) * x / side) * std::cos(M_PI * (4 - channel) * y / side);
}

int main(int argc, char** argv) {
  const int side = argc > 1 ? std::atoi(argv[1]) : 250;
  std::vector<uint8_t> pixels(size_t(side) * side * 4);
  for (size_t i = 0; i < pixels.size(); i++)
    pixels[i] = uint8_t(shade(i % 4, i / 4 % side + 0.5, i / 4 / side + 0.5, side) + 0.5);

  hipChannelFormatDesc format = hipCreateChannelDesc<uchar4>();
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeArray;
  OK(hipMallocArray(&resource.res.array.array, &format, side, side));
  OK(hipMemcpy2DToArray(resource.res.array.array, 0, 0, pixels.data(), side * 4, side * 4, side, hipMemcpyHostToDevice));
  hipTextureDesc sampler = {};
  sampler.addressMode[0] = sampler.addressMode[1] = hipAddressModeMirror;
  sampler.filterMode = hipFilterModeLinear;
  sampler.readMode = hipReadModeNormalizedFloat;
  sampler.normalizedCoords = 1;
  hipTextureObject_t picture;
  OK(hipCreateTextureObject(&picture, &resource, &sampler, nullptr));

  Buffer<uint8_t> out(pixels.size());
  const Swirl swirl = {unsigned(side), unsigned(side), 0.7f * side, 6};
  const dim3 block(32, 8), grid((side + 31) / 32, (side + 7) / 8);
  hipEvent_t start, stop;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  float best = INFINITY;
  for (int i = 0; i < 10; i++) {
    OK(hipEventRecord(start));
    warp<<<grid, block>>>(picture, reinterpret_cast<uchar4*>(out.p), swirl);
    OK(hipGetLastError());
    OK(hipEventRecord(stop));
    OK(hipEventSynchronize(stop));
    float ms;
    OK(hipEventElapsedTime(&ms, start, stop));
    best = std::min(best, ms);
  }

  // The texels and the result are each rounded to a byte.
  const std::vector<uint8_t> got = out.read();
  bool ok = true;
  for (size_t i = 0; i < got.size(); i += 1 + 2 * (side / 256)) {
    double centre = side / 2.0, dx = i / 4 % side + 0.5 - centre, dy = i / 4 / side + 0.5 - centre;
    double depth = std::max(0.0, 1 - std::hypot(dx, dy) / swirl.radius), angle = swirl.angle * depth * depth;
    double s = std::sin(angle), c = std::cos(angle);
    ok &= std::fabs(got[i] - shade(i % 4, centre + c * dx - s * dy, centre + s * dx + c * dy, side)) < 1.25;
  }
  std::printf("warp %12.4f %s\n", best, ok ? "ok" : "WRONG");
  return !ok;
}
