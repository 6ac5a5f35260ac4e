// Checks a function of three operands, `a`, `b` and `c`, against a model that runs on the host.
//
// A kernel holds several copies of the function, because a translator treats each differently:
// one on loaded operands, one under divergence, and the rest with constants for some operands.
#pragma once
#include "operands.h"

#ifndef COPIES
#define COPIES 5
#endif

// Whether each lane has its own operands, or each wave: then the compiler uses scalar registers.
enum Reach { PER_LANE = 1, UNIFORM = 2, BOTH = 3 };

// How far a float may be from the model's: either bound will do.
struct Tolerance {
  u64 ulps = 0;
  f64 absolute = 0;
  // Whether a zero must still have the right sign.
  bool signed_zeros = false;
};
constexpr Tolerance EXACT{};

// Set by a model whose answer for these operands is not promised.
inline bool unspecified;

template <class T>
T where(bool specified, T value) {
  unspecified |= !specified;
  return value;
}

struct Constants {
  bool is_set[3];
  u64 value[3];

  HD Operands over(Operands x) const {
    return {is_set[0] ? value[0] : x.a, is_set[1] ? value[1] : x.b, is_set[2] ? value[2] : x.c};
  }
};

constexpr Constants constants(u32 line, u32 copy, Format a, Format b, Format c) {
  u32 h = choose(SEED << 16 | line, copy);
  u32 set = copy < 2 ? 0 : copy == 2 ? 6 : 1 + (h >> 8) % 7;
  return {{(set & 1) != 0, (set & 2) != 0, (set & 4) != 0}, {edge(a, h >> 27), edge(b, h >> 22), edge(c, h >> 17)}};
}

// Copy 1 passes `c` through for these operands.
HD bool sits_out(u32 copy, u32 i) { return copy == 1 && i % 3 == 1; }

template <u32 Line, class A, class B, class C, u32 Copy = 0, class F>
__device__ void run_copies(F f, u32 i, Operands loaded, u64* out) {
  constexpr Constants fixed = constants(Line, Copy, FORMAT<A>, FORMAT<B>, FORMAT<C>);
  Operands x = fixed.over(loaded);
  using R = decltype(f(A(), B(), C()));
  out[Copy] = as<u64>(sits_out(Copy, i) ? as<R>(x.c) : f(as<A>(x.a), as<B>(x.b), as<C>(x.c)));
  if constexpr (Copy + 1 < COPIES) run_copies<Line, A, B, C, Copy + 1>(f, i, loaded, out);
}

template <u32 Line, Reach reach, class A, class B, class C, class F>
__global__ void operation(const Operands* __restrict__ in, u64* __restrict__ out, F f) {
  u32 i = reach == UNIFORM ? blockIdx.x : blockIdx.x * 64 + threadIdx.x;
  run_copies<Line, A, B, C>(f, i, in[i], out + i * COPIES);
}

inline f64 float_value(int bits, u64 x) { return bits == 16 ? as<f16>(x) : bits == 32 ? as<f32>(x) : as<f64>(x); }

inline u64 ulps_apart(int bits, u64 a, u64 b) {
  u64 size = ones(bits - 1);
  auto rank = [=](u64 x) { return x > size ? size - (x & size) : size + x; };
  return std::max(rank(a), rank(b)) - std::min(rank(a), rank(b));
}

inline bool agree(Format format, u64 got, u64 want, Tolerance tolerance) {
  if (got == want || !format.is_float) return got == want;
  if (format.count == 2) {
    format.count = 1;
    return agree(format, u16(got), u16(want), tolerance) && agree(format, got >> 16, want >> 16, tolerance);
  }
  u64 size = ones(format.bits - 1), inf = infinity(format.bits);
  if ((got & size) > inf || (want & size) > inf) return (got & size) > inf && (want & size) > inf;
  u64 ulps = ulps_apart(format.bits, got, want);
  if (ulps == 0 && tolerance.signed_zeros) return false;
  f64 distance = std::fabs(float_value(format.bits, got) - float_value(format.bits, want));
  return (tolerance.ulps && ulps <= tolerance.ulps) || distance < tolerance.absolute;
}

