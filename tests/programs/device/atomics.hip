// Each atomic update in each kind of memory, on edge values and under contention.
// variant: clang-22 -munsafe-fp-atomics
// slow variant: -mwavefrontsize64
#include "operands.h"

enum Space { GLOBAL, SHARED, GENERIC };

constexpr u32 THREADS = 64;

// Odd blocks drop the old value, which takes another instruction. `Share` threads update each cell.
template <Space space, u32 Share, class T, class F>
__global__ void update(F f, T* cells, const Operands* in, T* before) {
  __shared__ T shared[THREADS];
  u32 i = thread_index(), slot = threadIdx.x / Share * Share;
  T* global = cells + blockIdx.x * THREADS;
  bool in_shared = space == SHARED || (space == GENERIC && slot / Share % 2);
  shared[threadIdx.x] = cells[i];
  __syncthreads();
  T *p = in_shared ? shared + slot : global + slot, b = as<T>(in[i].b), c = as<T>(in[i].c);
  if (blockIdx.x & 1) {
    // Keeps the two updates from being merged.
    asm volatile("");
    f(p, b, c);
    asm volatile("");
  } else {
    before[i] = f(p, b, c);
  }
  __syncthreads();
  if (in_shared) cells[i] = shared[threadIdx.x];
}

// An update with its type erased. The model gives the new value from the old one, `a`.
struct Update {
  Format format;
  u64 (*model)(Operands);
};

// Float atomics may flush denormals, and differ over NaNs and signed zeros.
inline bool is_ordinary(Format format, u64 x) {
  u64 size = x & ones(format.bits - 1);
  return !format.is_float || (size >> fraction_bits(format.bits) > 30 && size < infinity(format.bits));
}

template <class T>
[[clang::noinline]] void check(const std::string& name, Update op, const void* kernel, u32 share) {
  if (!cases::begin(name)) return;
  auto inputs = operands(op.format, op.format, op.format);
  for (u32 i = 0; i < inputs.size(); i++) {
    Operands& x = inputs[i];
    for (u64* value : {&x.a, &x.b, &x.c})
      if (!is_ordinary(op.format, *value)) *value = make_float(op.format.bits, i % 9, i % 256);
    if (i % 3 == 0) x.c = x.a;
    // With equal operands, the order of the threads that share a cell does not matter.
    if (i % share) x.b = inputs[i - 1].b, x.c = inputs[i - 1].c;
  }
  auto want = tabulate(inputs.size(), [&](u32 i) { return T(inputs[i].a); });
  std::vector<T> want_before(want.size());
  Buffer<T> cells(want), before(want_before);
  Buffer<Operands> in(inputs);
  char function = 0;
  void* arguments[] = {&function, &cells.p, &in.p, &before.p};
  RUN((void)hipLaunchKernel(kernel, in.n / THREADS, THREADS, arguments, 0, nullptr));
  for (u32 i = 0; i < in.n; i++) {
    T& cell = want[i / share * share];
    if (i / THREADS % 2 == 0) want_before[i] = cell;
    cell = op.model({cell, inputs[i].b, inputs[i].c});
  }
  auto got_before = before.read();
  for (auto* values : {&got_before, &want_before})
    for (u32 i = 0; i < in.n; i += share) std::sort(values->begin() + i, values->begin() + i + share);
  expect(cells.read(), want);
  expect(got_before, want_before);
}

// A whole block on one cell makes the compiler combine a wave's updates into one.
template <class T, int Spaces, class F>
void check_spaces(std::string name, F, u64 (*model)(Operands)) {
  Update op{FORMAT<T>, model};
  if constexpr (Spaces >> GLOBAL & 1) check<Bits<T>>(name + " global", op, (const void*)update<GLOBAL, 2, T, F>, 2);
  if constexpr (Spaces >> SHARED & 1) check<Bits<T>>(name + " shared", op, (const void*)update<SHARED, 2, T, F>, 2);
  if constexpr (Spaces >> GENERIC & 1) check<Bits<T>>(name + " generic", op, (const void*)update<GENERIC, 1, T, F>, 1);
  if constexpr (Spaces == 7 && std::is_integral_v<T>)
    check<Bits<T>>(name + " one cell", op, (const void*)update < sizeof(T) == 8 ? SHARED : GLOBAL, THREADS, T, F >,
                   THREADS);
}

#define UPDATE(spaces, name, T, device, ...)                                                                          \
  check_spaces<T, spaces>(                                                                                            \
      std::string(name) + " " + std::to_string(sizeof(T) * 8), [] __device__(T* p, T b, T c) -> T { return device; }, \
      [] __host__(Operands x) {                                                                                       \
        [[maybe_unused]] T a = as<T>(x.a), b = as<T>(x.b), c = as<T>(x.c);                                            \
        return as<u64>(T(__VA_ARGS__));                                                                               \
      })
