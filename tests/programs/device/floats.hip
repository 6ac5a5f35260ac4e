// Floating-point arithmetic whose results are exact, against the same source on the host.
// variant: clang-22
// slow variant: -mwavefrontsize64
#define COPIES 4
#include "operations.h"
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

// Casts are undefined out of range.
template <class To, class T>
HD To convert(T x) {
  return saturate<To>(std::conditional_t<sizeof(T) == 2, f32, T>(x));
}

template <class T>
HD u32 relations(T a, T b) {
  return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a > b) << 4 | !(a >= b) << 5 |
         __builtin_isunordered(a, b) << 6 | __builtin_islessgreater(a, b) << 7;
}

// C leaves it open which zero is the lesser.
inline bool not_two_zeros(f64 a, f64 b) { return a != 0 || b != 0; }

template <class T>
void arithmetic() {
  SAME(T, T, T(a + b) - c);
  SAME(T, T, T(-a * __builtin_elementwise_abs(b)) + c);
  SAME(T, T, T(a + b) * T(2));
  SAME(T, T, T(a * b) * T(0.5));
  SAME(T, T, a < b ? -c : __builtin_elementwise_abs(a));
  SAME(T, T, __builtin_elementwise_copysign(a, b));
  SAME(u32, T, relations(a, b));
  SAME(u32, T, __builtin_fpclassify(1, 2, 4, 8, 16, a) | __builtin_isfinite(b) << 5 | __builtin_isinf(c) << 6);
  MODEL(T, T, __builtin_elementwise_min(a, b), where(not_two_zeros(a, b), min_number(a, b)));
  MODEL(T, T, __builtin_elementwise_max(a, -b), where(not_two_zeros(a, b), max_number(a, -b)));
  MODEL(T, T, __builtin_elementwise_min(__builtin_elementwise_max(T(a + b), T(0)), T(1)),
        where(T(a + b) != 0, min_number(max_number(T(a + b), 0), 1)));
  MODEL(T, T, __builtin_elementwise_floor(a), std::floor(f64(a)));
  MODEL(T, T, __builtin_elementwise_ceil(a), std::ceil(f64(a)));
  MODEL(T, T, __builtin_elementwise_trunc(a), std::trunc(f64(a)));
  MODEL(T, T, __builtin_elementwise_rint(a), std::rint(f64(a)));
  MODEL(T, T, __builtin_elementwise_round(a), std::round(f64(a)));
  SAME(u32, T, convert<i32>(a) ^ convert<u32>(b));
  SAME(u64, T, convert<i64>(a) ^ convert<u64>(b));
  SAME(u32, T, convert<i16>(a) ^ convert<u16>(b) << 8 ^ convert<u8>(c));
  SAME(T, i32, T(a));
  SAME(T, u32, T(a));
  SAME(T, i16, T(T(a) + T(u8(b))) - T(u16(c)));
}

template <class T>
void wide_arithmetic() {
  SAME(T, T, a / b);
  SAME(T, T, 1 / a);
  SAME(T, T, -a / std::fabs(b));
  SAME(T, T, std::sqrt(a));
  SAME(T, T, std::fma(a, b, -c));
  SAME(T, i64, T(a));
  SAME(T, u64, T(a));
  OPERATION("ldexp", BOTH, EXACT, T, T, i32, T, std::ldexp(a, b >> 1), std::ldexp(a, b >> 1));
  SAME(T, T, ({
         int e;
         T m = std::frexp(a, &e);
         std::isfinite(a) ? m + e : m;
       }));
}

GROUP(widths) {
  arithmetic<f16>(), arithmetic<f32>(), arithmetic<f64>();
  wide_arithmetic<f32>(), wide_arithmetic<f64>();
  SAME(f16, f32, f16(a));
  SAME(f16, f64, f16(f32(a)));
  SAME(f32, f64, f32(a));
  SAME(f32, f16, f32(a) * f32(b) + f32(c));
  SAME(f32, f16, std::fma(f32(a), -f32(b), f32(c)));
  SAME(f64, f32, f64(a) * b);
}

GROUP(halves) {
  MODEL(f16, f16, __builtin_fmaf16(a, b, c), fma16(a, b, c));
  OPERATION("a / b", BOTH, Tolerance{1}, f16, f16, f16, f16, a / b, a / b);
  SAME(f16x2, f16x2, a + b.yx);
  SAME(f16x2, f16x2, -a.xx * b);
  SAME(f16x2, f16x2, a * f16x2{2, 2});
  SAME(f16x2, f16x2, a + f16x2{0, 1});
  SAME(f16x2, f16x2, f16x2{f16(a.y - b.x), f16(a.x * b.y)});
  SAME(f16x2, f16x2, f16x2{a.y < b.y ? c.y : c.x, a.x < b.y ? a.y : b.x});
  MODEL(f16x2, f16x2, as<f16x2>(__hfma2(as<__half2>(as<u32>(a)), as<__half2>(as<u32>(b)), as<__half2>(as<u32>(c)))),
        f16x2{fma16(a.x, b.x, c.x), fma16(a.y, b.y, c.y)});
  MODEL(f16x2, f32, as<f16x2>(__floats2half2_rn(a, b)), f16x2{f16(a), f16(b)});
}

// The float next to `x` on one side, given the nearest.
template <class T>
T round_down(f64 x) {
  T nearest = x;
  return nearest > x ? as<T>(as<u32>(nearest) + (std::signbit(x) ? 1 : -1)) : nearest;
}

GROUP(directed_rounding) {
  MODEL(f16, f32, as<f16>(__half_as_ushort(__float2half_rd(a))), round_down<f16>(a));
  MODEL(f16, f32, as<f16>(__half_as_ushort(__float2half_ru(a))), -round_down<f16>(-a));
  MODEL(f32, f64, __double2float_rd(a), round_down<f32>(a));
  MODEL(f32, i32, __int2float_ru(a), where(a != 0, -round_down<f32>(-f64(a))));
  MODEL(i32, f32, __float2int_rn(a), where(std::fabs(a) < 2e9, saturate<i32>(std::rint(a))));
  MODEL(i32, f32, __float2int_rd(a), where(std::fabs(a) < 2e9, saturate<i32>(std::floor(a))));
}

inline f32 round_to_bf16(f32 x) {
  return x != x ? x : as<f32>((as<u32>(x) + 0x7fff + (as<u32>(x) >> 16 & 1)) & ~0xffff);
}

GROUP(bfloats) {
  MODEL(f32, f32, __bfloat162float(__float2bfloat16(a)), round_to_bf16(a));
  MODEL(f32, f32, __bfloat162float(__float2bfloat16(a) * __float2bfloat16(b) + __float2bfloat16(c)),
        round_to_bf16(round_to_bf16(round_to_bf16(a) * round_to_bf16(b)) + round_to_bf16(c)));
}
