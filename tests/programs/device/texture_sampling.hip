// Every format, address mode, filter and shape of texture, against the host's model.
// also: nvcc
// variant: clang-22
// variant: -O0
#include "texture_fetches.h"

constexpr Format RGBA8{Unsigned, 8, 4}, RGBA32F{Float, 32, 4};
constexpr Layout PITCHED{InRows, Plane, {21, 9, 1}};

// Calls `test` with every format in every way that it can be read.
template <class Test>
void each_format(Layout layout, Test test) {
  for (Format format : formats()) {
    Storage storage(layout, format);
    for (Read read : reads_of(format)) test(whole(storage, read));
  }
}

GROUP(arrays) {
  for (Shape shape : SHAPES) each_format(array_of(shape), [](const Subject& subject) { sweep(subject); });
}

GROUP(pitched_memory) {
  each_format(PITCHED, [](const Subject& subject) { sweep(subject); });
}

// Longer than any array may be.
GROUP(linear_memory) {
  each_format({InLine, Line, {53, 1, 1}}, [](const Subject& subject) { check(subject, {}, ByIndex); });
  Storage storage({InLine, Line, {150001, 1, 1}}, {Unsigned, 16, 1});
  Subject subject = whole(storage, Element);
  subject.name += " long";
  check(subject, {}, ByIndex);
}

GROUP(each_axis_has_its_own_address_mode) {
  Storage storage({InArray, Volume, {5, 3, 7}}, RGBA32F);
  Subject subject = whole(storage, Element);
  subject.name += " axes";
  sweep(subject, Plain, 64);
}

GROUP(extreme_sizes) {
  for (Size size : {Size{1, 1, 1}, {1, 5, 1}, {3, 1, 1}, {4099, 3, 1}, {3, 4099, 1}}) {
    Storage storage({InArray, Plane, size}, RGBA8);
    Subject subject = whole(storage, Normalized);
    subject.name += " " + std::to_string(size[0]) + "x" + std::to_string(size[1]);
    sweep(subject);
  }
}

GROUP(some_channels) {
  Storage storage(array_of(Plane), RGBA32F);
  sweep(whole(storage, Element), Narrow);
}

// With fewer than four channels HIP ignores the flag, and CUDA does not.
GROUP(srgb) {
  for (Shape shape : SHAPES) {
    sweep(whole(Storage(array_of(shape), RGBA8), Srgb));
    sweep_levels(whole(Storage(mipmap_of(shape), RGBA8), Srgb), AtLevel, level_limits(), 1);
  }
  sweep(whole(Storage(PITCHED, RGBA8), Srgb));
}

GROUP(gather) {
  each_format(array_of(Plane, hipArrayTextureGather), [](const Subject& subject) { sweep(subject, Gather); });
}

GROUP(levels) {
  for (Shape shape : SHAPES)
    each_format(mipmap_of(shape), [](const Subject& subject) {
      for (Fetch fetch : {AtLevel, ByGradients}) sweep_levels(subject, fetch, level_limits(), 1);
    });
}

// Alpha is the level's number, so it shows the level of detail with nothing else mixed in.
GROUP(level_of_detail) {
  for (Shape shape : SHAPES) {
    float level = 0;
    Storage storage(mipmap_of(shape), RGBA32F, [&](int texels, Random& random) {
      Bytes bytes = random_texels(RGBA32F, texels, random);
      for (int i = 0; i < texels; i++) std::memcpy(&bytes[16 * i + 12], &level, 4);
      level++;
      return bytes;
    });
    Subject subject = whole(storage, Element);
    subject.name += " numbered";
    Sampler anisotropic = level_limits();
    // Gradients are of one length then, so that a round footprint leaves nothing to choose.
    anisotropic.anisotropy = axes(shape) > 1 ? 8 : 1;
    for (Sampler limits : {level_limits(), level_limits(0, 15, 0.75), level_limits(0, 15, -1.25),
                           level_limits(1.25, 2.75), level_limits(0.75, 2.25, 1.125), level_limits(2, 2), anisotropic})
      for (Fetch fetch : {Plain, AtLevel, ByGradients}) sweep_levels(subject, fetch, limits);
    // A descriptor that leaves the clamps at zero.
    sweep_levels(subject, AtLevel, level_limits(0, 0), 1);
  }
}
