// Where NVIDIA's warps, blocks and grids differ from AMD's waves, workgroups and grids.
#include "cases.h"

__global__ void number_threads(u32* out) {
  u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  u32 i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] += i + 1;
}

CASE(each_thread_of_a_tall_grid_or_a_deep_block_runs_once) {
  std::pair<dim3, dim3> shapes[] = {{{2, 65536, 1}, {1}}, {{1, 1, 65536}, {2}},  {{2}, {1, 1, 1024}},
                                    {{2}, {1, 2, 100}},   {{2}, {1023}},         {{2}, {1, 1021}},
                                    {{2}, {33, 31}},      {{2, 2, 2}, {4, 4, 4}}};
  for (auto [grid, block] : shapes) {
    Buffer<u32> out(grid.x * grid.y * grid.z * block.x * block.y * block.z);
    RUN(number_threads<<<grid, block>>>(out.p));
    expect(out.read(), tabulate(out.n, [](u32 i) { return i + 1; }));
  }
}

HD u32 many_live_values(u32 i, const u32* in) {
  u32 v[100], sum = 0;
#pragma unroll
  for (u32 k = 0; k < 100; k++) v[k] = in[i + k];
#pragma nounroll
  for (u32 round = 0; round < 2 + in[0] % 2; round++) {
#pragma unroll
    for (u32 k = 0; k < 100; k++) v[k] = v[k] * 3 + v[(k + 37) % 100];
  }
#pragma unroll
  for (u32 k = 0; k < 100; k++) sum ^= v[k];
  return sum;
}

CASE(a_block_of_any_size_fits_its_registers) {
  auto both = [](u32 i, const u32* in) { return many_live_values(i, in); };
  for (u32 threads : {256, 257, 512, 1024}) expect_threads(both, both, 2, threads);
}

// A vote and a skip over inactive lanes are both a branch on "any lane". Only the second may be
// taken by each thread alone.
CASE(every_lane_follows_a_branch_on_a_vote) {
  auto device = [] __device__(u32 i, const u32* in) {
    u32 x = in[i], left = x % 9;
    if (__any(x % 64 == 0)) x = in[x % 4096];
    for (; __any(left != 0); left -= left != 0) x = x * 5 + 1;
    return x;
  };
  expect_threads(device, [](u32 i, const u32* in) {
    u32 rare = 0, rounds = 0;
    for (u32 n = i & ~31u; n <= (i | 31); n++) rare |= in[n] % 64 == 0, rounds = std::max(rounds, in[n] % 9);
    u32 x = rare ? in[in[i] % 4096] : in[i];
    while (rounds--) x = x * 5 + 1;
    return x;
  }, 8);
}

HD u32 collatz_steps(u32 x) {
  u32 steps = 0;
  for (x = x % 1000 + 1; x != 1 && steps < 60; steps++) x = x % 2 ? 3 * x + 1 : x / 2;
  return steps;
}

CASE(lanes_meet_again_after_each_divergent_loop) {
  auto device = [] __device__(u32 i, const u32* in) {
    u32 sum = 0;
    for (u32 round = 0; round < 2 + in[0] % 2; round++) sum += __shfl_xor(collatz_steps(in[i + 32 * round]), 5);
    return sum;
  };
  expect_threads(device, [](u32 i, const u32* in) {
    u32 sum = 0;
    for (u32 round = 0; round < 2 + in[0] % 2; round++) sum += collatz_steps(in[(i ^ 5) + 32 * round]);
    return sum;
  });
}

__global__ void copy_sixteens(u8* to, const u8* from) {
  __builtin_memcpy(to + 16 * thread_index(), from + 16 * thread_index(), 16);
}

CASE(one_kernel_takes_pointers_of_every_alignment_in_turn) {
  auto bytes = tabulate(16 * 65, [](u32 i) { return u8(mix(i)); });
  Buffer<u8> from(bytes);
  for (u32 step = 0; step < 17 * 3; step++) {
    u32 source = step % 17, target = step * 4 % 12 + step / 34;
    Buffer<u8> to(bytes.size());
    RUN(copy_sixteens<<<1, 64>>>(to.p + target, from.p + source));
    expect(to.read(), tabulate(to.n, [&](u32 i) { return i - target < 16 * 64 ? bytes[i - target + source] : u8(0); }));
  }
}

struct Table {
  u32 words[900];
};

__global__ void look_up(Table table, u32* out) { out[thread_index()] = table.words[mix(thread_index()) % 900]; }

CASE(arguments_can_be_indexed) {
  Table table;
  for (u32 i = 0; i < 900; i++) table.words[i] = mix(~i);
  Buffer<u32> out(200);
  RUN(look_up<<<2, 100>>>(table, out.p));
  expect(out.read(), tabulate(out.n, [&](u32 i) { return table.words[mix(i) % 900]; }));
}
