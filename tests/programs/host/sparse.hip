// Sparse arrays of each geometry: their tiles, what textures read of them, order, and memory.
#include <future>

#include "sparse.h"

enum Kind { FLAT, LAYERED, SOLID };

// `at.w` is the level.
template <Kind kind>
__global__ void sample(hipTextureObject_t texture, float4 at, float* out) {
  if (kind == FLAT) *out = tex2DLod<float>(texture, at.x, at.y, at.w);
  if (kind == LAYERED) *out = tex2DLayered<float>(texture, at.x, at.y, int(at.z));
  if (kind == SOLID) *out = tex3D<float>(texture, at.x, at.y, at.z);
}

template <Kind kind>
struct Texture {
  hipTextureObject_t object;
  Buffer<float> out{1};
  Texture(hipArray_t array) { create({hipResourceTypeArray, {.array = {array}}}, false); }
  Texture(hipMipmappedArray_t mipmap) { create({hipResourceTypeMipmappedArray, {.mipmap = {mipmap}}}, true); }
  ~Texture() { OK(hipDestroyTextureObject(object)); }

  void create(hipResourceDesc resource, bool mipmapped) {
    hipTextureDesc sampler{};
    for (auto& mode : sampler.addressMode) mode = hipAddressModeClamp;
    sampler.filterMode = sampler.mipmapFilterMode = hipFilterModeLinear;
    sampler.normalizedCoords = mipmapped;
    sampler.maxMipmapLevelClamp = 16;
    OK(hipCreateTextureObject(&object, &resource, &sampler, nullptr));
  }
  float operator()(float x, float y, float z = 0, float level = 0) {
    sample<kind><<<1, 1>>>(object, make_float4(x, y, z, level), out.p);
    return out.read()[0];
  }
};

float ramp(size_t x, size_t y, size_t z) { return 1 + x + 512 * (y + 256 * z); }

bool has_tiles(hipExtArraySparseProperties properties, unsigned width, unsigned height, unsigned depth) {
  auto tile = properties.tileExtent;
  return tile.width == width && tile.height == height && tile.depth == depth;
}

void filters_cross_tiles_and_holes(hipMemGenericAllocationHandle_t pool) {
  hipArray_t array, twin = make_array({128, 128, 0});
  OK(hipMallocArray(&array, &F32, 300, 200, hipExtArraySparse));
  auto properties = properties_of(array);
  EXPECT(has_tiles(properties, 128, 128, 1));
  EXPECT(properties.miptailFirstLevel == 0 && properties.miptailSize == 0 && properties.flags == 0);

  // The top left pair of tiles, and the ragged one at the bottom right.
  OK(map({Entry(array).box({0, 0, 0}, {256, 128, 1}).onto(pool, 7), Entry(array).box({256, 128, 0}, {44, 72, 1}).onto(pool)}));
  paint(array, ramp);
  Texture<FLAT> at(array);
  EXPECT(at(200.5f, 100.5f) == ramp(200, 100, 0) && at(299.5f, 199.5f) == ramp(299, 199, 0));
  EXPECT(at(128, 3.5f) == ramp(127, 3, 0) + 0.5f);
  EXPECT(at(256, 3.5f) == ramp(255, 3, 0) / 2 && at(10.5f, 150.5f) == 0);

  // A tile's texels belong to the pool, so they show wherever that part of it is mapped.
  OK(map({Entry(array).box({128, 0, 0}, {128, 128, 1}), Entry(twin).box({0, 0, 0}, {128, 128, 1}).onto(pool, 8)}));
  EXPECT(at(200.5f, 100.5f) == 0 && texel(twin, 72, 100) == ramp(200, 100, 0));

  // The two sides' tiles do not line up.
  OK(hipMemcpy2DArrayToArray(array, 4 * 250, 120, twin, 4 * 10, 20, 4 * 50, 80, D2D));
  EXPECT(at(255.5f, 127.5f) == 0 && at(299.5f, 199.5f) == ramp(128 + 59, 99, 0));
  float* managed;
  OK(hipMallocManaged(&managed, 4));
  OK(hipMemcpy2DFromArray(managed, 4, array, 4 * 299, 199, 4, 1, hipMemcpyDefault));
  OK(hipDeviceSynchronize());
  EXPECT(*managed == ramp(128 + 59, 99, 0));
  OK(hipFree(managed));
  OK(hipFreeArray(array));
  OK(hipFreeArray(twin));
}

