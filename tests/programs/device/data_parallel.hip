// DPP: every control, and every encoding that takes one, against a model of a whole wave.
#include <optional>

#include "lanes.h"

// The lane that a DPP control reads, or -1 where that is outside the row of 16.
inline i32 dpp_source(u32 control, i32 lane) {
  i32 row = lane & 16, place = lane & 15, n = control & 15;
  if (control < 0x100) return (lane & ~3) + (control >> lane % 4 * 2 & 3);
  switch (control & ~15) {
    case 0x100: return place + n < 16 ? lane + n : -1;
    case 0x110: return place >= n ? lane - n : -1;
    case 0x120: return row + (place - n & 15);
    case 0x140: return n ? lane ^ 7 : lane ^ 15;
    case 0x150: return row + n;
    default: return lane ^ n;
  }
}

enum Flags { BOUND = 1, FETCH_INACTIVE = 2 };

// What a lane takes as its first source. One whose source is missing or sits out takes zero if it is
// `BOUND`, and else is not written.
inline std::optional<u32> fetch(const Wave& w, u32 lane, u32 control, u32 flags = 0, u32 rows = 15, u32 banks = 15) {
  i32 source = dpp_source(control, lane);
  bool valid = source >= 0 && (w.runs(source) || flags & FETCH_INACTIVE);
  if (!(rows >> lane / 16 & 1) || !(banks >> lane / 4 % 4 & 1) || !(valid || flags & BOUND)) return {};
  return valid ? w.x[source] : 0;
}

inline u32 dpp(const Wave& w, u32 lane, u32 control, u32 rows, u32 banks, bool bound, u32 old, u32 addend = 0) {
  auto taken = fetch(w, lane, control, bound, rows, banks);
  return taken ? *taken + addend : old;
}

#define DPP(control)                                                                                            \
  LANES(SOME, __builtin_amdgcn_update_dpp(y, x, control, 15, 15, false), dpp(w, l, control, 15, 15, false, y)); \
  LANES(SOME, __builtin_amdgcn_update_dpp(y, x, control, 2, 11, true), dpp(w, l, control, 2, 11, true, y));     \
  LANES(SOME, y + __builtin_amdgcn_update_dpp(0, x, control, 15, 15, true), dpp(w, l, control, 15, 15, true, 0, y));

GROUP(data_parallel_primitives) {
  DPP(0x1b)
  DPP(0xe5)
  DPP(0x101)
  DPP(0x10f)
  DPP(0x111)
  DPP(0x118)
  DPP(0x123)
  DPP(0x140)
  DPP(0x141)
  DPP(0x155)
  DPP(0x169)
  ASSEMBLY(SOME, "v_add_nc_u32_dpp %0, %1, %2 row_shr:2 bank_mask:0xe", dpp(w, l, 0x112, 15, 14, false, ~y, y));
  ASSEMBLY(SOME, "v_add3_u32_e64_dpp %0, %1, %2, %2 row_ror:5", dpp(w, l, 0x125, 15, 15, false, ~y, 2 * y));
  ASSEMBLY(SOME, "v_mov_b32_dpp %0, %1 row_xmask:3 fi:1", w.x[l ^ 3]);
  ASSEMBLY(SOME, "v_mov_b32_dpp %0, %1 dpp8:[3,3,0,7,1,6,2,5]", w.or_zero(l / 8 * 8 + "33071625"[l % 8] - '0'));
  ASSEMBLY(SOME, "v_xor_b32_dpp %0, %1, %2 dpp8:[7,6,5,4,3,2,1,0] fi:1", w.x[l ^ 7] ^ y);
  ASSEMBLY(ALL, "v_cmp_lt_u32_dpp vcc_lo, %1, %2 row_mirror\n v_cndmask_b32 %0, %1, %2", w.x[l ^ 15] < y ? y : x);
  ASSEMBLY(ALL, "v_cvt_f32_u32 %0, %1\n v_mul_f32_dpp %0, -%0, %0 row_half_mirror", as<u32>(-f32(w.x[l ^ 7]) * f32(x)));
}

