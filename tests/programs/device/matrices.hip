// WMMA: each instruction against a model of whole matrices, and tiled products against the host.
// variant: -O0
// variant: clang-22
// variant: -mwavefrontsize64 -DWAVE=64
#include "cases.h"

#ifndef WAVE
#define WAVE 32
#endif
#if WAVE == 32
#define WMMA(name) __builtin_amdgcn_wmma_##name##_w32
#else
#define WMMA(name) __builtin_amdgcn_wmma_##name##_w64
#endif

// The registers that hold a lane's sums, and the rows that each of them holds across the wave.
constexpr u32 SUMS = 256 / WAVE, ROWS = WAVE / 16;

template <class T, u32 N>
using Vector = T __attribute__((ext_vector_type(N)));
using Sums = Vector<u32, SUMS>;

enum Kind { F32, F16, BF16, I32, I8, U8, I4, U4 };

constexpr bool is_real(Kind kind) { return kind <= BF16; }
constexpr u32 width(Kind kind) { return kind == F32 || kind == I32 ? 32 : is_real(kind) ? 16 : kind <= U8 ? 8 : 4; }
constexpr u32 words(Kind kind) { return width(kind) / 2; }

f64 decode(Kind kind, u32 bits) {
  u32 spare = 32 - width(kind);
  switch (kind) {
    case F16: return as<f16>(bits);
    case F32: case BF16: return as<f32>(bits << spare);
    case U8: case U4: return bits << spare >> spare;
    default: return i32(bits << spare) >> spare;
  }
}

