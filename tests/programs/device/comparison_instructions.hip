// Each vector comparison by name, into a scalar register, into VCC and into EXEC.
#define COPIES 3
#include "operations.h"

// The three forms give bits 0, 1 and 2 of the result.
#define COMPARE(A, B, name, ...)                                                                                \
  VECTOR_MIXED(u32, A, B, u32,                                                                                  \
               "v_cmp_" name                                                                                    \
               "_e64 s20, %1, %2\n v_cndmask_b32_e64 %0, 0, 1, s20\n"                                           \
               "v_cmp_" name                                                                                    \
               "_e32 vcc_lo, %1, %2\n v_or_b32 v20, 2, %0\n v_cndmask_b32 %0, %0, v20\n"                        \
               "s_mov_b32 s21, exec_lo\n v_cmpx_" name " %1, %2\n v_or_b32 %0, 4, %0\n s_mov_b32 exec_lo, s21", \
               (__VA_ARGS__) ? 7 : 0)

// A 16-bit operand shares its register with bits that must be ignored.
template <class T>
auto value(T x) {
  if constexpr (FORMAT<T>.count == 2) return x.x;
  else return x;
}

#define RELATION(T, type, name, ...) \
  COMPARE(T, T, name "_" type, [](auto a, auto b) { return __VA_ARGS__; }(value(a), value(b)))

#define ORDERED(T, type)           \
  RELATION(T, type, "lt", a < b);  \
  RELATION(T, type, "eq", a == b); \
  RELATION(T, type, "le", a <= b); \
  RELATION(T, type, "gt", a > b);  \
  RELATION(T, type, "ge", a >= b);

#define INTEGER(T, type) ORDERED(T, type) RELATION(T, type, "ne", a != b);

#define FLOAT(T, type)                         \
  ORDERED(T, type)                             \
  RELATION(T, type, "f", false);               \
  RELATION(T, type, "t", true);                \
  RELATION(T, type, "lg", a<b || a> b);        \
  RELATION(T, type, "o", a == a && b == b);    \
  RELATION(T, type, "u", a != a || b != b);    \
  RELATION(T, type, "nge", !(a >= b));         \
  RELATION(T, type, "nlg", !(a < b || a > b)); \
  RELATION(T, type, "ngt", !(a > b));          \
  RELATION(T, type, "nle", !(a <= b));         \
  RELATION(T, type, "neq", !(a == b));         \
  RELATION(T, type, "nlt", !(a < b));

GROUP(integers) {
  INTEGER(u16x2, "u16")
  INTEGER(i16x2, "i16")
  INTEGER(u32, "u32")
  INTEGER(i32, "i32")
  INTEGER(u64, "u64")
  INTEGER(i64, "i64")
  RELATION(u32, "u32", "f", false);
  RELATION(i64, "i64", "t", true);
}

GROUP(floats) {
  FLOAT(f16x2, "f16")
  FLOAT(f32, "f32")
  FLOAT(f64, "f64")
}

// The classes are both kinds of NaN, then the numbers from minus to plus infinity.
inline bool in_class(u64 x, int bits, u32 classes) {
  u64 size = x & ones(bits - 1);
  int shift = fraction_bits(bits), rank = (size != 0) + (size > ones(shift)) + (size == infinity(bits));
  return classes >> (size > infinity(bits) ? size >> (shift - 1) & 1 : x >> (bits - 1) & 1 ? 5 - rank : 6 + rank) & 1;
}

#define SELECT "\n v_cndmask_b32_e64 %0, 0, 1, s20"

GROUP(classes) {
  COMPARE(f16x2, u32, "class_f16", in_class(as<u16>(a), 16, b));
  COMPARE(f32, u32, "class_f32", in_class(as<u32>(a), 32, b));
  COMPARE(f64, u32, "class_f64", in_class(as<u64>(a), 64, b));
  // Integer operands include signalling NaNs.
  COMPARE(u32, u32, "class_f16", in_class(u16(a), 16, b));
  COMPARE(u32, u32, "class_f32", in_class(a, 32, b));
  VECTOR_MIXED(u32, f32, u32, u32, "v_cmp_class_f32 s20, -|%1|, %2" SELECT, in_class(as<u32>(a) | 1u << 31, 32, b));
}

GROUP(modifiers) {
  VECTOR_MIXED(u32, f32, f32, u32, "v_cmp_lt_f32 s20, -%1, |%2|" SELECT, -a < std::fabs(b));
  VECTOR_MIXED(u32, f64, f64, u32, "v_cmp_ge_f64 s20, -|%1|, -%2" SELECT, -std::fabs(a) >= -b);
  VECTOR_MIXED(u32, f16x2, f16x2, u32, "v_cmp_gt_f16 s20, |%1|, 0.5" SELECT, std::fabs(f32(a.x)) > 0.5f);
  VECTOR_MIXED(u32, f64, u32, u32, "v_cmp_lt_f64 s20, 0x40040000, %1" SELECT, 2.5 < a);
  VECTOR_MIXED(u32, i64, u32, u32, "v_cmp_lt_i64 s20, -16, %1" SELECT, -16 < a);
  VECTOR_MIXED(u32, u64, u32, u32, "v_cmp_lt_u64 s20, 0xffffff00, %1" SELECT, 0xffffff00 < a);
}
