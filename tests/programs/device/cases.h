// The frame of a program that checks device code: named cases, comparison, and `main`.
// An argument picks the cases whose name contains it.
#pragma once
#include <string>
#include <type_traits>

#include "../check.h"

// The host never fuses a product with a sum, and results are compared to the bit.
#pragma clang fp contract(off)

#define HD __host__ __device__ inline

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = unsigned long long;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = long long;
using f32 = float;
using f64 = double;
// nvcc, which builds some programs too, lacks these.
#ifndef __NVCC__
using f16 = _Float16;
using u16x2 = u16 __attribute__((ext_vector_type(2)));
using i16x2 = i16 __attribute__((ext_vector_type(2)));
using f16x2 = f16 __attribute__((ext_vector_type(2)));
#endif

template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, u64,
                                std::conditional_t<sizeof(T) == 4, u32, std::conditional_t<sizeof(T) == 2, u16, u8>>>;

// The same bits as another type, cut off or zero-extended.
template <class To, class From>
HD To as(From from) {
  return __builtin_bit_cast(To, Bits<To>(__builtin_bit_cast(Bits<From>, from)));
}

HD u64 mix64(u32 x) { return u64(mix(~x)) << 32 | mix(x + 0x9e3779b9u); }

// Another seed gives other random operands, constants and programs.
#ifndef SEED
#define SEED 0
#endif

// The `n`th choice that follows from a seed.
constexpr u32 choose(u32 seed, u32 n, u32 limit = ~0u) {
  u64 x = (u64(seed) << 8 | n) * 0x9e3779b97f4a7c15;
  return u32((x ^ x >> 29) * 0xbf58476d1ce4e5b9 >> 32) % limit;
}

__device__ inline u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class F>
auto tabulate(size_t n, F f) {
  std::vector<decltype(f(0u))> v(n);
  for (u32 i = 0; i < n; i++) v[i] = f(i);
  return v;
}

inline std::vector<u32> random_words(size_t n, u32 seed) {
  return tabulate(n, [=](u32 i) { return mix(i + seed * 0x9e3779b9u); });
}

namespace cases {
inline const char* filter = "";
inline std::string current;
inline int ran, failed;
inline bool current_failed;

// Starts a case, unless the filter leaves it out.
inline bool begin(const std::string& name) {
  if (name.find(filter) == std::string::npos) return false;
  current = name, current_failed = false, ran++;
  return true;
}

// Fails the case and starts the line that says why.
inline void fail() {
  failed += !current_failed, current_failed = true;
  std::printf("FAIL %s: ", current.c_str());
}

// Waits for the last launch. One that is refused fails its case alone; a fault ends the program,
// because the device is lost.
inline bool finish() {
  hipError_t refusal = hipGetLastError(), fault = hipDeviceSynchronize();
  if (refusal == hipSuccess && fault == hipSuccess) return true;
  fail();
  std::printf("the launch gave %s\n", hipGetErrorName(fault != hipSuccess ? fault : refusal));
  if (fault != hipSuccess) std::exit(1);
  return false;
}

inline std::vector<void (*)()> groups;
}  // namespace cases

// A function that starts its own cases.
#define GROUP(name)                                                      \
  static void group_##name();                                            \
  static int listed_##name = (cases::groups.push_back(group_##name), 0); \
  static void group_##name()

#define CASE(name)                          \
  static void case_##name();                \
  GROUP(name) {                             \
    if (cases::begin(#name)) case_##name(); \
  }                                         \
  static void case_##name()

// Runs a launch to its end, and leaves the case if it was refused.
#define RUN(...)                  \
  do {                            \
    __VA_ARGS__;                  \
    if (!cases::finish()) return; \
  } while (0)

template <class T>
void expect(const std::vector<T>& got, const std::vector<T>& want) {
  if (got.size() != want.size()) {
    cases::fail();
    std::printf("got %zu values, want %zu\n", got.size(), want.size());
    return;
  }
  for (size_t i = 0, shown = 0; i < want.size() && shown < 3; i++) {
    if (as<u64>(got[i]) == as<u64>(want[i])) continue;
    cases::fail(), shown++;
    std::printf("at %zu got %#llx, want %#llx\n", i, as<u64>(got[i]), as<u64>(want[i]));
  }
}

template <class T>
void expect_near(const std::vector<T>& got, const std::vector<T>& want, double tolerance) {
  if (near(got, want, tolerance)) return;
  cases::fail();
  std::printf("the value above is out by more than %g\n", tolerance);
}

template <class F>
__global__ void each_thread(F f, const u32* in, u32* out) {
  out[thread_index()] = f(thread_index(), in);
}

// Checks that `device(i, in)` in thread `i` gives what `host(i, in)` does. `in` is random words.
template <class Device, class Host>
void expect_threads(Device device, Host host, u32 blocks = 4, u32 threads = 96) {
  auto words = random_words(4096, 1);
  Buffer<u32> in(words), out(blocks * threads);
  RUN(each_thread<<<blocks, threads>>>(device, in.p, out.p));
  expect(out.read(), tabulate(out.n, [&](u32 i) -> u32 { return host(i, words.data()); }));
}

// By default the last wave of a block is partial.
#ifndef BOTH_THREADS
#define BOTH_THREADS 83
#endif

// A case whose body, a function of `i` and `in`, is compiled for both sides.
#define ON_BOTH(name)                                             \
  HD u32 name(u32 i, const u32* in);                              \
  CASE(name) {                                                    \
    auto both = [](u32 i, const u32* in) { return name(i, in); }; \
    expect_threads(both, both, 4, BOTH_THREADS);                  \
  }                                                               \
  HD u32 name(u32 i, const u32* in)

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (argc > 1) cases::filter = argv[1];
  for (auto group : cases::groups) group();
  std::printf("%d of %d cases passed\n", cases::ran - cases::failed, cases::ran);
  return cases::failed || !cases::ran;
}
