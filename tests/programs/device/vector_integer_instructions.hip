// Each integer vector instruction by name, against a model written from its definition.
#include "operations.h"

#define UNARY(T, name, ...) VECTOR(T, name " %0, %1", __VA_ARGS__)
#define BINARY(T, name, ...) VECTOR(T, name " %0, %1, %2", __VA_ARGS__)
#define TERNARY(T, name, ...) VECTOR(T, name " %0, %1, %2, %3", __VA_ARGS__)
#define CLAMPED(T, text, ...) VECTOR(T, text " clamp", saturate<T>(__VA_ARGS__))

inline i64 i24(i32 x) { return field(x, 0, 24); }
inline i64 u24(u32 x) { return field(x, 0, 24); }

GROUP(words) {
  BINARY(u32, "v_add_nc_u32", a + b);
  BINARY(u32, "v_sub_nc_u32", a - b);
  BINARY(u32, "v_subrev_nc_u32", b - a);
  BINARY(u32, "v_add_nc_i32", a + b);
  BINARY(u32, "v_sub_nc_i32", a - b);
  CLAMPED(u32, "v_add_nc_u32_e64 %0, %1, %2", i64(a) + b);
  CLAMPED(u32, "v_sub_nc_u32_e64 %0, %1, %2", i64(a) - b);
  CLAMPED(u32, "v_subrev_nc_u32_e64 %0, %1, %2", i64(b) - a);
  CLAMPED(i32, "v_add_nc_i32 %0, %1, %2", i64(a) + b);
  CLAMPED(i32, "v_sub_nc_i32 %0, %1, %2", i64(a) - b);
  BINARY(u32, "v_mul_lo_u32", a * b);
  BINARY(u32, "v_mul_hi_u32", u64(a) * b >> 32);
  BINARY(i32, "v_mul_hi_i32", i64(a) * b >> 32);
  BINARY(i32, "v_mul_i32_i24", i24(a) * i24(b));
  BINARY(u32, "v_mul_u32_u24", u24(a) * u24(b));
  BINARY(i32, "v_mul_hi_i32_i24", i24(a) * i24(b) >> 32);
  BINARY(u32, "v_mul_hi_u32_u24", u24(a) * u24(b) >> 32);
  TERNARY(i32, "v_mad_i32_i24", i24(a) * i24(b) + c);
  TERNARY(u32, "v_mad_u32_u24", u24(a) * u24(b) + c);
  TERNARY(u32, "v_add3_u32", a + b + c);
  TERNARY(u32, "v_xad_u32", (a ^ b) + c);
  TERNARY(u32, "v_lshl_add_u32", (a << b % 32) + c);
  TERNARY(u32, "v_add_lshl_u32", (a + b) << c % 32);
}

