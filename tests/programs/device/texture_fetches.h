// Makes a texture, fetches from it at random places, and holds each result to the model.
#pragma once
#include "texture_storage.h"
#ifdef __NVCC__
#include "texture_cuda_views.h"
#endif

// `Narrow` is a plain 2D sample that asks for fewer than four channels at a time.
enum Fetch { Plain, AtLevel, ByGradients, Gather, ByIndex, Narrow };

__device__ inline float4 fetch_plain(hipTextureObject_t texture, Shape shape, const Query& q) {
  float x = q.at[0], y = q.at[1], z = q.at[2];
  switch (shape) {
    case Line: return tex1D<float4>(texture, x);
    case Plane: return tex2D<float4>(texture, x, y);
    case Volume: return tex3D<float4>(texture, x, y, z);
    case Lines: return tex1DLayered<float4>(texture, x, q.layer);
    case Planes: return tex2DLayered<float4>(texture, x, y, q.layer);
    case Cube: return texCubemap<float4>(texture, x, y, z);
    default: return texCubemapLayered<float4>(texture, x, y, z, q.layer);
  }
}

// AMD's headers drop the level of a layered fetch and the gradients of a cube's.
inline bool can_fetch(Fetch fetch, Shape shape) {
  return fetch == AtLevel ? shape != Lines && shape != Planes : fetch != ByGradients || !is_cube(shape);
}

__device__ inline float4 fetch_at_level(hipTextureObject_t texture, Shape shape, const Query& q) {
  float x = q.at[0], y = q.at[1], z = q.at[2];
  switch (shape) {
    case Line: return tex1DLod<float4>(texture, x, q.level);
    case Plane: return tex2DLod<float4>(texture, x, y, q.level);
    case Volume: return tex3DLod<float4>(texture, x, y, z, q.level);
    case Cube: return texCubemapLod<float4>(texture, x, y, z, q.level);
    default: return texCubemapLayeredLod<float4>(texture, x, y, z, q.layer, q.level);
  }
}

__device__ inline float4 fetch_by_gradients(hipTextureObject_t texture, Shape shape, const Query& q) {
  float x = q.at[0], y = q.at[1], z = q.at[2];
  float2 dx = make_float2(q.dx[0], q.dx[1]), dy = make_float2(q.dy[0], q.dy[1]);
  switch (shape) {
    case Line: return tex1DGrad<float4>(texture, x, dx.x, dy.x);
    case Plane: return tex2DGrad<float4>(texture, x, y, dx, dy);
    case Lines: return tex1DLayeredGrad<float4>(texture, x, q.layer, dx.x, dy.x);
    case Planes: return tex2DLayeredGrad<float4>(texture, x, y, q.layer, dx, dy);
    default:
      return tex3DGrad<float4>(texture, x, y, z, make_float4(dx.x, dx.y, q.dx[2], 0),
                               make_float4(dy.x, dy.y, q.dy[2], 0));
  }
}

__device__ inline float4 fetch_gather(hipTextureObject_t texture, const Query& q) {
#ifdef __NVCC__
  int component = q.layer;
#else
  // AMD's header numbers red 1 and alpha 0.
  int component = (q.layer + 1) % 4;
#endif
  return tex2Dgather<float4>(texture, q.at[0], q.at[1], component);
}

// The lanes of a wave take different paths, and each path's fetch writes other channels.
__device__ inline float4 fetch_narrow(hipTextureObject_t texture, const Query& q) {
  float4 all{};
  for (u32 turn = 0; turn < 3; turn++) {
    volatile float x = q.at[0];
    float y = q.at[1];
    u32 path = (turn + thread_index()) % 3;
    if (path == 0) all.x = tex2D<float>(texture, x, y);
    if (path == 1) all.z = tex2D<float4>(texture, x, y).z;
    if (path != 2) continue;
    float4 odd = tex2D<float4>(texture, x, y);
    all.y = odd.y, all.w = odd.w;
  }
  return all;
}

