// Texture objects in both styles and surfaces: what each field does, the getters, and bad input.
#include "sampling.h"

template <class T>
__global__ void fetch(T* out, hipTextureObject_t texture, int index) { *out = tex1Dfetch<T>(texture, index); }

__global__ void swap_texel(float* old, hipSurfaceObject_t surface, int x, int y, float value) {
  surf2Dread(old, surface, 4 * x, y);
  surf2Dwrite(value, surface, 4 * x, y);
}

template <class T>
bool same_bytes(const T& a, const T& b) { return std::memcmp(&a, &b, sizeof a) == 0; }

hipResourceDesc linear(void* pointer, size_t bytes, hipChannelFormatDesc format = F32) {
  hipResourceDesc resource{};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {pointer, format, bytes};
  return resource;
}

hipResourceDesc pitched(void* pointer, size_t width, size_t height, size_t pitch) {
  hipResourceDesc resource{};
  resource.resType = hipResourceTypePitch2D;
  resource.res.pitch2D = {pointer, F32, width, height, pitch};
  return resource;
}

void memory_is_fetched_in_place(float* memory) {
  hipTextureDesc ignored{};
  ignored.addressMode[0] = hipTextureAddressMode(3);
  ignored.filterMode = hipFilterModeLinear;
  Texture texture(linear(memory, 4 * 100), ignored);
  EXPECT(result(fetch<float>, texture, 0) == 1 && result(fetch<float>, texture, 99) == 100);
  if (!amd_differs("fetches-past-the-end")) {
    EXPECT(result(fetch<float>, texture, 100) == 0 && result(fetch<float>, texture, -1) == 0);
    EXPECT(result(fetch<float>, Texture(linear(memory, 0), {}), 0) == 0);
  }

  EXPECT(result(at<float>, Texture(pitched(memory, 60, 4, 512), {}), 3.5f, 2.5f) == 260);
  EXPECT(result(at<float>, Texture(pitched(memory, 64, 4, 0), {}), 3.5f, 2.5f) == 132);
  EXPECT(result(at<float>, Texture(pitched(memory, 60, 0, 256), {}), 3.5f, 0.5f) == 0);
}

void bad_memory_is_named(float* memory) {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  size_t wide = device.maxTexture2DLinear[0], high = device.maxTexture2DLinear[1];
  alignas(256) static float pageable[64];
  constexpr auto BAD_LINEAR = hipErrorInvalidChannelDescriptor;
  REFUSED(BAD_LINEAR, "devPtr is a null", attempt(linear(nullptr, 16)));
  REFUSED(BAD_LINEAR, "multiple of 256", attempt(linear(memory + 1, 16)));
  REFUSED(BAD_LINEAR, "sizeInBytes", attempt(linear(memory, SIZE_MAX)));
  if (!amd_differs("bad-texture-memory")) {
    REFUSED(BAD_LINEAR, "not 3", attempt(linear(memory, 12, {32, 32, 32, 0, hipChannelFormatKindFloat})));
    REFUSED(hipErrorInvalidValue, "allocation of 4096", attempt(linear(memory, 4100)));
    REFUSED(hipErrorInvalidValue, "not in any allocation", attempt(linear(pageable, 16)));
  }

  REFUSED(hipErrorInvalidValue, "devPtr is a null", attempt(pitched(nullptr, 0, 0, 256)));
  REFUSED(hipErrorInvalidValue, "devPtr", attempt(pitched(memory + 1, 8, 2, 256)));
  REFUSED(hipErrorInvalidValue, "pitchInBytes (100)", attempt(pitched(memory, 8, 2, 100)));
  if (!amd_differs("bad-texture-memory")) {
    REFUSED(hipErrorInvalidValue, "260 bytes", attempt(pitched(memory, 65, 2, 256)));
    REFUSED(hipErrorInvalidValue, "over the limit", attempt(pitched(memory, 8, 2, SIZE_MAX - 255)));
  }
  REFUSED(hipErrorInvalidValue, std::to_string(wide).c_str(), attempt(pitched(memory, wide + 1, 1, 256)));
  REFUSED(hipErrorInvalidValue, "height", attempt(pitched(memory, 8, high + 1, 256)));
  if (!amd_differs("bad-texture-memory"))
    REFUSED(hipErrorInvalidValue, "allocation of 4096", attempt(pitched(memory, 8, 17, 256)));

  hipResourceViewDesc view{};
  REFUSED(hipErrorUnknown, "view", attempt(linear(memory, 16), {}, &view));
  hipResourceDesc resource = linear(memory, 16);
  hipTextureDesc sampler{};
  hipTextureObject_t object;
  FAILS(BAD_LINEAR, hipCreateTextureObject(nullptr, &resource, &sampler, nullptr));
  FAILS(BAD_LINEAR, hipCreateTextureObject(&object, nullptr, &sampler, nullptr));
  FAILS(hipErrorInvalidValue, attempt(over(hipArray_t())));
  if (!amd_differs("mipmaps")) FAILS(hipErrorInvalidValue, attempt(over(hipMipmappedArray_t()), all_levels()));
}

