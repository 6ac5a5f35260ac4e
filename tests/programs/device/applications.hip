// Everyday kernels, written the usual way, against plain host code.
// variant: -O2 -ffast-math -fgpu-flush-denormals-to-zero
// variant: clang-22
#include <complex>
#include <numeric>

#include "cases.h"
#include <hip/hip_fp16.h>

template <class T, class F>
__device__ T block_reduce(T x, F combine) {
  __shared__ T partial[32];
  for (int step = warpSize / 2; step; step /= 2) x = combine(x, __shfl_xor(x, step));
  __syncthreads();
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = x;
  __syncthreads();
  x = partial[0];
  for (u32 wave = 1; wave < blockDim.x / warpSize; wave++) x = combine(x, partial[wave]);
  return x;
}

// The sum over the threads before this one.
__device__ u32 block_scan(u32 x) {
  __shared__ u32 totals[32];
  u32 lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize, sum = x;
  for (u32 step = 1; step < warpSize; step *= 2) {
    u32 before = __shfl_up(sum, step);
    if (lane >= step) sum += before;
  }
  __syncthreads();
  if (lane == warpSize - 1) totals[wave] = sum;
  __syncthreads();
  for (u32 n = 0; n < wave; n++) sum += totals[n];
  return sum - x;
}

__global__ void radix_sort(u32* keys) {
  __shared__ u32 tile[256];
  u32 key = keys[thread_index()];
  for (u32 bit = 0; bit < 32; bit++) {
    u32 is_one = key >> bit & 1, zeros = __syncthreads_count(!is_one), ones_before = block_scan(is_one);
    tile[is_one ? zeros + ones_before : threadIdx.x - ones_before] = key;
    __syncthreads();
    key = tile[threadIdx.x];
  }
  keys[thread_index()] = key;
}

__global__ void bitonic_sort(u32* keys) {
  __shared__ u32 tile[256];
  u32 i = threadIdx.x;
  tile[i] = keys[thread_index()];
  for (u32 run = 2; run <= blockDim.x; run *= 2)
    for (u32 gap = run / 2; gap; gap /= 2) {
      __syncthreads();
      if (i & gap) continue;
      u32 a = tile[i], b = tile[i ^ gap];
      if ((a > b) == !(i & run)) tile[i] = b, tile[i ^ gap] = a;
    }
  __syncthreads();
  keys[thread_index()] = tile[i];
}

CASE(sorts) {
  for (auto kernel : {radix_sort, bitonic_sort}) {
    auto words = random_words(3 * 256, 1);
    Buffer<u32> keys(words);
    RUN(kernel<<<3, 256>>>(keys.p));
    for (auto tile = words.begin(); tile != words.end(); tile += 256) std::sort(tile, tile + 256);
    expect(keys.read(), words);
  }
}

constexpr u32 ROWS = 5, COLUMNS = 333;

__global__ void softmax(const f32* in, f32* out) {
  in += blockIdx.x * COLUMNS, out += blockIdx.x * COLUMNS;
  f32 top = -1e30f, sum = 0;
  for (u32 i = threadIdx.x; i < COLUMNS; i += blockDim.x) top = fmaxf(top, in[i] * 20);
  top = block_reduce(top, [](f32 a, f32 b) { return fmaxf(a, b); });
  for (u32 i = threadIdx.x; i < COLUMNS; i += blockDim.x) sum += out[i] = expf(in[i] * 20 - top);
  sum = block_reduce(sum, std::plus<f32>());
  for (u32 i = threadIdx.x; i < COLUMNS; i += blockDim.x) out[i] /= sum;
}

CASE(softmax) {
  auto x = noise(ROWS * COLUMNS, 2);
  Buffer<f32> in(x), out(x.size());
  RUN(softmax<<<ROWS, 128>>>(in.p, out.p));
  expect_near(out.read(),
              tabulate(x.size(),
                       [&](u32 i) {
                         f64 sum = 0;
                         for (u32 n = 0; n < COLUMNS; n++)
                           sum += std::exp(20.0 * (x[i / COLUMNS * COLUMNS + n] - x[i]));
                         return f32(1 / sum);
                       }),
              1e-6);
}

HD f32 gelu(f32 x) { return 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x))); }

