// Divergence, loops, calls, spills and private arrays, against the same source on the host.
// variant: -O0
// slow variant: clang-22 -mwavefrontsize64 -O0
// variant: -mwavefrontsize64
// variant: clang-22 -O2 -DBOTH_THREADS=96
#include "cases.h"

// The block's index, which the compiler knows to be the same in a whole wave.
HD u32 block_of(u32 i) {
#ifdef __HIP_DEVICE_COMPILE__
  return blockIdx.x;
#else
  return i / BOTH_THREADS;
#endif
}

ON_BOTH(nested_branches) {
  u32 x = in[i];
  if (x & 1) {
    if (x & 2) x = in[x % 512];
    else if (x & 4) return in[x % 77] / (x | 1);
    x = x & 8 ? in[x % 99] + 1 : x % (i + 1);
  } else if (block_of(i) & 1) {
    x += in[i + 1];
  }
  return x;
}

ON_BOTH(collatz_steps) {
  u32 steps = 0;
  for (u64 n = i + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps;
}

ON_BOTH(break_continue_and_return) {
  u32 total = 0;
  for (u32 row = 0; row < 12; row++) {
    if (in[i + row] % 5 == 0) continue;
    for (u32 column = 0;; column++) {
      u32 x = in[i + row * 31 + column];
      if (x % 61 == 0) return total ^ row << 8 ^ column;
      if (x % 4 == 0) break;
      if (x % 3 == 0) continue;
      total = total * 3 + x;
    }
    if (total % 17 == 0) break;
  }
  return total;
}

// The counter and the hash are scalars in the loop, yet each lane leaves with its own.
ON_BOTH(uniform_values_leave_a_divergent_loop) {
  u32 n = 0, hash = block_of(i);
  bool odd;
  do {
    hash = hash * 33 + in[n];
    odd = hash & 16;
  } while (in[i + n++] % 8);
  return odd ? in[hash % 1024] + n : hash;
}

ON_BOTH(flags_carried_round_a_loop) {
  bool seen = false, parity = i & 1, last = false;
  for (u32 n = 0; n < in[i] % 9; n++) {
    bool hit = in[i + n] % 3 == 0;
    if (hit && last) seen = true;
    if (in[n] & 1) parity ^= hit;
    last = hit;
  }
  return seen + 2 * parity + 4 * last;
}

ON_BOTH(interpreter_with_a_switch) {
  u32 x = i, y = 1;
  for (u32 pc = 0; pc < 40; pc++) {
    switch (in[pc + (pc & 1 ? i : 0)] % 11) {
      case 0: x += y; [[fallthrough]];
      case 1: y ^= x; break;
      case 2: x = in[x % 256]; break;
      case 3: pc += x & 3; continue;
      case 5: y = x / (y | 1); break;
      case 7:
        if (x % 7 == 0) return y;
        break;
      case 8: x = x << 5 | x >> 27; break;
      default: x--;
    }
    y += pc;
  }
  return x ^ y;
}

ON_BOTH(loop_with_two_entries) {
  u32 x = in[i], n = 0;
  if (x & 1) goto second;
first:
  x = x * 5 + in[n];
  if (x % 7 == 0) return n;
second:
  x ^= in[x % 64];
  if (++n < 9) goto first;
  return x;
}

// Small arrays live in registers, and large ones in scratch memory.
template <class T, u32 N>
HD u32 shuffle_array(u32 i, u32 key, const u32* in) {
  T array[N];
  for (u32 n = 0; n < N; n++) array[n] = T(in[i + n] >> 8);
  for (u32 n = 0; n < 10; n++) array[in[key + n] % N] += array[in[key + n + 50] % N];
  u32 hash = 0;
  for (T x : array) hash = hash * 31 + u32(i64(x));
  return hash;
}

ON_BOTH(array_of_4_by_lane) { return shuffle_array<u32, 4>(i, i, in); }
ON_BOTH(array_of_16_by_lane) { return shuffle_array<u32, 16>(i, i, in); }
ON_BOTH(array_of_16_by_wave) { return shuffle_array<u32, 16>(i, block_of(i), in); }
ON_BOTH(scalar_array_of_16) { return shuffle_array<u32, 16>(block_of(i), block_of(i), in); }
ON_BOTH(array_of_doubles_by_wave) { return shuffle_array<f64, 8>(i, block_of(i), in); }
ON_BOTH(array_of_200_by_lane) { return shuffle_array<u32, 200>(i, i, in); }
ON_BOTH(array_of_200_by_wave) { return shuffle_array<u64, 200>(i, block_of(i), in); }
ON_BOTH(array_of_bytes) { return shuffle_array<i8, 70>(i, i, in); }
ON_BOTH(array_of_shorts) { return shuffle_array<i16, 70>(i, i, in); }

template <u32 N>
HD u32 index_vector(u32 i, u32 key, const u32* in) {
  using Vector = u32 __attribute__((ext_vector_type(N)));
  Vector vector;
  for (u32 n = 0; n < N; n++) vector[n] = in[i + n];
  for (u32 n = 0; n < in[key] % 8; n++) vector[in[key + n] % N] += vector[in[key + n + 9] % N];
  return vector[key % N] ^ vector[0] ^ vector[N - 1];
}

ON_BOTH(vector_of_16_by_lane) { return index_vector<16>(i, i, in); }
ON_BOTH(vector_of_32_by_wave) { return index_vector<32>(i, block_of(i), in); }
ON_BOTH(scalar_vector_of_16) { return index_vector<16>(block_of(i), block_of(i), in); }

// All `N` values are live round the loop.
template <u32 N>
HD u32 pressure(u32 i, u32 base, const u32* in) {
  u32 live[N], hash = i;
#pragma unroll
  for (u32 n = 0; n < N; n++) live[n] = in[base + n];
#pragma nounroll
  for (u32 round = 0; round < 2 + in[0] % 2; round++) {
#pragma unroll
    for (u32 n = 0; n < N; n++) live[n] = live[n] * 3 + live[(n + 7) % N];
    if (in[i + round] & 1) hash += in[(hash + live[0]) % 128];
  }
#pragma unroll
  for (u32 n = 0; n < N; n++) hash = hash * 5 ^ live[n];
  return hash;
}

ON_BOTH(vector_registers_spill) { return pressure<210>(i, i, in); }
ON_BOTH(scalar_registers_spill) { return pressure<150>(i, block_of(i), in); }

#define CALLED [[clang::noinline]] HD

CALLED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) * 3 ^ fibonacci(n - 2); }
CALLED u32 ping(u32 n, u32 x);
CALLED u32 pong(u32 n, u32 x) { return n ? ping(n - 1, x * 3) * x : x; }
CALLED u32 ping(u32 n, u32 x) { return n ? pong(n - 1, x + 7) ^ n : ~x; }

