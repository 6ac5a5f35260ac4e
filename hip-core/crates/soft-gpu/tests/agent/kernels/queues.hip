// Kernels that show how queues behave. None of them needs a hidden argument.
#include <hip/hip_runtime.h>

__device__ uint32_t answer = 42;
__device__ uint32_t* answer_pointer = &answer;

// Each work-item adds 1 to the word for its workgroup.
extern "C" __global__ void tally(uint32_t* counts, uint32_t width, uint32_t height) {
  atomicAdd(&counts[(blockIdx.z * height + blockIdx.y) * width + blockIdx.x], 1u);
}

// Each workgroup adds 1 to `*arrived`, then waits until that reaches `target`.
extern "C" __global__ void meet(uint32_t* arrived, uint32_t target) {
  if (threadIdx.x == 0) __hip_atomic_fetch_add(arrived, 1u, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
  while (__hip_atomic_load(arrived, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM) < target) {}
}

extern "C" __global__ void append(uint32_t* number, uint32_t digit) { *number = *number * 10 + digit; }

extern "C" __global__ void read_answer(uint32_t* out) { *out = *answer_pointer; }

extern "C" __global__ void trap() { __builtin_trap(); }

// The word is no instruction on any target.
extern "C" __global__ void garbage() { asm volatile(".long 0xffffffff"); }
