// AMD's device math library, against the host's in the next wider type. The bounds are those of
// OpenCL C, which the library is written to meet.
#define COPIES 1
#include "operations.h"

using f80 = long double;

template <class T>
using Wider = std::conditional_t<sizeof(T) == 4, f64, f80>;

#define WITHIN(tolerance, T, device, ...) OPERATION(#device, PER_LANE, tolerance, T, T, T, T, device, __VA_ARGS__)
#define UNARY(ulps, f) WITHIN(Tolerance{ulps}, T, std::f(a), std::f(Wider<T>(a)))
#define BINARY(ulps, f) WITHIN(Tolerance{ulps}, T, std::f(a, b), std::f(Wider<T>(a), Wider<T>(b)))

template <class T>
void library() {
  UNARY(4, sin);
  UNARY(4, cos);
  UNARY(5, tan);
  UNARY(4, asin);
  UNARY(4, acos);
  UNARY(5, atan);
  UNARY(4, sinh);
  UNARY(4, cosh);
  UNARY(5, tanh);
  UNARY(4, asinh);
  UNARY(4, acosh);
  UNARY(5, atanh);
  UNARY(3, exp);
  UNARY(3, exp2);
  UNARY(3, expm1);
  UNARY(3, log);
  UNARY(3, log2);
  UNARY(3, log10);
  UNARY(2, log1p);
  UNARY(2, cbrt);
  UNARY(16, erf);
  UNARY(16, erfc);
  UNARY(0, logb);
  BINARY(6, atan2);
  BINARY(16, pow);
  BINARY(4, hypot);
  BINARY(0, fmod);
  BINARY(0, remainder);
  WITHIN(Tolerance{1}, T, std::fdim(a, b), std::fdim(a, b));
  WITHIN(EXACT, T, std::nextafter(a, b), where(a != b, std::nextafter(a, b)));
  WITHIN(EXACT, T, ({
           T whole;
           T part = std::modf(a, &whole);
           part * 4 - whole;
         }),
         ({
           T whole;
           T part = std::modf(a, &whole);
           part * 4 - whole;
         }));
  WITHIN(Tolerance{16}, T, std::tgamma(a), where(a > 0, std::tgamma(Wider<T>(a))));
  WITHIN((Tolerance{16, 1e-6}), T, std::lgamma(a), where(a > 0, std::lgamma(Wider<T>(a))));
}

GROUP(standard) { library<f32>(), library<f64>(); }

GROUP(extensions) {
  WITHIN(Tolerance{2}, f32, rsqrtf(a), 1 / std::sqrt(f64(a)));
  WITHIN(Tolerance{2}, f64, rsqrt(a), 1 / std::sqrt(f80(a)));
  WITHIN(Tolerance{3}, f32, exp10f(a), std::pow(10.0, f64(a)));
  WITHIN((Tolerance{4, 1e-12}), f32, sinpif(a), std::sin(std::fmod(f64(a), 2) * M_PI));
  WITHIN((Tolerance{4, 1e-15}), f64, cospi(a), std::cos(std::fmod(f80(a), 2) * M_PIl));
  WITHIN((Tolerance{0, 1e-6}), f32, ({
           f32 s, t;
           sincosf(a, &s, &t);
           s - t;
         }),
         std::sin(f64(a)) - std::cos(f64(a)));
  WITHIN((Tolerance{0, 1e-6}), f32, normcdff(a), std::erfc(-f64(a) / M_SQRT2) / 2);
  WITHIN((Tolerance{0, 1e-6}), f32, erff(erfinvf(a)), where(std::fabs(a) <= 1, a));
  WITHIN((Tolerance{0, 1e-5}), f32, j0f(a), where(std::fabs(a) < 1e4, j0(f64(a))));
}

// These promise their accuracy only over a moderate range.
GROUP(fast_intrinsics) {
  WITHIN((Tolerance{0, 4e-6}), f32, __sinf(a), where(std::fabs(a) < 7, std::sin(f64(a))));
  WITHIN((Tolerance{0, 4e-6}), f32, __cosf(a), where(std::fabs(a) < 7, std::cos(f64(a))));
  WITHIN(Tolerance{32}, f32, __expf(a), where(std::fabs(a) < 16, std::exp(f64(a))));
  WITHIN((Tolerance{4, 1e-6}), f32, __logf(a), where(a > 1e-30, std::log(f64(a))));
  WITHIN((Tolerance{4, 1e-6}), f32, __log2f(a), where(a > 1e-30, std::log2(f64(a))));
  WITHIN(Tolerance{2}, f32, __fdividef(a, b), where(std::isnormal(a / b) && std::isnormal(b), a / b));
  WITHIN(Tolerance{2}, f32, __frsqrt_rn(a), where(a > 1e-30, 1 / std::sqrt(f64(a))));
  WITHIN(EXACT, f32, __saturatef(a), where(a != 0 && a == a, median(a, 0.f, 1.f)));
}