// A digest of two moves for each `n` in a range: one to all lanes, and one under masks that vary with `n`.
#define MOVE(text) "v_mov_b32 v20, %2\n v_mov_b32_dpp v20, %1 " text "\n v_mul_lo_u32 %0, %0, 33\n v_xor_b32 %0, %0, v20\n"
#define CONTROLS_WITH(flags, words, text, base, first, count)                                                  \
  NAMED(text words, SOME, ({                                                                                   \
          u32 d = 0;                                                                                           \
          asm volatile(".set n, " #first "\n .rept " #count "\n" MOVE(text words)                              \
                       MOVE(text " row_mask:((n*3+1)&15) bank_mask:((n*7+5)&15)" words) ".set n, n+1\n .endr"  \
                       : "+&v"(d) : "v"(x), "v"(y) : "v20");                                                   \
          d;                                                                                                   \
        }), ({                                                                                                 \
          u32 d = 0;                                                                                           \
          for (u32 n = first; n < first + count; n++) {                                                        \
            d = d * 33 ^ fetch(w, l, base + n, flags).value_or(y);                                             \
            d = d * 33 ^ fetch(w, l, base + n, flags, n * 3 + 1, n * 7 + 5).value_or(y);                       \
          }                                                                                                    \
          d;                                                                                                   \
        }));
#define CONTROLS(...)                                 \
  CONTROLS_WITH(0, "", __VA_ARGS__)                   \
  CONTROLS_WITH(BOUND, " bound_ctrl:1", __VA_ARGS__)  \
  CONTROLS_WITH(FETCH_INACTIVE, " fi:1", __VA_ARGS__) \
  CONTROLS_WITH(BOUND | FETCH_INACTIVE, " bound_ctrl:1 fi:1", __VA_ARGS__)

#define QUAD "quad_perm:[n&3,(n>>2)&3,(n>>4)&3,n>>6]"

GROUP(every_control) {
  CONTROLS_WITH(0, "", QUAD, 0, 0, 64)
  CONTROLS_WITH(BOUND, " bound_ctrl:1", QUAD, 0, 64, 64)
  CONTROLS_WITH(FETCH_INACTIVE, " fi:1", QUAD, 0, 128, 64)
  CONTROLS_WITH(BOUND | FETCH_INACTIVE, " bound_ctrl:1 fi:1", QUAD, 0, 192, 64)
  CONTROLS("row_shl:n", 0x100, 1, 15)
  CONTROLS("row_shr:n", 0x110, 1, 15)
  CONTROLS("row_ror:n", 0x120, 1, 15)
  CONTROLS("row_mirror", 0x140, 0, 1)
  CONTROLS("row_half_mirror", 0x140, 1, 1)
  CONTROLS("row_share:n", 0x150, 0, 16)
  CONTROLS("row_xmask:n", 0x160, 0, 16)
}

// The halves of a word as numbers. A NaN would make results unspecified, so the tests clear a bit of each exponent.
inline f32 low(u32 word) { return as<f16>(word); }
inline f32 high(u32 word) { return as<f16>(word >> 16); }

// Runs `text`, whose first source is v20, with rows of 16 and with groups of 8, and with and without its
// inactive lanes. The result follows from `a`, which the lane takes, from `y`, and from the old value `d`.
#define FORM_WITH(mask, text, taken, ...)                                                                     \
  ASSEMBLY(SOME,                                                                                              \
           "s_or_saveexec_b32 s20, -1\n v_and_b32 v20, " #mask ", %1\n s_mov_b32 exec_lo, s20\n" text,        \
           [&]() -> u32 {                                                                                     \
             std::optional<u32> fetched = taken;                                                              \
             [[maybe_unused]] u32 a = fetched.value_or(0) & mask, d = ~y;                                     \
             return fetched ? __VA_ARGS__ : d;                                                                \
           }());
#define FORM(mask, before, text, after, ...)                                                                   \
  FORM_WITH(mask, before text " row_shr:3 bank_mask:13" after, fetch(w, l, 0x113, 0, 15, 13), (__VA_ARGS__))   \
  FORM_WITH(mask, before text " row_shl:2 bound_ctrl:1 fi:1" after, fetch(w, l, 0x102, 3), (__VA_ARGS__))      \
  FORM_WITH(mask, before text " dpp8:[5,0,0,7,2,6,1,3]" after, w.or_zero(l / 8 * 8 + "50072613"[l % 8] - '0'), \
            (__VA_ARGS__))