// An operation with its types erased, so that what follows is compiled once.
struct Operation {
  u32 line;
  Format result, a, b, c;
  Tolerance tolerance;
  u64 (*model)(Operands);
};

[[clang::noinline]] inline void check_kernel(const Operation& op, const void* kernel, Reach reach,
                                             std::vector<Operands> inputs = {}) {
  if (inputs.empty()) inputs = operands(op.a, op.b, op.c);
  Buffer<Operands> in(inputs);
  Buffer<u64> out(in.n * COPIES);
  char function = 0;
  void* arguments[] = {&in.p, &out.p, &function};
  u32 threads = reach == UNIFORM ? 1 : 64;
  RUN((void)hipLaunchKernel(kernel, in.n / threads, threads, arguments, 0, nullptr));
  auto got = out.read();
  u32 wrong = 0, compared = 0;
  u64 worst = 0;
  for (u32 copy = 0; copy < COPIES; copy++) {
    Constants fixed = constants(op.line, copy, op.a, op.b, op.c);
    for (u32 i = 0; i < in.n; i++) {
      Operands x = fixed.over(inputs[i]);
      unspecified = false;
      u64 want = sits_out(copy, i) ? x.c & ones(op.result.bits * op.result.count) : op.model(x);
      compared += !unspecified && copy == 0;
      if (unspecified || agree(op.result, got[i * COPIES + copy], want, op.tolerance)) continue;
      worst = std::max(worst, ulps_apart(op.result.bits, got[i * COPIES + copy], want));
      if (++wrong > 2) continue;
      cases::fail();
      std::printf("line %u, %s, copy %u: a=%#llx b=%#llx c=%#llx got %#llx, want %#llx\n", op.line,
                  reach == UNIFORM ? "uniform" : "per lane", copy, x.a, x.b, x.c, got[i * COPIES + copy], want);
    }
  }
  if (wrong > 2) std::printf("  and %u more, up to %llu steps apart\n", wrong - 2, worst);
  if (compared < 100) cases::fail(), std::printf("the model answers for only %u operands\n", compared);
}

template <class T>
constexpr const char* type_name() {
  return __PRETTY_FUNCTION__ + sizeof("const char *type_name() [T =");
}

[[clang::noinline]] inline bool begin_operation(const char* text, const char* type) {
  return cases::begin(std::string(text) + " [" + std::string(type, std::strcspn(type, "_]")) + "]");
}

template <u32 Line, Reach reach, class A, class B, class C, class Device>
void check_operation(const char* text, Tolerance tolerance, Device, u64 (*model)(Operands), Format result) {
  if (!begin_operation(text, type_name<A>())) return;
  Operation op{Line, result, FORMAT<A>, FORMAT<B>, FORMAT<C>, tolerance, model};
  if constexpr (reach & PER_LANE) check_kernel(op, (const void*)operation<Line, PER_LANE, A, B, C, Device>, PER_LANE);
  if constexpr (reach & UNIFORM) check_kernel(op, (const void*)operation<Line, UNIFORM, A, B, C, Device>, UNIFORM);
}

// `device` and the model, which comes last, are expressions that convert to `R`.
#define OPERATION(text, reach, tolerance, R, A, B, C, device, ...)           \
  check_operation<__LINE__, reach, A, B, C>(                                 \
      text, tolerance, [] __device__(A a, B b, C c) -> R { return device; }, \
      [] __host__(Operands x) {                                              \
        [[maybe_unused]] A a = as<A>(x.a);                                   \
        [[maybe_unused]] B b = as<B>(x.b);                                   \
        [[maybe_unused]] C c = as<C>(x.c);                                   \
        return as<u64>(R(__VA_ARGS__));                                      \
      },                                                                     \
      FORMAT<R>)

