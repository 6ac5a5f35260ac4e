// Mathematics. What the hardware lacks is summed as a series in double precision, and the float
// forms round that result. This favours brevity over speed.

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

// An integer argument counts as a double.
template <class T> struct __rtc_real { using type = decltype(T() + 0.0); };
template <> struct __rtc_real<float> { using type = float; };
#define __RTC_REAL(T) typename __rtc_real<T>::type
#define __RTC_COMMON decltype(__RTC_REAL(A)() + __RTC_REAL(B)())

#define __RTC_UNARY(name, of_float, of_double)                          \
  __RTC float name##f(float x) { return of_float(x); }                  \
  __RTC float name(float x) { return name##f(x); }                      \
  __RTC double name(double x) { return of_double(x); }                  \
  template <class T, class = decltype(T() % 1)> __RTC double name(T x) { return name(double(x)); }
#define __RTC_BINARY(name, of_float, of_double)                         \
  __RTC float name##f(float x, float y) { return of_float(x, y); }      \
  __RTC float name(float x, float y) { return name##f(x, y); }          \
  __RTC double name(double x, double y) { return of_double(x, y); }     \
  template <class A, class B> __RTC __RTC_COMMON name(A x, B y) {       \
    using T = __RTC_COMMON;                                             \
    return name(T(x), T(y));                                            \
  }
#define __RTC_BUILTIN(form, name) form(name, __builtin_##name##f, __builtin_##name)
__RTC_BUILTIN(__RTC_UNARY, fabs)
__RTC_BUILTIN(__RTC_UNARY, sqrt)
__RTC_BUILTIN(__RTC_UNARY, floor)
__RTC_BUILTIN(__RTC_UNARY, ceil)
__RTC_BUILTIN(__RTC_UNARY, trunc)
__RTC_BUILTIN(__RTC_UNARY, round)
__RTC_BUILTIN(__RTC_UNARY, rint)
__RTC_BUILTIN(__RTC_UNARY, nearbyint)
__RTC_BUILTIN(__RTC_BINARY, fmin)
__RTC_BUILTIN(__RTC_BINARY, fmax)
__RTC_BUILTIN(__RTC_BINARY, copysign)

__RTC float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__RTC float fma(float a, float b, float c) { return fmaf(a, b, c); }
__RTC double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
__RTC float ldexpf(float x, int n) { return __builtin_ldexpf(x, n); }
__RTC double ldexp(double x, int n) { return __builtin_ldexp(x, n); }
__RTC float frexpf(float x, int* n) { return __builtin_frexpf(x, n); }
__RTC double frexp(double x, int* n) { return __builtin_frexp(x, n); }
template <class T> __RTC bool isnan(T x) { return __builtin_isnan(x); }
template <class T> __RTC bool isinf(T x) { return __builtin_isinf(x); }
template <class T> __RTC bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> __RTC bool signbit(T x) { return __builtin_signbit(x); }

template <class T> __RTC T abs(T x) { return x < 0 ? -x : x; }
__RTC float abs(float x) { return fabs(x); }
__RTC double abs(double x) { return fabs(x); }
// A comparison with NaN is false, and then the other operand is the answer.
template <class A, class B> constexpr auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B> constexpr auto max(A a, B b) -> decltype(a + b) { return a < b || a != a ? b : a; }

namespace __rtc {

// Each constant's nearest double, and what that leaves.
constexpr double LN2 = 0.6931471805599453, LN2_REST = 2.3190468138462996e-17;
constexpr double HALF_PI = 1.5707963267948966, HALF_PI_REST = 6.123233995736766e-17;
constexpr double LN10 = 2.302585092994046, LN10_REST = -2.1707562233822494e-16;
constexpr double ROOT_PI = 1.772453850905516;

// e^x - 1, for |x| up to ln(2) / 2.
__RTC double small_expm1(double x) {
  double sum = 0;
#pragma unroll
  for (int n = 14; n > 0; n--) sum = fma(sum, x, x) * (1.0 / n);
  return sum;
}

// e^(x + rest), where rest is tiny.
__RTC double exp(double x, double rest = 0) {
  if (!(fabs(x) < 800)) return x < 0 ? 0 : x * INFINITY;
  double k = rint(x / LN2);
  return ldexp(1 + small_expm1(fma(-k, LN2, x) + fma(-k, LN2_REST, rest)), int(k));
}
__RTC double exp_of_product(double x, double y, double y_rest) {
  double product = x * y;
  return exp(product, fma(x, y, -product) + x * y_rest);
}
__RTC double exp2(double x) { return x == rint(x) && fabs(x) < 2000 ? ldexp(1.0, int(x)) : exp_of_product(x, LN2, LN2_REST); }
__RTC double exp10(double x) { return exp_of_product(x, LN10, LN10_REST); }
__RTC double expm1(double x) { return fabs(x) < 0.34 ? small_expm1(x) : exp(x) - 1; }

// s + q s / 3 + q^2 s / 5 ...: atanh(s) if q is s^2, and atan(s) if it is -s^2. |s| is below 0.2.
__RTC double odd_series(double s, double q) {
  double sum = 0;
#pragma unroll
  for (int n = 23; n > 1; n -= 2) sum = (sum + 1.0 / n) * q;
  return fma(s, sum, s);
}

// log(x) * scale, where per_octave is log(2) * scale.
__RTC double scaled_log(double x, double scale, double per_octave) {
  if (!(x > 0) || isinf(x)) return x == 0 ? -INFINITY : x > 0 ? x : NAN;
  int octaves;
  double m = frexp(x, &octaves);
  if (m < 0.7071) m *= 2, octaves--;
  double s = (m - 1) / (m + 1);
  return fma(double(octaves), per_octave, 2 * scale * odd_series(s, s * s));
}
__RTC double log(double x) { return scaled_log(x, 1, LN2); }
__RTC double log2(double x) { return scaled_log(x, 1 / LN2, 1); }
__RTC double log10(double x) { return scaled_log(x, 1 / LN10, LN2 / LN10); }
__RTC double log1p(double x) {
  double u = 1 + x;
  return u == 1 || x == INFINITY ? x : log(u) * (x / (u - 1));
}

__RTC double pow(double x, double y) {
  if (x == 1 || y == 0 || (x == -1 && isinf(y))) return 1;
  bool whole = y == rint(y), odd = whole && y / 2 != rint(y / 2);
  if (x < 0 && !whole && !isinf(x)) return NAN;
  double size = 1, factor = fabs(x);
  // Small whole powers are exact wherever they can be.
  if (whole && y > 0 && y <= 64) {
    for (int n = int(y); n; n >>= 1, factor *= factor) size *= n & 1 ? factor : 1;
  } else {
    size = exp2(y * log2(factor));
  }
  return odd ? copysign(size, x) : size;
}
__RTC double cbrt(double x) {
  if (x == 0 || !isfinite(x)) return x;
  double root = copysign(exp(log(fabs(x)) / 3), x);
  return root - (root - x / (root * root)) / 3;
}
__RTC double rsqrt(double x) { return 1 / sqrt(x); }
__RTC double hypot(double x, double y) {
  if (isinf(x) || isinf(y)) return INFINITY;
  int scale;
  frexp(fmax(fabs(x), fabs(y)), &scale);
  x = ldexp(x, -scale), y = ldexp(y, -scale);
  return ldexp(sqrt(fma(x, x, y * y)), scale);
}
__RTC double fmod(double x, double y) {
  if (y == 0 || isnan(y) || !isfinite(x)) return NAN;
  double rest = fabs(x), divisor = fabs(y);
  while (rest >= divisor) {
    int high, low;
    bool is_short = frexp(rest, &high) < frexp(divisor, &low);
    rest -= ldexp(divisor, high - low - is_short);
  }
  return copysign(rest, x);
}

// sin(x + quarters * pi / 2). Beyond 2^50, x is first reduced by a rounded 2 pi.
__RTC double turned_sin(double x, int quarters) {
  if (fabs(x) > 1125899906842624.0) x = fmod(x, 4 * HALF_PI);
  if (isnan(x) || (x == 0 && quarters == 0)) return x;
  double k = rint(x / HALF_PI), r = fma(-k, HALF_PI_REST, fma(-k, HALF_PI, x)), sine = 1, cosine = 1;
#pragma unroll
  for (int n = 20; n > 0; n -= 2) {
    sine = fma(sine * (-1.0 / (n * (n + 1))), r * r, 1.0);
    cosine = fma(cosine * (-1.0 / (n * (n - 1))), r * r, 1.0);
  }
  quarters += int(k - 4 * floor(k / 4));
  double size = quarters & 1 ? cosine : sine * r;
  return quarters & 2 ? -size : size;
}
__RTC double sin(double x) { return turned_sin(x, 0); }
__RTC double cos(double x) { return turned_sin(x, 1); }
__RTC double tan(double x) { return sin(x) / cos(x); }

__RTC double atan2(double y, double x) {
  if (isnan(x) || isnan(y)) return x + y;
  double a = fabs(x), b = fabs(y), t = b == 0 ? 0 : a == b ? 1 : fmin(a, b) / fmax(a, b);
  for (int halvings = 0; halvings < 2; halvings++) t /= 1 + sqrt(fma(t, t, 1.0));
  double angle = 4 * odd_series(t, -t * t);
  if (b > a) angle = HALF_PI - angle;
  return copysign(signbit(x) ? 2 * HALF_PI - angle : angle, y);
}
__RTC double atan(double x) { return atan2(x, 1); }
__RTC double asin(double x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
__RTC double acos(double x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

__RTC double cosh(double x) { return exp(fabs(x)) / 2 + exp(-fabs(x)) / 2; }
__RTC double sinh(double x) { return (expm1(x) - expm1(-x)) / 2; }
__RTC double tanh(double x) {
  double e = expm1(-2 * fabs(x));
  return copysign(e / (e + 2), x);
}

// A series serves below 2, and a continued fraction from there on.
__RTC double small_erf(double x) {
  double sum = 1;
  for (int n = 71; n > 1; n -= 2) sum = fma(sum, 2 * x * x / n, 1.0);
  return 2 / ROOT_PI * x * sum * exp_of_product(-x, x, 0);
}
__RTC double large_erfc(double x) {
  double fraction = x;
  for (int n = 64; n > 0; n--) fraction = x + 0.5 * n / fraction;
  return exp_of_product(-x, x, 0) / (ROOT_PI * fraction);
}
__RTC double erf(double x) { return fabs(x) < 2 ? small_erf(x) : copysign(1 - large_erfc(fabs(x)), x); }
__RTC double erfc(double x) { return x < 2 ? 1 - erf(x) : large_erfc(x); }

}  // namespace __rtc

#define __RTC_DOUBLE_ONLY(name) __RTC_UNARY(name, __builtin_##name##f, __rtc::name)
__RTC_DOUBLE_ONLY(exp)
__RTC_DOUBLE_ONLY(exp2)
__RTC_DOUBLE_ONLY(log)
__RTC_DOUBLE_ONLY(log2)
__RTC_DOUBLE_ONLY(log10)
#define __RTC_SUMMED(form, name) form(name, __rtc::name, __rtc::name)
__RTC_SUMMED(__RTC_UNARY, exp10)
__RTC_SUMMED(__RTC_UNARY, expm1)
__RTC_SUMMED(__RTC_UNARY, log1p)
__RTC_SUMMED(__RTC_UNARY, cbrt)
__RTC_SUMMED(__RTC_UNARY, rsqrt)
__RTC_SUMMED(__RTC_UNARY, sin)
__RTC_SUMMED(__RTC_UNARY, cos)
__RTC_SUMMED(__RTC_UNARY, tan)
__RTC_SUMMED(__RTC_UNARY, asin)
__RTC_SUMMED(__RTC_UNARY, acos)
__RTC_SUMMED(__RTC_UNARY, atan)
__RTC_SUMMED(__RTC_UNARY, sinh)
__RTC_SUMMED(__RTC_UNARY, cosh)
__RTC_SUMMED(__RTC_UNARY, tanh)
__RTC_SUMMED(__RTC_UNARY, erf)
__RTC_SUMMED(__RTC_UNARY, erfc)
__RTC_SUMMED(__RTC_BINARY, pow)
__RTC_SUMMED(__RTC_BINARY, atan2)
__RTC_SUMMED(__RTC_BINARY, hypot)
__RTC_SUMMED(__RTC_BINARY, fmod)
__RTC void sincosf(float x, float* sine, float* cosine) { *sine = sinf(x), *cosine = cosf(x); }
__RTC void sincos(double x, double* sine, double* cosine) { *sine = sin(x), *cosine = cos(x); }

// The hardware's quick approximations.
__RTC float __sinf(float x) { return __builtin_sinf(x); }
__RTC float __cosf(float x) { return __builtin_cosf(x); }
__RTC float __expf(float x) { return __builtin_amdgcn_exp2f(x * float(1 / __rtc::LN2)); }
__RTC float __log2f(float x) { return __builtin_amdgcn_logf(x); }
__RTC float __logf(float x) { return __log2f(x) * float(__rtc::LN2); }
__RTC float __powf(float x, float y) { return __builtin_amdgcn_exp2f(y * __log2f(x)); }
__RTC float __fdividef(float x, float y) { return x * __builtin_amdgcn_rcpf(y); }
__RTC float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__RTC int __float2int_rn(float x) { return int(rintf(x)); }

