// Arithmetic on denormals in both of the compiler's modes. Only `f32` is ever flushed.
// variant: -fgpu-flush-denormals-to-zero -DFLUSHES
#define COPIES 3
#include "operations.h"

// A denormal becomes a zero of its sign. A result that rounds up to the least normal may go either way.
inline f32 flush(f32 x) {
#ifdef FLUSHES
  if (std::fpclassify(x) == FP_SUBNORMAL) return std::copysign(0.f, x);
#endif
  return x;
}

inline f32 result(f32 x) { return where(std::fabs(x) != std::numeric_limits<f32>::min(), flush(x)); }

#define SINGLE(R, text, ...) \
  VECTOR_MIXED(R, f32, f32, f32, text, [](f32 a, f32 b, f32 c) { return __VA_ARGS__; }(flush(a), flush(b), flush(c)))

GROUP(singles) {
  SINGLE(f32, "v_add_f32 %0, %1, %2", result(a + b));
  SINGLE(f32, "v_mul_f32 %0, %1, %2", result(a * b));
  SINGLE(f32, "v_fma_f32 %0, %1, %2, %3", result(std::fma(a, b, c)));
  SINGLE(f32, "v_max_f32 %0, %1, %2", max_number(a, b));
  SINGLE(f32, "v_floor_f32 %0, %1", std::floor(a));
  SINGLE(f32, "v_ldexp_f32 %0, %1, -16", result(std::ldexp(a, -16)));
  SINGLE(f64, "v_cvt_f64_f32 %0, %1", a);
  SINGLE(u32, "v_cmp_lt_f32 s20, %1, %2\n v_cndmask_b32_e64 %0, 0, 1, s20", a < b);
  VECTOR_MIXED(f32, f64, f64, f32, "v_mul_f64 v[20:21], %1, 0x38100000\n v_cvt_f32_f64 %0, v[20:21]",
               result(a * 0x1p-126));
  // Division turns denormals on for its own steps.
  OPERATION("a / b", PER_LANE, EXACT, f32, f32, f32, f32, a / b, where(flush(a) == a && flush(b) == b, result(a / b)));
  OPERATION("sqrt", PER_LANE, Tolerance{1}, f32, f32, f32, f32, std::sqrt(a), where(flush(a) == a, std::sqrt(a)));
}

GROUP(untouched) {
  VECTOR(f32, "v_mov_b32 %0, %1", a);
  VECTOR(f32, "v_cndmask_b32 %0, %1, -%2, exec_lo", -b);
  VECTOR(f64, "v_mul_f64 %0, %1, %2", a * b);
  VECTOR(f16x2, "v_pk_mul_f16 %0, %1, %2", a * b);
}
