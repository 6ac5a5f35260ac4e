// Random machine code that mixes lane masks, EXEC and data more freely than a compiler does,
// against an interpreter of the same few instructions.
#include <utility>

#include "cases.h"

#ifndef PROGRAMS
#define PROGRAMS 40
#endif

// The registers in use are v20 to v23, s20 to s23, and from s24 on two for each level of nesting.
// v[24:25] is the address of the lane's results.
constexpr u32 SLOTS = 8, WAVES = 8, DEPTH = 3;

struct Wave {
  u32 v[4][32], s[4 + 2 * (DEPTH + 1)], vcc, exec, stored[32][SLOTS];
  bool scc;
};

// `d`, `a` and `b` number registers of either kind; `k` is a constant, or the target of a branch.
struct Instruction {
  u32 op, d, a, b, k;
};

#define V_D "v[20+%c0]"
#define V_A "v[20+%c1]"
#define V_B "v[20+%c2]"
#define S_D "s[20+%c0]"
#define S_A "s[20+%c1]"
#define S_B "s[20+%c2]"
#define TARGET ".Lstep%c4_%c3"

// The generator draws freely from those before SET_EXEC.
#define INSTRUCTIONS(X)                                                                                        \
  X(ADD, "v_add_nc_u32 " V_D "," V_A "," V_B, LANES(va + vb))                                                  \
  X(ADD_SCALAR, "v_add_nc_u32 " V_D "," S_A "," V_B, LANES(sa + vb))                                           \
  X(XOR, "v_xor_b32 " V_D ",%c3," V_B, LANES(k ^ vb))                                                          \
  X(MAD, "v_mad_u32_u24 " V_D "," V_A ",5," V_D, LANES((va & 0xffffff) * 5 + w.v[d][l]))                       \
  X(SHIFT, "v_lshrrev_b32 " V_D ",3," V_B, LANES(vb >> 3))                                                     \
  X(MOVE, "v_mov_b32 " V_D "," V_A, LANES(va))                                                                 \
  X(MOVE_SCALAR, "v_mov_b32 " V_D "," S_A, LANES(sa))                                                          \
  X(MOVE_CONSTANT, "v_mov_b32 " V_D ",%c3", LANES(k))                                                          \
  X(SELECT, "v_cndmask_b32 " V_D "," V_D "," V_B "," S_A, LANES(sa >> l & 1 ? vb : w.v[d][l]))                 \
  X(SELECT_VCC, "v_cndmask_b32 " V_D "," V_A "," V_B ",vcc_lo", LANES(w.vcc >> l & 1 ? vb : va))               \
  X(CARRY, "v_add_co_ci_u32 " V_D ",vcc_lo," V_A "," V_B ",vcc_lo", u32 in = w.vcc;                            \
    w.vcc = MASK((u64(va) + vb + (in >> l & 1)) >> 32); LANES(va + vb + (in >> l & 1)))                        \
  X(COUNT, "v_mbcnt_lo_u32_b32 " V_D "," S_A "," V_B, LANES(vb + __builtin_popcount(sa & ((1u << l) - 1))))    \
  X(NEIGHBOUR, "v_mov_b32_dpp " V_D "," V_A " row_xmask:1 fi:1", LANES(w.v[a][l ^ 1]))                         \
  X(LESS, "v_cmp_lt_u32 " S_D "," V_A "," V_B, sd = MASK(va < vb))                                             \
  X(LESS_VCC, "v_cmp_lt_i32 vcc_lo," V_A "," V_B, w.vcc = MASK(i32(va) < i32(vb)))                             \
  X(SCALAR_LESS, "v_cmp_lt_u32 " S_D "," S_A "," S_B, sd = MASK(sa < sb))                                      \
  X(READ_LANE, "v_readlane_b32 " S_D "," V_A ",3+%c2", sd = w.v[a][3 + b])                                     \
  X(WRITE_LANE, "v_writelane_b32 " V_D "," S_A ",3+%c2", w.v[d][3 + b] = sa)                                   \
  X(AND, "s_and_b32 " S_D "," S_A "," S_B, w.scc = sd = sa & sb)                                               \
  X(OR, "s_or_b32 " S_D "," S_A "," S_B, w.scc = sd = sa | sb)                                                 \
  X(AND_EXEC, "s_and_b32 " S_D "," S_A ",exec_lo", w.scc = sd = sa & w.exec)                                   \
  X(AND_NOT_EXEC, "s_and_not1_b32 " S_D "," S_A ",exec_lo", w.scc = sd = sa & ~w.exec)                         \
  X(XOR_EXEC, "s_xor_b32 " S_D "," S_A ",exec_lo", w.scc = sd = sa ^ w.exec)                                   \
  X(OR_VCC, "s_or_b32 " S_D ",vcc_lo," S_A, w.scc = sd = w.vcc | sa)                                           \
  X(TO_VCC, "s_and_not1_b32 vcc_lo,exec_lo," S_A, w.scc = w.vcc = w.exec & ~sa)                                \
  X(SPREAD, "s_cselect_b32 " S_D ",-1,0", sd = -w.scc)                                                         \
  X(PICK, "s_cselect_b32 " S_D "," S_A "," S_B, sd = w.scc ? sa : sb)                                          \
  X(SET, "s_mov_b32 " S_D ",%c3", sd = k)                                                                      \
  X(SAVE_EXEC, "s_mov_b32 " S_D ",exec_lo", sd = w.exec)                                                       \
  X(SUBTRACT, "s_sub_u32 " S_D "," S_A ",%c3", w.scc = sa < k; sd = sa - k)                                    \
  X(TEST_BIT, "s_bitcmp1_b32 " S_A ",%c2", w.scc = sa >> b & 1)                                                \
  X(STORE, "global_store_b32 v[24:25]," V_A ",off offset:4*%c0", FOR_ACTIVE w.stored[l][d] = va)               \
  X(SET_EXEC, "s_mov_b32 exec_lo," S_A, w.exec = sa)                                                           \
  X(NARROW, "v_cmpx_le_u32 " V_A "," V_B, w.exec = MASK(va <= vb))                                             \
  X(DROP, "s_and_not1_b32 exec_lo,exec_lo," S_A, w.scc = w.exec &= ~sa)                                        \
  X(REJOIN, "s_or_b32 exec_lo,exec_lo," S_A, w.scc = w.exec |= sa)                                             \
  X(ALL_LANES, "s_mov_b32 exec_lo,-1", w.exec = ~0u)                                                           \
  X(IF, "s_and_saveexec_b32 " S_D "," S_A, u32 next = sa & w.exec; sd = w.exec; w.scc = w.exec = next)         \
  X(ELSE, "s_and_not1_saveexec_b32 " S_D "," S_A, u32 next = sa & ~w.exec; sd = w.exec; w.scc = w.exec = next) \
  X(JUMP_EXECZ, "s_cbranch_execz " TARGET, if (!w.exec) pc = k)                                                \
  X(JUMP_VCCZ, "s_cbranch_vccz " TARGET, if (!w.vcc) pc = k)                                                   \
  X(JUMP_SCC0, "s_cbranch_scc0 " TARGET, if (!w.scc) pc = k)                                                   \
  X(JUMP_SCC1, "s_cbranch_scc1 " TARGET, if (w.scc) pc = k)                                                    \
  X(JUMP_EXECNZ, "s_cbranch_execnz " TARGET, if (w.exec) pc = k)                                               \
  X(REPORT, "global_store_b32 v[24:25]," V_A ",off offset:16+4*%c1", FOR_ACTIVE w.stored[l][4 + a] = va)

