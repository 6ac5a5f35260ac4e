// Random texels in every kind of memory that a texture or a surface can have.
#pragma once
#include "texture_model.h"

using namespace model;

// Leaves the case, failed, unless a call succeeds.
#define TRY(call)                                                \
  do {                                                           \
    if (hipError_t status_ = (call); status_ != hipSuccess) {    \
      cases::fail(), (void)hipGetLastError();                    \
      std::printf("%s gave %s\n", #call, hipGetErrorName(status_)); \
      return;                                                    \
    }                                                            \
  } while (0)

constexpr Shape SHAPES[] = {Line, Plane, Volume, Lines, Planes, Cube, Cubes};

// Numbers that depend on a name alone, so that a case is the same whichever others run.
class Random {
  u32 state = SEED;

 public:
  explicit Random(const std::string& name) {
    for (char c : name) state = mix(state + c);
  }
  u32 word() { return mix(state += 0x9e3779b9u); }
  int below(int limit) { return word() % limit; }
  double between(double low, double high) { return low + (high - low) * (word() / 0x1p32); }
};

using Bytes = std::vector<u8>;

// Floats are of one size and of both signs, so that each shows in a blend.
inline Bytes random_texels(Format format, int texels, Random& random) {
  Bytes bytes(texels * format.bytes());
  for (size_t at = 0; at < bytes.size(); at += format.bits / 8) {
    u32 bits = random.word();
    if (format.kind == Float) bits = format.bits == 16 ? (bits & 0x8fff) | 0x3000 : as<u32>(f32(random.between(-2, 2)));
    std::memcpy(&bytes[at], &bits, format.bits / 8);
  }
  return bytes;
}

enum Memory { InArray, InMipmap, InRows, InLine };

struct Layout {
  Memory memory;
  Shape shape;
  Size size;
  int levels = 1;
  unsigned flags = 0;

  std::string name() const {
    const char* shapes[] = {"1d", "2d", "3d", "1d-layered", "2d-layered", "cube", "cube-layered"};
    const char* memories[] = {"array", "mipmap", "pitched", "linear"};
    return std::string(memories[memory]) + "-" + shapes[shape];
  }

  bool is_offered() const {
    return !(memory == InMipmap && amd_differs("mipmaps")) && !(is_cube(shape) && amd_differs("cubemaps"));
  }
};

// No size is a power of two, and no two axes are alike.
inline Layout array_of(Shape shape, unsigned flags = 0) {
  Size sizes[] = {{37, 1, 1}, {13, 7, 1}, {11, 6, 5}, {19, 1, 3}, {10, 7, 3}, {7, 7, 6}, {5, 5, 18}};
  return {InArray, shape, sizes[shape], 1, flags};
}

// Whole chains, in which the shorter axes reach one texel early, and some chains that stop short.
inline Layout mipmap_of(Shape shape, unsigned flags = 0) {
  Size sizes[] = {{45, 1, 1}, {43, 13, 1}, {21, 11, 6}, {27, 1, 3}, {14, 23, 3}, {19, 19, 6}, {22, 22, 18}};
  int levels[] = {6, 6, 5, 4, 5, 5, 4};
  return {InMipmap, shape, sizes[shape], levels[shape], flags};
}

// Texels on the device, and their copy on the host.
class Storage {
 public:
  const Layout layout;
  const Format format;
  std::vector<Bytes> levels;
  hipResourceDesc resource{};
  // Why it could not be made, which each case that uses it reports.
  hipError_t creation;

  // `fill(texels, random)` gives the bytes of a level.
  template <class Fill>
  Storage(Layout layout, Format format, Fill fill) : layout(layout), format(format) {
    Random random(name());
    for (int level = 0; level < layout.levels; level++) levels.push_back(fill(count(size(level)), random));
    creation = layout.memory == InArray || layout.memory == InMipmap ? create_array() : create_rows();
  }
  Storage(Layout layout, Format format)
      : Storage(layout, format, [=](int texels, Random& random) { return random_texels(format, texels, random); }) {}
  Storage(const Storage&) = delete;
  ~Storage() {
    if (array) OK(hipFreeArray(array));
    if (mipmap) OK(hipFreeMipmappedArray(mipmap));
    if (rows) OK(hipFree(rows));
  }

  std::string name() const { return layout.name() + " " + format.name(); }
  Size size(int level) const { return level_size(layout.shape, layout.size, level); }

  hipArray_t level_array(int level) const {
    hipArray_t found = array;
    if (mipmap) OK(hipGetMipmappedArrayLevel(&found, mipmap, level));
    return found;
  }

  // Copies a level of an array to or from `bytes`.
  hipError_t copy(int level, Bytes& bytes, hipMemcpyKind kind) const {
    size_t width = size(level)[0], height = size(level)[1], depth = size(level)[2];
    hipMemcpy3DParms copy{};
    hipPitchedPtr host{bytes.data(), width * format.bytes(), width, height};
    if (kind == hipMemcpyHostToDevice) copy.srcPtr = host, copy.dstArray = level_array(level);
    else copy.dstPtr = host, copy.srcArray = level_array(level);
    copy.extent = {width, height, depth}, copy.kind = kind;
    return hipMemcpy3D(&copy);
  }

  // The texels as a format of the same size.
  Image image(Format seen, Read read) const {
    // NVIDIA filters sRGB as half floats, and other integers with 16 bits.
    double precision = seen.bits == 32 ? 0x1p-21 : seen.kind == Float || read == Srgb ? 0x1p-10 : 0x1p-14;
    // NVIDIA blends -128 as it is, and only then limits the result to -1.
    if (seen.kind == Signed && seen.bits == 8) precision += 1.0 / 127;
    Image image{layout.shape, seen.channels, read == Element ? seen.kind : Float, precision};
    for (int level = 0; level < layout.levels; level++) {
      auto texel = [&](u32 i) { return decode(seen, read, &levels[level][i * seen.bytes()]); };
      image.levels.push_back({size(level), tabulate(count(size(level)), texel)});
    }
    return image;
  }

 private:
  hipArray_t array = nullptr;
  hipMipmappedArray_t mipmap = nullptr;
  u8* rows = nullptr;

  hipChannelFormatDesc channels() const {
    auto bits = [&](int channel) { return channel < format.channels ? format.bits : 0; };
    return {bits(0), bits(1), bits(2), bits(3), hipChannelFormatKind(format.kind)};
  }

  hipError_t create_array() {
    Shape shape = layout.shape;
    hipChannelFormatDesc desc = channels();
    hipExtent extent{size_t(layout.size[0]), size_t(axes(shape) > 1 ? layout.size[1] : 0),
                     size_t(shape == Line || shape == Plane ? 0 : layout.size[2])};
    unsigned flags = layout.flags | (is_layered(shape) ? hipArrayLayered : 0) | (is_cube(shape) ? hipArrayCubemap : 0);
    if (!layout.is_offered()) return hipErrorNotSupported;
    hipError_t status;
    if (layout.memory == InArray) {
      status = hipMalloc3DArray(&array, &desc, extent, flags);
      resource.resType = hipResourceTypeArray, resource.res.array.array = array;
    } else {
      status = hipMallocMipmappedArray(&mipmap, &desc, extent, layout.levels, flags);
      resource.resType = hipResourceTypeMipmappedArray, resource.res.mipmap.mipmap = mipmap;
    }
    for (int level = 0; level < layout.levels && status == hipSuccess; level++)
      status = copy(level, levels[level], hipMemcpyHostToDevice);
    return status;
  }

  // The texels start inside the allocation, and what surrounds them is not zero.
  hipError_t create_rows() {
    const size_t alignment = 512, width = layout.size[0], height = layout.size[1], row = width * format.bytes();
    const size_t pitch = (row / alignment + 3) * alignment, total = alignment + pitch * height;
    OK(hipMalloc(&rows, total));
    OK(hipMemset(rows, 0x3c, total));
    u8* start = rows + alignment;
    if (layout.memory == InRows)
      resource.resType = hipResourceTypePitch2D, resource.res.pitch2D = {start, channels(), width, height, pitch};
    else
      resource.resType = hipResourceTypeLinear, resource.res.linear = {start, channels(), row};
    return hipMemcpy2D(start, pitch, levels[0].data(), row, row, height, hipMemcpyHostToDevice);
  }
};