void each_axis_has_its_mode_and_the_border_its_colour(hipArray_t grid) {
  hipTextureDesc sampler{};
  sampler.normalizedCoords = 1;
  sampler.addressMode[0] = hipAddressModeMirror;
  sampler.addressMode[1] = hipAddressModeBorder;
  sampler.borderColor[0] = -7.5f;
  Texture texture(over(grid), sampler);
  float border = amd_differs("border-colours") ? 0 : -7.5f;
  EXPECT(result(at<float>, texture, 1.3f, 0.5f) == 8 && result(at<float>, texture, 0.5f, 1.2f) == border);
}

void levels_follow_the_filter_the_bias_and_the_clamps(hipMipmappedArray_t levels) {
  hipTextureDesc sampler = all_levels();
  auto sample = [&](float level) { return result(at_level<>, Texture(over(levels), sampler), level); };
  EXPECT(sample(1.25f) == 20 && sample(9) == 40);
  sampler.mipmapFilterMode = hipFilterModeLinear;
  EXPECT(near<float>({sample(1.25f)}, {22.5f}, 0.01));
  sampler.mipmapLevelBias = 1;
  EXPECT(sample(1) == 30);
  sampler.mipmapLevelBias = 0;
  sampler.minMipmapLevelClamp = 1;
  sampler.maxMipmapLevelClamp = 2;
  sampler.maxAnisotropy = 1000;
  EXPECT(sample(0) == 20 && sample(3) == 30);

  hipArray_t third;
  OK(hipGetMipmappedArrayLevel(&third, levels, 2));
  EXPECT(result(at<float>, Texture(over(third), {}), 0.5f, 0.5f) == 30);

  REFUSED(hipErrorInvalidChannelDescriptor, "normalized", attempt(over(levels)));
  sampler.minMipmapLevelClamp = 3;
  REFUSED(hipErrorInvalidValue, "minMipmapLevelClamp (3)", attempt(over(levels), sampler));
  sampler = all_levels();
  sampler.mipmapLevelBias = NAN;
  REFUSED(hipErrorInvalidValue, "mipmapLevelBias", attempt(over(levels), sampler));
}

void driver_flags_choose_the_reading() {
  uint8_t texels[] = {0, 0, 0, 0, 255, 128, 51, 128};
  hipArray_t array = array_of(texels, hipCreateChannelDesc<uchar4>(), {2, 1, 0});
  HIP_RESOURCE_DESC resource{};
  resource.resType = HIP_RESOURCE_TYPE_ARRAY;
  resource.res.array.hArray = array;
  HIP_TEXTURE_DESC sampler{};
  hipTextureObject_t texture;
  auto sample = [&](auto kernel, unsigned flags, float x) {
    sampler.flags = flags;
    OK(hipTexObjectCreate(&texture, &resource, &sampler, nullptr));
    auto texel = result(kernel, texture, x, 0.5f);
    OK(hipTexObjectDestroy(texture));
    return texel;
  };
  EXPECT(sample(at<uint4>, HIP_TRSF_READ_AS_INTEGER, 1.5f) == make_uint4(255, 128, 51, 128));
  EXPECT(close(sample(at<float4>, 0, 1.5f), {1, 0.50196f, 0.2f, 0.50196f}, 1e-4));
  EXPECT(sample(at<float4>, 0, 0.75f).x == 0 && sample(at<float4>, HIP_TRSF_NORMALIZED_COORDINATES, 0.75f).x == 1);
  EXPECT(close(sample(at<float4>, HIP_TRSF_SRGB, 1.5f), {1, 0.21586f, 0.0331f, 0.50196f}, 2e-3));

  sampler.flags = HIP_TRSF_SRGB | HIP_TRSF_READ_AS_INTEGER;
  REFUSED(hipErrorInvalidValue, "sRGB", hipTexObjectCreate(&texture, &resource, &sampler, nullptr));
  FAILS(hipErrorInvalidValue, hipTexObjectCreate(nullptr, &resource, &sampler, nullptr));
  FAILS(hipErrorInvalidValue, hipTexObjectCreate(&texture, nullptr, &sampler, nullptr));
  FAILS(hipErrorInvalidValue, hipTexObjectCreate(&texture, &resource, nullptr, nullptr));
  resource.resType = HIP_RESOURCE_TYPE_LINEAR;
  FAILS(hipErrorInvalidChannelDescriptor, hipTexObjectCreate(&texture, &resource, &sampler, nullptr));
  OK(hipFreeArray(array));
}

