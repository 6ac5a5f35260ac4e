// The fast, integer and conversion intrinsics, against models that work in `long double` or bit by bit.
#include "math_functions.h"

#define EXACTLY(R, T, ...) FUNCTION(R, T, T, (), __VA_ARGS__)
#define FAST(accuracy, ...) FUNCTION(f32, f32, f32, accuracy, __VA_ARGS__)

// The hardware's own functions promise nothing for denormals, in or out.
f80 normal(f80 x) { return where(x == 0 || !(fabsl(x) < 0x1p-126), x); }

f80 angle(f80 x) { return where(fabsl(x) < 7 || !std::isfinite(x), x); }

// The second bound and its range are those of HIP's "math API" reference. The product that scales
// an angle to turns is rounded, so no relative bound can hold near a zero of a sine or cosine.
GROUP(fast) {
  FAST(({0, 2e-6}, {18, 1e-6}, {-M_PI, M_PI}), __sinf(a), sinl(angle(x)));
  FAST(({0, 2e-6}, {4, 1e-6}, {-M_PI, M_PI}), __cosf(a), cosl(angle(x)));
  FAST(({0, 2e-6}, {4, 1e-6}, {-3, 3}), ({ f32 s, t; __sincosf(a, &s, &t); b < 0 ? s : t; }),
       y < 0 ? sinl(angle(x)) : cosl(angle(x)));
  FAST(({64, 4e-6}), __tanf(a), where(fabsl(cosl(x)) > 0.25, tanl(angle(x))));
  // The rounding of its own product takes this past HIP's 6 ulps.
  FAST((ulps(128), ulps(8), {-10, 10}), __expf(a), normal(expl(x)));
  FAST((ulps(128), ulps(18), {-4, 4}), __exp10f(a), normal(exp10l(x)));
  FAST((ulps(3), ulps(2), {1e-6, 1e6}), __logf(a), logl(normal(x)));
  FAST((ulps(3), ulps(1), {1e-6, 1e6}), __log2f(a), log2l(normal(x)));
  FAST((ulps(3), ulps(2), {1e-6, 1e6}), __log10f(a), log10l(normal(x)));
  FAST((ulps(16), ulps(1), {-4, 4}, {-2, 2}), __powf(a, b), powl(x, y));
  FAST((ulps(1)), __frsqrt_rn(a), 1 / sqrtl(normal(x)));
  FAST((ulps(1)), __fsqrt_rn(a), sqrtl(normal(x)));
  FAST((), __fdividef(a, b), a / b);
  FAST((), __saturatef(a), where(a != 0 && a == a, median(a, 0.f, 1.f)));
}

