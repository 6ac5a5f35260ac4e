// Instructions that name one half of a register. Older assemblers have no syntax for them, so they
// are given as words; `llvm-mc -mcpu=gfx1100 -mattr=+real-true16` encodes the text beside each.
#include "operations.h"

// v20 holds `a`, and v21 holds `b` and then the result.
#define ENCODED(T, words, text, ...)                                                                       \
  VECTOR(T,                                                                                                \
         "; " text "\n v_mov_b32 v20, %1\n v_mov_b32 v21, %2\n v_cmp_lt_u32 vcc_lo, %1, %2\n .long " words \
         "\n v_mov_b32 %0, v21",                                                                           \
         __VA_ARGS__)

GROUP(halves) {
  ENCODED(u16x2, "0x7f2a3914", "v_mov_b16_e32 v21.h, v20.l", high(b, a.x));
  ENCODED(u16x2, "0x7e2a3994", "v_mov_b16_e32 v21.l, v20.h", low(b, a.y));
  ENCODED(u16x2, "0x7f2a38c2", "v_mov_b16_e32 v21.h, -2", high(b, -2));
  ENCODED(u16x2, "0x7f2a38ff, 0x00001234", "v_mov_b16_e32 v21.h, 0x1234", high(b, 0x1234));
  ENCODED(u16x2, "0xd59c4815, 0x00000114", "v_mov_b16_e64 v21.h, v20.h", high(b, a.y));
  ENCODED(u16x2, "0x7f2ad394", "v_not_b16_e32 v21.h, v20.h", high(b, ~a.y));
  ENCODED(u16x2, "0x7e2acd95", "v_swap_b16 v21.l, v21.h", b.yx);
  ENCODED(u16x2, "0xd7644815, 0x00022b14", "v_xor_b16 v21.h, v20.h, v21.l", high(b, a.y ^ b.x));
  ENCODED(u16x2, "0xd7381015, 0x00022883", "v_lshlrev_b16 v21.l, 3, v20.h", low(b, a.y << 3));
  ENCODED(u16x2, "0xd65d4815, 0x01aa2b14", "v_cndmask_b16 v21.h, v20.h, v21.l, vcc_lo",
          high(b, as<u32>(a) < as<u32>(b) ? b.x : a.y));
  ENCODED(u16x2, "0x7c732b94, 0x022a2b14", "v_cmp_lt_u16_e32 vcc_lo, v20.h, v21.h; v_cndmask_b32 v21, v20, v21",
          a.y < b.y ? b : a);
  ENCODED(u16x2, "0xd439106a, 0x00022b14, 0x022a2b14",
          "v_cmp_lt_u16_e64 vcc_lo, v20.l, v21.h; v_cndmask_b32 v21, v20, v21", a.x < b.y ? b : a);
  ENCODED(u32, "0xd6162015, 0x04522b14", "v_alignbit_b32 v21, v20, v21, v20.h", (u64(a) << 32 | b) >> (a >> 16) % 32);
  ENCODED(u32, "0xd6172015, 0x04562b14", "v_alignbyte_b32 v21, v20, v21, v21.h",
          (u64(a) << 32 | b) >> (b >> 16) % 4 * 8);
  ENCODED(u32, "0x7e2ad594", "v_cvt_i32_i16_e32 v21, v20.h", i32(a) >> 16);
  ENCODED(u32, "0x7e2a1794", "v_cvt_f32_f16_e32 v21, v20.h",
          as<u32>(where(f32(as<f16>(a >> 16)) < 1e9, f32(as<f16>(a >> 16)))));
  ENCODED(f16x2, "0x7f2a1514", "v_cvt_f16_f32_e32 v21.h, v20", high(b, f16(as<f32>(a))));
  ENCODED(f16x2, "0x7f2aa194", "v_cvt_f16_u16_e32 v21.h, v20.h", high(b, f16(as<u32>(a) >> 16)));
  ENCODED(f16x2, "0x7e2ab794", "v_floor_f16_e32 v21.l, v20.h", low(b, std::floor(f32(a.y))));
  ENCODED(f16x2, "0x672b2b14", "v_sub_f16_e32 v21.h, v20.l, v21.h", high(b, f16(a.x - b.y)));
  ENCODED(f16x2, "0xd5354815, 0x20022b14", "v_mul_f16_e64 v21.h, -v20.h, v21.l", high(b, f16(-a.y * b.x)));
  ENCODED(f16x2, "0x652b28f0", "v_add_f16_e32 v21.h, 0.5, v20.h", high(b, f16(a.y + f16(0.5))));
  ENCODED(f16x2, "0x6d2a2994", "v_fmac_f16_e32 v21.h, v20.h, v20.l", high(b, fma16(a.y, a.x, b.y)));
  ENCODED(f16x2, "0xd5364815, 0x20022914", "v_fmac_f16_e64 v21.h, -v20.h, v20.l", high(b, fma16(-a.y, a.x, b.y)));
  ENCODED(f16x2, "0x712b2b94, 0x00004200", "v_fmaak_f16 v21.h, v20.h, v21.h, 0x4200", high(b, fma16(a.y, b.y, 3)));
  ENCODED(f16x2, "0x6e2b2b94, 0x00004200", "v_fmamk_f16 v21.l, v20.h, 0x4200, v21.h", low(b, fma16(a.y, 3, b.y)));
  ENCODED(f16x2, "0x7c082b94, 0x022a2b14", "v_cmp_gt_f16_e32 vcc_lo, v20.h, v21.l; v_cndmask_b32 v21, v20, v21",
          a.y > b.x ? b : a);
  ENCODED(f16x2, "0xd47d086a, 0x00011114, 0x022a2b14",
          "v_cmp_class_f16_e64 vcc_lo, v20.h, 8; v_cndmask_b32 v21, v20, v21",
          a.y <= -0x1p-14f && a.y >= -65504 ? b : a);
}
