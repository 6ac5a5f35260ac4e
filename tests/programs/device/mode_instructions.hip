// Arithmetic under each setting of the MODE register, against the host's own directed roundings.
#define COPIES 3
#include <cfenv>

#include "operations.h"

// By MODE's numbers.
constexpr int HOST_ROUNDINGS[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

// `volatile` keeps the arithmetic between the two changes of rounding.
template <class R, class A, class B, class C, class F>
R rounded(u32 mode, volatile A a, volatile B b, volatile C c, F f) {
  std::fesetround(HOST_ROUNDINGS[mode]);
  volatile R result = f(a, b, c);
  std::fesetround(FE_TONEAREST);
  return result;
}

#define ROUNDED(R, mode, a, b, c, ...) rounded<R>(mode, a, b, c, [](auto x, auto y, auto z) { return __VA_ARGS__; })

// `x` must be exact, or rounded in the same direction, which is not to nearest.
inline f16 to_half(u32 mode, f64 x) {
  if (!std::isfinite(x) || x == 0) return x;
  f64 step = std::ldexp(1, most(std::ilogb(x), -14) - 10), steps = x / step;
  f64 result = step * (mode == 1 ? std::ceil(steps) : mode == 2 ? std::floor(steps) : std::trunc(steps));
  bool outward = mode == (x > 0 ? 1 : 2);
  return std::fabs(result) <= 65504 ? result : std::copysign(outward ? INFINITY : 65504, x);
}

// The setting of the other precisions stays at nearest, and must not be the one that is used.
#define SINGLE(mode, text) "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), " #mode "\n" text "\ns_round_mode 0"
#define OTHER(mode, text) "s_round_mode 4 * " #mode "\n" text "\ns_round_mode 0"

#define ARITHMETIC(T, SET, mode)                                                                 \
  VECTOR(T, SET(mode, "v_add_" #T " %0, %1, %2"), ROUNDED(T, mode, a, b, c, x + y));             \
  VECTOR(T, SET(mode, "v_mul_" #T " %0, %1, %2"), ROUNDED(T, mode, a, b, c, x * y));             \
  VECTOR(T, SET(mode, "v_fma_" #T " %0, %1, %2, %3"), ROUNDED(T, mode, a, b, c, std::fma(x, y, z)));

#define HALF(mode, a, b, c, ...) to_half(mode, ROUNDED(f64, mode, f64(a), f64(b), f64(c), __VA_ARGS__))

#define DIRECTED(mode)                                                                                               \
  ARITHMETIC(f32, SINGLE, mode)                                                                                      \
  ARITHMETIC(f64, OTHER, mode)                                                                                       \
  VECTOR(f32, SINGLE(mode, "v_sub_f32 %0, %1, %2"), ROUNDED(f32, mode, a, b, c, x - y));                             \
  VECTOR(f64, OTHER(mode, "v_mul_f64 v[20:21], %1, %2\n v_fma_f64 %0, %1, %2, -v[20:21]"),                           \
         ROUNDED(f64, mode, a, b, ROUNDED(f64, mode, a, b, c, x * y), std::fma(x, y, -z)));                          \
  VECTOR_MIXED(f32, f32, i32, f32, SINGLE(mode, "v_bfe_i32 v20, %2, 0, 10\n v_ldexp_f32 %0, %1, v20"),               \
               ROUNDED(f32, mode, std::ldexp(f64(a), field(b, 0, 10)), 0, 0, x));                                    \
  VECTOR_MIXED(f32, i32, i32, f32, SINGLE(mode, "v_cvt_f32_i32 %0, %1"), ROUNDED(f32, mode, a, 0, 0, x));            \
  VECTOR_MIXED(f32, u32, u32, f32, SINGLE(mode, "v_cvt_f32_u32 %0, %1"), ROUNDED(f32, mode, f64(a), 0, 0, x));       \
  VECTOR_MIXED(f32, f64, f64, f32, OTHER(mode, "v_cvt_f32_f64 %0, %1"), ROUNDED(f32, mode, a, 0, 0, x));             \
  VECTOR_MIXED(f16x2, f32, f32, f16x2, OTHER(mode, "v_cvt_f16_f32 %0, %1"), low(c, to_half(mode, a)));               \
  VECTOR_MIXED(f16x2, u16x2, u32, f16x2, OTHER(mode, "v_cvt_f16_u16 %0, %1"), low(c, to_half(mode, a.x)));           \
  VECTOR(f16x2, OTHER(mode, "v_add_f16 %0, %1, %2"), low(c, HALF(mode, a.x, b.x, 0, x + y)));                        \
  VECTOR(f16x2, OTHER(mode, "v_fma_f16 %0, %1, %2, %3"), low(c, HALF(mode, a.x, b.x, c.x, x * y + z)));              \
  VECTOR(f16x2, OTHER(mode, "v_pk_mul_f16 %0, %1, %2"),                                                              \
         f16x2{to_half(mode, f64(a.x) * f64(b.x)), to_half(mode, f64(a.y) * f64(b.y))});

GROUP(up) { DIRECTED(1) }
GROUP(down) { DIRECTED(2) }
GROUP(toward_zero) { DIRECTED(3) }

GROUP(chosen_while_running) {
  OPERATION("a rounding from a register", UNIFORM, EXACT, f32, f32, f32, u32, ({
              f32 sum;
              asm volatile("s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), %3\n v_add_f32 %0, %1, %2\n s_round_mode 0"
                           : "=v"(sum)
                           : "v"(a), "v"(b), "s"(c));
              sum;
            }),
            ROUNDED(f32, c % 4, a, b, c, x + y));
  VECTOR(f32, OTHER(1, "v_add_f32 %0, %1, %2"), a + b);
  VECTOR(f64, SINGLE(1, "v_add_f64 %0, %1, %2"), a + b);
}

// A kernel starts with 0x3f in these bits: IEEE mode, DX10 clamping, and all denormals kept.
#define WITH_FLAGS(flags, text) \
  "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 6), " #flags "\n" text "\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 6), 0x3f"

// A scaled zero is positive.
template <class T>
T scaled(T x, T factor) {
  auto is_clear = [](T x) { return x == 0 || !(std::fabs(x) <= 4 * std::numeric_limits<T>::min()); };
  return where(is_clear(x), x == 0 ? 0 : x * factor);
}

GROUP(output_modifiers) {
  VECTOR(f32, "v_mul_f32 %0, %1, %2 mul:2", a * b);
  VECTOR(f32, WITH_FLAGS(0x1f, "v_mul_f32 %0, %1, %2 mul:2"), a * b);
  VECTOR(f32, WITH_FLAGS(0x3d, "v_floor_f32_e64 %0, %1 mul:2"), std::floor(a));
  VECTOR(f32, WITH_FLAGS(0x1d, "v_mul_f32 %0, %1, %2 mul:4"), scaled(a * b, 4.f));
  VECTOR(f64, WITH_FLAGS(0x17, "v_add_f64 %0, %1, %2 div:2"), scaled(a + b, 0.5));
  VECTOR(f32, WITH_FLAGS(0x2f, "v_add_f32 %0, %1, %2 clamp"),
         std::isnan(a + b) ? NAN : where(a + b != 0, median(a + b, 0.f, 1.f)));
}

#define READS(before, register, after, ...) \
  VECTOR(u32, before "\ns_getreg_b32 s20, hwreg(" register ")\n" after "\nv_mov_b32 %0, s20", __VA_ARGS__)

GROUP(hardware_registers) {
  READS("", "HW_REG_MODE, 0, 10", "", 0x3f0);
  READS("s_round_mode 9", "HW_REG_MODE, 1, 5", "s_round_mode 0", 0x1c);
  READS("s_cmp_eq_u32 0, 0\n s_mov_b32 vcc_lo, 0", "HW_REG_STATUS, 0, 11", "s_and_b32 s20, s20, 0x601", 0x401);
  READS("s_mov_b64 s[20:21], src_shared_base", "HW_REG_SH_MEM_BASES, 16, 16",
        "s_lshl_b32 s20, s20, 16\n s_xor_b32 s20, s20, s21", 0);
  // A message's 32-bit answer leaves the next register alone.
  VECTOR(u32,
         "s_mov_b32 s21, 7\n s_sendmsg_rtn_b32 s20, sendmsg(MSG_RTN_GET_REALTIME)\n s_waitcnt lgkmcnt(0)\n"
         "v_mov_b32 %0, s21",
         7);
  OPERATION("__smid", PER_LANE, EXACT, u32, u32, u32, u32, __smid() < 256, true);
}
