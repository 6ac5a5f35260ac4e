// Decoders of compressed blocks, after Direct3D 11's description: all of BC1 to BC5, and the one mode
// each of BC6H and BC7 that has a single pair of plain end points.
#pragma once
#include "texture_model.h"

namespace model {

// In the order of the view formats.
enum Codec { Bc1, Bc2, Bc3, Bc4, Bc4Signed, Bc5, Bc5Signed, Bc6, Bc6Signed, Bc7 };

inline int block_bytes(Codec codec) { return codec == Bc1 || codec == Bc4 || codec == Bc4Signed ? 8 : 16; }
inline bool is_bc6(Codec codec) { return codec == Bc6 || codec == Bc6Signed; }

inline int block_channels(Codec codec) {
  int channels[] = {4, 4, 4, 1, 1, 2, 2, 3, 3, 4};
  return channels[codec];
}

inline u32 field(const u8* block, int first, int bits) {
  u32 value = 0;
  for (int i = 0; i < bits; i++) value |= (block[(first + i) / 8] >> (first + i) % 8 & 1) << i;
  return value;
}

// Direct3D lets a value between two end points be out by a step and 3% of their distance.
inline void interpolate(Texel& texel, int channel, double from, double to, double share, double step) {
  texel.value[channel] = from + share * (to - from);
  texel.slack[channel] = step + (share == 0 || share == 1 ? 0 : 0.03 * std::fabs(to - from));
}

inline void decode_colour(Texel& texel, const u8* block, int i, bool may_be_clear) {
  bool has_three = may_be_clear && field(block, 0, 16) <= field(block, 16, 16);
  u32 index = field(block, 32 + 2 * i, 2);
  if (has_three && index == 3) return;
  double shares[] = {0, 1, has_three ? 1 / 2.0 : 1 / 3.0, 2 / 3.0};
  int firsts[] = {11, 5, 0}, widths[] = {5, 6, 5};
  for (int c = 0; c < 3; c++) {
    auto end = [&](int n) { return field(block, 16 * n + firsts[c], widths[c]) / double((1 << widths[c]) - 1); };
    interpolate(texel, c, end(0), end(1), shares[index], 1 / 255.0);
  }
  texel.value[3] = 1;
}

inline void decode_ramp(Texel& texel, int channel, const u8* block, int i, bool is_signed) {
  int first = is_signed ? i8(block[0]) : block[0], second = is_signed ? i8(block[1]) : block[1];
  int index = field(block, 16 + 3 * i, 3), steps = first > second ? 7 : 5;
  double top = is_signed ? 127 : 255, share = index < 2 ? index : (index - 1.0) / steps;
  if (index > steps) texel.value[channel] = index == 7 ? 1 : is_signed ? -1 : 0;
  else interpolate(texel, channel, std::max(-1.0, first / top), std::max(-1.0, second / top), share, 1 / top);
}

// Blends by texel `i`'s index of 4 bits. They start at bit 65, and the first has only 3.
inline int blend_by_index(const u8* block, int i, int from, int to) {
  int index = i ? field(block, 64 + 4 * i, 4) : field(block, 65, 3), weight = (index * 64 + 7) / 15;
  return (from * (64 - weight) + to * weight + 32) >> 6;
}

inline void decode_bc6_mode_11(Texel& texel, const u8* block, int i, bool is_signed) {
  auto widen = [&](int x) {
    if (!is_signed) return x == 0 ? 0 : x == 1023 ? 0xffff : (x << 6) + 32;
    int size = std::abs(x = sign_extend(x, 10));
    return (x < 0 ? -1 : 1) * (size == 0 ? 0 : size >= 511 ? 0x7fff : (size << 6) + 32);
  };
  for (int c = 0; c < 3; c++) {
    int x = blend_by_index(block, i, widen(field(block, 5 + 10 * c, 10)), widen(field(block, 35 + 10 * c, 10)));
    texel.value[c] = from_half(is_signed ? (x < 0) << 15 | std::abs(x) * 31 >> 5 : x * 31 >> 6);
  }
}

inline void decode_bc7_mode_6(Texel& texel, const u8* block, int i) {
  for (int c = 0; c < 4; c++) {
    auto end = [&](int n) { return int(field(block, 7 + 14 * c + 7 * n, 7) << 1 | field(block, 63 + n, 1)); };
    texel.value[c] = blend_by_index(block, i, end(0), end(1)) / 255.0, texel.slack[c] = 0x1p-23;
  }
}

// Texel `i` of a block, counted along its rows.
inline Texel decode(Codec codec, const u8* block, int i) {
  Texel texel{};
  if (codec <= Bc3) {
    decode_colour(texel, codec == Bc1 ? block : block + 8, i, codec == Bc1);
    if (codec == Bc2) texel.value[3] = field(block, 4 * i, 4) / 15.0, texel.slack[3] = 0x1p-23;
    if (codec == Bc3) decode_ramp(texel, 3, block, i, false);
  } else if (is_bc6(codec)) {
    decode_bc6_mode_11(texel, block, i, codec == Bc6Signed);
  } else if (codec == Bc7) {
    decode_bc7_mode_6(texel, block, i);
  } else {
    for (int c = 0; c < block_channels(codec); c++)
      decode_ramp(texel, c, block + 8 * c, i, codec == Bc4Signed || codec == Bc5Signed);
  }
  return texel;
}

// The low bits of a block's first byte, which say how the rest is laid out.
struct Mode {
  int value, bits;
};

inline std::vector<Mode> modes_of(Codec codec) {
  if (codec == Bc7) return tabulate(8, [](u32 n) { return Mode{1 << n, int(n) + 1}; });
  std::vector<Mode> modes{{0, 2}, {1, 2}};
  for (int value : {2, 6, 10, 14, 18, 22, 26, 30, 3, 7, 11, 15}) modes.push_back({value, 5});
  return modes;
}

// The mode that `decode` knows.
inline Mode known_mode(Codec codec) { return codec == Bc7 ? Mode{64, 7} : is_bc6(codec) ? Mode{3, 5} : Mode{0, 0}; }

}  // namespace model