ON_BOTH(recursion) { return fibonacci(in[i] % 8); }
ON_BOTH(mutual_recursion) { return ping(in[i] % 7, i); }

struct Record {
  u32 words[40];
  f64 real;
};

CALLED Record rotate(Record r, u32 by) {
  Record out{{}, r.real * 2};
  for (u32 n = 0; n < 40; n++) out.words[(n + by) % 40] = r.words[n];
  return out;
}

CALLED void accumulate(u32* total, const u32* from, u32 count) {
  while (count--) *total += *from++;
}

ON_BOTH(large_arguments_and_results) {
  Record r{{}, f64(i)};
  for (u32 n = 0; n < 40; n++) r.words[n] = in[i + n];
  if (i % 3) r = rotate(r, i);
  return rotate(r, 3).words[i % 40] + u32(r.real);
}

ON_BOTH(pointers_to_the_callers_stack) {
  u32 total = 0, local[5] = {i, 1, 2, 3, in[i]};
  accumulate(&total, i & 1 ? local : in, i % 6);
  accumulate(local + i % 5, in + i, 3);
  return total + local[2];
}

CALLED u32 twice(u32 x) { return 2 * x; }
CALLED u32 scrambled(u32 x) { return x & 1 ? mix(x) : twice(x) + 1; }
CALLED u32 digit_sum(u32 x) {
  u32 total = 0;
  for (; x; x /= 10) total += x % 10;
  return total;
}

HD u32 call_one(u32 which, u32 x) {
  u32 (*const table[])(u32) = {twice, scrambled, digit_sum};
  return table[which % 3](x);
}

ON_BOTH(function_pointer_by_lane) { return call_one(in[i], in[i + 1]); }
ON_BOTH(function_pointer_by_wave) { return i % 5 ? call_one(block_of(i), in[i]) : 0; }

struct Shape {
  u32 size;
  HD Shape(u32 size) : size(size) {}
  HD virtual u32 area() const { return size * size; }
};

struct Triangle : Shape {
  HD Triangle(u32 size) : Shape(size) {}
  HD u32 area() const override { return size * (size + 1) / 2; }
};

CALLED u32 area_of(const Shape& shape) { return shape.area() + 1; }

ON_BOTH(virtual_calls) {
  Shape square(i);
  Triangle triangle(in[i] % 100);
  return area_of(in[i] & 1 ? square : triangle);
}

// A callee gets its indices packed in one register, and the sizes through a pointer.
[[clang::noinline]] __device__ u32 place() {
  u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__global__ void record_indices(u32* out) {
  u32 block = blockIdx.x | blockIdx.y << 2 | blockIdx.z << 4;
  out[place()] += (threadIdx.x + 1024 * threadIdx.y) * 1031 + threadIdx.z * 7 + (block << 20) + (__lane_id() << 27);
}

CASE(block_shapes) {
  for (dim3 b : {dim3(1), dim3(31), dim3(33), dim3(1024), dim3(7, 5), dim3(1, 100), dim3(16, 16), dim3(64, 3),
                 dim3(3, 5, 7), dim3(1, 1, 64), dim3(8, 8, 16), dim3(2, 512)}) {
    u32 size = b.x * b.y * b.z;
    Buffer<u32> out(size * 12);
    RUN(record_indices<<<dim3(3, 2, 2), b>>>(out.p));
    expect(out.read(), tabulate(out.n, [&](u32 i) {
             u32 t = i % size, g = i / size, block = g % 3 | g / 3 % 2 << 2 | g / 6 << 4;
             return (t % b.x + 1024 * (t / b.x % b.y)) * 1031 + t / b.x / b.y * 7 + (block << 20) + (t % 32 << 27);
           }));
  }
}
