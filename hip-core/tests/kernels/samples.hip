// The kernels of hip-core's tests.
#include <hip/hip_runtime.h>

__device__ uint32_t table[4] = {10, 20, 30, 40};

// Steps do not commute, so the result tells their order. A slow one holds its value for a while,
// and loses any step that wrongly runs beside it.
extern "C" __global__ void step(volatile uint32_t* value, uint32_t add, uint32_t delay) {
  uint32_t seen = *value;
  for (uint32_t i = 0; i < delay; i++) (void)*value;
  *value = seen * 31 + add;
}

extern "C" __global__ void wait_for(uint32_t* flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(1);
}

extern "C" __global__ __launch_bounds__(64) void sum_table(uint32_t* out) {
  *out = table[0] + table[1] + table[2] + table[3];
}

struct Large {
  uint32_t words[900];
};

extern "C" __global__ void add_ends(uint32_t* total, Large large) {
  *total += large.words[0] + large.words[899];
}

extern "C" __global__ void fetch(hipTextureObject_t texture, float x, float y, float* out) {
#if !__HIP_NO_IMAGE_SUPPORT
  *out = tex2D<float>(texture, x, y);
#endif
}

// A scalar instruction whose opcode, 127, no processor has.
extern "C" __global__ void unrunnable() { asm volatile("s_nop 0\n.long 0xbfff0000"); }
