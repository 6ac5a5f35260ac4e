// Operations between the lanes of a wave, against models of a whole wave.
// variant: clang-22
#include "lanes.h"

GROUP(shuffles) {
  LANES(ALL, __shfl(x, 7), w.x[7]);
  LANES(ALL, __shfl(x, y % 32), w.x[y % 32]);
  LANES(ALL, __shfl(x, y % 32, 8), w.x[l / 8 * 8 + y % 8]);
  LANES(ALL, __shfl_up(x, 3), w.x[l < 3 ? l : l - 3]);
  LANES(ALL, __shfl_up(x, 1, 16), w.x[l % 16 ? l - 1 : l]);
  LANES(ALL, __shfl_down(x, 5), w.x[l + 5 < 32 ? l + 5 : l]);
  LANES(ALL, __shfl_down(x, y % 4, 4), w.x[l % 4 + y % 4 < 4 ? l + y % 4 : l]);
  LANES(ALL, __shfl_xor(x, 21), w.x[l ^ 21]);
  LANES(ALL, __shfl_xor(u64(x) * y, 1) >> 16, u64(w.x[l ^ 1]) * w.y[l ^ 1] >> 16);
  LANES(ALL, __shfl(l * 3 + 1, y % 32), y % 32 * 3 + 1);
  LANES(SOME, __builtin_amdgcn_ds_bpermute(y, x), w.or_zero(y / 4 % 32));
  ASSEMBLY(SOME, "ds_bpermute_b32 %0, %2, %1 offset:12\n s_waitcnt lgkmcnt(0)", w.or_zero((y + 12) / 4 % 32));
  // 13 times 5 is 1 modulo 32.
  LANES(SOME, __builtin_amdgcn_ds_permute(l * 20, x), w.or_zero(l * 13 % 32));
  // Of the lanes that push to the same one, the highest wins.
  ASSEMBLY(SOME, "ds_permute_b32 %0, %2, %1 offset:8\n s_waitcnt lgkmcnt(0)", ({
             u32 pushers = w.ballot([&](u32 n) { return (w.y[n] + 8) / 4 % 32 == l; });
             pushers ? w.x[31 - __builtin_clz(pushers)] : 0;
           }));
}

GROUP(votes) {
  LANES(SOME, __ballot(x < y), w.ballot([&](u32 n) { return w.x[n] < w.y[n]; }));
  LANES(SOME, __ballot(1), w.active);
  LANES(SOME, __activemask(), w.active);
  LANES(SOME, __any(x % 16 == 0), w.ballot([&](u32 n) { return w.x[n] % 16 == 0; }) != 0);
  LANES(SOME, __all(x % 16), w.ballot([&](u32 n) { return w.x[n] % 16; }) == w.active);
  LANES(SOME, x & 1 ? __ballot(y & 1) : ~__ballot(y & 2),
        x & 1 ? w.ballot([&](u32 n) { return w.x[n] & w.y[n] & 1; })
              : ~w.ballot([&](u32 n) { return ~w.x[n] & w.y[n] >> 1 & 1; }));
  LANES(SOME, __popc(__ballot(x & 1) & ((1u << l) - 1)),
        __builtin_popcount(w.ballot([&](u32 n) { return n < l && w.x[n] & 1; })));
  LANES(SOME, __builtin_amdgcn_mbcnt_hi(x, __builtin_amdgcn_mbcnt_lo(x, y)),
        y + __builtin_popcount(x & ((1u << l) - 1)));
  LANES(SOME, __match_any(x % 5), w.ballot([&](u32 n) { return w.x[n] % 5 == x % 5; }));
  LANES(ALL, __reduce_add_sync(~0ull, x), ({
          u32 total = 0;
          for (u32 n = 0; n < 32; n++) total += w.x[n];
          total;
        }));
  // Lanes leave the loop one group at a time, each with the last ballot that it took part in.
  LANES(SOME, ({
          u32 seen, n = 0;
          do seen = __ballot(1);
          while (n++ < x % 6);
          seen;
        }),
        w.ballot([&](u32 n) { return w.x[n] % 6 >= x % 6; }));
}

