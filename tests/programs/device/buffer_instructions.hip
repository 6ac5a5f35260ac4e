// Buffer instructions, in every way that a descriptor can lay out and format its elements.
#include <array>

#include "operations.h"

using u32x4 = u32 __attribute__((ext_vector_type(4)));

constexpr u32 THREADS = 70, WORDS = 4096;

// The fields of a descriptor's second and last word.
constexpr u32 stride(u32 bytes) { return bytes << 16; }
constexpr u32 BY_WORDS = 1u << 30, BY_QUADS = 3u << 30, ADDS_LANE = 1 << 23;
constexpr u32 groups_of(u32 records) { return __builtin_ctz(records / 8) << 21; }
constexpr u32 RECORDS_AND_STRIDE = 0, RECORDS = 1 << 28, BYTES = 3 << 28;

HD u32x4 describe(const u32* memory, u32 layout, u32 records, u32 flags) {
  return {u32(u64(memory)), u32(u64(memory) >> 32) | layout, records, flags};
}

template <class F>
__global__ void each_lane(F f, u32* memory, u32x4 descriptor, u32x4* data) {
  data[threadIdx.x] = f(memory, descriptor, data[threadIdx.x], threadIdx.x);
}

struct State {
  std::vector<u32> memory = random_words(WORDS, 1), data = random_words(4 * THREADS, 2);
};

// Runs `device` from `state`, and `model(state, i)` for each thread. Any two NaNs agree.
template <class Device, class Model>
void check(const std::string& name, std::array<u32, 3> words, Device device, Model model, State state = {}) {
  if (!cases::begin(name)) return;
  Buffer<u32> memory(state.memory), data(state.data);
  RUN(each_lane<<<1, THREADS>>>(device, memory.p, describe(memory.p, words[0], words[1], words[2]), (u32x4*)data.p));
  for (u32 i = 0; i < THREADS; i++) model(state, i);
  auto got = data.read();
  for (u32 n = 0; n < got.size(); n++)
    if (as<f32>(state.data[n]) != as<f32>(state.data[n]) && as<f32>(got[n]) != as<f32>(got[n]) &&
        name.find("float") != name.npos)
      got[n] = state.data[n];
  expect(got, state.data), expect(memory.read(), state.memory);
}

// %0 is the data, %1 the index and then the offset, and %2 the descriptor.
#define ACCESS(text, descriptor, index, offset)                                           \
  [] __device__(u32 * memory, u32x4 given, u32x4 data, u32 i) {                           \
    asm volatile(text "\ns_waitcnt vmcnt(0)"                                              \
                 : "+v"(data)                                                             \
                 : "v"(u64(offset) << 32 | (index)), "s"(descriptor)                      \
                 : "memory");                                                             \
    return data;                                                                          \
  }

// The word at `offset` of a record of 48 bytes, where `group` records take turns by `unit` bytes.
u32 word_at(u32 record, u32 offset, u32 unit, u32 group) {
  return (record / group * group * 48 + offset / unit * unit * group + record % group * unit + offset % unit) / 4;
}

GROUP(layouts) {
  auto load = ACCESS("buffer_load_b128 %0, %1, %2, 16 idxen offen offset:4", given, i / 32 * 32, i % 10 * 4);
  auto store = ACCESS("buffer_store_b128 %0, %1, %2, 16 idxen offen offset:4", given, i, i % 10 * 4);
  for (auto [swizzle, unit] : {std::pair{0u, 48u}, {BY_WORDS, 4}, {BY_QUADS, 16}})
    for (u32 group : {8, 32, 64})
      for (u32 rule : {RECORDS_AND_STRIDE, BYTES}) {
        if (!swizzle && rule == BYTES) continue;
        auto each_word = [=, unit = unit](State& s, u32 i, auto f) {
          for (u32 n = 0, offset = 4 + i % 10 * 4; n < 4; n++, offset += 4)
            f(s.data[4 * i + n], i < 66 && offset < 48 ? &s.memory[4 + word_at(i, offset, unit, group)] : nullptr);
        };
        auto name = "units of " + std::to_string(unit) + " in groups of " + std::to_string(group);
        u32 layout = swizzle | stride(48), flags = groups_of(group) | rule;
        check("load with the lane added, " + name, {layout, 66, flags | ADDS_LANE}, load,
              [&](State& s, u32 i) { each_word(s, i, [](u32& data, u32* word) { data = word ? *word : 0; }); });
        check("store, " + name, {layout, 66, flags}, store,
              [&](State& s, u32 i) { each_word(s, i, [](u32& data, u32* word) { word && (*word = data); }); });
      }
}

