// Memory of each kind, pools, virtual memory, arrays and textures.
//
// All that is shared holds words that count up from a random one, so its reader needs to know nothing about it. Memory
// that is freed too early is soon filled with something else.
#pragma once
#include <sys/mman.h>

#include <numeric>

#include "../host/virtual_memory.h"
#include "work.h"

constexpr size_t WORDS = 32, BYTES = WORDS * sizeof(uint32_t);
using Words = std::array<uint32_t, WORDS>;

inline Words counting_from(uint32_t first) {
  Words words;
  std::iota(words.begin(), words.end(), first);
  return words;
}

__global__ void inspect(const uint32_t* words, uint32_t first, uint32_t* wrong) {
  if (words[threadIdx.x] != first + threadIdx.x) atomicAdd(wrong, 1);
}

__global__ void inspect_texels(hipTextureObject_t texture, uint32_t* wrong) {
#if !__HIP_NO_IMAGE_SUPPORT
  if (tex2D<uint32_t>(texture, threadIdx.x, 0) != tex2D<uint32_t>(texture, 0, 0) + threadIdx.x) atomicAdd(wrong, 1);
#endif
}

inline void write_words(Own& own, void* to, uint32_t first) {
  DO(hipMemcpyAsync(to, counting_from(first).data(), BYTES, hipMemcpyDefault, own.stream));
  own.check();
}

inline hipMemPool_t new_pool() {
  hipMemPoolProps properties{};
  properties.allocType = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemPool_t pool;
  DO(hipMemPoolCreate(&pool, &properties));
  return pool;
}

inline Contested<hipMemPool_t, 2> pools([](hipMemPool_t pool) { DO(hipMemPoolDestroy(pool)); });

// Its first words count up, and the next as many are for anyone to write.
struct Block {
  enum Kind { DEVICE, PITCHED, PINNED, MANAGED, REGISTERED, POOLED, KINDS } kind;
  uint32_t *words, first;
  size_t size;

  static constexpr size_t SIZES[] = {2 * BYTES, 3000, 40000, 300000};

  static Block make(Own& own, Kind kind = Kind(below(KINDS)), size_t size = SIZES[below(std::size(SIZES))]) {
    void* memory = nullptr;
    size_t pitch;
    switch (kind) {
      case PITCHED: DO(hipMallocPitch(&memory, &pitch, size, 2)); break;
      case PINNED: DO(hipHostMalloc(&memory, size)); break;
      case MANAGED: DO(hipMallocManaged(&memory, size)); break;
      case REGISTERED:
        memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        DO(hipHostRegister(memory, size, hipHostRegisterMapped));
        break;
      case POOLED:
        if (TRY(STALE, hipMallocFromPoolAsync(&memory, size, pools.pick(), own.stream))) break;
        [[fallthrough]];
      default: DO(hipMalloc(&memory, size));
    }
    Block block{kind, static_cast<uint32_t*>(memory), below(~0u), size};
    write_words(own, memory, block.first);
    return block;
  }

  explicit operator bool() const { return words; }

  const uint32_t* for_kernels() const {
    void* mapped = words;
    if (kind == REGISTERED) DO(hipHostGetDevicePointer(&mapped, words, 0));
    return static_cast<uint32_t*>(mapped);
  }

  void destroy() {
    if (kind == PINNED) return DO(hipHostFree(words));
    if (kind != REGISTERED) return DO(hipFree(words));
    DO(hipHostUnregister(words));
    munmap(words, size);
  }
};

inline Leased<Block> blocks;

inline void use_block(Own&) {
  blocks.with([](const Block& block) {
    uint32_t *spare = block.words + WORDS, kind = below(32);
    hipStream_t stream = any_stream();
    Words seen;
    if (kind < 14) TRY(STALE, launch(inspect, stream, WORDS, block.for_kernels(), block.first, &counters->wrong));
    else if (kind < 20) TRY(STALE, hipMemsetAsync(spare, kind, BYTES, stream));
    else if (kind < 24) TRY(STALE, hipMemset2DAsync(spare, 32, kind, 20, 4, stream));
    else if (kind < 27) TRY(STALE, hipMemcpyAsync(spare, block.words, BYTES, hipMemcpyDefault, stream));
    else if (kind < 29) TRY(STALE, hipMemcpy2DAsync(spare, 32, block.words, 24, 20, 4, hipMemcpyDefault, stream));
    else if (kind < 30) TRY(STALE, hipMemcpyAsync(block.words, counting_from(block.first).data(), BYTES, hipMemcpyDefault, stream));
    else if (kind < 31 ? TRY(STALE, hipMemcpyAsync(seen.data(), block.words, BYTES, hipMemcpyDefault, stream))
                       : TRY(CAPTURING, hipMemcpy(seen.data(), block.words, BYTES, hipMemcpyDefault)))
      HOLDS(seen == counting_from(block.first));
  });
}

