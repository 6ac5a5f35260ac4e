// Each floating-point vector instruction by name, against a model written from its definition.
#include "operations.h"

#define UNARY(T, name, ...) VECTOR(T, name " %0, %1", __VA_ARGS__)
#define BINARY(T, name, ...) VECTOR(T, name " %0, %1, %2", __VA_ARGS__)
#define TERNARY(T, name, ...) VECTOR(T, name " %0, %1, %2, %3", __VA_ARGS__)
#define CONVERT(R, A, name, ...) VECTOR_MIXED(R, A, A, R, name " %0, %1", __VA_ARGS__)
#define PACK(R, A, name, ...) VECTOR_MIXED(R, A, A, R, name " %0, %1, %2", __VA_ARGS__)
#define APPROXIMATE(tolerance, T, name, ...) VECTOR_WITHIN(tolerance, T, T, T, T, name " %0, %1", __VA_ARGS__)

// Always under 1, even where the difference rounds up to it.
template <class T>
T fraction(T x) {
  T part = f64(x) - std::floor(f64(x));
  return part == 1 ? as<T>(as<u64>(part) - 1) : part;
}

inline f64 mantissa(f64 x) {
  int exponent;
  return std::frexp(x, &exponent);
}

inline i32 exponent(f64 x) { return std::isfinite(x) && x != 0 ? std::ilogb(x) + 1 : 0; }

// Which zero is the median of two of them is left open.
inline f64 median_number(f64 a, f64 b, f64 c) {
  if (a != a || b != b || c != c) return min_number(min_number(a, b), c);
  return where((a == 0) + (b == 0) + (c == 0) < 2, median(a, b, c));
}

// A NaN becomes 0.
inline f64 clamp(f64 x) { return where(x != 0, min_number(max_number(x, 0), 1)); }

// One definition serves every width. `put` stores the result, and `get` reads an operand.
#define ROUNDING(T, type, put, get)                                           \
  UNARY(T, "v_trunc_" type, put(std::trunc(get(a))));                         \
  UNARY(T, "v_ceil_" type, put(std::ceil(get(a))));                           \
  UNARY(T, "v_floor_" type, put(std::floor(get(a))));                         \
  UNARY(T, "v_rndne_" type, put(std::rint(get(a))));                          \
  UNARY(T, "v_frexp_mant_" type, put(mantissa(get(a))));                      \
  BINARY(T, "v_add_" type, put(get(a) + get(b)));                             \
  BINARY(T, "v_mul_" type, put(get(a) * get(b)));                             \
  BINARY(T, "v_min_" type, put(min_number(get(a), get(b))));                  \
  BINARY(T, "v_max_" type, put(max_number(get(a), get(b))));                  \
  VECTOR(T, "v_add_" type " %0, -%1, |%2|", put(std::fabs(get(b)) - get(a))); \
  VECTOR(T, "v_mul_" type " %0, -|%1|, 4.0", put(std::fabs(get(a)) * -4));    \
  VECTOR(T, "v_add_" type " %0, %1, %2 clamp", put(clamp(get(a) + get(b))));

#define NARROW(T, type, put, get)                                                    \
  BINARY(T, "v_sub_" type, put(get(a) - get(b)));                                    \
  BINARY(T, "v_subrev_" type, put(get(b) - get(a)));                                 \
  TERNARY(T, "v_min3_" type, put(min_number(min_number(get(a), get(b)), get(c))));   \
  TERNARY(T, "v_max3_" type, put(max_number(max_number(get(a), get(b)), get(c))));   \
  TERNARY(T, "v_maxmin_" type, put(min_number(max_number(get(a), get(b)), get(c)))); \
  TERNARY(T, "v_minmax_" type, put(max_number(min_number(get(a), get(b)), get(c)))); \
  TERNARY(T, "v_med3_" type, put(median_number(get(a), get(b), get(c))));

#define PUT_LOW(value) low(c, f16(value))
#define GET_LOW(pair) f64(pair.x)

// The approximate instructions may take a denormal for zero, in an operand or a result.
inline f32 no_denormals(f32 operand, f64 result) {
  return where(std::fpclassify(operand) != FP_SUBNORMAL && std::fpclassify(f32(result)) != FP_SUBNORMAL, result);
}

inline f64 turns(f64 x) { return std::fmod(x, 1) * 2 * M_PI; }

