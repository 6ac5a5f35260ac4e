// Each scalar instruction by name, against a model of its result and its condition code.
#include "operations.h"

// The condition code starts as the low bit of `c`, and the destination as `c`.
constexpr u64 SCC = 0x5cc0000000000000;
template <class T>
u64 with(T result, bool scc) {
  return as<u64>(result) ^ (scc ? SCC : 0);
}

#define SCALAR(R, A, B, text, result, scc)                                         \
  OPERATION(text, UNIFORM, EXACT, u64, A, B, R, ({                                 \
              R d = c;                                                             \
              u32 flag = c;                                                        \
              asm volatile("s_bitcmp1_b32 %3, 0\n" text "\ns_cselect_b32 %3, 1, 0" \
                           : "+&s"(d), "+&s"(a), "+&s"(b), "+&s"(flag)             \
                           :                                                       \
                           : "scc", "s20", "s21", "s30", "s31", "vcc");            \
              as<u64>(d) ^ (flag ? SCC : 0);                                       \
            }),                                                                    \
            ({                                                                     \
              [[maybe_unused]] bool before = c & 1;                                \
              R d = (result);                                                      \
              with(d, scc);                                                        \
            }))
#define UNARY(R, A, name, result, scc) SCALAR(R, A, u32, name " %0, %1", result, scc)
#define BINARY(R, A, B, name, result, scc) SCALAR(R, A, B, name " %0, %1, %2", result, scc)
#define WORDS(T, name, result, scc) BINARY(T, T, T, name, result, scc)
#define COMPARE(A, B, name, scc) SCALAR(u32, A, B, name " %1, %2", c, scc)

GROUP(arithmetic) {
  WORDS(u32, "s_add_u32", a + b, (u64(a) + b) >> 32);
  WORDS(u32, "s_sub_u32", a - b, b > a);
  WORDS(i32, "s_add_i32", i64(a) + b, d != i64(a) + b);
  WORDS(i32, "s_sub_i32", i64(a) - b, d != i64(a) - b);
  WORDS(u32, "s_addc_u32", a + b + before, (u64(a) + b + before) >> 32);
  WORDS(u32, "s_subb_u32", a - b - before, u64(b) + before > a);
  WORDS(u32, "s_absdiff_i32", i32(a - b) < 0 ? b - a : a - b, d);
  WORDS(u32, "s_lshl1_add_u32", a * 2 + b, (a * 2ull + b) >> 32);
  WORDS(u32, "s_lshl2_add_u32", a * 4 + b, (a * 4ull + b) >> 32);
  WORDS(u32, "s_lshl3_add_u32", a * 8 + b, (a * 8ull + b) >> 32);
  WORDS(u32, "s_lshl4_add_u32", a * 16 + b, (a * 16ull + b) >> 32);
  WORDS(i32, "s_min_i32", least(a, b), a < b);
  WORDS(u32, "s_min_u32", least(a, b), a < b);
  // AMD's manuals differ on the condition code of a maximum of equals.
  WORDS(i32, "s_max_i32", most(a, b), where(a != b, a > b));
  WORDS(u32, "s_max_u32", most(a, b), where(a != b, a > b));
  WORDS(u32, "s_mul_i32", a * b, before);
  WORDS(u32, "s_mul_hi_u32", u64(a) * b >> 32, before);
  WORDS(i32, "s_mul_hi_i32", i64(a) * b >> 32, before);
  UNARY(u32, u32, "s_abs_i32", i32(a) < 0 ? -a : a, d);
  UNARY(i32, u32, "s_sext_i32_i8", i8(a), before);
  UNARY(i32, u32, "s_sext_i32_i16", i16(a), before);
  WORDS(u32, "s_pack_ll_b32_b16", u16(a) | b << 16, before);
  WORDS(u32, "s_pack_lh_b32_b16", u16(a) | b >> 16 << 16, before);
  WORDS(u32, "s_pack_hl_b32_b16", a >> 16 | b << 16, before);
  WORDS(u32, "s_pack_hh_b32_b16", a >> 16 | b >> 16 << 16, before);
  UNARY(u64, u32, "s_bitreplicate_b64_b32", sum(64, [=](int i) { return u64(a >> i / 2 & 1) << i; }), before);
}