u32 encode(Kind kind, f64 value) {
  if (!is_real(kind)) return u32(i64(value));
  if (kind == F16) return as<u32>(f16(f32(value)));
  u32 bits = as<u32>(f32(value));
  return kind == F32 ? bits : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Reals are eighths, so that sums are exact in an `f32` in whatever order, but not in 16 bits.
u32 random_element(Kind kind, u32 random) {
  if (is_real(kind)) return encode(kind, (i32(random % 255) - 127) / 8.0);
  // Half of these sums are about to overflow.
  if (kind == I32) return random & 1 ? random : 0x80000000 + (i32(random) >> (random & 2 ? 16 : 23));
  return random >> (32 - width(kind));
}

// What an instruction does. Bit `n` of `neg` and of `neg_hi` is for source `n`.
struct Meaning {
  Kind a, b, sums;
  u32 neg = 0, neg_hi = 0;
  bool high = false, clamp = false;
  // What takes the place of the third source, if it is a number.
  f64 constant = NAN;
};

constexpr u32 WAVES = 8;
const u64 MASKS[WAVES] = {~0ull, 0, 1, 1ull << (WAVE - 1), 0xffff, 0x5555555555555555, 0, ~0ull};

// Each lane has 8 words of each source. The destination starts as the addend, with its bits flipped.
template <u32 WORDS, class F>
__global__ void one_product(F f, const u32* a, const u32* b, const u32* c, const u64* active, u32* d) {
  u32 i = thread_index();
  auto row = *(const Vector<u32, WORDS>*)&a[8 * i], column = *(const Vector<u32, WORDS>*)&b[8 * i];
  Sums addend = *(const Sums*)&c[8 * i], result = ~addend;
  f(result, row, column, addend, active[i / WAVE] >> i % WAVE & 1);
  *(Sums*)&d[SUMS * i] = result;
}

[[clang::noinline]] void check(const char* name, Meaning meaning, const void* kernel) {
  if (!cases::begin(name)) return;
  auto [a_kind, b_kind, kind, neg, neg_hi, high, clamp, constant] = meaning;
  std::vector<u32> as(WAVES * WAVE * 8), bs(as), cs = random_words(as.size(), 1), want(WAVES * WAVE * SUMS);
  u32 drawn = 0, shift = high ? 16 : 0, field = ~0u >> (32 - width(kind)) << shift;
  for (u32 wave = 0; wave < WAVES; wave++) {
    // The rows of A, and the columns of B.
    f64 factors[2][16][16];
    for (u32 side = 0; side < 2; side++)
      for (u32 n = 0; n < 16; n++)
        for (u32 k = 0; k < 16; k++) {
          Kind own = side ? b_kind : a_kind;
          u32 bits = random_element(own, mix(++drawn)), at = k * width(own);
          for (u32 lane = n; lane < WAVE; lane += 16)
            (side ? bs : as)[(wave * WAVE + lane) * 8 + at / 32] |= bits << at % 32;
          factors[side][n][k] = decode(own, bits) * ((k % 2 ? neg_hi : neg) >> side & 1 ? -1 : 1);
        }
    for (u32 row = 0; row < 16; row++)
      for (u32 column = 0; column < 16; column++) {
        u32 thread = wave * WAVE + row % ROWS * 16 + column, &word = cs[thread * 8 + row / ROWS];
        word = (word & ~field) | random_element(kind, mix(++drawn)) << shift;
        f64 sum = std::isnan(constant) ? decode(kind, word >> shift) : constant;
        sum = (neg_hi & 4 ? std::abs(sum) : sum) * (neg & 4 ? -1 : 1);
        for (u32 k = 0; k < 16; k++) sum += factors[0][row][k] * factors[1][column][k];
        if (clamp) sum = std::clamp<f64>(sum, INT32_MIN, INT32_MAX);
        // One active lane is enough for all to take part.
        want[thread * SUMS + row / ROWS] = MASKS[wave] ? (~word & ~field) | encode(kind, sum) << shift : ~word;
      }
  }
  Buffer<u32> a(as), b(bs), c(cs), d(want.size());
  Buffer<u64> active(std::vector<u64>(MASKS, MASKS + WAVES));
  char function = 0;
  void* arguments[] = {&function, &a.p, &b.p, &c.p, &active.p, &d.p};
  RUN((void)hipLaunchKernel(kernel, WAVES / 2, 2 * WAVE, arguments, 0, nullptr));
  expect(d.read(), want);
}

template <u32 WORDS, class F>
const void* kernel_of(F) {
  return (const void*)one_product<WORDS, F>;
}

#if WAVE == 32
#define UNDER_MASK(text) "v_cmp_ne_u32 vcc_lo, 0, %4\n s_and_saveexec_b32 s20, vcc_lo\n" text "\n s_mov_b32 exec_lo, s20"
#else
#define UNDER_MASK(text) "v_cmp_ne_u32 vcc, 0, %4\n s_and_saveexec_b64 s[20:21], vcc\n" text "\n s_mov_b64 exec, s[20:21]"
#endif

// The host's pass would check the operands against its own registers.
#if __HIP_DEVICE_COMPILE__
#define EXECUTE(text) \
  asm volatile(UNDER_MASK(text) : "+&v"(d) : "v"(a), "v"(b), "v"(c), "v"(active) : "vcc", "s20", "s21", "scc")
#else
#define EXECUTE(text)
#endif

#define INSTRUCTION(name, rest, ...)                                                                        \
  check(name " " rest, Meaning{__VA_ARGS__},                                                                \
        kernel_of<words(Meaning{__VA_ARGS__}.a)>([] __device__(Sums& d, auto a, auto b, Sums c, u32 active) { \
          EXECUTE("v_wmma_" name " %0, %1, %2, " rest);                                                     \
        }))

GROUP(instructions) {
  INSTRUCTION("f32_16x16x16_f16", "%3", F16, F16, F32);
  INSTRUCTION("f32_16x16x16_f16", "%3 neg_lo:[1,0,1] neg_hi:[0,1,0]", F16, F16, F32, 5, 2);
  INSTRUCTION("f32_16x16x16_f16", "-2.0", F16, F16, F32, 0, 0, false, false, -2);
  INSTRUCTION("f32_16x16x16_bf16", "%3", BF16, BF16, F32);
  INSTRUCTION("f32_16x16x16_bf16", "%3 neg_lo:[0,1,0] neg_hi:[1,1,1]", BF16, BF16, F32, 2, 7);
  INSTRUCTION("f16_16x16x16_f16", "%3", F16, F16, F16);
  INSTRUCTION("f16_16x16x16_f16", "%3 op_sel:[0,0,1] neg_lo:[0,0,1] neg_hi:[0,0,1]", F16, F16, F16, 4, 4, true);
  INSTRUCTION("f16_16x16x16_f16", "0.5 op_sel:[0,0,1]", F16, F16, F16, 0, 0, true, false, 0.5);
  INSTRUCTION("bf16_16x16x16_bf16", "%3 neg_lo:[0,0,1]", BF16, BF16, BF16, 4);
  INSTRUCTION("bf16_16x16x16_bf16", "%3 op_sel:[0,0,1]", BF16, BF16, BF16, 0, 0, true);
  INSTRUCTION("bf16_16x16x16_bf16", "4.0", BF16, BF16, BF16, 0, 0, false, false, 4);
  INSTRUCTION("i32_16x16x16_iu8", "%3", U8, U8, I32);
  INSTRUCTION("i32_16x16x16_iu8", "%3 neg_lo:[1,0,0]", I8, U8, I32);
  INSTRUCTION("i32_16x16x16_iu8", "-7 neg_lo:[0,1,0]", U8, I8, I32, 0, 0, false, false, -7);
  INSTRUCTION("i32_16x16x16_iu8", "%3 neg_lo:[1,1,0] clamp", I8, I8, I32, 0, 0, false, true);
  INSTRUCTION("i32_16x16x16_iu4", "%3 clamp", U4, U4, I32, 0, 0, false, true);
  INSTRUCTION("i32_16x16x16_iu4", "%3 neg_lo:[1,0,0] clamp", I4, U4, I32, 0, 0, false, true);
  INSTRUCTION("i32_16x16x16_iu4", "%3 neg_lo:[1,1,0]", I4, I4, I32);
}

// The builtins, each with its types for a lane's share of a factor and of the sums.
struct Halves {
  static constexpr Kind FACTORS = F16, RESULT = F32;
  using Factor = Vector<f16, 16>;
  using Total = Vector<f32, SUMS>;
  __device__ static Total add(Factor a, Factor b, Total c) { return WMMA(f32_16x16x16_f16)(a, b, c); }
};

struct Brains {
  static constexpr Kind FACTORS = BF16, RESULT = F32;
  using Factor = Vector<i16, 16>;
  using Total = Vector<f32, SUMS>;
  __device__ static Total add(Factor a, Factor b, Total c) { return WMMA(f32_16x16x16_bf16)(a, b, c); }
};

struct Bytes {
  static constexpr Kind FACTORS = I8, RESULT = I32;
  using Factor = Vector<i32, 4>;
  using Total = Vector<i32, SUMS>;
  __device__ static Total add(Factor a, Factor b, Total c) { return WMMA(i32_16x16x16_iu8)(true, a, true, b, c, false); }
};

// The result has ragged edges. Each wave makes a square of 2 by 2 tiles, and a block has 2 by 2 waves.
constexpr u32 HEIGHT = 90, LENGTH = 75, PADDED = 128, STEPS = 5;

// What happens to a tile's sums in a step, besides the product: most often nothing.
HD bool skips(u32 tile_row, u32 step) { return (tile_row + step) % 4 == 3; }
HD bool doubles(u32 tile_column, u32 step) { return tile_column % 3 == 1 && step == 2; }

// `a` has rows and `b` has columns, in pieces of 16 elements. An uneven product takes different paths
// in different waves, which the compiler takes for paths of single lanes.
template <class P, bool UNEVEN>
__global__ void __launch_bounds__(4 * WAVE)
    tiled_product(const typename P::Factor* a, const typename P::Factor* b, u32* d, u32 steps) {
  __shared__ typename P::Factor rows[64], columns[64];
  u32 lane = threadIdx.x % WAVE, wave = threadIdx.x / WAVE;
  u32 top = blockIdx.y * 64, left = blockIdx.x * 64, down = wave / 2 * 32, across = wave % 2 * 32;
  typename P::Total sums[2][2] = {};
  for (u32 step = 0; step < steps; step++) {
    if (threadIdx.x < 64) {
      rows[threadIdx.x] = a[(top + threadIdx.x) * steps + step];
      columns[threadIdx.x] = b[(left + threadIdx.x) * steps + step];
    }
    __syncthreads();
    for (u32 y = 0; y < 2; y++)
      for (u32 x = 0; x < 2; x++) {
        auto row = rows[down + 16 * y + lane % 16], column = columns[across + 16 * x + lane % 16];
        if (UNEVEN && doubles((left + across) / 16 + x, step)) sums[y][x] *= 2;
        if (!UNEVEN || !skips((top + down) / 16 + y, step)) sums[y][x] = P::add(row, column, sums[y][x]);
      }
    __syncthreads();
  }
  for (u32 y = 0; y < 2; y++)
    for (u32 x = 0; x < 2; x++)
      for (u32 n = 0; n < SUMS; n++) {
        u32 row = top + down + 16 * y + n * ROWS + lane / 16, column = left + across + 16 * x + lane % 16;
        if (row < HEIGHT && column < LENGTH) d[row * LENGTH + column] = as<u32>(+sums[y][x][n]);
      }
}

template <class P, bool UNEVEN>
void check_tiled(const char* name) {
  if (!cases::begin(name)) return;
  using Element = std::conditional_t<P::FACTORS == I8, u8, u16>;
  using Factor = typename P::Factor;
  constexpr u32 DEPTH = 16 * STEPS;
  auto matrix = [](u32 seed) {
    return tabulate(PADDED * DEPTH, [=](u32 i) { return Element(random_element(P::FACTORS, mix(2 * i + seed))); });
  };
  auto rows = matrix(0), columns = matrix(1);
  Buffer<Element> a(rows), b(columns);
  Buffer<u32> d(HEIGHT * LENGTH);
  RUN((tiled_product<P, UNEVEN><<<dim3(2, 2), 4 * WAVE>>>((Factor*)a.p, (Factor*)b.p, d.p, STEPS)));
  expect(d.read(), tabulate(d.n, [&](u32 i) {
           u32 row = i / LENGTH, column = i % LENGTH;
           f64 sum = 0;
           for (u32 k = 0; k < DEPTH; k++) {
             if (UNEVEN && k % 16 == 0 && doubles(column / 16, k / 16)) sum *= 2;
             if (UNEVEN && skips(row / 16, k / 16)) continue;
             sum += decode(P::FACTORS, rows[row * DEPTH + k]) * decode(P::FACTORS, columns[column * DEPTH + k]);
           }
           return encode(P::RESULT, sum);
         }));
}

GROUP(tiles) {
  check_tiled<Halves, false>("a tiled product of f16");
  check_tiled<Halves, true>("an uneven tiled product of f16");
  check_tiled<Brains, false>("a tiled product of bf16");
  check_tiled<Bytes, false>("a tiled product of i8");
  check_tiled<Bytes, true>("an uneven tiled product of i8");
}

// Each row of A is one number and then zeros, and B is all ones.
__global__ void spread_rows(const u16* firsts, f32* d) {
  Halves::Factor a = {as<f16>(firsts[threadIdx.x % 16])}, b = 1;
  Halves::Total sums = Halves::add(a, b, 0);
  for (u32 n = 0; n < SUMS; n++) d[(n * ROWS + threadIdx.x / 16) * 16 + threadIdx.x % 16] = sums[n];
}

CASE(denormals_infinities_and_nans_stay_in_their_rows) {
  std::vector<u16> firsts = {1, 0x8001, 0x3ff, 0x400, 0x7bff, 0x7c00, 0xfc00, 0x7e00, 0x3555, 0, 2, 3, 4, 5, 6, 7};
  Buffer<u16> in(firsts);
  Buffer<f32> d(256);
  RUN(spread_rows<<<1, WAVE>>>(in.p, d.p));
  auto got = d.read();
  auto plain = [](f32 x) { return std::isnan(x) ? NAN : x; };
  expect(tabulate(256, [&](u32 i) { return plain(got[i]); }),
         tabulate(256, [&](u32 i) { return plain(decode(F16, firsts[i / 16])); }));
}
