// Our own prelude, for a machine with no HIP headers and no device libraries. It is this file,
// math.h, half.h and printf.h, joined in that order.

#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __forceinline__ inline __attribute__((always_inline))
#define __RTC_BOUNDS(threads, waves, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) __RTC_BOUNDS(__VA_ARGS__, 1, 1)
#define __HIP_PLATFORM_AMD__ 1
#define __RTC static __device__ inline

#ifndef NULL
#define NULL __null
#endif
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
namespace std {
using ::clock_t;
using ::ptrdiff_t;
using ::size_t;
}

// Vectors, with arithmetic by element.

template <class T, int N> struct __rtc_vector;
template <class T> struct __rtc_vector<T, 1> { using element = T; T x; };
template <class T> struct alignas(2 * sizeof(T)) __rtc_vector<T, 2> { using element = T; T x, y; };
template <class T> struct __rtc_vector<T, 3> { using element = T; T x, y, z; };
template <class T> struct alignas(4 * sizeof(T)) __rtc_vector<T, 4> { using element = T; T x, y, z, w; };

#define __RTC_VECTORS(name, T)                                                \
  using name##1 = __rtc_vector<T, 1>;                                         \
  using name##2 = __rtc_vector<T, 2>;                                         \
  using name##3 = __rtc_vector<T, 3>;                                         \
  using name##4 = __rtc_vector<T, 4>;                                         \
  constexpr name##1 make_##name##1(T x) { return {x}; }                       \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }               \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }       \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__RTC_VECTORS(char, char)
__RTC_VECTORS(uchar, unsigned char)
__RTC_VECTORS(short, short)
__RTC_VECTORS(ushort, unsigned short)
__RTC_VECTORS(int, int)
__RTC_VECTORS(uint, unsigned)
__RTC_VECTORS(long, long)
__RTC_VECTORS(ulong, unsigned long)
__RTC_VECTORS(longlong, long long)
__RTC_VECTORS(ulonglong, unsigned long long)
__RTC_VECTORS(float, float)
__RTC_VECTORS(double, double)

