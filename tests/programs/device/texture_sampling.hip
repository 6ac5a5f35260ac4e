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

// What a NaN gives is not judged, but it must not fault or disturb the other lanes.
GROUP(wild_coordinates) {
  for (Layout layout : {array_of(Line), array_of(Plane), array_of(Volume), array_of(Planes), PITCHED}) {
    Storage storage(layout, RGBA8);
    Subject subject = whole(storage, Normalized);
    subject.name += " wild";
    subject.alter = [](std::vector<Query>& queries, Random& random) {
      const float wild[] = {1e5, 3e9, 1e30, INFINITY, NAN};
      for (size_t i = 0; i < queries.size(); i += 4) {
        queries[i].at[random.below(3)] = wild[random.below(5)] * (random.below(2) ? 1 : -1);
        queries[i + 1].layer = 1000;
      }
    };
    sweep(subject);
  }
}

// Every exponent but that of infinity, and many subnormal numbers.
GROUP(point_samples_keep_any_finite_float) {
  for (Format format : {Format{Float, 16, 4}, RGBA32F}) {
    Storage storage(array_of(Plane), format, [=](int texels, Random& random) {
      Bytes bytes = random_texels({Unsigned, format.bits, 4}, texels, random);
      int step = format.bits / 8, exponent = format.bits == 16 ? 0x7c : 0x7f;
      for (size_t top = step - 1; top < bytes.size(); top += step)
        if ((bytes[top] & exponent) == exponent || !random.below(4)) bytes[top] &= ~exponent;
      return bytes;
    });
    Subject subject = whole(storage, Element);
    subject.name += " finite";
    check(subject, {});
  }
}

__global__ void fetch_from_own(const hipTextureObject_t* textures, u32 count, const Query* queries, float4* out) {
  u32 i = thread_index();
  out[i] = tex2D<float4>(textures[i % count], queries[i].at[0], queries[i].at[1]);
}

// AMD's compiler makes a loop of this, with one turn for each texture in the wave.
CASE(neighbouring_lanes_read_different_textures) {
  Storage bytes(array_of(Plane), RGBA8), floats(PITCHED, RGBA32F), shorts(array_of(Plane), {Signed, 16, 2});
  std::vector<Subject> subjects{whole(bytes, Normalized), whole(floats, Element), whole(shorts, Element)};
  const Sampler samplers[] = {
      {{Mirror, Wrap}, true, true}, {{Border, Clamp}, true, false}, {{Wrap, Border}, false, true}};
  std::vector<hipTextureObject_t> textures(3);
  for (int n = 0; n < 3; n++) TRY(create(&textures[n], subjects[n], describe(subjects[n], samplers[n])));
  Random random(cases::current);
  auto queries =
      tabulate(QUERIES, [&](u32 i) { return random_query(subjects[i % 3].image, samplers[i % 3], Plain, random); });

  Buffer<hipTextureObject_t> table(textures);
  Buffer<Query> in(queries);
  Buffer<Words> out(QUERIES);
  RUN(fetch_from_own<<<1, QUERIES>>>(table.p, 3, in.p, (float4*)out.p));
  auto results = out.read();
  for (int n = 0; n < 3; n++) {
    auto own = [&](const auto& all) { return tabulate(QUERIES / 3, [&](u32 i) { return all[3 * i + n]; }); };
    compare(subjects[n].image, samplers[n], Plain, own(queries), own(results));
    TRY(hipDestroyTextureObject(textures[n]));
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

// Each level is of one value, so it does not matter where along a footprint its samples are.
GROUP(anisotropy) {
  for (Shape shape : {Plane, Planes}) {
    float level = 0;
    Storage storage(mipmap_of(shape), {Float, 32, 1}, [&](int texels, Random&) {
      std::vector<float> values(texels, level++);
      return Bytes((u8*)values.data(), (u8*)(values.data() + texels));
    });
    Subject subject = whole(storage, Element);
    subject.name += " stretched";
    subject.alter = [](std::vector<Query>& queries, Random& random) {
      for (Query& query : queries) {
        float *gradient = random.below(2) ? query.dx : query.dy, stretch = 1 << random.below(4);
        gradient[0] *= stretch, gradient[1] *= stretch;
      }
    };
    for (unsigned most : {2, 4, 16}) {
      Sampler sampler = level_limits();
      sampler.linear = sampler.normalized = sampler.linear_levels = true, sampler.anisotropy = most;
      check(subject, sampler, ByGradients);
    }
  }
}
