// The operands that operations are tried on: edge values, and seeded random ones.
#pragma once
#include "cases.h"

// A type, as far as making and comparing values needs it.
struct Format {
  int bits;
  bool is_float;
  int count;
};

template <class T>
constexpr Format FORMAT{sizeof(T) * 8, std::is_floating_point_v<T> || std::is_same_v<T, f16>, 1};
template <>
constexpr Format FORMAT<u16x2>{16, false, 2};
template <>
constexpr Format FORMAT<i16x2>{16, false, 2};
template <>
constexpr Format FORMAT<f16x2>{16, true, 2};

constexpr u32 EDGES = 32;

constexpr u64 ones(int bits) { return bits >= 64 ? ~0ull : (1ull << bits) - 1; }
constexpr int fraction_bits(int bits) { return bits == 16 ? 10 : bits == 32 ? 23 : 52; }
constexpr u64 infinity(int bits) { return ones(bits - 1) & ~ones(fraction_bits(bits)); }

// A normal float from its exponent and the first eight bits of its fraction; infinity if too large.
constexpr u64 make_float(int bits, int exponent, u64 fraction = 0) {
  int shift = fraction_bits(bits), bias = ones(bits - shift - 2);
  return exponent > bias ? infinity(bits) : u64(bias + exponent) << shift | fraction << (shift - 8);
}

constexpr u64 integer_edge(int bits, u32 i) {
  u64 top = 1ull << (bits - 1);
  const u64 edges[EDGES] = {0,       1,      2,       3,        7,        8,          15,         16,
                            24,      31,     32,      33,       63,       64,         0x80,       0xff,
                            0x7fff,  0x8000, 0xffff,  0x800000, 0xffffff, 0x80000000, 0xffffffff, 0x100000000,
                            top - 1, top,    top + 1, ~0ull,    ~1ull,    ~15ull,     ~0xffffull, 0x5555555555555555};
  return edges[i % EDGES] & ones(bits);
}

constexpr u64 float_edge(int bits, u32 i) {
  int shift = fraction_bits(bits);
  u64 minus = 1ull << (bits - 1), inf = infinity(bits), one = make_float(bits, 0), half = make_float(bits, -1);
  const u64 edges[EDGES] = {0,
                            minus,
                            one,
                            minus | one,
                            half,
                            minus | half,
                            half - 1,
                            one - 1,
                            one + 1,
                            make_float(bits, 0, 0x80),
                            make_float(bits, 1),
                            make_float(bits, 1, 0x40),
                            minus | make_float(bits, 1, 0x40),
                            minus | make_float(bits, 2),
                            make_float(bits, 7, 0xff),
                            1,
                            minus | ones(shift),
                            ones(shift) + 1,
                            inf - 1,
                            minus | (inf - 1),
                            inf,
                            minus | inf,
                            inf | 1ull << (shift - 1),
                            make_float(bits, shift) + 1,
                            make_float(bits, 15),
                            make_float(bits, 16) - 1,
                            make_float(bits, 31),
                            minus | make_float(bits, 31),
                            make_float(bits, 32),
                            make_float(bits, 63),
                            one / 2 + 77,
                            one + one / 2 + 77};
  return edges[i % EDGES];
}

constexpr u64 edge(Format format, u32 i) {
  auto one = [=](u32 i) { return format.is_float ? float_edge(format.bits, i) : integer_edge(format.bits, i); };
  return format.count == 1 ? one(i) : one(i) | one(i * 5 + 3) << 16;
}

// Random bits are nearly always huge or tiny, so most values are drawn at a moderate size.
inline u64 random_operand(Format format, u32 seed) {
  if (format.count == 2) {
    format.count = 1;
    return random_operand(format, seed) | random_operand(format, mix(seed)) << 16;
  }
  u64 word = mix64(seed) & ones(format.bits);
  u32 choice = mix(seed ^ 0x55555555);
  if (!format.is_float) {
    u64 shorter = word >> (choice >> 8) % format.bits;
    return choice % 4 == 0 ? shorter : choice % 4 == 1 ? ~shorter & ones(format.bits) : word;
  }
  int shift = fraction_bits(format.bits);
  u64 sign = word & ~ones(format.bits - 1), inf = infinity(format.bits);
  switch (choice % 4) {
    // Compilers quieten a NaN before any instruction that would treat a signalling one differently.
    case 0: return (word & inf) == inf ? word | 1ull << (shift - 1) : word;
    case 1: return sign | make_float(format.bits, (choice >> 8) % 8, word & 0xff);
    case 2: return sign | make_float(format.bits, int(choice >> 8) % 26 - 12) | (word & ones(shift));
    default: return sign | make_float(format.bits, int(choice >> 8) % 6 - 4) | (word & ones(shift));
  }
}

struct Operands {
  u64 a, b, c;
};

// Every pair of edge values, then as many random operands.
inline std::vector<Operands> operands(Format a, Format b, Format c) {
  return tabulate(2 * EDGES * EDGES, [&](u32 i) {
    u32 seed = mix(i + SEED * 0x9e3779b9u);
    u64 third = seed % 3 ? random_operand(c, seed + 2) : edge(c, seed >> 8);
    if (i < EDGES * EDGES) return Operands{edge(a, i), edge(b, i / EDGES), third};
    return Operands{random_operand(a, seed), random_operand(b, seed + 1), third};
  });
}