__global__ void layer_norm(const __half2* in, f32* out) {
  float2 x = __half22float2(in[thread_index()]);
  f32 n = 2 * blockDim.x, mean = block_reduce(x.x + x.y, std::plus<f32>()) / n;
  x -= mean;
  f32 scale = rsqrtf(block_reduce(x.x * x.x + x.y * x.y, std::plus<f32>()) / n + 1e-5f);
  reinterpret_cast<float2*>(out)[thread_index()] = {gelu(x.x * scale), gelu(x.y * scale)};
}

CASE(layer_norm_and_gelu) {
  auto x = tabulate(ROWS * 192, [](u32 i) { return f16(mix(i) % 1000 / 100.f); });
  Buffer<f16> in(x);
  Buffer<f32> out(x.size());
  RUN(layer_norm<<<ROWS, 96>>>((__half2*)in.p, out.p));
  expect_near(out.read(),
              tabulate(x.size(),
                       [&](u32 i) {
                         f64 mean = 0, square = 0;
                         for (u32 n = i / 192 * 192; n < i / 192 * 192 + 192; n++)
                           mean += f64(x[n]) / 192, square += f64(x[n]) * x[n] / 192;
                         return gelu((x[i] - mean) / std::sqrt(square - mean * mean + 1e-5));
                       }),
              1e-4);
}

constexpr i32 WIDTH = 53, HEIGHT = 37;

HD uchar4 pixel(const uchar4* image, i32 x, i32 y) {
  return image[std::clamp(y, 0, HEIGHT - 1) * WIDTH + std::clamp(x, 0, WIDTH - 1)];
}

template <class F>
HD u32 sharpen(F at) {
  i32 red = 0, blue = 0;
  for (i32 y = -2; y <= 2; y++)
    for (i32 x = -2; x <= 2; x++) {
      i32 weight = x || y ? x * x + y * y - 6 : 66;
      red += weight * at(x, y).x, blue += weight * at(x, y).z;
    }
  return std::clamp(red / 22, 0, 255) | std::clamp(blue / 22, 0, 255) << 16;
}

__global__ void convolve(const uchar4* image, u32* out) {
  __shared__ uchar4 tile[12][20];
  i32 left = blockIdx.x * 16, top = blockIdx.y * 8, tx = threadIdx.x, ty = threadIdx.y;
  for (i32 n = ty * 16 + tx; n < 12 * 20; n += 128)
    tile[n / 20][n % 20] = pixel(image, left + n % 20 - 2, top + n / 20 - 2);
  __syncthreads();
  if (left + tx < WIDTH && top + ty < HEIGHT)
    out[(top + ty) * WIDTH + left + tx] = sharpen([&](i32 x, i32 y) { return tile[ty + y + 2][tx + x + 2]; });
}

CASE(convolution) {
  auto words = random_words(WIDTH * HEIGHT, 3);
  Buffer<u32> image(words), out(words.size());
  RUN(convolve<<<dim3(4, 5), dim3(16, 8)>>>((uchar4*)image.p, out.p));
  expect(out.read(), tabulate(out.n, [&](i32 i) {
           return sharpen([&](i32 x, i32 y) { return pixel((uchar4*)words.data(), i % WIDTH + x, i / WIDTH + y); });
         }));
}

// Compressed rows: row `i` has the entries from `starts[i]` up to `starts[i + 1]`.
struct Sparse {
  static constexpr u32 SIZE = 300;
  std::vector<u32> starts{0}, columns;

  explicit Sparse(u32 longest) {
    for (u32 row = 0; row < SIZE; row++) {
      for (u32 n = 0; n <= mix(~row) % longest; n++) columns.push_back(mix(row * 100 + n) % SIZE);
      starts.push_back(columns.size());
    }
  }
};

__global__ void sparse_product(const u32* starts, const u32* columns, const f32* values, const f32* x, f64* y) {
  u32 row = thread_index() / warpSize, lane = threadIdx.x % warpSize;
  if (row >= Sparse::SIZE) return;
  f64 sum = 0;
  for (u32 n = starts[row] + lane; n < starts[row + 1]; n += warpSize) sum += f64(values[n]) * x[columns[n]];
  for (int step = warpSize / 2; step; step /= 2) sum += __shfl_down(sum, step);
  if (lane == 0) y[row] = sum;
}

