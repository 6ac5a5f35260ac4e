// Barriers, fences and locks: what one wave or block writes, another must see.
// variant: clang-22 -O1
#include <numeric>

#include "cases.h"

__global__ void vote(const u32* in, u32* out) {
  u32 x = in[thread_index()], rare = x % 150 == 0;
  u32 count = __syncthreads_count(x & 1), all = __syncthreads_and(!rare), any = __syncthreads_or(rare);
  out[thread_index()] = count * 4 + all * 2 + any;
}

CASE(barriers_that_vote) {
  for (u32 threads : {20, 32, 100, 1024}) {
    auto words = random_words(6 * threads, threads);
    Buffer<u32> in(words), out(words.size());
    RUN(vote<<<6, threads>>>(in.p, out.p));
    expect(out.read(), tabulate(out.n, [&](u32 i) {
             auto first = words.begin() + i / threads * threads, last = first + threads;
             bool any = std::any_of(first, last, [](u32 x) { return x % 150 == 0; });
             return u32(std::count_if(first, last, [](u32 x) { return x & 1; })) * 4 + (any ? 1 : 2);
           }));
  }
}

// The threads past `staying` end before the first barrier, in whole waves and in part of one.
__global__ void pass_round(u32* out, u32 staying, u32 rounds) {
  __shared__ u32 ring[256];
  u32 i = threadIdx.x, x = i;
  if (i >= staying) return;
  for (u32 round = 0; round < rounds; round++) {
    ring[i] = x;
    __syncthreads();
    x = ring[(i + 37) % staying];
    __syncthreads();
  }
  out[i] = x;
}

CASE(barriers_do_not_wait_for_ended_waves) {
  Buffer<u32> out(75);
  RUN(pass_round<<<1, 256>>>(out.p, 75, 9));
  expect(out.read(), tabulate(75, [](u32 i) { return (i + 37 * 9) % 75; }));
}

__global__ void sum_in_last_block(const u32* in, u32* partial, u32* finished, u32* total) {
  __shared__ u32 sum;
  __shared__ bool is_last;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, in[thread_index()]);
  __syncthreads();
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last)
    for (u32 i = threadIdx.x; i < gridDim.x; i += blockDim.x) atomicAdd(total, partial[i]);
}

CASE(last_block_sees_every_partial_sum) {
  auto words = random_words(300 * 96, 1);
  Buffer<u32> in(words), partial(300), finished(1), total(1);
  RUN(sum_in_last_block<<<300, 96>>>(in.p, partial.p, finished.p, total.p));
  expect(total.read(), {std::accumulate(words.begin(), words.end(), 0u)});
  expect(finished.read(), {0});
}

__device__ void add_under_lock(u32* lock, u32* counter) {
  while (atomicCAS(lock, 0, 1)) __builtin_amdgcn_s_sleep(1);
  __threadfence();
  *counter += 1;
  __threadfence();
  atomicExch(lock, 0);
}