// A texture unit gives 32 bits a channel whatever their type, so `float4` carries integers too.
__global__ void fetch_each(hipTextureObject_t texture, Fetch fetch, Shape shape, const Query* queries, float4* out) {
  Query q = queries[thread_index()];
  float4& result = out[thread_index()];
  switch (fetch) {
    case Plain: result = fetch_plain(texture, shape, q); break;
    case AtLevel: result = fetch_at_level(texture, shape, q); break;
    case ByGradients: result = fetch_by_gradients(texture, shape, q); break;
    case Gather: result = fetch_gather(texture, q); break;
    case ByIndex: result = tex1Dfetch<float4>(texture, int(q.at[0])); break;
    case Narrow: result = fetch_narrow(texture, q); break;
  }
}

// Three blocks, each of which ends in a partial wave.
constexpr int QUERIES = 3 * 48;

// Most are in or just beside the texture. Some are periods away, and some on an edge or a centre.
inline double random_position(int size, Random& random) {
  double x = random.below(5) ? random.between(-1, size + 1) : random.between(-2.5 * size, 3.5 * size);
  return random.below(8) ? x : std::round(2 * x) / 2;
}

// The longer gradient spans 2^`level` texels. The other is at a right angle to it.
inline void choose_gradients(Query& query, const Image& image, const Sampler& sampler, Random& random) {
  int n = axes(image.shape), along = random.below(n), across = (along + 1) % n;
  double length = std::exp2(query.level), ratio = sampler.anisotropy > 1 ? 1 : random.between(0, 1);
  // In 1D both are along the one axis, and NVIDIA takes two of a size for a longer one.
  if (n == 1) ratio /= 4;
  double angle = n > 1 && random.below(2) ? random.between(0, 2 * M_PI) : M_PI * random.below(2);
  // NVIDIA's estimates of two slanting gradients differ, and it would take several samples.
  if (sampler.anisotropy > 1) angle = 0;
  // AMD's header takes `dy` for both in 3D.
  bool dy_is_longer = image.shape == Volume || random.below(2);
  float *longer = dy_is_longer ? query.dy : query.dx, *shorter = dy_is_longer ? query.dx : query.dy;
  Size size = image.levels[0].size;
  longer[across] = length * std::sin(angle) / size[across];
  shorter[along] = -ratio * length * std::sin(angle) / size[along];
  longer[along] = length * std::cos(angle) / size[along];
  shorter[across] = ratio * length * std::cos(angle) / size[across];
}

inline Query random_query(const Image& image, const Sampler& sampler, Fetch fetch, Random& random) {
  Query query{};
  for (int axis = 0; axis < 3; axis++) {
    int size = image.levels[0].size[axis];
    double x = random_position(size, random);
    static const bool is_unbounded = amd_differs("fetches-past-the-end");
    if (fetch == ByIndex && is_unbounded) x = std::min(x, size - 1.0);
    // Under a point filter AMD's device library rounds a gather's position down, and CUDA does not.
    // They agree in the first half of a texel.
    if (fetch == Gather && !sampler.linear) x = (x + std::floor(x)) / 2;
    query.at[axis] = is_cube(image.shape) ? random.between(-3, 3) : sampler.normalized ? x / size : x;
  }
  // One layer past the end, which means the last.
  query.layer = random.below(fetch == Gather ? image.channels : image.layers() + 1);
  query.level = random.between(-1, image.levels.size());
  if (!random.below(8)) query.level = std::round(query.level);
  if (fetch == ByGradients) choose_gradients(query, image, sampler, random);
  return query;
}

inline Prediction predict(const Image& image, const Sampler& sampler, Fetch fetch, const Query& query) {
  switch (fetch) {
    case AtLevel: return sample(image, sampler, query, query.level + sampler.bias);
    case ByGradients: return sample_by_gradients(image, sampler, query);
    case Gather: return gather(image, sampler, query);
    case ByIndex: return element(image, query);
    // On NVIDIA a fetch without a level ignores the bias, but not the clamps.
    default: return sample(image, sampler, query, 0);
  }
}

// What a texture is made of, and what the model takes it to hold.
struct Subject {
  std::string name;
  const Storage& storage;
  Read read;
  Image image;
  std::optional<hipResourceViewDesc> view;
  // Changes the random queries of each case.
  void (*alter)(std::vector<Query>&, Random&) = nullptr;
};

inline Subject whole(const Storage& storage, Read read) {
  const char* reads[] = {" element", " normalized", " srgb"};
  return {storage.name() + reads[read], storage, read, storage.image(storage.format, read)};
}