CASE(sparse_matrix_times_vector) {
  Sparse m(90);
  auto v = noise(m.columns.size(), 4), x = noise(m.SIZE, 5);
  Buffer<u32> starts(m.starts), columns(m.columns);
  Buffer<f32> values(v), in(x);
  Buffer<f64> out(m.SIZE);
  RUN(sparse_product<<<43, 224>>>(starts.p, columns.p, values.p, in.p, out.p));
  expect_near(out.read(),
              tabulate(m.SIZE,
                       [&](u32 row) {
                         f64 sum = 0;
                         for (u32 n = m.starts[row]; n < m.starts[row + 1]; n++) sum += f64(v[n]) * x[m.columns[n]];
                         return sum;
                       }),
              1e-13);
}

__global__ void visit(const u32* starts, const u32* columns, u32* depths, u32* queue, u32* end, u32 from, u32 to) {
  if (from + thread_index() >= to) return;
  u32 node = queue[from + thread_index()];
  for (u32 n = starts[node]; n < starts[node + 1]; n++)
    if (atomicCAS(depths + columns[n], 0, depths[node] + 1) == 0) queue[atomicAdd(end, 1)] = columns[n];
}

CASE(breadth_first_search) {
  Sparse graph(4);
  std::vector<u32> want(graph.SIZE), order{1};
  want[1] = 1;
  Buffer<u32> starts(graph.starts), columns(graph.columns), depths(want), queue(std::vector<u32>(graph.SIZE, 1)),
      end(order);
  for (u32 from = 0, to = 1; from < to; from = to, to = end.read()[0])
    RUN(visit<<<(to - from + 63) / 64, 64>>>(starts.p, columns.p, depths.p, queue.p, end.p, from, to));
  for (u32 i = 0; i < order.size(); i++)
    for (u32 node = order[i], n = graph.starts[node]; n < graph.starts[node + 1]; n++)
      if (u32 next = graph.columns[n]; !want[next]) want[next] = want[node] + 1, order.push_back(next);
  expect(depths.read(), want);
  expect<u32>({order.size() > 100}, {true});
}

