// Kernels allocate and free with malloc.
// slow variant: clang-22 -mcode-object-version=6
// slow variant: -mcode-object-version=4 -DNO_HEAP_ARGUMENT
// slow variant: -O0
#include "../host/expect.h"

constexpr size_t MIB = 1 << 20;
// One shape of block, so that each kernel is translated once.
constexpr unsigned THREADS = 128;

// With `size` zero, sizes vary from 8 bytes to past the largest that the library serves itself.
__host__ __device__ size_t size_of(unsigned id, size_t size) { return size ? size : 8 + mix(id) % (8 << id % 11); }

__global__ void allocate(char** blocks, unsigned count, size_t size) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  char* block = blocks[id] = static_cast<char*>(malloc(size_of(id, size)));
  if (block) block[0] = char(id), block[size_of(id, size) - 1] = char(~id);
}

__global__ void release(char** blocks, unsigned count, size_t size, unsigned* intact) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  char* block = blocks[id];
  if (block && block[0] == char(id) && block[size_of(id, size) - 1] == char(~id)) atomicAdd(intact, 1);
  free(block);
}

// Returns the blocks, which were apart and kept their contents from one launch to the next.
std::vector<char*> round_trip(unsigned count, size_t size) {
  unsigned groups = (count + THREADS - 1) / THREADS;
  Buffer<char*> blocks(count);
  Buffer<unsigned> intact(1);
  allocate<<<groups, THREADS>>>(blocks.p, count, size);
  release<<<groups, THREADS>>>(blocks.p, count, size, intact.p);
  std::vector<char*> all = blocks.read();
  std::vector<std::pair<char*, size_t>> spans;
  for (unsigned id = 0; id < all.size(); id++)
    if (all[id]) spans.push_back({all[id], size_of(id, size)});
  std::sort(spans.begin(), spans.end());
  for (size_t i = 1; i < spans.size(); i++) EXPECT(spans[i - 1].first + spans[i - 1].second <= spans[i].first);
  EXPECT(intact.read()[0] == spans.size());
  return all;
}

size_t nulls(const std::vector<char*>& blocks) { return std::count(blocks.begin(), blocks.end(), nullptr); }

void the_host_copies_from_a_block_but_cannot_free_it() {
  Buffer<char*> blocks(2);
  allocate<<<1, THREADS>>>(blocks.p, 2, 100);
  char *block = blocks.read()[1], bytes[100];
  OK(hipMemcpy(bytes, block, 100, hipMemcpyDefault));
  EXPECT(bytes[0] == 1 && bytes[99] == ~1);
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFree(block));
}

void a_reset_ends_every_block() {
  Buffer<char*>* blocks = new Buffer<char*>(1);
  allocate<<<1, THREADS>>>(blocks->p, 1, MIB);
  char* block = blocks->read()[0];
  auto type = [&] {
    hipPointerAttribute_t attributes;
    OK(hipPointerGetAttributes(&attributes, block));
    return attributes.type;
  };
  EXPECT(type() == hipMemoryTypeDevice);
  OK(hipDeviceReset());
  EXPECT(type() == hipMemoryTypeUnregistered);
}

int main() {
#ifndef __OPTIMIZE__
  if (amd_differs("allocator-stack")) OK(hipDeviceSetLimit(hipLimitStackSize, 4096));
#endif
  // It is the first launch of `release`, whose code is loaded while the heap grows.
  EXPECT(nulls(round_trip(32, 4 * MIB)) == 0);
  EXPECT(nulls(round_trip(4096, 0)) == 0);
  EXPECT(round_trip(1, 5000) == round_trip(1, 5000));
  the_host_copies_from_a_block_but_cannot_free_it();

  size_t available, total;
  OK(hipMemGetInfo(&available, &total));
  EXPECT(nulls(round_trip(2, SIZE_MAX)) == 2);
  // Exhaustion gives null, and what is freed can be had again.
  if (!amd_differs("heap-exhaustion")) for (int i = 0; i < 2; i++) EXPECT(nulls(round_trip(3, available / 5 * 3)) == 2);

  if (amd_differs("reset-with-heap")) return 0;
  a_reset_ends_every_block();
  OK(hipDeviceSetLimit(hipLimitMallocHeapSize, 256 * MIB));
  EXPECT(nulls(round_trip(128, 0)) == 0);
#if !defined(NO_HEAP_ARGUMENT)
  size_t left;
  OK(hipMemGetInfo(&left, &total));
  EXPECT(total - left >= 256 * MIB);
#endif
}