inline std::vector<Read> reads_of(Format format) {
  if (format.kind == Float || format.bits == 32) return {Element};
  return {Element, Normalized};
}

inline hipTextureDesc describe(const Subject& subject, const Sampler& sampler) {
  auto filter = [](bool linear) { return linear ? hipFilterModeLinear : hipFilterModePoint; };
  hipTextureDesc desc{};
  for (int axis = 0; axis < 3; axis++) desc.addressMode[axis] = hipTextureAddressMode(sampler.address[axis]);
  for (int c = 0; c < 4; c++) {
    double value = sampler.border.value[c];
    // The border of an integer texture is the bits of integers.
    desc.borderColor[c] = subject.image.result == Float ? f32(value) : as<f32>(i64(value));
  }
  desc.filterMode = filter(sampler.linear), desc.mipmapFilterMode = filter(sampler.linear_levels);
  desc.readMode = subject.read == Element ? hipReadModeElementType : hipReadModeNormalizedFloat;
  desc.sRGB = subject.read == Srgb, desc.normalizedCoords = sampler.normalized;
  desc.mipmapLevelBias = sampler.bias, desc.maxAnisotropy = sampler.anisotropy;
  desc.minMipmapLevelClamp = sampler.least_level, desc.maxMipmapLevelClamp = sampler.most_level;
#ifdef __NVCC__
  // Otherwise NVIDIA's hardware blends two levels only near the middle between them.
  desc.disableTrilinearOptimization = 1;
  // CUDA reads a 1D array at the upper edge of a 2D one, where half of a blend would be the border.
  if (subject.image.shape == Line) desc.addressMode[1] = hipAddressModeClamp;
#endif
  return desc;
}

inline hipError_t create(hipTextureObject_t* texture, const Subject& subject, hipTextureDesc desc) {
#ifdef __NVCC__
  if (subject.view) return create_view(texture, subject.storage, *subject.view, desc, subject.image.result != Float);
#endif
  return hipCreateTextureObject(texture, &subject.storage.resource, &desc, subject.view ? &*subject.view : nullptr);
}

using Words = std::array<u32, 4>;

// Leaves `results` empty if the case has failed.
inline void fetch_all(const Subject& subject, const Sampler& sampler, Fetch fetch, const std::vector<Query>& queries,
                      std::vector<Words>& results) {
  TRY(subject.storage.creation);
  hipTextureObject_t texture;
  TRY(create(&texture, subject, describe(subject, sampler)));
  Buffer<Query> in(queries);
  Buffer<Words> out(queries.size());
  RUN(fetch_each<<<queries.size() / 48, 48>>>(texture, fetch, subject.image.shape, in.p, (float4*)out.p));
  TRY(hipDestroyTextureObject(texture));
  results = out.read();
}

inline std::string name_of(const Sampler& sampler, Fetch fetch) {
  const char* fetches[] = {"", " lod", " grad", " gather", " index", " narrow"};
  const char* modes[] = {"wrap", "clamp", "mirror", "border"};
  char text[160];
  int length = std::sprintf(text, "%s %s %s %s,%s,%s", fetches[fetch], sampler.linear ? "linear" : "point",
                            sampler.normalized ? "unit" : "texels", modes[sampler.address[0]],
                            modes[sampler.address[1]], modes[sampler.address[2]]);
  if (sampler.most_level > 0 || sampler.linear_levels)
    std::sprintf(text + length, " levels %s %g..%g bias %g anisotropy %u", sampler.linear_levels ? "linear" : "point",
                 sampler.least_level, sampler.most_level, sampler.bias, sampler.anisotropy);
  return text;
}

