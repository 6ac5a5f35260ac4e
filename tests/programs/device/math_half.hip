// Every arithmetic function of `__half` and `__hip_bfloat16`, and of their pairs. Each runs on every
// value of its first operand.
#include "math_functions.h"
// These need the runtime's header first.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

// Operands are the bits of either type. Results are widened to `Result`.
struct Half {
  using One = __half;
  using Two = __half2;
  using Operand = f16;
  using Result = f16;
  static constexpr u64 ULP = 1;
  __device__ static One in(f16 x) { return __ushort_as_half(as<u16>(x)); }
  __device__ static f16 out(One x) { return as<f16>(__half_as_ushort(x)); }
  __device__ static Two two(One low, One high) { return __halves2half2(low, high); }
  static f80 value(f16 x) { return wide(x); }
  static f16 round(f80 x) { return f16(x); }
};

struct Brain {
  using One = __hip_bfloat16;
  using Two = __hip_bfloat162;
  using Operand = i16;
  using Result = f32;
  static constexpr u64 ULP = 1 << 16;
  __device__ static One in(i16 x) { return __short_as_bfloat16(x); }
  __device__ static f32 out(One x) { return as<f32>(u32(__bfloat16_as_ushort(x)) << 16); }
  __device__ static Two two(One low, One high) { return __halves2bfloat162(low, high); }
  static f80 value(i16 x) { return as<f32>(u32(x) << 16); }
  static f32 round(f80 x) {
    if (!std::isnormal(x)) return x;
    f80 step = ldexpl(1, std::max(ilogbl(x), -126) - 7);
    return rintl(x / step) * step;
  }
};

// A function of pairs is checked in one half, which varies. The other holds another operand.
template <class T>
HD bool is_high(T a, T b) {
  return mix(as<u32>(a) << 16 | as<u32>(b)) & 1;
}

template <class K, class T>
__device__ typename K::Two pair(bool high, T x, T other) {
  return K::two(K::in(high ? other : x), K::in(high ? x : other));
}

// In `device`, `p`, `q` and `r` are the operands as `K::One`, and `P`, `Q` and `R` as `K::Two`.
#define CHECK(Out, accuracy, device, ...)                                                           \
  check_function<Out, typename K::Operand, typename K::Operand>(                                    \
      __LINE__, #device, accuracy,                                                                  \
      [] __device__(typename K::Operand a, typename K::Operand b, typename K::Operand c) -> Out {   \
        bool high = is_high(a, b);                                                                  \
        [[maybe_unused]] auto p = K::in(a), q = K::in(b), r = K::in(c);                             \
        [[maybe_unused]] auto P = pair<K>(high, a, c), Q = pair<K>(high, b, a), R = pair<K>(high, c, b); \
        [[maybe_unused]] auto half = [=](auto two) { return K::out(high ? two.y : two.x); };        \
        return device;                                                                              \
      },                                                                                            \
      [] __host__(Operands in) {                                                                    \
        using T = typename K::Operand;                                                              \
        [[maybe_unused]] T a = as<T>(in.a), b = as<T>(in.b), c = as<T>(in.c);                       \
        [[maybe_unused]] f80 x = K::value(a), y = K::value(b), z = K::value(c);                     \
        [[maybe_unused]] bool high = is_high(a, b);                                                 \
        return as<u64>(Out(__VA_ARGS__));                                                           \
      })

#define ONE(bound, device, ...) CHECK(typename K::Result, Accuracy{ulps(bound * K::ULP)}, K::out(device), K::round(__VA_ARGS__))
#define TWO(bound, device, ...) CHECK(typename K::Result, Accuracy{ulps(bound * K::ULP)}, half(device), K::round(__VA_ARGS__))
#define TEST(device, ...) CHECK(u8, Accuracy{}, (device) != 0, __VA_ARGS__)

