// What a texture fetch gives, by the formulas of CUDA's programming guide, in double precision.
// Where the guide is silent, a comment says what NVIDIA's hardware does. Nothing here calls the runtime.
#pragma once
#include <array>
#include <optional>

#include "cases.h"

namespace model {

// Hardware keeps positions and weights with 8 fractional bits.
constexpr double STEP = 1.0 / 256;
// Further out, in texels, a float has too few.
constexpr double FAR = 1 << 15;

enum Kind { Signed, Unsigned, Float };
enum Shape { Line, Plane, Volume, Lines, Planes, Cube, Cubes };
enum Address { Wrap, Clamp, Mirror, Border };
// How stored integers become what a kernel gets.
enum Read { Element, Normalized, Srgb };

struct Format {
  Kind kind;
  int bits, channels;

  int bytes() const { return bits / 8 * channels; }
  std::string name() const { return "iuf"[kind] + std::to_string(bits) + "x" + std::to_string(channels); }
};

// The 24 plain formats, in the order of the view formats.
inline std::vector<Format> formats() {
  std::vector<Format> all;
  for (Format format : {Format{Unsigned, 8}, {Signed, 8}, {Unsigned, 16}, {Signed, 16}, {Unsigned, 32}, {Signed, 32},
                        {Float, 16}, {Float, 32}})
    for (int channels : {1, 2, 4}) all.push_back({format.kind, format.bits, channels});
  return all;
}

// Texels, rows, and slices, layers or faces.
using Size = std::array<int, 3>;

inline int count(Size size) { return size[0] * size[1] * size[2]; }
inline int axes(Shape shape) { return shape == Line || shape == Lines ? 1 : shape == Volume ? 3 : 2; }
inline bool is_cube(Shape shape) { return shape == Cube || shape == Cubes; }
inline bool is_layered(Shape shape) { return shape == Lines || shape == Planes || shape == Cubes; }
inline int slices_per_layer(Shape shape) { return is_cube(shape) ? 6 : 1; }

inline Size level_size(Shape shape, Size size, int level) {
  for (int axis = 0; axis < axes(shape); axis++) size[axis] = std::max(1, size[axis] >> level);
  return size;
}

// Each channel may be out by its slack.
struct Texel {
  double value[4], slack[4];
};

inline double from_half(u32 bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent ? std::ldexp(1024 + fraction, exponent - 25) : std::ldexp(fraction, -24);
  return bits & 0x8000 ? -size : size;
}

inline double from_srgb(double x) { return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4); }

// Alpha is linear already.
inline void make_linear(Texel& texel) {
  for (int c = 0; c < 3; c++) {
    double stored = texel.value[c];
    texel.value[c] = from_srgb(stored);
    // Hardware has a table, which must be right to half a stored step.
    texel.slack[c] = from_srgb(stored + texel.slack[c] + 0.5 / 255) - texel.value[c];
  }
}

inline i32 sign_extend(u32 x, int bits) { return i32(x << (32 - bits)) >> (32 - bits); }

inline Texel decode(Format format, Read read, const u8* bytes) {
  Texel texel{};
  for (int c = 0; c < format.channels; c++) {
    u32 bits = 0;
    std::memcpy(&bits, bytes + c * format.bits / 8, format.bits / 8);
    double& value = texel.value[c];
    if (format.kind == Float) value = format.bits == 16 ? from_half(bits) : as<f32>(bits);
    else value = format.kind == Signed ? double(sign_extend(bits, format.bits)) : double(bits);
    if (read == Element) continue;
    value = std::max(-1.0, value / ((1 << (format.bits - (format.kind == Signed))) - 1));
    texel.slack[c] = 0x1p-23;
  }
  if (read == Srgb) make_linear(texel);
  return texel;
}

struct Level {
  Size size;
  std::vector<Texel> texels;

  Texel& at(int x, int y, int z) { return texels[(z * size[1] + y) * size[0] + x]; }
  const Texel& at(int x, int y, int z) const { return texels[(z * size[1] + y) * size[0] + x]; }
};

struct Image {
  Shape shape;
  int channels;
  // Whether a kernel gets signed integers, unsigned ones or floats.
  Kind result;
  // How far a filter may round its result, relative to the largest texel or to 1.
  double precision;
  std::vector<Level> levels;
  // What a view adds to the doubt in a level of detail that comes from gradients.
  double detail_error = 0;