GROUP(scalar_loads) {
  auto load = [] __device__(u32*, u32x4 given, u32x4, u32 i) {
    u32x4 words;
    asm volatile("s_buffer_load_b128 %0, %1, %2 offset:8\n s_waitcnt lgkmcnt(0)"
                 : "=&s"(words)
                 : "s"(given), "s"(__builtin_amdgcn_readfirstlane(i)));
    return words;
  };
  for (auto [bytes, records] : {std::pair{0, 48}, {12, 7}, {0, 0}})
    check("s_buffer_load_b128 of " + std::to_string(records), {stride(bytes), u32(records), BYTES}, load,
          [size = most(bytes, 1) * records](State& s, u32 i) {
            for (u32 n = 0, at = i / 32 * 8 + 2; n < 4; n++, at++) s.data[4 * i + n] = 4 * at < size ? s.memory[at] : 0;
          });
}

enum Numbers { UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT };

struct Element {
  Numbers numbers;
  std::vector<u32> widths;

  bool is_signed() const { return numbers % 2; }
  bool is_integer() const { return numbers == UINT || numbers == SINT; }
  f64 largest(u32 width) const { return ones(width - is_signed()); }

  u32 to_register(u32 bits, u32 width) const {
    f64 value = is_signed() ? f64(field(i32(bits), 0, width)) : bits;
    if (is_integer() || width == 32) return i64(value);
    if (numbers != FLOAT) return as<u32>(f32(numbers <= SNORM ? most(value / largest(width), -1.0) : value));
    if (width == 16) return as<u32>(f32(as<f16>(bits)));
    u32 exponent = bits >> (width - 5);
    f32 fraction = std::ldexp(bits & ones(width - 5), 5 - i32(width));
    if (exponent == 31) return as<u32>(fraction ? NAN : INFINITY);
    return as<u32>(std::ldexp(fraction + (exponent > 0), i32(most(exponent, 1u)) - 15));
  }

  u32 to_memory(u32 word, u32 width) const {
    f64 top = largest(width), real = as<f32>(word), bottom = is_signed() ? -top - 1 : 0;
    if (width == 32) return word;
    if (is_integer()) return i64(median(is_signed() ? f64(i32(word)) : word, bottom, top));
    if (numbers <= SNORM) return i64(std::rint(median(real, -1.0 * is_signed(), 1.0) * top));
    if (numbers != FLOAT) return i64(median(real, bottom, top));
    if (width == 16) return as<u16>(f16(real));
    u32 bits = 0;
    while (as<f32>(to_register(bits + 1, width)) <= real) bits++;
    return bits;
  }

  // Calls `f(channel, word of memory, first bit, width)` for an element at this byte.
  template <class F>
  void each_channel(State& s, u32 byte, F f) const {
    u32 bit = 8 * byte, channel = 0;
    for (u32 width : widths) f(channel++, s.memory[bit / 32], bit % 32, width), bit += width;
  }

  std::array<u32, 4> load(State& s, u32 i) const {
    std::array<u32, 4> texel{};
    each_channel(s, 24 * i + 8, [&](u32 n, u32 word, u32 low, u32 width) {
      texel[n] = i < 66 ? to_register(field(word, low, width), width) : 0;
    });
    return texel;
  }