// Fails the case at the first result that is not the model's.
inline void compare(const Image& image, const Sampler& sampler, Fetch fetch, const std::vector<Query>& queries,
                    const std::vector<Words>& results) {
  int judged = 0, fetches = queries.size();
  for (int i = 0; i < fetches; i++) {
    const Query& q = queries[i];
    Prediction want = predict(image, sampler, fetch, q);
    if (!want) continue;
    judged++;
    for (int c = 0; c < (fetch == Gather ? 4 : image.channels); c++) {
      u32 bits = results[i][c];
      double got = image.result == Float ? as<f32>(bits) : image.result == Signed ? double(i32(bits)) : double(bits);
      if (std::fabs(got - want->value[c]) <= want->slack[c]) continue;
      cases::fail();
      std::printf("fetch %d at (%.9g, %.9g, %.9g) layer %d level %g: channel %d is %.10g, want %.10g within %.2g\n", i,
                  q.at[0], q.at[1], q.at[2], q.layer, q.level, c, got, want->value[c], want->slack[c]);
      return;
    }
  }
  if (judged > fetches / 2) return;
  cases::fail();
  std::printf("the model could judge only %d fetches\n", judged);
}

inline bool is_offered(const Subject& subject) {
  if (!subject.storage.layout.is_offered()) return false;
  if (!subject.view) return true;
  if (subject.view->format >= hipResViewFormatUnsignedBlockCompressed1) return !amd_differs("compressed-views");
  bool has_wide_integers = subject.storage.format.kind != Float && subject.storage.format.bits == 32;
  if (has_wide_integers && subject.read == Normalized && amd_differs("normalized-views")) return false;
  bool is_whole = subject.image.levels[0].size == subject.storage.size(0) && subject.view->format != hipResViewFormatNone;
  return is_whole || !amd_differs("view-ranges");
}

// One case. Its border takes each channel from some texel, so the format can hold that colour.
inline void check(const Subject& subject, Sampler sampler, Fetch fetch = Plain) {
  if (!is_offered(subject)) return;
  if (fetch == Gather && !sampler.linear && sampler.normalized && amd_differs("point-gathers")) return;
  if (!cases::begin(subject.name + name_of(sampler, fetch))) return;
  const Image& image = subject.image;
  Random random(cases::current);
  for (int c = 0; c < 4; c++) {
    const Texel& texel = image.levels[0].texels[random.below(image.levels[0].texels.size())];
    sampler.border.value[c] = texel.value[c], sampler.border.slack[c] = texel.slack[c];
  }
  static const bool is_black = amd_differs("border-colours");
  if (is_black) sampler.border = {};
  auto queries = tabulate(QUERIES, [&](u32) { return random_query(image, sampler, fetch, random); });
  if (subject.alter) subject.alter(queries, random);
  std::vector<Words> results;
  fetch_all(subject, sampler, fetch, queries, results);
  if (!results.empty()) compare(image, sampler, fetch, queries, results);
}

// The `n`th of the 64 choices of a mode for each axis. Any four in a row from a multiple of four
// give every mode to every axis.
inline std::array<Address, 3> address_modes(int n) {
  return {Address(n % 4), Address((n + n / 4) % 4), Address((n + n / 16) % 4)};
}

// Every filter that the texture allows, with both kinds of coordinates and `modes` address modes.
inline void sweep(const Subject& subject, Fetch fetch = Plain, int modes = 4) {
  int first = 4 * Random(subject.name).below(16);
  for (int linear = 0; linear <= (subject.image.result == Float); linear++)
    for (bool normalized : {false, true})
      for (int n = first; n < first + modes; n++) check(subject, {address_modes(n), bool(linear), normalized}, fetch);
}

// The same over a chain of levels, with both filters between them. `limits` has the bias and clamps.
inline void sweep_levels(const Subject& subject, Fetch fetch, Sampler limits, int modes = 4) {
  if (!can_fetch(fetch, subject.image.shape)) return;
  int first = Random(subject.name).below(64);
  for (int filters = 0; filters < (subject.image.result == Float ? 4 : 1); filters++)
    for (int n = first; n < first + modes; n++) {
      Sampler sampler = limits;
      sampler.address = address_modes(n), sampler.normalized = true;
      sampler.linear = filters & 1, sampler.linear_levels = filters & 2;
      // Unless the level is given, AMD's device library moves a point sample to the corner of a
      // texel of level 0, which may be in another texel of the level that is read.
      if (sampler.linear || fetch == AtLevel) check(subject, sampler, fetch);
    }
}

inline Sampler level_limits(float least = 0, float most = 15, float bias = 0) {
  Sampler sampler;
  sampler.least_level = least, sampler.most_level = most, sampler.bias = bias;
  return sampler;
}