#define __RTC_V __rtc_vector<T, N>
#define __RTC_OF_V template <class T, int N> __device__ inline
#define __RTC_VECTOR_OPERATOR(op)                                                      \
  __RTC_OF_V __RTC_V& operator op##=(__RTC_V& a, __RTC_V b) {                          \
    for (int i = 0; i < N; i++) (&a.x)[i] op##= (&b.x)[i];                             \
    return a;                                                                          \
  }                                                                                    \
  __RTC_OF_V __RTC_V& operator op##=(__RTC_V& a, typename __RTC_V::element b) {        \
    for (int i = 0; i < N; i++) (&a.x)[i] op##= b;                                     \
    return a;                                                                          \
  }                                                                                    \
  __RTC_OF_V __RTC_V operator op(__RTC_V a, __RTC_V b) { return a op##= b; }           \
  __RTC_OF_V __RTC_V operator op(__RTC_V a, typename __RTC_V::element b) { return a op##= b; } \
  __RTC_OF_V __RTC_V operator op(typename __RTC_V::element a, __RTC_V b) {             \
    for (int i = 0; i < N; i++) (&b.x)[i] = a op(&b.x)[i];                             \
    return b;                                                                          \
  }
__RTC_VECTOR_OPERATOR(+)
__RTC_VECTOR_OPERATOR(-)
__RTC_VECTOR_OPERATOR(*)
__RTC_VECTOR_OPERATOR(/)
__RTC_OF_V __RTC_V operator-(__RTC_V a) { return a *= T(-1); }

// Where a thread is.

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#define __RTC_AXIS(axis, value)                                         \
  static __device__ __forceinline__ unsigned get_##axis() { return value(axis); } \
  __declspec(property(get = get_##axis)) unsigned axis;
#define __RTC_COORDINATES(name, value)                                        \
  struct __rtc_##name {                                                       \
    __RTC_AXIS(x, value) __RTC_AXIS(y, value) __RTC_AXIS(z, value)            \
    __device__ operator dim3() const { return {get_x(), get_y(), get_z()}; }  \
    __device__ operator uint3() const { return {get_x(), get_y(), get_z()}; } \
  };                                                                          \
  static constexpr __device__ __rtc_##name name{};
#define __RTC_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define __RTC_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define __RTC_THREADS(axis) __builtin_amdgcn_workgroup_size_##axis()
#define __RTC_BLOCKS(axis) __builtin_amdgcn_grid_size_##axis() / __RTC_THREADS(axis)
__RTC_COORDINATES(threadIdx, __RTC_THREAD)
__RTC_COORDINATES(blockIdx, __RTC_BLOCK)
__RTC_COORDINATES(blockDim, __RTC_THREADS)
__RTC_COORDINATES(gridDim, __RTC_BLOCKS)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

struct __rtc_warpSize {
  __device__ operator int() const { return __builtin_amdgcn_wavefrontsize(); }
};
static constexpr __device__ __rtc_warpSize warpSize{};

__RTC unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
__RTC long long clock64() { return __builtin_readcyclecounter(); }
__RTC long long clock() { return clock64(); }

// Order.

__RTC void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__RTC void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__RTC void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

__RTC void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__RTC void __syncwarp(unsigned long long = ~0ull) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The pointer alone decides an atomic operation's type.
#define __RTC_OPERAND typename __rtc_vector<T, 1>::element
#define __RTC_ATOMIC(name, scope, operation)                               \
  template <class T> __RTC T name(T* address, __RTC_OPERAND value) {       \
    return __hip_atomic_##operation(address, value, __ATOMIC_RELAXED, scope); \
  }
#define __RTC_ATOMICS(suffix, scope)                                                            \
  __RTC_ATOMIC(atomicAdd##suffix, scope, fetch_add)                                             \
  __RTC_ATOMIC(atomicSub##suffix, scope, fetch_sub)                                             \
  __RTC_ATOMIC(atomicMin##suffix, scope, fetch_min)                                             \
  __RTC_ATOMIC(atomicMax##suffix, scope, fetch_max)                                             \
  __RTC_ATOMIC(atomicAnd##suffix, scope, fetch_and)                                             \
  __RTC_ATOMIC(atomicOr##suffix, scope, fetch_or)                                               \
  __RTC_ATOMIC(atomicXor##suffix, scope, fetch_xor)                                             \
  __RTC_ATOMIC(atomicExch##suffix, scope, exchange)                                             \
  template <class T> __RTC T atomicCAS##suffix(T* address, __RTC_OPERAND old, __RTC_OPERAND value) { \
    __hip_atomic_compare_exchange_strong(address, &old, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
    return old;                                                                                 \
  }
__RTC_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT)
__RTC_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM)
__RTC unsigned atomicInc(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}
__RTC unsigned atomicDec(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}

// Votes and shuffles. A wave runs in lockstep, so the masks of the _sync forms only select bits.

__RTC unsigned long long __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote != 0); }
__RTC unsigned long long __activemask() { return __ballot(1); }
__RTC int __any(int vote) { return __ballot(vote) != 0; }
__RTC int __all(int vote) { return __ballot(!vote) == 0; }
__RTC unsigned long long __ballot_sync(unsigned long long mask, int vote) { return __ballot(vote) & mask; }
__RTC int __any_sync(unsigned long long mask, int vote) { return __ballot_sync(mask, vote) != 0; }
__RTC int __all_sync(unsigned long long mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// Reads from the lane at `place` in this lane's group of `width`, or from itself if that is outside.
template <class T> __RTC T __rtc_shuffle(T value, int place, int width) {
  int self = __lane_id(), lane = place < 0 || place >= width ? self : (self & -width) + place;
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(lane * 4, word);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}
#define __RTC_SHUFFLE(name, place)                                                                \
  template <class T> __RTC T name(T value, int n, int width = warpSize) {                         \
    [[maybe_unused]] int own = __lane_id() & (width - 1);                                         \
    return __rtc_shuffle(value, place, width);                                                    \
  }                                                                                               \
  template <class T> __RTC T name##_sync(unsigned long long, T value, int n, int width = warpSize) { \
    return name(value, n, width);                                                                 \
  }
__RTC_SHUFFLE(__shfl, n & (width - 1))
__RTC_SHUFFLE(__shfl_up, own - n)
__RTC_SHUFFLE(__shfl_down, own + n)
// Unlike the others, it may read from an earlier group.
template <class T> __RTC T __shfl_xor(T value, int n, int width = warpSize) {
  int self = __lane_id(), lane = self ^ n;
  return __rtc_shuffle(value, lane < (self & -width) + width ? lane : self, warpSize);
}
template <class T> __RTC T __shfl_xor_sync(unsigned long long, T value, int n, int width = warpSize) {
  return __shfl_xor(value, n, width);
}

// Bits.

__RTC unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__RTC unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__RTC int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__RTC int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__RTC unsigned __ffs(int x) { return __builtin_ffs(x); }
__RTC unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
__RTC unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__RTC unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__RTC int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__RTC unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__RTC int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__RTC unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__RTC float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__RTC float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__RTC long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__RTC double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
template <class T> __RTC T __ldg(const T* address) { return *address; }
__RTC void* memcpy(void* to, const void* from, size_t size) { return __builtin_memcpy(to, from, size); }
__RTC void* memset(void* to, int byte, size_t size) { return __builtin_memset(to, byte, size); }

