// Resource views: all 35 formats, and ranges of levels and layers, against the host's model.
// also: nvcc
#include "texture_blocks.h"
#include "texture_fetches.h"

hipResourceViewDesc view_of(const Storage& storage, int format, int scale = 1) {
  const Layout& layout = storage.layout;
  hipResourceViewDesc view{};
  view.format = hipResourceViewFormat(format);
  view.width = layout.size[0] * scale, view.height = axes(layout.shape) > 1 ? layout.size[1] * scale : 0;
  view.depth = layout.shape == Line || layout.shape == Plane ? 0 : layout.size[2];
  view.lastMipmapLevel = layout.levels - 1;
  if (is_layered(layout.shape)) view.lastLayer = layout.size[2] / slices_per_layer(layout.shape) - 1;
  return view;
}

// Keeps the levels and layers from the first to the last.
Subject narrowed(Subject subject, int first_level, int last_level, int first_layer, int last_layer) {
  hipResourceViewDesc& view = *subject.view;
  view.firstMipmapLevel = first_level, view.lastMipmapLevel = last_level;
  auto& levels = subject.image.levels;
  // NVIDIA measures gradients in texels of the array's level 0, halved without rounding down.
  for (int axis = 0; axis < axes(subject.image.shape); axis++) {
    double excess = std::log2(double(levels[0].size[axis]) / levels[first_level].size[axis]) - first_level;
    subject.image.detail_error = std::max(subject.image.detail_error, excess);
  }
  levels = {levels.begin() + first_level, levels.begin() + last_level + 1};
  subject.name += " levels " + std::to_string(first_level) + "-" + std::to_string(last_level);
  if (!is_layered(subject.image.shape)) return subject;

  view.firstLayer = first_layer, view.lastLayer = last_layer;
  int slices = slices_per_layer(subject.image.shape);
  for (Level& level : levels) {
    int layer = level.size[0] * level.size[1] * slices;
    level.texels = {level.texels.begin() + first_layer * layer, level.texels.begin() + (last_layer + 1) * layer};
    level.size[2] = (last_layer - first_layer + 1) * slices;
  }
  subject.name += " layers " + std::to_string(first_layer) + "-" + std::to_string(last_layer);
  return subject;
}

// Each format over every other of its size.
GROUP(plain_formats) {
  auto all = formats();
  for (size_t n = 0; n < all.size(); n++)
    for (Format stored : all) {
      Format seen = all[n];
      if (stored.bytes() != seen.bytes()) continue;
      Storage storage(array_of(Plane), stored,
                      [&](int texels, Random& random) { return random_texels(seen, texels, random); });
      for (Read read : reads_of(seen)) {
        std::string name = whole(storage, read).name + " as " + seen.name();
        sweep({name, storage, read, storage.image(seen, read), view_of(storage, n + 1)}, Plain, 1);
      }
    }
}

GROUP(ranges) {
  for (Shape shape : SHAPES)
    for (int format : {int(hipResViewFormatNone), int(hipResViewFormatUnsignedChar4)}) {
      Storage array(array_of(shape), {Unsigned, 8, 4}), mipmap(mipmap_of(shape), {Unsigned, 8, 4});
      auto viewed = [&](const Storage& storage) {
        Subject subject = whole(storage, Normalized);
        subject.view = view_of(storage, format), subject.name += " view " + std::to_string(format);
        return subject;
      };
      for (auto [first, last] : {std::pair{0, 1}, {1, 2}, {2, 2}}) {
        if (is_layered(shape) || first == 0) sweep(narrowed(viewed(array), 0, 0, first, last), Plain, 1);
        Subject subject = narrowed(viewed(mipmap), first, first == last ? last : last + 1, 2 - last, 2 - first);
        // The clamps count from the view's first level.
        for (Sampler limits : {level_limits(), level_limits(0.25, 1.25)})
          for (Fetch fetch : {Plain, AtLevel, ByGradients}) sweep_levels(subject, fetch, limits, 1);
      }
    }
}

Storage random_blocks(Layout layout, Codec codec, Mode mode) {
  Format format{Unsigned, 32, block_bytes(codec) / 4};
  return Storage(layout, format, [=](int blocks, Random& random) {
    Bytes bytes = random_texels(format, blocks, random);
    for (size_t at = 0; at < bytes.size(); at += format.bytes())
      bytes[at] = bytes[at] >> mode.bits << mode.bits | mode.value;
    return bytes;
  });
}

