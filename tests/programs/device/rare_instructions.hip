// Instructions that only assembly uses, each against a model written from its definition.
#define COPIES 3
#include "operations.h"

using u32x4 = u32 __attribute__((ext_vector_type(4)));

// The result depends on both what an atomic returns and what it leaves.
template <class T>
HD u64 both(T old, T left) {
  return as<u64>(old) * 0x9e3779b97f4a7c15 + as<u64>(left);
}

// The cell starts as `c`. Its address is in %1, `a` in %2 and `b` in %3.
#define IN_LDS(T, text, ...)                                                        \
  OPERATION(text, PER_LANE, EXACT, u64, T, T, T, ({                                 \
              __shared__ T cells[64];                                               \
              T old = c, *cell = &cells[threadIdx.x];                               \
              *cell = c;                                                            \
              asm volatile(text "\ns_waitcnt lgkmcnt(0)"                            \
                           : "+&v"(old)                                             \
                           : "v"((__attribute__((address_space(3))) T*)cell), "v"(a), "v"(b) \
                           : "memory");                                             \
              both(old, *cell);                                                     \
            }),                                                                     \
            both<T>(c, __VA_ARGS__))

#define OF_EACH_WIDTH(U, F, N)                                                             \
  IN_LDS(U, "ds_rsub_u" #N " %1, %2", a - c);                                              \
  IN_LDS(U, "ds_rsub_rtn_u" #N " %0, %1, %2", a - c);                                      \
  IN_LDS(U, "ds_mskor_b" #N " %1, %2, %3", (c & ~a) | b);                                  \
  IN_LDS(U, "ds_mskor_rtn_b" #N " %0, %1, %2, %3", (c & ~a) | b);                          \
  IN_LDS(F, "ds_cmpstore_f" #N " %1, %2, %0", c == c ? a : c);                             \
  IN_LDS(F, "ds_cmpstore_rtn_f" #N " %0, %1, %2, %3", c == b ? a : c);

inline u64 if_flagged(u32 word, u32 old) { return word >> 31 ? word & 0x7fffffff : old; }

__device__ f32 global_cells[2 * EDGES * EDGES];

GROUP(atomics) {
  OF_EACH_WIDTH(u32, f32, 32)
  OF_EACH_WIDTH(u64, f64, 64)
  IN_LDS(u32, "ds_wrap_rtn_b32 %0, %1, %2, %3", c >= a ? c - a : c + b);
  IN_LDS(u64, "ds_condxchg32_rtn_b64 %0, %1, %2 offset:3", if_flagged(a, c) | if_flagged(a >> 32, c >> 32) << 32);
#define IN_GLOBAL(text)                                                                             \
  OPERATION(text, PER_LANE, EXACT, u64, f32, f32, f32, ({                                           \
              f32 old, *cell = &global_cells[thread_index()];                                       \
              *cell = a;                                                                            \
              asm volatile(text " glc\n s_waitcnt 0"                                                \
                           : "=&v"(old)                                                             \
                           : "v"(cell), "v"(as<u64>(c) | as<u64>(b) << 32)                          \
                           : "memory");                                                             \
              both(old, *(volatile f32*)cell);                                                      \
            }),                                                                                     \
            both(a, a == b ? c : a))
  IN_GLOBAL("global_atomic_cmpswap_f32 %0, %1, %2, off");
  IN_GLOBAL("flat_atomic_cmpswap_f32 %0, %1, %2");
}

HD u32 hash(u32x4 words) { return words.x + 3 * words.y + 5 * words.z + 7 * words.w; }

inline u32 masked_distances(u64 a, u32 b, u32 c, bool saturates) {
  u32x4 sums;
  for (u32 n = 0; n < 4; n++) {
    i64 total = u32(c - n) + sum(4, [=](int i) {
                  i32 reference = u8(b >> 8 * i);
                  return reference ? std::abs(u8(a >> 8 * (n + i)) - reference) : 0;
                });
    sums[n] = saturates ? saturate<u32>(total) : total;
  }
  return hash(sums);
}

#define MQSAD(modifier, saturates)                                                                                   \
  OPERATION("v_mqsad_u32_u8" modifier, PER_LANE, EXACT, u32, u64, u32, u32, ({                                       \
              u32x4 sums;                                                                                            \
              asm("v_mqsad_u32_u8 %0, %1, %2, %3" modifier : "=&v"(sums) : "v"(a), "v"(b), "v"(c - u32x4{0, 1, 2, 3})); \
              hash(sums);                                                                                            \
            }),                                                                                                      \
            masked_distances(a, b, c, saturates))

inline f32 brain(u16 bits) { return as<f32>(u32(bits) << 16); }

// Sums of small integers are exact in any order.
#define SMALL                                                           \
  "v_and_b32 v20, 0x80408040, %1\n v_or_b32 v20, 0x40004000, v20\n" \
  "v_and_b32 v21, 0x80c080c0, %2\n v_or_b32 v21, 0x40004000, v21\n"

inline f32 small_dot(u32 a, u32 b, f32 start) {
  a = (a & 0x80408040) | 0x40004000, b = (b & 0x80c080c0) | 0x40004000;
  return brain(a) * brain(b) + brain(a >> 16) * brain(b >> 16) + start;
}

GROUP(arithmetic) {
  constexpr f32 LOWEST = std::numeric_limits<f32>::lowest();
  VECTOR(f32, "v_mullit_f32 %0, %1, %2, %3",
         b <= LOWEST || b != b || c <= 0 || c != c ? LOWEST : where(a != 0 && b != 0, a * b));
  MQSAD("", false);
  MQSAD(" clamp", true);
  VECTOR(u32, SMALL "v_dot2_bf16_bf16 %0, v20, v21, 0x3f80", (c & ~0xffff) | as<u32>(small_dot(a, b, 1)) >> 16);
  OPERATION("v_dual_dot2acc_f32_bf16", PER_LANE, EXACT, f32, u32, u32, u32, ({
              f32 total = 2;
              // Older assemblers lack `v_dual_dot2acc_f32_bf16 v22, v20, v21 :: v_dual_mov_b32 v21, v21`.
              asm(SMALL ".long 0xcb502b14, 0x16140115"
                  : "+&{v22}"(total)
                  : "v"(a), "v"(b)
                  : "v20", "v21");
              total;
            }),
            small_dot(a, b, 2));
}

// Registers 40 to 43 start as a, b, 3 and 4. `c` gives an index of 0 to 2 for each operand.
#define RELATIVE(unit, text, ...)                                                                  \
  OPERATION(text, UNIFORM, EXACT, u32, u32, u32, u32, ({                                           \
              u32x4 r{a, b, 3, 4};                                                                 \
              asm volatile("s_mov_b32 m0, %1\n" text                                               \
                           : "+{" unit "[40:43]}"(r)                                               \
                           : "s"(c % 3 | c / 3 % 3 << 16));                                        \
              hash(r);                                                                             \
            }),                                                                                    \
            ({                                                                                     \
              u32 r[] = {a, b, 3, 4}, &from = r[1 + c % 3], &to = r[c / 3 % 3];                    \
              __VA_ARGS__;                                                                         \
              hash(u32x4{r[0], r[1], r[2], r[3]});                                                 \
            }))

GROUP(relative_registers) {
  RELATIVE("s", "s_movrelsd_2_b32 s40, s41", to = from);
  RELATIVE("v", "v_movrelsd_2_b32 v40, v41", to = from);
  RELATIVE("v", "v_swaprel_b32 v40, v41", std::swap(to, from));
}