  int layers() const { return is_layered(shape) ? levels[0].size[2] / slices_per_layer(shape) : 1; }
};

struct Sampler {
  std::array<Address, 3> address{Clamp, Clamp, Clamp};
  bool linear = false, normalized = false;
  Texel border{};
  bool linear_levels = false;
  float bias = 0, least_level = 0, most_level = 0;
  unsigned anisotropy = 0;
};

// The operands of one fetch. A gather takes its channel from `layer`.
struct Query {
  float at[3];
  int layer;
  float level, dx[3], dy[3];
};

// Nothing, where 8 fractional bits cannot tell which texel, face or level is meant.
using Prediction = std::optional<Texel>;

inline bool near_integer(double x, double margin) { return std::fabs(x - std::round(x)) < margin; }

// The texel that an index means, or -1 for the border.
inline int address(int i, int size, Address mode, bool normalized) {
  if (mode == Border) return i < 0 || i >= size ? -1 : i;
  if (mode == Clamp || !normalized) return std::clamp(i, 0, size - 1);
  int period = mode == Wrap ? size : 2 * size, phase = (i % period + period) % period;
  return phase < size ? phase : period - 1 - phase;
}

// A place in one layer or face.
struct Place {
  double at[3];
  int slice;
  bool normalized;
};

inline std::optional<Place> locate(const Image& image, const Sampler& sampler, const Query& query) {
  int slice = std::min(query.layer, image.layers() - 1) * slices_per_layer(image.shape);
  double x = query.at[0], y = query.at[1], z = query.at[2];
  if (!is_cube(image.shape)) return Place{{x, y, z}, slice, sampler.normalized};

  double sizes[] = {std::fabs(x), std::fabs(y), std::fabs(z)};
  int major = std::max_element(sizes, sizes + 3) - sizes, face = 2 * major + (query.at[major] < 0);
  if (std::count(sizes, sizes + 3, sizes[major]) > 1) return {};
  double s[] = {-z, z, x, x, x, -x}, t[] = {-y, -y, z, -z, -y, -y};
  return Place{{(s[face] / sizes[major] + 1) / 2, (t[face] / sizes[major] + 1) / 2}, slice + face, true};
}

// The two texels on each axis that a place lies between, and the second one's weight.
struct Footprint {
  int index[3][2];
  double weight[3];
};

inline std::optional<Footprint> footprint(Shape shape, Size size, const Sampler& sampler, Place place, bool linear) {
  Footprint found{{{0, 0}, {0, 0}, {place.slice, place.slice}}, {}};
  for (int axis = 0; axis < axes(shape); axis++) {
    double x = place.at[axis] * (place.normalized ? size[axis] : 1) - (linear ? 0.5 : 0);
    bool repeats = place.normalized && (sampler.address[axis] == Wrap || sampler.address[axis] == Mirror);
    if (std::isnan(x) || (repeats && std::fabs(x) > FAR)) return {};
    x = std::clamp(x, -FAR - 0.5, FAR + 0.5);
    if (place.normalized && near_integer(x, STEP)) return {};
    int first = int(std::floor(x));
    for (int i : {0, 1})
      found.index[axis][i] = address(first + i, size[axis], sampler.address[axis], place.normalized);
    found.weight[axis] = linear ? x - first : 0;
  }
  return found;
}

// Bit `n` of `which` picks the second texel on axis `n`.
inline const Texel& corner(const Level& level, const Sampler& sampler, const Footprint& around, int which) {
  int x = around.index[0][which & 1], y = around.index[1][which >> 1 & 1], z = around.index[2][which >> 2];
  return std::min({x, y, z}) < 0 ? sampler.border : level.at(x, y, z);
}

// A weighted sum of texels. An error in the weights moves it by that share of their spread.
class Blend {
  Texel sum{};
  double least[4], most[4];
  int terms = 0;

 public:
  void add(const Texel& texel, double weight) {
    if (weight == 0) return;
    for (int c = 0; c < 4; c++) {
      sum.value[c] += weight * texel.value[c];
      sum.slack[c] = std::max(sum.slack[c], texel.slack[c]);
      least[c] = terms ? std::min(least[c], texel.value[c]) : texel.value[c];
      most[c] = terms ? std::max(most[c], texel.value[c]) : texel.value[c];
    }
    terms++;
  }

