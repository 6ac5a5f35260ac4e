// What depends on the size of a wave: ids, masks, and the operations that cross a wide one's halves.
// variant: -mwavefrontsize64 -DWAVE=64
// variant: clang-22 -mwavefrontsize64 -DWAVE=64 -O0
#include "cases.h"

#ifndef WAVE
#define WAVE 32
#endif

// Blocks of these sizes end in a wave that lacks its upper half, part of it, or nothing.
static const u32 BLOCKS[] = {1, 31, 32, 33, 64, 83, 96, 100, 128, 1024};

__global__ void identify(u32* out) {
  u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  u32 i = blockIdx.x * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] += threadIdx.x | threadIdx.y << 10 | threadIdx.z << 20 | (__lane_id() == thread % WAVE) << 30;
}

CASE(each_thread_runs_once_with_its_own_ids_and_lane) {
  for (dim3 block : {dim3(1), dim3(32), dim3(33), dim3(96, 3), dim3(32, 3, 3), dim3(7, 11, 13), dim3(8, 4),
                     dim3(1024), dim3(1, 1023), dim3(1, 1, 1024), dim3(341, 3), dim3(64, 4, 4)}) {
    u32 threads = block.x * block.y * block.z;
    Buffer<u32> out(2 * threads);
    RUN(identify<<<2, block>>>(out.p));
    expect(out.read(), tabulate(out.n, [&](u32 i) -> u32 {
      i %= threads;
      return i % block.x | i / block.x % block.y << 10 | i / block.x / block.y << 20 | 1 << 30;
    }));
  }
}

// Checks `device(i, in)` against `host(lane, active, wave's inputs)`, in the threads whose input has
// none of the bits in `sparse`.
template <class Device, class Host>
void expect_waves(Device device, Host host) {
  for (u32 threads : BLOCKS) {
    for (u32 sparse : {0u, 1u, 31u}) {
      auto on_device = [=] __device__(u32 i, const u32* in) { return in[i] & sparse ? 7 : device(i, in); };
      expect_threads(on_device, [&](u32 i, const u32* in) -> u32 {
        u32 lane = i % threads % WAVE, first = i - lane;
        u64 active = 0;
        for (u32 n = 0; n < WAVE && first % threads + n < threads; n++) active |= u64(!(in[first + n] & sparse)) << n;
        return active >> lane & 1 ? host(lane, active, in + first) : 7;
      }, 2, threads);
    }
  }
}

CASE(a_ballot_has_a_bit_for_each_lane) {
  auto device = [] __device__(u32 i, const u32* in) -> u32 {
    u64 votes = __ballot(in[i] >> 8 & 1);
    u32 below = __builtin_amdgcn_mbcnt_hi(votes >> 32, __builtin_amdgcn_mbcnt_lo(votes, 0));
    return mix(votes) + 3 * mix(votes >> 32) + below + 100 * __any(in[i] >> 26 == 0) + 1000 * __all(in[i] >> 26);
  };
  expect_waves(device, [](u32 lane, u64 active, const u32* in) {
    u64 votes = 0, rare = 0;
    for (u32 n = 0; n < WAVE; n++) votes |= u64(in[n] >> 8 & 1) << n, rare |= u64(in[n] >> 26 == 0) << n;
    votes &= active;
    u32 below = __builtin_popcountll(votes & ((1ull << lane) - 1));
    return mix(votes) + 3 * mix(votes >> 32) + below + (rare & active ? 100 : 1000);
  });
}

CASE(the_first_active_lane_and_a_chosen_one_may_be_in_either_half) {
  auto device = [] __device__(u32 i, const u32* in) -> u32 {
    u32 last = 63 - __builtin_clzll(__ballot(1));
    return __builtin_amdgcn_readfirstlane(in[i]) + 3 * __builtin_amdgcn_readlane(in[i], last);
  };
  expect_waves(device, [](u32, u64 active, const u32* in) {
    return in[__builtin_ctzll(active)] + 3 * in[63 - __builtin_clzll(active)];
  });
}

