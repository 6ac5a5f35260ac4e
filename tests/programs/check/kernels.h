// The kernels of bugs.hip.
#pragma once
#include <hip/hip_runtime.h>

#include <string>
#include <utility>
#include <vector>

inline std::vector<std::pair<std::string, int>>& marked_lines() {
  static std::vector<std::pair<std::string, int>> lines;
  return lines;
}

// Gives a name to the line that is `back` lines above.
#define MARK(name, back) static bool name##_marked = (marked_lines().emplace_back(#name, __LINE__ - back), true)

__global__ void fill(int* to, int value) { to[blockIdx.x * blockDim.x + threadIdx.x] = value; }
MARK(fill, 1);

template <class T>
__global__ void poke(T* to, long at) {
  if (blockIdx.x == 1 && threadIdx.x == 2 && threadIdx.y == 7) to[at] = 1;
}
MARK(poke, 2);

__global__ void peek(const int* from, int* out) { out[threadIdx.x] = from[threadIdx.x]; }

__global__ void peek_at(const int* __restrict__ from, int at, int* __restrict__ out) { out[threadIdx.x] = from[at]; }

__global__ void count(int* counters) { atomicAdd(&counters[threadIdx.x], 1); }

namespace tables {
__device__ int first[8], second[8];
}

__global__ void fill_table() {
  tables::first[threadIdx.x] = 1;
  tables::second[threadIdx.x % 8] = 2;
}

__managed__ int shared_with_host[5];

__global__ void fill_managed() { shared_with_host[threadIdx.x] = 1; }

__global__ void fill_shared(int* out) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = dynamic[threadIdx.x / 2];
}
MARK(fill_shared, 4);

__global__ void use_stack(int at, int* out) {
  volatile int own[64];
  for (int i = 0; i < 64; i++) own[i] = i;
  out[threadIdx.x] = own[threadIdx.x == 5 ? at : 0];
}
MARK(use_stack, 2);

template <bool ordered>
__global__ void reverse(int* out) {
  __shared__ int row[128];
  row[threadIdx.x] = threadIdx.x + 1;
  if (ordered) __syncthreads();
  out[blockIdx.x * 128 + threadIdx.x] = row[127 - threadIdx.x];
}
MARK(reverse_write, 4);
MARK(reverse_read, 3);

__global__ void last_wins(int* out) {
  __shared__ char winner;
  if (threadIdx.x % 64 == 0) winner = threadIdx.x + 1;
  __syncthreads();
  out[threadIdx.x] = winner;
}

template <bool ordered>
__global__ void tally(int* out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  if (ordered) __syncthreads();
  atomicAdd(&total, threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = total;
}

// One wave passes a value to another through a flag.
__global__ void hand_off(unsigned producer, int* out) {
  __shared__ int flag, message;
  constexpr int scope = __HIP_MEMORY_SCOPE_WORKGROUP;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == producer) {
    message = out[0] + 1;
    __hip_atomic_store(&flag, 1, __ATOMIC_RELEASE, scope);
  }
  if (threadIdx.x == 64 - producer) {
    // The first wave to run may be either, so this waits for a while or not at all.
    while (!__hip_atomic_load(&flag, __ATOMIC_ACQUIRE, scope)) {}
    out[1 + blockIdx.x] = message;
  }
}

// It has a barrier between writing and reading, but none before the next round's write.
__global__ void rotate(int rounds, int* out) {
  __shared__ int row[128];
  int value = threadIdx.x;
#pragma nounroll
  for (int round = 0; round < rounds; round++) {
    row[threadIdx.x] = value;
    __syncthreads();
    value = row[(threadIdx.x + 127) % 128] + 5;
  }
  out[threadIdx.x] = value;
}

// Each wave's first lane takes a lock, and updates what it guards with plain accesses.
__global__ void take_turns(int* out) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  if (threadIdx.x % warpSize == 0) {
    while (atomicCAS(&lock, 0, 1) != 0) {}
    __threadfence_block();
    total += threadIdx.x;
    __threadfence_block();
    *(volatile int*)&lock = 0;
  }
  __syncthreads();
  out[threadIdx.x] = total;
}

// Waves write different bytes of the same words, and all write one value to one word.
__global__ void share_words(int value, int* out) {
  __shared__ char bytes[128];
  __shared__ int same;
  bytes[threadIdx.x % 32 * 4 + threadIdx.x / 32] = threadIdx.x;
  same = value;
  __syncthreads();
  out[threadIdx.x] = bytes[threadIdx.x] + same;
}

// This atomic is a plain load and a loop around a compare-and-swap.
__global__ void sum_doubles(int* out) {
  __shared__ double total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, 1.5 * threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = total;
}

__global__ void read_shared(unsigned written, int* out) {
  __shared__ int row[64];
  if (threadIdx.x < written) row[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = row[threadIdx.x];
}

struct Three {
  char a, b, c;
};

// Scalar loads fetch four words for three, and a word for a byte.
__global__ void add_uniform(const int* __restrict__ three, const char* __restrict__ five, Three last,
                            int* __restrict__ out) {
  auto* words = (const int*)__builtin_assume_aligned(three, 16);
  auto* bytes = (const char*)__builtin_assume_aligned(five, 4);
  out[threadIdx.x] = words[0] + words[1] + words[2] + bytes[4] + last.c;
}
