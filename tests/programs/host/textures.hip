// Arrays, their copies, and textures over arrays and pitched memory.
// variant: -DHIP_API_PER_THREAD_DEFAULT_STREAM
#include "expect.h"

constexpr int W = 13, H = 7;

// Samples a quarter of a texel to the right of each texel's centre.
__global__ void sample(hipTextureObject_t texture, float* out) {
  out[threadIdx.y * W + threadIdx.x] = tex2D<float>(texture, threadIdx.x + 0.75f, threadIdx.y + 0.5f);
}

void check_texture(const hipResourceDesc& resource, const std::vector<float>& texels) {
  for (auto filter : {hipFilterModePoint, hipFilterModeLinear}) {
    hipTextureDesc sampler{};
    sampler.addressMode[0] = sampler.addressMode[1] = hipAddressModeClamp;
    sampler.filterMode = filter;
    hipTextureObject_t texture;
    Buffer<float> out(W * H);
    OK(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));
    sample<<<1, dim3(W, H)>>>(texture, out.p);
    OK(hipDestroyTextureObject(texture));
    if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipDestroyTextureObject(texture));

    std::vector<float> want = texels;
    for (int i = 0; i < W * H && filter == hipFilterModeLinear; i++)
      want[i] = 0.75f * texels[i] + 0.25f * texels[i % W == W - 1 ? i : i + 1];
    EXPECT(near(out.read(), want, 1e-6));
  }
}

int main() {
  if (!has_textures()) return SKIPPED;
  hipChannelFormatDesc f32 = hipCreateChannelDesc(32, 0, 0, 0, hipChannelFormatKindFloat), desc;
  hipArray_t array, other;
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipMallocArray(&array, &f32, W, H));
  OK(hipMallocArray(&other, &f32, W, H));
  OK(hipGetChannelDesc(&desc, array));
  EXPECT(desc.x == 32 && desc.y == 0 && desc.z == 0 && desc.w == 0 && desc.f == hipChannelFormatKindFloat);

  // Whole, then a patch of 5 x 3 texels from the host, then one of 2 x 4 from another array.
  std::vector<float> want = noise(W * H, 1), patch = noise(W * H, 2), got(W * H);
  OK(hipMemcpy2DToArray(array, 0, 0, want.data(), 4 * W, 4 * W, H, H2D));
  OK(hipMemcpy2DToArray(other, 0, 0, patch.data(), 4 * W, 4 * W, H, H2D));
  OK(hipDeviceSynchronize());
  OK(hipMemcpy2DToArrayAsync(array, 4 * 2, 1, patch.data(), 4 * 6, 4 * 5, 3, H2D, stream));
  OK(hipStreamSynchronize(stream));
  copy_rows(&want[W + 2], 4 * W, patch.data(), 4 * 6, 4 * 5, 3);
  OK(hipMemcpy2DArrayToArray(array, 4 * 10, 3, other, 4 * 1, 2, 4 * 2, 4, D2D));
  copy_rows(&want[3 * W + 10], 4 * W, &patch[2 * W + 1], 4 * W, 4 * 2, 4);
  FAILS(hipErrorInvalidValue, hipMemcpy2DToArray(array, 0, 1, patch.data(), 4 * W, 4 * W, H, H2D));
  OK(hipMemcpy2DFromArray(got.data(), 4 * W, array, 0, 0, 4 * W, H, D2H));
  EXPECT(got == want);
  OK(hipMemcpy2DFromArrayAsync(got.data(), 4, array, 4 * 3, 2, 4, 2, D2H, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(got[0] == want[2 * W + 3] && got[1] == want[3 * W + 3] && got[2] == want[2]);

  hipResourceDesc resource{};
  resource.resType = hipResourceTypeArray;
  resource.res.array.array = array;
  check_texture(resource, want);

  void* rows;
  size_t pitch;
  OK(hipMallocPitch(&rows, &pitch, 4 * W, H));
  OK(hipMemcpy2DFromArray(rows, pitch, other, 0, 0, 4 * W, H, D2D));
  resource.resType = hipResourceTypePitch2D;
  resource.res.pitch2D = {rows, f32, W, H, pitch};
  check_texture(resource, patch);

  OK(hipFree(rows));
  OK(hipFreeArray(array));
  OK(hipFreeArray(other));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidHandle, hipGetChannelDesc(&desc, array));
  FAILS(hipErrorInvalidValue, hipMallocArray(&array, nullptr, W, H));
  for (unsigned flags : {hipArrayLayered, hipArrayCubemap, hipArrayLayered | hipArrayCubemap})
    for (size_t height : {0, 4}) FAILS(hipErrorInvalidValue, hipMallocArray(&array, &f32, W, height, flags));
  desc = hipCreateChannelDesc(8, 16, 0, 0, hipChannelFormatKindUnsigned);
  FAILS(hipErrorInvalidValue, hipMallocArray(&array, &desc, W, H));
  OK(hipStreamDestroy(stream));
}
