// Loads and stores of every width in every kind of memory, arguments, and variables.
// variant: -O0
// slow variant: -mwavefrontsize64
// variant: clang-22
#include "cases.h"

constexpr u32 THREADS = 70, SPAN = 48;

enum Space { GLOBAL, SHARED, PRIVATE, GENERIC };

template <class T>
HD T load(const u8* p) {
  T x;
  __builtin_memcpy(&x, p, sizeof x);
  return x;
}

template <class T>
HD void store(u8* p, T x) {
  __builtin_memcpy(p, &x, sizeof x);
}

template <u32 N>
struct Words {
  u32 word[N];
};

// Moves a `T` between two addresses of any alignment, and returns it widened.
template <class T>
struct Move {
  HD u32 operator()(u8* p, u32 from, u32 to) const {
    T x = load<T>(p + from);
    store(p + to, x);
    if constexpr (sizeof(T) > 4) return load<u32>((u8*)&x + sizeof x - 4);
    else return x;
  }
};

// Fills each half of a register by a load of its own, and stores the high half alone.
template <class T>
struct Halves {
  HD u32 operator()(u8* p, u32 from, u32 to) const {
    i16x2 pair{load<T>(p + (from & ~1)), load<T>(p + (to & ~1))};
    pair += pair.yx * 3;
    store(p + (from & ~1) + 2, T(pair.y));
    return as<u32>(pair);
  }
};

template <class Access>
HD u32 exercise(u8* p, u32 i) {
  u32 hash = 0;
  for (u32 round = 0; round < 3 + i % 2; round++)
    hash = hash * 31 + Access()(p, mix(i + round) % 32, mix(i * 7 + round) % 32);
  return hash;
}

template <Space space, class Access>
__global__ void access(u8* memory, u32* out) {
  __shared__ u8 shared[THREADS * SPAN];
  u32 i = threadIdx.x;
  u8 local[SPAN], *global = memory + i * SPAN, *places[] = {global, shared + i * SPAN, local};
  u8* p = places[space == GENERIC ? i % 3 : space];
  if (space != GLOBAL)
    for (u32 n = 0; n < SPAN; n++) p[n] = global[n];
  out[i] = exercise<Access>(p, i);
  if (space != GLOBAL)
    for (u32 n = 0; n < SPAN; n++) global[n] = p[n];
}

void check_access(const std::string& name, void (*kernel)(u8*, u32*), u32 (*on_host)(u8*, u32)) {
  if (!cases::begin(name)) return;
  auto bytes = tabulate(THREADS * SPAN, [](u32 i) { return u8(mix(i)); });
  Buffer<u8> memory(bytes);
  Buffer<u32> out(THREADS);
  RUN(kernel<<<1, THREADS>>>(memory.p, out.p));
  expect(out.read(), tabulate(THREADS, [&](u32 i) { return on_host(&bytes[i * SPAN], i); }));
  expect(memory.read(), bytes);
}

template <class Access>
void in_every_space(std::string name) {
  check_access(name + " in global memory", access<GLOBAL, Access>, exercise<Access>);
  check_access(name + " in shared memory", access<SHARED, Access>, exercise<Access>);
  check_access(name + " in private memory", access<PRIVATE, Access>, exercise<Access>);
  check_access(name + " through generic pointers", access<GENERIC, Access>, exercise<Access>);
}

#define ACCESS(...) in_every_space<__VA_ARGS__>(#__VA_ARGS__)

GROUP(widths) {
  ACCESS(Move<u8>), ACCESS(Move<i8>), ACCESS(Move<u16>), ACCESS(Move<i16>), ACCESS(Move<u32>);
  ACCESS(Move<u64>), ACCESS(Move<Words<3>>), ACCESS(Move<Words<4>>);
  ACCESS(Halves<u8>), ACCESS(Halves<i8>), ACCESS(Halves<i16>);
}

// Whole waves take the same path here, so a translator may treat each run as one block of memory.
template <class T>
__global__ void strided_copy(const u8* from, u8* to, i32 stride, u32 count) {
  i32 i = thread_index();
  if (i < count) store(to + i * i32(sizeof(T)), load<T>(from + i * stride));
}

template <class T>
void check_strides() {
  auto bytes = tabulate(16384, [](u32 i) { return u8(mix(i)); });
  Buffer<u8> from(bytes);
  for (i32 stride : {0, 1, i32(sizeof(T)), -i32(sizeof(T)), 36})
    for (u32 skew : {0, 1, 4, 8}) {
      std::vector<u8> want(2048);
      Buffer<u8> to(want);
      RUN(strided_copy<T><<<2, 64>>>(from.p + 8192 + skew, to.p + skew, stride, 101));
      for (i32 i = 0; i < 101; i++) store(&want[skew + i * sizeof(T)], load<T>(&bytes[8192 + skew] + i * stride));
      expect(to.read(), want);
    }
}

