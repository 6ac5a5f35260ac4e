// Surfaces of every shape: kernels read what a copy put there, and a copy reads what kernels wrote.
// also: nvcc
// variant: clang-22
#include "texture_storage.h"

// Outside a surface, AMD's functions read zero and write nothing. CUDA's do so on request.
#ifdef __NVCC__
#define OR_NOTHING , cudaBoundaryModeZero
#define FACE_OF_LAYER(z) z
#else
#define OR_NOTHING
#define FACE_OF_LAYER(z) z % 6, z / 6
#endif

struct Access {
  int x, y, z;
};

template <class T>
__device__ void read(T* texel, hipSurfaceObject_t surface, Shape shape, int x, int y, int z) {
  switch (shape) {
    case Line: return surf1Dread(texel, surface, x OR_NOTHING);
    case Plane: return surf2Dread(texel, surface, x, y OR_NOTHING);
    case Volume: return surf3Dread(texel, surface, x, y, z OR_NOTHING);
    case Lines: return surf1DLayeredread(texel, surface, x, z OR_NOTHING);
    case Planes: return surf2DLayeredread(texel, surface, x, y, z OR_NOTHING);
    case Cube: return surfCubemapread(texel, surface, x, y, z OR_NOTHING);
    case Cubes: return surfCubemapLayeredread(texel, surface, x, y, FACE_OF_LAYER(z) OR_NOTHING);
  }
}

// AMD's `surfCubemapLayeredwrite` does not compile.
template <class T>
__device__ void write(T texel, hipSurfaceObject_t surface, Shape shape, int x, int y, int z) {
  switch (shape) {
    case Line: return surf1Dwrite(texel, surface, x OR_NOTHING);
    case Plane: return surf2Dwrite(texel, surface, x, y OR_NOTHING);
    case Volume: return surf3Dwrite(texel, surface, x, y, z OR_NOTHING);
    case Lines: return surf1DLayeredwrite(texel, surface, x, z OR_NOTHING);
    case Planes: return surf2DLayeredwrite(texel, surface, x, y, z OR_NOTHING);
    default: return surfCubemapwrite(texel, surface, x, y, z OR_NOTHING);
  }
}

template <class T>
__global__ void access_each(hipSurfaceObject_t surface, Shape shape, bool writes, const Access* accesses, u32 n,
                            T* texels) {
  u32 i = thread_index();
  if (i >= n) return;
  Access at = accesses[i];
  int byte = at.x * int(sizeof(T));
  if (writes) write(texels[i], surface, shape, byte, at.y, at.z);
  else read(&texels[i], surface, shape, byte, at.y, at.z);
}

// Two thirds of the texels, and of those that surround them on each axis.
std::vector<Access> choose_accesses(Shape shape, Size size, Random& random) {
  std::vector<Access> accesses;
  int rows_beyond = axes(shape) > 1, slices_beyond = axes(shape) > 2;
  for (int z = -slices_beyond; z < size[2] + slices_beyond; z++)
    for (int y = -rows_beyond; y < size[1] + rows_beyond; y++)
      for (int x = -1; x <= size[0]; x++)
        if (x == 0 || random.below(3)) accesses.push_back({x, y, z});
  return accesses;
}

template <class T>
void check(const Storage& storage, int level, bool writes) {
  if (!storage.layout.is_offered()) return;
  if (!cases::begin(storage.name() + " level " + std::to_string(level) + (writes ? " write" : " read"))) return;
  TRY(storage.creation);
  Random random(cases::current);
  Size size = storage.size(level);
  auto accesses = choose_accesses(storage.layout.shape, size, random);
  Bytes given = random_texels(storage.format, accesses.size(), random);

  std::vector<Bytes> stored = storage.levels;
  Bytes loaded(given.size());
  for (size_t i = 0; i < accesses.size(); i++) {
    auto [x, y, z] = accesses[i];
    if (std::min({x, y, z}) < 0 || x >= size[0] || y >= size[1] || z >= size[2]) continue;
    u8* texel = &stored[level][((z * size[1] + y) * size[0] + x) * sizeof(T)];
    if (writes) std::memcpy(texel, &given[i * sizeof(T)], sizeof(T));
    else std::memcpy(&loaded[i * sizeof(T)], texel, sizeof(T));
  }

  hipResourceDesc resource{};
  resource.resType = hipResourceTypeArray, resource.res.array.array = storage.level_array(level);
  hipSurfaceObject_t surface;
  TRY(hipCreateSurfaceObject(&surface, &resource));
  Buffer<Access> in(accesses);
  Buffer<u8> texels(given);
  RUN(access_each<<<in.n / 64 + 1, 64>>>(surface, storage.layout.shape, writes, in.p, in.n, (T*)texels.p));
  TRY(hipDestroySurfaceObject(surface));
  if (!writes) return expect(texels.read(), loaded);
  // The other levels must be as they were.
  for (size_t n = 0; n < stored.size(); n++) {
    Bytes bytes(stored[n].size());
    TRY(storage.copy(n, bytes, hipMemcpyDeviceToHost));
    expect(bytes, stored[n]);
  }
}

template <class T>
void check_shapes(Kind kind, int channels) {
  Format format{kind, int(8 * sizeof(T)) / channels, channels};
  for (Shape shape : SHAPES) {
    Storage array(array_of(shape, hipArraySurfaceLoadStore), format);
    Storage mipmap(mipmap_of(shape, hipArraySurfaceLoadStore), format);
    for (int writes = 0; writes <= (shape != Cubes); writes++) check<T>(array, 0, writes), check<T>(mipmap, 2, writes);
  }
}

// Every size of texel and of channel, and every kind.
GROUP(surfaces) {
  check_shapes<u8>(Unsigned, 1);
  check_shapes<char2>(Signed, 2);
  check_shapes<uchar4>(Unsigned, 4);
  check_shapes<short>(Signed, 1);
  check_shapes<ushort4>(Unsigned, 4);
  check_shapes<float>(Float, 1);
  check_shapes<int2>(Signed, 2);
  check_shapes<float4>(Float, 4);
}