#define ORDER(T)                                    \
  BINARY(T, "v_min_" #T, least(a, b));              \
  BINARY(T, "v_max_" #T, most(a, b));               \
  TERNARY(T, "v_min3_" #T, least(least(a, b), c));  \
  TERNARY(T, "v_max3_" #T, most(most(a, b), c));    \
  TERNARY(T, "v_med3_" #T, median(a, b, c));        \
  TERNARY(T, "v_maxmin_" #T, least(most(a, b), c)); \
  TERNARY(T, "v_minmax_" #T, most(least(a, b), c));

GROUP(order) {
  ORDER(u32)
  ORDER(i32)
}

inline u32 permute_byte(u64 bytes, u32 selector) {
  if (selector < 8) return field(bytes, 8 * selector, 8);
  return selector < 12 ? 0xff * field(bytes, 16 * (selector - 8) + 15, 1) : selector == 12 ? 0 : 0xff;
}

GROUP(bits) {
  UNARY(u32, "v_not_b32", ~a);
  UNARY(u32, "v_bfrev_b32", __builtin_bitreverse32(a));
  UNARY(i32, "v_clz_i32_u32", first_set(a, 32, true));
  UNARY(i32, "v_ctz_i32_b32", first_set(a, 32, false));
  UNARY(i32, "v_cls_i32", first_set(a < 0 ? ~a : a, 32, true));
  BINARY(u32, "v_and_b32", a & b);
  BINARY(u32, "v_or_b32", a | b);
  BINARY(u32, "v_xor_b32", a ^ b);
  BINARY(u32, "v_xnor_b32", ~(a ^ b));
  BINARY(u32, "v_lshlrev_b32", b << a % 32);
  BINARY(u32, "v_lshrrev_b32", b >> a % 32);
  BINARY(i32, "v_ashrrev_i32", b >> (a & 31));
  VECTOR_MIXED(u64, u32, u64, u64, "v_lshlrev_b64 %0, %1, %2", b << a % 64);
  VECTOR_MIXED(u64, u32, u64, u64, "v_lshrrev_b64 %0, %1, %2", b >> a % 64);
  VECTOR_MIXED(i64, u32, i64, u64, "v_ashrrev_i64 %0, %1, %2", b >> a % 64);
  BINARY(u32, "v_bfm_b32", ones(a % 32) << b % 32);
  BINARY(u32, "v_bcnt_u32_b32", __builtin_popcount(a) + b);
  TERNARY(u32, "v_bfe_u32", field(a, b & 31, c & 31));
  TERNARY(i32, "v_bfe_i32", field(a, b & 31, c & 31));
  TERNARY(u32, "v_bfi_b32", (a & b) | (~a & c));
  TERNARY(u32, "v_alignbit_b32", (u64(a) << 32 | b) >> c % 32);
  TERNARY(u32, "v_alignbyte_b32", (u64(a) << 32 | b) >> c % 4 * 8);
  TERNARY(u32, "v_xor3_b32", a ^ b ^ c);
  TERNARY(u32, "v_or3_b32", a | b | c);
  TERNARY(u32, "v_and_or_b32", (a & b) | c);
  TERNARY(u32, "v_lshl_or_b32", a << b % 32 | c);
  TERNARY(u32, "v_perm_b32",
          sum(4, [=](int i) { return permute_byte(u64(a) << 32 | b, field(c, 8 * i, 8)) << 8 * i; }));
  VECTOR(u32, "v_and_b32 %0, 0x0f0f0f0f, %3\n v_perm_b32 %0, %1, %2, %0",
         sum(4, [=](int i) { return permute_byte(u64(a) << 32 | b, field(c, 8 * i, 4)) << 8 * i; }));
  VECTOR(u32, "v_mov_b32 v20, %1\n v_swap_b32 %0, v20\n v_sub_nc_u32 %0, %0, v20", a - c);
}

// The carry comes in from `c < b`, and is reported by flipping the result.
#define CARRY(name, carry, in, ...)                                          \
  VECTOR(u32,                                                                \
         "v_cmp_lt_u32 " carry ", %3, %2\n" name " %0, " carry ", %1, %2" in \
         "\n"                                                                \
         "v_cndmask_b32_e64 v20, 0, -1, " carry "\n v_xor_b32 %0, %0, v20",  \
         (u64(__VA_ARGS__) >> 32 ? ~0u : 0) ^ u32(__VA_ARGS__))

GROUP(carries) {
  CARRY("v_add_co_u32", "s20", "", i64(a) + b);
  CARRY("v_sub_co_u32", "vcc_lo", "", i64(a) - b);
  CARRY("v_subrev_co_u32", "s20", "", i64(b) - a);
  CARRY("v_add_co_ci_u32", "vcc_lo", ", vcc_lo", i64(a) + b + (c < b));
  CARRY("v_sub_co_ci_u32", "vcc_lo", ", vcc_lo", i64(a) - b - (c < b));
  CARRY("v_subrev_co_ci_u32", "vcc_lo", ", vcc_lo", i64(b) - a - (c < b));
  CARRY("v_add_co_ci_u32", "s20", ", s20", i64(a) + b + (c < b));
  CARRY("v_sub_co_ci_u32", "s20", ", s20", i64(a) - b - (c < b));
  CLAMPED(u32, "v_add_co_u32 %0, s20, %1, %2", i64(a) + b);
  CLAMPED(u32, "v_sub_co_u32 %0, s20, %1, %2", i64(a) - b);
  VECTOR_MIXED(u64, u32, u32, u64, "v_mad_u64_u32 %0, null, %1, %2, %3", u64(a) * b + c);
  VECTOR_MIXED(u64, i32, i32, u64, "v_mad_i64_i32 %0, null, %1, %2, %3", i64(a) * b + c);
  VECTOR_MIXED(u32, u32, u32, u64, "v_mad_u64_u32 v[20:21], s20, %1, %2, %3\n v_cndmask_b32_e64 %0, 0, 1, s20",
               u64(a) * b + c < c);
}

template <class T, class F>
i64 over_fields(T a, T b, int width, F f) {
  return sum(32 / width, [=](int i) { return f(i64(field(a, width * i, width)), i64(field(b, width * i, width))); });
}

inline i64 sad(u32 a, u32 b, int width, bool masked = false) {
  return over_fields(a, b, width, [=](i64 x, i64 y) { return masked && !y ? 0 : x > y ? x - y : y - x; });
}

template <class A, class B>
i64 dot(A a, B b, int width) {
  return sum(32 / width, [=](int i) { return i64(field(a, width * i, width)) * field(b, width * i, width); });
}

inline u64 quad_sad(u64 a, u32 b, u64 c, bool masked) {
  return sum(4, [=](int i) { return u64(u16(sad(a >> 8 * i, b, 8, masked) + (c >> 16 * i))) << 16 * i; });
}

GROUP(bytes) {
  TERNARY(u32, "v_sad_u8", sad(a, b, 8) + c);
  TERNARY(u32, "v_sad_hi_u8", (sad(a, b, 8) << 16) + c);
  TERNARY(u32, "v_sad_u16", sad(a, b, 16) + c);
  TERNARY(u32, "v_sad_u32", sad(a, b, 32) + c);
  TERNARY(u32, "v_msad_u8", sad(a, b, 8, true) + c);
  VECTOR_MIXED(u64, u64, u32, u64, "v_qsad_pk_u16_u8 %0, %1, %2, %3", quad_sad(a, b, c, false));
  VECTOR_MIXED(u64, u64, u32, u64, "v_mqsad_pk_u16_u8 %0, %1, %2, %3", quad_sad(a, b, c, true));
  TERNARY(u32, "v_lerp_u8",
          sum(4, [=](int i) { return (field(a, 8 * i, 8) + field(b, 8 * i, 8) + field(c, 8 * i, 1)) / 2 << 8 * i; }));
  TERNARY(u32, "v_dot4_u32_u8", dot(a, b, 8) + c);
  TERNARY(u32, "v_dot8_u32_u4", dot(a, b, 4) + c);
  CLAMPED(u32, "v_dot4_u32_u8 %0, %1, %2, %3", dot(a, b, 8) + c);
  VECTOR(i32, "v_dot4_i32_iu8 %0, %1, %2, %3 neg_lo:[1,1,0]", dot(a, b, 8) + c);
  VECTOR(i32, "v_dot4_i32_iu8 %0, %1, %2, %3 neg_lo:[0,1,0]", dot(u32(a), b, 8) + c);
  VECTOR(i32, "v_dot8_i32_iu4 %0, %1, %2, %3 neg_lo:[1,0,0]", dot(a, u32(b), 4) + c);
  CLAMPED(i32, "v_dot4_i32_iu8 %0, %1, %2, %3 neg_lo:[1,1,0]", dot(a, b, 8) + c);
}

// One half of a register, then both halves at once.
#define SIXTEEN(T, name, packed, sources, ...)                                           \
  {                                                                                      \
    static constexpr auto f = [](i64 a, i64 b, i64 c) { return __VA_ARGS__; };           \
    VECTOR(T, name " %0, " sources, low(c, f(a.x, b.x, c.x)));                           \
    VECTOR(T, packed " %0, " sources, low(high(c, f(a.y, b.y, c.y)), f(a.x, b.x, c.x))); \
  }

#define ORDER16(T)                                                                   \
  SIXTEEN(T##x2, "v_min_" #T, "v_pk_min_" #T, "%1, %2", least(a, b))                 \
  SIXTEEN(T##x2, "v_max_" #T, "v_pk_max_" #T, "%1, %2", most(a, b))                  \
  SIXTEEN(T##x2, "v_add_nc_" #T, "v_pk_add_" #T, "%1, %2", a + b)                    \
  SIXTEEN(T##x2, "v_sub_nc_" #T, "v_pk_sub_" #T, "%1, %2", a - b)                    \
  SIXTEEN(T##x2, "v_add_nc_" #T, "v_pk_add_" #T, "%1, %2 clamp", saturate<T>(a + b)) \
  SIXTEEN(T##x2, "v_sub_nc_" #T, "v_pk_sub_" #T, "%1, %2 clamp", saturate<T>(a - b)) \
  SIXTEEN(T##x2, "v_mad_" #T, "v_pk_mad_" #T, "%1, %2, %3", a* b + c)                \
  TERNARY(T##x2, "v_min3_" #T, low(c, least<T>(least<T>(a.x, b.x), c.x)));           \
  TERNARY(T##x2, "v_max3_" #T, low(c, most<T>(most<T>(a.x, b.x), c.x)));             \
  TERNARY(T##x2, "v_med3_" #T, low(c, median<T>(a.x, b.x, c.x)));

GROUP(halves) {
  ORDER16(u16)
  ORDER16(i16)
  SIXTEEN(u16x2, "v_mul_lo_u16", "v_pk_mul_lo_u16", "%1, %2", a * b)
  SIXTEEN(u16x2, "v_lshlrev_b16", "v_pk_lshlrev_b16", "%1, %2", b << (a & 15))
  SIXTEEN(u16x2, "v_lshrrev_b16", "v_pk_lshrrev_b16", "%1, %2", b >> (a & 15))
  SIXTEEN(i16x2, "v_ashrrev_i16", "v_pk_ashrrev_i16", "%1, %2", b >> (a & 15))
  BINARY(u16x2, "v_and_b16", low(c, a.x & b.x));
  BINARY(u16x2, "v_or_b16", low(c, a.x | b.x));
  BINARY(u16x2, "v_xor_b16", low(c, a.x ^ b.x));
  UNARY(u16x2, "v_not_b16", low(c, ~a.x));
  UNARY(u32, "v_cvt_u32_u16", u16(a));
  UNARY(i32, "v_cvt_i32_i16", i16(a));
  UNARY(i16x2, "v_sat_pk_u8_i16", low(c, saturate<u8>(a.x) | saturate<u8>(a.y) << 8));
  BINARY(u32, "v_cvt_pk_u16_u32", saturate<u16>(a) | u32(saturate<u16>(b)) << 16);
  BINARY(i32, "v_cvt_pk_i16_i32", u16(saturate<i16>(a)) | u32(saturate<i16>(b)) << 16);
  TERNARY(u32, "v_mad_u32_u16", u32(u16(a)) * u16(b) + c);
  TERNARY(u32, "v_mad_i32_i16", i16(a) * i16(b) + c);
  VECTOR(u16x2, "v_cmp_lt_u16 s20, %1, %2\n v_cndmask_b16 %0, %1, %2, s20", low(c, most<u16>(a.x, b.x)));
}

GROUP(half_selection) {
  VECTOR(u16x2, "v_add_nc_u16 %0, %1, %2 op_sel:[1,0,1]", high(c, a.y + b.x));
  VECTOR(u16x2, "v_mad_u16 %0, %1, %2, %3 op_sel:[0,1,1,0]", low(c, u32(a.x) * b.y + c.y));
  VECTOR(u32, "v_mad_u32_u16 %0, %1, %2, %3 op_sel:[1,1,0,0]", (a >> 16) * (b >> 16) + c);
  VECTOR(u16x2, "v_pk_sub_u16 %0, %1, %2 op_sel:[1,0] op_sel_hi:[0,0]", a.yx - b.xx);
  VECTOR(u16x2, "v_pk_add_u16 %0, %1, 7 op_sel_hi:[1,0]", a + u16x2{7, 7});
  VECTOR(u16x2, "v_pk_add_u16 %0, %1, 7", a + u16x2{7, 0});
  VECTOR(u16x2, "v_pk_add_u16 %0, %1, -2", a + u16x2{0xfffe, 0xffff});
  VECTOR(u16x2, "v_pk_add_u16 %0, %1, 0x12345678", a + u16x2{0x5678, 0x1234});
}

// Both halves read their operands before either writes.
#define DUAL(x, y, in_v20, in_v21)                                                          \
  VECTOR(u32,                                                                               \
         "v_mov_b32 v20, %1\n v_mov_b32 v21, %2\n v_cmp_lt_u32 vcc_lo, %3, %1\n" x " :: " y \
         "\n v_mul_lo_u32 v20, v20, 7\n v_xor_b32 %0, v20, v21",                            \
         (in_v20) * 7 ^ (in_v21))

GROUP(dual) {
  DUAL("v_dual_mov_b32 v20, v21", "v_dual_mov_b32 v21, v20", b, a);
  DUAL("v_dual_cndmask_b32 v20, v20, v21", "v_dual_add_nc_u32 v21, v21, v20", c < a ? b : a, a + b);
  DUAL("v_dual_mov_b32 v21, 0x12345", "v_dual_lshlrev_b32 v20, v20, v21", b << a % 32, 0x12345);
  DUAL("v_dual_mov_b32 v21, v20", "v_dual_and_b32 v20, 0xff00ff, v21", b & 0xff00ff, a);
}