void layers_and_slices_have_their_own_tiles(hipMemGenericAllocationHandle_t pool) {
  hipArray_t layers = make_array({256, 128, 3}, hipArrayLayered), solid = make_array({70, 40, 20});
  EXPECT(has_tiles(properties_of(layers), 128, 128, 1) && has_tiles(properties_of(solid), 32, 32, 16));
  OK(map({Entry(layers).box({128, 0, 0}, {128, 128, 1}, 0, 2).onto(pool), Entry(solid).box({32, 0, 0}, {38, 32, 20}).onto(pool, 1)}));
  paint(layers, ramp);
  paint(solid, ramp);
  Texture<LAYERED> layer(layers);
  EXPECT(layer(130.5f, 5.5f, 2) == ramp(130, 5, 2) && layer(130.5f, 5.5f, 1) == 0 && layer(5.5f, 5.5f, 2) == 0);
  Texture<SOLID> at(solid);
  EXPECT(at(69.5f, 31.5f, 19.5f) == ramp(69, 31, 19) && at(31.5f, 3.5f, 3.5f) == 0 && at(40.5f, 32.5f, 3.5f) == 0);
  EXPECT(at(40.5f, 2.5f, 16) == (ramp(40, 2, 15) + ramp(40, 2, 16)) / 2);
  OK(hipFreeArray(layers));
  OK(hipFreeArray(solid));
}

void small_levels_lie_in_the_tail(hipMemGenericAllocationHandle_t pool) {
  hipMipmappedArray_t mipmap = make_mipmap({1000, 600, 0}, 10);
  auto properties = properties_of(mipmap);
  size_t tail = properties.miptailSize;
  EXPECT(properties.miptailFirstLevel == 3 && properties.flags == 0 && tail >= TILE && tail % TILE == 0);

  // All of level 2, a tile of level 1, and the tail, backwards.
  OK(map({Entry(mipmap).box({0, 0, 0}, {250, 150, 1}, 2).onto(pool), Entry(mipmap).box({128, 128, 0}, {128, 128, 1}, 1).onto(pool, 4)}));
  for (size_t at = 0; at < tail; at += TILE) OK(map({Entry(mipmap).tail(at, TILE).onto(pool, 31 - at / TILE)}));
  for (unsigned n = 0; n < 10; n++) {
    hipArray_t level;
    OK(hipGetMipmappedArrayLevel(&level, mipmap, n));
    paint(level, [&](size_t, size_t, size_t) { return 10.0f * n + 10; });
  }
  Texture<FLAT> at(mipmap);
  EXPECT(at(0.4f, 0.5f, 0, 0) == 0 && at(0.4f, 0.5f, 0, 1) == 20 && at(0.9f, 0.5f, 0, 1) == 0);
  for (int n = 2; n < 10; n++) EXPECT(at(0.9f, 0.99f, 0, n) == 10 * n + 10);
  EXPECT(at(0.4f, 0.5f, 0, 2.5f) == 35);
  OK(map({Entry(mipmap).tail(0, tail)}));
  EXPECT(at(0.4f, 0.5f, 0, 2) == 30 && at(0.4f, 0.5f, 0, 3) == 0 && at(0.4f, 0.5f, 0, 9) == 0);
  OK(hipFreeMipmappedArray(mipmap));

  mipmap = make_mipmap({1024, 1024, 0}, 3);
  EXPECT(properties_of(mipmap).miptailFirstLevel == 3 && properties_of(mipmap).miptailSize == 0);
  OK(hipFreeMipmappedArray(mipmap));

  // An array that is smaller than a tile is all one tail.
  hipArray_t small = make_array({100, 100, 3}, hipArrayLayered);
  properties = properties_of(small);
  EXPECT(properties.flags == hipExtArraySparsePropertiesSingleMipTail && properties.miptailSize == 3 * TILE);
  OK(map({Entry(small).tail(0, 3 * TILE).onto(pool)}));
  paint(small, ramp);
  EXPECT(Texture<LAYERED>(small)(99.5f, 98.5f, 2) == ramp(99, 98, 2));
  OK(hipFreeArray(small));
}