#define UNARY(bound, f, ...)        \
  ONE(bound, h##f(p), __VA_ARGS__); \
  TWO(bound, h2##f(P), __VA_ARGS__)

#define BINARY(f, suffix, ...)                   \
  ONE(0, __h##f##suffix(p, q), __VA_ARGS__);     \
  TWO(0, __h##f##2##suffix(P, Q), __VA_ARGS__)

// HIP states no bounds for these types. These are OpenCL's for `half`.
template <class K>
void library() {
  UNARY(0, ceil, ceill(x));
  UNARY(0, floor, floorl(x));
  UNARY(0, trunc, truncl(x));
  UNARY(0, rint, rintl(x));
  UNARY(2, sin, sin(f64(x)));
  UNARY(2, cos, cos(f64(x)));
  UNARY(2, exp, exp(f64(x)));
  UNARY(2, exp2, exp2(f64(x)));
  UNARY(2, exp10, exp10(f64(x)));
  UNARY(2, log, log(f64(x)));
  UNARY(2, log2, log2(f64(x)));
  UNARY(2, log10, log10(f64(x)));
  UNARY(1, rcp, 1 / x);
  UNARY(1, sqrt, sqrtl(x));
  UNARY(1, rsqrt, 1 / sqrtl(x));
  BINARY(add, , x + y);
  BINARY(sub, , x - y);
  BINARY(mul, , x * y);
  BINARY(add, _rn, x + y);
  BINARY(sub, _rn, x - y);
  BINARY(mul, _rn, x * y);
  ONE(1, __hdiv(p, q), x / y);
  TWO(1, __h2div(P, Q), x / y);
  // That of `__hip_bfloat16` is rounded to `float` on the way.
  ONE((K::ULP > 1), __hfma(p, q, r), fmal(x, y, z));
  TWO((K::ULP > 1), __hfma2(P, Q, R), fmal(x, y, z));
  ONE(0, __habs(p), fabsl(x));
  TWO(0, __habs2(P), fabsl(x));
  ONE(0, __hneg(p), -x);
  TWO(0, __hneg2(P), -x);
  ONE(0, __hmax(p, q), where(x != y, max_number(x, y)));
  ONE(0, __hmin(p, q), where(x != y, min_number(x, y)));
  TEST(__hisinf(p), std::isinf(x));
  TEST(__hisnan(p), std::isnan(x));
  CHECK(f32, Accuracy{}, high ? __high2float(P) : __low2float(P), x);
  TWO(0, __lowhigh2highlow(P), z);
}

// With a NaN, AMD's "ordered" tests for inequality and its "unordered" tests of both halves do not
// do what their names say.
bool numbers(f80 x, f80 y, f80 z = 0) { return !std::isnan(x) && !std::isnan(y) && !std::isnan(z); }

// AMD's `__hgt2` and `__hisnan2` of `__hip_bfloat162` always give 1 in the high half.
template <class K>
bool is_stuck(const std::string& test) {
  return std::is_same_v<K, Brain> && (test == "gt" || test == "isnan");
}

#define COMPARISON(f, op)                                                       \
  TEST(__h##f(p, q), where(numbers(x, y) || !(x op y), x op y));                \
  TEST(__h##f##u(p, q), !numbers(x, y) || x op y);                              \
  TEST(__hb##f##2(P, Q), where(numbers(x, y, z), x op y && z op x));            \
  TEST(__hb##f##u2(P, Q), where(numbers(x, y, z) && (x op y) == (z op x), x op y)); \
  TWO(0, __h##f##2(P, Q), where((numbers(x, y) || !(x op y)) && !(is_stuck<K>(#f) && high), x op y))

template <class K>
void comparisons() {
  COMPARISON(eq, ==);
  COMPARISON(ne, !=);
  COMPARISON(lt, <);
  COMPARISON(le, <=);
  COMPARISON(gt, >);
  COMPARISON(ge, >=);
  TWO(0, __hisnan2(P), where(!(is_stuck<K>("isnan") && high), std::isnan(x)));
}

GROUP(both_types) { library<Half>(), library<Brain>(), comparisons<Half>(), comparisons<Brain>(); }

f80 saturated(f80 x) { return where(x == x && fabsl(x) > 0x1p-24, median<f80>(x, 0, 1)); }

#define UNORDERED(f, op) TWO(0, __h##f##u2(P, Q), !numbers(x, y) || x op y)

GROUP(half_only) {
  using K = Half;
  BINARY(add, _sat, saturated(x + y));
  BINARY(sub, _sat, saturated(x - y));
  BINARY(mul, _sat, saturated(x * y));
  ONE(0, __hfma_sat(p, q, r), saturated(fmal(x, y, z)));
  TWO(0, __hfma2_sat(P, Q, R), saturated(fmal(x, y, z)));
  ONE(0, __hmax_nan(p, q), where(x != y, numbers(x, y) ? max_number(x, y) : NAN));
  ONE(0, __hmin_nan(p, q), where(x != y, numbers(x, y) ? min_number(x, y) : NAN));
  TEST(half(__hisinf2(P)), std::isinf(x));
  UNORDERED(eq, ==);
  UNORDERED(ne, !=);
  UNORDERED(lt, <);
  UNORDERED(le, <=);
  UNORDERED(gt, >);
  UNORDERED(ge, >=);
  // The library saturates, whatever the last argument says.
  CHECK(f32, (Accuracy{{2, 1e-7}}), amd_mixed_dot(P, P, 0.125f, true), saturated(x * x + z * z + 0.125));
}

// AMD's conversions between `__half` and integers ignore their suffix: they truncate one way, and
// round to nearest the other.
#define EACH_SUFFIX(check, ...) \
  check(_rn, __VA_ARGS__);      \
  check(_rz, __VA_ARGS__);      \
  check(_ru, __VA_ARGS__);      \
  check(_rd, __VA_ARGS__)
#define INTEGER(suffix, T, name)                                   \
  CHECK(T, Accuracy{}, __half2##name##suffix(p), integer<T>(truncl(x))); \
  FUNCTION(f16, T, T, (), K::out(__##name##2half##suffix(a)), x)

#define FROM_FLOAT(device, ...) FUNCTION(K::Result, f32, f32, (), K::out(device), __VA_ARGS__)

GROUP(half_conversions) {
  using K = Half;
  EACH_SUFFIX(INTEGER, i16, short);
  EACH_SUFFIX(INTEGER, u16, ushort);
  EACH_SUFFIX(INTEGER, i32, int);
  EACH_SUFFIX(INTEGER, u32, uint);
  EACH_SUFFIX(INTEGER, i64, ll);
  EACH_SUFFIX(INTEGER, u64, ull);
  FROM_FLOAT(__float2half(a), x);
  FROM_FLOAT(__float2half_rn(a), x);
  FROM_FLOAT(__float2half_rz(a), rounded<f16>(TO_ZERO, x));
  FROM_FLOAT(__float2half_ru(a), rounded<f16>(UP, x));
  FROM_FLOAT(__float2half_rd(a), rounded<f16>(DOWN, x));
  FROM_FLOAT(__high2half(__float2half2_rn(a)), x);
  FROM_FLOAT(__high2half(__floats2half2_rn(a, b)), y);
  FROM_FLOAT(__low2half(__float22half2_rn(make_float2(a, b))), x);
  CHECK(f32, Accuracy{}, __half2float(p), x);
  CHECK(f32, Accuracy{}, __half22float2(P).y, high ? x : z);
  ONE(0, __short_as_half(__half_as_short(p)), x);
  TWO(0, __half2half2(p), x);
  TWO(0, make_half2(p, q), high ? y : x);
  TWO(0, high ? __high2half2(P) : __low2half2(P), x);
  TWO(0, high ? __highs2half2(P, Q) : __lows2half2(P, Q), high ? y : x);
}

GROUP(brain_only) {
  using K = Brain;
  TWO(0, __hmax2(P, Q), where(x != y, max_number(x, y)));
  TWO(0, __hmin2(P, Q), where(x != y, min_number(x, y)));
  FROM_FLOAT(__float2bfloat16(a), K::round(x));
  FROM_FLOAT(__high2bfloat16(__float22bfloat162_rn(make_float2(a, b))), K::round(y));
  FROM_FLOAT(__low2bfloat16(__float22bfloat162_rn(make_float2(a, b))), K::round(x));
  // These two may be rounded to `float` on the way.
  FUNCTION(f32, f64, f64, (ulps(K::ULP)), K::out(__double2bfloat16(a)), K::round(x));
  FUNCTION(f32, i32, i32, (ulps(K::ULP)), K::out(__int2bfloat16_rn(a)), K::round(x));
  CHECK(f32, Accuracy{}, __bfloat162float(p), x);
  CHECK(f32, Accuracy{}, __bfloat1622float2(P).y, high ? x : z);
  ONE(0, __ushort_as_bfloat16(__bfloat16_as_short(p)), x);
  TWO(0, __bfloat162bfloat162(p), x);
  TWO(0, high ? __high2bfloat162(P) : __low2bfloat162(P), x);
  TWO(0, high ? __highs2bfloat162(P, Q) : __lows2bfloat162(P, Q), high ? y : x);
}
