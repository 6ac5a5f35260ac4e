// Integer arithmetic as the compiler translates it, against the same source on the host.
// variant: clang-22
// slow variant: -mwavefrontsize64
#define COPIES 4
#include "operations.h"

template <class T>
HD bool divides(T a, T b) {
  return b != 0 && !(std::is_signed_v<T> && b == T(-1) && a == std::numeric_limits<T>::min());
}

template <class T>
HD T overflows(T a, T b) {
  T sum, difference, product;
  return __builtin_add_overflow(a, b, &sum) + 2 * __builtin_sub_overflow(a, b, &difference) +
         4 * __builtin_mul_overflow(a, b, &product);
}

// Operations whose result depends on the sign.
template <class T>
void signed_or_not() {
  constexpr int BITS = sizeof(T) * 8;
  SAME(T, T, divides(a, b) ? a / b ^ a % b * Bits<T>(3) : c);
  SAME(T, T, a / 7 ^ b % 10 ^ c / 16);
  SAME(T, T, a >> (b & (BITS - 1)));
  SAME(T, T, median(a, b, c) ^ least(a, c));
  SAME(u32, T, (a < b) + 2 * (a <= c) + 4 * (b > c) + 8 * (a == b) + 16 * (a != c));
  SAME(T, T, overflows(a, b));
  SAME(T, T, (std::conditional_t<BITS == 64, __int128, i64>(a) * Bits<u64>(b)) >> BITS);
  SAME(u64, T, u64(a) * u64(b) + u64(c));
}

template <class T>
void wrapping() {
  constexpr int BITS = sizeof(T) * 8;
  SAME(T, T, (a + b) ^ (b - c));
  SAME(T, T, Register<T>(a) * b + c);
  SAME(T, T, (a & b) | (~a & c));
  SAME(T, T, Register<T>(a) << (b & (BITS - 1)));
  SAME(T, T, a << (b & (BITS - 1)) | a >> (-b & (BITS - 1)));
  SAME(T, T, (a > b ? a - b : b - a) + c);
  SAME(u32, T, __builtin_popcountll(a) + 256 * (b ? __builtin_clzll(b) : 64) + 65536 * __builtin_ffsll(c));
}

GROUP(widths) {
  signed_or_not<u8>(), signed_or_not<i8>(), signed_or_not<u16>(), signed_or_not<i16>();
  signed_or_not<u32>(), signed_or_not<i32>(), signed_or_not<u64>(), signed_or_not<i64>();
  wrapping<u8>(), wrapping<u16>(), wrapping<u32>(), wrapping<u64>();
}

struct Fields {
  i32 a : 5, b : 11;
  u32 c : 9, d : 7;
};

HD u32 update_fields(u32 word, u32 x) {
  auto f = as<Fields>(word);
  f.b = f.a * f.d + x, f.c += f.b >> 3;
  return as<u32>(f);
}

HD unsigned __int128 wide(u64 high, u64 low) { return (unsigned __int128)high << 64 | low; }

GROUP(bits) {
  SAME(u32, u32, update_fields(a, b));
  SAME(u32, u32, __builtin_bswap32(a) ^ __builtin_bitreverse32(b) ^ __builtin_bswap16(c));
  SAME(u64, u64, __builtin_bswap64(a) ^ __builtin_bitreverse64(b));
  SAME(u32, u32, (a & 0xff00) | (b >> 24) | (c << 16));
  SAME(u32, u32, a >> (b & 31) & ((1u << (c & 31)) - 1));
  SAME(u64, u64, (a | 1ull << (b & 63)) & ~(1ull << (c & 63)));
  SAME(u64, u64, i64(a << 20) >> 31 ^ i64(i8(b)) ^ i64(i32(c)));
  SAME(u64, u64, (wide(a, b) + wide(b, c) - wide(c, a)) >> 64);
  SAME(u64, u64, wide(a, b) * wide(c, a) >> 48);
  SAME(u64, u64, wide(a, b) >> (c & 127) ^ wide(b, a) << (c >> 8 & 127) >> 64);
  SAME(u32, u32, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c));
  SAME(i32, i32, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c));
  SAME(i64, i64, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c));
  SAME(u32, i32, saturate<u8>(a) | saturate<u8>(b >> 20) << 8 | u32(saturate<i16>(c)) << 16);
}

template <class T>
void pairs() {
  SAME(T, T, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c));
  SAME(T, T, __builtin_elementwise_min(a, b.yx) ^ __builtin_elementwise_max(a.yy, c));
  SAME(T, T, a >> (b & 15));
}

GROUP(packed) {
  pairs<u16x2>(), pairs<i16x2>();
  SAME(u16x2, u16x2, a * b + c.yx - (a << (c & 15)));
  SAME(u16x2, u16x2, a + u16x2{1, 2} - (b ^ u16x2{64, 64}) * u16x2{65535, 65535});
}

GROUP(intrinsics) {
  MODEL(i32, i32, __mul24(a, b), i64(field(a, 0, 24)) * field(b, 0, 24));
  MODEL(u32, u32, __umul24(a, b), field(a, 0, 24) * field(b, 0, 24));
  MODEL(u64, u64, __umul64hi(a, b), wide(0, a) * b >> 64);
  MODEL(i64, i64, __mul64hi(a, b), __int128(a) * b >> 64);
  MODEL(u32, u32, __funnelshift_l(a, b, c), (u64(b) << 32 | a) << (c & 31) >> 32);
  MODEL(u32, u32, __funnelshift_r(a, b, c), (u64(b) << 32 | a) >> (c & 31));
  MODEL(u32, u32, __usad(a, b, c), most(a, b) - least(a, b) + c);
  MODEL(u32, u32, __byte_perm(a, b, c & 0x7777),
        sum(4, [=](int i) { return field(u64(b) << 32 | a, 8 * field(c, 4 * i, 3), 8) << 8 * i; }));
}