#define NAME(name, ...) name,
enum Op { INSTRUCTIONS(NAME) };

struct Program {
  Instruction code[400] = {};
  u32 size = 0, state = 0;

  constexpr u32 draw(u32 limit) { return (state = choose(state, 1)) / 7 % limit; }
  constexpr u32 emit(u32 op, u32 d = 0, u32 a = 0, u32 b = 0, u32 k = 0) {
    return code[size] = {op, d, a, b, k}, size++;
  }

  constexpr void any(u32 op) {
    const u32 constants[] = {0, 0, ~0u, 1, 0xffff, draw(~0u)};
    u32 d = draw(4), a = draw(4), b = draw(4);
    emit(op, d, a, b, constants[draw(6)]);
  }

  constexpr void skippable(u32 jump, u32 depth) {
    u32 branch = emit(jump);
    block(depth);
    code[branch].k = size;
  }

  constexpr void block(u32 depth) {
    for (u32 n = 2 + draw(4); n; n--) {
      u32 kind = depth && size < 150 ? draw(12) : 99, saved = 4 + 2 * depth, counter = saved + 1, mask = draw(4);
      if (kind < 3) {
        if (draw(2)) emit(LESS, mask, mask, (mask + 1) % 4);
        emit(IF, saved, mask);
        if (kind == 0) emit(XOR_EXEC, saved, saved), skippable(JUMP_EXECZ, depth - 1), emit(ELSE, saved, saved);
        kind == 2 ? block(depth - 1) : skippable(JUMP_EXECZ, depth - 1);
        emit(REJOIN, 0, saved);
      } else if (kind == 3) {
        skippable(JUMP_EXECZ + draw(4), depth - 1);
      } else if (kind < 6) {
        emit(SET, counter, 0, 0, 3), emit(SAVE_EXEC, saved);
        u32 top = size;
        block(depth - 1);
        emit(SUBTRACT, counter, counter, 0, 1);
        if (kind == 4) {
          emit(JUMP_SCC0, 0, 0, 0, top);
          continue;
        }
        // Lanes leave by a mask, and all that remain when the count runs out.
        emit(SPREAD, 4), emit(LESS, mask, mask, 3 - mask), emit(OR, 4, 4, mask), emit(DROP, 0, 4);
        emit(JUMP_EXECNZ, 0, 0, 0, top), emit(REJOIN, 0, saved);
      } else {
        any(draw(24) ? draw(SET_EXEC) : SET_EXEC + draw(5));
      }
    }
  }