  Texel total(double weight_error, double precision) const {
    Texel texel = sum;
    for (int c = 0; c < 4; c++)
      texel.slack[c] += weight_error * (most[c] - least[c]) + precision * std::max({1.0, most[c], -least[c]});
    return texel;
  }
};

// A sample at a level of detail, bias included, that hardware may have wrong by `detail_error`.
inline Prediction sample(const Image& image, const Sampler& sampler, const Query& query, double detail,
                         double detail_error = 0) {
  auto limit = [&](double level) {
    level = std::clamp<double>(level, sampler.least_level, sampler.most_level);
    return std::clamp<double>(level, 0, image.levels.size() - 1);
  };
  auto levels_read = [&](double level) -> std::array<int, 2> {
    if (sampler.linear_levels) return {int(limit(level)), int(std::ceil(limit(level)))};
    return {int(limit(level) + 0.5), int(limit(level) + 0.5)};
  };
  double margin = sampler.linear_levels ? detail_error : detail_error + STEP;
  auto place = locate(image, sampler, query);
  if (!place || levels_read(detail - margin) != levels_read(detail + margin)) return {};
  int first = levels_read(detail)[0];
  double share = sampler.linear_levels ? limit(detail) - first : 0;

  Blend blend;
  for (int next = 0; next <= (share > 0); next++) {
    const Level& level = image.levels[first + next];
    auto around = footprint(image.shape, level.size, sampler, *place, sampler.linear);
    if (!around) return {};
    for (int which = 0; which < 1 << axes(image.shape); which++) {
      double weight = next ? share : 1 - share;
      for (int axis = 0; axis < 3; axis++)
        weight *= which >> axis & 1 ? around->weight[axis] : 1 - around->weight[axis];
      blend.add(corner(level, sampler, *around, which), weight);
    }
  }
  double weight_error = (sampler.linear ? axes(image.shape) * STEP : 0) + (share > 0 ? STEP + detail_error : 0);
  return blend.total(weight_error, sampler.linear || sampler.linear_levels ? image.precision : 0);
}

// The level of detail is the logarithm of the longer gradient, in texels. Anisotropic filtering
// shortens that towards the other. Where it then puts its samples is not modelled.
inline Prediction sample_by_gradients(const Image& image, const Sampler& sampler, const Query& query) {
  double squares[2] = {};
  int axes_of_dy = 0;
  for (int axis = 0; axis < axes(image.shape); axis++) {
    axes_of_dy += std::fabs(query.dy[axis]) > 1e-9;
    squares[0] += std::pow(query.dx[axis] * image.levels[0].size[axis], 2);
    squares[1] += std::pow(query.dy[axis] * image.levels[0].size[axis], 2);
  }
  // NVIDIA only estimates the length of a gradient that is not along an axis.
  double error = image.detail_error + (axes_of_dy > 1 ? 0.1 : 2 * STEP);
  double longer = std::sqrt(std::max(squares[0], squares[1])), shorter = std::sqrt(std::min(squares[0], squares[1]));
  double length = std::max(shorter, longer / std::max(1u, sampler.anisotropy));
  return sample(image, sampler, query, std::log2(length) + sampler.bias, error);
}

// One channel of the four texels that a linear filter would blend, anticlockwise from the lower left.
inline Prediction gather(const Image& image, const Sampler& sampler, const Query& query) {
  const Level& level = image.levels[0];
  auto around = footprint(Plane, level.size, sampler, *locate(image, sampler, query), true);
  // A weight that rounds up to 1 moves the four on.
  if (!around || std::max(around->weight[0], around->weight[1]) > 1 - STEP) return {};
  Texel four;
  int n = 0;
  for (int which : {0b10, 0b11, 0b01, 0b00}) {
    const Texel& texel = corner(level, sampler, *around, which);
    four.value[n] = texel.value[query.layer], four.slack[n] = texel.slack[query.layer];
    // NVIDIA gathers normalized integers with 16 bits.
    if (four.slack[n] > 0) four.slack[n] += 0x1p-15;
    n++;
  }
  return four;
}

// A texel of linear memory. Outside it, zero.
inline Prediction element(const Image& image, const Query& query) {
  int x = int(query.at[0]);
  return x >= 0 && x < image.levels[0].size[0] ? image.levels[0].at(x, 0, 0) : Texel{};
}

}  // namespace model