// One lane of each wave competes: lanes of one wave would wait for each other for ever.
__global__ void count_under_locks(u32* global) {
  __shared__ u32 shared[2];
  if (threadIdx.x < 2) shared[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x % 32 == 5)
    for (u32 n = 0; n < 10; n++) add_under_lock(shared, shared + 1), add_under_lock(global, global + 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(global + 2, shared[1]);
}

CASE(locks_between_waves_and_blocks) {
  Buffer<u32> global(3);
  RUN(count_under_locks<<<12, 128>>>(global.p));
  expect(global.read(), {0, 480, 480});
}

// The first wave waits for the last, with no sleep in the loop.
__global__ void relay(u32* out) {
  __shared__ volatile u32 turn, message;
  u32 wave = threadIdx.x / 32;
  if (threadIdx.x == 0) turn = blockDim.x / 32 - 1, message = 1;
  __syncthreads();
  while (turn != wave) {
  }
  __threadfence_block();
  u32 received = message;
  out[thread_index()] = received;
  message = received * 3;
  __threadfence_block();
  turn = wave - 1;
}

CASE(a_spinning_wave_lets_others_run) {
  Buffer<u32> out(2 * 128);
  RUN(relay<<<2, 128>>>(out.p));
  expect(out.read(), tabulate(out.n, [](u32 i) { return u32(std::pow(3, 3 - i % 128 / 32)); }));
}

// Tickets are drawn by running blocks, so the one waited for has always started.
__global__ void chained_scan(const u32* in, u32* next_ticket, u32* ready, u32* sums) {
  if (threadIdx.x) return;
  u32 ticket = atomicAdd(next_ticket, 1);
  while (ticket && !__hip_atomic_load(ready + ticket - 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {
  }
  sums[ticket] = in[ticket] + (ticket ? sums[ticket - 1] : 0);
  __hip_atomic_store(ready + ticket, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

CASE(release_and_acquire_between_blocks) {
  auto words = random_words(200, 2);
  Buffer<u32> in(words), ticket(1), ready(200), sums(200);
  RUN(chained_scan<<<200, 64>>>(in.p, ticket.p, ready.p, sums.p));
  std::partial_sum(words.begin(), words.end(), words.begin());
  expect(sums.read(), words);
}

// The compiler sums a wave's amounts, updates once, and hands each lane its share of the range.
__global__ void reserve_ranges(const u32* in, u32* end, u32* owners) {
  u32 x = in[thread_index()], size = x % 4;
  if (x & 4) return;
  u32 start = atomicAdd(end, size);
  for (u32 n = 0; n < size; n++) owners[start + n] = thread_index();
}

CASE(reserved_ranges_do_not_overlap) {
  auto words = random_words(20 * 90, 3);
  std::vector<u32> want;
  for (u32 i = 0; i < words.size(); i++) want.insert(want.end(), words[i] & 4 ? 0 : words[i] % 4, i);
  Buffer<u32> in(words), end(1), owners(want.size());
  RUN(reserve_ranges<<<20, 90>>>(in.p, end.p, owners.p));
  auto got = owners.read();
  std::sort(got.begin(), got.end());
  expect(got, want);
}

// rocPRIM publishes a flag and a value with one aligned access, which the hardware never tears.
// Even blocks keep storing records whose words are equal, and odd blocks count those that are not.
template <int WORDS, bool IN_A_ROW>
__global__ void watch_records(u32* records, const u32* places, u32* torn) {
  using Record = u32 __attribute__((ext_vector_type(WORDS)));
  u32* record = records + (IN_A_ROW ? threadIdx.x * WORDS : places[threadIdx.x]);
  u32 count = 0;
  for (u32 round = 0; round < 20000; round++) {
    Record words = round;
    if (blockIdx.x % 2 == 0) {
      if (WORDS == 4) asm volatile("global_store_b128 %0, %1, off" ::"v"(record), "v"(words));
      else asm volatile("global_store_b64 %0, %1, off" ::"v"(record), "v"(words));
    } else {
      if (WORDS == 4) asm volatile("global_load_b128 %0, %1, off glc\n s_waitcnt vmcnt(0)" : "=v"(words) : "v"(record));
      else asm volatile("global_load_b64 %0, %1, off glc\n s_waitcnt vmcnt(0)" : "=v"(words) : "v"(record));
      count += words[0] != words[WORDS - 1];
    }
  }
  atomicAdd(torn, count);
}

CASE(aligned_wide_accesses_are_never_torn) {
  for (auto watch : {watch_records<4, false>, watch_records<4, true>, watch_records<2, false>, watch_records<2, true>})
    for (u32 threads : {1, 32}) {
      Buffer<u32> records(128), places(tabulate(32, [](u32 i) { return i * 7 % 32 * 4; })), torn(1);
      RUN(watch<<<4, threads>>>(records.p, places.p, torn.p));
      expect(torn.read(), {0});
    }
}

__global__ void wait_for_clocks(u32* out) {
  i64 start = wall_clock64(), cycles = clock64();
  while (wall_clock64() - start < 1000) {
  }
  while (clock64() == cycles) {
  }
  out[threadIdx.x] = 1;
}

CASE(clocks_advance) {
  Buffer<u32> out(40);
  RUN(wait_for_clocks<<<1, 40>>>(out.p));
  expect(out.read(), std::vector<u32>(40, 1));
}