GROUP(singles) {
  ROUNDING(f32, "f32", f32, f64)
  NARROW(f32, "f32", f32, f64)
  UNARY(f32, "v_fract_f32", fraction(a));
  TERNARY(f32, "v_fma_f32", std::fma(a, b, c));
  BINARY(f32, "v_fmac_f32", std::fma(a, b, c));
  VECTOR(f32, "v_fmac_f32_e64 %0, -%1, |%2|", std::fma(-a, std::fabs(b), c));
  VECTOR(f32, "v_fmamk_f32 %0, %1, 0x40400000, %2", std::fma(a, 3.f, b));
  VECTOR(f32, "v_fmaak_f32 %0, %1, %2, 0x40400000", std::fma(a, b, 3.f));
  BINARY(f32, "v_mul_dx9_zero_f32", a == 0 || b == 0 ? 0 : a * b);
  TERNARY(f32, "v_fma_dx9_zero_f32", where(c != 0, a == 0 || b == 0 ? c : std::fma(a, b, c)));
  VECTOR_MIXED(f32, f32, i32, f32, "v_ldexp_f32 %0, %1, %2", std::ldexp(a, b));
  VECTOR_MIXED(f32, f32, i32, f32, "v_bfe_i32 v20, %2, 0, 9\n v_ldexp_f32 %0, -%1, v20",
               std::ldexp(-a, field(b, 0, 9)));
  CONVERT(i32, f32, "v_frexp_exp_i32_f32", exponent(a));
  VECTOR(f32, "v_cmp_lt_f32 s20, %1, %3\n v_cndmask_b32 %0, -%1, |%2|, s20", a < c ? std::fabs(b) : -a);
  APPROXIMATE(Tolerance{1}, f32, "v_rcp_f32", no_denormals(a, 1 / f64(a)));
  APPROXIMATE(Tolerance{1}, f32, "v_rcp_iflag_f32", no_denormals(a, 1 / f64(a)));
  APPROXIMATE(Tolerance{1}, f32, "v_sqrt_f32", no_denormals(a, std::sqrt(f64(a))));
  APPROXIMATE(Tolerance{2}, f32, "v_rsq_f32", no_denormals(a, 1 / std::sqrt(f64(a))));
  APPROXIMATE(Tolerance{2}, f32, "v_exp_f32", no_denormals(a, std::exp2(f64(a))));
  APPROXIMATE(Tolerance{2}, f32, "v_log_f32", no_denormals(a, std::log2(f64(a))));
  APPROXIMATE((Tolerance{0, 1e-6}), f32, "v_sin_f32", std::sin(turns(a)));
  APPROXIMATE((Tolerance{0, 1e-6}), f32, "v_cos_f32", std::cos(turns(a)));
}

GROUP(doubles) {
  ROUNDING(f64, "f64", f64, f64)
  UNARY(f64, "v_fract_f64", fraction(a));
  TERNARY(f64, "v_fma_f64", std::fma(a, b, c));
  VECTOR(f64, "v_fma_f64 %0, %1, 0x40080000, -0.5", std::fma(a, 3.0, -0.5));
  VECTOR(f64, "v_mul_f64 %0, %1, 0.15915494309189532", a * as<f64>(0x3fc45f306dc9c882ull));
  VECTOR_MIXED(f64, f64, i32, f64, "v_ldexp_f64 %0, %1, %2", std::ldexp(a, b));
  VECTOR_MIXED(f64, f64, i32, f64, "v_bfe_i32 v20, %2, 0, 12\n v_ldexp_f64 %0, %1, v20",
               std::ldexp(a, field(b, 0, 12)));
  CONVERT(i32, f64, "v_frexp_exp_i32_f64", exponent(a));
  APPROXIMATE(Tolerance{1 << 29}, f64, "v_rcp_f64", 1 / a);
  APPROXIMATE(Tolerance{1 << 29}, f64, "v_sqrt_f64", std::sqrt(a));
  APPROXIMATE(Tolerance{1 << 29}, f64, "v_rsq_f64", 1 / std::sqrt(a));
}

