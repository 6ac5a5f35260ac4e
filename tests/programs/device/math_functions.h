// Checks a function of the device library against a model that works in `long double`.
#pragma once
#define COPIES 1
#include "operations.h"

using f80 = long double;

struct Range {
  f64 low = 0, high = 0;
};

// What a function promises: one bound for all operands, special values included, and a closer one
// for those in a range. `b` stands for the third operand too.
struct Accuracy {
  Tolerance anywhere = EXACT, in_range = EXACT;
  Range a = {}, b = a;
};

constexpr Tolerance ulps(u64 count) { return {count, 0, true}; }

// Spread evenly over a range, or over its exponents if it has many.
inline u64 operand_in(Format format, Range range, u32 seed) {
  f64 part = mix64(seed) * 0x1p-64, ratio = range.high / range.low;
  f64 x = range.low > 0 && ratio > 1e3 ? range.low * std::pow(ratio, part) : range.low + (range.high - range.low) * part;
  if (!format.is_float) return std::llrint(x) & ones(format.bits);
  return format.bits == 16 ? as<u64>(f16(x)) : format.bits == 32 ? as<u64>(f32(x)) : as<u64>(x);
}

[[clang::noinline]] inline void check_function(const char* text, const char* type, Operation op, Accuracy accuracy,
                                               const void* kernel) {
  if (!begin_operation(text, type)) return;
  auto inputs = operands(op.a, op.b, op.c);
  // A first operand of 16 bits takes every value.
  for (u32 i = 0; op.a.bits * op.a.count == 16 && i < 1 << 16; i++)
    inputs.push_back({i, inputs[mix(i) % 2048].b, inputs[mix(~i) % 2048].c});
  check_kernel(op, kernel, PER_LANE, inputs);
  if (accuracy.a.low == accuracy.a.high) return;
  op.tolerance = accuracy.in_range;
  check_kernel(op, kernel, PER_LANE, tabulate(2048, [&](u32 i) {
                 u32 seed = 3 * i + SEED * 0x9e3779b9u;
                 return Operands{operand_in(op.a, accuracy.a, seed), operand_in(op.b, accuracy.b, seed + 1),
                                 operand_in(op.c, accuracy.b, seed + 2)};
               }));
}

template <class R, class A, class B, class Device>
void check_function(u32 line, const char* text, Accuracy accuracy, Device, u64 (*model)(Operands)) {
  check_function(text, type_name<A>(), {line, FORMAT<R>, FORMAT<A>, FORMAT<B>, FORMAT<B>, accuracy.anywhere, model},
                 accuracy, (const void*)operation<0, PER_LANE, A, B, B, Device>);
}

#define LIST(...) __VA_ARGS__

// `device` is an expression of `a`, `b` and `c`. The model may also use `x`, `y` and `z`, which are
// the same as `long double`. `accuracy` is the members of an `Accuracy`, in parentheses.
#define FUNCTION(R, A, B, accuracy, device, ...)                                                      \
  check_function<R, A, B>(                                                                            \
      __LINE__, #device, Accuracy{LIST accuracy}, [] __device__(A a, B b, B c) -> R { return device; }, \
      [] __host__(Operands in) {                                                                      \
        [[maybe_unused]] A a = as<A>(in.a);                                                           \
        [[maybe_unused]] B b = as<B>(in.b), c = as<B>(in.c);                                          \
        [[maybe_unused]] f80 x = wide(a), y = wide(b), z = wide(c);                                   \
        return as<u64>(R(__VA_ARGS__));                                                               \
      })

template <class T>
f80 wide(T x) {
  if constexpr (std::is_same_v<T, f16>) return f32(x);
  else return x;
}

// An integer `x` as a `T`. No result is promised if it doesn't fit.
template <class T>
T integer(f80 x) {
  bool fits = x >= f80(std::numeric_limits<T>::min()) && x <= f80(std::numeric_limits<T>::max());
  return where(fits, fits ? T(x) : T());
}

enum Rounding { NEAREST, TO_ZERO, UP, DOWN };

// `x` as a `T`. `rest` has the sign of what `x` itself lost to rounding.
template <class T>
T rounded(Rounding mode, f80 x, f80 rest = 0) {
  T near = T(x);
  f80 error = x == wide(near) ? rest : x - wide(near);
  bool up = mode == UP || (mode == TO_ZERO && x < 0);
  if (mode == NEAREST || !(up ? error > 0 : error < 0)) return near;
  return as<T>(as<u64>(near) + (up == std::signbit(wide(near)) ? -1 : 1));
}