__global__ void fft(const f32* in, f32* out) {
  __shared__ float2 points[256];
  u32 i = threadIdx.x;
  for (u32 n : {i, i + 128}) points[__brev(n) >> 24] = reinterpret_cast<const float2*>(in)[n];
  for (u32 half = 1; half < 256; half *= 2) {
    __syncthreads();
    u32 k = i % half, first = (i - k) * 2 + k;
    f32 sine, cosine;
    sincosf(-f32(M_PI) * k / half, &sine, &cosine);
    float2 a = points[first], b = points[first + half], turned{b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
    points[first] = a + turned, points[first + half] = a - turned;
  }
  __syncthreads();
  for (u32 n : {i, i + 128}) reinterpret_cast<float2*>(out)[n] = points[n];
}

CASE(fourier_transform) {
  auto x = noise(512, 6);
  Buffer<f32> in(x), out(512);
  RUN(fft<<<1, 128>>>(in.p, out.p));
  expect_near(out.read(),
              tabulate(512,
                       [&](u32 i) {
                         std::complex<f64> sum;
                         for (u32 n = 0; n < 256; n++)
                           sum +=
                               std::complex<f64>(x[2 * n], x[2 * n + 1]) * std::polar(1.0, -M_PI * n * (i / 2) / 128);
                         return f32(i % 2 ? sum.imag() : sum.real());
                       }),
              5e-4);
}

__global__ void quantised_product(const char4* a, const char4* b, i32* out, u32 depth) {
  i32 sum = 0;
  for (u32 k = 0; k < depth; k++) {
    char4 x = a[threadIdx.y * depth + k], y = b[threadIdx.x * depth + k];
    sum += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
  }
  out[threadIdx.y * blockDim.x + threadIdx.x] = sum;
}

CASE(product_of_byte_matrices) {
  auto x = tabulate(32 * 44, [](u32 i) { return i8(mix(i)); });
  Buffer<i8> in(x);
  Buffer<i32> out(19 * 13);
  RUN(quantised_product<<<1, dim3(19, 13)>>>((char4*)in.p, (char4*)in.p + 13 * 11, out.p, 11));
  expect(out.read(), tabulate(out.n, [&](u32 i) {
           return std::inner_product(&x[i / 19 * 44], &x[i / 19 * 44 + 44], &x[(13 + i % 19) * 44], 0);
         }));
}

__global__ void count_keys(const u32* in, u64* keys, u32* counts) {
  u64 key = mix64(in[thread_index()] % 200) | 1;
  for (u32 slot = key % 257;; slot = (slot + 1) % 257) {
    u64 old = atomicCAS(keys + slot, 0ull, key);
    if (old == 0 || old == key) return (void)atomicAdd(counts + slot, 1);
  }
}

CASE(hash_table) {
  auto words = random_words(2000, 7);
  Buffer<u32> in(words), counts(257);
  Buffer<u64> keys(257);
  RUN(count_keys<<<20, 100>>>(in.p, keys.p, counts.p));
  auto got = counts.read();
  std::vector<u32> want(257);
  for (u32 word : words) want[word % 200]++;
  std::sort(got.begin(), got.end()), std::sort(want.begin(), want.end());
  expect(got, want);
}

template <class T>
HD T call_price(u32 i) {
  T spot = 5 + mix(i) % 2500 / T(100), strike = 1 + mix(~i) % 50, years = T(0.25) + i % 10, rate = 0.02,
    spread = T(0.3) * std::sqrt(years);
  T d = (std::log(spot / strike) + rate * years) / spread + spread / 2;
  auto normal = [](T x) { return std::erfc(-x * T(M_SQRT1_2)) / 2; };
  return spot * normal(d) - strike * std::exp(-rate * years) * normal(d - spread);
}

// Leapfrog steps of a body round two fixed ones.
template <class T>
HD T orbit(u32 i) {
  T x = 2 + i / T(100), y = 0, vx = 0, vy = 1;
  for (int step = 0; step < 50; step++) {
    for (T centre : {-0.5, 0.5}) {
      T pull = T(0.02) * std::pow((x - centre) * (x - centre) + y * y, T(-1.5));
      vx -= (x - centre) * pull, vy -= y * pull;
    }
    x += vx / 50, y += vy / 50;
  }
  return std::atan2(y, x);
}

template <class T, T (*F)(u32)>
__global__ void evaluate(T* out) {
  out[thread_index()] = F(thread_index());
}

template <class T, T (*F)(u32)>
void check_formula(f64 tolerance) {
  Buffer<T> out(300);
  RUN(evaluate<T, F><<<3, 100>>>(out.p));
  expect_near(out.read(), tabulate(out.n, F), tolerance);
}

CASE(black_scholes) { check_formula<f32, call_price<f32>>(1e-4), check_formula<f64, call_price<f64>>(1e-12); }
CASE(orbits) { check_formula<f32, orbit<f32>>(1e-4), check_formula<f64, orbit<f64>>(1e-12); }

// SHA-256's rounds, with random words for its constants.
ON_BOTH(sha_rounds) {
  auto turn = [](u32 x, u32 n) { return x >> n | x << (32 - n); };
  u32 w[64], s[8];
  for (u32 n = 0; n < 16; n++) w[n] = s[n % 8] = in[i + n];
  for (u32 n = 16; n < 64; n++) {
    u32 a = w[n - 15], b = w[n - 2];
    w[n] = w[n - 16] + (turn(a, 7) ^ turn(a, 18) ^ a >> 3) + w[n - 7] + (turn(b, 17) ^ turn(b, 19) ^ b >> 10);
  }
  for (u32 n = 0; n < 64; n++) {
    u32 t = s[7] + (turn(s[4], 6) ^ turn(s[4], 11) ^ turn(s[4], 25)) + ((s[4] & s[5]) ^ (~s[4] & s[6])) + in[n] + w[n];
    u32 u = (turn(s[0], 2) ^ turn(s[0], 13) ^ turn(s[0], 22)) + ((s[0] & s[1]) ^ (s[0] & s[2]) ^ (s[1] & s[2]));
    for (u32 k = 7; k; k--) s[k] = s[k - 1];
    s[4] += t, s[0] = t + u;
  }
  return s[0];
}

ON_BOTH(modular_power) {
  u64 modulus = in[i] | 1, base = in[i + 1] % modulus, result = 1;
  for (u32 power = in [i + 2] >> i % 32; power; power /= 2, base = base * base % modulus)
    if (power & 1) result = result * base % modulus;
  return result;
}

ON_BOTH(edit_distance) {
  const u8 *a = (const u8*)in + i, *b = (const u8*)in + 3 * i + 1;
  u16 row[25];
  u32 length = 5 + i % 20;
  for (u32 x = 0; x <= length; x++) row[x] = x;
  for (u32 y = 0; y < 10 + i % 7; y++)
    for (u32 x = 1, diagonal = row[0]++; x <= length; x++) {
      u32 best = std::min<u32>(std::min(row[x], row[x - 1]) + 1, diagonal + (a[x] % 4 != b[y] % 4));
      diagonal = row[x], row[x] = best;
    }
  return row[length];
}