GROUP(halves) {
  ROUNDING(f16x2, "f16", PUT_LOW, GET_LOW)
  NARROW(f16x2, "f16", PUT_LOW, GET_LOW)
  UNARY(f16x2, "v_fract_f16", low(c, fraction<f16>(a.x)));
  TERNARY(f16x2, "v_fma_f16", low(c, fma16(a.x, b.x, c.x)));
  BINARY(f16x2, "v_fmac_f16", low(c, fma16(a.x, b.x, c.x)));
  VECTOR(f16x2, "v_fmamk_f16 %0, %1, 0x4200, %2", low(c, fma16(a.x, 3, b.x)));
  VECTOR(f16x2, "v_fmaak_f16 %0, %1, %2, 0x4200", low(c, fma16(a.x, b.x, 3)));
  VECTOR(f16x2, "v_fma_f16 %0, %1, -%2, %3 op_sel:[1,1,0,1]", high(c, fma16(a.y, -b.y, c.x)));
  VECTOR(f16x2, "v_pack_b32_f16 %0, -%1, %2 op_sel:[1,0,0]", f16x2{-a.y, b.x});
  VECTOR_MIXED(f16x2, f16x2, i16x2, f16x2, "v_ldexp_f16 %0, %1, %2", PUT_LOW(std::ldexp(f64(a.x), b.x)));
  CONVERT(i16x2, f16x2, "v_frexp_exp_i16_f16", low(c, exponent(a.x)));
  APPROXIMATE(Tolerance{1}, f16x2, "v_rcp_f16", PUT_LOW(1 / f64(a.x)));
  APPROXIMATE(Tolerance{1}, f16x2, "v_sqrt_f16", PUT_LOW(std::sqrt(f64(a.x))));
  APPROXIMATE(Tolerance{1}, f16x2, "v_rsq_f16", PUT_LOW(1 / std::sqrt(f64(a.x))));
  APPROXIMATE(Tolerance{1}, f16x2, "v_exp_f16", PUT_LOW(std::exp2(f64(a.x))));
  APPROXIMATE(Tolerance{1}, f16x2, "v_log_f16", PUT_LOW(std::log2(f64(a.x))));
  APPROXIMATE((Tolerance{1, 1e-6}), f16x2, "v_sin_f16", PUT_LOW(std::sin(turns(a.x))));
  APPROXIMATE((Tolerance{1, 1e-6}), f16x2, "v_cos_f16", PUT_LOW(std::cos(turns(a.x))));
}

// The order and rounding of a dot product's steps are not promised, so the terms must not cancel.
inline f64 dot2(f64 ax, f64 ay, f64 bx, f64 by, f64 c) {
  f64 total = ax * bx + ay * by + c, size = std::fabs(ax * bx) + std::fabs(ay * by) + std::fabs(c);
  return where(size < 2 * std::fabs(total) && size > 1e-3 && size < 6e4, total);
}

inline f32 low_bf16(f32 x) { return as<f32>(as<u32>(x) << 16); }
inline f32 high_bf16(f32 x) { return as<f32>(as<u32>(x) & ~0xffff); }