  void store(State& s, u32 i) const {
    each_channel(s, 24 * i + 8, [&](u32 n, u32& word, u32 low, u32 width) {
      if (i < 66) word ^= (word ^ to_memory(s.data[4 * i + n], width) << low) & ones(width) << low;
    });
  }

  // Registers that are in and just out of range.
  State registers() const {
    State s;
    for (u32& word : s.data) {
      f32 real = i32(word) * 0x1p-31f * (numbers <= SNORM ? 1.5f : 1 << word % 12);
      word = is_integer() ? i32(word) >> word % 32 : as<u32>(real);
    }
    return s;
  }
};

constexpr std::array<u32, 3> TYPED{stride(24), 66, RECORDS};

template <class Load, class Store>
void check_format(std::string name, Element element, Load load, Store store) {
  name += element.numbers == FLOAT ? " floats" : "";
  check("load of " + name, TYPED, load, [&](State& s, u32 i) { std::memcpy(&s.data[4 * i], element.load(s, i).data(), 16); });
  check("store of " + name, TYPED, store, [&](State& s, u32 i) { element.store(s, i); }, element.registers());
}

#define TYPED_ACCESS(verb, format) \
  ACCESS("tbuffer_" verb "_format_xyzw %0, %1, %2, 0 format:[BUF_FMT_" format "] idxen offen offset:4", given, i, 4)
#define TBUFFER(layout, numbers, ...)                                                          \
  check_format(layout "_" #numbers, {numbers, {__VA_ARGS__}}, TYPED_ACCESS("load", layout "_" #numbers), \
               TYPED_ACCESS("store", layout "_" #numbers))

GROUP(formats) {
  TBUFFER("8", UNORM, 8), TBUFFER("8", SINT, 8), TBUFFER("8_8", SNORM, 8, 8), TBUFFER("8_8_8_8", USCALED, 8, 8, 8, 8);
  TBUFFER("16", FLOAT, 16), TBUFFER("16_16", SSCALED, 16, 16), TBUFFER("16_16_16_16", UINT, 16, 16, 16, 16);
  TBUFFER("32", SINT, 32), TBUFFER("32_32", UINT, 32, 32), TBUFFER("32_32_32", FLOAT, 32, 32, 32);
  TBUFFER("32_32_32_32", FLOAT, 32, 32, 32, 32);
  TBUFFER("10_11_11", FLOAT, 11, 11, 10), TBUFFER("11_11_10", FLOAT, 10, 11, 11);
  TBUFFER("10_10_10_2", SINT, 2, 10, 10, 10), TBUFFER("2_10_10_10", SNORM, 10, 10, 10, 2);

  // Format 42 is 8_8_8_8_UNORM. The selectors give (z, 1, x, 0).
  check("the descriptor's format and selectors", TYPED,
        ACCESS("buffer_load_format_xyzw %0, %1, %2, 0 idxen offen offset:4",
               describe(memory, stride(24), 66, RECORDS | 42 << 12 | 00416), i, 4),
        [](State& s, u32 i) {
          auto texel = Element{UNORM, {8, 8, 8, 8}}.load(s, i);
          u32* data = &s.data[4 * i];
          data[0] = texel[2], data[1] = as<u32>(1.f), data[2] = texel[0], data[3] = 0;
        });
  check(
      "integers in half registers", TYPED,
      [] __device__(u32*, u32x4 given, u32x4 data, u32 i) {
        u32 pair;
        asm volatile(
            "tbuffer_load_d16_format_xy %0, %1, %2, 0 format:[BUF_FMT_8_8_SINT] idxen offset:8\n s_waitcnt vmcnt(0)"
            : "=v"(pair)
            : "v"(i), "s"(given));
        return data.x = pair, data;
      },
      [](State& s, u32 i) {
        auto texel = Element{SINT, {8, 8}}.load(s, i);
        s.data[4 * i] = u16(texel[0]) | texel[1] << 16;
      });
}