CASE(strides_and_skews) {
  check_strides<u8>(), check_strides<u16>(), check_strides<u32>(), check_strides<u64>();
  check_strides<Words<3>>(), check_strides<Words<4>>();
}

// The index wraps in the middle of a wave, so the addresses only look consecutive.
ON_BOTH(index_wraps_inside_a_wave) {
  return in[u8(i + 250)] + (in + 200)[i8(i + 120)] + (in + 64)[i32(i - 40)] + in[(i + 0xfffffff0u) % 4096];
}

__global__ void far_index(const u32* in, u32* out, u32 start) {
  u32 index = start + threadIdx.x;
  out[threadIdx.x] = index < 64 ? in[index] : 7;
}

CASE(lanes_that_sit_out_touch_nothing) {
  auto words = random_words(64, 2);
  Buffer<u32> in(words), out(96);
  RUN(far_index<<<1, 96>>>(in.p, out.p, -13));
  expect(out.read(), tabulate(96, [&](u32 i) { return i - 13 < 64 ? words[i - 13] : 7; }));
}

struct Settings {
  u8 tag;
  f64 scale;
  i16 table[37];
  u32 words[300];
  bool flag;
};

HD u32 read_settings(u32 i, u32 block, i8 byte, const Settings& s, i16 half, u64 wide, bool on) {
  return byte * half + s.tag + u32(s.scale * i) + s.table[i % 37] + s.words[block * 7] + s.words[mix(i) % 300] +
         u32(wide >> i % 64) + (on && s.flag);
}

__global__ void take_settings(i8 byte, Settings s, i16 half, u64 wide, bool on, u32* out) {
  out[thread_index()] = read_settings(thread_index(), blockIdx.x, byte, s, half, wide, on);
}

CASE(arguments_by_value) {
  Settings s{200, 2.5, {}, {}, true};
  for (u32 i = 0; i < 300; i++) s.words[i] = mix(i), s.table[i % 37] = mix(~i);
  Buffer<u32> out(3 * 50);
  RUN(take_settings<<<3, 50>>>(-5, s, -300, mix64(1), true, out.p));
  expect(out.read(), tabulate(out.n, [&](u32 i) { return read_settings(i, i / 50, -5, s, -300, mix64(1), true); }));
}

__constant__ u32 weights[64];
__constant__ i8 signs[4] = {-1, 1, -3, 5};
__device__ u32 counters[64];
__device__ u32 primes[] = {2, 3, 5, 7};
__device__ u32* pointer_to_prime = &primes[2];

__global__ void use_variables() {
  static const u16 squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
  u32 i = threadIdx.x;
  counters[i] +=
      weights[i] + weights[blockIdx.x + 3] * signs[i % 4] + *pointer_to_prime + squares[i % 8] + "text"[i % 5];
}

CASE(variables) {
  auto words = random_words(64, 3);
  OK(hipMemcpyToSymbol(HIP_SYMBOL(weights), words.data(), sizeof weights));
  for (int n = 0; n < 2; n++) RUN(use_variables<<<1, 64>>>());
  std::vector<u32> got(64);
  OK(hipMemcpyFromSymbol(got.data(), HIP_SYMBOL(counters), sizeof counters));
  const i32 sign[] = {-1, 1, -3, 5};
  expect(got, tabulate(64, [&](u32 i) {
           return 2 * (words[i] + words[3] * sign[i % 4] + 5 + i % 8 * (i % 8) + "text"[i % 5]);
         }));
}

__global__ void follow_pointers(u32* const* pointers, u32* out) {
  __shared__ u32 shared;
  u32 i = threadIdx.x, local, *p = i % 3 == 0 ? pointers[i] : i % 3 == 1 ? &shared : &local;
  asm("" : "+v"(p));
#ifdef __HIP_DEVICE_COMPILE__
  out[i] = (pointers[i] ? *pointers[i] : 0) * 4 + __builtin_amdgcn_is_shared(p) + 2 * __builtin_amdgcn_is_private(p);
#endif
}

CASE(pointers_in_memory) {
  auto words = random_words(40, 4);
  Buffer<u32> in(words), out(40);
  Buffer<u32*> pointers(tabulate(40, [&](u32 i) { return i % 4 ? in.p + 39 - i : nullptr; }));
  RUN(follow_pointers<<<1, 40>>>(pointers.p, out.p));
  expect(out.read(), tabulate(40, [&](u32 i) { return (i % 4 ? words[39 - i] : 0) * 4 + i % 3; }));
}

[[clang::noinline]] __device__ u32 swap_with_neighbour(u32 x) {
  __shared__ u32 slots[256];
  slots[threadIdx.x] = x;
  __syncthreads();
  return slots[threadIdx.x ^ 33];
}

__global__ void use_dynamic_shared(u32* out, u32 words) {
  extern __shared__ u32 dynamic[];
  for (u32 n = threadIdx.x; n < words; n += blockDim.x) dynamic[n] = mix(n + blockIdx.x);
  u32 other = swap_with_neighbour(threadIdx.x);
  out[thread_index()] = dynamic[words - 1 - other] + dynamic[other];
}