GROUP(pairs) {
  BINARY(f16x2, "v_pk_add_f16", a + b);
  BINARY(f16x2, "v_pk_mul_f16", a * b);
  BINARY(f16x2, "v_pk_min_f16", f16x2{f16(min_number(a.x, b.x)), f16(min_number(a.y, b.y))});
  BINARY(f16x2, "v_pk_max_f16", f16x2{f16(max_number(a.x, b.x)), f16(max_number(a.y, b.y))});
  TERNARY(f16x2, "v_pk_fma_f16", f16x2{fma16(a.x, b.x, c.x), fma16(a.y, b.y, c.y)});
  BINARY(f16x2, "v_pk_fmac_f16", f16x2{fma16(a.x, b.x, c.x), fma16(a.y, b.y, c.y)});
  VECTOR(f16x2, "v_pk_add_f16 %0, %1, %2 op_sel:[1,0] op_sel_hi:[0,1] neg_lo:[1,0] neg_hi:[0,1]",
         f16x2{-a.y, a.x} + f16x2{b.x, -b.y});
  VECTOR(f16x2, "v_pk_mul_f16 %0, %1, 2.0 op_sel_hi:[1,0]", a * f16x2{2, 2});
  VECTOR(f16x2, "v_pk_add_f16 %0, %1, 1.0", a + f16x2{1, 0});
  VECTOR(f16x2, "v_pk_add_f16 %0, %1, %2 clamp", f16x2{f16(clamp(f64(a.x) + b.x)), f16(clamp(f64(a.y) + b.y))});
  VECTOR_MIXED(f32, f16x2, f16x2, f32, "v_fma_mix_f32 %0, %1, -|%2|, %3 op_sel:[1,0,0] op_sel_hi:[1,1,0]",
               std::fma(f32(a.y), -std::fabs(f32(b.x)), c));
  VECTOR_MIXED(f32, f16x2, f32, f32, "v_fma_mix_f32 %0, %1, 2.0, %2 op_sel_hi:[1,0,0]", std::fma(f32(a.x), 2.f, b));
  VECTOR_WITHIN(Tolerance{1}, f16x2, f32, f32, f16x2, "v_fma_mixlo_f16 %0, %1, %2, %3 op_sel_hi:[0,0,1]",
                PUT_LOW(std::fma(a, b, f32(c.x))));
  VECTOR_WITHIN(Tolerance{1}, f16x2, f32, f16x2, f16x2, "v_fma_mixhi_f16 %0, %1, %2, %1 op_sel_hi:[0,1,0]",
                high(c, f16(std::fma(a, f32(b.x), a))));
  VECTOR_WITHIN(Tolerance{4}, f32, f16x2, f16x2, f32, "v_dot2_f32_f16 %0, %1, %2, %3", dot2(a.x, a.y, b.x, b.y, c));
  VECTOR_WITHIN(Tolerance{4}, f32, f16x2, f16x2, f32, "v_dot2acc_f32_f16 %0, %1, %2", dot2(a.x, a.y, b.x, b.y, c));
  VECTOR_WITHIN(Tolerance{4}, f16x2, f16x2, f16x2, f16x2, "v_dot2_f16_f16 %0, %1, %2, %3",
                PUT_LOW(dot2(a.x, a.y, b.x, b.y, c.x)));
  VECTOR_WITHIN(Tolerance{4}, f32, f32, f32, f32, "v_dot2_f32_bf16 %0, %1, %2, %3",
                dot2(low_bf16(a), high_bf16(a), low_bf16(b), high_bf16(b), c));
}

// Picks by the axis of greatest size, the last one winning a tie.
inline f32 by_major_axis(f32 x, f32 y, f32 z, f32 if_x, f32 if_y, f32 if_z) {
  x = std::fabs(x), y = std::fabs(y), z = std::fabs(z);
  return z >= x && z >= y ? if_z : y >= x ? if_y : if_x;
}

GROUP(cube_maps) {
  TERNARY(f32, "v_cubeid_f32", by_major_axis(a, b, c, a < 0, 2 + (b < 0), 4 + (c < 0)));
  TERNARY(f32, "v_cubesc_f32", by_major_axis(a, b, c, a < 0 ? c : -c, a, c < 0 ? -a : a));
  TERNARY(f32, "v_cubetc_f32", by_major_axis(a, b, c, -b, b < 0 ? -c : c, -b));
  TERNARY(f32, "v_cubema_f32", by_major_axis(a, b, c, a, b, c) * 2);
}

inline f16 toward_zero(f32 x) {
  f16 nearest = x;
  return std::fabs(f32(nearest)) > std::fabs(x) ? as<f16>(as<u16>(nearest) - 1) : nearest;
}

// A product that is too near a tie may round either way.
template <class T>
T normalised(f64 x) {
  f64 scaled = x != x ? 0 : median(x, -1.0 * std::is_signed_v<T>, 1.0) * std::numeric_limits<T>::max();
  return where(std::fabs(fraction(scaled) - 0.5) > 0.01, std::rint(scaled));
}