// The same expression on both sides.
#define SAME(R, T, ...) OPERATION(#__VA_ARGS__, BOTH, EXACT, R, T, T, T, (__VA_ARGS__), __VA_ARGS__)

// An expression for the device, and another for the host.
#define MODEL(R, T, device, ...) OPERATION(#device, PER_LANE, EXACT, R, T, T, T, device, __VA_ARGS__)

template <class T>
using Register = std::conditional_t<sizeof(T) == 8, u64, u32>;

// Vector assembly, with `a`, `b` and `c` in %1, %2 and %3. The result, %0, starts as `c`.
#define VECTOR_WITHIN(tolerance, R, A, B, C, text, ...)                                                \
  OPERATION(text, PER_LANE, tolerance, R, A, B, C, ({                                                  \
              auto d = as<Register<R>>(c);                                                             \
              asm volatile(text                                                                        \
                           : "+&v"(d)                                                                  \
                           : "v"(as<Register<A>>(a)), "v"(as<Register<B>>(b)), "v"(as<Register<C>>(c)) \
                           : "vcc", "s20", "s21", "v20", "v21", "scc");                                \
              as<R>(d);                                                                                \
            }),                                                                                        \
            __VA_ARGS__)
#define VECTOR_MIXED(...) VECTOR_WITHIN(EXACT, __VA_ARGS__)
#define VECTOR(T, ...) VECTOR_WITHIN(EXACT, T, T, T, T, __VA_ARGS__)

// What follows is shared by the models.

template <class T, class Wide>
HD T saturate(Wide x) {
  using Limits = std::numeric_limits<T>;
  return x != x ? 0 : x <= Wide(Limits::min()) ? Limits::min() : x >= Wide(Limits::max()) ? Limits::max() : T(x);
}

template <class T>
HD T least(T a, T b) {
  return a < b ? a : b;
}

template <class T>
HD T most(T a, T b) {
  return a < b ? b : a;
}

template <class T>
HD T median(T a, T b, T c) {
  return most(least(a, b), least(most(a, b), c));
}

// `width` bits from bit `offset` on, extended as `T` is.
template <class T>
T field(T x, u32 offset, u32 width) {
  u64 bits = u64(x >> offset) & ones(width);
  return std::is_signed_v<T> && width && width < 64 && bits >> (width - 1) ? bits | ~ones(width) : bits;
}

// The sum of `f(0)` to `f(n - 1)`.
template <class F>
i64 sum(int n, F f) {
  u64 total = 0;
  for (int i = 0; i < n; i++) total += f(i);
  return total;
}

// How many bits come before the first one that is set, or -1.
inline i32 first_set(u64 x, int bits, bool from_top) {
  for (int i = 0; i < bits; i++)
    if (x >> (from_top ? bits - 1 - i : i) & 1) return i;
  return -1;
}

// An operation on 16 bits leaves the other half of its register alone.
template <class Pair, class T>
Pair low(Pair old, T value) {
  return old.x = value, old;
}

template <class Pair, class T>
Pair high(Pair old, T value) {
  return old.y = value, old;
}

// The minimum and maximum of floats: a NaN loses, and -0 is less than +0.
inline f64 min_number(f64 a, f64 b) { return b != b || a < b || (a == b && std::signbit(a)) ? a : b; }
inline f64 max_number(f64 a, f64 b) { return -min_number(-a, -b); }

// Sums of `f16` products need up to 81 bits, and must be rounded only once.
inline f16 fma16(f16 a, f16 b, f16 c) {
  f64 product = f64(a) * f64(b), total = product + f64(c), part = total - product;
  f64 error = (product - (total - part)) + (f64(c) - part);
  if (std::isfinite(total) && error != 0 && !(as<u64>(total) & 1)) total = std::nextafter(total, error * INFINITY);
  return f16(total);
}