GROUP(single_lanes) {
  LANES(SOME, __builtin_amdgcn_readfirstlane(x), w.x[w.first()]);
  LANES(SOME, __builtin_amdgcn_readfirstlane(l * 2), w.first() * 2);
  LANES(ALL, __builtin_amdgcn_readlane(x, 19), w.x[19]);
  LANES(ALL, __builtin_amdgcn_readlane(x, __builtin_amdgcn_readfirstlane(y)), w.x[w.y[0] % 32]);
  ASSEMBLY(SOME, "v_readlane_b32 s20, %1, 30\n v_mov_b32 %0, s20", w.x[30]);
  ASSEMBLY(SOME, "v_readfirstlane_b32 s20, %1\n v_mov_b32 v20, %0\n v_writelane_b32 v20, s20, 4\n v_mov_b32 %0, v20",
           l == 4 ? w.x[w.first()] : ~y);
  ASSEMBLY(SOME, "v_readfirstlane_b32 s20, %1\n v_mov_b32 v20, %0\n v_writelane_b32 v20, 9, s20\n v_mov_b32 %0, v20",
           l == w.x[w.first()] % 32 ? 9 : ~y);
  ASSEMBLY(SOME, "v_writelane_b32 v20, 9, 17\n v_readlane_b32 s20, v20, 17\n v_add_nc_u32 %0, s20, %1", x + 9);
  ASSEMBLY(SOME, "v_readfirstlane_b32 s20, %1\n v_cndmask_b32 %0, %1, %2, s20", w.x[w.first()] >> l & 1 ? y : x);
  ASSEMBLY(SOME, "v_add_co_u32 %0, s20, %1, %2\n v_mov_b32 %0, s20",
           w.ballot([&](u32 n) { return w.x[n] + w.y[n] < w.y[n]; }));
}

inline u32 permlane(const Wave& w, u32 lane, u32 across, u64 selectors, bool fetch_inactive, bool bound) {
  u32 source = ((lane & 16) ^ across) + (selectors >> lane % 16 * 4 & 15);
  return fetch_inactive || w.runs(source) ? w.x[source] : bound ? 0 : w.y[lane];
}

#define PERMLANE(name, across, inactive, bound)                                       \
  LANES(SOME, __builtin_amdgcn_##name(y, x, 0x3c5a9f01, 0x7e7d2468, inactive, bound), \
        permlane(w, l, across, 0x7e7d24683c5a9f01, inactive, bound));

GROUP(permutes) {
  PERMLANE(permlane16, 0, false, false)
  PERMLANE(permlane16, 0, false, true)
  PERMLANE(permlane16, 0, true, false)
  PERMLANE(permlane16, 0, true, true)
  PERMLANE(permlanex16, 16, false, false)
  PERMLANE(permlanex16, 16, false, true)
  PERMLANE(permlanex16, 16, true, false)
  PERMLANE(permlanex16, 16, true, true)
  LANES(ALL, __builtin_amdgcn_permlanex16(y, x, __builtin_amdgcn_readfirstlane(y), -1, false, false),
        permlane(w, l, 16, ~0ull << 32 | w.y[0], false, false));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0x8000 | 0x1b), w.or_zero(l ^ 3));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 16 << 10 | 31), w.or_zero(l ^ 16));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 9 << 10 | 2 << 5 | 28), w.or_zero(((l & 28) | 2) ^ 9));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0xc000 | 3 << 5), w.or_zero((l + 3) % 32));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0xc400 | 1 << 5 | 24), w.or_zero((l & 24) | (l - 1) % 8));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0xe000), w.or_zero(__builtin_bitreverse8(l) >> 3));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0xe010), w.or_zero((l & 16) | __builtin_bitreverse8(l) >> 4));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0xe01c), w.or_zero((l & 28) | "\0\2\1\3"[l % 4]));
  LANES(SOME, __builtin_amdgcn_ds_swizzle(x, 0xe01f), x);
}

// The compiler branches on a uniform condition by testing it under EXEC, which looks much like a
// vote on that condition and one of the lane's own.
__global__ void branch_on_votes(const u32* in, u32* out, bool enabled, u32 some) {
  u32 i = thread_index(), x = in[i];
  if (__any((x % 64 == 0) & enabled)) out[i] += 1;
  if (__all((x % 64 != 1) | !enabled)) out[i] += 2;
  if (__ballot(x % 64 == 2) & (enabled ? ~0u : 0)) out[i] += 4;
  if (x >> 8 & some)
    if (__any((x % 32 == 3) & (blockIdx.x % 2 == 0))) out[i] += 8;
}

CASE(branches_on_votes) {
  auto words = random_words(WAVES * 32, 4);
  for (bool enabled : {false, true}) {
    Buffer<u32> in(words), out(words.size());
    RUN(branch_on_votes<<<WAVES, 32>>>(in.p, out.p, enabled, 1));
    expect(out.read(), tabulate(out.n, [&](u32 i) -> u32 {
             auto any = [&](auto holds) { return std::any_of(&words[i & ~31], &words[i | 31] + 1, holds); };
             auto any_is = [&](u32 n) { return enabled && any([=](u32 x) { return x % 64 == n; }); };
             bool inner = words[i] >> 8 & 1 && i / 32 % 2 == 0 && any([](u32 x) { return x >> 8 & 1 && x % 32 == 3; });
             return any_is(0) + 2 * !any_is(1) + 4 * any_is(2) + 8 * inner;
           }));
  }
}