GROUP(conversions) {
  CONVERT(i32, f64, "v_cvt_i32_f64", saturate<i32>(a));
  CONVERT(u32, f64, "v_cvt_u32_f64", saturate<u32>(a));
  CONVERT(i32, f32, "v_cvt_i32_f32", saturate<i32>(a));
  CONVERT(u32, f32, "v_cvt_u32_f32", saturate<u32>(a));
  CONVERT(i32, f32, "v_cvt_floor_i32_f32", where(a == a, saturate<i32>(std::floor(a))));
  CONVERT(i32, f32, "v_cvt_nearest_i32_f32", where(f64(a) + 0.5 == a + 0.5f, saturate<i32>(std::floor(a + 0.5f))));
  CONVERT(f64, i32, "v_cvt_f64_i32", a);
  CONVERT(f64, u32, "v_cvt_f64_u32", a);
  CONVERT(f32, i32, "v_cvt_f32_i32", a);
  CONVERT(f32, u32, "v_cvt_f32_u32", a);
  CONVERT(f32, f64, "v_cvt_f32_f64", a);
  CONVERT(f64, f32, "v_cvt_f64_f32", a);
  CONVERT(f32, f16x2, "v_cvt_f32_f16", a.x);
  CONVERT(f16x2, f32, "v_cvt_f16_f32", PUT_LOW(a));
  CONVERT(f16x2, u16x2, "v_cvt_f16_u16", PUT_LOW(a.x));
  CONVERT(f16x2, i16x2, "v_cvt_f16_i16", PUT_LOW(a.x));
  CONVERT(u16x2, f16x2, "v_cvt_u16_f16", low(c, saturate<u16>(f32(a.x))));
  CONVERT(i16x2, f16x2, "v_cvt_i16_f16", low(c, saturate<i16>(f32(a.x))));
  CONVERT(u16x2, f16x2, "v_cvt_norm_u16_f16", low(c, normalised<u16>(a.x)));
  CONVERT(i16x2, f16x2, "v_cvt_norm_i16_f16", low(c, normalised<i16>(a.x)));
  CONVERT(f32, u32, "v_cvt_f32_ubyte0", u8(a));
  CONVERT(f32, u32, "v_cvt_f32_ubyte1", u8(a >> 8));
  CONVERT(f32, u32, "v_cvt_f32_ubyte2", u8(a >> 16));
  CONVERT(f32, u32, "v_cvt_f32_ubyte3", u8(a >> 24));
  CONVERT(f32, i32, "v_cvt_off_f32_i4", field(a, 0, 4) / 16.f);
  VECTOR_MIXED(i32, f32, f32, i32, "v_cvt_i32_f32_e64 %0, -|%1|", saturate<i32>(-std::fabs(a)));
  VECTOR_MIXED(f32, f16x2, f32, f32, "v_cvt_f32_f16_e64 %0, -%1 clamp", clamp(-a.x));
  PACK(f16x2, f32, "v_cvt_pk_rtz_f16_f32", f16x2{toward_zero(a), toward_zero(b)});
  PACK(i16x2, f32, "v_cvt_pk_i16_f32", i16x2{saturate<i16>(a), saturate<i16>(b)});
  PACK(u16x2, f32, "v_cvt_pk_u16_f32", u16x2{saturate<u16>(a), saturate<u16>(b)});
  PACK(i16x2, f32, "v_cvt_pk_norm_i16_f32", i16x2{normalised<i16>(a), normalised<i16>(b)});
  PACK(u16x2, f32, "v_cvt_pk_norm_u16_f32", u16x2{normalised<u16>(a), normalised<u16>(b)});
  PACK(i16x2, f16x2, "v_cvt_pk_norm_i16_f16", i16x2{normalised<i16>(a.x), normalised<i16>(b.x)});
  PACK(u16x2, f16x2, "v_cvt_pk_norm_u16_f16", u16x2{normalised<u16>(a.x), normalised<u16>(b.x)});
  VECTOR_MIXED(u32, f32, u32, u32, "v_cvt_pk_u8_f32 %0, %1, %2, %3",
               where(a == std::trunc(a), (c & ~(0xffu << b % 4 * 8)) | u32(saturate<u8>(a)) << b % 4 * 8));
}

// The result is the difference of what the two halves give.
#define DUAL(x, y, in_v20, in_v21)                                                              \
  VECTOR(f32, "v_mov_b32 v20, %1\n v_mov_b32 v21, %2\n" x " :: " y "\n v_sub_f32 %0, v20, v21", \
         f32(in_v20) - f32(in_v21))

GROUP(dual) {
  DUAL("v_dual_add_f32 v20, v20, v21", "v_dual_mul_f32 v21, v21, v20", a + b, a * b);
  DUAL("v_dual_sub_f32 v20, v20, v21", "v_dual_subrev_f32 v21, 2.0, v20", a - b, a - 2);
  DUAL("v_dual_min_f32 v20, v20, v21", "v_dual_max_f32 v21, v21, v20", min_number(a, b), max_number(a, b));
  DUAL("v_dual_fmac_f32 v20, v21, v21", "v_dual_fmac_f32 v21, v20, v20", std::fma(b, b, a), std::fma(a, a, b));
  DUAL("v_dual_fmaak_f32 v20, v20, v21, 0x40400000", "v_dual_fmamk_f32 v21, v21, 0x40400000, v20", std::fma(a, b, 3.f),
       std::fma(b, 3.f, a));
}