__global__ void hold(volatile int* open) {
  while (!*open) __builtin_amdgcn_s_sleep(100);
}

// Everything is queued while a kernel holds the stream, so a change that jumped the queue would show.
void changes_wait_their_turn(hipMemGenericAllocationHandle_t pool) {
  hipArray_t array = make_array({256, 128, 0});
  Entry left = Entry(array).box({0, 0, 0}, {128, 128, 1});
  OK(map({Entry(array).box({0, 0, 0}, {256, 128, 1}).onto(pool)}));
  paint(array, ramp);
  Texture<FLAT> texture(array);
  EXPECT(texture(0.5f, 0.5f) == 1);

  int* open;
  hipStream_t stream, other;
  hipEvent_t done;
  Buffer<float> seen(5);
  OK(hipHostMalloc(&open, sizeof *open));
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  OK(hipEventCreate(&done));
  OK(hipDeviceSynchronize());
  auto look = [&](int i, hipStream_t on) { sample<FLAT><<<1, 1, 0, on>>>(texture.object, {0.5f, 0.5f, 0, 0}, seen.p + i); };
  *open = 0;
  hold<<<1, 1, 0, stream>>>(open);
  // A driver may make a call wait for the stream, so the kernel is let go after a while in any case.
  std::promise<void> queued;
  auto opener = std::async(std::launch::async, [&, all = queued.get_future()] {
    all.wait_for(std::chrono::milliseconds(500));
    __atomic_store_n(open, 1, __ATOMIC_RELEASE);
  });
  look(0, stream);
  OK(map({left}, stream));
  look(1, stream);
  // In one list, the last change to a tile wins.
  OK(map({Entry(left).onto(pool, 0), left, Entry(left).onto(pool, 1)}, stream));
  look(2, stream);
  OK(hipMemcpy2DFromArrayAsync(seen.p + 3, 4, array, 4, 0, 4, 1, D2D, stream));
  OK(map({Entry(left).onto(pool, 0)}, stream));
  OK(hipEventRecord(done, stream));
  OK(hipStreamWaitEvent(other, done));
  look(4, other);
  queued.set_value();
  OK(hipDeviceSynchronize());
  EXPECT(near(seen.read(), {1, 0, 129, 130, 1}, 0));
  OK(hipFreeArray(array));
}

size_t used() {
  size_t free, total;
  OK(hipDeviceSynchronize());
  OK(hipMemGetInfo(&free, &total));
  return total - free;
}

// A GPU's figures count other processes too, so only the software GPU's are compared.
void a_pool_lasts_while_it_is_mapped(bool counts) {
  size_t before = used();
  hipArray_t array = make_array({16384, 16384, 0});
  Entry first = Entry(array).box({0, 0, 0}, {128, 128, 1}), last = Entry(array).box({16256, 16256, 0}, {128, 128, 1});
  EXPECT(!counts || used() == before);
  for (bool by_freeing : {false, true}) {
    auto pool = make_pool();
    OK(map({Entry(first).onto(pool, 3), Entry(last).onto(pool, 3)}));
    OK(hipMemRelease(pool));
    float value = 5;
    OK(hipMemcpy2DToArray(array, 4 * 16383, 16383, &value, 4, 4, 1, H2D));
    OK(map({last}));
    EXPECT(texel(array, 127, 127) == 5 && texel(array, 16383, 16383) == 0);
    EXPECT(!counts || used() == before + POOL);
    OK(by_freeing ? hipFreeArray(array) : map({Entry(array).box({0, 0, 0}, {16384, 16384, 1})}));
    EXPECT(!counts || used() == before);
  }
}

int main() {
  if (amd_differs("sparse-arrays")) return refuses_sparse_arrays();
  auto pool = make_pool();
  filters_cross_tiles_and_holes(pool);
  layers_and_slices_have_their_own_tiles(pool);
  small_levels_lie_in_the_tail(pool);
  changes_wait_their_turn(pool);
  OK(hipMemRelease(pool));

  unsigned backend;
  uint64_t handle;
  OK(EXTENSION(hipExtDeviceGetNativeHandle)(0, &backend, &handle, nullptr));
  a_pool_lasts_while_it_is_mapped(backend == hipExtBackendSoft);
}