// A query touches no memory, so it may race with the free.
inline void ask_about_pointer(Own&) {
  uint32_t* inside = nullptr;
  hipPointerAttribute_t attributes;
  blocks.with([&](const Block& block) {
    DO(hipPointerGetAttributes(&attributes, inside = block.words + 1));
    bool on_host = block.kind == Block::PINNED || block.kind == Block::REGISTERED;
    HOLDS(attributes.type == (on_host ? hipMemoryTypeHost : block.kind == Block::MANAGED ? hipMemoryTypeManaged : hipMemoryTypeDevice));
  });
  void* base;
  size_t size;
  constexpr auto gone = hipErrorNotFound, invalid = hipErrorInvalidValue;
  if (inside && TRY(Excuses({gone, invalid}), hipMemGetAddressRange(&base, &size, inside)))
    HOLDS(uintptr_t(inside) - uintptr_t(base) < size);
}

inline void step_through_pool(Own& own) {
  void* memory;
  size_t size = 4 + below(70000);
  if (below(2)) DO(hipMallocAsync(&memory, size, own.stream));
  else if (!TRY(STALE, hipMallocFromPoolAsync(&memory, size, pools.pick(), own.stream))) return;
  own.step_through(memory);
  DO(hipFreeAsync(memory, own.stream));
}

inline void tune_pool(Own&) {
  uint64_t threshold = below(4) ? ~0ull : 0;
  if (below(4)) TRY(STALE, hipMemPoolSetAttribute(pools.pick(), hipMemPoolAttrReleaseThreshold, &threshold));
  else TRY(STALE, hipMemPoolTrimTo(pools.pick(), 0));
}

// Maps a handle for the length of `use`, unless it has been released.
template <class Use>
void while_mapped(Handle handle, Use use) {
  static const size_t size = granule();
  void* start;
  DO(hipMemAddressReserve(&start, size, 0, nullptr, 0));
  if (TRY(STALE, hipMemMap(start, size, 0, handle, 0))) {
    DO(allow(start, size, RW));
    use(static_cast<uint32_t*>(start));
    DO(hipMemUnmap(start, size));
  }
  DO(hipMemAddressFree(start, size));
}

inline Handle new_physical(Own& own) {
  Handle handle;
  auto properties = on_device();
  DO(hipMemCreate(&handle, granule(), &properties, 0));
  while_mapped(handle, [&](uint32_t* words) { write_words(own, words, 1000); });
  return handle;
}

inline Contested<Handle, 2> physicals([](Handle handle) { DO(hipMemRelease(handle)); });

inline void map_and_inspect(Own&) {
  while_mapped(physicals.pick(), [](uint32_t* words) { TRY(STALE, launch(inspect, any_stream(), WORDS, words, 1000, &counters->wrong)); });
}

inline hipArray_t new_array(Own& own) {
  hipArray_t array;
  auto format = hipCreateChannelDesc<uint32_t>();
  DO(hipMallocArray(&array, &format, WORDS, 1 + below(8)));
  DO(hipMemcpy2DToArrayAsync(array, 0, 0, counting_from(below(~0u)).data(), BYTES, BYTES, 1, H2D, own.stream));
  own.check();
  return array;
}

inline Contested<hipArray_t, 3> arrays([](hipArray_t array) { DO(hipFreeArray(array)); });

inline void read_array(Own&) {
  Words seen;
  if (TRY(STALE, hipMemcpy2DFromArrayAsync(seen.data(), BYTES, arrays.pick(), 0, 0, BYTES, 1, D2H, any_stream())))
    HOLDS(seen == counting_from(seen[0]));
}

// It outlives the handle of its array.
struct Texture {
  hipTextureObject_t object;

  static Texture make() {
    hipResourceDesc resource{};
    hipTextureDesc sampler{};
    resource.resType = hipResourceTypeArray;
    resource.res.array.array = arrays.pick();
    hipTextureObject_t object;
    return {TRY(STALE, hipCreateTextureObject(&object, &resource, &sampler, nullptr)) ? object : nullptr};
  }

  explicit operator bool() const { return object; }
  void destroy() { DO(hipDestroyTextureObject(object)); }
};

inline Leased<Texture, 4> textures;

inline void sample_texture(Own&) {
  textures.with([](Texture texture) { TRY(STALE, launch(inspect_texels, any_stream(), WORDS, texture.object, &counters->wrong)); });
}