// What one style's getters give makes the same texture in the other style.
void getters_give_back(const hipResourceDesc& resource, const hipResourceViewDesc* view) {
  hipTextureDesc sampler{{hipAddressModeWrap, hipAddressModeBorder, hipAddressModeMirror}, hipFilterModeLinear,
                         hipReadModeNormalizedFloat, 1, {1, 2, 3, 4}, 1, 4, hipFilterModeLinear, 0.5f, 0.25f, 7};
  if (amd_differs("mipmaps")) sampler.maxAnisotropy = sampler.mipmapLevelBias = 0;
  Texture first(resource, sampler, view);
  HIP_RESOURCE_DESC driver_resource;
  HIP_TEXTURE_DESC driver_sampler;
  HIP_RESOURCE_VIEW_DESC driver_view;
  OK(hipTexObjectGetResourceDesc(&driver_resource, first));
  OK(hipTexObjectGetTextureDesc(&driver_sampler, first));
  OK(hipTexObjectGetResourceViewDesc(&driver_view, first));
  EXPECT(driver_sampler.flags == (HIP_TRSF_SRGB | HIP_TRSF_NORMALIZED_COORDINATES));
  EXPECT(driver_sampler.addressMode[2] == HIP_TR_ADDRESS_MODE_MIRROR && driver_sampler.maxMipmapLevelClamp == 7);
  EXPECT(driver_view.format == (view ? HIP_RES_VIEW_FORMAT_FLOAT_1X32 : HIP_RES_VIEW_FORMAT_NONE));
  if (resource.resType == hipResourceTypePitch2D)
    EXPECT(driver_resource.res.pitch2D.format == HIP_AD_FORMAT_FLOAT && driver_resource.res.pitch2D.height == 4);

  hipTextureObject_t second;
  OK(hipTexObjectCreate(&second, &driver_resource, &driver_sampler, view ? &driver_view : nullptr));
  hipResourceDesc got;
  hipTextureDesc got_sampler;
  hipResourceViewDesc got_view;
  for (hipTextureObject_t texture : {first.object, second}) {
    OK(hipGetTextureObjectResourceDesc(&got, texture));
    OK(hipGetTextureObjectTextureDesc(&got_sampler, texture));
    OK(hipGetTextureObjectResourceViewDesc(&got_view, texture));
    auto &a = got.res, &b = const_cast<hipResourceDesc&>(resource).res;
    EXPECT(got.resType == resource.resType && a.linear.devPtr == b.linear.devPtr);
    bool is_memory = got.resType == hipResourceTypeLinear || got.resType == hipResourceTypePitch2D;
    if (is_memory) EXPECT(same_bytes(a.linear.desc, b.linear.desc) && a.linear.sizeInBytes == b.linear.sizeInBytes);
    if (got.resType == hipResourceTypePitch2D)
      EXPECT(a.pitch2D.height == b.pitch2D.height && a.pitch2D.pitchInBytes == b.pitch2D.pitchInBytes);
    EXPECT(same_bytes(got_sampler, sampler));
    hipResourceViewDesc want = view ? *view : hipResourceViewDesc{};
    EXPECT(got_view.format == want.format && std::memcmp(&got_view.width, &want.width, 40) == 0);
  }
  FAILS(hipErrorInvalidValue, hipGetTextureObjectResourceDesc(nullptr, second));
  FAILS(hipErrorInvalidValue, hipTexObjectGetTextureDesc(nullptr, second));
  OK(hipTexObjectDestroy(second));
  for (hipTextureObject_t dead : {second, hipTextureObject_t()}) {
    if (dead && amd_differs("stale-handles")) continue;
    FAILS(hipErrorInvalidValue, hipGetTextureObjectResourceDesc(&got, dead));
    FAILS(hipErrorInvalidValue, hipGetTextureObjectTextureDesc(&got_sampler, dead));
    FAILS(hipErrorInvalidValue, hipGetTextureObjectResourceViewDesc(&got_view, dead));
    FAILS(hipErrorInvalidValue, hipTexObjectGetResourceDesc(&driver_resource, dead));
    FAILS(hipErrorInvalidValue, hipTexObjectGetTextureDesc(&driver_sampler, dead));
    FAILS(hipErrorInvalidValue, hipTexObjectGetResourceViewDesc(&driver_view, dead));
  }
}

