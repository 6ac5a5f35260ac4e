// Functions so large that spills lie beyond the reach of an instruction's offset, and branches beyond
// that of `s_branch`. The address of a callee must be followed through both.
// variant: -O0
#include "cases.h"

[[clang::noinline]] HD u32 step(u32 x) { return mix(x) + 1; }

[[clang::noinline]] HD u32 large_frame(u32 x) {
  u32 room[1100], at = x % 1100;
  room[at] = x;
  // Unoptimised code computes the address of `step` once, and spills it around each call.
  x = step(step(step(x) + 1) + 2);
  return x + room[at];
}

ON_BOTH(calls_from_a_large_frame) { return large_frame(in[i]); }

// Where SCC must be kept, clang 22 saves a whole wave's register without `s_or_saveexec`, and adds a
// far offset in a VGPR. The other saves and loads of that slot must see it.
CASE(a_slot_is_one_place_however_it_is_addressed) {
  auto device = [] __device__(u32 i, const u32* in) {
    volatile u32 room[1100];
    room[in[i] % 1100] = 0;
    u32 x = in[i], place, saved, sum;
    asm volatile(
        "s_or_saveexec_b32 %2, -1\n s_movk_i32 %3, 0x1010\n scratch_store_b32 off, %0, %3\n s_mov_b32 exec_lo, %2\n"
        "v_add_nc_u32 %0, 5, %0\n"
        "s_mov_b32 %2, exec_lo\n s_mov_b32 exec_lo, -1\n v_mov_b32 %1, 0x1010\n scratch_store_b32 %1, %0, off\n"
        "s_mov_b32 exec_lo, %2\n"
        "s_or_saveexec_b32 %2, -1\n s_movk_i32 %3, 0x1010\n scratch_load_b32 %0, off, %3\n s_mov_b32 exec_lo, %2\n"
        "s_waitcnt vmcnt(0)"
        : "+v"(x), "=&v"(place), "=&s"(saved), "=&s"(sum)
        :
        : "scc", "memory");
    return x;
  };
  expect_threads(device, [](u32 i, const u32* in) { return in[i] + 5; }, 2, 64);
}

#define TIMES_8(text) text text text text text text text text

ON_BOTH(calls_after_a_long_branch) {
  u32 x = step(in[i]);
#pragma nounroll
  for (u32 trip = 0; trip < in[i] % 4; trip++) {
    x = step(x);
#ifdef __HIP_DEVICE_COMPILE__
    // The compiler takes each line for an instruction of the longest kind.
    asm volatile(TIMES_8(TIMES_8(TIMES_8(TIMES_8("s_nop 0\ns_nop 0\n")))));
#endif
  }
  return step(x);
}
