// The arithmetic intrinsics that name a rounding, against the host's arithmetic in the same mode.
// The device library defines no division, reciprocal or square root of this kind.
// flags: -DOCML_BASIC_ROUNDED_OPERATIONS
#include <cfenv>

#include "math_functions.h"

// The operands are volatile, so that the compiler can't move the operation out of the mode.
template <class T, class F>
T in_mode(int mode, volatile T a, volatile T b, volatile T c, F f) {
  std::fesetround(mode);
  volatile T result = f(a, b, c);
  std::fesetround(FE_TONEAREST);
  return result;
}

#define IN_MODE(T, mode, device, ...) \
  FUNCTION(T, T, T, (), device, in_mode<T>(mode, a, b, c, [](T a, T b, T c) { return __VA_ARGS__; }))

#define EACH_MODE(T, f, arguments, ...)                      \
  IN_MODE(T, FE_TONEAREST, f##_rn arguments, __VA_ARGS__);   \
  IN_MODE(T, FE_TOWARDZERO, f##_rz arguments, __VA_ARGS__);  \
  IN_MODE(T, FE_UPWARD, f##_ru arguments, __VA_ARGS__);      \
  IN_MODE(T, FE_DOWNWARD, f##_rd arguments, __VA_ARGS__)

GROUP(directed) {
  EACH_MODE(f32, __fadd, (a, b), a + b);
  EACH_MODE(f32, __fsub, (a, b), a - b);
  EACH_MODE(f32, __fmul, (a, b), a * b);
  EACH_MODE(f32, __fmaf, (a, b, c), std::fma(a, b, c));
  EACH_MODE(f64, __dadd, (a, b), a + b);
  EACH_MODE(f64, __dsub, (a, b), a - b);
  EACH_MODE(f64, __dmul, (a, b), a * b);
  EACH_MODE(f64, __fma, (a, b, c), std::fma(a, b, c));
}