void a_surface_writes_its_array_or_its_level(hipArray_t grid, hipMipmappedArray_t levels) {
  hipArray_t second = nullptr;
  if (levels) OK(hipGetMipmappedArrayLevel(&second, levels, 1));
  hipSurfaceObject_t surface;
  for (auto [array, before] : {std::pair{grid, 13.0f}, {second, 20.0f}}) {
    if (!array) continue;
    hipResourceDesc resource = over(array);
    OK(hipCreateSurfaceObject(&surface, &resource));
    EXPECT(result(swap_texel, surface, 3, 2, -1.0f) == before);
    EXPECT(result(at<float>, Texture(resource, {}), 3.5f, 2.5f) == -1);
    if (!amd_differs("stale-handles"))
      FAILS(hipErrorInvalidValue, hipDestroyTextureObject(hipTextureObject_t(surface)));
    OK(hipDestroySurfaceObject(surface));
    if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipDestroySurfaceObject(surface));
  }
  OK(hipDestroySurfaceObject(nullptr));

  hipArray_t layers = array_of(ramp(8).data(), F32, {2, 2, 2}, hipArrayLayered);
  hipResourceDesc resource = over(layers);
  REFUSED(hipErrorInvalidValue, "hipArraySurfaceLoadStore", hipCreateSurfaceObject(&surface, &resource));
  FAILS(hipErrorInvalidValue, hipCreateSurfaceObject(nullptr, &resource));
  FAILS(hipErrorInvalidValue, hipCreateSurfaceObject(&surface, nullptr));
  OK(hipFreeArray(layers));
  if (!amd_differs("stale-handles"))
    REFUSED(hipErrorInvalidValue, "not a live array", hipCreateSurfaceObject(&surface, &resource));
  resource = over(levels);
  REFUSED(hipErrorInvalidValue, "resType", hipCreateSurfaceObject(&surface, &resource));
}

int main() {
  if (!has_textures()) return SKIPPED;
  Buffer<float> memory(ramp(1024, 1));
  hipArray_t grid = array_of(ramp(15).data(), F32, {5, 3, 0});
  hipMipmappedArray_t levels = staircase();
  memory_is_fetched_in_place(memory.p);
  bad_memory_is_named(memory.p);
  each_axis_has_its_mode_and_the_border_its_colour(grid);
  if (levels) levels_follow_the_filter_the_bias_and_the_clamps(levels);
  driver_flags_choose_the_reading();
  hipResourceViewDesc view{hipResViewFormatFloat1, 12, 10, 0, 1, 2, 0, 0};
  if (levels) getters_give_back(over(levels), &view);
  for (auto resource : {over(grid), linear(memory.p, 400), pitched(memory.p, 60, 4, 512)})
    getters_give_back(resource, nullptr);
  a_surface_writes_its_array_or_its_level(grid, levels);

  if (!levels) return 0;
  Texture survivor(over(levels), all_levels());
  OK(hipFreeMipmappedArray(levels));
  OK(hipFreeArray(grid));
  EXPECT(result(at_level<>, survivor, 3.0f) == 40);
}
