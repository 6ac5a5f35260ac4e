// Every `float` and `double` function of AMD's device math library, against the host's `long double`.
//
// The first bound of each holds for all operands. It is OpenCL C's, which the library is written to
// meet, or that of the nearest function that OpenCL has. The second bound and its range are those
// of HIP's "math API" reference. Where a comment says that the library misses a bound or a special
// value, its bitcode does the same when compiled for x86.
#include "math_functions.h"

// A function and its `float` twin, whose name ends in one more "f". `T` is the type of each in turn.
#define TWINS_OF(R, B, single, twice, name, arguments, ...)  \
  {                                                       \
    using T = f32;                                        \
    FUNCTION(R, T, B, single, name##f arguments, __VA_ARGS__); \
  }                                                       \
  {                                                       \
    using T = f64;                                        \
    FUNCTION(R, T, B, twice, name arguments, __VA_ARGS__);   \
  }
#define EXACTLY(R, B, ...) TWINS_OF(R, B, (), (), __VA_ARGS__)
#define ANYWHERE(accuracy, ...) TWINS_OF(T, T, accuracy, accuracy, __VA_ARGS__)
// The bounds in ulps: anywhere, then for `float` and for `double` in the range.
#define WITHIN(anywhere, single, twice, range, ...) \
  TWINS_OF(T, T, (ulps(anywhere), ulps(single), LIST range), (ulps(anywhere), ulps(twice), LIST range), __VA_ARGS__)
#define UNARY(f, anywhere, single, twice, ...) WITHIN(anywhere, single, twice, ({__VA_ARGS__}), f, (a), f##l(x))

constexpr f80 PI = M_PIl, ROOT_2 = M_SQRT2l, HALF_ROOT_PI = 1 / M_2_SQRTPIl;

// What a function leaves in its last two arguments, or in its last one.
#define OUT(which, f, ...) ({ T out[2]; f(__VA_ARGS__, out, out + 1); out[which]; })
#define LAST(type, f, ...) ({ type out; f(__VA_ARGS__, &out); out; })

template <class T>
HD T* spare(T&& place) {
  return &place;
}

template <class T>
struct Four {
  T all[4];
};

template <class T>
HD Four<T> four(T a, T b, T c) {
  return {{a, b, c, b}};
}

GROUP(arithmetic) {
  EXACTLY(T, T, fabs, (a), fabsl(x));
  EXACTLY(T, T, copysign, (a, b), copysignl(x, y));
  EXACTLY(T, T, fdim, (a, b), std::fdim(a, b));
  EXACTLY(T, T, fma, (a, b, c), std::fma(a, b, c));
  EXACTLY(T, T, fmax, (a, b), max_number(a, b));
  EXACTLY(T, T, fmin, (a, b), min_number(a, b));
  EXACTLY(T, T, fmod, (a, b), fmodl(x, y));
  EXACTLY(T, T, remainder, (a, b), remainderl(x, y));
  EXACTLY(T, T, remquo, (a, b, spare(0)), remainderl(x, y));
  EXACTLY(T, T, sqrt, (a), std::sqrt(a));
  EXACTLY(T, T, nextafter, (a, b), where(a != b, std::nextafter(a, b)));
  FUNCTION(f32, f32, f32, (), fdividef(a, b), a / b);
  FUNCTION(f32, f32, f32, (), min(a, b) - max(b, c), f32(min_number(a, b)) - f32(max_number(b, c)));
  FUNCTION(f64, f64, f64, (), min(a, b) - max(b, c), min_number(a, b) - max_number(b, c));
  // Only three bits of the quotient are promised.
  FUNCTION(i32, f32, f32, (), LAST(int, remquof, a, b) % 8, where(std::isfinite(remainderl(x, y)), LAST(int, remquol, x, y) % 8));
  FUNCTION(i32, f64, f64, (), LAST(int, remquo, a, b) % 8, where(std::isfinite(remainderl(x, y)), LAST(int, remquol, x, y) % 8));
}

GROUP(parts) {
  EXACTLY(T, T, ceil, (a), ceill(x));
  EXACTLY(T, T, floor, (a), floorl(x));
  EXACTLY(T, T, trunc, (a), truncl(x));
  EXACTLY(T, T, round, (a), roundl(x));
  EXACTLY(T, T, rint, (a), rintl(x));
  EXACTLY(T, T, nearbyint, (a), rintl(x));
  EXACTLY(i64, T, lrint, (a), integer<i64>(rintl(x)));
  EXACTLY(i64, T, llrint, (a), integer<i64>(rintl(x)));
  EXACTLY(i64, T, lround, (a), integer<i64>(roundl(x)));
  EXACTLY(i64, T, llround, (a), integer<i64>(roundl(x)));
  EXACTLY(T, T, modf, (a, spare(T())), modfl(x, &y));
  FUNCTION(f32, f32, f32, (), LAST(f32, modff, a), truncl(x));
  FUNCTION(f64, f64, f64, (), LAST(f64, modf, a), truncl(x));
  EXACTLY(T, T, frexp, (a, spare(0)), frexpl(x, spare(0)));
  FUNCTION(i32, f32, f32, (), LAST(int, frexpf, a), where(std::isfinite(x), LAST(int, frexpl, x)));
  FUNCTION(i32, f64, f64, (), LAST(int, frexp, a), where(std::isfinite(x), LAST(int, frexpl, x)));
  EXACTLY(T, T, logb, (a), logbl(x));
  // C leaves the values for zero and NaN to the implementation.
  EXACTLY(i32, T, ilogb, (a), where(x != 0 && x == x, ilogbl(x)));
  EXACTLY(T, i32, ldexp, (a, b), ldexpl(x, b));
  EXACTLY(T, i32, scalbn, (a, b % 2200), ldexpl(x, b % 2200));
  EXACTLY(T, i32, scalbln, (a, b % 2200), ldexpl(x, b % 2200));
}

GROUP(classes) {
  EXACTLY(u8, T, __finite, (a) != 0, std::isfinite(x));
  EXACTLY(u8, T, __isinf, (a) != 0, std::isinf(x));
  EXACTLY(u8, T, __isnan, (a) != 0, std::isnan(x));
  EXACTLY(u8, T, __signbit, (a) != 0, std::signbit(a));
  EXACTLY(T, T, nan, (a < 0 ? "" : a < 1 ? "0x1f" : a < 2 ? "017" : "12"), NAN);
}

// The library loses the sign of some zeros.
f80 unless_minus_zero(f80 x) { return where(x != 0 || !std::signbit(x), x); }

GROUP(powers) {
  UNARY(exp, 3, 1, 1, -10, 10);
  UNARY(exp2, 3, 1, 1, -10, 10);
  UNARY(exp10, 3, 1, 1, -4, 4);
  WITHIN(3, 1, 1, ({-10, 10}), expm1, (a), expm1l(unless_minus_zero(x)));
  UNARY(log, 3, 2, 1, 1e-6, 1e6);
  UNARY(log2, 3, 1, 1, 1e-6, 1e6);
  UNARY(log10, 3, 2, 1, 1e-6, 1e6);
  WITHIN(2, 1, 1, ({-0.9, 10}), log1p, (a), log1pl(unless_minus_zero(x)));
  UNARY(cbrt, 2, 2, 1, -100, 100);
  WITHIN(2, 1, 1, ({-100, 100}), rcbrt, (a), 1 / cbrtl(x));
  WITHIN(2, 1, 1, ({0.01, 100}), rsqrt, (a), 1 / sqrtl(x));
  WITHIN(16, 1, 1, ({-4, 4}, {-2, 2}), pow, (a, b), powl(x, y));
  TWINS_OF(T, i32, (ulps(16), ulps(1), {-10, 10}, {-4, 4}), (ulps(16), ulps(1), {-10, 10}, {-4, 4}), powi, (a, b), powl(x, y));
}

f80 length(f80 x, f80 y, f80 z, f80 w = 0) { return hypotl(hypotl(x, y), hypotl(z, w)); }

// `norm` and `rnorm` sum plain squares, which must not overflow or underflow.
f80 plain(f80 length) { return where(length > 1e-15 && length < 1e15, length); }

GROUP(norms) {
  WITHIN(4, 1, 1, ({-10, 10}, {0, 10}), hypot, (a, b), hypotl(x, y));
  WITHIN(4, 1, 1, ({-100, 100}, {-10, 100}), rhypot, (a, b), 1 / hypotl(x, y));
  WITHIN(4, 1, 1, ({-10, 10}), norm3d, (a, b, c), length(x, y, z));
  WITHIN(4, 2, 2, ({-10, 10}), norm4d, (a, b, c, b), length(x, y, z, y));
  WITHIN(4, 1, 1, ({-10, 10}), rnorm3d, (a, b, c), 1 / length(x, y, z));
  // In `double`, this misses the documented 1 ulp on NVIDIA, whose first guess at the root differs.
  WITHIN(4, 2, 2, ({-10, 10}), rnorm4d, (a, b, c, b), 1 / length(x, y, z, y));
  ANYWHERE((ulps(4)), norm, (4, four(a, b, c).all), plain(length(x, y, z, y)));
  ANYWHERE((ulps(4)), rnorm, (3, four(a, b, c).all), 1 / plain(length(x, y, z)));
}

// The reduction is exact, so these are right near every zero.
f80 sinpil(f80 x) {
  f80 r = remainderl(x, 2);
  return sinl(PI * (r > 0.5 ? 1 - r : r < -0.5 ? -1 - r : r));
}
f80 cospil(f80 x) { return sinl(PI * (0.5 - fabsl(remainderl(x, 2)))); }

GROUP(trigonometry) {
  UNARY(sin, 4, 1, 1, -M_PI, M_PI);
  UNARY(cos, 4, 1, 1, -M_PI, M_PI);
  // The library's `tanf` and `atan2f` miss HIP's 1 ulp.
  UNARY(tan, 5, 2, 1, -1.47 * M_PI, 1.47 * M_PI);
  UNARY(asin, 4, 2, 1, -1, 1);
  UNARY(acos, 4, 1, 1, -1, 1);
  UNARY(atan, 5, 2, 1, -10, 10);
  WITHIN(6, 2, 1, ({-4, 4}, {-2, 2}), atan2, (a, b), atan2l(x, y));
  UNARY(sinh, 4, 1, 1, -5, 5);
  UNARY(cosh, 4, 1, 1, -5, 5);
  UNARY(tanh, 5, 2, 1, -5, 5);
  UNARY(asinh, 4, 1, 1, -10, 10);
  UNARY(acosh, 4, 1, 1, 1, 100);
  UNARY(atanh, 5, 1, 1, -0.9, 0.9);
  // The library gives their zeros either sign.
  ANYWHERE(({4}, ulps(2), {-0.625, 0.625}), sinpi, (a), sinpil(x));
  TWINS_OF(T, T, ({4}, ulps(1), {-0.3, 0.3}), ({4}, ulps(2), {-0.3, 0.3}), cospi, (a), cospil(x));
}

// A function that gives a sine and a cosine. The sign of `b` picks one.
#define PAIR(type, f, bound, limit, sine, cosine) \
  {                                               \
    using T = type;                               \
    FUNCTION(T, T, T, ({4}, ulps(bound), {-limit, limit}), OUT(b < 0, f, a), y < 0 ? cosine(x) : sine(x)); \
  }

GROUP(pairs) {
  PAIR(f32, sincosf, 1, 3, sinl, cosl);
  PAIR(f64, sincos, 1, 3, sinl, cosl);
  PAIR(f32, sincospif, 2, 0.3, sinpil, cospil);
  PAIR(f64, sincospi, 2, 0.3, sinpil, cospil);
}

f80 erfcxl(f80 x) {
  if (!(x > 10)) return expl(x * x) * erfcl(x);
  f80 fraction = x;
  for (int k = 40; k > 0; k--) fraction = x + k / 2.0L / fraction;
  return 1 / (2 * HALF_ROOT_PI * fraction);
}

f80 erfcinvl(f80 y);

// Both inverses are by Newton's method, each where it is well conditioned.
f80 erfinvl(f80 y) {
  if (fabsl(y) > 0.5) return copysignl(erfcinvl(1 - fabsl(y)), y);
  f80 x = y * HALF_ROOT_PI;
  for (int i = 0; i < 6 && y != 0; i++) x -= (erfl(x) - y) * expl(x * x) * HALF_ROOT_PI;
  return x;
}

f80 erfcinvl(f80 y) {
  if (y > 1.5) return -erfcinvl(2 - y);
  if (y >= 0.5) return erfinvl(1 - y);
  f80 x = sqrtl(-logl(y));
  for (int i = 0; i < 8 && y > 0; i++) x += logl(erfcl(x) / y) * erfcxl(x) * HALF_ROOT_PI;
  return x;
}

// The modified Bessel function of order 0 or 1, from its series.
f80 bessel_i(int order, f80 x) {
  if (fabsl(x) > 800) return order ? x * INFINITY : INFINITY;
  f80 term = order ? x / 2 : 1, total = term;
  for (int k = 1; fabsl(term) > fabsl(total) * 1e-22; k++) total += term *= x * x / (4 * k * (k + order));
  return total;
}

GROUP(error_functions) {
  UNARY(erf, 16, 4, 4, -4, 4);
  UNARY(erfc, 16, 2, 2, -4, 4);
  UNARY(erfcx, 16, 5, 5, -2, 2);
  // HIP states no bounds for the rest.
  WITHIN(16, 16, 16, ({-1, 1}), erfinv, (a), erfinvl(x));
  WITHIN(16, 16, 16, ({0, 2}), erfcinv, (a), erfcinvl(x));
  WITHIN(16, 16, 16, ({-12, 6}), normcdf, (a), erfcl(-x / ROOT_2) / 2);
  WITHIN(16, 16, 16, ({0, 1}), normcdfinv, (a), -ROOT_2 * erfcinvl(2 * x));
}

GROUP(gamma) {
  // The library's `tgammaf` misses HIP's 6 ulps and OpenCL's 16, and underflows early.
  TWINS_OF(T, T, ({48, 1e-33}, ulps(8), {0.5, 15}), (ulps(16), ulps(6), {0.5, 15}), tgamma, (a), tgammal(x));
  // No relative bound can hold near its zeros, which lie between the negative integers.
  TWINS_OF(T, T, ({16, 1e-5}, ulps(4), {0.5, 20}), ({16, 2e-14}, ulps(2), {0.5, 20}), lgamma, (a), lgammal(x));
}

// HIP states no bounds for these. Those that oscillate get an absolute one too.
#define BESSEL(...) TWINS_OF(T, T, ({16, 2e-6}, {16, 2e-6}, {0, 40}), ({16, 4e-15}, {16, 4e-15}, {0, 40}), __VA_ARGS__)

GROUP(bessel) {
  BESSEL(j0, (a), j0l(x));
  BESSEL(j1, (a), j1l(x));
  BESSEL(y0, (a), y0l(x));
  BESSEL(y1, (a), y1l(x));
  // The header's forward recurrence is stable only above the order.
  BESSEL(jn, (b < 0 ? 2 : 5, a), where(fabsl(x) > 5, jnl(y < 0 ? 2 : 5, x)));
  BESSEL(yn, (b < 0 ? 2 : 5, a), where(x > 1e-3, ynl(y < 0 ? 2 : 5, x)));
  WITHIN(16, 16, 16, ({-80, 80}), cyl_bessel_i0, (a), bessel_i(0, x));
  // In `double`, the library takes the root of a large negative operand.
  WITHIN(16, 16, 16, ({-8, 80}), cyl_bessel_i1, (a), where(sizeof(T) == 4 || x > -8, bessel_i(1, x)));
}
