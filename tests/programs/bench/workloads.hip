// Kernels that use what those of kernels.hip do not: a texture, the matrix instructions, and calls.
#include "timing.h"

#ifdef __NVCC__
#include <mma.h>
using Half = __half;
#else
using Half = _Float16;
#endif

// Where a turn about the origin, and a shrinking, take a pixel from.
__host__ __device__ inline float2 source_of(int x, int y) { return make_float2(0.48f * x + 0.36f * y + 1, 0.48f * y + 0.125f * x + 1); }

__global__ void resample(hipTextureObject_t picture, int side, float* out) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const float2 at = source_of(x, y);
  out[y * side + x] = tex2D<float>(picture, at.x, at.y);
}

void filtered_texture(int side) {
  const std::vector<float> texels = noise(size_t(side) * side, 1);
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeArray;
  hipArray_t& array = resource.res.array.array;
  OK(hipMallocArray(&array, &format, side, side));
  OK(hipMemcpy2DToArray(array, 0, 0, texels.data(), side * 4, side * 4, side, hipMemcpyHostToDevice));
  hipTextureDesc sampler = {};
  sampler.filterMode = hipFilterModeLinear;
  hipTextureObject_t picture;
  OK(hipCreateTextureObject(&picture, &resource, &sampler, nullptr));

  Buffer<float> out(texels.size());
  std::vector<float> want(texels.size());
  auto on_host = [&] {
    for (int y = 0; y < side; y++)
      for (int x = 0; x < side; x++) {
        const float u = source_of(x, y).x - 0.5f, v = source_of(x, y).y - 0.5f, a = u - int(u), b = v - int(v);
        const float *upper = &texels[int(v) * side + int(u)], *lower = upper + side;
        want[y * side + x] = (1 - b) * ((1 - a) * upper[0] + a * upper[1]) + b * ((1 - a) * lower[0] + a * lower[1]);
      }
  };
  // A texture unit's weights have eight bits.
  report("texture", [&] { resample<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(picture, side, out.p); }, on_host,
         [&] { return near(out.read(), want, 0.02); });
  OK(hipDestroyTextureObject(picture));
  OK(hipFreeArray(array));
}

// Each wave makes a square of TILES by TILES products of 16 by 16. `b` is stored by columns.
constexpr int TILES = 2, SQUARE = 16 * TILES;

__global__ __launch_bounds__(128) void multiply(int n, const Half* a, const Half* b, float* c) {
  const int top = (blockIdx.y * 4 + threadIdx.y) * SQUARE, left = blockIdx.x * SQUARE;
#ifdef __NVCC__
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, Half, row_major> rows[TILES];
  fragment<matrix_b, 16, 16, 16, Half, col_major> columns[TILES];
  fragment<accumulator, 16, 16, 16, float> sums[TILES * TILES];
  for (auto& sum : sums) fill_fragment(sum, 0);
  auto load = [&](auto& tile, const Half* start) { load_matrix_sync(tile, start, n); };
  auto add = [](auto& sum, auto& row, auto& column) { mma_sync(sum, row, column, sum); };
  auto store = [&](float* start, auto& sum) { store_matrix_sync(start, sum, n, mem_row_major); };
#else
  using Line = Half __attribute__((ext_vector_type(16)));
  using Sum = float __attribute__((ext_vector_type(8)));
  Line rows[TILES], columns[TILES];
  Sum sums[TILES * TILES] = {};
  const int lane = threadIdx.x;
  auto load = [&](Line& tile, const Half* start) { tile = *reinterpret_cast<const Line*>(start + lane % 16 * n); };
  auto add = [](Sum& sum, Line row, Line column) { sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(row, column, sum); };
  auto store = [&](float* start, Sum sum) {
    for (int i = 0; i < 8; i++) start[(2 * i + lane / 16) * n + lane % 16] = sum[i];
  };
#endif
  for (int k = 0; k < n; k += 16) {
    for (int i = 0; i < TILES; i++) load(rows[i], a + (top + 16 * i) * n + k), load(columns[i], b + (left + 16 * i) * n + k);
    for (int i = 0; i < TILES * TILES; i++) add(sums[i], rows[i / TILES], columns[i % TILES]);
  }
  for (int i = 0; i < TILES * TILES; i++) store(c + (top + i / TILES * 16) * n + left + i % TILES * 16, sums[i]);
}

void matrix_product(int n) {
  // Small whole numbers make every sum exact.
  std::vector<float> a(n * n), b(n * n), want(n * n);
  std::vector<Half> rows(n * n), columns(n * n);
  for (int i = 0; i < n * n; i++) {
    rows[i] = Half(a[i] = int(mix(i) % 9) - 4);
    columns[i % n * n + i / n] = Half(b[i] = int(mix(~i) % 9) - 4);
  }
  Buffer<Half> device_a(rows), device_b(columns);
  Buffer<float> c(want.size());
  auto on_host = [&] {
    std::fill(want.begin(), want.end(), 0);
    for (int i = 0; i < n; i++)
      for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++) want[i * n + j] += a[i * n + k] * b[k * n + j];
  };
  report("wmma", [&] { multiply<<<dim3(n / SQUARE, n / SQUARE / 4), dim3(32, 4)>>>(n, device_a.p, device_b.p, c.p); }, on_host,
         [&] { return c.read() == want; });
}

#define CALLED __host__ __device__ __attribute__((noinline)) uint32_t
CALLED stir(uint32_t x, uint32_t y) { return mix(x) + y; }
CALLED fold(uint32_t x, uint32_t y) { return (x ^ x >> 7) * (y | 1); }
CALLED both(uint32_t x, uint32_t y) { return fold(stir(x, y), y) + 1; }

constexpr uint32_t ROUNDS = 16;

__host__ __device__ inline uint32_t call_by_name(uint32_t x) {
  for (uint32_t round = 0; round < ROUNDS; round++) x = stir(both(x, round), round);
  return x;
}

// Neighbouring threads choose differently.
__host__ __device__ inline uint32_t call_by_pointer(uint32_t x) {
  uint32_t (*const functions[])(uint32_t, uint32_t) = {stir, fold, both};
  for (uint32_t round = 0; round < ROUNDS; round++) x = functions[x % 3](x, round);
  return x;
}

template <bool BY_POINTER>
__global__ void calling(uint32_t* out) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = BY_POINTER ? call_by_pointer(i) : call_by_name(i);
}

template <bool BY_POINTER>
void calls(const char* name, int n) {
  Buffer<uint32_t> out(n);
  std::vector<uint32_t> want(n);
  auto on_host = [&] { for (int i = 0; i < n; i++) want[i] = BY_POINTER ? call_by_pointer(i) : call_by_name(i); };
  report(name, [&] { calling<BY_POINTER><<<n / 256, 256>>>(out.p); }, on_host, [&] { return out.read() == want; });
}

int main(int argc, char** argv) {
  const int side = choose_size(argc, argv, {128, 1024, 8192});
  filtered_texture(side);
  matrix_product(std::max(128, side / 4));
  calls<false>("calls", side * side / 8);
  calls<true>("pointer_calls", side * side / 8);
  return wrong_results != 0;
}