CASE(a_written_lane_is_in_one_half_only) {
  auto device = [] __device__(u32 i, const u32* in) -> u32 {
    u32 x = in[i], lane;
    asm volatile("v_readfirstlane_b32 %1, %2\n v_writelane_b32 %0, 5, %1\n v_writelane_b32 %0, 6, %3"
                 : "+v"(x), "=&s"(lane)
                 : "v"((x >> 8) % WAVE), "n"(WAVE - 2));
    return x;
  };
  expect_waves(device, [](u32 lane, u64 active, const u32* in) {
    return lane == WAVE - 2 ? 6 : lane == (in[__builtin_ctzll(active)] >> 8) % WAVE ? 5 : in[lane];
  });
}

CASE(carries_and_comparisons_keep_to_their_lane) {
  auto both = [] __host__ __device__(u32 own) -> u32 {
    u64 sum = mix64(own) + mix64(own + 1) - mix64(own + 2);
    return (sum >> 32) + (sum < mix64(own) ? 1 : own) + as<u32>(f32(own) / f32(mix(own) | 1));
  };
  expect_waves([=] __device__(u32 i, const u32* in) { return both(in[i]); },
               [=](u32 lane, u64, const u32* in) { return both(in[lane]); });
}

CASE(each_thread_has_its_own_private_array) {
  auto both = [] __host__ __device__(u32 own) -> u32 {
    volatile u8 bytes[37];
    for (u32 k = 0; k < 37; k++) bytes[k] = mix(own + k);
    return bytes[(own >> 8) % 37] << 8 | bytes[36];
  };
  expect_waves([=] __device__(u32 i, const u32* in) { return both(in[i]); },
               [=](u32 lane, u64, const u32* in) { return both(in[lane]); });
}

CASE(dpp_has_a_bit_for_each_row_and_a_permute_stays_in_its_half) {
  auto device = [] __device__(u32 i, const u32* in) -> u32 {
    u32 mirrored = __builtin_amdgcn_update_dpp(9u, in[i], 0x140, 0b0110, 0xf, false);
    return mirrored + 3 * __builtin_amdgcn_ds_bpermute(in[i] >> 8 & 0xfc, in[i]);
  };
  expect_waves(device, [](u32 lane, u64 active, const u32* in) {
    u32 from = (lane & 32) | (in[lane] >> 10 & 31);
    u32 mirrored = (0b0110 >> lane / 16) & active >> (lane ^ 15) & 1 ? in[lane ^ 15] : 9;
    return mirrored + 3 * (active >> from & 1 ? in[from] : 0);
  });
}

CASE(permlane64_swaps_the_halves_of_a_wide_wave) {
  auto device = [] __device__(u32 i, const u32* in) -> u32 {
    u32 x = 11;
    asm volatile("v_permlane64_b32 %0, %1" : "+v"(x) : "v"(in[i]));
    return x;
  };
  expect_threads(device, [](u32 i, const u32* in) { return WAVE == 64 ? in[i ^ 32] : 11; }, 2, 128);
}

CASE(append_counts_the_active_lanes_of_the_whole_wave) {
  auto device = [] __device__(u32 i, const u32* in) -> u32 {
    __shared__ int counter;
    counter = 100;
    __syncthreads();
    u32 old = in[i] & 1 ? __builtin_amdgcn_ds_append((__attribute__((address_space(3))) int*)&counter) : 0;
    __syncthreads();
    return old << 16 | counter;
  };
  expect_threads(device, [](u32 i, const u32* in) {
    u32 counter = 100;
    for (u32 n = 0; n < WAVE; n++) counter += in[i - i % WAVE + n] & 1;
    return (in[i] & 1 ? 100 << 16 : 0) | counter;
  }, 4, WAVE);
}
