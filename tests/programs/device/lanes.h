// The frame of a program that checks operations between lanes against models of a whole wave.
#pragma once
#include <functional>

#include "cases.h"

// A wave as a model sees it. Each lane has two values, and only those in `active` run the operation.
struct Wave {
  const u32 *x, *y;
  u32 active;

  bool runs(u32 lane) const { return active >> lane & 1; }
  u32 first() const { return __builtin_ctz(active); }
  u32 or_zero(u32 lane) const { return runs(lane) ? x[lane] : 0; }
  u32 ballot(const std::function<bool(u32)>& holds) const {
    u32 bits = 0;
    for (u32 lane = 0; lane < 32; lane++) bits |= u32(runs(lane) && holds(lane)) << lane;
    return bits;
  }
};

enum Lanes { ALL, SOME };
constexpr u32 WAVES = 16;

template <class F>
__global__ void in_lanes(F f, const u32* xs, const u32* ys, const u32* active, u32* out) {
  u32 i = thread_index(), x = xs[i], y = ys[i], result = 0xdead;
  // Lanes that sit out must hold their values too.
  asm volatile("" : "+v"(x), "+v"(y));
  if (active[i / 32] >> i % 32 & 1) result = f(x, y, i % 32);
  out[i] = result;
}

[[clang::noinline]] void check(const std::string& name, Lanes lanes, const void* kernel,
                               u32 (*model)(const Wave&, u32)) {
  if (!cases::begin(name)) return;
  auto xs = random_words(WAVES * 32, 1), ys = random_words(WAVES * 32, 2), masks = random_words(WAVES, 3);
  const u32 patterns[] = {~0u, 1, 0x80000000, 0xffff, 0xffff0000, 0x55555555, 0x7ffffffe, 0};
  std::copy(std::begin(patterns), std::end(patterns), masks.begin());
  if (lanes == ALL) masks.assign(WAVES, ~0u);
  Buffer<u32> x(xs), y(ys), active(masks), out(WAVES * 32);
  char function = 0;
  void* arguments[] = {&function, &x.p, &y.p, &active.p, &out.p};
  RUN((void)hipLaunchKernel(kernel, WAVES / 2, 64, arguments, 0, nullptr));
  expect(out.read(), tabulate(out.n, [&](u32 i) {
           Wave wave{&xs[i & ~31], &ys[i & ~31], masks[i / 32]};
           return wave.runs(i % 32) ? model(wave, i % 32) : 0xdead;
         }));
}

template <class F>
const void* kernel_of(F) {
  return (const void*)in_lanes<F>;
}

// On the device, `x` and `y` are the values of lane `l`. The model has the whole wave, `w`, as well.
#define NAMED(name, lanes, device, ...)                                                       \
  check(name, lanes, kernel_of([] __device__(u32 x, u32 y, u32 l) -> u32 { return device; }), \
        [] __host__(const Wave& w, u32 l) -> u32 {                                            \
          [[maybe_unused]] u32 x = w.x[l], y = w.y[l];                                        \
          return __VA_ARGS__;                                                                 \
        })
#define LANES(lanes, device, ...) NAMED(#device, lanes, device, __VA_ARGS__)
#define ASSEMBLY(lanes, text, ...)                                                               \
  NAMED(text, lanes, ({                                                                          \
          u32 d = ~y;                                                                            \
          asm volatile(text : "+&v"(d) : "v"(x), "v"(y) : "vcc", "s20", "v20", "v21", "v22", "scc", "memory"); \
          d;                                                                                     \
        }),                                                                                      \
        __VA_ARGS__)