#define EVERYWHERE(T, device, ...) UPDATE(7, #device " " #T, T, device, __VA_ARGS__)

template <class U, class I>
void integers() {
  EVERYWHERE(U, atomicAdd(p, b), a + b);
  EVERYWHERE(U, __atomic_fetch_sub(p, b, __ATOMIC_SEQ_CST), a - b);
  EVERYWHERE(U, atomicAnd(p, b), a & b);
  EVERYWHERE(U, atomicOr(p, b), a | b);
  EVERYWHERE(U, atomicXor(p, b), a ^ b);
  EVERYWHERE(U, atomicExch(p, b), b);
  EVERYWHERE(U, atomicCAS(p, c, b), a == c ? b : a);
  EVERYWHERE(U, atomicMin(p, b), std::min(a, b));
  EVERYWHERE(U, atomicMax(p, b), std::max(a, b));
  EVERYWHERE(I, atomicMin(p, b), std::min(a, b));
  EVERYWHERE(I, atomicMax(p, b), std::max(a, b));
}

template <class F>
void floats() {
  EVERYWHERE(F, atomicAdd(p, b), a + b);
  EVERYWHERE(F, unsafeAtomicAdd(p, b), a + b);
  EVERYWHERE(F, atomicMin(p, b), std::min(a, b));
  EVERYWHERE(F, atomicMax(p, b), std::max(a, b));
}

#define INCREMENT (a >= b ? 0 : a + 1)
#define DECREMENT (a == 0 || a > b ? b : a - 1)

GROUP(functions) {
  integers<u32, i32>(), integers<u64, i64>(), floats<f32>(), floats<f64>();
  EVERYWHERE(u32, atomicInc(p, b), INCREMENT);
  EVERYWHERE(u32, atomicDec(p, b), DECREMENT);
  UPDATE(3, "fetch_add", u8, __atomic_fetch_add(p, b, __ATOMIC_RELAXED), a + b);
  UPDATE(3, "exchange", u16, __atomic_exchange_n(p, b, __ATOMIC_ACQ_REL), b);
}

// Instructions that the compiler seldom picks. %1 is the address, and %2 is `b`.
#define ASSEMBLY(space, address, T, text, ...)                                                                   \
  UPDATE(1 << space, text, T, ({                                                                                 \
           T old;                                                                                                \
           asm volatile(text "\n s_waitcnt vmcnt(0) lgkmcnt(0)" : "=&v"(old) : "v"(address), "v"(b) : "memory"); \
           old;                                                                                                  \
         }),                                                                                                     \
         __VA_ARGS__)
#define IN_SHARED(T, name, ...) ASSEMBLY(SHARED, u32(u64(p)), T, name " %0, %1, %2", __VA_ARGS__)
#define IN_GLOBAL(T, name, ...) ASSEMBLY(GLOBAL, p, T, "global_atomic_" name " %0, %1, %2, off glc", __VA_ARGS__)
#define IN_EITHER(T, name, ...)    \
  IN_GLOBAL(T, name, __VA_ARGS__); \
  ASSEMBLY(GENERIC, p, T, "flat_atomic_" name " %0, %1, %2 glc", __VA_ARGS__)

GROUP(instructions) {
  IN_GLOBAL(u32, "csub_u32", a < b ? 0 : a - b);
  IN_EITHER(u64, "inc_u64", INCREMENT);
  IN_EITHER(u64, "dec_u64", DECREMENT);
  IN_EITHER(f32, "add_f32", a + b);
  IN_EITHER(f32, "min_f32", std::min(a, b));
  IN_EITHER(f32, "max_f32", std::max(a, b));
  IN_SHARED(u64, "ds_inc_rtn_u64", INCREMENT);
  IN_SHARED(u64, "ds_dec_rtn_u64", DECREMENT);
  IN_SHARED(f32, "ds_min_rtn_f32", std::min(a, b));
  IN_SHARED(f64, "ds_max_rtn_f64", std::max(a, b));
}

__global__ void append_and_consume(u32* out) {
  __shared__ i32 count;
  auto* counter = (__attribute__((address_space(3))) i32*)&count;
  count = 100;
  __syncthreads();
  if (threadIdx.x % 4) out[threadIdx.x] = __builtin_amdgcn_ds_append(counter);
  __syncthreads();
  if (threadIdx.x % 4 == 0) out[threadIdx.x] = __builtin_amdgcn_ds_consume(counter);
  __syncthreads();
  out[32] = count;
}

CASE(counters_move_by_the_number_of_lanes) {
  Buffer<u32> out(33);
  RUN(append_and_consume<<<1, 32>>>(out.p));
  expect(out.read(), tabulate(33, [](u32 i) { return i == 32 ? 116u : i % 4 ? 100 : 124; }));
}