#define BITWISE(U, I, N)                                                                                   \
  UNARY(U, U, "s_cmov_b" #N, before ? a : c, before);                                                      \
  UNARY(U, U, "s_not_b" #N, ~a, d);                                                                        \
  UNARY(U, U, "s_brev_b" #N, __builtin_bitreverse##N(a), before);                                          \
  UNARY(i32, U, "s_ctz_i32_b" #N, first_set(a, N, false), before);                                         \
  UNARY(i32, U, "s_clz_i32_u" #N, first_set(a, N, true), before);                                          \
  UNARY(u32, U, "s_bcnt0_i32_b" #N, N - __builtin_popcountll(a), d);                                       \
  UNARY(u32, U, "s_bcnt1_i32_b" #N, __builtin_popcountll(a), d);                                           \
  UNARY(U, u32, "s_bitset0_b" #N, c & ~(U(1) << a % N), before);                                           \
  UNARY(U, u32, "s_bitset1_b" #N, c | U(1) << a % N, before);                                              \
  UNARY(U, U, "s_quadmask_b" #N, sum(N / 4, [=](int i) { return u64(field(a, 4 * i, 4) != 0) << i; }), d); \
  UNARY(U, U, "s_wqm_b" #N, sum(N, [=](int i) { return u64(field(a, i & ~3, 4) != 0) << i; }), d);         \
  WORDS(U, "s_and_b" #N, a& b, d);                                                                         \
  WORDS(U, "s_or_b" #N, a | b, d);                                                                         \
  WORDS(U, "s_xor_b" #N, a ^ b, d);                                                                        \
  WORDS(U, "s_nand_b" #N, ~(a & b), d);                                                                    \
  WORDS(U, "s_nor_b" #N, ~(a | b), d);                                                                     \
  WORDS(U, "s_xnor_b" #N, ~(a ^ b), d);                                                                    \
  WORDS(U, "s_and_not1_b" #N, a & ~b, d);                                                                  \
  WORDS(U, "s_or_not1_b" #N, a | ~b, d);                                                                   \
  WORDS(U, "s_cselect_b" #N, before ? a : b, before);                                                      \
  BINARY(U, U, u32, "s_lshl_b" #N, a << b % N, d);                                                         \
  BINARY(U, U, u32, "s_lshr_b" #N, a >> b % N, d);                                                         \
  BINARY(I, I, u32, "s_ashr_i" #N, a >> b % N, d);                                                         \
  BINARY(U, u32, u32, "s_bfm_b" #N, ones(a % N) << b % N, before);                                         \
  BINARY(U, U, u32, "s_bfe_u" #N, field(a, b % N, field(b, 16, 7)), d);                                    \
  BINARY(I, I, u32, "s_bfe_i" #N, field(a, b % N, field(b, 16, 7)), d);                                    \
  COMPARE(U, u32, "s_bitcmp0_b" #N, !(a >> b % N & 1));                                                    \
  COMPARE(U, u32, "s_bitcmp1_b" #N, a >> b % N & 1);

GROUP(bitwise) {
  BITWISE(u32, i32, 32)
  BITWISE(u64, i64, 64)
  UNARY(i32, i32, "s_cls_i32", first_set(a < 0 ? ~a : a, 32, true), before);
  UNARY(i32, i64, "s_cls_i32_i64", first_set(a < 0 ? ~a : a, 64, true), before);
}

#define RELATION(name, op)                                               \
  COMPARE(i32, i32, "s_cmp_" name "_i32", a op b);                       \
  COMPARE(u32, u32, "s_cmp_" name "_u32", a op b);                       \
  SCALAR(u32, i32, u32, "s_cmpk_" name "_i32 %1, 0xfff0", c, a op - 16); \
  SCALAR(u32, u32, u32, "s_cmpk_" name "_u32 %1, 0x8000", c, a op 0x8000);

GROUP(comparisons) {
  RELATION("eq", ==)
  RELATION("lg", !=)
  RELATION("gt", >)
  RELATION("ge", >=)
  RELATION("lt", <)
  RELATION("le", <=)
  COMPARE(u64, u64, "s_cmp_eq_u64", a == b);
  COMPARE(u64, u64, "s_cmp_lg_u64", a != b);
}

GROUP(constants) {
  SCALAR(i32, u32, u32, "s_movk_i32 %0, 0x8001", -0x7fff, before);
  SCALAR(i32, u32, u32, "s_cmovk_i32 %0, 0x8001", before ? -0x7fff : c, before);
  SCALAR(i32, u32, u32, "s_addk_i32 %0, 0x8001", c - 0x7fffll, d != c - 0x7fffll);
  SCALAR(i32, u32, u32, "s_mulk_i32 %0, 0x8001", c * -0x7fffll, before);
  SCALAR(u64, u64, u32, "s_xor_b64 %0, %1, -16", a ^ -16ll, d);
  SCALAR(u64, u64, u32, "s_xor_b64 %0, %1, 0x87654321", a ^ 0x87654321, d);
  SCALAR(u64, u64, u32, "s_xor_b64 %0, %1, -4.0", a ^ as<u64>(-4.0), d);
  SCALAR(u32, u32, u32, "s_xor_b32 %0, %1, 0.15915494", a ^ 0x3e22f983, d);
  SCALAR(u32, u32, u32, "s_add_u32 %0, %1, src_scc", a + before, d < a);
  SCALAR(u32, u32, u32, "s_add_u32 null, %1, %2", c, a + b < a);
  SCALAR(u32, u32, u32, "s_mov_b32 vcc_hi, %1\n s_sub_u32 %0, vcc_hi, null", a, false);
}

// EXEC is set to `b`. The result tells both what was saved and what EXEC became.
#define SAVES(name, saved, exec)                                                          \
  SCALAR(u32, u32, u32,                                                                   \
         "s_mov_b32 s20, exec_lo\n s_mov_b32 exec_lo, %2\n" name                          \
         " %0, %1\n"                                                                      \
         "s_mul_i32 s21, exec_lo, 7\n s_mov_b32 exec_lo, s20\n s_cselect_b32 s20, 1, 0\n" \
         "s_add_u32 %0, %0, s21\n s_cmp_lg_u32 s20, 0",                                   \
         (saved) + 7 * (exec), (exec) != 0)

GROUP(exec) {
  SAVES("s_and_saveexec_b32", b, a & b);
  SAVES("s_or_saveexec_b32", b, a | b);
  SAVES("s_xor_saveexec_b32", b, a ^ b);
  SAVES("s_nand_saveexec_b32", b, ~(a & b));
  SAVES("s_nor_saveexec_b32", b, ~(a | b));
  SAVES("s_xnor_saveexec_b32", b, ~(a ^ b));
  SAVES("s_and_not0_saveexec_b32", b, ~a & b);
  SAVES("s_or_not0_saveexec_b32", b, ~a | b);
  SAVES("s_and_not1_saveexec_b32", b, a & ~b);
  SAVES("s_or_not1_saveexec_b32", b, a | ~b);
  SAVES("s_and_not0_wrexec_b32", ~a & b, ~a & b);
  SAVES("s_and_not1_wrexec_b32", a & ~b, a & ~b);
}

#define SKIPS(setup, branch, taken) \
  SCALAR(u32, u32, u32, setup "\n" branch " 1\n s_mov_b32 %0, 5", (taken) ? c : 5, before)

GROUP(branches) {
  SKIPS("", "s_cbranch_scc0", !before);
  SKIPS("", "s_cbranch_scc1", before);
  SKIPS("s_mov_b32 vcc_lo, %1", "s_cbranch_vccz", a == 0);
  SKIPS("s_mov_b32 vcc_lo, %1", "s_cbranch_vccnz", a != 0);
  SCALAR(u32, u32, u32, "s_call_b64 s[30:31], 1\n s_branch 2\n s_mul_i32 %0, %1, %2\n s_setpc_b64 s[30:31]", a * b,
         before);
}

// Assembly generators compute a jump's distance in a register. Label 1 is where the distance counts from.
#define HERE "s_getpc_b64 s[20:21]\n 1:\n"
#define FORWARDS "s_add_u32 s20, s20, s30\n s_addc_u32 s21, s21, 0\n"
#define BACKWARDS "s_abs_i32 s30, s30\n s_sub_u32 s20, s20, s30\n s_subb_u32 s21, s21, 0\n"
#define JUMP "s_setpc_b64 s[20:21]\n"
#define EITHER_WAY(label)                                                                    \
  HERE "s_add_i32 s30, " label "-1b-4, 4\n s_cmp_ge_i32 s30, 0\n s_cbranch_scc1 5f\n" BACKWARDS JUMP \
       "5:\n" FORWARDS JUMP
#define WRONG "s_mov_b32 %0, 0\n"
#define PRODUCT "s_mul_i32 %0, %1, %2\n"
#define JUMPS(text, result) SCALAR(u32, u32, u32, text "s_cmp_eq_u32 0, 0", result, true)

GROUP(computed_jumps) {
  JUMPS(HERE "s_add_i32 s30, 2f-1b-4, 4\n" FORWARDS JUMP WRONG "2:\n", c);
  JUMPS("s_movk_i32 s30, 16\n" HERE FORWARDS JUMP WRONG, c);
  JUMPS(EITHER_WAY("2f") WRONG "2:\n", c);
  JUMPS("s_branch 3f\n 2:\n" PRODUCT "s_branch 4f\n 3:\n" EITHER_WAY("2b") WRONG "4:\n", a * b);
  // A loop that ends with a long branch.
  JUMPS("s_and_b32 s31, %2, 7\n 2:\n s_add_u32 %0, %0, %1\n s_sub_u32 s31, s31, 1\n s_cbranch_scc1 3f\n" EITHER_WAY(
            "2b") "3:\n", c + a * ((b & 7) + 1));
  // A call of one of two labels, which return through a register of their own choice.
  JUMPS("s_bitcmp1_b32 %1, 0\n s_cbranch_scc1 6f\n" HERE "s_add_i32 s30, 2f-1b-4, 4\n" FORWARDS "s_branch 7f\n 6:\n" HERE
        "s_add_i32 s30, 3f-1b-4, 4\n" FORWARDS "7:\n s_swappc_b64 vcc, s[20:21]\n s_branch 4f\n"
        "2:\n" PRODUCT "s_setpc_b64 vcc\n 3:\n s_xor_b32 %0, %1, %2\n s_setpc_b64 vcc\n 4:\n", a & 1 ? a ^ b : a * b);
}

// A jump's address lives across instructions whose opcode or source is where a destination would be.
#define KEEPS(pair, low, high, between)                                                                      \
  OPERATION(pair " across " between, UNIFORM, EXACT, u32, u32, u32, u32, ({                                  \
              u32 d = c;                                                                                     \
              asm volatile("s_getpc_b64 " pair "\n 1:\n s_add_u32 " low ", " low ", 2f-1b\n s_addc_u32 " high \
                           ", " high ", 0\n" between "\n s_setpc_b64 " pair "\n" WRONG "2:"                  \
                           : "+s"(d)                                                                         \
                           :                                                                                 \
                           : "scc", low, high, "v9");                                                        \
              d;                                                                                             \
            }),                                                                                              \
            c)

GROUP(kept_addresses) {
  KEEPS("s[8:9]", "s8", "s9", "s_waitcnt_depctr 0xfff");
  KEEPS("s[6:7]", "s6", "s7", "s_cmp_eq_u32 %0, 0");
  KEEPS("s[20:21]", "s20", "s21", "s_cmpk_eq_u32 s20, 0");
  KEEPS("vcc", "vcc_lo", "vcc_hi", "v_mov_b32 v9, 0");
}

#define INDEXED "s_mov_b32 s20, %1\n s_mov_b32 s21, %0\n s_and_b32 m0, %2, 1\n s_nop 0\n"

GROUP(indexing) {
  SCALAR(u32, u32, u32, INDEXED "s_movrels_b32 %0, s20", b & 1 ? c : a, b & 1);
  SCALAR(u32, u32, u32, INDEXED "s_movreld_b32 s20, 9\n s_mul_i32 %0, s20, s21", b & 1 ? a * 9 : c * 9, b & 1);
}