CASE(static_and_dynamic_shared_memory) {
  for (u32 words : {256, 16384 - 256}) {
    Buffer<u32> out(3 * 256);
    RUN(use_dynamic_shared<<<3, 256, words * 4>>>(out.p, words));
    expect(out.read(), tabulate(out.n, [=](u32 i) {
             return mix(words - 1 - (i % 256 ^ 33) + i / 256) + mix((i % 256 ^ 33) + i / 256);
           }));
  }
}

// Pairs of accesses at fixed distances become single instructions with two offsets.
template <class T, u32 Gap>
__global__ void paired(u32* out) {
  __shared__ T shared[64 * 8];
  u32 i = threadIdx.x, base = Gap < 64 ? i * 8 : i;
  shared[base] = mix(i), shared[base + Gap] = mix(~i);
  __syncthreads();
  base = Gap < 64 ? (63 - i) * 8 : 63 - i;
  out[i] = shared[base] * 3 + shared[base + Gap];
}

CASE(pairs_of_shared_accesses) {
  for (auto kernel : {paired<u32, 3>, paired<u32, 320>, paired<u64, 3>, paired<u64, 320>}) {
    Buffer<u32> out(64);
    RUN(kernel<<<1, 64>>>(out.p));
    expect(out.read(), tabulate(64, [](u32 i) { return mix(63 - i) * 3 + mix(~(63 - i)); }));
  }
}

// In a block of one wave a barrier compiles to nothing.
template <Space space>
__global__ __launch_bounds__(32) void scan_one_wave(u32* memory) {
  __shared__ u32 shared[32];
  u32 i = threadIdx.x, *global = memory + blockIdx.x * 32, *values = space == SHARED ? shared : global;
  values[i] = global[i];
  for (u32 step = 1; step < 32; step *= 2) {
    __syncthreads();
    u32 before = i >= step ? values[i - step] : 0;
    __syncthreads();
    values[i] += before;
  }
  global[i] = values[i];
}

CASE(one_wave_runs_in_lockstep) {
  for (auto kernel : {scan_one_wave<SHARED>, scan_one_wave<GLOBAL>}) {
    auto words = random_words(128, 5);
    Buffer<u32> memory(words);
    RUN(kernel<<<4, 32>>>(memory.p));
    for (u32 i = 0; i < 128; i++) words[i] += i % 32 ? words[i - 1] : 0;
    expect(memory.read(), words);
  }
}

__global__ void copy_blocks(u8* memory, u32 size) {
  u8* p = memory + threadIdx.x * 256;
  memset(p + 1, threadIdx.x, size + threadIdx.x);
  memcpy(p + 131, p, size + threadIdx.x % 7);
  __builtin_nontemporal_store(__builtin_nontemporal_load(p + 255), p + 254);
}

CASE(memset_and_memcpy) {
  auto bytes = tabulate(40 * 256, [](u32 i) { return u8(mix(i)); });
  Buffer<u8> memory(bytes);
  RUN(copy_blocks<<<1, 40>>>(memory.p, 61));
  for (u32 i = 0; i < 40; i++) {
    u8* p = &bytes[i * 256];
    std::memset(p + 1, i, 61 + i), std::memcpy(p + 131, p, 61 + i % 7), p[254] = p[255];
  }
  expect(memory.read(), bytes);
}

// Through a raw buffer, an access past the end reads zeros and writes nothing, word by word.
__global__ void through_a_buffer(u32* memory, u32 bytes, u32* out) {
#ifdef __HIP_DEVICE_COMPILE__
  auto buffer = __builtin_amdgcn_make_buffer_rsrc(memory, 0, bytes, 0x31004000);
  u32 i = threadIdx.x;
  auto words = __builtin_amdgcn_raw_buffer_load_b128(buffer, 16 * i, 0, 0);
  out[i] = words[0] + 3 * words[1] + 5 * words[3] + __builtin_amdgcn_raw_buffer_load_b8(buffer, 16 * i + 9, 0, 0);
  __builtin_amdgcn_raw_buffer_store_b32(i, buffer, 16 * i + 4, 0, 0);
#endif
}

CASE(buffers_check_their_range) {
  auto words = random_words(4 * 40, 6);
  Buffer<u32> memory(words), out(40);
  RUN(through_a_buffer<<<1, 40>>>(memory.p, 4 * 102, out.p));
  auto at = [&](u32 n) { return n < 102 ? words[n] : 0; };
  expect(out.read(), tabulate(40, [&](u32 i) {
           return at(4 * i) + 3 * at(4 * i + 1) + 5 * at(4 * i + 3) + u8(at(4 * i + 2) >> 8);
         }));
  expect(memory.read(), tabulate(160, [&](u32 n) { return n < 102 && n % 4 == 1 ? n / 4 : words[n]; }));
}