  constexpr explicit Program(u32 seed) : state(seed) {
    block(DEPTH), block(DEPTH - 1);
    if (draw(2)) emit(ALL_LANES);
    // What is not reported is dead, and an optimiser may take more liberties.
    for (u32 n = 0; n < 4; n++) {
      if (draw(3) == 0) emit(ADD_SCALAR, n, n, n);
      if (draw(4)) emit(REPORT, 0, n);
    }
    emit(REPORT);
  }
};

template <u32 Seed>
constexpr Program PROGRAM(Seed);

template <u32 op>
__device__ void assemble(Instruction i, u32 seed, u32 step);

#define ASSEMBLE(name, text, ...)                                                                            \
  template <>                                                                                                \
  [[clang::always_inline]] __device__ inline void assemble<name>(Instruction i, u32 seed, u32 step) {        \
    asm volatile(".Lstep%c4_%c5: " text::"i"(i.d), "i"(i.a), "i"(i.b), "i"(i32(i.k)), "i"(seed), "i"(step)); \
  }
INSTRUCTIONS(ASSEMBLE)

// Nothing of the compiler's is live past the first statement, so it adds no code between the rest.
template <u32 Seed, u32... N>
__global__ void execute(const u32* __restrict__ in, u32* out) {
  u32 i = blockIdx.x * 32 + threadIdx.x;
  asm volatile(
      "v_mov_b32 v20, %0\n v_mov_b32 v21, %1\n v_mov_b32 v22, %2\n v_mov_b32 v23, %3\n v_lshlrev_b64 v[24:25], 0, %4\n"
      "s_mov_b32 s20, %5\n v_cmp_lt_u32 s21, v20, v21\n s_mov_b32 s22, 0\n s_mov_b32 s23, -1\n"
      "v_cmp_gt_i32 vcc_lo, 0, v20\n s_bitcmp1_b32 s20, 0" ::"v"(in[i]),
      "v"(in[i + 1]), "v"(threadIdx.x), "v"(blockIdx.x), "v"(out + i * SLOTS), "s"(in[blockIdx.x])
      : "v20", "v21", "v22", "v23", "v24", "v25", "s20", "s21", "s22", "s23", "s31", "vcc", "scc", "memory");
#ifdef __HIP_DEVICE_COMPILE__
  constexpr Program p = PROGRAM<Seed>;
  int steps[] = {(assemble<p.code[N].op>({0, p.code[N].d, p.code[N].a, p.code[N].b, p.code[N].k}, Seed, N), 0)...};
#endif
}

#define va w.v[a][l]
#define vb w.v[b][l]
#define FOR_ACTIVE             \
  for (u32 l = 0; l < 32; l++) \
    if (w.exec >> l & 1)
#define MASK(holds)                     \
  ({                                    \
    u32 bits = 0;                       \
    FOR_ACTIVE bits |= u32(holds) << l; \
    bits;                               \
  })
#define LANES(value)          \
  u32 next[32];               \
  FOR_ACTIVE next[l] = value; \
  FOR_ACTIVE w.v[d][l] = next[l]
#define INTERPRET(name, text, ...) \
  case name: {                     \
    __VA_ARGS__;                   \
  } break;

void interpret(const Program& program, Wave& w) {
  for (u32 pc = 0; pc < program.size;) {
    auto [op, d, a, b, k] = program.code[pc++];
    u32 &sd = w.s[d], sa = w.s[a], sb = w.s[b];
    switch (op) { INSTRUCTIONS(INTERPRET) }
  }
}

[[clang::noinline]] void check(u32 seed, void (*kernel)(const u32*, u32*)) {
  if (!cases::begin("seed " + std::to_string(seed) + ".")) return;
  auto words = random_words(WAVES * 32 + 1, seed);
  Buffer<u32> in(words), out(WAVES * 32 * SLOTS);
  RUN(kernel<<<WAVES, 32>>>(in.p, out.p));
  std::vector<u32> want;
  for (u32 group = 0; group < WAVES; group++) {
    Wave w{};
    w.exec = ~0u;
    FOR_ACTIVE w.v[0][l] = words[group * 32 + l], w.v[1][l] = words[group * 32 + l + 1], w.v[2][l] = l,
               w.v[3][l] = group;
    w.s[0] = words[group], w.s[1] = MASK(w.v[0][l] < w.v[1][l]), w.s[3] = ~0u;
    w.vcc = MASK(w.v[0][l] >> 31), w.scc = w.s[0] & 1;
    interpret(Program(seed), w);
    for (auto& lane : w.stored) want.insert(want.end(), lane, lane + SLOTS);
  }
  expect(out.read(), want);
}

template <u32 Seed, u32... N>
void check_program(std::integer_sequence<u32, N...>) {
  check(Seed, execute<Seed, N...>);
}

template <u32... N>
void check_all(std::integer_sequence<u32, N...>) {
  (check_program<SEED * 1000 + N>(std::make_integer_sequence<u32, PROGRAM<SEED * 1000 + N>.size>()), ...);
}

GROUP(programs) { check_all(std::make_integer_sequence<u32, PROGRAMS>()); }