GROUP(encodings) {
  FORM(0xffffffff, "", "v_bfrev_b32_dpp %0, v20", "", __builtin_bitreverse32(a))
  FORM(0xffffffff, "", "v_subrev_nc_u32_dpp %0, v20, %2", "", y - a)
  FORM(0xffffffff, "", "v_sub_nc_u32_e64_dpp %0, v20, %2 clamp", "", a > y ? a - y : 0)
  FORM(0xffffffff, "", "v_alignbit_b32_e64_dpp %0, v20, %2, 9", "", a << 23 | y >> 9)
  FORM(0xffffffff, "v_cmp_gt_i32 vcc_lo, 0, %2\n", "v_add_co_ci_u32_dpp %0, vcc_lo, v20, %2, vcc_lo", "", a + y + (y >> 31))
  FORM(0xffffffff, "v_cmp_gt_i32 vcc_lo, 0, %2\n", "v_cndmask_b32_dpp %0, v20, %2, vcc_lo", "", y >> 31 ? y : a)
  FORM(0x3fffffff, "", "v_floor_f32_dpp %0, v20", "", as<u32>(std::floor(as<f32>(a))))
  FORM(0xbfffffff, "v_mov_b32 v21, 2.0\n", "v_fma_f32_e64_dpp %0, -|v20|, v21, 1.0", "",
       as<u32>(std::fma(-std::abs(as<f32>(a)), 2.f, 1.f)))
}

// A lane that is not written gets a zero in a mask.
GROUP(masks) {
  FORM(0xffffffff, "", "v_cmp_ge_u32_dpp vcc_lo, v20, %2", "\n v_cndmask_b32 %0, %0, %2, vcc_lo", a >= y ? y : d)
  FORM(0xffffffff, "", "v_cmp_lt_i16_e64_dpp s20, v20, %2", "\n v_cndmask_b32 %0, %0, %2, s20", i16(a) < i16(y) ? y : d)
  FORM(0xffffffff, "", "v_cmpx_lt_i32_dpp v20, %2", "\n v_mov_b32 %0, %2\n s_mov_b32 exec_lo, s20", i32(a) < i32(y) ? y : d)
}

inline u32 pair(u32 low, u32 high) { return (low & 0xffff) | high << 16; }

GROUP(halves) {
  FORM(0xffffffff, "", "v_add_nc_u16_e64_dpp %0, v20, %2", "", pair(a + y, d >> 16))
  FORM(0xffffffff, "", "v_sub_nc_u16_e64_dpp %0, v20, %2 op_sel:[1,0,1]", "", pair(d, (a >> 16) - y))
  FORM(0xffffffff, "", "v_mad_u32_u16_e64_dpp %0, v20, %2, %2 op_sel:[1,1,0,0]", "", (a >> 16) * (y >> 16) + y)
  FORM(0xbfffbfff, "", "v_cvt_f32_f16_dpp %0, v20", "", as<u32>(low(a)))
  FORM(0xbfffbfff, "v_mov_b32 v21, 0x4200\n v_mov_b32 v22, %0\n", "v_mul_f16_dpp v22, v20, v21", "\n v_mov_b32 %0, v22",
       pair(as<u32>(f16(low(a) * 3)), d >> 16))
  FORM(0xbfffbfff, "v_mov_b32 v21, 0x4200\n", "v_fma_mix_f32_e64_dpp %0, -v20, v21, v21 op_sel:[1,0,0] op_sel_hi:[1,1,1]", "",
       as<u32>(std::fma(-high(a), 3.f, 3.f)))
  FORM(0xbfffbfff, "v_mov_b32 v21, 0x40004200\n v_mov_b32 v22, 1.0\n", "v_dot2_f32_f16_e64_dpp %0, v20, v21, v22", "",
       as<u32>(std::fma(high(a), 2.f, std::fma(low(a), 3.f, 1.f))))
}
