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