Subject decompressed(const Storage& storage, Codec codec, Read read) {
  Image image{storage.layout.shape, block_channels(codec), Float, 0x1p-10};
  for (int n = 0; n < storage.layout.levels; n++) {
    Size blocks = storage.size(n), size{4 * blocks[0], 4 * blocks[1], blocks[2]};
    auto texel = [&](u32 i) {
      int x = i % size[0], row = i / size[0], block = row / 4 * blocks[0] + x / 4;
      Texel texel = decode(codec, &storage.levels[n][block * block_bytes(codec)], row % 4 * 4 + x % 4);
      if (read == Srgb) make_linear(texel);
      return texel;
    };
    image.levels.push_back({size, tabulate(count(size), texel)});
  }
  const char* names[] = {"bc1", "bc2", "bc3", "bc4", "bc4-signed", "bc5", "bc5-signed", "bc6", "bc6-signed", "bc7"};
  const char* reads[] = {" element", " normalized", " srgb"};
  return {storage.layout.name() + " " + names[codec] + reads[read], storage, read, image,
          view_of(storage, hipResViewFormatUnsignedBlockCompressed1 + codec, 4)};
}

GROUP(compressed_formats) {
  for (int n = Bc1; n <= Bc7; n++) {
    Codec codec = Codec(n);
    for (Read read : {Element, Normalized, Srgb}) {
      if (read == Srgb && codec > Bc3 && codec != Bc7) continue;
      for (Shape shape : {Plane, Volume, Planes, Cube})
        sweep(decompressed(random_blocks(array_of(shape), codec, known_mode(codec)), codec, read));
      // Each level halves exactly, so its blocks cover its texels.
      Storage mipmap = random_blocks({InMipmap, Plane, {12, 20, 1}, 3}, codec, known_mode(codec));
      Subject subject = decompressed(mipmap, codec, read);
      sweep_levels(subject, AtLevel, level_limits(), 1);
      sweep_levels(narrowed(subject, 1, 2, 0, 0), AtLevel, level_limits(), 1);
    }
  }
}

// BC6H and BC7 are defined to the bit. These are digests of what CUDA gives on NVIDIA's Hopper for 576
// random blocks in each mode, which is enough to meet every partition.
GROUP(every_block_mode) {
  if (amd_differs("compressed-views")) return;
  const std::vector<u32> digests[] = {
      {0x831dd738, 0x954b79a1, 0x2400e69f, 0xb9d4594f, 0xceab6bed, 0xa6e6187d, 0x4bc28997,
       0xa24e29a8, 0xe1521f64, 0xb64e7e51, 0x617896a4, 0x210e922d, 0x3a605abc, 0x2d8d9478},
      {0x6e27b7e4, 0x217a21a0, 0xde7993a7, 0x5961ee95, 0x8812eb2c, 0x91cdf3b2, 0x4d1749ee,
       0x32ca454a, 0x47d094fd, 0x57bf57b5, 0x0d2971dd, 0xd37b4816, 0xdbcb3134, 0x5038ee3e},
      {0x7e26ab63, 0x00d0c1a8, 0xd40ec266, 0x9b280bb4, 0x642a5990, 0xc5c3c829, 0xf4237b00, 0x9a04611d},
  };
  constexpr int SIDE = 24 * 4;
  auto centres = tabulate(SIDE * SIDE, [](u32 i) { return Query{{i % SIDE + 0.5f, i / SIDE + 0.5f}}; });
  for (Codec codec : {Bc6, Bc6Signed, Bc7})
    for (size_t n = 0; n < modes_of(codec).size(); n++) {
      Storage storage = random_blocks({InArray, Plane, {SIDE / 4, SIDE / 4, 1}}, codec, modes_of(codec)[n]);
      Subject subject = decompressed(storage, codec, Element);
      if (!cases::begin(subject.name + " mode " + std::to_string(n))) continue;
      std::vector<Words> results;
      fetch_all(subject, {}, Plain, centres, results);
      u32 digest = 0;
      for (Words texel : results)
        for (int c = 0; c < subject.image.channels; c++) {
          // Adding zero takes the sign off a zero.
          f32 value = as<f32>(texel[c]) + 0.0f;
          digest = mix(digest + (codec == Bc7 ? u32(std::lround(value * 255)) : as<u32>(value)));
        }
      expect<u32>({digest}, {digests[codec - Bc6][n]});
    }
}