#define BASIC(T, p, fused)                        \
  EXACTLY(T, T, __##p##add_rn(a, b), a + b);      \
  EXACTLY(T, T, __##p##sub_rn(a, b), a - b);      \
  EXACTLY(T, T, __##p##mul_rn(a, b), a * b);      \
  EXACTLY(T, T, __##p##div_rn(a, b), a / b);      \
  EXACTLY(T, T, __##p##rcp_rn(a), 1 / a);         \
  EXACTLY(T, T, fused(a, b, c), std::fma(a, b, c))

GROUP(to_nearest) {
  BASIC(f32, f, __fmaf_rn);
  BASIC(f64, d, __fma_rn);
  EXACTLY(f64, f64, __dsqrt_rn(a), std::sqrt(a));
}

#define TO_INTEGER(R, T, f)                        \
  EXACTLY(R, T, f##_rn(a), integer<R>(rintl(x)));  \
  EXACTLY(R, T, f##_rz(a), integer<R>(truncl(x))); \
  EXACTLY(R, T, f##_ru(a), integer<R>(ceill(x)));  \
  EXACTLY(R, T, f##_rd(a), integer<R>(floorl(x)))

#define TO_FLOAT(R, T, f)                           \
  EXACTLY(R, T, f##_rn(a), rounded<R>(NEAREST, x)); \
  EXACTLY(R, T, f##_rz(a), rounded<R>(TO_ZERO, x)); \
  EXACTLY(R, T, f##_ru(a), rounded<R>(UP, x));      \
  EXACTLY(R, T, f##_rd(a), rounded<R>(DOWN, x))

GROUP(conversions) {
  TO_INTEGER(i32, f32, __float2int);
  TO_INTEGER(u32, f32, __float2uint);
  TO_INTEGER(i64, f32, __float2ll);
  TO_INTEGER(u64, f32, __float2ull);
  TO_INTEGER(i32, f64, __double2int);
  TO_INTEGER(u32, f64, __double2uint);
  TO_INTEGER(i64, f64, __double2ll);
  TO_INTEGER(u64, f64, __double2ull);
  TO_FLOAT(f32, f64, __double2float);
  TO_FLOAT(f32, i32, __int2float);
  TO_FLOAT(f32, u32, __uint2float);
  TO_FLOAT(f32, i64, __ll2float);
  TO_FLOAT(f32, u64, __ull2float);
  TO_FLOAT(f64, i64, __ll2double);
  TO_FLOAT(f64, u64, __ull2double);
  EXACTLY(f64, i32, __int2double_rn(a), x);
  EXACTLY(f64, u32, __uint2double_rn(a), x);
}

GROUP(reinterpretations) {
  EXACTLY(i32, f32, __float_as_int(a), as<i32>(a));
  EXACTLY(u32, f32, __float_as_uint(a), as<u32>(a));
  EXACTLY(f32, i32, __int_as_float(a), as<f32>(a));
  EXACTLY(f32, u32, __uint_as_float(a), as<f32>(a));
  EXACTLY(i64, f64, __double_as_longlong(a), as<i64>(a));
  EXACTLY(f64, i64, __longlong_as_double(a), as<f64>(a));
  EXACTLY(i32, f64, __double2loint(a), as<i32>(a));
  EXACTLY(i32, f64, __double2hiint(a), as<u64>(a) >> 32);
  EXACTLY(f64, u32, __hiloint2double(a, b), as<f64>(u64(a) << 32 | b));
}

u64 reversed(u64 x, int bits) {
  return sum(bits, [=](int i) { return (x >> i & 1) << (bits - 1 - i); });
}

// The place of the set bit that is `offset` set bits from `base`, which counts as the first.
i32 nth_set(u64 mask, int bits, int base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : -1;
  for (int step = offset < 0 ? -1 : 1; base >= 0 && base < bits; base += step)
    if (mask >> base & 1 && (offset -= step) == 0) return base;
  return -1;
}

u64 inserted(u64 into, u64 x, u32 offset, u32 width) { return (into & ~(ones(width) << offset)) | (x & ones(width)) << offset; }

GROUP(bits) {
  EXACTLY(u32, u32, __popc(a), sum(32, [=](int i) { return a >> i & 1; }));
  EXACTLY(u32, u64, __popcll(a), sum(64, [=](int i) { return a >> i & 1; }));
  EXACTLY(u32, u32, __clz(a), a ? first_set(a, 32, true) : 32);
  EXACTLY(u32, u64, __clzll(a), a ? first_set(a, 64, true) : 64);
  EXACTLY(u32, u32, __ffs(a), first_set(a, 32, false) + 1);
  EXACTLY(u32, u64, __ffsll(a), first_set(a, 64, false) + 1);
  EXACTLY(u32, u64, __lastbit_u32_u64(a), first_set(a, 64, false));
  EXACTLY(u32, u32, __brev(a), reversed(a, 32));
  EXACTLY(u64, u64, __brevll(a), reversed(a, 64));
  EXACTLY(i32, u32, __fns(a, b % 32, i32(c % 9) - 4), nth_set(a, 32, b % 32, i32(c % 9) - 4));
  EXACTLY(i32, u32, __fns32(a, b % 32, i32(c % 41) - 20), nth_set(a, 32, b % 32, i32(c % 41) - 20));
  // The header shifts an `int` when the offset is zero.
  EXACTLY(i32, u64, __fns64(a, b % 64, (i32(c % 41) - 20) | 1), nth_set(a, 64, b % 64, (i32(c % 41) - 20) | 1));
  EXACTLY(u32, u32, __bitextract_u32(a, b % 16, c % 17), field(a, b % 16, c % 17));
  EXACTLY(u64, u64, __bitextract_u64(a, b % 32, c % 33), field(a, b % 32, c % 33));
  EXACTLY(u32, u32, __bitinsert_u32(a, b, c, c >> 5), inserted(a, b, c % 32, (c >> 5) % 32));
  EXACTLY(u64, u64, __bitinsert_u64(a, b, c, c >> 6), inserted(a, b, c % 64, (c >> 6) % 64));
  EXACTLY(u32, u32, __funnelshift_l(a, b, c), (u64(b) << 32 | a) << c % 32 >> 32);
  EXACTLY(u32, u32, __funnelshift_lc(a, b, c), (u64(b) << 32 | a) << least(c, 32u) >> 32);
  EXACTLY(u32, u32, __funnelshift_r(a, b, c), (u64(b) << 32 | a) >> c % 32);
  EXACTLY(u32, u32, __funnelshift_rc(a, b, c), (u64(b) << 32 | a) >> least(c, 32u));
  EXACTLY(u32, u32, __byte_perm(a, b, c), sum(4, [=](int i) { return field(u64(b) << 32 | a, 8 * field(c, 4 * i, 3), 8) << 8 * i; }));
}

// `c` plus the dot product of `a` and `b`, each cut into `n` fields.
template <class T>
i64 dot(T a, T b, T c, int n) {
  return c + sum(n, [=](int i) { return i64(field(a, 32 / n * i, 32 / n)) * field(b, 32 / n * i, 32 / n); });
}

template <class Vector, class T>
__device__ Vector fields(T x) {
  Vector vector;
  __builtin_memcpy(&vector, &x, sizeof x);
  return vector;
}

#define DOT(T, Vector, n) \
  EXACTLY(T, T, amd_mixed_dot(fields<Vector>(a), fields<Vector>(b), c, false), dot(a, b, c, n))

GROUP(integers) {
  EXACTLY(i32, i32, abs(a), integer<i32>(fabsl(x)));
  EXACTLY(i64, i64, labs(a), integer<i64>(fabsl(x)));
  EXACTLY(i64, i64, llabs(a), integer<i64>(fabsl(x)));
  EXACTLY(i32, i32, min(a, b) ^ max(b, c), least(a, b) ^ most(b, c));
  EXACTLY(u64, u64, min(a, b) ^ max(b, c), least(a, b) ^ most(b, c));
  EXACTLY(i32, i32, __hadd(a, b), floorl((x + y) / 2));
  EXACTLY(i32, i32, __rhadd(a, b), ceill((x + y) / 2));
  EXACTLY(u32, u32, __uhadd(a, b), floorl((x + y) / 2));
  EXACTLY(u32, u32, __urhadd(a, b), ceill((x + y) / 2));
  EXACTLY(u32, i32, __sad(a, b, c), integer<i32>(fabsl(x - y)) + u32(c));
  EXACTLY(u32, u32, __usad(a, b, c), u32(fabsl(x - y)) + c);
  EXACTLY(i32, i32, __mul24(a, b), i64(field(a, 0, 24)) * field(b, 0, 24));
  EXACTLY(u32, u32, __umul24(a, b), field(a, 0, 24) * field(b, 0, 24));
  EXACTLY(i32, i32, __mulhi(a, b), i64(a) * b >> 32);
  EXACTLY(u32, u32, __umulhi(a, b), u64(a) * b >> 32);
  EXACTLY(i64, i64, __mul64hi(a, b), __int128(a) * b >> 64);
  EXACTLY(u64, u64, __umul64hi(a, b), (unsigned __int128)a * b >> 64);
  DOT(i32, short2, 2);
  DOT(u32, ushort2, 2);
  DOT(i32, char4, 4);
  DOT(u32, uchar4, 4);
  DOT(i32, i32, 8);
  DOT(u32, u32, 8);
}
